"""Bchron as a chain for the exact solver, with a stage for each part of the core."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from agedepth.inference import cells, exact
from agedepth.inference.chains import Run
from agedepth.inference.increments import PIECE_SHAPE, Bank
from agedepth.models.bchron.events import Events
from agedepth.models.exact.levels import (
    FIXED,
    WINDOW_SIGMAS,
    Levels,
    first_grid,
    solve,
    within_cells,
)
from agedepth.models.exact.parts import Hopeless
from agedepth.units import Floats, Ints

BOUNDS = (1e-3, 1e3)
"""Of the uniform priors on mu and psi."""

_DEGREES = (100, 1)  # of a sound date's t, and of an outlier's
_POWER = PIECE_SHAPE / (PIECE_SHAPE + 1)  # 2 less the Tweedie power
_LOG_CHANGES = np.log([1e-3, 0.05, 0.5, 2, 6, 15, 40, 100, 300, 1e3, 5e3, 3e4])
_SPACING = 1.4  # between rungs, in sds of a rung's span


def suited_scale(scale: float, windows: Floats) -> float:
    """The nearest unit of age in which the priors on mu and psi leave room for these dates."""
    span = np.ptp(windows)
    return float(np.clip(scale, span / 50, 10 * span))


class Part(NamedTuple):
    """A stretch with its own unknowns: the changes of rate within it, and its mean span.

    Attributes:
        levels: Its first and last level.
        steps: Its steps from event to event, but for those across a hiatus. Each takes a piece.
        events: Its first and last event.
        length: Its thickness.
        age_scale: The unit of age for mu and psi.
    """

    levels: tuple[int, int]
    steps: Ints
    events: tuple[int, int]
    length: float
    age_scale: float

    def tweedie(self, changes: Floats, scale: Floats) -> tuple[Floats, Floats]:
        """Bchron's mu and psi."""
        mu = PIECE_SHAPE * changes * scale / self.age_scale
        return mu, mu**_POWER / (_POWER * changes)


class Drawn(NamedTuple):
    """Draws of the events' places, dates and ages, and of each part's changes and gamma scale."""

    places: Floats
    dates: Ints
    ages: Floats
    changes: Floats
    scale: Floats


