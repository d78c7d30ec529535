#!/usr/bin/env python3
"""Trains a radiance field on a stream of rays. rays_before.py is the same without rayfeed.

examples/rays_after.py STORE
"""

import sys

import rayfeed
import torch
from toy_models import DEVICE, Voxels, descend, report


def train(path: str, steps: int = 1000) -> torch.nn.Module:
    model = Voxels().to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.3)
    rays = rayfeed.RayStream(path, batch_size=1024, background="white", device=DEVICE)
    for step in range(steps):
        origin, direction, color = next(rays)
        loss = (model(origin, direction) - color).square().mean()
        descend(optimizer, loss)
        report(step, loss)
    return model


if __name__ == "__main__":
    train(sys.argv[1])
