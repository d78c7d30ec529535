"""Tables of layers that pass their checksums but hold nonsense never reach out of bounds."""

import numpy as np
import pytest
import rayfeed
from format_editor import with_section
from format_layers import LAYER, MAP, SLAB
from format_reader import FLOATS, PAGE, Reader
from golden_files import ON_CPU
from golden_files_2 import GOLDEN_2

STORE = GOLDEN_2 / "layers.rays"
TABLES = {8: LAYER, 9: MAP, 10: SLAB, 11: PAGE, 12: FLOATS}


def use(path):
    """All that reads layers. The first two images cross tiles."""
    store = rayfeed.Store(path)
    names, options = ["normal", "mono_depth", "flow"], {"images": [0, 1], "threads": 1, **ON_CPU}
    for patch_size in None, 2:
        with rayfeed.RayStream(store, layers=names, patch_size=patch_size, **options) as rays:
            rays.next(rays.plan.epoch_rays)
    with rayfeed.ViewStream(store, layers=[*names, "feature"], **options) as views:
        views.next(), views.next()
    store.verify()


def changed(table, field, row):
    """Copies of the table with another number, or last number, in that field of one row."""
    for change in lambda value: value + 1, lambda value: value - 1, np.zeros_like, np.invert:
        copy = table.copy()
        numbers = copy[field].reshape(len(copy), -1)[row, -1:]
        numbers[:] = change(numbers)
        if copy.tobytes() != table.tobytes():
            yield copy


@pytest.fixture(scope="module")
def reader():
    return Reader(STORE)


def test_an_unchanged_table_is_accepted(reader, tmp_path):
    use(with_section(reader, 9, reader.section(9), tmp_path / "same.rays"))


@pytest.mark.parametrize(
    ("kind", "field"),
    [
        (kind, field)
        for kind, row in TABLES.items()
        for field in row.names
        if kind < 12 and field not in ("name", "source_tag")
    ],
)
def test_a_wrong_number_is_found(reader, tmp_path, kind, field):
    table = np.frombuffer(reader.section(kind), TABLES[kind])
    for row in 0, 2:
        for copy in changed(table, field, row):
            with pytest.raises(rayfeed.DamagedError):
                use(with_section(reader, kind, copy.tobytes(), tmp_path / "wrong.rays"))


@pytest.mark.parametrize("kind", TABLES)
def test_a_table_of_the_wrong_length_is_found(reader, tmp_path, kind):
    table = reader.section(kind)
    for wrong in b"", table[:-1], table + table[-TABLES[kind].itemsize :]:
        with pytest.raises(rayfeed.DamagedError):
            rayfeed.Store(with_section(reader, kind, wrong, tmp_path / "wrong.rays"))


@pytest.mark.parametrize("name", [b"", b"n" * 64, b"a/../b", b"1st", b"label", b"\xff"])
def test_a_wrong_name_is_found(reader, tmp_path, name):
    table = np.frombuffer(reader.section(8), LAYER).copy()
    table["name"][0] = name
    with pytest.raises(rayfeed.DamagedError, match="table of layers"):
        rayfeed.Store(with_section(reader, 8, table.tobytes(), tmp_path / "wrong.rays"))


def test_a_small_file_cannot_claim_a_large_table_of_pages(tmp_path):
    path, pixel = tmp_path / "small.rays", np.zeros((1, 1), np.uint8)
    with rayfeed.Writer(path) as writer:
        writer.add(pixel, rayfeed.Camera(1, 1, 1, 1, 0.5, 0.5), layers={"only": pixel})
    small = Reader(path)
    pages = len(small.pages)
    table = np.array([(b"l%d" % i, 1, 1, i == 0, i * pages) for i in range(64)], LAYER)
    with_section(small, 8, table.tobytes(), path)
    assert 8 * 64 * pages > path.stat().st_size
    with pytest.raises(rayfeed.DamagedError, match="table of layers"):
        rayfeed.Store(path)
