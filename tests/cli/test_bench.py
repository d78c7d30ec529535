"""rayfeed-bench. Its figures must agree with each other; how fast they are is not tested."""

import json
import subprocess
import sys
from pathlib import Path

import pytest


def bench(run, store, *options):
    return json.loads(run("rayfeed-bench", store, "--json", "--seconds", 0.05, *options).stdout)


def test_json_figures_agree(run, large_capture, device):
    options = ["--device", device, "--budget", "8M", "--io", "pread", "--buffered"]
    report = bench(run, large_capture.store, *options, "--batch", "100,4096")
    assert report["device"].startswith(device)
    assert (report["io"], report["direct"], report["resident"]) == ("pread", False, False)
    assert 0 < report["device_bytes"] <= report["budget_bytes"] == 8 << 20
    assert report["epoch_rays"] == large_capture.pixel_count()
    assert [row["batch_rays"] for row in report["batches"]] == [100, 4096]
    for row in report["batches"]:
        assert row["rays"] % row["batch_rays"] == 0
        assert row["rays_per_second"] == pytest.approx(row["rays"] / row["seconds"])
        assert row["us_per_batch"] * row["rays_per_second"] == pytest.approx(
            row["batch_rays"] * 1e6
        )
        assert row["first_batch_seconds"] > 0
        assert row["read_bytes"] > 0


def test_a_resident_ring_is_always_full(run, mixed_capture, device):
    report = bench(run, mixed_capture.store, "--device", device, "--batch", "100000")
    assert report["resident"]
    assert report["batches"][0]["ring_full_rounds"] > 0
    assert report["batches"][0]["ring_full_us_per_batch"] > 0


def test_a_batch_larger_than_the_ring_has_no_ring_full_figure(run, large_capture, device):
    options = ["--device", device, "--budget", "8M", "--batch", "1048576"]
    [row] = bench(run, large_capture.store, *options)["batches"]
    assert (row["ring_full_rounds"], row["ring_full_us_per_batch"]) == (0, None)
    assert row["rays"] >= 1048576


def test_the_table_has_the_three_default_batch_sizes(run, mixed_capture):
    text = run("rayfeed-bench", mixed_capture.store, "--seconds", 0.01).stdout
    rows = [line.split() for line in text.splitlines()[-3:]]
    assert [row[0] for row in rows] == ["4,096", "65,536", "1,048,576"]
    assert [len(row) for row in rows] == [6, 6, 6]


@pytest.mark.parametrize("sizes", ["", "0", "1,", ",1", "1,,2", "4k", ",".join(["1"] * 17)])
def test_bad_batch_sizes_are_refused(run, sizes):
    assert "--batch takes" in run("rayfeed-bench", "a.rays", "--batch", sizes, status=2).stderr


def test_a_missing_store_is_named(run, tmp_path):
    assert "missing.rays" in run("rayfeed-bench", tmp_path / "missing.rays", status=1).stderr


def compare_masks(bin_dir, *options):
    script = Path(__file__).resolve().parents[2] / "bench" / "masked_vs_unmasked.py"
    command = [sys.executable, script, "--bin", bin_dir, "--rounds", "1", "--seconds", "0.02"]
    return subprocess.run([*command, *options], capture_output=True, text=True, check=False)


def test_masks_are_compared_at_half_the_pixels(bin_dir, device):
    result = compare_masks(
        bin_dir, "--views", "8", "--side", "512", "--budget", "6M", "--device", device
    )
    assert result.returncode == 0, result.stderr
    rows = [line.replace(",", "").split(" | ") for line in result.stdout.splitlines()[-3:]]
    assert [row[0] for row in rows] == ["| none", "| solid", "| scattered"]
    assert [int(row[1]) / (8 * 512**2) for row in rows] == pytest.approx([1, 0.5, 0.5], abs=0.01)


def test_masks_are_not_compared_on_a_resident_store(bin_dir):
    result = compare_masks(bin_dir, "--views", "2", "--side", "64")
    assert result.returncode == 1
    assert "fits the ring" in result.stderr
