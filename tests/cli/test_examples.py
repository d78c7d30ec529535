"""The examples in C, and the guide that quotes all examples."""

import re
import textwrap
from pathlib import Path

import numpy as np
import pytest
from small_capture import View

ROOT = Path(__file__).resolve().parents[2]
GUIDE = (ROOT / "docs" / "porting.md").read_text()
EXCERPTS = re.findall(r"<!-- from (.+?) -->\n```\w+\n(.*?)```", GUIDE, re.DOTALL)


@pytest.fixture(scope="module")
def capture(pack_views):
    """An epoch is three batches of rays."""
    return pack_views([View("a.png", 32, 32), View("b.png", 64, 32)])


def test_rays_in_c_resume_exactly(run, capture, tmp_path):
    def mean_color(checkpoint, steps):
        return run("example-rays", capture.store, tmp_path / checkpoint, steps).stdout.split()

    assert mean_color("a", 3) != mean_color("b", 1)
    assert mean_color("a", 3) == mean_color("b", 3)
    pixels = np.concatenate([view.samples.reshape(-1, 3) for view in capture.views])
    assert list(map(float, mean_color("b", 3))) == pytest.approx(pixels.mean(axis=0) / 255)


def test_views_in_c_come_once_each(run, capture):
    lines = sorted(run("example-views", capture.store).stdout.splitlines())
    expected = [
        [index, view.width, view.height, view.focal[0], view.samples.mean() / 255]
        for index, view in enumerate(capture.views)
    ]
    np.testing.assert_allclose(np.loadtxt(lines), expected, rtol=1e-6)


@pytest.mark.parametrize(
    "command", [["example-rays", "missing.rays", "a", 1], ["example-views", "missing.rays"]]
)
def test_a_failure_in_c_is_reported(run, command):
    assert "missing.rays" in run(*command, status=1).stderr


def is_quoted_from(name, lines):
    """Apart from their common indentation."""
    source = (ROOT / name).read_text().splitlines()
    runs = (source[first : first + len(lines)] for first in range(len(source)))
    wanted = textwrap.dedent("\n".join(lines))
    return any(textwrap.dedent("\n".join(run)) == wanted for run in runs)


@pytest.mark.parametrize(("names", "excerpt"), EXCERPTS, ids=[names for names, _ in EXCERPTS])
def test_the_guide_quotes_the_examples_as_they_are(names, excerpt):
    lines = excerpt.splitlines()
    if " to " in names:
        before, after = names.split(" to ")
        assert is_quoted_from(before, [line[1:] for line in lines if not line.startswith("+")])
        assert is_quoted_from(after, [line[1:] for line in lines if not line.startswith("-")])
    else:
        assert is_quoted_from(names, lines)


def test_all_code_in_the_guide_is_quoted():
    assert len(EXCERPTS) == len(re.findall(r"```(?:python|c|diff)\n", GUIDE)) > 0
