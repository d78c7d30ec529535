"""Folders in options, where the summary says that files came from, and warnings of unused ones."""

import re
import shlex
import shutil
import subprocess

import datasets as ds
import folder_formats as ff
import numpy as np
import pictures
import pytest

VIEWS = ds.make_views(2, "{}.png")
DEPTH = ds.noise(24, 16, 1, np.uint16) | 1
PLY = "ply\nformat ascii 1.0\nelement vertex 1\n{}end_header\n1 2 3\n".format(
    "".join(f"property float {axis}\n" for axis in "xyz")
)


@pytest.fixture
def scene(tmp_path):
    ds.write_colmap(tmp_path / "scene/sparse/0", VIEWS, binary=True)
    ds.write_images(tmp_path / "scene/images", VIEWS)
    return tmp_path / "scene"


def write_maps(folder, pattern="{}.png"):
    for i in range(len(VIEWS)):
        ds.write_file(folder / pattern.format(i), ds.png_bytes(DEPTH))


def assert_depth(packer, expected):
    rays = packer.rays(depth=True)
    np.testing.assert_allclose(rays["depth"], expected[rays["y"], rays["x"], 0], rtol=1e-6)


@pytest.mark.parametrize("options", [[], ["--dry-run"]])
def test_the_summary_says_where_everything_came_from(packer, scene, options):
    write_maps(scene / "masks")
    write_maps(scene / "z")
    ds.write_file(scene / "sparse/0/points3D.ply", PLY)
    ds.write_file(scene / "sparse/0/test.txt", "0.png")
    result = packer.pack(".", "--depths", "z", "--depth-scale", 1, *options, cwd=scene)
    assert result.stderr == ""
    assert dict(re.findall(r"(?m)^  (?:read| {4}) +(\w+) from (.*)", result.stdout)) == {
        "poses": "sparse/0",
        "images": "images",
        "masks": "masks",
        "depth": "z",
        "points": "sparse/0/points3D.ply",
        "splits": "sparse/0/test.txt",
    }


@pytest.mark.parametrize(
    ("pattern", "option"),
    [
        ("sky_masks/{}.png", "--masks"),
        ("Mask/{}.png", "--masks"),
        ("images/{}_mask.png", "--masks"),
        ("depths/{}.png", "--depths"),
        ("priors/depth_maps/{}.png", "--depths"),
        ("images/{}.depth.png", "--depths"),
        ("normals/{}.png", "--layer"),
        ("semantics/{}.png", "--layer"),
        ("mono_depth/{}.png", "--layer"),
        ("disparity/{}.png", "--layer"),
        ("sky/{}.png", "--masks"),
        ("work/sam/v2/masks/{}.png", "--masks"),
        ("work/a/b/c/d/e/depth/{}.png", "--depths"),
        ("priors/omnidata/full/normals/{}.png", "--layer"),
    ],
)
def test_unused_maps_are_named_with_an_option_that_uses_them(packer, scene, pattern, option):
    write_maps(scene, pattern)
    (warning,) = packer.pack(scene).stderr.splitlines()
    assert f"{scene / pattern.split('/')[0]}" in warning
    advice = shlex.split(warning[warning.index(option) :].replace(",", ""))[:2]
    assert "not used" not in packer.pack(scene, *advice).stderr


@pytest.mark.parametrize(
    ("unused", "option"), [("normals", "--layer"), ("sky", "--masks"), ("cloud.ply", "--points")]
)
def test_a_shell_takes_an_advised_path_as_it_is(packer, scene, unused, option):
    scene = scene.rename(scene.with_name("Ann's $scene (2)"))
    if option == "--points":
        ds.write_file(scene / unused, PLY)
    else:
        write_maps(scene / unused)
    warning = packer.pack(scene).stderr
    advice = shlex.split(warning[warning.index(option) :])[:2]
    assert advice[1].endswith(str(scene / unused))
    assert "not used" not in packer.pack(scene, *advice).stderr


