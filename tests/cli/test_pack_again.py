"""Packing again: --update after the project has changed, and going on after an interruption."""

import os
import re
import resource
import signal

import datasets as ds
import numpy as np
import pytest
from pictures import encode, jpeg, png, scenery, write_files


class Project:
    """A dataset with a store that is kept up to date."""

    def __init__(self, packer):
        self.packer = packer
        self.folder = packer.scratch / "dataset"
        self.views = ds.make_views(6, width=100, height=100)
        self.write()

    def write(self):
        ds.write_transforms(self.folder, self.views)

    def files(self):
        return sorted(path.name for path in self.packer.store.parent.glob("packed.rays*"))

    def decoded_in_pack(self, *options):
        """How many images a pack decodes, after checking that it gives what a fresh one does."""
        summary = self.packer.pack(self.folder, *options).stdout
        assert self.files() == ["packed.rays"]
        fresh = self.folder.parent / "fresh.rays"
        fresh_options = [option for option in options if option != "--update"]
        self.packer.run("packimages", self.folder, "-o", fresh, *fresh_options)
        assert self.packer.store.read_bytes() == fresh.read_bytes()
        return int(re.search(r"decoded +(\d+) image", summary)[1])


@pytest.fixture
def project(packer):
    return Project(packer)


def test_an_update_decodes_only_what_is_new_or_changed(project):
    assert project.decoded_in_pack("--update") == 6
    assert project.decoded_in_pack("--update", "--test-every", 2) == 0

    for view in project.views:
        view.translation += 1
    project.views[0].name = "images/renamed.png"
    del project.views[3]
    project.write()
    assert project.decoded_in_pack("--update") == 0

    project.views.insert(1, ds.make_view("images/0-new.png", 100, 100))
    project.write()
    assert project.decoded_in_pack("--update") == 1
    assert project.decoded_in_pack("--update", "--downscale", 2) == 6


@pytest.fixture
def mixed_project(project):
    """Four JPEG files that keep their blocks, one that cannot, and a PNG."""
    inks = encode(scenery(40, 30).convert("CMYK"), "JPEG")
    photos = [jpeg(300, 200, seed=seed) for seed in range(4)]
    write_files(project.folder, [*photos, inks, png(ds.noise(30, 20))])
    return project


def test_an_update_reuses_images_of_both_codecs(mixed_project, tmp_path):
    project = mixed_project
    assert project.decoded_in_pack("--update") == 6
    assert project.decoded_in_pack("--update", "--test-every", 2) == 0
    ds.write_file(project.folder / "1.jpg", jpeg(300, 200, seed=9))
    assert project.decoded_in_pack("--update") == 1

    for i, size in enumerate([(300, 200)] * 4 + [(40, 30), (30, 20)]):
        ds.write_mask(tmp_path / f"masks/{i}.png", ds.random_mask(*size, seed=i))
    assert project.decoded_in_pack("--update", "--masks", tmp_path / "masks") == 0
    assert project.decoded_in_pack("--update", "--silhouettes", tmp_path / "masks") == 6
    assert project.decoded_in_pack("--update", "--silhouettes", tmp_path / "masks") == 0
    summary = project.packer.pack(project.folder, "--update", "--silhouettes", tmp_path / "masks")
    assert "4 jpeg, 2 levels" in summary.stdout
    assert "1 JPEG file, 4.jpg: an earlier pack could not keep" in summary.stdout


def test_an_update_with_another_codec_packs_the_jpeg_files_again(mixed_project):
    mixed_project.packer.pack(mixed_project.folder, "--codec", "levels")
    assert mixed_project.decoded_in_pack("--update", "--codec", "levels") == 0
    assert mixed_project.decoded_in_pack("--update") == 5
    assert mixed_project.decoded_in_pack("--update", "--codec", "levels") == 5


def test_an_update_mends_damaged_blocks(mixed_project):
    damaged = bytearray(mixed_project.packer.bytes_of(mixed_project.folder))
    damaged[len(damaged) // 4] ^= 1
    mixed_project.packer.store.write_bytes(damaged)
    assert mixed_project.decoded_in_pack("--update") == 1


def test_a_pack_of_jpeg_files_goes_on_after_a_full_disk(mixed_project):
    packer = mixed_project.packer
    packer.pack(mixed_project.folder)
    sizes = packer.column("stored_bytes")
    room = sum(sizes[:2]) + sizes[2] // 2
    packer.store.unlink()

    def fill_disk_in_the_third_image():
        resource.setrlimit(resource.RLIMIT_FSIZE, (room, room))

    packer.pack(mixed_project.folder, status=1, preexec_fn=fill_disk_in_the_third_image)
    assert mixed_project.decoded_in_pack() == 4


def test_a_new_lens_or_circle_needs_no_decoding(project):
    project.packer.pack(project.folder)
    usable = set()
    for keys in [{}, {"k1": -0.3}, {"fisheye_crop_radius": 40}, {"fl_x": 10, "fl_y": 10}]:
        ds.write_transforms(project.folder, project.views, camera_model="OPENCV_FISHEYE", **keys)
        assert project.decoded_in_pack("--update") == 0
        usable.add(project.packer.info()["usable_pixels"])
    assert len(usable) == 4


def test_an_update_mends_a_damaged_store(project):
    damaged = bytearray(project.packer.bytes_of(project.folder))
    damaged[len(damaged) // 4] ^= 1
    project.packer.store.write_bytes(damaged)
    assert project.decoded_in_pack("--update") == 1
    project.packer.store.write_bytes(damaged[:-1000])
    assert project.decoded_in_pack("--update") == 6


def test_an_update_sees_a_change_that_keeps_size_and_time(project):
    project.packer.pack(project.folder)
    path = project.folder / project.views[2].name
    before = path.stat()
    path.write_bytes(ds.png_bytes(255 - project.views[2].pixels))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))
    assert path.stat().st_size == before.st_size
    assert project.decoded_in_pack("--update") == 1


