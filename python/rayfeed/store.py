"""Reading a store: its images, cameras, scene and points."""

from __future__ import annotations

import ctypes
import os
from ctypes import byref
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Iterable, Mapping, NamedTuple, Sequence

import numpy as np

from ._arguments import (
    SPLITS,
    Background,
    PathLike,
    Rect,
    c_box,
    c_rect,
    c_string,
    choice,
    floats,
    homogeneous,
    whole,
)
from ._arrays import Array
from ._devices import ArrayKind, Device, choose_arrays
from ._layers import LAYOUTS, SAMPLE_TYPES, Layer, chosen_layers, name_layers
from ._library import Handle, Resource, check, lib
from ._structs import (
    Struct,
    rf_image,
    rf_layer,
    rf_pixels,
    rf_points,
    rf_scene,
    rf_store_info,
    rf_view_info,
)
from ._view import DEFAULT_VIEW_FIELDS, LayerSizes, StyleOptions, View, ViewLayout, c_style
from .camera import Camera, camera_from, view_request
from .errors import ArgumentError, MismatchError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray
    from typing_extensions import Unpack

DEPTH_TYPES = (None, "uint16", "float32")
ORIENTATIONS = ("none", "up", "vertical", "pca")  # rf_orientation, from 1
CODECS = {1: "levels", 2: "jpeg"}


@dataclass(frozen=True)
class Image:
    """All that is known of one image but its pixels."""

    index: int
    name: str
    camera: Camera
    split: str
    channels: int
    bits: int
    has_alpha: bool
    has_mask: bool
    has_depth: bool
    depth_scale: float  # a stored depth sample times this is z-depth in world units
    near: float | None
    far: float | None
    time: float | None
    usable_pixels: int  # those that have a ray and are not ignored
    codec: str = "levels"  # or "jpeg"; or "unknown", for one of a later release
    is_float: bool = False  # its samples are floats of `bits` bits, as in an HDR image
    nonfinite_pixels: int = 0  # those with a NaN or an infinity, which streams leave out
    is_premultiplied: bool = False  # its colours are multiplied by its alpha already, as an EXR's


class Scene(NamedTuple):
    """What the dataset says of the scene as a whole."""

    bounds: NDArray[np.float64] | None  # [2, 3], a box around the subject
    background: tuple[float, ...] | None
    source: str  # the format it came from, such as "colmap"


class Points(NamedTuple):
    """Sparse points. Point i is seen by track_image[track_start[i] : track_start[i + 1]]."""

    position: NDArray[np.float64]  # [n, 3]
    color: NDArray[np.uint8]  # [n, 3]
    track_start: NDArray[np.uint64]  # [n + 1]
    track_image: NDArray[np.uint32]

    def seen_by(self, image: int) -> NDArray[np.intp]:
        """The indices of the points that an image sees."""
        places = np.flatnonzero(self.track_image == image).astype(np.uint64)
        seen: NDArray[np.intp] = np.unique(self.track_start.searchsorted(places, side="right") - 1)
        return seen


class Pixels(NamedTuple):
    """An image's samples, exactly as they were stored."""

    color: NDArray[Any]  # uint8, uint16, float16 or float32 [height, width, channels]
    mask: NDArray[np.bool_]  # False for an ignored pixel
    depth: NDArray[Any] | None  # uint16 or float32, in units of the image's depth_scale


def _copy(address: int | None, dtype: str, *shape: int) -> NDArray[Any]:
    array = np.zeros(shape, dtype)
    if address:
        ctypes.memmove(array.ctypes.data, address, array.nbytes)
    return array


