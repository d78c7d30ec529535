"""A view, the options that decide its size and layout, and the allocation of its arrays."""

from __future__ import annotations

import numbers
from functools import cached_property
from typing import Any, Callable, Mapping, Optional, Sequence, Tuple, TypedDict

from ._arguments import Rect, choice, whole
from ._arrays import Array, Arrays
from ._attributes import WatchedAttributes
from ._batch import FIELDS, PixelFields, Row, array_bytes, batch_packer, check_out, checked_fields
from ._layers import LAYOUTS, SAMPLE_TYPES
from ._structs import Struct, rf_resize
from .camera import Camera, camera_from
from .errors import ArgumentError

VIEW_FIELDS = tuple(name for name in FIELDS if name not in ("image", "time", "image_number"))
DEFAULT_VIEW_FIELDS: tuple[str, ...] = ("color", "alpha", "mask", "depth")

# In the order of rayfeed.h's enumerations.
_FILTERS = ("bicubic", "bilinear", "lanczos", "box")
_ROUNDINGS = ("nearest", "down")
_UNDISTORTIONS = ("optimal", "fisheye", "gsplat", "nerfstudio")  # rf_undistortion, from 1
_COLOR_TYPES = SAMPLE_TYPES[:2]
_MAX_SIDE = 65535


LayerSizes = Tuple[Optional[Tuple[int, int]], ...]
"""The height and width of each of an image's chosen layers, or None if it follows the view."""


class ResizeOptions(TypedDict, total=False):
    """Give at most one of the first four."""

    size: Sequence[int] | None  # width and height
    factor: float | None  # both sides are divided by it
    width: int | None  # the height follows, as in Inria's trainer
    max_width: int | None  # the same, for the images that are wider
    filter: str  # "bicubic", "bilinear", "lanczos" or "box", as in Pillow
    rounding: str  # of the sides that `factor` gives: "nearest" or "down"
    premultiply: bool  # False gives the colours that the image would get without its alpha


class FramingOptions(ResizeOptions, total=False):
    """All that decides a view's camera."""

    downscale: int  # averages blocks, in place of a resize
    undistort: bool | str  # or "optimal", "fisheye", "gsplat" or "nerfstudio"


class StyleOptions(FramingOptions, total=False):
    channels: str  # of the colour and the layers: "last" or "first"
    dtype: str  # of the colour and alpha: "float32" or "uint8"


def c_resize(
    *,
    size: Sequence[int] | None = None,
    factor: float | None = None,
    width: int | None = None,
    max_width: int | None = None,
    filter: str = "bicubic",
    rounding: str = "nearest",
    premultiply: bool = True,
) -> Struct:
    """An rf_resize from ResizeOptions. It refuses a 0, which the library would take for none."""
    sizes = {"size": size, "factor": factor, "width": width, "max_width": max_width}
    given = [name for name, value in sizes.items() if value is not None]
    if len(given) > 1:
        raise ArgumentError(f"{' and '.join(given)} are given together; give only one")
    resize = rf_resize(
        filter=choice("filter", filter, _FILTERS),
        rounding=choice("rounding", rounding, _ROUNDINGS),
        straight_alpha=not premultiply,
    )
    if size is not None:
        try:
            across, down = size
        except (TypeError, ValueError):
            raise ArgumentError(f"size is {size!r}; give (width, height)") from None
        resize.width = whole("the width in size", across, 1, _MAX_SIDE)
        resize.height = whole("the height in size", down, 1, _MAX_SIDE)
    elif factor is not None:
        if not isinstance(factor, numbers.Real) or not float(factor) > 0:
            raise ArgumentError(f"factor is {factor!r}; it must be a number above 0")
        resize.factor = float(factor)
    elif width is not None:
        resize.width = whole("width", width, 1, _MAX_SIDE)
    elif max_width is not None:
        resize.max_width = whole("max_width", max_width, 1, _MAX_SIDE)
    return resize


