"""packimages on NSVF datasets."""

import dataclasses
import itertools

import datasets as ds
import folder_formats as ff
import numpy as np
import pytest


def write_views(folder, *stems, **camera):
    views = [ds.make_view(f"rgb/{stem}.png", **({"cx": 11.5} | camera)) for stem in stems]
    ff.write_nsvf(folder, views)
    return views


@pytest.fixture
def views(tmp_path):
    return write_views(tmp_path, "0_0000", "0_0001", "1_0000", "2_0000")


def test_rays_splits_and_scene(packer, tmp_path, views):
    assert packer.pack(tmp_path).stderr == ""
    packer.assert_views(views)
    assert packer.column("split") == ["train", "train", "val", "test"]
    scene = packer.info()["scene"]
    low, high = [-1, -0.5, -0.25], [0.5, 0.75, 1]
    assert (scene["source"], scene["bounds_min"], scene["bounds_max"]) == ("nsvf", low, high)
    assert scene["background"] == [1, 1, 1]

    positions = np.array([view.camera_to_world[:3, 3] for view in views])
    corners = np.array([*itertools.product(*zip(low, high, strict=True))])
    near = np.linalg.norm(positions - positions.clip(low, high), axis=1).min()
    far = np.linalg.norm(positions[:, None] - corners, axis=2).max()
    assert packer.column("near") == pytest.approx([near] * 4)
    assert packer.column("far") == pytest.approx([far] * 4)


def test_files_that_kilonerf_adds(packer, tmp_path, views):
    ds.write_file(tmp_path / "near_and_far.txt", "0.5 7\n")
    ds.write_file(tmp_path / "background_color.txt", "0. .25 1\n")
    ds.write_file(tmp_path / "test_traj.txt", ff.matrix_text(np.eye(4)) * 9)
    packer.pack(tmp_path / "intrinsics.txt")
    assert (packer.column("near"), packer.column("far")) == ([0.5] * 4, [7] * 4)
    assert packer.info()["scene"]["background"] == [0, 0.25, 1]


def test_without_a_box_there_are_no_bounds(packer, tmp_path, views):
    (tmp_path / "bbox.txt").unlink()
    packer.pack(tmp_path)
    assert "bounds_min" not in packer.info()["scene"]
    assert packer.column("far") == [None] * 4


@pytest.mark.parametrize(
    ("stems", "splits", "remark"),
    [
        (["0_a", "1_a"], ["train", "test"], "1_ is the test split"),
        (["0001", "0002"], ["train", "train"], ""),
        (["0_a", "2_a", "3_a"], ["train"] * 3, "3_a.png does not start with"),
    ],
)
def test_prefixes(packer, tmp_path, stems, splits, remark):
    write_views(tmp_path, *stems)
    result = packer.pack(tmp_path)
    assert remark in result.stdout + result.stderr
    assert packer.column("split") == splits


@pytest.mark.parametrize(
    "text",
    [
        "30 11.5 8 0.\n0. 0. 0.\n0.\n1.\n16 24\n",
        "30 11.5 8 0.\n0. 0. 0.\n1.\n800 800\n",
        "30 11.5 8 0",
        "30 0 11.5 0\n0 30 8 0\n0 0 1 0\n0 0 0 1\n",
        "30 0 11.5 0\n0 30 8 0\n0 0 1 0\n",
        "30 0 11.5 0 0 30 8 0 0 0 1 0 0 0 0 1\n",
        "30 0 11.5 0 30 8 0 0 1\n",
        "16 24\n30 0 11.5\n0 30 8\n0 0 1\n",
        "\ufeff\r\n3.0e+001\t0 1150E-002 \r\n\r\n-0 30 +8\r\n0 0 1.\r\n\r\n",
    ],
)
def test_layouts_of_intrinsics(packer, tmp_path, views, text):
    expected = packer.bytes_of(tmp_path)
    ds.write_file(tmp_path / "intrinsics.txt", text)
    assert packer.bytes_of(tmp_path) == expected


@pytest.mark.parametrize("size", ["32 48", "48 32"])
def test_images_downscaled_after_calibration(packer, tmp_path, views, size):
    ds.write_file(tmp_path / "intrinsics.txt", f"60 23 16 0\n0 0 0\n0\n1\n{size}\n")
    assert "calibrated at 48x32" in packer.pack(tmp_path).stderr
    packer.assert_views(views)


def test_images_turned_after_calibration(packer, tmp_path, views):
    ds.write_file(tmp_path / "intrinsics.txt", "30 8 12 0\n0 0 0\n0\n1\n24 16\n")
    assert "swapped" in packer.refusal(tmp_path)


