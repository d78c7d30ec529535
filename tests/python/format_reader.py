"""A reader of rayfeed stores, written from docs/format.md. It uses nothing of rayfeed.

    store = Reader("scene.rays")
    color, mask, depth = store.pixels(0)
    store.verify()

It is meant to be read, so it is slow, and keeps the file in memory.
"""

from pathlib import Path

import numpy as np
import zstandard
from format_jpeg import decode_jpeg_part
from xxhash import xxh3_64_intdigest


def record(fields):
    """A little-endian record without padding, from "name:type name:type ..."."""
    return np.dtype([tuple(field.split(":")) for field in fields.split()]).newbyteorder("<")


HEADER = record("magic:S8 version:u4 section_count:u4 file_bytes:u8 directory_hash:u8 checksum:u8")
ENTRY = record("type:u4 flags:u4 offset:u8 bytes:u8 raw_bytes:u8 hash:u8")
IMAGE = record("""
    width:u4 height:u4 lens:u4 reserved:u4 fx:f8 fy:f8 cx:f8 cy:f8 skew:f8 distortion:16f8
    camera_to_world:(3,4)f8 depth_scale:f8 near:f8 far:f8 time:f8 pixel_hash:u8 mask_hash:u8
    source_tag:u8 name_offset:u4 first_tile:u4 planes:u4 codec:u2 split:u1 flags:u1""")
TILE = record("offset:u8 image:u4 mask_bytes:u4 level_end:6u4 usable:6u2 with_ray:6u2")
PAGE = record("offset:u8 hash:u8 bytes:u4 level:u4 first:u4 tile_count:u4")
SCENE = record("bounds:(2,3)f8 background:3f8 source:S32 point_count:u8 flags:u8")
LEVELS_CODEC, JPEG_CODEC = 1, 2
COVERAGE = 20  # the last part of a page
WORLD = record("orientation:u4 flags:u4 to_original:(3,4)f8")
FLOATS = record("image:u4 nonfinite_pixels:u4")
KNOWN_SECTIONS = 13

# For each type of colour: the groups of planes that hold its bytes, from the lowest byte up.
COLOR_TYPES = {"<f4": (16, 12, 4, 0), "<f2": (12, 0), "<u2": (4, 0), "u1": (0,)}


def require(condition, what):
    if not condition:
        raise ValueError(f"bad {what}")


def hash64(data, seed=0):
    return xxh3_64_intdigest(data, seed % 2**64)


def fields(row):
    """A record as a dict of Python values, so that sums of them do not wrap or turn to floats."""
    return {name: row[name].tolist() for name in row.dtype.names}


def table(data, dtype):
    return [fields(row) for row in np.frombuffer(data, dtype)]


def level_pixels(tile, level):
    """The rows and columns of a level's pixels, in their order, and how many are in group 1."""
    s, (px, py) = 32 >> level, tile["phase"]
    y, x = np.meshgrid(
        np.arange(py % s, tile["height"], s), np.arange(px % s, tile["width"], s), indexing="ij"
    )
    known_row, known_column = ((offset % (2 * s) == 0) & (level > 0) for offset in (y - py, x - px))
    first, second = ~known_row & known_column, ~known_column
    return np.r_[y[first], y[second]], np.r_[x[first], x[second]], first.sum()


