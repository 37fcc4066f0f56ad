"""A section cut into cells of constant slope, zone by zone, with a cell for each hiatus."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from math import floor

import numpy as np
from numpy.typing import NDArray

from agedepth.errors import InputError
from agedepth.inference.chains import Sample
from agedepth.inference.diagnostics import Diagnostics
from agedepth.inference.moves import Places
from agedepth.posterior.ensemble import Ensemble
from agedepth.posterior.problem import Problem
from agedepth.section import Section
from agedepth.units import Floats, Ints

MAX_CELLS = 20_000
_ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class Mesh:
    """Nodes from the top down. Zones meet at one node at a boundary, and at two across a hiatus.

    Attributes:
        section: The section that was cut.
        level: Each node's depth, with the slumps taken out.
        first: The first node of each zone.
        last: The last node of each zone. A zone with no thickness has only one.
    """

    section: Section
    level: Floats
    first: Ints
    last: Ints

    @property
    def ends(self) -> Ints:
        """The nodes at which zones begin or end."""
        return np.union1d(self.first, self.last)

    @property
    def jump_cells(self) -> Ints:
        """The cell of each hiatus."""
        return self.last[:-1][self.first[1:] > self.last[:-1]]

    @cached_property
    def deposits(self) -> Ints:
        """The cells that are not hiatuses."""
        return np.delete(np.arange(len(self.level) - 1), self.jump_cells)

    @cached_property
    def zone_of_cell(self) -> Ints:
        """The zone of each cell. A hiatus counts with the zone above."""
        return np.searchsorted(self.first, np.arange(len(self.level) - 1), "right") - 1

    @cached_property
    def thickness(self) -> Floats:
        """Of each cell. A hiatus has 1, so that its slope is its duration."""
        thickness = np.diff(self.level)
        thickness[self.jump_cells] = 1.0
        return thickness

    @property
    def above_own_zone(self) -> NDArray[np.bool_]:
        """Whether each cell has another of its zone below it."""
        return np.arange(len(self.thickness)) + 1 < self.last[self.zone_of_cell]

    def locate(self, depths: Floats) -> Places:
        """Where downward depths lie. The depth of a hiatus is on its younger side."""
        zone = np.searchsorted([level.depth for level in self.section.breaks], depths, "left")
        levels = self.section.without_slumps(depths)
        node = np.searchsorted(self.level, levels, "right") - 1
        node = np.clip(node, self.first[zone], self.last[zone])
        cell = np.minimum(node, len(self.thickness) - 1)
        fraction = np.clip((levels - self.level[cell]) / self.thickness[cell], 0, 1)
        fraction = np.where(node == self.last[zone], node - cell, fraction)
        near_node = np.abs(fraction - fraction.round()) < _ROUNDING
        return Places(cell, np.where(near_node, fraction.round(), fraction))

    def grid(self, problem: Problem) -> Floats:
        """The depths at which a curve can bend or is dated."""
        top, base = problem.extent
        edges = self.section.slump_edges.ravel()
        knots = self.section.with_slumps(self.level)
        base = max(base, knots[-1])
        breaks = [level.depth for level in self.section.breaks]
        exact = np.unique(np.concatenate([[top], problem.date_depths, breaks, edges]))
        exact = exact[(exact >= top) & (exact <= base)]
        # A knot that rounding has moved just off one of those would only repeat it.
        after = np.searchsorted(exact, knots - _ROUNDING * (base - top))
        distinct = np.append(exact, np.inf)[after] > knots + _ROUNDING * (base - top)
        return np.union1d(exact, knots[distinct & (knots > top)])

    def probes(self, grid: Floats) -> Places:
        """The places to record, ascending: the grid, with the older side of each hiatus."""
        on_grid, after = self.locate(grid), np.searchsorted(grid, self.section.hiatus_depths) + 1
        return Places(
            np.insert(on_grid.cell, after, self.jump_cells), np.insert(on_grid.fraction, after, 1.0)
        )

    def gather(self, grid: Floats, sample: Sample) -> tuple[Ensemble, Diagnostics]:
        """The curves and their diagnostics, from the ages recorded at `probes(grid)`."""
        depths = self.section.hiatus_depths
        older = np.searchsorted(grid, depths) + np.arange(1, len(depths) + 1)
        on_grid = np.delete(np.arange(len(grid) + len(depths)), older)
        ages = sample.draws[..., on_grid if older.size else slice(len(grid))]
        durations = sample.draws[..., older] - sample.draws[..., older - 1]
        return (
            Ensemble(grid, ages, np.broadcast_to(depths, durations.shape), durations),
            Diagnostics(*(values[np.append(on_grid, older)] for values in sample.diagnostics)),
        )

    def slopes(self, ensemble: Ensemble, cells: Ints) -> Floats:
        """The time per depth in cells that are not hiatuses, laid out as for `Ensemble.ages`."""
        top, base = (
            self.section.with_slumps(self.level[cells] + share * self.thickness[cells])
            for share in (0.25, 0.75)
        )
        return 2 * (ensemble.ages(base) - ensemble.ages(top)) / self.thickness[cells]


def cut(
    problem: Problem, thickness: float, extra_cells: int = 0, knots: Sequence[float] = ()
) -> Mesh:
    """Cut the problem's extent into cells.

    A zone that ends at a break is divided evenly into cells no thicker than `thickness`. The last
    zone has cells of just that thickness, to below the base, and then `extra_cells` more.
    Nodes at the positions `knots` take the place of any within half a cell of them.
    """
    limits = _zone_limits(problem)
    if (limits[-1] - limits[0]) / thickness > MAX_CELLS:
        raise InputError(
            f"Sections of {thickness:g} over {limits[-1] - limits[0]:g} of depth would pass the "
            f"limit of {MAX_CELLS:,} sections. Check the depths, or choose thicker sections."
        )
    zones = [_divided(np.unique(ends), thickness) for ends in pairwise(limits[:-1])]
    count = floor((limits[-1] - limits[-2]) / thickness + _ROUNDING) + 1 + extra_cells
    zones.append(limits[-2] + thickness * np.arange(count + 1))
    levels = problem.section.without_slumps(problem.section.downward(knots))
    return _joined(problem.section, [_with_knots(zone, levels, thickness) for zone in zones])


def _with_knots(zone: Floats, knots: Floats, thickness: float) -> Floats:
    slack = _ROUNDING * np.ptp(zone)
    knots = knots[(knots > zone[0] + slack) & (knots < zone[-1] - slack)]
    near = (abs(zone[:, None] - knots) < thickness / 2 - slack).any(axis=1)
    near[[0, -1]] = False
    return np.union1d(zone[~near], knots)


def cut_at(
    problem: Problem, levels: Floats, thickness: float, closest: float = 0.0, fewest: int = 1
) -> Mesh:
    """Cut the problem's extent at these levels, and evenly in between.

    Args:
        problem: The problem.
        levels: Ascending depths, without slumps.
        thickness: The most that a cell may have.
        closest: A level within this of the last one, or of a zone's end, is passed over.
        fewest: The fewest cells from one level to the next.
    """
    zones = []
    for top, base in pairwise(_zone_limits(problem)):
        kept = [top]
        for level in levels[(levels > top) & (levels < base - closest)].tolist():
            if level > kept[-1] + closest:
                kept.append(level)
        zones.append(_divided(np.unique([*kept, base]), thickness, fewest))
    return _joined(problem.section, zones)


def _zone_limits(problem: Problem) -> Floats:
    top, base = problem.extent
    return problem.section.without_slumps([top, *(b.depth for b in problem.section.breaks), base])


def _divided(levels: Floats, thickness: float, fewest: int = 1) -> Floats:
    counts = np.maximum(np.ceil(np.diff(levels) / thickness - _ROUNDING), fewest).astype(int)
    return np.interp(np.arange(counts.sum() + 1), np.append(0, counts.cumsum()), levels)


def _joined(section: Section, zones: list[Floats]) -> Mesh:
    levels, first, last = list(zones[0]), [0], []
    for level, zone in zip(section.breaks, zones[1:], strict=True):
        last.append(len(levels) - 1)
        first.append(len(levels) - (level.hiatus is None))
        levels += list(zone[level.hiatus is None :])
    return Mesh(section, np.array(levels), np.array(first), np.array([*last, len(levels) - 1]))
