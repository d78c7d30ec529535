"""The parser and dataset, read as gsplat's example trainer reads them."""

from itertools import islice

import ball_scene as scene
import numpy as np
import pytest
import rayfeed
import torch
from rayfeed.gsplat import Dataset, Loader, Parser
from torch.utils.data import DataLoader


def project(parser, item):
    """The pixel positions and depths that gsplat gives the sparse points."""
    reference = pytest.importorskip("gsplat.cuda._torch_impl")
    means = torch.from_numpy(parser.points).float()
    height, width, _ = item["image"].shape
    _, pixels, depths, *_ = reference._fully_fused_projection(
        means,
        1e-6 * torch.eye(3).expand(len(means), 3, 3),
        torch.linalg.inv(item["camtoworld"])[None],
        item["K"][None],
        width,
        height,
    )
    return pixels[0], depths[0]


def colors_at(image, pixels):
    size = torch.tensor(image.shape[1::-1])
    where = (2 * pixels / size - 1)[None, None]
    channels = image.permute(2, 0, 1)[None]
    sampled = torch.nn.functional.grid_sample(channels, where, "bilinear", "border", False)
    return sampled[0, :, 0].T


def test_an_item_has_the_pixels_and_camera_that_were_stored(ball):
    dataset = Dataset(Parser(str(ball.path)))
    item, index = dataset[4], dataset.indices[4]
    assert item.keys() == {"K", "camtoworld", "image", "image_id", "camera_idx"}
    assert (item["image_id"], item["camera_idx"]) == (4, 0)
    expected = scene.K, scene.pose(index), scene.picture(index)[..., :3]
    for name, values in zip(("K", "camtoworld", "image"), expected, strict=True):
        torch.testing.assert_close(item[name], torch.tensor(values).float(), rtol=0, atol=1e-6)


@pytest.mark.parametrize("division", [0, -0.4])
@pytest.mark.parametrize(("factor", "normalize", "patch"), [(1, False, None), (2, True, 24)])
def test_gsplat_projects_points_onto_their_colours(tmp_path, division, factor, normalize, patch):
    torch.manual_seed(0)
    store = scene.write_ball(tmp_path / "a.rays", division=division)
    parser = Parser(store, factor=factor, normalize=normalize)
    dataset, errors = Dataset(parser, patch_size=patch, load_depths=True), []
    for index, item in zip(dataset.indices, dataset, strict=True):
        pixels, depths = project(parser, item)
        inside = ((pixels >= 0) & (pixels < torch.tensor(item["image"].shape[1::-1]))).all(1)
        seen = inside & torch.from_numpy(scene.sparse_points()[1][:, index])
        torch.testing.assert_close(item["points"], pixels[seen], rtol=0, atol=1e-3)
        torch.testing.assert_close(item["depths"], depths[seen])
        found = colors_at(item["image"], pixels[seen]).numpy()
        errors.append(np.abs(found - parser.points_rgb[seen.numpy()]))
    # Of 255. Half a pixel's shift gives more than 1.
    assert len(np.vstack(errors)) > 200
    assert np.median(np.vstack(errors)) < 0.5


def test_the_normalized_world_is_centred_on_the_points_and_follows_their_axes(ball):
    parser = Parser(ball, normalize=True)
    spread = np.cov(parser.points.T)
    np.testing.assert_allclose(spread, np.diag(np.sort(spread.diagonal())[::-1]), atol=1e-7)
    assert np.median(parser.points[:, 2]) < parser.points[:, 2].mean()
    assert np.abs(np.median(parser.points, axis=0)).max() < 0.05
    # The cameras look at the origin.
    distance = np.median([np.linalg.norm(scene.pose(i)[:3, 3]) for i in range(scene.COUNT)])
    assert np.linalg.det(parser.transform) == pytest.approx(distance**-3)
    assert parser.scene_scale == pytest.approx(Parser(ball).scene_scale / distance)


def test_what_the_trainer_reads_for_its_video(ball):
    parser = Parser(ball, factor=2)
    assert parser.camtoworlds.shape == (scene.COUNT, 4, 4)
    assert (parser.num_cameras, parser.camera_id_to_idx) == (1, {0: 0})
    assert parser.imsize_dict == {0: (48, 32)}
    np.testing.assert_allclose(parser.Ks_dict[0], scene.K / [[2], [2], [1]])
    assert (parser.bounds.tolist(), parser.extconf["spiral_radius_scale"]) == ([0.01, 1], 1)


def test_held_out_are_the_stores_test_images_or_else_every_nth_name(ball, tmp_path):
    own = scene.write_ball(tmp_path / "a.rays", test=(3, 4))
    # As text, the names go 0, 1, 10 ... 17, 2 ... 9.
    for store, held_out in ((own, [3, 4]), (ball, [0, 8, 16])):
        parser = Parser(store, test_every=8)
        assert Dataset(parser, "val").indices.tolist() == held_out
        assert sorted([*Dataset(parser).indices, *held_out]) == list(range(scene.COUNT))
    assert Dataset(Parser(ball, test_every=5), "val").indices.tolist() == [0, 2, 7, 13]


