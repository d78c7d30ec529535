"""Datasets of random pixels and poses in nerfstudio's dialect, whose true rays are known."""

import json
import os
import struct
import zlib
from dataclasses import dataclass, field

import numpy as np


def encode_png(samples):
    """Pillow cannot write 16-bit colour."""
    height, width, channels = samples.shape
    color_type = {1: 0, 2: 4, 3: 2, 4: 6}[channels]
    rows = samples.astype(samples.dtype.newbyteorder(">"))
    chunks = {
        b"IHDR": struct.pack(">IIBB3x", width, height, 8 * samples.itemsize, color_type),
        b"IDAT": zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows), 1),
        b"IEND": b"",
    }
    return b"\x89PNG\r\n\x1a\n" + b"".join(
        struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))
        for kind, data in chunks.items()
    )


@dataclass
class View:
    """One image. Its name seeds its pixels and its pose."""

    name: str
    width: int = 8
    height: int = 6
    channels: int = 3
    bits: int = 8
    split: str = "train"
    keys: dict = field(default_factory=dict)  # more keys for its frame

    def __post_init__(self):
        random = np.random.default_rng(zlib.crc32(os.fsencode(self.name)))
        shape = (self.height, self.width, self.channels)
        self.samples = random.integers(2**self.bits, size=shape, dtype=f"u{self.bits // 8}")
        self.focal = random.uniform(1, 2, 2) * max(self.width, self.height)
        self.center = random.uniform(0.4, 0.6, 2) * (self.width, self.height)
        rotation = np.linalg.qr(random.normal(size=(3, 3)))[0]
        self.transform = np.eye(4)  # camera to world, with OpenGL's axes
        self.transform[:3, :3] = rotation * np.sign(np.linalg.det(rotation))
        self.transform[:3, 3] = random.uniform(-5, 5, 3)

    def frame(self):
        return {
            "file_path": self.name,
            "w": self.width,
            "h": self.height,
            "fl_x": self.focal[0],
            "fl_y": self.focal[1],
            "cx": self.center[0],
            "cy": self.center[1],
            "transform_matrix": self.transform.tolist(),
        } | self.keys

    def rgba(self):
        values = self.samples / (2**self.bits - 1)
        color = values[..., [0, 1, 2] if self.channels >= 3 else [0, 0, 0]]
        alpha = values[..., -1] if self.channels % 2 == 0 else np.ones(values.shape[:2])
        return np.dstack([color, alpha])

    def directions(self, x, y):
        """Of a pinhole camera."""
        plane = (np.stack([x, y], axis=1) + 0.5 - self.center) / self.focal
        world = np.c_[plane[:, 0], -plane[:, 1], -np.ones(len(x))] @ self.transform[:3, :3].T
        return world / np.linalg.norm(world, axis=1, keepdims=True)


class Capture:
    """A dataset and its store. The views are in the store's order, which is by name."""

    def __init__(self, root, views):
        self.folder = root / "dataset"
        self.store = root / "capture.rays"
        self.views = sorted(views, key=lambda view: os.fsencode(view.name))

    def write(self, **top_level_keys):
        self.folder.mkdir()
        poses = {"camera_model": "OPENCV", "frames": [view.frame() for view in self.views]}
        for view in self.views:
            path = self.folder / view.name
            path.parent.mkdir(parents=True, exist_ok=True)
            path.write_bytes(encode_png(view.samples))
            poses.setdefault(f"{view.split}_filenames", []).append(view.name)
        text = json.dumps(poses | top_level_keys, ensure_ascii=False)
        (self.folder / "transforms.json").write_bytes(text.encode(errors="surrogateescape"))

    def pixel_count(self, split="all"):
        return sum(view.width * view.height for view in self.views if split in ("all", view.split))
