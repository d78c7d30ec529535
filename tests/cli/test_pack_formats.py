"""How packimages chooses a dataset's format."""

import datasets as ds
import folder_formats as ff
import pytest


def write_colmap(folder, views):
    ds.write_images(folder / "images", views)
    ds.write_colmap(folder / "sparse" / "0", views, binary=True)


# In order of preference: how to write each, its images' names, and its pose file.
FORMATS = {
    "transforms": (ds.write_transforms, "images/{}.png", "transforms.json"),
    "colmap": (write_colmap, "{}.png", "sparse/0/images.bin"),
    "nsvf": (ff.write_nsvf, "rgb/{}.png", "intrinsics.txt"),
    "idr": (ff.write_idr, "image/{}.png", "cameras_sphere.npz"),
    "llff": (ff.write_llff, "images/{}.png", "poses_bounds.npy"),
}


def write_formats(folder, names):
    """The same pixels in each, but cameras of its own."""
    written = {}
    for index, name in enumerate(names):
        write, pattern, _ = FORMATS[name]
        focal = {"fx": 30.0 + index, "fy": 30.0 + index}
        written[name] = [ds.make_view(pattern.format(i), seed=i, **focal) for i in range(2)]
        write(folder, written[name])
    return written


@pytest.mark.parametrize("first", range(len(FORMATS)), ids=FORMATS)
def test_the_first_is_read_and_the_others_are_named(packer, tmp_path, first):
    chosen, *others = [*FORMATS][first:]
    written = write_formats(tmp_path, [chosen, *others])
    warnings = packer.pack(tmp_path).stderr.splitlines()
    assert [line.rpartition("--format ")[2] for line in warnings] == others
    packer.assert_views(written[chosen])


@pytest.mark.parametrize("name", FORMATS)
def test_the_option_or_the_pose_file_chooses(packer, tmp_path, name):
    written = write_formats(tmp_path, FORMATS)
    for arguments in [(tmp_path, "--format", name.upper()), (tmp_path / FORMATS[name][2],)]:
        assert packer.pack(*arguments).stderr == ""
        packer.assert_views(written[name])


def test_naming_a_model_means_colmap(packer, tmp_path):
    written = write_formats(tmp_path, FORMATS)
    assert packer.pack(tmp_path, "--model", 0).stderr == ""
    packer.assert_views(written["colmap"])


def test_a_format_that_is_not_there(packer, tmp_path):
    write_formats(tmp_path, ["llff"])
    assert "poses_bounds.npy, not an NSVF dataset" in packer.refusal(tmp_path, "--format", "nsvf")


def test_an_unknown_format_is_bad_usage(packer, tmp_path):
    message = packer.pack(tmp_path, "--format", "ply", status=2).stderr
    assert all(name in message for name in FORMATS)


@pytest.mark.parametrize("name", ["nsvf", "idr"])
def test_shrunken_images_of_no_stated_size_get_a_warning(packer, tmp_path, name):
    write, pattern, _ = FORMATS[name]
    write(tmp_path, ds.make_views(2, pattern, cx=24.0, cy=16.0))
    assert "principal point" in packer.pack(tmp_path).stderr
