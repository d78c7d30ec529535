"""Named arrays beside the images: what a store says of them, and how a writer takes them."""

from __future__ import annotations

from ctypes import c_char_p
from typing import TYPE_CHECKING, Any, Mapping, NamedTuple, Sequence

import numpy as np

from ._arguments import c_string, on_host
from ._batch import Row, checked_names
from ._library import check, lib
from ._structs import Struct, rf_layer
from .errors import ArgumentError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

# In the order of rayfeed.h's enumerations.
SAMPLE_TYPES: tuple[str, ...] = ("float32", "uint8", "uint16", "float16")
LAYOUTS: tuple[str, ...] = ("last", "first")


class Layer(NamedTuple):
    """What all images share of one layer."""

    name: str
    dtype: str  # "uint8", "uint16", "float16" or "float32"
    channels: int
    image_count: int  # the images that have it


def chosen_layers(stored: Mapping[str, Layer], names: Sequence[str] | None) -> dict[str, Row]:
    if names and not stored:
        raise ArgumentError(
            f"layers is {names!r}, but the store has none; add them with packimages --layer"
        )
    rows: dict[str, Row] = {}
    for name in checked_names("layer", names or (), stored):
        check(lib.rf_layer_name_check(name.encode()))
        rows[name] = stored[name].dtype, (stored[name].channels,)
    return rows


def name_layers(options: Struct, layers: Mapping[str, Row]) -> None:
    """Sets the layers' names in an rf_stream_options or an rf_view_request."""
    if layers:
        options.layers = (c_char_p * len(layers))(*map(str.encode, layers))
        options.layer_count = len(layers)


def _one_scale_explains(size: Sequence[int], image_size: Sequence[int]) -> bool:
    least = max((side - 1) / full for side, full in zip(size, image_size))
    return least < min((side + 1) / full for side, full in zip(size, image_size))


def c_layer(
    name: str, values: ArrayLike, image_size: tuple[int, int], stretch: bool
) -> tuple[Struct, int, NDArray[Any]]:
    """An rf_layer, its rf_layout, and its samples. `image_size` is a height and a width."""
    label = c_string("a layer's name", name)
    array = on_host(values)
    array = array.view(np.uint8) if array.dtype == bool else array
    if array.dtype.name not in SAMPLE_TYPES:
        raise ArgumentError(
            f"the layer {name} is {array.dtype}; convert it to uint8, uint16, float16 or float32"
        )
    if array.ndim not in (2, 3) or not (stretch or _one_scale_explains(array.shape, image_size)):
        raise ArgumentError(
            f"the layer {name} has the shape {list(array.shape)}; it must be [height, width] or "
            f"[height, width, channels], in the proportions of the image's {list(image_size)}. "
            f"If channels are first, give np.moveaxis(array, 0, -1); if it is the whole image "
            f"squeezed, give stretch_layers=True"
        )
    array = np.atleast_3d(array)
    height, width, channels = array.shape
    layer = rf_layer(
        name=label,
        type=SAMPLE_TYPES.index(array.dtype.name),
        channels=channels,
        width=width,
        height=height,
    )
    # A network's features usually have their channels first, and are too large to copy.
    planes = np.moveaxis(array, -1, 0)
    layout = "first" if planes.flags.c_contiguous else "last"
    samples = np.ascontiguousarray(planes if layout == "first" else array, array.dtype.name)
    return layer, LAYOUTS.index(layout), samples
