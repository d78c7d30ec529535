"""Cameras, and their rays."""

from __future__ import annotations

from ctypes import byref, pointer
from dataclasses import dataclass, field
from itertools import count, takewhile
from typing import TYPE_CHECKING, Any, Iterable, Mapping, Sequence

import numpy as np

from ._arguments import (
    Background,
    Rect,
    affine,
    c_background,
    c_rect,
    c_transform,
    choice,
    floats,
    homogeneous,
    on_host,
    whole,
)
from ._arrays import Array
from ._batch import Batch, Layout
from ._devices import ArrayKind, Device, choose_arrays
from ._library import RF_DEVICE_CPU, Handle, Resource, check, lib
from ._structs import Struct, rf_batch, rf_camera, rf_view_request
from .errors import ArgumentError

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

LENSES = tuple(name.decode() for name in takewhile(bool, map(lib.rf_lens_name, count())))
_RAY_FIELDS = ("origin", "direction", "pixel_area", "direction_norm")
_DISTORTION_TERMS = 16


def _without_trailing_zeros(terms: list[float]) -> tuple[float, ...]:
    while terms and terms[-1] == 0:
        terms.pop()
    return tuple(terms)


def intrinsics_of(K: ArrayLike, *leading: int) -> dict[str, Any]:
    """fx, fy, cx, cy and skew of calibration matrices."""
    matrix = floats("K", K, *leading, 3, 3)
    if not np.allclose(matrix[..., 2, :], (0, 0, 1)) or not np.allclose(matrix[..., 1, 0], 0):
        raise ArgumentError("K must be [[fx, skew, cx], [0, fy, cy], [0, 0, 1]]; is it transposed?")
    places = {"fx": (0, 0), "fy": (1, 1), "cx": (0, 2), "cy": (1, 2), "skew": (0, 1)}
    return {name: matrix[..., row, column] for name, (row, column) in places.items()}


