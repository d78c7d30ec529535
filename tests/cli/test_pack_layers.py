"""--layer: what packimages makes of the files of normals, labels and features."""

import shutil

import datasets as ds
import numpy as np
import pytest
from pictures import encode, exif, exr_bytes, jpeg, npy_bytes, pfm_bytes, png, tiff_bytes
from PIL import Image

WIDTH, HEIGHT = 24, 16


def floats(channels, dtype=np.float32, width=WIDTH, height=HEIGHT, seed=0):
    return np.random.default_rng(seed).normal(size=(height, width, channels)).astype(dtype)


def first(array):
    return np.ascontiguousarray(np.moveaxis(array, -1, 0))


def write_dataset(folder, contents, suffix=".npy", **camera):
    """An image for each content, and that as its file in extra/. Returns the option for them."""
    ds.write_transforms(folder, ds.make_views(len(contents), **camera))
    for index, content in enumerate(contents):
        ds.write_file(folder / f"extra/{index}{suffix}", content)
    return "--layer", f"extra={folder / 'extra'}"


def assert_stored(packer, arrays, name="extra"):
    """The store's layer has exactly these types, shapes and bits."""
    out = packer.scratch / "exported"
    shutil.rmtree(out, ignore_errors=True)
    packer.run("rayfeed", "export", packer.store, "-o", out)
    paths = sorted((out / "layers" / name).rglob("*.npy"))
    for path, array in zip(paths, map(np.atleast_3d, arrays), strict=True):
        stored = np.load(path)
        assert (stored.dtype, stored.shape) == (array.dtype, array.shape)
        assert stored.tobytes() == array.tobytes()


def palette_image(indices):
    image = Image.fromarray(indices, "P")
    image.putpalette(ds.noise(16, 1).tobytes())
    return image


def pages(array):
    images = [Image.fromarray(page) for page in array]
    return encode(images[0], "TIFF", save_all=True, append_images=images[1:])


def channels_named(names, array):
    return exr_bytes(dict(zip(names, first(array), strict=True)))


LABELS = ds.noise(WIDTH, HEIGHT, 1)[..., 0] % 13
WIDE = ds.noise(WIDTH, HEIGHT, 5, np.uint16)
NORMALS, HALVES = floats(3), floats(12, np.float16)
SPECIAL = np.resize(np.float32([np.nan, -np.inf, -0.0, 1e-45, 3e38]), (HEIGHT, WIDTH))
FEATURES = floats(512, np.float16, 6, 4)
SAVED = {
    "palette PNG": (encode(palette_image(LABELS), "PNG", bits=4, transparency=0), LABELS),
    "palette TIFF": (encode(palette_image(LABELS), "TIFF"), LABELS),
    "1-bit PNG": (encode(LABELS > 6, "PNG"), np.uint8(LABELS > 6)),
    "1-bit TIFF": (encode(LABELS > 6, "TIFF"), np.uint8(LABELS > 6)),
    "16-bit PNG": (png(WIDE[..., :3]), WIDE[..., :3]),
    "TIFF of five bands": (tiff_bytes(WIDE, tags={262: [1], 338: [0] * 4}), WIDE),
    "planar TIFF": (tiff_bytes(HALVES, planar=True, tile=16, tags={338: [0] * 9}), HALVES),
    "TIFF with premultiplied alpha": (tiff_bytes(WIDE[..., :4], tags={338: [1]}), WIDE[..., :4]),
    "a TIFF page for each channel": (pages(first(NORMALS)), NORMALS),
    "a TIFF page for each row": (pages(WIDE), WIDE),
    "EXR of RGB": (channels_named("RGB", NORMALS), NORMALS),
    "EXR of one pass": (channels_named(["N.X", "N.Y", "N.Z"], NORMALS), NORMALS),
    "EXR of numbered channels": (channels_named([f"c{i}" for i in range(12)], HALVES), HALVES),
    "EXR of integers": (exr_bytes({"id": np.uint32(WIDE[..., 0])}), np.float32(WIDE[..., 0])),
    "PFM": (pfm_bytes(NORMALS), NORMALS),
    "channels last": (npy_bytes(NORMALS), NORMALS),
    "channels first": (npy_bytes(first(NORMALS)), NORMALS),
    "one channel first": (npy_bytes(LABELS[None]), LABELS),
    "a batch of one": (npy_bytes(first(FEATURES)[None]), FEATURES),
    "big-endian, by columns": (npy_bytes(np.asfortranarray(HALVES, ">f2")), HALVES),
    "booleans": (npy_bytes(LABELS > 6), np.uint8(LABELS > 6)),
    "NaN and its kin": (npy_bytes(SPECIAL), SPECIAL),
}


