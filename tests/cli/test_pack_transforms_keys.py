"""The keys that other tools put into a transforms.json are read, or are named in a warning."""

import json

import datasets as ds
import folder_formats as ff
import numpy as np
import public_formats as pf
import pytest
from test_pack_layers import assert_stored
from test_pack_lenses import project_fisheye

LENS = {"fx": 30.0, "fy": 33.0, "cx": 12.75, "cy": 7.5}


def write(folder, views, own=(), **keys):
    """No intrinsics but those given. `own` has further keys for each frame."""
    ds.write_images(folder, views)
    own = [*own, *[{}] * len(views)]
    frames = [ds.frame_of(view, **more) for view, more in zip(views, own, strict=False)]
    ds.write_json(folder / "transforms.json", frames, **keys)


def warnings_for(packer, folder, own=(), **keys):
    views = ds.make_views(2)
    write(folder, views, own, **(ds.intrinsics_of(views[0]) | keys))
    return packer.pack(folder).stderr


# ---- Splits ----


def test_test_frames_are_held_out_even_if_frames_has_them_too(packer, tmp_path):
    views = ds.make_views(4)
    lists = {"test_frames": [ds.frame_of(view) for view in views[::2]]}
    lists["val_frames"] = [ds.frame_of(views[3])]
    ds.write_images(tmp_path, views)
    write(tmp_path, views[:2], camera_model="PINHOLE", **ds.intrinsics_of(views[0]), **lists)
    assert packer.pack(tmp_path).stderr == ""
    packer.assert_views(views)
    assert packer.column("split") == ["test", "train", "test", "val"]


def test_a_bad_test_frame_is_named_by_its_list(packer, tmp_path):
    ds.write_transforms(tmp_path, ds.make_views(1), test_frames=[{}])
    assert 'test_frames 0: there is no "file_path"' in packer.refusal(tmp_path)


def test_a_frame_may_name_its_split(packer, tmp_path):
    assert warnings_for(packer, tmp_path, [{"split": "Test"}, {"split": "train"}]) == ""
    assert packer.column("split") == ["test", "train"]


def test_frames_that_are_marked_bad_are_kept_and_counted(packer, tmp_path):
    messages = warnings_for(packer, tmp_path, [{"is_bad": False}, {"is_bad": True}])
    assert '"is_bad" marks 1 frame;' in messages
    assert len(packer.column("name")) == 2


@pytest.mark.parametrize("has_mask", [True, False])
def test_has_mask(packer, tmp_path, has_mask):
    if has_mask:
        ds.write_mask(tmp_path / "hidden.png", ds.random_mask())
    own = [{"mask_path": "hidden.png"}] * 2
    assert warnings_for(packer, tmp_path, own, has_mask=has_mask) == ""
    np.testing.assert_array_equal(packer.usable()[0], ds.random_mask() | (not has_mask))


def test_normals_and_monocular_depth_become_layers(packer, tmp_path):
    own = {"normal_file_path": "normals/0.png", "mono_depth_file_path": "mono_depth/0.npy"}
    assert "a frame has no layer normal" in warnings_for(packer, tmp_path, [own] * 2)
    normals, depth = ds.noise(24, 16), np.ones((8, 12), np.float32)
    ds.write_file(tmp_path / "normals/0.png", ds.png_bytes(normals))
    ds.write_file(tmp_path / "mono_depth/0.npy", ff.npy_bytes(depth))
    assert warnings_for(packer, tmp_path, [own] * 2) == ""
    assert_stored(packer, [normals] * 2, "normal")
    assert_stored(packer, [depth] * 2, "mono_depth")


# ---- Lenses ----


