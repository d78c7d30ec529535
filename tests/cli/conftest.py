"""Fixtures for testing the programs in $RAYFEED_BIN from outside, as a user runs them."""

import os
import signal
import subprocess
import time
from pathlib import Path

import pytest
from datasets import Packer
from small_capture import Capture, View

TIMEOUT_SECONDS = 300


@pytest.fixture(scope="session")
def bin_dir():
    """The folder with the programs."""
    default = Path(__file__).resolve().parents[2] / "build" / "bin"
    folder = Path(os.environ.get("RAYFEED_BIN", default)).resolve()
    if not folder.is_dir():
        pytest.fail(f"{folder} does not exist: run tests/run.sh, or set RAYFEED_BIN")
    return folder


@pytest.fixture(scope="session")
def sanitizers(bin_dir):
    """Those of "asan" and "tsan" that the programs were built with."""
    executable = (bin_dir / "packimages").read_bytes()
    return {name for name in ("asan", "tsan") if f"__{name}_init".encode() in executable}


@pytest.fixture(scope="session")
def run(bin_dir):
    """run(program, *args, status=0) runs a program and asserts its exit status.

    status=None accepts any. Other keywords go to subprocess.run.
    """

    def run_program(program, *args, status=0, **keywords):
        defaults = {
            "stdin": subprocess.DEVNULL,
            "stdout": subprocess.PIPE,
            "stderr": subprocess.PIPE,
            "encoding": "utf-8",
            "errors": "surrogateescape",
            "timeout": TIMEOUT_SECONDS,
        }
        command = [str(bin_dir / program), *map(str, args)]
        result = subprocess.run(command, check=False, **(defaults | keywords))
        assert status in (None, result.returncode), (
            f"{command} exited with {result.returncode}, not {status}:\n{result.stderr}"
        )
        return result

    return run_program


@pytest.fixture(scope="session")
def signalled(bin_dir, sanitizers):
    """signalled(number, ready, program, *args) sends the program that signal once ready() holds.

    It asserts that the program dies of it, and returns its standard error.
    """

    def run_until_signal(number, ready, program, *args):
        # GCC 12's drops one that arrives while a thread makes its first blocking call.
        if number != signal.SIGKILL and "tsan" in sanitizers:
            pytest.skip("ThreadSanitizer can lose a signal that the program catches")
        with subprocess.Popen(
            [bin_dir / program, *map(str, args)],
            stderr=subprocess.PIPE,
            text=True,
            # Background jobs inherit it as ignored.
            preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
        ) as process:
            try:
                deadline = time.monotonic() + TIMEOUT_SECONDS
                while process.poll() is None and not ready():
                    assert time.monotonic() < deadline, f"{program} never got ready"
                    time.sleep(0.001)
                process.send_signal(number)
                messages = process.communicate(timeout=TIMEOUT_SECONDS)[1]
            finally:
                process.kill()
        assert process.returncode == -number, messages
        return messages

    return run_until_signal


@pytest.fixture
def packer(run, tmp_path):
    """Packs datasets into a store in tmp_path, and reads that back."""
    return Packer(run, tmp_path)


@pytest.fixture(scope="session")
def real_data():
    """The folder of real captures, such as fox and lego."""
    folder = os.environ.get("RAYFEED_TEST_DATA")
    if not folder:
        pytest.skip("RAYFEED_TEST_DATA names no folder of real captures")
    return Path(folder).resolve()


@pytest.fixture(scope="session")
def pack_views(run, tmp_path_factory):
    """pack_views(views, **top_level_keys) writes a dataset in a folder of its own, and packs it."""

    def pack(views, **top_level_keys):
        capture = Capture(tmp_path_factory.mktemp("capture"), views)
        capture.write(**top_level_keys)
        run("packimages", capture.folder, "-o", capture.store)
        return capture

    return pack


@pytest.fixture(scope="session")
def mixed_capture(pack_views):
    """Every kind of pixel, odd sizes from 1x1 to several tiles, and all three splits."""
    return pack_views(
        [
            View("images/a.png", 300, 270, channels=3),
            View("images/b.png", 1, 1, channels=1),
            View("images/c.png", 33, 65, channels=4, split="test"),
            View("images/d.png", 47, 5, channels=2, split="val"),
            View("images/e.png", 19, 23, channels=1, bits=16),
            View("images/f.png", 21, 9, channels=2, bits=16),
            View("images/g/h.png", 40, 31, channels=3, bits=16, split="test"),
            View("images/g/i.png", 7, 50, channels=4, bits=16),
        ]
    )


@pytest.fixture(scope="session")
def large_capture(pack_views):
    """Too many rays for a ring of 8 MiB."""
    return pack_views([View(f"{index}.png", 500, 400) for index in range(6)])


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request, run):
    """Each value for --device in turn."""
    if request.param == "cuda":
        # Asking rayfeed covers both a machine without a GPU and a build without CUDA.
        store = request.getfixturevalue("mixed_capture").store
        probe = run("rayfeed", "plan", store, "--device", "cuda", status=None)
        assert probe.returncode in (0, 1), probe.stderr
        if probe.returncode and os.environ.get("RAYFEED_REQUIRE_CUDA"):
            pytest.fail(f"RAYFEED_REQUIRE_CUDA is set, but {probe.stderr}")
        if probe.returncode:
            pytest.skip(probe.stderr.strip())
    return request.param
