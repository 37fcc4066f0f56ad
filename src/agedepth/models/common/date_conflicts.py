"""Which dates contradict each other, and how a message names some dates."""

import numpy as np
from numpy.typing import NDArray

from agedepth.posterior.problem import Problem
from agedepth.units import Floats, Ints

_MOST_NAMED = 8


def out_of_order(young: Floats, old: Floats, depths: Floats) -> NDArray[np.bool_]:
    """(date, date): whether one's range is all older than that of another at or below it."""
    clash = (young[:, None] > old) & (depths[:, None] <= depths)
    return clash | clash.T


def name_dates(problem: Problem, which: NDArray[np.bool_] | Ints) -> str:
    """The first few ids of the dates that a mask or rows select."""
    names = list(problem.dates.table["id"].to_numpy()[which])
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")