def c_style(
    *,
    downscale: int = 1,
    undistort: bool | str = False,
    channels: str = "last",
    dtype: str = "float32",
    **resize: Any,
) -> dict[str, Any]:
    """The fields that rf_view_options and rf_view_request share, from StyleOptions."""
    unknown = resize.keys() - ResizeOptions.__annotations__.keys()
    if unknown:
        raise TypeError(
            f"got an unexpected keyword argument {min(unknown)!r}; those that resize or "
            f"convert a view are {', '.join(StyleOptions.__annotations__)}"
        )
    named = isinstance(undistort, str)
    return {
        "downscale": whole("downscale", downscale, 1),
        "undistort": bool(undistort),
        "undistortion": 1 + choice("undistort", str(undistort), _UNDISTORTIONS) if named else 0,
        "layout": choice("channels", channels, LAYOUTS),
        "sample_type": choice("dtype", dtype, _COLOR_TYPES),
        "resize": c_resize(**resize),
    }


class ViewLayout:
    """All that can be worked out once about the arrays of views with these fields and layers.

    `style` is the rf_view_options or rf_view_request that the library is given.
    """

    def __init__(
        self, arrays: Arrays, fields: Sequence[str], layers: Mapping[str, Row], style: Struct
    ) -> None:
        self.arrays, self._layers = arrays, layers
        self.fields = checked_fields(fields, VIEW_FIELDS, layers)
        self._names = (*self.fields, *layers)
        self._channels_first = LAYOUTS[style.layout] == "first"
        self._sample_type = SAMPLE_TYPES[style.sample_type]
        self._sizes: tuple[int, int, LayerSizes] = 0, 0, ()
        self._kinds: list[tuple[str, str, tuple[int, ...], Callable[[], tuple[Array, ...]]]] = []

    def _prepare(self, height: int, width: int, layer_sizes: LayerSizes) -> None:
        rows = {**{name: FIELDS[name] for name in FIELDS if name in self.fields}, **self._layers}
        own_sizes = dict(zip(self._layers, layer_sizes))
        kinds, layer_bytes = [], []
        for name, (dtype, row) in rows.items():
            size = own_sizes.get(name) or (height, width)
            dtype = self._sample_type if name in ("color", "alpha") else dtype
            first = self._channels_first and (name == "color" or name in self._layers)
            shape = (*row, *size) if first else (*size, *row)
            kinds.append((name, dtype, shape, self.arrays.maker(1, shape, dtype)))
            if name in self._layers:
                layer_bytes.append(array_bytes(dtype, shape))
        self._sizes, self._kinds = (height, width, layer_sizes), kinds
        self._pack = batch_packer(self.fields, tuple(layer_bytes))

    def allocate(
        self, height: int, width: int, layer_sizes: LayerSizes, out: Mapping[str, Array] | None
    ) -> tuple[dict[str, Array], Any]:
        """A view's arrays by name, and the rf_batch that points to them.

        Those in `out` are checked and used, and the rest are new. With `out`, call
        arrays.give_back() once the kernels are queued.
        """
        if (height, width, layer_sizes) != self._sizes:
            self._prepare(height, width, layer_sizes)
        if out is not None:
            check_out(out, self._names)
        made, addresses = {}, []
        for name, dtype, shape, make in self._kinds:
            if out is not None and name in out:
                made[name] = array = out[name]
                addresses.append(self.arrays.borrow_to_write(f"out[{name!r}]", array, dtype, shape))
            else:
                made[name] = array = make()[0]
                addresses.append(self.arrays.address(array))
        return made, self._pack(*addresses)


class View(PixelFields, WatchedAttributes):
    """The fields that were asked for, each as [height, width, ...] unless channels come first.

    A layer that is smaller than its stored image comes whole, at its own size.
    """

    image: int  # the index in the store
    image_number: int  # the image's place in sorted(stream.images); only from a stream

    def __init__(self, info: Struct, arrays: Mapping[str, Array]) -> None:
        """It keeps `info`, an rf_view_info, which must not be used again."""
        self.__dict__.update(arrays, _info=info, image=info.image)

    def _takes_effect(self, name: str) -> bool:
        """A view is only a record, so what it holds may be replaced."""
        return hasattr(self, name)

    @cached_property
    def camera(self) -> Camera:
        """Of just these pixels, after the world transform."""
        return camera_from(self._info.camera)

    @cached_property
    def rect(self) -> Rect:
        """x, y, width and height: where the pixels lie in the whole view."""
        rect = self._info.rect
        return rect.x, rect.y, rect.width, rect.height

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "camera": self.camera, "rect": self.rect, "_info": None}

    def __repr__(self) -> str:
        others = ("_info", "image", "image_number", "camera", "rect")
        fields = tuple(name for name in vars(self) if name not in others)
        return f"View(image={self.image}, rect={self.rect}, fields={fields})"
