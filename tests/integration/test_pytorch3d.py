"""PyTorch3D has no wheels for Linux on PyPI, so these test the convention that it documents."""

import ball_scene as scene
import numpy as np
import pytest
import rayfeed
import torch
from rayfeed.pytorch3d import Loader, camera_arguments


def rays_of(cameras, number):
    """Through the pixels' centres, where +x is left, +y is up and the shorter side spans 2."""
    R, T, focal, principal, (height, width) = (
        cameras[name][number].cpu().numpy()
        for name in ("R", "T", "focal_length", "principal_point", "image_size")
    )
    x, y = ((side - 1 - 2 * np.arange(side)) / min(height, width) for side in (width, height))
    on_plane = (np.dstack(np.meshgrid(x, y)) - principal) / focal
    # A point in the view is the row vector point @ R + T.
    return -T @ R.T, np.dstack([on_plane, np.ones(on_plane.shape[:2])]) @ R.T


@pytest.mark.parametrize(
    ("division", "options"), [(0, {}), (-0.4, {}), (0, {"crop": (20, 30), "downscale": 2})]
)
def test_cameras_see_the_images_and_silhouettes(tmp_path, device, division, options):
    store = scene.write_ball(tmp_path / "a.rays", division=division)
    views = next(Loader(store.path, scene.COUNT, device=device, **options))
    assert sorted(views.indices) == list(range(scene.COUNT))
    assert views.masks.all()
    assert {str(views.images.device), str(views.cameras["R"].device)} == {device}
    rays = [rays_of(views.cameras, number) for number in range(scene.COUNT)]
    poses = [scene.pose(index)[:3, 3] for index in views.indices]
    np.testing.assert_allclose([origin for origin, _ in rays], poses, atol=1e-5)
    colors, hit = map(np.array, zip(*(scene.trace(*pair) for pair in rays), strict=True))
    assert np.abs(views.silhouettes.cpu().numpy() - hit).mean() < 0.015
    # Half a pixel's shift gives more than 0.005.
    assert np.median(np.abs(views.images.cpu().numpy() - colors)[hit]) < 0.002


def test_the_cameras_of_an_example_in_its_documentation():
    arguments = camera_arguments([rayfeed.Camera(256, 128, 76.8, 76.8, 115.2, 32)])
    expected = {
        "R": [[-1, 0, 0], [0, -1, 0], [0, 0, 1]],
        "T": [0, 0, 0],
        "focal_length": [1.2, 1.2],
        "principal_point": [0.2, 0.5],
        "image_size": [128, 256],
    }
    assert arguments.keys() == {*expected, "device"}
    for name, values in expected.items():
        torch.testing.assert_close(arguments[name], torch.tensor([values], dtype=torch.float32))


@pytest.mark.parametrize("lens", [{"skew": 0.1}, {"lens": "opencv", "distortion": [0.1]}])
def test_a_camera_that_is_no_plain_pinhole_is_refused(lens):
    with pytest.raises(rayfeed.ArgumentError, match="undistort=True"):
        camera_arguments([rayfeed.Camera(8, 8, 9, 9, 4, 4, **lens)])


def test_views_of_two_sizes_share_a_batch_only_when_cropped(tmp_path):
    with rayfeed.Writer(tmp_path / "a.rays") as writer:
        for side in (8, 9):
            writer.add(np.zeros((side, side), np.uint8), rayfeed.Camera(side, side, 9, 9, 4, 4))
    assert next(Loader(tmp_path / "a.rays", 2, crop=8)).images.shape == (2, 8, 8, 3)
    with pytest.raises(rayfeed.ArgumentError, match="differ in size; give a crop"):
        next(Loader(tmp_path / "a.rays", 2))
