"""python -m rayfeed.permuto, on scripts that make the calls that PermutoSDF's make."""

import sys

import ball_scene as scene
import numpy as np
import permuto_standin
import pytest
from rayfeed.permuto.__main__ import main

IMPORTS = """
import argparse
from dataloaders import *
from permuto_sdf import PermutoSDF
from permuto_sdf_py.models.models import SDF
from permuto_sdf_py.paths import list_of_checkpoints, list_of_training_scenes
from permuto_sdf_py.utils import common_utils
"""
CUSTOM = """
parser = argparse.ArgumentParser()
parser.add_argument("--with_mask", action="store_true")
parser.add_argument("--scene_scale", type=float, default=0.9)
parser.add_argument("--scene_translation", type=float, nargs=3, default=[0, 0, 0])
parser.add_argument("--img_subsample", type=float, default=1)

def create_custom_dataset():
    raise AssertionError("its own loader ran")

def main():
    global frames, reel, rays
    frames = create_custom_dataset()
    reel = MiscDataFuncs.frames2tensors(frames)
    rays = PermutoSDF.random_rays_from_reel(reel, 500)
    SDF().save("checkpoints", "custom", 10)
"""
EVALUATE = """
def main():
    global loaders, checkpoints
    loaders = {
        name: common_utils.create_dataloader("", "dtu", name, False, "comp_1", False)
        for name in list_of_training_scenes.datasets["dtu"]
    }
    checkpoints = list_of_checkpoints.ckpts
"""
TO_ORIGINAL = np.array([[165, 0, 0, -30], [0, 165, 0, 10], [0, 0, 165, 640], [0, 0, 0, 1.0]])


@pytest.fixture
def launch(tmp_path, monkeypatch):
    """launch(source, *arguments) runs a script, named where "SCRIPT" is, and returns it."""

    def run(source, *arguments):
        script = tmp_path / "some_script.py"
        script.write_text(IMPORTS + source)
        permuto_standin.install(monkeypatch, tmp_path)
        words = [script if word == "SCRIPT" else word for word in arguments]
        monkeypatch.setattr(sys, "argv", ["permuto", *map(str, words)])
        main()
        return sys.modules.pop(script.stem)

    monkeypatch.chdir(tmp_path)
    yield run
    sys.modules.pop("some_script", None)


def test_frames_and_rays_agree_and_are_upright(launch, ball):
    script = launch(CUSTOM, ball.path, "SCRIPT", "--with_mask")
    assert script.reel.rgb_reel.shape[0] == len(script.frames) == scene.COUNT
    origins, directions, _, mask, images = (part.cpu().numpy() for part in script.rays)
    assert {0, 1} == set(mask.flat)
    for origin, direction, image in zip(origins, directions, images, strict=True):
        frame = script.frames[image]
        x, y, z = frame.K @ (frame.tf_cam_world.matrix @ (*origin + direction, 1))[:3]
        np.testing.assert_allclose([x / z % 1, y / z % 1], 0.5, atol=1e-3)
    up = script.reel.transform[:3, 2]
    assert up[1] > 0.99 * np.linalg.norm(up)


def test_a_checkpoint_remembers_the_world_that_was_asked_for(launch, tmp_path):
    store = scene.write_ball(tmp_path / "ball.rays", to_original=TO_ORIGINAL, test=[4])
    placed = ["--scene_scale", 0.9, "--scene_translation", 0, -1, 0]
    world = np.array([[0.9, 0, 0, 0], [0, 0.9, 0, -1], [0, 0, 0.9, 0], [0, 0, 0, 1]])
    np.testing.assert_allclose(launch(CUSTOM, store.path, "SCRIPT", *placed).reel.transform, world)

    script = launch(
        EVALUATE, "--checkpoint", "checkpoints/custom/10", "--views", 3, store.path, "SCRIPT"
    )
    assert script.checkpoints["custom_with_mask_False"] == {
        "ball": str(tmp_path / "checkpoints/custom/10")
    }
    train, test = script.loaders["ball"]
    assert [[frame.frame_idx for frame in each] for each in (train, test)] == [[0, 6, 12], [4]]
    assert isinstance(train, script.DataLoaderDTU)
    np.testing.assert_allclose(train.get_tf_easypbr_dtu().matrix @ TO_ORIGINAL, world, atol=1e-12)


def test_the_world_is_that_of_the_camera_file_that_permutosdf_prefers(launch, tmp_path):
    idr = {"source": "idr", "bounds": [[-1] * 3, [1] * 3], "to_original": TO_ORIGINAL}
    for name in "both", "one":
        scene.write_ball(tmp_path / f"{name}.rays", **idr)
    larger = np.array([[246, 0, 0, -20], [0, 246, 0, 0], [0, 0, 246, 600], [0, 0, 0, 1.0]])
    (tmp_path / "data_DTU/both").mkdir(parents=True)
    np.savez(tmp_path / "data_DTU/both/cameras.npz", scale_mat_0=larger)
    loaders = launch(EVALUATE, tmp_path, "SCRIPT").loaders
    both, one = (loaders[name][0].get_tf_easypbr_dtu().matrix for name in ("both", "one"))
    np.testing.assert_allclose(both @ larger, one @ TO_ORIGINAL, atol=1e-12)
    np.testing.assert_allclose((one @ TO_ORIGINAL)[0], (0.4, 0, 0, 0), atol=1e-12)


@pytest.mark.parametrize(
    ("before", "after", "remedy"),
    [
        ([], ["--img_subsample", 2], "--downscale"),
        ([], ["--scene_translation", 1, 2, 3], "give both"),
        (["--views", 2], [], "not for training"),
        (["--checkpoint", "nowhere"], [], "holds 'models'"),
    ],
)
def test_an_option_that_would_do_nothing_is_refused(launch, ball, before, after, remedy):
    with pytest.raises(SystemExit, match=remedy):
        launch(CUSTOM, *before, ball.path, "SCRIPT", *after)
