"""Datasets as they are downloaded: where packimages finds their files, and what it says of them."""

import json
import re
import unicodedata
from dataclasses import replace

import datasets as ds
import folder_formats as ff
import numpy as np
import public_formats as pf
import pytest


def write_model(folder, views, images=None):
    ds.write_colmap(folder, views, binary=False)
    if images:
        ds.write_images(images, views)


def write_masks(folder, names):
    masks = [ds.random_mask(seed=seed) for seed in range(len(names))]
    for name, mask in zip(names, masks, strict=True):
        ds.write_mask(folder / name, mask)
    return masks


def shrunken(views):
    return [replace(view, pixels=view.pixels[::2, ::2]) for view in views]


def origin(result, kind):
    return re.search(rf" {kind} from (.*)", result.stdout)[1]


def write_scannetpp(dslr, views, copy):
    name, images, masks = {
        "fisheye": ("transforms.json", "resized_images", "resized_anon_masks"),
        "undistorted": (
            "transforms_undistorted.json",
            "resized_undistorted_images",
            "resized_undistorted_masks",
        ),
    }[copy]
    ds.write_images(dslr / images, views)
    frames = [ds.frame_of(view, mask_path=view.name[:-3] + "png") for view in views]
    ds.write_json(dslr / "nerfstudio" / name, frames, **ds.intrinsics_of(views[0]))
    return write_masks(dslr / masks, [frame["mask_path"] for frame in frames])


@pytest.mark.parametrize(
    ("named", "images"),
    [
        (".", "resized_images"),
        ("dslr", "resized_images"),
        ("dslr/nerfstudio", "resized_images"),
        ("dslr/colmap", "resized_images"),
        ("dslr/nerfstudio/transforms_undistorted.json", "resized_undistorted_images"),
    ],
)
def test_scannetpp(packer, tmp_path, named, images):
    views, dslr = ds.make_views(3, "DSC{}.JPG"), tmp_path / "scene/dslr"
    masks = write_scannetpp(dslr, views, "fisheye")
    write_scannetpp(dslr, views, "undistorted")
    write_model(dslr / "colmap", views)
    lists = {"train": ["DSC0.JPG", "DSC2.JPG"], "test": ["DSC1.JPG"], "has_masks": True}
    ds.write_file(dslr / "train_test_lists.json", json.dumps(lists))
    result = packer.pack(tmp_path / "scene" / named)
    assert result.stderr == ""
    assert origin(result, "images").endswith(f"dslr/{images}")
    assert packer.column("split") == ["train", "test", "train"]
    np.testing.assert_array_equal(packer.usable(), masks)


@pytest.mark.parametrize("named", [".", "dslr", "dslr/nerfstudio/transforms.json"])
def test_scannetpps_mesh_is_offered_for_the_poses_of_its_world(packer, tmp_path, named):
    views, scene = ds.make_views(2, "DSC{}.JPG"), tmp_path / "my scene"
    write_scannetpp(scene / "dslr", views, "fisheye")
    write_model(scene / "dslr/colmap", views)
    header = ["ply", "format ascii 1.0", "element vertex 3"]
    header += [f"property float {axis}" for axis in "xyz"]
    header += ["element face 1", "property list uchar int vertex_indices", "end_header"]
    mesh = scene / "scans/mesh_aligned_0.05.ply"
    ds.write_file(mesh, "\n".join([*header, "1 0 0", "0 1 0", "0 0 1", "3 0 1 2", ""]))
    result = packer.pack(scene / named)
    assert result.stderr == ""
    assert f"pack '{scene}/dslr/colmap' with --points '{mesh}'" in result.stdout
    assert f"add --points '{mesh}'" in packer.pack(scene / "dslr/colmap").stderr
    assert packer.pack(scene / "dslr/colmap", "--points", mesh).stderr == ""
    assert [point[0] for point in packer.points()] == np.eye(3).tolist()


@pytest.mark.parametrize("named", [".", "dslr/nerfstudio"])
def test_undistorted_images_never_get_the_fisheyes_cameras(packer, tmp_path, named):
    views = ds.make_views(2, "DSC{}.JPG")
    write_scannetpp(tmp_path / "dslr", views, "undistorted")
    fisheye = tmp_path / "dslr/nerfstudio/transforms.json"
    ds.write_json(fisheye, [ds.frame_of(view) for view in views], fl_x=9)
    assert "none of the listed images" in packer.refusal(fisheye)
    packer.pack(tmp_path / named)
    assert packer.column("camera")[0]["fx"] == views[0].fx


