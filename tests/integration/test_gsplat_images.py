"""The sizes, pixels and K of gsplat's own loader, which are those of Pillow and OpenCV."""

from itertools import islice

import cv2
import numpy as np
import pytest
import rayfeed
import torch
from PIL import Image
from rayfeed.gsplat import Dataset, Loader, Parser

# No factor divides both. At 2, 101 rounds down and 75 up, as Python rounds halves to even.
WIDTH, HEIGHT, COUNT = 101, 75, 4
K = np.array([[70.3, 0, 52.2], [0, 68.1, 35.4], [0, 0, 1]])
BARREL, PINCUSHION = (-0.2, 0.05, 0.004, -0.003), (0.09, -0.02, 0, 0)
FISHEYE = (0.2, -0.04, 0.01, -0.002)


def noise(index, size=(WIDTH, HEIGHT), channels=3):
    return np.random.default_rng(index).integers(0, 256, (*size[::-1], channels), np.uint8)


def write(path, images, K=K, **lens):
    with rayfeed.Writer(path / "a.rays") as writer:
        for index, image in enumerate(images):
            camera = rayfeed.Camera.from_matrix(K, np.eye(4), *image.shape[1::-1], **lens)
            writer.add(image, camera, name=f"{index}.png")
    return path / "a.rays"


def shrunk(image, factor):
    size = [round(side / factor) for side in image.shape[1::-1]]
    return np.array(Image.fromarray(image[..., :3]).resize(size, Image.BICUBIC))


