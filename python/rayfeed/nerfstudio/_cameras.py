"""rayfeed's cameras in nerfstudio's terms."""

from __future__ import annotations

import math
from typing import TYPE_CHECKING, Sequence

import numpy as np
import torch
from nerfstudio.cameras.cameras import Cameras, CameraType

from ..camera import Camera

if TYPE_CHECKING:
    from numpy.typing import NDArray

_TERMS = ("k1", "k2", "k3", "k4", "p1", "p2")

# nerfstudio's type for each lens, and those of the lens's terms that it has too, in their order.
_LENSES = {
    "pinhole": (CameraType.PERSPECTIVE, ()),
    "opencv": (CameraType.PERSPECTIVE, ("k1", "k2", "p1", "p2", "k3")),
    "polynomial": (CameraType.PERSPECTIVE, _TERMS),
    "fisheye": (CameraType.FISHEYE, _TERMS),
    "equirectangular": (CameraType.EQUIRECTANGULAR, ()),
}


def is_expressible(camera: Camera) -> bool:
    """Whether nerfstudio's Cameras can give this camera's rays."""
    known = camera.lens in _LENSES and camera.skew == 0
    return known and len(camera.distortion) <= len(_LENSES[camera.lens][1])


def is_undistorted_by_nerfstudio(camera: Camera) -> bool:
    """Whether nerfstudio's manager of whole images can make a pinhole of this camera."""
    most_terms = {"pinhole": 0, "opencv": 5, "fisheye": 4}.get(camera.lens, -1)
    return camera.skew == 0 and len(camera.distortion) <= most_terms


def opengl_poses(cameras: Sequence[Camera]) -> NDArray[np.float64]:
    """[n, 4, 4], with y up and z backward."""
    poses = np.array([camera.camera_to_world for camera in cameras]).reshape(-1, 4, 4)
    poses[:, :3, 1:3] *= -1
    return poses


def _numbers(camera: Camera) -> list[float]:
    # nerfstudio counts a panorama's pixels per half turn, and rayfeed per radian.
    unit = math.pi if camera.lens == "equirectangular" else 1
    terms = dict(zip(_LENSES[camera.lens][1], camera.distortion))
    distortion = (terms.get(name, 0.0) for name in _TERMS)
    return [camera.fx * unit, camera.fy * unit, camera.cx, camera.cy, *distortion]


def to_nerfstudio(cameras: Sequence[Camera], times: Sequence[float | None] | None) -> Cameras:
    """The cameras, all of them expressible, as one batch."""
    numbers = torch.tensor([_numbers(camera) for camera in cameras], dtype=torch.float32)
    fx, fy, cx, cy, distortion = numbers.reshape(-1, 10).split((1, 1, 1, 1, len(_TERMS)), dim=1)
    integers = [(each.width, each.height, _LENSES[each.lens][0].value) for each in cameras]
    width, height, kind = torch.tensor(integers, dtype=torch.int64).reshape(-1, 3).split(1, dim=1)
    return Cameras(
        camera_to_worlds=torch.from_numpy(opengl_poses(cameras)[:, :3]).float(),
        fx=fx,
        fy=fy,
        cx=cx,
        cy=cy,
        width=width,
        height=height,
        distortion_params=distortion,
        camera_type=kind,
        times=None if times is None else torch.tensor(times, dtype=torch.float32).reshape(-1, 1),
        metadata={},
    )
