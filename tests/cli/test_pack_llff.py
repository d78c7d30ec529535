"""packimages on LLFF datasets."""

import dataclasses

import datasets as ds
import folder_formats as ff
import numpy as np
import pytest


@pytest.fixture
def views(tmp_path):
    """In Python's order, where capitals come first and 10 precedes 9."""
    views = [
        ds.make_view("images/B.PNG"),
        ds.make_view("images/a10.jpg", 9, 21, fx=20.0, fy=20.0),
        ds.make_view("images/a9.png"),
    ]
    ff.write_llff(tmp_path, views)
    return views


def test_rays_near_and_far(packer, tmp_path, views):
    ff.write_strays(tmp_path)
    ds.write_file(tmp_path / "images" / "B.HEIC", b"the original")
    for dataset in (tmp_path, tmp_path / "poses_bounds.npy"):
        assert packer.pack(dataset).stderr == ""
        packer.assert_views(views)
    assert (packer.column("near"), packer.column("far")) == ([2, 2.125, 2.25], [6, 7, 8])
    assert packer.info()["scene"]["source"] == "llff"


def test_the_largest_of_the_shrunken_images(packer, tmp_path):
    def shrunken(factor):
        size, focal = (96 // factor, 64 // factor), 120 / factor
        return [
            ds.make_view(f"images_{factor}/{i}.png", *size, seed=i, fx=focal, fy=focal)
            for i in range(2)
        ]

    ff.write_llff(tmp_path, shrunken(4) + shrunken(16), ff.llff_rows(shrunken(1)))
    (tmp_path / "images").mkdir()
    assert "calibrated at 96x64" in packer.pack(tmp_path).stderr
    packer.assert_views(shrunken(4))
    packer.pack(tmp_path, "--images", tmp_path / "images_16")
    packer.assert_views([dataclasses.replace(view, name=view.name[10:]) for view in shrunken(16)])


def test_a_turned_image_is_refused(packer, tmp_path, views):
    ds.write_images(tmp_path, [ds.make_view(views[0].name, 16, 24)])
    assert "swapped" in packer.refusal(tmp_path)


@pytest.mark.parametrize("count", [0, 2, 4])
def test_counts_must_match(packer, tmp_path, views, count):
    ff.write_llff(tmp_path, views, ff.llff_rows(views * 2)[:count])
    message = packer.refusal(tmp_path, "--skip-bad")
    for part in (f"{count} poses", "3 images", "COLMAP model"):
        assert part in message


def test_a_broken_link_keeps_its_row(packer, tmp_path, views):
    (tmp_path / views[1].name).unlink()
    (tmp_path / views[1].name).symlink_to("gone.png")
    packer.pack(tmp_path, "--skip-bad")
    packer.assert_views(views[::2])


def test_no_images(packer, tmp_path, views):
    for view in views:
        (tmp_path / view.name).unlink()
    ff.write_strays(tmp_path)
    assert "no images in" in packer.refusal(tmp_path)


@pytest.mark.parametrize(
    "save",
    [
        pytest.param(lambda rows: ff.npy_bytes(rows.astype(">f4")), id="big-endian float32"),
        pytest.param(lambda rows: ff.npy_bytes(np.asfortranarray(rows)), id="Fortran"),
        pytest.param(lambda rows: ff.npy_bytes(rows, (2, 0)), id="version 2"),
        pytest.param(lambda rows: ff.npy_bytes(rows, (3, 0)), id="version 3"),
        pytest.param(
            lambda rows: ff.npy_bytes(rows).replace(b"(3, 17), }  ", b"(3L, 17L), }"), id="Python 2"
        ),
    ],
)
def test_ways_to_save_the_array(packer, tmp_path, views, save):
    ds.write_file(tmp_path / "poses_bounds.npy", save(ff.llff_rows(views)))
    packer.pack(tmp_path)
    packer.assert_views(views)


@pytest.mark.parametrize("dtype", ["<f2", ">f2", "i1", ">i2", "<i4", ">i8"])
def test_narrow_and_whole_numbers(packer, tmp_path, dtype):
    row = [0, 1, 0, -3, 16, 1, 0, 0, 2, 24, 0, 0, -1, -100, 30, 1, 120]
    ff.write_llff(tmp_path, ds.make_views(1), np.array([row], dtype))
    packer.pack(tmp_path)
    pose = packer.column("camera")[0]["camera_to_world"]
    assert pose == [[1, 0, 0, -3], [0, 1, 0, 2], [0, 0, 1, -100]]


@pytest.mark.parametrize(
    ("columns", "value", "cause"),
    [
        (3, np.nan, "pose"),
        ([0, 5, 10], 0, "singular"),
        (14, 0, "focal length is 0"),
        (4, np.nan, "height is nan"),
        (15, -1, "near and far"),
        (16, np.inf, "near and far"),
    ],
)
def test_a_bad_row_is_named_and_can_be_skipped(packer, tmp_path, views, columns, value, cause):
    rows = ff.llff_rows(views)
    rows[1, columns] = value
    ff.write_llff(tmp_path, views, rows)
    message = packer.refusal(tmp_path)
    assert "poses_bounds.npy, row 1" in message
    assert cause in message.partition("row 1")[2]
    packer.pack(tmp_path, "--skip-bad")
    packer.assert_views(views[::2])


def with_header(old, new):
    return lambda data: data.replace(old, new).replace(
        b" " * (len(new) - len(old)) + b"\n", b"\n", 1
    )


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda data: b"", "not a NumPy array"),
        (lambda data: data[:9], "cut short"),
        (lambda data: data[:60], "cut short"),
        (lambda data: data[:-1], "cut short"),
        (lambda data: data * 2, "longer than its array"),
        (lambda data: data[:6] + b"\4" + data[7:], "version"),
        (lambda data: data[:6] + b"\2\0\xff\xff\xff\xff" + data[10:], "header is damaged"),
        (with_header(b"(3, 17)", b"(51,)  "), "17 columns"),
        (lambda data: ff.npy_bytes(np.ones((3, 14))), "17 columns"),
        (with_header(b"(3, 17)", b"(1000000000000, 17)"), "too large"),
        (with_header(b"(3, 17)", b"(4611686018427387907, 17)"), "header is damaged"),
        (with_header(b"(3, 17)", b"(-3, 17)"), "header is damaged"),
        (with_header(b"False", b"Maybe"), "header is damaged"),
        (with_header(b"<f8", b"<c8"), "real numbers"),
    ],
)
def test_a_damaged_array_is_refused(packer, tmp_path, views, damage, cause):
    path = tmp_path / "poses_bounds.npy"
    path.write_bytes(damage(path.read_bytes()))
    (message,) = packer.refusal(tmp_path, "--skip-bad").splitlines()
    assert "poses_bounds.npy" in message
    assert cause in message