@pytest.mark.parametrize(
    ("pattern", "advice"),
    [
        ("depth/{}.npz", "--depths DIR"),
        ("normals/{}.pt", "--layer normal=DIR"),
        ("images/mask_{}.png", "--masks DIR"),
        ("images/{}-depth-0000.png", "--depths DIR"),
        ("images/{}_alpha.png", "--masks DIR"),
        ("camera_mask.png", "--masks DIR"),
        ("scan.las", "convert it to PLY"),
        ("lidar/a.ply", "lidar/a.ply"),
        ("lidar/{}.bin", "convert it to PLY"),
        ("rig/calibration.yaml", "the lenses are those of the poses"),
        ("meta/lists_2024/holdout.txt", "--splits"),
        ("rig/left/mask.png", "--masks DIR"),
        ("calibration.json", "the lenses are those of the poses"),
        ("eval_list.txt", "--splits"),
        ("images_val.lst", "--splits"),
        ("lists/a.txt", "lists/FILE"),
    ],
)
def test_other_unused_files_are_named_with_a_way_to_use_them(packer, scene, pattern, advice):
    write_maps(scene, pattern)
    (warning,) = packer.pack(scene).stderr.splitlines()
    assert advice in warning


def test_confidence_maps_are_named_in_the_summary(packer, scene):
    write_maps(scene / "confidence")
    result = packer.pack(scene)
    assert result.stderr == ""
    assert result.stdout.count("--layer confidence=") == 1
    assert "--layer" not in packer.pack(scene, "--layer", "confidence=confidence").stdout


@pytest.mark.parametrize("name", ["test/1.png", "frame_eval_1.png", "latest.png"])
def test_images_that_are_named_as_if_held_out(packer, tmp_path, name):
    ds.write_transforms(tmp_path, [VIEWS[0], ds.make_view(name)])
    assert (f"held out, such as {name}" in packer.pack(tmp_path).stderr) == (name != "latest.png")
    assert packer.pack(tmp_path, "--test-every", 2).stderr == ""


def test_unused_points_are_named(packer, scene):
    ds.write_file(scene / "cloud.PLY", PLY)
    assert f"add --points {scene}/cloud.PLY" in packer.pack(scene).stderr
    assert packer.pack(scene, "--points", "cloud.ply").stderr == ""
    assert [point[0] for point in packer.points()] == [[1, 2, 3]]


@pytest.mark.parametrize("name", ["dense/fused.ply", "dense/0/fused.ply", "a/b/c/d/scan.ply"])
@pytest.mark.parametrize("has_points", [False, True])
def test_point_clouds_are_named_at_any_depth(packer, scene, name, has_points):
    points = [((7, 8, 9), (1, 2, 3), [1])] * has_points
    ds.write_colmap(scene / "sparse/0", VIEWS, binary=True, points=points)
    cloud = scene / name
    ds.write_file(cloud, PLY)
    if name.startswith("dense"):
        ds.write_colmap(cloud.parent / "sparse", VIEWS, binary=True, points=points)
        ds.write_images(cloud.parent / "images", VIEWS)
    result = packer.pack(scene)
    assert f"add --points {cloud}" in (result.stdout if has_points else result.stderr)
    assert len(result.stderr.splitlines()) == (not has_points)
    result = packer.pack(scene, "--points", cloud)
    assert "--points" not in result.stdout + result.stderr
    assert [point[0] for point in packer.points()] == [[1, 2, 3]]


def test_the_maps_of_a_workspace_are_not_offered_for_the_distorted_images(packer, scene):
    ds.write_colmap(scene / "dense/sparse", VIEWS, binary=True)
    ds.write_images(scene / "dense/images", VIEWS)
    write_maps(scene / "dense/stereo/depth_maps", "{}.png.geometric.bin")
    ds.write_file(scene / "dense/fused.ply", PLY)
    result = packer.pack(scene, "--points", "dense/fused.ply")
    assert result.stderr == ""
    assert f"{scene}/dense, a dataset with poses and files of its own" in result.stdout
    assert "dense/stereo/depth_maps; name it" in result.stdout


def test_a_series_of_clouds_is_named_once_and_no_other_option_hides_it(packer, scene):
    for moment in range(30):
        ds.write_file(scene / f"lidar_depth/{moment}.ply", PLY)
    (warning,) = packer.pack(scene, "--no-depth").stderr.splitlines()
    assert f"--points {scene}/lidar_depth/FILE" in warning


