"""packimages on the real captures in $RAYFEED_TEST_DATA."""

import io
import json
import math
import struct
from pathlib import Path

import datasets as ds
import numpy as np
import pytest
from pictures import write_files
from PIL import Image


def read_samples(path, mode=None):
    with Image.open(path) as image:
        return np.asarray(image.convert(mode) if mode else image)


def view_from_file(name, path, quaternion, translation, **camera):
    return ds.View(name, read_samples(path), quaternion, translation, **camera)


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


def assert_rays_follow(packer, projections, pixels, pixel_center=0.5):
    """Each image has a 3x4 matrix from the world to its pixels, and an array of samples."""
    rays = packer.rays(50_000)
    assert len(packer.column("name")) == len(projections)
    for index, (projection, samples) in enumerate(zip(projections, pixels, strict=True)):
        own = rays[rays["image"] == index]
        inverse = np.linalg.inv(projection[:, :3])
        assert np.abs(own["origin"] + inverse @ projection[:, 3]).max() < 1e-5
        places = np.c_[own["x"] + pixel_center, own["y"] + pixel_center, np.ones(len(own))]
        directions = places @ inverse.T
        directions /= np.linalg.norm(directions, axis=1, keepdims=True)
        np.testing.assert_allclose(own["direction"], directions, rtol=0, atol=2e-6)
        expected = ds.as_rgba(samples[own["y"], own["x"]][None])[0]
        np.testing.assert_allclose(own["rgba"], expected, rtol=0, atol=1e-6)


def pinhole_projection(camera_to_world, focal, cx, cy):
    intrinsics = np.array([[focal, 0, cx], [0, focal, cy], [0, 0, 1]])
    return intrinsics @ np.linalg.inv(np.r_[camera_to_world[:3], [[0, 0, 0, 1]]])[:3]


def test_lego_nsvf(packer, real_data):
    folder = real_data / "lego_nsvf"
    assert packer.pack(folder).stderr == ""
    focal, cx, cy, _ = np.loadtxt(folder / "intrinsics.txt", max_rows=1)
    paths = sorted(folder.glob("rgb/*"))
    poses = [np.loadtxt(folder / "pose" / f"{path.stem}.txt") for path in paths]
    projections = [pinhole_projection(pose, focal, cx, cy) for pose in poses]
    assert_rays_follow(packer, projections, map(read_samples, paths))
    assert packer.column("split") == ["train"] * 3 + ["test"]
    scene = packer.info()["scene"]
    assert scene["bounds_min"] + scene["bounds_max"] == [*np.loadtxt(folder / "bbox.txt")[:6]]


def test_lego_and_lego_nsvf_agree(packer, real_data, tmp_path):
    top = json.loads((real_data / "lego" / "transforms_train.json").read_text())
    top["frames"] = top["frames"][:3]
    ds.write_file(tmp_path / "transforms.json", json.dumps(top))
    epochs = []
    for arguments in [
        (tmp_path, "--images", real_data / "lego" / "train"),
        (real_data / "lego_nsvf",),
    ]:
        packer.pack(*arguments)
        rays = packer.rays()
        rays = rays[rays["image"] < 3]
        epochs.append(rays[np.argsort((rays["image"] * 800 + rays["y"]) * 800 + rays["x"])])
    blender, nsvf = epochs
    assert len(nsvf) == 3 * 800 * 800
    assert (blender["rgba"] == nsvf["rgba"]).all()
    for field in ("origin", "direction"):
        assert np.abs(blender[field] - nsvf[field]).max() < 1e-6


def test_dtu_scan65(packer, real_data):
    folder = real_data / "dtu_scan65"
    assert "left out 46 of 49" in packer.pack(folder).stderr
    projections, pixels = [], []
    with np.load(folder / "cameras_sphere.npz") as arrays:
        for i in range(3):
            projections.append(
                arrays[f"world_mat_{i}"][:3].astype(float) @ arrays[f"scale_mat_{i}"]
            )
            inside = read_samples(folder / "mask" / f"{i:03}.png", "L") > 127
            color = read_samples(folder / "image" / f"{i:06}.png")
            pixels.append(np.dstack([color, inside.astype(np.uint8) * 255]))
    assert_rays_follow(packer, projections, pixels, pixel_center=0)


def test_colmap_llff_71_as_llff(packer, real_data):
    folder = real_data / "colmap_llff_71"
    packer.pack(folder, "--format", "colmap")
    from_colmap = packer.info()["images"]

    assert packer.pack(folder, "--format", "llff").stderr == ""
    rows = np.load(folder / "poses_bounds.npy")
    projections = []
    for row in rows:
        down, right, back, position, (height, width, focal) = row[:15].reshape(3, 5).T
        pose = np.c_[right, down, -back, position]
        projections.append(pinhole_projection(pose, focal, width / 2, height / 2))
    assert_rays_follow(packer, projections, map(read_samples, sorted(folder.glob("images/*"))))
    assert packer.column("near") == [*rows[:, 15]]
    assert packer.column("far") == [*rows[:, 16]]

    (first_focal,) = struct.unpack_from("<d", (folder / "sparse/0/cameras.bin").read_bytes(), 32)
    for colmap, llff in zip(from_colmap, packer.info()["images"], strict=True):
        assert f"images/{colmap['name']}" == llff["name"]
        assert (colmap["camera"]["lens"], llff["camera"]["lens"]) == ("opencv", "pinhole")
        for key in ("cx", "cy", "camera_to_world"):
            np.testing.assert_allclose(llff["camera"][key], colmap["camera"][key], atol=1e-9)
        # The model has a camera for each image, and LLFF's converter kept only the first.
        assert llff["camera"]["fx"] == pytest.approx(first_focal, rel=1e-12)


