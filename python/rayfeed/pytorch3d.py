"""Views with silhouettes, and cameras in PyTorch3D's convention."""

from __future__ import annotations

from typing import Any, NamedTuple, Sequence

import numpy as np
import torch
from torch import Tensor

from ._arguments import PathLike, whole
from ._attributes import WatchedAttributes
from .camera import Camera
from .errors import ArgumentError
from .store import Store
from .streams import ViewStream

_LEFT_UP_FORWARD = np.array([-1.0, -1.0, 1.0])  # PyTorch3D's camera axes, in OpenCV's


class Views(NamedTuple):
    images: Tensor  # float32 [N, H, W, 3], from 0 to 1
    silhouettes: Tensor  # float32 [N, H, W], the alpha
    masks: Tensor  # bool [N, H, W], False for an ignored pixel
    cameras: dict[str, Any]  # for PerspectiveCameras(**cameras)
    indices: list[int]  # in the store


def camera_arguments(
    cameras: Sequence[Camera], device: str | torch.device = "cpu"
) -> dict[str, Any]:
    """The arguments of PerspectiveCameras, in NDC, for pinhole cameras."""
    if any(camera.lens != "pinhole" or camera.skew for camera in cameras):
        raise ArgumentError(
            "PerspectiveCameras have no distortion and no skew; get the camera and its view with "
            "undistort=True"
        )
    poses = np.array([camera.camera_to_world for camera in cameras])
    to_view = _LEFT_UP_FORWARD[:, None] * np.linalg.inv(poses)[:, :3]
    size = np.array([(camera.width, camera.height) for camera in cameras])
    unit = size.min(axis=1, keepdims=True) / 2  # the shorter side spans -1 to 1
    arguments = {
        "R": to_view[:, :, :3].transpose(0, 2, 1),  # points are rows there
        "T": to_view[:, :, 3],
        "focal_length": [(camera.fx, camera.fy) for camera in cameras] / unit,
        "principal_point": (size / 2 - [(camera.cx, camera.cy) for camera in cameras]) / unit,
        "image_size": size[:, ::-1],
    }
    tensors = {
        name: torch.tensor(values.tolist(), dtype=torch.float32, device=device)
        for name, values in arguments.items()
    }
    return {**tensors, "device": device}


class Loader(WatchedAttributes):
    """Endless shuffled batches of undistorted views. `options` are those of ViewStream."""

    _settable = ("batch_size",)

    def __init__(self, store: Store | PathLike, batch_size: int = 1, **options: Any) -> None:
        self.batch_size = whole("batch_size", batch_size, 1)
        fields = ("color", "alpha", "mask")
        self.stream = ViewStream(store, fields=fields, undistort=True, arrays="torch", **options)

    def __iter__(self) -> Loader:
        return self

    def __next__(self) -> Views:
        views = [self.stream.next() for _ in range(self.batch_size)]
        if len({view.alpha.shape for view in views}) > 1:
            raise ArgumentError(
                f"the views of {self.stream.store.path} differ in size; give a crop that fits "
                f"them all, or a batch_size of 1"
            )
        return Views(
            images=torch.stack([view.color for view in views]),
            silhouettes=torch.stack([view.alpha for view in views]),
            masks=torch.stack([view.mask for view in views]),
            cameras=camera_arguments([view.camera for view in views], self.stream.device),
            indices=[view.image for view in views],
        )
