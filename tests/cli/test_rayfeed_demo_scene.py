"""rayfeed-demo-scene."""

import json

import numpy as np


def test_views_agree_on_the_table_top(run, tmp_path):
    """Rays of any view that meet the same spot of the table's plane mostly see the same colour."""
    store = tmp_path / "scene.rays"
    run("rayfeed-demo-scene", tmp_path / "scene", "--views", 12, "--size", 96)
    run("packimages", tmp_path / "scene", "-o", store)
    images = json.loads(run("rayfeed", "info", store, "--json").stdout)["images"]
    assert [image["split"] for image in images] == ["train"] * 10 + ["test"] * 2

    options = ["--split", "all", "-n", 12 * 96 * 96, "-o", tmp_path / "rays.npy"]
    run("rayfeed", "sample", store, *options)
    rays = np.load(tmp_path / "rays.npy")
    alpha = rays["rgba"][:, 3]
    assert ((alpha > 0) & (alpha < 1)).any()
    assert not alpha[(rays["x"] % 95 == 0) | (rays["y"] % 95 == 0)].any()

    table_top, table_radius, square_side = -0.45, 1.3, 0.325
    distance = (table_top - rays["origin"][:, 2]) / rays["direction"][:, 2]
    spot = (rays["origin"] + distance[:, None] * rays["direction"])[:, :2]
    radius = np.linalg.norm(spot, axis=1)
    assert (alpha[(distance > 0) & (radius < 0.9 * table_radius)] > 0).all()

    # Ivory is warm and slate is cold in any light; the marbles are more colourful than either.
    color = rays["rgba"][:, :3]
    is_plain = color.min(axis=1) > 0.5 * color.max(axis=1)
    on_squares = (distance > 0) & (radius < 0.9 * table_radius) & is_plain
    is_slate = np.floor(spot / square_side).sum(axis=1) % 2 == 1
    looks_cold = color[:, 2] > 1.2 * color[:, 0]
    assert np.mean(is_slate[on_squares & looks_cold]) > 0.85
