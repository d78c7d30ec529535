"""The orientation and the way back to the original world, in the store's optional section."""

import struct

import numpy as np
import pytest
import rayfeed
from format_editor import Editor
from format_reader import Reader
from golden_files import GOLDEN

TO_ORIGINAL = np.array([[0, -2, 0, 4e6 + 0.125], [2, 0, 0, -7], [0, 0, 2, 0.1], [0, 0, 0, 1]])


def world_section(orientation=1, flags=1, to_original=TO_ORIGINAL):
    return struct.pack("<2I12d", orientation, flags, *to_original[:3].ravel())


def write(path, **scene):
    with rayfeed.Writer(path) as writer:
        writer.add(np.zeros((2, 2, 3), np.uint8), rayfeed.Camera(2, 2, 1, 1, 1, 1))
        writer.set_scene(**scene)
    return rayfeed.Store(path)


def with_section(path, section):
    edit = Editor(GOLDEN / "kinds.rays")
    edit.sections += [(1000, 0, b"later"), (7, 0, section)]
    return rayfeed.Store(edit.save(path))


@pytest.mark.parametrize(("number", "name"), [*enumerate(["none", "up", "vertical", "pca"], 1)])
def test_both_are_kept_in_a_section_that_earlier_releases_skip(tmp_path, number, name):
    store = write(tmp_path / "s.rays", orientation=name, to_original=TO_ORIGINAL)
    assert store.orientation == name
    assert np.array_equal(store.to_original, TO_ORIGINAL)
    reader = Reader(store.path)
    assert (reader.directory[7]["type"], reader.directory[7]["flags"]) == (7, 0)
    assert reader.sections[7] == world_section(number)


def test_without_them_there_is_no_section(tmp_path):
    for store in write(tmp_path / "s.rays"), rayfeed.Store(GOLDEN / "kinds.rays"):
        assert len(Reader(store.path).directory) == 7
        assert store.orientation is None
        assert np.array_equal(store.to_original, np.eye(4))


def test_what_a_later_release_adds_is_disregarded(tmp_path):
    store = with_section(tmp_path / "s.rays", world_section(99, 0xFF) + b"more fields")
    assert store.orientation is None
    assert np.array_equal(store.to_original, TO_ORIGINAL)


@pytest.mark.parametrize("matrix", [np.zeros((3, 4)), np.add(TO_ORIGINAL[:3], (0, 0, 0, np.inf))])
def test_a_matrix_without_an_inverse_is_neither_written_nor_read(tmp_path, matrix):
    with pytest.raises(rayfeed.ArgumentError, match="to_original"):
        write(tmp_path / "s.rays", to_original=matrix)
    with pytest.raises(rayfeed.DamagedError, match="scene"):
        with_section(tmp_path / "s.rays", world_section(to_original=matrix))


def test_a_short_section_is_damage(tmp_path):
    with pytest.raises(rayfeed.DamagedError, match="world"):
        with_section(tmp_path / "s.rays", world_section()[:-1])
