"""The programs on a disk whose reads fail: they say where, and never lose an image unnoticed."""

import errno
import os
import re
import shlex
import subprocess
from pathlib import Path

import datasets as ds
import folder_formats as ff
import numpy as np
import pytest
from pictures import encode, exif, exr_bytes, npy_bytes, pfm_bytes, write_files


@pytest.fixture(scope="module")
def spoiled(tmp_path_factory):
    """spoiled(path, kind, number) is an environment with a fault that bad_disk.c describes."""
    library = tmp_path_factory.mktemp("bad_disk") / "bad_disk.so"
    compiler = shlex.split(os.environ.get("CC", "cc"))
    flags = ["-shared", "-fPIC", "-D_GNU_SOURCE", "-D_FILE_OFFSET_BITS=64"]
    source = Path(__file__).with_name("bad_disk.c")
    subprocess.run([*compiler, *flags, source, "-o", library, "-ldl"], check=True)

    def environment(path, kind, number):
        fault = {"LD_PRELOAD": library, "BAD_PATH": path, "BAD_KIND": kind, "BAD_NUMBER": number}
        settings = {name: str(value) for name, value in fault.items()}
        return ds.with_asan_option("verify_asan_link_order=0") | settings

    return environment


PIXELS = ds.noise(200, 150, 4)
IMAGES = {
    **{kind: encode(PIXELS[..., :3], kind) for kind in ("PNG", "JPEG", "TIFF")},
    "WebP": encode(PIXELS, "WEBP", exif=exif(6)),
    "lossless WebP": encode(PIXELS, "WEBP", lossless=True),
    "npy": npy_bytes(PIXELS[..., 0]),
    "EXR": exr_bytes({"Y": np.float32(PIXELS[..., 0])}),
    "PFM": pfm_bytes(PIXELS[..., 0]),
}
READ_WHOLE = ["WebP", "lossless WebP", "npy"]
AMONG_THE_PIXELS = 10_000


@pytest.mark.parametrize("kind", READ_WHOLE)
def test_an_image_that_shrinks_while_it_is_read_is_named(packer, spoiled, tmp_path, kind):
    (path,) = write_files(tmp_path, [IMAGES[kind]])
    message = packer.pack(tmp_path, status=1, env=spoiled(path, "shrink", 0)).stderr
    assert re.search(r"0\.jpg.*: the file shrank", message)


@pytest.mark.parametrize("reads", ["read", "reread"], ids=["when hashed", "when decoded"])
@pytest.mark.parametrize("kind", IMAGES)
def test_an_unreadable_image_is_blamed_on_the_disk(packer, spoiled, tmp_path, kind, reads):
    (path,) = write_files(tmp_path, [IMAGES[kind]])
    fault = spoiled(path, reads, AMONG_THE_PIXELS)
    message = packer.pack(tmp_path, "--codec", "levels", status=1, env=fault).stderr
    assert re.search(r"0\.jpg.*: Input/output error; check the disk", message)


def test_a_jpeg_that_keeps_its_blocks_is_read_once(packer, spoiled, tmp_path):
    (path,) = write_files(tmp_path, [IMAGES["JPEG"]])
    message = packer.pack(tmp_path, status=1, env=spoiled(path, "read", AMONG_THE_PIXELS)).stderr
    assert re.search(r"0\.jpg.*: Input/output error; check the disk", message)
    packer.pack(tmp_path, env=spoiled(path, "reread", AMONG_THE_PIXELS))
    assert packer.column("codec") == ["jpeg"]


