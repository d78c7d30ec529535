#!/usr/bin/env python3
"""Trains a voxel radiance field from a store: rayfeed streams and marches, nerfacc renders.

The subject must lie in a cube around the origin, on a transparent background.
"""

from __future__ import annotations

import argparse
import time

import nerfacc
import rayfeed
import torch
from rayfeed.nerfacc import OccGridEstimator
from torch import Tensor

BOX = (-1, -1, -1, 1, 1, 1)


class Field(torch.nn.Module):  # type: ignore[misc]
    """A sum of voxel grids, from coarse to fine. A point has one colour from every side."""

    def __init__(self, resolution: int) -> None:
        super().__init__()
        sides = (resolution // 8, resolution // 4, resolution // 2, resolution)
        # An even density has no cell above its mean, and would empty the occupancy grid.
        self.grids = torch.nn.ParameterList(0.01 * torch.randn(1, 4, n, n, n) for n in sides)

    def forward(self, points: Tensor) -> tuple[Tensor, Tensor]:
        """Colours [N, 3] and densities [N]."""
        where = points.view(1, 1, 1, -1, 3)
        sample = torch.nn.functional.grid_sample
        raw = torch.stack([sample(grid, where, align_corners=True) for grid in self.grids]).sum(0)
        raw = raw.view(4, -1)
        return raw[:3].T.sigmoid(), raw[3].clamp(max=10).exp()


def render(field: Field, samples: rayfeed.Samples, background: Tensor) -> Tensor:
    colors, _opacities, _depths, _extras = nerfacc.rendering(
        samples.t_start,
        samples.t_end,
        samples.ray_index,
        n_rays=len(samples.packed_info),
        rgb_sigma_fn=lambda *_: field(samples.position),
        render_bkgd=background,
    )
    return colors


def train(
    field: Field, estimator: OccGridEstimator, store: rayfeed.Store, options: argparse.Namespace
) -> None:
    optimizer = torch.optim.Adam(field.parameters(), lr=0.1, eps=1e-12)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimizer, options.steps)
    # A random background for each ray keeps the field from painting it onto empty space.
    stream = rayfeed.RayStream(
        store,
        batch_size=options.samples // 4,
        fields=("origin", "direction", "color", "background"),
        background="random",
        transform=options.transform,
        device=estimator.device,
    )
    with stream:
        for step in range(options.steps):
            estimator.update_every_n_steps(step, lambda x: field(x)[1] * options.step_size)
            # As many rays as fit the samples: few at first, and more as the grid empties.
            batch, samples = stream.march(
                estimator.grid(),
                options.step_size,
                max_samples=options.samples,
                jitter=True,
                positions=True,
            )
            colors = render(field, samples, batch.background)
            optimizer.zero_grad()
            torch.nn.functional.mse_loss(colors, batch.color).backward()
            optimizer.step()
            schedule.step()


def psnr(
    field: Field, estimator: OccGridEstimator, view: rayfeed.View, options: argparse.Namespace
) -> float:
    rays = torch.stack([view.origin, view.direction]).view(2, -1, 3).split(8192, dim=1)
    grid, white = estimator.grid(), view.color.new_ones(3)
    with torch.no_grad():
        pieces = (grid.march(o, d, options.step_size, positions=True) for o, d in rays)
        colors = torch.cat([render(field, samples, white) for samples in pieces])
    return float(-10 * (colors.view_as(view.color) - view.color)[view.mask].square().mean().log10())


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("store", help="from packimages, with a test split")
    parser.add_argument("--extent", type=float, default=1.5, help="half the side of the cube")
    parser.add_argument("--steps", type=int, default=1000)
    parser.add_argument("--samples", type=int, default=1 << 18, help="in each step")
    parser.add_argument("--resolution", type=int, default=128, help="of the finest voxel grid")
    parser.add_argument("--device", default="cuda")
    options = parser.parse_args(arguments)
    options.step_size = 1 / options.resolution
    options.transform = torch.eye(3, 4) / options.extent  # from the cube to BOX

    store = rayfeed.Store(options.store)
    if not store.indices("test"):
        parser.error(f"{store.path} has no test views; pack it with --test-every 8")
    field = Field(options.resolution).to(options.device)
    estimator = OccGridEstimator(BOX, options.resolution // 2).to(options.device)

    started = time.perf_counter()
    train(field, estimator, store, options)
    print(f"{options.steps} steps in {time.perf_counter() - started:.1f} s")

    scores = []
    for index in store.indices("test"):
        view = store.view(
            index,
            fields=("origin", "direction", "color", "mask"),
            background="white",
            transform=options.transform,
            device=estimator.device,
        )
        scores.append(psnr(field, estimator, view, options))
    print(f"PSNR {sum(scores) / len(scores):.2f} dB on {len(scores)} test views")


if __name__ == "__main__":
    main()
