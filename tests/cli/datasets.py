"""Writes small datasets for tests, and reads them back independently of rayfeed."""

import json
import os
import re
import struct
import zlib
from dataclasses import dataclass, field

import numpy as np
from PIL import Image

GL_TO_CV = np.diag([1.0, -1.0, -1.0, 1.0])

COLMAP_LENSES = [
    "SIMPLE_PINHOLE", "PINHOLE", "SIMPLE_RADIAL", "RADIAL", "OPENCV", "OPENCV_FISHEYE",
    "FULL_OPENCV", "FOV", "SIMPLE_RADIAL_FISHEYE", "RADIAL_FISHEYE", "THIN_PRISM_FISHEYE",
    "RAD_TAN_THIN_PRISM_FISHEYE", "SIMPLE_DIVISION", "DIVISION", "SIMPLE_FISHEYE", "FISHEYE",
    "EUCM", "EQUIRECTANGULAR",
]  # fmt: skip
COLMAP_LENS_IDS = {name: number for number, name in enumerate(COLMAP_LENSES)}


def noise(width, height, channels=3, dtype=np.uint8, seed=0):
    rng = np.random.default_rng(seed)
    return rng.integers(0, np.iinfo(dtype).max, (height, width, channels), dtype, endpoint=True)


def png_chunk(kind, data):
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def png_bytes(pixels, interlaced=False, extra_chunks=b"", claimed_size=None):
    """Any layout of 8 or 16 bits, which is more than Pillow can write."""
    height, width, channels = pixels.shape
    adam7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]
    passes = [*adam7, (0, 1, 1, 2)] if interlaced else [(0, 0, 1, 1)]
    big_endian = pixels.astype(pixels.dtype.newbyteorder(">"))
    rows = [row for x, y, dx, dy in passes for row in big_endian[y::dy, x::dx] if row.size]
    color_type = {1: 0, 2: 4, 3: 2, 4: 6}[channels]
    size = claimed_size or (width, height)
    header = struct.pack(">IIBBBBB", *size, 8 * pixels.itemsize, color_type, 0, 0, interlaced)
    return (
        b"\x89PNG\r\n\x1a\n"
        + png_chunk(b"IHDR", header)
        + extra_chunks
        + png_chunk(b"IDAT", zlib.compress(b"".join(b"\0" + row.tobytes() for row in rows)))
        + png_chunk(b"IEND", b"")
    )


def random_mask(width=24, height=16, seed=0):
    return noise(width, height, 1, seed=seed)[..., 0] > 100


def write_mask(path, mask):
    write_file(path, png_bytes(255 * mask.astype(np.uint8)[..., None]))