def test_a_dry_run_counts_the_temporary_file_of_a_jpeg_pack(packer, spoiled, tmp_path):
    write_files(tmp_path, [encode(np.full((1024, 1024, 3), 90, np.uint8), "JPEG")])
    packer.pack(tmp_path)
    store_bytes, temporary_bytes = packer.store.stat().st_size, 3 * 1024 * 1024 // 64
    tight = spoiled(packer.store, "full", store_bytes + temporary_bytes // 2)
    assert "will not fit" in packer.pack(tmp_path, "--dry-run", status=1, env=tight).stderr
    ample = spoiled(packer.store, "full", store_bytes + 2 * temporary_bytes)
    packer.pack(tmp_path, "--dry-run", env=ample)


@pytest.mark.parametrize("kind", READ_WHOLE)
def test_a_header_is_read_without_the_pixels(packer, spoiled, tmp_path, kind):
    # A dry run decodes only a few images, for its estimate.
    paths = write_files(tmp_path, [IMAGES[kind]] * 40)
    fault = spoiled(paths[1], "read", AMONG_THE_PIXELS)
    assert "Input/output" not in packer.pack(tmp_path, "--dry-run", env=fault).stderr


def write_nsvf(folder):
    views = ds.make_views(3, "rgb/{}.png")
    ff.write_nsvf(folder, views)
    for index, view in enumerate(views):
        ff.write_silhouette(folder / f"mask/{index}.png", view, index)


def write_idr(folder):
    ff.write_idr(folder, ds.make_views(3, "image/{}.png"))


@pytest.mark.parametrize(
    ("write", "name", "call", "number", "cause"),
    [
        (write_nsvf, "rgb", "readdir", 2, "Input/output error; check the disk"),
        (write_idr, "image", "readdir", 2, "Input/output error; check the disk"),
        (write_nsvf, "mask", "opendir", errno.EIO, "Input/output error; check the disk"),
        (write_nsvf, "mask", "opendir", errno.EACCES, "Permission denied; make it readable"),
        (write_nsvf, "mask", "stat", errno.EIO, "Input/output error; check the disk"),
        (write_nsvf, "bbox.txt", "stat", errno.ESTALE, "Stale file handle; check the disk"),
    ],
)
def test_a_failed_search_stops_the_pack(
    packer, spoiled, tmp_path, write, name, call, number, cause
):
    write(tmp_path)
    fault = spoiled(tmp_path / name, call, number)
    message = packer.pack(tmp_path, "--skip-bad", status=1, env=fault).stderr
    assert f"cannot read {tmp_path / name}: {cause}" in message
    assert not packer.store.exists()


def test_a_search_passes_through_a_folder_that_cannot_be_listed(packer, spoiled, tmp_path):
    ds.write_file(tmp_path / "home/images/A.png", IMAGES["PNG"])
    ds.write_transforms_for_files(tmp_path, ["home/images/a.png"])
    packer.pack(tmp_path, env=spoiled(tmp_path / "home", "opendir", errno.EACCES))
    assert packer.column("width") == [200]


@pytest.mark.parametrize("threads", [1, 3])
def test_verify_names_an_unreadable_image_and_goes_on(
    run, spoiled, large_capture, tmp_path, threads
):
    content = bytearray(large_capture.store.read_bytes())
    middles = (np.arange(6) + 0.5) * len(content) // 6  # of six images of one size
    content[int(middles[4])] ^= 1
    store = tmp_path / "damaged.rays"
    store.write_bytes(content)
    fault = spoiled(store, "read", int(middles[1]))
    message = run("rayfeed", "verify", store, "--threads", threads, status=1, env=fault).stderr
    assert set(re.findall(r"\d\.png", message)) == {"1.png", "4.png"}
    assert re.search(r"1\.png.*Input/output error", message)
    assert "2 of 6 images;" in message


def test_verify_goes_on_past_an_unreadable_page(run, spoiled, large_capture):
    # Pages lie between the images and the sections, the first of which the directory locates.
    content = large_capture.store.read_bytes()
    directory = len(content) - 40 * int.from_bytes(content[12:16], "little")
    first_section = int.from_bytes(content[directory + 8 : directory + 16], "little")
    fault = spoiled(large_capture.store, "read", first_section - 1)
    message = run("rayfeed", "verify", large_capture.store, status=1, env=fault).stderr
    assert "0 of 6 images and in the data that they share" in message


@pytest.mark.parametrize("options", [[], ["--update"]], ids=["anew", "updated"])
def test_a_store_is_replaced_where_open_files_cannot_be(packer, spoiled, tmp_path, options):
    write_files(tmp_path, [IMAGES["PNG"]])
    packer.pack(tmp_path)
    write_files(tmp_path, [IMAGES["PNG"], IMAGES["JPEG"]])
    packer.pack(tmp_path, *options, env=spoiled(packer.store, "smb", 0))
    assert packer.column("name") == ["0.jpg", "1.jpg"]


def test_a_store_that_another_program_holds_stays_and_no_work_is_lost(packer, spoiled, tmp_path):
    write_files(tmp_path, [IMAGES["PNG"]])
    before = packer.bytes_of(tmp_path)
    write_files(tmp_path, [IMAGES["PNG"], IMAGES["JPEG"]])
    message = packer.pack(
        tmp_path, "--update", status=1, env=spoiled(packer.store, "smb", 1)
    ).stderr
    assert "stop the programs that have it open" in message
    assert packer.store.read_bytes() == before
    assert "0 images; 2 were packed before" in packer.pack(tmp_path, "--update").stdout


def test_a_store_that_another_machine_replaced_does_not_blame_the_disk(run, spoiled, mixed_capture):
    fault = spoiled(mixed_capture.store, "stale", 0)
    message = run("rayfeed", "verify", mixed_capture.store, status=1, env=fault).stderr
    assert "another machine replaced or deleted it, so open it again" in message