@pytest.mark.parametrize(
    "respell",
    [
        pytest.param(lambda pose: ff.matrix_text(pose[:3]), id="3x4"),
        pytest.param(lambda pose: ff.matrix_text(pose.ravel()), id="one line"),
        pytest.param(lambda pose: ff.matrix_text(pose.reshape(16, 1)), id="one column"),
        pytest.param(lambda pose: "16 24\n" + ff.matrix_text(pose), id="pair first"),
        pytest.param(lambda pose: ff.matrix_text(pose) + "0.5 6\n", id="pair last"),
        pytest.param(
            lambda pose: "\ufeff" + ff.matrix_text(pose).replace("\n", " \r\n\r\n"), id="Notepad"
        ),
    ],
)
def test_layouts_of_poses(packer, tmp_path, views, respell):
    expected = packer.bytes_of(tmp_path)
    ds.write_file(tmp_path / "pose" / "0_0001.txt", respell(views[1].camera_to_world))
    assert packer.bytes_of(tmp_path) == expected


def test_stray_files_and_letter_case(packer, tmp_path, views):
    expected = packer.bytes_of(tmp_path)
    for name in ("pose/0_0001.txt", "pose", "intrinsics.txt", "bbox.txt"):
        path = tmp_path / name
        path.rename(path.with_name(path.name.upper()))
    ff.write_strays(tmp_path)
    assert packer.bytes_of(tmp_path) == expected


def test_own_cameras_and_extrinsics_paired_by_order(packer, tmp_path):
    views = [
        ds.make_view("color/a.PNG", fy=33.0),
        ds.make_view("color/b.jpg", 9, 21, fx=20.0, cy=11.0),
    ]
    ds.write_images(tmp_path, views)
    for index, view in enumerate(views):
        world_to_camera = np.linalg.inv(view.camera_to_world)
        ds.write_file(tmp_path / "extrinsic" / f"{index}.txt", ff.matrix_text(world_to_camera))
        intrinsics = ff.matrix_text(ff.camera_matrix(view))
        ds.write_file(tmp_path / "intrinsic" / f"{ff.stem_of(view)}.txt", intrinsics)
    assert "by sorted order: 0.txt goes with a.PNG" in packer.pack(tmp_path).stdout
    packer.assert_views(views)


def test_pose_comes_before_extrinsic(packer, tmp_path, views):
    ds.write_file(tmp_path / "extrinsic" / "0_0000.txt", ff.matrix_text(np.eye(4)))
    assert "not the folder extrinsic" in packer.pack(tmp_path).stderr
    packer.assert_views(views)


def test_skew_is_kept(packer, tmp_path, views):
    ds.write_file(tmp_path / "intrinsics.txt", ff.matrix_text(ff.camera_matrix(views[0], skew=2)))
    packer.pack(tmp_path)
    assert packer.column("camera")[0]["skew"] == 2


def test_poses_with_no_image_are_counted(packer, tmp_path, views):
    (tmp_path / views.pop(1).name).unlink()
    assert "left out 1 of 4 poses" in packer.pack(tmp_path).stderr
    packer.assert_views(views)


def test_an_image_with_no_pose_leaves_the_splits_alone(packer, tmp_path, views):
    ds.write_images(tmp_path, [ds.make_view("rgb/preview.png")])
    assert "preview.png" in packer.refusal(tmp_path)
    packer.pack(tmp_path, "--skip-bad")
    assert packer.column("split") == ["train", "train", "val", "test"]


def test_names_that_may_be_off_by_one_are_refused(packer, tmp_path):
    write_views(tmp_path, "0", "1", "2")
    (tmp_path / "pose" / "0.txt").rename(tmp_path / "pose" / "3.txt")
    assert "2 of the names match" in packer.refusal(tmp_path, "--skip-bad")


