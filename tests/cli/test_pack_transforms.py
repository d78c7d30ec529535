"""packimages on the three dialects of transforms.json."""

import json
import math

import datasets as ds
import numpy as np
import pytest


def edit_json(path, edit):
    document = json.loads(path.read_text())
    edit(document)
    path.write_text(json.dumps(document))


def test_blender(packer, tmp_path):
    views = []
    for split, numbers in {"train": (2, 0, 10), "val": (0,), "test": (1, 0)}.items():
        own = [ds.make_view(f"{split}/r_{number}.png") for number in numbers]
        frames = [ds.frame_of(view, file_path=f"./{view.name[:-4]}") for view in own]
        frames[0]["time"] = 0.25
        angle = 2 * math.atan(24 / (2 * 30))
        ds.write_json(tmp_path / f"transforms_{split}.json", frames, camera_angle_x=angle)
        views += own
    ds.write_images(tmp_path, views)

    assert packer.pack(tmp_path).stderr == ""
    packer.assert_views(views)
    assert packer.info()["scene"]["source"] == "blender"
    assert packer.column("split") == ["train"] * 3 + ["val"] + ["test"] * 2
    assert packer.column("time") == [0.25, None, None, 0.25, 0.25, None]
    assert (packer.column("near"), packer.column("far")) == ([2] * 6, [6] * 6)

    packer.pack(tmp_path / "transforms_test.json")
    assert packer.column("name") == ["test/r_1.png", "test/r_0.png"]


def test_instant_ngp(packer, tmp_path):
    lens = {"multiplying": (0.05, -0.02), "tangential": (0.003, -0.004)}
    views = [
        ds.make_view("2.png", fy=33.0, cx=11.0, cy=9.5, **lens),
        ds.make_view("9.png", fx=41.0, fy=41.0, cx=11.0, cy=9.5, **lens),
        ds.make_view("10.png", 12, 32, fx=16.0, fy=16.0, cx=5.5, cy=19.0, **lens),
    ]
    ds.write_images(tmp_path, views)
    frames = [
        ds.frame_of(views[2], w=12, h=32, y_fov=90),
        ds.frame_of(views[0]),
        ds.frame_of(views[1], fl_x=41),
    ]
    keys = {"k1": 0.05, "k2": -0.02, "p1": 0.003, "p2": -0.004, "is_fisheye": False}
    keys |= {"camera_angle_x": 1.0, "aabb_scale": 4, "scale": 0.5, "offset": [0.5, 0, 1]}
    ds.write_json(tmp_path / "transforms.json", frames, **ds.intrinsics_of(views[0]), **keys)

    packer.pack(tmp_path)
    packer.assert_views(views)
    scene = packer.info()["scene"]
    assert scene["source"] == "instant-ngp"
    assert (scene["bounds_min"], scene["bounds_max"]) == ([-4, -3, -5], [4, 5, 3])
    assert packer.column("far") == [None] * 3


def test_nerfstudio_with_a_camera_for_each_frame(packer, tmp_path):
    views = [
        ds.make_view("a.png", 9, 31, fx=25.0, multiplying=(0.1, 0.02, -0.03, 0.2)),
        ds.make_view("b.png", multiplying=(0.1, 0.02, 0.3), tangential=(0.01, -0.02)),
        ds.make_view("c.png", 1, 1),
        ds.make_view("d.png", multiplying=(0.1,), dividing=(0.3,)),
    ]
    lenses = [
        {"k1": 0.1, "k2": 0.02, "k3": -0.03, "k4": 0.2, "camera_model": "OPENCV"},
        {"distortion_params": [0.1, 0.02, 0.3, 0, 0.01, -0.02]},
        {"camera_model": "PINHOLE"},
        {"k1": 0.1, "k4": 0.3, "camera_model": "FULL_OPENCV"},
    ]
    ds.write_images(tmp_path, views)
    frames = [
        ds.frame_of(view, **ds.intrinsics_of(view), **lens)
        for view, lens in zip(views, lenses, strict=True)
    ]
    already_applied = [[0, 1, 0, 0], [1, 0, 0, 0], [0, 0, -1, 0]]
    ds.write_json(tmp_path / "transforms.json", frames[::-1], applied_transform=already_applied)

    packer.pack(tmp_path)
    packer.assert_views(views)
    assert packer.info()["scene"]["source"] == "nerfstudio"
    assert packer.column("split") == ["train"] * 4


@pytest.mark.parametrize("key", ["fl_x", "k2"])
def test_nerfstudio_prefers_the_top_level_and_says_so(packer, tmp_path, key):
    views = ds.make_views(2, multiplying=(0.1,))
    ds.write_transforms(tmp_path, views, camera_model="OPENCV", k1=0.1)
    edit_json(tmp_path / "transforms.json", lambda top: top["frames"][1].update({key: 0.9}))
    assert f'"{key}" differs' in packer.pack(tmp_path).stderr
    packer.assert_views(views)


