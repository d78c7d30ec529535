#!/usr/bin/env python3
"""Streams a generated capture for many epochs, checks each against its source, and watches memory.

It exits with 1 if an epoch's checksum is wrong, or if memory or open files keep growing.

    bench/soak.py --billions 50 -o soak.json
"""

import io
import math
import os
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import rayfeed
import torch
from common import MIB, BenchmarkError, Report, make_parser, positive, print_table, write_json
from PIL import Image

WIDTH, HEIGHT = 1920, 1080
MASKED_EVERY = 4
MULTIPLIERS = 0x2545F4914F6CDD1D, 0x5851F42D4C957F2D
# Each resource's title, its unit, and how many of those it may gain.
RESOURCES = {
    "host_bytes": ("Host, MiB", MIB, 16),
    "vram_bytes": ("VRAM of all processes, MiB", MIB, 0),
    "open_files": ("Open files", 1, 0),
}


def checksum(image: torch.Tensor, pixel: torch.Tensor, color: torch.Tensor) -> torch.Tensor:
    """A sum of hashes that wraps around: blind to the order, but not to a lost or wrong pixel."""
    word = (image.long() * HEIGHT + pixel[:, 1]) * WIDTH + pixel[:, 0]
    for channel in color.unbind(1):
        word = word << 8 | channel
    for multiplier in MULTIPLIERS:
        word *= multiplier
        word ^= word >> 29
    return word.sum()


def write_store(path: Path, views: int, jpeg_quality: int | None) -> int:
    """Returns the checksum of the usable pixels, as NumPy made them or Pillow decodes them."""
    random = np.random.default_rng(0)
    rows, columns = np.mgrid[:HEIGHT, :WIDTH]
    total = torch.zeros((), dtype=torch.int64)
    camera = rayfeed.Camera(WIDTH, HEIGHT, WIDTH, WIDTH, WIDTH / 2, HEIGHT / 2, np.eye(3, 4))
    with rayfeed.Writer(path) as writer:
        for view in range(views):
            shade = (rows + columns + 7 * view) // 16
            color = shade.astype(np.uint8)[..., None] + random.integers(
                0, 4, (HEIGHT, WIDTH, 3), np.uint8
            )
            usable = (view % MASKED_EVERY != 0) | (shade % 5 != 0)
            if jpeg_quality:
                file = io.BytesIO()
                Image.fromarray(color).save(file, "JPEG", quality=jpeg_quality)
                writer.add_jpeg(file.getvalue(), camera, mask=usable)
                color = np.array(Image.open(file))
            else:
                writer.add(color, camera, mask=usable)
            pixel = torch.from_numpy(np.column_stack([columns[usable], rows[usable]]))
            total += checksum(torch.tensor(view), pixel, torch.from_numpy(color[usable]))
    return int(total)


def take_epoch(stream: rayfeed.RayStream, batch_rays: int, device: torch.device) -> int:
    total = torch.zeros((), dtype=torch.int64, device=device)
    for left in range(stream.plan.epoch_rays, 0, -batch_rays):
        image, pixel, color, *_ = stream.next(min(left, batch_rays))
        total += checksum(image, pixel, (color * 255).round().long())
    return int(total)


def resources(device: torch.device) -> Report:
    free, total = torch.cuda.mem_get_info(device) if device.type == "cuda" else (0, 0)
    resident_pages = int(Path("/proc/self/statm").read_text().split()[1])
    return {
        "host_bytes": resident_pages * os.sysconf("SC_PAGE_SIZE"),
        "vram_bytes": total - free,
        "open_files": len(os.listdir("/proc/self/fd")),
    }


def soak(store: Path, source: int, rays: float, budget: str, batch_rays: int, where: str) -> Report:
    device, epochs = torch.device(where), []
    fields = "image", "pixel", "color", "origin", "direction"
    with rayfeed.RayStream(store, fields=fields, device=device, budget=budget) as stream:
        if stream.plan.resident:
            raise BenchmarkError("the capture fits the ring; raise --views or lower --budget")
        started, count = time.perf_counter(), math.ceil(rays / stream.plan.epoch_rays)
        for epoch in range(count):
            matches = take_epoch(stream, batch_rays, device) == source
            epochs.append({"matches": matches, **resources(device)})
            print(f"epoch {epoch + 1} of {count}: {'ok' if matches else 'WRONG'}", file=sys.stderr)
        seconds = time.perf_counter() - started
        return {"rays": count * stream.plan.epoch_rays, "seconds": seconds, "epochs": epochs}


def print_report(report: Report) -> None:
    epochs = report["epochs"]
    right = sum(epoch["matches"] for epoch in epochs)
    print(f"{report['rays']:,} rays in {report['seconds']:.0f} s")
    print(f"{right} of {len(epochs)} epochs match the source\n")
    rows = []
    for key, (title, unit, _) in RESOURCES.items():
        values = [epoch[key] / unit for epoch in epochs]
        figures = values[0], values[len(values) // 2], values[-1], max(values)
        rows.append([title, *(f"{figure:,.0f}" for figure in figures)])
    print_table(["After an epoch", "First", "Middle", "Last", "Most"], rows)


def faults_of(epochs: list[Report]) -> list[str]:
    """Growth is a leak only if the run's whole last quarter is above its second quarter."""
    faults = []
    if not all(epoch["matches"] for epoch in epochs):
        faults.append("an epoch's checksum differs from the source's")
    quarter = len(epochs) // 4
    early, late = epochs[quarter : len(epochs) // 2 + 1], epochs[-quarter - 1 :]
    for key, (title, unit, allowed) in RESOURCES.items():
        gained = (min(e[key] for e in late) - max(e[key] for e in early)) / unit
        if gained > allowed:
            faults.append(f"{title}: grew by {gained:,.0f}")
    return faults


def main() -> None:
    parser = make_parser(__doc__)
    add = parser.add_argument
    add("--billions", type=float, default=50, help="of rays, at least (%(default)s)")
    add("--views", type=positive, default=64, help=f"of {WIDTH}x{HEIGHT} (%(default)s)")
    add("--jpeg", type=positive, metavar="QUALITY", help="make the views JPEG files")
    add("--budget", default="512M", help="too small for the capture (%(default)s)")
    add("--batch", type=positive, default=1 << 20, help="its rays (%(default)s)")
    add("--device", default="cuda" if torch.cuda.is_available() else "cpu", help="(%(default)s)")
    given = parser.parse_args()
    if not 0 < given.billions < math.inf:
        parser.error("--billions must be above 0")
    # Not in /tmp, which is often in memory: the store is to be read from a disk.
    with tempfile.TemporaryDirectory(dir=Path.cwd(), prefix="soak-") as folder:
        store = Path(folder) / "soak.rays"
        try:
            source = write_store(store, given.views, given.jpeg)
            rays = given.billions * 1e9
            report = soak(store, source, rays, given.budget, given.batch, given.device)
        except rayfeed.Error as error:
            sys.exit(str(error))
    print_report(report)
    write_json(given.output, report)
    if faults := faults_of(report["epochs"]):
        sys.exit("\n".join(faults))


if __name__ == "__main__":
    main()
