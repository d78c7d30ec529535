"""The occupancy grid."""

from __future__ import annotations

from ctypes import byref, c_uint64
from typing import TYPE_CHECKING, Any, Callable, Iterable, Mapping, Sequence

import numpy as np

from ._arguments import c_box, c_transform, corners, integers, positive, sides, whole
from ._arrays import Array
from ._devices import ArrayKind, Device, choose_arrays
from ._library import Handle, Resource, check, lib
from ._reports import GridInfo, report
from ._structs import Struct, rf_grid_info, rf_grid_options, rf_grid_update_options, rf_march_result
from .camera import Camera, c_camera, camera_table
from .errors import BudgetError, DamagedError
from .marching import NO_FAR, Marcher, SampleArrays, Samples, c_rays, march_options

if TYPE_CHECKING:
    from numpy.typing import ArrayLike

_MOST_SAMPLES_OF_A_RAY = 1 << 24
_SPARE_SAMPLES = 1024


class OccupancyGrid(Resource):
    """Which cells of a box hold matter, as in nerfacc's OccGridEstimator. A new grid is full.

    Level i is the box scaled by 2^i about its centre. A `bits_only` grid keeps no values: it takes
    an eighteenth of the memory, and is filled by assign() and not by update().
    """

    def __init__(
        self,
        box: ArrayLike,
        resolution: int | Sequence[int] = 128,
        levels: int = 1,
        *,
        bits_only: bool = False,
        device: Device = None,
        arrays: ArrayKind = None,
    ) -> None:
        self._arrays = choose_arrays(device, arrays)
        self.device = self._arrays.device
        self.box = corners("box", box).astype(np.float32)
        self.resolution = sides("resolution", resolution, 3)
        self.levels = whole("levels", levels, 1)
        self.bits_only = bool(bits_only)
        self._marcher: Marcher | None = None
        self._samples_per_ray = 16.0  # in the latest march, as a guide for the next
        options = rf_grid_options(
            device=self._arrays.device_id,
            box=c_box(self.box),
            resolution=self.resolution,
            levels=self.levels,
            bits_only=self.bits_only,
        )
        super().__init__(Handle(lib.rf_grid_open, lib.rf_grid_close, byref(options)))

    def _call(self, function: Callable[..., int], *arguments: Any) -> None:
        with self._lock:
            check(function(self._handle, *arguments, self._arrays.cuda_stream()))

    @property
    def info(self) -> GridInfo:
        """Counts the cells, which waits for the device."""
        info = rf_grid_info()
        self._call(lib.rf_grid_get_info, byref(info))
        return report(GridInfo, info)

    def update(
        self,
        density: Callable[[Array], Array],
        step: int,
        *,
        step_size: float = 1.0,
        threshold: float = 0.01,
        decay: float = 0.95,
        warmup_steps: int = 256,
        seed: int = 0,
        chunk: int = 1 << 20,
    ) -> None:
        """Asks the model what is in the cells; call it about every 16 training steps.

        `density` gets up to `chunk` points as [n, 3], without gradients, and gives [n] or [n, 1].
        A cell's value becomes max(decay * value, density * step_size), and it is occupied if that
        is above min(mean value, threshold).
        """
        options = rf_grid_update_options(
            training_step=step,
            seed=seed,
            warmup_steps=whole("warmup_steps", warmup_steps, 1),
            step_size=positive("step_size", step_size),
            decay=positive("decay", decay),
            threshold=positive("threshold", threshold),
        )
        arrays, total, chunk = self._arrays, c_uint64(), whole("chunk", chunk, 1)
        with self._lock, arrays.no_gradients():
            self._call(lib.rf_grid_begin_update, byref(options), byref(total))
            for first in range(0, total.value, chunk):
                count = min(chunk, total.value - first)
                points = arrays.empty((count, 3), "float32")
                self._call(lib.rf_grid_get_points, first, count, arrays.address(points))
                answer = arrays.as_float32(density(points))
                shape = (count, 1) if len(getattr(answer, "shape", ())) == 2 else (count,)
                densities = arrays.borrow("the density", answer, "float32", *shape)
                self._call(lib.rf_grid_put_densities, first, count, densities.address)
                arrays.give_back()
            self._call(lib.rf_grid_end_update)

    def mark_unseen(self, cameras: Iterable[Camera], transform: ArrayLike | None = None) -> None:
        """Empties the cells that none of the cameras sees, and keeps updates from filling them."""
        table = camera_table(map(c_camera, cameras))
        self._call(lib.rf_grid_mark_unseen, table.ctypes.data, len(table), c_transform(transform))

    @property
    def shape(self) -> tuple[int, ...]:
        """Levels, x, y and z."""
        return (self.levels, *self.resolution)

    def binaries(self) -> Array:
        """A copy of which cells are occupied, as bool."""
        cells = self._arrays.empty(self.shape, "bool")
        self._call(lib.rf_grid_export, self._arrays.address(cells), None)
        return cells

    def values(self) -> Array:
        """A copy of the cells' values, as float32; -1 for an unseen cell."""
        cells = self._arrays.empty(self.shape, "float32")
        self._call(lib.rf_grid_export, None, self._arrays.address(cells))
        return cells

    def assign(self, binaries: Array = None, values: Array = None) -> None:
        """Replaces either or both. Unseen cells stay empty."""
        addresses = [
            None if array is None else self._arrays.borrow(name, array, dtype, *self.shape).address
            for name, array, dtype in (
                ("binaries", binaries, "bool"),
                ("values", values, "float32"),
            )
        ]
        self._call(lib.rf_grid_import, *addresses)
        self._arrays.give_back()

    def march(
        self,
        origin: Array,
        direction: Array,
        step_size: float,
        *,
        near: float = 0.0,
        far: float = NO_FAR,
        t_min: Array = None,
        t_max: Array = None,
        cone_angle: float = 0.0,
        jitter: bool = False,
        seed: int = 0,
        positions: bool = False,
    ) -> Samples:
        """All the samples of your own rays. It waits for the device, to read the counts.

        `t_min` and `t_max` are a near and a far for each ray. `jitter` starts each ray up to a step
        later, by its row and the seed, so give the training step as the seed.
        """
        options = march_options(step_size, cone_angle, near, far, jitter, seed)
        rays = c_rays(self._arrays, origin, direction, t_min, t_max)
        with self._lock:
            if self._marcher is None or self._marcher.max_rays < rays.count:
                self._marcher = Marcher(self._arrays, 1 << (rays.count - 1).bit_length())
            capacity = int(1.25 * self._samples_per_ray * rays.count) + _SPARE_SAMPLES
            while True:
                samples = SampleArrays(self._arrays, rays.count, capacity, positions)
                result = self._march_what_fits(rays, options, samples.pointers)
                if result.ray_count == rays.count:
                    break
                # The rays that fitted may not be typical, so grow by no more than four times.
                capacity = int(capacity * min(1.5 * rays.count / (result.ray_count or 0.1), 4))
            if rays.count:
                self._samples_per_ray = result.sample_count / rays.count
        self._arrays.give_back()
        return samples.filled(result)

    def _march_what_fits(self, rays: Struct, options: Struct, samples: Struct) -> Struct:
        result = rf_march_result()
        structs = byref(rays), byref(options), byref(samples), byref(result)
        try:
            check(lib.rf_march(self._marcher, self._handle, *structs, self._arrays.cuda_stream()))
        except BudgetError:  # not even the first ray fitted
            if samples.capacity > _MOST_SAMPLES_OF_A_RAY:
                raise
        return result

    def state_dict(self) -> dict[str, Any]:
        """The whole state, on the host. It loads into a grid of the same shape on any device."""
        saved = np.empty(self.info.saved_bytes, np.uint8)
        self._call(lib.rf_grid_save, saved.ctypes.data, saved.nbytes)
        return {"grid": self._arrays.from_host(saved)}

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        if "grid" not in state:
            raise DamagedError("this is not what a grid's state_dict() gives")
        saved = integers("the state's grid", state["grid"], np.uint8, None)
        self._call(lib.rf_grid_restore, saved.ctypes.data, saved.nbytes)

    def __getstate__(self) -> tuple[dict[str, Any], dict[str, Any]]:
        names = "box", "resolution", "levels", "bits_only", "device"
        settings = {name: getattr(self, name) for name in names}
        return {**settings, "arrays": self._arrays.kind}, self.state_dict()

    def __setstate__(self, pickled: tuple[dict[str, Any], dict[str, Any]]) -> None:
        settings, state = pickled
        OccupancyGrid.__init__(self, **settings)
        self.load_state_dict(state)

    def close(self) -> None:
        super().close()
        self._marcher = None
