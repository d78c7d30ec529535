"""MatrixCity, Eyeful Tower, sdfstudio, NeuS2, BlendedMVS, Polycam and Nerfies."""

import dataclasses
import json
import shutil

import datasets as ds
import folder_formats as ff
import numpy as np
import pictures
import public_formats as pf
import pytest
from test_pack_layers import assert_stored, first, floats

DISTORTED = {"multiplying": (0.1, -0.05, 0.2), "tangential": (0.01, -0.02)}


def write(name, folder, count=3, **keys):
    views = pf.views_for(name, count)
    pf.WRITERS[name](folder, views, **keys)
    return views


def depth_ramp(index, dtype="f4"):
    return (100 * index + 1 + np.arange(16 * 24).reshape(16, 24)).astype(dtype)


def assert_depth(packer, expected):
    rays = packer.rays(depth=True)
    wanted = np.array(expected)[rays["image"], rays["y"], rays["x"]]
    np.testing.assert_allclose(rays["depth"], wanted, rtol=1e-6)


def bounds_of(packer):
    scene = packer.info()["scene"]
    return [scene["bounds_min"], scene["bounds_max"]]


@pytest.mark.parametrize("name", pf.WRITERS)
def test_the_folder_packs_without_flags_or_warnings(packer, tmp_path, name):
    views = write(name, tmp_path / "scene")
    ff.write_strays(tmp_path / "scene")
    assert packer.pack(tmp_path / "scene").stderr == ""
    packer.assert_views(views)
    assert packer.info()["scene"]["source"] == name


@pytest.mark.parametrize("name", pf.WRITERS)
def test_a_lost_image_is_named_and_can_be_skipped(packer, tmp_path, name):
    views = write(name, tmp_path)
    (tmp_path / views[1].name).unlink()
    assert views[1].name.removesuffix(".png") in packer.refusal(tmp_path)
    packer.pack(tmp_path, "--skip-bad")
    assert packer.column("name") == [views[0].name, views[2].name]


@pytest.mark.parametrize("name", ["meganerf", "mvsnet", "polycam"])
def test_an_image_without_a_camera_is_counted(packer, tmp_path, name):
    write(name, tmp_path, 2)
    ds.write_images(tmp_path, pf.views_for(name, 3))
    assert "has 3 images for the 2 cameras" in packer.pack(tmp_path).stderr


@pytest.mark.parametrize("name", pf.WRITERS)
def test_images_that_are_elsewhere(packer, tmp_path, name):
    views = write(name, tmp_path / "scene")
    for view in views:
        (tmp_path / "scene" / view.name).unlink()
        ds.write_images(
            tmp_path / "moved", [dataclasses.replace(view, name=view.name.split("/")[-1])]
        )
    packer.pack(tmp_path / "scene", "--images", tmp_path / "moved")
    ds.assert_rays_project_back(packer.rays(), views)


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("eyeful", "cameras.json"),
        ("sdfstudio", "meta_data.json"),
        ("neus2", "transform.json"),
        ("polycam", "keyframes"),
        ("nerfies", "dataset.json"),
    ],
)
def test_the_pose_file_may_be_named(packer, tmp_path, name, file):
    views = write(name, tmp_path)
    assert packer.pack(tmp_path / file).stderr == ""
    ds.assert_rays_project_back(packer.rays(), views)