@dataclass(frozen=True, eq=False)
class Camera:
    """Axes are OpenCV's: x right, y down, z forward. The first pixel's centre is (0.5, 0.5).

    `camera_to_world` may be given as 3x4, and is kept as 4x4. rayfeed.h lists the terms of
    `distortion` for each lens. dataclasses.replace makes a changed copy.
    """

    width: int
    height: int
    fx: float
    fy: float
    cx: float
    cy: float
    camera_to_world: NDArray[np.float64] = field(default_factory=lambda: np.eye(4))
    lens: str = "pinhole"
    distortion: Sequence[float] = ()
    skew: float = 0.0

    def __post_init__(self) -> None:
        pose = homogeneous(affine("camera_to_world", self.camera_to_world))
        pose.flags.writeable = False
        terms = _without_trailing_zeros(floats("distortion", self.distortion, None).tolist())
        whole("the number of distortion terms", len(terms), most=_DISTORTION_TERMS)
        vars(self).update(
            {name: whole(name, getattr(self, name)) for name in ("width", "height")},
            **{
                name: on_host(getattr(self, name)).astype(float).item()
                for name in ("fx", "fy", "cx", "cy", "skew")
            },
            camera_to_world=pose,
            distortion=terms,
        )
        check(lib.rf_camera_check(byref(c_camera(self))))

    @classmethod
    def from_matrix(
        cls,
        K: ArrayLike,
        camera_to_world: ArrayLike,
        width: int,
        height: int,
        *,
        lens: str = "pinhole",
        distortion: Sequence[float] = (),
    ) -> Camera:
        pose = affine("camera_to_world", camera_to_world)
        numbers = intrinsics_of(K)
        return cls(width, height, **numbers, camera_to_world=pose, lens=lens, distortion=distortion)

    @property
    def K(self) -> NDArray[np.float64]:
        return np.array([[self.fx, self.skew, self.cx], [0, self.fy, self.cy], [0, 0, 1]])

    def _values(self) -> tuple[Any, ...]:
        return tuple({**vars(self), "camera_to_world": (*self.camera_to_world.flat,)}.values())

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Camera) and self._values() == other._values()

    def __hash__(self) -> int:
        return hash(self._values())

    def rays(
        self,
        *,
        fields: Sequence[str] = ("origin", "direction"),
        downscale: int = 1,
        rect: Rect | None = None,
        transform: ArrayLike | None = None,
        device: Device = None,
        arrays: ArrayKind = None,
    ) -> Batch:
        """A ray for each pixel, as [height, width, ...]. `rect` counts after downscaling."""
        library = choose_arrays(device, arrays)
        layout = Layout(library, fields, (*_RAY_FIELDS, "pixel", "mask"))
        style = {"downscale": whole("downscale", downscale, 1)}
        request = view_request(style, rect, transform, device_id=library.device_id)
        width, height = (max(side // request.downscale, 1) for side in (self.width, self.height))
        # Given a rectangle, the library fills just that, or refuses one that is too large.
        if rect is None:
            request.rect = c_rect((0, 0, width, height))
        shape = min(request.rect.height, height), min(request.rect.width, width)
        batch, pointers = layout.allocate(shape)
        camera = c_camera(self)
        check(lib.rf_camera_rays(byref(camera), byref(request), pointers, library.cuda_stream()))
        return batch


def c_camera(camera: Camera) -> Struct:
    return rf_camera(
        **{
            **vars(camera),
            "lens": choice("lens", camera.lens, LENSES),
            "camera_to_world": tuple(map(tuple, camera.camera_to_world[:3].tolist())),
        }
    )


def camera_from(stored: Struct) -> Camera:
    """For a camera that the library gave, which needs none of the constructor's checks."""
    values = {name: getattr(stored, name) for name in Camera.__annotations__}
    pose = homogeneous(np.frombuffer(stored.camera_to_world).reshape(3, 4))
    pose.flags.writeable = False
    terms = _without_trailing_zeros(stored.distortion[:])
    camera = object.__new__(Camera)
    vars(camera).update(values, camera_to_world=pose, lens=LENSES[stored.lens], distortion=terms)
    return camera


def camera_table(cameras: Iterable[Struct]) -> NDArray[Any]:
    """An array of rf_camera, whose fields NumPy can set all at once."""
    return np.frombuffer(bytearray().join(map(bytes, cameras)), rf_camera)


def view_request(
    style: Mapping[str, Any],
    rect: Rect | None,
    transform: ArrayLike | None,
    camera: Camera | None = None,
    background: Background = None,
    device_id: int = RF_DEVICE_CPU,
) -> Struct:
    if not (camera is None or isinstance(camera, Camera)):
        raise ArgumentError(f"camera is a {type(camera).__name__}; give a rayfeed.Camera")
    return rf_view_request(
        device=device_id,
        rect=c_rect(rect),
        world_transform=c_transform(transform),
        background=c_background(background),
        camera=None if camera is None else pointer(c_camera(camera)),
        **style,
    )


class Rig(Resource):
    """Cameras on a device, for trainers that choose pixels themselves."""

    def __init__(
        self,
        cameras: Iterable[Camera],
        *,
        transform: ArrayLike | None = None,
        device: Device = None,
        arrays: ArrayKind = None,
    ) -> None:
        self._arrays = choose_arrays(device, arrays)
        self.device = self._arrays.device
        table = camera_table(map(c_camera, cameras))
        self._count = len(table)
        arguments = self._arrays.device_id, table.ctypes.data, len(table), c_transform(transform)
        super().__init__(Handle(lib.rf_rig_open, lib.rf_rig_close, *arguments))

    def __len__(self) -> int:
        return self._count

    def rays(
        self,
        image: Array,
        pixel: Array,
        *,
        fields: Sequence[str] = ("origin", "direction"),
        out: Batch | Mapping[str, Array] | None = None,
    ) -> Batch:
        """The rays of int32 [n] indices into the cameras and int32 [n, 2] columns and rows.

        `out` has your own arrays for some or all of the fields.
        """
        arrays = self._arrays
        images = arrays.borrow("image", image, "int32", None)
        count = images.shape[0]
        pixels = arrays.borrow("pixel", pixel, "int32", count, 2)
        batch, packed = Layout(arrays, fields, _RAY_FIELDS).provide(count, out)
        pointers = rf_batch.from_buffer_copy(packed)
        pointers.image, pointers.pixel = images.address, pixels.address
        check(lib.rf_rig_rays(self._handle, count, byref(pointers), arrays.cuda_stream()))
        arrays.give_back()
        return batch
