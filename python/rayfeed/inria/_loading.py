"""Runs the trainer's own loader over stand-ins for its image files."""

from __future__ import annotations

import os
from contextlib import contextmanager
from copy import copy
from functools import partial
from types import ModuleType
from typing import Any, Callable, Iterator

import numpy as np
import PIL.Image
import torch

from ..errors import FileError, UnsupportedError
from ._cameras import Source, stream_camera
from ._colmap import read_posed_images
from ._deferred import deferred
from ._feed import Feed
from ._files import SceneFiles
from ._lock import LOCK
from ._pillow import StandInPillow, unsupported

# The trainer takes up to a millisecond to make a camera. Any further ones are made when they are
# first used, so that the first step of a large scene does not wait for them.
CAMERAS_MADE_AT_START = 500


class CameraLoader:
    """`trainer` is the module that defines Scene."""

    def __init__(
        self, trainer: ModuleType, files: SceneFiles, device: str, options: dict[str, Any]
    ) -> None:
        try:
            self._readers = trainer.sceneLoadTypeCallbacks["Colmap"].__globals__
            self._loaders = trainer.cameraList_from_camInfos.__globals__
            self._own_load = self._loaders["loadCam"]
        except (AttributeError, KeyError) as error:
            raise UnsupportedError(
                f"{trainer.__name__} does not load cameras as Inria's trainer does ({error}); it "
                f"must import sceneLoadTypeCallbacks, and a cameraList_from_camInfos that calls "
                f"loadCam"
            ) from None
        self._files, self._pillow = files, StandInPillow(files)
        self.feed = Feed(files, device, options)
        self._answers: dict[tuple[Any, ...], str] = {}  # the stand-in that suits each kind of image
        self._count = 0
        self._camera_class: type = object

    @contextmanager
    def in_trainer(self) -> Iterator[None]:
        """Puts the stand-ins into the trainer's modules for a while."""
        changes: list[tuple[Any, str, Any]] = [(self._loaders, "loadCam", self._load)]
        for module in self._readers, self._loaders:
            if module.get("Image") is PIL.Image:
                changes.append((module, "Image", self._pillow))
        if "read_extrinsics_binary" in self._readers:
            changes.append((self._readers, "read_extrinsics_binary", read_posed_images))
        before = [(module, name, module[name]) for module, name, _ in changes]
        try:
            for module, name, value in changes:
                module[name] = value
            yield
        finally:
            for module, name, value in before:
                module[name] = value

    def _load(self, args: Any, uid: int, cam_info: Any, *others: Any, **named: Any) -> Any:
        """In place of loadCam."""
        self._files.check(cam_info)
        depth_path = getattr(cam_info, "depth_path", "")
        if depth_path and not os.path.isfile(depth_path):
            raise FileError(f"{depth_path} does not exist; check --depths")
        make = partial(self._make, copy(args), uid, cam_info, *others, **named)
        self._count += 1
        if self._count > CAMERAS_MADE_AT_START:
            return deferred(self._camera_class, partial(self._later, make))
        camera = make()
        self._camera_class = type(camera)
        return camera

    def _make(self, args: Any, uid: int, cam_info: Any, *others: Any, **named: Any) -> Any:
        def own_camera(info: Any, answer: str) -> Any:
            self._pillow.answer, self._pillow.recipe = answer, None
            return self._own_load(args, uid, info, *others, **named)

        without_depth, load_depth = cam_info, None
        if getattr(cam_info, "depth_path", ""):
            without_depth = cam_info._replace(depth_path="")
            load_depth = partial(self._later, partial(own_camera, cam_info, "swatch"))

        def streamed_camera(answer: str) -> Any:
            camera, recipe = own_camera(without_depth, answer), self._pillow.recipe
            if recipe is None or "original_image" not in vars(camera):
                raise unsupported(
                    "its loadCam does not resize them with Pillow into original_image"
                )
            return stream_camera(camera, Source(self.feed, recipe, camera, load_depth))

        camera = streamed_camera("swatch")
        recipe = camera._source.recipe
        is_resized = recipe.size != self._files.size(recipe.image)
        channels = self._files.images[recipe.image].channels
        kind = channels, recipe.mode, recipe.background, recipe.filter, is_resized, bool(load_depth)
        if kind not in self._answers:
            self._answers[kind] = _quickest_answer(own_camera(cam_info, "pixels"), streamed_camera)
        return camera if self._answers[kind] == "swatch" else streamed_camera(self._answers[kind])

    def _later(self, load: Callable[[], Any]) -> Any:
        with LOCK, self.in_trainer():
            return load()


def _quickest_answer(own: Any, streamed_camera: Callable[[str], Any]) -> str:
    """The stand-in that gives a camera equal to the trainer's own, made from the true pixels.

    A swatch will not do for a fork that works something out from the size of the image.
    """
    for answer in ("swatch", "blank"):
        camera = streamed_camera(answer)
        differing = [
            name for name, value in vars(own).items() if _differ(value, getattr(camera, name, None))
        ]
        if not differing:
            return answer
    raise unsupported(f"its cameras' {' and '.join(differing)} would differ")


def _differ(own: Any, streamed: Any) -> bool:
    if isinstance(own, torch.Tensor):
        return not (
            isinstance(streamed, torch.Tensor) and torch.equal(own, streamed.to(own.device))
        )
    if isinstance(own, (np.ndarray, np.number, int, float, tuple)):
        return not np.array_equal(own, streamed)
    return False
