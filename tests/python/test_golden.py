"""Files that the first release wrote still open, and mean what they meant."""

import hashlib

import numpy as np
import pytest
import rayfeed
from format_editor import Editor
from golden_files import (
    CHECKPOINTS,
    GOLDEN,
    GRID,
    GRIDS,
    POINTS,
    SCENE,
    STORES,
    grid_cells,
    open_stream,
    restore,
    tiles,
    write_store,
)
from known_stores import host, places
from store_checks import assert_epoch_has, assert_library_reads

# What comes after each checkpoint: rays as (image, x, y), and views as (image, rect).
NEXT = {
    "rays.checkpoint": [(0, 584, 76), (3, 13194, 29), (3, 10290, 31), (3, 14034, 9)],
    "patches.checkpoint": [(4, 251, 227), (1, 132, 9), (4, 178, 204), (1, 176, 160)],
    "views.checkpoint": [
        (3, (16283, 15, 24, 16)),
        (2, (117, 11, 24, 16)),
        (0, (73, 57, 24, 16)),
        (3, (13660, 18, 24, 16)),
    ],
}


def resumed(store, name, **changes):
    kind, options, _ = CHECKPOINTS[name]
    with open_stream(kind, store, **{**options, **changes}) as stream:
        restore(stream, (GOLDEN / name).read_bytes())
        if kind is rayfeed.ViewStream:
            return [(view.image, view.rect) for view, _ in zip(stream, range(4))]
        return places(stream.next(64))[::16]


def test_the_golden_files_were_not_rewritten():
    contents = b"".join(path.read_bytes() for path in sorted(GOLDEN.iterdir()))
    assert hashlib.sha256(contents).hexdigest()[:16] == "fa970b095a2a307d"


@pytest.mark.parametrize("name", STORES)
def test_images(name):
    assert_library_reads(GOLDEN / name, STORES[name]())


def test_scene_and_points():
    store = rayfeed.Store(GOLDEN / "kinds.rays")
    assert store.scene._replace(bounds=store.scene.bounds.tolist())._asdict() == SCENE
    assert all(map(np.array_equal, store.points, POINTS))


@pytest.mark.parametrize("name", STORES)
def test_an_epoch_of_rays_has_the_pixels(name):
    assert_epoch_has(GOLDEN / name, STORES[name]())


@pytest.mark.parametrize("name", CHECKPOINTS)
@pytest.mark.parametrize("changes", [{}, {"budget": "32M"}], ids=["as saved", "larger budget"])
def test_checkpoints(name, changes, device):
    where = {"device": device, "arrays": "dlpack"}
    assert resumed(GOLDEN / "tiles.rays", name, **changes, **where) == NEXT[name]


def test_checkpoints_outlast_other_compressed_bytes(tmp_path):
    path = Editor(GOLDEN / "tiles.rays").save(tmp_path / "other.rays")
    assert rayfeed.Store(path).id != rayfeed.Store(GOLDEN / "tiles.rays").id
    assert {name: resumed(path, name) for name in CHECKPOINTS} == NEXT


def test_checkpoints_outlast_packing_again_with_other_names_and_cameras(tmp_path):
    pictures = tiles()
    pictures[0].update(name="moved.png", camera=rayfeed.Camera(600, 520, 90, 90, 1, 2))
    path = write_store(tmp_path / "again.rays", pictures)
    assert {name: resumed(path, name) for name in CHECKPOINTS} == NEXT


@pytest.mark.parametrize("change", ["color", "mask", "split"])
def test_checkpoints_are_refused_once_the_pixels_differ(change, tmp_path):
    pictures = tiles()
    if change == "split":
        pictures[0]["split"] = "val"
    else:
        pictures[4][change][0, 0] = 0
    path = write_store(tmp_path / "changed.rays", pictures)
    for name in CHECKPOINTS:
        with pytest.raises(rayfeed.MismatchError, match="another store"):
            resumed(path, name)


@pytest.mark.parametrize(("name", "bits_only"), GRIDS.items())
def test_grids(name, bits_only, device):
    occupied, values = grid_cells(bits_only)
    with rayfeed.OccupancyGrid(**GRID, bits_only=bits_only, device=device, arrays="dlpack") as grid:
        grid.load_state_dict({"grid": np.fromfile(GOLDEN / name, np.uint8)})
        assert np.array_equal(host(grid.binaries()), occupied)
        if not bits_only:
            assert np.array_equal(host(grid.values()), np.nan_to_num(values))
            assert grid.info.invalid_densities == 2
