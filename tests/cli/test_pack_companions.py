"""Masks, silhouettes and depth maps: how they are found, and what their values mean."""

import datasets as ds
import numpy as np
import pytest
from pictures import (
    encode,
    exif,
    exr_bytes,
    kept,
    npy_bytes,
    pfm_bytes,
    planes,
    png,
    tiff_bytes,
    write_with_companions,
)
from PIL import Image

VIEW = ds.make_view("images/0.png")
SHAPE = np.zeros((16, 24), bool)
SHAPE[3:12, 5:18] = True
WHITE = SHAPE * np.uint8(255)
SOFT = ds.noise(24, 16, 1, seed=1)[..., 0]


def write_folder(tmp_path, content, view=VIEW):
    """A dataset of one view, and a folder with one file for it."""
    ds.write_transforms(tmp_path, [view])
    ds.write_file(tmp_path / "extra" / "0.png", content)
    return tmp_path / "extra"


def assert_alpha(packer, expected):
    np.testing.assert_allclose(planes(packer, "rgba")[0][..., 3], expected, rtol=0, atol=1e-6)


def with_palette(indices, colors):
    image = Image.frombytes("P", indices.shape[::-1], indices.astype(np.uint8).tobytes())
    image.putpalette(colors)
    return encode(image, "PNG")


SAVED_SHAPES = {
    "grey": png(WHITE),
    "RGB": png(np.dstack([WHITE] * 3)),
    "3-channel JPEG": encode(np.dstack([WHITE] * 3), "JPEG", quality=60),
    "lossy WebP": encode(WHITE, "WEBP", quality=70),
    "1-bit": encode(SHAPE, "PNG"),
    "1-bit TIFF": encode(SHAPE, "TIFF", compression="group4"),
    "0 and 1": png(SHAPE.astype(np.uint8)),
    "labels": png(SHAPE * (1 + SOFT % 7)),
    "16-bit": png(SHAPE * np.uint16(65535)),
    "16-bit 0 and 1": png(SHAPE.astype(np.uint16)),
    "palette of labels": with_palette(SHAPE * (1 + SOFT % 2), [0, 0, 0, 128, 0, 0, 0, 0, 200]),
    "palette with white first": with_palette(~SHAPE, [255, 255, 255, 0, 0, 0]),
    "cut-out photograph": png(np.dstack([VIEW.pixels, WHITE])),
    "black with alpha": png(np.dstack([0 * WHITE, WHITE])),
    "opaque RGBA": png(np.dstack([WHITE] * 3 + [np.full_like(WHITE, 255)])),
    "twice the size": png(WHITE.repeat(2, 0).repeat(2, 1)),
}


@pytest.mark.parametrize("content", SAVED_SHAPES.values(), ids=SAVED_SHAPES)
def test_a_shape_means_the_same_however_it_is_saved(packer, tmp_path, content):
    folder = write_folder(tmp_path, content)
    for flags, shape, ignored in [((), SHAPE, "black"), (("--invert-masks",), ~SHAPE, "white")]:
        result = packer.pack(tmp_path, "--masks", folder, *flags)
        assert result.stderr == ""
        assert f"1 mask: {ignored} pixels are ignored" in result.stdout
        np.testing.assert_array_equal(kept(packer)[0], shape)
        assert "1 silhouette" in packer.pack(tmp_path, "--silhouettes", folder, *flags).stdout
        assert_alpha(packer, shape)


def test_a_mask_leaves_the_colours_under_it_alone(packer, tmp_path):
    packer.pack(tmp_path, "--masks", write_folder(tmp_path, png(WHITE)))
    (rgba,) = planes(packer, "rgba", "--disregard-mask")
    np.testing.assert_allclose(rgba, ds.as_rgba(VIEW.pixels), atol=1e-6)