def unpack(data, n, plane_count):
    """Step 2: the residuals of a level, as [planes, n]."""
    data = np.frombuffer(data, np.uint8).astype(int)
    if len(data) == n * plane_count:
        return data.reshape(plane_count, n)
    symbols, escapes, others = np.split(data, [n, len(data) - (plane_count - 3) * n])
    d = (symbols + 112) % 256
    colors = np.stack([d // 25 - 4, d // 5 % 5 - 2, d % 5 - 2])
    colors[:, symbols == 128] = escapes.reshape(3, -1)
    return np.concatenate([colors, others.reshape(-1, n)])


def mean(a, b):
    return (a + b + 1) >> 1


def predict(v, y, x, s, in_first_group):
    """Step 3, for pixels of one row and group. `v` is [planes, height, width]."""
    along, limit = (np.full_like(x, y), v.shape[1]) if in_first_group else (x, v.shape[2])
    has_a, has_b = along - s >= 0, along + s < limit
    before, after = np.where(has_a, along - s, along), np.where(has_b, along + s, along)
    a, b = (v[:, place, x] if in_first_group else v[:, y, place] for place in (before, after))
    between = mean(a, b)
    if not in_first_group and y >= s:
        above = v[:, y - s]
        between += above[:, x] - mean(above[:, before], above[:, after])
        between = between.clip(np.minimum(a, b), np.maximum(a, b))
    return np.select([has_a & has_b, has_a, has_b], [between, a, b], 0)


def decode_levels(tile, plane_count, content_of):
    """Steps 1 to 3, as [planes, height, width]. `content_of(level)` decompresses a level."""
    v = np.zeros((plane_count, tile["height"], tile["width"]), int)
    for level in range(6):
        y, x, first_group = level_pixels(tile, level)
        if len(y) == 0 or plane_count == 0:
            continue
        residuals = unpack(content_of(level), len(y), plane_count)
        # A row of a group depends only on earlier rows and groups, so it is done at once.
        starts = sorted({first_group, *np.flatnonzero(np.diff(y, prepend=-1, append=-1))})
        for i, j in zip(starts, starts[1:]):
            guess = predict(v, y[i], x[i:j], 32 >> level, i < first_group) if level else 0
            v[:, y[i], x[i:j]] = (residuals[:, i:j] + guess) % 256
    return v


def restore_colors(planes):
    """Step 4, on a dict from each plane's number to its values."""
    green_of = {1: 0, 2: 0, 5: 4, 6: 4}
    return {
        p: ((values + planes[green_of[p]] + 128 if p in green_of else values) % 256).astype("u1")
        for p, values in planes.items()
    }


def sum_in_page(values, tile, level):
    """Undoes the prediction of one plane of a tile in a page."""
    if tile["codec"] == LEVELS_CODEC:
        return values.cumsum()
    y, _, first_group = level_pixels(tile, level)
    sums = values.copy()
    for start, end in (0, first_group), (first_group, len(y)):
        if end > start:
            rows = sums[start:end].reshape(len(set(y[start:end])), -1)
            rows[0] = rows[0].cumsum() + (sums[start - 1] if start else 0)
            rows[:] = rows.cumsum(axis=0)
    return sums


class Reader:
    def __init__(self, path):
        self.data = data = Path(path).read_bytes()
        self.header = header = table(data[:40], HEADER)[0]
        require(header["magic"] == b"RAYFEED\x1a", "magic")
        require(header["checksum"] == hash64(data[:32]), "header checksum")
        require(header["version"] == 1 and header["file_bytes"] == len(data), "version or size")
        start = len(data) - 40 * header["section_count"]
        require(header["directory_hash"] == hash64(data[start:]), "directory checksum")
        self.checked = {(0, 40), (start, len(data))}  # the ranges that a checksum has covered

        self.directory = table(data[start:], ENTRY)
        require([entry["type"] for entry in self.directory[:7]] == list(range(7)), "directory")
        unknown = [entry for entry in self.directory if entry["type"] >= KNOWN_SECTIONS]
        require(not any(entry["flags"] & 1 for entry in unknown), "required section")
        self.sections = [self.hashed_chunk(entry) for entry in self.directory]
        images, names, tiles, pages, page_tiles, scene = self.sections[:6]
        self.images, self.tiles = table(images, IMAGE), table(tiles, TILE)
        self.pages, self.page_tiles = table(pages, PAGE), np.frombuffer(page_tiles, "<u4")
        self.scene = table(scene, SCENE)[0]
        self.world, self.floats = (
            table(self.section(7)[:104], WORLD),
            table(self.section(12), FLOATS),
        )
        for image in self.images:
            image["name"] = names[image["name_offset"] : names.index(0, image["name_offset"])]
            image["tiles"] = self.place_tiles(image)

    def section(self, kind):
        """The content of a section; empty if the store has none of this type."""
        types = [entry["type"] for entry in self.directory]
        return self.sections[types.index(kind)] if kind in types else b""

    def place_tiles(self, image):
        """The image's tile entries, each with its number, rectangle, phase, planes and codec."""
        width, height = image["width"], image["height"]
        corners = [(x, y) for y in range(0, height, 256) for x in range(0, width, 256)]
        tiles = self.tiles[image["first_tile"] :][: len(corners)]
        for number, (tile, (x, y)) in enumerate(zip(tiles, corners)):
            tile.update(number=number, width=min(256, width - x), height=min(256, height - y))
            tile["area"] = np.s_[y : y + 256, x : x + 256]
            tile["phase"] = image["pixel_hash"] % 32, image["pixel_hash"] // 32 % 32
            tile["planes"] = [p for p in range(COVERAGE) if image["planes"] >> p & 1]
            tile["codec"] = image["codec"]
        return tiles

    def before_checksum(self, start, end, seed):
        content, checksum = self.data[start : end - 8], self.data[end - 8 : end]
        require(int.from_bytes(checksum, "little") == hash64(content, seed), f"chunk at {start}")
        self.checked.add((start, end))
        return content

    def chunk(self, start, end, seed):
        return zstandard.ZstdDecompressor().decompress(self.before_checksum(start, end, seed))

    def chunk_end(self, start, limit):
        """Where the chunk that begins at `start` ends, which only its zstd frame tells."""
        decompressor = zstandard.ZstdDecompressor().decompressobj()
        try:
            decompressor.decompress(self.data[start:limit])
        except zstandard.ZstdError as error:
            raise ValueError(f"bad chunk at {start}") from error
        return limit - len(decompressor.unused_data) + 8

    def hashed_chunk(self, entry):
        """The content of a section or a page."""
        content = self.chunk(entry["offset"], entry["offset"] + entry["bytes"], entry["hash"])
        require(hash64(content) == entry["hash"], "content hash")
        require(len(content) == entry.get("raw_bytes", len(content)), "content size")
        return content

    def points(self):
        """position, color, track_start and track_image."""
        data, n = self.sections[6], self.scene["point_count"]
        position = np.frombuffer(data, "<f8", 3 * n).reshape(n, 3)
        start = np.frombuffer(data, "<u8", n + 1, 24 * n)
        image = np.frombuffer(data, "<u4", int(start[-1]), 32 * n + 8)
        color = np.frombuffer(data[32 * n + 8 + image.nbytes :], "u1").reshape(n, 3)
        return position, color, start, image

    def tile_chunks(self, tile):
        """The start, end and seed of the mask's chunk, and then of each level's."""
        image, t = self.images[tile["image"]], tile["number"]
        ends = [tile["offset"] + end for end in [0, tile["mask_bytes"], *tile["level_end"]]]
        if tile["codec"] == JPEG_CODEC:
            jpeg_start = ends[2]
            for level in range(6):
                start = ends[level + 1]
                has_chunk = tile["planes"][-1] > 2 and len(level_pixels(tile, level)[0])
                ends[level + 2] = self.chunk_end(start, jpeg_start) if has_chunk else start
        seeds = [image["mask_hash"] + t, *(image["pixel_hash"] + 6 * t + i for i in range(6))]
        return list(zip(ends, ends[1:], seeds))

    def tile_coverage(self, tile):
        """For each pixel, bit 0 if it is usable and bit 1 if it has a ray."""
        if not tile["mask_bytes"]:
            return np.full((tile["height"], tile["width"]), 3, np.uint8)
        data = self.chunk(*self.tile_chunks(tile)[0])
        bits = np.unpackbits(np.frombuffer(data, "u1"), bitorder="little").reshape(2, 256, 256)
        return (bits[0] | bits[1] << 1)[: tile["height"], : tile["width"]]

    def level_planes(self, tile, planes):
        """Decodes the levels, which hold these planes."""
        chunks = self.tile_chunks(tile)[1:]
        v = decode_levels(tile, len(planes), lambda level: self.chunk(*chunks[level]))
        return restore_colors(dict(zip(planes, v)))

    def jpeg_planes(self, tile):
        require(len(set(tile["level_end"][:5])) == 1, "start of a JPEG part")
        start, end = (tile["offset"] + end for end in tile["level_end"][4:])
        seed = self.images[tile["image"]]["pixel_hash"] - 1 - tile["number"]
        part = self.before_checksum(start, end, seed)
        planes = decode_jpeg_part(part, tile["width"], tile["height"])
        require(len(planes) == (3 if 1 in tile["planes"] else 1), "sampling")
        return dict(enumerate(planes.astype("u1")))

    def tile_planes(self, tile):
        """A dict from each plane's number to its [height, width] bytes."""
        require(self.images[tile["image"]]["planes"] < 1 << COVERAGE, "planes")
        if tile["codec"] == LEVELS_CODEC:
            return self.level_planes(tile, tile["planes"])
        require(tile["codec"] == JPEG_CODEC, "codec")
        others = [p for p in tile["planes"] if p > 2]
        return {**self.jpeg_planes(tile), **self.level_planes(tile, others)}

    def pixels(self, index):
        """color [height, width, channels], mask (True where usable), and depth or None."""
        image = self.images[index]
        shape, present = (image["height"], image["width"]), image["tiles"][0]["planes"]
        planes, coverage = np.zeros((*shape, COVERAGE), np.uint8), np.zeros(shape, np.uint8)
        for tile in image["tiles"]:
            coverage[tile["area"]] = self.tile_coverage(tile)
            for p, values in self.tile_planes(tile).items():
                planes[tile["area"]][..., p] = values
        channels = np.array([p for p in (1, 0, 2, 3) if p in present])
        dtype = next(each for each, groups in COLOR_TYPES.items() if groups[0] in present)
        color = planes[..., channels[:, None] + COLOR_TYPES[dtype]].copy().view(dtype)[..., 0]
        depth = None
        if 8 in present:
            depth = planes[..., 8:12].copy().view("<f4" if 11 in present else "<u2")[..., 0]
        return color, coverage == 3, depth

    def page(self, page):
        """For each tile of the page, its index and a dict from each part's number to its bytes."""
        data, used = np.frombuffer(self.hashed_chunk(page), np.uint8).astype(int), 0
        run = {t: {} for t in self.page_tiles[page["first"] :][: page["tile_count"]].tolist()}
        for part in range(COVERAGE + 1):
            for t, parts in run.items():
                tile = self.tiles[t]
                if part in tile["planes"] or (part == COVERAGE and tile["mask_bytes"]):
                    n = len(level_pixels(tile, page["level"])[0])
                    values, used = data[used : used + n], used + n
                    is_plane = part != COVERAGE
                    parts[part] = sum_in_page(values, tile, page["level"]) if is_plane else values
        require(used == len(data), "page size")
        return [(t, restore_colors(parts)) for t, parts in run.items()]

    def verify(self):
        """Checks that pages and counts agree with the tiles, and that no byte goes unchecked."""
        parts = [{**self.tile_planes(t), COVERAGE: self.tile_coverage(t)} for t in self.tiles]
        for tile, whole in zip(self.tiles, parts):
            for level in range(6):
                coverage = whole[COVERAGE][level_pixels(tile, level)[:2]]
                require(tile["usable"][level] == (coverage & 1).sum(), "count of usable pixels")
                require(tile["with_ray"][level] == (coverage >> 1).sum(), "count of rays")
        copied = []
        for page in self.pages:
            for t, copy in self.page(page):
                copied.append((page["level"], t))
                y, x, _ = level_pixels(self.tiles[t], page["level"])
                require(all((parts[t][p][y, x] == copy[p]).all() for p in copy), "page")
        require(sorted(copied) == list(np.ndindex(3, len(self.tiles))), "set of pages")
        starts, ends = zip(*sorted(self.checked))
        require(starts[1:] == ends[:-1], "layout: a gap or an overlap")
