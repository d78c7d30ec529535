"""COLMAP's images.bin, without unpacking the millions of keypoints that training never reads."""

from __future__ import annotations

import mmap
import struct
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

if TYPE_CHECKING:
    from numpy.typing import NDArray

_COUNT = struct.Struct("<Q")
_POSE = struct.Struct("<i7di")
_KEYPOINT = np.dtype([("xy", "<f8", 2), ("point", "<i8")])


class PosedImage(NamedTuple):
    """The fields have the names that COLMAP's own scripts give them."""

    id: int
    qvec: NDArray[np.float64]
    tvec: NDArray[np.float64]
    camera_id: int
    name: str
    xys: NDArray[Any]  # these two are mapped from the file, and take no memory until they are read
    point3D_ids: NDArray[Any]


def read_posed_images(path: str) -> dict[int, PosedImage]:
    images = {}
    with open(path, "rb") as file:
        mapped = mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY)
        for _ in range(*_COUNT.unpack(file.read(_COUNT.size))):
            number, *pose, camera = _POSE.unpack(file.read(_POSE.size))
            name = b"".join(iter(lambda: file.read(1) or b"\0", b"\0")).decode()
            (count,) = _COUNT.unpack(file.read(_COUNT.size))
            keypoints = np.frombuffer(mapped, _KEYPOINT, count, file.tell())
            file.seek(keypoints.nbytes, 1)
            turn, shift = np.array(pose[:4]), np.array(pose[4:])
            images[number] = PosedImage(
                number, turn, shift, camera, name, keypoints["xy"], keypoints["point"]
            )
    return images
