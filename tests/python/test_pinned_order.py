"""The order of version 1, as literals. Saved checkpoints count on it, so these never change.

Another order needs a new version, and this one stays for the checkpoints that name it.
"""

import hashlib

import numpy as np
import pytest
import rayfeed
from golden_files import GOLDEN, ON_CPU, open_stream, write_store
from known_stores import host, places

TILES = GOLDEN / "tiles.rays"

# For each stream: its options, its first ray as (image, x, y), and a digest of 2.25 epochs.
RAYS = {
    "resident": ({"budget": "16M"}, (4, 433, 227), "dd229a4ea02817f1"),
    "resident, another seed": (
        {"budget": "16M", "seed": 2**64 - 1},
        (3, 14816, 3),
        "780cb5641e1af095",
    ),
    "streamed": ({"budget": "8M"}, (0, 212, 474), "09ada6fd52cd0422"),
    "thinly sliced": ({"budget": "2M", "seed": 1}, (3, 8636, 13), "10008867efa0d9cf"),
    "rank 0 of 3, sliced": (
        {"budget": "2M", "rank": 0, "world_size": 3},
        (4, 371, 195),
        "840ba4bc9a5a8445",
    ),
    "rank 1 of 3, resident": (
        {"budget": "4M", "rank": 1, "world_size": 3},
        (3, 7887, 23),
        "f00fc25d8a7e60a4",
    ),
    "rank 2 of 3, sliced": (
        {"budget": "2M", "rank": 2, "world_size": 3},
        (3, 1789, 22),
        "3492a9322588e1bb",
    ),
    "rank 700 of 1000": (
        {"budget": "2M", "rank": 700, "world_size": 1000},
        (0, 449, 237),
        "e63449f709a99b91",
    ),
    "all splits": ({"budget": "4M", "split": "all"}, (0, 246, 18), "97a5126ac2fedc5e"),
    "masks": ({"budget": "2M", "images": [1, 4]}, (1, 60, 200), "71619509b21a32e5"),
    "masks disregarded": (
        {"budget": "2M", "images": [4, 1], "disregard_mask": True},
        (4, 39, 127),
        "fff9773d45ed660c",
    ),
    "too few tiles for pages": (
        {"budget": "2M", "images": [1, 6]},
        (1, 244, 220),
        "2706936f86c32cf6",
    ),
    "just enough tiles for pages": (
        {"budget": "2M", "images": [4]},
        (4, 113, 229),
        "837abc25917d1db6",
    ),
    "patches": ({"budget": "2M", "patch_size": 4}, (0, 85, 275), "303bdcf1dd461ea8"),
    "odd patches of a rank": (
        {"budget": "8M", "patch_size": 7, "batch_size": 49, "rank": 1, "world_size": 2},
        (3, 13902, 26),
        "0468343ca15d9d01",
    ),
}

# Likewise, with the first view as (image, rect), and 20 views.
VIEWS = {
    "whole": ({}, (4, (0, 0, 513, 300)), "26dc6da95c7fbc39"),
    "in order": (
        {"shuffle": False, "split": "all", "rank": 1, "world_size": 2},
        (1, (0, 0, 300, 270)),
        "3b26a39176d58b9d",
    ),
    "of a rank": (
        {"seed": 3, "split": "all", "rank": 2, "world_size": 3},
        (6, (0, 0, 33, 47)),
        "60c938277b4ad97c",
    ),
    "crops": ({"crop": (50, 30), "seed": 4}, (1, (1, 142, 50, 30)), "0086b45e7e425183"),
    "downscaled crops of a rank": (
        {"crop": 9, "downscale": 3, "rank": 1, "world_size": 2},
        (0, (79, 63, 9, 9)),
        "30e19cc953dbf252",
    ),
}


def digest(*arrays):
    rows = np.column_stack([host(array) for array in arrays]).astype("<u4")
    return hashlib.sha256(rows.tobytes()).hexdigest()[:16]


@pytest.fixture
def on_device(device):
    return {"device": device, "arrays": "dlpack", "order_version": 1}


