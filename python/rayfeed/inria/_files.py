"""Finds a scene's image files in its store, and checks that the store is of that scene."""

from __future__ import annotations

import math
import os
import shlex
from typing import Any, NoReturn

import numpy as np
import PIL.Image

from .._arguments import PathLike
from ..errors import FileError, MismatchError, UnsupportedError
from ..store import Store

_POSE_TOLERANCE = 1e-4
_SIZE_TOLERANCE_PX = 1.5  # the sides of a shrunken image were rounded


class SceneFiles:
    """The store of the scene in the folder `source`, whose --images are `images`."""

    def __init__(self, source: str, images: str, store: PathLike | None) -> None:
        folder = os.path.abspath(os.path.join(source, images))
        path = os.path.join(source, store or f"{folder}.rays")
        command = ["packimages", source, "-o", path]
        if os.path.exists(os.path.join(source, "sparse")):
            command += ["--model", "0", "--images", folder]
        self._command = shlex.join(command)
        if not os.path.exists(path):
            raise FileError(f"{path} does not exist; make it with: {self._command}")
        self.store = Store(path)
        self.images = [self.store._stored(index) for index in range(len(self.store))]
        # COLMAP's names start in the image folder, and Blender's in the scene's.
        self._indices = {
            os.path.normpath(os.path.join(root, os.fsdecode(image.name))): index
            for root in (os.path.abspath(source), folder)
            for index, image in enumerate(self.images)
        }
        self._may_be_shrunken = os.path.basename(folder) != "images"
        self._checked_sizes: set[tuple[tuple[int, int], ...]] = set()

    def __contains__(self, path: PathLike) -> bool:
        return os.path.abspath(path) in self._indices

    def index(self, path: PathLike) -> int:
        index = self._indices.get(os.path.abspath(path))
        if index is None:
            self._refuse(f"it has no image {path}")
        return index

    def size(self, index: int) -> tuple[int, int]:
        camera = self.images[index].camera
        return camera.width, camera.height

    def check(self, info: Any) -> None:
        """Compares one of the trainer's CameraInfo with the stored image."""
        path = info.image_path
        index = self.index(path)
        image = self.images[index]
        if image.bits != 8 or image.channels == 2:
            raise UnsupportedError(
                f"{path} has {image.channels} channels of {image.bits} bits, which the trainer "
                f"cannot use; convert it to 8-bit RGB or RGBA, and pack it with: {self._command}"
            )
        self._check_size(path, self.size(index), (info.width, info.height))

        camera = image.camera
        axes = (camera.width, camera.fx, info.FovX), (camera.height, camera.fy, info.FovY)
        for side, focal, angle in axes:
            if abs(2 * focal * math.tan(angle / 2) - side) > _SIZE_TOLERANCE_PX:
                self._refuse(f"{path} has another focal length in the model")
        pose = np.array(camera.camera_to_world)
        turned = np.abs(pose[:, :3] - info.R).max()
        moved = np.abs(pose[:, 3] + info.R @ info.T).max() / (1 + np.abs(info.T).max())
        if max(turned, moved) > _POSE_TOLERANCE:
            self._refuse(f"{path} has another pose in the model")

    def _check_size(self, path: str, stored: tuple[int, int], model: tuple[int, int]) -> None:
        """The trainer takes files of another size than the model's, so a file's size decides."""
        if (stored, model) in self._checked_sizes:
            return
        self._checked_sizes.add((stored, model))
        if os.path.exists(path):
            with PIL.Image.open(path) as file:
                wanted, where = file.size, "on disk"
        else:
            wanted, where = stored if self._may_be_shrunken else model, "in the model"
        if stored != wanted:
            sizes = "{}x{} in the store, but {}x{}".format(*stored, *wanted)
            self._refuse(f"{path} is {sizes} {where}")

    def _refuse(self, cause: str) -> NoReturn:
        raise MismatchError(
            f"{self.store.path} does not match the scene: {cause}; "
            f"pack it again with: {self._command} --update"
        )
