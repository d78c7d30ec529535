"""Making a store, from a dataset on disk or from arrays and JPEG files."""

from __future__ import annotations

import os
import subprocess
import warnings
from ctypes import byref
from typing import TYPE_CHECKING, Any, Mapping

import numpy as np

from ._arguments import (
    SPLITS,
    PathLike,
    affine,
    c_string,
    check_shape,
    choice,
    corners,
    floats,
    integers,
    on_host,
    rgb,
    whole,
)
from ._layers import SAMPLE_TYPES, c_layer
from ._library import Handle, Resource, check, lib
from ._programs import program_path
from ._structs import Struct, rf_encoded_info, rf_image, rf_points, rf_scene
from .camera import Camera, c_camera
from .errors import ArgumentError, FileError, PackError
from .store import DEPTH_TYPES, ORIENTATIONS, Store, c_pixels

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray


def pack(dataset: PathLike, store: PathLike, **options: object) -> Store:
    """Runs packimages, and opens the store that it writes.

    The options are those of `packimages --help`: test_every=8 is --test-every 8, codec="levels" is
    --codec levels, and update=True is --update. layer={"normal": folder} is
    --layer normal=folder. Its warnings become Python's.
    """
    command = [str(program_path("packimages")), os.path.join(os.curdir, dataset)]
    if options.keys() & {"output", "dry_run", "help", "version"}:
        raise ArgumentError("pack() takes no output, dry_run, help or version; run packimages")
    for name, value in {**options, "output": store}.items():
        if isinstance(value, Mapping):
            command += (f"--{name}={key}={os.fspath(folder)}" for key, folder in value.items())
        elif value is not None and value is not False:
            text = os.fspath(value) if isinstance(value, os.PathLike) else value
            command.append(f"--{name.replace('_', '-')}" + ("" if value is True else f"={text}"))
    done = subprocess.run(
        command, stdin=subprocess.DEVNULL, capture_output=True, errors="backslashreplace"
    )
    if done.returncode:
        raise PackError(done.stderr.strip() or f"packimages ended with status {done.returncode}")
    for line in done.stderr.splitlines():
        _, found, warning = line.partition("warning: ")
        if found:
            warnings.warn(warning, stacklevel=2)
    return Store(store)


def _plane(name: str, values: ArrayLike, dtypes: tuple[str, ...], *shape: int) -> NDArray[Any]:
    array = on_host(values)
    check_shape(name, array.shape, shape)
    if array.dtype.name not in dtypes:
        raise ArgumentError(f"{name} is {array.dtype}; convert it to {' or '.join(dtypes)}")
    return np.ascontiguousarray(array, array.dtype.name)  # in this machine's byte order


def _mask_and_depth(
    camera: Camera, mask: ArrayLike | None, depth: ArrayLike | None
) -> dict[str, NDArray[Any] | None]:
    size = camera.height, camera.width
    return {
        "mask": None if mask is None else _plane("mask", mask, ("bool", "uint8"), *size),
        "depth": None if depth is None else _plane("depth", depth, ("uint16", "float32"), *size),
    }


def _describe(
    name: str,
    camera: Camera,
    split: str,
    depth: NDArray[Any] | None,
    depth_scale: float,
    near: float | None,
    far: float | None,
    time: float | None,
) -> Struct:
    """An rf_image, but for its channels and bits."""
    return rf_image(
        name=c_string("name", name),
        camera=c_camera(camera),
        split=choice("split", split, SPLITS[:-1]),
        depth_type=DEPTH_TYPES.index(None if depth is None else depth.dtype.name),
        depth_scale=0 if depth is None else depth_scale,
        near=near or 0,
        far=far or 0,
        time=time or 0,
        has_time=time is not None,
    )


