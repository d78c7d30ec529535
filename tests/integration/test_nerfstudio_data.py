"""The data managers against nerfstudio's own parser, datasets and cameras."""

import io

import numpy as np
import pytest
import rayfeed

pytest.importorskip("nerfstudio")

import torch
from nerfstudio.data.dataparsers.nerfstudio_dataparser import NerfstudioDataParserConfig
from nerfstudio.data.datasets.depth_dataset import DepthDataset
from nerfstudio.data.pixel_samplers import PixelSamplerConfig
from nerfstudio.model_components.ray_generators import RayGenerator
from nerfstudio_captures import COUNT, HEIGHT, PINHOLE, WIDTH, write_capture
from rayfeed.nerfstudio import RayDataManagerConfig, StoreParserConfig, ViewDataManagerConfig
from torch.testing import assert_close

TRAIN_COUNT = COUNT - 1
EPOCH = TRAIN_COUNT * WIDTH * HEIGHT
OPENCV = {**PINHOLE, "k1": 0.08, "k2": -0.03, "k3": 0.01, "p1": 0.004, "p2": -0.007}
LENSES = {
    "pinhole": PINHOLE,
    "opencv": OPENCV,
    "polynomial": {**OPENCV, "k4": 0.02},
    "fisheye": {**OPENCV, "camera_model": "OPENCV_FISHEYE", "fl_x": 18, "fl_y": 17, "k4": 0.002},
    "panorama": {"camera_model": "EQUIRECTANGULAR", "fl_x": 20, "fl_y": 20, "cx": 20, "cy": 10},
}
FOREIGN_LENSES = {
    "rational": {**OPENCV, "camera_model": "FULL_OPENCV", "k4": 0.2},
    "skewed": {**PINHOLE, "skew": 2.0},
    "fov": {**PINHOLE, "camera_model": "FOV", "omega": 0.9},
    "prism": {**OPENCV, "camera_model": "THIN_PRISM_FISHEYE", "sx1": 0.02},
}


@pytest.fixture(scope="module")
def plain(tmp_path_factory):
    return write_capture(tmp_path_factory.mktemp("plain"))


@pytest.fixture(scope="module")
def layered(tmp_path_factory):
    return write_capture(tmp_path_factory.mktemp("layered"), channels=4, layers=True)


def ray_manager(store, parser=None, setup=None, **options):
    parser = StoreParserConfig(**parser or {})
    return RayDataManagerConfig(data=store, dataparser=parser, **options).setup(**setup or {})


def parsed_by_nerfstudio(store, split="train", **options):
    parser = NerfstudioDataParserConfig(data=store.parent, **options).setup()
    return parser.get_dataparser_outputs(split)


def assert_rays_of(cameras, bundle, batch):
    expected = RayGenerator(cameras)(batch["indices"].cpu())
    bundle = bundle.to("cpu")
    assert_close(bundle.camera_indices, expected.camera_indices)
    assert_close(bundle.origins, expected.origins, atol=1e-5, rtol=0)
    assert_close(bundle.directions, expected.directions, atol=1e-5, rtol=0)
    assert_close(bundle.pixel_area, expected.pixel_area, atol=0, rtol=1e-3)
    assert_close(bundle.metadata, expected.metadata, atol=1e-5, rtol=0)


def pixels_of(manager, steps=1):
    return torch.cat([manager.next_train(step)[1]["indices"] for step in range(steps)])


def through_a_file(state):
    file = io.BytesIO()
    torch.save(state, file)
    file.seek(0)
    return torch.load(file, weights_only=True)


