"""Images whose samples are floats: they come as they were saved, without NaN or infinity."""

import json

import datasets as ds
import numpy as np
import pytest
from pictures import exr_bytes, npy_bytes, pfm_bytes, planes, png, tiff_bytes, write_files
from PIL import Image

RANDOM = np.random.default_rng(0)
RGB = (RANDOM.lognormal(0, 3, (16, 24, 3)) - 0.01).clip(max=60_000).astype(np.float32)
RGBA = np.dstack([RGB, RANDOM.random((16, 24), np.float32)])
HALVES = RGBA.astype(np.float16)


def named(names, pixels):
    return dict(zip(names, np.moveaxis(pixels, 2, 0), strict=True))


def opaque(colors):
    return np.dstack([np.broadcast_to(colors, (*colors.shape[:2], 3)), np.ones(colors.shape[:2])])


PASSES = named(
    [f"View Layer.{each}.{c}" for each in ("Combined", "Emit") for c in "RGBA"],
    np.dstack([HALVES, HALVES / 2]),
)
SAVED = {
    "EXR": (exr_bytes(named("RGB", RGB)), opaque(RGB)),
    "EXR of halves": (exr_bytes(named("RGBA", HALVES), tile=8), HALVES),
    "EXR of both": (
        exr_bytes(named("RGB", HALVES[..., :3]) | {"A": RGBA[..., 3], "Z": RGB[..., 0]}),
        np.dstack([HALVES[..., :3], RGBA[..., 3]]),
    ),
    "grey EXR": (exr_bytes({"Y": RGB[..., 0]}), opaque(RGB[..., :1])),
    "Blender's passes": (exr_bytes(PASSES), HALVES),
    "TIFF": (tiff_bytes(RGBA, order=">"), RGBA),
    "PFM": (pfm_bytes(RGB), opaque(RGB)),
    "array": (npy_bytes(HALVES), HALVES),
    "array of one row": (npy_bytes(RGB[:1]), opaque(RGB[:1])),
}


@pytest.mark.parametrize(("content", "rgba"), SAVED.values(), ids=SAVED)
def test_values_arrive_unclipped_and_exact(packer, tmp_path, device, content, rgba):
    write_files(tmp_path, [content])
    assert "1 image of floats" in packer.pack(tmp_path).stdout
    rays = packer.rays(device=device)
    assert len(rays) == rgba[..., 0].size
    np.testing.assert_array_equal(rays["rgba"], rgba[rays["y"], rays["x"]])


def spoiled():
    pixels = RGB.copy()
    pixels[0, 0, 0], pixels[3, 5, 1], pixels[15, 23] = np.nan, np.inf, -np.inf
    return pixels


def test_nan_and_infinity_are_left_out_and_counted(packer, run, tmp_path):
    write_files(tmp_path, [png(ds.noise(24, 16)), exr_bytes(named("RGB", spoiled()))])
    for options in ([], ["--update"]):
        summary = packer.pack(tmp_path, *options).stdout
        assert "3 pixels with NaN or infinity, in 1 image such as 1.jpg" in summary
    np.testing.assert_array_equal(packer.usable()[1], np.isfinite(spoiled()).all(axis=2))
    assert packer.column("nonfinite_pixels") == [None, 3]
    described = run("rayfeed", "info", packer.store).stdout
    assert "32-bit float RGB (1)" in described
    assert "3 pixels with NaN or infinity" in described


def blocks(pixels):
    return np.float64(pixels).reshape(8, 2, 12, 2, -1).mean(axis=(1, 3))


def test_downscaling_averages_light_and_spreads_what_is_not_finite(packer, tmp_path):
    write_files(tmp_path, [exr_bytes(named("RGB", spoiled()))])
    packer.pack(tmp_path, "--downscale", 2)
    expected = opaque(np.float32(blocks(spoiled())))
    expected[~np.isfinite(expected).all(axis=2)] = np.nan
    np.testing.assert_array_equal(planes(packer, "rgba")[0], expected)


