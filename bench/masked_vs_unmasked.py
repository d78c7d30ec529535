#!/usr/bin/env python3
"""Packs one generated capture without masks and with half of its pixels ignored, streams each
store, and prints the rates in usable rays and their ratios.

Options that it does not know go to rayfeed-bench:

    bench/masked_vs_unmasked.py --device cuda --threads 4
"""

import argparse
import json
import statistics
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from common import Report, run
from numpy.typing import NDArray
from PIL import Image

UNMASKED = "none"


def write_photo(path: Path, side: int, seed: int) -> None:
    """Smooth colours with grain, which take about as many bytes as a photograph does."""
    random = np.random.default_rng(seed)
    blotches = Image.fromarray(random.integers(240, size=(48, 48, 3), dtype=np.uint8))
    grain = random.integers(16, size=(side, side, 1), dtype=np.uint8)
    smooth = np.asarray(blotches.resize((side, side), Image.Resampling.BILINEAR))
    Image.fromarray(smooth + grain).save(path, quality=90)


def half_masks(side: int) -> dict[str, NDArray[np.bool_]]:
    rows, columns = np.indices((side, side))
    return {
        "solid": rows > columns,  # a slanted edge cuts through tiles, as an outline does
        "scattered": np.random.default_rng(0).random((side, side)) < 0.5,
    }


def pack_stores(programs: Path, folder: Path, views: int, side: int) -> dict[str, Path]:
    with ThreadPoolExecutor() as pool:
        list(pool.map(lambda i: write_photo(folder / f"{i}.jpg", side, i), range(views)))
    mask_keys: dict[str, dict[str, str]] = {UNMASKED: {}}
    for kind, usable in half_masks(side).items():
        Image.fromarray(usable).save(folder / f"{kind}.png")
        mask_keys[kind] = {"mask_path": f"{kind}.png"}

    for kind, keys in mask_keys.items():
        poses = [[[1, 0, 0, i], [0, 1, 0, 0], [0, 0, 1, 0]] for i in range(views)]
        frames = [
            {"file_path": f"{i}.jpg", "transform_matrix": pose, **keys}
            for i, pose in enumerate(poses)
        ]
        dataset = {"camera_model": "OPENCV", "fl_x": side, "frames": frames}
        (folder / "transforms.json").write_text(json.dumps(dataset))
        run(programs / "packimages", folder, "-o", folder / f"{kind}.rays")
    return {kind: folder / f"{kind}.rays" for kind in mask_keys}


def rate(report: Report) -> float:
    return float(report["rows"][0]["rays_per_second"])


def print_table(reports: dict[str, list[Report]]) -> None:
    first = reports[UNMASKED][0]
    print(f"{first['device_name']}, decoding threads: {first['threads']}\n")
    print("| Mask | Usable rays | M rays/s | Against none | Range |")
    print("|---|---|---|---|---|")
    for kind, rounds in reports.items():
        ratios = [rate(a) / rate(b) for a, b in zip(rounds, reports[UNMASKED], strict=True)]
        epoch_rays = rounds[0]["epoch_rays"]
        print(
            f"| {kind} | {epoch_rays:,} "
            f"| {statistics.median(map(rate, rounds)) / 1e6:.1f} "
            f"| {statistics.median(ratios):.2f} | {min(ratios):.2f} to {max(ratios):.2f} |"
        )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter, allow_abbrev=False
    )
    built = Path(__file__).resolve().parents[1] / "build/bin"
    parser.add_argument("--bin", type=Path, default=built, help="the folder of the programs")
    parser.add_argument("--views", type=int, default=32, help="how many images (default 32)")
    parser.add_argument("--side", type=int, default=1024, help="their size (default 1024)")
    parser.add_argument("--rounds", type=int, default=2, help="runs of each store (default 2)")
    parser.add_argument("--budget", default="64M", help="too small for any store (default 64M)")
    arguments, bench_options = parser.parse_known_args()
    if min(arguments.views, arguments.side, arguments.rounds) < 1:
        parser.error("--views, --side and --rounds must be at least 1")

    options = ["--json", "--batch", "65536", "--budget", arguments.budget]
    options += ["--whole", "--only", "rate", *bench_options]
    with tempfile.TemporaryDirectory() as folder:
        stores = pack_stores(arguments.bin, Path(folder), arguments.views, arguments.side)
        reports: dict[str, list[Report]] = {kind: [] for kind in stores}
        for _ in range(arguments.rounds):
            for kind, store in stores.items():
                report = json.loads(run(arguments.bin / "rayfeed-bench", store, *options))
                if report["rows"][0]["resident"]:
                    sys.exit("a store fits the ring and would not stream; lower --budget")
                reports[kind].append(report)
    print_table(reports)


if __name__ == "__main__":
    main()