def write_file(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(data.encode() if isinstance(data, str) else data)


def as_rgba(pixels):
    """Samples of any layout as `rayfeed sample` gives them: four channels from 0 to 1."""
    values = np.atleast_3d(pixels) / np.iinfo(pixels.dtype).max
    channels = values.shape[2]
    rgba = np.ones((*values.shape[:2], 4))
    rgba[..., :3] = values[..., : 3 if channels >= 3 else 1]
    if channels % 2 == 0:
        rgba[..., 3] = values[..., -1]
    return rgba


def read_rgba(path):
    with Image.open(path) as image:
        return as_rgba(np.asarray(image.convert("RGBA")))


def rotation_of(quaternion):
    """By Rodrigues' formula, which is not how packimages does it."""
    w, x, y, z = np.asarray(quaternion) / np.linalg.norm(quaternion)
    cross = np.array([[0, -z, y], [z, 0, -x], [-y, x, 0]])
    return np.eye(3) + 2 * w * cross + 2 * cross @ cross


@dataclass
class View:
    """An image with its camera. The pose is COLMAP's: world to camera, in OpenCV's axes."""

    name: str
    pixels: np.ndarray
    quaternion: np.ndarray
    translation: np.ndarray
    fx: float
    fy: float
    cx: float
    cy: float
    multiplying: tuple = ()  # radial terms
    dividing: tuple = ()
    tangential: tuple = (0.0, 0.0)
    width: int = field(init=False)
    height: int = field(init=False)

    def __post_init__(self):
        self.height, self.width = self.pixels.shape[:2]

    @property
    def camera_to_world(self):
        world_to_camera = np.eye(4)
        world_to_camera[:3] = np.c_[rotation_of(self.quaternion), self.translation]
        return np.linalg.inv(world_to_camera)

    def project(self, points):
        local = points @ rotation_of(self.quaternion).T + self.translation
        assert (local[:, 2] > 0).all()
        u, v = (local[:, :2] / local[:, 2:]).T
        s = u * u + v * v
        polyval = np.polynomial.polynomial.polyval
        radial = polyval(s, (1, *self.multiplying)) / polyval(s, (1, *self.dividing))
        p1, p2 = self.tangential
        x = u * radial + 2 * p1 * u * v + p2 * (s + 2 * u * u)
        y = v * radial + 2 * p2 * u * v + p1 * (s + 2 * v * v)
        return np.c_[self.fx * x + self.cx, self.fy * y + self.cy]


def make_view(name, width=24, height=16, seed=None, **camera):
    """A view of noise that faces the origin. By default its lens is a centred pinhole."""
    seed = zlib.crc32(name.encode()) if seed is None else seed
    rng = np.random.default_rng(seed)
    quaternion = rng.normal(size=4)
    defaults = {"fx": 30.0, "fy": 30.0, "cx": width / 2, "cy": height / 2}
    return View(
        name,
        noise(width, height, seed=seed),
        quaternion / np.linalg.norm(quaternion),
        rng.uniform([-0.5, -0.5, 3], [0.5, 0.5, 5]),
        **(defaults | camera),
    )


def make_views(count, pattern="images/{}.png", **camera):
    return [make_view(pattern.format(i), **camera) for i in range(count)]


def write_images(folder, views):
    for view in views:
        write_file(folder / view.name, png_bytes(view.pixels))


def frame_of(view, **keys):
    matrix = view.camera_to_world @ GL_TO_CV
    return {"file_path": view.name, "transform_matrix": matrix.tolist(), **keys}


def intrinsics_of(view):
    names = ("w", "h", "fl_x", "fl_y", "cx", "cy")
    values = (view.width, view.height, view.fx, view.fy, view.cx, view.cy)
    return dict(zip(names, values, strict=True))


def write_json(path, frames, **keys):
    write_file(path, json.dumps({**keys, "frames": frames}, indent=2))


def write_transforms(folder, views, **keys):
    """The images, and a transforms.json with the first view's intrinsics for all."""
    write_images(folder, views)
    frames = [frame_of(view) for view in views]
    write_json(folder / "transforms.json", frames, **(intrinsics_of(views[0]) | keys))


def write_transforms_for_files(folder, paths):
    """A transforms.json that gives arbitrary cameras to images that exist already, in order."""
    frames = [frame_of(make_view(str(path), seed=i)) for i, path in enumerate(paths)]
    write_json(folder / "transforms.json", frames, camera_angle_x=0.8)


def colmap_parameters(view, lens):
    k = (*view.multiplying, 0.0, 0.0, 0.0)
    focal = [view.fx] if lens.startswith("SIMPLE") or lens == "RADIAL" else [view.fx, view.fy]
    distortion = {
        "SIMPLE_RADIAL": k[:1],
        "RADIAL": k[:2],
        "OPENCV": (*k[:2], *view.tangential),
        "FULL_OPENCV": (*k[:2], *view.tangential, k[2], *view.dividing),
    }
    return [*focal, view.cx, view.cy, *distortion.get(lens, ())]


def colmap_id(index):
    """Ids that fall as the index rises, with gaps."""
    return 1000 - 3 * index


def write_colmap(folder, views, binary, lenses=None, points=(), lens_parameters=None):
    """A model with a camera for each view. A point is (position, colour, indices of views).

    `lens_parameters` has a list for each view, to replace its own intrinsics.
    """
    cameras, images, cloud = [], [], []
    for index, view in enumerate(views):
        lens = lenses[index] if lenses else "PINHOLE"
        parameters = lens_parameters[index] if lens_parameters else colmap_parameters(view, lens)
        size = (view.width, view.height)
        pose = (*view.quaternion, *view.translation)
        keypoints = [(1.5, 2.5, -1)] * (index % 4)
        image_id, camera_id = colmap_id(index), colmap_id(index) + 1
        if binary:
            layout = f"<IiQQ{len(parameters)}d"
            cameras.append(
                struct.pack(layout, camera_id, COLMAP_LENS_IDS[lens], *size, *parameters)
            )
            images.append(
                struct.pack("<I7dI", image_id, *pose, camera_id)
                + view.name.encode()
                + struct.pack("<xQ", len(keypoints))
                + b"".join(struct.pack("<ddq", *keypoint) for keypoint in keypoints)
            )
        else:
            cameras.append(text_line(camera_id, lens, *size, *parameters))
            images.append(
                text_line(image_id, *pose, camera_id, view.name) + text_line(*sum(keypoints, ()))
            )
    for point_id, (position, color, seen_by) in enumerate(points):
        track = [number for index in seen_by for number in (colmap_id(index), 0)]
        fields = (point_id, *position, *color, 0.5)
        if binary:
            cloud.append(struct.pack(f"<Q3d3BdQ{len(track)}I", *fields, len(seen_by), *track))
        else:
            cloud.append(text_line(*fields, *track))
    for stem, records in {"cameras": cameras, "images": images, "points3D": cloud}.items():
        if binary:
            write_file(folder / f"{stem}.bin", struct.pack("<Q", len(records)) + b"".join(records))
        else:
            write_file(folder / f"{stem}.txt", f"# {stem}\n" + "".join(records))


def text_line(*fields):
    return " ".join(map(str, fields)) + "\n"


def with_asan_option(option):
    """The environment for a program that needs this option if it was built with that sanitizer."""
    return os.environ | {"ASAN_OPTIONS": f"{os.environ.get('ASAN_OPTIONS', '')}:{option}"}


class Packer:
    """Packs datasets into one store, and reads it through the `rayfeed` command."""

    def __init__(self, run, scratch):
        self.run = run
        self.scratch = scratch
        self.store = scratch / "packed.rays"

    def pack(self, dataset, *options, **keywords):
        return self.run("packimages", dataset, "-o", self.store, *options, **keywords)

    def bytes_of(self, dataset, *options):
        self.pack(dataset, *options)
        return self.store.read_bytes()

    def estimate(self, dataset, *options):
        """The store's bytes, according to a dry run."""
        summary = self.pack(dataset, "--dry-run", *options).stdout
        number, unit = re.search(r"size +([\d.]+) (\w)", summary).groups()
        return float(number) * 1024 ** "BKMG".index(unit)

    def refusal(self, dataset, *options):
        """The message of a pack that fails and leaves no store."""
        result = self.pack(dataset, *options, status=1)
        assert result.stdout == ""
        assert not self.store.exists()
        return result.stderr

    def info(self):
        return json.loads(self.run("rayfeed", "info", self.store, "--json").stdout)

    def column(self, key):
        return [image.get(key) for image in self.info()["images"]]

    def points(self):
        """In the form that write_colmap takes."""
        lines = self.run("../tests/print_points", self.store).stdout.splitlines()
        rows = [[*map(float, line.split())] for line in lines]
        return [(row[:3], row[3:6], row[6:]) for row in rows]

    def rays(self, count=None, device="cpu", depth=False):
        """So many rays of all splits; by default one epoch."""
        path = self.scratch / "rays.npy"
        count = count or self.info()["usable_pixels"]
        options = ("-n", count, "-o", path, "--split", "all", "--device", device)
        self.run("rayfeed", "sample", self.store, *options, *["--depth"] * depth)
        return np.load(path)

    def usable(self):
        """For each image, where its pixels are streamed."""
        rays = self.rays()
        planes = [np.zeros((i["height"], i["width"]), bool) for i in self.info()["images"]]
        for index, plane in enumerate(planes):
            own = rays[rays["image"] == index]
            plane[own["y"], own["x"]] = True
        return planes

    def assert_pixels(self, expected):
        """The store's images have exactly these RGBA values."""
        rays = self.rays()
        assert len(self.column("name")) == len(expected)
        for index, rgba in enumerate(expected):
            own = rays[rays["image"] == index]
            actual = np.full(rgba.shape, np.nan)
            actual[own["y"], own["x"]] = own["rgba"]
            np.testing.assert_allclose(actual, rgba, rtol=0, atol=1e-6, err_msg=f"image {index}")

    def assert_views(self, views):
        """The store holds these views, in this order."""
        assert self.column("name") == [view.name for view in views]
        self.assert_pixels([as_rgba(view.pixels) for view in views])
        assert_rays_project_back(self.rays(), views)


def assert_rays_project_back(rays, views):
    for index, view in enumerate(views):
        own = rays[rays["image"] == index]
        position = view.camera_to_world[:3, 3]
        assert len(own) > 0
        assert np.abs(own["origin"] - position).max() < 1e-5
        landed = view.project(position + own["direction"].astype(np.float64))
        assert np.abs(landed - np.c_[own["x"], own["y"]] - 0.5).max() < 0.01, view.name
