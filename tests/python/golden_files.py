"""What the files in tests/golden/1 hold, by formula. Neither they nor the formulas may change.

Run as a program, it writes such files into a new folder.
"""

import sys
from itertools import product
from pathlib import Path

import numpy as np
import rayfeed

GOLDEN = Path(__file__).resolve().parents[1] / "golden" / "1"
ON_CPU = {"device": "cpu", "arrays": "numpy"}

# In the order of their numbers in the format.
SPLITS = "train", "val", "test"
LENSES = {
    "pinhole": (),
    "opencv": (0.1, -0.03, 0.01, -0.02, 0.04, 0.05, -0.06, 0.07),
    "polynomial": (0.1, -0.05, 0.08, 0.2, 0.01, -0.02),
    "fisheye": (0.1, -0.05, 0.08, 0.2, 0.01, -0.02, 0.03, -0.04),
    "fisheye624": (0.1, -0.05, 0.08, 0.2, -0.1, 0.3, 0.01, -0.02, 0.03, -0.04, 0.05, -0.015),
    "fov": (0.9,),
    "division": (-0.2,),
    "eucm": (0.6, 1.1),
    "equirectangular": (),
}


def noise(shape, key):
    """16 bits for each element, whatever the release of NumPy."""
    h = (np.arange(np.prod(shape), dtype=np.uint32) + 7919 * key) * np.uint32(0x9E3779B1)
    h = (h ^ h >> 15) * np.uint32(0x85EBCA6B)
    return (h >> 16).astype(np.int64).reshape(shape)


def rough(shape, key):
    """A slope that wraps, with small noise and outliers: its levels are packed, with escapes."""
    y, x, channel = np.indices(shape)
    outliers = noise(shape, key) * (noise((*shape[:2], 1), key + 1) % 32 == 0)
    return 3 * x + 2 * y + 40 * channel + 200 + noise(shape, key + 2) % 3 + outliers