@pytest.mark.parametrize("inner", [".", "nerfstudio", "hash/nerfstudio"])
def test_dl3dv_takes_the_largest_copy_of_images_and_masks(packer, tmp_path, inner):
    views, folder = ds.make_views(2, "{}.png"), tmp_path / "scene" / inner
    frames = [
        ds.frame_of(view, file_path=f"images/{view.name}", mask_path=f"masks/{view.name}")
        for view in views
    ]
    ds.write_json(folder / "transforms.json", frames, **ds.intrinsics_of(views[0]))
    ds.write_images(folder / "images_2", shrunken(views))
    ds.write_images(folder / "images_16", shrunken(shrunken(views)))
    write_masks(folder / "masks_2", ["0.png", "1.png"])
    write_masks(folder / "masks_16", ["0.png", "1.png"])
    if inner != ".":
        write_model(
            folder / "../gaussian_splat/sparse/0", views, folder / "../gaussian_splat/images"
        )
    result = packer.pack(tmp_path / "scene")
    assert result.stderr == ""
    assert origin(result, "masks") == str(folder / "masks_2")
    assert packer.column("width") == [12, 12]
    assert packer.column("camera")[0]["fx"] == 15


def test_a_shrunken_copy_is_not_taken_for_a_focal_length_without_a_size(packer, tmp_path):
    views = ds.make_views(2)
    ds.write_json(tmp_path / "transforms.json", [ds.frame_of(view) for view in views], fl_x=30)
    ds.write_images(tmp_path / "images_2", shrunken(ds.make_views(2, "{}.png")))
    assert f"if the cameras describe those in {tmp_path}/images_2" in packer.refusal(tmp_path)


@pytest.mark.parametrize(
    "named", ["..", ".", "aligned", "aligned/sparse/0/images.txt", "chunks/0_1"]
)
def test_hierarchical_3dgs(packer, tmp_path, named):
    views, top = ds.make_views(3, "cam{}/0001.jpg"), tmp_path / "project/camera_calibration"
    write_model(top / "rectified/sparse", views[:1], top / "rectified/images")
    ds.write_images(top / "rectified/images", views)
    ds.write_images(top / "rectified/depths", views)
    masks = write_masks(top / "rectified/masks", [f"cam{i}/0001.png" for i in range(3)])
    for model in ("aligned/sparse/0", "chunks/0_1/sparse/0"):
        write_model(top / model, views)
        ds.write_file(top / model / "test.txt", "cam1/0001.jpg\n")
        ds.write_file(top / model / "depth_params.json", "{}")
    (warning,) = packer.pack(top / named).stderr.splitlines()
    assert "rectified/depths is not used; monocular" in warning
    assert packer.column("split") == ["train", "test", "train"]
    np.testing.assert_array_equal(packer.usable(), masks)


@pytest.mark.parametrize("named", [".", "colmap", "colmap/sparse/0"])
@pytest.mark.parametrize("images", ["images", "images_4"])
def test_eyeful_towers_colmap_export(packer, tmp_path, named, images):
    views, scene = ds.make_views(3, "1{0}_DSC0001.jpg"), tmp_path / "scene"
    write_model(scene / "colmap/sparse/0", views, scene / "colmap" / images)
    lists = {"train": ["10/10_DSC0001", "12/12_DSC0001"], "test": ["11/11_DSC0001"]}
    ds.write_file(scene / "splits.json", json.dumps(lists))
    assert packer.pack(scene / named).stderr == ""
    assert packer.column("split") == ["train", "test", "train"]
    packer.assert_views(views)