@pytest.mark.parametrize("image_type", [np.uint8, np.uint16])
@pytest.mark.parametrize("silhouette_type", [np.uint8, np.uint16])
@pytest.mark.parametrize("channels", [1, 2, 3, 4])
def test_soft_silhouettes_become_alpha(packer, tmp_path, channels, image_type, silhouette_type):
    view = ds.make_view("images/0.png")
    view.pixels = ds.noise(24, 16, channels, image_type)
    silhouette = ds.noise(24, 16, 1, silhouette_type, seed=1)
    packer.pack(tmp_path, "--silhouettes", write_folder(tmp_path, png(silhouette), view))
    white = np.iinfo(image_type).max
    expected = ds.as_rgba(view.pixels)
    soft = np.round(ds.as_rgba(silhouette)[..., 0] * white) / white
    expected[..., 3] = np.minimum(expected[..., 3], soft)
    packer.assert_pixels([expected])


@pytest.mark.parametrize("size", [(12, 8), (18, 12), (36, 24), (37, 25)], ids=str)
def test_rescaled_companions_are_fitted_by_area(packer, tmp_path, size):
    def covering(companion):
        """The companion on a grid that both it and the image divide."""
        return companion.repeat(16, 0).repeat(24, 1).reshape(16, size[1], 24, size[0])

    soft = ds.noise(*size, 1)[..., 0]
    packer.pack(tmp_path, "--silhouettes", write_folder(tmp_path, png(soft)))
    assert_alpha(packer, np.floor(covering(soft).mean(axis=(1, 3)) + 0.5) / 255)
    packer.pack(tmp_path, "--masks", write_folder(tmp_path, encode(soft > 20, "PNG")))
    np.testing.assert_array_equal(kept(packer)[0], covering(soft > 20).all(axis=(1, 3)))


BAD_MASKS = {
    "a crop": (png(WHITE[:, :16]), "is 16x16 but the image is 24x16"),
    "on its side": (png(WHITE.T), "swapped"),
    "truncated": (png(SOFT)[:200], "truncated"),
    "floats": (tiff_bytes(SHAPE.astype(np.float32)), "8 or 16 bits"),
}


@pytest.mark.parametrize(("content", "cause"), BAD_MASKS.values(), ids=BAD_MASKS)
@pytest.mark.parametrize("option", ["--masks", "--silhouettes"])
def test_bad_companions_are_named(packer, tmp_path, option, content, cause):
    message = packer.refusal(tmp_path, option, write_folder(tmp_path, content))
    assert "extra/0.png" in message
    assert cause in message.replace(str(tmp_path), "")


@pytest.mark.parametrize(
    ("option", "white_pixels", "words"),
    [
        ("--masks", 3, "less than 1% of the pixels is left by 2 masks"),
        ("--silhouettes", 0, "nothing opaque is left by 2 silhouettes"),
    ],
)
def test_companions_that_leave_almost_nothing_get_one_warning(
    packer, tmp_path, option, white_pixels, words
):
    ds.write_transforms(tmp_path, ds.make_views(3))
    for index, count in enumerate([white_pixels + 1, white_pixels, 0]):
        ds.write_mask(tmp_path / f"m/{index}.png", np.arange(384).reshape(16, 24) < count)
    (warning,) = packer.pack(tmp_path, option, tmp_path / "m").stderr.splitlines()
    assert words in warning
    assert "m/1.png" in warning


def write_masks(tmp_path, image_names, mask_names):
    """Mask i ignores column i."""
    ds.write_transforms(tmp_path, [ds.make_view(name) for name in image_names])
    for index, name in enumerate(mask_names):
        ds.write_file(
            tmp_path / "m" / name, encode(np.tile(np.arange(24) != index, (16, 1)), "PNG")
        )
    return tmp_path / "m"


@pytest.mark.parametrize(
    ("images", "masks"),
    [
        (["images/a.jpg", "images/b.jpg"], ["a.jpg.png", "b.png", "a.png"]),
        (["images/a.JPG", "images/b.c.jpg"], ["A.jpeg", "b.c.TIF"]),
        (["images/left/a.jpg", "images/right/a.jpg"], ["left/a.png", "right/a.jpg.png", "a.png"]),
        (["train/r_0.png", "val/r_1.png"], ["train/r_0.png", "r_1.png"]),
        (["image/000000.png", "image/000010.png"], ["000.png", "010.png", "001.png"]),
        (["m/a.png", "m/b.png"], ["a.png.png", "b.png.png"]),
        (["rgb_1.png", "rgb_10.png"], ["mask_1.png", "mask_10.png"]),
    ],
)
def test_masks_are_found_by_their_images_names(packer, tmp_path, images, masks):
    packer.pack(tmp_path, "--masks", write_masks(tmp_path, images, masks))
    assert [np.flatnonzero(~mask[0]).tolist() for mask in kept(packer)] == [[0], [1]]


