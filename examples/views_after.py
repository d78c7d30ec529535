#!/usr/bin/env python3
"""Trains Gaussians on a stream of views. views_before.py is the same without rayfeed.

examples/views_after.py STORE
"""

import sys

import rayfeed
import torch
from toy_models import DEVICE, Splats, descend, report


def train(path: str, steps: int = 300) -> torch.nn.Module:
    model = Splats().to(DEVICE)
    optimizer = torch.optim.Adam(model.parameters(), lr=0.03)
    views = rayfeed.ViewStream(path, fields=["color"], background="white", device=DEVICE)
    for step in range(steps):
        view = next(views)
        image = view.color
        K, pose = image.new_tensor(view.camera.K), image.new_tensor(view.camera.camera_to_world)
        height, width, _ = image.shape
        loss = (model(K, pose, width, height) - image).abs().mean()
        descend(optimizer, loss)
        report(step, loss)
    return model


if __name__ == "__main__":
    train(sys.argv[1])
