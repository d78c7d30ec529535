"""rayfeed export."""

import json
import resource

import numpy as np
import pytest
from PIL import Image
from small_capture import LENSES, View, write_ply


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


@pytest.mark.parametrize("lens", ["opencv", "polynomial", "fisheye", "fisheye624"])
def test_nerfstudios_lenses_have_its_keys(run, pack_views, tmp_path, lens):
    view = View("a.png", keys=LENSES[lens])
    assert run("rayfeed", "export", pack_views([view]).store, "-o", tmp_path).stderr == ""
    poses = json.loads((tmp_path / "transforms.json").read_text())
    exported = {"camera_model": poses["camera_model"]} | poses["frames"][0]
    assert exported == {"camera_model": "OPENCV"} | view.frame()


@pytest.mark.parametrize(
    ("lenses", "obstacle"),
    [
        (["pinhole", "rational"], "has no such model"),
        (["pinhole", "skew"], "has no skew"),
        (["pinhole", "fisheye"], "takes one model for all images"),
    ],
)
def test_what_nerfstudio_would_misread_is_named(run, pack_views, tmp_path, lenses, obstacle):
    capture = pack_views([View(f"{i}.png", keys=LENSES[lens]) for i, lens in enumerate(lenses)])
    result = run("rayfeed", "export", capture.store, "-o", tmp_path)
    assert f"camera of 1.png, but nerfstudio {obstacle}" in result.stderr


@pytest.fixture
def round_trip(run, tmp_path):
    """round_trip(store) exports to out/, packs that, compares the stores and returns the info."""

    def describe(store):
        info = json.loads(run("rayfeed", "info", store, "--json").stdout)
        for image in info["images"]:
            del image["name"], image["stored_bytes"]
        del info["id"], info["file_bytes"], info["scene"]["source"]
        if "to_original" in info["scene"]:  # it is exported as its inverse
            info["scene"]["to_original"] = np.round(info["scene"]["to_original"], 9).tolist()
        return info

    def rays(store, count, *options):
        stream = ["--split", "all", "--budget", "16M", "--device", "cpu", "--depth", *options]
        run("rayfeed", "sample", store, "-n", count, "-o", tmp_path / "rays.npy", *stream)
        return np.load(tmp_path / "rays.npy")

    def check(store):
        again = tmp_path / "again.rays"
        export(run, store, tmp_path / "out")
        run("packimages", tmp_path / "out", "-o", again)
        info = describe(store)
        assert describe(again) == info
        count = min(info["pixel_count"], 200_000)
        for options in ([], ["--disregard-mask"]):
            assert np.array_equal(rays(again, count, *options), rays(store, count, *options))
        return info

    return check


def test_every_kind_of_pixel_comes_back(mixed_capture, round_trip):
    assert round_trip(mixed_capture.store)["pixel_count"] == mixed_capture.pixel_count()


def test_every_lens_comes_back(pack_views, round_trip):
    views = [View(f"{name}.png", 40, 20, keys=keys) for name, keys in LENSES.items()]
    info = round_trip(pack_views(views).store)
    assert len({image["camera"]["lens"] for image in info["images"]}) == 9