@pytest.mark.parametrize(("content", "array"), SAVED.values(), ids=SAVED)
def test_a_layer_keeps_its_numbers_however_it_is_saved(packer, tmp_path, content, array):
    assert packer.pack(tmp_path, *write_dataset(tmp_path, [content])).stderr == ""
    assert_stored(packer, [array])


@pytest.mark.parametrize(
    ("array", "remark"),
    [(np.int64(LABELS) - 1, "signed or wide integers"), (np.float64(NORMALS) / 3, "rounded")],
)
def test_other_types_become_floats_and_the_summary_says_so(packer, tmp_path, array, remark):
    assert remark in packer.pack(tmp_path, *write_dataset(tmp_path, [npy_bytes(array)])).stdout
    assert_stored(packer, [np.float32(array)])


REFUSED = {
    "a crop": (npy_bytes(LABELS[:8]), "no single scale"),
    "turned": (png(LABELS.T), "swapped"),
    "a crop with channels": (npy_bytes(NORMALS[:8]), "neither first nor last"),
    "too many channels": (npy_bytes(np.zeros((4, 6, 1025), np.uint8)), "1,024 channels"),
    "a list": (npy_bytes(np.zeros(384)), "(height, width, channels)"),
    "a batch of two": (npy_bytes(np.stack([NORMALS] * 2)), "(height, width, channels)"),
    "vast integers": (npy_bytes(np.int32(LABELS) + 2**24), "below 16,777,216"),
    "two passes": (channels_named(["N.X", "N.Y", "Depth.Z"], NORMALS), "not of one pass"),
    "pages of colour": (pages(ds.noise(WIDTH, 2 * HEIGHT).reshape(2, -1, WIDTH, 3)), "pages"),
    "half a file": (npy_bytes(NORMALS)[:999], "cut short"),
}


@pytest.mark.parametrize(("content", "cause"), REFUSED.values(), ids=REFUSED)
def test_a_bad_file_is_named_with_its_layer(packer, tmp_path, content, cause):
    message = packer.refusal(tmp_path, *write_dataset(tmp_path, [content]))
    assert f"its layer extra, {tmp_path}/extra/0.npy" in message
    assert cause in message


def test_a_missing_file_is_named_and_can_be_skipped(packer, tmp_path):
    option = write_dataset(tmp_path, [npy_bytes(LABELS + i) for i in range(3)])
    (tmp_path / "extra/1.npy").unlink()
    message = packer.refusal(tmp_path, *option)
    assert "images/1.png" in message
    assert "layer extra" in message
    packer.pack(tmp_path, *option, "--skip-bad")
    assert_stored(packer, [LABELS, LABELS + 2])


def test_files_that_disagree_stop_even_a_pack_that_skips(packer, tmp_path):
    option = write_dataset(tmp_path, [npy_bytes(LABELS), npy_bytes(NORMALS)])
    message = packer.refusal(tmp_path, *option, "--skip-bad").replace(f"{tmp_path}/", "")
    assert (
        "extra has 1 channel of u8 in extra/0.npy, but 3 channels of f32 in extra/1.npy" in message
    )


def test_a_shape_that_fits_both_ways_needs_the_option(packer, tmp_path):
    cube = floats(8, width=8, height=8)
    option = write_dataset(tmp_path, [npy_bytes(cube)], width=16, height=16)
    assert "--layer-channels" in packer.refusal(tmp_path, *option)
    packer.pack(tmp_path, *option, "--layer-channels", "last")
    assert_stored(packer, [cube])
    packer.pack(tmp_path, *option, "--layer-channels", "first", "--update")
    assert_stored(packer, [np.moveaxis(cube, 0, -1)])


def test_a_squeezed_layer_is_taken_only_when_asked(packer, tmp_path):
    square = floats(20, width=8, height=8)
    option = write_dataset(tmp_path, [npy_bytes(first(square))])
    assert "--stretch-layers" in packer.refusal(tmp_path, *option)
    assert "--layer-channels" in packer.refusal(tmp_path, *option, "--stretch-layers")
    packer.pack(tmp_path, *option, "--stretch-layers", "--layer-channels", "first")
    assert_stored(packer, [square])


