"""Numbers that can hardly be what the user meant, and the known quirks of exporters."""

import datasets as ds
import numpy as np
import pytest


def write_cameras(folder, positions, **keys):
    views = ds.make_views(len(positions))
    ds.write_images(folder, views)
    frames = [ds.frame_of(view) for view in views]
    for frame, position in zip(frames, positions, strict=True):
        frame["transform_matrix"] = np.c_[np.eye(3), position].tolist()
    ds.write_json(folder / "transforms.json", frames, **keys)


ROW = np.array([[x / 10, 0, 4] for x in range(12)])


@pytest.mark.parametrize(
    ("positions", "keys", "words"),
    [
        (ROW, {"fl_x": 0.9, "cx": 0.5, "cy": 0.5}, ["is 0.9", "(0.5, 0.5)"]),
        (ROW, {"fl_x": 0.3, "camera_model": "OPENCV_FISHEYE"}, ["is 0.3"]),
        (ROW, {"x_fov": 0.7}, ["is 0.7 degrees"]),
        (ROW, {"fl_x": 30, "fl_y": 3}, ["30 and 3"]),
        (ROW, {"fl_x": 30, "w": 24, "h": 16, "cx": 48, "cy": 32}, ["(48, 32)"]),
        (
            np.add(ROW, [585000, 4511000, 0]),
            {"fl_x": 30},
            ["precision", "only 0.5", "world transform"],
        ),
        (ROW * 1000, {"fl_x": 30, "aabb_scale": 1}, ["bounds are 5.2"]),
        ([*ROW, [0, 1e5, 0]], {"fl_x": 30}, ["images/12.png is 100000 from the others"]),
        (ROW * 0, {"fl_x": 30}, ["same pose"]),
    ],
)
def test_a_warning_names_the_number(packer, tmp_path, positions, keys, words):
    write_cameras(tmp_path, positions, **keys)
    warnings = packer.pack(tmp_path).stderr
    assert [word for word in words if word not in warnings] == []


def test_a_large_scene_and_a_wide_lens_get_no_warning(packer, tmp_path):
    write_cameras(tmp_path, ROW * 50000, fl_x=6)
    assert packer.pack(tmp_path).stderr == ""


@pytest.mark.parametrize(
    ("scale", "keys", "far"), [(1, {}, 6), (30, {}, None), (0.2, {}, None), (30, {"far": 7}, 7)]
)
def test_nerfs_depth_range_is_a_default_only_where_it_fits(packer, tmp_path, scale, keys, far):
    write_cameras(tmp_path, ROW * scale, camera_angle_x=0.7, **keys)
    assert ("do not fit" in packer.pack(tmp_path).stdout) == (far is None)
    assert {value or None for value in packer.column("far")} == {far}


@pytest.mark.parametrize(
    ("calibrated", "actual", "is_stretched"),
    [
        ((518, 294), (640, 360), True),
        ((280, 504), (270, 480), True),
        ((518, 518), (360, 640), False),
        ((512, 336), (600, 400), False),
    ],
)
def test_sides_stretched_to_whole_patches(packer, tmp_path, calibrated, actual, is_stretched):
    ds.write_colmap(tmp_path / "sparse", [ds.make_view("a.png", *calibrated, fx=400, fy=410)], True)
    ds.write_file(tmp_path / "images/a.png", ds.png_bytes(np.zeros((*actual[::-1], 1), np.uint8)))
    if not is_stretched:
        assert "no single scale" in packer.refusal(tmp_path)
        return
    assert "each axis on its own" in packer.pack(tmp_path).stderr
    (camera,) = packer.column("camera")
    focal = np.divide(actual, calibrated) * [400, 410]
    np.testing.assert_allclose([camera["fx"], camera["fy"]], focal)
    np.testing.assert_allclose([camera["cx"], camera["cy"]], np.divide(actual, 2))


@pytest.mark.parametrize(
    "options", [[], ["--downscale", 2], ["--downscale", 8], ["--factor", 4], ["--size", "6x4"]]
)
def test_pixel_center_0_gives_nerfs_rays_at_any_size(packer, tmp_path, options):
    write_cameras(tmp_path, ROW[:1], camera_angle_x=0.7)
    packer.pack(tmp_path, "--pixel-center", 0, *options)
    rays, (image,) = packer.rays(), packer.info()["images"]
    focal = image["width"] / 2 / np.tan(0.35)
    x, y = (rays["x"] - image["width"] / 2) / focal, (rays["y"] - image["height"] / 2) / focal
    slopes = rays["direction"] / -rays["direction"][:, 2:]
    np.testing.assert_allclose(slopes[:, :2], np.c_[x, -y], atol=1e-6)