@pytest.mark.parametrize("name", [name for name in pf.WRITERS if name != "matrixcity"])
def test_an_older_format_beside_it_comes_first(packer, tmp_path, name):
    views, others = write(name, tmp_path), ds.make_views(2, "image/{}.png")
    ff.write_idr(tmp_path, others)
    assert f"--format {name}" in packer.pack(tmp_path).stderr
    packer.assert_views(others)
    packer.pack(tmp_path, "--format", name)
    packer.assert_views(views)


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("eyeful", "cameras.json"),
        ("sdfstudio", "meta_data.json"),
        ("polycam", "keyframes/corrected_cameras/17001.json"),
        ("nerfies", "camera/left_000001.json"),
        ("nerfies", "scene.json"),
        ("nerfies", "dataset.json"),
    ],
)
def test_keys_that_are_not_read_are_listed(packer, tmp_path, name, file):
    write(name, tmp_path)
    pf.edit_json(tmp_path / file, lensShift=[1, 2], author="someone")
    (warning,) = packer.pack(tmp_path).stderr.splitlines()
    assert '"lensShift" (lens)' in warning
    assert "author" not in warning


@pytest.mark.parametrize(
    ("name", "file", "keys", "cause"),
    [
        ("polycam", "keyframes/corrected_cameras/17001.json", {"t_13": None}, '"t_13" is missing'),
        ("polycam", "keyframes/corrected_cameras/17001.json", {"fx": "30"}, '"fx" is "30"'),
        ("polycam", "keyframes/corrected_cameras/17001.json", {"width": 0}, "camera is 0x16"),
        ("nerfies", "camera/left_000001.json", {"orientation": [1, 0, 0]}, "3 rows of 3"),
        ("nerfies", "camera/left_000001.json", {"radial_distortion": [1] * 4}, "list of 3"),
        ("nerfies", "camera/left_000001.json", None, "one JSON object"),
    ],
)
def test_a_bad_camera_file_spoils_only_its_frame(packer, tmp_path, name, file, keys, cause):
    write(name, tmp_path)
    if keys:
        pf.edit_json(tmp_path / file, **keys)
    else:
        ds.write_file(tmp_path / file, "{")
    message = packer.refusal(tmp_path)
    assert cause in message
    assert file.rpartition("/")[2] in message
    packer.pack(tmp_path, "--skip-bad")
    assert len(packer.column("name")) == 2


# ---- MatrixCity ----


@pytest.mark.parametrize("shrinking", [100, 1])
def test_matrixcity_gets_unit_axes_and_no_depth_range(packer, tmp_path, shrinking):
    views = write("matrixcity", tmp_path, shrinking=shrinking)
    packer.pack(tmp_path)
    poses = [camera["camera_to_world"] for camera in packer.column("camera")]
    np.testing.assert_allclose(poses, [view.camera_to_world[:3] for view in views], atol=1e-12)
    assert not any(packer.column("far"))


def write_city_depth(folder, dtype):
    """Returns centimetres. MatrixCity repeats them in three channels, and marks the sky."""
    maps = [depth_ramp(index, dtype) for index in range(3)]
    maps[1][0, :2] = 65504, 70000 if dtype == "f4" else 9
    for index, plane in enumerate(maps):
        channels = dict.fromkeys("RGB", plane) | {"A": np.ones_like(plane)}
        ds.write_file(folder / f"{index:04}.exr", pictures.exr_bytes(channels))
    maps[1][0, 0] = 0
    return np.array(maps, float)


@pytest.mark.parametrize(
    ("depth_folder", "dtype"),
    [
        ("small_city_depth/aerial/train/block_1_depth", "f2"),
        ("small_city_depth/aerial/train/block_1", "f4"),
        ("small_city_depth_float32/aerial/train/block_1_depth", "f4"),
    ],
)
def test_matrixcity_depth_comes_in_metres(packer, tmp_path, depth_folder, dtype):
    block = tmp_path / "small_city/aerial/train/block_1"
    write("matrixcity", block)
    centimetres = write_city_depth(tmp_path / depth_folder, dtype)
    assert packer.pack(block).stderr == ""
    assert_depth(packer, centimetres / 100)
    packer.pack(block, "--no-depth")
    assert not packer.rays(depth=True)["depth"].any()


