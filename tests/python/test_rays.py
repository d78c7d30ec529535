"""Streams of rays: their values, their order and their settings."""

import dataclasses
import json
import pickle

import numpy as np
import pytest
import rayfeed
from known_stores import ALL_FIELDS, camera_at, host, places

PLACE = ("image", "pixel")
RAYS = ("origin", "direction", "color", *PLACE)


def test_five_lines_with_the_defaults(small):
    for origin, direction, color in rayfeed.RayStream(small.path, batch_size=100):
        assert origin.shape == direction.shape == color.shape == (100, 3)
        assert np.allclose(np.linalg.norm(host(direction), axis=1), 1)
        break


def test_an_epoch_has_each_usable_pixel_once_with_its_values(small, where):
    with rayfeed.RayStream(small.path, fields=ALL_FIELDS[::-1], **where) as rays:
        batch = rays.next(rays.plan.epoch_rays)
        assert (rays.epoch, rays.position) == (1, len(small.usable()))
    assert batch._fields == ALL_FIELDS[::-1]
    assert sorted(places(batch)) == small.usable()
    small.check_rays(batch)
    assert np.allclose(
        host(batch.alpha), [small.colors[i][y, x, 3] / 255 for i, x, y in places(batch)]
    )
    assert np.allclose(host(batch.depth), [small.depths[i][y, x] for i, x, y in places(batch)])
    assert host(batch.mask).dtype == bool
    assert host(batch.mask).all()
    assert not host(batch.background).any()
    assert (host(batch.direction_norm) >= 1).all()
    assert ((host(batch.pixel_area) > 0) & (host(batch.pixel_area) < 0.01)).all()


def test_batches_stay_valid_while_others_come_and_after_close(small, where):
    with rayfeed.RayStream(small.path, 77, fields=RAYS, **where) as rays:
        held = [next(rays) for _ in range(30)]
        rays.seek(0)
        whole = rays.next(77 * 30)
    assert [place for batch in held for place in places(batch)] == places(whole)
    for batch in held:
        small.check_rays(batch)


def test_a_batch_larger_than_the_ring(large, where):
    with rayfeed.RayStream(large.path, fields=RAYS, budget="8M", **where) as rays:
        assert not rays.plan.resident
        assert rays.stats.device_bytes <= rays.plan.budget_bytes == 8 << 20
        batch = rays.next(rays.plan.epoch_rays)
    large.check_rays(batch)
    x, y = host(batch.pixel).T
    assert len(np.unique((host(batch.image) * 400 + y) * 500 + x)) == 6 * 500 * 400


def test_resume_is_exact_from_plain_data(large, where):
    settings = dict(fields=PLACE, budget="8M", **where)
    with rayfeed.RayStream(large.path, seed=5, **settings) as rays:
        rays.next(12345)
        state = json.loads(json.dumps(rays.state_dict()))
        expected = places(rays.next(500))
    with rayfeed.RayStream(large.path, seed=6, **settings) as rays:
        next(rays)
        rays.load_state_dict(state)
        assert rays.position == state["position"] == 12345
        assert places(rays.next(500)) == expected


def test_a_state_that_does_not_fit_is_refused(small, large):
    state = rayfeed.RayStream(small.path).state_dict()
    with pytest.raises(rayfeed.MismatchError, match="another store"):
        rayfeed.RayStream(large.path).load_state_dict(state)
    other_rank = rayfeed.RayStream(small.path, rank=1, world_size=2)
    with pytest.raises(rayfeed.MismatchError, match=r"rank 0.*approximate=True"):
        other_rank.load_state_dict(state)
    other_rank.load_state_dict(state, approximate=True)
    wrong_checkpoints = ({**state, "checkpoint": text} for text in ("00", "00" * 64, 7))
    for damaged in ({}, {**state, "seed": -1}, *wrong_checkpoints):
        with pytest.raises(rayfeed.DamagedError):
            other_rank.load_state_dict(damaged)


@pytest.mark.parametrize(
    ("options", "images"),
    [
        ({"split": "test"}, [5]),
        ({"images": np.array([4, 1])}, [1, 4]),
        ({"split": "all"}, range(6)),
    ],
)
def test_chosen_images(small, options, images):
    rays = rayfeed.RayStream(small.path, fields=["image"], **options)
    assert sorted(rays.images) == list(images) == np.unique(host(next(rays).image)).tolist()


