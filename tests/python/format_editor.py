"""Writes a store out again as another writer might: compressed anew, or with later additions."""

import numpy as np
import zstandard
from format_reader import ENTRY, HEADER, IMAGE, PAGE, SCENE, TILE, Reader, hash64


def sealed(data):
    """With the checksum that ends a header, a checkpoint and a saved grid made right."""
    return bytes(data[:-8]) + hash64(bytes(data[:-8])).to_bytes(8, "little")


class Editor:
    """Holds every tile and page at another level of zstd. Change the tables, then save()."""

    def __init__(self, path):
        old = Reader(path)
        self.body = bytearray(HEADER.itemsize)
        self.header = np.frombuffer(old.data, HEADER, 1).copy()
        types = IMAGE, "u1", TILE, PAGE, "<u4", SCENE, "u1"
        tables = [np.frombuffer(raw, dtype).copy() for raw, dtype in zip(old.sections, types)]
        self.images, _, self.tiles, self.pages, self.page_tiles, self.scene, _ = tables
        self.sections = [(kind, 1, table) for kind, table in enumerate(tables)]  # 1: the flags

        for entry, tile in zip(self.tiles, old.tiles):
            entry["offset"], ends = len(self.body), []
            for start, end, seed in old.tile_chunks(tile):
                if end > start:
                    self.add_chunk(old.chunk(start, end, seed), seed)
                ends.append(len(self.body) - entry["offset"])
            entry["mask_bytes"], entry["level_end"] = ends[0], ends[1:]
        for entry, page in zip(self.pages, old.pages):
            entry["offset"], entry["bytes"] = self.add_chunk(old.hashed_chunk(page), page["hash"])

    def add_chunk(self, content, seed):
        """Returns its offset and length."""
        offset, frame = len(self.body), zstandard.ZstdCompressor(level=5).compress(content)
        self.body += frame + hash64(frame, seed).to_bytes(8, "little")
        return offset, len(self.body) - offset

    def save(self, path):
        entries = []
        for kind, flags, table in self.sections:
            raw = bytes(table)
            entries.append((kind, flags, *self.add_chunk(raw, hash64(raw)), len(raw), hash64(raw)))
        directory = np.array(entries, ENTRY).tobytes()
        self.header["section_count"] = len(entries)
        self.header["file_bytes"] = len(self.body) + len(directory)
        self.header["directory_hash"] = hash64(directory)
        path.write_bytes(sealed(self.header.tobytes()) + self.body[HEADER.itemsize :] + directory)
        return path
