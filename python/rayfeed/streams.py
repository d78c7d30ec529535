"""Endless, shuffled streams of rays and of whole views."""

from __future__ import annotations

from ctypes import byref, c_uint32
from typing import TYPE_CHECKING, Any, Mapping, Sequence

import numpy as np

from ._arguments import PathLike, integers, sides, whole
from ._arrays import Array
from ._batch import FIELDS, Batch, check_out
from ._library import Handle, check, fail, lib
from ._stream import Stream, StreamOptions
from ._structs import Struct, rf_march_result, rf_view_info, rf_view_options
from ._view import (
    DEFAULT_VIEW_FIELDS,
    VIEW_FIELDS,
    ResizeOptions,
    StyleOptions,
    View,
    ViewLayout,
    c_resize,
    c_style,
)
from .errors import ArgumentError
from .grid import OccupancyGrid
from .marching import NO_FAR, SAMPLE_ARRAYS, Marcher, SampleArrays, Samples, march_options
from .store import Store

if TYPE_CHECKING:
    from numpy.typing import ArrayLike
    from typing_extensions import Unpack

_DEFAULT_BATCH = 4096
_next_rays = lib.rf_stream_next
_peek_view, _next_view = lib.rf_stream_peek_view, lib.rf_stream_next_view
_copy_view_info, _BLANK_VIEW_INFO = rf_view_info.from_buffer_copy, bytes(rf_view_info())


