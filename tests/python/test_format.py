"""docs/format.md is enough to read what this release writes, and what the first one wrote."""

import struct

import numpy as np
import pytest
import rayfeed
from format_lenses import project
from format_reader import Reader, hash64
from golden_files import (
    CHECKPOINTS,
    GOLDEN,
    GRID,
    GRIDS,
    LENSES,
    ON_CPU,
    POINTS,
    SCENE,
    STORES,
    blocks,
    grid_cells,
    kinds,
    noise,
    picture,
    rough,
    with_hole,
    write_store,
)
from jpeg_pictures import SUBSAMPLINGS, as_pillow_decodes, through_jpeg, write_mixed_store
from store_checks import assert_library_reads, assert_reader_reads


@pytest.mark.parametrize("name", STORES)
def test_the_golden_stores(name):
    assert_reader_reads(GOLDEN / name, STORES[name]())


def test_a_new_store_of_every_kind(tmp_path):
    pictures = [
        *kinds(),
        with_hole(picture(29, 515, 259, rough)),
        with_hole(picture(30, 257, 290, noise, 4, "u2", "u2")),
        picture(31, 256, 256, rough, 3, "u2", "f4"),
        *(picture(32 + side, side, 41 - side, rough) for side in range(1, 41)),
    ]
    assert_reader_reads(write_store(tmp_path / "new.rays", pictures), pictures)


@pytest.mark.parametrize("sampling", ["grey", *SUBSAMPLINGS])
def test_new_jpeg_images_are_the_librarys_and_pillows(tmp_path, sampling):
    channels, options = (1, {}) if sampling == "grey" else (3, {"subsampling": sampling})

    def jpeg(index, width, height, pattern, quality, alpha=0, depth=None, **more):
        arguments = picture(index, width, height, pattern, channels + alpha, "u1", depth)
        return through_jpeg(arguments, quality=quality, **options, **more)

    pictures = [
        with_hole(jpeg(0, 515, 259, rough, 60)),
        jpeg(1, 259, 33, noise, 100, progressive=True),
        with_hole(jpeg(2, 40, 258, rough, 90, alpha=1, depth="f4")),
        jpeg(3, 70, 67, noise, 2, depth="u2"),
        jpeg(4, 256, 256, blocks, 75),
        picture(5, 50, 40, rough),
        *(jpeg(6 + side, side, 35 - side, noise, 3 * side - 2, side % 2) for side in range(1, 35)),
    ]
    path = write_mixed_store(tmp_path / "new.rays", pictures)
    expected = [as_pillow_decodes(arguments) for arguments in pictures]
    assert_reader_reads(path, expected)
    assert_library_reads(path, expected)


def test_scene_and_points():
    full, bare = Reader(GOLDEN / "kinds.rays"), Reader(GOLDEN / "tiles.rays")
    assert full.scene == {
        "bounds": SCENE["bounds"],
        "background": list(SCENE["background"]),
        "source": b"formula",
        "point_count": 5,
        "flags": 3,
    }
    assert all(map(np.array_equal, full.points(), POINTS))
    assert (bare.scene["flags"], bare.scene["point_count"], bare.sections[6]) == (0, 0, bytes(8))


def test_the_hashes_of_an_image():
    store = Reader(GOLDEN / "kinds.rays")
    for image, given in zip(store.images, kinds()):
        pixel_hash, mask_hash = hash64(given["color"].tobytes(), image["planes"]), 0
        if "depth" in given:
            pixel_hash = hash64(given["depth"].tobytes(), pixel_hash)
        for tile in image["tiles"]:
            if tile["mask_bytes"]:
                mask = store.chunk(*store.tile_chunks(tile)[0])
                mask_hash = hash64(mask, mask_hash + tile["number"])
        assert (image["pixel_hash"], image["mask_hash"]) == (pixel_hash, mask_hash)


@pytest.mark.parametrize("codec", ["levels", "jpeg"])
def test_every_byte_is_under_a_checksum(tmp_path, codec):
    tiny = with_hole(picture(0, 7, 5, noise, 3 if codec == "levels" else 4))
    pictures = [tiny if codec == "levels" else through_jpeg(tiny)]
    path = write_mixed_store(tmp_path / "tiny.rays", pictures)
    sound = path.read_bytes()
    for offset, byte in enumerate(sound):
        path.write_bytes(sound[:offset] + bytes([byte ^ 1 << offset % 8]) + sound[offset + 1 :])
        with pytest.raises(ValueError, match=r"^bad (magic|chunk|\w+ checksum)"):
            Reader(path).verify()


@pytest.mark.parametrize("lens", LENSES)
def test_rays_land_on_their_pixels_by_the_formulas(lens):
    index = list(LENSES).index(lens)
    view = rayfeed.Store(GOLDEN / "kinds.rays").view(index, fields=["direction", "pixel"], **ON_CPU)
    landed = project(Reader(GOLDEN / "kinds.rays").images[index], view.direction.reshape(-1, 3))
    assert view.camera.lens == lens
    assert np.abs(np.transpose(landed) - view.pixel.reshape(-1, 2) - 0.5).max() < 1e-4


def pixels_id(store):
    result = store.directory[4]["hash"]
    images = [(i["width"], i["height"], i["pixel_hash"], i["mask_hash"]) for i in store.images]
    for facts in images + [(page["level"], page["tile_count"]) for page in store.pages]:
        result = hash64(np.array(facts, "<u8").tobytes(), result)
    return result


@pytest.mark.parametrize(
    ("name", "images", "kind", "segment"),
    [
        ("rays.checkpoint", [0, 1, 3, 4, 6], 0, 131032),
        ("patches.checkpoint", [1, 4], 4 << 8 | 1, 8191),
        ("views.checkpoint", range(7), 2 << 16, 1),
    ],
)
def test_a_checkpoint(name, images, kind, segment):
    _, options, place = CHECKPOINTS[name]
    saved, numbers = (GOLDEN / name).read_bytes(), np.full(7, 2**32 - 1, "<u4")
    numbers[images] = range(len(images))
    assert struct.unpack("<4sI4Q4IQ", saved) == (
        b"RFCP",
        1,
        pixels_id(Reader(GOLDEN / "tiles.rays")),
        hash64(numbers.tobytes(), kind),
        place["seed"],
        place["position"],
        options.get("rank", 0),
        options.get("world_size", 1),
        segment,
        0,
        hash64(saved[:56]),
    )


@pytest.mark.parametrize(("name", "bits_only"), GRIDS.items())
def test_a_saved_grid(name, bits_only):
    saved, (occupied, values) = (GOLDEN / name).read_bytes(), grid_cells(bits_only)
    head = b"RFGR", 1, *GRID["box"], *GRID["resolution"], GRID["levels"], bits_only, 0
    assert struct.unpack_from("<4sI6f6I", saved) == head
    assert struct.unpack("<2Q", saved[-16:]) == (0 if bits_only else 2, hash64(saved[:-8]))

    def in_bricks(cells):
        padded = np.pad(cells, [(0, 0), *((0, -side % 4) for side in GRID["resolution"])])
        return padded.reshape(2, 2, 4, 3, 4, 2, 4).transpose(0, 1, 3, 5, 2, 4, 6).ravel()

    seen = np.ones_like(occupied) if bits_only else values != -1
    arrays = [np.packbits(in_bricks(bits), bitorder="little") for bits in (occupied, seen)]
    if not bits_only:
        arrays.append(in_bricks(np.fmax(values, np.float32(0))))
    assert saved[56:-16] == b"".join(array.tobytes() for array in arrays)