def test_colmap_opencv_bin_txt(packer, real_data):
    folder = real_data / "colmap_opencv_bin_txt"

    def records(name):
        lines = (folder / "colmap_text" / name).read_text().splitlines()
        return [line.split() for line in lines if not line.startswith("#")]

    fx, fy, cx, cy, k1, k2, p1, p2 = map(float, records("cameras.txt")[0][4:])
    camera = {"fx": fx, "fy": fy, "cx": cx, "cy": cy}
    camera |= {"multiplying": (k1, k2), "tangential": (p1, p2)}
    views = []
    for _, *pose, _, name in sorted(records("images.txt")[::2], key=lambda record: record[-1]):
        quaternion, translation = np.split(np.array(pose, float), [4])
        views.append(
            view_from_file(name, folder / "fotos" / name, quaternion, translation, **camera)
        )
    packer.pack(folder / "colmap_sparse", "--images", folder / "fotos")
    assert_sample_matches(packer, views)

    frames = json.loads((folder / "transforms.json").read_text())["frames"]
    views = [view_from_frame(folder, str(Path(f["file_path"])), f, **camera) for f in frames]
    packer.pack(folder)
    assert_sample_matches(packer, sorted(views, key=lambda view: view.name))


@pytest.mark.parametrize("pattern", ["drone/*.JPG", "kodak/*.png"])
def test_photos_without_poses(packer, real_data, tmp_path, pattern):
    paths = sorted(real_data.glob(pattern))
    ds.write_transforms_for_files(tmp_path, paths)
    packer.pack(tmp_path)
    top = json.loads((tmp_path / "transforms.json").read_text())
    pixels = [read_samples(path) for path in paths]
    projections = []
    for frame, samples in zip(top["frames"], pixels, strict=True):
        cy, cx = np.array(samples.shape[:2]) / 2
        pose = np.array(frame["transform_matrix"]) @ ds.GL_TO_CV
        projections.append(
            pinhole_projection(pose, cx / math.tan(top["camera_angle_x"] / 2), cx, cy)
        )
    assert_rays_follow(packer, projections, pixels)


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
    packer.pack(tmp_path, "--codec", "levels")
    ratio = packer.store.stat().st_size / sum(map(png_size, paths))
    print(f"{pattern}: {ratio:.3f} times PNG")
    assert ratio <= 1


@pytest.mark.parametrize(("pattern", "most"), [("fox/images/*.jpg", 1.15), ("drone/*.JPG", 1.0)])
def test_jpeg_photos_take_about_as_much_as_their_files(packer, real_data, tmp_path, pattern, most):
    paths = sorted(real_data.glob(pattern))
    ds.write_transforms_for_files(tmp_path, paths)
    store_bytes = len(packer.bytes_of(tmp_path))
    ratio = store_bytes / sum(path.stat().st_size for path in paths)
    print(f"{pattern}: {ratio:.3f} times its files")
    assert packer.column("codec") == ["jpeg"] * len(paths)
    assert ratio <= most
    assert packer.estimate(tmp_path) == pytest.approx(store_bytes, rel=0.07)


@pytest.mark.parametrize("codec", ["auto", "levels"])
def test_jpeg_photos_have_pillows_pixels(packer, real_data, tmp_path, codec):
    folders = ["fox/images", "colmap_llff_71/images", "colmap_opencv_bin_txt/fotos", "drone"]
    paths = [path for name in folders for path in sorted((real_data / name).iterdir())[::25]]
    write_files(tmp_path, [path.read_bytes() for path in paths])
    packer.pack(tmp_path, "--codec", codec)
    assert set(packer.column("codec")) == {"jpeg" if codec == "auto" else "levels"}
    packer.run("rayfeed", "export", packer.store, "-o", tmp_path / "exported")
    for index, path in enumerate(paths):
        exported = read_samples(tmp_path / f"exported/{index}.png")
        assert np.array_equal(exported, read_samples(path)), path


def test_lego_takes_little_more_than_its_files(packer, real_data):
    folder = real_data / "lego"
    packer.pack(folder)
    file_bytes = sum((folder / name).stat().st_size for name in packer.column("name"))
    ratio = packer.store.stat().st_size / file_bytes
    print(f"lego: {ratio:.3f} times PNG")
    assert ratio <= 1.05