@pytest.mark.parametrize("named", [".", "dense", "dense/sparse"])
@pytest.mark.parametrize("is_link", [False, True])
def test_phototourism(packer, tmp_path, named, is_link):
    views, scene = ds.make_views(4, "{}.jpg"), tmp_path / "scene"
    write_model(scene / "dense/sparse", views, scene / "dense/images")
    if is_link:
        (scene / "dense").symlink_to((scene / "dense").rename(tmp_path / "elsewhere"))
    rows = ["filename id split dataset", "1.jpg 0 test a", "0.jpg 1 train a", "2.jpg  train a"]
    ds.write_file(scene / "gate.tsv", "\r\n".join(rows).replace(" ", "\t"))
    (warning,) = packer.pack(scene / named).stderr.splitlines()
    assert "left out 2 images that no split lists" in warning
    assert packer.column("split") == ["train", "test"]
    packer.assert_views(views[:2])


@pytest.mark.parametrize(
    "pattern",
    [
        "masks/{}.jpg.mask.png",
        "masks/{}.mask.png",
        "masks/{}.JPG.webp",
        "masks/{}_mask.png",
        "images/{}.jpg.mask.png",
    ],
)
def test_masks_as_realityscan_and_brush_name_them(packer, tmp_path, pattern):
    write_model(tmp_path / "sparse/0", ds.make_views(2, "{}.jpg"), tmp_path / "images")
    masks = write_masks(tmp_path, [pattern.format(i) for i in range(2)])
    for options in ([], ["--masks", pattern.split("/")[0]]):
        assert packer.pack(tmp_path, *options).stderr == ""
        np.testing.assert_array_equal(packer.usable(), masks)


@pytest.mark.parametrize("folder", ["masks", "images"])
@pytest.mark.parametrize("write", [ds.write_transforms, ff.write_llff])
def test_realityscans_masks_count_in_any_format(packer, tmp_path, folder, write):
    write(tmp_path, ds.make_views(2))
    masks = write_masks(tmp_path / folder, ["0.png.mask.png", "1.png.mask.png"])
    assert packer.pack(tmp_path).stderr == ""
    np.testing.assert_array_equal(packer.usable(), masks)
    packer.pack(tmp_path, "--no-masks")
    assert np.all(packer.usable())


@pytest.mark.parametrize(
    ("listed", "found"),
    [
        ("{}.png", "scene/poses/images"),
        ("images/{}.png", "scene/poses/raw/fotos"),
        ("C:\\Users\\me\\capture\\{}.png", "scene/poses/capture"),
        ("images/{}.png", "scene/images"),
        ("{}.png", "images"),
    ],
)
def test_images_a_folder_or_two_away_are_found(packer, tmp_path, listed, found):
    views = ds.make_views(3, "{}.png")
    frames = [ds.frame_of(view, file_path=listed.format(i)) for i, view in enumerate(views)]
    ds.write_json(tmp_path / "scene/poses/transforms.json", frames, fl_x=30)
    ds.write_images(tmp_path / found, views)
    assert origin(packer.pack(tmp_path / "scene/poses"), "images") == str(tmp_path / found)
    packer.assert_pixels([ds.as_rgba(view.pixels) for view in views])


@pytest.mark.parametrize(
    ("folders", "advice"),
    [
        (["scene/day", "scene/night"], "both have them"),
        (["scene/undistorted/images"], "if the cameras describe"),
        (["scene/test"], "if the cameras describe"),
        (["scene/masks"], "name their folder"),
        (["other_scene/images", "other_scene"], "name their folder"),
    ],
)
def test_images_in_doubt_are_not_taken(packer, tmp_path, folders, advice):
    ds.write_json(tmp_path / "scene/transforms.json", [ds.frame_of(ds.make_views(1)[0])], fl_x=30)
    for folder in folders:
        ds.write_images(tmp_path / folder, ds.make_views(1, "{}.png"))
    assert advice in packer.refusal(tmp_path / "scene")


def test_masks_may_lack_the_folder_that_all_images_share(packer, tmp_path):
    write_model(tmp_path / "sparse/0", ds.make_views(2, "cam/{}.jpg"), tmp_path / "images")
    masks = write_masks(tmp_path / "masks", ["0.png", "1.png"])
    assert packer.pack(tmp_path).stderr == ""
    np.testing.assert_array_equal(packer.usable(), masks)


def test_inrias_distorted_model_does_not_get_the_undistorted_images(packer, tmp_path):
    write_model(tmp_path / "distorted/sparse/0", ds.make_views(2, "{}.jpg"), tmp_path / "images")
    assert "if the cameras describe" in packer.refusal(tmp_path / "distorted")


