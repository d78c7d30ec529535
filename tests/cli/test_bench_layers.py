"""rayfeed-bench layers, and the layers of the survey that it runs on."""

import json

import numpy as np
import pytest

QUICKLY = "--device", "cpu", "--seconds", 0.02, "--budget", "8M", "--threads", 2, "--json"


@pytest.fixture
def store(run, tmp_path):
    path = tmp_path / "survey.rays"
    shape = "--views", 2, "--test-views", 0, "--size", "320x180"
    run("rayfeed-bench", "survey", "-o", path, *shape, "--jpeg", 90, "--layers", "--features", 17)
    return path


def test_the_survey_has_upright_unit_normals_and_several_labels(run, store, tmp_path):
    layers = "--layer", "normal", "--layer", "label"
    run(
        "rayfeed",
        "sample",
        store,
        "-o",
        tmp_path / "rays.npy",
        "-n",
        5000,
        "--device",
        "cpu",
        *layers,
    )
    rays = np.load(tmp_path / "rays.npy")
    normals = (rays["normal"] - 127.5) / 127.5
    assert np.allclose(np.linalg.norm(normals, axis=-1), 1, atol=0.02)
    assert normals[:, 2].min() > 0.7
    assert normals[:, :2].std() > 0.02
    assert len(np.unique(rays["label"])) > 3


def test_rays_are_timed_with_and_without_layers(run, store):
    report = json.loads(run("rayfeed-bench", "layers", store, "--layer", "normal", *QUICKLY).stdout)
    plain, layered = report["plain"], report["layers"]
    assert report["ratio"] == pytest.approx(layered["rays_per_second"] / plain["rays_per_second"])
    assert layered["host_bytes"] > plain["host_bytes"]


def test_views_are_compared_with_the_lowest_ceiling(run, store):
    options = "--views", "--layer", "feature", *QUICKLY
    report = json.loads(run("rayfeed-bench", "layers", store, *options).stdout)
    ceilings = report["ceilings"]
    assert report["layer_bytes_per_view"] == 320 * 180 * 17 * 2
    assert ceilings[report["binds"]] == min(ceilings["disk"], ceilings["decompression"])
    assert report["ratio"] == pytest.approx(report["views_per_second"] / ceilings[report["binds"]])
