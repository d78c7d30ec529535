"""Fixtures for testing the adapters: those of the installed package, or else this checkout's."""

import importlib.util
import os
import sys
from pathlib import Path

import pytest

if importlib.util.find_spec("rayfeed") is None:
    sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "python"))

import rayfeed
from ball_scene import write_ball


@pytest.fixture(scope="session")
def gpu():
    try:
        with rayfeed.OccupancyGrid([0, 0, 0, 1, 1, 1], 4, device="cuda", arrays="torch") as grid:
            return grid.device
    except rayfeed.DeviceError as error:
        if os.environ.get("RAYFEED_REQUIRE_CUDA"):
            pytest.fail(f"RAYFEED_REQUIRE_CUDA is set, but {error}")
        pytest.skip(f"no GPU: {error}")


@pytest.fixture(scope="session", params=["cpu", "cuda"])
def device(request):
    return request.getfixturevalue("gpu") if request.param == "cuda" else "cpu"


@pytest.fixture(scope="session")
def ball(tmp_path_factory):
    """The store of ball_scene, with pinhole cameras and every image for training."""
    return write_ball(tmp_path_factory.mktemp("ball") / "ball.rays")
