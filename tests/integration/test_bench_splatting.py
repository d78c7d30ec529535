"""bench/splatting_step.py on the CPU, with a stand-in for gsplat's rasteriser, which needs CUDA."""

import json
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from PIL import Image

pytest.importorskip("gsplat")

sys.path.insert(0, str(Path(__file__).resolve().parents[2] / "bench"))
import splatting_step


def test_every_feed_gives_the_photographs_and_cameras_that_see_the_model(tmp_path, monkeypatch):
    for index in range(3):
        noise = np.random.default_rng(index).integers(0, 256, (24, 32, 3), np.uint8)
        Image.fromarray(noise).save(tmp_path / f"{index}.jpg")
    photographs = [splatting_step.decode(file) / 255.0 for file in tmp_path.glob("*.jpg")]

    def rasterize(*, means, colors, viewmats, Ks, width, height, **_):
        seen = (means @ viewmats[0, :3, :3].T + viewmats[0, :3, 3]) @ Ks[0].T
        places = seen[:, :2] / seen[:, 2:] / torch.tensor([width, height])
        assert seen[:, 2].min() > 0
        assert (places - 0.5).abs().max() < 0.51
        return colors.mean((0, 1)).expand(1, height, width, 3), None, None

    def checked_step(model, pixels, K, pose, step=splatting_step.Model.step):
        assert any(torch.equal(pixels, photograph) for photograph in photographs)
        return step(model, pixels, K, pose)

    options = "--device cpu --images 6 --gaussians 50 --steps 2 --seconds 0 --budget 16M -o"
    monkeypatch.setattr(
        sys, "argv", ["", str(tmp_path), *options.split(), str(tmp_path / "a.json")]
    )
    monkeypatch.setattr(splatting_step, "rasterization", rasterize)
    monkeypatch.setattr(splatting_step.Model, "step", checked_step)
    splatting_step.main()
    rows = json.loads((tmp_path / "a.json").read_text())["rows"]
    assert [row["turns"] for row in rows] == [splatting_step.LEAST_ROUNDS] * 7
    assert (rows[0]["name"], rows[0]["against_floats"]["ratio"]) == ("floats in VRAM", 1)


def test_one_percent_shows_through_a_drifting_machine_and_a_hiccup():
    random = np.random.default_rng(0)
    feeds = [splatting_step.Feed(name, iter(())) for name in ("baseline", "slower")]
    for number in range(30):
        for feed, step in zip(feeds, (3e-3, 3.03e-3), strict=True):
            step *= (1 + number / 100) * random.normal(1, 0.003)
            feed.turns[number] = {"step": step, "feeding": 0, "cpu": 0}
    feeds[1].turns[7]["step"] *= 3
    low, high = splatting_step.ratio(feeds[1], feeds[0])["interval"]
    assert 1.005 < low < 1.01 < high < 1.015
