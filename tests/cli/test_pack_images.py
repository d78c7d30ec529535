"""What packimages makes of image files, good and bad."""

import io
import struct
import zlib

import datasets as ds
import numpy as np
import pytest
from pictures import encode, exif, photo, tiff_bytes, write_files
from PIL import Image, ImageOps


@pytest.mark.parametrize("interlaced", [False, True])
def test_png_keeps_its_samples_whatever_its_gamma(packer, tmp_path, interlaced):
    layouts = [(channels, dtype) for channels in (1, 2, 3, 4) for dtype in (np.uint8, np.uint16)]
    images = [ds.noise(13, 11, channels, dtype) for channels, dtype in layouts]
    linear = ds.png_chunk(b"gAMA", struct.pack(">I", 100_000))
    write_files(tmp_path, [ds.png_bytes(pixels, interlaced, linear) for pixels in images])
    packer.pack(tmp_path)
    packer.assert_pixels([ds.as_rgba(pixels) for pixels in images])
    assert packer.column("channels") == [channels for channels, _ in layouts]
    assert packer.column("bits") == [8, 16] * 4


def test_palettes_colour_keys_and_jpeg_match_pillow(packer, tmp_path):
    contents = [
        encode(photo("1"), "PNG"),
        encode(photo().quantize(16), "PNG", bits=4),
        encode(photo().quantize(200), "PNG", transparency=bytes(range(200))),
        encode(photo(), "PNG", transparency=photo().getpixel((3, 4))),
        encode(photo(), "JPEG", subsampling="4:2:0"),
        encode(photo(), "JPEG", subsampling="4:4:4"),
        encode(photo(), "JPEG", progressive=True),
        encode(photo("L"), "JPEG"),
        encode(Image.frombytes("CMYK", (9, 8), ds.noise(9, 8, 4).tobytes()), "JPEG"),
    ]
    paths = write_files(tmp_path, contents)
    assert packer.pack(tmp_path).stderr == ""
    packer.assert_pixels([ds.read_rgba(path) for path in paths])


def test_stray_bytes_in_a_jpeg_lose_no_pixels(packer, tmp_path):
    clean = encode(photo(), "JPEG")
    in_header = clean.replace(b"\xff\xdb", b"\0\0\0\xff\xdb", 1)
    padded = clean[:-2] + bytes(64) + clean[-2:]
    paths = write_files(tmp_path, [clean, in_header, padded, clean + b"a maker's trailer"])
    (warning,) = packer.pack(tmp_path).stderr.splitlines()
    assert "2.jpg" in warning
    packer.assert_pixels([ds.read_rgba(paths[0])] * 4)


def test_a_camera_that_pads_every_jpeg_does_not_flood_the_screen(packer, tmp_path):
    clean = encode(photo(), "JPEG")
    write_files(tmp_path, [clean[:-2] + bytes(64) + clean[-2:]] * 25)
    *listed, rest = packer.pack(tmp_path).stderr.splitlines()
    assert len(listed) == 20
    assert "and 5 more" in rest


def png_samples(path):
    """The RGBA values of a 16-bit PNG, of which Pillow gives only the high bytes."""
    data, chunks = path.read_bytes()[8:], {}
    while data:
        size, kind = struct.unpack(">I4s", data[:8])
        chunks[kind] = chunks.get(kind, b"") + data[8 : 8 + size]
        data = data[size + 12 :]
    width, height, _, color_type, _, _, interlaced = struct.unpack(">IIBBBBB", chunks[b"IHDR"])
    channels = {0: 1, 4: 2, 2: 3, 6: 4}[color_type]
    passes = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]
    passes = [*passes, (0, 1, 1, 2)] if interlaced else [(0, 0, 1, 1)]

    # Filters work on each byte of a sample alone, so high and low bytes are two 8-bit PNGs.
    filtered, halves = zlib.decompress(chunks[b"IDAT"]), [b"", b""]
    for x, y, dx, dy in passes:
        length = 1 + 2 * channels * len(range(x, width, dx))
        for _ in range(y, height, dy):
            row, filtered = filtered[:length], filtered[length:]
            halves = [halves[i] + row[:1] + row[1 + i :: 2] for i in range(2)]
    header = ds.png_chunk(b"IHDR", chunks[b"IHDR"][:8] + b"\x08" + chunks[b"IHDR"][9:])
    files = [PNG[:8] + header + ds.png_chunk(b"IDAT", zlib.compress(h)) + PNG[-12:] for h in halves]
    high, low = (np.atleast_3d(Image.open(io.BytesIO(file))).astype(np.uint16) for file in files)
    samples = high << 8 | low
    rgba = ds.as_rgba(samples)
    if b"tRNS" in chunks:
        rgba[..., 3] = (samples != np.frombuffer(chunks[b"tRNS"], ">u2")).any(axis=2)
    return rgba


