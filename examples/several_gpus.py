#!/usr/bin/env python3
"""Trains on several GPUs, or without any on several processes, and resumes where it stopped.

torchrun --nproc-per-node 2 examples/several_gpus.py STORE FOLDER --steps 1000
"""

import argparse
import os
from pathlib import Path

import rayfeed
import torch
import torch.distributed as distributed
from toy_models import DEVICE, Voxels, descend, report


def train(path: str, folder: Path, steps: int) -> None:
    if DEVICE.type == "cuda":
        torch.cuda.set_device(int(os.environ["LOCAL_RANK"]))
    distributed.init_process_group("nccl" if DEVICE.type == "cuda" else "gloo")
    model = torch.nn.parallel.DistributedDataParallel(Voxels().to(DEVICE))
    rays = rayfeed.RayStream(path, 1024, budget="64M", background="white", device=DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.3)

    parts = {"model": model, "optimizer": optimizer, "rays": rays}
    checkpoint, first_step = folder / f"rank{distributed.get_rank()}.pt", 0
    if checkpoint.exists():
        saved = torch.load(checkpoint, map_location=DEVICE, weights_only=True)
        for name, part in parts.items():
            part.load_state_dict(saved[name])
        first_step = saved["steps"]

    for step in range(first_step, steps):
        origin, direction, color = next(rays)
        loss = (model(origin, direction) - color).square().mean()
        descend(optimizer, loss)
        report(step, loss)

    saved = {name: part.state_dict() for name, part in parts.items()}
    torch.save({**saved, "steps": max(first_step, steps)}, checkpoint)
    distributed.destroy_process_group()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store")
    parser.add_argument("folder", type=Path, help="for the checkpoints")
    parser.add_argument("--steps", type=int, default=1000, help="with those of earlier runs")
    arguments = parser.parse_args()
    arguments.folder.mkdir(parents=True, exist_ok=True)
    train(arguments.store, arguments.folder, arguments.steps)