def test_a_copy_of_the_models_points_needs_no_word(packer, scene):
    ds.write_colmap(scene / "sparse/0", VIEWS, binary=True, points=[((7, 8, 9), (1, 2, 3), [1])])
    ds.write_file(scene / "sparse/0/points3D.ply", PLY)
    result = packer.pack(scene)
    assert "points3D.ply" not in result.stdout + result.stderr


def test_points_that_are_given_settle_those_of_each_dataset(packer, tmp_path):
    for name in "ab":
        ds.write_transforms(tmp_path / name, VIEWS)
    ds.write_file(tmp_path / "a/all.ply", PLY)
    assert "a/all.ply is not used" in packer.pack("a", "b", cwd=tmp_path).stderr
    assert packer.pack("a", "b", "--points", "a/all.ply", cwd=tmp_path).stderr == ""


def test_a_folder_is_named_however_deep_its_files_lie(packer, scene):
    write_maps(scene / "normals/a/b/c/d")
    assert f"{scene}/normals is not used" in packer.pack(scene).stderr


def test_only_so_many_of_a_kind_are_named(packer, scene):
    for take in range(50):
        write_maps(scene / f"takes/{take:02}/masks")
    write_maps(scene / "takes/49/depth")
    warnings = packer.pack(scene).stderr.splitlines()
    assert len(warnings) == 22
    assert "any more like it are not named" in warnings[-2]
    assert "49/depth is not used" in warnings[-1]


def test_the_search_of_a_vast_tree_stops_and_says_so(packer, scene):
    for number in range(5100):
        (scene / f"archive/{number:04}").mkdir(parents=True)
    write_maps(scene / "archive/5099/masks")
    write_maps(scene / "depths/camera")
    result = packer.pack(scene)
    assert f"stopped short in {scene}/archive" in result.stdout
    (warning,) = result.stderr.splitlines()
    assert "depths is not used" in warning


def test_links_lead_the_search_neither_round_nor_out(packer, scene, tmp_path):
    write_maps(tmp_path / "neighbour/masks")
    write_maps(scene / "a/b/depth")
    (scene / "c").mkdir()
    for link, target in (("up", ".."), ("a/to_c", "../c"), ("c/to_a", "../a")):
        (scene / link).symlink_to(target)
    result = packer.pack(scene)
    (warning,) = result.stderr.splitlines()
    assert "a/b/depth is not used" in warning
    assert "stopped short" not in result.stdout


def test_masks_beside_images_that_lie_elsewhere_are_named(packer, scene, tmp_path):
    ds.write_images(tmp_path / "far/images", VIEWS)
    write_maps(tmp_path / "far/masks")
    assert "far/masks is not used" in packer.pack(scene, "--images", tmp_path / "far/images").stderr


def test_what_needs_no_word_gets_none(packer, scene, tmp_path):
    for folder in ("masks", "masks_2", "depths", "../masks_of_another", "take2/normals"):
        write_maps(scene / folder)
    ds.write_transforms(scene / "take2", VIEWS)
    (scene / "labels").mkdir()
    for name in ("outputs/eval_results.json", "pose/2_test_0007.txt"):
        ds.write_file(scene / name, "{}")
    ds.write_images(scene / "images_2", VIEWS)
    ds.write_images(scene / "images", [ds.make_view("unregistered.png")])
    result = packer.pack(scene, "--no-depth")
    assert result.stderr == ""
    assert f"1 more image in {scene}/images" in result.stdout
    assert "images_2, which --images would take" in result.stdout


def test_depths_for_colmap(packer, scene):
    write_maps(scene / "depths", "00{}.png")
    assert "add --depth-scale 0.001" in packer.pack(scene, "--depths", "depths").stderr
    assert packer.pack(scene, "--depths", "depths", "--depth-scale", 0.25).stderr == ""
    assert_depth(packer, DEPTH / 4)


