"""rayfeed-bench. Its figures must agree with each other; how fast they are is not tested."""

import csv
import json
import subprocess
import sys
from pathlib import Path

import pytest

MIB = 1 << 20
CEILINGS = ["disk", "throttle", "zstd", "upload", "decode", "kernel"]
SMALL_RING = ["--budget", "2M", "--batch", 4096]


def bench(run, store, *options):
    return json.loads(run("rayfeed-bench", store, "--json", "--seconds", 0.01, *options).stdout)


def only_row(run, store, *options):
    [row] = bench(run, store, *options)["rows"]
    return row


def assert_stretches_give_the_rate(row, begin, end):
    stretches = row["stretches"]
    edges = [edge for stretch in stretches for edge in (stretch["begin"], stretch["end"])]
    assert edges == sorted(edges)
    assert edges[1:-1:2] == edges[2::2]
    assert (edges[0], edges[-1]) == pytest.approx((begin, end))
    seconds = sum((s["end"] - s["begin"]) * s["seconds"] / s["rays"] for s in stretches)
    assert row["rays_per_second"] == pytest.approx((end - begin) / seconds)
    worst = min(stretch["rays"] / stretch["seconds"] for stretch in stretches)
    assert row["worst_rays_per_second"] == pytest.approx(worst)


@pytest.fixture(scope="module")
def store(run, tmp_path_factory):
    """So many rays that a ring of 2 MiB takes 17 segments, which set three levels apart."""
    path = tmp_path_factory.mktemp("bench") / "survey.rays"
    run("rayfeed-bench", "survey", "-o", path, "--views", 8, "--test-views", 1, "--size", "512x512")
    return path


@pytest.fixture(scope="module")
def sweep(run, store, device):
    return bench(run, store, "--device", device, "--budget", "2M,auto", "--batch", "1000,4096")


def test_there_is_a_row_for_each_budget_and_batch_size(sweep, device):
    assert sweep["device"].startswith(device)
    assert sweep["epoch_rays"] == 8 * 512 * 512
    assert [(row["budget"], row["batch_rays"], row["resident"]) for row in sweep["rows"]] == [
        ("2M", 1000, False),
        ("2M", 4096, False),
        ("auto", 1000, True),
        ("auto", 4096, True),
    ]


def test_the_figures_of_a_row_agree(sweep, device):
    for row in sweep["rows"]:
        assert_stretches_give_the_rate(row, 0, 1)
        assert 0 < row["wait_median_seconds"] <= row["wait_p99_seconds"] <= row["wait_max_seconds"]
        assert 0 <= row["background_cores"] <= row["cpu_cores"]
        assert row["background_cores_at_pace"] == pytest.approx(
            row["background_cores"] * 1e6 / row["rays_per_second"] + row["idle_cores"]
        )
        assert row["first_batch_seconds"] > 0
        assert row["ring_full_seconds"] > 0
        assert (row["read_bytes_per_ray"] == 0) == row["resident"]
        assert 0 < row["device_bytes"] <= row["budget_bytes"]
        assert row["peak_host_bytes"] > 0
        assert (row["peak_vram_bytes"] is None) == (device == "cpu")


def test_each_level_that_fills_a_segment_has_its_stretch(sweep):
    row = sweep["rows"][0]
    segment = row["segment_rays"] / sweep["epoch_rays"]
    ends = [stretch["end"] for stretch in row["stretches"]]
    assert ends == pytest.approx([1 / 16, 1 / 4, 1], abs=segment / 2)
    assert all(stretch["rays"] > 0.9 * row["segment_rays"] for stretch in row["stretches"])


def test_the_lowest_ceiling_binds(sweep):
    for row in sweep["rows"]:
        ceilings = {name: row[f"{name}_ceiling"] for name in CEILINGS if row[f"{name}_ceiling"]}
        assert row["binding_ceiling"] == min(ceilings, key=ceilings.get)
        assert row["ceiling_share"] * min(ceilings.values()) == pytest.approx(
            row["rays_per_second"]
        )
        if row["resident"]:
            assert list(ceilings) == ["kernel"]
        else:
            assert ceilings["disk"] * row["read_bytes_per_ray"] == pytest.approx(
                row["disk_bytes_per_second"]
            )
            assert "zstd" in ceilings
            assert "decode" not in ceilings


