"""Writing and packing JPEG files."""

import io
import json

import numpy as np
import pytest
import rayfeed
from known_stores import camera_at

Image = pytest.importorskip("PIL.Image")

WIDTH, HEIGHT = 300, 37
CAMERA = camera_at(1, WIDTH, HEIGHT)
NOISE = np.random.default_rng(0).integers(256, size=(HEIGHT, WIDTH, 3), dtype=np.uint8)


def encoded(mode="RGB", kind="JPEG"):
    file = io.BytesIO()
    Image.fromarray(NOISE).convert(mode).save(file, kind)
    return file.getvalue()


def decoded(content):
    return np.atleast_3d(Image.open(io.BytesIO(content)))


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_file_is_taken_by_path_or_as_bytes(tmp_path, mode):
    content, path = encoded(mode), tmp_path / "ü.jpg"
    path.write_bytes(content)
    with rayfeed.Writer(tmp_path / "a.rays") as writer:
        for index, file in enumerate([path, str(path), content, bytearray(content)]):
            assert writer.add_jpeg(file, CAMERA) == index
        assert writer.add(decoded(content), CAMERA) == 4
    store = rayfeed.Store(tmp_path / "a.rays")
    store.verify()
    assert [image.codec for image in store.images] == ["jpeg"] * 4 + ["levels"]
    assert store.images[1].name == "0000001.jpg"
    for index in range(5):
        assert np.array_equal(store.pixels(index).color, decoded(content))


@pytest.mark.parametrize("mode", ["RGB", "L"])
def test_a_file_takes_all_that_an_array_does(tmp_path, mode):
    content, alpha = encoded(mode), NOISE[..., 0]
    rest = {"mask": NOISE[..., 1] > 99, "depth": NOISE[..., 2].astype(np.float32), "depth_scale": 2}
    rest.update(name="a", split="val", near=1, far=9, time=3)
    with rayfeed.Writer(tmp_path / "a.rays") as writer:
        writer.add_jpeg(content, CAMERA, alpha=alpha, **rest)
        writer.add(np.dstack([decoded(content), alpha]), CAMERA, **rest)
    store = rayfeed.Store(tmp_path / "a.rays")
    assert vars(store.images[0]) == {**vars(store.images[1]), "index": 0, "codec": "jpeg"}
    for kept, plain in zip(store.pixels(0), store.pixels(1)):
        assert np.array_equal(kept, plain)


def test_stray_bytes_and_blocks_that_are_not_kept_get_warnings(tmp_path):
    with rayfeed.Writer(tmp_path / "a.rays") as writer:
        with pytest.warns(UserWarning, match=r"padded: .*stray bytes"):
            writer.add_jpeg(encoded()[:-2] + bytes(64) + encoded()[-2:], CAMERA, name="padded")
        with pytest.warns(UserWarning, match=r"inks takes the larger levels codec: .*CMYK"):
            writer.add_jpeg(encoded("CMYK"), CAMERA, name="inks")
    images = rayfeed.Store(tmp_path / "a.rays").images
    assert [(image.codec, image.channels) for image in images] == [("jpeg", 3), ("levels", 3)]


@pytest.mark.parametrize(
    ("arguments", "error", "words"),
    [
        ({"file": encoded()[:-300]}, rayfeed.DamagedError, "truncated"),
        ({"file": encoded(kind="PNG")}, rayfeed.Error, "JPEG"),
        ({"file": b""}, rayfeed.Error, "JPEG"),
        ({"file": "missing.jpg"}, rayfeed.FileError, "missing.jpg"),
        ({"file": NOISE}, rayfeed.ArgumentError, "path or its bytes"),
        ({"camera": camera_at(1, HEIGHT, WIDTH)}, rayfeed.ArgumentError, "300x37"),
        ({"alpha": NOISE[..., 0] > 9}, rayfeed.ArgumentError, "alpha is bool"),
        ({"alpha": NOISE[1:, :, 0]}, rayfeed.ArgumentError, "alpha has the shape"),
    ],
)
def test_a_bad_file_is_named_and_the_writer_goes_on(tmp_path, arguments, error, words):
    with rayfeed.Writer(tmp_path / "a.rays") as writer:
        with pytest.raises(error, match=words):
            writer.add_jpeg(**{"file": encoded(), "camera": CAMERA, **arguments})
        assert writer.add_jpeg(encoded(), CAMERA) == 0


@pytest.fixture
def dataset(tmp_path):
    files = {"0.jpg": encoded(), "1.png": encoded(kind="PNG")}
    for name, content in files.items():
        (tmp_path / name).write_bytes(content)
    frames = [{"file_path": name, "transform_matrix": np.eye(4).tolist()} for name in files]
    (tmp_path / "transforms.json").write_text(json.dumps({"camera_angle_x": 1, "frames": frames}))
    return tmp_path


@pytest.mark.parametrize(("codec", "taken"), [(None, "jpeg"), ("auto", "jpeg"), ("levels",) * 2])
def test_pack_takes_a_codec(dataset, codec, taken):
    store = rayfeed.pack(dataset, dataset / "a.rays", codec=codec)
    assert [image.codec for image in store.images] == [taken, "levels"]
    assert np.array_equal(store.pixels(0).color, decoded(encoded()))


def test_decoded_files_keep_the_source_tags_of_the_first_release(dataset):
    """Or else --update would decode all images of an older store again."""
    xxh3 = pytest.importorskip("xxhash").xxh3_64_intdigest
    seed = xxh3(bytes([0, 1, 0, 0]), 2)  # colour, at full size, neither inverted nor turned
    released = [xxh3((dataset / name).read_bytes(), seed) for name in ("0.jpg", "1.png")]
    for codec, expected in [("levels", [True, True]), ("auto", [False, True])]:
        store = rayfeed.pack(dataset, dataset / "a.rays", codec=codec)
        assert [store._stored(i).source_tag == released[i] for i in range(2)] == expected
