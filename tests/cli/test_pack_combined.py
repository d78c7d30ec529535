"""packimages with options that act on each other, or on what a format brings."""

import dataclasses

import datasets as ds
import folder_formats as ff
import numpy as np
import pytest
from pictures import encode, exif, planes


def landing_places(packer, view):
    """Where the rays of the first image meet the view, less their own pixels' corners."""
    rays = packer.rays()
    rays = rays[rays["image"] == 0]
    landed = view.project(view.camera_to_world[:3, 3] + rays["direction"].astype(np.float64))
    return landed * packer.column("width")[0] / view.width - np.c_[rays["x"], rays["y"]]


def write_blender(folder, **splits):
    for split, views in splits.items():
        ds.write_images(folder, views)
        frames = [ds.frame_of(view) for view in views]
        angle = 2 * np.arctan(12 / 30)
        ds.write_json(folder / f"transforms_{split}.json", frames, camera_angle_x=angle)


WRITERS = {
    "blender": ("train/{}.png", lambda folder, views: write_blender(folder, train=views)),
    "llff": ("images/{}.png", ff.write_llff),
    "nsvf": ("rgb/{}.png", ff.write_nsvf),
    "idr": ("image/{}.png", ff.write_idr),
}


@pytest.mark.parametrize("name", WRITERS)
@pytest.mark.parametrize("options", [("--pixel-center", 0), ("--downscale", 4)], ids=str)
def test_where_rays_pass_through_their_pixels(packer, tmp_path, name, options):
    """The views count from a pixel's corner, but IDR's cameras are written from its centre."""
    pattern, write = WRITERS[name]
    views = ds.make_views(2, pattern)
    write(tmp_path, views)
    packer.pack(tmp_path, *options)
    expected = 0 if "--pixel-center" in options and name != "idr" else 0.5
    np.testing.assert_allclose(landing_places(packer, views[0]), expected, atol=1e-3)


def test_pixel_center_0_counts_in_the_pixels_of_llffs_shrunken_images(packer, tmp_path):
    views = ds.make_views(2)
    ff.write_llff(tmp_path, views)
    ds.write_images(tmp_path, ds.make_views(2, "images_4/{}.png", width=6, height=4))
    packer.pack(tmp_path, "--pixel-center", 0, "--images", tmp_path / "images_4")
    np.testing.assert_allclose(landing_places(packer, views[0]), 0, atol=1e-3)


def test_a_view_of_two_splits_is_not_both_trained_on_and_held_out(packer, tmp_path):
    train, held_out = ds.make_views(2, "train/{}.png"), ds.make_views(3, "test/{}.png")
    write_blender(tmp_path, train=train, val=held_out, test=held_out)
    packer.pack(tmp_path, "--test-every", 2)
    packer.assert_views(train + held_out)
    assert packer.column("split") == ["test", "train", "test", "train", "test"]


def test_skipping_moves_no_split_track_or_mask(packer, tmp_path):
    views = ds.make_views(6, "{}.png")
    ds.write_images(tmp_path / "images", views)
    ds.write_colmap(tmp_path / "sparse", views, True, points=[([0, 0, 0], [1, 2, 3], range(6))])
    masks = [ds.random_mask(seed=seed) for seed in range(6)]
    for view, mask in zip(views, masks, strict=True):
        ds.write_mask(tmp_path / "masks" / view.name, mask)
    (tmp_path / "images/0.png").unlink()
    for name in ("images/2.png", "masks/4.png"):
        (tmp_path / name).write_bytes((tmp_path / name).read_bytes()[:-40])
    assert "3 masks" in packer.pack(tmp_path, "--skip-bad", "--test-every", 3).stdout
    assert packer.column("split") == ["train", "test", "train"]
    np.testing.assert_array_equal(packer.usable(), masks[1::2])
    assert packer.points()[0][2] == [0, 1, 2]


