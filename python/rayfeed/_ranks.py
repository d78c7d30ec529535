"""This process's place among those that share a stream, and among those that share its cores."""

from __future__ import annotations

import multiprocessing
import os
import sys
from typing import Any

from ._arguments import whole
from .errors import ArgumentError


def _process_share() -> tuple[int, int]:
    distributed = sys.modules.get("torch.distributed")
    if distributed and distributed.is_available() and distributed.is_initialized():
        return distributed.get_rank(), distributed.get_world_size()
    # Under torchrun, a stream may be opened before init_process_group is called.
    if "RANK" in os.environ and "WORLD_SIZE" in os.environ:
        return int(os.environ["RANK"]), int(os.environ["WORLD_SIZE"])
    return 0, 1


def _loader_worker() -> Any:
    data = sys.modules.get("torch.utils.data")
    return data.get_worker_info() if data else None


def share(rank: int | None, world_size: int | None) -> tuple[int, int]:
    """A stream's rank and world size."""
    if rank is not None and world_size is not None:
        return whole("rank", rank), whole("world_size", world_size, 1)
    if world_size == 1:
        return 0, 1
    if rank is not None or world_size is not None:
        raise ArgumentError("give both rank and world_size, or neither")
    rank, world_size = _process_share()
    # The workers of a DataLoader would otherwise all give the same batches.
    worker = _loader_worker()
    if worker is None:
        return rank, world_size
    return rank * worker.num_workers + worker.id, world_size * worker.num_workers


def _spawned_ranks(world_size: int) -> int:
    """A guess, as mp.spawn does not tell: one rank for each GPU here, or else the whole world."""
    cuda = sys.modules.get("torch.cuda")
    gpus: int = cuda.device_count() if cuda else 0
    return min(world_size, gpus) if gpus > 1 else world_size


def count_local_ranks(given: int | None, world_size: int | None) -> int:
    """For rf_stream_options. 0 leaves it to the library, which knows torchrun, srun and mpirun."""
    if given is not None:
        return whole("local_ranks", given, 1)
    if multiprocessing.parent_process() is None:
        return 0
    by_torchrun = os.environ.get("LOCAL_WORLD_SIZE", "")
    if by_torchrun.isdecimal():
        processes = int(by_torchrun)
    else:
        processes = _spawned_ranks(max(world_size or 1, _process_share()[1]))
    worker = _loader_worker()
    count: int = processes * (worker.num_workers if worker else 1)
    return count if count > 1 else 0