class Store(Resource):
    """A file of posed images. Threads may share it, and it survives pickling and fork."""

    _survives_fork = True

    def __init__(self, path: PathLike) -> None:
        super().__init__(Handle(lib.rf_store_open, lib.rf_store_close, c_string("path", path)))
        info = rf_store_info()
        check(lib.rf_store_get_info(self._handle, byref(info)))
        self.path = Path(path).absolute()
        self.id: int = info.id  # a hash of the file as it was written
        self.file_bytes: int = info.file_bytes
        self.pixel_count: int = info.pixel_count
        self.usable_pixels: int = info.usable_pixels
        self._count: int = info.image_count
        described = (self._stored_layer(0, number) for number in range(info.layer_count))
        self.layers: Mapping[str, Layer] = {
            each.name.decode(): Layer(
                each.name.decode(), SAMPLE_TYPES[each.type], each.channels, each.image_count
            )
            for each in described
        }

    def __len__(self) -> int:
        return self._count

    def __repr__(self) -> str:
        return f"Store({str(self.path)!r})"

    def __reduce__(self) -> tuple[Any, ...]:
        return _reopen, (self.path, self.id)

    def _index(self, index: int) -> int:
        return whole("the image's index", index, most=self._count - 1)

    def _stored(self, index: int) -> Struct:
        return stored_image(self._handle, self._index(index))

    def _stored_layer(self, index: int, number: int) -> Struct:
        layer = rf_layer()
        check(lib.rf_store_get_layer(self._handle, self._index(index), number, byref(layer)))
        return layer

    def layer_size(self, index: int, name: str) -> tuple[int, int] | None:
        """The width and height of an image's layer, or None if the image lacks it."""
        layer = self._stored_layer(index, choice("the layer", name, tuple(self.layers)))
        return (layer.width, layer.height) if layer.width else None

    def _layer_sizes(self, images: Iterable[int], names: Iterable[str]) -> dict[int, LayerSizes]:
        def own_size(index: int, name: str) -> tuple[int, int] | None:
            size, camera = self.layer_size(index, name), self._stored(index).camera
            return None if size is None or size == (camera.width, camera.height) else size[::-1]

        return {index: tuple(own_size(index, name) for name in names) for index in images}

    def _image(self, index: int) -> Image:
        with self._lock:  # the name is the store's, so it must not be closed meanwhile
            stored = self._stored(index)
            name = os.fsdecode(stored.name)
        return Image(
            index=index,
            name=name,
            camera=camera_from(stored.camera),
            split=SPLITS[stored.split],
            channels=stored.channels,
            bits=stored.bits,
            has_alpha=stored.channels % 2 == 0,
            has_mask=bool(stored.has_mask),
            has_depth=bool(stored.depth_type),
            depth_scale=stored.depth_scale,
            near=stored.near or None,
            far=stored.far or None,
            time=stored.time if stored.has_time else None,
            usable_pixels=stored.usable_pixels,
            codec=CODECS.get(stored.codec, "unknown"),
            is_float=bool(stored.is_float),
            nonfinite_pixels=stored.nonfinite_pixels,
            is_premultiplied=bool(stored.is_premultiplied),
        )

    @cached_property
    def images(self) -> Sequence[Image]:
        return tuple(map(self._image, range(self._count)))

    def indices(self, split: str = "train") -> list[int]:
        """Of the images in "train", "val", "test" or "all"."""
        wanted = choice("split", split, SPLITS)
        return [i for i in range(self._count) if split == "all" or self._stored(i).split == wanted]

    @cached_property
    def _scene(self) -> Struct:
        scene = rf_scene()
        check(lib.rf_store_get_scene(self._handle, byref(scene)))
        return scene

    @property
    def orientation(self) -> str | None:
        """How the dataset asks to be turned upright, as one of nerfstudio's methods."""
        return (None, *ORIENTATIONS)[int(self._scene.orientation)]

    @property
    def to_original(self) -> NDArray[np.float64]:
        """[4, 4], from the store's world back to the capture's own, such as DTU's millimetres."""
        return homogeneous(self._scene.to_original)

    @cached_property
    def scene(self) -> Scene:
        scene = self._scene
        return Scene(
            np.array([scene.bounds_min[:], scene.bounds_max[:]]) if scene.has_bounds else None,
            tuple(scene.background) if scene.has_background else None,
            os.fsdecode(scene.source),
        )

    @cached_property
    def points(self) -> Points:
        points, handle = rf_points(), self._handle  # which keeps the arrays alive
        check(lib.rf_store_get_points(handle, byref(points)))
        track_start = _copy(points.track_start, "uint64", points.count + 1)
        return Points(
            _copy(points.position, "float64", points.count, 3),
            _copy(points.color, "uint8", points.count, 3),
            track_start,
            _copy(points.track_image, "uint32", int(track_start[-1])),
        )

    def fit_box(self, box: ArrayLike = (-1, -1, -1, 1, 1, 1)) -> NDArray[np.float64]:
        """A `transform` that fits the scene's bounds, or else its cameras, into a box."""
        rows = np.empty((3, 4))
        check(lib.rf_store_fit_box(self._handle, byref(c_box(box)), rows.ctypes.data))
        return homogeneous(rows)

    def fit_sphere(self, center: ArrayLike = (0, 0, 0), radius: float = 1.0) -> NDArray[np.float64]:
        """The same for a sphere."""
        middle, rows = floats("center", center, 3), np.empty((3, 4))
        check(lib.rf_store_fit_sphere(self._handle, middle.ctypes.data, radius, rows.ctypes.data))
        return homogeneous(rows)

    def pixels(self, index: int, rect: Rect | None = None) -> Pixels:
        """Decodes an image, or the rectangle (x, y, width, height) of it, on the host."""
        stored = self._stored(index)
        size = self.camera(index, rect=rect)
        shape = size.height, size.width
        depth_type = DEPTH_TYPES[stored.depth_type]
        color_type = f"{'float' if stored.is_float else 'uint'}{stored.bits}"
        color = np.empty((*shape, stored.channels), color_type)
        mask = np.empty(shape, np.uint8)
        depth = np.empty(shape, depth_type) if depth_type else None
        area = None if rect is None else byref(c_rect(rect))
        planes = c_pixels(color=color, mask=mask, depth=depth)
        check(lib.rf_store_read_pixels(self._handle, index, area, planes))
        return Pixels(color, mask != 0, depth)

    def layer(self, index: int, name: str, *, channels: str = "last") -> NDArray[Any]:
        """Decodes an image's layer on the host: [height, width, channels], or channels first."""
        layout, size = choice("channels", channels, LAYOUTS), self.layer_size(index, name)
        if size is None:
            raise ArgumentError(f"image {index} lacks the layer {name}; ask layer_size() first")
        count, dtype = self.layers[name].channels, self.layers[name].dtype
        samples = np.empty((count, *size[::-1]) if layout else (*size[::-1], count), dtype)
        arguments = index, name.encode(), layout, samples.ctypes.data
        check(lib.rf_store_read_layer(self._handle, *arguments))
        return samples

    def _view_info(self, index: int, request: Struct) -> Struct:
        info = rf_view_info()
        check(lib.rf_store_view_info(self._handle, self._index(index), byref(request), byref(info)))
        return info

    def camera(
        self,
        index: int,
        *,
        rect: Rect | None = None,
        transform: ArrayLike | None = None,
        camera: Camera | None = None,
        **style: Unpack[StyleOptions],
    ) -> Camera:
        """The camera of what view() would give, without reading pixels."""
        request = view_request(c_style(**style), rect, transform, camera)
        return camera_from(self._view_info(index, request).camera)

    def view(
        self,
        index: int,
        *,
        fields: Sequence[str] = DEFAULT_VIEW_FIELDS,
        layers: Sequence[str] | None = None,
        rect: Rect | None = None,
        transform: ArrayLike | None = None,
        camera: Camera | None = None,
        background: Background = None,
        device: Device = None,
        arrays: ArrayKind = None,
        out: Mapping[str, Array] | None = None,
        **style: Unpack[StyleOptions],
    ) -> View:
        """Reads one image now, for evaluation.

        It is resized or downscaled, undistorted, and then cut to `rect`. `camera` stands in for the
        stored one, at the stored size. `out` has your own arrays for any fields and layers.
        """
        library = choose_arrays(device, arrays)
        request = view_request(
            c_style(**style), rect, transform, camera, background, library.device_id
        )
        rows = chosen_layers(self.layers, layers)
        name_layers(request, rows)
        info = self._view_info(index, request)
        layout = ViewLayout(library, fields, rows, request)
        sizes = self._layer_sizes([info.image], rows)[info.image]
        made, pointers = layout.allocate(info.rect.height, info.rect.width, sizes, out)
        stream = library.cuda_stream()
        check(lib.rf_store_view_rays(self._handle, info.image, byref(request), pointers, stream))
        library.give_back()
        return View(info, made)

    def verify(self) -> None:
        """Reads and checks every byte, and raises DamagedError at the first fault."""
        check(lib.rf_store_verify_shared(self._handle))
        for index in range(self._count):
            check(lib.rf_store_verify_image(self._handle, index))


def stored_image(store: Handle, index: int) -> Struct:
    stored = rf_image()
    check(lib.rf_store_get_image(store, index, byref(stored)))
    return stored


def c_pixels(**planes: NDArray[Any] | None) -> Any:
    return byref(rf_pixels(**{n: a.ctypes.data for n, a in planes.items() if a is not None}))


def _reopen(path: Path, store_id: int) -> Store:
    store = Store(path)
    if store.id != store_id:
        raise MismatchError(f"{path} has changed since this Store was pickled; open it anew")
    return store
