"""packimages as a command: usage, output, threads, and what it leaves on disk."""

import contextlib
import json
import os
import pty
import re
import subprocess
import time

import datasets as ds
import numpy as np
import pytest


def write_long_dataset(folder, count):
    """Many links to one image, which make much work out of little disk."""
    ds.write_file(folder / "image.png", ds.png_bytes(np.zeros((1000, 1000, 3), np.uint8)))
    names = [f"{i}.png" for i in range(count)]
    for name in names:
        (folder / name).symlink_to("image.png")
    ds.write_transforms_for_files(folder, names)


@pytest.mark.parametrize(
    "arguments",
    [
        "",
        "dataset",
        "-o store",
        "dataset -o store --splits test.txt --test-every 8",
        "dataset -o store --threads 0",
        "dataset -o store --threads 99999",
        "dataset -o store --test-every eight",
        "dataset -o store --colour",
        "dataset -o store --format llff --model 0",
    ],
)
def test_bad_usage(run, tmp_path, arguments):
    assert "--help" in run("packimages", *arguments.split(), status=2, cwd=tmp_path).stderr


def test_help_and_version(run):
    assert "--test-every N" in run("packimages", "--help").stdout
    assert re.search(r"\d+\.\d+\.\d+", run("packimages", "--version").stdout)


def test_what_is_no_dataset(packer, tmp_path):
    (tmp_path / "notes.md").touch()
    assert "No such file" in packer.refusal(tmp_path / "absent")
    assert "has no transforms.json" in packer.refusal(tmp_path)
    assert "not a supported pose file" in packer.refusal(tmp_path / "notes.md")


def test_summary_and_no_progress_in_a_pipe(packer, tmp_path):
    ds.write_transforms(tmp_path, ds.make_views(9))
    result = packer.pack(tmp_path, "--test-every", 8)
    assert result.stderr == ""
    assert "9: 7 train, 2 test" in result.stdout
    assert "3,456" in result.stdout
    assert packer.column("split") == ["test", *["train"] * 7, "test"]


def test_progress_on_a_terminal(packer, tmp_path):
    ds.write_transforms(tmp_path, ds.make_views(4))
    screen, terminal = pty.openpty()
    packer.pack(tmp_path, stderr=terminal)
    os.close(terminal)
    shown = b""
    with contextlib.suppress(OSError), open(screen, "rb", buffering=0) as file:
        while text := file.read(4096):
            shown += text
    assert re.search(rb"packing: 1 of 4 images, 25%, 0:00:\d\d left", shown)
    assert shown.endswith(b"\r\x1b[K")


def test_a_long_list_of_problems_is_cut_short(packer, tmp_path):
    views = ds.make_views(31)
    ds.write_transforms(tmp_path, views)
    for view in views[1:]:
        (tmp_path / view.name).unlink()
    message = packer.refusal(tmp_path)
    assert message.count("no such image") == 20
    assert "and 10 more" in message
    assert not list(tmp_path.glob("packed.rays*"))


def test_same_bytes_at_any_thread_count_and_place(packer, tmp_path):
    sizes = np.random.default_rng(0).integers(1, 300, (20, 2)).tolist()
    views = [ds.make_view(f"{i}.png", *size) for i, size in enumerate(sizes)]
    stores = set()
    for threads in (1, 2, 7, 64):
        folder = tmp_path / str(threads)
        ds.write_transforms(folder, views, w=None, h=None, cx=None, cy=None)
        stores.add(packer.bytes_of(folder, "--threads", threads))
    assert len(stores) == 1


@pytest.mark.heavy
@pytest.mark.scale
def test_memory_does_not_grow_with_the_images(bin_dir, tmp_path):
    def peak_bytes(count):
        folder = tmp_path / str(count)
        write_long_dataset(folder, count)
        command = [bin_dir / "packimages", folder, "-o", folder / "store", "--threads", "2"]
        # A child's peak counts the process it was forked from, so watch its own instead.
        peak_kib = 0
        no_quarantine = ds.with_asan_option("quarantine_size_mb=0")
        with subprocess.Popen(command, stdout=subprocess.DEVNULL, env=no_quarantine) as process:
            while process.poll() is None:
                with open(f"/proc/{process.pid}/status") as status:
                    found = re.findall(r"VmHWM:\s*(\d+)", status.read())
                peak_kib = max([peak_kib, *map(int, found)])
                time.sleep(0.002)
        assert process.returncode == 0
        return peak_kib * 1024

    added_pixel_bytes = 60 * 3_000_000
    assert peak_bytes(70) - peak_bytes(10) < added_pixel_bytes / 4


