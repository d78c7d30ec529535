"""Samples along rays, and what marching needs to make them."""

from __future__ import annotations

from ctypes import byref
from typing import TYPE_CHECKING, NamedTuple

from ._arguments import c_box, positive, whole
from ._arrays import Array, Arrays
from ._devices import arrays_like
from ._library import Handle, check, lib
from ._structs import Struct, rf_march_options, rf_rays, rf_samples

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

NO_FAR = 1e10


class Samples(NamedTuple):
    """Packed as nerfacc packs them: ray by ray, and near to far within a ray."""

    ray_index: Array  # int64 [samples]
    t_start: Array  # float32 [samples]
    t_end: Array  # float32 [samples]
    packed_info: Array  # int64 [rays, 2]: each ray's first sample, and their number
    position: Array  # float32 [samples, 3], the midpoints; None unless asked for
    invalid_rays: int  # rays that gave no samples because they hold NaN or have no direction


class SampleArrays:
    """Room for samples."""

    def __init__(self, arrays: Arrays, ray_count: int, capacity: int, positions: bool) -> None:
        capacity = whole("the number of samples", capacity, 1, 2**40)
        self._head, self._ray_count, address = arrays.head, ray_count, arrays.address
        self._t_start, self._t_end = arrays.maker(2, (capacity,), "float32")()
        self._ray_index = arrays.empty((capacity,), "int64")
        self._packed_info = arrays.empty((ray_count, 2), "int64")
        self._position = arrays.empty((capacity, 3), "float32") if positions else None
        self.pointers = rf_samples(
            capacity=capacity,
            ray_index=address(self._ray_index),
            t_start=address(self._t_start),
            t_end=address(self._t_end),
            packed_info=address(self._packed_info),
            position=address(self._position) if positions else None,
        )

    def filled(self, result: Struct) -> Samples:
        head, count, rays = self._head, result.sample_count, result.ray_count
        return Samples(
            head(self._ray_index, count),
            head(self._t_start, count),
            head(self._t_end, count),
            self._packed_info if rays == self._ray_count else head(self._packed_info, rays),
            None if self._position is None else head(self._position, count),
            result.invalid_rays,
        )


class Marcher(Handle):
    def __init__(self, arrays: Arrays, max_rays: int) -> None:
        self.max_rays = whole("the number of rays", max_rays, 1)
        super().__init__(lib.rf_marcher_open, lib.rf_marcher_close, arrays.device_id, self.max_rays)


def march_options(
    step_size: float, cone_angle: float, near: float, far: float, jitter: bool, seed: int
) -> Struct:
    return rf_march_options(
        step_size=step_size,
        cone_angle=cone_angle,
        near=near,
        far=positive("far", far),
        jitter=bool(jitter),
        seed=seed,
    )


def c_rays(
    arrays: Arrays, origin: Array, direction: Array, t_min: Array = None, t_max: Array = None
) -> Struct:
    origins = arrays.borrow("origin", origin, "float32", None, 3)
    count = origins.shape[0]
    rays = rf_rays(count=count, origin=origins.address)
    rays.direction = arrays.borrow("direction", direction, "float32", count, 3).address
    if t_min is not None:
        rays.near = arrays.borrow("t_min", t_min, "float32", count).address
    if t_max is not None:
        rays.far = arrays.borrow("t_max", t_max, "float32", count).address
    return rays


def intersect_box(origin: Array, direction: Array, box: ArrayLike) -> tuple[Array, Array]:
    """The distances at which rays enter and leave a box. Both are 0 for a ray that misses it."""
    arrays = arrays_like(origin)
    rays = c_rays(arrays, origin, direction)
    enter, leave = arrays.maker(2, (rays.count,), "float32")()
    arguments = byref(rays), byref(c_box(box)), arrays.address(enter), arrays.address(leave)
    check(lib.rf_intersect_box(arrays.device_id, *arguments, arrays.cuda_stream()))
    arrays.give_back()
    return enter, leave
