#!/usr/bin/env python3
"""Times a batch of origins, directions and colours from Python: rayfeed against eager PyTorch.

PyTorch has all images on the device, and draws random pixels as nerfacc's examples do.
"""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import rayfeed
import torch
from eager_torch import EagerLoader, Pinholes

IMAGES, SIDE = 16, 400
ROUNDS, CALLS = 15, 100


def write_store(path: Path) -> rayfeed.Store:
    random = np.random.default_rng(0)
    with rayfeed.Writer(path) as writer:
        for _ in range(IMAGES):
            pose = np.column_stack([np.linalg.qr(random.normal(size=(3, 3)))[0], random.random(3)])
            pose[:, 0] *= np.linalg.det(pose[:, :3])
            camera = rayfeed.Camera(SIDE, SIDE, SIDE, SIDE, SIDE / 2, SIDE / 2, pose)
            writer.add(random.integers(0, 256, (SIDE, SIDE, 3), np.uint8), camera)
    return rayfeed.Store(path)


def check_same_rays(store: rayfeed.Store, eager: EagerLoader, device: torch.device) -> None:
    fields = "origin", "direction", "color", "image", "pixel"
    batch = next(rayfeed.RayStream(store, fields=fields, device=device))
    column, row = batch.pixel.long().T
    for ours, theirs in zip(batch, eager.rays(batch.image.long(), row, column), strict=False):
        torch.testing.assert_close(ours, theirs)


def microseconds(loaders: list[Callable[[], object]], device: torch.device) -> list[float]:
    """For each call, until the device has done its work: the median of alternating rounds."""
    finish = torch.cuda.synchronize if device.type == "cuda" else lambda: None
    times: list[list[float]] = [[] for _ in loaders]
    for _ in range(1 + ROUNDS):
        for load, rounds in zip(loaders, times, strict=False):
            finish()
            started = time.perf_counter()
            for _ in range(CALLS):
                load()
            finish()
            rounds.append((time.perf_counter() - started) / CALLS * 1e6)
    return [statistics.median(rounds[1:]) for rounds in times]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--batch", type=int, nargs="+", default=[4096], metavar="RAYS")
    arguments = parser.parse_args()
    device = torch.device(arguments.device)
    name = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
    print(f"{name}, PyTorch {torch.__version__}, {IMAGES} images of {SIDE}x{SIDE}")
    row = "{:>10}{:>13}{:>13}{:>8}".format
    print(row("rays", "PyTorch us", "rayfeed us", "ratio"))
    with tempfile.TemporaryDirectory() as folder:
        store = write_store(Path(folder) / "random.rays")
        pixels = torch.from_numpy(np.stack([store.pixels(index).color for index in range(IMAGES)]))
        cameras = Pinholes([image.camera for image in store.images], device)
        eager = EagerLoader(pixels.to(device), cameras)
        check_same_rays(store, eager, device)
        for count in arguments.batch:
            with rayfeed.RayStream(store, count, device=device) as rays:
                rays.next(rays.plan.epoch_rays)  # so that its pixels are on the device too
                loaders: list[Callable[[], object]] = [partial(eager.next, count), rays.next]
                theirs, ours = microseconds(loaders, device)
            print(row(f"{count:,}", f"{theirs:.1f}", f"{ours:.1f}", f"{theirs / ours:.1f}"))


if __name__ == "__main__":
    main()
