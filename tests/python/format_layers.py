"""Reads a store's layers, as docs/format.md describes them. It uses nothing of rayfeed.

normals = LayerReader("scene.rays").layer(0, "normal")
"""

import numpy as np
from format_reader import PAGE, Reader, decode_levels, level_pixels, record, require, table

LAYER = record("name:S64 type:u4 channels:u4 image_count:u4 first_page:u4")
MAP = record("image:u4 layer:u4 width:u4 height:u4 hash:u8 source_tag:u8 first_slab:u8")
SLAB = record("offset:u8 level_end:6u4")
TYPES = "<f4", "u1", "<u2", "<f2"


def samples_under(length, count):
    """For each of so many pixels, which of `count` samples lies under it."""
    return (np.arange(length) * count + count // 2) // length


def spans(length, count):
    """The samples of each tile, along one axis of its grid."""
    under = samples_under(length, count)
    return [slice(under[at], under[at : at + 256][-1] + 1) for at in range(0, length, 256)]


class LayerReader(Reader):
    def __init__(self, path):
        super().__init__(path)
        self.layers, self.slabs = table(self.section(8), LAYER), table(self.section(10), SLAB)
        self.maps = {(each["image"], each["layer"]): each for each in table(self.section(9), MAP)}
        self.layer_pages = table(self.section(11), PAGE)
        for layer in self.layers:
            layer["plane_count"] = layer["channels"] * np.dtype(TYPES[layer["type"]]).itemsize
            layer["is_narrow"] = layer["plane_count"] <= 32

    def slab_planes(self, entry, number, shape, plane_count):
        slab = self.slabs[entry["first_slab"] + number]
        ends = [slab["offset"] + end for end in [0, *slab["level_end"]]]
        seed = entry["hash"] + 6 * number
        return decode_levels(
            shape, plane_count, lambda level: self.chunk(*ends[level : level + 2], seed + level)
        )

    def map_planes(self, entry):
        """[planes, height, width]"""
        layer, image = self.layers[entry["layer"]], self.images[entry["image"]]
        width, height = entry["width"], entry["height"]
        grid = image if layer["is_narrow"] else entry
        n = min(64, 4 * (65536 // (min(width, 256) * min(height, 256))))
        planes, number = np.zeros((layer["plane_count"], height, width), np.uint8), 0
        for rows in spans(grid["height"], height):
            for columns in spans(grid["width"], width):
                for first in range(0, len(planes), n):
                    part = planes[first : first + n, rows, columns]
                    shape = {**image["tiles"][0], "height": part.shape[1], "width": part.shape[2]}
                    part[:] = self.slab_planes(entry, number, shape, len(part))
                    number += 1
        return planes

    def layer(self, index, name):
        """[height, width, channels], or None if the image lacks the layer."""
        number = [layer["name"].decode() for layer in self.layers].index(name)
        if (index, number) not in self.maps:
            return None
        planes = self.map_planes(self.maps[index, number])
        return np.moveaxis(planes, 0, -1).copy().view(TYPES[self.layers[number]["type"]])

    def expected_page(self, number, page, planes):
        """What a layer's twin of the page must hold, given the planes of all maps."""
        runs = [np.zeros((self.layers[number]["plane_count"], 0), np.uint8)]
        for t in self.page_tiles[page["first"] :][: page["tile_count"]]:
            tile = self.tiles[t]
            if (tile["image"], number) in planes:
                own, image = planes[tile["image"], number], self.images[tile["image"]]
                rows = samples_under(image["height"], own.shape[1])[tile["area"][0]]
                columns = samples_under(image["width"], own.shape[2])[tile["area"][1]]
                y, x, _ = level_pixels(tile, page["level"])
                runs.append(own[:, rows[y], columns[x]])
        return np.concatenate(runs, axis=1).ravel()

    def verify(self):
        planes = {key: self.map_planes(entry) for key, entry in self.maps.items()}
        for number, layer in enumerate(self.layers):
            require(layer["image_count"] == sum(key[1] == number for key in planes), "image count")
            twins = self.layer_pages[layer["first_page"] :] if layer["is_narrow"] else []
            for page, twin in zip(self.pages, twins):
                found = np.frombuffer(self.hashed_chunk(twin), np.uint8).cumsum(dtype=np.uint8)
                require(np.array_equal(found, self.expected_page(number, page, planes)), "page")
        super().verify()
