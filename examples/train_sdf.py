#!/usr/bin/env python3
"""Learns a signed distance field (SDF) from silhouettes, normals and colour.

The subject must lie in a sphere of radius 1 around the origin. The images' alpha is its
silhouette, and the layer "normal" has unit normals in each camera's own axes.

    examples/sdf_scene.py hollow.rays
    examples/train_sdf.py hollow.rays -o hollow.npy
"""

from __future__ import annotations

import argparse

import numpy as np
import rayfeed
import torch
from torch import Tensor
from torch.nn import functional
from toy_models import DEVICE, blending_weights, descend, report

SIDE = 32  # voxels, from -1 to 1
SAMPLES = 48  # on a ray


class Surface(torch.nn.Module):  # type: ignore[misc]
    """A ball, plus voxel grids from coarse to fine that change its distances and colours."""

    def __init__(self) -> None:
        super().__init__()
        axis = torch.linspace(-1, 1, SIDE)
        ball = torch.stack(torch.meshgrid(axis, axis, axis, indexing="ij")).norm(dim=0) - 0.5
        self.register_buffer("ball", ball)
        self.grids = torch.nn.ParameterList(torch.zeros(1, 4, n, n, n) for n in (8, 16, SIDE))

    def volumes(self) -> tuple[Tensor, Tensor, Tensor]:
        """Distances [x, y, z], and their gradients and the colours as [3, x, y, z]."""
        resize = {"size": self.ball.shape, "mode": "trilinear", "align_corners": True}
        raw = torch.cat([functional.interpolate(grid, **resize) for grid in self.grids]).sum(0)
        distance = self.ball + 0.05 * raw[0]
        gradient = torch.stack(torch.gradient(distance, spacing=2 / (SIDE - 1)))
        return distance, gradient, raw[1:].sigmoid()

    def forward(
        self, origin: Tensor, direction: Tensor, sharpness: float
    ) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """Each ray's opacity, normal and colour, as in NeuS; and how far this is from an SDF."""
        distance, gradient, color = self.volumes()
        offsets = torch.linspace(-1, 1, SAMPLES, device=origin.device)
        along = offsets - (origin * direction).sum(-1, keepdim=True)
        points = origin[:, None] + along[..., None] * direction[:, None]
        volume = torch.cat([distance[None], gradient, color])[None]
        where = points.flip(-1)[None, None]  # grid_sample takes the last axis first
        values = functional.grid_sample(volume, where, padding_mode="border", align_corners=True)
        values = values[0, :, 0].permute(1, 2, 0)
        outside = (sharpness * values[..., 0]).sigmoid() + 1e-5
        weights = blending_weights((1 - outside[:, 1:] / outside[:, :-1]).clamp(min=0))
        blended = (weights[..., None] * (values[:, 1:] + values[:, :-1]) / 2).sum(1)
        eikonal = (gradient.square().sum(0).add(1e-8).sqrt() - 1).square().mean()
        return weights.sum(1), functional.normalize(blended[:, 1:4]), blended[:, 4:], eikonal


def train(path: str, steps: int) -> Tensor:
    """The signed distances [x, y, z] of a grid from -1 to 1."""
    fields = "origin", "direction", "color", "alpha", "image_number"
    rays = rayfeed.RayStream(
        path, 512, fields=fields, layers=["normal"], background="black", device=DEVICE
    )
    poses = np.array([rays.store.images[index].camera.camera_to_world for index in rays.images])
    to_world = torch.from_numpy(poses[:, :3, :3]).float().to(DEVICE)

    surface = Surface().to(DEVICE)
    optimizer = torch.optim.Adam(surface.parameters(), lr=0.05)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, steps)
    for step in range(steps):
        sharpness = 15 + 65 * step / steps
        batch = next(rays)
        opacity, normal, color, eikonal = surface(batch.origin, batch.direction, sharpness)
        true_normal = to_world[batch.image_number.long()] @ batch.normal.float()[..., None]
        silhouette_loss = functional.binary_cross_entropy(opacity.clamp(1e-3, 0.999), batch.alpha)
        normal_loss = (batch.alpha * (1 - (normal * true_normal[..., 0]).sum(-1))).mean()
        color_loss = (color - batch.color).abs().mean()
        loss = 0.3 * silhouette_loss + normal_loss + color_loss + 0.3 * eikonal
        descend(optimizer, loss)
        schedule.step()
        report(step, loss)
    return surface.volumes()[0].detach()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("-o", "--output", required=True, help="a .npy file for the distances")
    parser.add_argument("--steps", type=int, default=300)
    arguments = parser.parse_args()
    np.save(arguments.output, train(arguments.store, arguments.steps).cpu().numpy())
