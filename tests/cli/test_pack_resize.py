"""--size, --factor, --width and --max-width: the pixels, companions and rays of resized images."""

import io
import re

import datasets as ds
import numpy as np
import pytest
from pictures import kept, planes, png, write_files, write_with_companions
from PIL import Image


def resized(pixels, size, name="bicubic"):
    image = Image.fromarray(pixels[..., 0] if pixels.shape[-1] == 1 else pixels)
    return np.atleast_3d(image.resize(size, getattr(Image, name.upper())))


@pytest.mark.parametrize(
    ("options", "size", "name"),
    [
        (("--factor", 2), (150, 136), "bicubic"),
        (("--size", "350x290", "--filter", "lanczos"), (350, 290), "lanczos"),
        (("--width", 100, "--filter", "bilinear"), (100, 90), "bilinear"),
        (("--max-width", 43, "--filter", "box"), (43, 38), "box"),
    ],
)
def test_pixels_are_pillows(packer, tmp_path, options, size, name):
    images = [ds.noise(301, 271, channels) for channels in (1, 2, 3, 4)]
    write_files(tmp_path, [png(pixels) for pixels in images])
    assert packer.pack(tmp_path, *options).stderr == ""
    packer.assert_pixels([ds.as_rgba(resized(pixels, size, name)) for pixels in images])


def test_a_jpeg_that_is_narrow_enough_keeps_its_blocks(packer, tmp_path):
    files = [io.BytesIO(), io.BytesIO()]
    for file, width in zip(files, (40, 80), strict=True):
        Image.fromarray(ds.noise(width, 32)).save(file, "JPEG")
    write_files(tmp_path, [file.getvalue() for file in files])
    assert "it is resized" in packer.pack(tmp_path, "--max-width", 40).stdout
    assert [image["codec"] for image in packer.info()["images"]] == ["jpeg", "levels"]
    narrow, wide = (np.asarray(Image.open(file)) for file in files)
    packer.assert_pixels([ds.as_rgba(narrow), ds.as_rgba(resized(wide, (40, 16)))])


def test_rays_pass_through_the_centres_of_the_new_pixels(packer, tmp_path):
    view = ds.make_view("a.png", 27, 17, fy=33.0, cx=11.3, multiplying=(0.1,))
    ds.write_transforms(tmp_path, [view], k1=0.1)
    packer.pack(tmp_path, "--size", "10x20")
    rays = packer.rays()
    landed = view.project(view.camera_to_world[:3, 3] + rays["direction"].astype(np.float64))
    centres = (np.column_stack([rays["x"], rays["y"]]) + 0.5) * (27 / 10, 17 / 20)
    np.testing.assert_allclose(landed, centres, atol=1e-3)


def test_masks_spread_and_depth_is_not_blended(packer, tmp_path):
    mask, depth = ds.noise(27, 18, 1)[..., 0] > 15, ds.noise(27, 18, 1, np.uint16)[..., 0]
    companions = {"mask_path": png(mask * np.uint8(255)), "depth_file_path": png(depth)}
    write_with_companions(tmp_path, ds.make_view("a.png", 27, 18), **companions)
    packer.pack(tmp_path, "--factor", 3, "--filter", "box", "--depth-scale", 1)
    np.testing.assert_array_equal(kept(packer)[0], mask.reshape(6, 3, 9, 3).all(axis=(1, 3)))
    np.testing.assert_array_equal(planes(packer, "depth", "--disregard-mask")[0], depth[1::3, 1::3])


def test_update_decodes_again_only_for_another_size_or_filter(packer, tmp_path):
    def decoded(*options):
        summary = packer.pack(tmp_path, "--update", *options).stdout
        return int(re.search(r"decoded +(\d+) image", summary)[1])

    write_files(tmp_path, [png(ds.noise(40, 20))])
    packer.pack(tmp_path, "--factor", 2)
    assert decoded("--size", "20x10") == 0
    assert decoded("--size", "20x10", "--filter", "lanczos") == 1
    assert decoded("--downscale", 2) == 1
    assert decoded() == 1
    assert decoded("--max-width", 40) == 0


@pytest.mark.parametrize(
    ("options", "status", "words"),
    [
        (("--size", "0x10"), 2, "from 1 to 65535"),
        (("--size", "10"), 2, "such as 1600x900"),
        (("--width", "65536"), 2, "from 1 to 65535"),
        (("--factor", "0"), 2, "a positive number"),
        (("--size", "10x10", "--width", "10"), 2, "only one of"),
        (("--factor", "2", "--downscale", "2"), 2, "only one of"),
        (("--filter", "box"), 2, "--filter needs"),
        (("--factor", "2", "--filter", "cubic"), 2, "bicubic, bilinear, lanczos or box"),
        (("--factor", "50"), 1, "its 40x20 pixels would be resized to 1x0"),
    ],
)
def test_bad_sizes_are_refused(run, tmp_path, options, status, words):
    write_files(tmp_path, [png(ds.noise(40, 20))])
    result = run("packimages", tmp_path, "-o", tmp_path / "a.rays", *options, status=status)
    assert words in result.stderr
