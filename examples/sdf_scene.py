#!/usr/bin/env python3
"""Writes a store for train_sdf.py: a ball with a hollow in its top, which no silhouette shows.

examples/sdf_scene.py STORE
"""

from __future__ import annotations

import sys
from typing import Any

import numpy as np
import rayfeed
from numpy.typing import NDArray

Floats = NDArray[np.floating[Any]]
VIEWS, SIDE_PX = 24, 48


def length(vectors: Floats) -> Any:
    return np.linalg.norm(vectors, axis=-1)


def signed_distance(points: Floats) -> Any:
    return np.maximum(length(points) - 0.7, 0.45 - length(points - [0, 0, 0.7]))


def camera_on_a_spiral(number: int) -> rayfeed.Camera:
    height, angle = (2 * number + 1) / VIEWS - 1, 2.4 * number
    right = np.array([-np.sin(angle), np.cos(angle), 0])
    forward = -np.append(np.sqrt(1 - height**2) * np.array([np.cos(angle), np.sin(angle)]), height)
    pose = np.column_stack([right, np.cross(forward, right), forward, -3 * forward])
    focal, center = 1.6 * SIDE_PX, SIDE_PX / 2
    return rayfeed.Camera(SIDE_PX, SIDE_PX, focal, focal, center, center, pose)


def photograph(camera: rayfeed.Camera) -> tuple[NDArray[np.uint8], Floats]:
    """RGBA pixels, and normals in the camera's axes, as a network would estimate them."""
    points, direction = camera.rays(device="cpu", arrays="numpy")
    for _ in range(64):
        points = points + np.minimum(signed_distance(points), 1)[..., None] * direction
    hit = signed_distance(points)[..., None] < 0.002
    nudges = 1e-3 * np.eye(3)
    slope = np.stack(
        [signed_distance(points + n) - signed_distance(points - n) for n in nudges], -1
    )
    normal = hit * slope / length(slope)[..., None]
    rgba = hit * np.dstack([0.5 + 0.4 * np.sin(4 * points), hit])
    return np.round(255 * rgba).astype(np.uint8), normal @ camera.camera_to_world[:3, :3]


def write(path: str) -> None:
    with rayfeed.Writer(path) as writer:
        for camera in map(camera_on_a_spiral, range(VIEWS)):
            rgba, normal = photograph(camera)
            writer.add(rgba, camera, layers={"normal": normal.astype(np.float16)})


if __name__ == "__main__":
    write(sys.argv[1])
