"""A file that claims more than the limits, or than it holds, is refused within little memory."""

import os
import resource
import struct
from functools import partial

import datasets as ds
import folder_formats as ff
import numpy as np
import pictures
import pytest
import small_capture
from xxhash import xxh3_64_intdigest

MEMORY_BYTES = 256 << 20
VIEWS = ds.make_views(2)


@pytest.fixture
def refusal(run, sanitizers):
    """refusal(program, *args) is the message of a run that fails under a cap on memory."""
    if sanitizers:
        pytest.skip("sanitizers cannot start under a cap on memory")

    def cap():
        resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))

    def message_of(*command, threads=1):
        return run(*command, "--threads", threads, status=1, preexec_fn=cap).stderr

    return message_of


def overwrite(path, offset, layout, *values):
    content = bytearray(path.read_bytes())
    struct.pack_into(layout, content, offset, *values)
    path.write_bytes(content)


def npy_claiming(shape):
    """The header's padding gives way to the longer shape."""
    claim = f"{shape}, }}".encode()
    return ff.npy_bytes(np.ones((2, 2))).replace(b"(2, 2), }".ljust(len(claim)), claim)


def write_colmap(folder, binary):
    ds.write_images(folder, VIEWS)
    ds.write_colmap(folder, VIEWS, binary, points=[((0, 0, 0), (1, 2, 3), [0])])


def colmap_count(name, offset):
    def write(folder):
        write_colmap(folder, binary=True)
        overwrite(folder / name, offset, "<Q", 2**40)

    return write


def colmap_records(name, count):
    """The file is long enough for them, in zeros that take no disk."""

    def write(folder):
        write_colmap(folder, binary=True)
        ds.write_file(folder / name, struct.pack("<Q", count))
        os.truncate(folder / name, 80 * count)

    return write


def zeros_after(name, write_dataset):
    """As a download leaves a file whose room it had reserved."""

    def write(folder):
        write_dataset(folder)
        os.truncate(folder / name, 2**31)

    return write


def replaced(name, content, write_dataset):
    def write(folder):
        write_dataset(folder)
        ds.write_file(folder / name, content() if callable(content) else content)

    return write


def text_colmap(folder):
    write_colmap(folder, binary=False)


def transforms(folder):
    ds.write_file(folder / "points.ply", "ply\n")
    ds.write_transforms(folder, VIEWS, ply_file_path="points.ply")


def nsvf(folder):
    ff.write_nsvf(folder, ds.make_views(2, "rgb/{}.png"))


def llff(folder):
    ff.write_llff(folder, VIEWS)


def idr_with_a_vast_matrix(folder):
    arrays = ff.idr_arrays(VIEWS) | {"world_mat_0": np.zeros((2**12, 4))}
    ff.write_idr(folder, VIEWS, arrays, save=np.savez_compressed)


def ply_claiming(count):
    return (
        f"ply\nformat binary_little_endian 1.0\nelement vertex {count}\n"
        "property float x\nproperty float y\nproperty float z\nend_header\n"
    )


MOST_IMAGES, MOST_POINTS = 2**22, 400_000_000
DATASETS = {
    "COLMAP cameras": (colmap_count("cameras.bin", 0), "announces more than it holds"),
    "COLMAP images": (colmap_count("images.bin", 0), "announces more than it holds"),
    "COLMAP points": (colmap_count("points3D.bin", 0), "announces more than it holds"),
    "a COLMAP track": (colmap_count("points3D.bin", 51), "announces more than it holds"),
    "too many cameras": (colmap_records("cameras.bin", MOST_IMAGES + 1), "past the limit"),
    "too many images": (colmap_records("images.bin", MOST_IMAGES + 1), "past the limit"),
    "too many points": (colmap_records("points3D.bin", MOST_POINTS + 1), "past the limit"),
    "COLMAP text and zeros": (zeros_after("images.txt", text_colmap), "not UTF-8 text"),
    "an endless line": (replaced("images.txt", lambda: b"1" * (2**26 + 1), text_colmap), "limit"),
    "NSVF and zeros": (zeros_after("intrinsics.txt", nsvf), "not UTF-8 text"),
    "JSON and zeros": (zeros_after("transforms.json", transforms), "past the limit"),
    "nested JSON": (replaced("transforms.json", "[" * 10**6, transforms), "nesting too deep"),
    "PLY and zeros": (zeros_after("points.ply", transforms), "not UTF-8 text"),
    "PLY vertices": (replaced("points.ply", ply_claiming(MOST_POINTS + 1), transforms), "past the"),
    "absent vertices": (replaced("points.ply", ply_claiming(MOST_POINTS), transforms), "truncated"),
    "LLFF rows": (replaced("poses_bounds.npy", npy_claiming((2**40, 17)), llff), "too large"),
    "absent LLFF rows": (replaced("poses_bounds.npy", npy_claiming((2**22, 17)), llff), "short"),
    "an IDR matrix": (idr_with_a_vast_matrix, "not 4x4"),
}


@pytest.mark.parametrize("case", DATASETS)
def test_a_dataset_that_claims_too_much(refusal, tmp_path, case):
    write, cause = DATASETS[case]
    write(tmp_path)
    assert cause in refusal("packimages", tmp_path, "-o", tmp_path / "packed.rays")


def patched(content, mark, distance, claim):
    start = content.index(mark) + distance
    return content[:start] + claim + content[start + len(claim) :]


def vast_jpeg(frame_marker, **options):
    claim = struct.pack(">HH", VAST, VAST)
    return patched(pictures.encode(SMALL, "JPEG", **options), frame_marker, 5, claim)