@pytest.mark.parametrize("lens", LENSES)
def test_rays_are_nerfstudios_own(tmp_path, device, lens):
    store = write_capture(tmp_path, LENSES[lens])
    manager = ray_manager(store, setup={"device": device}, train_num_rays_per_batch=EPOCH)
    for split, dataset, (bundle, batch) in (
        ("train", manager.train_dataset, manager.next_train(0)),
        ("val", manager.eval_dataset, manager.next_eval(0)),
    ):
        reference = parsed_by_nerfstudio(store, split)
        assert dataset.image_filenames == [
            p.relative_to(tmp_path) for p in reference.image_filenames
        ]
        assert bundle.origins.device == batch["image"].device == torch.device(device)
        assert_rays_of(reference.cameras, bundle, batch)
        assert_rays_of(dataset.cameras, bundle, batch)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"orientation_method": "vertical", "center_method": "focus", "scale_factor": 0.3},
        {"orientation_method": "none", "center_method": "none", "auto_scale_poses": False},
        {"eval_mode": "interval", "eval_interval": 3, "scene_scale": 2.0},
        {"eval_mode": "all"},
        {"train_split_fraction": 0.5},
    ],
    ids=str,
)
def test_the_scene_is_placed_and_split_as_by_nerfstudio(layered, options):
    options = {**options, "load_3D_points": True}
    manager, reference = ray_manager(layered, options), parsed_by_nerfstudio(layered, **options)
    outputs = manager.train_dataparser_outputs
    assert_rays_of(reference.cameras, *manager.next_train(0))
    assert_close(outputs.dataparser_transform, reference.dataparser_transform)
    assert outputs.dataparser_scale == pytest.approx(reference.dataparser_scale, rel=1e-5)
    assert_close(outputs.scene_box.aabb, reference.scene_box.aabb)
    for key in ("points3D_xyz", "points3D_rgb"):
        assert_close(outputs.metadata[key], reference.metadata[key])


APPLIED = [[1, 0, 0, 5], [0, 0, 1, 0], [0, -1, 0, -3]]


@pytest.mark.parametrize("orientation", ["none", "vertical"])
def test_the_datasets_orientation_and_transform_count_as_in_nerfstudio(tmp_path, orientation):
    keys = {"orientation_override": orientation, "applied_transform": APPLIED}
    store = write_capture(tmp_path, {**PINHOLE, **keys})
    outputs, reference = ray_manager(store).train_dataparser_outputs, parsed_by_nerfstudio(store)
    assert_close(outputs.cameras.camera_to_worlds, reference.cameras.camera_to_worlds)
    assert_close(outputs.dataparser_transform, reference.dataparser_transform, atol=1e-4, rtol=0)
    assert outputs.dataparser_scale == pytest.approx(reference.dataparser_scale)


def test_exports_go_back_to_the_original_world(tmp_path):
    store = write_capture(tmp_path, {**PINHOLE, "applied_transform": APPLIED, "applied_scale": 0.5})
    manager = ray_manager(store, {"eval_mode": "all"})
    outputs = manager.train_dataparser_outputs
    original = outputs.transform_poses_to_original_space(outputs.cameras.camera_to_worlds.clone())
    last_row = np.broadcast_to((0, 0, 0, 1), (COUNT, 1, 4))
    applied = APPLIED @ np.concatenate((original, last_row), axis=1) * (1, 1, 1, 0.5)
    stored = [image.camera.camera_to_world[:3] for image in rayfeed.Store(store).images]
    np.testing.assert_allclose(applied, stored, atol=1e-4)


def test_map_coordinates_lose_no_precision(tmp_path, plain):
    far_away = ray_manager(write_capture(tmp_path, offset=5e6))
    assert_rays_of(parsed_by_nerfstudio(plain).cameras, *far_away.next_train(0))


@pytest.mark.parametrize("alpha_color", ["auto", "white"])
def test_colour_alpha_depth_and_masks_are_nerfstudios_own(layered, device, alpha_color):
    outputs = parsed_by_nerfstudio(layered)
    outputs.alpha_color = torch.ones(3) if alpha_color == "white" else None
    reference = list(map(DepthDataset(outputs).get_data, range(TRAIN_COUNT)))
    planes = {key: torch.stack([each[key] for each in reference]) for key in ("image", "mask")}
    planes["depth_image"] = torch.stack([each["depth_image"] for each in reference]).float()

    parser = {"alpha_color": alpha_color, "load_depth": True}
    usable = int(planes["mask"].sum())
    manager = ray_manager(layered, parser, {"device": device}, train_num_rays_per_batch=usable)
    _, batch = manager.next_train(0)
    indices = batch["indices"].cpu()
    assert_close(indices.unique(dim=0), planes["mask"][..., 0].nonzero())
    for key in ("image", "depth_image"):
        assert_close(batch[key].cpu(), planes[key][tuple(indices.T)])
    for key, plane in planes.items():
        assert_close(manager.train_dataset[4][key], plane[4])
    assert_close(
        manager.train_dataset.get_image_uint8(4), (planes["image"][4] * 255).round().byte()
    )