@dataclass(frozen=True, eq=False)
class Posing:
    """The model on some dates.

    Attributes:
        levels: The section's layout.
        events: The dates and breaks.
        layouts: Some draws of the events' places and dates.
        prior: Each date's probability of being an outlier.
        age_scale: The unit of age for mu and psi.
        cuts: The levels at which parts meet.
    """

    levels: Levels
    events: Events
    layouts: tuple[Floats, Ints]
    prior: Floats
    age_scale: float
    cuts: list[int]

    @cached_property
    def parts(self) -> list[Part]:
        """From the top down."""
        levels, parts = self.levels, []
        ends = [0, *self.cuts, len(levels.place) - 1]
        events = [0, *map(self._event_at, self.cuts), len(self.events.date) - 1]
        for (top, base), (first, last) in zip(pairwise(ends), pairwise(events), strict=True):
            scale = self.age_scale
            if self.cuts:
                scale = suited_scale(scale, levels.windows_between(top, base))
            steps = np.setdiff1d(np.arange(first, last), self.events.jumps)
            length = float(levels.place[base] - levels.place[top])
            parts.append(Part((top, base), steps, (first, last), length, scale))
        return parts

    @cached_property
    def part_of_step(self) -> Ints:
        """The part of each step from event to event."""
        counts = [last - first for first, last in (part.events for part in self.parts)]
        return np.repeat(np.arange(len(counts)), counts)

    @cached_property
    def outlying(self) -> cells.Profiles:
        """The part of each date's likelihood in which it is an outlier."""
        return self._student(_DEGREES[1], self.prior)

    @cached_property
    def whole(self) -> cells.Profiles:
        """Each date's likelihood."""
        sound = self._student(_DEGREES[0], 1 - self.prior)
        return sound._replace(values=sound.values + self.outlying.values)

    def solve(self, run: Run, hopeless: Hopeless) -> exact.Solution:
        """The posterior of the parameters, averaged over the layouts."""
        dated, limits = self.events.date >= 0, self.levels.limits()
        windows, own = (
            self.levels.windows[self.events.date[dated]],
            (_LOG_CHANGES,) * len(self.parts),
        )
        grid = first_grid(windows, np.flatnonzero(dated), len(dated), limits, FIXED, (), own)
        return solve(self._pose, grid, limits, run, lambda found: hopeless(self.doubts(found)))

    def doubts(self, solution: exact.Solution) -> Floats:
        """Roughly each date's probability of being an outlier, before any draws are made."""
        event = self.events.date.argsort()[-len(self.prior) :]
        edges = solution.chain.grid.edges[event]
        shares = self.outlying.means(edges) / np.maximum(self.whole.means(edges), 1e-300)
        return (solution.marginals[event, 0] * shares).sum(axis=1)

    def draw(self, solution: exact.Solution, count: int, rng: np.random.Generator) -> Drawn:
        """Independent draws.

        As in Bchron, the dates do not inform the samples' places. So the parameters are drawn from
        the solution, the places afresh, and the ages exactly, given both.
        """
        grid, paths = solution.chain.grid, solution.draw(count, rng)
        changes, scale = self._parameters(solution, paths.rungs, rng)
        places, dates = self.events.draw(count, rng)
        if not self.events.movable:
            return Drawn(places, dates, paths.ages, changes, scale)
        likelihood, factors = self._likelihood(grid, dates)
        own = zip(self.parts, changes.T, scale.T, strict=True)
        steps = [self._steps(part, places, *values) for part, *values in own]
        laws, means = map(np.hstack, zip(*steps, strict=True))
        stage = exact.Stage(np.zeros(count), laws, means, factors[:, 1:])
        chain, ages = exact.Chain(grid, likelihood, self._bank, []), np.full(places.shape, np.nan)
        for first in np.unique(factors[:, 0]):
            rows = np.flatnonzero(factors[:, 0] == first)
            start = likelihood[first] * np.diff(grid.edges[0])
            some = exact.Paths(ages[rows], rows, np.zeros_like(rows), rows)
            ages[rows] = chain.draw_stage(stage, 0, start / start.sum(), some, rng)
        return Drawn(places, dates, np.maximum.accumulate(ages, axis=1), changes, scale)

    def _event_at(self, level: int) -> int:
        """Events that share a cut's place join the side whose dates lie closer."""
        place, dated = self.levels.place[level], self.levels.place[self.levels.of_date]
        nominal = np.where(self.events.date >= 0, dated[self.events.date], self.events.top)
        above, below = place - dated[dated < place][-1], dated[dated > place][0] - place
        return int(np.flatnonzero(nominal == place)[-1 if above < below else 0])

    def _pose(self, grid: exact.Grid) -> exact.Chain:
        """A case for each layout of the samples."""
        (places, dates), cases = self.layouts, []
        likelihood, factors = self._likelihood(grid, dates)
        ladders = [self._rungs(grid, number) for number in range(len(self.parts))]
        for group, (at, rows) in enumerate(zip(places, factors, strict=True)):
            stages = []
            for part, (cell, changes, scales, log_prior) in zip(self.parts, ladders, strict=True):
                (first, last), (laws, means) = part.events, self._steps(part, at, changes, scales)
                own = np.tile(rows[first + 1 : last + 1], (len(cell), 1))
                stages.append(exact.Stage(log_prior, laws, means, own, cell))
            cases.append(exact.Case(stages, first_factor=rows[0], group=group))
        return exact.Chain(grid, likelihood, self._bank, cases)

    def _parameters(
        self, solution: exact.Solution, rungs: Ints, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """The changes, anywhere within their cell, and the scale that keeps the rung's span."""
        grid, (changes, scale) = solution.chain.grid, np.empty((2, *rungs.shape))
        for number, (part, rung) in enumerate(zip(self.parts, rungs.T, strict=True)):
            cell, middle, scales, _ = self._rungs(grid, number)
            changes[:, number] = np.exp(within_cells(grid.own_roughness[number], cell[rung], rng))
            span = scales * (middle + len(part.steps))
            scale[:, number] = span[rung] / (changes[:, number] + len(part.steps))
        return changes, scale

    @cached_property
    def _bank(self) -> Bank:
        return Bank()

    def _rungs(self, grid: exact.Grid, number: int) -> tuple[Ints, Floats, Floats, Floats]:
        """Each of one part's rungs: its cell, changes, gamma scale and log prior."""
        part, rungs = self.parts[number], []
        if grid.pilot is None:
            sample = self.levels.guess_spans(*part.levels)
        else:
            sample = self.levels.log_spans(np.diff(grid.pilot)[:, part.steps].sum(axis=1))
        for cell, (low, high) in enumerate(pairwise(grid.own_roughness[number])):
            changes = float(np.exp((low + high) / 2))
            pieces = changes + len(part.steps)
            sd = np.sqrt(changes + pieces / PIECE_SHAPE) / pieces
            log_spans, step = cells.ladder(sample, _SPACING * sd, 4 * sd, 2 * grid.cells)
            scales = np.exp(log_spans) / (PIECE_SHAPE * pieces)
            logs = np.log(part.tweedie(np.array(changes), scales))
            possible = ((logs > np.log(BOUNDS[0])) & (logs < np.log(BOUNDS[1]))).all(axis=0)
            log_prior = np.where(possible, logs.sum(axis=0) + np.log(step * (high - low)), -np.inf)
            rungs.append(np.broadcast_arrays(cell, changes, scales, log_prior))
        cell_of_rung, every_changes, scales, log_prior = map(np.hstack, zip(*rungs, strict=True))
        return cell_of_rung, every_changes, scales, log_prior

    def _steps(
        self, part: Part, places: Floats, changes: Floats, scale: Floats
    ) -> tuple[Ints, Floats]:
        """The law and the mean time of each of a part's steps, as (rung, step)."""
        first, last = part.events
        expected = changes[:, None] * np.diff(places[..., first : last + 1]) / part.length
        laws = self._bank.poisson_gamma(expected)
        means = PIECE_SHAPE * (expected + 1) * scale[:, None]
        for step, (law, mean) in zip(self.events.jumps, self.levels.jump_laws, strict=True):
            if first <= step < last:
                laws[:, step - first], means[:, step - first] = self._bank.add(law), mean
        return laws, means

    def _likelihood(self, grid: exact.Grid, dates: Ints) -> tuple[Floats, Ints]:
        """A row for each date on each level that it takes, and the row of each (layout, event)."""
        kinds = len(self.prior) + 1
        pairs, factors = np.unique(
            np.arange(dates.shape[1]) * kinds + dates + 1, return_inverse=True
        )
        level, date = np.divmod(pairs, kinds)
        means = np.where(
            date[:, None] > 0, self.whole.means(grid.edges[level], np.maximum(date - 1, 0)), 1
        )
        return cells.relative(cells.floored_log(means[:, None])), factors.reshape(dates.shape)

    def _student(self, degrees: int, weight: Floats) -> cells.Profiles:
        """Bchron normalises each part over the age, and not over the measurement."""
        likelihood, half = self.levels.problem.likelihood, np.full(len(self.prior), degrees / 2)
        ages, values = cells.Profiles.of(
            lambda ages: likelihood.log_student(ages, half, half), *likelihood.window(WINDOW_SIGMAS)
        )
        total = cells.Profiles(ages, values).integrals(likelihood.youngest)
        return cells.Profiles(ages, values * (weight / total)[:, None])
