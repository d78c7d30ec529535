#!/usr/bin/env python3
"""Converts between rayfeed's coordinates and those that trainers use. It needs no PyTorch.

examples/coordinates.py STORE    prints the first rays of an LLFF store, as NeRF would make them
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import rayfeed
from numpy.typing import NDArray

Floats = NDArray[np.float64]


def opengl_pose(camera: rayfeed.Camera) -> Floats:
    pose: Floats = camera.camera_to_world @ np.diag([1, -1, -1, 1])
    return pose


def llff_transform(store: rayfeed.Store) -> Floats:
    """Makes the average camera the origin, and puts the nearest surface at a depth of 4/3."""
    poses = np.array([opengl_pose(image.camera) for image in store.images])
    _, up, back, center = poses[:, :3].mean(axis=0).T
    right = np.cross(up, back)
    axes = np.array([right, np.cross(back, right), back])
    axes /= np.linalg.norm(axes, axis=1, keepdims=True)
    scale = 1 / (0.75 * min(image.near or np.inf for image in store.images))
    transform: Floats = scale * np.column_stack([axes, -axes @ center])
    return transform


def original_nerf_rays(store: rayfeed.Store, count: int) -> tuple[Any, Any]:
    """Each direction reaches a z-depth of 1, so it is longer towards the corners of an image."""
    fields = "origin", "direction", "direction_norm"
    with rayfeed.RayStream(
        store, count, fields=fields, transform=llff_transform(store), device="cpu", arrays="numpy"
    ) as rays:
        batch = next(rays)
    rays_o = batch.origin
    rays_d = batch.direction * batch.direction_norm[:, None]
    return rays_o, rays_d


def back_to_the_dataset(points: Floats, transform: Floats) -> Floats:
    """Undoes a transform on points [n, 3], such as the vertices of a mesh."""
    return np.linalg.solve(transform[:3, :3], (points - transform[:3, 3]).T).T


if __name__ == "__main__":
    print(*original_nerf_rays(rayfeed.Store(sys.argv[1]), 4), sep="\n")
