#!/usr/bin/env python3
"""Captures a training step as a CUDA graph, and feeds it from a stream.

Without a GPU, it runs the same step on the same tensors, with no graph.

    examples/cuda_graph.py STORE
"""

from __future__ import annotations

import sys
from collections.abc import Callable

import rayfeed
import torch
from toy_models import DEVICE, Voxels, descend


def captured(step: Callable[[], None]) -> Callable[[], None]:
    """A function that replays the step. PyTorch wants a step run on a side stream beforehand."""
    side = torch.cuda.Stream()
    side.wait_stream(torch.cuda.current_stream())
    with torch.cuda.stream(side):
        step()
    torch.cuda.current_stream().wait_stream(side)
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        step()
    replay: Callable[[], None] = graph.replay
    return replay


def train(path: str, steps: int = 1000) -> torch.nn.Module:
    on_gpu = DEVICE.type == "cuda"
    model = Voxels().to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.3, capturable=on_gpu)
    rays = rayfeed.RayStream(path, batch_size=1024, background="white", device=DEVICE)
    batch = next(rays)  # the tensors that the graph will read

    def step() -> None:
        descend(optimizer, (model(batch.origin, batch.direction) - batch.color).square().mean())

    replay = captured(step) if on_gpu else step
    for _ in range(steps):
        replay()
        rays.next(out=batch)
    return model


if __name__ == "__main__":
    train(sys.argv[1])
