"""Small models that stand in for yours in the other examples. Nothing here uses rayfeed.

They suit a subject on white, inside a cube of ±1.5, such as the scene of tools/demo.sh.
"""

from __future__ import annotations

import torch
from torch import Tensor

DEVICE = torch.device("cuda" if torch.cuda.is_available() else "cpu")
HALF_SIDE = 1.5


def blending_weights(opacity: Tensor) -> Tensor:
    """How much each sample adds to its ray. Samples go from near to far along the last axis."""
    hidden = torch.log1p(-0.999 * opacity)
    return opacity * (hidden.cumsum(-1) - hidden).exp()


def on_white(weights: Tensor, colors: Tensor) -> Tensor:
    return 1 + (weights[..., None] * (colors - 1)).sum(-2)


class Voxels(torch.nn.Module):  # type: ignore[misc]
    """A radiance field in a dense grid."""

    def __init__(self, side: int = 24) -> None:
        super().__init__()
        self.grid = torch.nn.Parameter(torch.zeros(1, 4, side, side, side))

    def forward(self, origin: Tensor, direction: Tensor) -> Tensor:
        """The colours [n, 3] of rays whose directions have unit length."""
        offsets = torch.linspace(-HALF_SIDE, HALF_SIDE, self.grid.shape[-1], device=origin.device)
        distances = origin.norm(dim=-1, keepdim=True) + offsets
        points = origin[:, None] + distances[..., None] * direction[:, None]
        values = torch.nn.functional.grid_sample(
            self.grid, points[None, None] / HALF_SIDE, align_corners=True
        )[0, :, 0].permute(1, 2, 0)
        return on_white(blending_weights((values[..., 3] - 5).sigmoid()), values[..., :3].sigmoid())


class Splats(torch.nn.Module):  # type: ignore[misc]
    """Round Gaussians, each of which is blended into every pixel."""

    def __init__(self, count: int = 200) -> None:
        super().__init__()
        self.means = torch.nn.Parameter(2 * torch.rand(count, 3) - 1)
        self.log_radii = torch.nn.Parameter(torch.full((count,), -2.0))
        self.rgba = torch.nn.Parameter(torch.zeros(count, 4))

    def forward(self, K: Tensor, camera_to_world: Tensor, width: int, height: int) -> Tensor:
        """An image [height, width, 3]. The camera has OpenCV's axes."""
        seen = (self.means - camera_to_world[:3, 3]) @ camera_to_world[:3, :3] @ K.T
        depths, order = seen[:, 2].sort()
        radii = K[0, 0] * self.log_radii[order].exp() / depths
        x, y = (
            (torch.arange(side, device=K.device)[:, None] + 0.5 - seen[order, axis] / depths)
            / radii
            for axis, side in enumerate((width, height))
        )
        rgba = self.rgba[order].sigmoid()
        opacity = rgba[:, 3] * (-0.5 * (x[None] ** 2 + y[:, None] ** 2)).exp()
        return on_white(blending_weights(opacity), rgba[:, :3])


def descend(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


def report(step: int, loss: Tensor) -> None:
    if step % 100 == 0:
        print(f"step {step}: loss {loss.item():.5f}")
