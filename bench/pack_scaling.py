#!/usr/bin/env python3
"""Shows that the time to pack a dataset grows in proportion to its number of images.

    bench/pack_scaling.py build/bin/packimages

The images are tiny, so that finding and pairing files is most of the work. Each has a mask that
goes with it by number, which is the slowest way, and a split file lists every eighth.
"""

import argparse
import os
import resource
import subprocess
import tempfile
from pathlib import Path

from PIL import Image

# File systems limit the number of links to one file.
LINKS_PER_FILE = 10_000


def write_pictures(folder: Path, names: list[str]) -> None:
    folder.mkdir()
    for index, name in enumerate(names):
        if index % LINKS_PER_FILE == 0:
            Image.new("L", (2, 2), 255).save(folder / name)
        else:
            os.link(folder / names[index - 1], folder / name)


def write_dataset(folder: Path, count: int) -> None:
    names = [f"{index:07}.png" for index in range(count)]
    write_pictures(folder / "images", names)
    write_pictures(folder / "cut", [f"{index:03}.png" for index in range(count)])
    (folder / "sparse").mkdir()
    poses = (f"{index} 1 0 0 0 {index} 0 0 1 {name}\n\n" for index, name in enumerate(names))
    (folder / "sparse/cameras.txt").write_text("1 PINHOLE 2 2 2 2 1 1\n")
    (folder / "sparse/images.txt").write_text("".join(poses))
    (folder / "sparse/test.txt").write_text("\n".join(names[::8]))


def cpu_seconds() -> float:
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def seconds_to_pack(program: Path, count: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        write_dataset(folder, count)
        before = cpu_seconds()
        options = ["-o", str(folder / "packed.rays"), "--masks", str(folder / "cut")]
        subprocess.run([program, folder, *options], check=True, stdout=subprocess.DEVNULL)
        return cpu_seconds() - before


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawTextHelpFormatter
    )
    parser.add_argument("packimages", type=Path)
    parser.add_argument("--counts", type=int, nargs="+", default=[10_000, 100_000])
    arguments = parser.parse_args()
    first = 0.0
    for count in arguments.counts:
        seconds = seconds_to_pack(arguments.packimages, count)
        first = first or seconds / count
        print(
            f"{count:>9,} images: {seconds:6.1f} CPU seconds, {1e6 * seconds / count:.0f} µs each, "
            f"{seconds / count / first:.2f} times the first row's"
        )


if __name__ == "__main__":
    main()
