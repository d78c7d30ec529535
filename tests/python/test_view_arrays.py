"""Views in each layout and type, in new arrays or the caller's own."""

import dataclasses
import pickle

import numpy as np
import pytest
import rayfeed
from known_stores import host

NUMPY = {"device": "cpu", "arrays": "numpy"}


@pytest.fixture(scope="module")
def store(small):
    return rayfeed.Store(small.path)


@pytest.mark.parametrize("dtype", ["float32", "uint8"])
@pytest.mark.parametrize("channels", ["last", "first"])
def test_layouts_and_types(small, store, where, channels, dtype):
    view = store.view(1, channels=channels, dtype=dtype, **where)
    samples = small.colors[1] if dtype == "uint8" else np.float32(small.colors[1]) / np.float32(255)
    color = samples[..., :3].transpose(2, 0, 1) if channels == "first" else samples[..., :3]
    assert host(view.color).dtype == host(view.alpha).dtype == dtype
    assert np.array_equal(host(view.color), color)
    assert np.array_equal(host(view.alpha), samples[..., 3])
    assert np.array_equal(host(view.depth), small.depths[1])


def test_out_is_filled_and_the_other_fields_are_new(store, where):
    options = {"size": (20, 10), "channels": "first", "dtype": "uint8", **where}
    expected, first = store.view(2, **options), store.view(0, **options)
    second = store.view(2, out={"color": first.color}, **options)
    assert second.color is first.color
    assert np.array_equal(host(first.color), host(expected.color))
    assert np.array_equal(host(second.alpha), host(expected.alpha))
    assert not np.array_equal(host(first.alpha), host(expected.alpha))


@pytest.mark.parametrize(
    ("out", "words"),
    [
        ({"color": np.empty((40, 30, 3), "f4")}, r"out\['color'\] has the shape .* \[30, 40, 3\]"),
        ({"color": np.empty((30, 40, 3))}, "is float64; convert it to float32"),
        ({"color": np.empty((30, 40, 4), "f4")[..., :3]}, "not contiguous"),
        ({"mask": np.frombuffer(bytes(1200), bool).reshape(30, 40)}, "read-only"),
        ({"color": [0]}, "is a list"),
        ({"origin": np.empty((30, 40, 3), "f4")}, "'origin', which is not in fields"),
        (np.empty((30, 40, 3), "f4"), "give a dict"),
    ],
)
def test_a_wrong_out_is_refused(store, out, words):
    with pytest.raises(rayfeed.ArgumentError, match=words):
        store.view(0, out=out, **NUMPY)


def test_a_tensor_elsewhere_or_with_a_gradient_is_refused(store, torch):
    for options, words in (
        ({"device": "meta"}, "is on meta"),
        ({"requires_grad": True}, "gradient"),
    ):
        with pytest.raises(rayfeed.ArgumentError, match=words):
            store.view(
                0, out={"alpha": torch.empty(30, 40, **options)}, device="cpu", arrays="torch"
            )


def test_a_camera_stands_in_for_the_stored_one(small, store, where):
    """This lens has no rays in the corners."""
    camera = dataclasses.replace(small.cameras[0], fx=20, fy=20, lens="opencv", distortion=[-0.3])
    view = store.view(0, camera=camera, **where)
    has_ray = camera.rays(fields="mask", **NUMPY).mask
    assert (view.camera.fx, view.camera.distortion) == (20, (-0.3,))
    assert np.array_equal(host(view.mask), small.masks[0] & has_ray)
    assert not has_ray.all()
    with pytest.raises(rayfeed.ArgumentError, match="at the stored size, 33x21"):
        store.camera(1, camera=camera)


def test_a_view_survives_pickling(store):
    view = store.view(1, factor=2, **NUMPY)
    copy = pickle.loads(pickle.dumps(view))
    assert (copy.image, copy.rect, copy.camera) == (1, (0, 0, 16, 10), store.camera(1, factor=2))
    assert np.array_equal(copy.color, view.color)
