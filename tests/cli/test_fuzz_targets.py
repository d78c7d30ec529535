"""A fuzz target whose seeds are refused would never get past its first check."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

HERE = Path(__file__).parent
TARGETS = ["store", "transforms", "colmap-binary", "colmap-text", "nsvf", "idr", "llff", "ply"]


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
