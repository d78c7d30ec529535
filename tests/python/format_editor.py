"""Writes a store out again as another writer might: compressed anew, or with later additions."""

import numpy as np
import zstandard
from format_reader import ENTRY, HEADER, IMAGE, PAGE, SCENE, TILE, Reader, hash64


def sealed(data):
    """With the checksum that ends a header, a checkpoint and a saved grid made right."""
    return bytes(data[:-8]) + hash64(bytes(data[:-8])).to_bytes(8, "little")


def chunk_of(content, seed):
    frame = zstandard.ZstdCompressor(level=5).compress(content)
    return frame + hash64(frame, seed).to_bytes(8, "little")


def write_with_directory(path, header, body, directory):
    """`body` starts with room for the header."""
    header["section_count"] = len(directory)
    header["file_bytes"] = len(body) + directory.nbytes
    header["directory_hash"] = hash64(directory.tobytes())
    path.write_bytes(sealed(header.tobytes()) + body[HEADER.itemsize :] + directory.tobytes())
    return path


def with_section(old, kind, content, path):
    """Writes the store of a Reader with other content in one section, and the rest in place."""
    header, start = np.frombuffer(old.data, HEADER, 1), -ENTRY.itemsize * len(old.directory)
    body, directory = old.data[:start], np.frombuffer(old.data[start:], ENTRY).copy()
    chunk, place = chunk_of(content, hash64(content)), list(directory["type"]).index(kind)
    flags = directory["flags"][place]
    directory[place] = kind, flags, len(body), len(chunk), len(content), hash64(content)
    return write_with_directory(path, header.copy(), body + chunk, directory)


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
        offset = len(self.body)
        self.body += chunk_of(content, seed)
        return offset, len(self.body) - offset

    def save(self, path):
        entries = []
        for kind, flags, table in self.sections:
            raw = bytes(table)
            entries.append((kind, flags, *self.add_chunk(raw, hash64(raw)), len(raw), hash64(raw)))
        return write_with_directory(path, self.header, self.body, np.array(entries, ENTRY))