def test_all_of_pngsuite(packer, tmp_path, real_data):
    paths = sorted((real_data / "pngsuite").glob("*.png"))
    assert len(paths) == 161
    write_files(tmp_path, [path.read_bytes() for path in paths])
    assert packer.pack(tmp_path).stderr == ""
    expected = [png_samples(p) if p.stem.endswith("16") else ds.read_rgba(p) for p in paths]
    # Not every Pillow scales the transparent key of a 4-bit grey image as it scales the samples.
    keyed = expected[[path.stem for path in paths].index("tbbn0g04")]
    keyed[..., 3] = keyed[..., 0] != 1
    packer.assert_pixels(expected)


@pytest.mark.parametrize(
    "layout",
    [
        {},
        {"order": ">"},
        {"big": True},
        {"planar": True},
        {"tile": 16},
        {"tile": 16, "planar": True, "big": True, "order": ">"},
    ],
    ids=str,
)
def test_tiff_keeps_its_samples(packer, tmp_path, layout):
    kinds = [(channels, dtype) for channels in (1, 2, 3, 4) for dtype in (np.uint8, np.uint16)]
    images = [ds.noise(37, 19, channels, dtype) for channels, dtype in kinds]
    write_files(tmp_path, [tiff_bytes(pixels, **layout) for pixels in images])
    assert packer.pack(tmp_path).stderr == ""
    packer.assert_pixels([ds.as_rgba(pixels) for pixels in images])
    assert packer.column("bits") == [8, 16] * 4


def test_a_tiff_whose_last_strip_is_padded_keeps_its_last_row(packer, tmp_path):
    # Rows that repeat are one long match, which reaches past the image's end.
    pixels = np.repeat(ds.noise(37, 2), 4, axis=0)
    write_files(tmp_path, [tiff_bytes(pixels, tags={257: [6]})])
    assert packer.pack(tmp_path).stderr == ""
    packer.assert_pixels([ds.as_rgba(pixels[:6])])


def test_no_flipped_bit_in_a_deflated_tiff_changes_a_pixel(packer, tmp_path):
    # With so few values, damage often makes the data longer, which libtiff does not notice.
    pixels = ds.noise(37, 4) // 64
    sound = tiff_bytes(pixels)
    places = range(16, 16 + len(zlib.compress(pixels.tobytes())))
    damaged = [sound[:at] + bytes([sound[at] ^ 4]) + sound[at + 1 :] for at in places]
    write_files(tmp_path, [sound, *damaged])
    packer.pack(tmp_path, "--skip-bad")
    packer.assert_pixels([ds.as_rgba(pixels)] * len(packer.column("name")))


def test_tiff_and_webp_match_pillow(packer, tmp_path):
    rgba = ds.noise(45, 35, 4)
    premultiplied = np.asarray(Image.fromarray(rgba).convert("RGBa"))
    predicted, low_bit_first = {317: 2}, {266: 2}
    contents = [
        encode(photo(), "TIFF"),
        encode(photo(), "TIFF", compression="tiff_lzw"),
        encode(photo(), "TIFF", compression="packbits"),
        encode(photo(), "TIFF", compression="tiff_adobe_deflate", tiffinfo=predicted),
        encode(photo(), "TIFF", compression="tiff_adobe_deflate", tiffinfo=low_bit_first),
        encode(photo(), "TIFF", compression="jpeg"),
        encode(photo("YCbCr"), "TIFF", compression="jpeg"),
        encode(photo("1"), "TIFF", compression="group4"),
        encode(photo().quantize(200), "TIFF"),
        encode(photo(), "TIFF", save_all=True, append_images=[photo("L")]),
        tiff_bytes(rgba[..., 0], tags={262: [0]}),  # zero is white
        tiff_bytes(premultiplied, tags={338: [1]}),
        tiff_bytes(rgba, tags={338: [0]}),  # the fourth sample is not alpha
        tiff_bytes(rgba, tags={338: None, 65000: [1]}),  # untagged alpha, and an unknown tag
        encode(photo(), "WEBP", quality=80),
        encode(photo(), "WEBP", lossless=True),
        encode(rgba, "WEBP", quality=80),
        encode(rgba, "WEBP", lossless=True),
    ]
    paths = write_files(tmp_path, contents)
    assert packer.pack(tmp_path).stderr == ""
    packer.assert_pixels([ds.read_rgba(path) for path in paths])


