"""The adapter under a stand-in for Inria's loader, against that loader reading the files."""

import copy
import json
import os
import random
import shlex
import shutil
import struct
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from types import SimpleNamespace

import cv2
import numpy as np
import pytest
import rayfeed
import splat_trainer
import torch
from PIL import Image
from rayfeed.inria import Images, streamed
from rayfeed.inria._colmap import read_posed_images

WIDTH, HEIGHT, VIEWS = 93, 62, 9
FLAGS = {
    "images": "images",
    "depths": "",
    "resolution": 1,
    "eval": True,
    "white_background": False,
    "train_test_exp": False,
    "data_device": "cpu",
    "year": 2024,
    "resize": lambda image, size: image.resize(size),
    "fork": lambda camera: None,
}


@pytest.fixture(autouse=True)
def _few_cameras_at_start(monkeypatch):
    """So that each scene also has cameras that are made later."""
    monkeypatch.setattr("rayfeed.inria._loading.CAMERAS_MADE_AT_START", 3)


def write_images(folder, channels, extension="png", size=(WIDTH, HEIGHT)):
    folder.mkdir(parents=True, exist_ok=True)
    noise = np.random.default_rng(0).integers(-40, 296, (VIEWS, size[1], size[0], channels))
    for n, samples in enumerate(noise.clip(0, 255).astype(np.uint8)):
        Image.fromarray(samples.squeeze()).save(folder / f"{n}.{extension}")


def write_colmap(root, channels=3, extension="png"):
    write_images(root / "images", channels, extension)
    model = root / "sparse/0"
    model.mkdir(parents=True)
    (model / "cameras.txt").write_text(f"1 PINHOLE {WIDTH} {HEIGHT} 80 81 46.5 31\n")
    rows = (f"{n + 1} 0.8 0 0.6 0 {n} 2 3 1 {n}.{extension}\n\n" for n in range(VIEWS))
    (model / "images.txt").write_text("".join(rows))
    rayfeed.pack(root, root / "images.rays")
    return root


def write_blender(root):
    write_images(root / "views", 4)
    poses = ([[0, 0, 1, n], [1, 0, 0, 2], [0, 1, 0, 3], [0, 0, 0, 1]] for n in range(VIEWS))
    frames = [{"file_path": f"./views/{n}", "transform_matrix": p} for n, p in enumerate(poses)]
    for split, some in (("train", frames[2:]), ("test", frames[:2])):
        listed = {"camera_angle_x": 0.7, "frames": some}
        (root / f"transforms_{split}.json").write_text(json.dumps(listed))
    rayfeed.pack(root, root / "images.rays")
    return root


def arguments(root, **flags):
    return SimpleNamespace(source_path=str(root), **{**FLAGS, **flags})


def streamed_scene(args, *others, **options):
    subclass = type("Scene", (splat_trainer.Scene,), {"__module__": "splat_trainer"})
    return streamed(**options)(subclass)(args, *others)


def assert_same(own, ours):
    pairs = list(zip(own.cameras, ours.cameras, strict=True))
    random.Random(0).shuffle(pairs)
    for expected, camera in pairs:
        assert isinstance(camera, splat_trainer.Camera)
        assert hasattr(camera, "alpha_mask") == hasattr(expected, "alpha_mask")
        assert hasattr(camera, "depth_mask") == hasattr(expected, "depth_mask")
        for name, value in vars(expected).items():
            if name[0] != "_" and value is not None:
                torch.testing.assert_close(getattr(camera, name), value, rtol=0, atol=0)


def assert_streams_the_same(args, *others):
    assert_same(splat_trainer.Scene(args, *others), streamed_scene(args, *others))


@pytest.mark.parametrize("year", [2023, 2024])
@pytest.mark.parametrize(("channels", "extension"), [(3, "jpg"), (4, "png"), (1, "png")])
def test_cameras_equal_the_trainers_own_at_each_size(tmp_path, device, year, channels, extension):
    write_colmap(tmp_path, channels, extension)
    for resolution in (1, 2, 4, 50, 120):
        args = arguments(tmp_path, year=year, resolution=resolution, data_device=device)
        assert_streams_the_same(args, (1.0, 1.5))


@pytest.mark.parametrize("year", [2023, 2024])
@pytest.mark.parametrize("white", [False, True])
def test_blender_scenes_get_the_trainers_own_background(tmp_path, device, year, white):
    args = arguments(write_blender(tmp_path), year=year, white_background=white, data_device=device)
    assert_streams_the_same(args, (1.0, 2.0))


