"""One image or crop, with its camera."""

from __future__ import annotations

from ._arguments import Rect
from ._batch import FIELDS, Batch, PixelFields
from ._structs import Struct
from .camera import Camera, camera_from

VIEW_FIELDS = tuple(name for name in FIELDS if name != "image")
DEFAULT_VIEW_FIELDS: tuple[str, ...] = ("color", "alpha", "mask", "depth")


class View(PixelFields):
    """The fields that were asked for, each as [height, width, ...]."""

    image: int  # the index in the store
    camera: Camera  # of just these pixels, after the world transform
    rect: Rect  # x, y, width and height: where they lie in the whole view

    def __init__(self, info: Struct, batch: Batch) -> None:
        self.image = info.image
        self.camera = camera_from(info.camera)
        self.rect = info.rect.x, info.rect.y, info.rect.width, info.rect.height
        vars(self).update(batch._asdict())

    def __repr__(self) -> str:
        fields = tuple(name for name in vars(self) if name in VIEW_FIELDS)
        return f"View(image={self.image}, rect={self.rect}, fields={fields})"
