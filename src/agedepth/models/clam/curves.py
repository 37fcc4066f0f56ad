"""clam's curves over a whole section: fitted zone by zone, and kept if they never reverse."""

from collections.abc import Callable
from itertools import pairwise
from math import ceil
from typing import NamedTuple

import numpy as np

from agedepth.errors import InputError
from agedepth.inference.curve_fits import Fitter, TooFewPoints
from agedepth.models.clam.dates import DateDraws, Mask
from agedepth.models.common.mesh import Mesh
from agedepth.posterior.problem import Problem
from agedepth.units import Floats, Ints

_CELLS = 300
_ROUNDING = 1e-9
_CELLS_BETWEEN_DATES = 8
_MOST_CELLS = 2400
_END_CELL = 1e-3  # of its neighbour: short, so that its slope is the curve's own at the end
_BATCH_VALUES = 250_000  # fits in the processor's cache

FitterMaker = Callable[[Floats, Floats], Fitter]
"""From the levels of a zone's dates and of its nodes."""


class Zone(NamedTuple):
    """The dates and nodes between two breaks. `conflicts` is None unless they are to be avoided."""

    dates: slice
    nodes: slice
    fit: Fitter
    conflicts: Mask | None


class Curves:
    """Random curves at the nodes of a mesh, reversed or not.

    Attributes:
        dates: What they are drawn from.
        mesh: Their nodes.
        zones: From the top down.
        batch: How many are best drawn at once.
    """

    def __init__(
        self,
        problem: Problem,
        dates: DateDraws,
        make_fitter: FitterMaker,
        label: str,
        *,
        straight: bool = False,
        avoid_conflicts: bool = False,
        by_vote: bool = False,
    ) -> None:
        self.dates, self._by_vote = dates, by_vote
        self._levels = problem.section.without_slumps(dates.depths)
        self.mesh = _mesh(problem, straight)
        self.batch = max(200, _BATCH_VALUES // max(len(self.mesh.level), 4 * len(dates.rows)))
        self.zones: list[Zone] = []
        self._breaks = breaks = problem.section.breaks
        # A date at a hiatus is on its younger side, and one at a boundary on both.
        starts = [
            np.searchsorted(dates.depths, b.depth, "right" if b.hiatus else "left") for b in breaks
        ]
        stops = np.searchsorted(dates.depths, [*(b.depth for b in breaks), np.inf], "right")
        for index, among in enumerate(map(slice, [0, *starts], stops, strict=True)):
            nodes = slice(self.mesh.first[index], self.mesh.last[index] + 1)
            try:
                fit = make_fitter(self._levels[among], self.mesh.level[nodes])
            except TooFewPoints as need:
                raise InputError(_too_few(problem, index, among, f"{label} needs {need}")) from None
            conflicts = dates.conflicts(among) if avoid_conflicts else np.zeros(0, dtype=bool)
            self.zones.append(Zone(among, nodes, fit, conflicts if conflicts.any() else None))

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Ages since `dates.origin`, as (node, draw)."""
        ages, weights = self.dates.draw(count, rng)
        if self._by_vote:
            weights = self.dates.votes(count, rng)
        parts = []
        for zone in self.zones:
            own = weights[zone.dates]
            if zone.conflicts is not None and not self._by_vote:
                own = np.where(
                    self.dates.agreeing(zone.dates, zone.conflicts, count, rng), own, -own
                )
            parts.append(zone.fit(ages[zone.dates], own))
        for index, level in enumerate(self._breaks):
            if not level.hiatus:
                self._join(index, parts[index], parts[index + 1])
                parts[index] = parts[index][:-1]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def _join(self, index: int, upper: Floats, lower: Floats) -> None:
        """Bend two zones' curves to meet, each only beyond its last date and by its distance."""
        above, below = self.zones[index : index + 2]
        up = (self.mesh.level[above.nodes] - self._levels[above.dates][-1]).clip(0)
        down = (self._levels[below.dates][0] - self.mesh.level[below.nodes]).clip(0)
        if not up[-1] + down[0] > 0:
            # With a date on the boundary itself, each side bends back to its next date.
            level = self._levels[below.dates][0]
            up = (self.mesh.level[above.nodes] - self._levels[self._levels < level][-1]).clip(0)
            down = (self._levels[self._levels > level][0] - self.mesh.level[below.nodes]).clip(0)
        tilt = (lower[0] - upper[-1]) / (up[-1] + down[0])
        upper[len(up) - len(upper) :] += up[len(up) - len(upper) :, None] * tilt
        lower -= down[:, None] * tilt


class Screening:
    """Draws curves and keeps count of where they reverse.

    Attributes:
        drawn: How many have been drawn.
        passed: How many of them got older at every node.
        reversals: For each cell of the mesh, how many did not get older across it.
    """

    def __init__(self, curves: Curves, rng: np.random.Generator) -> None:
        self._curves, self._rng = curves, rng
        self.drawn = self.passed = 0
        self.reversals: Ints = np.zeros(len(curves.mesh.level) - 1, dtype=np.int64)

    def unreversed(self, count: int) -> Floats:
        """Those of `count` new curves that never reverse, as (node, draw)."""
        ages = self._curves.draw(count, self._rng)
        rises = ages[1:] > ages[:-1]
        passes = rises.all(axis=0)
        self.drawn += count
        self.passed += int(passes.sum())
        if passes.all():
            return ages
        self.reversals += count - rises.view(np.uint8).sum(axis=1, dtype=np.int32)
        return ages.compress(passes, axis=1)


def _mesh(problem: Problem, straight: bool) -> Mesh:
    """Nodes at the dates and slumps, and enough between for a bending curve to look smooth."""
    section = problem.section
    top, base = problem.extent
    limits = section.without_slumps([top, *(level.depth for level in section.breaks), base])
    fixed = section.without_slumps(np.append(problem.date_depths, section.slump_edges))
    fewest = int(np.clip(_MOST_CELLS // len(fixed), 1, _CELLS_BETWEEN_DATES))
    span = limits[-1] - limits[0]
    levels: list[float] = []
    first, last = [], []
    for index, (start, end) in enumerate(pairwise(limits)):
        shares_node = index > 0 and not section.breaks[index - 1].hiatus
        first.append(len(levels) - shares_node)
        levels += [] if shares_node else [start]
        inner = np.unique([start, *fixed[(fixed > start) & (fixed < end)], end])
        # Rounding can set apart two levels that are meant to be one.
        inner = inner[np.diff(inner, append=np.inf) > _ROUNDING * span]
        for upper, lower in pairwise(inner):
            count = (
                1 if straight else max(fewest, ceil(_CELLS * (lower - upper) / span - _ROUNDING))
            )
            levels += list(np.linspace(upper, lower, count + 1)[1:])
        last.append(len(levels) - 1)
    if not straight and last[0] > 0 and last[-1] > first[-1]:
        levels.insert(1, levels[0] + _END_CELL * (levels[1] - levels[0]))
        levels.insert(-1, levels[-1] - _END_CELL * (levels[-1] - levels[-2]))
        first, last = [0, *(node + 1 for node in first[1:])], [node + 1 for node in last]
        last[-1] += 1
    return Mesh(section, np.array(levels), np.array(first), np.array(last))


def _too_few(problem: Problem, zone: int, among: slice, need: str) -> str:
    breaks = [problem.describe(level.depth) for level in problem.section.breaks]
    sides = [f"below {depth}" for depth in breaks[max(zone - 1, 0) : zone]]
    sides += [f"above {depth}" for depth in breaks[zone : zone + 1]]
    where = f" {' and '.join(sides)}, which is fitted on its own," if sides else ""
    return (
        f"Clam: {need}, and the section{where} has {among.stop - among.start} date(s). Choose a "
        "simpler curve, such as type='interpolation', or a Bayesian model, which needs fewer dates."
    )
