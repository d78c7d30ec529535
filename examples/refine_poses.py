#!/usr/bin/env python3
"""Learns a correction to each camera's pose beside the scene.

examples/refine_poses.py STORE
"""

from __future__ import annotations

import sys

import numpy as np
import rayfeed
import torch
from torch import Tensor
from toy_models import DEVICE, Voxels, descend, report


class Corrections(torch.nn.Module):  # type: ignore[misc]
    """For each image, a turn about the camera's own position and a shift, in the world's axes."""

    def __init__(self, images: int) -> None:
        super().__init__()
        self.turns = torch.nn.Parameter(torch.zeros(images, 3))  # axis times angle
        self.shifts = torch.nn.Parameter(torch.zeros(images, 3))

    def rotations(self) -> Tensor:
        axes = torch.eye(3, device=self.turns.device)
        return torch.linalg.matrix_exp(torch.linalg.cross(axes[None], self.turns[:, None]))

    def forward(self, batch: rayfeed.Batch) -> tuple[Tensor, Tensor]:
        image = batch.image_number.long()
        origin = batch.origin + self.shifts[image]
        direction = (self.rotations()[image] @ batch.direction[..., None])[..., 0]
        return origin, direction

    def applied_to(self, poses: Tensor) -> Tensor:
        """The corrected camera-to-world matrices, as [images, 3, 4]."""
        positions = poses[:, :3, 3] + self.shifts
        return torch.cat([self.rotations() @ poses[:, :3, :3], positions[..., None]], dim=2)


def train(path: str, steps: int = 1000) -> Tensor:
    """The refined poses of the training images."""
    fields = "origin", "direction", "color", "image_number"
    rays = rayfeed.RayStream(path, 1024, fields=fields, background="white", device=DEVICE)
    model, corrections = Voxels().to(DEVICE), Corrections(len(rays.images)).to(DEVICE)
    groups = [{"params": model.parameters()}, {"params": corrections.parameters(), "lr": 1e-3}]
    optimizer = torch.optim.Adam(groups, lr=0.3)
    for step in range(steps):
        batch = next(rays)
        origin, direction = corrections(batch)
        loss = (model(origin, direction) - batch.color).square().mean()
        descend(optimizer, loss)
        report(step, loss)
    poses = np.array([rays.store.images[index].camera.camera_to_world for index in rays.images])
    return corrections.applied_to(torch.from_numpy(poses).float().to(DEVICE)).detach()


if __name__ == "__main__":
    print(train(sys.argv[1]))
