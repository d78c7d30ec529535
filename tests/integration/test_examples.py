"""The examples of docs/porting.md that need PyTorch, on small scenes. Each must learn its scene."""

import dataclasses
import os
import random
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import rayfeed
import torch

ROOT = Path(__file__).resolve().parents[2]
sys.path[:0] = [str(ROOT / "examples"), str(ROOT / "bench")]
import appearance  # noqa: E402
import blender_files  # noqa: E402
import cuda_graph  # noqa: E402
import rays_after  # noqa: E402
import rays_before  # noqa: E402
import refine_poses  # noqa: E402
import sdf_scene  # noqa: E402
import train_sdf  # noqa: E402
import views_after  # noqa: E402
import views_before  # noqa: E402
from common import run  # noqa: E402
from toy_models import DEVICE  # noqa: E402

if DEVICE.type == "cuda":
    pytestmark = pytest.mark.xdist_group("gpu")


@pytest.fixture(autouse=True)
def seeded():
    random.seed(0)
    torch.manual_seed(0)


@pytest.fixture(scope="module")
def dataset(tmp_path_factory):
    folder = tmp_path_factory.mktemp("examples") / "scene"
    run("rayfeed-demo-scene", folder, "--views", 24, "--size", 32)
    return str(folder)


@pytest.fixture(scope="module")
def store(dataset):
    return rayfeed.pack(dataset, f"{dataset}.rays")


def psnr(store, render):
    """On the test views, of which a white picture gets about 9 dB."""
    options = {"fields": ("origin", "direction", "color"), "background": "white", "device": DEVICE}
    views = [store.view(index, **options) for index in store.indices("test")]
    with torch.no_grad():
        errors = torch.stack([render(view).view_as(view.color) - view.color for view in views])
    return float(-10 * errors.square().mean().log10())


def psnr_of_voxels(store, model):
    return psnr(store, lambda view: model(view.origin.view(-1, 3), view.direction.view(-1, 3)))


def psnr_of_splats(store, model):
    def render(view):
        K, pose = map(view.color.new_tensor, (view.camera.K, view.camera.camera_to_world))
        return model(K, pose, view.camera.width, view.camera.height)

    return psnr(store, render)


def test_the_stream_has_the_rays_of_the_loader_that_it_replaces(dataset, store):
    theirs = blender_files.load_all_rays(dataset, DEVICE)
    fields = "origin", "direction", "color", "image_number", "pixel"
    ours = rayfeed.RayStream(store, fields=fields, background="white", device=DEVICE)
    batch = ours.next(len(theirs))
    rows = (batch.image_number * 32 + batch.pixel[:, 1]) * 32 + batch.pixel[:, 0]
    torch.testing.assert_close(torch.stack(batch[:3], dim=1), theirs[rows.long()])


def test_rays_train_as_well_after_the_port(dataset, store):
    before = psnr_of_voxels(store, rays_before.train(dataset, 100))
    after = psnr_of_voxels(store, rays_after.train(store.path, 100))
    assert after > 20
    assert after > before - 0.5


def test_views_train_as_well_after_the_port(dataset, store):
    before = psnr_of_splats(store, views_before.train(dataset, 150))
    after = psnr_of_splats(store, views_after.train(store.path, 150))
    assert after > 18
    assert after > before - 1


def test_a_graph_sees_each_new_batch(store):
    graphed, plain = cuda_graph.train(store.path, 100), rays_after.train(store.path, 100)
    assert psnr_of_voxels(store, graphed) == pytest.approx(psnr_of_voxels(store, plain), abs=0.3)


def spoiled(store, path, index, gains=1, camera=None):
    """A copy on white, in which one image has other colours or another camera."""
    with rayfeed.Writer(path) as writer:
        for i, image in enumerate(store.images):
            color = store.view(i, background="white", device="cpu", arrays="numpy").color
            pixels = np.rint(255 * color * (gains if i == index else 1)).astype(np.uint8)
            writer.add(pixels, (i == index and camera) or image.camera, split=image.split)
    return str(path)