@pytest.fixture(scope="module")
def jpeg_store(run, tmp_path_factory):
    path = tmp_path_factory.mktemp("bench") / "jpeg.rays"
    sizes = "--views", 8, "--test-views", 0, "--size", "512x512"
    run("rayfeed-bench", "survey", "-o", path, *sizes, "--jpeg", 92)
    return path


@pytest.mark.heavy
def test_decoding_is_a_ceiling_of_jpeg_stores(run, jpeg_store, device):
    options = ["--device", device, "--budget", "4M,auto", "--batch", 4096]
    report = bench(run, jpeg_store, *options)
    streamed, resident = report["rows"]
    plan = json.loads(run("rayfeed", "plan", jpeg_store, "--budget", "4M", "--json").stdout)
    pixels_per_ray = plan["epoch_decoded_pixels"] / plan["epoch_rays"]
    assert streamed["decoded_pixels_per_ray"] == pytest.approx(pixels_per_ray)
    assert streamed["decode_ceiling"] * pixels_per_ray == pytest.approx(
        report["decoded_pixels_per_second"]
    )
    ceilings = {n: streamed[f"{n}_ceiling"] for n in CEILINGS if streamed[f"{n}_ceiling"]}
    assert streamed["binding_ceiling"] == min(ceilings, key=ceilings.get)
    assert "zstd" not in ceilings
    assert (resident["decode_ceiling"], resident["binding_ceiling"]) == (None, "kernel")


def test_a_part_of_an_epoch_has_no_ceiling_for_decoding(run, jpeg_store):
    row = only_row(run, jpeg_store, "--budget", "4M", "--batch", 4096, "--end", "10%")
    assert (row["decoded_pixels_per_ray"], row["decode_ceiling"]) == (None, None)


def test_the_disk_is_timed_in_the_way_that_the_stream_reads(run, store):
    report = bench(run, store, *SMALL_RING, "--io", "pread", "--buffered")
    assert (report["io"], report["direct"]) == ("pread", False)
    assert report["rows"][0]["disk_bytes_per_second"] > 0


@pytest.mark.parametrize(
    ("options", "begin", "end"),
    [
        (["--whole"], 0, 1),
        (["--whole", "--end", "30%"], 0, 0.3),
        (["--whole", "--start", "50%", "--end", "70%"], 0.5, 0.7),
    ],
)
@pytest.mark.heavy
def test_a_whole_run_takes_every_batch_of_its_range(run, store, options, begin, end):
    report = bench(run, store, *SMALL_RING, "--only", "rate", *options)
    [row] = report["rows"]
    assert report["method"] == "whole"
    assert_stretches_give_the_rate(row, begin, end)
    rays = sum(stretch["rays"] for stretch in row["stretches"])
    assert rays == (end - begin) * report["epoch_rays"] // 4096 * 4096
    assert row["stretches"][0]["seconds"] >= row["first_batch_seconds"]


@pytest.mark.parametrize(
    ("options", "begin", "end"),
    [(["--end", "10%"], 0, 0.1), (["--start", "10%"], 0.1, 1), (["--start", "99.9%"], 0.999, 1)],
)
def test_samples_stand_for_just_their_range(run, store, options, begin, end):
    row = only_row(run, store, *SMALL_RING, "--only", "rate", *options)
    assert_stretches_give_the_rate(row, begin, end)


@pytest.mark.parametrize(
    ("option", "limit", "cost"),
    [("--max-reads", 2000, "reads_per_ray"), ("--max-read-bytes", 40 * MIB, "read_bytes_per_ray")],
)
@pytest.mark.heavy
def test_a_throttle_bounds_the_rate(run, store, option, limit, cost):
    row = only_row(run, store, *SMALL_RING, "--whole", option, limit)
    assert row["throttle_ceiling"] == pytest.approx(limit / row[cost])
    # The last reads are counted as they start, before the throttle has made up for them.
    assert row["rays_per_second"] <= 1.1 * row["throttle_ceiling"]


@pytest.mark.heavy
def test_samples_see_the_reads_of_a_whole_epoch(run, store):
    options = [*SMALL_RING, "--only", "rate", "--max-reads", 2000, "--threads", 1]
    sampled = only_row(run, store, *options, "--seconds", 0.2)
    whole = only_row(run, store, *options, "--whole")
    assert sampled["read_bytes_per_ray"] == pytest.approx(whole["read_bytes_per_ray"], rel=0.35)