def test_patches_are_whole_squares(plain):
    manager = ray_manager(plain, patch_size=4, train_num_rays_per_batch=100)
    bundle, batch = manager.next_train(0)
    patches = batch["indices"].reshape(6, 16, 3)
    square = torch.cartesian_prod(torch.arange(1), torch.arange(4), torch.arange(4))
    assert_close(patches - patches[:, :1], square.expand(6, 16, 3))
    assert_rays_of(parsed_by_nerfstudio(plain).cameras, bundle, batch)


def test_the_batch_follows_the_pixel_sampler(plain):
    manager = ray_manager(plain)
    manager.train_pixel_sampler.set_num_rays_per_batch(77)
    assert len(manager.next_train(0)[0]) == manager.get_train_rays_per_batch() == 77


@pytest.mark.parametrize("lens", FOREIGN_LENSES)
def test_a_foreign_lens_trains_on_true_rays_and_evaluates_undistorted(tmp_path, capsys, lens):
    manager = ray_manager(write_capture(tmp_path, FOREIGN_LENSES[lens]))
    assert "lacks the lens of 12 images" in capsys.readouterr().out
    store, transform = manager.dataparser.store, manager.dataparser.transform

    bundle, batch = manager.next_train(0)
    first = batch["indices"][:, 0] == 0
    _, row, column = batch["indices"][first].T
    true_rays = store.images[0].camera.rays(transform=transform, device=torch.device("cpu"))
    assert_close(bundle.directions[first], true_rays.direction[row, column])

    camera, batch = manager.next_eval_image(0)
    view = store.view(
        manager.eval_dataset.store_indices[0],
        fields=("direction", "color"),
        undistort=True,
        transform=transform,
        device=torch.device("cpu"),
    )
    assert_close(camera.generate_rays(0).directions, view.direction)
    assert_close(batch["image"], view.color)


def write_splits(path, splits, **image_options):
    with rayfeed.Writer(path) as writer:
        for index, split in enumerate(splits):
            pose = np.eye(4)
            pose[:3, 3] = index, 0, 0
            camera = rayfeed.Camera(8, 8, 8, 8, 4, 4, pose)
            options = {name: values[index] for name, values in image_options.items()}
            writer.add(np.full((8, 8, 3), index, np.uint8), camera, split=split, **options)
    return path


@pytest.mark.parametrize(
    ("splits", "val", "test"),
    [
        (["test", "train", "val", "train"], [2], [0]),
        (["test", "train", "test", "train"], [0, 2], [0, 2]),
        (["val", "train", "val", "train"], [0, 2], [0, 2]),
    ],
)
def test_a_stores_own_splits_are_kept(tmp_path, splits, val, test):
    store = write_splits(tmp_path / "splits.rays", splits)
    for mode, expected in (("val", val), ("test", test)):
        loader = ray_manager(store, setup={"test_mode": mode}).fixed_indices_eval_dataloader
        assert [round(float(batch["image"].max()) * 255) for _, batch in loader] == expected
    bundle, batch = ray_manager(store).next_train(0)
    assert_close((batch["image"][:, :1] * 255).round().long(), 2 * bundle.camera_indices + 1)


def test_rays_carry_their_images_time(tmp_path):
    store = write_splits(tmp_path / "timed.rays", ["test", "train", "train"], time=[0, 0.25, 0.5])
    manager = ray_manager(store)
    bundle, _ = manager.next_train(0)
    assert manager.includes_time
    assert_close(bundle.times, 0.25 + 0.25 * bundle.camera_indices)


def test_one_image_trains_but_cannot_be_evaluated(tmp_path):
    manager = ray_manager(write_splits(tmp_path / "one.rays", ["train"]))
    assert manager.next_train(0)[0].origins.abs().max() == 0
    assert not manager.eval_dataset
    with pytest.raises(rayfeed.ArgumentError, match=r"one\.rays has no image to evaluate on"):
        manager.next_eval_image(0)


def test_refusals_name_the_remedy(tmp_path, plain):
    with pytest.raises(rayfeed.ArgumentError, match="has no depth; pack it with depth maps"):
        ray_manager(plain, {"load_depth": True})
    with pytest.raises(rayfeed.ArgumentError, match="pack them with --downscale"):
        ray_manager(plain, {"downscale_factor": 2})
    with pytest.raises(rayfeed.ArgumentError, match="no image to train on"):
        ray_manager(write_splits(tmp_path / "test.rays", ["test"]))
    with pytest.raises(rayfeed.BudgetError, match="MiB"):
        ray_manager(plain, budget="1K")
    with pytest.raises(rayfeed.Error, match="packimages"):
        ray_manager(plain.parent)


