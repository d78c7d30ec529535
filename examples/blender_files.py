"""The loaders that rayfeed replaces. They hold all images of a dataset in Blender's layout."""

from __future__ import annotations

import json
import math
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor


def load_all_views(dataset: str, device: torch.device) -> list[tuple[Tensor, Tensor, Tensor]]:
    """Each image on white, with its K and its pose in OpenCV's axes."""
    scene = json.loads(Path(dataset, "transforms_train.json").read_text())
    views = []
    for frame in scene["frames"]:
        rgba = np.asarray(Image.open(Path(dataset, frame["file_path"] + ".png"))) / 255
        image = 1 + rgba[..., 3:] * (rgba[..., :3] - 1)
        height, width, _ = image.shape
        focal = width / 2 / math.tan(scene["camera_angle_x"] / 2)
        K = [[focal, 0, width / 2], [0, focal, height / 2], [0, 0, 1]]
        pose = np.array(frame["transform_matrix"]) * [1, -1, -1, 1]
        views.append(tuple(torch.tensor(each).float().to(device) for each in (image, K, pose)))
    return views


def load_all_rays(dataset: str, device: torch.device) -> Tensor:
    """The origin, direction and colour of every pixel, as [pixels, 3, 3]."""
    rays = []
    for image, K, pose in load_all_views(dataset, device):
        y, x = torch.meshgrid(*(torch.arange(n) + 0.5 for n in image.shape[:2]), indexing="ij")
        pixels = torch.stack([x, y, torch.ones_like(x)], dim=-1).view(-1, 3).to(device)
        direction = torch.nn.functional.normalize(pixels @ K.inverse().T @ pose[:3, :3].T)
        rays.append(
            torch.stack([pose[:3, 3].expand_as(direction), direction, image.view(-1, 3)], 1)
        )
    return torch.cat(rays)
