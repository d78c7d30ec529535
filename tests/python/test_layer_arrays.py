"""Layers from the writer to batches and views, and the fields that tell of a ray's image."""

import io
import json
import pickle

import numpy as np
import pytest
import rayfeed
from known_stores import camera_at, host
from PIL import Image
from rayfeed._batch import FIELDS

SIZES = [(40, 30), (24, 36), (40, 30), (16, 12)]
RANDOM = np.random.RandomState(0)


def random_layers(width, height):
    return {
        "normal": RANDOM.randn(height, width, 3).astype(np.float32),
        "class": RANDOM.randint(0, 256, (height, width, 1), np.uint8),
        "instance": RANDOM.randint(0, 65536, (height // 2, width // 2, 2), np.uint16),
        "confidence": RANDOM.rand(height, width, 1).astype(np.float16),
        "features": RANDOM.randn(height // 4, width // 4, 70).astype(np.float16),
    }


LAYERS = [random_layers(*size) for size in SIZES]
NARROW = ("normal", "class", "instance", "confidence")


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    """The second image is of the test split. Times are a quarter of the index."""
    path = tmp_path_factory.mktemp("layers") / "layers.rays"
    with rayfeed.Writer(path) as writer:
        for index, (width, height) in enumerate(SIZES):
            color = RANDOM.randint(0, 256, (height, width, 3), np.uint8)
            keywords = {"split": "test" if index == 1 else "train", "time": index / 4}
            writer.add(color, camera_at(index, width, height), layers=LAYERS[index], **keywords)
    return rayfeed.Store(path)


def assert_same(array, expected):
    array = host(array)
    assert (array.dtype, array.shape) == (expected.dtype, expected.shape)
    assert array.tobytes() == expected.tobytes()


def assert_of_own_pixels(batch, names):
    places = list(zip(host(batch.image).tolist(), host(batch.pixel).tolist()))
    for name in names:
        step = 2 if name == "instance" else 1
        expected = np.array([LAYERS[i][name][y // step, x // step] for i, (x, y) in places])
        assert_same(getattr(batch, name), expected)


def test_the_store_describes_and_reads_its_layers(store):
    assert list(store.layers) == list(LAYERS[0])
    assert store.layers["features"] == rayfeed.Layer("features", "float16", 70, 4)
    assert store.layer_size(1, "features") == (6, 9)
    for name, array in LAYERS[1].items():
        assert_same(store.layer(1, name), array)
        assert_same(store.layer(1, name, channels="first"), np.moveaxis(array, -1, 0))


@pytest.mark.parametrize("patch_size", [None, 4])
def test_rays_carry_their_own_pixels_layers(store, where, patch_size):
    options = {"fields": ("pixel", "image"), "layers": NARROW, "patch_size": patch_size}
    with rayfeed.RayStream(store, 800, **options, **where) as rays:
        batch = rays.next()
        assert batch._fields == ("pixel", "image", *NARROW)
        assert_of_own_pixels(batch, NARROW)
        assert rays.next(out=batch).normal is batch.normal
        assert_of_own_pixels(batch, NARROW)
        assert_of_own_pixels(rays.next(16, out={}), NARROW)


def test_marched_and_pickled_batches_keep_their_layers(store):
    where = {"device": "cpu", "arrays": "numpy"}
    fields = "origin", "direction", "pixel", "image"
    grid = rayfeed.OccupancyGrid([-1, -1, -1, 1, 1, 1], 8, **where)
    with rayfeed.RayStream(store, 500, fields=fields, layers=NARROW, **where) as rays:
        batch, _ = rays.march(grid, 0.1, max_samples=1000)
    assert 0 < len(batch.normal) < 500
    assert_of_own_pixels(pickle.loads(pickle.dumps(batch)), NARROW)


def test_a_batch_larger_than_the_ring_has_its_layers_in_every_piece(tmp_path, device):
    numbers = np.arange(700 * 600, dtype=np.float32).reshape(600, 700, 1)
    with rayfeed.Writer(tmp_path / "large.rays") as writer:
        for index in range(3):
            camera = camera_at(index, 700, 600)
            writer.add(np.zeros((600, 700), np.uint8), camera, layers={"number": numbers})
    options = {"fields": ["pixel"], "layers": ["number"], "device": device, "arrays": "dlpack"}
    with rayfeed.RayStream(tmp_path / "large.rays", budget="8M", **options) as rays:
        assert not rays.plan.resident
        pixel, number = map(host, rays.next(1_000_000))
    assert_same(number, numbers[pixel[:, 1], pixel[:, 0]])


def test_rays_tell_their_images_time_and_number(store, where):
    fields = "image", "image_number", "time"
    with rayfeed.RayStream(store, 500, fields=fields, images=[3, 0, 2], **where) as rays:
        image, number, time = map(host, rays.next())
    assert set(image) == {0, 2, 3}
    assert_same(number, np.int32([0, -1, 1, 2])[image])
    assert_same(time, np.float32(image) / 4)


def test_none_names_no_layers(store):
    with rayfeed.RayStream(store, layers=None, device="cpu") as rays:
        assert rays.next()._fields == rays.fields
    assert not hasattr(store.view(0, layers=None, device="cpu"), "normal")


@pytest.mark.parametrize("name", [*FIELDS, "camera", "rect", "_info"])
def test_packimages_refuses_each_name_that_python_could_not_give(tmp_path, name):
    with pytest.raises(rayfeed.PackError, match=r"--layer.* a name "):
        rayfeed.pack(tmp_path, tmp_path / "never.rays", layer={name: tmp_path})


def stream_of_times(path, times):
    with rayfeed.Writer(path) as writer:
        for index, time in enumerate(times):
            writer.add(np.zeros((2, 2), np.uint8), camera_at(index, 2, 2), time=time)
    return rayfeed.RayStream(path, fields=["time"], device="cpu", arrays="numpy")


@pytest.mark.parametrize("times", [[1.7e9 + i / 30 for i in range(3)], [0, 1e39], [-1e39]])
def test_times_that_a_batch_cannot_hold_are_refused(tmp_path, times):
    with pytest.raises(rayfeed.ArgumentError, match="count from the first image"):
        stream_of_times(tmp_path / "times.rays", times)


@pytest.mark.parametrize("times", [[0.1, 0.1 + 1e-12, 0.2], [1.7e9 + 1] * 2, [1.7e9, 1.7001e9]])
def test_times_may_be_rounded_a_little(tmp_path, times):
    with stream_of_times(tmp_path / "times.rays", times) as rays:
        assert set(rays.next().time) == set(np.float32(times))


@pytest.mark.parametrize("channels", ["last", "first"])
def test_views_give_each_layer_at_its_own_size(store, where, channels):
    options = {"layers": list(store.layers), "channels": channels, **where}
    with rayfeed.ViewStream(store, **options) as views:
        streamed = [views.next() for _ in range(3)]
    assert sorted((view.image, view.image_number) for view in streamed) == [(0, 0), (2, 1), (3, 2)]
    for view in [*streamed, store.view(1, fields=(), **options)]:
        for name, array in LAYERS[view.image].items():
            expected = np.moveaxis(array, -1, 0) if channels == "first" else array
            assert_same(getattr(view, name), expected)


def test_a_layer_of_the_images_size_follows_the_view_unblended(store, where):
    view = store.view(0, layers=["class", "features"], size=(8, 10), filter="lanczos", **where)
    assert_same(getattr(view, "class"), LAYERS[0]["class"][1::3, 2::5])
    assert_same(view.features, LAYERS[0]["features"])
    with rayfeed.ViewStream(store, layers=["normal"], crop=9, **where) as views:
        view = views.next()
        again = views.next(out={"normal": view.normal})
    x, y, width, height = again.rect
    assert_same(view.normal, LAYERS[again.image]["normal"][y : y + height, x : x + width])


def test_what_a_stream_cannot_carry_is_named(store, small):
    for source, layers, cause in [
        (store, ["normals"], "normals"),
        (store, ["features"], "features"),
        (store, ["normal", "normal"], "once"),
        (small.path, ["normal"], "has none"),
    ]:
        with pytest.raises(rayfeed.ArgumentError, match=cause):
            rayfeed.RayStream(source, layers=layers, device="cpu")
    with pytest.raises(rayfeed.ArgumentError, match="features"):
        store.view(0, layers=["features"], rect=(0, 0, 4, 4), device="cpu")
    with pytest.raises(rayfeed.ArgumentError, match="time"):
        rayfeed.RayStream(small.path, fields=["time"], device="cpu")
    with pytest.raises(AttributeError, match="name it in `layers`"):
        _ = store.view(0, device="cpu").normal


def test_the_writer_takes_arrays_as_they_lie_and_goes_on_after_a_refusal(tmp_path):
    color, camera, normal = np.zeros((30, 40), np.uint8), camera_at(0, 40, 30), LAYERS[0]["normal"]
    planes = np.ascontiguousarray(np.moveaxis(normal, -1, 0))
    with rayfeed.Writer(tmp_path / "a.rays") as writer:
        given = {"a": np.moveaxis(planes, 0, -1), "b": normal.astype(">f4")[::2, ::2]}
        writer.add(color, camera, layers={**given, "c": normal[..., 0] > 0})
        for layers, cause in [
            ({"a": planes}, "layer a has the shape .* channels are first"),
            ({"a": normal[:10]}, "stretch_layers"),
            ({"a": np.float64(normal)}, "layer a is float64"),
            ({"a": normal[..., :2]}, "layer .?a"),
            ({"a": normal.repeat(2, 0).repeat(2, 1)}, "layer .?a"),
            ({"depth": normal}, "mono_depth"),
            ({"two words": normal}, "two words"),
            ([normal], "give a dict"),
        ]:
            with pytest.raises(rayfeed.ArgumentError, match=cause):
                writer.add(color, camera, layers=layers)
        jpeg = io.BytesIO()
        Image.fromarray(color).save(jpeg, "JPEG")
        squeezed = {"a": normal[:10]}
        assert writer.add_jpeg(jpeg.getvalue(), camera, layers=squeezed, stretch_layers=True) == 1
    store = rayfeed.Store(tmp_path / "a.rays")
    assert_same(store.layer(0, "a"), normal)
    assert_same(store.layer(0, "b"), normal[::2, ::2])
    assert_same(store.layer(0, "c"), np.uint8(normal[..., :1] > 0))
    assert_same(store.layer(1, "a"), normal[:10])
    assert store.layer_size(1, "b") is None
    with pytest.raises(rayfeed.ArgumentError, match=r"0000001\.jpg"):
        rayfeed.RayStream(store, layers=["b"], device="cpu")


def test_pack_takes_a_folder_for_each_layer(tmp_path):
    Image.new("RGB", (40, 30)).save(tmp_path / "0.png")
    frame = {"file_path": "0.png", "transform_matrix": np.eye(4).tolist()}
    (tmp_path / "transforms.json").write_text(json.dumps({"camera_angle_x": 1, "frames": [frame]}))
    for name in NARROW:
        (tmp_path / name).mkdir()
        np.save(tmp_path / name / "0.npy", LAYERS[0][name])
    folders = {name: tmp_path / name for name in NARROW}
    store = rayfeed.pack(tmp_path, tmp_path / "a.rays", layer=folders)
    for name in NARROW:
        assert_same(store.layer(0, name), LAYERS[0][name])


@pytest.mark.parametrize("dtype", ["float16", "float32"])
def test_float_colour_comes_exactly_without_what_is_not_finite(tmp_path, where, dtype):
    color = (RANDOM.randn(30, 40, 4) * 500).astype(dtype)
    color[1, 2, 0], color[29, 39, 3] = np.nan, np.inf
    finite = np.isfinite(color).all(axis=2)
    with rayfeed.Writer(tmp_path / "hdr.rays") as writer, pytest.warns(match="left out: 2"):
        writer.add(color, camera_at(0, 40, 30))
    store = rayfeed.Store(tmp_path / "hdr.rays")
    assert (store.images[0].is_float, store.images[0].nonfinite_pixels) == (True, 2)
    assert_same(store.pixels(0).color, color)

    with rayfeed.RayStream(store, 1198, fields=("pixel", "color", "alpha"), **where) as rays:
        pixel, rgb, alpha = map(host, rays.next())
    assert sorted(pixel[:, ::-1].tolist()) == np.argwhere(finite).tolist()
    assert_same(np.column_stack([rgb, alpha]), np.float32(color[pixel[:, 1], pixel[:, 0]]))
    view = store.view(0, **where)
    assert_same(view.mask, finite)
    assert_same(view.color, np.float32(np.where(finite[..., None], color[..., :3], 0)))
