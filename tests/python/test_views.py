"""Whole views, from a stream, a store, a camera or a rig."""

import numpy as np
import pytest
import rayfeed
from known_stores import host, pinhole_directions, to_device


def check_view(known, view):
    x, y, width, height = view.rect
    area = np.s_[y : y + height, x : x + width]
    stored = known.cameras[view.image]
    assert np.allclose(host(view.color), known.colors[view.image][area][..., :3] / 255)
    assert np.allclose(host(view.alpha), known.colors[view.image][area][..., 3] / 255)
    assert np.allclose(host(view.depth), known.depths[view.image][area])
    assert np.array_equal(host(view.mask), known.masks[view.image][area])
    assert (view.camera.width, view.camera.height) == (width, height)
    assert np.allclose(view.camera.K, stored.K - [[0, 0, x], [0, 0, y], [0, 0, 0]])
    assert np.allclose(view.camera.camera_to_world, stored.camera_to_world)


def test_each_view_comes_once_an_epoch_and_stays_valid(small, where):
    with rayfeed.ViewStream(small.path, seed=3, **where) as stream:
        views = [next(stream) for _ in range(15)]
        assert (stream.epoch, stream.plan.epoch_rays) == (3, 5)
    order = [view.image for view in views]
    assert sorted(order[:5]) == sorted(order[5:10]) == sorted(order[10:]) == small.train
    assert order != small.train * 3
    for view in views:
        check_view(small, view)


def test_crops_in_order_and_resume(small, where):
    with rayfeed.ViewStream(small.path, crop=(10, 8), shuffle=False, **where) as stream:
        assert next(stream).image == 0
        state = stream.state_dict()
        views = [next(stream) for _ in range(4)]
        stream.load_state_dict(state)
        assert [next(stream).rect for _ in range(4)] == [view.rect for view in views]
    assert [view.image for view in views] == [1, 2, 3, 4]
    assert {view.rect[2:] for view in views} == {(10, 8)}
    for view in views:
        check_view(small, view)


def test_a_stream_and_a_store_downscale_alike(large, where):
    store = rayfeed.Store(large.path)
    view = next(rayfeed.ViewStream(store, downscale=4, **where))
    expected = large.colors[view.image].reshape(100, 4, 125, 4, 3).mean(axis=(1, 3)) / 255
    assert np.allclose(host(view.color), expected, atol=1e-5)
    assert np.allclose(
        host(store.view(view.image, downscale=4, **where).color), expected, atol=1e-5
    )
    assert view.camera == store.camera(view.image, downscale=4)
    assert view.camera.fx == pytest.approx(large.cameras[view.image].fx / 4)


def test_a_stored_view(small, where):
    store = rayfeed.Store(small.path)
    check_view(small, store.view(5, **where))
    check_view(small, store.view(np.int64(1), rect=(2, 3, 20, 7), **where))
    with pytest.raises(rayfeed.ArgumentError):
        store.view(1, rect=(30, 0, 20, 7), **where)
    with pytest.raises(rayfeed.ArgumentError, match="'image'"):
        store.view(1, fields=["image"], **where)


def test_undistort_gives_a_pinhole(tmp_path, where):
    camera = rayfeed.Camera(32, 24, 30, 30, 16, 12, lens="opencv", distortion=[-0.2, 0.01])
    with rayfeed.Writer(tmp_path / "bent.rays") as writer:
        writer.add(np.full((24, 32), 51, np.uint8), camera)
    fields = ("color", "direction", "pixel")
    view = next(rayfeed.ViewStream(tmp_path / "bent.rays", undistort=True, fields=fields, **where))
    assert (view.camera.lens, view.camera.distortion) == ("pinhole", ())
    assert np.allclose(host(view.color), 0.2)
    expected = pinhole_directions(view.camera, host(view.pixel))
    assert np.allclose(host(view.direction), expected, atol=1e-5)


def test_the_rays_of_any_camera(small, where):
    camera = small.cameras[1]
    pixel = np.dstack(np.meshgrid(range(33), range(21)))
    origin, direction = camera.rays(**where)
    assert np.allclose(host(origin), camera.camera_to_world[:3, 3], atol=1e-6)
    assert np.allclose(host(direction), pinhole_directions(camera, pixel), atol=1e-5)
    part = camera.rays(fields=["pixel"], downscale=2, rect=np.array([3, 4, 5, 6]), **where)
    assert np.array_equal(host(part.pixel), pixel[4:10, 3:8])
    rects = ({"rect": rect} for rect in [(0, 0, 34, 21), (-1, 0, 2, 2), (0, 0, 0, 0), (0, 0, 2)])
    for refused in (*rects, {"fields": ["color"]}, {"downscale": 65}):
        with pytest.raises(rayfeed.ArgumentError):
            camera.rays(**refused, **where)


def test_a_cameras_rays_are_those_of_the_stored_view_at_every_downscale(small):
    store = rayfeed.Store(small.path)
    for downscale in range(1, 65):
        options = {"fields": ["direction"], "downscale": downscale, "device": "cpu"}
        expected = store.view(1, **options).direction
        assert np.array_equal(small.cameras[1].rays(**options).direction, expected)


def test_a_rig(small, where):
    image, pixel = np.array([3, 0, 9], np.int32), np.array([[1, 2], [30, 4], [0, 0]], np.int32)
    with rayfeed.Rig(small.cameras, **where) as rig:
        assert len(rig) == 6
        rays = rig.rays(to_device(image, where), to_device(pixel, where))
        with pytest.raises(rayfeed.ArgumentError, match=r"shape \[2, 2\]; it must be \[3, 2\]"):
            rig.rays(to_device(image, where), to_device(pixel[:2], where))
    expected = [pinhole_directions(small.cameras[i], p) for i, p in zip(image[:2], pixel)]
    assert np.allclose(host(rays.direction), [*expected, (0, 0, 0)], atol=1e-5)