@pytest.mark.parametrize("channels", [3, 4])
def test_half_masks_and_inverse_depth_are_the_trainers_own(tmp_path, device, channels):
    write_colmap(tmp_path, channels)
    args = arguments(tmp_path, resolution=31, train_test_exp=True, depths="far", data_device=device)
    with pytest.raises(rayfeed.FileError, match=r"far/0\.png does not exist; check --depths"):
        streamed_scene(args)
    (tmp_path / "far").mkdir()
    for n, depth in enumerate(np.random.default_rng(0).integers(0, 65536, (VIEWS, 20, 30))):
        cv2.imwrite(str(tmp_path / f"far/{n}.png"), depth.astype(np.uint16))
    assert_streams_the_same(args)


def test_a_folder_of_smaller_images_has_its_own_store(tmp_path):
    args = arguments(write_colmap(tmp_path), images="images_2")
    write_images(tmp_path / "images_2", 3, size=(46, 31))
    with pytest.raises(rayfeed.FileError, match=r"images_2\.rays does not exist") as caught:
        streamed_scene(args)
    program, *options = shlex.split(str(caught.value).partition("make it with: ")[2])
    subprocess.run([rayfeed._programs.program_path(program), *options], check=True)
    assert_streams_the_same(args)


@pytest.mark.parametrize("year", [2023, 2024])
def test_the_image_files_are_not_needed(tmp_path, year):
    args = arguments(write_colmap(tmp_path), year=year)
    own = splat_trainer.Scene(args)
    shutil.rmtree(tmp_path / "images")
    (tmp_path / "images.rays").rename(tmp_path / "other.rays")
    assert_same(own, streamed_scene(args, store="other.rays"))
    assert splat_trainer.Image is Image


def test_a_fork_keeps_its_filter_and_what_it_works_out_from_the_size(tmp_path):
    def add_focal_length(camera):
        camera.focal = camera.image_width / camera.FoVx

    def lanczos(image, size):
        return image.resize(size, Image.LANCZOS)

    write_colmap(tmp_path)
    assert_streams_the_same(
        arguments(tmp_path, resolution=2, resize=lanczos, fork=add_focal_length)
    )


def test_a_fork_may_drop_alpha_before_it_resizes(tmp_path):
    def without_alpha(image, size):
        return image.convert("RGB").resize(size)

    # The image that is compared at the start is opaque, so it cannot show a difference.
    first = write_colmap(tmp_path, 4) / "images/1.png"
    Image.open(first).convert("RGB").convert("RGBA").save(first)
    rayfeed.pack(tmp_path, tmp_path / "images.rays")
    assert_streams_the_same(arguments(tmp_path, resolution=2, resize=without_alpha))


def test_a_scene_that_is_decorated_twice_keeps_the_first_options(tmp_path):
    args = arguments(write_colmap(tmp_path))
    scene = streamed(type(streamed_scene(args, budget="8M")))(args)
    assert scene.image_stream.plan.budget_bytes == 8 << 20
    assert_same(splat_trainer.Scene(args), scene)


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ({"fork": lambda camera: camera.original_image.pow_(2.2)}, "original_image would differ"),
        ({"fork": lambda c: setattr(c, "grey", c.original_image.mean(0))}, "grey would differ"),
        ({"resize": lambda image, size: image.resize(size, Image.NEAREST)}, "filter 0"),
        ({"resize": lambda image, size: image.crop((0, 0, *size))}, "Image.crop"),
        ({"resize": lambda image, size: cv2.resize(np.array(image), size)}, "takes their pixels"),
    ],
)
def test_a_fork_whose_pixels_would_differ_is_refused(tmp_path, flags, cause):
    with pytest.raises(rayfeed.UnsupportedError, match=cause):
        streamed_scene(arguments(write_colmap(tmp_path), **flags))


@pytest.mark.parametrize("year", [2023, 2024])
@pytest.mark.parametrize(
    ("file", "old", "new", "cause"),
    [
        ("images.txt", "7.png", "new.png", r"has no image .*images/new\.png"),
        ("images.txt", "0 7 2 3", "0 7 2 3.01", r"7\.png has another pose"),
        ("images.txt", "8 0.8 0 0.6 0", "8 0.8 0.6 0 0", r"7\.png has another pose"),
        ("cameras.txt", "80 81", "80 85", "another focal length"),
        ("cameras.txt", "93 62 80 81", "186 124 160 162", "93x62 in the store, but 186x124 in the"),
    ],
)
def test_a_store_of_another_model_is_refused(tmp_path, year, file, old, new, cause):
    model = write_colmap(tmp_path) / "sparse/0" / file
    model.write_text(model.read_text().replace(old, new))
    shutil.rmtree(tmp_path / "images")
    with pytest.raises(rayfeed.MismatchError, match=f"{cause}.*pack it again with: packimages"):
        streamed_scene(arguments(tmp_path, year=year))


