"""Stores whose contents the tests know, and arrays on their way to and from a device."""

import numpy as np
import rayfeed

ALL_FIELDS = (
    "origin",
    "direction",
    "color",
    "alpha",
    "image",
    "pixel",
    "pixel_area",
    "direction_norm",
    "depth",
    "background",
    "mask",
)
BOUNDS = np.array([[-1.0, -2.0, -0.5], [3.0, 1.0, 0.5]])


def camera_at(angle, width, height):
    """On a circle, looking at the origin."""
    forward = -np.array([np.cos(angle), np.sin(angle), 0])
    down = np.array([0, 0, -1.0])
    pose = np.stack([np.cross(down, forward), down, forward, -4 * forward], axis=1)
    return rayfeed.Camera(width, height, 1.1 * width, width, 0.48 * width, 0.51 * height, pose)


def pinhole_directions(camera, pixel):
    points = np.concatenate([pixel + 0.5, np.ones_like(pixel[..., :1])], axis=-1)
    directions = points @ np.linalg.inv(camera.K).T @ camera.camera_to_world[:3, :3].T
    return directions / np.linalg.norm(directions, axis=-1, keepdims=True)


class Known:
    """Random images of these sizes. The last one is the test split."""

    def __init__(self, path, sizes, extras):
        random = np.random.RandomState(0)
        self.path, self.train = path, list(range(len(sizes) - 1))
        self.cameras = [camera_at(index, *size) for index, size in enumerate(sizes)]
        self.colors, self.masks, self.depths = [], [], []
        with rayfeed.Writer(path) as writer:
            for index, (width, height) in enumerate(sizes):
                color = random.randint(0, 256, (height, width, 4 if extras else 3), np.uint8)
                mask = np.ones((height, width), bool)
                mask[2:7, 3:9] = not extras
                depth = random.uniform(1, 5, mask.shape).astype(np.float32) if extras else None
                split = "train" if index in self.train else "test"
                writer.add(color, self.cameras[index], split=split, mask=mask, depth=depth)
                self.colors.append(color)
                self.masks.append(mask)
                self.depths.append(depth)
            writer.set_scene(bounds=BOUNDS)

    def usable(self):
        """The training pixels as sorted rows of image, column and row."""
        return sorted(
            (image, x, y)
            for image in self.train
            for y, x in np.argwhere(self.masks[image]).tolist()
        )

    def check_rays(self, batch, cameras=None):
        """Compares origin, direction and colour with those of the batch's images and pixels."""
        image, pixel = host(batch.image), host(batch.pixel)
        origin, direction, color = host(batch.origin), host(batch.direction), host(batch.color)
        assert len(image) > 0
        for index in np.unique(image):
            rows, camera = image == index, (cameras or self.cameras)[index]
            x, y = pixel[rows].T
            assert np.allclose(color[rows], self.colors[index][y, x, :3] / 255, atol=1e-6)
            assert np.allclose(origin[rows], camera.camera_to_world[:3, 3], atol=1e-5)
            assert np.allclose(direction[rows], pinhole_directions(camera, pixel[rows]), atol=1e-5)


def host(array):
    if isinstance(array, rayfeed.DLPackArray):
        return array.numpy()
    if isinstance(array, np.ndarray):
        return array
    return array.cpu().numpy() if hasattr(array, "cpu") else array.get()  # PyTorch or CuPy


def to_device(array, where):
    if where["arrays"] == "torch":
        import torch

        return torch.from_numpy(array).to(where["device"])
    if where["device"] == "cuda":
        import pytest

        return pytest.importorskip("cupy").asarray(array)
    return array


def places(batch):
    """Each ray's image, column and row."""
    return list(map(tuple, np.column_stack([host(batch.image), host(batch.pixel)]).tolist()))
