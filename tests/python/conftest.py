"""Fixtures for testing the package: the installed one, or else this checkout's."""

import importlib.util
import os
import subprocess
import sys
import textwrap
from pathlib import Path

import pytest

if importlib.util.find_spec("rayfeed") is None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))

import rayfeed
from known_stores import Known
from rayfeed._programs import library_path

pytest.register_assert_rewrite("store_checks")

# JAX would take three quarters of the GPU's memory.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")


@pytest.fixture(scope="session")
def torch():
    return pytest.importorskip("torch", reason="without PyTorch, left to tests/slow.sh wheel")


@pytest.fixture(scope="session")
def gpu():
    try:
        rayfeed.OccupancyGrid([0, 0, 0, 1, 1, 1], 4, device="cuda", arrays="dlpack").close()
    except rayfeed.DeviceError as error:
        if os.environ.get("RAYFEED_REQUIRE_CUDA"):
            pytest.fail(f"RAYFEED_REQUIRE_CUDA is set, but {error}")
        pytest.skip(str(error))


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    if request.param == "cuda":
        request.getfixturevalue("gpu")
    return request.param


@pytest.fixture(
    scope="session", params=["cpu-numpy", "cpu-torch", "cpu-dlpack", "cuda-torch", "cuda-dlpack"]
)
def where(request):
    """Each pair of `device` and `arrays` in turn, as keyword arguments."""
    device, arrays = request.param.split("-")
    if device == "cuda":
        request.getfixturevalue("gpu")
    if arrays == "torch":
        request.getfixturevalue("torch")
    return {"device": device, "arrays": arrays}


@pytest.fixture(scope="session")
def small(tmp_path_factory):
    """Five training images and a test image, with alpha, a mask and depth."""
    sizes = [(40, 30), (33, 21), (40, 30), (24, 36), (40, 30), (16, 12)]
    return Known(tmp_path_factory.mktemp("small") / "small.rays", sizes, extras=True)


@pytest.fixture(scope="session")
def large(tmp_path_factory):
    """Too many rays for a budget of 8 MiB."""
    return Known(tmp_path_factory.mktemp("large") / "large.rays", [(500, 400)] * 7, extras=False)


@pytest.fixture(scope="session")
def run_python():
    """run_python(code, *args) runs a script that can import rayfeed, and returns what it prints."""
    folders = Path(__file__).parent, *sys.path
    environment = {**os.environ, "PYTHONPATH": os.pathsep.join(map(str, folders))}

    def run(code, *args, **variables):
        script = [str(code)] if isinstance(code, Path) else ["-c", textwrap.dedent(code)]
        done = subprocess.run(
            [sys.executable, *script, *map(str, args)],
            env={**environment, **variables},
            capture_output=True,
            text=True,
            timeout=200,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout.strip()

    return run


@pytest.fixture(scope="session")
def run_stand_in(run_python):
    """As run_python, with four stand-in GPUs that the script controls through `cuda`."""
    build = library_path().parents[1] / "stand_in"
    if not build.is_dir():
        pytest.skip("the stand-in for CUDA is only in a build with RAYFEED_TESTS")

    def run(code, *args):
        script = "import stand_in as cuda\n" + textwrap.dedent(code)
        return run_python(script, *args, RAYFEED_BUILD=str(build))

    return run
