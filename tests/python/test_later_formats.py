"""What later releases may add is skipped or refused, as docs/format.md says."""

import dataclasses
import struct

import numpy as np
import pytest
import rayfeed
from format_editor import Editor, sealed
from format_reader import Reader
from golden_files import GOLDEN, GRID, ON_CPU, assert_pixels, kinds, open_stream, restore

KINDS = GOLDEN / "kinds.rays"
LATER = 1  # the image that is changed; it has a mask, and is in the train split


def epoch(path, images):
    """Enough images that their coarse levels come from the pages."""
    fields = ["image", "pixel", "color", "alpha", "depth"]
    with open_stream(rayfeed.RayStream, path, images=images, fields=fields) as stream:
        return [array.tobytes() for array in stream.next(stream.plan.epoch_rays)]


def test_optional_sections_and_unknown_flags_are_skipped(tmp_path):
    edit = Editor(KINDS)
    edit.sections += [
        (1000 + i, 2, struct.pack("<2Q", *edit.add_chunk(b"more", i))) for i in range(57)
    ]
    edit.images["flags"] |= 0xFE
    edit.scene["flags"] |= np.uint64(2**64 - 4)
    later, first = rayfeed.Store(edit.save(tmp_path / "later.rays")), rayfeed.Store(KINDS)
    later.verify()
    assert later.images == first.images
    assert all(map(np.array_equal, later.scene, first.scene))
    assert epoch(later, range(29)) == epoch(first, range(29))
    assert_pixels(Reader(later.path).pixels(LATER), kinds()[LATER])


def test_verifying_covers_an_optional_section(tmp_path):
    edit = Editor(KINDS)
    edit.sections.append((1000, 0, b"later"))
    path = edit.save(tmp_path / "later.rays")
    path.write_bytes(path.read_bytes().replace(b"later", b"LATER"))
    store = rayfeed.Store(path)
    with pytest.raises(rayfeed.DamagedError, match="section 7"):
        store.verify()


def test_a_required_section_is_refused_whatever_became_of_the_others(tmp_path):
    edit = Editor(KINDS)
    edit.sections.append((1000, 1, b"later"))
    edit.sections[0] = 0, 1, b"records of another size"
    with pytest.raises(rayfeed.UnsupportedError, match=r"section type 1000.*upgrade"):
        rayfeed.Store(edit.save(tmp_path / "later.rays"))


def test_a_later_version_is_refused_whatever_follows_the_header(tmp_path):
    path = tmp_path / "later.rays"
    path.write_bytes(sealed(b"RAYFEED\x1a" + struct.pack("<I28x", 2)) + b"anything")
    with pytest.raises(rayfeed.UnsupportedError, match=r"format version 2.*upgrade"):
        rayfeed.Store(path)


@pytest.mark.parametrize(("field", "value"), [("lens", 9), ("reserved", 1), ("split", 3)])
def test_a_later_lens_or_split_is_refused(field, value, tmp_path):
    edit = Editor(KINDS)
    edit.images[field][LATER] = value
    with pytest.raises(rayfeed.UnsupportedError, match=rf"image {LATER}.*upgrade"):
        rayfeed.Store(edit.save(tmp_path / "later.rays"))


@pytest.mark.parametrize(("field", "bit"), [("codec", 1), ("planes", 20), ("planes", 31)])
def test_a_later_codec_or_plane_costs_only_its_image(field, bit, tmp_path):
    edit, others = Editor(KINDS), [index for index in range(29) if index != LATER]
    edit.images[field][LATER] |= 1 << bit
    # One piece, larger than any tile of this release.
    edit.tiles["offset"][LATER], edit.tiles["level_end"][LATER] = len(edit.body), [0] * 5 + [10**6]
    edit.body += bytes(10**6)
    store = rayfeed.Store(edit.save(tmp_path / "later.rays"))

    described = list(rayfeed.Store(KINDS).images)
    if field == "codec":
        described[LATER] = dataclasses.replace(described[LATER], codec="unknown")
    assert list(store.images) == described
    assert_pixels(store.pixels(LATER + 1), kinds()[LATER + 1])
    assert epoch(store, others) == epoch(KINDS, others)
    for use in (
        lambda: store.pixels(LATER),
        lambda: store.view(LATER, **ON_CPU),
        lambda: open_stream(rayfeed.RayStream, store),
        lambda: open_stream(rayfeed.RayStream, store, patch_size=2),
        lambda: open_stream(rayfeed.ViewStream, store),
        store.verify,
    ):
        with pytest.raises(rayfeed.UnsupportedError, match=r"1\.png.*upgrade"):
            use()


def test_a_later_checkpoint():
    with open_stream(rayfeed.RayStream, KINDS) as stream:
        stream.seek(5)
        saved = bytes.fromhex(stream.state_dict()["checkpoint"])
        stream.seek(0)
        with pytest.raises(rayfeed.UnsupportedError, match=r"version 3.*upgrade"):
            restore(stream, sealed(b"RFCP" + struct.pack("<I56x", 3)))
        assert restore(stream, sealed(saved[:52] + b"more" + saved[56:])).position == 5


def test_a_later_grid():
    saved = (GOLDEN / "values.grid").read_bytes()
    with rayfeed.OccupancyGrid(**GRID, **ON_CPU) as grid:

        def load(data):
            grid.load_state_dict({"grid": np.frombuffer(sealed(data), np.uint8)})

        with pytest.raises(rayfeed.UnsupportedError, match=r"version 2.*upgrade"):
            load(b"RFGR" + struct.pack("<I99x", 2))
        load(saved[:52] + b"more" + saved[56:])
        assert grid.info.invalid_densities == 2