@pytest.mark.parametrize("key", ["model", "camera_type", "lens_model", "distortion_model"])
def test_a_fisheye_under_another_key(packer, tmp_path, key):
    (view,) = ds.make_views(1, fx=10.0, fy=10.0)
    k = {"k1": 0.02, "k2": 0.01, "k3": 0.001, "k4": 0.001}
    ds.write_transforms(tmp_path, [view], fx=10, fy=10, **k, **{key: "OPENCV_FISHEYE"})
    assert packer.pack(tmp_path).stderr == ""
    rays = packer.rays()
    landed = project_fisheye(rays["direction"] @ view.camera_to_world[:3, :3], [*k.values()])
    np.testing.assert_allclose(10 * landed + (12, 8), np.c_[rays["x"], rays["y"]] + 0.5, atol=0.01)


def test_spectaculars_opencv_has_dividing_terms(packer, tmp_path):
    views = ds.make_views(1, multiplying=(0.1, 0.2, 0.3), dividing=(0.4, 0.1, 0.0))
    k = {"k1": 0.1, "k2": 0.2, "k3": 0.3, "k4": 0.4, "k5": 0.1, "k6": 0.0}
    ds.write_transforms(tmp_path, views, model="OPENCV", **k)
    assert packer.pack(tmp_path).stderr == ""
    packer.assert_views(views)


VIEW = ds.make_view("", **LENS)
K = ff.camera_matrix(VIEW)
INTRINSICS = {
    "K": {"K": K.tolist()},
    "K on one line": {"K": K.ravel().tolist()},
    "4x4": {"intrinsics": pf.padded_matrix(VIEW)},
    "3x4": {"camera_matrix": pf.padded_matrix(VIEW)[:3]},
    "for twice the size": {"K": (K * [[2], [2], [1]]).tolist(), "width": 48, "height": 32},
    "fx and fy": LENS,
    "K that agrees": {"K": K.tolist(), **ds.intrinsics_of(VIEW)},
}


@pytest.mark.parametrize("place", ["frames", "top"])
@pytest.mark.parametrize("way", INTRINSICS)
def test_other_ways_to_state_intrinsics(packer, tmp_path, way, place):
    views, keys = ds.make_views(2, **LENS), INTRINSICS[way]
    write(tmp_path, views, *[[keys] * 2] * (place == "frames"), **(keys if place == "top" else {}))
    assert "not read" not in packer.pack(tmp_path).stderr
    packer.assert_views(views)
    assert not any(packer.column("far"))


@pytest.mark.parametrize(
    ("matrix", "cause"), [(K.T.tolist(), "transpose"), ([30, 33, 12, 8], "3x3 or 4x4")]
)
def test_a_bad_camera_matrix(packer, tmp_path, matrix, cause):
    write(tmp_path, ds.make_views(1), K=matrix)
    assert cause in packer.refusal(tmp_path)


# ---- Bounds ----

RANGE = {"aabb_range": [[-1, 0.5], [-0.25, 1], [0, 2]]}
SPHERE = {"sphere_center": [0, 0.5, 1], "sphere_radius": 0.25}


@pytest.mark.parametrize(
    ("keys", "bounds"),
    [
        (RANGE | SPHERE, [[-1, -0.25, 0], [0.5, 1, 2]]),
        (SPHERE, [[-0.25, 0.25, 0.75], [0.25, 0.75, 1.25]]),
        ({"aabb_range": [[-6, -7, -8], [20, 30, 40]]}, [[-6, -7, -8], [20, 30, 40]]),
    ],
)
def test_measured_bounds_come_before_aabb_scale(packer, tmp_path, keys, bounds):
    assert warnings_for(packer, tmp_path, aabb_scale=4, **keys) == ""
    scene = packer.info()["scene"]
    assert [scene["bounds_min"], scene["bounds_max"]] == bounds


# ---- What is not read ----


