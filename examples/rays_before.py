#!/usr/bin/env python3
"""Trains a radiance field with every ray in memory. rays_after.py is the same on rayfeed.

examples/rays_before.py DATASET
"""

import sys

import torch
from blender_files import load_all_rays
from toy_models import DEVICE, Voxels, descend, report


def train(path: str, steps: int = 1000) -> torch.nn.Module:
    model = Voxels().to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.3)
    rays = load_all_rays(path, DEVICE)
    for step in range(steps):
        origin, direction, color = rays[torch.randint(len(rays), (1024,))].unbind(1)
        loss = (model(origin, direction) - color).square().mean()
        descend(optimizer, loss)
        report(step, loss)
    return model


if __name__ == "__main__":
    train(sys.argv[1])
