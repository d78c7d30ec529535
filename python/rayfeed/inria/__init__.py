"""Streams the images of Inria's 3D Gaussian Splatting trainer, and of its forks, from a store.

The trainer's own code still reads the model, splits it, chooses sizes and makes the cameras. It is
shown stand-ins for the image files, and its cameras then fetch their pixels when they are read.
"""

from __future__ import annotations

import sys
from functools import partial, wraps
from typing import Any, Sequence

from .._arguments import PathLike
from .._attributes import WatchedAttributes
from ._files import SceneFiles
from ._forecast import TrainingCameras
from ._loading import CameraLoader

__all__ = ["Images", "streamed"]


def streamed(scene_class: Any = None, *, store: PathLike | None = None, **options: Any) -> Any:
    """Decorates the trainer's Scene class, as @streamed or as @streamed(budget="256M").

    `store` is relative to the scene's folder. By default it is named after --images, as in
    images.rays. `options` are those of ViewStream, and the budget is 64 MiB unless it is given.
    """
    if scene_class is None:
        return partial(streamed, store=store, **options)
    own_init = scene_class.__init__
    if hasattr(own_init, "is_streamed"):  # as when `python -m rayfeed.inria` runs a changed trainer
        return scene_class

    @wraps(own_init)
    def init(scene: Any, args: Any, *others: Any, **named: Any) -> None:
        files = SceneFiles(args.source_path, args.images or "images", store)
        trainer = sys.modules[scene_class.__module__]
        loader = CameraLoader(trainer, files, args.data_device, {"budget": "64M", **options})
        with loader.in_trainer():
            own_init(scene, args, *others, **named)
        by_scale = getattr(scene, "train_cameras", None)
        if isinstance(by_scale, dict):
            for scale, cameras in by_scale.items():
                by_scale[scale] = TrainingCameras(cameras, loader.feed)
        scene.image_stream = loader.feed.stream

    vars(init)["is_streamed"] = True
    scene_class.__init__ = init
    return scene_class


class Images(WatchedAttributes, Sequence[Any]):
    """The original_image of each camera, for a fork that would otherwise hold all in a list."""

    def __init__(self, cameras: Sequence[Any]) -> None:
        self._cameras = cameras

    def __len__(self) -> int:
        return len(self._cameras)

    def __getitem__(self, index: int | slice) -> Any:
        if isinstance(index, slice):
            return Images(self._cameras[index])
        return self._cameras[index].original_image