def test_poses_go_in_the_order_in_which_the_images_were_given(small):
    rays = rayfeed.RayStream(small.path, fields=RAYS, images=[4, 1])
    rays.set_poses([small.cameras[index].camera_to_world for index in (4, 1)])
    assert rays.images == [4, 1]
    small.check_rays(next(rays))


def test_disregard_mask(small):
    rays = rayfeed.RayStream(small.path, split="test", disregard_mask=True)
    assert rays.plan.epoch_rays == 16 * 12


@pytest.mark.parametrize("background", ["white", (0.1, 0.2, 0.3), "random"])
def test_backgrounds(small, where, background):
    fields = ("color", "alpha", "background")
    plain = next(rayfeed.RayStream(small.path, fields=fields, **where))
    batch = next(rayfeed.RayStream(small.path, fields=fields, background=background, **where))
    alpha, behind = host(plain.alpha)[:, None], host(batch.background)
    expected = alpha * host(plain.color) + (1 - alpha) * behind
    assert np.allclose(host(batch.color), expected, atol=1e-6)
    if background == "random":
        assert np.allclose(behind.std(axis=0), 12**-0.5, atol=0.02)
    else:
        assert np.allclose(behind, 1 if background == "white" else background)


def test_defaults_suit_any_patch_size(small, where):
    with rayfeed.RayStream(small.path, patch_size=7, budget="auto", **where) as rays:
        assert len(next(rays).color) == 83 * 49


def test_patches_do_not_fill_a_budget_of_samples(small):
    rays = rayfeed.RayStream(small.path, patch_size=4, device="cpu")
    with pytest.raises(rayfeed.ArgumentError, match=r"grid\.march"):
        rays.march(rayfeed.OccupancyGrid([0, 0, 0, 1, 1, 1], device="cpu"), 0.1)


def test_patches(small, where):
    with rayfeed.RayStream(small.path, 16 * 9, fields=RAYS, patch_size=4, **where) as rays:
        batch = next(rays)
        with pytest.raises(rayfeed.ArgumentError, match="multiple of 16"):
            rays.next(20)
        with pytest.raises(rayfeed.ArgumentError, match="multiple of 16"):
            rays.seek(20)
        rays.seek(16)
        assert places(rays.next(16)) == places(batch)[16:32]
    small.check_rays(batch)
    pixel = host(batch.pixel).reshape(9, 4, 4, 2)
    assert (pixel - pixel[:, :1, :1] == np.dstack(np.meshgrid(range(4), range(4)))).all()


def test_transform(small, where):
    store = rayfeed.Store(small.path)
    transform = store.fit_sphere(radius=0.5)
    batch = next(rayfeed.RayStream(store, fields=RAYS, transform=transform, **where))
    small.check_rays(batch, [store.camera(index, transform=transform) for index in small.train])
    expected = transform @ small.cameras[host(batch.image)[0]].camera_to_world[:, 3]
    assert np.allclose(host(batch.origin)[0], expected[:3], atol=1e-6)


def test_new_cameras_and_poses(small, where):
    cameras = list(small.cameras)
    with rayfeed.RayStream(small.path, fields=RAYS, **where) as rays:
        cameras[3] = dataclasses.replace(cameras[3], fx=50.0)
        rays.set_cameras([cameras[3]], images=[3])
        small.check_rays(next(rays), cameras)

        poses = np.stack([camera_at(0.3 * index, 9, 9).camera_to_world for index in small.train])
        cameras = [dataclasses.replace(c, camera_to_world=p) for c, p in zip(cameras, poses)]
        rays.set_poses(poses)
        small.check_rays(next(rays), cameras)

        cameras[1] = dataclasses.replace(cameras[1], fy=20.0, cx=3.0, skew=0.5)
        rays.set_poses(poses[1:2, :3], [1], K=cameras[1].K[None])
        with pytest.raises(rayfeed.ArgumentError):
            rays.set_poses(np.full((5, 3, 4), np.nan))
        with pytest.raises(rayfeed.ArgumentError, match="shape"):
            rays.set_poses(poses[:4])
        with pytest.raises(rayfeed.ArgumentError, match="one for each"):
            rays.set_cameras(cameras[:2])
        with pytest.raises(rayfeed.ArgumentError, match="index is 6"):
            rays.set_poses(poses[:1], [6])
        small.check_rays(next(rays), cameras)


