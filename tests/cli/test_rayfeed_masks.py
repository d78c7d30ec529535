"""Masks and depth, from their files through to the batch."""

import json

import numpy as np
import pytest
from small_capture import View

HEIGHT, WIDTH = 520, 700
DEPTH_SCALES = {"a.png": 0.001, "b.png": 2.5}


@pytest.fixture(scope="module")
def capture(pack_views):
    """Masks of every kind, and more usable rays than a ring of 8 MiB holds."""
    random = np.random.default_rng(0)
    rows, columns = np.indices((HEIGHT, WIDTH))
    known = random.random(rows.shape) < 0.8
    floats = np.where(known, random.uniform(0.1, 9, rows.shape), np.nan).astype("f4")
    planes = {
        "a.png": {"mask": columns > 350, "depth": (rows * 100 + 1).astype("u2") * known},
        "b.png": {
            "mask": random.random(rows.shape) < 0.5,
            "depth": floats,
            "keys": {"depth_unit_scale_factor": DEPTH_SCALES["b.png"]},
        },
        "c.png": {"mask": (rows == 301) & (columns == 699)},
        "d.png": {"mask": rows < 0},
        "e.png": {"mask": rows % 2 == 1, "channels": 4},  # nothing on any coarse lattice
        "f.png": {},
    }
    return pack_views([View(name, WIDTH, HEIGHT, **rest) for name, rest in planes.items()])


@pytest.fixture
def sample(run, capture, device, tmp_path):
    def sample_rays(count, *options):
        output = tmp_path / "rays.npy"
        run(
            "rayfeed",
            "sample",
            capture.store,
            "-n",
            count,
            "-o",
            output,
            "--device",
            device,
            *options,
        )
        return np.load(output)

    return sample_rays


def usable_pixels(capture):
    return np.stack([view.usable() for view in capture.views])


def places(rays):
    return rays["image"], rays["y"], rays["x"]


def times_seen(rays, shape):
    return np.bincount(np.ravel_multi_index(places(rays), shape), minlength=np.prod(shape)).reshape(
        shape
    )


@pytest.mark.parametrize(("budget", "resident"), [("8M", False), ("64M", True)])
def test_full_batches_hold_each_usable_pixel_once_an_epoch(run, capture, sample, budget, resident):
    usable = usable_pixels(capture)
    plan = json.loads(run("rayfeed", "plan", capture.store, "--json", "--budget", budget).stdout)
    assert (plan["epoch_rays"], plan["resident"]) == (usable.sum(), resident)
    rays = sample(2 * usable.sum(), "--budget", budget, "--batch", 4099)
    for epoch in np.split(rays, 2):
        assert np.array_equal(times_seen(epoch, usable.shape), usable)
    colors = np.stack([view.rgba() for view in capture.views])
    assert np.allclose(rays["rgba"], colors[places(rays)], rtol=0, atol=1e-7)


def test_ranks_share_the_usable_pixels(capture, sample):
    usable = usable_pixels(capture)
    options = ["--budget", "6M", "--world", 2]
    shares = [sample(usable.sum() // 2, *options, "--rank", rank) for rank in range(2)]
    seen = times_seen(np.concatenate(shares), usable.shape)
    assert np.all(seen <= usable)


@pytest.mark.heavy
def test_disregarding_the_mask_gives_every_pixel(run, capture, sample):
    count = capture.pixel_count()
    rays = sample(count, "--budget", "8M", "--disregard-mask")
    assert np.all(times_seen(rays, usable_pixels(capture).shape) == 1)
    colors = np.stack([view.rgba() for view in capture.views])
    assert np.allclose(rays["rgba"], colors[places(rays)], rtol=0, atol=1e-7)
    for *command, extra in (["rayfeed", "plan", []], ["rayfeed-bench", ["--seconds", 0.01]]):
        report = run(*command, capture.store, "--json", "--disregard-mask", *extra).stdout
        assert json.loads(report)["epoch_rays"] == count


def test_depth_is_in_scene_units_with_0_for_unknown(capture, sample):
    expected = np.zeros(usable_pixels(capture).shape)
    for index, view in enumerate(capture.views):
        if view.depth is not None:
            expected[index] = np.nan_to_num(view.depth) * DEPTH_SCALES[view.name]
    rays = sample(300_000, "--budget", "8M", "--depth")
    assert np.allclose(rays["depth"], expected[places(rays)], rtol=1e-6, atol=0)

    plain = sample(300_000, "--budget", "8M")
    assert rays.dtype.descr == [*plain.dtype.descr, ("depth", "<f4")]
    assert all(np.array_equal(rays[name], plain[name]) for name in plain.dtype.names)


def test_info_counts_masks_depth_and_usable_pixels(run, capture):
    text = run("rayfeed", "info", capture.store).stdout
    lines = dict(line.split(maxsplit=1) for line in text.splitlines())
    usable = usable_pixels(capture)
    assert lines["masks"] == "in 5 images"
    assert lines["depth"] == "u16 (1), f32 (1), none (4)"
    assert lines["pixels"].endswith(f"of which {usable.sum():,} ({usable.mean():.1%}) are usable")
