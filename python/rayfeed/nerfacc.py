"""A stand-in for nerfacc's OccGridEstimator, which compiles nothing and also runs on the CPU."""

from __future__ import annotations

from typing import TYPE_CHECKING, Callable, Sequence

import numpy as np
import torch
from torch import Tensor

from ._arguments import corners, floats, on_host, sides, whole
from ._caller import refuse_graph_capture
from .camera import Camera
from .errors import ArgumentError
from .grid import OccupancyGrid
from .marching import NO_FAR, Samples

if TYPE_CHECKING:
    SampleFunction = Callable[[Tensor, Tensor, Tensor], Tensor]  # of starts, ends and ray indices

_OPAQUE = 1000.0  # an optical depth that lets nothing through, even in double precision


class OccGridEstimator(torch.nn.Module):  # type: ignore[misc]
    """Takes the arguments of nerfacc 0.5.3's class, and loads its checkpoints.

    The buffers are the whole state. Each call reads them anew, so they may be changed freely.
    """

    def __init__(
        self,
        roi_aabb: Sequence[float] | Tensor,
        resolution: int | Sequence[int] | Tensor = 128,
        levels: int = 1,
    ) -> None:
        super().__init__()
        low, high = corners("roi_aabb", roi_aabb)
        shape = sides("resolution", resolution, 3)
        self.levels = whole("levels", levels, 1)
        self.cells_per_lvl = int(np.prod(shape))
        reach = np.outer(2.0 ** np.arange(levels), (high - low) / 2)
        aabbs = np.hstack([(low + high) / 2 - reach, (low + high) / 2 + reach])
        self.register_buffer("resolution", torch.tensor(shape, dtype=torch.int32))
        self.register_buffer("aabbs", torch.tensor(aabbs, dtype=torch.float32))
        self.register_buffer("occs", torch.zeros(levels * self.cells_per_lvl))
        self.register_buffer("binaries", torch.zeros((levels, *shape), dtype=torch.bool))
        self._grids: dict[bool, OccupancyGrid] = {}

    if TYPE_CHECKING:
        occs: Tensor
        binaries: Tensor

    @property
    def device(self) -> torch.device:
        return self.occs.device

    def _open_grid(self, bits_only: bool) -> OccupancyGrid:
        """The grid for marching, or the one for updates. It follows to() and load_state_dict()."""
        if self.occs.is_cuda:
            refuse_graph_capture()  # tolist() synchronizes, which would break a capture
        grid, box = self._grids.get(bits_only), self.aabbs[0].tolist()
        wanted = str(self.device), box, tuple(self.binaries.shape)
        if grid is None or (grid.device, grid.box.ravel().tolist(), grid.shape) != wanted:
            grid = self._grids[bits_only] = OccupancyGrid(
                box, self.resolution, self.levels, bits_only=bits_only, device=self.device
            )
        return grid

    def grid(self) -> OccupancyGrid:
        """The cells that are occupied now, for RayStream.march."""
        grid = self._open_grid(bits_only=True)
        grid.assign(self.binaries.to(self.device).contiguous())
        return grid

    def sampling(
        self,
        rays_o: Tensor,
        rays_d: Tensor,
        sigma_fn: SampleFunction | None = None,
        alpha_fn: SampleFunction | None = None,
        near_plane: float = 0.0,
        far_plane: float = NO_FAR,
        t_min: Tensor | None = None,
        t_max: Tensor | None = None,
        render_step_size: float = 1e-3,
        early_stop_eps: float = 1e-4,
        alpha_thre: float = 0.0,
        stratified: bool = False,
        cone_angle: float = 0.0,
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Ray indices, starts and ends, less those that sigma_fn or alpha_fn shows to be unseen."""
        samples = self.grid().march(
            _plain(rays_o),
            _plain(rays_d),
            render_step_size,
            near=near_plane,
            far=far_plane,
            t_min=None if t_min is None else _plain(t_min),
            t_max=None if t_max is None else _plain(t_max),
            cone_angle=cone_angle,
            jitter=stratified,
            seed=_draw_seed() if stratified else 0,
        )
        rays, starts, ends = samples.ray_index, samples.t_start, samples.t_end
        function = alpha_fn if sigma_fn is None else sigma_fn
        if function is None or not len(rays) or max(alpha_thre, early_stop_eps) <= 0:
            return rays, starts, ends

        with torch.no_grad():
            answer = function(starts, ends, rays).float()
        if answer.shape != starts.shape:
            raise ArgumentError(
                f"sigma_fn or alpha_fn gave the shape {list(answer.shape)}; "
                f"it must be [{len(starts)}]"
            )
        depth = -torch.log1p(-answer) if sigma_fn is None else answer * (ends - starts)
        visible = _transmittance(samples, depth) >= early_stop_eps
        if alpha_thre > 0:
            visible &= -torch.expm1(-depth) >= self.occs.mean().clamp(max=alpha_thre)
        kept = visible.nonzero().squeeze(1)
        return rays[kept], starts[kept], ends[kept]

    def update_every_n_steps(
        self,
        step: int,
        occ_eval_fn: Callable[[Tensor], Tensor],
        occ_thre: float = 1e-2,
        ema_decay: float = 0.95,
        warmup_steps: int = 256,
        n: int = 16,
    ) -> None:
        """`occ_eval_fn` gives density times step size at points [N, 3], as [N] or [N, 1]."""
        if not self.training:
            raise RuntimeError("the estimator is in eval mode; call train() before updating it")
        if step % n == 0:
            self._update(step, occ_eval_fn, occ_thre, ema_decay, warmup_steps)

    def _update(
        self,
        step: int,
        occ_eval_fn: Callable[[Tensor], Tensor],
        occ_thre: float = 1e-2,
        ema_decay: float = 0.95,
        warmup_steps: int = 256,
    ) -> None:
        """Updates at any step, in any mode. Trainers call nerfacc's method of this name."""
        grid = self._open_grid(bits_only=False)
        grid.assign(self.binaries.to(self.device).contiguous(), _plain(self.occs).view(grid.shape))
        grid.update(
            occ_eval_fn,
            step,
            threshold=occ_thre,
            decay=ema_decay,
            warmup_steps=max(warmup_steps, 1),
            seed=_draw_seed(),
        )
        self.binaries, self.occs = grid.binaries(), grid.values().flatten()

    def mark_invisible_cells(
        self,
        K: Tensor,
        c2w: Tensor,
        width: int,
        height: int,
        near_plane: float = 0.0,
        chunk: int | None = None,
    ) -> None:
        """Sets `occs` to -1 where no camera sees a cell or one sees it too near, and else to 0.

        K is [N, 3, 3] or [1, 3, 3], and c2w has OpenCV's axes. `chunk` is not needed.
        """
        matrices = np.broadcast_to(floats("K", K, None, 3, 3), (len(c2w), 3, 3))
        cameras = [Camera.from_matrix(*pair, width, height) for pair in zip(matrices, on_host(c2w))]
        grid = self._open_grid(bits_only=False)
        grid.mark_unseen(cameras)
        unseen = grid.values().flatten() < 0
        if near_plane > 0:
            centers = self._cell_centers()
            for camera in cameras:
                unseen |= _in_view_and_near(camera, centers, near_plane)
        self.occs = torch.zeros_like(self.occs).masked_fill(unseen, -1)

    def _cell_centers(self) -> Tensor:
        axes = ((torch.arange(n, device=self.device) + 0.5) / n for n in self.resolution.tolist())
        low, high = self.aabbs[:, None, :3], self.aabbs[:, None, 3:]
        return (low + torch.cartesian_prod(*axes) * (high - low)).reshape(-1, 3)


def _plain(tensor: Tensor) -> Tensor:
    return tensor.detach().float().contiguous()


def _draw_seed() -> int:
    """From PyTorch's generator, so that torch.manual_seed repeats a run."""
    return int(torch.randint(2**62, (), device="cpu"))


def _transmittance(samples: Samples, depth: Tensor) -> Tensor:
    """The share of light that reaches each sample, given each one's optical depth."""
    # One sum runs through all rays, so it needs double precision and terms that are finite.
    depth = depth.double().nan_to_num(_OPAQUE).clamp(0, _OPAQUE)
    before = depth.cumsum(0) - depth
    first_of_ray = samples.packed_info[:, 0][samples.ray_index]
    return torch.exp(before[first_of_ray] - before)


def _in_view_and_near(camera: Camera, points: Tensor, near: float) -> Tensor:
    projection = points.new_tensor(camera.K @ np.linalg.inv(camera.camera_to_world)[:3])
    x, y, z = (points @ projection[:, :3].T + projection[:, 3]).unbind(1)
    return (z < near) & (x >= 0) & (x < camera.width * z) & (y >= 0) & (y < camera.height * z)
