#!/usr/bin/env python3
"""Checks that rayfeed gives the samples of nerfacc's OccGridEstimator.sampling, and times both.

It needs a GPU, the rayfeed package and nerfacc 0.5.3, and exits with 1 if the samples differ.
"""

import statistics
import sys
import time
from collections.abc import Callable
from ctypes import byref
from dataclasses import dataclass
from typing import Any, TypeAlias

import nerfacc
import numpy as np
import rayfeed
import torch
from common import Report, make_parser, print_table, write_json
from rayfeed import marching
from rayfeed._library import check, lib
from rayfeed._structs import rf_march_result
from sample_matching import Flags, Floats, Samples, Scene, compare

DEVICE = "cuda"
CHECKED_RAYS = 4096
TIMED_RAYS = (4096, 65536, 1048576)
NO_FAR = 1e10

# Ray indices, starts and ends, on the device.
Packed: TypeAlias = tuple[torch.Tensor, torch.Tensor, torch.Tensor]
Marcher: TypeAlias = Callable[[], Packed]


@dataclass(frozen=True)
class Case:
    name: str
    fill: float | None = None  # the share of cells occupied at random; None for a shell
    levels: int = 1
    resolution: tuple[int, int, int] = (128, 128, 128)
    box: tuple[float, ...] = (-1.5, -1.5, -1.5, 1.5, 1.5, 1.5)
    step: float = 0.005
    cone: float = 0.0
    from_inside: bool = False
    ranges: bool = False  # a near and a far for each ray


OBLONG: dict[str, Any] = {"resolution": (96, 50, 37), "box": (-1.2, -0.3, 0.1, 2.0, 1.1, 0.9)}
SHELL = Case("shell")
CASES = (
    SHELL,
    Case("shell, inside, ranges", from_inside=True, ranges=True),
    Case("random", fill=0.3),
    Case("random, oblong, ranges", fill=0.3, ranges=True, **OBLONG),
    Case("random, 4 levels, inside", fill=0.1, levels=4, step=0.02, from_inside=True),
    Case("random, 4 levels, oblong", fill=0.1, levels=4, step=0.04, **OBLONG),
    Case("cone, shell", cone=0.004),
    Case("cone, full, inside", fill=1.0, cone=0.004, from_inside=True),
    Case("cone, random, oblong, ranges", fill=0.3, cone=0.004, ranges=True, **OBLONG),
    Case("cone, random, 4 levels, inside", fill=0.1, levels=4, cone=0.004, from_inside=True),
)


def make_binaries(case: Case, random: np.random.Generator) -> Flags:
    if case.fill is not None:
        return random.random((case.levels, *case.resolution)) < case.fill
    x, y, z = np.meshgrid(*((2 * np.arange(n) + 1) / n - 1 for n in case.resolution), indexing="ij")
    shell: Flags = np.abs(np.sqrt(x * x + y * y + z * z) - 2 / 3) < 0.025
    return shell[None]


def as_float32(values: Any) -> Floats:
    return np.asarray(values, np.float32).astype(np.float64)


def unit_vectors(count: int, random: np.random.Generator) -> Floats:
    vectors: Floats = random.normal(size=(count, 3))
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    return vectors


def make_scene(case: Case, ray_count: int) -> Scene:
    random = np.random.default_rng(0)
    box = as_float32(case.box).reshape(2, 3)
    centre, half = box.mean(axis=0), (box[1] - box[0]) / 2
    # From outside, such rays take about 48 samples of the shell.
    target = centre + 0.59 * half * unit_vectors(ray_count, random)
    if case.from_inside:
        origin = centre + half * random.uniform(-1, 1, (ray_count, 3))
    else:
        radius = 4 / 3 * 2**case.levels * half.max()
        origin = centre + radius * unit_vectors(ray_count, random)
    distance = np.linalg.norm(target - origin, axis=1)
    near, far = np.zeros(ray_count), np.full(ray_count, NO_FAR)
    if case.ranges:
        near = distance * random.uniform(0, 1, ray_count)
        far = distance * random.uniform(0.9, 1.5, ray_count)
    rays = map(as_float32, (origin, (target - origin) / distance[:, None], near, far))
    origin, direction, near, far = rays
    binaries = make_binaries(case, random)
    return Scene(origin, direction, near, far, box, binaries, case.step, case.cone)


@dataclass(frozen=True)
class DeviceRays:
    origin: torch.Tensor
    direction: torch.Tensor
    near: torch.Tensor | None
    far: torch.Tensor | None


def upload_rays(scene: Scene, with_ranges: bool) -> DeviceRays:
    arrays = (scene.origin, scene.direction, scene.near, scene.far)
    origin, direction, near, far = (
        torch.from_numpy(np.ascontiguousarray(array, np.float32)).to(DEVICE) for array in arrays
    )
    return DeviceRays(origin, direction, *((near, far) if with_ranges else (None, None)))


def download(packed: Packed) -> Samples:
    ray, start, end = (tensor.cpu().numpy() for tensor in packed)
    return Samples(ray.copy(), start.astype(np.float64), end.astype(np.float64))


def nerfacc_marcher(scene: Scene, rays: DeviceRays) -> Marcher:
    levels, *resolution = scene.binaries.shape
    estimator = nerfacc.OccGridEstimator(scene.box.ravel().tolist(), resolution, levels)
    estimator.binaries = torch.from_numpy(scene.binaries)
    estimator.to(DEVICE)

    def march() -> Packed:
        packed: Packed = estimator.sampling(
            rays.origin,
            rays.direction,
            t_min=rays.near,
            t_max=rays.far,
            render_step_size=scene.step,
            cone_angle=scene.cone,
        )
        return packed

    return march