@pytest.mark.heavy
def test_a_pace_bounds_the_rate_and_chooses_the_smallest_budget(run, store):
    report = bench(run, store, "--budget", "4M,2M,auto", "--batch", 100, "--step-seconds", 0.1)
    for row in report["rows"]:
        assert 0 < row["paced_rays_per_second"] <= row["pace_rays_per_second"] == 1000
        assert 0 < row["paced_wait_median_seconds"] <= row["paced_wait_max_seconds"]
    assert report["recommendation"]["budget_bytes"] == 2 * MIB
    assert "keeps up is 2.0 MiB" in report["recommendation"]["text"]


def test_no_budget_is_recommended_for_an_impossible_pace(run, store):
    report = bench(run, store, *SMALL_RING, "--only", "rate", "--step-seconds", "0.000000001")
    assert report["rows"][0]["keeps_up"] is False
    assert report["recommendation"]["budget_bytes"] is None


def test_data_that_does_not_come_gives_a_warning_and_no_figures(run, store):
    options = [
        *SMALL_RING,
        "--max-reads",
        1,
        "--patience",
        0.05,
        "--start",
        "50%",
        "--step-seconds",
        0.01,
    ]
    result = run("rayfeed-bench", store, "--json", "--seconds", 0.01, *options)
    [row] = json.loads(result.stdout)["rows"]
    assert "raise --patience" in result.stderr
    for key in "first_batch_seconds", "rays_per_second", "idle_cores", "paced_rays_per_second":
        assert row[key] is None


@pytest.mark.parametrize(
    ("part", "measured"),
    [("first", []), ("rate", ["rays_per_second"]), ("full", ["ring_full_seconds"])],
)
def test_parts_are_selectable(run, store, part, measured):
    row = only_row(run, store, *SMALL_RING, "--only", part)
    keys = ["first_batch_seconds", "rays_per_second", "ring_full_seconds", "binding_ceiling"]
    assert [key for key in keys if row[key] is not None] == ["first_batch_seconds", *measured]


@pytest.mark.heavy
def test_a_batch_larger_than_the_ring_has_no_ring_full_figure(run, store, device):
    row = only_row(run, store, "--device", device, "--budget", "2M", "--batch", 300000)
    assert (row["ring_full_seconds"], row["kernel_ceiling"]) == (None, None)
    assert_stretches_give_the_rate(row, 0, 1)


def test_memory_is_taken_only_from_a_gpu(run, store, device):
    options = ["--device", device, "--take-vram", "64M", "--only", "first", *SMALL_RING]
    if device == "cpu":
        assert "needs a GPU" in run("rayfeed-bench", store, *options, status=1).stderr
    else:
        assert bench(run, store, *options)["taken_bytes"] == 64 * MIB


def test_the_default_sweep_skips_budgets_past_a_resident_one(run, mixed_capture, tmp_path):
    text = run("rayfeed-bench", mixed_capture.store, "--seconds", 0.01, "-o", tmp_path / "a").stdout
    rows = json.loads((tmp_path / "a.json").read_text())["rows"]
    assert [row["budget"] for row in rows] == ["8M"] * 3 + ["auto"] * 3
    assert [row["batch_rays"] for row in rows] == [4096, 65536, 1048576] * 2
    assert text.count("8.0 MiB*") == 3
    assert "* All rays fit this budget" in text


def test_the_advice_comes_first_and_one_table_follows(run, store):
    options = ["--budget", "4M,2M", "--batch", 100, "--seconds", 0.01, "--step-seconds", 0.1]
    advice, reason, *_ = run("rayfeed-bench", store, *options, "--only", "rate").stdout.splitlines()
    assert advice == "Use a budget of 2M."
    assert reason.startswith("For a trainer that takes 1,000 rays/s in batches of 100")
    assert run("rayfeed-bench", store, *SMALL_RING, "--seconds", 0.01).stdout.count("Budget") == 1