def test_matrixcity_depth_from_a_named_folder_has_the_same_meaning(packer, tmp_path):
    write("matrixcity", tmp_path / "block")
    centimetres = write_city_depth(tmp_path / "maps", "f2")
    packer.pack(tmp_path / "block", "--depths", tmp_path / "maps")
    assert_depth(packer, centimetres / 100)


def test_matrixcity_depth_for_the_papers_poses_comes_in_their_unit(packer, tmp_path):
    views = write("matrixcity", tmp_path / "city/street/train/road")
    centimetres = write_city_depth(tmp_path / "city_depth/street/train/road_depth", "f2")
    frames = [ds.frame_of(view, file_path=f"../../train/road/{view.name}") for view in views]
    poses = tmp_path / "city/street/pose/block_A"
    ds.write_json(poses / "transforms_train.json", frames, **ds.intrinsics_of(views[0]))
    packer.pack(poses)
    assert_depth(packer, centimetres / 10000)


# ---- Eyeful Tower ----


def test_eyeful_takes_the_largest_images_and_names_the_others(packer, tmp_path):
    views = pf.views_for("eyeful", 2, "images-jpeg-2k/10/10_DSC{:04}.png", **DISTORTED)
    pf.write_eyeful(tmp_path, views, enlargement=4)
    ds.write_images(tmp_path, pf.views_for("eyeful", 2, "images-jpeg-1k/10/10_DSC{:04}.png", 12, 8))
    pf.write_json(tmp_path / "splits.json", {"train": ["10/10_DSC0001"], "test": ["10/10_DSC0000"]})
    result = packer.pack(tmp_path)
    assert "images-jpeg-1k" in result.stdout
    assert result.stderr == ""
    packer.assert_views(views)
    assert packer.column("split") == ["test", "train"]


def test_eyefuls_hdr_images_where_there_are_no_others(packer, tmp_path):
    (view,) = pf.views_for("eyeful", 1, "images-2k/10/10_DSC{:04}.png")
    pf.write_json(tmp_path / "cameras.json", {"KRT": [pf.eyeful_camera(view, 4)]})
    light = np.abs(floats(3)) * 5
    content = pictures.exr_bytes(dict(zip("RGB", first(light), strict=True)))
    ds.write_file(tmp_path / "images-2k/10/10_DSC0000.exr", content)
    assert packer.pack(tmp_path).stderr == ""
    rays = packer.rays()
    ds.assert_rays_project_back(rays, [view])
    np.testing.assert_array_equal(rays["rgba"][:, :3], light[rays["y"], rays["x"]])


def test_eyefuls_fisheye(packer, tmp_path):
    (view,) = pf.views_for("eyeful", 1, fx=10.0, fy=10.5)
    k1, k2, k3, p1, p2 = 0.02, -0.004, 0.001, 0.002, -0.003
    lens = {"distortionModel": "Fisheye", "distortion": [k1, k2, k3, 0, 0, 0, p1, p2]}
    pf.write_eyeful(tmp_path, [view], **lens)
    packer.pack(tmp_path)
    rays = packer.rays()
    x, y, z = (rays["direction"] @ view.camera_to_world[:3, :3]).T
    angle = np.arctan2(np.hypot(x, y), z)
    u, v, s = x * angle / np.hypot(x, y), y * angle / np.hypot(x, y), angle**2
    radial = 1 + k1 * s + k2 * s**2 + k3 * s**3
    column = view.fx * (u * radial + 2 * p1 * u * v + p2 * (s + 2 * u * u)) + view.cx
    row = view.fy * (v * radial + 2 * p2 * u * v + p1 * (s + 2 * v * v)) + view.cy
    assert len(rays) == 24 * 16
    np.testing.assert_allclose([column, row], [rays["x"] + 0.5, rays["y"] + 0.5], atol=0.01)