class RayStream(Stream):
    """An endless iterator of batches. Each usable pixel comes once in each epoch.

    With `patch_size`, each run of patch_size² rays is a square of an image, row by row. The default
    batch is 4,096 rays, or as many whole patches as fit in that.
    """

    def __init__(
        self,
        store: Store | PathLike,
        batch_size: int | None = None,
        *,
        fields: Sequence[str] = ("origin", "direction", "color"),
        patch_size: int | None = None,
        **options: Unpack[StreamOptions],
    ) -> None:
        def open_stream(handle: Handle, settings: Struct) -> Handle:
            settings.patch_size = self.patch_size if self.patch_size > 1 else 0
            return Handle(lib.rf_stream_open, lib.rf_stream_close, handle, byref(settings))

        self.patch_size = 1 if patch_size is None else whole("patch_size", patch_size, 1)
        if batch_size is None:
            batch_size = max(_DEFAULT_BATCH // self.patch_size**2, 1) * self.patch_size**2
        self.batch_size = batch_size
        self._marcher: Marcher | None = None
        self._place_before_batch: dict[str, Any] | None = None  # for a signal handler
        super().__init__(open_stream, store, fields, FIELDS, **options)

    @property
    def batch_size(self) -> int:
        """It may be changed at any time, and has no effect on the order of the rays."""
        return self._batch_size

    @batch_size.setter
    def batch_size(self, count: int) -> None:
        self._batch_size = self._checked_count(count)

    def _checked_count(self, count: int) -> int:
        count = whole("the number of rays", count, 1, 2**40)
        if count % self.patch_size**2:
            raise ArgumentError(
                f"{count} rays would cut a patch; ask for a multiple of {self.patch_size**2}"
            )
        return count

    def seek(self, position: int) -> None:
        if self.patch_size > 1 and position % self.patch_size**2:
            raise ArgumentError(
                f"ray {position} is inside a patch; seek to a multiple of {self.patch_size**2}"
            )
        super().seek(position)

    def __iter__(self) -> RayStream:
        return self

    def next(
        self, count: int | None = None, out: Batch | Mapping[str, Array] | None = None
    ) -> Batch:
        """The next `count` rays, or batch_size of them.

        They come in new arrays, but for those in `out`: an earlier batch, or your own arrays by
        name. A step that is captured in a CUDA graph needs that.
        """
        count = self._batch_size if count is None else self._checked_count(count)
        with self._lock:
            handle, layout = self._handle, self._layout
            if out is None:
                batch, pointers = layout.allocate((count,))
            else:
                batch, addresses = layout.gather(count, out)
                pointers = layout.point_to(addresses, 0, count)
            if count <= self._ready:
                self._ready -= count
                status = _next_rays(handle, count, pointers, self._arrays.cuda_stream())
                if status:
                    fail(status)
            else:
                self._fill_as_data_comes(
                    layout.addresses(batch) if out is None else addresses, count
                )
            if out is not None:
                self._arrays.give_back()
            return batch

    __next__ = next

    def _fill_as_data_comes(self, addresses: Sequence[int], count: int) -> None:
        before, row = self.state_dict(), 0
        try:
            self._place_before_batch = before
            while row < count:
                self._wait(count - row)
                piece = min(self._ready, count - row)
                self._ready -= piece
                pointers = self._layout.point_to(addresses, row, piece)
                check(_next_rays(self._handle, piece, pointers, self._arrays.cuda_stream()))
                row += piece
        except BaseException:
            # So that a checkpoint saved after a Ctrl-C or a failure skips no ray.
            if self._owned and self.position != before["position"]:
                super().seek(before["position"])
            raise
        finally:
            self._place_before_batch = None

    def state_dict(self) -> dict[str, Any]:
        """This rank's place, as plain data. A batch that is being filled counts as not taken."""
        with self._lock:
            return self._place_before_batch or super().state_dict()

    def march(
        self,
        grid: OccupancyGrid,
        step_size: float,
        *,
        max_samples: int = 1 << 18,
        max_rays: int | None = None,
        cone_angle: float = 0.0,
        near: float = 0.0,
        far: float = NO_FAR,
        jitter: bool = False,
        positions: bool = False,
        out: Mapping[str, Array] | None = None,
    ) -> tuple[Batch, Samples]:
        """Takes as many rays as fit `max_samples`, up to `max_rays` or else batch_size.

        No ray is dropped or cut short. It waits for the device, to read the counts. `out` has your
        own arrays for fields and samples, at their largest size; the result is their first rows.
        """
        if self.patch_size > 1:
            raise ArgumentError("this would cut patches; give a batch from next() to grid.march()")
        if grid.device != self.device:
            raise ArgumentError(f"the grid is on {grid.device}; open it on {self.device}")
        if not {"origin", "direction"} <= set(self.fields):
            raise ArgumentError("marching needs origin and direction; add them to `fields`")
        max_rays = self._batch_size if max_rays is None else max_rays
        seed = self._seed ^ (self.rank << 32)  # ranks number their rays alike
        options = march_options(step_size, cone_angle, near, far, jitter, seed)
        result = rf_march_result()
        for_rays, for_samples = None, {}
        if out is not None:
            check_out(out, (*self._layout.names, *SAMPLE_ARRAYS))
            for_rays = {name: out[name] for name in out if name in self._layout.names}
            for_samples = {name: out[name] for name in out if name not in for_rays}
        with grid._lock, self._lock:
            if self._marcher is None or self._marcher.max_rays != max_rays:
                self._marcher = Marcher(self._arrays, max_rays)
            batch, pointers = self._layout.provide(max_rays, for_rays)
            samples = SampleArrays(self._arrays, max_rays, max_samples, positions, for_samples)
            if self._ready < max_rays:
                self._wait(max_rays)
            ready, self._ready = self._ready, 0
            handles = self._handle, self._marcher, grid._handle
            structs = byref(options), pointers, byref(samples.pointers), byref(result)
            check(lib.rf_stream_march(*handles, *structs, self._arrays.cuda_stream()))
            self._ready = ready - result.ray_count
            self._arrays.give_back()
        return self._layout.head(batch, result.ray_count), samples.filled(result)

    def close(self) -> None:
        super().close()
        self._marcher = None


class ViewOptions(StreamOptions, StyleOptions, total=False):
    """The further keyword arguments of a ViewStream."""


class ViewStream(Stream):
    """An endless iterator of views, prefetched to the device. Each comes once in each epoch.

    `crop` is a side, or a width and a height. It is taken at a random place, after resizing and
    undistorting. With `on_request`, the stream has no order of its own: see request() and get().
    """

    def __init__(
        self,
        store: Store | PathLike,
        *,
        fields: Sequence[str] = DEFAULT_VIEW_FIELDS,
        crop: int | Sequence[int] | None = None,
        shuffle: bool = True,
        on_request: bool = False,
        **options: Unpack[ViewOptions],
    ) -> None:
        others: dict[str, Any] = dict(options)
        style = {name: others.pop(name) for name in StyleOptions.__annotations__ if name in others}
        width, height = (0, 0) if crop is None else sides("crop", crop, 2)
        views = rf_view_options(
            **c_style(**style),
            crop_width=width,
            crop_height=height,
            in_order=not shuffle and not on_request,
            on_request=bool(on_request),
        )

        def open_stream(handle: Handle, settings: Struct) -> Handle:
            arguments = handle, byref(settings), byref(views)
            return Handle(lib.rf_stream_open_views, lib.rf_stream_close, *arguments)

        super().__init__(open_stream, store, fields, VIEW_FIELDS, **others)
        self._view_layout = ViewLayout(self._arrays, self.fields, self._layout.layers, views)
        self._image_numbers = {image: number for number, image in enumerate(sorted(self.images))}
        self._layer_sizes = self.store._layer_sizes(self.images, self.layers)

    def __iter__(self) -> ViewStream:
        return self

    def _take(self, out: Mapping[str, Array] | None) -> View:
        """Takes the next view. This runs at every step, so it avoids calls where it can."""
        handle, info = self._handle, _copy_view_info(_BLANK_VIEW_INFO)
        status = _peek_view(handle, byref(info))
        if status:
            fail(status)
        if not self._ready:
            self._wait(1)
        rect, image = info.rect, info.image
        sizes = self._layer_sizes[image]
        made, pointers = self._view_layout.allocate(rect.height, rect.width, sizes, out)
        self._ready -= 1
        status = _next_view(handle, pointers, self._arrays.cuda_stream())
        if status:
            fail(status)
        if out is not None:
            self._arrays.give_back()
        made["image_number"] = self._image_numbers[image]
        return View(info, made)

    def next(self, out: Mapping[str, Array] | None = None) -> View:
        """The next view. `out` has your own arrays for some or all of the fields and layers."""
        with self._lock:
            return self._take(out)

    __next__ = next

    def request(self, images: int | ArrayLike) -> None:
        """Adds these images of the store to the views that come next, and starts to fetch them."""
        if isinstance(images, int):
            chosen: Any = (c_uint32 * 1)(self.store._index(images))
        else:
            numbers = integers("images", np.atleast_1d(images), np.uint32, None)
            chosen = np.ctypeslib.as_ctypes(numbers)
        with self._lock:
            check(lib.rf_stream_request_views(self._handle, chosen, len(chosen)))

    def get(self, image: int, out: Mapping[str, Array] | None = None) -> View:
        """This image of the store, now. Any requests that would have come before it are dropped."""
        self._arrays.refuse_graph_capture()
        with self._lock:
            self._ready = 0
            check(lib.rf_stream_select_view(self._handle, self.store._index(image)))
            return self._take(out)

    def resize(self, **resize: Unpack[ResizeOptions]) -> None:
        """Changes the size from the next view on. With no arguments, it is the stored size."""
        self._arrays.refuse_graph_capture()
        with self._lock:
            self._ready = 0
            check(lib.rf_stream_resize_views(self._handle, byref(c_resize(**resize))))
