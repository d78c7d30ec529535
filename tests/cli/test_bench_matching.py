"""The judge of bench/march_vs_nerfacc.py forgives rounding, and nothing else."""

import sys
from pathlib import Path

import numpy as np
import pytest

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))
from sample_matching import Samples, Scene, compare

RAYS = 40
STEP = 0.125


def corridor(far=10.0, cone=0.0):
    """Rays along x that meet matter from distance 2 to 4."""
    return Scene(
        origin=np.tile([-1, 0.5, 0.5], (RAYS, 1)),
        direction=np.tile([1.0, 0, 0], (RAYS, 1)),
        near=np.zeros(RAYS),
        far=np.full(RAYS, far),
        box=np.array([[0, 0, 0], [4, 1, 1]], float),
        binaries=np.array([False, True, True, False]).reshape(1, 4, 1, 1),
        step=STEP,
        cone=cone,
    )


def march(scene, starts=2.0):
    """The samples of rays whose steps begin at these distances."""
    rows = []
    for ray, start in enumerate(np.broadcast_to(starts, RAYS)):
        while (middle := start + scene.step_at(start) / 2) < min(4, scene.far[ray]):
            end = start + scene.step_at(start)
            if middle >= 2:
                rows.append((ray, start, end))
            start = end
    return Samples(*map(np.array, zip(*rows, strict=True)))


@pytest.mark.parametrize(("far", "edges"), [(10, 2), (3, 2), (3.05, 1)])
def test_midpoints_may_round_to_either_side_of_a_face_or_the_far_end(far, edges):
    scene = corridor(far=far)
    verdict = compare(scene, march(scene, STEP / 2 - 1e-7), march(scene, STEP / 2 + 1e-7))
    assert verdict.agrees
    assert (verdict.on_edges, verdict.slipped) == (edges * RAYS, 0)


@pytest.mark.parametrize("cone", [0, 0.07])
@pytest.mark.parametrize("order", [np.r_[0:5, 6:200], np.r_[0, 0:200], np.r_[1, 0, 2:200]])
def test_a_missing_repeated_or_misplaced_sample_is_caught(cone, order):
    scene = corridor(cone=cone)
    good = march(scene).where(np.arange(200))
    for pair in ((good, good.where(order)), (good.where(order), good)):
        assert not compare(scene, *pair).agrees


def test_equal_steps_may_not_slip():
    scene = corridor()
    assert not compare(scene, march(scene), march(scene, 2 + 0.001 * (np.arange(RAYS) < 1))).agrees


@pytest.mark.parametrize(("slipping_rays", "agrees"), [(1, True), (3, False)])
def test_growing_steps_may_slip_on_a_few_rays(slipping_rays, agrees):
    scene = corridor(cone=0.07)
    slipped = march(scene, 2 + 0.001 * (np.arange(RAYS) < slipping_rays))
    verdict = compare(scene, march(scene), slipped)
    assert (verdict.slipped_share, verdict.agrees) == (slipping_rays / RAYS, agrees)


def test_no_samples_prove_nothing():
    nothing = march(corridor()).where(np.arange(0))
    assert not compare(corridor(), nothing, nothing).agrees
