"""rayfeed's commands on a store that keeps the blocks of JPEG files."""

import json
import re

import datasets as ds
import numpy as np
import pytest
from pictures import jpeg, png, write_files
from PIL import Image


@pytest.fixture(scope="module")
def folder(run, tmp_path_factory):
    """A dataset with masks and silhouettes, and its stores auto.rays and levels.rays."""
    folder = tmp_path_factory.mktemp("jpeg")
    sizes = [(530, 270), (45, 35), (33, 300), (20, 20)]
    kinds = [{}, {"mode": "L"}, {"subsampling": "4:2:2", "progressive": True}]
    contents = [jpeg(*size, **kind) for size, kind in zip(sizes[:3], kinds, strict=True)]
    write_files(folder, [*contents, png(ds.noise(*sizes[3]))])
    for i, size in enumerate(sizes):
        ds.write_mask(folder / f"masks/{i}.png", ds.random_mask(*size))
        ds.write_file(folder / f"shapes/{i}.png", png(ds.noise(*size, 1)))
    companions = "--masks", folder / "masks", "--silhouettes", folder / "shapes"
    for codec in ("auto", "levels"):
        run("packimages", folder, "-o", folder / f"{codec}.rays", "--codec", codec, *companions)
    return folder


def test_info_tells_the_codecs(run, folder):
    assert (
        "\ncodecs    jpeg (3), levels (1)\n" in run("rayfeed", "info", folder / "auto.rays").stdout
    )
    assert "\ncodecs    levels\n" in run("rayfeed", "info", folder / "levels.rays").stdout
    images = json.loads(run("rayfeed", "info", folder / "auto.rays", "--json").stdout)["images"]
    assert [image["codec"] for image in images] == ["jpeg", "jpeg", "jpeg", "levels"]


def test_verify_finds_a_flipped_bit_anywhere_and_names_its_image(run, folder, tmp_path):
    sound = (folder / "auto.rays").read_bytes()
    assert "ok (4 images" in run("rayfeed", "verify", folder / "auto.rays").stdout
    named = set()
    for place in np.linspace(100, len(sound) - 1, 100, dtype=int):
        damaged = bytearray(sound)
        damaged[place] ^= 4
        (tmp_path / "a.rays").write_bytes(damaged)
        message = run("rayfeed", "verify", tmp_path / "a.rays", status=1).stderr
        names = set(re.findall(r"\d\.jpg", message))
        assert len(names) <= 1
        named |= names
    assert named >= {"0.jpg", "1.jpg", "2.jpg"}


def test_export_writes_the_files_own_pixels(run, folder, tmp_path):
    def exported(codec):
        run("rayfeed", "export", folder / f"{codec}.rays", "-o", tmp_path / codec)
        files = (path for path in (tmp_path / codec).rglob("*") if path.is_file())
        return {path.relative_to(tmp_path / codec): path.read_bytes() for path in files}

    assert exported("auto") == exported("levels")
    for i in range(4):
        companions = [Image.open(folder / name) for name in (f"{i}.jpg", f"shapes/{i}.png")]
        np.testing.assert_array_equal(Image.open(tmp_path / f"auto/{i}.png"), np.dstack(companions))


def test_a_preview_does_not_depend_on_the_codec(run, folder, tmp_path):
    def page_below_heading(codec):
        run("rayfeed", "preview", folder / f"{codec}.rays", "-o", tmp_path / "page.png")
        return np.asarray(Image.open(tmp_path / "page.png"))[96:]

    np.testing.assert_array_equal(page_below_heading("auto"), page_below_heading("levels"))
