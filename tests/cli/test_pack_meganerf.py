"""Mega-NeRF's layout, and the reading of PyTorch's files as data.

tests/integration/test_meganerf.py has the files that PyTorch itself writes.
"""

import os
import pickle
import shutil
import zipfile
from collections import OrderedDict

import datasets as ds
import numpy as np
import public_formats as pf
import pytest
import torch_files as tf


def split_views():
    splits = ["val", "train", "train", "val"]
    return [
        ds.make_view(f"{split}/rgbs/{index:06}.png", fy=31.0, cx=12.5)
        for index, split in enumerate(splits)
    ]


@pytest.fixture
def one_view(tmp_path):
    """A dataset's only view, and the file of its camera."""
    (view,) = pf.views_for("meganerf", 1)
    pf.write_meganerf(tmp_path, [view])
    return view, pf.meganerf_path(tmp_path, view)


@pytest.mark.parametrize("named", [".", "coordinates.pt"])
def test_both_splits_in_mega_nerfs_order_and_the_way_back(packer, tmp_path, named):
    pf.write_meganerf(tmp_path, split_views())
    assert packer.pack(tmp_path / named).stderr == ""
    packer.assert_views(split_views())
    assert packer.column("split") == ["val", "train", "train", "val"]
    expected = np.c_[225 * np.eye(3), (-20, 3, 4.5)]
    assert packer.info()["scene"]["to_original"] == expected.tolist()


def test_one_split_alone(packer, tmp_path):
    pf.write_meganerf(tmp_path, split_views())
    packer.pack(tmp_path / "val")
    assert packer.column("name") == ["rgbs/000000.png", "rgbs/000003.png"]
    assert packer.column("split") == ["val", "val"]


def test_masks_of_some_images(packer, tmp_path):
    pf.write_meganerf(tmp_path, split_views())
    masks = [ds.random_mask(seed=0), np.ones((16, 24), bool), ds.random_mask(seed=2)]
    for index in (0, 2):
        content = tf.wrapped(f"{index:06}.pt", tf.saved(tf.tensor(masks[index], "b1")))
        ds.write_file(tmp_path / f"masks/{index:06}.pt", content)
    assert packer.pack(tmp_path).stderr == ""
    np.testing.assert_array_equal(packer.usable()[:3], masks)
    packer.pack(tmp_path, "--no-masks")
    assert packer.info()["usable_pixels"] == 4 * 24 * 16


def test_a_mask_of_floats_is_refused(packer, tmp_path, one_view):
    ds.write_file(tmp_path / "masks/000000.pt", tf.saved(tf.tensor(np.ones((16, 24)))))
    assert "masks/000000.pt: it holds no mask" in packer.refusal(tmp_path)


def test_a_download_of_poses_only_gets_the_remedy(packer, tmp_path):
    pf.write_meganerf(tmp_path, split_views())
    for split in ("train", "val"):
        shutil.rmtree(tmp_path / split / "rgbs")
    (line,) = packer.refusal(tmp_path).splitlines()
    assert "scripts/copy_images.py" in line


def strided(view):
    """The pose by columns, in the middle of a larger storage."""
    storage = np.r_[np.zeros(5), pf.opengl_pose(view).T.ravel(), 7]
    return tf.saved(pf.meganerf_camera(view) | {"c2w": tf.Tensor(storage, (3, 4), (1, 4), 5)})


def big_endian(view):
    files = tf.entries(pf.meganerf_camera(view, lambda values: tf.tensor(values, ">f4")))
    return tf.zipped(files | {"archive/byteorder": b"big"})


def with_more(view):
    more = {"W": tf.tensor(24, "i8"), "name": "a", "ids": [*range(300), None, -70000, (True,)]}
    return tf.saved(OrderedDict(pf.meganerf_camera(view) | more))


WAYS_TO_SAVE = {
    "strided": strided,
    "big-endian": big_endian,
    "other keys and types": with_more,
    "protocol 4": lambda view: tf.saved(pf.meganerf_camera(view), protocol=4),
    "deflated": lambda view: tf.zipped(tf.entries(pf.meganerf_camera(view)), zipfile.ZIP_DEFLATED),
}


