"""What streams of rays and of views have in common."""

from __future__ import annotations

from ctypes import POINTER, byref, c_uint32, c_uint64, pointer
from functools import cached_property
from typing import TYPE_CHECKING, Any, Callable, Iterable, Mapping, Sequence, TypedDict

import numpy as np

from ._arguments import (
    IO_METHODS,
    SPLITS,
    Background,
    PathLike,
    affine,
    budget_fields,
    c_background,
    c_box,
    c_transform,
    choice,
    integers,
    size_bytes,
    whole,
)
from ._batch import Layout
from ._devices import ArrayKind, Device, choose_arrays
from ._layers import chosen_layers, name_layers
from ._library import Handle, Resource, check, lib
from ._ranks import count_local_ranks, share
from ._reports import Plan, Stats, report
from ._structs import Struct, rf_checkpoint, rf_plan, rf_stream_options, rf_stream_stats
from .camera import Camera, c_camera, camera_table, intrinsics_of
from .errors import ArgumentError, DamagedError
from .store import Store, stored_image

if TYPE_CHECKING:
    from numpy.typing import ArrayLike, NDArray

# Python handles signals only between calls, so no call may take long.
_WAIT_SECONDS = 0.05
_MOST_RAYS_IN_A_CALL = 1 << 22

_LARGEST_SEED = 2**64 - 1


class StreamOptions(TypedDict, total=False):
    """The keyword arguments of both kinds of stream."""

    layers: Sequence[str] | None
    split: str | None
    images: ArrayLike | None
    region: ArrayLike | None
    budget: int | str | None
    background: Background
    transform: ArrayLike | None
    seed: int
    rank: int | None
    world_size: int | None
    device: Device
    arrays: ArrayKind
    disregard_mask: bool
    host_budget: int | str | None
    threads: int | None
    local_ranks: int | None
    io: str
    buffered: bool
    max_reads_per_second: int | None
    max_read_bytes_per_second: int | str | None
    order_version: int | None