@pytest.mark.parametrize("options", [["--downscale", 2], ["--factor", 2, "--filter", "box"]])
def test_shrinking_weights_by_alpha_only_what_is_not_yet(packer, tmp_path, options):
    write_files(tmp_path, [exr_bytes(named("RGBA", RGBA)), tiff_bytes(RGBA)])
    assert "1 image with premultiplied alpha" in packer.pack(tmp_path, *options).stdout
    premultiplied, straight = planes(packer, "rgba")
    alpha = np.float64(RGBA[..., 3:])
    np.testing.assert_allclose(premultiplied, blocks(RGBA), rtol=1e-6)
    np.testing.assert_allclose(straight[..., :3], blocks(RGB * alpha) / blocks(alpha), rtol=1e-6)


def test_a_resize_is_pillows(packer, tmp_path):
    write_files(tmp_path, [exr_bytes({"Y": RGB[..., 0]})])
    packer.pack(tmp_path, "--size", "10x7", "--filter", "bilinear")
    expected = Image.fromarray(RGB[..., 0]).resize((10, 7), Image.BILINEAR)
    np.testing.assert_allclose(planes(packer, "rgba")[0][..., 0], expected, rtol=1e-5)


def test_a_silhouette_becomes_alpha(packer, tmp_path):
    write_files(tmp_path, [exr_bytes(named("RGB", RGB))])
    soft = ds.noise(24, 16, 1)
    ds.write_file(tmp_path / "shapes/0.png", png(soft))
    packer.pack(tmp_path, "--silhouettes", tmp_path / "shapes")
    expected = np.dstack([RGB, np.float32(soft) / np.float32(255)])
    np.testing.assert_array_equal(planes(packer, "rgba")[0], expected)


def test_a_silhouette_dims_premultiplied_colours_with_their_alpha(packer, tmp_path):
    write_files(tmp_path, [exr_bytes(named("RGBA", RGBA))])
    soft = ds.noise(24, 16, 1)
    ds.write_file(tmp_path / "shapes/0.png", png(soft))
    packer.pack(tmp_path, "--silhouettes", tmp_path / "shapes")
    alpha = np.minimum(RGBA[..., 3:], soft / 255)
    expected = np.dstack([RGB / RGBA[..., 3:] * alpha, alpha])
    np.testing.assert_allclose(planes(packer, "rgba")[0], expected, rtol=1e-6)


def test_an_export_says_which_images_are_premultiplied(packer, run, tmp_path):
    write_files(tmp_path / "in", [exr_bytes(named("RGBA", RGBA)), tiff_bytes(RGBA)])
    packer.pack(tmp_path / "in")
    run("rayfeed", "export", packer.store, "-o", tmp_path / "out")
    assert packer.pack(tmp_path / "out", "--update").stderr == ""
    assert packer.column("is_premultiplied") == [True, False]


def say_premultiplied(folder, value):
    (path,) = folder.glob("transforms*.json")
    path.write_text(json.dumps({**json.loads(path.read_text()), "is_premultiplied": value}))


def test_the_pose_file_overrules_an_exr_even_in_an_update(packer, tmp_path):
    write_files(tmp_path, [exr_bytes(named("RGBA", RGBA)), tiff_bytes(RGBA)])
    packer.pack(tmp_path, "--downscale", 2)
    say_premultiplied(tmp_path, False)
    packer.pack(tmp_path, "--downscale", 2, "--update")
    np.testing.assert_array_equal(*planes(packer, "rgba"))


@pytest.mark.parametrize(("value", "cause"), [(True, "only floats"), ("no", "true or false")])
def test_a_wrong_claim_of_premultiplied_colours_is_refused(packer, tmp_path, value, cause):
    write_files(tmp_path, [png(ds.noise(24, 16, 4))])
    say_premultiplied(tmp_path, value)
    assert cause in packer.refusal(tmp_path)


def test_an_exr_of_two_pictures_is_refused(packer, tmp_path):
    names = [f"{eye}.{letter}" for eye in ("left", "right") for letter in "RGB"]
    write_files(tmp_path, [exr_bytes(named(names, np.dstack([RGB, RGB])))])
    message = packer.refusal(tmp_path)
    assert "left.R, left.G, left.B, right.R" in message
    assert "exactly one picture" in message
