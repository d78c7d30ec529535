"""The estimator beside nerfacc's own, whose marching and packed sums need a GPU."""

import copy
import inspect
import re
import runpy
from pathlib import Path

import ball_scene as scene
import numpy as np
import pytest
import rayfeed
import torch
from rayfeed.nerfacc import OccGridEstimator

nerfacc = pytest.importorskip("nerfacc")

BOX = [-1.0, -1.25, -0.75, 1.5, 1.0, 1.25]
SHAPE = {"roi_aabb": BOX, "resolution": [24, 20, 16], "levels": 2}
STEP = 1 / 32  # sums of it are exact, so both marchers give the very same distances


def density(points):
    """The ball."""
    return 30.0 * ((points - points.new_tensor(scene.CENTER)).norm(dim=-1) < scene.RADIUS)


def occupancy(points):
    return STEP * density(points)[:, None]


def updated(kind, device):
    torch.manual_seed(0)
    estimator = kind(**SHAPE).to(device)
    for step in range(0, 320, 8):
        estimator.update_every_n_steps(step=step, occ_eval_fn=occupancy)
    return estimator


@pytest.fixture
def ours(device):
    return updated(OccGridEstimator, device)


def some_rays(store, device):
    """Origins, directions, and a sigma_fn for them."""
    with rayfeed.RayStream(store, 1000, device=device, arrays="torch") as stream:
        origins, directions, _ = stream.next()
    return (
        origins,
        directions,
        lambda a, b, i: density(origins[i] + directions[i] * (a + b)[:, None] / 2),
    )


def as_set(ray_indices, t_starts, t_ends):
    return set(zip(ray_indices.tolist(), t_starts.tolist(), t_ends.tolist(), strict=True))


def as_rows(values, ray_indices):
    """Packed values as a padded row for each ray, and their places there."""
    place = torch.arange(len(values), device=values.device)
    places = ray_indices, place - torch.searchsorted(ray_indices, ray_indices)
    rows = values.new_zeros(int(places[0].max()) + 1, int(places[1].max()) + 1)
    return rows.index_put(places, values), places


@pytest.fixture
def packed_sums(device, monkeypatch):
    """On the CPU, nerfacc's sum over padded rows takes the place of its packed one."""

    def exclusive_sum(values, ray_indices):
        rows, places = as_rows(values, ray_indices) if len(values) else (values, ...)
        return nerfacc.exclusive_sum(rows)[places]

    if device == "cpu":
        monkeypatch.setattr(nerfacc.volrend, "pack_info", lambda ray_indices, _: ray_indices)
        monkeypatch.setattr(nerfacc.volrend, "exclusive_sum", exclusive_sum)


@pytest.mark.parametrize("name", ["sampling", "update_every_n_steps", "_update"])
def test_methods_take_the_same_arguments(name):
    mine, theirs = (
        [(p.name, p.default) for p in inspect.signature(getattr(kind, name)).parameters.values()]
        for kind in (OccGridEstimator, nerfacc.OccGridEstimator)
    )
    assert mine == theirs


@pytest.mark.parametrize("arguments", [SHAPE, {"roi_aabb": torch.tensor(BOX), "resolution": 8}])
def test_a_new_estimator_has_the_same_state(arguments):
    mine, theirs = OccGridEstimator(**arguments), nerfacc.OccGridEstimator(**arguments)
    torch.testing.assert_close(mine.state_dict(), theirs.state_dict())
    for name in ("levels", "cells_per_lvl", "device"):
        assert getattr(mine, name) == getattr(theirs, name)


def test_updates_find_the_same_cells(ours, device):
    theirs = updated(nerfacc.OccGridEstimator, device)
    # Each draws its own points, so cells on the surface may differ.
    assert (ours.binaries & theirs.binaries).sum() > 0.88 * (ours.binaries | theirs.binaries).sum()
    assert float(ours.occs.mean()) == pytest.approx(float(theirs.occs.mean()), rel=0.05)
    assert torch.equal(ours.occs, updated(OccGridEstimator, device).occs)