def test_inverting_ones_own_masks_leaves_the_datasets_silhouettes_alone(packer, tmp_path):
    (view,) = views = ds.make_views(1, "image/{}.png")
    ff.write_idr(tmp_path, views)
    rgba = ff.write_silhouette(tmp_path / "mask/0.png", view, seed=1)
    ds.write_mask(tmp_path / "people/0.png", ds.random_mask())
    packer.pack(tmp_path, "--masks", tmp_path / "people", "--invert-masks")
    expected = np.where(ds.random_mask(), np.nan, rgba[..., 3])
    np.testing.assert_array_equal(planes(packer, "rgba")[0][..., 3], expected)


def test_a_lost_image_is_not_replaced_by_its_mask(packer, tmp_path):
    ds.write_transforms(tmp_path, ds.make_views(2, "images/{}.jpg"))
    ds.write_mask(tmp_path / "images/1.jpg.png", ds.random_mask())
    (tmp_path / "images/1.jpg").unlink()
    assert "no such image" in packer.refusal(tmp_path)


def test_colmaps_masks_are_found_as_those_of_the_option_are(packer, tmp_path):
    view = ds.make_view("a.png")
    ds.write_images(tmp_path / "images", [view])
    ds.write_colmap(tmp_path / "sparse", [view], True)
    ds.write_mask(tmp_path / "masks/a.jpg", ds.random_mask())
    assert packer.bytes_of(tmp_path) == packer.bytes_of(tmp_path, "--masks", tmp_path / "masks")


def test_images_come_from_one_folder_and_by_their_whole_names_first(packer, tmp_path):
    views = ds.make_views(2, "left/{}.png")
    ds.write_colmap(tmp_path / "sparse", views, True)
    ds.write_images(tmp_path / "photos", views + ds.make_views(2, "{}.png"))
    assert "photos/left/0.png, not" in packer.pack(tmp_path, "--images", tmp_path / "photos").stderr
    packer.assert_views(views)
    (tmp_path / "photos/left/1.png").unlink()
    packer.pack(tmp_path, "--images", tmp_path / "photos", "--skip-bad")
    packer.assert_views(views[:1])


def test_images_above_the_dataset_are_replaced_too(packer, tmp_path):
    views = ds.make_views(2, "../images/{}.png")
    (tmp_path / "poses").mkdir()
    ds.write_transforms(tmp_path / "poses", views)
    edited = [dataclasses.replace(v, name=v.name[10:], pixels=~v.pixels) for v in views]
    ds.write_images(tmp_path / "edited", edited)
    assert packer.pack(tmp_path / "poses", "--images", tmp_path / "edited").stderr == ""
    packer.assert_views(edited)


def test_other_images_for_a_focal_length_of_no_stated_size_get_a_warning(packer, tmp_path):
    ds.write_transforms(tmp_path, ds.make_views(2), w=None, h=None, cx=None, cy=None)
    ds.write_images(tmp_path, ds.make_views(2, "images_2/{}.png", width=12, height=8))
    assert packer.pack(tmp_path).stderr == ""
    assert "no image size" in packer.pack(tmp_path, "--images", tmp_path / "images_2").stderr


@pytest.mark.parametrize("flags", [(), ("--exif-rotate",)])
@pytest.mark.parametrize(("mask_tag", "in_doubt"), [(1, True), (3, False)])
def test_a_mask_that_may_be_upside_down_gets_a_warning(packer, tmp_path, flags, mask_tag, in_doubt):
    view = ds.make_view("a.png")
    ds.write_transforms(tmp_path, [view])
    ds.write_file(tmp_path / "a.png", encode(view.pixels, "PNG", exif=exif(3)))
    ds.write_file(tmp_path / "m/a.png", encode(ds.random_mask(), "PNG", exif=exif(mask_tag)))
    warnings = packer.pack(tmp_path, "--masks", tmp_path / "m", *flags).stderr
    assert ("line up" in warnings) == in_doubt
