"""CUDA graphs: feeding one from outside, and calls that come while one is being captured."""

import gc
import re
import threading
from contextlib import contextmanager
from types import SimpleNamespace

import numpy as np
import pytest
import rayfeed
from known_stores import host, places

BOX = [-9, -9, -9, 9, 9, 9]


def open_everything(store, **where):
    rays = rayfeed.RayStream(store, 64, fields=("origin", "direction", "image", "pixel"), **where)
    views = rayfeed.ViewStream(store, on_request=True, **where)
    views.request([0, 1, 2])
    grid = rayfeed.OccupancyGrid(BOX, 4, **where)
    cameras = [image.camera for image in rays.store.images]
    rig = rayfeed.Rig(cameras, **where)
    return SimpleNamespace(
        store=rays.store,
        where=where,
        rays=rays,
        views=views,
        grid=grid,
        rig=rig,
        camera=cameras[0],
        batch=rays.next(),
        cells=grid.binaries(),
        place=rays.state_dict(),
        saved_grid=grid.state_dict(),
    )


# The library refuses these, by the CUDA stream that it is given.
ON_A_STREAM = {
    "RayStream.next": lambda o: o.rays.next(out=o.batch),
    "RayStream.march": lambda o: o.rays.march(o.grid, 1.0, max_samples=999),
    "RayStream.set_cameras": lambda o: o.rays.set_cameras([o.camera], [0]),
    "ViewStream.set_poses": lambda o: o.views.set_poses(np.eye(4)[None], [0]),
    "ViewStream.next": lambda o: next(o.views),
    "Store.view": lambda o: o.store.view(0, **o.where),
    "Camera.rays": lambda o: o.camera.rays(**o.where),
    "Rig.rays": lambda o: o.rig.rays(o.batch.image, o.batch.pixel),
    "intersect_box": lambda o: rayfeed.intersect_box(o.batch.origin, o.batch.direction, BOX),
    "OccupancyGrid.update": lambda o: o.grid.update(None, 0),
    "OccupancyGrid.march": lambda o: o.grid.march(o.batch.origin, o.batch.direction, 1.0),
    "OccupancyGrid.mark_unseen": lambda o: o.grid.mark_unseen([o.camera]),
    "OccupancyGrid.binaries": lambda o: o.grid.binaries(),
    "OccupancyGrid.values": lambda o: o.grid.values(),
    "OccupancyGrid.assign": lambda o: o.grid.assign(o.cells),
    "OccupancyGrid.info": lambda o: o.grid.info,
    "OccupancyGrid.state_dict": lambda o: o.grid.state_dict(),
    "OccupancyGrid.load_state_dict": lambda o: o.grid.load_state_dict(o.saved_grid),
}
# Only PyTorch can tell these of a capture.
WITHOUT_A_STREAM = {
    "RayStream": lambda o: rayfeed.RayStream(o.store, **o.where),
    "ViewStream": lambda o: rayfeed.ViewStream(o.store, **o.where),
    "OccupancyGrid": lambda o: rayfeed.OccupancyGrid(BOX, 4, **o.where),
    "Rig": lambda o: rayfeed.Rig([o.camera], **o.where),
    "RayStream.seek": lambda o: o.rays.seek(0),
    "RayStream.load_state_dict": lambda o: o.rays.load_state_dict(o.place),
    "ViewStream.get": lambda o: o.views.get(2),
    "ViewStream.resize": lambda o: o.views.resize(factor=2),
}


def assert_refused(calls, opened):
    for name, call in calls.items():
        with pytest.raises(rayfeed.GraphCaptureError, match=rf"^{re.escape(name)}\(\) cannot"):
            call(opened)


def assert_as_opened(opened):
    fresh = open_everything(opened.store, **opened.where)
    assert places(opened.rays.next()) == places(fresh.rays.next())
    assert np.array_equal(host(next(opened.views).color), host(next(fresh.views).color))
    assert opened.grid.info == fresh.grid.info


def test_on_the_stand_in_calls_are_refused_by_name_and_finalisers_do_no_harm(small, run_stand_in):
    run_stand_in(
        """
        import gc, sys, types
        from test_graph_capture import *

        where = {"device": "cuda:2", "arrays": "dlpack"}
        opened, dropped = (open_everything(sys.argv[1], **where) for _ in range(2))
        with cuda.capture_on_blocking_stream(2):
            assert_refused(ON_A_STREAM, opened)
            sys.modules["torch.cuda"] = types.SimpleNamespace(
                is_initialized=lambda: True, is_current_stream_capturing=lambda: True
            )
            assert_refused(WITHOUT_A_STREAM, opened)
            del sys.modules["torch.cuda"]
            held = cuda.resources()
            del dropped
            gc.collect()
            assert cuda.resources() < held
        assert_as_opened(opened)
        """,
        small.path,
    )


@contextmanager
def intact_capture(torch):
    """Captures in PyTorch's default mode, around the block, and then checks the graph."""
    count, graph = torch.zeros((), device="cuda"), torch.cuda.CUDAGraph()
    count += 0  # loads the kernel
    with torch.cuda.graph(graph):
        count += 1
        yield
        count += 1
    graph.replay()
    assert count.item() == 2


def test_cuda_calls_are_refused_by_name(small, torch, gpu):
    opened = open_everything(small.path, device="cuda")
    pose = torch.eye(4, device="cuda")[None]
    from_the_gpu = {"RayStream.set_poses": lambda o: o.rays.set_poses(pose, [0])}
    with intact_capture(torch):
        assert_refused({**ON_A_STREAM, **WITHOUT_A_STREAM, **from_the_gpu}, opened)
    assert_as_opened(opened)


@pytest.mark.parametrize("arrays", ["torch", "dlpack"])
def test_cuda_finalisers_leave_a_capture_intact(small, torch, gpu, arrays):
    here, elsewhere = ([open_everything(small.path, device="cuda", arrays=arrays)] for _ in "12")
    with intact_capture(torch):
        here.clear()
        thread = threading.Thread(target=elsewhere.clear)
        thread.start(), thread.join()
        gc.collect()


def test_cuda_workers_leave_a_capture_intact(large, torch, gpu):
    views = rayfeed.ViewStream(large.path, on_request=True, device="cuda")
    with intact_capture(torch):
        assert views.stats.ready_rays == 0
        views.request([1])
        views._wait(1)
    assert np.allclose(next(views).color.cpu(), large.colors[1][..., :3] / 255)


def test_cuda_graph_is_fed_from_outside(large, torch, gpu):
    def figure(batch, view):
        return (batch.color * batch.direction).sum() + view.color.sum()

    def streams():
        rays = rayfeed.RayStream(large.path, 50_000, budget="8M", device="cuda")
        return rays, rayfeed.ViewStream(large.path, fields=["color"], device="cuda")

    rays, views = streams()
    expected = [figure(next(rays), next(views)) for _ in range(41)][1:]
    rays, views = streams()
    batch, view, graph, found = next(rays), next(views), torch.cuda.CUDAGraph(), []
    with torch.cuda.graph(graph):
        result = figure(batch, view)
    for _ in expected:
        rays.next(out=batch), views.next(out={"color": view.color})
        graph.replay()
        found.append(result.clone())
    assert torch.equal(torch.stack(found), torch.stack(expected))
