"""What the files in tests/golden/2 hold, by formula. Neither they nor the formulas may change.

Run as a program, it writes such files into a new folder.
"""

import sys
from pathlib import Path

import numpy as np
import rayfeed
from golden_files import SPLITS, blocks, noise, open_stream, picture, rough, with_hole
from jpeg_pictures import SUBSAMPLINGS, through_jpeg, write_mixed_store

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
    store = write_mixed_store(folder / "strips.rays", strips("jpeg"))
    for name, (options, place) in CHECKPOINTS_2.items():
        with open_stream(rayfeed.RayStream, store, **options, seed=place["seed"]) as stream:
            stream.seek(place["position"])
            (folder / name).write_bytes(bytes.fromhex(stream.state_dict()["checkpoint"]))
    store.unlink()


if __name__ == "__main__":
    write_all(Path(sys.argv[1]))