def png_with_a_vast_chunk(kind):
    return ds.png_bytes(SMALL, extra_chunks=struct.pack(">I", 2**31 - 1) + kind)


VAST = 60_000
SMALL = ds.noise(24, 16)
WEBP = pictures.encode(ds.noise(24, 16, 4), "WEBP")
IMAGES = {
    "PNG": (ds.png_bytes(SMALL, claimed_size=(VAST, VAST)), "past the limit"),
    "PNG text": (png_with_a_vast_chunk(b"tEXt"), "truncated"),
    "PNG palette": (png_with_a_vast_chunk(b"sPLT"), "truncated"),
    "PNG EXIF": (png_with_a_vast_chunk(b"eXIf"), "truncated"),
    "JPEG": (vast_jpeg(b"\xff\xc0"), "past the limit"),
    "progressive JPEG": (vast_jpeg(b"\xff\xc2", progressive=True), "past the limit"),
    "TIFF": (pictures.tiff_bytes(SMALL, tags={256: [VAST], 257: [VAST]}), "past the limit"),
    "TIFF strips": (pictures.tiff_bytes(SMALL, tags={257: [2**27], 278: [1]}), "TIFF is trunc"),
    "WebP": (patched(WEBP, b"VP8X", 12, 2 * VAST.to_bytes(3, "little")), "damaged"),
    "npy": (npy_claiming((VAST, VAST)), "cut short"),
}


@pytest.mark.parametrize("case", IMAGES)
def test_an_image_that_claims_too_much(refusal, tmp_path, case):
    content, cause = IMAGES[case]
    pictures.write_files(tmp_path, [content])
    assert cause in refusal("packimages", tmp_path, "-o", tmp_path / "packed.rays")


def test_a_jpeg_is_not_skipped_for_want_of_memory(refusal, tmp_path):
    paths = pictures.write_files(tmp_path, [pictures.jpeg()] * 2)
    os.truncate(paths[1], 2 * MEMORY_BYTES)
    message = refusal("packimages", tmp_path, "-o", tmp_path / "packed.rays", "--skip-bad")
    assert "1.jpg: out of memory" in message


def test_fewer_threads_are_advised_only_where_they_would_help(refusal, tmp_path):
    def message(threads):
        return refusal("packimages", tmp_path, "-o", tmp_path / "packed.rays", threads=threads)

    paths = pictures.write_files(tmp_path, [pictures.jpeg(300, 200)] * 2)
    os.truncate(paths[1], 2 * MEMORY_BYTES)
    assert "fewer --threads" in message(threads=2)
    assert "--threads" not in message(threads=1)
    os.truncate(tmp_path / "transforms.json", 2 * MEMORY_BYTES)
    assert "--threads" not in message(threads=2)


def test_an_image_is_not_skipped_for_want_of_memory(refusal, tmp_path):
    paths = pictures.write_files(tmp_path, [WEBP, WEBP])
    overwrite(paths[1], 4, "<I", 2 * MEMORY_BYTES - 8)
    os.truncate(paths[1], 2 * MEMORY_BYTES)
    message = refusal("packimages", tmp_path, "-o", tmp_path / "packed.rays", "--skip-bad")
    assert "1.jpg: out of memory" in message


def test_an_array_is_held_to_the_limits_before_it_is_read(refusal, tmp_path):
    header = npy_claiming((VAST, VAST))[:-32]
    (path,) = pictures.write_files(tmp_path, [header])
    os.truncate(path, len(header) + 8 * VAST**2)
    assert "past the limit" in refusal("packimages", tmp_path, "-o", tmp_path / "packed.rays")


@pytest.mark.parametrize("raw_bytes", [352 * 2**22, 2**34, 2**64 - 1])
@pytest.mark.parametrize("section", range(7))
def test_a_store_that_claims_too_much(refusal, packer, tmp_path, section, raw_bytes):
    llff(tmp_path)
    store = packer.store
    (section_count,) = struct.unpack_from("<I", packer.bytes_of(tmp_path), 12)
    directory = store.stat().st_size - 40 * section_count
    overwrite(store, directory + 40 * section + 24, "<Q", raw_bytes)
    overwrite(store, 24, "<Q", xxh3_64_intdigest(store.read_bytes()[directory:]))
    overwrite(store, 32, "<Q", xxh3_64_intdigest(store.read_bytes()[:32]))
    assert f"claims {raw_bytes} bytes" in refusal("rayfeed", "verify", store)


def write_depth_in_units(folder, unit):
    frame = small_capture.View("a.png", depth=np.ones((6, 8), np.uint16)).write(folder, 0)
    keys = {"depth_unit_scale_factor": unit, "applied_scale": unit}
    ds.write_json(folder / "transforms.json", [frame], **keys)


OVERFLOWS = {
    "scale": (partial(ds.write_transforms, views=VIEWS, scale=1e-320), "box"),
    "aabb_scale": (partial(ds.write_transforms, views=VIEWS, aabb_scale=1e308), "box"),
    "a vast depth unit": (partial(write_depth_in_units, unit=1e200), "depth unit"),
    "a tiny depth unit": (partial(write_depth_in_units, unit=1e-200), "depth unit"),
    "far from a box": (replaced("bbox.txt", "0 0 0" + " 1.7e308" * 3, nsvf), "depth range"),
}


@pytest.mark.parametrize("case", OVERFLOWS)
def test_finite_numbers_that_overflow_are_refused_before_packing(packer, tmp_path, case):
    write, cause = OVERFLOWS[case]
    write(tmp_path)
    assert f"{cause} comes to" in packer.refusal(tmp_path, "--dry-run")
