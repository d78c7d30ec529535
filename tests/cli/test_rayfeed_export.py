"""rayfeed export."""

import json

import numpy as np
import pytest
from PIL import Image
from small_capture import View


def export(run, store, folder):
    run("rayfeed", "export", store, "-o", folder)
    return json.loads((folder / "transforms.json").read_text(encoding="utf-8"))


def test_pixels_cameras_and_splits_are_the_original_ones(run, mixed_capture, tmp_path):
    poses = export(run, mixed_capture.store, tmp_path)
    assert poses["camera_model"] == "OPENCV"
    assert poses["frames"] == [view.frame() for view in mixed_capture.views]
    for split in ("train", "val", "test"):
        names = [view.name for view in mixed_capture.views if view.split == split]
        assert poses[f"{split}_filenames"] == names
    for view in mixed_capture.views:
        if view.bits == 8 or view.channels == 1:  # Pillow cuts other images down to 8 bits
            assert np.array_equal(np.atleast_3d(Image.open(tmp_path / view.name)), view.samples)


def test_packing_an_export_gives_the_same_store(run, mixed_capture, tmp_path):
    export(run, mixed_capture.store, tmp_path / "new" / "folder")
    run("packimages", tmp_path / "new" / "folder", "-o", tmp_path / "again.rays")
    assert (tmp_path / "again.rays").read_bytes() == mixed_capture.store.read_bytes()


@pytest.mark.parametrize(
    "distortion",
    [
        {"k1": 0.1, "k2": -0.02, "k3": 0.003, "p1": 0.001, "p2": -0.002},
        {"k1": 0.1, "k2": -0.02, "k3": 0.003, "k4": 0.0004, "p1": 0.001, "p2": -0.002},
    ],
    ids=["opencv", "polynomial"],
)
def test_distortion_keeps_its_meaning(run, pack_views, tmp_path, distortion):
    view = View("a.png", keys=distortion)
    assert export(run, pack_views([view]).store, tmp_path)["frames"] == [view.frame()]


def test_a_lens_that_the_file_cannot_hold_is_refused_by_name(run, tmp_path):
    model = tmp_path / "dataset" / "sparse" / "0"
    model.mkdir(parents=True)
    (model / "cameras.txt").write_text("1 FULL_OPENCV 8 6 9 9 4 3 0.1 0 0 0 0 0.05 0 0\n")
    (model / "images.txt").write_text("1 1 0 0 0 0 0 0 1 rational.png\n\n")
    (model / "points3D.txt").write_text("")
    (tmp_path / "dataset" / "images").mkdir()
    Image.new("RGB", (8, 6)).save(tmp_path / "dataset" / "images" / "rational.png")
    run("packimages", tmp_path / "dataset", "-o", tmp_path / "a.rays")

    result = run("rayfeed", "export", tmp_path / "a.rays", "-o", tmp_path / "out", status=1)
    assert "opencv lens" in result.stderr
    assert "rational.png" in result.stderr
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    "names",
    [
        ["../outside.png", "b.png"],
        ["a.jpg", "a.png"],
        ["A.png", "a.png"],
        ["a.jpg", "a.png/b.png"],
        ["caf\udce9.png", "caf\udcea.png"],
        ["x" * 253 + ".p"],
    ],
    ids=["escapes", "same stem", "same but for case", "file and folder", "not UTF-8", "too long"],
)
def test_awkward_names_are_numbered_inside_the_folder(run, pack_views, tmp_path, names):
    capture = pack_views([View(name) for name in names])
    folder = tmp_path / "out"
    result = run("rayfeed", "export", capture.store, "-o", folder)
    assert "the files are numbered" in result.stderr

    frames = json.loads((folder / "transforms.json").read_text(encoding="utf-8"))["frames"]
    paths = [folder / "images" / f"{index:07}.png" for index in range(len(names))]
    assert [folder / frame["file_path"] for frame in frames] == paths
    written = {path for path in tmp_path.rglob("*") if path.is_file()}
    assert written == {*paths, folder / "transforms.json"}
    views = {view.focal[0]: view for view in capture.views}
    for frame, path in zip(frames, paths, strict=True):
        assert np.array_equal(Image.open(path), views[frame["fl_x"]].samples)


def test_a_folder_with_files_is_left_alone(run, mixed_capture, tmp_path):
    (tmp_path / "transforms.json").write_text("mine")
    result = run("rayfeed", "export", mixed_capture.store, "-o", tmp_path, status=1)
    assert "is not empty" in result.stderr
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_damaged_store_gives_no_pose_file(run, large_capture, tmp_path):
    content = bytearray(large_capture.store.read_bytes())
    content[len(content) // 4] ^= 1
    (tmp_path / "damaged.rays").write_bytes(content)
    result = run("rayfeed", "export", tmp_path / "damaged.rays", "-o", tmp_path / "out", status=1)
    assert "damaged.rays" in result.stderr
    assert not (tmp_path / "out" / "1.png").exists()
    assert not (tmp_path / "out" / "transforms.json").exists()