def test_a_store_of_shrunken_images_is_refused(tmp_path):
    rayfeed.pack(write_colmap(tmp_path), tmp_path / "images.rays", downscale=2)
    with pytest.raises(rayfeed.MismatchError, match="46x31 in the store, but 93x62 on disk"):
        streamed_scene(arguments(tmp_path))


def test_an_image_is_requested_by_rendering_and_only_the_latest_is_kept(tmp_path, monkeypatch):
    scene = streamed_scene(arguments(write_colmap(tmp_path, 4)))
    requests, request = [], scene.image_stream.request
    monkeypatch.setattr(scene.image_stream, "request", lambda i: (requests.append(i), request(i)))
    before, tensors = scene.image_stream.position, []
    for camera in scene.cameras[2::-1]:
        assert camera.FoVx == camera.FoVx
        tensors += map(weakref.ref, (camera.alpha_mask, camera.original_image))
    assert requests == [3, 2, 1]
    assert scene.image_stream.position == before + 3
    assert [tensor() is not None for tensor in tensors] == [False] * 4 + [True] * 2


def test_rendering_cameras_without_reading_them_requests_only_a_few(tmp_path, monkeypatch):
    scene, requests = streamed_scene(arguments(write_colmap(tmp_path))), []
    monkeypatch.setattr(scene.image_stream, "request", requests.append)
    assert all(camera.FoVx for camera in scene.cameras * 20)
    assert len(requests) < VIEWS


def train(scene, steps, in_each_step=lambda: None):
    """The trainer's way of picking cameras. It gives their images, and the generator's state."""
    random.seed(5)
    stack = []
    for _ in range(steps):
        stack = stack or scene.train_cameras[1.0].copy()
        camera = stack.pop(random.randint(0, len(stack) - 1))
        assert camera.FoVx
        yield camera.original_image, random.getstate()
        in_each_step()


def requests_while_training(root, monkeypatch, steps, meddle=lambda scene: None):
    """Each request with the step that made it, once the images have proved to be the right ones."""
    own, ours = splat_trainer.Scene(arguments(root)), streamed_scene(arguments(root))
    expected = list(train(own, steps, lambda: meddle(own)))
    requests, request, done = [], ours.image_stream.request, []
    monkeypatch.setattr(
        ours.image_stream, "request", lambda i: (requests.append((len(done), i)), request(i))
    )
    for image, state in train(ours, steps, lambda: meddle(ours)):
        assert torch.equal(image, expected[len(done)][0])
        assert state == expected[len(done)][1]
        done.append(image)
    return requests


def test_the_cameras_that_the_loop_will_pick_are_requested_early(tmp_path, monkeypatch):
    requests = requests_while_training(write_colmap(tmp_path), monkeypatch, 150)
    assert [len(images) for _, images in requests] == [64] * 3
    assert [step for step, _ in requests] == pytest.approx([0, 56, 120], abs=5)


@pytest.mark.parametrize(
    "meddle", [lambda scene: random.random(), lambda scene: scene.cameras[-1].original_image]
)
def test_a_loop_that_defeats_forecasts_soon_gets_few(tmp_path, monkeypatch, meddle):
    requests = requests_while_training(write_colmap(tmp_path), monkeypatch, 150, meddle)
    assert 0 < sum(isinstance(images, list) for _, images in requests) < 10


def with_few_cameras(root, count):
    """The trainer's own scene and the streamed one, with so many cameras to train on."""
    scenes = splat_trainer.Scene(arguments(root)), streamed_scene(arguments(root))
    for scene in scenes:
        del scene.train_cameras[1.0][count:]
    return scenes


def test_a_scene_of_one_camera_trains(tmp_path):
    own, ours = with_few_cameras(write_colmap(tmp_path), 1)
    for image, _ in train(ours, 5):
        assert torch.equal(image, own.cameras[0].original_image)


def draws_a_number_now_and_then(scene, step):
    if step % 12 == 0:
        random.random()


def renders_neighbours_too(scene, step):
    random.random()
    assert all(camera.FoVx for camera in scene.cameras[:3])


