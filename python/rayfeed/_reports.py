"""The plans and statistics of streams and grids. rayfeed.h explains each."""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, TypeVar

from ._structs import Struct

_T = TypeVar("_T")


@dataclass(frozen=True)
class Plan:
    """How a stream uses its budget. For views, the fields that count rays count views."""

    budget_bytes: int
    min_budget_bytes: int
    device_bytes: int
    host_bytes: int
    index_bytes: int
    epoch_rays: int  # this rank's share of an epoch
    segment_rays: int
    epoch_read_bytes: int
    record_bytes: int
    resident: bool  # the share fits the budget, and is read only once
    passes: int
    image_count: int
    threads: int
    device_window_bytes: int = 0  # these two keep compressed tiles and layers between passes
    host_window_bytes: int = 0
    epoch_decoded_pixels: int = 0  # by kernels; 0 if the host's threads decode them all
    order_version: int = 1
    reads_once: bool = False  # every tile stays in memory once it has been read


@dataclass(frozen=True)
class Stats:
    position: int
    epoch: int
    ready_rays: int
    device_bytes: int
    host_bytes: int
    read_bytes: int
    read_count: int
    stall_count: int  # times that a call had to wait for data
    stall_seconds: float
    io: str  # "uring" or "pread"
    direct: bool
    pinned: bool
    block_bytes: int


@dataclass(frozen=True)
class GridInfo:
    device_bytes: int
    saved_bytes: int
    cell_count: int
    occupied_cells: int
    unseen_cells: int
    invalid_densities: int
    mean_value: float


def report(kind: type[_T], struct: Struct, **given: Any) -> _T:
    """The struct's fields of the same names, but for those that are given."""
    values = {name: getattr(struct, name) for name in kind.__annotations__}
    flags = {name: bool(values[name]) for name, t in kind.__annotations__.items() if t == "bool"}
    return kind(**{**values, **flags, **given})
