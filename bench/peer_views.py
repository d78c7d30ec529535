#!/usr/bin/env python3
"""Times whole views as float RGB on the GPU: rayfeed's ViewStream against torchvision's nvJPEG.

DATASET is any folder with JPEG files in it or below it. Their poses play no part. Both read from
the page cache, and both read and decode a view each time that they give it.

    bench/peer_views.py fox -o views.json
"""

import argparse
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from itertools import cycle, islice
from pathlib import Path

import numpy as np
import rayfeed
import torch
import torchvision
from common import (
    BenchmarkError,
    Report,
    core_count,
    find_jpegs,
    link_dataset,
    make_parser,
    positive,
    positives,
    print_table,
    write_json,
)
from PIL import Image

STORE_BYTES = 256 << 20  # more than the default budget, or the store would stay on the device
WARM_UP_SHARE = 0.25  # of the time of a row
LEAST_READ_SHARE = 0.8  # of what the views hold; the rest may have been prefetched


def clocks(device: torch.device) -> tuple[float, float]:
    """Wall time and CPU time, once the device has done its work."""
    if device.type == "cuda":
        torch.cuda.synchronize(device)
    return time.perf_counter(), time.process_time()


def time_views(
    views: Iterator[torch.Tensor], group: int, seconds: float, device: torch.device
) -> Report:
    """Takes whole groups, so that no view is decoded inside the timing and counted outside it."""
    count = pixels = 0
    started, cpu_started = clocks(device)
    while not count or time.perf_counter() - started < seconds:
        pixels += sum(view.numel() for view in islice(views, group)) // 3
        count += group
    ended, cpu_ended = clocks(device)
    return {
        "views": count,
        "views_per_second": count / (ended - started),
        "pixels_per_second": pixels / (ended - started),
        "cores": (cpu_ended - cpu_started) / (ended - started),
        "cpu_seconds_per_view": (cpu_ended - cpu_started) / count,
    }


def error_against_pillow(view: torch.Tensor, file: Path) -> Report:
    """`view` is [height, width, 3]. Pillow gives libjpeg-turbo's pixels."""
    with Image.open(file) as image:
        exact = torch.from_numpy(np.array(image.convert("RGB"))).to(view.device)
    error = ((255 * view).round() - exact).abs().amax(dim=2)
    return {"inexact_share": float((error > 0).float().mean()), "largest_error": int(error.max())}


def time_rayfeed(store: rayfeed.Store, threads: int, given: argparse.Namespace) -> Report:
    with rayfeed.ViewStream(
        store,
        fields=("color",),
        buffered=True,
        threads=threads,
        budget=given.budget,
        device=given.device,
    ) as stream:
        first = stream.next()
        error = error_against_pillow(first.color, given.files[first.image])
        views = (view.color for view in stream)
        time_views(views, len(store), WARM_UP_SHARE * given.seconds, given.device)
        read_before = stream.stats.read_bytes
        timing = time_views(views, 1, given.seconds, given.device)
        read_per_view = (stream.stats.read_bytes - read_before) / timing["views"]
        if read_per_view < LEAST_READ_SHARE * stream.plan.epoch_read_bytes / len(store):
            raise BenchmarkError(
                "many of rayfeed's views were on the device before the timing began; "
                "raise --seconds or --images, or lower --budget"
            )
    return timing | error | {"read_bytes_per_view": read_per_view}


def torchvision_views(
    files: list[Path], group: int, device: torch.device
) -> Iterator[torch.Tensor]:
    """As [3, height, width], which is how they are decoded: reordering would cost it a copy."""
    names = cycle(map(str, files))
    while True:
        contents = [torchvision.io.read_file(name) for name in islice(names, group)]
        rgb = torchvision.io.ImageReadMode.RGB
        for image in torchvision.io.decode_jpeg(contents, mode=rgb, device=device):
            yield image / 255


def time_torchvision(group: int, given: argparse.Namespace) -> Report:
    first = next(torchvision_views(given.files, group, given.device))
    error = error_against_pillow(first.permute(1, 2, 0), given.files[0])
    views = torchvision_views(given.files, group, given.device)
    time_views(views, group, WARM_UP_SHARE * given.seconds, given.device)
    return time_views(views, group, given.seconds, given.device) | error


