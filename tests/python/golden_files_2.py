"""What the files in tests/golden/2 hold, by formula. Neither they nor the formulas may change.

Run as a program, it writes such files into a new folder.
"""

import sys
import warnings
from pathlib import Path

import numpy as np
import rayfeed
from golden_files import SPLITS, blocks, noise, open_stream, picture, rough, with_hole
from jpeg_pictures import SUBSAMPLINGS, add_picture, through_jpeg, write_mixed_store

GOLDEN_2 = Path(__file__).resolve().parents[1] / "golden" / "2"


def ramps(shape, key):
    """Cheap to store, yet no two neighbours are equal, so a wrong rim would show."""
    y, x, channel = np.indices(shape)
    return abs(((2 + channel) * x + (4 - channel) * y + 50 * key) % 510 - 255)


def jpeg_kinds():
    """Every sampling, at sizes that end within a block, cross tiles, or are very narrow."""
    pictures = [picture(0, 21, 17, rough, 4, "u2")]
    for channels, options in [(1, {})] + [(3, {"subsampling": s}) for s in SUBSAMPLINGS]:
        for width, height, pattern, has_alpha, depth, quality, progressive in [
            (1, 1, noise, False, None, 75, False),
            (4, 19, noise, False, "u2", 90, False),
            (5, 3, noise, True, None, 90, True),
            (17, 13, noise, False, None, 100, False),
            (45, 35, rough, False, None, 20, True),
            (259, 9, ramps, True, "f4", 60, False),
            (7, 261, ramps, False, None, 60, True),
        ]:
            i = len(pictures)
            arguments = picture(i, width, height, pattern, channels + has_alpha, "u1", depth)
            arguments["split"] = SPLITS[i % 5 % 3]
            arguments = with_hole(arguments) if i % 3 == 0 and height > 2 else arguments
            pictures.append(
                through_jpeg(arguments, quality=quality, progressive=progressive, **options)
            )
    four_tiles = with_hole(picture(29, 275, 263, ramps))
    return [*pictures, through_jpeg(four_tiles, quality=30), picture(30, 300, 5, blocks)]


def of_any_bits(shape, key, dtype):
    """Slopes with noise in every byte. As floats, some are NaN or infinite."""
    height, width, channels = shape
    values = rough((height, width, channels * np.dtype(dtype).itemsize), key)
    return (values % 256).astype("u1").view(dtype)


# By name: the type, the channels, and by what the image's width and height are divided.
LAYERS = {
    "normal": ("u1", 3, 1, 1),
    "label": ("u2", 1, 1, 1),
    "mono_depth": ("f4", 1, 3.3, 1.5),
    "flow": ("f2", 3, 1, 2),
    "feature": ("f2", 35, 9, 4),
    "wide": ("u1", 33, 1, 1),
}
WORLD = {"orientation": "vertical", "to_original": [[0, 2, 0, 1], [2, 0, 0, -3], [0, 0, -2, 0.5]]}


def layered():
    """Every type of layer and of float colour, on images that cross tiles, and beside a JPEG."""
    pictures = [
        through_jpeg(picture(0, 259, 5, ramps), quality=60),
        with_hole(picture(1, 6, 258, blocks, 4, "u2", "f4")),
        *(picture(i, 13 + i, 9, noise, 1 + i % 4) for i in range(2, 10)),
    ]
    for i, given in enumerate(pictures[2:], 2):
        given["color"] = of_any_bits(given["color"].shape, i, "f2" if i < 6 else "f4")
        given["premultiplied"] = i in (3, 9)
    for i, given in enumerate(pictures[:4]):
        height, width = given["color"].shape[:2]
        given["stretch_layers"] = True
        given["layers"] = {
            name: of_any_bits((int(height / down), max(int(width / across), 1), channels), i, dtype)
            for name, (dtype, channels, across, down) in LAYERS.items()
            if (name, i) != ("label", 1) and (name != "wide" or i == 2)
        }
    return pictures


def write_layered(path):
    with rayfeed.Writer(path) as writer, warnings.catch_warnings():
        warnings.filterwarnings("ignore", ".*NaN or infinity")
        for given in layered():
            add_picture(writer, given)
        writer.set_scene(**WORLD)


def steps(shape, key):
    """Flat within each block, so that a grey JPEG file of quality 100 holds it exactly."""
    return np.indices(shape)[1] // 8 + 29 * key


def strips(codec):
    """Enough tiles for two windows of order 2, and a mask that empties some.

    A checkpoint names pixels and not bytes, so their store is written anew and is no golden file.
    """
    pictures = [picture(i, 60_000 + i, 4 + i % 2, steps, 1) for i in range(10)]
    pictures[3]["mask"] = np.indices((5, 60_003))[1] % 3000 < 2000
    return [through_jpeg(each, quality=100) for each in pictures] if codec == "jpeg" else pictures


# Streams of the strips: their options, and the rest of what the checkpoint holds.
CHECKPOINTS_2 = {
    "rays.checkpoint": ({"budget": "2M"}, {"seed": 2**63 + 8, "position": 2**40 + 99}),
    "patches.checkpoint": ({"patch_size": 2, "budget": "2M"}, {"seed": 9, "position": 4 * 300_000}),
}


def write_all(folder):
    folder.mkdir(parents=True)
    write_mixed_store(folder / "jpeg.rays", jpeg_kinds())
    write_layered(folder / "layers.rays")
    store = write_mixed_store(folder / "strips.rays", strips("jpeg"))
    for name, (options, place) in CHECKPOINTS_2.items():
        with open_stream(rayfeed.RayStream, store, **options, seed=place["seed"]) as stream:
            stream.seek(place["position"])
            (folder / name).write_bytes(bytes.fromhex(stream.state_dict()["checkpoint"]))
    store.unlink()


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
