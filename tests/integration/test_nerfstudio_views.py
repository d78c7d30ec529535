"""The manager of whole images against nerfstudio's own, as splatfacto sets them up."""

import pytest
import rayfeed

pytest.importorskip("nerfstudio")

import torch
from nerfstudio.data.datamanagers.full_images_datamanager import FullImageDatamanagerConfig
from nerfstudio_captures import COUNT, HEIGHT, PINHOLE, WIDTH, write_capture
from PIL import Image
from rayfeed.nerfstudio import ViewDataManagerConfig, methods
from torch.testing import assert_close

DISTORTED = {
    "pincushion": {**PINHOLE, "k1": 0.08, "k2": -0.03, "k3": 0.01, "p1": 0.004, "p2": -0.007},
    "barrel": {**PINHOLE, "k1": -0.2, "k2": 0.05},
    "fisheye": {**PINHOLE, "camera_model": "OPENCV_FISHEYE", "k1": 0.05, "k2": -0.01, "k4": 0.002},
}
SIZES = [{}, {"factor": 2}, {"factor": 3}, {"scale": 0.5}, {"scale": 0.77}]


def write_shrunk(folder, factor):
    """nerfstudio reads these from a folder, which it has ffmpeg fill with its bicubic filter."""
    (folder / f"images_{factor}").mkdir()
    for file in folder.glob("file_path_*.png"):
        small = Image.open(file).resize((WIDTH // factor, HEIGHT // factor), Image.BICUBIC)
        small.save(folder / f"images_{factor}" / file.name)


def managers(store, device, factor=1, scale=1.0, dtype="uint8"):
    """nerfstudio's, and ours."""
    write_shrunk(store.parent, factor)
    options = {"cache_images_type": dtype, "camera_res_scale_factor": scale}
    own = FullImageDatamanagerConfig(data=store.parent, **options)
    ours = ViewDataManagerConfig(data=store, **options)
    own.dataparser.downscale_factor = ours.dataparser.downscale_factor = factor
    return own.setup(), ours.setup(device=device)


def image_pairs(own, ours):
    """nerfstudio's and our image of each training and evaluation view, whose cameras agree."""
    views = []
    for step in range(COUNT - 1):
        camera, batch = ours.next_train(step)
        own.train_unseen_cameras.insert(0, camera.metadata["cam_idx"])
        views.append((*own.next_train(step), camera, batch))
    for (own_camera, own_batch), (camera, batch) in zip(
        own.fixed_indices_eval_dataloader, ours.fixed_indices_eval_dataloader, strict=True
    ):
        if own_batch["image"].dtype == torch.uint8:
            assert_close(batch["image"], ours.eval_dataset.get_image_uint8(0) / 255, rtol=0, atol=0)
            batch["image"] = ours.eval_dataset.get_image_uint8(0)
        views.append((own_camera, own_batch, camera, batch))

    for own_camera, own_batch, camera, batch in views:
        assert own_batch["image_idx"] == batch["image_idx"]
        assert_close(camera.camera_to_worlds.cpu(), own_camera.camera_to_worlds)
        tolerance = 1e-6 if own_camera.distortion_params.any() else 0
        for name in ("fx", "fy", "cx", "cy", "width", "height"):
            found, expected = getattr(camera, name).cpu(), getattr(own_camera, name)
            assert_close(found, expected, rtol=tolerance, atol=0)
    return [(own_batch["image"], batch["image"].cpu()) for _, own_batch, _, batch in views]


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize(("channels", "dtype"), [(3, "uint8"), (3, "float32"), (4, "uint8")])
def test_pinhole_images_are_nerfstudios_bit_for_bit(tmp_path, device, size, channels, dtype):
    store = write_capture(tmp_path, channels=channels)
    for expected, image in image_pairs(*managers(store, device, dtype=dtype, **size)):
        assert_close(image, expected, rtol=0, atol=0)


@pytest.mark.parametrize("size", SIZES, ids=str)
@pytest.mark.parametrize("lens", DISTORTED)
def test_undistorted_images_are_nerfstudios_bit_for_bit(tmp_path, device, size, lens):
    store = write_capture(tmp_path, DISTORTED[lens])
    for expected, image in image_pairs(*managers(store, device, **size)):
        assert_close(image, expected, rtol=0, atol=0)


@pytest.mark.parametrize("color", ["white", "black"])
def test_bytes_are_composited_as_by_nerfstudio(tmp_path, device, color):
    store = write_capture(tmp_path, channels=4)
    own, ours = managers(store, device, factor=2)
    for dataset in (own.train_dataset, own.eval_dataset):
        dataset._dataparser_outputs.alpha_color = torch.full((3,), float(color == "white"))
    ours.config.dataparser.alpha_color = color
    for expected, image in image_pairs(own, ours.config.setup(device=device)):
        assert_close(image, expected, rtol=0, atol=0)


def test_the_model_may_rescale_the_camera_that_it_is_given(tmp_path):
    manager = ViewDataManagerConfig(data=write_capture(tmp_path)).setup()
    for step in range(2 * COUNT):
        camera, _ = manager.next_train(step)
        assert (camera.shape, int(camera.width), float(camera.fx)) == ((1,), WIDTH, PINHOLE["fl_x"])
        camera.rescale_output_resolution(1 / 4)


def test_splatfacto_gets_bytes_as_from_its_own_manager():
    assert methods.splatfacto.config.pipeline.datamanager.cache_images_type == "uint8"


@pytest.mark.parametrize(("factor", "scale"), [(0, 1.0), (1, 0.0), (2, 0.5)])
def test_bad_sizes_are_refused(tmp_path, factor, scale):
    config = ViewDataManagerConfig(data=write_capture(tmp_path), camera_res_scale_factor=scale)
    config.dataparser.downscale_factor = factor
    with pytest.raises(
        rayfeed.ArgumentError, match="give either the first, from 1 up, or the second"
    ):
        config.setup()
