"""The first stores of the JPEG codec, and checkpoints of order 2, still mean what they meant."""

import hashlib
import struct

import numpy as np
import pytest
import rayfeed
from format_editor import sealed
from golden_files import open_stream, restore
from golden_files_2 import CHECKPOINTS_2, GOLDEN_2, jpeg_kinds, strips
from jpeg_pictures import split_alpha, with_colors, write_mixed_store
from known_stores import host
from store_checks import assert_epoch_has, assert_library_reads, assert_reader_reads

STORE = GOLDEN_2 / "jpeg.rays"

# A digest of what libjpeg-turbo 2.1.5 made of the JPEG files when the store was written.
COLORS = "4c2eb42af147b09d"

# After each checkpoint: the first ray as (image, x, y), and a digest of an epoch's worth of rays.
NEXT = {
    "rays.checkpoint": ((2, 49804, 0), "72722686da4237f5"),
    "patches.checkpoint": ((1, 59551, 3), "89561cf28892d1e7"),
}


def digest(*contents):
    return hashlib.sha256(b"".join(contents)).hexdigest()[:16]


@pytest.fixture(scope="module")
def pictures():
    """The formulas' pictures, with the pinned colours in place of those that JPEG changed."""
    store, pictures, colors = rayfeed.Store(STORE), jpeg_kinds(), []
    for index, given in enumerate(pictures):
        if "jpeg" in given:
            colors.append(split_alpha(store.pixels(index).color)[0])
            pictures[index] = with_colors(given, colors[-1])
    assert digest(*(each.tobytes() for each in colors)) == COLORS
    return pictures


def test_the_golden_files_were_not_rewritten():
    assert digest(*(path.read_bytes() for path in sorted(GOLDEN_2.iterdir()))) == "31f33bb3503902ec"


def test_images(pictures):
    assert_library_reads(STORE, pictures)


def test_the_format_page_is_enough_to_read_them(pictures):
    assert_reader_reads(STORE, pictures)


def test_an_epoch_of_rays_has_the_pixels(pictures):
    assert_epoch_has(STORE, pictures)


def test_views_have_the_pixels(pictures, device):
    store, where = rayfeed.Store(STORE), {"device": device, "arrays": "dlpack"}
    for index, given in enumerate(pictures):
        expected = split_alpha(given["color"])[0] / np.iinfo(given["color"].dtype).max
        assert np.allclose(host(store.view(index, **where).color), expected, 0, 1e-6)


@pytest.fixture(scope="module", params=["jpeg", "levels"])
def strips_store(request, tmp_path_factory):
    path = tmp_path_factory.mktemp("strips") / "strips.rays"
    return write_mixed_store(path, strips(request.param))


def rays_after(checkpoint, store, **options):
    with open_stream(rayfeed.RayStream, store, **options) as stream:
        rays = restore(stream, checkpoint).next(stream.plan.epoch_rays)
        image, pixel = host(rays.image), host(rays.pixel)
        return (image[0], *pixel[0]), digest(image.tobytes(), pixel.tobytes())


@pytest.mark.parametrize("name", CHECKPOINTS_2)
@pytest.mark.parametrize("budget", ["2M", "8M"], ids=["as saved", "larger budget"])
def test_checkpoints_resume_with_either_codec(strips_store, name, budget, device):
    options = {**CHECKPOINTS_2[name][0], "budget": budget, "device": device, "arrays": "dlpack"}
    assert rays_after((GOLDEN_2 / name).read_bytes(), strips_store, **options) == NEXT[name]


@pytest.mark.parametrize("name", CHECKPOINTS_2)
def test_a_checkpoint_names_order_2_and_order_1_would_differ(strips_store, name):
    (options, place), saved = CHECKPOINTS_2[name], (GOLDEN_2 / name).read_bytes()
    assert struct.unpack_from("<4sI16x2Q", saved) == (b"RFCP", 2, place["seed"], place["position"])
    of_order_1 = sealed(saved[:4] + struct.pack("<I", 1) + saved[8:])
    assert rays_after(of_order_1, strips_store, **options)[1] != NEXT[name][1]