@pytest.fixture
def store_with_test_views_first(store, tmp_path):
    """An image's index then differs from its number in the stream."""
    with rayfeed.Writer(tmp_path / "turned.rays") as writer:
        for i in store.indices("test") + store.indices("train"):
            writer.add(store.pixels(i).color, store.images[i].camera, split=store.images[i].split)
    return rayfeed.Store(tmp_path / "turned.rays")


def test_an_embedding_learns_the_tint_of_its_image(store_with_test_views_first, tmp_path):
    store, expected = store_with_test_views_first, np.ones((20, 3))
    expected[7] = 1, 0.8, 0.6
    path = spoiled(store, tmp_path / "a.rays", store.indices()[7], gains=expected[7])
    np.testing.assert_allclose(appearance.train(path, 150).cpu(), expected, atol=0.05)


def test_gradients_turn_a_camera_back(store_with_test_views_first, tmp_path):
    store, angle = store_with_test_views_first, 0.06
    index = store.indices()[7]
    camera, turn = store.images[index].camera, np.eye(4)
    turn[1:3, 1:3] = [[np.cos(angle), -np.sin(angle)], [np.sin(angle), np.cos(angle)]]
    turned = dataclasses.replace(camera, camera_to_world=camera.camera_to_world @ turn)
    refined = refine_poses.train(spoiled(store, tmp_path / "a.rays", index, camera=turned), 200)

    def miss(pose):
        """How far its axis passes from the point at which the true camera looks."""
        forward, position = camera.camera_to_world[:3, 2:].T
        target = position + np.linalg.norm(position) * forward
        return np.linalg.norm(np.cross(target - pose[:3, 3], pose[:3, 2]))

    assert miss(refined[7].cpu().numpy()) < miss(turned.camera_to_world) / 4


def test_two_ranks_resume_to_the_very_same_model(store, tmp_path):
    def train(folder, steps):
        command = [sys.executable, "-m", "torch.distributed.run", "--standalone"]
        command += ["--nproc-per-node=2", ROOT / "examples/several_gpus.py", store.path]
        on_the_cpu = os.environ | {"CUDA_VISIBLE_DEVICES": ""}
        subprocess.run(
            [*command, tmp_path / folder, f"--steps={steps}"],
            env=on_the_cpu,
            check=True,
            timeout=600,
        )
        return [torch.load(tmp_path / folder / f"rank{r}.pt", weights_only=True) for r in (0, 1)]

    straight, early, resumed = train("a", 6), train("b", 2), train("b", 6)
    assert straight[0]["rays"] != straight[1]["rays"]
    assert [saved["rays"] for saved in resumed] == [saved["rays"] for saved in straight]
    grids = [ranks[0]["model"]["module.grid"] for ranks in (straight, early, resumed)]
    assert torch.equal(grids[0], grids[2])
    assert not torch.equal(grids[0], grids[1])


def test_the_sdf_learns_the_shape_with_its_hollow(tmp_path):
    sdf_scene.write(str(tmp_path / "hollow.rays"))
    learned = train_sdf.train(str(tmp_path / "hollow.rays"), 300).cpu().numpy()
    axis = np.linspace(-1, 1, train_sdf.SIDE)
    points = np.stack(np.meshgrid(axis, axis, axis, indexing="ij"), axis=-1)
    true = sdf_scene.signed_distance(points)
    overlap = ((learned < 0) & (true < 0)).sum() / ((learned < 0) | (true < 0)).sum()
    # The hollow is below its rim, so every silhouette covers it.
    hollow = (true > 0.05) & (np.linalg.norm(points, axis=-1) < 0.6) & (points[..., 2] < 0.5)
    error = np.abs(learned - true)[np.abs(true) < 0.05].mean()
    assert overlap > 0.9
    assert (learned[hollow] > 0).mean() > 0.95
    assert error < (axis[1] - axis[0]) / 2