@pytest.mark.parametrize("way", WAYS_TO_SAVE)
def test_other_ways_to_save_a_camera(packer, tmp_path, one_view, way):
    view, path = one_view
    path.write_bytes(WAYS_TO_SAVE[way](view))
    packer.pack(tmp_path)
    packer.assert_views([view])


@pytest.mark.parametrize("protocol", [2, 4])
def test_a_call_in_the_pickle_is_named_and_not_made(packer, tmp_path, one_view, protocol):
    class MakesAFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    view, path = one_view
    path.write_bytes(tf.saved(pf.meganerf_camera(view) | {"more": MakesAFolder()}, protocol))
    assert "000000.pt: its pickle names posix.mkdir" in packer.refusal(tmp_path)
    assert not (tmp_path / "made").exists()


def changed(**keys):
    return lambda camera: tf.saved({k: v for k, v in (camera | keys).items() if v is not None})


def with_pickle(change):
    def write(camera):
        files = tf.entries(camera)
        return tf.zipped(files | {"archive/data.pkl": change(files["archive/data.pkl"])})

    return write


TWELVE = np.ones(12, "f4")
DAMAGE = {
    "no dict with the key c2w": changed(c2w=None),
    "c2w has the wrong shape": changed(c2w=tf.tensor(np.ones((4, 3)))),
    "c2w holds nan": changed(c2w=tf.tensor(np.full((3, 4), np.nan))),
    "c2w is empty or reaches past": changed(c2w=tf.Tensor(TWELVE, (3, 4), (4, 1), 1)),
    "c2w is neither a number nor": changed(c2w=tf.Tensor(TWELVE, (3, 4), (-4, 1), 8)),
    "W is neither a number nor": changed(W="24"),
    "its camera is 0x16": changed(W=0),
    "the focal lengths are -30": changed(intrinsics=tf.tensor([-30, 30, 12, 8])),
    "past the limit of 64": changed(notes="n" * 70000),
    "names numpy.": changed(W=np.int64(24)),
    "is cut short": with_pickle(lambda pickled: pickled[:-1]),
    "is damaged": with_pickle(lambda pickled: b"\x80\x02h\x07."),
    "has the opcode 0x62": with_pickle(lambda pickled: pickled[:-1] + b"}b."),
    "has no data/1": lambda camera: tf.zipped(dict([*tf.entries(camera).items()][:1])),
    "has no data.pkl": lambda camera: tf.zipped({"a.npy": b"", "b.npy": b""}),
    "CRC error": lambda camera: tf.saved(camera).replace(b"intrinsics", b"Intrinsics"),
    "not the zip that torch.save writes": lambda camera: tf.saved(camera)[:-30],
    "before 1.6": lambda camera: pickle.dumps({}, 2),
}


@pytest.mark.parametrize("cause", DAMAGE)
def test_a_bad_camera_is_named_and_can_be_skipped(packer, tmp_path, cause):
    views = pf.views_for("meganerf", 2)
    pf.write_meganerf(tmp_path, views)
    pf.meganerf_path(tmp_path, views[0]).write_bytes(DAMAGE[cause](pf.meganerf_camera(views[0])))
    message = packer.refusal(tmp_path)
    assert cause in message
    assert "metadata/000000.pt" in message
    packer.pack(tmp_path, "--skip-bad")
    assert packer.column("name") == [views[1].name]


@pytest.mark.parametrize("factor", [0, "large"])
def test_bad_coordinates_are_refused(packer, tmp_path, one_view, factor):
    content = {"origin_drb": tf.tensor([0, 0, 0]), "pose_scale_factor": factor}
    ds.write_file(tmp_path / "coordinates.pt", tf.saved(content))
    assert "coordinates.pt: " in packer.refusal(tmp_path)


def test_val_images_without_their_cameras_are_named(packer, tmp_path):
    pf.write_meganerf(tmp_path, pf.views_for("meganerf"))
    ds.write_images(tmp_path, pf.views_for("meganerf", 1, "val/rgbs/{}.png"))
    assert "val/rgbs is not used" in packer.pack(tmp_path).stderr
