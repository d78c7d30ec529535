"""rayfeed's usage, and its commands info, verify and plan."""

import json
import re

import numpy as np
import pytest
from small_capture import View

COMMANDS = ["info", "preview", "verify", "export", "plan", "sample"]


def test_help_lists_every_command_and_each_has_its_own(run):
    overview = run("rayfeed", "--help").stdout
    for command in COMMANDS:
        assert f"\n  {command} " in overview
        assert run("rayfeed", command, "-h").stdout.startswith(f"Usage: rayfeed {command} STORE")


def test_version(run):
    assert re.fullmatch(r"rayfeed \d+\.\d+\.\d+\n", run("rayfeed", "--version").stdout)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "a command is missing"),
        ("list", "unknown command 'list'"),
        ("info", "STORE is missing"),
        ("info a b", "'b' follows"),
        ("info a --yaml", "unknown option --yaml"),
        ("info a --js", "unknown option --js; did you mean --json?"),
        ("plan a --bud 8M", "unknown option --bud; did you mean --budget?"),
        ("plan --bud=8M a", "unknown option --bud; did you mean --budget?"),
        ("info a -q", "unknown option -q"),
        ("info a --json=1", "--json takes no value"),
        ("export a", "-o DIR is missing"),
        ("preview a", "-o FILE.png is missing"),
        ("preview a -o b --views 1001", "--views takes up to 1000"),
        ("plan a --budget", "--budget needs a value"),
        ("plan a --device gpu", "cpu, cuda or cuda:N, not 'gpu'"),
        ("plan a --split training", "train, val, test or all"),
        ("plan a --threads 0", "above 0"),
        ("plan a --threads 4294967296", "a smaller number"),
        ("plan a --rank 4294967296", "whole number"),
        ("plan a --rank 2 --world 2", "--rank 2 must be below --world"),
        ("sample a -o b", "-n RAYS is missing"),
        ("sample a -n 1", "-o FILE.npy is missing"),
        ("sample a -o b -n -1", "whole number"),
        ("sample a -o b -n 1e3", "whole number"),
        ("sample a -o b -n 1 --seed 18446744073709551616", "below 2^64"),
        ("sample a -o b -n 1 --io mmap", "uring or pread"),
    ],
)
def test_bad_usage_exits_with_2_and_says_why(run, arguments, message):
    result = run("rayfeed", *arguments.split(), status=2)
    assert message in result.stderr
    assert result.stdout == ""


@pytest.mark.parametrize(
    "size", ["", "0", "-1M", "M", "64X", "64MM", "1e9", "0x10", "inf", "0%", "101%", "99999999T"]
)
def test_bad_sizes_are_refused(run, size):
    assert f"not '{size}'" in run("rayfeed", "plan", "a", "--budget", size, status=2).stderr


def test_a_budget_of_auto_is_the_default(run, mixed_capture):
    options = ["--budget", "8M", "--budget", "auto", "--json"]
    plan = json.loads(run("rayfeed", "plan", mixed_capture.store, *options).stdout)
    assert plan["budget_bytes"] >= 64 << 20


@pytest.mark.parametrize("command", COMMANDS)
@pytest.mark.parametrize(
    "content", [None, b"", b"not a store" * 999], ids=["none", "empty", "text"]
)
def test_what_is_no_store_is_named_and_nothing_is_written(run, tmp_path, command, content):
    store = tmp_path / "bad.rays"
    if content is not None:
        store.write_bytes(content)
    output = tmp_path / "output"
    options = {
        "export": ["-o", output],
        "preview": ["-o", output],
        "sample": ["-n", 1, "-o", output],
    }
    result = run("rayfeed", command, store, *options.get(command, []), status=1)
    assert str(store) in result.stderr
    assert not output.exists()


@pytest.mark.parametrize("command", [["preview"], ["sample", "-n", 1]], ids=["preview", "sample"])
def test_the_store_is_never_the_output(run, mixed_capture, tmp_path, command):
    link = tmp_path / "output"
    link.symlink_to(mixed_capture.store)
    result = run("rayfeed", *command, mixed_capture.store, "-o", link, status=2)
    assert "is the store itself" in result.stderr


def test_a_full_standard_output_is_a_failure(run, mixed_capture):
    with open("/dev/full", "w") as full:
        result = run("rayfeed", "info", mixed_capture.store, stdout=full, status=1)
    assert "cannot write to standard output" in result.stderr


def test_info_summarises(run, mixed_capture):
    text = run("rayfeed", "info", mixed_capture.store).stdout
    lines = dict(line.split(maxsplit=1) for line in text.splitlines())
    assert lines["images"] == "8"
    assert lines["splits"] == "train (5), test (2), val (1)"
    assert lines["sizes"] == "300x270 (1), 1x1 (1), 33x65 (1), 47x5 (1), others (4)"
    assert lines["pixels"] == f"{mixed_capture.pixel_count():,}"