def test_a_store_without_points_serves_a_random_start_only(tmp_path):
    parser = Parser(scene.write_ball(tmp_path / "a.rays", points=False), normalize=True)
    assert Dataset(parser)[0]["camtoworld"].isfinite().all()
    with pytest.raises(rayfeed.ArgumentError, match=r"a\.rays has no sparse points.*random"):
        _ = parser.points


@pytest.mark.parametrize("start", ["fork", "spawn"])
def test_workers_give_every_item_with_its_mask(tmp_path, start):
    dataset = Dataset(Parser(scene.write_ball(tmp_path / "a.rays", masked=[1])))
    loader = DataLoader(dataset, 3, shuffle=True, num_workers=2, multiprocessing_context=start)
    batches = list(loader)
    numbers, images, masks = (
        torch.cat([batch[key] for batch in batches]) for key in ("image_id", "image", "mask")
    )
    assert sorted(numbers.tolist()) == list(range(len(dataset)))
    assert torch.equal(
        images, torch.stack([dataset[number]["image"] for number in numbers.tolist()])
    )
    ignored = 10 * scene.WIDTH * (dataset.indices[numbers.numpy()] == 1)
    assert (~masks).sum((1, 2)).tolist() == ignored.tolist()


def test_the_loader_gives_a_dataloaders_batches(tmp_path, device):
    store = scene.write_ball(tmp_path / "a.rays", division=-0.4, masked=[1])
    dataset = Dataset(Parser(store, 2, normalize=True, background=(1, 0, 0)), load_depths=True)
    expected = list(DataLoader(dataset))
    batches = list(islice(Loader(dataset, device=device), len(dataset)))
    assert str(batches[0]["image"].device) == device
    assert batches[0]["image"][0, -1, 0].tolist() == [255, 0, 0]
    batches.sort(key=lambda batch: int(batch["image_id"]))
    torch.testing.assert_close(batches, expected, rtol=0, atol=0.1, check_device=False)


def test_the_loader_crops(ball, device):
    dataset = Dataset(Parser(ball), patch_size=20)
    batch = next(Loader(dataset, batch_size=4, device=device))
    assert batch["image"].shape == (4, 20, 20, 3)
    for row, number in enumerate(batch["image_id"].tolist()):
        x, y = (scene.K - batch["K"][row].numpy())[:2, 2].astype(int)
        expected = scene.picture(dataset.indices[number])[y : y + 20, x : x + 20, :3]
        np.testing.assert_allclose(batch["image"][row].cpu().numpy(), expected, atol=1e-3)


@pytest.mark.parametrize("patch", [None, 20])
@pytest.mark.parametrize("batch_size", [1, 3])
def test_batches_on_the_device_and_in_bytes_hold_the_same(tmp_path, device, batch_size, patch):
    store = scene.write_ball(tmp_path / "a.rays", masked=[1])
    dataset = Dataset(Parser(store, 2, normalize=True), patch_size=patch)
    plain = Loader(dataset, batch_size, device=device)
    lean = Loader(dataset, batch_size, device=device, on_device=True, dtype="uint8")
    for _ in range(2 * len(dataset)):
        expected, batch = next(plain), next(lean)
        assert {str(each.device) for each in batch.values()} == {device}
        assert (batch["image"].dtype, expected["image"].dtype) == (torch.uint8, torch.float32)
        assert expected["K"].device.type == "cpu"
        torch.testing.assert_close(
            batch, expected, rtol=0, atol=0, check_device=False, check_dtype=False
        )
        batch.clear()  # neither of these may reach a later batch
        expected["K"] *= 2


def test_views_taken_at_once_come_and_resume_as_single_ones(ball, device):
    dataset = Dataset(Parser(ball, 2), patch_size=9)
    expected = list(islice(Loader(dataset, 2, device=device), 6))
    loader = Loader(dataset, 2, device=device, views_at_once=5)
    batches = list(islice(loader, 3))
    state = loader.state_dict()
    batches += islice(loader, 1)
    loader.load_state_dict(state)
    batches += islice(loader, 3)
    torch.testing.assert_close(batches, expected[:4] + expected[3:], rtol=0, atol=0)


def test_cameras_on_the_device_are_made_once_but_follow_the_stream(ball, device):
    dataset = Dataset(Parser(ball, 2, normalize=True))
    loader = Loader(dataset, device=device, on_device=True)
    batches = list(islice(loader, 2 * len(dataset)))
    assert len({batch["K"].untyped_storage().data_ptr() for batch in batches}) == 1

    loader.stream.resize(factor=4)
    batch = next(loader)
    assert batch["image"].shape == (1, scene.HEIGHT // 4, scene.WIDTH // 4, 3)
    np.testing.assert_allclose(batch["K"][0].cpu(), scene.K / [[4], [4], [1]])
