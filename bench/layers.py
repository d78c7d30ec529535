#!/usr/bin/env python3
"""What layers cost: rays with normals and labels, and whole views with a map of features.

It renders two surveys into the current folder for a while. Each stream is timed from the
disk, and then from the page cache.
"""

import argparse
import tempfile
from pathlib import Path

from common import (
    MIB,
    Report,
    make_parser,
    positive,
    print_table,
    report_of,
    run,
    words,
    write_json,
)

SOURCES = {"disk": (), "page cache": ("--buffered",)}


def survey(path: Path, arguments: argparse.Namespace, *options: object) -> None:
    shape = ("--size", arguments.size, "--test-views", 0, "--jpeg", 92)
    run("rayfeed-bench", "survey", "-o", path, *shape, *options)


def measure(store: Path, arguments: argparse.Namespace, *options: str) -> list[Report]:
    rows = []
    for source, reads in SOURCES.items():
        if reads:
            with store.open("rb", buffering=0) as file:
                while file.read(16 * MIB):
                    pass
        for budget in arguments.budget:
            how = ("--budget", budget, "--device", arguments.device, "--seconds", arguments.seconds)
            report = report_of("rayfeed-bench", "layers", store, *options, *reads, *how)
            rows.append({"source": source, "budget": budget, **report})
    return rows


def print_rays(rows: list[Report]) -> None:
    print_table(
        ("Read from", "Budget", "Rays a second", "With normals and labels", "Ratio", "Cores busy"),
        (
            (
                row["source"],
                row["budget"],
                f"{row['plain']['rays_per_second'] / 1e6:.0f}M",
                f"{row['layers']['rays_per_second'] / 1e6:.0f}M",
                f"{row['ratio']:.2f}",
                f"{row['layers']['cores']:.1f}",
            )
            for row in rows
        ),
    )


def print_views(rows: list[Report]) -> None:
    megabytes = rows[0]["layer_bytes_per_view"] / 1e6
    rate = f"Views a second, with {megabytes:.0f} MB of features each"
    print_table(
        ("Read from", "Budget", rate, "Slowest stage", "Its own rate", "Ratio"),
        (
            (
                row["source"],
                row["budget"],
                f"{row['views_per_second']:.1f}",
                row["binds"],
                f"{row['ceilings'][row['binds']]:.1f}",
                f"{row['ratio']:.2f}",
            )
            for row in rows
        ),
    )


def main() -> None:
    parser = make_parser(__doc__)
    parser.add_argument("--views", type=positive, default=1000, help="for rays (default 1000)")
    parser.add_argument("--feature-views", type=positive, default=8, help="(default 8)")
    parser.add_argument("--channels", type=positive, default=512, help="of features (default 512)")
    parser.add_argument("--size", default="1920x1080", help="of a view (default 1920x1080)")
    parser.add_argument("--budget", type=words, default=["64M"], help="a list (default 64M)")
    parser.add_argument("--seconds", type=float, default=8, help="for each stream (default 8)")
    parser.add_argument("--device", default="auto", help="cpu, cuda or cuda:N")
    arguments = parser.parse_args()
    # Not in /tmp, which is often in memory: the stores are to be read from a disk.
    with tempfile.TemporaryDirectory(dir=Path.cwd(), prefix="layers-") as folder:
        path = Path(folder) / "survey.rays"
        survey(path, arguments, "--views", arguments.views, "--layers")
        rays = measure(path, arguments, "--layer", "normal", "--layer", "label")
        print_rays(rays)
        print()
        survey(
            path, arguments, "--views", arguments.feature_views, "--features", arguments.channels
        )
        views = measure(path, arguments, "--views", "--layer", "feature")
        print_views(views)
    write_json(arguments.output, {"rays": rays, "views": views})


if __name__ == "__main__":
    main()