def test_a_squeezed_layer_whose_channels_look_like_a_height_is_not_misread(packer, tmp_path):
    square = floats(8, width=12, height=12)  # saved as (8, 12, 12), and the image is 24x16
    option = write_dataset(tmp_path, [npy_bytes(first(square))])
    assert "--stretch-layers" in packer.refusal(tmp_path, *option, "--layer-channels", "first")
    assert "--layer-channels" in packer.refusal(tmp_path, *option, "--stretch-layers")
    ds.write_file(tmp_path / "normals/0.npy", npy_bytes(NORMALS))
    both = *option, "--layer", f"normal={tmp_path / 'normals'}"
    packer.pack(tmp_path, *both, "--stretch-layers", "--layer-channels", "first")
    assert_stored(packer, [square])
    assert_stored(packer, [NORMALS], "normal")


def test_the_summary_says_if_a_layer_loses_samples(packer, tmp_path):
    option = write_dataset(tmp_path, [npy_bytes(floats(1, width=20, height=20))])
    assert "at 20x16 (shrunk" in packer.pack(tmp_path, *option, "--stretch-layers").stdout
    write_dataset(tmp_path, [npy_bytes(LABELS)])
    assert "shrunk" not in packer.pack(tmp_path, *option).stdout


@pytest.mark.parametrize(
    ("image", "layer", "file"),
    [
        ("rgb_{}.png", "semantic_class", "semantic_class_{}"),
        ("00{}_rgb.png", "label", "00{}_label"),
        ("frame00{}.png", "normal", "normal00{}"),
        ("{}.png", "normal", "{}_normal"),
        ("{}.png", "mono_depth", "{}_depth"),
        ("00{}_rgb.png", "mono_depth", "00{}_depth"),
    ],
)
def test_arrays_are_found_as_datasets_name_them_and_come_before_pictures(
    packer, tmp_path, image, layer, file
):
    ds.write_transforms(tmp_path, ds.make_views(2, f"images/{image}"))
    arrays = [floats(1, seed=seed) for seed in range(2)]
    for index, array in enumerate(arrays):
        ds.write_file(tmp_path / f"extra/{file.format(index)}.npy", npy_bytes(array))
        ds.write_file(tmp_path / f"extra/{file.format(index)}.png", png(LABELS))
    packer.pack(tmp_path, "--layer", f"{layer}={tmp_path / 'extra'}")
    assert_stored(packer, arrays, layer)


def test_a_lost_file_is_not_replaced_by_one_of_another_kind(packer, tmp_path):
    ds.write_transforms(tmp_path, ds.make_views(2))
    for name in "0_mono_depth", "0_depth", "1_depth":
        ds.write_file(tmp_path / f"extra/{name}.npy", npy_bytes(LABELS))
    assert "images/1.png" in packer.refusal(tmp_path, "--layer", f"mono_depth={tmp_path / 'extra'}")


@pytest.mark.parametrize("name", ["depth", "_a", "2d"])
def test_a_pose_file_cannot_give_a_name_that_the_option_refuses(packer, tmp_path, name):
    (view,) = ds.make_views(1)
    write_dataset(tmp_path, [npy_bytes(LABELS)])
    frame = ds.frame_of(view, layer_paths={name: "extra/0.npy"})
    ds.write_json(tmp_path / "transforms.json", [frame], camera_angle_x=1)
    assert "--layer would take" in packer.refusal(tmp_path)


@pytest.mark.parametrize(
    "text", ["normals", "normal=", "=a", "2d=a", "a b=a", "é=a", "a" * 64 + "=a", "depth=a"]
)
def test_a_bad_option_is_refused_at_once(packer, tmp_path, text):
    assert "--layer" in packer.pack(tmp_path, "--layer", text, status=2).stderr


def test_a_name_comes_only_once(packer, tmp_path):
    assert "once" in packer.pack(tmp_path, "--layer=a=b", "--layer=a=c", status=2).stderr


@pytest.mark.parametrize(
    "options",
    [
        ["--downscale", 2],
        ["--downscale", 3],
        ["--downscale", 4],
        ["--size", "10x7"],
        ["--factor", 2, "--filter", "lanczos"],
        ["--width", 40],
    ],
    ids=str,
)
@pytest.mark.parametrize("axes", [np.asarray, first])
def test_a_resampled_layer_is_of_the_pixel_that_depth_is_of(packer, tmp_path, options, axes):
    numbers = np.arange(1, 26 * 17 + 1, dtype=np.uint16).reshape(17, 26)
    content = npy_bytes(axes(np.dstack([numbers, ~numbers])))
    option = write_dataset(tmp_path, [content], width=26, height=17)
    ds.write_file(tmp_path / "depths/0.png", png(numbers))
    packer.pack(tmp_path, *option, "--depths", tmp_path / "depths", "--depth-scale", 1, *options)
    packer.run("rayfeed", "export", packer.store, "-o", tmp_path / "out")
    picked = np.uint16(Image.open(tmp_path / "out/depths/images/0.png"))
    assert_stored(packer, [np.dstack([picked, ~picked])])