def test_ranks_share_an_epoch_and_resume_from_the_first_ranks_checkpoint(plain, monkeypatch):
    def rank(number):
        monkeypatch.setattr(torch.distributed, "get_rank", lambda: number)
        return ray_manager(plain, setup={"world_size": 2}, train_num_rays_per_batch=EPOCH // 8)

    ranks = [rank(0), rank(1)]
    assert len(torch.cat([pixels_of(each, 4) for each in ranks]).unique(dim=0)) == EPOCH
    for each in ranks:
        pixels_of(each, 3)
    state = through_a_file(ranks[0].state_dict())
    for number, unbroken in enumerate(ranks):
        resumed = rank(number)
        resumed.load_state_dict(state)
        assert_close(pixels_of(resumed, 2), pixels_of(unbroken, 2))


def test_a_resume_that_cannot_be_exact_says_so(plain, layered, monkeypatch, capsys):
    manager = ray_manager(plain)
    pixels_of(manager, 2)
    state = manager.state_dict()

    other_store = ray_manager(layered)
    other_store.load_state_dict(state)
    assert "trained on other images" in capsys.readouterr().out
    assert other_store.train_stream.position == 0

    monkeypatch.setattr(torch.distributed, "get_rank", lambda: 1)
    more_ranks = ray_manager(plain, setup={"world_size": 2})
    more_ranks.load_state_dict(state)
    assert "ranks have changed" in capsys.readouterr().out
    assert more_ranks.train_stream.position == manager.train_stream.position // 2


def test_a_checkpoint_without_the_streams_place_says_so(plain, capsys):
    ray_manager(plain).load_state_dict({}, strict=False)
    assert "starts anew" in " ".join(capsys.readouterr().out.split())


def test_views_of_panoramas_come_with_a_warning(tmp_path, capsys):
    ViewDataManagerConfig(data=write_capture(tmp_path, LENSES["panorama"])).setup()
    warnings = " ".join(capsys.readouterr().out.split())
    assert "only the front of each panorama" in warnings
    assert "has no sparse points" in warnings


@pytest.mark.parametrize("downscale", [1, 2])
def test_views_come_shuffled_and_undistorted_and_resume(tmp_path, device, downscale):
    store = write_capture(tmp_path, OPENCV, channels=4, layers=True)
    config = ViewDataManagerConfig(data=store)
    config.dataparser.downscale_factor = downscale
    manager = config.setup(device=device)
    poses = parsed_by_nerfstudio(store).cameras.camera_to_worlds
    assert manager.train_dataparser_outputs.metadata["points3D_xyz"].shape == (50, 3)
    assert manager.get_train_rays_per_batch() == (WIDTH // downscale - 1) * (
        HEIGHT // downscale - 1
    )

    order = []
    for step in range(TRAIN_COUNT):
        camera, batch = manager.next_train(step)
        place = camera.metadata["cam_idx"]
        order.append(place)
        view = manager.dataparser.store.view(
            manager.train_dataset.store_indices[place],
            fields=("direction", "color", "alpha", "mask"),
            undistort="nerfstudio",
            factor=downscale,
            transform=manager.dataparser.transform,
            device=torch.device(device),
        )
        assert not camera.distortion_params.any()
        assert_close(camera.camera_to_worlds[0].cpu(), poses[place])
        assert_close(camera.generate_rays(0).directions, view.direction)
        assert_close(batch["image"], torch.dstack((view.color, view.alpha)))
        assert_close(batch["mask"][..., 0], view.mask)
    assert order != sorted(order) == list(range(TRAIN_COUNT))

    resumed = config.setup(device=device)
    resumed.load_state_dict(through_a_file(manager.state_dict()))
    for step in range(5):
        assert resumed.next_train(step)[0].metadata == manager.next_train(step)[0].metadata


def test_a_sampler_that_is_not_followed_gets_a_warning(plain, capsys):
    ray_manager(plain, pixel_sampler=PixelSamplerConfig())
    ViewDataManagerConfig(data=plain).setup()
    assert "no effect" not in capsys.readouterr().out
    ray_manager(plain, pixel_sampler=PixelSamplerConfig(ignore_mask=True))
    assert "pixel_sampler has no effect" in capsys.readouterr().out
    ViewDataManagerConfig(data=plain, train_cameras_sampling_strategy="fps").setup()
    assert "train_cameras_sampling_strategy has no effect" in capsys.readouterr().out
