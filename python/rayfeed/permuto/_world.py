"""Where a capture goes in PermutoSDF's world.

PermutoSDF models what lies in a sphere of radius 0.5 around the origin. Its surface starts as a
solid ball of radius 0.3, and a camera inside that sees nothing to learn from.
"""

from __future__ import annotations

import warnings
from itertools import product
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

from .._arguments import homogeneous
from ..errors import ArgumentError
from ..store import Store

if TYPE_CHECKING:
    from numpy.typing import NDArray

    Floats = NDArray[np.float64]

SCENE_RADIUS = 0.5
BALL_RADIUS = 0.3
_CLEARANCE = 1.05 * BALL_RADIUS / SCENE_RADIUS  # the cameras' least distance, in scene radii
_STRAY_SHARE = 0.01  # of the cameras, and of the sparse points, may be disregarded

# What its loader does with the unit sphere of DTU and BlendedMVS scenes.
_IDR_SCALE = 0.4
_IDR_TILT_DEGREES = 115


def has_idr_world(store: Store) -> bool:
    return store.scene.source == "idr" and store.scene.bounds is not None


def default_world(store: Store) -> Floats:
    """[4, 4], from the store's world to PermutoSDF's."""
    if has_idr_world(store):
        cos, sin = np.cos(np.radians(_IDR_TILT_DEGREES)), np.sin(np.radians(_IDR_TILT_DEGREES))
        return homogeneous(
            _IDR_SCALE * np.array([[1, 0, 0, 0], [0, cos, -sin, 0], [0, sin, cos, 0]])
        )
    if store.scene.bounds is not None:
        around_bounds = store.fit_sphere(radius=SCENE_RADIUS)
        if not cameras_in_ball(store, around_bounds):
            return around_bounds
    center, radius = _sphere_around_object(store) or _sphere_under_cameras(store)
    return homogeneous(np.column_stack((np.eye(3), -center)) * SCENE_RADIUS / radius)


def reel_world(store: Store) -> Floats:
    """Store.fit_sphere if it leaves the cameras outside the ball: saved models rely on that."""
    if not has_idr_world(store):
        fitted = store.fit_sphere(radius=SCENE_RADIUS)
        if not cameras_in_ball(store, fitted):
            return fitted
    return default_world(store)


def world_of_camera_file(store: Store, path: Path) -> Floats:
    """The world that PermutoSDF makes of this .npz, even if the store was packed from another."""
    if np.array_equal(store.to_original, np.eye(4)):
        raise ArgumentError(f"{store.path} has no scale_mat to compare with {path}; pack it again")
    with np.load(path) as cameras:
        to_sphere = np.linalg.inv(cameras["scale_mat_0"])
    world: Floats = default_world(store) @ to_sphere @ store.to_original
    return world


def upright(store: Store) -> Floats:
    """The [4, 4] rotation after which y is up, as PermutoSDF's viewer and orbits assume."""
    poses = _poses(store)
    up = -poses[:, :, 1].mean(axis=0)
    if np.linalg.norm(up) < 0.5:  # as in a survey, whose images have their tops in all directions
        up = -poses[:, :, 2].mean(axis=0)
    if store.orientation == "none" or np.linalg.norm(up) < 0.1:
        up = np.array([0.0, 0, 1])
    up /= np.linalg.norm(up)
    back = np.cross(np.eye(3)[int(abs(up[0]) > 0.9)], up)
    back /= np.linalg.norm(back)
    return homogeneous(np.column_stack(([np.cross(up, back), up, back], np.zeros(3))))


def cameras_in_ball(store: Store, world: Floats) -> int:
    positions = _poses(store)[:, :, 3] @ world[:3, :3].T + world[:3, 3]
    return int((np.linalg.norm(positions, axis=1) < BALL_RADIUS).sum())


def _poses(store: Store) -> Floats:
    poses = np.array([image.camera.camera_to_world[:3] for image in store.images])
    poses[:, :, :3] /= np.linalg.norm(poses[:, :, :3], axis=1, keepdims=True)
    return poses


def _nearest(positions: Floats, center: Floats) -> float:
    distances = np.sort(np.linalg.norm(positions - center, axis=1))
    return float(distances[int(_STRAY_SHARE * len(distances))])


def _sphere_around_object(store: Store) -> tuple[Floats, float] | None:
    """A sphere that fills a typical image, around the point that the cameras look at, if any."""
    poses = _poses(store)
    forward, positions = poses[:, :, 2], poses[:, :, 3]
    # The point nearest to all optical axes, by least squares.
    across = np.eye(3) - forward[:, :, None] * forward[:, None, :]
    if np.linalg.eigvalsh(across.mean(axis=0))[0] < 0.01:
        return None
    center = np.linalg.solve(across.sum(axis=0), np.einsum("nij,nj->i", across, positions))
    distances = np.linalg.norm(center - positions, axis=1)
    depths = ((center - positions) * forward).sum(axis=1)
    cameras = [image.camera for image in store.images]
    to_corner = np.arctan([np.hypot(c.width / c.fx, c.height / c.fy) / 2 for c in cameras])
    if np.mean(depths > distances * np.cos(to_corner)) < 0.75:
        return None
    shown = float(np.median(distances * np.sin(to_corner)))
    return center, min(shown, _nearest(positions, center) / _CLEARANCE)


def _sphere_under_cameras(store: Store) -> tuple[Floats, float]:
    """A sphere around all that is seen, moved away from the cameras until they leave the ball."""
    poses, subject = _poses(store), _subject(store)
    away = poses[:, :, 2].mean(axis=0)
    if np.linalg.norm(away) < 0.3:  # the cameras face all ways, as in a room: move down
        away = -upright(store)[1, :3]
    away /= np.linalg.norm(away)
    center = (subject.min(axis=0) + subject.max(axis=0)) / 2
    while True:  # far enough away, cameras and subject are about equally distant
        radius = float(np.linalg.norm(subject - center, axis=1).max()) or 1.0
        if _nearest(poses[:, :, 3], center) >= _CLEARANCE * radius:
            return center, radius
        center = center + 0.01 * radius * away


def _subject(store: Store) -> Floats:
    """Points that span what the cameras see."""
    points, bounds = store.points.position, store.scene.bounds
    if len(points):
        distances = np.linalg.norm(points - np.median(points, axis=0), axis=1)
        kept: Floats = points[distances <= np.quantile(distances, 1 - _STRAY_SHARE)]
        return kept[:: 1 + len(kept) // 100_000]
    if bounds is not None:
        return np.array([*product(*bounds.T)])
    poses = _poses(store)
    depths = np.array([image.far or 0 for image in store.images])
    if not depths.all():
        depths = np.full(len(poses), np.ptp(poses[:, :, 3], axis=0).max() / 2 or 1.0)
        warnings.warn(
            f"{store.path} has no sparse points, bounds or depth ranges, so its subject is taken "
            f"to lie within {depths[0]:.3g} of the cameras; if not, place the scene yourself",
            stacklevel=2,
        )
    return np.concatenate((poses[:, :, 3], poses[:, :, 3] + depths[:, None] * poses[:, :, 2]))