@pytest.mark.parametrize(
    ("size", "options", "rows", "columns"),
    [
        ((6, 4), ["--downscale", 2], np.s_[:], np.s_[:]),
        ((6, 4), ["--size", "17x11"], np.s_[:], np.s_[:]),
        ((12, 8), ["--size", "4x8"], np.s_[:], np.s_[1::3]),
        ((72, 48), [], np.s_[1::3], np.s_[1::3]),
        # The image loses 4 of its 24 columns and 6 of its 16 rows.
        ((3, 2), ["--downscale", 10], np.s_[:1], np.s_[:2]),
    ],
)
def test_a_layer_of_another_size_shrinks_only_to_the_image(
    packer, tmp_path, size, options, rows, columns
):
    array = floats(40, np.float16, *size)
    packer.pack(tmp_path, *write_dataset(tmp_path, [npy_bytes(array)]), *options)
    assert_stored(packer, [array[rows, columns]])


def test_a_layer_turns_by_its_own_tag_and_an_array_must_be_upright(packer, tmp_path):
    ds.write_file(tmp_path / "0.png", encode(ds.noise(WIDTH, HEIGHT), "PNG", exif=exif(6)))
    ds.write_transforms_for_files(tmp_path, ["0.png"])
    upright = np.rot90(LABELS, -1)
    ds.write_file(tmp_path / "tagged/0.png", encode(palette_image(LABELS), "PNG", exif=exif(6)))
    ds.write_file(tmp_path / "upright/0.npy", npy_bytes(upright))
    tagged, array = (f"--layer={name}={tmp_path / name}" for name in ("tagged", "upright"))
    assert "--exif-rotate" in packer.refusal(tmp_path, tagged, array)
    assert packer.pack(tmp_path, tagged, array, "--exif-rotate").stderr == ""
    assert_stored(packer, [upright], "tagged")
    assert_stored(packer, [upright], "upright")
    packer.pack(tmp_path, tagged, "--update")
    assert_stored(packer, [LABELS], "tagged")


def test_a_turn_that_the_sides_cannot_show_gets_a_warning(packer, tmp_path):
    option = write_dataset(tmp_path, [npy_bytes(LABELS)])
    ds.write_file(tmp_path / "images/0.png", encode(ds.noise(WIDTH, HEIGHT), "PNG", exif=exif(3)))
    assert "line up" in packer.pack(tmp_path, *option, "--exif-rotate").stderr


def test_an_update_decodes_only_what_is_new(packer, tmp_path):
    arrays = [floats(3, seed=seed) for seed in range(3)]
    option = write_dataset(tmp_path, list(map(npy_bytes, arrays)))
    ds.write_file(tmp_path / "images/1.png", jpeg(WIDTH, HEIGHT))
    packer.pack(tmp_path)
    summary = packer.pack(tmp_path, "--update", *option).stdout
    assert "0 images; 3 were packed before" in summary
    assert "extra: 3 channels of f32, at 24x16, from 3 files\n" in summary

    arrays[2] = -arrays[2]
    ds.write_file(tmp_path / "extra/2.npy", npy_bytes(arrays[2]))
    summary = packer.pack(tmp_path, "--update", *option).stdout
    assert "0 images; 3 were packed before" in summary
    assert "from 3 files; 2 of them packed before" in summary
    assert_stored(packer, arrays)
    assert packer.store.read_bytes() == packer.bytes_of(tmp_path, *option)


def test_an_update_that_drops_a_layer_says_so(packer, tmp_path):
    packer.pack(tmp_path, *write_dataset(tmp_path, [npy_bytes(LABELS)]))
    assert "--layer extra=" in packer.pack(tmp_path, "--update").stderr
    assert "layers" not in packer.info()


def test_a_dry_run_counts_the_layers(packer, tmp_path):
    option = write_dataset(tmp_path, [npy_bytes(floats(50, seed=seed)) for seed in range(3)])
    assert packer.estimate(tmp_path, *option) == pytest.approx(
        len(packer.bytes_of(tmp_path, *option)), rel=0.1
    )