def test_only_every_nth_step_updates_and_only_in_training(ours):
    before = ours.occs.clone()
    ours.update_every_n_steps(16, occupancy, n=5)
    assert torch.equal(ours.occs, before)
    ours.update_every_n_steps(15, lambda x: 0 * x[:, 0], ema_decay=0.5, occ_thre=1e-9, n=5)
    torch.testing.assert_close(ours.occs, before / 2)
    with pytest.raises(RuntimeError, match="eval mode"):
        ours.eval().update_every_n_steps(16, occupancy)


def test_samples_are_the_midpoints_in_cells_that_nerfacc_finds_occupied(ours, ball, device):
    origins, directions, _ = some_rays(ball, device)
    t_min = torch.arange(len(origins), device=device) % 4
    ranges = {"near_plane": 2.0, "far_plane": 4.5, "t_min": t_min, "t_max": t_min + 3.5}
    found = as_set(*ours.sampling(origins, directions, render_step_size=STEP, **ranges))

    rays, steps = (
        torch.cartesian_prod(torch.arange(len(origins)), torch.arange(64, 144)).to(device).T
    )
    starts = steps * STEP
    points = origins[rays] + directions[rays] * (starts + STEP / 2)[:, None]
    occupied, _ = nerfacc.grid._query(points, ours.binaries, ours.aabbs[0])
    kept = occupied.bool() & (starts >= t_min[rays]) & (starts < t_min[rays] + 3.5)
    expected = as_set(rays[kept], starts[kept], starts[kept] + STEP)
    assert len(found ^ expected) < 0.002 * len(expected)


@pytest.mark.parametrize("function", ["sigma_fn", "alpha_fn"])
@pytest.mark.parametrize("limits", [{"early_stop_eps": 0.01}, {"alpha_thre": 0.9}])
def test_a_density_drops_what_nerfacc_finds_invisible(ours, ball, device, function, limits):
    origins, directions, sigma_fn = some_rays(ball, device)
    functions = {"sigma_fn": sigma_fn, "alpha_fn": lambda *s: 1 - torch.exp(-STEP * sigma_fn(*s))}
    rays, starts, ends = ours.sampling(origins, directions, render_step_size=STEP)
    rows, places = as_rows(functions["alpha_fn"](starts, ends, rays), rays)
    capped = min(limits.get("alpha_thre", 0), float(ours.occs.mean()))
    kept = nerfacc.render_visibility_from_alpha(rows, **{**limits, "alpha_thre": capped})[places]
    assert 0 < kept.sum() < 0.7 * len(kept)
    options = {function: functions[function], **limits}
    found = ours.sampling(origins, directions, render_step_size=STEP, **options)
    torch.testing.assert_close(found, (rays[kept], starts[kept], ends[kept]))


@pytest.mark.parametrize("bad", [float("inf"), float("nan")])
def test_a_density_that_is_not_finite_ends_its_own_ray_only(ours, ball, device, bad):
    origins, directions, _ = some_rays(ball, device)
    rays, _, _ = ours.sampling(origins, directions, render_step_size=STEP)
    found, _, _ = ours.sampling(
        origins,
        directions,
        lambda a, b, i: torch.where(i == rays[0], bad, 0.0),
        render_step_size=STEP,
    )
    assert found.tolist() == [int(rays[0]), *rays[rays != rays[0]].tolist()]


def test_a_density_of_the_wrong_shape_is_refused(ours, ball, device):
    origins, directions, sigma_fn = some_rays(ball, device)
    with pytest.raises(rayfeed.ArgumentError, match=r"gave the shape \[\d+, 1\]"):
        ours.sampling(origins, directions, lambda *s: sigma_fn(*s)[:, None], render_step_size=STEP)


def test_stratified_samples_follow_pytorchs_seed(ours, ball, device):
    origins, directions, _ = some_rays(ball, device)

    def draw(seed):
        torch.manual_seed(seed)
        return as_set(*ours.sampling(origins, directions, render_step_size=STEP, stratified=True))

    assert draw(1) == draw(1) != draw(2)