def shrunk_K(K, factor, size=(WIDTH, HEIGHT)):
    across, down = (round(side / factor) / (side // factor) for side in size)
    return K * [[across / factor], [down / factor], [1]]


def items(parser, device):
    """Each training image's index and item: from the Dataset, and then from the Loader."""
    dataset = Dataset(parser)
    yield from zip(dataset.indices, dataset, strict=True)
    for batch in islice(
        Loader(dataset, device=device, on_device=True, dtype="uint8"), len(dataset)
    ):
        item = {name: each[0].cpu() for name, each in batch.items()}
        yield dataset.indices[item["image_id"]], item


def assert_remapped(image, expected):
    """OpenCV rounds a position to 1/32 pixel, and one that is nearly halfway may go either way."""
    assert image.shape == expected.shape
    error = np.abs(image.numpy().astype(int) - expected)
    assert (error > 0).mean() < 0.005
    assert error.max() <= 256 / 32


@pytest.mark.parametrize("channels", [3, 4])
@pytest.mark.parametrize("factor", [1, 2, 3, 4, 8])
def test_pinhole_images_are_pillows_bit_for_bit(tmp_path, device, factor, channels):
    images = [noise(index, channels=channels) for index in range(COUNT)]
    parser = Parser(write(tmp_path, images), factor)
    assert parser.imsize_dict == {0: (round(WIDTH / factor), round(HEIGHT / factor))}
    for index, item in items(parser, device):
        np.testing.assert_array_equal(item["image"], shrunk(images[index], factor))
        np.testing.assert_array_equal(item["K"], shrunk_K(K, factor).astype(np.float32))
        assert "mask" not in item


def test_the_first_images_rounding_stretches_every_K(tmp_path, device):
    images = [noise(0), noise(1, (96, 64)), noise(2, (47, 90))]
    for index, item in items(Parser(write(tmp_path, images), 4), device):
        np.testing.assert_array_equal(item["image"], shrunk(images[index], 4))
        np.testing.assert_array_equal(item["K"], shrunk_K(K, 4).astype(np.float32))


@pytest.mark.parametrize("terms", [BARREL, PINCUSHION])
@pytest.mark.parametrize("factor", [1, 2, 3])
def test_distorted_images_keep_the_whole_view_as_in_opencv(tmp_path, device, factor, terms):
    images = [noise(index) for index in range(COUNT)]
    parser = Parser(write(tmp_path, images, lens="opencv", distortion=terms), factor)
    size = shrunk(images[0], factor).shape[1::-1]
    lens = shrunk_K(K, factor), np.float32(terms)
    optimal, (x, y, width, height) = cv2.getOptimalNewCameraMatrix(*lens, size, 0)
    maps = cv2.initUndistortRectifyMap(*lens, None, optimal, size, cv2.CV_32FC1)
    assert parser.imsize_dict == {0: (width, height)}
    for index, item in items(parser, device):
        expected = cv2.remap(shrunk(images[index], factor), *maps, cv2.INTER_LINEAR)
        np.testing.assert_array_equal(item["image"], expected[y : y + height, x : x + width])
        np.testing.assert_allclose(item["K"], optimal, rtol=1e-6)
        assert "mask" not in item


@pytest.mark.parametrize("terms", [FISHEYE, (-0.1, 0.01, 0, 0)])
@pytest.mark.parametrize("factor", [1, 2])
def test_a_fisheye_becomes_an_ideal_fisheye_with_a_mask(tmp_path, device, factor, terms):
    images = [noise(index, (120, 80)) for index in range(COUNT)]
    stored = np.array([[50.0, 0, 62.3], [0, 48, 38.9], [0, 0, 1]])
    store = write(tmp_path, images, stored, lens="fisheye", distortion=terms)
    width, height, ideal = 120 // factor, 80 // factor, shrunk_K(stored, factor, (120, 80))

    # An ideal fisheye's radius is the ray's angle, and OpenCV takes the ray's slope.
    offsets = (
        np.dstack(np.meshgrid(range(width), range(height))) - ideal[:2, 2]
    ) / ideal.diagonal()[:2]
    angle = np.linalg.norm(offsets, axis=2, keepdims=True)
    slopes = offsets * np.sinc(angle / np.pi) / np.cos(angle)
    centred = ideal.copy()
    centred[:2, 2] = width // 2, height // 2  # where gsplat takes the principal point to be
    source = cv2.fisheye.distortPoints(slopes, centred, np.array(terms)).astype(np.float32)
    inside = ((source > 0) & (source < (width - 1, height - 1))).all(axis=2)
    x, y, *size = cv2.boundingRect(inside.astype(np.uint8))
    box = np.s_[y : y + size[1], x : x + size[0]]
    ideal[:2, 2] -= x, y

    for index, item in items(Parser(store, factor, camera_model="fisheye"), device):
        expected = cv2.remap(shrunk(images[index], factor), source, None, cv2.INTER_LINEAR)
        assert_remapped(item["image"], expected[box])
        np.testing.assert_array_equal(item["mask"], inside[box])
        np.testing.assert_allclose(item["K"], ideal, rtol=1e-6)


def test_a_fisheye_stays_one_with_a_warning_unless_pinholes_are_asked_for(tmp_path):
    store = write(tmp_path, [noise(0), noise(1)], lens="fisheye", distortion=FISHEYE)
    with pytest.warns(UserWarning, match="--camera_model fisheye"):
        assert "mask" in Dataset(Parser(store))[0]
    item = Dataset(Parser(store, camera_model="pinhole"))[0]
    view = rayfeed.Store(store).view(1, undistort=True, device="cpu", arrays="torch")
    torch.testing.assert_close(item["image"], view.color * 255)
    np.testing.assert_allclose(item["K"], view.camera.K, rtol=1e-6)


def test_bad_arguments_are_refused(tmp_path):
    store = write(tmp_path, [noise(0), noise(1)])
    for options, message in (
        ({"factor": 0}, "factor"),
        ({"factor": 1000}, "101"),
        ({"camera_model": "fish"}, "camera_model"),
        ({"camera_model": "fisheye"}, r"not every lens in .*a\.rays.*--camera_model pinhole"),
    ):
        with pytest.raises(rayfeed.ArgumentError, match=message):
            Parser(store, **options)
