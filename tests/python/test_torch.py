"""What is particular to PyTorch: autograd, checkpoints, data loaders and CUDA streams."""

import dataclasses
import gc
import warnings

import numpy as np
import pytest
import rayfeed
from known_stores import ALL_FIELDS, places

RAYS = ("origin", "direction", "color", "image", "pixel")
BOX = [-1, -1, -1, 1, 1, 1]
BUSY_CYCLES = 200_000_000


def test_the_kind_of_array_follows_the_device(small, torch, device):
    def color(**options):
        return next(rayfeed.RayStream(small.path, **options)).color

    assert color(device=torch.device(device)).device.type == device
    assert isinstance(color(device=device), torch.Tensor if device == "cuda" else np.ndarray)
    if device == "cuda":
        assert color().device == torch.device("cuda", torch.cuda.current_device())
        assert isinstance(color(arrays="numpy"), np.ndarray)


def test_fields_are_independent_to_autograd(small, torch, device):
    origin, direction, color = next(rayfeed.RayStream(small.path, device=torch.device(device)))
    shift = torch.ones(3, device=device, requires_grad=True)
    expected = direction.sum(0) + len(origin)
    origin += shift
    loss = (direction * shift).sum() + origin.sum()
    color.mul_(2)
    loss.backward()
    assert torch.allclose(shift.grad, expected)


def test_states_load_with_weights_only(small, torch, device, tmp_path):
    def parts():
        where = {"device": torch.device(device)}
        rays, views = (
            rayfeed.RayStream(small.path, **where),
            rayfeed.ViewStream(small.path, **where),
        )
        return rays, views, rayfeed.OccupancyGrid(BOX, 8, **where)

    rays, views, grid = parts()
    next(rays), next(views), grid.update(lambda points: points[:, 0] > 0, step=0)
    torch.save([part.state_dict() for part in (rays, views, grid)], tmp_path / "state.pt")
    safely = {"weights_only": True} if torch.__version__ >= "1.13" else {}
    rays, views, grid = parts()
    states = torch.load(tmp_path / "state.pt", map_location=device, **safely)
    for part, state in zip((rays, views, grid), states):
        part.load_state_dict(state)
    assert (rays.position, views.position, grid.info.occupied_cells) == (4096, 1, 256)


def test_models_and_poses_with_gradients(small, torch, device):
    model = torch.nn.Linear(3, 1).to(device)

    def density(points):
        answer = model(points).exp().half()
        assert not answer.requires_grad
        return answer

    grid = rayfeed.OccupancyGrid(BOX, 8, device=torch.device(device))
    grid.update(density, step=0)
    assert grid.values().min() > 0

    cameras = [dataclasses.replace(c, camera_to_world=np.eye(4)) for c in small.cameras]
    rays = rayfeed.RayStream(small.path, fields=RAYS, device=torch.device(device))
    with pytest.warns(UserWarning, match="requires a gradient"):
        rays.set_poses(torch.eye(4, device=device, requires_grad=True).expand(5, 4, 4))
    small.check_rays(next(rays), cameras)


def test_no_gradient_is_lost_in_silence(small, torch, device):
    where = {"device": torch.device(device)}
    rays, grid = rayfeed.RayStream(small.path, **where), rayfeed.OccupancyGrid(BOX, 8, **where)
    one = torch.ones((), device=device, requires_grad=True)
    pose, vectors = torch.eye(4, device=device) * one, torch.ones(5, 3, device=device) * one
    for call in (
        lambda: rays.set_poses(np.eye(4)[None], [0], K=pose[None, :3, :3]),
        lambda: rayfeed.Camera(4, 4, 1, 1, 2, 2, pose),
        lambda: rayfeed.Camera(4, 4, one, 1, 2, 2),
        lambda: rays.store.camera(0, transform=pose),
        lambda: rayfeed.intersect_box(vectors, vectors, BOX),
        lambda: grid.march(vectors, vectors, 0.5),
    ):
        with pytest.warns(UserWarning, match=r"requires a gradient.*detach") as caught:
            call()
        assert caught[0].filename == __file__
        with warnings.catch_warnings(), torch.no_grad():
            warnings.simplefilter("error")
            call()