def test_sampling_follows_checkpoints_copies_moves_and_edits(ours, ball, device):
    def sample(estimator):
        origins, directions, sigma_fn = some_rays(ball, estimator.device)
        return as_set(*estimator.sampling(origins, directions, sigma_fn, render_step_size=STEP))

    expected = sample(ours)
    assert expected
    theirs = nerfacc.OccGridEstimator(**SHAPE)
    theirs.load_state_dict(ours.state_dict())
    other = OccGridEstimator(**{**SHAPE, "roi_aabb": [0, 0, 0, 1, 1, 1]})
    assert not sample(other)
    other.load_state_dict(theirs.state_dict())
    assert sample(other.to(device)) == sample(copy.deepcopy(ours)) == expected
    other.binaries.data.zero_()
    assert not sample(other)
    other.binaries = ours.binaries
    assert sample(other) == expected


@pytest.mark.parametrize("near_plane", [0.0, 2.8])
def test_invisible_cells_are_those_of_nerfacc_but_for_the_edges(device, near_plane):
    K = torch.tensor(scene.K * [[2], [2], [1]], dtype=torch.float32, device=device)[None]
    poses = torch.tensor(
        np.array([scene.pose(0), scene.pose(4)]), dtype=torch.float32, device=device
    )
    shape = {**SHAPE, "resolution": 40}
    mine, theirs = (
        OccGridEstimator(**shape).to(device),
        nerfacc.OccGridEstimator(**shape).to(device),
    )
    for estimator in (mine, theirs):
        estimator.mark_invisible_cells(K, poses, scene.WIDTH, scene.HEIGHT, near_plane)
    assert 0.2 < -theirs.occs.mean() < 0.9
    assert (mine.occs != theirs.occs).float().mean() < 0.07
    unseen = mine.occs < 0
    mine.update_every_n_steps(0, lambda x: 1 + x[:, 0].abs())
    assert torch.equal(mine.binaries.flatten(), ~unseen)


@pytest.mark.usefixtures("packed_sums")
def test_nerfacc_renders_the_ball_from_the_samples(ours, ball, device):
    origins, directions, sigma_fn = some_rays(ball, device)
    rays, starts, ends = ours.sampling(origins, directions, sigma_fn, render_step_size=STEP)

    def rgb_sigma_fn(a, b, i):
        points = (origins[i] + directions[i] * a[:, None]).cpu().numpy()
        return origins.new_tensor(scene.color_at(points)), sigma_fn(a, b, i)

    behind = origins.new_tensor(scene.BEHIND) / 255
    colors, *_ = nerfacc.rendering(starts, ends, rays, len(origins), rgb_sigma_fn, None, behind)
    expected, hit = scene.trace(origins.cpu().numpy(), directions.cpu().numpy())
    assert np.abs(colors.cpu().numpy() - expected)[hit].mean() < 0.015


@pytest.mark.parametrize("options", [{}, {"alpha_thre": 0.01, "near_plane": 2.5, "far_plane": 3.5}])
def test_on_cuda_the_samples_are_those_of_nerfacc(ball, gpu, options):
    origins, directions, sigma_fn = some_rays(ball, gpu)
    theirs, mine = updated(nerfacc.OccGridEstimator, gpu), OccGridEstimator(**SHAPE).to(gpu)
    mine.load_state_dict(theirs.state_dict())
    found, expected = (
        as_set(*estimator.sampling(origins, directions, sigma_fn, render_step_size=STEP, **options))
        for estimator in (mine, theirs)
    )
    assert len(found ^ expected) < 0.01 * len(expected)


@pytest.mark.usefixtures("packed_sums")
def test_the_example_learns_the_ball(tmp_path, device, capsys):
    store = scene.write_ball(tmp_path / "a.rays", test=[3, 11])
    example = runpy.run_path(str(Path(__file__).parents[2] / "examples" / "train_nerfacc.py"))
    sizes = ["--steps=200", "--samples=8192", "--resolution=32"]
    example["main"]([str(store.path), "--device", device, *sizes])
    assert float(re.search(r"PSNR (\S+) dB on 2 test", capsys.readouterr().out)[1]) > 24


def test_buffers_of_another_shape_take_effect():
    estimator, finer = (OccGridEstimator([0, 0, 0, 1, 1, 1], side) for side in (4, 8))
    assert estimator.grid().shape == (1, 4, 4, 4)
    for name, buffer in finer.named_buffers():
        setattr(estimator, name, buffer)
    assert estimator.grid().shape == (1, 8, 8, 8)