@pytest.mark.parametrize("meddle", [draws_a_number_now_and_then, renders_neighbours_too])
def test_requests_that_are_never_read_do_not_pile_up(tmp_path, meddle):
    own, ours = with_few_cameras(write_colmap(tmp_path), 3)
    runs = []
    for scene in own, ours:
        steps = enumerate(train(scene, 300))
        runs.append([(image, meddle(scene, step))[0] for step, (image, _) in steps])
    assert all(map(torch.equal, *runs))
    with pytest.raises(rayfeed.ArgumentError, match="has no view"):
        ours.image_stream.seek(ours.image_stream.position + 80)


def test_a_loop_may_pick_among_cameras_that_are_not_of_the_scene(tmp_path):
    own = splat_trainer.Scene(arguments(write_colmap(tmp_path)))
    ours = streamed_scene(arguments(tmp_path))
    smaller = [make(arguments(tmp_path, resolution=2)) for make in (type(own), streamed_scene)]
    for scene, other in zip((own, ours), smaller, strict=True):
        scene.train_cameras[1.0] += [own.cameras[0], *other.cameras[:2]]
    for expected, found in zip(list(train(own, 40)), train(ours, 40), strict=True):
        assert torch.equal(found[0], expected[0])


def test_threads_get_the_images_of_their_own_cameras(tmp_path):
    args = arguments(write_colmap(tmp_path))
    own, ours = splat_trainer.Scene(args).cameras * 30, streamed_scene(args).cameras * 30
    with ThreadPoolExecutor(4) as pool:
        images = list(pool.map(lambda camera: camera.original_image, ours))
    for image, camera in zip(images, own, strict=True):
        assert torch.equal(image, camera.original_image)


def test_most_cameras_are_made_when_first_used(tmp_path):
    made = []
    args = arguments(write_colmap(tmp_path), fork=made.append)
    cameras = streamed_scene(args).cameras
    at_start, args.resolution = len(made), 2
    assert at_start < VIEWS
    cameras[5].R = None
    assert (cameras[5].R, cameras[5].image_width) == (None, WIDTH)
    assert len(made) == at_start + 1
    assert torch.equal(copy.deepcopy(cameras[6]).original_image, cameras[6].original_image)


def test_cameras_can_be_copied_and_assigned_to(tmp_path):
    cameras = streamed_scene(arguments(write_colmap(tmp_path))).cameras
    changed = copy.deepcopy(cameras[0])
    assert torch.equal(changed.original_image, cameras[0].original_image)
    changed.original_image, changed.FoVx = None, 1.0
    assert (changed.original_image, changed.FoVx) == (None, 1.0)
    assert cameras[0].original_image.shape == (3, HEIGHT, WIDTH)


def test_images_is_a_sequence_that_fetches_late(tmp_path):
    args = arguments(write_colmap(tmp_path))
    own, images = splat_trainer.Scene(args).cameras, Images(streamed_scene(args).cameras)
    assert len(images) == VIEWS
    for camera, image in zip(own[2:], images[2:], strict=True):
        assert torch.equal(image, camera.original_image)


def test_a_binary_model_is_read_with_its_keypoints(tmp_path):
    pose = struct.pack("<7di", 1, 0, 0, 0, 4, 5, 6, 9)
    first = struct.pack("<i", 3) + pose + "é.jpg\0".encode() + struct.pack("<Qddq", 1, 7, 8, -1)
    second = struct.pack("<i", 5) + pose + b"b.jpg\0" + struct.pack("<Q", 0)
    (tmp_path / "images.bin").write_bytes(struct.pack("<Q", 2) + first + second)
    images = read_posed_images(tmp_path / "images.bin")
    np.testing.assert_equal(images[3], (3, [1, 0, 0, 0], [4, 5, 6], 9, "é.jpg", [[7, 8]], [-1]))
    assert (images[5].name, images[5].xys.shape) == ("b.jpg", (0, 2))


def test_an_unchanged_trainer_runs_under_the_module(tmp_path):
    write_colmap(tmp_path / "garden")
    shutil.rmtree(tmp_path / "garden/images")
    shutil.copy(splat_trainer.__file__, tmp_path / "scene.py")
    (tmp_path / "train.py").write_text(
        "import sys, scene, test_inria\n"
        "if __name__ == '__main__':\n"
        "    print(*scene.Scene(test_inria.arguments(sys.argv[1])).cameras[0].original_image.shape)"
    )
    folders = Path(rayfeed.__file__).parents[1], Path(__file__).parent
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders))}
    command = [sys.executable, "-m", "rayfeed.inria", tmp_path / "train.py", tmp_path / "garden"]
    assert subprocess.check_output(command, env=environment, text=True) == f"3 {HEIGHT} {WIDTH}\n"
