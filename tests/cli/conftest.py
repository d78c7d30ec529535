"""Fixtures for testing the programs in $RAYFEED_BIN from outside, as a user runs them."""

import ctypes
import os
import subprocess
from pathlib import Path

import pytest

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
def real_data():
    """The folder of real captures, such as fox and lego."""
    folder = os.environ.get("RAYFEED_TEST_DATA")
    if not folder:
        pytest.skip("RAYFEED_TEST_DATA names no folder of real captures")
    return Path(folder).resolve()


def has_gpu():
    """Asks the driver and not rayfeed, so that a broken CUDA back end cannot skip its own tests."""
    try:
        return ctypes.CDLL("libcuda.so.1").cuInit(0) == 0
    except OSError:
        return False


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    """Each value for --device in turn."""
    if request.param == "cuda" and not has_gpu():
        if os.environ.get("RAYFEED_REQUIRE_CUDA"):
            pytest.fail("RAYFEED_REQUIRE_CUDA is set, but there is no GPU")
        pytest.skip("there is no GPU")
    return request.param