@pytest.mark.parametrize("details", [["--details"], ["--only", "ceilings"]], ids=" ".join)
def test_details_show_the_figures_of_the_json(run, store, tmp_path, details):
    options = [*SMALL_RING, "--seconds", 0.01, "--device", "cpu", "-o", tmp_path / "a", *details]
    lines = run("rayfeed-bench", store, *options).stdout.splitlines()
    speed, _waits, cost, stages = (line.split()[3:] for line in lines if "2.0 MiB  " in line)
    [row] = json.loads((tmp_path / "a.json").read_text())["rows"]
    shown = [float(cell.replace("M", "e6")) for cell in (*speed[:2], cost[0], stages[0])]
    keys = "rays_per_second", "worst_rays_per_second", "read_bytes_per_ray", "disk_ceiling"
    assert shown == pytest.approx([row[key] for key in keys], rel=0.01)


def test_the_csv_holds_the_rows_of_the_json(run, store, tmp_path):
    options = [*SMALL_RING, "--seconds", 0.01, "--csv", "-o", tmp_path / "a"]
    text = run("rayfeed-bench", store, *options).stdout
    assert (tmp_path / "a.csv").read_text() == text
    [line] = csv.DictReader(text.splitlines())
    [row] = json.loads((tmp_path / "a.json").read_text())["rows"]
    del row["stretches"]
    assert list(line) == list(row)
    for key, value in row.items():
        assert value == (line[key] if isinstance(value, str) else json.loads(line[key] or "null"))


@pytest.mark.parametrize("options", [[], ["--with-rays"]])
def test_views_are_counted_whole(run, store, device, options):
    command = ["views", store, "--json", "--seconds", 0.05, "--device", device, *options]
    report = json.loads(run("rayfeed-bench", *command).stdout)
    assert report["pixels"] == report["views"] * 512 * 512 > 0
    assert report["views_per_second"] == pytest.approx(report["views"] / report["seconds"])
    assert report["pixels_per_cpu_second"] == pytest.approx(
        report["pixels"] / report["cpu_seconds"]
    )
    assert report["background_cpu_seconds"] <= report["cpu_seconds"]


def test_views_of_mixed_sizes_are_reported_as_text(run, mixed_capture):
    assert "views/s" in run("rayfeed-bench", "views", mixed_capture.store, "--seconds", 0.01).stdout


BAD_VALUES = {
    "--batch": ["", "0", "1,", ",1", "1,,2", "4k", ",".join(["1"] * 17)],
    "--budget": ["8M,", "8M,most", "0"],
    "--only": ["rate,disk"],
    "--end": ["2", "0%", "101%"],
    "--start": ["100%", "0.5"],
    "--max-read-bytes": ["5%"],
}


@pytest.mark.parametrize(
    ("option", "value"), [(option, value) for option in BAD_VALUES for value in BAD_VALUES[option]]
)
def test_bad_values_are_refused(run, option, value):
    assert f"{option} takes" in run("rayfeed-bench", "a.rays", option, value, status=2).stderr


@pytest.mark.parametrize("options", [["--end", "20%", "--start", "50%"], ["--json", "--csv"]])
def test_contradictions_are_refused(run, options):
    assert options[0] in run("rayfeed-bench", "a.rays", *options, status=2).stderr


def test_a_budget_that_is_too_small_is_named(run, store):
    assert "too small" in run("rayfeed-bench", store, "--budget", "8M,1K", status=1).stderr


def test_a_name_that_cannot_be_written_is_refused_before_the_sweep(run, store, tmp_path):
    result = run("rayfeed-bench", store, "-o", tmp_path / "missing" / "a", status=1)
    assert "make its folder first" in result.stderr
    assert not result.stdout


def test_a_failed_sweep_leaves_earlier_results(run, store, tmp_path):
    (tmp_path / "a.json").write_text("earlier")
    run("rayfeed-bench", store, "--budget", "1K", "-o", tmp_path / "a", status=1)
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.json": "earlier"}


def test_a_missing_store_is_named(run, tmp_path):
    assert "missing.rays" in run("rayfeed-bench", tmp_path / "missing.rays", status=1).stderr


def compare_masks(bin_dir, *options):
    script = Path(__file__).resolve().parents[2] / "bench" / "masked_vs_unmasked.py"
    command = [sys.executable, script, "--bin", bin_dir, "--rounds", "1"]
    return subprocess.run([*command, *options], capture_output=True, text=True, check=False)


@pytest.mark.heavy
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
