"""Streams of views at any size and in any order."""

import numpy as np
import pytest
import rayfeed
from golden_files import GOLDEN, ON_CPU
from known_stores import host

TILES = GOLDEN / "tiles.rays"
IMAGES = [0, 1, 4]


@pytest.fixture
def store():
    return rayfeed.Store(TILES)


def open_views(store, device, **options):
    return rayfeed.ViewStream(store, images=IMAGES, device=device, arrays="dlpack", **options)


def assert_is_stored_view(store, view, **style):
    expected = store.view(view.image, **style, **ON_CPU)
    assert np.array_equal(host(view.color), expected.color)
    assert view.camera == expected.camera


def test_the_size_changes_while_streaming(store, device):
    style = {"channels": "first", "dtype": "uint8"}
    with open_views(store, device, factor=4, **style) as stream:
        assert_is_stored_view(store, stream.next(), factor=4, **style)
        for resize in {"size": (50, 70), "filter": "lanczos"}, {"max_width": 200}, {}:
            stream.resize(**resize)
            assert_is_stored_view(store, stream.next(), **resize, **style)
        with pytest.raises(rayfeed.ArgumentError, match="width in size"):
            stream.resize(size=(0, 5))
        assert stream.position == 4


def test_views_come_as_they_are_requested(store, device):
    with open_views(store, device, on_request=True, factor=3) as stream:
        stream.request([4, 0])
        stream.request(np.int64(4))
        stream.request(1)
        assert stream.next().image == 4
        for image in 4, 0, 0:
            view = stream.get(image)
            assert view.image == image
            assert_is_stored_view(store, view, factor=3)
        with pytest.raises(rayfeed.ArgumentError, match="request one first"):
            stream.next()


@pytest.mark.parametrize(("image", "cause"), [(2, "not in this stream"), (99, "99"), (-1, "-1")])
def test_an_image_that_the_stream_lacks_is_refused(store, image, cause):
    with rayfeed.ViewStream(store, images=IMAGES, on_request=True, **ON_CPU) as stream:
        for ask in stream.get, stream.request:
            with pytest.raises(rayfeed.ArgumentError, match=cause):
                ask(image)
        assert stream.get(1).image == 1


def test_a_view_goes_into_the_callers_array(store):
    with rayfeed.ViewStream(store, on_request=True, size=(40, 30), **ON_CPU) as stream:
        color = np.zeros((30, 40, 3), np.float32)
        view = stream.get(0, out={"color": color})
        assert view.color is color
        assert_is_stored_view(store, view, size=(40, 30))
        with pytest.raises(rayfeed.ArgumentError, match="color"):
            stream.get(1, out={"color": color[:10]})
        assert stream.next().image == 1