def rayfeed_grid(scene: Scene) -> rayfeed.OccupancyGrid:
    levels, *resolution = scene.binaries.shape
    grid = rayfeed.OccupancyGrid(scene.box, resolution, levels, bits_only=True, device=DEVICE)
    grid.assign(torch.from_numpy(scene.binaries).to(DEVICE))
    return grid


def c_api_marcher(scene: Scene, rays: DeviceRays, sample_count: int) -> Callable[[], None]:
    """rf_march as a C program calls it, into arrays that were allocated beforehand."""
    grid, count, result = rayfeed_grid(scene), len(rays.origin), rf_march_result()
    marcher = marching.Marcher(grid._arrays, count)
    samples = marching.SampleArrays(grid._arrays, count, 2 * sample_count, positions=False)
    c_rays = marching.c_rays(grid._arrays, rays.origin, rays.direction, rays.near, rays.far)
    options = marching.march_options(scene.step, scene.cone, 0, NO_FAR, jitter=False, seed=0)

    def march() -> None:
        structs = byref(c_rays), byref(options), byref(samples.pointers), byref(result)
        check(lib.rf_march(marcher, grid._handle, *structs, None))
        if result.sample_count != sample_count:
            sys.exit(f"rf_march gave {result.sample_count} samples, not {sample_count}")

    return march


def rayfeed_marcher(scene: Scene, rays: DeviceRays) -> Marcher:
    grid = rayfeed_grid(scene)

    def march() -> Packed:
        samples = grid.march(
            rays.origin,
            rays.direction,
            scene.step,
            t_min=rays.near,
            t_max=rays.far,
            cone_angle=scene.cone,
        )
        return samples.ray_index, samples.t_start, samples.t_end

    return march


def both_marchers(scene: Scene, with_ranges: bool) -> tuple[Marcher, Marcher]:
    """nerfacc and rayfeed, on the same tensors."""
    rays = upload_rays(scene, with_ranges)
    return nerfacc_marcher(scene, rays), rayfeed_marcher(scene, rays)


def check_samples(case: Case) -> Report:
    """`matched` and the counts after it cover the samples of both marchers together."""
    scene = make_scene(case, CHECKED_RAYS)
    theirs, ours = (download(march()) for march in both_marchers(scene, case.ranges))
    verdict = compare(scene, theirs, ours)
    return {
        "case": case.name,
        "nerfacc": len(theirs.ray),
        "rayfeed": len(ours.ray),
        "matched": int(verdict.matched),
        "on_edges": int(verdict.on_edges),
        "slipped": int(verdict.slipped),
        "slipped_share": float(verdict.slipped_share),
        "unexplained": int(verdict.unexplained),
        "agrees": bool(verdict.agrees),
    }


def median_microseconds(marchers: list[Callable[[], Any]], turns: int = 5) -> list[float]:
    """Each makes 30 calls in a turn, so that drift in the machine's speed affects all alike."""
    seconds: list[list[float]] = [[] for _ in marchers]
    for _ in range(turns):
        for march, its_seconds in zip(marchers, seconds, strict=True):
            for _ in range(30):
                torch.cuda.synchronize()
                started = time.perf_counter()
                march()
                torch.cuda.synchronize()
                its_seconds.append(time.perf_counter() - started)
    return [1e6 * statistics.median(its_seconds) for its_seconds in seconds]


def time_marching(ray_count: int) -> Report:
    scene = make_scene(SHELL, ray_count)
    rays = upload_rays(scene, SHELL.ranges)
    package = rayfeed_marcher(scene, rays)
    c_api = c_api_marcher(scene, rays, len(package()[0]))
    theirs, c, python = median_microseconds([nerfacc_marcher(scene, rays), c_api, package])
    times = {"nerfacc_us": theirs, "c_us": c, "python_us": python}
    return {"rays": ray_count, **times, "c_ratio": theirs / c, "python_ratio": theirs / python}


def print_report(checks: list[Report], timings: list[Report]) -> None:
    versions = f"PyTorch {torch.__version__}, nerfacc {nerfacc.__version__}"
    print(f"{torch.cuda.get_device_name()}, {versions}\n")
    rows = (
        [
            f"{row['rays']:,}",
            f"{row['nerfacc_us']:,.0f} µs",
            *(f"{row[f'{k}_us']:,.0f} µs ({row[f'{k}_ratio']:.1f})" for k in ("c", "python")),
        ]
        for row in timings
    )
    ours = [f"`{name}` (times as fast)" for name in ("rf_march", "OccupancyGrid.march")]
    print_table(["Rays", "nerfacc", *ours], rows)
    agreeing = sum(case["agrees"] for case in checks)
    slipped = max(case["slipped_share"] for case in checks)
    print(
        f"\nThe samples are nerfacc's in {agreeing} of {len(checks)} cases. Rounding at the face "
        f"of a cell shifted samples on at most {slipped:.1%} of a case's rays."
    )


def main() -> None:
    arguments = make_parser(__doc__).parse_args()
    if not torch.cuda.is_available():
        sys.exit("PyTorch finds no GPU, and nerfacc samples only on one")
    checks = [check_samples(case) for case in CASES]
    timings = [time_marching(ray_count) for ray_count in TIMED_RAYS]
    print_report(checks, timings)
    write_json(arguments.output, {"checks": checks, "timings": timings})
    if different := [case for case in checks if not case["agrees"]]:
        sys.exit(f"the samples differ from nerfacc's: {different}")


if __name__ == "__main__":
    main()
