"""Signals, threads, fork, closing and failures in the middle of a run."""

import gc
import os
import pickle
import shutil
import signal
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import rayfeed
from known_stores import places

PLACE = ("image", "pixel")
BOX = [-1, -1, -1, 1, 1, 1]


def test_ctrl_c_ends_a_long_batch_and_skips_no_ray(large, where):
    count, seen, saved = 1 << 30, [], {}

    def interrupt(number, frame):
        seen.append(rays.position)
        if seen[-1] > 100:
            saved.update(rays.state_dict())
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt

    with rayfeed.RayStream(large.path, fields=["mask"], budget="8M", **where) as rays:
        rays.next(100)
        before = signal.signal(signal.SIGALRM, interrupt)
        try:
            signal.setitimer(signal.ITIMER_REAL, 0.01, 0.01)
            with pytest.raises(KeyboardInterrupt):
                rays.next(count)
        finally:
            signal.setitimer(signal.ITIMER_REAL, 0)
            signal.signal(signal.SIGALRM, before)
        assert 100 < seen[-1] < count
        assert rays.position == 100
        assert saved == rays.state_dict()
        assert rays.next(10).mask.shape == (10,)


@pytest.mark.parametrize("kind", [rayfeed.RayStream, rayfeed.ViewStream])
def test_ctrl_c_ends_a_wait_for_a_slow_disk(large, kind):
    ctrl_c = threading.Timer(0.1, os.kill, (os.getpid(), signal.SIGINT))
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with kind(large.path, max_read_bytes_per_second="1K", device="cpu") as stream:
            ctrl_c.start()
            with pytest.raises(KeyboardInterrupt):
                next(stream)
            assert stream.stats.position == stream.stats.ready_rays == 0
    finally:
        ctrl_c.join()
        signal.signal(signal.SIGINT, before)


def test_other_threads_run_while_a_stream_waits(large):
    turns, done = [], threading.Event()

    def take_turns():
        while not done.is_set():
            turns.append(None)
            time.sleep(0.0001)

    rays = rayfeed.RayStream(large.path, fields=["mask"], budget="8M", device="cpu")
    thread, interval = threading.Thread(target=take_turns), sys.getswitchinterval()
    sys.setswitchinterval(1000)  # so that only a call that releases the GIL gives a turn
    try:
        thread.start()
        before = len(turns)
        rays.next(1 << 21)
        after = len(turns)
    finally:
        done.set()
        sys.setswitchinterval(interval)
        thread.join()
    assert after > before


def test_threads_that_share_a_stream_get_whole_batches(large, where):
    with rayfeed.RayStream(large.path, 500, fields=PLACE, budget="8M", **where) as rays:
        with ThreadPoolExecutor(4) as pool:
            batches = list(pool.map(lambda _: next(rays), range(100)))
        rays.seek(0)
        assert sorted(map(places, batches)) == sorted(places(next(rays)) for _ in range(100))


def test_closing_under_other_threads_is_an_error_and_not_a_crash(large, where):
    store = rayfeed.Store(large.path)
    rays = rayfeed.RayStream(store, budget="8M", **where)
    started = threading.Barrier(3)

    def use_until_closed(use):
        started.wait()
        while True:
            use()

    with ThreadPoolExecutor(2) as pool:
        users = [pool.submit(use_until_closed, use) for use in (rays.next, lambda: store.pixels(0))]
        started.wait()
        next(rays)
        store.close()
        rays.close()
        assert [type(user.exception()) for user in users] == [rayfeed.ClosedError] * 2


def uses(small, folder):
    """An object of each kind that has a handle, with a call that needs it."""
    zeros = np.zeros((1, 2), np.int32)
    return [
        (rayfeed.RayStream(small.path, device="cpu"), next),
        (rayfeed.ViewStream(small.path, device="cpu"), next),
        (rayfeed.OccupancyGrid(BOX, 4, device="cpu"), lambda grid: grid.binaries()),
        (rayfeed.Rig(small.cameras, device="cpu"), lambda rig: rig.rays(zeros[0, :1], zeros)),
        (rayfeed.Writer(folder / "a.rays"), lambda w: w.add(small.colors[0], small.cameras[0])),
    ]