@pytest.mark.parametrize(
    ("keys", "cause"),
    [
        ({"distortionModel": "Spline"}, '"distortionModel" is "Spline"'),
        ({"K": [[30, 0, 12], [0, 30, 8], [0, 0, 1]]}, "transpose"),
        ({"T": np.diag([0, 0, 0, 1]).tolist()}, '"T" cannot be inverted'),
        ({"cameraId": 7}, '"cameraId" is 7'),
    ],
)
def test_a_bad_eyeful_camera(packer, tmp_path, keys, cause):
    write("eyeful", tmp_path, 1, **keys)
    assert cause in packer.refusal(tmp_path)


def test_other_tools_files_of_the_same_names_are_no_formats(packer, tmp_path):
    ds.write_transforms(tmp_path, ds.make_views(2))
    shutil.copy(tmp_path / "transforms.json", tmp_path / "cameras.json")
    for name in ("meta_data.json", "transform.json"):
        pf.write_json(tmp_path / name, {"date": "today"})
    for named in (tmp_path, tmp_path / "cameras.json"):
        assert packer.pack(named).stderr == ""
        packer.assert_views(ds.make_views(2))


# ---- sdfstudio and NeuS2 ----

SDFSTUDIO_FILES = {"foreground_mask": "foreground_mask.png", "sensor_depth_path": "sensor.npy"}
PRIORS = {"mono_depth_path": "depth.npy", "mono_normal_path": "normal.npy"}


def test_sdfstudios_box_range_silhouettes_and_depth(packer, tmp_path):
    switches = {"has_foreground_mask": True, "has_sensor_depth": True}
    views = write("sdfstudio", tmp_path, files=SDFSTUDIO_FILES, **switches)
    pixels = []
    for index, view in enumerate(views):
        pixels.append(
            ff.write_silhouette(tmp_path / f"{index:06}_foreground_mask.png", view, index)
        )
        ds.write_file(tmp_path / f"{index:06}_sensor.npy", ff.npy_bytes(depth_ramp(index)))
    assert packer.pack(tmp_path).stderr == ""
    packer.assert_pixels(pixels)
    assert_depth(packer, [depth_ramp(index) for index in range(3)])
    assert bounds_of(packer) == [[-1, -1, -1], [1, 1, 0.5]]
    assert (packer.column("near"), packer.column("far")) == ([0.5] * 3, [4.5] * 3)
    assert packer.info()["scene"]["to_original"] == pf.WORLD_TO_GT[:3]


def test_sdfstudio_lists_files_that_it_has_not_made(packer, tmp_path):
    files = SDFSTUDIO_FILES | PRIORS
    write("sdfstudio", tmp_path, files=files, has_foreground_mask=False, has_sensor_depth=False)
    assert packer.pack(tmp_path).stderr == ""
    pf.edit_json(tmp_path / "meta_data.json", has_sensor_depth=True)
    assert '"sensor_depth_path"' in packer.pack(tmp_path, status=1).stderr


def test_sdfstudios_priors_become_layers(packer, tmp_path):
    write("sdfstudio", tmp_path / "scene", 2, files=PRIORS, has_mono_prior=True)
    assert "--no-layers" in packer.refusal(tmp_path / "scene")
    packer.pack(tmp_path / "scene", "--no-layers")
    normals, depths = [floats(3, seed=i) for i in range(2)], [depth_ramp(i) for i in range(2)]
    for i in range(2):
        ds.write_file(tmp_path / f"scene/{i:06}_normal.npy", ff.npy_bytes(first(normals[i])))
        ds.write_file(tmp_path / f"scene/{i:06}_depth.npy", ff.npy_bytes(depths[i]))
        ds.write_file(tmp_path / f"scene/{i:06}_depth.png", ds.png_bytes(ds.noise(24, 16)))
    np.savez(tmp_path / "scene/cameras.npz", **ff.idr_arrays(ds.make_views(2)))  # as in its demo
    assert packer.pack(tmp_path / "scene").stderr == ""
    assert_stored(packer, normals, "normal")
    assert_stored(packer, depths, "mono_depth")
    assert not packer.rays(depth=True)["depth"].any()
    assert packer.pack(tmp_path / "exported").stderr == ""