def test_nex_has_its_camera_in_a_file_of_its_own(packer, tmp_path):
    views = ds.make_views(3, fy=33.0, cx=11.0, cy=7.5)
    rows = ff.llff_rows(views)
    camera = np.array([[16], [24], [30], [33], [11], [7.5]])
    ff.write_llff(tmp_path, views, rows)
    np.save(tmp_path / "hwf_cxcy.npy", camera)
    assert "hwf_cxcy.npy" in packer.refusal(tmp_path)

    ff.write_llff(tmp_path, views, np.delete(rows, [4, 9, 14], axis=1))
    for wrong in (camera[:3], -camera):
        np.save(tmp_path / "hwf_cxcy.npy", wrong)
        assert "hwf_cxcy.npy is no camera" in packer.refusal(tmp_path)
    np.save(tmp_path / "hwf_cxcy.npy", camera)
    packer.pack(tmp_path)
    packer.assert_views(views)
    assert (packer.column("near"), packer.column("far")) == ([*rows[:, 15]], [*rows[:, 16]])


def test_reversed_axes_get_a_warning(packer, tmp_path):
    views = ds.make_views(9)
    rows = ff.llff_rows(views)
    ff.write_llff(tmp_path, views, rows)
    assert packer.pack(tmp_path).stderr == ""
    rows[:, [0, 5, 10, 2, 7, 12]] *= -1
    ff.write_llff(tmp_path, views, rows)
    assert "cameras face away" in packer.pack(tmp_path).stderr