def measure(title: str, loader: Callable[..., Report], *arguments: object) -> Report:
    try:
        return {"title": title, **loader(*arguments)}
    except (BenchmarkError, RuntimeError) as error:  # so that the others' results are kept
        return {"title": title, "failure": str(error)}


def measure_all(store: rayfeed.Store, given: argparse.Namespace) -> Report:
    decoder = "nvJPEG" if given.device.type == "cuda" else "libjpeg-turbo"
    ours = [
        measure(f"rayfeed, background threads: {threads}", time_rayfeed, store, threads, given)
        for threads in given.threads
    ]
    peers = [
        measure(
            f"torchvision's {decoder}, files in a call: {group}", time_torchvision, group, given
        )
        for group in given.files_per_call
    ]
    best = max((row["pixels_per_second"] for row in peers if "failure" not in row), default=None)
    for row in (*ours, *peers):
        if best and "failure" not in row:
            row["against_best_peer"] = row["pixels_per_second"] / best
    return {"rayfeed": ours, "torchvision": peers}


def table_row(row: Report) -> list[str]:
    differences = f"{row['inexact_share']:.0%}, by up to {row['largest_error']}"
    return [
        row["title"],
        f"{row['views_per_second']:,.0f}",
        f"{row['against_best_peer']:.2f}" if "against_best_peer" in row else "-",
        f"{row['cores']:.1f}",
        f"{1e3 * row['cpu_seconds_per_view']:.3f} ms",
        differences if row["largest_error"] else "none",
    ]


def print_report(report: Report) -> None:
    print(f"{report['device_name']}, {report['cores']} cores, torchvision {report['version']}")
    print(f"{report['images']} images from {report['files']} files", end="; ")
    print(f"{report['kept_images']} in the jpeg codec\n")
    rows = [*report["rayfeed"], *report["torchvision"]]
    header = ["Loader", "Views a second", "Times torchvision's best", "CPU cores busy"]
    header.append("CPU time for a view")
    measured = (table_row(row) for row in rows if "failure" not in row)
    print_table([*header, "Pixels unlike Pillow's"], measured)
    for row in rows:
        if "failure" in row:
            print(f"\n{row['title']}: not run: {row['failure']}")


def main() -> None:
    parser = make_parser(__doc__)
    add = parser.add_argument
    add("dataset", type=Path, metavar="DATASET")
    add("--images", type=positive, help="files are repeated (enough for 256 MiB)")
    add("--threads", type=positives, default="2", help="rayfeed's, such as 2,15 (%(default)s)")
    add("--budget", default="256M", help="rayfeed's device memory (%(default)s)")
    add("--files-per-call", type=positives, default="16,1", help="torchvision's (%(default)s)")
    add("--seconds", type=float, default=1, help="of each row (%(default)s)")
    add("--device", default="cuda" if torch.cuda.is_available() else "cpu", help="(%(default)s)")
    given = parser.parse_args()
    jpegs = find_jpegs(given.dataset)
    enough = STORE_BYTES * len(jpegs) // sum(path.stat().st_size for path in jpegs) + 1
    given.files = list(islice(cycle(jpegs), given.images or enough))
    try:
        given.device = device = torch.device(given.device)
        device_name = torch.cuda.get_device_name(device) if device.type == "cuda" else "CPU"
        with tempfile.TemporaryDirectory() as folder:
            link_dataset(given.files, Path(folder))
            with rayfeed.pack(folder, Path(folder) / "views.rays") as store:
                kept_images = sum(image.codec == "jpeg" for image in store.images)
                results = measure_all(store, given)
    except (rayfeed.Error, RuntimeError, AssertionError) as error:
        sys.exit(str(error))
    report = {
        "device_name": device_name,
        "cores": core_count(),
        "version": torchvision.__version__,
        "images": len(given.files),
        "files": len(set(given.files)),
        "kept_images": kept_images,
        **results,
    }
    print_report(report)
    write_json(given.output, report)


if __name__ == "__main__":
    main()