@pytest.mark.parametrize("name", RAYS)
def test_rays(name, on_device):
    options, *pinned = RAYS[name]
    with open_stream(rayfeed.RayStream, TILES, **options, **on_device) as stream:
        group = stream.patch_size**2
        first, rest = (
            stream.next(group),
            stream.next(stream.plan.epoch_rays // group * 9 // 4 * group),
        )
        assert [places(first)[0], digest(rest.image, rest.pixel)] == pinned


@pytest.mark.parametrize("name", VIEWS)
def test_views(name, on_device):
    options, *pinned = VIEWS[name]
    with open_stream(rayfeed.ViewStream, TILES, **options, **on_device) as stream:
        views = [(view.image, view.rect) for view, _ in zip(stream, range(20))]
    assert [views[0], digest(*map(np.array, zip(*views)))] == pinned


@pytest.mark.parametrize(
    ("kind", "options", "version"),
    [
        (rayfeed.RayStream, {}, 1),
        (rayfeed.RayStream, {"patch_size": 4}, 2),
        (rayfeed.ViewStream, {}, 2),
    ],
)
def test_only_single_rays_from_a_released_store_default_to_it(kind, options, version):
    with open_stream(kind, TILES, **options) as stream:
        assert stream.plan.order_version == version


@pytest.fixture(scope="module")
def many_tiles(tmp_path_factory):
    """Over 1,024 tiles. Only then does level 0 have two pages, and a segment's size cap a visit."""
    camera = rayfeed.Camera(2048, 2048, 2000, 2000, 1024, 1024)
    pictures = ({"color": np.full((2048, 2048), i, np.uint8), "camera": camera} for i in range(17))
    return write_store(tmp_path_factory.mktemp("many") / "many.rays", pictures)


@pytest.mark.parametrize(
    ("budget", "passes", "pinned"),
    [("2M", 520, "8e561a5b3848d9db"), ("32M", 37, "669641eaee3df493")],
)
def test_rays_of_a_large_capture(many_tiles, budget, passes, pinned, on_device):
    images, pixels = [], []
    with open_stream(rayfeed.RayStream, many_tiles, budget=budget, **on_device) as stream:
        for position in 0, 200_000, 900_000, 3_000_000, 50_000_000, 17 * 2048**2 - 500:
            stream.seek(position)
            rays = stream.next(1000)
            images.append(host(rays.image))
            pixels.append(host(rays.pixel))
        found = stream.plan.passes, digest(np.concatenate(images), np.concatenate(pixels))
    assert found == (passes, pinned)


@pytest.mark.parametrize(
    ("kind", "pinned"),
    [(rayfeed.RayStream, "3f4695a0fbbd7ad8"), (rayfeed.ViewStream, "9afb5df02554a263")],
)
def test_random_backgrounds(kind, pinned, on_device):
    options = {"background": "random", "fields": ["background"], "rank": 1, "world_size": 2}
    with open_stream(kind, TILES, **options, seed=8, **on_device) as stream:
        stream.seek(3)
        colors = host(stream.next().background).reshape(-1, 3)
    assert digest(np.rint(colors * 65535)) == pinned


def test_jitter():
    grid = rayfeed.OccupancyGrid([-20, -20, -20, 20, 20, 20], 4, **ON_CPU)
    options = {"fields": ["origin", "direction"], "seed": 9, "rank": 1, "world_size": 2}
    with open_stream(rayfeed.RayStream, TILES, **options) as stream:
        stream.seek(1000)
        _, samples = stream.march(grid, 1.0, max_rays=4, jitter=True)
    starts = samples.t_start[samples.packed_info[:, 0]]
    assert starts.tolist() == pytest.approx([0.031803, 0.092848, 0.176998, 0.733531], abs=1e-5)


def test_the_points_of_a_grid_update():
    proposed = []

    def density(points):
        proposed.append(points.copy())
        return (points[:, 0] < 3).astype(np.float32)

    grid = rayfeed.OccupancyGrid([0, 0, 0, 8, 8, 8], 8, **ON_CPU)
    for step in 0, 256:  # every cell, and then a random part
        grid.update(density, step, seed=10)
    assert digest(np.concatenate(proposed) * 16) == "f8bb0dc9789e52ae"