def test_two_poses_for_one_image_are_refused(packer, tmp_path):
    write_views(tmp_path, "0", "1")
    ds.write_file(tmp_path / "pose" / "001.txt", ff.matrix_text(np.eye(4)))
    assert "has both" in packer.refusal(tmp_path, "--skip-bad")


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "no pose"),
        ("1 0 0 0\n0 1 0 0\n0 0 1", "no pose"),
        ("1 0 0\n0 1 0\n0 0 1\n1 2 3\n", "no pose"),
        ("1 0 0 0\n0 1 0 0\n0 0 1 0\n1 2 3 1\n", "transpose"),
        ("1 0 0 0\n0 1 0 nan\n0 0 1 0\n", "line 2: a value is nan"),
        ("-inf " * 16, "-inf"),
        ("0 " * 16, "singular"),
        ("1,0 0 0 0\n", '"1,0"'),
        pytest.param("1 " * 100_000, "too many numbers", id="endless"),
        ("1 0 0 0\n".encode("utf-16"), "UTF-8"),
    ],
)
def test_a_bad_pose_is_named_and_can_be_skipped(packer, tmp_path, views, text, cause):
    ds.write_file(tmp_path / "pose" / "0_0001.txt", text)
    message = packer.refusal(tmp_path)
    assert "pose/0_0001.txt" in message
    assert cause in message
    skipped = packer.bytes_of(tmp_path, "--skip-bad")
    (tmp_path / views[1].name).unlink()
    assert packer.bytes_of(tmp_path) == skipped


@pytest.mark.parametrize(
    ("name", "text", "cause"),
    [
        ("intrinsics.txt", "", "no intrinsics"),
        ("intrinsics.txt", "30 0 11.5 0\n0 30 8", "no intrinsics"),
        ("intrinsics.txt", "30 0 11.5 0\n", "no intrinsics"),
        ("intrinsics.txt", "30 30 11.5 8\n", "no intrinsics"),
        ("intrinsics.txt", "30 0 0\n0 30 0\n11.5 8 1\n", "no camera matrix"),
        ("intrinsics.txt", "30 0 11.5\n0 30 8\n0 0 1\n0.1 0 0 0 0\n", "no intrinsics"),
        ("intrinsics.txt", "0 11.5 8 0\n", "focal length is 0"),
        ("intrinsics.txt", "30 0 11.5\n0 -30 8\n0 0 1\n", "focal length is -30"),
        ("bbox.txt", "-1 -1 -1 1 1", "the least x"),
        ("bbox.txt", "-1 1 -1 1 -1 1 0.4", "the least x"),
        ("near_and_far.txt", "6 2", "greater far"),
        ("background_color.txt", "255 255 255", "from 0 to 1"),
    ],
)
def test_a_bad_shared_file_is_one_error(packer, tmp_path, views, name, text, cause):
    ds.write_file(tmp_path / name, text)
    (message,) = packer.refusal(tmp_path, "--skip-bad").splitlines()
    assert name in message
    assert cause in message


@pytest.mark.parametrize(
    ("name", "cause"),
    [("intrinsics.txt", "no intrinsics.txt"), ("pose", "no pose/*.txt"), ("rgb", "no images in")],
)
def test_what_is_missing_is_named(packer, tmp_path, views, name, cause):
    (tmp_path / name).rename(tmp_path / "elsewhere")
    assert cause in packer.refusal(tmp_path)


def test_images_elsewhere(packer, tmp_path, views):
    (tmp_path / "rgb").rename(tmp_path / "photos")
    packer.pack(tmp_path, "--images", tmp_path / "photos")
    packer.assert_views([dataclasses.replace(view, name=view.name[4:]) for view in views])
    assert packer.column("split") == ["train", "train", "val", "test"]


def test_masks_are_silhouettes(packer, tmp_path, views):
    expected = [
        ff.write_silhouette(tmp_path / "mask" / f"{ff.stem_of(view)}.png", view, seed)
        for seed, view in enumerate(views)
    ]
    packer.pack(tmp_path)
    packer.assert_pixels(expected)


def test_depth_of_an_unknown_kind_is_left_with_a_warning(packer, tmp_path, views):
    ds.write_file(tmp_path / "depth" / "0_0000.bin", b"")
    assert "is not read" in packer.pack(tmp_path).stderr
    assert packer.pack(tmp_path, "--no-depth").stderr == ""


def test_other_depth_needs_its_unit(packer, tmp_path, views):
    for view in views:
        depth = ds.noise(view.width, view.height, 1, np.uint16)
        ds.write_file(tmp_path / "depth" / f"{ff.stem_of(view)}.png", ds.png_bytes(depth))
    assert "--depth-scale" in packer.pack(tmp_path).stderr
    assert packer.column("depth_scale") == [None] * 4
    packer.pack(tmp_path, "--depth-scale", 0.5)
    assert packer.column("depth_scale") == [0.5] * 4


def test_poses_in_opengl_axes_get_a_warning(packer, tmp_path, views):
    for view in views:
        pose = ff.matrix_text(ff.turned_around(view))
        ds.write_file(tmp_path / "pose" / f"{ff.stem_of(view)}.txt", pose)
    assert "4 of 4 cameras face away" in packer.pack(tmp_path).stderr
