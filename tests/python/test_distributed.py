"""Several processes share a stream. Run as a script, this file is those processes."""

import json
import os
import sys
from pathlib import Path

import rayfeed
from known_stores import places


def open_streams(store):
    rays = rayfeed.RayStream(store, fields=("image", "pixel"), device="cpu", arrays="torch")
    return rays, rayfeed.ViewStream(store, device="cpu", arrays="torch")


def work(rank, store, folder):
    """Takes one epoch of rays and one of views, and goes through a checkpoint on the way."""
    import torch

    torch.distributed.init_process_group(
        "gloo", init_method=f"file://{folder}/meeting", rank=rank, world_size=2
    )
    rays, views = open_streams(store)
    taken = {"rays": places(rays.next(1000)), "views": [next(views).image]}
    torch.save([rays.state_dict(), views.state_dict()], folder / f"{rank}.pt")

    rays, views = open_streams(store)
    for stream, state in zip((rays, views), torch.load(folder / f"{rank}.pt")):
        stream.load_state_dict(state)
    taken["rays"] += places(rays.next(rays.plan.epoch_rays - 1000))
    taken["views"] += [next(views).image for _ in range(views.plan.epoch_rays - 1)]
    (folder / f"{rank}.json").write_text(json.dumps(taken))
    torch.distributed.barrier()


def test_two_ranks_on_gloo_share_an_epoch_exactly_and_resume(small, torch, run_python, tmp_path):
    run_python(Path(__file__), small.path, tmp_path, GLOO_SOCKET_IFNAME="lo")
    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in (0, 1))
    assert sorted(map(tuple, first["rays"] + second["rays"])) == small.usable()
    assert abs(len(first["rays"]) - len(second["rays"])) <= 1
    assert sorted(first["views"] + second["views"]) == small.train


def test_torchruns_variables_count_before_the_group_exists(small, monkeypatch):
    monkeypatch.setattr(os, "environ", {"RANK": "2", "WORLD_SIZE": "3"})
    shared, whole = (rayfeed.ViewStream(small.path, device="cpu", world_size=n) for n in (None, 1))
    assert (shared.rank, shared.world_size) == (2, 3)
    assert shared.plan.epoch_rays <= 2
    assert (whole.rank, whole.plan.epoch_rays) == (0, 5)


if __name__ == "__main__":
    import torch

    torch.multiprocessing.spawn(work, (rayfeed.Store(sys.argv[1]), Path(sys.argv[2])), nprocs=2)
