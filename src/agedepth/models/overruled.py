"""Dates that a model calls outliers only because it is too stiff to bend through them."""

import numpy as np

from agedepth.errors import InputError
from agedepth.models.date_conflicts import name_dates, out_of_order
from agedepth.posterior.problem import Problem
from agedepth.posterior.tables import DOUBTFUL_PROBABILITY
from agedepth.units import Floats, Ints

_SIGMAS = 2.0
_MOST_IN_A_ROW = 2
_CAUSE = (
    "The model has one roughness for the whole section, so a smooth, densely dated part can make "
    "it too stiff for the rest. If these dates are sound, use the default model, or give them an "
    "outlier_prior of 0."
)


def note_overruled(problem: Problem, outlier_probability: Floats) -> list[str]:
    """A note on the outliers that are in order with every other date, if there are any."""
    rows = _overruled(problem, outlier_probability)
    if not rows.size:
        return []
    names = name_dates(problem, rows)
    return [f"Taken for outliers, though in order with the rest: {names}. {_CAUSE}"]


def refuse_overruled_end(problem: Problem, outlier_probability: Floats) -> None:
    """Raise if the curve leaves behind a run of such dates at the top or base."""
    rows, count = _overruled(problem, outlier_probability), len(problem.dates)
    rank = np.arange(len(rows))
    for run in (rows[rows == rank], rows[rows == count - len(rows) + rank]):
        if len(np.unique(problem.date_depths[run])) > _MOST_IN_A_ROW:
            raise InputError(
                f"This model would take {len(run)} dates in a row for outliers, though they are in "
                f"order with the rest: {name_dates(problem, run)}. {_CAUSE}"
            )


def _overruled(problem: Problem, outlier_probability: Floats) -> Ints:
    in_order = ~out_of_order(*problem.likelihood.window(_SIGMAS), problem.date_depths).any(axis=1)
    return np.flatnonzero(in_order & (outlier_probability > DOUBTFUL_PROBABILITY))