def test_very_large_images_get_a_hint(packer, tmp_path):
    ds.write_transforms(tmp_path, [ds.make_view("wide.png", 8000, 4)])
    assert "--downscale 4" in packer.pack(tmp_path).stdout
    assert "--downscale 4" in packer.pack(tmp_path, "--downscale", 2).stdout
    assert "hint" not in packer.pack(tmp_path, "--downscale", 4).stdout


def test_a_dry_run_estimates_the_size_and_writes_nothing(run, packer, tmp_path):
    ds.write_transforms(tmp_path, ds.make_views(40, width=100, height=80))
    before = set(tmp_path.rglob("*"))
    summary = packer.pack(tmp_path, "--dry-run").stdout
    assert set(tmp_path.rglob("*")) == before
    assert re.search(r"disk +[\d.]+ .iB free", summary)
    estimate = float(re.search(r"([\d.]+) bytes a pixel; the source files take", summary)[1])
    assert estimate == pytest.approx(len(packer.bytes_of(tmp_path)) / (40 * 100 * 80), rel=0.05)

    (tmp_path / "images/7.png").unlink()
    assert "7.png" in run("packimages", tmp_path, "--dry-run", status=1).stderr


@pytest.mark.heavy
@pytest.mark.scale
def test_a_hundred_thousand_images(packer, tmp_path):
    ds.write_file(tmp_path / "0/0.png", ds.png_bytes(ds.noise(3, 2)))
    for i in range(1, 400):
        (tmp_path / f"0/{i}.png").symlink_to("0.png")
    for i in range(1, 250):
        (tmp_path / str(i)).symlink_to("0")
    pose = np.eye(4, dtype=int).tolist()
    names = [f"{folder}/{i}.png" for folder in range(250) for i in range(400)]
    frames = [{"file_path": name, "transform_matrix": pose} for name in names]
    ds.write_file(tmp_path / "transforms.json", json.dumps({"camera_angle_x": 1, "frames": frames}))
    assert "100,000 train" in packer.pack(tmp_path).stdout
    rays = packer.rays(20_000)
    assert rays["image"].max() > 99_000
    expected = ds.as_rgba(ds.noise(3, 2))[rays["y"], rays["x"]]
    np.testing.assert_allclose(rays["rgba"], expected, rtol=0, atol=1e-6)


@pytest.mark.scale
def test_images_with_masks_take_time_that_grows_linearly(packer, tmp_path):
    def processor_seconds(takes):
        scene, names = tmp_path / str(takes), [f"{i}.png" for i in range(50)]
        for folder in ("images", "masks", "priors/depth"):
            for name in names:
                ds.write_mask(tmp_path / "take" / folder / name, np.ones((2, 2), bool))
        scene.mkdir()
        for take in range(takes):
            (scene / str(take)).symlink_to(tmp_path / "take")
        pose = {"transform_matrix": np.eye(4, dtype=int).tolist()}
        frames = [
            pose | {"file_path": f"{take}/images/{name}", "mask_path": f"{take}/masks/{name}"}
            for take in range(takes)
            for name in names
        ]
        ds.write_json(scene / "transforms.json", frames, camera_angle_x=1)
        before = os.times()
        result = packer.pack(scene)
        after = os.times()
        assert f"{len(frames):,} masks" in result.stdout
        assert "priors/depth is not used" in result.stderr
        return sum(after[2:4]) - sum(before[2:4])

    assert processor_seconds(2000) < 3 * 10 * processor_seconds(200)


@pytest.mark.heavy
@pytest.mark.scale
def test_a_hundred_megapixels(packer, tmp_path):
    rows, columns = np.ogrid[:8_000, :12_500]
    pixels = (rows // 32).astype(np.uint8) + (columns // 50).astype(np.uint8)
    ds.write_file(tmp_path / "a.png", ds.png_bytes(pixels[..., None]))
    ds.write_transforms_for_files(tmp_path, ["a.png"])
    assert "100,000,000" in packer.pack(tmp_path).stdout
    rays = packer.rays(50_000)
    np.testing.assert_allclose(255 * rays["rgba"][:, 0], pixels[rays["y"], rays["x"]], atol=1e-3)


def test_a_file_that_is_no_store_is_not_replaced(run, tmp_path):
    ds.write_transforms(tmp_path, ds.make_views(1))
    path = tmp_path / "transforms.json"
    before = path.read_bytes()
    assert "transforms.json" in run("packimages", tmp_path, "-o", path, status=1).stderr
    assert path.read_bytes() == before
