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
    ],
)
def test_unused_maps_are_named_with_an_option_that_uses_them(packer, scene, pattern, option):
    write_maps(scene, pattern)
    (warning,) = packer.pack(scene).stderr.splitlines()
    assert f"{scene / pattern.split('/')[0]}" in warning
    advice = shlex.split(warning[warning.index(option) :].replace(",", ""))[:2]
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
        ("lidar/a.ply", "lidar/FILE"),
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


def test_masks_beside_images_that_lie_elsewhere_are_named(packer, scene, tmp_path):
    ds.write_images(tmp_path / "far/images", VIEWS)
    write_maps(tmp_path / "far/masks")
    assert "far/masks is not used" in packer.pack(scene, "--images", tmp_path / "far/images").stderr


def test_what_needs_no_word_gets_none(packer, scene, tmp_path):
    for folder in ("masks", "masks_2", "depths", "../masks_of_another", "take2/normals"):
        write_maps(scene / folder)
    ds.write_transforms(scene / "take2", VIEWS)
    (scene / "labels").mkdir()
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
