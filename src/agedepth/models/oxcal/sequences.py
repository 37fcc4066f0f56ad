"""OxCal's stiff sequences: a uniform rate, and gaps that are known exactly or with errors."""

from typing import ClassVar, Self

import numpy as np
from pydantic import NonNegativeFloat, PositiveFloat, model_validator

from agedepth.errors import InputError
from agedepth.inference import exact
from agedepth.inference.chains import Run
from agedepth.inference.increments import Bank, positive_normal
from agedepth.inference.straightening import straighten
from agedepth.models.common import survey
from agedepth.models.exact.filling import GammaProcess, count_draws, fill
from agedepth.models.exact.levels import FIXED, Levels, find_levels
from agedepth.models.oxcal.deposition import Dating, Deposition
from agedepth.models.oxcal.psequence import Bounded, gamma_process
from agedepth.models.oxcal.segments import Segments
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Draws
from agedepth.units import Floats

_STIFF = 1e8  # steps over the whole sequence
_LEAST_ERROR = 1e-6  # of a gap: less counts as none


class USequence(Bounded):
    """A constant rate in each zone: the limit of a P_Sequence as k grows."""

    name: ClassVar[str] = "usequence"

    def sample(self, problem: Problem, run: Run) -> Draws:
        """Draw from a very stiff P_Sequence with the exact solver, and make the draws straight."""
        dating, limits = self.attach(problem)
        levels, (rng,) = dating.levels, run.generators(1, purpose=1)
        shapes = _STIFF * levels.thickness / np.ptp(levels.place)
        segments = Segments(levels, shapes, self.uniform_span_prior, dating.ends)
        solution = segments.solve(dating, [FIXED], run, limits)
        paths = segments.draw(solution, run)

        def log_prior(ages: Floats) -> Floats:
            return segments.log_span_prior(ages) + _log_hiatus_prior(levels, ages)

        paths = straighten(solution.chain, paths, _lines(levels), log_prior, rng)
        process = gamma_process(levels, paths.ages, np.full(np.diff(paths.ages).shape, np.inf), rng)
        draws = fill(levels, (levels.place, paths.ages), levels.jumps, process, solution.error, run)
        return dating.judge(draws, solution.chain.grid, paths, run)


def _lines(levels: Levels) -> Floats:
    """The weight of each zone's end in the age of each level."""
    ends = np.unique(levels.zones)
    # Zones are kept apart on one axis by giving each hiatus a thickness.
    along = np.append(0, np.cumsum(np.where(levels.thickness > 0, levels.thickness, 1)))
    return np.array([np.interp(along, along[ends], own) for own in np.eye(len(ends))])


def _log_hiatus_prior(levels: Levels, ages: Floats) -> Floats:
    total = np.zeros(len(ages))
    hiatuses = [level.hiatus for level in levels.breaks if level.hiatus]
    for step, hiatus in zip(levels.jumps, hiatuses, strict=True):
        duration = np.maximum(ages[:, step + 1] - ages[:, step], 1e-300)
        shape, rate = hiatus.shape_and_rate
        total += (shape - 1) * np.log(duration) - rate * duration
        total[duration > survey.longest_duration(hiatus, levels.problem)] = -np.inf
    return total


class DSequence(Deposition):
    """Known times between the dated depths, as in a wiggle match of tree rings.

    The duration of a hiatus comes on top of the gap that holds it.

    Attributes:
        gaps: The time from each dated depth to the next, from the top down.
        rate: Instead of `gaps`, the time per unit of depth, such as 1 for numbered rings.
    """

    name: ClassVar[str] = "dsequence"

    gaps: tuple[PositiveFloat, ...] | None = None
    rate: PositiveFloat | None = None

    @model_validator(mode="after")
    def _check_gaps(self) -> Self:
        if (self.gaps is None) == (self.rate is None):
            raise ValueError("give either 'gaps' between the dated depths, or a 'rate'")
        return self

    def sample(self, problem: Problem, run: Run) -> Draws:
        """Draw from the posterior with the exact solver."""
        levels, (rng,) = find_levels(problem), run.generators(1)
        gaps = self._by_step("gaps", self.gaps or self.rate, levels)
        variances = self._variances(levels)
        free = variances > (_LEAST_ERROR * gaps) ** 2
        shapes = np.where(free, gaps**2 / np.where(free, variances, 1), np.inf)
        free[levels.jumps] = True
        # The solver sees ages less the exact gaps above them, so levels that those join are one.
        node, known = np.append(0, free.cumsum()), np.append(0, np.cumsum(gaps * ~free))
        jump_laws = dict(zip(levels.jumps, levels.jump_laws, strict=True))
        laws = [
            jump_laws.get(step) or positive_normal(gaps[step], np.sqrt(variances[step]))
            for step in np.flatnonzero(free).tolist()
        ]
        dated = levels.of_date
        dating = Dating(levels, self.factors(problem), node[dated], node[-1] + 1, known[dated])

        def cases(grid: exact.Grid, bank: Bank) -> list[exact.Case]:
            numbers = np.array([[bank.add(law) for law, _ in laws]], np.int64)
            means, rows = np.array([[mean for _, mean in laws]]), np.arange(len(laws))[None] + 1
            return [exact.Case([exact.Stage(np.zeros(1), numbers, means, rows)])]

        solution = dating.solve(cases, FIXED, run)
        paths = solution.draw(count_draws(run, len(node)), rng)
        ages, length = paths.ages[:, node] + known, np.ptp(levels.place)
        k = gaps.sum() ** 2 / max(variances.sum(), (_LEAST_ERROR * gaps.sum()) ** 2) / length
        ends = np.ones((len(ages), 2))
        process = GammaProcess(
            np.tile(shapes, (len(ages), 1)), ends * gaps.sum() / length, ends * k
        )
        draws = fill(levels, (levels.place, ages), levels.jumps, process, solution.error, run)
        return dating.judge(draws, solution.chain.grid, paths, run)

    def _variances(self, levels: Levels) -> Floats:
        return np.zeros_like(levels.thickness)

    def _by_step(self, name: str, given: object, levels: Levels) -> Floats:
        """Amounts for each gap between dates, or per unit of depth, shared among the steps."""
        amounts, dated = np.asarray(given, dtype=float), np.unique(levels.place[levels.of_date])
        if amounts.ndim == 0:
            return amounts * levels.thickness
        if len(amounts) != len(dated) - 1:
            raise InputError(
                f"{type(self).__name__}: {len(dated)} dated depths need {len(dated) - 1} {name}, "
                f"from the top down, but {len(amounts)} are given."
            )
        return np.diff(np.interp(levels.place, dated, np.append(0, amounts.cumsum())))


class VSequence(DSequence):
    """Times between the dated depths that are known with independent normal errors, as of varves.

    Attributes:
        errors: The sd of each gap; or one number, the sd of the time in one unit of depth.
    """

    name: ClassVar[str] = "vsequence"

    errors: PositiveFloat | tuple[NonNegativeFloat, ...]

    def _variances(self, levels: Levels) -> Floats:
        return self._by_step("errors", np.square(self.errors), levels)