@pytest.mark.parametrize(
    ("images", "masks", "cause"),
    [
        (["a.png", "b.png"], ["a.png"], "add one as b.png.png"),
        (["a.png", "cam1_7.png"], ["a.png", "mask_1.png", "mask_7.png"], "add one as"),
        (["a.png", "left_7.png", "right_7.png"], ["a.png", "mask_7.png"], "or that of right_7.png"),
        (["a.png", "0007.png"], ["a.png", "07.png", "007.png"], "or several"),
        (["a.png", "train/0.png", "val/0.png"], ["a.png", "0.png"], "or that of val/0.png"),
    ],
)
def test_missing_and_ambiguous_masks_are_listed(packer, tmp_path, images, masks, cause):
    folder = write_masks(tmp_path, images, masks)
    assert cause in packer.refusal(tmp_path, "--masks", folder)
    packer.pack(tmp_path, "--masks", folder, "--skip-bad")
    assert packer.column("name") == ["a.png"]


def test_the_wrong_folder_is_one_error(packer, tmp_path):
    ds.write_transforms(tmp_path, ds.make_views(3))
    (error,) = packer.refusal(tmp_path, "--masks", tmp_path / "images").splitlines()
    assert "no mask for any image" in error


def test_options_override_the_datasets_own_companions(packer, tmp_path):
    depth = png(np.full((16, 24), 500, np.uint16))
    write_with_companions(tmp_path, VIEW, mask_path=png(WHITE), depth_file_path=depth)
    assert "1 depth map: a value of 1 is 0.001" in packer.pack(tmp_path).stdout
    np.testing.assert_array_equal(kept(packer)[0], SHAPE)

    packer.pack(tmp_path, "--silhouettes", tmp_path / "mask_path", "--depth-scale", 0.25)
    assert_alpha(packer, SHAPE)
    assert (planes(packer, "depth")[0] == 125).all()

    ds.write_file(tmp_path / "other" / "0.png", png(~WHITE))
    packer.pack(tmp_path, "--masks", tmp_path / "other")
    np.testing.assert_array_equal(kept(packer)[0], ~SHAPE)

    (tmp_path / "mask_path" / "0.png").unlink()
    assert "--no-masks" in packer.pack(tmp_path, status=1).stderr
    packer.pack(tmp_path, "--no-masks", "--no-depth")
    assert (planes(packer, "depth")[0] == 0).all()


def test_options_with_nothing_to_act_on_say_so(packer, tmp_path):
    ds.write_transforms(tmp_path, [VIEW])
    warnings = packer.pack(tmp_path, "--invert-masks", "--depth-scale", 2).stderr
    assert "--invert-masks does nothing" in warnings
    assert "--depth-scale does nothing" in warnings


def test_dtu_silhouettes_can_be_taken_as_masks(packer, real_data):
    scan = real_data / "dtu_scan65"
    white = np.asarray(Image.open(scan / "mask" / "000.png").convert("L")) > 0
    summary = packer.pack(scan, "--masks", scan / "mask").stdout
    assert "3 masks" in summary
    assert "3 silhouettes" not in summary
    assert packer.column("channels") == [3] * 3
    assert packer.column("usable_pixels")[0] == white.sum()


def test_each_companion_is_turned_by_its_own_tag(packer, tmp_path):
    ds.write_transforms(tmp_path, [VIEW])
    for name, pixels in [(VIEW.name, VIEW.pixels), ("tagged/0.png", SOFT)]:
        ds.write_file(tmp_path / name, encode(np.rot90(pixels), "PNG", exif=exif(6)))
    ds.write_file(tmp_path / "upright" / "0.png", png(WHITE))
    companions = ("--masks", tmp_path / "upright", "--silhouettes", tmp_path / "tagged")
    packer.pack(tmp_path, "--exif-rotate", *companions)
    assert_alpha(packer, np.where(SHAPE, SOFT / 255, np.nan))


