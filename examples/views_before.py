#!/usr/bin/env python3
"""Trains Gaussians with every image in memory. views_after.py is the same on rayfeed.

examples/views_before.py DATASET
"""

import random
import sys

import torch
from blender_files import load_all_views
from toy_models import DEVICE, Splats, descend, report


def train(path: str, steps: int = 300) -> torch.nn.Module:
    model = Splats().to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.03)
    views = load_all_views(path, DEVICE)
    for step in range(steps):
        image, K, pose = random.choice(views)
        height, width, _ = image.shape
        loss = (model(K, pose, width, height) - image).abs().mean()
        descend(optimizer, loss)
        report(step, loss)
    return model


if __name__ == "__main__":
    train(sys.argv[1])