@pytest.mark.parametrize(
    "keys",
    [
        {"model": "kannala-brandt4"},
        {"model": "OPENCV_FISHEYE", "camera_model": "PINHOLE"},
        {"K": [[30, 0, 14], [0, 30, 8], [0, 0, 1]]},
        {"intrinsics": {"focal": 30}},
        {"fx": 31},
        {"k": [0.1, 0.2]},
        {"scene_box": [[0, 0, 0], [1, 1, 1]]},
        {"aabb_range": [[10, 10, 10], [11, 11, 11]]},
        {"sphere_radius": 2},
        {"test_frames": [0]},
        {"split": "holdout"},
        {"worldtogt": [1]},
    ],
    ids=json.dumps,
)
def test_a_known_key_that_cannot_be_used_is_named(packer, tmp_path, keys):
    (warning,) = warnings_for(packer, tmp_path, **keys).splitlines()
    assert f'"{next(iter(keys))}"' in warning
    assert "not read" in warning
    packer.assert_views(ds.make_views(2))


def test_unknown_keys_are_listed_once_with_their_topics(packer, tmp_path):
    top = {"distCoeffs": [0.1, 0], "bbox": [1], "test_ids": [1], "camera": {"FovX": 1}, "k7": 1}
    own = {"w2c": [[1]], "sky_mask": "a.png", "depth_png": "b.png", "rolling_shutter_time": 0.01}
    topics = ["lens", "bounds", "splits", "lens", "lens", "poses", "masks", "depth", "lens"]
    (warning,) = warnings_for(packer, tmp_path, [own] * 2, **top, **{"R": [1]}).splitlines()
    for key, topic in zip([*top, *own, "R"], [*topics, "poses"], strict=True):
        assert warning.count(f'"{key}" ({topic})') == 1


def test_harmless_and_empty_keys_pass(packer, tmp_path):
    top = {"contest": 1, "author": {"name": "a"}, "dist_coeffs": [0, 0], "has_depth": False}
    own = {"rotation": 0.03, "colmap_im_id": 4, "camera_linear_velocity": [1], "timestamp": 5}
    assert warnings_for(packer, tmp_path, [own] * 2, **top) == ""


@pytest.mark.parametrize(
    ("old", "new", "repeated"),
    [
        ('"frames"', '"frames": [{"a": 1, "a": 2}],\n"frames"', 'line 9: the key "frames"'),
        ('"file_path"', '"file_path": "a", "file_path"', 'line 10: the key "file_path"'),
        ('"frames"', '/* "w": } */ "a": "\\"w\\": {", \'b\': {"w": 1}, // "w":\n"frames"', None),
    ],
)
def test_a_repeated_key_is_named(packer, tmp_path, old, new, repeated):
    ds.write_transforms(tmp_path, ds.make_views(2))
    path = tmp_path / "transforms.json"
    path.write_text(path.read_text().replace(old, new))
    messages = packer.pack(tmp_path).stderr
    assert f"{repeated} appears twice" in messages if repeated else not messages
    packer.assert_views(ds.make_views(2))


@pytest.mark.parametrize("spelling", ['"fl_x"', "'fl_x'", '"fl\\u005fx"'])
def test_one_repeated_key_does_not_hide_another(packer, tmp_path, spelling):
    ds.write_transforms(tmp_path, ds.make_views(2))
    path = tmp_path / "transforms.json"
    text = path.read_text().replace('"file_path"', '"file_path": "a", "file_path"')
    path.write_text(f'{{"author": 1, "author": 2, {spelling}: 5, {text[1:]}')
    warnings = packer.pack(tmp_path).stderr.splitlines()
    assert [warning.split('"')[1] for warning in warnings] == ["author", "fl_x", "file_path"]
    packer.assert_views(ds.make_views(2))


@pytest.mark.parametrize(
    ("key", "value", "topic"),
    [("D", [0.1, 0], "lens"), ("s1", 0.1, "lens"), ("subset", "test", "splits")],
)
def test_a_short_key_or_its_value_may_tell(packer, tmp_path, key, value, topic):
    assert f'"{key}" ({topic})' in warnings_for(packer, tmp_path, [{}, {key: value}])
