"""Depths at which Bacon's sections must end, because an even cut could not follow the dates."""

from collections.abc import Iterator

import numpy as np

from agedepth.models.common.overruled import runs_of
from agedepth.posterior.problem import Problem
from agedepth.units import Floats

_CROWDED = 2.0  # sections between dates with no error
_SHARP = 3.0  # the ratio of the rates on either side of a bend
_CLEAR = 3.0  # errors by which the rates must be known
_FEWEST_IN_A_RUN = 4
_MOST_KNOTS = 500


def derive_knots(problem: Problem, thick: float) -> tuple[float, ...] | None:
    """The positions of close exact dates, and of dates that bend more than sections can."""
    all_levels = problem.section.without_slumps(problem.date_depths)
    exact = np.flatnonzero(problem.likelihood.exact)
    gaps = np.diff(all_levels[exact])
    close = np.flatnonzero((gaps > 0) & (gaps < _CROWDED * thick))
    levels, rows = np.unique(all_levels, return_index=True)
    ages, spread = (part[rows] for part in problem.likelihood.rough_ages)
    bends = [*_at_bends(levels, ages, spread), *_in_curved_runs(levels, ages, spread, thick)]
    chosen = np.concatenate([exact[close], exact[close + 1], rows[bends]])
    positions = np.unique(problem.dates.positions[chosen])
    return tuple(positions.tolist()) if 0 < len(positions) <= _MOST_KNOTS else None


def _at_bends(levels: Floats, ages: Floats, spread: Floats) -> np.ndarray:
    """The dates with two gaps on each side that are all clearly faster than those on the other."""
    time, doubt = np.diff(ages), _CLEAR * np.hypot(spread[1:], spread[:-1])
    least, most = (time - doubt) / np.diff(levels), (time + doubt) / np.diff(levels)
    least, most = np.minimum(least[1:], least[:-1]), np.maximum(most[1:], most[:-1])
    sharp = (least[2:] > _SHARP * most[:-2]) | (least[:-2] > _SHARP * most[2:])
    rising = np.minimum(most[2:], most[:-2]) > 0
    return 2 + np.flatnonzero(sharp & rising)


def _in_curved_runs(levels: Floats, ages: Floats, spread: Floats, thick: float) -> Iterator[int]:
    """The dates in ordered runs, far closer than the sections, that no straight line follows."""
    ordered = np.diff(ages) > -np.hypot(spread[1:], spread[:-1])
    for top, base in runs_of(ordered & (np.diff(levels) < thick / 2)):
        run = np.arange(top, base + 1)
        if len(run) >= _FEWEST_IN_A_RUN:
            line = np.polynomial.Polynomial.fit(levels[run], ages[run], 1, w=1 / spread[run])
            if (abs(ages[run] - line(levels[run])) > _CLEAR * spread[run]).any():
                yield from run
