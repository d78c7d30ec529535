"""Marching, rigs and boxes fill the caller's own arrays, and hold them for as long as needed."""

import gc
import weakref

import numpy as np
import pytest
import rayfeed
from known_stores import host, to_device
from rayfeed._dlpack import DLPackArrays

BOX = [-9, -9, -9, 9, 9, 9]
FIELDS = ("origin", "direction", "image", "pixel")


def zeros(where, *shape, dtype="float32"):
    return to_device(np.zeros(shape, dtype), where)


def test_marching_fills_the_first_rows(small, where):
    grid = rayfeed.OccupancyGrid(BOX, 4, **where)
    plain, filling = (rayfeed.RayStream(small.path, 50, **where) for _ in range(2))
    out = {
        "color": zeros(where, 50, 3),
        "t_end": zeros(where, 200),
        "position": zeros(where, 200, 3),
        "packed_info": zeros(where, 50, 2, dtype="int64"),
    }
    batch, samples = plain.march(grid, 1.0, max_samples=200, positions=True)
    own_batch, own_samples = filling.march(grid, 1.0, max_samples=200, out=out)
    assert 0 < len(batch.color) < 50
    expected = {**batch._asdict(), **samples._asdict()}
    found = {**own_batch._asdict(), **own_samples._asdict()}
    for name in (*out, "origin", "t_start"):
        assert np.array_equal(host(found[name]), host(expected[name]))
    for name, array in out.items():
        assert np.array_equal(host(array)[: len(expected[name])], host(expected[name]))
    with pytest.raises(rayfeed.ArgumentError, match=r"out\['t_end'\] has the shape \[200\]"):
        filling.march(grid, 1.0, max_samples=300, out={"t_end": out["t_end"]})
    with pytest.raises(rayfeed.ArgumentError, match="out has 't_ends'"):
        filling.march(grid, 1.0, out={"t_ends": out["t_end"]})


def test_rigs_and_boxes_fill_what_they_are_given(small, where):
    rays = rayfeed.RayStream(small.path, 50, fields=FIELDS, **where)
    batch, other = next(rays), next(rays)
    rig = rayfeed.Rig([image.camera for image in rays.store.images], **where)
    filled = rig.rays(batch.image, batch.pixel, out={"direction": other.direction})
    assert filled.direction is other.direction
    assert np.array_equal(host(other.direction), host(batch.direction))

    _, expected = rayfeed.intersect_box(batch.origin, batch.direction, BOX)
    _, own = rayfeed.intersect_box(other.origin, other.origin, BOX)
    assert rayfeed.intersect_box(batch.origin, batch.direction, BOX, out={"leave": own})[1] is own
    assert np.array_equal(host(own), host(expected))


class Copying:
    """An array that exports a copy, which only its capsule keeps alive."""

    def __init__(self, array, copies):
        self.array, self.copies = array, copies

    def __dlpack_device__(self):
        return 1, 0

    def __dlpack__(self, stream=None):
        copy = self.array.copy()
        self.copies.append(weakref.ref(copy))
        return copy.__dlpack__()


@pytest.mark.skipif(not hasattr(np, "from_dlpack"), reason="this NumPy has no DLPack")
def test_a_capsule_is_held_until_the_kernels_are_done(monkeypatch):
    copies, alive = [], []
    monkeypatch.setattr(
        DLPackArrays, "finish", lambda _: alive.append([copy() is not None for copy in copies])
    )
    grid = rayfeed.OccupancyGrid(BOX, 4, device="cpu", arrays="dlpack")
    origin = direction = Copying(np.ones((5, 3), np.float32), copies)
    for call in (
        lambda: rayfeed.intersect_box(origin, direction, BOX),
        lambda: grid.march(origin, direction, 1.0),
        lambda: grid.assign(values=Copying(np.ones(grid.shape, np.float32), copies)),
    ):
        copies.clear(), alive.clear()
        call()
        gc.collect()
        assert copies
        assert alive == [[True] * len(copies)]
        assert not any(copy() for copy in copies)
