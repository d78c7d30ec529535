"""examples/coordinates.py gives the rays of the original NeRF on a forward-facing capture."""

import runpy
from pathlib import Path

import numpy as np
import pytest
import rayfeed
from PIL import Image

EXAMPLE = runpy.run_path(str(Path(__file__).resolve().parents[2] / "examples" / "coordinates.py"))
COUNT, WIDTH, HEIGHT, FOCAL = 5, 6, 4, 7.0


def rigid(right, up, back, position):
    return np.vstack([np.column_stack([right, up, back, position]), [0, 0, 0, 1]])


def looking(up, back, position):
    back = back / np.linalg.norm(back)
    right = np.cross(up, back) / np.linalg.norm(np.cross(up, back))
    return rigid(right, np.cross(back, right), back, position)


@pytest.fixture(scope="module")
def capture(tmp_path_factory):
    """The store, the poses with OpenGL's axes, and the least near bound."""
    folder, random = tmp_path_factory.mktemp("llff"), np.random.default_rng(0)
    means = [[0, 0.3, 1], [1, 0.2, 0], [4, -3, 2]]
    poses = np.array([looking(*random.normal(means, 0.2)) for _ in range(COUNT)])
    nears = random.uniform(2, 3, COUNT)
    (folder / "images").mkdir()
    rows = []
    for index, (pose, near) in enumerate(zip(poses, nears)):
        Image.new("RGB", (WIDTH, HEIGHT)).save(folder / f"images/{index}.png")
        right, up, back, position = pose[:3].T
        matrix = np.column_stack([-up, right, back, position, [HEIGHT, WIDTH, FOCAL]])
        rows.append([*matrix.flat, near, 20])
    np.save(folder / "poses_bounds.npy", rows)
    return rayfeed.pack(folder, folder / "llff.rays", pixel_center=0), poses, nears.min()


def test_the_rays_are_those_of_recentred_and_rescaled_poses(capture):
    store, poses, nearest = capture
    poses = poses.copy()
    poses[:, :3, 3] /= 0.75 * nearest
    poses = np.linalg.inv(looking(*poses[:, :3, 1:].mean(axis=0).T)) @ poses
    y, x = np.indices((HEIGHT, WIDTH)).reshape(2, -1)
    local = np.column_stack([x - WIDTH / 2, HEIGHT / 2 - y, np.full(len(x), -FOCAL)]) / FOCAL
    expected = np.array([[*pose[:3, 3], *pose[:3, :3] @ ray] for pose in poses for ray in local])

    rays = np.hstack(EXAMPLE["original_nerf_rays"](store, len(expected)))
    distances = np.abs(rays[:, None] - expected).max(axis=-1)
    assert sorted(distances.argmin(axis=1)) == list(range(len(expected)))
    assert distances.min(axis=1).max() < 1e-5


def test_points_go_back_to_the_dataset(capture):
    store, poses, _ = capture
    transform = EXAMPLE["llff_transform"](store)
    moved = [store.camera(i, transform=transform).camera_to_world[:3, 3] for i in range(COUNT)]
    back = EXAMPLE["back_to_the_dataset"](np.array(moved), transform)
    np.testing.assert_allclose(back, poses[:, :3, 3])
