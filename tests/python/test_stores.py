"""Cameras, and the writing, packing and reading of stores."""

import ctypes
import dataclasses
import pickle
import shutil
import subprocess

import numpy as np
import pytest
import rayfeed
from known_stores import BOUNDS, camera_at
from rayfeed._programs import program_path

CAMERA = camera_at(1, 6, 4)
GREY = np.arange(24, dtype=np.uint8).reshape(4, 6)


def test_a_camera_is_a_value():
    again = rayfeed.Camera.from_matrix(CAMERA.K, CAMERA.camera_to_world[:3], 6, 4)
    assert again == CAMERA == pickle.loads(pickle.dumps(CAMERA))
    assert len({again, CAMERA, dataclasses.replace(CAMERA, cx=1)}) == 2
    with pytest.raises(ValueError, match="read-only"):
        CAMERA.camera_to_world[0, 0] = 2
    with pytest.raises(rayfeed.ArgumentError, match="transposed"):
        rayfeed.Camera.from_matrix(CAMERA.K.T, np.eye(4), 6, 4)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"fx": np.nan}, "fx"),
        ({"width": -6}, "width"),
        ({"lens": "wide"}, "pinhole, opencv"),
        ({"distortion": [0.1]}, "pinhole"),
        ({"lens": "opencv", "distortion": [0.1] * 17}, "distortion"),
        ({"camera_to_world": np.eye(3)}, "shape"),
    ],
)
def test_bad_cameras_are_named(change, words):
    with pytest.raises(rayfeed.ArgumentError, match=words):
        dataclasses.replace(CAMERA, **change)


def test_all_that_is_written_reads_back(tmp_path):
    path = tmp_path / "größe 1.rays"
    color = (np.arange(48).reshape(6, 4, 2) * 1000).astype(">u2").transpose(1, 0, 2)
    depth = GREY.astype(np.uint16) * 7
    fisheye = dataclasses.replace(CAMERA, lens="fisheye", distortion=(0.01, 0, 0.002))
    with rayfeed.Writer(path) as writer:
        assert writer.add(GREY, CAMERA) == 0
        extras = {"mask": GREY % 3 > 0, "depth": depth, "depth_scale": 0.5}
        writer.add(color, fisheye, name="a/ü.png", split="val", near=1, far=9, time=0, **extras)
        writer.set_scene(bounds=BOUNDS.ravel(), background=(1, 0.5, 0), source="mine")
        writer.set_points(np.eye(3), [[1, 2, 3]] * 3, [0, 2, 2, 3], [0, 1, 1])
        assert not path.exists()

    with rayfeed.Store(path) as store:
        store.verify()
        plain, rich = store.images
        assert (len(store), store.pixel_count, store.usable_pixels) == (2, 48, 40)
        assert (store.indices(), store.indices("val"), store.indices("test")) == ([0], [1], [])
        assert plain == rayfeed.Image(
            0, "0000000.png", CAMERA, "train", 1, 8, False, False, False, 0, None, None, None, 24
        )
        assert rich == rayfeed.Image(
            1, "a/ü.png", fisheye, "val", 2, 16, True, True, True, 0.5, 1, 9, 0, 16
        )
        assert np.array_equal(store.pixels(0).color[..., 0], GREY)
        assert store.pixels(0).depth is None
        for read, written in zip(store.pixels(1, (1, 2, 4, 2)), (color, extras["mask"], depth)):
            assert np.array_equal(read, written[2:4, 1:5])
        scene, points = store.scene, store.points
    assert np.array_equal(scene.bounds, BOUNDS)
    assert scene[1:] == ((1, 0.5, 0), "mine")
    assert np.array_equal(points.position, np.eye(3))
    assert points.color.tolist() == [[1, 2, 3]] * 3
    assert (points.seen_by(0).tolist(), points.seen_by(1).tolist()) == ([0], [0, 2])


def test_a_store_without_points(small):
    points = rayfeed.Store(small.path).points
    assert points.position.shape == points.color.shape == (0, 3)
    assert len(points.seen_by(0)) == 0


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        ({"color": GREY / 255}, "float64; convert it to float32 or uint8"),
        ({"color": GREY.T}, "shape"),
        ({"color": np.zeros((4, 6, 5), np.uint8)}, "channels"),
        ({"color": np.zeros((3, 4, 6), np.uint8)}, "last axis"),
        ({"mask": GREY[:3]}, "mask has the shape"),
        ({"depth": GREY.astype(np.int32)}, "depth is int32"),
        ({"split": "all"}, "split"),
        ({"name": "a\0b"}, "NUL"),
    ],
)
def test_a_bad_image_is_named_and_leaves_no_file(tmp_path, arguments, words):
    writer = rayfeed.Writer(tmp_path / "a.rays")
    writer.add(GREY, CAMERA)
    with pytest.raises(rayfeed.ArgumentError, match=words), writer:
        writer.add(**{"color": GREY, "camera": CAMERA, **arguments})
    assert list(tmp_path.iterdir()) == []


