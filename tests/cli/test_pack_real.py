"""packimages on the real captures in $RAYFEED_TEST_DATA."""

import io
import json
import math
import struct
from pathlib import Path

import datasets as ds
import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def packer(run, tmp_path):
    return ds.Packer(run, tmp_path)


def view_from_file(name, path, quaternion, translation, **camera):
    with Image.open(path) as image:
        return ds.View(name, np.asarray(image), quaternion, translation, **camera)


def view_from_frame(folder, name, frame, **camera):
    """The quaternion is the eigenvector of Bar-Itzhack's matrix."""
    camera_to_world = np.array(frame["transform_matrix"]) @ ds.GL_TO_CV
    r = camera_to_world[:3, :3].T
    twist = np.array([r[2, 1] - r[1, 2], r[0, 2] - r[2, 0], r[1, 0] - r[0, 1]])
    matrix = np.block([[r.trace(), twist], [twist[:, None], r + r.T - r.trace() * np.eye(3)]])
    quaternion = np.linalg.eigh(matrix)[1][:, -1]
    translation = -ds.rotation_of(quaternion) @ camera_to_world[:3, 3]
    return view_from_file(name, folder / name, quaternion, translation, **camera)


def assert_sample_matches(packer, views):
    assert packer.column("name") == [view.name for view in views]
    rays = packer.rays(50_000)
    ds.assert_rays_project_back(rays, views)
    for index, view in enumerate(views):
        own = rays[rays["image"] == index]
        expected = ds.as_rgba(view.pixels[own["y"], own["x"]][None])[0]
        np.testing.assert_allclose(own["rgba"], expected, rtol=0, atol=1e-6)


def test_fox(packer, real_data):
    folder = real_data / "fox"
    assert "left out 17 of 67" in packer.pack(folder).stderr
    top = json.loads((folder / "transforms.json").read_text())
    camera = {"fx": top["fl_x"], "fy": top["fl_y"], "cx": top["cx"], "cy": top["cy"]}
    camera |= {"multiplying": (top["k1"], top["k2"]), "tangential": (top["p1"], top["p2"])}
    views = [
        view_from_frame(folder, frame["file_path"], frame, **camera)
        for frame in top["frames"]
        if (folder / frame["file_path"]).exists()
    ]
    assert_sample_matches(packer, views)


def test_lego(packer, real_data):
    folder = real_data / "lego"
    assert packer.pack(folder).stderr == ""
    views = []
    for split in ("train", "test"):
        top = json.loads((folder / f"transforms_{split}.json").read_text())
        focal = 400 / math.tan(top["camera_angle_x"] / 2)
        for frame in top["frames"]:
            name = f"{Path(frame['file_path'])}.png"
            views.append(view_from_frame(folder, name, frame, fx=focal, fy=focal, cx=400, cy=400))
    assert packer.column("split") == ["train"] * 100 + ["test"] * 25
    assert_sample_matches(packer, views)


def test_colmap_llff_71(packer, real_data):
    folder = real_data / "colmap_llff_71"
    assert "to pack that, add --format llff" in packer.pack(folder).stderr
    model = folder / "sparse" / "0"
    cameras = {}
    records = struct.iter_unpack("<IiQQ4d", (model / "cameras.bin").read_bytes()[8:])
    for camera_id, lens, _, _, focal, cx, cy, k1 in records:
        assert lens == ds.COLMAP_LENS_IDS["SIMPLE_RADIAL"]
        cameras[camera_id] = {"fx": focal, "fy": focal, "cx": cx, "cy": cy, "multiplying": (k1,)}
    views = []
    data, at = (model / "images.bin").read_bytes(), 8
    while at < len(data):
        _, *pose, camera_id = struct.unpack_from("<I7dI", data, at)
        end = data.index(0, at + 64)
        name = data[at + 64 : end].decode()
        path = folder / "images" / name
        views.append(view_from_file(name, path, pose[:4], pose[4:], **cameras[camera_id]))
        at = end + 9 + 24 * struct.unpack_from("<Q", data, end + 1)[0]
    assert_sample_matches(packer, sorted(views, key=lambda view: view.name))
    (point_count,) = struct.unpack_from("<Q", (model / "points3D.bin").read_bytes())
    assert packer.info()["point_count"] == point_count


def test_one_model_as_binary_and_text(packer, real_data):
    folder = real_data / "colmap_opencv_bin_txt"
    readings = []
    for model in ("colmap_sparse", "colmap_text"):
        packer.pack(folder / model, "--images", folder / "fotos")
        readings.append((packer.info()["images"], packer.info()["point_count"]))
    assert readings[0] == readings[1]
    assert (len(readings[0][0]), readings[0][1]) == (3, 256)


def png_size(path):
    buffer = io.BytesIO()
    with Image.open(path) as image:
        Image.fromarray(np.asarray(image)).save(buffer, "PNG")  # without the file's metadata
    return buffer.tell()


@pytest.mark.parametrize(
    ("pattern", "count"),
    [
        ("fox/images/*.jpg", 3),
        ("drone/*.JPG", 1),
        ("kodak/*.png", 4),
        ("dtu_scan65/image/*.png", 3),
        ("colmap_llff_71/images/*.jpg", 8),
    ],
)
def test_photos_take_no_more_than_png(packer, real_data, tmp_path, pattern, count):
    paths = sorted(real_data.glob(pattern))
    paths = paths[:: len(paths) // count][:count]
    ds.write_transforms_for_files(tmp_path, paths)
    packer.pack(tmp_path)
    ratio = packer.store.stat().st_size / sum(map(png_size, paths))
    print(f"{pattern}: {ratio:.3f} times PNG")
    assert ratio <= 1


def test_lego_takes_little_more_than_its_files(packer, real_data):
    folder = real_data / "lego"
    packer.pack(folder)
    file_bytes = sum((folder / name).stat().st_size for name in packer.column("name"))
    ratio = packer.store.stat().st_size / file_bytes
    print(f"lego: {ratio:.3f} times PNG")
    assert ratio <= 1.05
