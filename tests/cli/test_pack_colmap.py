"""packimages on COLMAP models."""

import re
import struct

import datasets as ds
import numpy as np
import pytest

both_encodings = pytest.mark.parametrize("binary", [True, False], ids=["binary", "text"])


def write_project(folder, views, binary, model="sparse/0", **keywords):
    ds.write_images(folder / "images", views)
    ds.write_colmap(folder / model, views, binary, **keywords)


@both_encodings
def test_perspective_lenses_with_mixed_sizes(packer, tmp_path, binary):
    opencv = {"fy": 34.0, "cx": 10.0, "tangential": (0.01, -0.02)}
    views = {
        "SIMPLE_PINHOLE": ds.make_view("a.png", 7, 19, cy=8.0),
        "PINHOLE": ds.make_view("b with  spaces.png", fy=28.0),
        "SIMPLE_RADIAL": ds.make_view("c/0.png", multiplying=(-0.1,)),
        "RADIAL": ds.make_view("c/1.png", 16, 24, multiplying=(0.1, -0.2)),
        "OPENCV": ds.make_view("d.png", multiplying=(0.1, -0.2), **opencv),
        "FULL_OPENCV": ds.make_view(
            "e.png", multiplying=(0.1, -0.2, 0.3), dividing=(0.2, 0.1, -0.3), **opencv
        ),
    }
    write_project(tmp_path, [*views.values()][::-1], binary, lenses=[*views][::-1])
    assert packer.pack(tmp_path).stderr == ""
    packer.assert_views([*views.values()])
    assert packer.info()["scene"]["source"] == "colmap"


@both_encodings
def test_tracks_follow_the_images_that_were_packed(packer, tmp_path, binary):
    views = [ds.make_view(f"{letter}.png") for letter in "dcba"]
    points = [
        ([0.1, -2.0, 6378137.125], [1, 2, 255], [0, 3, 0]),
        ([1.0, 2.0, 3.0], [4, 5, 6], [2, 77]),
        ([4.0, 5.0, 6.0], [7, 8, 9], [2, 1]),
    ]
    write_project(tmp_path, views, binary, points=points)
    truncated = tmp_path / "images" / "b.png"
    truncated.write_bytes(truncated.read_bytes()[:-100])

    packer.pack(tmp_path, "--skip-bad")
    assert packer.column("name") == ["a.png", "c.png", "d.png"]
    tracks = [[2, 0], [], [1]]
    expected = [(*point[:2], track) for point, track in zip(points, tracks, strict=True)]
    assert packer.points() == expected


@pytest.mark.parametrize(
    ("model", "named"),
    [
        ("sparse", "."),
        ("sparse/3", "."),
        ("colmap/sparse/0", "."),
        (".", "."),
        ("sparse/0", "sparse"),
        ("colmap/sparse/0", "colmap/sparse/0"),
        ("sparse/0", "sparse/0/images.bin"),
    ],
)
def test_model_and_images_are_found(packer, tmp_path, model, named):
    write_project(tmp_path, ds.make_views(2, "{}.png"), True, model)
    packer.pack(named, cwd=tmp_path)
    assert packer.column("name") == ["0.png", "1.png"]


def test_the_largest_model_is_taken_unless_one_is_named(packer, tmp_path):
    views = ds.make_views(5, "{}.png")
    write_project(tmp_path, views[:2], True, "sparse/0")
    write_project(tmp_path, views[2:], False, "sparse/1")
    assert re.search(r"sparse/0 \(2\).*--model", packer.pack(tmp_path).stderr)
    packer.assert_views(views[2:])
    packer.pack(tmp_path / "sparse" / "0")
    packer.assert_views(views[:2])


def test_model_option(packer, tmp_path):
    views = ds.make_views(5, "{}.png")
    write_project(tmp_path, views[:2], True, "sparse/0")
    write_project(tmp_path, views[2:], True, "sparse/10")
    assert re.search(r'no model "1".*sparse/0, .*sparse/10', packer.refusal(tmp_path, "--model", 1))
    assert packer.pack(tmp_path, "--model", 0).stderr == ""
    packer.assert_views(views[:2])


def test_transforms_json_comes_before_a_model(packer, tmp_path):
    write_project(tmp_path, ds.make_views(2, "{}.png"), True)
    ds.write_transforms(tmp_path, ds.make_views(1))
    assert "COLMAP model" in packer.pack(tmp_path).stderr
    assert packer.column("name") == ["images/0.png"]