def test_exif_rotation_is_reported_once_and_not_applied(packer, tmp_path):
    paths = write_files(tmp_path, [encode(photo(), "JPEG", exif=exif(n)) for n in (1, 6, 3, 9)])
    (warning,) = packer.pack(tmp_path).stderr.splitlines()
    assert "EXIF rotation in 2 of 4" in warning
    assert "--exif-rotate" in warning
    packer.assert_pixels([ds.read_rgba(paths[0])] * 4)


def upright(content):
    return np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(content))).convert("RGBA"))


def test_exif_rotate_turns_every_orientation_upright(packer, tmp_path):
    pixels = ds.noise(70, 67)
    contents = [encode(pixels, "JPEG", exif=exif(n)) for n in range(1, 9)]
    contents += [encode(pixels, kind, exif=exif(6)) for kind in ("PNG", "WEBP")]
    expected = [upright(content) for content in contents] + [np.rot90(pixels)]
    write_files(tmp_path, [*contents, tiff_bytes(pixels, tags={274: [8]})])
    result = packer.pack(tmp_path, "--exif-rotate")
    assert result.stderr == ""
    assert "10 images, by EXIF tag" in result.stdout
    packer.assert_pixels([ds.as_rgba(pixels) for pixels in expected])


def test_a_webp_is_read_past_long_metadata_and_before_a_trailer(packer, tmp_path):
    tags = Image.Exif()
    tags.update({**dict.fromkeys(range(0x0100, 0x0109), 1), 0x0112: 6})
    metadata = {"exif": tags.tobytes(), "icc_profile": bytes(999), "xmp": bytes(999)}
    content = encode(ds.noise(45, 35, 4), "WEBP", **metadata)
    write_files(tmp_path, [content, content + b"a maker's trailer"])
    packer.pack(tmp_path, "--exif-rotate")
    packer.assert_pixels([ds.as_rgba(upright(content))] * 2)


def test_exif_rotate_on_real_photographs(packer, tmp_path, real_data):
    paths = sorted((real_data / "exif_orientation").glob("*.jpg"))
    write_files(tmp_path, [path.read_bytes() for path in paths])
    packer.pack(tmp_path, "--exif-rotate")
    packer.assert_pixels([ds.as_rgba(upright(path.read_bytes())) for path in paths])


def test_swapped_sides_name_the_way_to_pack(packer, tmp_path):
    view = ds.make_view("a.png", 24, 16, fy=33.0, cx=11.0)
    ds.write_transforms(tmp_path, [view])
    ds.write_file(tmp_path / "a.png", encode(view.pixels, "PNG", exif=exif(6)))
    assert "without --exif-rotate" in packer.refusal(tmp_path, "--exif-rotate")
    ds.write_file(tmp_path / "a.png", encode(np.rot90(view.pixels), "PNG", exif=exif(6)))
    assert "with --exif-rotate" in packer.refusal(tmp_path)
    assert packer.pack(tmp_path, "--exif-rotate").stderr == ""
    packer.assert_views([view])


