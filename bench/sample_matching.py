"""Decides whether two marchers gave the same samples, up to the rounding of float32."""

import itertools
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Floats: TypeAlias = NDArray[np.float64]
Flags: TypeAlias = NDArray[np.bool_]
Indices: TypeAlias = NDArray[np.int64]

ROUNDING = 2.0**-24  # of one float32 operation, relative to its result

# With a cone angle the step is frozen within an empty cell. So a midpoint that rounds to the other
# side of a face changes the length of one step, and every later sample of that ray slips.
MAX_SLIPPED_SHARE = 0.05


@dataclass(frozen=True)
class Samples:
    ray: Indices
    start: Floats
    end: Floats

    @property
    def middle(self) -> Floats:
        return (self.start + self.end) / 2

    def where(self, chosen: Flags | Indices) -> "Samples":
        return Samples(self.ray[chosen], self.start[chosen], self.end[chosen])


@dataclass(frozen=True)
class Scene:
    """Rays and a grid. The numbers are those of float32, held exactly in float64."""

    origin: Floats  # [rays, 3]
    direction: Floats  # [rays, 3]
    near: Floats  # [rays]
    far: Floats  # [rays]
    box: Floats  # [2, 3], of the finest level
    binaries: Flags  # [levels, x, y, z]
    step: float
    cone: float

    def step_at(self, distance: Floats) -> Floats:
        return np.maximum(self.step, distance * self.cone)

    def drift_at(self, distance: Floats) -> Floats:
        """A bound on the error of adding up the steps, and the crossings of cells, one by one."""
        additions = distance / (2 * self.step) + max(self.binaries.shape[1:])
        drift: Floats = ROUNDING * distance * additions
        return drift

    def look_up(self, points: Floats) -> tuple[Indices, Flags]:
        """The level that decides at each point, and whether its cell is occupied."""
        levels, *resolution = self.binaries.shape
        from_centre = 2 * (points - self.box.mean(axis=0)) / (self.box[1] - self.box[0])
        level = np.ceil(np.log2(np.maximum(np.abs(from_centre).max(axis=1), 1))).astype(int)
        share = (from_centre / 2.0 ** level[:, None] + 1) / 2
        x, y, z = np.minimum((share * resolution).astype(int), np.array(resolution) - 1).T
        return level, self.binaries[np.minimum(level, levels - 1), x, y, z] & (level < levels)

    def surroundings(self, samples: Samples, reach: Floats) -> tuple[Flags, Flags]:
        """Whether any, and whether all, of what is within `reach` of each midpoint gets samples."""
        middle = samples.middle
        origin, direction = self.origin[samples.ray], self.direction[samples.ray]
        points = origin + direction * middle[:, None]
        # Rounding also moves a ray sideways, which counts where it grazes a face.
        sideways = 8 * ROUNDING * (np.abs(origin) + np.abs(points) + np.abs(self.box).max())
        extent = np.abs(direction) * reach[:, None] + sideways
        corners = [points + extent * signs for signs in itertools.product((-1, 1), repeat=3)]
        level, occupied = map(np.array, zip(*map(self.look_up, corners), strict=True))
        inside = np.minimum(middle - self.near[samples.ray], self.far[samples.ray] - middle)
        # nerfacc can lose a midpoint between the end of one level and the start of the next.
        in_one_level = (level == level[0]).all(axis=0)
        some = occupied.any(axis=0) & (inside > -reach)
        return some, occupied.all(axis=0) & (inside > reach) & in_one_level


@dataclass(frozen=True)
class Verdict:
    """Counts of the samples of both marchers together."""

    matched: int
    on_edges: int  # unmatched, with the midpoint within rounding of a face or the range's end
    slipped: int  # unmatched, but sound and on a ray that has slipped
    unexplained: int
    slipped_share: float  # of the rays

    @property
    def agrees(self) -> bool:
        return (
            self.matched > 0 and self.unexplained == 0 and self.slipped_share <= MAX_SLIPPED_SHARE
        )


def distance_to_partner(samples: Samples, others: Samples) -> Floats:
    """How far the ends of each sample are from those of the nearest other on the same ray."""
    if len(others.ray) == 0:
        return np.full(len(samples.ray), np.inf)
    # NumPy orders complex numbers by their real parts, then by their imaginary parts.
    after = np.searchsorted(others.ray + 1j * others.middle, samples.ray + 1j * samples.middle)
    neighbours = np.clip([after - 1, after], 0, len(others.ray) - 1)
    apart = np.maximum(
        np.abs(others.start[neighbours] - samples.start),
        np.abs(others.end[neighbours] - samples.end),
    )
    nearest: Floats = np.where(others.ray[neighbours] == samples.ray, apart, np.inf).min(axis=0)
    return nearest


def count_disorder(scene: Scene, samples: Samples) -> int:
    """Samples that repeat, overlap or come before the one that precedes them."""
    overlaps = samples.start[1:] < samples.end[:-1] - scene.drift_at(samples.end[:-1])
    next_ray = np.diff(samples.ray)
    return int(((next_ray < 0) | ((next_ray == 0) & overlaps)).sum())


def may_have_slipped(scene: Scene, samples: Samples, others: Samples) -> Flags:
    """Each must be a true sample, and lie mostly over another unless matter ends within a step."""
    drift, step = scene.drift_at(samples.end), scene.step_at(samples.start)
    is_growing = samples.start * scene.cone > scene.step
    has_its_length = np.abs(samples.end - samples.start - step) <= 16 * ROUNDING * samples.end
    in_matter, _ = scene.surroundings(samples, drift)
    _, deep_in_matter = scene.surroundings(samples, step)
    is_covered = distance_to_partner(samples, others) <= (0.5 + scene.cone) * step
    sound: Flags = is_growing & has_its_length & in_matter & (is_covered | ~deep_in_matter)
    return sound


def compare(scene: Scene, first: Samples, second: Samples) -> Verdict:
    matched = on_edges = slipped = unexplained = 0
    slipped_rays = np.zeros(len(scene.origin), bool)
    for samples, others in ((first, second), (second, first)):
        has_partner = distance_to_partner(samples, others) <= scene.drift_at(samples.end)
        rest = samples.where(~has_partner)
        some, all_of_it = scene.surroundings(rest, scene.drift_at(rest.end))
        is_on_edge = some & ~all_of_it
        has_slipped = ~is_on_edge & may_have_slipped(scene, rest, others)

        matched += int(has_partner.sum())
        on_edges += int(is_on_edge.sum())
        slipped += int(has_slipped.sum())
        unexplained += int((~is_on_edge & ~has_slipped).sum()) + count_disorder(scene, samples)
        slipped_rays[rest.ray[has_slipped]] = True
    return Verdict(matched, on_edges, slipped, unexplained, float(slipped_rays.mean()))