class StoredColors:
    def __init__(self, store):
        self.store = store

    def __len__(self):
        return len(self.store)

    def __getitem__(self, index):
        return self.store.view(index, device="cpu").color


@pytest.mark.filterwarnings("ignore:.*fork")
def test_a_store_serves_the_workers_of_a_data_loader(small, torch):
    dataset = StoredColors(rayfeed.Store(small.path))
    loader = torch.utils.data.DataLoader(dataset, batch_size=None, num_workers=1)
    colors = [(color * 255).round().byte().tolist() for color in loader]
    assert colors == [color[..., :3].tolist() for color in small.colors]


@pytest.mark.filterwarnings("ignore:.*fork")
def test_streams_in_the_workers_of_data_loaders_share_an_epoch(small, torch, monkeypatch):
    class Epoch(torch.utils.data.IterableDataset):
        def __iter__(self):
            rays = rayfeed.RayStream(small.path, fields=("image", "pixel"), device="cpu")
            yield rays.next(rays.plan.epoch_rays)

    taken = []
    monkeypatch.setenv("WORLD_SIZE", "2")
    for rank in "01":
        monkeypatch.setenv("RANK", rank)
        for batch in torch.utils.data.DataLoader(Epoch(), batch_size=None, num_workers=2):
            taken += places(batch)
    assert sorted(taken) == small.usable()


def test_cuda_batches_wait_for_nothing(small, large, torch, gpu):
    rays = rayfeed.RayStream(large.path, fields=ALL_FIELDS, device="cuda")
    views = rayfeed.ViewStream(small.path, device="cuda")
    # The first ones load kernels and fill PyTorch's cache, and both may wait for the GPU.
    warm_up = [(next(rays), next(views)) for _ in range(20)]
    del warm_up
    gc.collect()  # so does freeing what other tests have left
    torch.cuda.synchronize()
    torch.cuda._sleep(5 * BUSY_CYCLES)
    torch.cuda.set_sync_debug_mode("error")  # which sees only PyTorch's own calls
    try:
        batches = [next(rays) for _ in range(10)]
        view = next(views)
        still_busy = not torch.cuda.current_stream().query()
    finally:
        torch.cuda.set_sync_debug_mode("default")
    assert still_busy
    large.check_rays(batches[-1])
    assert np.allclose(view.color.cpu(), small.colors[view.image][..., :3] / 255)


def test_cuda_batches_are_written_on_the_current_stream(large, torch, gpu):
    with rayfeed.RayStream(large.path, fields=RAYS, budget="8M", device="cuda") as rays:
        expected = [places(next(rays)) for _ in range(12)][1::2]
        rays.seek(0)
        copies = []
        for stream in [torch.cuda.Stream(), torch.cuda.Stream(), torch.cuda.default_stream()] * 2:
            with torch.cuda.stream(stream):
                # The next batch reuses this one's memory. On another stream it would be written
                # too early, and then zeroed.
                stale = next(rays)
                torch.cuda._sleep(BUSY_CYCLES // 4)
                for tensor in stale:
                    tensor.zero_()
                del stale, tensor
                batch = next(rays)
                copies.append(batch._make(tensor.clone() for tensor in batch))
        torch.cuda.synchronize()
    assert [places(batch) for batch in copies] == expected
    large.check_rays(copies[0])


def test_cuda_marching_reads_rays_on_the_current_stream(torch, gpu):
    grid = rayfeed.OccupancyGrid(BOX, 8, device="cuda")
    origin, direction = torch.zeros(2, 5, 3, device="cuda")
    assert grid.march(origin, direction, 0.25).invalid_rays == 5
    direction[:, 0].fill_(0)  # loading the kernel may wait for the GPU
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(BUSY_CYCLES)
        direction[:, 0].fill_(1)
        assert grid.march(origin, direction, 0.25).packed_info[:, 1].tolist() == [4] * 5
