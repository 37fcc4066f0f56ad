"""The dates as clam uses them: one age drawn from each, independently, with a weight."""

from collections.abc import Sequence
from functools import cached_property
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from agedepth.errors import InputError
from agedepth.models.common.date_conflicts import out_of_order
from agedepth.posterior.problem import Problem
from agedepth.units import Floats, Ints

Weighting = Literal["equal", "probability", "variance"]
Mask = NDArray[np.bool_]

MAX_DATES = 2000

_QUANTILES = 4096
_LEVELS = (np.arange(_QUANTILES) + 0.5) / _QUANTILES
_EXACT_WEIGHT = 30.0  # against the heaviest other date: more would stiffen a whole spline
_VOTE_SD = 0.35  # in log weight: one date then outweighs two in about one curve of twenty
_CONFLICT_ODDS = 10.0  # against a date, for each other that it conflicts with
_TAIL = _QUANTILES // 40  # dates conflict if their central 95% ranges are in the wrong order


def in_slumps(problem: Problem) -> Mask:
    """Which dates lie in a slump or on its edge."""
    depths = problem.date_depths[:, None]
    top, base = problem.section.slump_edges.T
    return ((depths >= top) & (depths <= base)).any(axis=1)


def named(problem: Problem, outliers: Sequence[int | str]) -> Mask:
    """Which dates are meant by these ids, or by rows from 1 at the top, not counting slumps."""
    ids = problem.dates.table["id"].to_numpy(dtype=str)
    rows = np.flatnonzero(~in_slumps(problem))
    chosen = np.zeros(len(ids), dtype=bool)
    for outlier in outliers:
        if isinstance(outlier, str) and outlier in ids:
            chosen |= ids == outlier
        elif str(outlier).isdecimal() and 1 <= int(outlier) <= len(rows):  # The command gives text.
            chosen[rows[int(outlier) - 1]] = True
        else:
            raise InputError(
                f"Clam: the outlier {outlier!r} is none of the dates. Give an id such as "
                f"{str(ids[0])!r}, or a row from 1 at the top to {len(rows)}."
            )
    return chosen


class DateDraws:
    """The dates that enter the fit, each as a table of equally likely ages.

    Attributes:
        rows: Their rows in the problem's table.
        depths: Their downward depths.
        origin: An age amid them. Ages here count from it, which keeps precision in deep time.
        ages: (date, quantile).
    """

    def __init__(self, problem: Problem, used: Mask, weighting: Weighting) -> None:
        self.rows = np.flatnonzero(used)
        if not 2 <= len(self.rows) <= MAX_DATES:
            raise InputError(
                f"Clam fits 2 to {MAX_DATES:,} dates, not counting outliers and those in slumps; "
                f"there are {len(self.rows):,}."
            )
        self.depths = problem.date_depths[self.rows]
        self._exact = problem.likelihood.exact[self.rows]
        tables = [_tabulate(problem, row) for row in self.rows.tolist()]
        ages, densities = (np.array(part) for part in zip(*tables, strict=True))
        self.origin = float(ages[:, _QUANTILES // 2].mean())
        self.ages = ages - self.origin
        self._weights = densities
        if weighting == "equal":
            self._weights[:] = 1.0
        elif weighting == "variance":
            self._weights[:] = problem.likelihood.error[self.rows, None] ** -2
        if weighting != "equal":
            heaviest = self._weights[~self._exact].max(initial=0.0) or 1.0
            self._weights[self._exact] = _EXACT_WEIGHT * heaviest

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Floats]:
        """Ages and their weights, each as (date, draw)."""
        picks = rng.integers(_QUANTILES, size=(len(self.rows), count))
        picks += _QUANTILES * np.arange(len(self.rows))[:, None]
        return self.ages.take(picks), self._weights.take(picks)

    def votes(self, count: int, rng: np.random.Generator) -> Floats:
        """(date, draw): each date's say in which are followed. An exact one outweighs the rest."""
        votes = rng.lognormal(0, _VOTE_SD, (len(self.rows), count))
        return votes + self._exact[:, None] * votes.sum(axis=0)

    @cached_property
    def ranges(self) -> tuple[Floats, Floats]:
        """The young and the old end of each date's central 95%."""
        return self.ages[:, _TAIL], self.ages[:, -1 - _TAIL]

    def conflicts(self, among: slice) -> Mask:
        """(date, date): whether one is clearly older than another that lies at or below it."""
        young, old = self.ranges
        return out_of_order(young[among], old[among], self.depths[among])

    def agreeing(self, among: slice, conflicts: Mask, count: int, rng: np.random.Generator) -> Mask:
        """(date, draw): random sets of dates that are free of conflict, and cannot be added to.

        Dates are taken in a random order, exact ones first and those with many conflicts mostly
        last, and each is kept unless it conflicts with one already kept.
        """
        doubtful: Ints = np.flatnonzero(conflicts.any(axis=1))
        clashes = conflicts[np.ix_(doubtful, doubtful)]
        delay = np.log(_CONFLICT_ODDS) * (
            clashes.sum(axis=1) - MAX_DATES * self._exact[among][doubtful]
        )
        turns = (delay - rng.gumbel(size=(count, len(doubtful)))).argsort(axis=1)
        barred, draws = np.zeros(turns.shape, dtype=bool), np.arange(count)
        for date in turns.T:
            barred |= clashes[date] & ~barred[draws, date, None]
        kept = np.ones((len(conflicts), count), dtype=bool)
        kept[doubtful] = ~barred.T
        # One depth makes no curve, so such a draw falls back on all the dates.
        depths = self.depths[among]
        return kept | (depths[kept.argmax(axis=0)] == depths[::-1][kept[::-1].argmax(axis=0)])


def _tabulate(problem: Problem, row: int) -> tuple[Floats, Floats]:
    """A date's ages at even quantiles, none after the coring, and its density at each."""
    nodes, density = problem.unmodelled.density(row)
    possible = np.maximum(nodes, problem.youngest)
    heights = np.interp(possible, nodes, density)
    below = np.append(0, np.cumsum(np.diff(possible) * (heights[1:] + heights[:-1]) / 2))
    if not below[-1] > 0:
        return np.full(_QUANTILES, possible[0]), np.full(
            _QUANTILES, 1 / problem.likelihood.error[row]
        )
    ages = np.interp(_LEVELS * below[-1], below, possible)
    return ages, np.interp(ages, nodes, density) / below[-1]