def test_neus2s_two_files_are_splits(packer, tmp_path):
    views = pf.views_for("neus2")
    pf.write_neus2(tmp_path, views[:2], "transform_train.json")
    pf.write_neus2(tmp_path, views[2:], "transform_test.json")
    assert packer.pack(tmp_path).stderr == ""
    packer.assert_views(views)
    assert packer.column("split") == ["train", "train", "test"]
    assert bounds_of(packer) == [[-1] * 3, [1] * 3]


def test_neus2_heeds_its_matrix_whatever_else_is_there(packer, tmp_path):
    views = pf.views_for("neus2")
    pf.write_neus2(tmp_path, views, "transforms.json", fl_x=99)
    packer.pack(tmp_path)
    packer.assert_views(views)


# ---- BlendedMVS ----


def test_blendedmvs_has_depth_and_masked_copies(packer, tmp_path):
    views = write("mvsnet", tmp_path)
    for index, view in enumerate(views):
        shutil.copy(tmp_path / view.name, tmp_path / view.name.replace(".png", "_masked.png"))
        path = tmp_path / f"rendered_depth_maps/{index:08}.pfm"
        ds.write_file(path, pictures.pfm_bytes(depth_ramp(index)))
    assert packer.pack(tmp_path).stderr == ""
    packer.assert_views(views)
    assert_depth(packer, [depth_ramp(index) for index in range(3)])
    path.unlink()
    assert "no depth map for 1 image, such as 00000002.png" in packer.pack(tmp_path).stderr


def test_mvsnets_depth_ranges_and_white_space(packer, tmp_path):
    ranges = {
        "2.5 0.03125 128 6.5": (2.5, 6.5),
        "2 0.5 9": (2, 6),
        "425 2.5": (425, 0),
        "-0.5 0.1 128 3": (0, 3),
        "": (0, 0),
    }
    views = pf.views_for("mvsnet", len(ranges), "images/{:08}.png")
    pf.write_mvsnet(tmp_path, views)
    for index, depths in enumerate(ranges):
        text = pf.mvsnet_text(views[index], depths).replace("\n", ["\r\n", " ", " \t\n"][index % 3])
        ds.write_file(tmp_path / f"cams/{index:08}_cam.txt", text)
    packer.pack(tmp_path)
    packer.assert_views(views)
    stored = [(image.get("near", 0), image.get("far", 0)) for image in packer.info()["images"]]
    assert stored == [*ranges.values()]


@pytest.mark.parametrize(
    ("old", "new", "cause"),
    [
        ("intrinsic", "1 intrinsic", 'line 7: the word "intrinsic"'),
        ("30.0", "30,0", 'is "30,0"'),
        ("30.0", "nan", "holds nan"),
        ("6.5", "6.5 1", "more than 4 numbers"),
        ("\n2.5 0.03125 128 6.5", "", None),
    ],
)
def test_a_bad_mvsnet_camera(packer, tmp_path, old, new, cause):
    (view,) = write("mvsnet", tmp_path, 1)
    text = pf.mvsnet_text(view).replace(old, new)
    ds.write_file(tmp_path / "cams/00000000_cam.txt", text if cause else text[:-10])
    assert (cause or "the file ends within a matrix") in packer.refusal(tmp_path)


# ---- Polycam ----


def test_polycam_prefers_corrected_cameras_and_enlarges_its_depth(packer, tmp_path):
    raw = pf.views_for("polycam", 2, "keyframes/images/1700{}.png")
    pf.write_polycam(tmp_path, raw)
    millimetres = [depth_ramp(index, "u2")[:4, :6] for index in range(2)]
    for index, plane in enumerate(millimetres):
        ds.write_file(tmp_path / f"keyframes/depth/1700{index}.png", ds.png_bytes(plane[..., None]))
    assert "ARKit's own poses" in packer.pack(tmp_path).stdout
    packer.assert_views(raw)

    corrected = write("polycam", tmp_path, 2)
    assert "black rims" in packer.pack(tmp_path).stdout
    packer.assert_views(corrected)
    assert_depth(packer, [np.kron(plane, np.ones((4, 4))) / 1000 for plane in millimetres])