def blocks(shape, key):
    """Nearly free to store."""
    y, x, channel = np.indices(shape)
    return 771 * (x // 250) + 1799 * (y // 250) + 10283 * channel + key


def picture(index, width, height, pattern, channels=3, dtype="u1", depth=None, lens="pinhole"):
    """The arguments of Writer.add."""
    axes = np.roll([[0.6, -0.8, 0], [0.8, 0.6, 0], [0, 0, 1]], index, axis=0)
    pose = np.c_[axes, [index, -0.5, 2 - index / 4]]
    side = max(width, height)
    intrinsics = 0.75 * side, 0.875 * side, width / 2 + 0.25, height / 2 - 0.125
    camera = rayfeed.Camera(width, height, *intrinsics, pose, lens, LENSES[lens], index % 2 / 4)
    color = pattern((height, width, channels), index).astype(dtype)
    arguments = {"color": color, "camera": camera, "name": f"caméra/{index}.png", "split": "train"}
    if depth:
        samples = pattern((height, width, 1), index + 100)[..., 0]
        arguments["depth"] = (samples / 8 if depth == "f4" else samples).astype(depth)
        arguments["depth_scale"] = 0.001 * (index + 1)
    return arguments


def with_hole(arguments):
    y, x = np.indices(arguments["color"].shape[:2])
    middle = x.shape[1] // 2
    return {**arguments, "mask": (abs(x - middle) > middle // 3) | (y < 2) | (y > 255)}


def kinds():
    """Every kind of pixel, lens and split, and sizes at which levels are empty."""
    pictures = []
    for i, kind in enumerate(product((1, 2, 3, 4), ("u1", "u2"), (None, "u2", "f4"))):
        pattern, lens = (rough if i % 3 != i // 6 % 3 else noise), list(LENSES)[i % len(LENSES)]
        arguments = picture(i, 13 + i % 5, 9 + i % 4, pattern, *kind, lens)
        arguments["split"] = SPLITS[i // 2 % 3]
        if i % 5 == 0:
            arguments.update(near=0.5, far=10.0 + i, time=i / 8)
        pictures.append(with_hole(arguments) if i % 4 == 1 else arguments)
    return [
        *pictures,
        picture(24, 1, 1, noise),
        picture(25, 1, 70, rough),
        picture(26, 291, 1, rough),
        picture(27, 70, 67, rough),
        with_hole(picture(28, 259, 257, blocks, 4, "u2", "f4")),
    ]


def tiles():
    """Enough pixels for a small budget to slice, and enough tiles for several pages."""
    round_image = with_hole(picture(1, 300, 270, blocks))
    round_image["camera"] = rayfeed.Camera(300, 270, 50, 50, 150, 135, lens="fisheye")
    return [
        picture(0, 600, 520, blocks),
        round_image,
        {**picture(2, 257, 40, blocks, 1), "split": "val"},
        picture(3, 16500, 40, blocks, 1),
        with_hole(picture(4, 513, 300, blocks, 4)),
        {**picture(5, 90, 300, blocks), "split": "test"},
        picture(6, 33, 47, blocks),
    ]


def assert_pixels(pixels, arguments):
    """Compares color, mask and depth with what was written."""
    camera = arguments["camera"]
    y, x = np.indices((camera.height, camera.width)) + 0.5
    # Only a fisheye without distortion is given a view so wide that pixels have no ray.
    has_ray = np.hypot((x - camera.cx) / camera.fx, (y - camera.cy) / camera.fy) <= np.pi
    expected = arguments["color"], arguments.get("mask", True) & has_ray, arguments.get("depth")
    for got, wanted in zip(map(np.asarray, pixels), map(np.asarray, expected)):
        assert got.dtype == wanted.dtype, arguments["name"]
        assert np.array_equal(got, wanted), arguments["name"]


STORES = {"kinds.rays": kinds, "tiles.rays": tiles}

# Of kinds.rays; tiles.rays has neither.
SCENE = {"bounds": [[-1, -2, -3], [4, 5, 6.5]], "background": (1, 0.5, 0.25), "source": "formula"}
POINTS = (
    noise((5, 3), 1) / 64 - 500,
    noise((5, 3), 2) % 256,
    [0, 2, 2, 5, 6, 7],
    [0, 28, 3, 4, 5, 17, 0],
)


def write_store(path, pictures, scene=False):
    with rayfeed.Writer(path) as writer:
        for arguments in pictures:
            writer.add(**arguments)
        if scene:
            writer.set_scene(**SCENE)
            writer.set_points(*POINTS)
    return path


# Streams of tiles.rays: the class, its options, and the rest of what the checkpoint holds.
CHECKPOINTS = {
    "rays.checkpoint": (
        rayfeed.RayStream,
        {"rank": 1, "world_size": 2, "budget": "2M"},
        {"seed": 2**63 + 5, "position": 2**40 + 77},
    ),
    "patches.checkpoint": (
        rayfeed.RayStream,
        {"patch_size": 4, "images": [4, 1], "disregard_mask": True, "budget": "2M"},
        {"seed": 6, "position": 16 * 20000},
    ),
    "views.checkpoint": (
        rayfeed.ViewStream,
        {"crop": (24, 16), "split": "all", "budget": "16M"},
        {"seed": 7, "position": 12},
    ),
}


def open_stream(kind, store, **options):
    """Alone in its world unless told otherwise, whatever launcher the tests run under."""
    fields = ["image", "pixel"] if kind is rayfeed.RayStream else ["pixel"]
    return kind(store, **{**ON_CPU, "fields": fields, "rank": 0, "world_size": 1, **options})


def restore(stream, checkpoint):
    """The seed of the state is for marching; the order's own is in the checkpoint."""
    stream.load_state_dict({"checkpoint": checkpoint.hex(), "seed": 0})
    return stream


GRID = {"box": [-1, -2, -3, 1, 2.5, 4], "resolution": (5, 9, 6), "levels": 2}
GRID_SHAPE = 2, 5, 9, 6
GRIDS = {"values.grid": False, "bits.grid": True}  # and whether each is bits_only


def grid_cells(bits_only):
    """The arguments of assign. Values are -1 for an unseen cell, and two are invalid."""
    values = np.where(noise(GRID_SHAPE, 3) % 5, noise(GRID_SHAPE, 4) / 256, -1).astype(np.float32)
    values[0, 0, 0, 1] = values[1, 4, 8, 5] = np.nan
    return (noise(GRID_SHAPE, 5) % 3 == 0) & (values != -1), None if bits_only else values


def saved_grid(bits_only):
    grid = rayfeed.OccupancyGrid(**GRID, bits_only=bits_only, **ON_CPU)
    grid.assign(*grid_cells(bits_only))
    return grid.state_dict()["grid"].tobytes()


def write_all(folder):
    folder.mkdir(parents=True)
    for name, pictures in STORES.items():
        write_store(folder / name, pictures(), scene=pictures is kinds)
    for name, (kind, options, place) in CHECKPOINTS.items():
        with open_stream(kind, folder / "tiles.rays", **options, seed=place["seed"]) as stream:
            stream.seek(place["position"])
            (folder / name).write_bytes(bytes.fromhex(stream.state_dict()["checkpoint"]))
    for name, bits_only in GRIDS.items():
        (folder / name).write_bytes(saved_grid(bits_only))


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