def test_bad_points_are_refused(tmp_path):
    writer = rayfeed.Writer(tmp_path / "a.rays")
    white = [[255] * 3]
    for rest in ([[[0.5] * 3]], [[[256] * 3]], [white, [0, 1]], [white, [0, 5], [0]]):
        with pytest.raises(rayfeed.ArgumentError):
            writer.set_points([[0, 0, 0]], *rest)


def test_fits(small):
    store = rayfeed.Store(small.path)
    corners = np.column_stack([BOUNDS, np.ones(2)]).T
    in_box = (store.fit_box([0, 0, 0, 1, 1, 1]) @ corners)[:3].T
    assert np.allclose(in_box, [[0, 0.125, 0.375], [1, 0.875, 0.625]])
    in_sphere = (store.fit_sphere((1, 2, 3), 0.5) @ corners)[:3].T
    assert np.allclose(np.linalg.norm(in_sphere - (1, 2, 3), axis=1), 0.5)


def test_failures_are_ordinary_exceptions(small, tmp_path):
    path = tmp_path / "a.rays"
    with pytest.raises(OSError, match=r"a\.rays"):
        rayfeed.Store(path)
    path.write_text("text " * 1000)
    with pytest.raises(rayfeed.NotAStoreError):
        rayfeed.Store(path)
    path.write_bytes(small.path.read_bytes()[:-100])
    with pytest.raises(rayfeed.DamagedError):
        rayfeed.Store(path)
    for index in (-1, 6, 1 << 32):
        with pytest.raises(rayfeed.ArgumentError, match="from 0 to 5"):
            rayfeed.Store(small.path).pixels(index)


def test_a_store_pickles_by_its_path_and_notices_a_change(small, large, tmp_path, monkeypatch):
    shutil.copy(small.path, tmp_path / "a.rays")
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(rayfeed.Store("a.rays"))
    monkeypatch.chdir(tmp_path.parent)
    assert pickle.loads(pickled).images[2].camera == small.cameras[2]
    shutil.copy(large.path, tmp_path / "a.rays")
    with pytest.raises(rayfeed.MismatchError):
        pickle.loads(pickled)


@pytest.fixture
def dataset(small, tmp_path, monkeypatch):
    """The small store, in a folder whose name a shell or an option parser would misread."""
    monkeypatch.chdir(tmp_path)
    folder = tmp_path / "-a $b; c"
    subprocess.run([program_path("rayfeed"), "export", small.path, "-o", folder], check=True)
    return folder.relative_to(tmp_path)


def test_pack(small, dataset):
    store = rayfeed.pack(
        dataset, "-o u t.rays", depth_scale=2, no_masks=True, update=False, model=None
    )
    assert store.path.name == "-o u t.rays"
    assert store.images[2].depth_scale == 2
    assert np.array_equal(store.pixels(2).color, small.colors[2])
    assert store.pixels(2).mask.all()


def test_pack_passes_on_failures_and_warnings(dataset):
    with pytest.raises(rayfeed.PackError, match="--no-such"):
        rayfeed.pack(dataset, "a.rays", no_such=1)
    with pytest.raises(rayfeed.ArgumentError, match="dry_run"):
        rayfeed.pack(dataset, "a.rays", dry_run=True)
    (dataset / "0000001.png").unlink()
    with pytest.raises(rayfeed.PackError, match=r"0000001\.png"):
        rayfeed.pack(dataset, "a.rays")
    with pytest.warns(UserWarning, match=r"0000001\.png"):
        assert len(rayfeed.pack(dataset, "a.rays", skip_bad=True)) == 5


def test_direct_reads_are_as_small_as_the_kernel_allows(small):
    """Asks the kernel by its ABI, since the headers that built the library may be older."""
    current_folder, direct_alignments = -100, 0x2000
    answer = (ctypes.c_uint32 * 64)()
    statx = ctypes.CDLL(None).statx
    assert statx(current_folder, bytes(small.path), 0, direct_alignments, answer) == 0
    block_bytes = max(answer[38:40]) if answer[0] & direct_alignments else 0
    with rayfeed.RayStream(small.path, 16, device="cpu") as rays:
        if not block_bytes or not rays.stats.direct:
            pytest.skip("this kernel or file system does not tell the size of direct reads")
        assert rays.stats.block_bytes == min(block_bytes, 4096)
