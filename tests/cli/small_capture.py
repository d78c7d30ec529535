"""Datasets of random pixels and poses in nerfstudio's dialect, whose true rays are known."""

import json
import os
import struct
import zlib
from dataclasses import dataclass, field

import numpy as np

# Keys for a View, for every lens and every way to spell one.
RADIAL = {"k1": 0.1, "k2": -0.02, "k3": 0.003, "p1": 0.001, "p2": -0.002}
LENSES = {
    "pinhole": {},
    "skew": {"skew": 0.7},
    "opencv": RADIAL,
    "rational": RADIAL | {"camera_model": "FULL_OPENCV", "k4": 0.05, "k5": 0.01, "k6": 0.002},
    "polynomial": RADIAL | {"k4": 0.0004},
    "fisheye": RADIAL | {"camera_model": "OPENCV_FISHEYE", "k4": 0.0004},
    "fisheye circle": {"camera_model": "OPENCV_FISHEYE", "fl_x": 5, "fl_y": 5},
    "thin prism": RADIAL | {"camera_model": "THIN_PRISM_FISHEYE", "sx1": 0.002, "sy1": -0.001},
    "fisheye624": {"camera_model": "FISHEYE624", "distortion_params": [i / 999 for i in range(12)]},
    "fov": {"camera_model": "FOV", "omega": 0.9},
    "division": {"camera_model": "DIVISION", "k": -0.1},
    "eucm": {"camera_model": "EUCM", "alpha": 0.6, "beta": 1.1},
    "equirectangular": {"camera_model": "EQUIRECTANGULAR", "fl_x": 20, "fl_y": 20, "skew": 0.3},
}


def write_ply(path, positions, colors):
    header = ["ply", "format ascii 1.0", f"element vertex {len(positions)}"]
    header += [f"property double {axis}" for axis in "xyz"]
    header += [f"property uchar {channel}" for channel in ("red", "green", "blue")]
    rows = [" ".join(map(str, [*p, *c])) for p, c in zip(positions, colors, strict=True)]
    path.write_text("\n".join([*header, "end_header", *rows, ""]))
    return str(path)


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
    mask: np.ndarray | None = None  # True where a pixel is usable
    depth: np.ndarray | None = None  # of uint16 or float32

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

    def write(self, folder, number):
        """Returns its frame, with the keys of its mask and depth."""
        (folder / self.name).parent.mkdir(parents=True, exist_ok=True)
        (folder / self.name).write_bytes(encode_png(self.samples))
        frame = self.frame()
        if self.mask is not None:
            frame["mask_path"] = f"mask{number}.png"
            (folder / frame["mask_path"]).write_bytes(
                encode_png(self.mask[..., None] * np.uint8(255))
            )
        if self.depth is not None and self.depth.dtype == np.uint16:
            frame["depth_file_path"] = f"depth{number}.png"
            (folder / frame["depth_file_path"]).write_bytes(encode_png(self.depth[..., None]))
        elif self.depth is not None:
            frame["depth_file_path"] = f"depth{number}.npy"
            np.save(folder / frame["depth_file_path"], self.depth)
        return frame

    def usable(self):
        return np.ones((self.height, self.width), bool) if self.mask is None else self.mask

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
        frames = [view.write(self.folder, number) for number, view in enumerate(self.views)]
        poses = {"camera_model": "OPENCV", "frames": frames}
        for view in self.views:
            poses.setdefault(f"{view.split}_filenames", []).append(view.name)
        text = json.dumps(poses | top_level_keys, ensure_ascii=False)
        (self.folder / "transforms.json").write_bytes(text.encode(errors="surrogateescape"))

    def pixel_count(self, split="all"):
        return sum(view.width * view.height for view in self.views if split in ("all", view.split))