def test_use_after_close(small, tmp_path):
    for thing, use in [*uses(small, tmp_path), (rayfeed.Store(small.path), lambda s: s.pixels(0))]:
        use(thing)
        thing.close()
        thing.close()
        with pytest.raises(rayfeed.ClosedError, match=f"{type(thing).__name__} is closed"):
            use(thing)


def test_a_stream_outlives_its_store(small):
    with rayfeed.Store(small.path) as store:
        rays = rayfeed.RayStream(store, fields=PLACE)
    rays.set_cameras(small.cameras[:5])
    assert sorted(places(rays.next(rays.plan.epoch_rays))) == small.usable()


def test_use_after_fork_is_an_error_even_while_a_thread_is_inside(run_python, tmp_path):
    code = """
        import os, pathlib, signal, sys, threading
        import pytest, rayfeed
        from known_stores import Known
        from test_lifetimes import uses

        folder = pathlib.Path(sys.argv[1])
        small = Known(folder / "small.rays", [(40, 30)] * 3, extras=True)
        store, things = rayfeed.Store(small.path), uses(small, folder)
        inside, leave = threading.Event(), threading.Event()

        def density(points):
            inside.set()
            leave.wait()
            return points[:, 0]

        threading.Thread(target=things[2][0].update, args=(density, 0)).start()
        inside.wait()
        child = os.fork()
        if child == 0:
            signal.alarm(60)
            for thing, use in things:
                with pytest.raises(rayfeed.ClosedError, match="before fork"):
                    use(thing)
                thing.close()
            next(rayfeed.RayStream(store, device="cpu"))
            os._exit(0)
        print(os.waitpid(child, 0)[1])
        leave.set()
        for thing, use in things:
            use(thing)
        things[-1][0].finish()
        print(len(rayfeed.Store(folder / "a.rays")))
    """
    assert run_python(code, tmp_path).split() == ["0", "1"]


def test_streams_and_rigs_refuse_to_be_pickled(small):
    with pytest.raises(TypeError, match="a Rig cannot be pickled"):
        pickle.dumps(rayfeed.Rig(small.cameras))
    with pytest.raises(TypeError, match="state_dict"):
        pickle.dumps(rayfeed.RayStream(small.path))


def test_dropping_a_stream_frees_it_without_the_collector(large):
    def open_files():
        names = (f"/proc/self/fd/{number}" for number in os.listdir("/proc/self/fd"))
        return sum(os.path.realpath(name) == str(large.path) for name in names)

    gc.collect()
    gc.disable()
    try:
        before = open_files()
        rays = rayfeed.RayStream(large.path, budget="8M")
        batch = next(rays)
        assert open_files() > before
        del rays
        assert open_files() == before
        assert len(batch.color) == 4096
    finally:
        gc.enable()


def test_python_may_exit_while_streams_are_at_work(run_python, large, device):
    code = """
        import ctypes, sys, rayfeed
        options = dict(budget="8M", device=sys.argv[2], arrays="dlpack")
        views = rayfeed.ViewStream(sys.argv[1], **options)
        rays = rayfeed.RayStream(sys.argv[1], **options)
        capsule = next(rays).color.__dlpack__()
        ctypes.pythonapi.Py_IncRef(ctypes.py_object(rays))  # so that it is never closed
        print(next(views).color.shape)
    """
    assert run_python(code, large.path, device) == "(400, 500, 3)"


def test_damage_that_a_worker_finds_is_raised_and_skips_no_ray(large, tmp_path, where):
    path = shutil.copy(large.path, tmp_path)
    with open(path, "r+b") as file:
        file.seek(os.path.getsize(path) // 2)
        file.write(bytes(1000))
    with pytest.raises(rayfeed.DamagedError):
        rayfeed.Store(path).verify()
    with rayfeed.RayStream(path, budget="8M", **where) as rays:
        with pytest.raises(rayfeed.DamagedError, match=r"large\.rays"):
            rays.next(rays.plan.epoch_rays)
        assert rays.position == 0
