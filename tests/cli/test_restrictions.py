"""The programs under a system's restrictions give what they give without, or say what is short."""

import json
import os
import resource
from functools import partial

import datasets as ds
import folder_formats as ff
import numpy as np
import pytest


def test_an_image_is_not_skipped_for_want_of_open_files(packer, tmp_path):
    ds.write_transforms(tmp_path, ds.make_views(3))
    whole = packer.bytes_of(tmp_path)
    messages = ""
    for most in range(5, 10):
        packer.store.unlink(missing_ok=True)
        limit = partial(resource.setrlimit, resource.RLIMIT_NOFILE, (most, most))
        result = packer.pack(tmp_path, "--skip-bad", status=None, preexec_fn=limit)
        assert result.returncode == 1 or packer.store.read_bytes() == whole
        messages += result.stderr
    assert result.returncode == 0
    assert "ulimit -n" in messages
    assert "warning" not in messages
    assert all("ulimit -n" in line for line in messages.splitlines() if "open files" in line)


@pytest.mark.parametrize("name", ["pose/0.txt", "masks/0.png"])
def test_a_named_pipe_in_a_dataset_is_not_waited_for(packer, tmp_path, name):
    ff.write_nsvf(tmp_path, ds.make_views(1, "rgb/{}.png"))
    ds.write_mask(tmp_path / "masks/0.png", ds.random_mask())
    (tmp_path / name).unlink()
    os.mkfifo(tmp_path / name)
    assert name in packer.refusal(tmp_path, "--masks", tmp_path / "masks")


def test_on_one_core_a_stream_takes_one_thread(run, mixed_capture):
    one_core = partial(os.sched_setaffinity, 0, [min(os.sched_getaffinity(0))])
    plan = run("rayfeed", "plan", mixed_capture.store, "--json", preexec_fn=one_core).stdout
    assert json.loads(plan)["threads"] == 1


def test_without_a_gpu_the_cpu_is_taken_unless_a_gpu_is_asked_for(run, mixed_capture, tmp_path):
    def sample(name, *options, **keywords):
        command = ["sample", mixed_capture.store, "-n", 999, "-o", tmp_path / name, *options]
        return run("rayfeed", *command, env=os.environ | {"CUDA_VISIBLE_DEVICES": ""}, **keywords)

    sample("automatic.npy")
    sample("cpu.npy", "--device", "cpu")
    assert np.array_equal(np.load(tmp_path / "automatic.npy"), np.load(tmp_path / "cpu.npy"))
    assert "ask for the CPU" in sample("cuda.npy", "--device", "cuda", status=1).stderr