@pytest.mark.parametrize(("keep", "order"), [(False, [1, 0]), (True, [0, 1])])
def test_keep_frame_order(packer, tmp_path, keep, order):
    views = [ds.make_view("2.png"), ds.make_view("10.png")]
    ds.write_transforms(tmp_path, views, camera_model="OPENCV", keep_frame_order=keep)
    packer.pack(tmp_path)
    packer.assert_views([views[index] for index in order])


def test_split_lists(packer, tmp_path):
    ds.write_transforms(
        tmp_path,
        ds.make_views(5),
        train_filenames=["images/0.png", "./images/4.png"],
        val_filenames=["images/1.png", "images/2.png"],
        test_filenames=["images\\2.png"],
    )
    assert "no split lists (1)" in packer.pack(tmp_path).stderr
    assert packer.column("name") == [f"images/{i}.png" for i in (0, 1, 2, 4)]
    assert packer.column("split") == ["train", "val", "test", "train"]

    assert "replaces" in packer.pack(tmp_path, "--test-every", 3).stderr
    assert packer.column("split") == ["test", "train", "train", "test"]


def test_aabb_near_far_and_n_frames(packer, tmp_path):
    box = [[-0.1, -2, 1e-9], [0.7, 4, 3.3]]
    ds.write_transforms(tmp_path, ds.make_views(3), aabb=box, near=0.5, far=9, n_frames=2)
    packer.pack(tmp_path)
    scene = packer.info()["scene"]
    assert [scene["bounds_min"], scene["bounds_max"]] == box
    assert (packer.column("near"), packer.column("far")) == ([0.5] * 2, [9] * 2)


def test_background_color(packer, tmp_path):
    ds.write_transforms(tmp_path, ds.make_views(1), background_color=[0, 0.25, 1])
    assert packer.pack(tmp_path).stderr == ""
    assert packer.info()["scene"]["background"] == [0, 0.25, 1]

    ds.write_transforms(tmp_path, ds.make_views(1), background_color=[0, 64, 255])
    assert '"background_color" is [0,64,255]' in packer.pack(tmp_path).stderr
    assert packer.info()["scene"].get("background") is None


@pytest.mark.parametrize(
    "respell",
    [
        pytest.param(lambda text: "\ufeff" + text, id="byte-order mark"),
        pytest.param(lambda text: text.replace("\n", "\r\n\r\n"), id="CRLF"),
        pytest.param(lambda text: f"// a\n{{ /* b */ {text[1:]} // c", id="comments"),
        pytest.param(lambda text: text.replace("images/", ".\\\\images\\\\"), id="backslashes"),
        pytest.param(lambda text: text.replace(".png", ""), id="no extension"),
        pytest.param(lambda text: text.replace("images/", "Images/"), id="folder's case"),
        pytest.param(lambda text: text.replace(".png", ".PNG"), id="extension's case"),
    ],
)
def test_spelling_makes_no_difference(packer, tmp_path, respell):
    ds.write_transforms(tmp_path, ds.make_views(2))
    clean = packer.bytes_of(tmp_path)
    path = tmp_path / "transforms.json"
    ds.write_file(path, respell(path.read_text()))
    assert packer.bytes_of(path) == clean


def test_names_that_differ_only_in_case_stay_apart(packer, tmp_path):
    views = [ds.make_view("a.PNG"), ds.make_view("a.png"), ds.make_view('é "1" %s.png')]
    ds.write_transforms(tmp_path, views)
    packer.pack(tmp_path)
    packer.assert_views(views)


@pytest.mark.parametrize("prefix", ["C:\\Users\\me\\images\\", "/gone/images/", "images/"])
def test_images_option_replaces_the_shared_folder(packer, tmp_path, prefix):
    views = [ds.make_view("left/0.png"), ds.make_view("right/0.png")]
    ds.write_images(tmp_path / "elsewhere", views)
    frames = [ds.frame_of(view, file_path=prefix + view.name) for view in views]
    ds.write_json(tmp_path / "transforms.json", frames, fl_x=30)
    assert "read from" not in packer.pack(tmp_path, "--images", tmp_path / "elsewhere").stderr
    packer.assert_views(views)


