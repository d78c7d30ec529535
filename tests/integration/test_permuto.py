"""PermutoSDF is no package, so these test the conventions that its source follows."""

import ball_scene as scene
import numpy as np
import pytest
import rayfeed
import torch
from rayfeed.permuto import Reel, random_rays_from_reel

BOUNDS = [[-1, -1, -1], [1, 1, 1]]
# Its DTU loader scales by 0.4, and turns by 115 degrees about x.
DTU_WORLD = 0.4 * np.array([[1, 0, 0], [0, -0.4226183, -0.9063078], [0, 0.9063078, -0.4226183]])


@pytest.fixture(scope="module")
def dtu(tmp_path_factory):
    return scene.write_ball(tmp_path_factory.mktemp("dtu") / "a.rays", source="idr", bounds=BOUNDS)


def in_dataset(vectors):
    return vectors.cpu().numpy() @ np.linalg.inv(DTU_WORLD).T


@pytest.mark.parametrize("with_mask", [False, True])
def test_an_epoch_has_the_rays_of_permutosdf(dtu, device, with_mask):
    images = [index for index in range(scene.COUNT) if index not in (8, 13, 16)]
    reel = Reel(dtu.path, with_mask=with_mask, device=device)
    assert len(reel) == len(images)
    count = len(images) * scene.WIDTH * scene.HEIGHT
    steps = [random_rays_from_reel(reel, n) for n in (1, 512, count - 513)]
    results = [torch.cat(parts) for parts in zip(*steps, strict=True)]
    assert [result.shape[1:] for result in results] == [(3,), (3,), (3,), (1,), ()]
    assert [result.dtype for result in results] == [torch.float32] * 4 + [torch.int32]
    assert all(str(part.device) == device and part.is_contiguous() for part in steps[1])

    origins, directions, colors, mask, in_reel = (result.cpu() for result in results)
    assert in_reel.bincount().tolist() == [scene.WIDTH * scene.HEIGHT] * len(images)
    torch.testing.assert_close(directions.norm(dim=1), torch.ones(count))
    poses = np.array([scene.pose(index) for index in images])[in_reel.numpy()]
    np.testing.assert_allclose(in_dataset(origins), poses[:, :3, 3], atol=1e-5)
    projected = np.einsum("nij,ni->nj", poses[:, :3, :3], in_dataset(directions)) @ scene.K.T
    pixels = projected[:, :2] / projected[:, 2:]
    np.testing.assert_allclose(pixels % 1, 0.5, atol=1e-3)

    column, row = pixels.astype(int).T
    rgba = np.array([scene.picture(index) for index in images])[in_reel.numpy(), row, column] / 255
    weight = rgba[:, 3:] if with_mask else 1
    np.testing.assert_allclose(mask, weight, atol=1e-6)
    np.testing.assert_allclose(colors, rgba[:, :3] * weight, atol=1e-6)


def test_test_views_are_its_own_unless_the_store_has_some(dtu, ball, tmp_path):
    assert Reel(dtu, "test").images == [8, 13, 16]
    assert len(Reel(dtu, "all")) == len(Reel(ball)) == scene.COUNT
    split = scene.write_ball(tmp_path / "a.rays", test=[2], source="idr", bounds=BOUNDS)
    assert (Reel(split, "test").images, len(Reel(split))) == ([2], scene.COUNT - 1)
    with pytest.raises(rayfeed.ArgumentError, match="no test images"):
        Reel(ball, "test")


def test_another_layout_is_fitted_into_its_sphere(tmp_path):
    reel = Reel(scene.write_ball(tmp_path / "a.rays", bounds=[[1, 1, 1], [3, 5, 5]]))
    np.testing.assert_allclose(reel.transform @ (3, 5, 5, 1), (1 / 6, 1 / 3, 1 / 3, 1))


def test_a_frame_has_its_rays_row_by_row(dtu, device):
    frame = Reel(dtu, device=device).random_frame(shorter_side=40)
    assert (frame.width, frame.height) == (48, 32)
    origins = in_dataset(frame.origins)
    (pose,) = (
        p for p in map(scene.pose, range(scene.COUNT)) if np.allclose(p[:3, 3], origins, atol=1e-4)
    )
    projected = in_dataset(frame.directions) @ pose[:3, :3] @ scene.K.T
    expected = 2 * np.indices((32, 48)).reshape(2, -1)[::-1].T + 1
    np.testing.assert_allclose(projected[:, :2] / projected[:, 2:], expected, atol=1e-3)


def test_a_mask_needs_silhouettes(tmp_path):
    with pytest.raises(rayfeed.ArgumentError, match=r"a\.rays has no silhouettes"):
        Reel(scene.write_ball(tmp_path / "a.rays", alpha=False), with_mask=True)
