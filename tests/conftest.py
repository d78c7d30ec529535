"""Decides which tests run, and which of them must not run side by side."""

import pytest


def pytest_addoption(parser):
    parser.addoption("--scale", action="store_true", help='also run the tests marked "scale"')


@pytest.hookimpl(tryfirst=True)  # before pytest-xdist reads the groups
def pytest_collection_modifyitems(config, items):
    for item in items:
        if item.get_closest_marker("scale") and not config.getoption("scale"):
            item.add_marker(pytest.mark.skip(reason="left to tests/slow.sh scale"))
        # Some tests count the card's free memory, so no two may use it at once.
        if "gpu" in item.fixturenames or "cuda" in item.name:
            item.add_marker(pytest.mark.xdist_group("gpu"))
