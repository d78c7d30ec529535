#!/usr/bin/env python3
"""Learns an appearance embedding for each image beside the scene. Here it is a colour balance.

examples/appearance.py STORE
"""

import sys

import rayfeed
import torch
from toy_models import DEVICE, Voxels, descend, report


def train(path: str, steps: int = 1000) -> torch.Tensor:
    """The factors [images, 3] by which each training image's colours differ from the scene's."""
    fields = "origin", "direction", "color", "image_number"
    rays = rayfeed.RayStream(path, 1024, fields=fields, background="white", device=DEVICE)
    embedding = torch.nn.Embedding(len(rays.images), 3, device=DEVICE)
    torch.nn.init.zeros_(embedding.weight)
    model = Voxels().to(DEVICE)
    groups = [{"params": model.parameters()}, {"params": embedding.parameters(), "lr": 0.01}]
    optimizer = torch.optim.Adam(groups, lr=0.3)
    for step in range(steps):
        batch = next(rays)
        color = model(batch.origin, batch.direction) * embedding(batch.image_number).exp()
        loss = (color - batch.color).square().mean()
        descend(optimizer, loss)
        report(step, loss)
    return embedding.weight.detach().exp()


if __name__ == "__main__":
    print(train(sys.argv[1]))