DEPTH = ds.noise(24, 16, 1, np.uint16)[..., 0] // 2 * SHAPE
FLOAT_DEPTH = np.where(SHAPE, DEPTH / 7, np.resize([np.nan, np.inf, -np.inf, -3, 0], SHAPE.shape))
SAVED_DEPTHS = {
    "PNG": (png(DEPTH), DEPTH),
    "TIFF": (tiff_bytes(DEPTH, order=">"), DEPTH),
    "signed TIFF": (tiff_bytes(DEPTH.astype(np.int16) - ~SHAPE), DEPTH),
    "32-bit TIFF": (encode(DEPTH.astype(np.int32) * 9, "TIFF"), DEPTH * 9.0),
    "float TIFF": (encode(FLOAT_DEPTH.astype(np.float32), "TIFF"), DEPTH / 7),
    "double TIFF": (tiff_bytes(FLOAT_DEPTH, tile=16, order=">"), DEPTH / 7),
    "array": (npy_bytes(DEPTH), DEPTH),
    "array by columns": (npy_bytes(np.asfortranarray(FLOAT_DEPTH)), DEPTH / 7),
    "array with a channel": (npy_bytes(FLOAT_DEPTH.astype(np.float32)[..., None]), DEPTH / 7),
    "array in a batch": (npy_bytes(FLOAT_DEPTH[None]), DEPTH / 7),
    "smaller": (png(DEPTH[::4, ::4]), DEPTH[::4, ::4].repeat(4, 0).repeat(4, 1)),
    "larger": (png(np.kron(DEPTH, np.pad(np.uint16([[1]]), 1))), DEPTH),
}


@pytest.mark.parametrize(("content", "millimetres"), SAVED_DEPTHS.values(), ids=SAVED_DEPTHS)
def test_depth_arrives_in_scene_units(packer, tmp_path, content, millimetres):
    write_with_companions(tmp_path, VIEW, depth_file_path=content)
    assert packer.pack(tmp_path).stderr == ""
    np.testing.assert_allclose(planes(packer, "depth")[0], millimetres / 1000, rtol=1e-6)


METRES = np.where(SHAPE, DEPTH / 7, np.inf).astype(np.float32)
HALVES = METRES.astype(np.float16)
BLENDER_PASSES = {
    **{f"View Layer.Combined.{letter}": HALVES / 2 for letter in "RGBA"},
    **{f"View Layer.Normal.{letter}": HALVES / 4 for letter in "XYZ"},
}
EXACT_DEPTHS = {
    "EXR of Z": (exr_bytes({"Z": METRES}), METRES),
    "EXR of any one name": (exr_bytes({"distance": HALVES}, zipped=False), HALVES),
    "EXR in tiles": (exr_bytes({"Y": METRES, "A": HALVES / 2}, tile=7), METRES),
    "EXR off the origin": (exr_bytes({"Z": METRES}, corner=(-5, 9)), METRES),
    "grey EXR": (exr_bytes(dict.fromkeys("RGB", HALVES) | {"A": METRES}), HALVES),
    "EXR with colour": (exr_bytes(dict.fromkeys("RGB", HALVES / 2) | {"Z": METRES}), METRES),
    "Blender's passes": (exr_bytes(BLENDER_PASSES | {"View Layer.Depth.Z": METRES}), METRES),
    "PFM": (pfm_bytes(METRES), METRES),
    "big-endian PFM": (pfm_bytes(METRES, order=">"), METRES),
    "PFM from Windows": (pfm_bytes(METRES, line_end="\r\n"), METRES),
    "array of halves": (npy_bytes(HALVES.astype(">f2")), HALVES),
    "TIFF of halves": (tiff_bytes(HALVES), HALVES),
}


