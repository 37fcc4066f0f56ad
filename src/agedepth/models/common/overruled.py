"""Dates that a model calls outliers only because it is too stiff to bend through them."""

import numpy as np
from numpy.typing import NDArray

from agedepth.errors import InputError
from agedepth.models.common.date_conflicts import name_dates, out_of_order
from agedepth.posterior.problem import Problem
from agedepth.posterior.tables import DOUBTFUL_PROBABILITY
from agedepth.units import Floats, Ints

_SIGMAS = 2.0
_MOST_IN_A_ROW = 2
_CAUSE = (
    "The model may be too stiff to bend through them. If these dates are sound, declare a boundary "
    "or hiatus where the rate changes, {}or use the default model."
)
_TRUST = "give them an outlier_prior of 0, "


def note_overruled(
    problem: Problem, outlier_probability: Floats, uses_priors: bool = True
) -> list[str]:
    """A note on the outliers that are in order with every other date, if there are any."""
    rows = _overruled(problem, outlier_probability)
    if not rows.size:
        return []
    names = name_dates(problem, rows)
    cause = _CAUSE.format(_TRUST * uses_priors)
    return [f"Taken for outliers, though in order with the rest: {names}. {cause}"]


def refuse_overruled_end(problem: Problem, outlier_probability: Floats) -> None:
    """Raise if the curve leaves behind a run of such dates at the top or base."""
    rows, count = _overruled(problem, outlier_probability), len(problem.dates)
    rank = np.arange(len(rows))
    for run in (rows[rows == rank], rows[rows == count - len(rows) + rank]):
        if len(np.unique(problem.date_depths[run])) > _MOST_IN_A_ROW:
            raise InputError(
                f"This model would take {len(run)} dates in a row for outliers, though they are in "
                f"order with the rest: {name_dates(problem, run)}. {_CAUSE.format(_TRUST)}"
            )


def overruled_runs(problem: Problem, outlier_probability: Floats) -> list[Ints]:
    """The rows of each run of outliers in which such dates are a majority, at several depths."""
    rows, runs = _overruled(problem, outlier_probability), []
    for first, end in runs_of(outlier_probability > DOUBTFUL_PROBABILITY):
        own = rows[(rows >= first) & (rows < end)]
        if 2 * len(own) > end - first and len(np.unique(problem.date_depths[own])) > 1:
            runs.append(np.arange(first, end))
    return runs


def runs_of(mask: NDArray[np.bool_]) -> Ints:
    """Where each run of true values begins and ends, as (run, 2) limits of slices."""
    return np.flatnonzero(np.diff(mask, prepend=False, append=False)).reshape(-1, 2)


def _overruled(problem: Problem, outlier_probability: Floats) -> Ints:
    """The outliers that are in order with every date, leaving aside clearly wrong ones."""
    clash = out_of_order(*problem.likelihood.window(_SIGMAS), problem.date_depths)
    doubtful = outlier_probability > DOUBTFUL_PROBABILITY
    wrong = doubtful & clash[:, ~doubtful].any(axis=1)
    return np.flatnonzero(doubtful & ~clash[:, ~wrong].any(axis=1))
