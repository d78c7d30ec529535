"""The first store with layers, float colours and a world still means what it meant."""

import numpy as np
import pytest
import rayfeed
from format_layers import LayerReader, samples_under
from golden_files import open_stream
from golden_files_2 import GOLDEN_2, LAYERS, WORLD, layered, write_layered
from known_stores import host

PICTURES = layered()
FLOATS = {i: given["color"] for i, given in enumerate(PICTURES) if given["color"].dtype.kind == "f"}


@pytest.fixture(scope="module", params=["golden", "written now"])
def path(request, tmp_path_factory):
    if request.param == "golden":
        return GOLDEN_2 / "layers.rays"
    path = tmp_path_factory.mktemp("layered") / "layers.rays"
    write_layered(path)
    return path


def assert_same_bits(found, expected):
    assert (found.dtype, found.shape) == (expected.dtype, expected.shape)
    assert found.tobytes() == expected.tobytes()


def finite(color):
    return np.isfinite(color).all(axis=-1)


def test_the_format_page_is_enough_to_read_it(path):
    store = LayerReader(path)
    store.verify()
    for index, given in enumerate(PICTURES):
        for name in LAYERS:
            if name in given.get("layers", {}):
                assert_same_bits(store.layer(index, name), given["layers"][name])
            else:
                assert store.layer(index, name) is None
    for index, expected in FLOATS.items():
        color, mask, _ = store.pixels(index)
        assert_same_bits(color, expected)
        assert np.array_equal(mask, finite(expected))
        flags = 2 * (not mask.all()) + 4 * PICTURES[index]["premultiplied"]
        assert store.images[index]["flags"] == flags
    counts = {each["image"]: each["nonfinite_pixels"] for each in store.floats}
    assert counts == {index: (~finite(color)).sum() for index, color in FLOATS.items()}
    assert any(counts.values())
    assert store.world == [{"orientation": 3, "flags": 1, "to_original": WORLD["to_original"]}]


def test_only_float_colours_keep_the_first_release_out(path):
    required = {entry["type"] for entry in LayerReader(path).directory if entry["flags"] & 1}
    assert required == {*range(7), 12}


def test_the_library_reads_it(path):
    store = rayfeed.Store(path)
    store.verify()
    for index, given in enumerate(PICTURES):
        for name, expected in given.get("layers", {}).items():
            assert_same_bits(store.layer(index, name), expected)
    for index, expected in FLOATS.items():
        assert_same_bits(store.pixels(index).color, expected)
        assert store.images[index].nonfinite_pixels == (~finite(expected)).sum()
        assert store.images[index].is_premultiplied == PICTURES[index]["premultiplied"]
    assert store.orientation == WORLD["orientation"]
    assert np.array_equal(np.array(store.to_original)[:3], WORLD["to_original"])


def test_rays_have_its_layers_and_floats(path, device):
    names, images = ["normal", "mono_depth", "flow"], [0, 1, 2, 3]
    options = {"images": images, "layers": names, "fields": ["image", "pixel", "color"]}
    with open_stream(rayfeed.RayStream, path, **options, device=device, arrays="dlpack") as stream:
        rays = stream.next(stream.plan.epoch_rays)
    for index in images:
        rows = host(rays.image) == index
        x, y = host(rays.pixel)[rows].T
        height, width = PICTURES[index]["color"].shape[:2]
        for name in names:
            own = PICTURES[index]["layers"][name]
            under = samples_under(height, own.shape[0])[y], samples_under(width, own.shape[1])[x]
            assert_same_bits(host(getattr(rays, name))[rows], own[under])
        if index in FLOATS:
            assert rows.sum() == finite(FLOATS[index]).sum()
            assert_same_bits(host(rays.color)[rows], FLOATS[index][y, x, :3].astype("f4"))