def test_a_batch_is_a_named_tuple_that_pickles(small):
    batch = next(rayfeed.RayStream(small.path, 10, fields=("color", "origin"), device="cpu"))
    assert isinstance(batch, rayfeed.Batch)
    assert batch[0] is batch.color is batch._asdict()["color"]
    assert (pickle.loads(pickle.dumps(batch)).origin == batch.origin).all()
    with pytest.raises(AttributeError, match="add it to `fields`"):
        _ = batch.alpha


@pytest.mark.parametrize(
    ("budget", "size"),
    [("64M", 64 << 20), ("0.5gib", 1 << 29), ("16 MB", 16 << 20), (1 << 24,) * 2],
)
def test_budgets(small, budget, size):
    assert rayfeed.RayStream(small.path, budget=budget).plan.budget_bytes == size


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"batch_size": 0}, "number of rays"),
        ({"budget": "lots"}, "such as '64M'"),
        ({"budget": -1}, "budget"),
        ({"budget": 0.5}, "budget is 0.5; it must be an integer"),
        ({"fields": {"origin", "color"}}, "no order"),
        ({"background": (255, 255, 255)}, "from 0 to 1"),
        ({"threads": -1}, "threads"),
        ({"threads": 1 << 32}, "threads"),
        ({"seed": 1 << 64}, "seed"),
        ({"budget": "0%"}, "budget"),
        ({"fields": ("origin", "rgb")}, "'rgb'.*color"),
        ({"fields": ("origin", "origin")}, "only once"),
        ({"fields": ()}, "at least one"),
        ({"split": "training"}, "train, val"),
        ({"split": "test", "images": [0]}, "not both"),
        ({"images": []}, "number of images"),
        ({"images": [-1]}, "integers from 0"),
        ({"images": [True, False]}, "integers from 0"),
        ({"images": [1 << 32]}, "integers from 0"),
        ({"images": [6]}, "6"),
        ({"seed": -1}, "seed"),
        ({"rank": 1}, "both"),
        ({"rank": 2, "world_size": 2}, "rank"),
        ({"background": "blue"}, "black, white, random"),
        ({"background": (1, 1)}, "shape"),
        ({"transform": np.eye(3)}, "shape"),
        ({"transform": camera_at(1, 9, 9).camera_to_world.T}, "transposed"),
        ({"patch_size": 65}, "patch"),
        ({"device": "mps"}, "cuda:N"),
        ({"device": "cuda", "arrays": "numpy"}, "NumPy"),
        ({"arrays": "jax"}, "dlpack"),
    ],
)
def test_bad_settings_are_named(small, options, words):
    with pytest.raises(rayfeed.ArgumentError, match=words):
        rayfeed.RayStream(small.path, **options)


def test_a_budget_that_is_too_small_and_a_gpu_that_is_not_there(large):
    with pytest.raises(rayfeed.BudgetError, match="MiB"):
        rayfeed.RayStream(large.path, budget="1K")
    with pytest.raises(rayfeed.DeviceError):
        rayfeed.RayStream(large.path, device="cuda:999", arrays="dlpack")


@pytest.mark.parametrize("count", [64, 600_000], ids=["at hand", "more than the ring holds"])
def test_out_is_filled_with_the_rays_that_new_arrays_would_get(large, where, count):
    options = {"fields": ("color", "image", "pixel"), "budget": "8M", **where}
    with rayfeed.RayStream(large.path, count, **options) as rays:
        mine, second, third = rays.next(), rays.next(), rays.next()
        rays.seek(count)
        refilled = rays.next(out=mine)
        assert all(a is b for a, b in zip(refilled, mine))
        assert all(np.array_equal(host(a), host(b)) for a, b in zip(mine, second))
        partly = rays.next(out={"pixel": mine.pixel})
        assert partly.pixel is mine.pixel
        assert all(np.array_equal(host(a), host(b)) for a, b in zip(partly, third))
        assert np.array_equal(host(mine.color), host(second.color))


def test_an_out_that_does_not_fit_takes_no_rays(small):
    with rayfeed.RayStream(small.path, 8, device="cpu", arrays="numpy") as rays:
        for out, cause in [
            ({"color": np.empty((7, 3), np.float32)}, "shape"),
            ({"color": np.empty((8, 3))}, "float32"),
            ({"alpha": np.empty(8, np.float32)}, "not in fields"),
            ([np.empty((8, 3), np.float32)], "give a dict"),
        ]:
            with pytest.raises(rayfeed.ArgumentError, match=cause):
                rays.next(out=out)
        assert rays.position == 0
