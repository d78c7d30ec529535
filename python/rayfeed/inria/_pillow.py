"""Stand-ins for Pillow, which read no file and note what the trainer does with each image."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np
import PIL.Image

from ..errors import UnsupportedError
from ._files import SceneFiles

if TYPE_CHECKING:
    from numpy.typing import NDArray

FILTERS = {
    "bicubic": PIL.Image.BICUBIC,
    "bilinear": PIL.Image.BILINEAR,
    "lanczos": PIL.Image.LANCZOS,
    "box": PIL.Image.BOX,
}
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}
# White, and mostly transparent: it comes out darker if the trainer multiplies alpha in.
_SWATCH_COLORS = {"L": 255, "LA": (255, 51), "RGB": (255, 255, 255), "RGBA": (255, 255, 255, 51)}
_SWATCH_SIZE = 2, 2  # wide enough to show which half of a view the trainer masks
_RGBA_SAMPLES = np.array([[[0, 99, 255, 0], [7, 130, 255, 77], [31, 200, 254, 255]]], np.uint8)


class Recipe(NamedTuple):
    """How the trainer turns a stored image into the one that it trains on."""

    image: int
    mode: str
    background: int | None  # 0 or 1, if it is composited on black or white before it is resized
    size: tuple[int, int]
    filter: str


def unsupported(cause: str) -> UnsupportedError:
    return UnsupportedError(
        f"rayfeed cannot give this trainer the images that it would load itself: {cause}; "
        f"take that out of its loader, or feed it from a rayfeed.ViewStream"
    )


def composite(rgba: NDArray[np.uint8], background: int) -> NDArray[np.uint8]:
    """As the trainer does it: in double precision, and rounded down."""
    color, alpha = rgba[..., :3] / 255, rgba[..., 3:] / 255
    mixed: NDArray[np.uint8] = (255 * (alpha * color + (1 - alpha) * background)).astype(np.uint8)
    return mixed


class StandInPillow:
    """In place of the module PIL.Image. Files that are not in the store are opened as usual.

    Resizing a stored image sets `recipe`, and gives what `answer` says: a tiny "swatch" of one
    colour, a "blank" of that colour and the full size, or the true "pixels".
    """

    def __init__(self, files: SceneFiles) -> None:
        self.files = files
        self.answer = "swatch"
        self.recipe: Recipe | None = None
        self.sampled: StandInImage | None = None  # the image that was last taken as an array

    def __getattr__(self, name: str) -> Any:
        return getattr(PIL.Image, name)

    def open(self, path: Any, *others: Any, **named: Any) -> Any:
        if path not in self.files:
            try:
                return PIL.Image.open(path, *others, **named)
            except FileNotFoundError:
                pass
        index = self.files.index(path)
        return StandInImage(self, index, _MODES[self.files.images[index].channels])

    def fromarray(self, array: NDArray[Any], *others: Any, **named: Any) -> Any:
        """The trainer's reader of Blender scenes composites each image by way of an array."""
        image, self.sampled = self.sampled, None
        if image is None:
            return PIL.Image.fromarray(array, *others, **named)
        for background in (0, 1):
            if np.array_equal(array.astype(np.uint8), composite(_RGBA_SAMPLES, background)):
                return StandInImage(self, image.index, "RGB", background)
        raise unsupported("it does more to their pixels than put them on black or white")

    def follow(self, recipe: Recipe) -> Any:
        self.recipe = recipe
        if self.answer != "pixels":
            size = _SWATCH_SIZE if self.answer == "swatch" else recipe.size
            return PIL.Image.new(recipe.mode, size, _SWATCH_COLORS[recipe.mode])
        samples = self.files.store.pixels(recipe.image).color
        image = PIL.Image.fromarray(samples[..., 0] if samples.shape[2] == 1 else samples)
        if recipe.background is not None:
            rgba = np.asarray(image.convert("RGBA"))
            image = PIL.Image.fromarray(composite(rgba, recipe.background))
        return image.convert(recipe.mode).resize(recipe.size, FILTERS[recipe.filter])


class StandInImage:
    """In place of an open image file."""

    def __init__(
        self, pillow: StandInPillow, index: int, mode: str, background: int | None = None
    ) -> None:
        self._pillow, self.index, self.mode, self._background = pillow, index, mode, background
        self.size = self.width, self.height = pillow.files.size(index)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        raise unsupported(f"it uses Pillow's Image.{name}")

    def __array__(self, *_: Any, **__: Any) -> NDArray[np.uint8]:
        if self.mode != "RGBA":
            raise unsupported("it takes their pixels before it resizes them")
        self._pillow.sampled = self
        return _RGBA_SAMPLES.copy()

    def convert(self, mode: str) -> StandInImage:
        if mode not in _SWATCH_COLORS:
            raise unsupported(f"it converts them to mode {mode}")
        return StandInImage(self._pillow, self.index, mode, self._background)

    def split(self) -> list[StandInImage]:
        """Some forks count the bands this way."""
        return [self.convert("L") for _ in self.mode]

    def resize(self, size: tuple[int, int], resample: int = PIL.Image.BICUBIC) -> Any:
        name = next((name for name, number in FILTERS.items() if number == resample), None)
        if name is None:
            raise unsupported(f"it resizes them with Pillow's filter {resample}")
        recipe = Recipe(self.index, self.mode, self._background, (size[0], size[1]), name)
        return self._pillow.follow(recipe)

    def close(self) -> None:
        pass
