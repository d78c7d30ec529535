"""What streams read, and that their plans say so."""

import numpy as np
import pytest
import rayfeed
from golden_files import open_stream
from jpeg_pictures import jpeg_file


def write_noise(path, count, width, height):
    noise = np.random.default_rng(0).integers(0, 256, (height, width, 1), np.uint8)
    file = jpeg_file({"color": noise, "jpeg": {"quality": 90}})
    with rayfeed.Writer(path) as writer:
        for _ in range(count):
            writer.add_jpeg(file, rayfeed.Camera(width, height, 900, 900, width / 2, height / 2))
    return path


def reads_of_an_epoch(store, **options):
    """What was read, and planned. It stops when the threads have just reached the epoch's end."""
    options = {"buffered": True, "fields": ["image"], "batch_size": 1 << 14, **options}
    # Most neighbours of one rank's tiles are outside its window, as in a large capture.
    options |= {"rank": 1, "world_size": 4}
    with open_stream(rayfeed.RayStream, store, **options) as stream:
        plan = stream.plan
        assert not plan.reads_once
        while stream.position < plan.epoch_rays - plan.segment_rays - stream.batch_size:
            stream.next()
        return stream.stats.read_bytes, plan.epoch_read_bytes


def assert_patches_read_little(store, sizes, budget):
    of_rays, _ = reads_of_an_epoch(store, budget=budget)
    for size in sizes:
        found, planned = reads_of_an_epoch(store, budget=budget, patch_size=size)
        assert found <= 2 * of_rays
        assert 0.7 < found / planned < 1.25


def test_patches_read_at_most_twice_what_rays_do(tmp_path):
    store = write_noise(tmp_path / "strips.rays", 60, 256 * 20, 8)
    assert_patches_read_little(store, [2], "3M")


@pytest.mark.scale
def test_that_holds_where_every_tile_has_three_neighbours(tmp_path):
    store = write_noise(tmp_path / "squares.rays", 4, 4096, 4096)
    assert_patches_read_little(store, [4, 16, 64], "24M")


@pytest.fixture(scope="module")
def large_views(tmp_path_factory):
    return write_noise(tmp_path_factory.mktemp("reads") / "views.rays", 12, 1500, 1100)


@pytest.mark.parametrize(
    "options",
    [
        {"crop": 64},
        {"crop": (700, 30), "rank": 1, "world_size": 2},
        {"crop": 100, "downscale": 3},
        {"crop": 50, "size": (700, 500)},
        {"size": (150, 110)},
    ],
    ids=str,
)
def test_the_plan_of_views_counts_only_the_tiles_that_they_need(large_views, options):
    with open_stream(
        rayfeed.ViewStream, large_views, budget="6M", buffered=True, **options
    ) as views:
        plan, epochs = views.plan, 20 if "crop" in options else 1
        assert not plan.reads_once
        for _ in range(epochs * plan.epoch_rays):
            views.next()
        found = views.stats.read_bytes / epochs
    assert 0.7 < found / plan.epoch_read_bytes < 1.45


@pytest.fixture(scope="module")
def row_of_views(tmp_path_factory):
    """Cameras at x = 0, 1, 2 and so on. Each sees less than one unit of the plane z = 1."""
    path = tmp_path_factory.mktemp("reads") / "row.rays"
    random = np.random.default_rng(1)
    with rayfeed.Writer(path) as writer:
        for x in range(400):
            noise = random.integers(96, 128, (64, 64, 3), np.uint8)
            pose = np.column_stack([np.eye(3), [x, 0, 0]])
            camera = rayfeed.Camera(64, 64, 900, 900, 32, 32, pose)
            writer.add_jpeg(jpeg_file({"color": noise, "jpeg": {"quality": 60}}), camera)
    return path


@pytest.mark.parametrize("kept", [2, 7, 25, 30, 99, 100, 200])
def test_a_region_reads_in_proportion_to_what_it_keeps(row_of_views, kept):
    found = []
    for region in None, (-0.5, -1, 1, kept - 0.5, 1, 2):
        options = {"region": region, "budget": "32M", "buffered": True}
        with open_stream(rayfeed.RayStream, row_of_views, **options) as stream:
            stream.next(stream.plan.epoch_rays)
            found.append(stream.stats.read_bytes / stream.plan.image_count)
    assert stream.images == list(range(kept))
    assert found[1] < 1.7 * found[0]
