"""What packimages makes of image files, good and bad."""

import io
import struct

import datasets as ds
import numpy as np
import pytest
from PIL import Image


@pytest.fixture
def packer(run, tmp_path):
    return ds.Packer(run, tmp_path)


def encode(image, kind, **options):
    buffer = io.BytesIO()
    image.save(buffer, kind, **options)
    return buffer.getvalue()


def photo(mode="RGB"):
    return Image.fromarray(ds.noise(45, 35)).convert(mode)


def write_files(folder, contents):
    """All are named .jpg, whatever they hold."""
    names = [f"{i}.jpg" for i in range(len(contents))]
    for name, content in zip(names, contents, strict=True):
        ds.write_file(folder / name, content)
    ds.write_transforms_for_files(folder, names)
    return [folder / name for name in names]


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


def test_exif_rotation_is_reported_once_and_not_applied(packer, tmp_path):
    contents = []
    for orientation in (1, 6, 3):
        exif = Image.Exif()
        exif[0x0112] = orientation
        contents.append(encode(photo(), "JPEG", exif=exif))
    paths = write_files(tmp_path, contents)
    (warning,) = packer.pack(tmp_path).stderr.splitlines()
    assert "EXIF rotation in 2 of 3" in warning
    packer.assert_pixels([ds.read_rgba(paths[0])] * 3)


PNG = encode(photo(), "PNG")
JPEG = encode(photo(), "JPEG")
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
    "TIFF": (encode(photo(), "TIFF"), "TIFF"),
    "HEIC": (b"\0\0\0\x18ftypheic", "HEIC"),
    "a pointer": (b"version https://git-lfs.github.com/spec/v1\n", "git lfs pull"),
    "a web page": (b"<html>", "neither PNG nor JPEG"),
}


@pytest.mark.parametrize(("content", "cause"), BAD_FILES.values(), ids=BAD_FILES)
def test_bad_files_are_named_and_can_be_skipped(packer, tmp_path, content, cause):
    write_files(tmp_path, [PNG, content, JPEG])
    message = packer.refusal(tmp_path).replace(str(tmp_path), "")
    assert "1.jpg" in message
    assert cause in message
    assert "--skip-bad" in message
    assert "1.jpg" in packer.pack(tmp_path, "--skip-bad").stderr
    assert packer.column("name") == ["0.jpg", "2.jpg"]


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