def test_depths_prefer_arrays_and_replace_the_datasets_own(packer, tmp_path):
    ds.write_images(tmp_path, VIEWS)
    frames = [ds.frame_of(view, depth_file_path="gone.png") for view in VIEWS]
    ds.write_json(tmp_path / "transforms.json", frames, fl_x=30)
    ds.write_images(tmp_path / "new", VIEWS)
    for i in range(2):
        ds.write_file(tmp_path / f"new/{i}.npy", ff.npy_bytes(DEPTH[..., 0] / np.float32(8)))
    assert packer.pack(tmp_path, "--depths", "new").stderr == ""
    assert_depth(packer, DEPTH / 8)


def test_a_folder_is_looked_for_here_and_then_in_the_dataset(packer, scene, tmp_path):
    assert "small is not a folder, here or in" in packer.refusal(scene, "--images", "small")
    ds.write_images(scene / "small", ds.make_views(2, "{}.png", width=12, height=8))
    packer.pack(scene / "sparse/0", "--images", "small")
    assert packer.column("width") == [12, 12]
    ds.write_images(tmp_path / "small", ds.make_views(2, "{}.png", width=6, height=4))
    assert (
        f"name it as {scene}/small" in packer.pack(scene, "--images", "small", cwd=tmp_path).stderr
    )
    assert packer.column("width") == [6, 6]


def test_masks_that_go_by_number_are_found_without_trying_each_name(bin_dir, scene, sanitizers):
    if sanitizers or not shutil.which("strace"):
        pytest.skip("this needs strace, under which sanitizers cannot run")
    views = ds.make_views(50, "{:06}.png", width=2, height=2)
    ds.write_colmap(scene / "sparse/0", views, binary=True)
    ds.write_images(scene / "images", views)
    for i in range(len(views)):
        ds.write_mask(scene / f"cut/{i:03}.png", np.ones((2, 2), bool))
    command = [bin_dir / "packimages", scene, "--dry-run", "--masks", "cut"]
    trace = subprocess.run(
        ["strace", "-f", "-e", "%file", *command], capture_output=True, text=True
    )
    if "Checked the dataset" not in trace.stdout and "ptrace" in trace.stderr.lower():
        pytest.skip("strace may not trace here")
    assert trace.returncode == 0
    assert len(views) <= trace.stderr.count("/cut/") < 10 * len(views)


def test_the_maps_of_a_dense_workspace(packer, tmp_path):
    views, dense = ds.make_views(2, "cam/{}.jpg"), tmp_path / "scene/dense"
    ds.write_colmap(dense / "sparse", views, binary=True)
    ds.write_images(dense / "images", views)
    (dense / "stereo/normal_maps/cam").mkdir(parents=True)
    for kind, depth in (("photometric", DEPTH / 2), ("geometric", DEPTH / 4)):
        for view in views:
            path = dense / f"stereo/depth_maps/{view.name}.{kind}.bin"
            ds.write_file(path, pictures.colmap_map_bytes(depth))
        assert packer.pack(dense.parent).stderr == ""
        assert_depth(packer, depth)
    packer.pack(dense, "--depths", "stereo/depth_maps", "--depth-scale", 2)
    assert_depth(packer, DEPTH / 2)
    assert "depth" not in packer.pack(dense, "--no-depth").stdout.replace(str(tmp_path), "")

    normals = np.float32(ds.noise(24, 16))
    for view in views:
        name = f"stereo/normal_maps/{view.name}.geometric.bin"
        ds.write_file(dense / name, pictures.colmap_map_bytes(normals))
        ds.write_file(dense / f"arrays/{view.name}.npy", ff.npy_bytes(normals))
    assert f"--layer normal={dense}/stereo/normal_maps" in packer.pack(dense).stderr
    for folder in ("stereo/normal_maps", "arrays"):
        packer.pack(dense, "--layer", f"normal={folder}")
        packer.run("rayfeed", "export", packer.store, "-o", tmp_path / folder)
    exported = [next((tmp_path / name).rglob("*normal*/**/0.*")) for name in ("stereo", "arrays")]
    assert exported[0].read_bytes() == exported[1].read_bytes()

    path.write_bytes(path.read_bytes()[:-1])
    assert "truncated" in packer.pack(dense, status=1).stderr
    path.unlink()
    assert "no depth map for 1 of 2 images" in packer.pack(dense).stderr
