"""The occupancy grid, and marching through it."""

import copy
import pickle

import numpy as np
import pytest
import rayfeed
from known_stores import host, places, to_device

BOX = [-1, -1, -1, 1, 1, 1]


def slab_grid(where, **options):
    """Occupied from x = 0 to 0.5."""
    grid = rayfeed.OccupancyGrid(BOX, (8, 4, 6), **options, **where)
    values = np.zeros(grid.shape, np.float32)
    values[0, 4:6] = 2
    # NumPy 1.24 cannot export bool through DLPack.
    if where["arrays"] == "dlpack" and np.lib.NumpyVersion(np.__version__) < "1.25.0":
        grid.update(lambda p: np.float32(2) * (abs(host(p)[:, 0] - 0.25) < 0.25), step=0)
    else:
        grid.assign(to_device(values > 0, where), to_device(values, where))
    return grid


def rays_along_x(count, where):
    origin = np.zeros((count, 3), np.float32)
    origin[:, 0] = -2
    origin[1::2, 1] = 5
    return to_device(origin, where), to_device(np.tile(np.float32([1, 0, 0]), (count, 1)), where)


def test_update_in_chunks(where):
    sizes = []

    def density(points):
        sizes.append(points.shape[0])
        return to_device(np.float32(8) * (host(points)[:, 2:] > 0.5), where)

    with rayfeed.OccupancyGrid(BOX, 8, **where) as grid:
        assert host(grid.binaries()).all()
        grid.update(density, step=0, step_size=0.25, chunk=200)
        expected = np.broadcast_to(np.arange(8) >= 6, (1, 8, 8, 8))
        assert np.array_equal(host(grid.binaries()), expected)
        assert np.array_equal(host(grid.values()), 2 * expected)
        assert (grid.info.occupied_cells, grid.info.cell_count) == (128, 512)
        assert sizes == [200, 200, 112]
        with pytest.raises(rayfeed.ArgumentError, match="the density has the shape"):
            grid.update(lambda points: points, step=1)
        with pytest.raises(rayfeed.ArgumentError, match="threshold"):
            grid.update(density, step=1, threshold=0)


def test_mark_unseen(where):
    grid = rayfeed.OccupancyGrid(BOX, 8, **where)
    grid.mark_unseen([rayfeed.Camera(10, 10, 10, 10, 5, 5)])
    binaries = host(grid.binaries())[0]
    assert binaries[4, 4, 7]
    assert not binaries[:, :, :2].any()
    assert grid.info.unseen_cells == (~binaries).sum()


@pytest.mark.parametrize("steps", [4, 4096])
def test_march_gives_all_samples_however_many(where, steps):
    step = 0.5 / steps
    samples = slab_grid(where).march(*rays_along_x(6, where), step, positions=True)
    starts = np.tile(2 + step * np.arange(steps), 3)
    assert np.array_equal(host(samples.ray_index), np.repeat([0, 2, 4], steps))
    assert np.allclose(host(samples.t_start), starts)
    assert np.allclose(host(samples.t_end), starts + step)
    assert np.allclose(host(samples.position)[:, 0], starts + step / 2 - 2, atol=1e-6)
    assert host(samples.packed_info)[:, 1].tolist() == [steps, 0] * 3
    assert samples.invalid_rays == 0


def test_march_with_ranges_jitter_and_no_rays(where):
    grid, rays = slab_grid(where), rays_along_x(2, where)
    t_min, t_max = (to_device(np.full(2, t, np.float32), where) for t in (2.125, 2.375))
    assert host(grid.march(*rays, 0.125, t_min=t_min, t_max=t_max).t_start).tolist() == [
        2.125,
        2.25,
    ]
    firsts = {host(grid.march(*rays, 0.125, jitter=True, seed=s).t_start)[0] for s in (1, 1, 2)}
    assert len(firsts) == 2
    nothing = grid.march(*rays_along_x(0, where), 0.125)
    assert (nothing.t_end.shape, nothing.packed_info.shape, nothing.position) == (
        (0,),
        (0, 2),
        None,
    )


def test_intersect_box(where):
    enter, leave = rayfeed.intersect_box(*rays_along_x(2, where), BOX)
    assert (host(enter).tolist(), host(leave).tolist()) == ([1, 0], [3, 0])


def test_a_stream_marches_what_fits_and_drops_no_ray(small, where):
    grid, fields = slab_grid(where), ("origin", "direction", "image", "pixel")
    with rayfeed.RayStream(small.path, fields=fields, **where) as rays:
        taken = []
        for _ in range(3):
            batch, samples = rays.march(grid, 0.05, max_samples=1000)
            taken += places(batch)
            own = grid.march(batch.origin, batch.direction, 0.05)
            assert 900 < len(samples.t_start) <= 1000
            for ours, theirs in zip(samples[:4], own):
                assert np.array_equal(host(ours), host(theirs))
        assert len(rays.march(grid, 0.05, max_rays=7)[0].origin) == 7
        assert rays.position == len(taken) + 7
        rays.seek(0)
        assert places(rays.next(len(taken))) == taken


def test_a_streams_jitter_follows_its_seed_and_rank_and_resumes(small):
    grid = rayfeed.OccupancyGrid([-9, -9, -9, 9, 9, 9], 4, device="cpu")

    def open_stream(**options):
        return rayfeed.RayStream(small.path, 50, device="cpu", **options)

    def jitter(rays):
        _, samples = rays.march(grid, 1, jitter=True)
        return tuple(samples.t_start[samples.packed_info[:, 0]].tolist())

    streams = [
        open_stream(seed=seed, rank=rank, world_size=2) for seed in (0, 1) for rank in (0, 1)
    ]
    assert len(set(map(jitter, streams))) == 4
    resumed = open_stream(seed=7, rank=1, world_size=2)
    resumed.load_state_dict(streams[-1].state_dict())
    assert jitter(resumed) == jitter(streams[-1])


def test_state_loads_on_any_device_and_pickles(where):
    grid = slab_grid(where)
    on_cpu = rayfeed.OccupancyGrid(BOX, (8, 4, 6), device="cpu")
    on_cpu.load_state_dict(grid.state_dict())
    for other in (on_cpu, copy.deepcopy(grid), pickle.loads(pickle.dumps(grid))):
        assert other.info.occupied_cells == 2 * 4 * 6
        assert np.array_equal(host(other.values()), host(grid.values()))
    with pytest.raises(rayfeed.MismatchError):
        rayfeed.OccupancyGrid(BOX, 8, device="cpu").load_state_dict(grid.state_dict())
    with pytest.raises(rayfeed.DamagedError):
        grid.load_state_dict({})


def test_arrays_that_a_kernel_would_misread_are_refused(where):
    grid, (origin, direction) = slab_grid(where), rays_along_x(4, where)
    wide = to_device(np.zeros((4, 6), np.float32), where)
    for wrong, words in [
        (to_device(np.zeros((4, 3)), where), "direction is float64; convert it to float32"),
        (direction[:3], r"direction has the shape \[3, 3\]; it must be \[4, 3\]"),
        (wide[:, :3], "direction is not contiguous"),
        ([[1.0, 0, 0]] * 4, "direction is a list"),
    ]:
        with pytest.raises(rayfeed.ArgumentError, match=words):
            grid.march(origin, wrong, 0.1)
    if where["device"] == "cuda":
        with pytest.raises(rayfeed.ArgumentError, match="direction is on cpu; move it to cuda:"):
            grid.march(origin, rays_along_x(4, {**where, "device": "cpu"})[1], 0.1)