class Stream(Resource):
    """The base of RayStream and ViewStream. Positions count rays or views."""

    def __init__(
        self,
        open_stream: Callable[[Handle, Struct], Handle],
        store: Store | PathLike,
        fields: Sequence[str],
        allowed_fields: Iterable[str],
        *,
        layers: Sequence[str] | None = None,
        split: str | None = None,
        images: ArrayLike | None = None,
        region: ArrayLike | None = None,
        budget: int | str | None = None,
        background: Background = None,
        transform: ArrayLike | None = None,
        seed: int = 0,
        rank: int | None = None,
        world_size: int | None = None,
        device: Device = None,
        arrays: ArrayKind = None,
        disregard_mask: bool = False,
        host_budget: int | str | None = None,
        threads: int | None = None,
        local_ranks: int | None = None,
        io: str = "auto",
        buffered: bool = False,
        max_reads_per_second: int | None = None,
        max_read_bytes_per_second: int | str | None = None,
        order_version: int | None = None,
    ) -> None:
        if split is not None and images is not None:
            raise ArgumentError("give split or images, not both; `images` count in the whole store")
        split = "train" if split is None else split
        self.store = store if isinstance(store, Store) else Store(store)
        self.rank, self.world_size = share(rank, world_size)
        self._arrays = choose_arrays(device, arrays)
        rows = chosen_layers(self.store.layers, layers)
        self._layout, self.layers = Layout(self._arrays, fields, allowed_fields, rows), tuple(rows)
        self.device, self.fields = self._arrays.device, self._layout.fields
        self._seed = whole("seed", seed, most=_LARGEST_SEED)
        self._ready = 0  # at least so many can be taken without waiting
        options = rf_stream_options(
            device=self._arrays.device_id,
            split=choice("split", split, SPLITS),
            disregard_mask=bool(disregard_mask),
            seed=self._seed,
            rank=self.rank,
            world_size=self.world_size,
            **budget_fields(budget),
            host_budget_bytes=size_bytes("host_budget", host_budget),
            threads=threads or 0,
            local_ranks=count_local_ranks(local_ranks, world_size),
            io=choice("io", io, IO_METHODS),
            buffered=bool(buffered),
            max_reads_per_second=max_reads_per_second or 0,
            max_read_bytes_per_second=size_bytes(
                "max_read_bytes_per_second", max_read_bytes_per_second
            ),
            order_version=0 if order_version is None else whole("order_version", order_version, 1),
            with_time="time" in self.fields,
            region=None if region is None else pointer(c_box(region, "region")),
            world_transform=c_transform(transform),
            background=c_background(background),
        )
        name_layers(options, rows)
        if images is None:
            self.images = self.store.indices(split)
        else:
            self.images = integers("images", images, np.uint32, None).tolist()
            options.image_count = whole("the number of images", len(self.images), 1)
            options.images = (c_uint32 * len(self.images))(*self.images)
        store_handle = self.store._handle
        super().__init__(open_stream(store_handle, options))
        self._handle.parent = store_handle  # for its cameras, even once the Store is closed
        if region is not None:
            self.images = self._in_stream(self.images)

    def _in_stream(self, images: list[int]) -> list[int]:
        first, count = POINTER(c_uint32)(), c_uint32()
        check(lib.rf_stream_get_images(self._handle, byref(first), byref(count)))
        taken = set(first[: count.value])
        return [image for image in images if image in taken]

    def _wait(self, count: int) -> None:
        """Waits until some rays or views are ready, in short calls so that Ctrl-C is seen."""
        ready = c_uint64()
        while not ready.value:
            check(lib.rf_stream_wait(self._handle, count, _WAIT_SECONDS, byref(ready)))
        self._ready = min(ready.value, _MOST_RAYS_IN_A_CALL)

    def _read(self, function: Callable[..., int], result: Struct) -> Struct:
        with self._lock:
            check(function(self._handle, byref(result)))
        return result

    @property
    def plan(self) -> Plan:
        return report(Plan, self._read(lib.rf_stream_get_plan, rf_plan()))

    @property
    def stats(self) -> Stats:
        stats = self._read(lib.rf_stream_get_stats, rf_stream_stats())
        return report(Stats, stats, io=IO_METHODS[stats.io])

    @property
    def position(self) -> int:
        """The number of the next ray or view. It counts on through the epochs."""
        return self.stats.position

    @property
    def epoch(self) -> int:
        return self.stats.epoch

    def seek(self, position: int) -> None:
        self._arrays.refuse_graph_capture()
        with self._lock:
            self._ready = 0
            check(lib.rf_stream_seek(self._handle, whole("position", position, most=2**62)))

    def state_dict(self) -> dict[str, Any]:
        """This rank's place, as plain data. It holds no cameras."""
        with self._lock:
            checkpoint = bytes(self._read(lib.rf_stream_save, rf_checkpoint())).hex()
            return {"checkpoint": checkpoint, "position": self.position, "seed": self._seed}

    def load_state_dict(self, state: Mapping[str, Any], *, approximate: bool = False) -> None:
        """Goes on exactly from a saved place, with the saved seed.

        Where that cannot be (a smaller budget, another rank or world size), it is an error, or
        with `approximate` goes on from the same fraction of the same epoch.
        """
        self._arrays.refuse_graph_capture()
        try:
            checkpoint = rf_checkpoint.from_buffer_copy(bytes.fromhex(state["checkpoint"]))
            seed = whole("seed", state["seed"], most=_LARGEST_SEED)
        except (KeyError, TypeError, ValueError):
            raise DamagedError("this is not what a stream's state_dict() gives") from None
        with self._lock:
            self._ready = 0
            check(lib.rf_stream_restore(self._handle, byref(checkpoint), bool(approximate)))
            self._seed = seed

    @cached_property
    def _cameras(self) -> NDArray[Any]:
        """The cameras in use, for all images of the store."""
        store = self._handle.parent
        return camera_table(stored_image(store, index).camera for index in range(len(self.store)))

    def _chosen(self, images: ArrayLike | None) -> NDArray[Any]:
        chosen = integers("images", self.images if images is None else images, np.uint32, None)
        self.store._index(chosen.max(initial=0))
        return chosen

    def _replace_cameras(self, images: NDArray[Any], table: NDArray[Any]) -> None:
        cameras, stream = self._cameras, self._arrays.cuda_stream()
        arguments = images.ctypes.data, table.ctypes.data, len(table), stream
        self._ready = 0  # new intrinsics may start a stream of views afresh
        check(lib.rf_stream_set_cameras(self._handle, *arguments))
        cameras[images] = table

    def set_cameras(self, cameras: Iterable[Camera], images: ArrayLike | None = None) -> None:
        """Replaces the cameras of these images of the store, or of all in `self.images`.

        They are in the dataset's own coordinates and of the stored size.
        """
        chosen, table = self._chosen(images), camera_table(map(c_camera, cameras))
        if len(table) != len(chosen):
            raise ArgumentError(f"{len(table)} cameras for {len(chosen)} images; give one for each")
        with self._lock:
            self._replace_cameras(chosen, table)

    def set_poses(
        self,
        camera_to_world: ArrayLike,
        images: ArrayLike | None = None,
        *,
        K: ArrayLike | None = None,
    ) -> None:
        """As set_cameras, from [n, 3, 4] or [n, 4, 4] poses and, if given, [n, 3, 3] matrices."""
        chosen = self._chosen(images)
        changes = {} if K is None else intrinsics_of(K, len(chosen))
        changes["camera_to_world"] = affine("camera_to_world", camera_to_world, len(chosen))
        with self._lock:
            table = self._cameras[chosen]
            for name, values in changes.items():
                table[name] = values
            self._replace_cameras(chosen, table)