def test_masks_depth_and_the_scene_come_back(pack_views, round_trip, tmp_path):
    random = np.random.default_rng(0)
    mask = random.random((20, 300)) < 0.5
    whole = random.integers(2**16, size=mask.shape, dtype="u2") * mask[::-1]
    floats = random.random(mask.shape, dtype="f4") * mask[::-1]
    views = [
        View("a.png", 300, 20, 4, 16, mask=mask, depth=whole, keys={"near": 0.1, "far": 7}),
        View("b.png", 300, 20, 2, 8, "val", depth=floats, keys={"depth_unit_scale_factor": 0.3}),
        View("c.png", 300, 20, split="test", mask=mask & False, keys={"time": 0}),
        View("d.png", 300, 20, mask=~mask, keys=LENSES["fisheye circle"]),
        View("e.png", 40, 20, keys=LENSES["fisheye circle"] | {"time": 0.25, "near": 2}),
    ]
    positions = random.normal((500_000, 4_000_000, 0), size=(50, 3))
    colors = random.integers(256, size=(50, 3))
    capture = pack_views(
        views,
        aabb=[[-1, -2, -3], [0.1, 0.2, 0.3]],
        background_color=[0.1, 0.5, 1],
        ply_file_path=write_ply(tmp_path / "points.ply", positions, colors),
    )
    info = round_trip(capture.store)
    assert [image.get("depth_scale") for image in info["images"]] == [0.001, 0.3, None, None, None]
    assert (info["point_count"], info["scene"]["bounds_max"]) == (50, [0.1, 0.2, 0.3])
    assert info["scene"]["background"] == [0.1, 0.5, 1]

    out = tmp_path / "out"
    assert np.array_equal(Image.open(out / "masks/a.png"), 255 * mask)
    assert np.all(
        np.asarray(Image.open(out / "masks/b.png")) == 255
    )  # nerfstudio needs all or none
    assert np.array_equal(Image.open(out / "depths/a.png"), whole)
    assert np.array_equal(np.load(out / "depths/b.npy"), floats)
    body = (out / "sparse_pc.ply").read_bytes().split(b"end_header\n", 1)[1]
    vertices = np.frombuffer(body, [("position", "<f8", 3), ("color", "u1", 3)])
    assert np.array_equal(vertices["position"], positions)
    assert np.array_equal(vertices["color"], colors)


@pytest.mark.parametrize("test_name", ["r_1.png", "r_9.png"], ids=["unsorted", "in two splits"])
def test_blender_views_keep_their_order_and_splits(run, round_trip, tmp_path, test_name):
    for split, names in {"train": ["r_9.png", "r_10.png"], "test": [test_name]}.items():
        frames = [
            {key: View(name).write(tmp_path, 0)[key] for key in ("file_path", "transform_matrix")}
            for name in names
        ]
        poses = {"camera_angle_x": 0.7, "frames": frames}
        (tmp_path / f"transforms_{split}.json").write_text(json.dumps(poses))
    run("packimages", tmp_path, "-o", tmp_path / "blender.rays")
    info = round_trip(tmp_path / "blender.rays")
    assert [image["split"] for image in info["images"]] == ["train", "train", "test"]


@pytest.mark.parametrize(
    "dataset",
    ["fox", "lego", "lego_nsvf", "dtu_scan65", "colmap_llff_71", "colmap_llff_71/poses_bounds.npy"],
)
def test_real_captures_come_back(run, real_data, round_trip, tmp_path, dataset):
    run(
        "packimages", real_data / dataset, "-o", tmp_path / "a.rays", "--downscale", 8, "--skip-bad"
    )
    assert round_trip(tmp_path / "a.rays")["image_count"] >= 3


@pytest.mark.parametrize(
    "names",
    [
        ["../outside.png", "b.png"],
        ["a.jpg", "a.png"],
        ["A.png", "a.png"],
        ["a.jpg", "a.png/b.png"],
        ["caf\udce9.png", "caf\udcea.png"],
        ["x" * 253 + ".p"],
        ["a.png", "Masks/a.png"],
        ["a.png", "depths/a.png"],
        ["sparse_pc.ply/a.png"],
    ],
    ids=[
        "escapes",
        "same stem",
        "same but for case",
        "file and folder",
        "not UTF-8",
        "too long",
        "among the masks",
        "among the depths",
        "the points' name",
    ],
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


def test_a_failed_write_leaves_no_half_file(run, large_capture, tmp_path):
    def limit_file_size():
        resource.setrlimit(resource.RLIMIT_FSIZE, (10_000, 10_000))

    arguments = ["export", large_capture.store, "-o", tmp_path]
    result = run("rayfeed", *arguments, preexec_fn=limit_file_size, status=1)
    assert ".png: cannot write: File too large; " in result.stderr
    assert not list(tmp_path.iterdir())


def test_a_damaged_store_gives_no_pose_file(run, large_capture, tmp_path):
    content = bytearray(large_capture.store.read_bytes())
    content[len(content) // 4] ^= 1
    (tmp_path / "damaged.rays").write_bytes(content)
    result = run("rayfeed", "export", tmp_path / "damaged.rays", "-o", tmp_path / "out", status=1)
    assert "damaged.rays" in result.stderr
    assert not (tmp_path / "out" / "1.png").exists()
    assert not (tmp_path / "out" / "transforms.json").exists()