def test_info_json_has_every_image_and_its_exact_camera(run, mixed_capture):
    info = json.loads(run("rayfeed", "info", mixed_capture.store, "--json").stdout)
    assert info["file_bytes"] == mixed_capture.store.stat().st_size
    assert info["pixel_count"] == info["usable_pixels"] == mixed_capture.pixel_count()
    assert info["scene"]["source"] == "nerfstudio"
    for image, view in zip(info["images"], mixed_capture.views, strict=True):
        for key in ("name", "width", "height", "split", "channels", "bits"):
            assert image[key] == getattr(view, key)
        camera = image["camera"]
        assert [camera[key] for key in ("fx", "fy", "cx", "cy")] == [*view.focal, *view.center]
        assert camera["distortion"] == []
        assert np.array_equal(camera["camera_to_world"], view.transform[:3] * [1, -1, -1, 1])


def test_names_stay_text_in_json(run, pack_views):
    names = ['"quoted" %s.png', "line\nbreak\x1b.png", "rénard 🦊.png"]
    store = pack_views([View(name) for name in names]).store
    images = json.loads(run("rayfeed", "info", store, "--json").stdout)["images"]
    assert [image["name"] for image in images] == names


def test_json_is_utf8_even_if_a_name_is_not(run, pack_views):
    store = pack_views([View("caf\udce9.png")]).store
    images = json.loads(run("rayfeed", "info", store, "--json").stdout)["images"]
    assert images[0]["name"] == "caf\ufffd.png"


def test_verify_accepts_a_whole_store(run, mixed_capture):
    assert ": ok (8 images" in run("rayfeed", "verify", mixed_capture.store).stdout


@pytest.mark.parametrize("threads", [1, 3])
def test_verify_names_each_damaged_image_and_no_other(run, large_capture, tmp_path, threads):
    content = bytearray(large_capture.store.read_bytes())
    for index in (1, 4):  # six images of one size make up nearly all of the file
        content[int(len(content) * (index + 0.5) / 6)] ^= 1
    store = tmp_path / "damaged.rays"
    store.write_bytes(content)
    result = run("rayfeed", "verify", store, "--threads", threads, status=1)
    assert set(re.findall(r"\d\.png", result.stderr)) == {"1.png", "4.png"}
    assert "2 of 6 images" in result.stderr
    assert result.stdout == ""


def test_verify_notices_a_flipped_bit_anywhere(run, pack_views, tmp_path):
    content = pack_views([View("a.png", 40, 40), View("b.png")]).store.read_bytes()
    store = tmp_path / "damaged.rays"
    for offset in np.linspace(0, len(content) - 1, 60, dtype=int):
        damaged = bytearray(content)
        damaged[offset] ^= 0x10
        store.write_bytes(damaged)
        assert str(store) in run("rayfeed", "verify", store, status=1).stderr


def plan(run, store, *options):
    return json.loads(run("rayfeed", "plan", store, "--json", *options).stdout)


@pytest.mark.parametrize(
    ("size", "expected"),
    [("8388608", 8 << 20), ("16384k", 16 << 20), ("64MiB", 64 << 20), ("1.5G", 3 << 29)],
)
def test_plan_reads_sizes_in_powers_of_1024(run, mixed_capture, size, expected):
    result = plan(run, mixed_capture.store, "--budget", size, "--device", "cpu")
    assert result["budget_bytes"] == expected


def test_plan_streams_in_a_small_budget_and_holds_all_in_a_large_one(run, large_capture, device):
    small = plan(run, large_capture.store, "--device", device, "--budget", "8M")
    large = plan(run, large_capture.store, "--device", device, "--budget", "25%")
    assert small["device"].startswith(device)
    assert (small["resident"], large["resident"]) == (False, True)
    assert small["epoch_rays"] == large["epoch_rays"] == large_capture.pixel_count()
    assert 2 * small["segment_rays"] * small["record_bytes"] <= small["device_bytes"] <= 8 << 20
    assert small["epoch_read_bytes"] > large["epoch_read_bytes"]
    text = run("rayfeed", "plan", large_capture.store, "--device", device, "--budget", "8M").stdout
    assert "1,200,000 rays from 6 images" in text
    assert f"up to {small['segment_rays']:,} at a time" in text


def test_plan_follows_split_and_rank(run, mixed_capture):
    shares = [
        plan(run, mixed_capture.store, "--split", "test", "--world", 2, "--rank", rank)
        for rank in range(2)
    ]
    assert sum(share["epoch_rays"] for share in shares) == mixed_capture.pixel_count("test")


def test_plan_takes_only_what_sees_a_region(run, tmp_path):
    store = tmp_path / "survey.rays"
    run("rayfeed-bench", "survey", "-o", store, "--views", 150, "--size", "16x9")
    assert 0 < plan(run, store, "--region", "-61,-61,-1e1,-60,-60.5,10")["image_count"] < 75
    result = run("rayfeed", "plan", store, "--region", "0,0,900,1,1,901", status=1)
    assert "sees the region" in result.stderr


@pytest.mark.parametrize("box", ["0,0,0,1,1", "0,0,0,1,1,1,1", "0,0,0,1,1,nan", "0,0,2,1,1,1", ""])
def test_plan_refuses_a_region_that_is_no_box(run, mixed_capture, box):
    assert (
        "--region" in run("rayfeed", "plan", mixed_capture.store, "--region", box, status=2).stderr
    )


def test_plan_refuses_a_budget_that_is_too_small(run, large_capture):
    result = run("rayfeed", "plan", large_capture.store, "--budget", "1K", status=1)
    assert "budget" in result.stderr
