"""From the drawn blocks to curves on one grid, and what they say besides the ages."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agedepth.models.cycles.cases import OFFSETS
from agedepth.models.cycles.fit import CycleFit, Drawn, pooled
from agedepth.posterior.ensemble import Ensemble
from agedepth.posterior.problem import Problem
from agedepth.tuning import solving
from agedepth.tuning.layout import THINNEST
from agedepth.tuning.timeline import locate
from agedepth.units import Floats, Ints

_MOST_NODES = 2500
_CELLS_FOR_A_GAP = 20


class Gaps(NamedTuple):
    """The undeclared gaps of all draws, in metres and Myr."""

    draw: Ints
    place: Floats
    duration: Floats


@dataclass(frozen=True, eq=False)
class Curves:
    """The draws of all cases, one after another.

    Attributes:
        fit: What drew them.
        drawn: The draws.
        shape: The chains and the draws of each, among which they are dealt.
        rng: For the detail.
    """

    fit: CycleFit
    drawn: list[Drawn]
    shape: tuple[int, int]
    rng: np.random.Generator

    @property
    def problem(self) -> Problem:
        """What was fitted."""
        return self.fit.frame.problem

    @cached_property
    def _order(self) -> Ints:
        return self.rng.permutation(self.shape[0] * self.shape[1])

    def dealt(self, values: Floats) -> Floats:
        """Values by draw, shuffled as the curves are and laid out as (chain, draw, ...)."""
        return values[self._order].reshape(*self.shape, *values.shape[1:])

    def by_block(self, values: list[np.ndarray], places: Floats) -> np.ndarray:
        """Each case's values by block, looked up at places, as (draw, place)."""
        edges = [one.case.reading.layout.edges for one in self.drawn]
        return np.vstack([v[:, locate(e, places)[0]] for v, e in zip(values, edges, strict=True)])

    @cached_property
    def gaps(self) -> Gaps:
        """Each lies at an edge, and stands for any place near it."""
        parts, start = [], 0
        for one in self.drawn:
            layout = one.case.reading.layout
            draw, block = np.nonzero(one.paths.gap * ~layout.hiatuses)
            reach = 0.5 / (len(OFFSETS) if self.fit.find_hiatuses else 1)
            place = self.rng.uniform(*layout.around_edges(self.fit.frame.dated, reach)[:, block])
            parts.append((start + draw, place, one.paths.gap[draw, block]))
            start += len(one.regime)
        return Gaps(*map(np.concatenate, zip(*parts, strict=True)))

    @cached_property
    def ensemble(self) -> Ensemble:
        """In the dates' units."""
        frame, grid = self.fit.frame, self._grid()
        places, declared = frame.places(grid), self.problem.section.hiatus_depths
        hiatuses = np.vstack(
            [one.paths.gap[:, one.case.reading.layout.hiatuses] for one in self.drawn]
        )
        ages = np.zeros((len(hiatuses), len(grid) + 1))
        np.add.at(ages, (self.gaps.draw, places.searchsorted(self.gaps.place)), self.gaps.duration)
        for column, durations in zip(grid.searchsorted(declared, "right"), hiatuses.T, strict=True):
            ages[:, column] += durations
        ages = ages[:, :-1].cumsum(axis=1)
        ages += np.vstack(
            [
                one.paths.top[:, :1]
                + solving.settling_times(one.paths, one.case.chain, places, self.rng)
                for one in self.drawn
            ]
        )
        ages = self._through_precise_dates(ages, grid)
        durations = self.dealt(hiatuses / frame.myr)
        ages = self.dealt(np.maximum(ages / frame.myr, self.problem.youngest))
        return Ensemble(grid, ages, np.broadcast_to(declared, durations.shape), durations)

    def _grid(self) -> Floats:
        problem, edges = self.problem, self.drawn[0].case.reading.layout.edges
        count = min(solving.PARTS * (len(edges) - 1), _MOST_NODES)
        nodes = np.interp(np.linspace(0, len(edges) - 1, count + 1), np.arange(len(edges)), edges)
        # A gap is spread over its cell, so the cells are thin where many draws have one.
        every = self.shape[0] * self.shape[1] // _CELLS_FOR_A_GAP
        nodes = np.union1d(nodes, np.sort(self.gaps.place)[:: max(every, 1)][:_MOST_NODES])
        breaks = [level.depth for level in problem.section.breaks]
        exact = np.concatenate(
            [problem.extent, problem.date_depths, breaks, problem.section.slump_edges.ravel()]
        )
        exact = np.unique(exact.clip(*problem.extent))
        apart = (
            np.abs(nodes[:, None] - self.fit.frame.places(exact)).min(axis=1)
            > 100 * self.fit.frame.hair
        )
        return np.union1d(exact, self.fit.frame.depths(nodes[apart]))

    def _through_precise_dates(self, ages: Floats, grid: Floats) -> Floats:
        """Undo what the cells and the detail moved at dates whose errors are smaller than that."""
        links, frame = self.fit.links, self.fit.frame
        spread = links.stand_ins.likelihood.rough_ages[1] * frame.myr
        columns = grid.searchsorted(self.problem.date_depths)
        wanted = pooled(self.drawn, "dated")
        errors = wanted - ages[:, columns]
        precise = links.met | (spread < 3 * errors.std(axis=0))
        if not precise.any():
            return ages
        columns, first = np.unique(columns[precise], return_index=True)
        places, layout = frame.places(grid), self.drawn[0].case.reading.layout
        # Each correction ends at its block's edges, so that it does not disturb the cycles beyond.
        apart = np.abs(layout.edges[:, None] - places[columns]).min(axis=1)
        knots = np.union1d(places[columns], layout.edges[apart > THINNEST * layout.length])
        tents = np.array([np.interp(places, knots, knots == place) for place in places[columns]])
        return np.maximum.accumulate(ages + errors[:, precise][:, first] @ tents, axis=1)
