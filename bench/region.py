#!/usr/bin/env python3
"""Streams an epoch of ever smaller blocks of a survey, and shows what each keeps and reads.

    rayfeed-bench survey --jpeg 90 -o survey.rays
    bench/region.py survey.rays --device cuda

A block is the middle of the scene's bounds along x and y, and all of them along z.
"""

import time
from pathlib import Path

import numpy as np
import rayfeed
from common import MIB, BenchmarkError, Report, make_parser, positives, print_table, write_json
from numpy.typing import NDArray

BATCH_RAYS = 1 << 22


def middle_block(bounds: NDArray[np.float64], blocks_across: int) -> NDArray[np.float64]:
    centre = bounds.mean(axis=0)
    block: NDArray[np.float64] = centre + (bounds - centre) / (blocks_across, blocks_across, 1)
    return block


def measure(
    store: rayfeed.Store, region: NDArray[np.float64] | None, device: str | None, budget: str
) -> Report:
    started = time.perf_counter()
    with rayfeed.RayStream(
        store, fields=["image"], region=region, budget=budget, device=device, arrays="dlpack"
    ) as stream:
        seconds, plan = time.perf_counter() - started, stream.plan
        # The threads read ahead, so this counts up to two segments of the next epoch as well.
        for left in range(plan.epoch_rays, 0, -BATCH_RAYS):
            stream.next(min(left, BATCH_RAYS))
        return {
            "open_seconds": seconds,
            "images": plan.image_count,
            "rays": plan.epoch_rays,
            "read_bytes": stream.stats.read_bytes,
        }


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("store", type=Path)
    parser.add_argument("--device", help="cpu or cuda (default: a GPU if there is one)")
    parser.add_argument("--budget", default="64M", help="the streams' device memory (default 64M)")
    parser.add_argument(
        "--across",
        type=positives,
        default=[2, 3, 4, 8, 16, 32],
        help="how many such blocks would span the scene (default 2,3,4,8,16,32)",
    )
    given = parser.parse_args()
    store = rayfeed.Store(given.store)
    bounds = store.scene.bounds
    if bounds is None:
        raise BenchmarkError(f"{given.store} has no bounds; give a store of rayfeed-bench survey")

    whole = measure(store, None, given.device, given.budget)
    rows = {"everything": whole}
    for across in given.across:
        block = middle_block(bounds, across)
        rows[f"1 of {across} x {across}"] = measure(store, block, given.device, given.budget)
    print_table(
        [
            "Block",
            "Images",
            "Choosing and opening, ms",
            "Rays kept",
            "MiB read in an epoch",
            "Share of the bytes",
            "Bytes a ray",
        ],
        [
            [
                name,
                f"{row['images']:,}",
                "" if row is whole else f"{1e3 * row['open_seconds']:.0f}",
                f"{row['rays'] / whole['rays']:.1%}",
                f"{row['read_bytes'] / MIB:,.0f}",
                f"{row['read_bytes'] / whole['read_bytes']:.1%}",
                f"{row['read_bytes'] / row['rays']:.2f}",
            ]
            for name, row in rows.items()
        ],
    )
    write_json(given.output, rows)


if __name__ == "__main__":
    main()