def _content_of(file: PathLike | bytes | bytearray | memoryview) -> bytes:
    if isinstance(file, (bytes, bytearray, memoryview)):
        return bytes(file)
    if not isinstance(file, (str, os.PathLike)):
        raise ArgumentError(f"file is a {type(file).__name__}; give a JPEG's path or its bytes")
    try:
        with open(c_string("file", file), "rb") as opened:
            return opened.read()
    except OSError as error:
        raise FileError(f"cannot read {file}: {error.strerror}; check the path") from error


class Writer(Resource):
    """Writes a store from arrays or JPEG files. It appears at `path` only once it is whole.

    A `with` block finishes it, unless an exception ends the block.
    """

    def __init__(self, path: PathLike) -> None:
        arguments = c_string("path", path), None
        super().__init__(Handle(lib.rf_writer_open, lib.rf_writer_close, *arguments))
        self._count = 0

    def add(
        self,
        color: ArrayLike,
        camera: Camera,
        *,
        name: str | None = None,
        split: str = "train",
        mask: ArrayLike | None = None,
        depth: ArrayLike | None = None,
        depth_scale: float = 1.0,
        near: float | None = None,
        far: float | None = None,
        time: float | None = None,
        layers: Mapping[str, ArrayLike] | None = None,
        stretch_layers: bool = False,
        premultiplied: bool = False,
    ) -> int:
        """Compresses an image, and returns its index.

        `color` is [height, width] or [height, width, 1 to 4]: grey or RGB, then any alpha. It is
        uint8 or uint16, or for HDR float16 or float32. Pixels where `mask` (bool or uint8) is 0 are
        ignored. `depth` (uint16 or float32) times `depth_scale` is z-depth in world units, or 0 for
        unknown. `premultiplied` says that float colours are multiplied by their alpha already.

        `layers` are further arrays by name, [height, width] or [height, width, channels], of the
        types that `color` may have. They may be smaller than the image, but keep its proportions
        unless `stretch_layers` is given.
        """
        size = camera.height, camera.width
        samples = np.atleast_3d(on_host(color))
        if samples.shape[-1] > 4:
            raise ArgumentError(
                f"color has the shape {list(samples.shape)}; its last axis must be 1 to 4 channels"
            )
        colors = _plane("color", samples, SAMPLE_TYPES, *size, samples.shape[-1])
        planes = {"color": colors, **_mask_and_depth(camera, mask, depth)}
        with self._lock:
            name = f"{self._count:07}.png" if name is None else name
            image = _describe(name, camera, split, planes["depth"], depth_scale, near, far, time)
            image.channels, image.bits = colors.shape[-1], 8 * colors.itemsize
            image.is_float, image.is_premultiplied = colors.dtype.kind == "f", bool(premultiplied)
            arguments = byref(image), c_pixels(**planes)
            encoded = Handle(lib.rf_image_encode, lib.rf_encoded_image_free, *arguments)
            return self._append(encoded, name, size, layers, stretch_layers)

    def _append(
        self,
        encoded: Handle,
        name: str,
        size: tuple[int, int],
        layers: Mapping[str, ArrayLike] | None,
        stretch: bool,
    ) -> int:
        handle, info = self._handle, rf_encoded_info()
        if not (layers is None or isinstance(layers, Mapping)):
            raise ArgumentError(
                f"layers is a {type(layers).__name__}; give a dict, such as {{'normal': array}}"
            )
        for layer_name, values in (layers or {}).items():
            layer, layout, samples = c_layer(layer_name, values, size, stretch)
            check(
                lib.rf_encoded_image_add_layer(encoded, byref(layer), layout, samples.ctypes.data)
            )
        check(lib.rf_encoded_image_get_info(encoded, byref(info)))
        if info.warning:
            warnings.warn(f"{name}: {info.warning.decode()}", stacklevel=3)
        if info.why_not_kept:
            reason = info.why_not_kept.decode()
            warnings.warn(f"{name} takes the larger levels codec: {reason}", stacklevel=3)
        if info.nonfinite_pixels:
            count = info.nonfinite_pixels
            warnings.warn(
                f"{name}: pixels with NaN or infinity are left out: {count}", stacklevel=3
            )
        check(lib.rf_writer_append(handle, encoded))
        self._count += 1
        return self._count - 1

    def add_jpeg(
        self,
        file: PathLike | bytes | bytearray | memoryview,
        camera: Camera,
        *,
        name: str | None = None,
        split: str = "train",
        alpha: ArrayLike | None = None,
        mask: ArrayLike | None = None,
        depth: ArrayLike | None = None,
        depth_scale: float = 1.0,
        near: float | None = None,
        far: float | None = None,
        time: float | None = None,
        layers: Mapping[str, ArrayLike] | None = None,
        stretch_layers: bool = False,
    ) -> int:
        """Adds a JPEG file, given by its path or as its bytes, and returns its index.

        The store keeps the file's own blocks if it can, and otherwise warns and takes the decoded
        pixels. EXIF orientation is not applied. `alpha` is uint8 [height, width]; the rest is as
        in add().
        """
        content = _content_of(file)
        planes = _mask_and_depth(camera, mask, depth)
        if alpha is not None:
            planes["alpha"] = _plane("alpha", alpha, ("uint8",), camera.height, camera.width)
        with self._lock:
            name = f"{self._count:07}.jpg" if name is None else name
            image = _describe(name, camera, split, planes["depth"], depth_scale, near, far, time)
            arguments = byref(image), content, len(content), c_pixels(**planes)
            encoded = Handle(lib.rf_image_encode_jpeg, lib.rf_encoded_image_free, *arguments)
            size = camera.height, camera.width
            return self._append(encoded, name, size, layers, stretch_layers)

    def set_scene(
        self,
        *,
        bounds: ArrayLike | None = None,
        background: ArrayLike | None = None,
        source: str = "arrays",
        orientation: str | None = None,
        to_original: ArrayLike | None = None,
    ) -> None:
        """`bounds` is a box around the subject, and `background` the colour behind alpha.

        `orientation` and `to_original` become the Store's properties of those names.
        """
        label = c_string("source", source)
        whole("the length of source", len(label), most=31)
        scene = rf_scene(source=label)
        if bounds is not None:
            scene.has_bounds = True
            scene.bounds_min, scene.bounds_max = map(tuple, corners("bounds", bounds))
        if background is not None:
            scene.has_background = True
            scene.background = rgb("background", background)
        if orientation is not None:
            scene.orientation = 1 + choice("orientation", orientation, ORIENTATIONS)
        if to_original is not None:
            scene.has_to_original = True
            scene.to_original = tuple(map(tuple, affine("to_original", to_original)))
        with self._lock:
            check(lib.rf_writer_set_scene(self._handle, byref(scene)))

    def set_points(
        self,
        position: ArrayLike,
        color: ArrayLike,
        track_start: ArrayLike | None = None,
        track_image: ArrayLike | None = None,
    ) -> None:
        """Sparse points, as in Points. Colours are integers from 0 to 255."""
        arrays: dict[str, NDArray[Any]] = {"position": floats("position", position, None, 3)}
        count = len(arrays["position"])
        arrays["color"] = integers("color", color, np.uint8, count, 3)
        if track_start is not None and track_image is not None:
            starts = integers("track_start", track_start, np.uint64, count + 1)
            images = integers("track_image", track_image, np.uint32, int(starts.max()))
            arrays.update(track_start=starts, track_image=images)
        elif track_start is not None or track_image is not None:
            raise ArgumentError("give both track_start and track_image, or neither")
        points = rf_points(count=count, **{name: a.ctypes.data for name, a in arrays.items()})
        with self._lock:
            check(lib.rf_writer_set_points(self._handle, byref(points)))

    def finish(self) -> None:
        """Completes the store and closes the writer. close() alone abandons the store."""
        with self._lock:
            check(lib.rf_writer_finish(self._handle))
            self.close()

    def __exit__(self, *exception: object) -> None:
        try:
            if exception[0] is None and self._owned:
                self.finish()
        finally:
            self.close()