def test_missing_images_pass_only_where_instant_ngp_lets_them(packer, tmp_path):
    views = ds.make_views(3)
    ds.write_transforms(tmp_path, views)
    (tmp_path / views[1].name).unlink()
    assert "images/1.png (transforms.json, frame 1)" in packer.refusal(tmp_path)

    edit_json(tmp_path / "transforms.json", lambda top: top["frames"][0].update(sharpness=31.0))
    assert "left out 1 of 3" in packer.pack(tmp_path).stderr
    packer.assert_views(views[::2])


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("camera_model", "ORTHOPHOTO"),
        ("camera_model", "VR180_L"),
        ("camera_model", 5),
        ("equirectangular", True),
        ("orthographic", True),
        ("ftheta_p1", 0.002),
        ("white_transparent", True),
        ("rolling_shutter", [0, 0, 0.1]),
        ("transform_matrix_end", np.eye(4).tolist()),
        ("sk_y", 0.5),
    ],
)
@pytest.mark.parametrize("in_frame", [False, True])
def test_unsupported_keys_are_refused_by_name(packer, tmp_path, key, value, in_frame):
    ds.write_transforms(tmp_path, ds.make_views(2), camera_model="OPENCV")
    edit_json(
        tmp_path / "transforms.json",
        lambda top: (top["frames"][1] if in_frame else top).update({key: value}),
    )
    message = packer.refusal(tmp_path, "--skip-bad")
    assert f'"{key}"' in message
    assert message.count("not supported") == 1


def test_files_of_rays_are_refused(packer, tmp_path):
    ds.write_transforms(tmp_path, ds.make_views(2))
    (tmp_path / "images" / "rays_1.dat").touch()
    assert "rays_1.dat" in packer.refusal(tmp_path)


def test_bad_frames_are_listed_together_and_can_be_skipped(packer, tmp_path):
    views = ds.make_views(9)
    ds.write_transforms(tmp_path, views)

    def spoil(top):
        frames = top["frames"]
        frames[1]["transform_matrix"][0][3] = math.nan
        frames[2]["transform_matrix"][1][1] = math.inf
        frames[3]["transform_matrix"] = np.zeros((3, 4)).tolist()
        frames[4]["transform_matrix"] = np.transpose(frames[4]["transform_matrix"]).tolist()
        frames[5]["fl_x"] = 0
        frames[6]["camera_angle_x"] = 40
        frames[7] = "images/7.png"

    edit_json(tmp_path / "transforms.json", spoil)
    lines = packer.refusal(tmp_path).splitlines()
    causes = ["NaN", "Infinity", "singular", "transpose", '"fl_x"', "radians", '"file_path"']
    for number, cause in enumerate(causes, start=1):
        assert any(f"frame {number}" in line and cause in line for line in lines), cause
    assert "7 of 9" in lines[-1]

    packer.pack(tmp_path, "--skip-bad")
    packer.assert_views([views[0], views[8]])


def test_an_image_with_two_poses_is_refused(packer, tmp_path):
    ds.write_transforms(tmp_path, [ds.make_view("a.png", seed=seed) for seed in (1, 2)])
    assert "another pose" in packer.refusal(tmp_path)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"fl_x": "wide"}, '"fl_x" is "wide"'),
        ({"w": 10**30}, '"w"'),
        ({"k5": 0.1}, "FULL_OPENCV"),
        ({"sx1": 0.1}, "THIN_PRISM_FISHEYE"),
        ({"camera_model": "OPENCV_FISHEYE", "k6": 0.1}, "FISHEYE624"),
        ({"camera_model": "FISHEYE624", "k1": 0.1}, "all 12"),
        ({"camera_model": "FISHEYE624", "distortion_params": [0.1] * 6}, "the 12 numbers"),
        ({"camera_model": "DIVISION", "k": 0, "k1": 0.1}, '"k1" is 0.1'),
        ({"camera_model": "OPENCV", "is_fisheye": True}, "contradicts"),
        ({"is_fisheye": "false", "k1": 0.1}, "without quotes"),
        ({"applied_scale": 0}, '"applied_scale" is 0'),
        ({"aabb": [0, 1]}, '"aabb"'),
        ({"test_filenames": ["images/7.png"]}, "images/7.png"),
    ],
)
def test_a_bad_top_level_value_is_reported_once(packer, tmp_path, keys, cause):
    ds.write_transforms(tmp_path, ds.make_views(3), **keys)
    (line,) = packer.refusal(tmp_path, "--skip-bad").splitlines()
    assert cause in line


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b"", "line 1"),
        (b'{"frames":\n[{"file_path"', "line 2"),
        (b'{"frames": []}\n\n{}', "line 3"),
        (b"[1]", "not an object"),
        (b"{}", 'no "frames"'),
        (b'{"frames": []}', "no usable images"),
        ('{"frames": []}'.encode("utf-16"), "UTF-8"),
    ],
)
def test_malformed_json(packer, tmp_path, content, cause):
    ds.write_file(tmp_path / "transforms.json", content)
    assert cause in packer.refusal(tmp_path)


def test_poses_in_the_wrong_axes_get_a_warning(packer, tmp_path):
    views = ds.make_views(3)
    ds.write_images(tmp_path, views)
    frames = [ds.frame_of(view, transform_matrix=view.camera_to_world.tolist()) for view in views]
    ds.write_json(tmp_path / "transforms.json", frames, camera_angle_x=0.7)
    assert "3 of 3 cameras face away" in packer.pack(tmp_path).stderr