@pytest.mark.parametrize(("content", "values"), EXACT_DEPTHS.values(), ids=EXACT_DEPTHS)
def test_depth_in_floats_arrives_exactly(packer, tmp_path, content, values):
    write_with_companions(tmp_path, VIEW, depth_file_path=content)
    assert packer.pack(tmp_path, "--depth-scale", 1).stderr == ""
    np.testing.assert_array_equal(planes(packer, "depth")[0], np.where(SHAPE, values, 0))


BAD_DEPTHS = {
    "half an EXR": (exr_bytes({"Z": METRES})[:-99], "truncated"),
    "an EXR's header": (exr_bytes({"Z": METRES})[:99], "truncated"),
    "an EXR's vast attribute": (b"v/1\x01\x02\0\0\0a\0string\0\xff\xff\xff\x7f", "truncated"),
    "a colourful EXR": (
        exr_bytes({"R": METRES, "G": METRES, "B": METRES / 2}),
        "R, G and B differ",
    ),
    "an EXR of normals": (exr_bytes(dict.fromkeys("XYZ", METRES)), "(X, Y, Z) do not hold"),
    "two in an EXR": (exr_bytes({"a.Z": METRES, "b.Z": METRES}), "exactly one depth map"),
    "a cropped EXR": (exr_bytes({"Z": METRES}, display=(0, 0, 47, 31)), "--croptofull"),
    "a deep EXR": (exr_bytes({"Z": METRES}, flags=0x800), "--flatten"),
    "an EXR in parts": (exr_bytes({"Z": METRES}, flags=0x1000), "several parts"),
    "a vast EXR": (exr_bytes({"Z": np.zeros((1, 70_000), np.float16)}), "limit"),
    "half a PFM": (pfm_bytes(METRES)[:-1], "truncated"),
    "a PFM with more": (pfm_bytes(METRES) + bytes(4), "longer"),
    "a scaled PFM": (pfm_bytes(METRES, scale=2), "scale of 2"),
    "a vast PFM": (b"Pf\n99999 99999\n-1\n", "limit"),
    "a PFM of no size": (b"Pf\n-1\n", "damaged"),
    "8 bits": (png(SOFT), "picture of depth"),
    "colours": (png(np.dstack([DEPTH] * 3)), "picture of depth"),
    "a crop": (png(DEPTH[:8]), "no single scale"),
    "points": (npy_bytes(np.zeros((16, 24, 3))), "(height, width)"),
    "a list": (npy_bytes(np.zeros(384)), "(height, width)"),
    "half an array": (npy_bytes(DEPTH)[:500], "save it again"),
}


@pytest.mark.parametrize(("content", "cause"), BAD_DEPTHS.values(), ids=BAD_DEPTHS)
def test_what_is_no_depth_map_is_refused(packer, tmp_path, content, cause):
    write_with_companions(tmp_path, VIEW, depth_file_path=content)
    message = packer.refusal(tmp_path)
    assert "depth_file_path/0.png" in message
    assert cause in message


def test_an_update_notices_each_change_to_a_companion(packer, tmp_path):
    write_with_companions(tmp_path, VIEW, mask_path=png(WHITE), depth_file_path=png(DEPTH))
    ds.write_file(tmp_path / VIEW.name, encode(VIEW.pixels, "PNG", exif=exif(3)))
    ds.write_file(tmp_path / "shapes" / "0.png", png(SOFT))
    options = []
    previous = packer.bytes_of(tmp_path)
    for more_options, files in [
        ([], {"mask_path": ~WHITE}),
        ([], {"depth_file_path": DEPTH + 1}),
        (["--silhouettes", tmp_path / "shapes"], {}),
        ([], {"shapes": ~SOFT}),
        (["--invert-masks"], {}),
        (["--exif-rotate"], {}),
        (["--depth-scale", 3], {}),
        (["--downscale", 2], {}),
    ]:
        options += more_options
        for folder, pixels in files.items():
            ds.write_file(tmp_path / folder / "0.png", png(pixels))
        updated = packer.bytes_of(tmp_path, "--update", *options)
        packer.store.unlink()
        assert previous != updated == packer.bytes_of(tmp_path, *options)
        previous = updated