PNG = encode(photo(), "PNG")
JPEG = encode(photo(), "JPEG")
TIFF = encode(photo(), "TIFF")
DEFLATED_TIFF = tiff_bytes(ds.noise(45, 35))
JPEG_TIFF = encode(photo(), "TIFF", compression="jpeg")
WEBP = encode(photo(), "WEBP")
THUMBNAIL = ds.noise(16, 12)
BAD_FILES = {
    "half a PNG": (PNG[: len(PNG) // 2], "truncated"),
    "a PNG's header": (PNG[:20], "truncated"),
    "a PNG with a flipped bit": (PNG[:999] + bytes([PNG[999] ^ 1]) + PNG[1000:], "damaged"),
    "most of a JPEG": (JPEG[:-200], "truncated"),
    "a JPEG closed early": (JPEG[:-200] + JPEG[-2:], "damaged"),
    "most of a progressive JPEG": (encode(photo(), "JPEG", progressive=True)[:-50], "truncated"),
    "too wide": (ds.png_bytes(ds.noise(1, 1), claimed_size=(2**31 - 1, 1)), "limit"),
    "too large": (ds.png_bytes(ds.noise(1, 1), claimed_size=(60_000, 60_000)), "limit"),
    "empty": (b"", "empty"),
    "a TIFF without its last row": (TIFF[:-100], "truncated"),
    "a TIFF without its directory": (DEFLATED_TIFF[:999], "truncated"),
    "a TIFF with a hole": (DEFLATED_TIFF[:500] + bytes(99) + DEFLATED_TIFF[599:], "damaged"),
    "a TIFF's JPEG closed early": (JPEG_TIFF[:500] + b"\xff\xd9" + JPEG_TIFF[502:], "damaged"),
    "a TIFF with vast tiles": (tiff_bytes(THUMBNAIL, tile=16, tags={322: [2**30]}), "damaged"),
    "a CMYK TIFF": (encode(photo("CMYK"), "TIFF"), "neither grey nor RGB"),
    "a TIFF of wide integers": (encode(photo("I"), "TIFF"), "16-bit"),
    "most of a WebP": (WEBP[:-20], "truncated"),
    "a film": (encode(photo(), "WEBP", save_all=True, append_images=[photo("L")]), "animation"),
    "DNG": (tiff_bytes(THUMBNAIL, tags={50706: bytes([1, 4, 0, 0])}), "camera raw"),
    "NEF": (tiff_bytes(THUMBNAIL, tags={254: [1]}), "camera raw"),
    "CR2": (b"II*\0\x10\0\0\0CR\x02\0", "camera raw"),
    "CR3": (b"\0\0\0\x18ftypcrx ", "camera raw"),
    "RAF": (b"FUJIFILMCCD-RAW ", "camera raw"),
    "ORF": (b"IIRO\x08\0\0\0", "camera raw"),
    "RW2": (b"IIU\0\x18\0\0\0", "camera raw"),
    "EXR": (b"v/1\x01\x02\0\0\0", "truncated"),
    "HEIC": (b"\0\0\0\x18ftypheic", "HEIC"),
    "a pointer": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "a web page": (b"<html>", "not PNG, JPEG, TIFF, WebP"),
}


@pytest.mark.parametrize(("content", "cause"), BAD_FILES.values(), ids=BAD_FILES)
def test_bad_files_are_named_and_can_be_skipped(packer, tmp_path, content, cause):
    write_files(tmp_path, [PNG, content, JPEG])
    message = packer.refusal(tmp_path).replace(str(tmp_path), "")
    assert "1.jpg" in message
    assert cause in message
    assert "--skip-bad" in message
    (warning,) = packer.pack(tmp_path, "--skip-bad").stderr.splitlines()
    assert "1.jpg" in warning
    assert packer.column("name") == ["0.jpg", "2.jpg"]


def test_a_raw_file_that_looks_like_any_tiff_is_known_by_its_name(packer, tmp_path):
    ds.write_file(tmp_path / "a.ARW", TIFF)
    ds.write_transforms_for_files(tmp_path, ["a.ARW"])
    assert "camera raw" in packer.refusal(tmp_path)


def test_problems_are_listed_in_order_at_any_thread_count(packer, tmp_path):
    write_files(tmp_path, [b"" if i % 9 == 0 else PNG for i in range(90)])
    message = packer.refusal(tmp_path, "--threads", 8)
    places = [message.index(f"/{i}.jpg") for i in range(0, 90, 9)]
    assert places == sorted(places)
    assert message == packer.refusal(tmp_path, "--threads", 1)


def test_skipping_every_image_is_an_error(packer, tmp_path):
    write_files(tmp_path, [JPEG[:-200]])
    assert "no usable images" in packer.refusal(tmp_path, "--skip-bad")


def test_downscaled_images_get_rescaled_intrinsics(packer, tmp_path):
    x, y = 49 / 97, 27 / 55
    view = ds.make_view("a.png", 49, 27, fx=80 * x, fy=82 * y, cx=50 * x, cy=26 * y)
    ds.write_transforms(tmp_path, [view], w=97, h=55, fl_x=80, fl_y=82, cx=50, cy=26)
    assert "49x27, calibrated at 97x55" in packer.pack(tmp_path).stderr
    packer.assert_views([view])


@pytest.mark.parametrize(
    ("width", "height", "cause"), [(16, 24, "swapped"), (24, 20, "no single scale")]
)
def test_other_sizes_are_never_stretched(packer, tmp_path, width, height, cause):
    ds.write_transforms(tmp_path, [ds.make_view("a.png", 24, 16)], w=width, h=height)
    message = packer.refusal(tmp_path)
    assert f"is 24x16 but its camera is {width}x{height}" in message
    assert cause in message


def test_a_principal_point_that_betrays_resized_images_gets_a_warning(packer, tmp_path):
    view = ds.make_view("a.png", 24, 16)
    ds.write_images(tmp_path, [view])
    for scale, expected in [(1, False), (1.1, False), (2, True), (4 / 3, True), (0.5, True)]:
        camera = {"fl_x": 30 * scale, "cx": 12 * scale, "cy": 8 * scale}
        ds.write_json(tmp_path / "transforms.json", [ds.frame_of(view)], **camera)
        assert ("principal point" in packer.pack(tmp_path).stderr) == expected
