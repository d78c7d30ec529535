"""PermutoSDF is no package, so these test the conventions that its source follows."""

import ball_scene as scene
import numpy as np
import pytest
import rayfeed
import torch
from rayfeed.permuto import Reel, random_rays_from_reel
from rayfeed.permuto._world import default_world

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
    reel = Reel(scene.write_ball(tmp_path / "a.rays", bounds=[[1, 1, 5], [3, 5, 9]]))
    np.testing.assert_allclose(reel.transform @ (3, 5, 9, 1), (1 / 6, 1 / 3, 1 / 3, 1))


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


def write_cameras(path, poses, points=None, far=None, **scene_options):
    with rayfeed.Writer(path) as writer:
        for pose in poses:
            camera = rayfeed.Camera(4, 3, 4, 4, 2, 1.5, pose)
            writer.add(np.zeros((3, 4, 3), np.uint8), camera, far=far)
        writer.set_scene(**scene_options)
        if points is not None:
            writer.set_points(points, np.zeros(points.shape, np.uint8))
    return rayfeed.Store(path)


def radii(reel, points):
    return np.linalg.norm(points @ reel.transform[:3, :3].T + reel.transform[:3, 3], axis=-1)


def positions(store):
    return np.array([image.camera.camera_to_world[:3, 3] for image in store.images])


MAP_ORIGIN = np.array([5e5, 4e6, 200])
GRID = np.stack(np.meshgrid(*[np.linspace(-300, 300, 15)] * 2, [0]), axis=-1).reshape(-1, 3)
GROUND = MAP_ORIGIN + GRID
FLIGHT = [np.column_stack((np.diag([1, -1, -1]), place + np.array([0, 0, 80]))) for place in GROUND]


@pytest.mark.parametrize(
    "known",
    [
        {"bounds": [GROUND.min(axis=0), GROUND.max(axis=0)]},
        {"points": np.vstack((GROUND, MAP_ORIGIN + 1e5))},  # with a stray one
        {"far": 80},
    ],
    ids=["bounds", "points", "far"],
)
def test_a_survey_fills_the_sphere_and_its_cameras_are_outside_the_first_ball(tmp_path, known):
    store = write_cameras(tmp_path / "a.rays", FLIGHT, **known)
    reel = Reel(store)
    assert 0.45 < radii(reel, GROUND).max() < 0.505
    assert radii(reel, positions(store)).min() > 0.3


def test_a_subject_that_must_be_guessed_gets_a_warning(tmp_path):
    store = write_cameras(tmp_path / "a.rays", FLIGHT)
    with pytest.warns(UserWarning, match="no sparse points, bounds or depth ranges"):
        assert radii(Reel(store), positions(store)).min() > 0.3


@pytest.mark.parametrize("bounds", [None, [[-20] * 3, [20] * 3]])
def test_what_all_cameras_look_at_is_centred(tmp_path, bounds):
    store = scene.write_ball(tmp_path / "a.rays", bounds=bounds)
    reel = Reel(store, transform=default_world(store))
    assert radii(reel, np.zeros(3)) < 1e-6
    assert 0.2 < radii(reel, store.points.position).max() < 0.5
    assert radii(reel, positions(store)).min() > 0.3


def test_a_reel_keeps_the_sphere_around_cameras_that_are_outside_the_first_ball(tmp_path):
    store = scene.write_ball(tmp_path / "a.rays", bounds=None)
    assert np.array_equal(Reel(store).transform, store.fit_sphere(radius=0.5))


def test_no_camera_of_a_room_is_inside_the_first_ball(tmp_path):
    outward = [scene.pose(index) @ np.diag([-1, 1, -1, 1]) for index in range(scene.COUNT)]
    store = write_cameras(tmp_path / "a.rays", outward, bounds=[[-6] * 3, [6] * 3])
    assert radii(Reel(store), positions(store)).min() > 0.3
