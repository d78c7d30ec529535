#!/usr/bin/env python3
"""Renders surveys of more and more small images, and prints the memory and rate of streaming each.

Options that it does not know go to rayfeed-bench:

    bench/scaling.py --views 400,4000,40000 --device cuda -o scaling.json
"""

import tempfile
from pathlib import Path

from common import (
    MIB,
    BenchmarkError,
    Report,
    make_parser,
    positive,
    positives,
    print_table,
    report_of,
    run,
    write_json,
)


def measure(folder: Path, views: int, size: str, options: list[str]) -> Report:
    store = folder / f"survey-{views}-{size}.rays"
    if not store.exists():
        run(
            "rayfeed-bench",
            "survey",
            "-o",
            store,
            "--views",
            views,
            "--size",
            size,
            "--test-views=0",
        )
    sweep = report_of("rayfeed-bench", store, "--only", "rate", *options)
    row, *others = sweep.pop("rows")
    if others:
        raise BenchmarkError("give one budget, since only the number of images is to vary")
    if row["resident"]:
        raise BenchmarkError(f"{views} views fit the ring; raise --size or lower --budget")
    if row["rays_per_second"] is None:
        raise BenchmarkError(f"{views} views took too long to measure; raise --patience")
    # What the process had before it opened the store is mostly the CUDA runtime's.
    own_host_bytes = row["peak_host_bytes"] - row["baseline_host_bytes"]
    return {**sweep, **row, "views": views, "own_host_bytes": own_host_bytes}


def print_report(size: str, surveys: list[Report]) -> None:
    first = surveys[0]
    print(
        f"{first['device_name']}, views of {size}, "
        f"budget {first['budget']}, batches of {first['batch_rays']:,}. Memory is in MiB.\n"
    )
    sizes = {
        "Store": "store_bytes",
        "Device memory": "device_bytes",
        "Peak host memory": "own_host_bytes",
        "Of that, index and cameras": "index_bytes",
    }
    rows = (
        [
            f"{survey['views']:,}",
            *(
                "-" if survey[key] is None else f"{survey[key] / MIB:,.1f}"
                for key in sizes.values()
            ),
            f"{1e3 * survey['first_batch_seconds']:.0f} ms",
            f"{survey['rays_per_second'] / 1e6:.1f}M",
            f"{survey['rays_per_second'] / first['rays_per_second']:.2f}",
        ]
        for survey in surveys
    )
    print_table(["Images", *sizes, "First batch", "Rays a second", "Times the first row's"], rows)


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--views", type=positives, default="400,4000,40000", help="(%(default)s)")
    parser.add_argument("--size", default="128x96", help="of each view (%(default)s)")
    parser.add_argument("--budget", default="32M", help="too small for any survey (%(default)s)")
    parser.add_argument("--batch", type=positive, default=65536, help="its rays (%(default)s)")
    parser.add_argument("--keep", type=Path, metavar="DIR", help="keep and reuse the stores there")
    arguments, options = parser.parse_known_args()
    options += [f"--budget={arguments.budget}", f"--batch={arguments.batch}"]

    surveys: list[Report] = []
    # Not in /tmp, which is often in memory: the stores are to be read from a disk.
    with tempfile.TemporaryDirectory(dir=Path.cwd(), prefix="surveys-") as scratch:
        folder = arguments.keep or Path(scratch)
        folder.mkdir(parents=True, exist_ok=True)
        for views in arguments.views:
            surveys.append(measure(folder, views, arguments.size, options))
            write_json(arguments.output, {"size": arguments.size, "surveys": surveys})
    print_report(arguments.size, surveys)


if __name__ == "__main__":
    main()