@pytest.mark.parametrize(
    "respell",
    [
        pytest.param(lambda text: text, id="clean"),
        pytest.param(lambda text: "\ufeff" + text.replace("\n", "\r\n"), id="Notepad"),
        pytest.param(lambda text: text.replace("\n", "\n\n"), id="blank lines added"),
        pytest.param(lambda text: text.replace("\n\n", "\n").rstrip(), id="blank lines dropped"),
        pytest.param(lambda text: text.replace(" ", " \t").replace("\n", " \n"), id="spaces"),
        pytest.param(lambda text: text.replace("left/", "LEFT\\"), id="Windows paths"),
        pytest.param(lambda text: text.replace("30.0", "3000e-002"), id="exponents"),
        pytest.param(lambda text: text.replace("PINHOLE 24", "pinhole 24.0"), id="script"),
    ],
)
def test_text_gives_the_same_store_as_binary(packer, tmp_path, respell):
    views = ds.make_views(3, "left/{}.png")
    points = [([1.0, 2.0, 3.0], [4, 5, 6], [0, 2])]
    write_project(tmp_path / "binary", views, True, points=points)
    write_project(tmp_path / "text", views, False, points=points)
    for path in (tmp_path / "text").rglob("*.txt"):
        ds.write_file(path, respell(path.read_text()))
    assert packer.bytes_of(tmp_path / "text") == packer.bytes_of(tmp_path / "binary")


@both_encodings
def test_a_lens_of_a_later_colmap_is_refused(packer, tmp_path, binary, monkeypatch):
    monkeypatch.setitem(ds.COLMAP_LENS_IDS, "PERISCOPE", 18)
    write_project(tmp_path, ds.make_views(2, "{}.png"), binary, lenses=["PINHOLE", "PERISCOPE"])
    assert ("model 18" if binary else "PERISCOPE") in packer.refusal(tmp_path, "--skip-bad")


@pytest.mark.parametrize("named", [".", "sparse/0"])
def test_masks_folder(packer, tmp_path, named):
    write_project(tmp_path, ds.make_views(4, "left/{}.png"), True)
    masks = [ds.random_mask(seed=seed) for seed in range(3)]
    for name, mask in zip(["left/0.png.png", "left/1.png", "left/2.PNG"], masks, strict=True):
        ds.write_mask(tmp_path / "masks" / name, mask)
    ds.write_mask(tmp_path / "masks" / "left" / "0.png", ~masks[0])

    result = packer.pack(tmp_path / named)
    assert "no mask for 1 of 4 images, such as left/3.png.png" in result.stderr
    assert "black pixels are ignored" in result.stdout
    np.testing.assert_array_equal(packer.usable(), [*masks, np.ones((16, 24))])

    assert packer.pack(tmp_path / named, "--no-masks").stderr == ""
    assert np.all(packer.usable())


def test_masks_serve_smaller_copies_of_the_images(packer, tmp_path):
    view = ds.make_view("a.jpg")
    write_project(tmp_path, [view], True)
    ds.write_images(tmp_path / "images_4", [ds.make_view("a.jpg", 6, 4)])
    mask = ds.random_mask(6, 4)
    ds.write_mask(tmp_path / "masks" / "a.png", mask.repeat(4, 0).repeat(4, 1))
    result = packer.pack(tmp_path, "--images", tmp_path / "images_4")
    assert "rescaled the intrinsics" in result.stderr
    np.testing.assert_array_equal(packer.usable(), [mask])


@pytest.mark.parametrize("name", ["cameras.bin", "images.bin", "points3D.bin"])
def test_damaged_binary_files(packer, tmp_path, name):
    points = [([1.0, 2.0, 3.0], [4, 5, 6], [0, 1])]
    write_project(tmp_path, ds.make_views(2, "{}.png"), True, points=points)
    path = tmp_path / "sparse" / "0" / name
    whole = path.read_bytes()
    truncations = [whole[:length] for length in range(0, len(whole), 13)]
    for content in [*truncations, whole + b"\0", struct.pack("<Q", 2**60) + whole[8:]]:
        path.write_bytes(content)
        assert f"{name} is truncated or damaged" in packer.refusal(tmp_path)


@pytest.mark.parametrize(
    ("name", "pattern", "replacement", "cause"),
    [
        ("cameras.txt", "PINHOLE", "PINHEAD", 'line 2: the lens model "PINHEAD"'),
        ("cameras.txt", "30.0 30.0", "30.0", "line 2: PINHOLE takes 4 parameters, not 3"),
        ("cameras.txt", "30.0", "30,0", 'line 2: a parameter is "30,0"'),
        ("cameras.txt", "30.0", "0", "fx"),
        ("cameras.txt", "998 ", "1001 ", "the id 1001 twice"),
        ("cameras.txt", "998 ", "5 ", "no camera 998"),
        ("images.txt", " 1.png", "", "line 4: the line ends before NAME"),
        ("images.txt", r"\n997 \S+", r"\n997 nan", "image 997): the quaternion"),
        ("points3D.txt", "\n", "\r1 0 0 0 0 0 0 0", "lone CR"),
        ("images.txt", r"(?s).*", "", "images.txt is empty"),
    ],
)
def test_mistakes_in_text_files(packer, tmp_path, name, pattern, replacement, cause):
    write_project(tmp_path, ds.make_views(2, "{}.png"), False)
    path = tmp_path / "sparse" / "0" / name
    path.write_text(re.sub(pattern, replacement, path.read_text()))
    assert cause in packer.refusal(tmp_path)
