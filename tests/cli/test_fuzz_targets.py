"""A fuzz target whose seeds are refused would never get past its first check."""

import math
import os
import struct
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
DATASET_TARGETS = ["transforms", "colmap-binary", "colmap-text", "nsvf", "idr", "llff"]
DATASET_TARGETS += ["meganerf", "eyeful", "sdfstudio", "neus2", "mvsnet", "polycam", "nerfies"]
TARGETS = ["store", "tile", "jpeg", *DATASET_TARGETS, "torch", "ply", "image"]


@pytest.fixture(scope="module")
def corpus(bin_dir, tmp_path_factory):
    if not (bin_dir.parent / "fuzzers").is_dir():
        pytest.skip("the fuzz targets are built only with -DRAYFEED_TESTS=ON")
    folder = tmp_path_factory.mktemp("corpus")
    search_path = os.pathsep.join([str(HERE), *sys.path])
    command = [sys.executable, HERE.parent / "fuzz" / "seeds.py", bin_dir.parent, folder]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": search_path})
    return folder


@pytest.mark.parametrize("target", TARGETS)
def test_seeds_are_accepted_and_the_start_of_one_is_not(run, corpus, tmp_path, target):
    seeds = sorted((corpus / target).iterdir())
    start = tmp_path / "start"
    start.write_bytes(seeds[0].read_bytes()[:60])
    result = run(f"../fuzzers/fuzz-{target}", *seeds, start)
    expected = [*(f"accepted {seed}" for seed in seeds), f"refused {start}"]
    assert result.stdout.splitlines() == expected, result.stderr


def doubles(*values):
    return struct.pack(f"<{len(values)}d", *values)


# What store_seeds.c writes, and what no writer may.
IMPOSSIBLE = {
    "depth_scale": (doubles(11, 12, 13, 14), doubles(0, 12, 13, 14)),
    "near": (doubles(12, 13), doubles(math.nan, 13)),
    "far": (doubles(12, 13), doubles(12, math.inf)),
    "time": (doubles(13, 14), doubles(13, math.nan)),
    "endless bounds": (doubles(7, 8, 9), doubles(7, math.inf, 9)),
    "falling bounds": (doubles(7, 8, 9), doubles(7, 8, -9)),
    "background": (doubles(0.25, 0.375), doubles(0.25, 2)),
    "a name past the limit": (b"n" * 4095 + b"\0", b"n" * 4096),
}


@pytest.mark.parametrize("case", IMPOSSIBLE)
def test_a_store_with_an_impossible_value_is_refused(run, corpus, tmp_path, case):
    written, impossible = IMPOSSIBLE[case]
    seeds = (path.read_bytes() for path in sorted((corpus / "store").iterdir()))
    store = tmp_path / "store"
    store.write_bytes(next(seed for seed in seeds if written in seed).replace(written, impossible))
    assert run("../fuzzers/fuzz-store", store).stdout == f"refused {store}\n"
