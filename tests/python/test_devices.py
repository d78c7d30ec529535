"""The choice of a device and of threads, on machines of every kind."""

import multiprocessing
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import pytest
import rayfeed
from rayfeed import _stream

ROOT = Path(__file__).resolve().parents[2]


def test_a_machine_with_a_gpu_never_gets_the_cpu_in_silence(small, run_stand_in):
    run_stand_in(
        """
        import sys, warnings
        import pytest, rayfeed
        from rayfeed import _devices

        def automatic(torch_has_gpu, arrays=None, device=None, **machine):
            cuda.reset(**machine)
            _devices._find_automatic_device.cache_clear()
            _devices._torch_has_gpu = lambda: torch_has_gpu
            return rayfeed.RayStream(sys.argv[1], arrays=arrays, device=device).device

        warnings.simplefilter("error")
        old_driver = {"runtime_error": cuda.INSUFFICIENT_DRIVER}
        assert automatic(False, runtime_error=cuda.NO_DEVICE, driver_error=cuda.NO_DEVICE) == "cpu"
        assert automatic(True, "numpy", **old_driver) == "cpu"
        assert automatic(False, "dlpack") == "cuda:0"
        assert automatic(True, device="cpu", **old_driver) == "cpu"
        with pytest.raises(rayfeed.DeviceError, match="current NVIDIA driver"):
            automatic(True, device="cuda:1", **old_driver)

        sys.modules["torch"] = None  # only its presence counts
        no_driver = {"runtime_error": cuda.NO_DEVICE, "driver_error": cuda.NO_DEVICE}
        for arguments, machine, message in [
            ((True,), old_driver, "CPU, with NumPy arrays, although PyTorch has a GPU.*driver"),
            ((True,), {"context_error": cuda.OUT_OF_MEMORY}, "PyTorch has a GPU.*free some"),
            ((True,), no_driver, "PyTorch has a GPU.*only on NVIDIA's"),
            ((False, "dlpack"), old_driver, "CPU although this machine has a GPU.*driver"),
            ((False,), {}, "this machine has a GPU.*no PyTorch"),
        ]:
            with pytest.warns(rayfeed.CPUFallbackWarning, match=message) as caught:
                assert automatic(*arguments, **machine) == "cpu"
        assert caught[0].filename == "<string>"
        """,
        small.path,
    )


def test_only_the_gpu_that_was_asked_for_is_touched_even_by_finalisers(small, run_stand_in):
    touched = run_stand_in(
        """
        import sys, threading
        from test_graph_capture import ON_A_STREAM, WITHOUT_A_STREAM, open_everything

        held = [open_everything(sys.argv[1], device="cuda:3", arrays="dlpack")]
        for name, call in {**ON_A_STREAM, **WITHOUT_A_STREAM}.items():
            if name != "OccupancyGrid.update":  # which has no model here
                call(held[0])
        thread = threading.Thread(target=held.clear)
        thread.start(), thread.join()
        print(cuda.touched(), cuda.resources())
        """,
        small.path,
    )
    assert touched == "[3] 0"


@pytest.mark.parametrize(
    ("machine", "options", "expected"),
    [
        ({"spawned": False, "world": 8}, {}, 0),  # left to the library
        ({"world": 1}, {}, 0),
        ({"world": 8}, {}, 8),
        ({"world": 16, "gpus": 8}, {}, 8),
        ({"world": 4, "gpus": 8}, {}, 4),
        ({"world": 4, "gpus": 1}, {}, 4),
        ({"world": 4}, {"world_size": 1}, 4),
        ({"world": 1}, {"rank": 1, "world_size": 3}, 3),
        ({"world": 8}, {"local_ranks": 2}, 2),
        ({"world": 8, "by_torchrun": "2", "workers": 3}, {}, 6),
    ],
)
def test_spawned_processes_share_the_cores(small, monkeypatch, machine, options, expected):
    worker = SimpleNamespace(id=0, num_workers=machine["workers"]) if "workers" in machine else None
    modules = {
        "torch.cuda": SimpleNamespace(device_count=lambda: machine.get("gpus", 0)),
        "torch.utils.data": SimpleNamespace(get_worker_info=lambda: worker),
    }
    for name, module in modules.items():
        monkeypatch.setitem(sys.modules, name, module)
    monkeypatch.setattr(
        multiprocessing, "parent_process", lambda: machine.get("spawned", 1) or None
    )
    monkeypatch.setenv("RANK", "0")
    monkeypatch.setenv("WORLD_SIZE", str(machine["world"]))
    monkeypatch.setenv("LOCAL_WORLD_SIZE", machine.get("by_torchrun", ""))
    given, make = {}, _stream.rf_stream_options
    monkeypatch.setattr(_stream, "rf_stream_options", lambda **f: given.update(f) or make(**f))
    rayfeed.RayStream(small.path, device="cpu", **options).close()
    assert given["local_ranks"] == expected


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_the_first_loop_of_the_manual_gives_tensors_with_or_without_a_gpu(small, torch, page):
    text = (ROOT / page).read_text()
    arguments = re.search(r"RayStream\([^,]+, (.*)\)", text)[1]
    rays = eval(f"rayfeed.RayStream(path, {arguments})", {"rayfeed": rayfeed, "path": small.path})
    assert all(isinstance(array, torch.Tensor) for array in next(rays))
