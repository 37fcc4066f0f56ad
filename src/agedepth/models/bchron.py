"""Bchron (Haslett & Parnell 2008): straight pieces that change at Poisson-distributed depths."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, PositiveFloat

from agedepth.evidence.outliers import OutlierMixture
from agedepth.inference import cells, exact
from agedepth.inference.chains import Run
from agedepth.inference.increments import PIECE_SHAPE, Bank
from agedepth.models import survey
from agedepth.models.base import Model
from agedepth.models.bchron_events import Events, find_events
from agedepth.models.filling import PoissonProcess, by_chain, count_draws, fill
from agedepth.models.levels import (
    WINDOW_SIGMAS,
    Levels,
    find_levels,
    first_grid,
    solve,
    within_cells,
)
from agedepth.models.overruled import note_overruled, refuse_overruled_end
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Draws, Parameter
from agedepth.units import YEARS_PER_UNIT, Floats, Ints

_DEGREES = (100, 1)  # of a sound date's t, and of an outlier's
_BOUNDS = (1e-3, 1e3)  # of the uniform priors on mu and psi
_POWER = PIECE_SHAPE / (PIECE_SHAPE + 1)  # 2 less the Tweedie power
_LOG_CHANGES = np.log([1e-3, 0.05, 0.5, 2, 6, 15, 40, 100, 300, 1e3, 5e3, 3e4])
_SPACING = 1.4  # between rungs, in sds of a rung's span
_LAYOUTS = 4  # of the samples within their thickness, for finding the grid and the parameters
_MILLENNIUM = 1000.0


class Bchron(Model):
    """Bchron's model, with its defaults.

    Attributes:
        outlier_probs: The prior probability of being an outlier, for dates with no `outlier_prior`.
            With 0 the model is modifiedBChron's.
        artificial_thickness: What the second and later dates at one depth gain if any sample has
            no thickness, as a share of the dated range.
        age_scale_val: The unit of age in which mu and psi are uniform from 0.001 to 1000. By
            default 1000 years, but from a fiftieth to ten times the time that the dates span.
    """

    name: ClassVar[str] = "bchron"

    outlier_probs: float = Field(0.01, ge=0, le=1)
    artificial_thickness: float = Field(0.01, gt=0, le=1)
    age_scale_val: PositiveFloat | None = None

    def resolve(self, problem: Problem) -> Self:
        """Derive `age_scale_val`."""
        survey.refuse_reversed(problem)
        survey.check_hiatuses(problem)
        span = np.ptp(find_levels(problem).windows)
        usual = _MILLENNIUM / YEARS_PER_UNIT[problem.dates.age_unit]
        scale = self.age_scale_val or float(np.clip(usual, span / 50, 10 * span))
        return self.model_copy(update={"age_scale_val": scale})

    def sample(self, problem: Problem, run: Run) -> Draws:
        """Draw from the posterior with the exact solver."""
        assert self.age_scale_val is not None
        levels, (rng,) = find_levels(problem), run.generators(1)
        events = find_events(levels, self.artificial_thickness)
        count = count_draws(run, len(events.date))
        layouts = events.draw(_LAYOUTS if events.movable else 1, rng)
        prior = OutlierMixture(problem.likelihood, self.outlier_probs).prior
        posing = _Posing(levels, events, layouts, prior, self.age_scale_val)
        dated, limits = events.date >= 0, levels.limits()
        grid = first_grid(
            levels.windows[events.date[dated]],
            np.flatnonzero(dated),
            len(dated),
            limits,
            _LOG_CHANGES,
        )
        solution = solve(posing.pose, grid, limits, run)
        places, dates, ages, changes, scale = posing.draw(solution, count, rng)
        own = np.take_along_axis(ages, dates.argsort(axis=1), axis=1)[:, -len(prior) :].T
        shares = posing.outlying.at(own) / np.maximum(posing.whole.at(own), 1e-300)
        probability = shares.mean(axis=1)
        refuse_overruled_end(problem, probability)

        length = np.ptp(levels.place)
        process = PoissonProcess(changes / length, scale)
        draws = fill(levels, (places, ages), events.jumps, process, solution.error, run)
        parameters = {
            name: Parameter(
                label, "", by_chain(values, run), by_chain(rng.uniform(*_BOUNDS, count), run)
            )
            for name, label, values in zip(
                ("mu", "psi"),
                ("Mean rate, mu", "Dispersion, psi"),
                posing.tweedie(changes, scale),
                strict=True,
            )
        }
        note = f"Bchron: about {np.median(changes):.3g} changes of rate over the dated depths."
        if events.movable:
            note += " Each date lies at a random place within its thickness."
        return replace(
            draws,
            outlier_probability=probability,
            parameters={**parameters, **draws.parameters},
            notes=(note, *draws.notes, *note_overruled(problem, probability)),
        )


@dataclass(frozen=True, eq=False)
class _Posing:
    """Bchron as a chain. Its unknowns are the changes over the dated range, and the mean span."""

    levels: Levels
    events: Events
    layouts: tuple[Floats, Ints]
    prior: Floats
    age_scale: float

    @cached_property
    def outlying(self) -> cells.Profiles:
        """The part of each date's likelihood in which it is an outlier."""
        return self._student(_DEGREES[1], self.prior)

    @cached_property
    def whole(self) -> cells.Profiles:
        """Each date's likelihood."""
        sound = self._student(_DEGREES[0], 1 - self.prior)
        return sound._replace(values=sound.values + self.outlying.values)

    def tweedie(self, changes: Floats, scale: Floats) -> tuple[Floats, Floats]:
        """Bchron's mu and psi."""
        mu = PIECE_SHAPE * changes * scale / self.age_scale
        return mu, mu**_POWER / (_POWER * changes)

    def pose(self, grid: exact.Grid) -> exact.Chain:
        """A group of cases for each layout of the samples."""
        (places, dates), cases = self.layouts, []
        likelihood, factors = self._likelihood(grid, dates)
        for cell, (changes, scales, log_prior) in enumerate(self._rungs(grid)):
            for group, (at, rows) in enumerate(zip(places, factors, strict=True)):
                stage = self._stage(at[None], rows[None], np.full(len(scales), changes), scales)
                cases.append(
                    exact.Case([stage._replace(log_prior=log_prior)], cell, 0.0, rows[0], group)
                )
        return exact.Chain(grid, likelihood, self._bank, cases)

    def draw(
        self, solution: exact.Solution, count: int, rng: np.random.Generator
    ) -> tuple[Floats, Ints, Floats, Floats, Floats]:
        """The events' places, dates and ages as (draw, event), and each draw's changes and scale.

        As in Bchron, the dates do not inform the samples' places. So the parameters are drawn from
        the solution, the places afresh, and the ages exactly, given both.
        """
        places, dates = self.events.draw(count, rng)
        if not self.events.movable:
            paths = solution.draw(count, rng)
            changes, scale = self._parameters(solution, paths.case, paths.rungs[:, 0], rng)
            return places, dates, paths.ages, changes, scale
        grid = solution.chain.grid
        changes, scale = self._parameters(solution, *solution.choose(count, rng), rng)
        likelihood, factors = self._likelihood(grid, dates)
        stage = self._stage(places, factors, changes, scale)
        chain, ages = exact.Chain(grid, likelihood, self._bank, []), np.full(places.shape, np.nan)
        for first in np.unique(factors[:, 0]):
            rows = np.flatnonzero(factors[:, 0] == first)
            start = likelihood[first] * np.diff(grid.edges[0])
            part = exact.Paths(ages[rows], rows, np.zeros_like(rows), rows)
            ages[rows] = chain.draw_stage(stage, 0, start / start.sum(), part, rng)
        return places, dates, np.maximum.accumulate(ages, axis=1), changes, scale

    def _parameters(
        self, solution: exact.Solution, case: Ints, rung: Ints, rng: np.random.Generator
    ) -> tuple[Floats, Floats]:
        """The changes, anywhere within their cell, and the scale that keeps the rung's span."""
        grid = solution.chain.grid
        cell = np.array([case.cell for case in solution.chain.cases])[case]
        spans = [scales * (changes + self._pieces) for changes, scales, _ in self._rungs(grid)]
        span = np.concatenate(spans)[np.cumsum([0, *map(len, spans)])[cell] + rung]
        changes = np.exp(within_cells(grid.roughness, cell, rng))
        return changes, span / (changes + self._pieces)

    @property
    def _pieces(self) -> int:
        """One for each step, besides those that the changes add."""
        return len(self.events.date) - 1 - len(self.events.jumps)

    @cached_property
    def _bank(self) -> Bank:
        return Bank()

    def _rungs(self, grid: exact.Grid) -> list[tuple[float, Floats, Floats]]:
        """For each cell: the changes, and the gamma scale and log prior of each rung."""
        if grid.pilot is None:
            sample = self.levels.guess_spans(float(np.ptp(self.levels.place)))
        else:
            steps = np.delete(np.diff(grid.pilot), self.events.jumps, axis=1)
            sample = self.levels.log_spans(steps.sum(axis=1))
        result = []
        for low, high in pairwise(grid.roughness):
            changes = float(np.exp((low + high) / 2))
            pieces = changes + self._pieces
            sd = np.sqrt(changes + pieces / PIECE_SHAPE) / pieces
            log_spans, step = cells.ladder(sample, _SPACING * sd, 4 * sd, 2 * grid.cells)
            scales = np.exp(log_spans) / (PIECE_SHAPE * pieces)
            logs = np.log(self.tweedie(np.array(changes), scales))
            possible = ((logs > np.log(_BOUNDS[0])) & (logs < np.log(_BOUNDS[1]))).all(axis=0)
            log_prior = np.where(possible, logs.sum(axis=0) + np.log(step * (high - low)), -np.inf)
            result.append((changes, scales, log_prior))
        return result

    def _stage(self, places: Floats, factors: Ints, changes: Floats, scale: Floats) -> exact.Stage:
        expected = changes[:, None] * np.diff(places) / np.ptp(self.levels.place)
        laws = self._bank.poisson_gamma(expected)
        means = PIECE_SHAPE * (expected + 1) * scale[:, None]
        for step, (law, mean) in zip(self.events.jumps, self.levels.jump_laws, strict=True):
            laws[:, step], means[:, step] = self._bank.add(law), mean
        return exact.Stage(
            np.zeros(len(laws)), laws, means, np.broadcast_to(factors[:, 1:], laws.shape)
        )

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