# ---- Nerfies ----


def test_nerfies_lens_world_points_and_time(packer, tmp_path):
    views = pf.views_for("nerfies", 3, "rgb/2x/{:06}.png", **DISTORTED)
    pf.write_nerfies(tmp_path, views, 2, train_ids=["000000", "000002"], val_ids=["000001"])
    ds.write_images(tmp_path, pf.views_for("nerfies", 3, "rgb/16x/{:06}.png", 3, 2))
    ds.write_file(tmp_path / "points.npy", ff.npy_bytes(np.array([[18.0, -20, 1]])))
    old_name = {"tangential_distortion": None, "tangential": DISTORTED["tangential"]}
    pf.edit_json(tmp_path / "camera/000001.json", **old_name)
    pf.edit_json(tmp_path / "metadata.json", **{"000002": {"warp_id": 4, "time_id": 7}})
    assert packer.pack(tmp_path).stderr == ""
    packer.assert_views(views)
    assert packer.column("split") == ["train", "val", "train"]
    assert packer.column("time") == [0, 2, 7]
    assert (packer.column("near"), packer.column("far")) == ([0.25] * 3, [7] * 3)
    assert bounds_of(packer) == [[-1, -1, -0.5], [1, 1, 1]]
    assert packer.points()[0][0] == [1, 0, -0.5]
    assert packer.info()["scene"]["to_original"] == np.c_[8 * np.eye(3), (10, -20, 5)].tolist()


def test_nerfies_skew_shrinks_with_the_image(packer, tmp_path):
    pf.write_nerfies(tmp_path, pf.views_for("nerfies", 1, "rgb/4x/{}.png"), 4)
    pf.edit_json(tmp_path / "camera/0.json", skew=2.0)
    packer.pack(tmp_path)
    assert packer.column("camera")[0]["skew"] == 0.5


@pytest.mark.parametrize(
    ("lists", "splits", "warning"),
    [
        ({"train_ids": None, "val_ids": None}, ["train"] * 3, ""),
        ({"ids": None, "train_ids": [0, 2], "val_ids": [1]}, ["val", "train", "train"], ""),
        ({"train_ids": ["0"], "val_ids": ["2"]}, ["train", "val"], "no split lists (1)"),
        ({"val_ids": ["2"]}, ["train"] * 3, "overlap 1 times"),
    ],
)
def test_nerfies_lists(packer, tmp_path, lists, splits, warning):
    pf.write_nerfies(tmp_path, pf.views_for("nerfies", 3, "rgb/1x/{}.png"), **lists)
    messages = packer.pack(tmp_path).stderr
    assert warning in messages if warning else not messages
    assert packer.column("split") == splits


@pytest.mark.parametrize(
    ("file", "content", "cause"),
    [
        ("scene.json", {"center": [0, 0, 0], "scale": 0}, 'scene.json: "scale" is 0'),
        ("scene.json", {"center": [0, 0, 0], "scale": 1, "near": 2, "far": 1}, '"far" is 1'),
        (
            "dataset.json",
            {"train_ids": ["left_000000", "lost"]},
            "camera/lost.json): there is no such camera",
        ),
        ("dataset.json", {"count": 3}, '"train_ids" is missing'),
        ("points.npy", {}, "points.npy: "),
    ],
)
def test_a_bad_nerfies_scene(packer, tmp_path, file, content, cause):
    write("nerfies", tmp_path)
    ds.write_file(tmp_path / file, json.dumps(content))
    assert cause in packer.refusal(tmp_path)
