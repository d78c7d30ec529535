"""Installs the package in every way that a user would, far from the checkout, and uses it."""

import json
import os
import platform
import shutil
import signal
import subprocess
import sys
import tempfile
import zipfile
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

CHECKOUT = Path(__file__).resolve().parents[2]
PROGRAMS = ["packimages", "rayfeed", "rayfeed-bench", "rayfeed-train"]
NOBODY = {"user": 65534, "group": 65534, "extra_groups": []} if os.geteuid() == 0 else {}

# Prints the colour of the rays of a store, and where the package came from.
STREAM = """
import sys, rayfeed
with rayfeed.RayStream(sys.argv[1], 16, device="cpu", arrays="dlpack") as stream:
    assert '"dltensor"' in repr(stream.next().color.__dlpack__())
with rayfeed.RayStream(sys.argv[1], 16, device="cpu") as stream:
    print(*stream.next().color.mean(axis=0).round(), rayfeed.__file__)
"""


def run(*command, status=0, **keywords):
    result = subprocess.run(
        command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, **keywords
    )
    assert result.returncode == status, result.stdout
    return result.stdout


def pip_install(prefix, *arguments, **keywords):
    return run(prefix / "bin/python", "-m", "pip", "install", *arguments, **keywords)


def new_venv(prefix):
    run(sys.executable, "-m", "venv", prefix)
    return prefix


def assert_streams_green(prefix, store, loader=(), **keywords):
    output = run(*loader, prefix / "bin/python", "-B", "-c", STREAM, store, **keywords)
    assert output.startswith(f"0.0 1.0 0.0 {prefix}/")


def files_under(folder):
    return {path for path in folder.rglob("*") if "__pycache__" not in path.parts}


@pytest.fixture(scope="module")
def wheel():
    if "RAYFEED_WHEEL" not in os.environ:
        pytest.skip("RAYFEED_WHEEL names no wheel from tools/wheel.sh")
    return Path(os.environ["RAYFEED_WHEEL"]).resolve()


@pytest.fixture
def home(monkeypatch):
    """The working folder, with a green dataset in every image format. Any user may write to it."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        folder.chmod(0o777)
        monkeypatch.chdir(folder)
        monkeypatch.delenv("PYTHONPATH", raising=False)
        Path("dataset").mkdir()
        frames = []
        for index, extension in enumerate(["png", "jpg", "tif", "webp"]):
            Image.new("RGB", (16, 16), "lime").save(f"dataset/{index}.{extension}")
            pose = np.eye(4)
            pose[0, 3] = index
            frames.append({"file_path": f"{index}.{extension}", "transform_matrix": pose.tolist()})
        poses = {"camera_angle_x": 1.0, "frames": frames}
        Path("dataset/transforms.json").write_text(json.dumps(poses))
        yield folder


def test_one_wheel_serves_every_python_and_needs_only_numpy(wheel):
    assert wheel.name.endswith(f"-py3-none-manylinux_2_28_{platform.machine()}.whl")
    (metadata,) = (path for path in zipfile.Path(wheel).iterdir() if path.suffix == ".dist-info")
    lines = (metadata / "METADATA").read_text().splitlines()
    assert [line for line in lines if "Requires-Dist" in line] == ["Requires-Dist: numpy>=1.17"]
    licensed = {path.name.rsplit("-", 1)[0] for path in (metadata / "licenses").iterdir()}
    assert licensed >= {"LICENSE", "cuda-cudart-static", "libtiff", "liburing", "zstd"}
    assert licensed >= {"imath", "libstdcxx", "openexr"}


def test_two_environments_work_at_once_and_leave_only_their_stores(wheel, home):
    prefixes = [new_venv(home / name) for name in ["first", "with space"]]
    for prefix in prefixes:
        pip_install(prefix, wheel)
    before = files_under(home)

    def pack_and_stream(prefix):
        # No compiler is on this PATH.
        bare = {"PATH": str(prefix / "bin"), "HOME": str(home), "TMPDIR": str(home)}
        store = prefix.with_suffix(".rays")
        run("packimages", "dataset", "-o", store, env=bare)
        assert_streams_green(prefix, store, env=bare)
        for program in PROGRAMS:
            assert program in run(program, "--help", env=bare)
        return store

    with ThreadPoolExecutor() as pool:
        stores = set(pool.map(pack_and_stream, prefixes))
    assert files_under(home) == before | stores


def test_a_command_ends_quietly_when_its_reader_has_gone(wheel, home):
    prefix = new_venv(home / "venv")
    pip_install(prefix, wheel)
    reader, writer = os.pipe()
    os.close(reader)
    with open(writer, "wb") as pipe:
        result = subprocess.run([prefix / "bin/rayfeed", "--help"], stdout=pipe)
    assert result.returncode == -signal.SIGPIPE


def test_python_3_8_and_glibc_2_28_suffice_without_root(wheel, home):
    conda = next(filter(None, map(shutil.which, ["micromamba", "mamba", "conda"])))
    prefix = home / "old"
    packages = ["python=3.8", "pip", "sysroot_linux-64=2.28", "libstdcxx-ng=8"]
    channel = ["--override-channels", "--channel", "conda-forge"]
    run(conda, "create", "--yes", "--prefix", prefix, *channel, *packages)
    pip_install(prefix, wheel, "numpy==1.17.3")

    # glibc's own loader starts a program with that glibc in place of the system's.
    glibc = prefix / "x86_64-conda-linux-gnu/sysroot/lib64"
    loader = [glibc / "ld-2.28.so", "--library-path", f"{glibc}:{prefix / 'lib'}"]
    version = "import os; print(os.confstr('CS_GNU_LIBC_VERSION'))"
    assert run(*loader, prefix / "bin/python", "-c", version) == "glibc 2.28\n"

    programs = prefix / "lib/python3.8/site-packages/rayfeed/_bundled/bin"
    for program in PROGRAMS:
        libraries = run(*loader, "--list", programs / program).splitlines()
        assert [line for line in libraries if "=>" in line and f"=> {prefix}/" not in line] == []
        run(*loader, programs / program, "--help", **NOBODY)
    run(*loader, programs / "packimages", "dataset", "-o", "green.rays", **NOBODY)
    assert_streams_green(prefix, "green.rays", loader, **NOBODY)


def test_a_git_url_installs_for_the_cpu_where_there_is_no_toolkit(home):
    prefix = new_venv(home / "venv")
    no_toolkit = os.environ | {"CUDACXX": str(home / "no-nvcc")}
    output = pip_install(prefix, "--verbose", f"git+{CHECKOUT.as_uri()}", env=no_toolkit)
    assert "building for the CPU only" in output
    run(prefix / "bin/packimages", "dataset", "-o", "green.rays")
    assert_streams_green(prefix, "green.rays")


def test_a_missing_library_is_named_with_its_remedy(home):
    no_libraries = os.environ | {"PKG_CONFIG_LIBDIR": str(home), "RAYFEED_CUDA": "OFF"}
    output = pip_install(new_venv(home / "venv"), CHECKOUT, env=no_libraries, status=1)
    assert "'libzstd'" in output
    assert "apt-get install build-essential pkg-config libzstd-dev" in output
