"""Compares a store with the pictures that it was written from, in each way of reading it."""

import numpy as np
import rayfeed
from format_reader import Reader
from golden_files import LENSES, SPLITS, assert_pixels, open_stream


def assert_library_reads(path, pictures):
    store = rayfeed.Store(path)
    store.verify()
    assert len(store) == len(pictures)
    for image, given in zip(store.images, pictures):
        pixels = store.pixels(image.index)
        assert_pixels(pixels, given)
        assert (image.usable_pixels, image.has_mask) == (pixels.mask.sum(), "mask" in given)
        assert image.codec == ("jpeg" if "jpeg" in given else "levels")
        assert image.depth_scale == given.get("depth_scale", 0)
        for field in "name", "camera", "split", "near", "far", "time":
            assert getattr(image, field) == given.get(field)


def assert_reader_reads(path, pictures):
    """The independent reader, that is."""
    store = Reader(path)
    store.verify()
    assert len(store.images) == len(pictures)
    for index, (image, given) in enumerate(zip(store.images, pictures)):
        assert_pixels(store.pixels(index), given)
        camera = given["camera"]
        expected = {
            **vars(camera),
            "lens": list(LENSES).index(camera.lens),
            "distortion": [*camera.distortion, *[0] * 16][:16],
            "camera_to_world": camera.camera_to_world[:3].tolist(),
            "name": given["name"].encode(),
            "split": SPLITS.index(given["split"]),
            "flags": int("time" in given),
            "codec": 2 if "jpeg" in given else 1,
            **{name: given.get(name, 0) for name in ("depth_scale", "near", "far", "time")},
        }
        assert {name: image[name] for name in expected} == expected


def assert_epoch_has(path, pictures):
    """Unlike the other calls, a stream takes the coarse levels from the pages."""
    store, fields = rayfeed.Store(path), ["image", "pixel", "color", "alpha", "depth"]
    with open_stream(rayfeed.RayStream, store, split="all", fields=fields) as stream:
        rays = stream.next(store.usable_pixels)
    for index, given in enumerate(pictures):
        rows = rays.image == index
        x, y = rays.pixel[rows].T
        times = np.zeros(given["color"].shape[:2], int)
        np.add.at(times, (y, x), 1)
        assert np.array_equal(times, store.pixels(index).mask)

        samples = given["color"][y, x] / np.iinfo(given["color"].dtype).max
        channels = samples.shape[1]
        depth = given["depth"][y, x] * given["depth_scale"] if "depth" in given else 0
        assert np.allclose(rays.color[rows], samples[:, : 3 if channels > 2 else 1], 0, 1e-6)
        assert np.allclose(rays.alpha[rows], 1 if channels % 2 else samples[:, -1], 0, 1e-6)
        assert np.allclose(rays.depth[rows], depth, 1e-6, 0)