def test_images_that_were_all_converted_are_found(packer, tmp_path):
    views = ds.make_views(2, "{}.png")
    write_model(tmp_path / "sparse/0", [replace(v, name=v.name[:-3] + "jpg") for v in views])
    ds.write_images(tmp_path / "images", views)
    assert "no image has the extension" in packer.pack(tmp_path).stderr
    packer.assert_views(views)


def test_the_only_dataset_in_a_folder_is_taken(packer, tmp_path):
    views = ds.make_views(2)
    ds.write_transforms(tmp_path / "download/garden/v1", views)
    assert "download/garden/v1" in origin(packer.pack(tmp_path / "download"), "poses")
    packer.assert_views(views)
    packer.store.unlink()
    ds.write_transforms(tmp_path / "download/room", views)
    assert "holds 2 datasets" in packer.refusal(tmp_path / "download")


@pytest.mark.parametrize(("listed", "on_disk"), [("NFC", "NFD"), ("NFD", "NFC")])
def test_accents_may_be_composed_or_not(packer, tmp_path, listed, on_disk):
    def views(form):
        name = unicodedata.normalize(form, "Été/한글 {}.png")
        return [ds.make_view(name.format(i), seed=i) for i in range(2)]

    write_model(tmp_path / "sparse", views(listed))
    ds.write_images(tmp_path / "images", views(on_disk))
    masks = write_masks(tmp_path / "masks", [view.name.lower() for view in views(on_disk)])
    ds.write_file(tmp_path / "sparse/test.txt", views(listed)[1].name)
    assert packer.pack(tmp_path).stderr == ""
    assert packer.column("split") == ["train", "test"]
    np.testing.assert_array_equal(packer.usable(), masks)


@pytest.mark.parametrize(
    ("name", "named", "advice"),
    [
        ("walk.MOV", "walk.MOV", "ffmpeg"),
        ("walk.mp4", ".", "ffmpeg"),
        ("scene.zip", "scene.zip", "extract it"),
        ("a.jpg", "a.jpg", "COLMAP"),
    ],
)
def test_what_has_no_poses_is_refused_with_the_way_to_get_them(
    packer, tmp_path, name, named, advice
):
    ds.write_file(tmp_path / name, b"\0")
    assert advice in packer.refusal(tmp_path / named)


def test_what_scannetpps_toolkit_writes(packer, tmp_path):
    views, scene = ds.make_views(2, "DSC{}.JPG"), tmp_path / "scene"
    masks = write_scannetpp(scene, views, "fisheye")
    (scene / "resized_images").rename(scene / "images")
    (scene / "resized_anon_masks").rename(scene / "masks")
    write_model(scene / "colmap", views)
    for named in (scene, scene / "nerfstudio", scene / "colmap"):
        assert packer.pack(named).stderr == ""
        np.testing.assert_array_equal(packer.usable(), masks)


def test_a_whole_download_of_eyeful_tower(packer, tmp_path):
    pf.write_eyeful(tmp_path, pf.views_for("eyeful"))
    views = ds.make_views(3, "10_DSC{:04}.png")
    write_model(tmp_path / "colmap/sparse/0", views)
    assert "if the cameras describe those in" in packer.refusal(tmp_path)
    ds.write_images(tmp_path / "colmap/images", views)
    packer.pack(tmp_path)
    packer.assert_views(views)


def test_the_folders_of_a_zip_from_macos_are_no_dataset(packer, tmp_path):
    pf.write_meganerf(tmp_path / "zip/scene", pf.views_for("meganerf"))
    ds.write_file(tmp_path / "zip/__MACOSX/scene/train/metadata/._000000.pt", b"\0\5")
    assert packer.pack(tmp_path / "zip").stderr == ""


@pytest.mark.parametrize(("name", "part"), [("mvsnet", "cams"), ("nerfies", "rgb/1x")])
def test_a_part_of_a_dataset_is_refused_with_the_folder_to_name(packer, tmp_path, name, part):
    pf.WRITERS[name](tmp_path / "scene", pf.views_for(name))
    assert f"name {tmp_path}/scene, which" in packer.refusal(tmp_path / "scene" / part)
