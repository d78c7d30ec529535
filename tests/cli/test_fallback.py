"""What the programs say on a machine whose GPU cannot be used."""

import os

import pytest

INSUFFICIENT_DRIVER = "35"


@pytest.fixture
def warnings_of(run, bin_dir, tmp_path):
    stand_in = bin_dir.parent / "stand_in" / "lib"
    if not stand_in.is_dir():
        pytest.skip("the stand-in for CUDA is only in a build with RAYFEED_TESTS")
    machine = {"LD_LIBRARY_PATH": str(stand_in), "STAND_IN_RUNTIME_ERROR": INSUFFICIENT_DRIVER}

    def warnings(*command, status):
        said = run(*command, status=status, cwd=tmp_path, env=os.environ | machine).stderr
        return [line for line in said.splitlines() if "warning: using the CPU" in line]

    return warnings


@pytest.mark.parametrize(
    "command",
    [
        "rayfeed plan STORE",
        "rayfeed sample STORE -n 1 -o rays.npy",
        # These stop at the missing store, which spares their work.
        "rayfeed-bench missing.rays",
        "rayfeed-bench views missing.rays",
        "rayfeed-bench layers missing.rays --layer normal",
        "rayfeed-train missing.rays",
    ],
)
def test_each_warns_once_unless_the_cpu_was_asked_for(warnings_of, mixed_capture, command):
    words = [mixed_capture.store if word == "STORE" else word for word in command.split()]
    status = 0 if "STORE" in command else 1
    (warning,) = warnings_of(*words, status=status)
    assert "install a current NVIDIA driver" in warning
    assert not warnings_of(*words, "--device", "cpu", status=status)
