"""A ray loader as users write it in eager PyTorch: every image in one tensor of bytes."""

from __future__ import annotations

from collections.abc import Sequence

import numpy as np
import rayfeed
import torch

Rays = tuple[torch.Tensor, torch.Tensor, torch.Tensor]  # origin, direction and colour


class Pinholes:
    """A pose for each image and the first one's intrinsics for all. Distortion is left out."""

    def __init__(self, cameras: Sequence[rayfeed.Camera], device: torch.device) -> None:
        self.camera, self.device = cameras[0], device
        poses = np.stack([camera.camera_to_world[:3] for camera in cameras])
        self.poses = torch.from_numpy(poses).float().to(device)

    def rays(self, places: Sequence[torch.Tensor], color: torch.Tensor) -> Rays:
        """From the image, row and column of each pixel and its bytes, wherever those are."""
        image, y, x, color = (part.to(self.device, non_blocking=True) for part in (*places, color))
        camera, pose = self.camera, self.poses[image]
        plane = [(x - (camera.cx - 0.5)) / camera.fx, (y - (camera.cy - 0.5)) / camera.fy]
        local = torch.nn.functional.pad(torch.stack(plane, dim=-1), (0, 1), value=1.0)
        direction = (local[:, None, :] * pose[:, :, :3]).sum(dim=-1)
        direction = direction / torch.linalg.norm(direction, dim=-1, keepdim=True)
        return pose[:, :, 3], direction, color / 255.0


def random_places(pixels: torch.Tensor, count: int) -> tuple[torch.Tensor, ...]:
    """Indices into [image, row, column, channel], drawn with replacement."""
    return tuple(torch.randint(side, (count,), device=pixels.device) for side in pixels.shape[:3])


class EagerLoader:
    """Gathers colours where `pixels` is, and makes the rays where the cameras are."""

    def __init__(self, pixels: torch.Tensor, cameras: Pinholes) -> None:
        self.pixels, self.cameras = pixels, cameras

    def rays(self, *places: torch.Tensor) -> Rays:
        return self.cameras.rays(places, self.pixels[places])

    def next(self, count: int) -> Rays:
        return self.rays(*random_places(self.pixels, count))
