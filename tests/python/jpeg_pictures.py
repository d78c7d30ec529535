"""Pictures as in golden_files.py, whose colours go through a JPEG file that Pillow makes."""

import io

import numpy as np
import pytest
import rayfeed

SUBSAMPLINGS = "4:4:4", "4:2:2", "4:2:0"


def through_jpeg(arguments, **options):
    """`options` are those of Pillow's JPEG writer."""
    return {**arguments, "jpeg": options, "name": arguments["name"].replace(".png", ".jpg")}


def split_alpha(color):
    """Grey or RGB, and alpha with one channel or none."""
    return np.split(color, [3 if color.shape[2] > 2 else 1], axis=2)


def pillow():
    return pytest.importorskip("PIL.Image")


def jpeg_file(arguments):
    samples, file = split_alpha(arguments["color"])[0], io.BytesIO()
    image = pillow().fromarray(samples if samples.shape[2] == 3 else samples[..., 0])
    image.save(file, "JPEG", **arguments["jpeg"])
    return file.getvalue()


def with_colors(arguments, colors):
    """The picture with other grey or RGB samples, and the same alpha."""
    return {**arguments, "color": np.dstack([colors, split_alpha(arguments["color"])[1]])}


def as_pillow_decodes(arguments):
    if "jpeg" not in arguments:
        return arguments
    return with_colors(arguments, pillow().open(io.BytesIO(jpeg_file(arguments))))


def add_picture(writer, arguments):
    if "jpeg" not in arguments:
        writer.add(**arguments)
        return
    rest = {key: arguments[key] for key in arguments.keys() - {"color", "jpeg"}}
    alpha = split_alpha(arguments["color"])[1]
    writer.add_jpeg(jpeg_file(arguments), alpha=alpha[..., 0] if alpha.size else None, **rest)


def write_mixed_store(path, pictures):
    with rayfeed.Writer(path) as writer:
        for arguments in pictures:
            add_picture(writer, arguments)
    return path
