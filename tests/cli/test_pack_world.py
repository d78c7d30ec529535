"""What a dataset says of its orientation and its original world, through pack, info and export."""

import datasets as ds
import folder_formats as ff
import numpy as np
import pytest

APPLIED = np.array([[1, 0, 0, 5], [0, 0, 1, 0], [0, -1, 0, -3], [0, 0, 0, 1]])


def assert_kept_and_exported(packer, dataset, orientation, to_original):
    exported = dataset / "exported"
    packer.pack(dataset)
    scenes = [packer.info()["scene"]]
    packer.run("rayfeed", "export", packer.store, "-o", exported)
    packer.pack(exported)
    for scene in [*scenes, packer.info()["scene"]]:
        assert scene.get("orientation") == orientation
        np.testing.assert_allclose(scene["to_original"], to_original[:3], atol=1e-12)


@pytest.mark.parametrize(("orientation", "rows"), [("none", 3), ("pca", 4)])
def test_nerfstudios_keys(packer, tmp_path, orientation, rows):
    keys = {"applied_transform": APPLIED[:rows].tolist(), "applied_scale": 0.25}
    ds.write_transforms(tmp_path, ds.make_views(2), orientation_override=orientation, **keys)
    assert_kept_and_exported(packer, tmp_path, orientation, np.linalg.inv(APPLIED) * (4, 4, 4, 1))
    summary = packer.run("rayfeed", "info", packer.store).stdout
    assert f"orientation method '{orientation}'" in summary
    assert "original  X = 4 x +0 y +0 z -5\n" in summary


def test_scale_mat(packer, tmp_path):
    ff.write_idr(tmp_path, ds.make_views(2, "image/{}.png"))
    assert_kept_and_exported(packer, tmp_path, None, ff.SPHERE_TO_WORLD)


@pytest.mark.parametrize(
    ("key", "value"),
    [
        ("orientation_override", "sideways"),
        ("orientation_override", 1),
        ("applied_transform", [[1, 0, 0]] * 3),
        ("applied_transform", [[1, 0, 0, 0]] * 3),
        ("applied_transform", "none"),
    ],
)
def test_a_value_that_makes_no_sense_is_refused(packer, tmp_path, key, value):
    ds.write_transforms(tmp_path, ds.make_views(2), **{key: value})
    assert f'"{key}" is' in packer.refusal(tmp_path)