def test_new_masks_need_no_decoding_but_new_silhouettes_do(project, tmp_path):
    project.packer.pack(project.folder)
    masks = tmp_path / "masks"
    for seed in (0, 100):
        for i in range(6):
            white = ds.noise(100, 100, 1, seed=seed + i) > 100
            ds.write_file(masks / f"{i}.png", ds.png_bytes(white * np.uint8(255)))
        assert project.decoded_in_pack("--update", "--masks", masks) == 0
    assert project.decoded_in_pack("--update", "--silhouettes", masks) == 6
    assert project.decoded_in_pack("--update", "--silhouettes", masks, "--invert-masks") == 6


def test_after_a_full_disk_it_goes_on(project):
    ds.write_transforms(project.folder.parent / "old", ds.make_views(1))
    old = project.packer.bytes_of(project.folder.parent / "old")

    def fill_disk_in_the_fourth_image():
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))

    result = project.packer.pack(project.folder, status=1, preexec_fn=fill_disk_in_the_fourth_image)
    assert "is kept in" in result.stderr
    assert project.packer.store.read_bytes() == old
    assert project.decoded_in_pack() == 3


def test_damaged_images_are_listed_together_and_the_work_is_kept(project):
    for i in (1, 4):
        path = project.folder / project.views[i].name
        path.write_bytes(path.read_bytes()[:-2000])
    message = project.packer.refusal(project.folder)
    for words in ("1.png", "4.png", "2 of 6", "--skip-bad"):
        assert words in message
    assert project.decoded_in_pack("--skip-bad") == 0


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_after_a_signal_it_goes_on(project, signalled, stop):
    old = project.packer.bytes_of(project.folder)
    flat = np.zeros((1000, 1000, 1), np.uint8)
    for shade in range(100):
        ds.write_file(project.folder / f"{shade}.png", ds.png_bytes(flat + shade))
    ds.write_transforms_for_files(project.folder, [f"{shade}.png" for shade in range(100)])

    journal = project.packer.store.with_suffix(".rays.partial.journal")
    command = ["packimages", project.folder, "-o", project.packer.store, "--threads", 1]
    messages = signalled(stop, lambda: journal.exists() and journal.stat().st_size, *command)
    assert ("run the same command" in messages) == (stop != signal.SIGKILL)
    assert project.packer.store.read_bytes() == old
    assert project.decoded_in_pack() < 100


@pytest.mark.parametrize(
    "options",
    [
        ("--test-every", 3),
        ("--downscale", 2),
        ("--max-width", 50),
        ("--pixel-center", 0),
        ("--masks", "maps"),
        ("--silhouettes", "maps"),
        ("--depths", "maps", "--depth-scale", 2),
    ],
    ids=str,
)
def test_an_update_warns_of_an_option_that_was_forgotten(project, options):
    values = ds.noise(100, 100, 1, np.uint16) // 20000
    for i in range(6):
        ds.write_file(project.folder / f"maps/{i}.png", ds.png_bytes(values))
    project.packer.pack(project.folder, *options)
    assert project.packer.pack(project.folder, "--update", *options).stderr == ""
    (warning,) = project.packer.pack(project.folder, "--update").stderr.splitlines()
    assert "does not remember options" in warning
    assert options[0].replace("--max-width", "resize") in warning


def test_the_summary_says_how_to_hold_test_images_out_again(project):
    old = project.packer.bytes_of(project.folder, "--test-every", 4)
    summary = project.packer.pack(project.folder, "--update").stdout
    assert (
        "2 held-out images into training; to undo that, update again with --test-every 4" in summary
    )
    assert project.decoded_in_pack("--update", "--test-every", 4) == 0
    assert project.packer.store.read_bytes() == old


def test_an_update_warns_of_test_images_that_move_or_go(project):
    project.packer.pack(project.folder, "--test-every", 2)
    del project.views[0]
    project.write()
    warnings = project.packer.pack(project.folder, "--update", "--test-every", 2).stderr
    assert "moves held-out images into training: 2, such as images/2.png" in warnings
    assert "no image with the name of 1 held-out image, such as images/0.png" in warnings
