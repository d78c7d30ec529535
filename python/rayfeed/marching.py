"""Samples along rays, and what marching needs to make them."""

from __future__ import annotations

from ctypes import byref
from types import MappingProxyType
from typing import TYPE_CHECKING, Mapping, NamedTuple

from ._arguments import c_box, positive, whole
from ._arrays import Array, Arrays
from ._batch import check_out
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


SAMPLE_ARRAYS = ("ray_index", "t_start", "t_end", "packed_info", "position")


class SampleArrays:
    """Room for samples, in the arrays of `out` and in new ones."""

    def __init__(
        self,
        arrays: Arrays,
        ray_count: int,
        capacity: int,
        positions: bool,
        out: Mapping[str, Array] = MappingProxyType({}),
    ) -> None:
        capacity = whole("the number of samples", capacity, 1, 2**40)
        self._head, self._ray_count = arrays.head, ray_count
        self.pointers = rf_samples(capacity=capacity)

        def room(name: str, dtype: str, *shape: int) -> Array:
            array, address = arrays.provide(name, dtype, shape, out)
            setattr(self.pointers, name, address)
            return array

        self._t_start = room("t_start", "float32", capacity)
        self._t_end = room("t_end", "float32", capacity)
        self._ray_index = room("ray_index", "int64", capacity)
        self._packed_info = room("packed_info", "int64", ray_count, 2)
        wanted = positions or "position" in out
        self._position = room("position", "float32", capacity, 3) if wanted else None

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


def intersect_box(
    origin: Array, direction: Array, box: ArrayLike, *, out: Mapping[str, Array] | None = None
) -> tuple[Array, Array]:
    """The distances at which rays enter and leave a box. Both are 0 for a ray that misses it.

    `out` has your own arrays for "enter", "leave" or both.
    """
    arrays, given = arrays_like(origin), {} if out is None else out
    check_out(given, ("enter", "leave"))
    rays = c_rays(arrays, origin, direction)
    enter, enter_address = arrays.provide("enter", "float32", (rays.count,), given)
    leave, leave_address = arrays.provide("leave", "float32", (rays.count,), given)
    arguments = byref(rays), byref(c_box(box)), enter_address, leave_address
    check(lib.rf_intersect_box(arrays.device_id, *arguments, arrays.cuda_stream()))
    arrays.give_back()
    return enter, leave
