"""Log-likelihoods of single ages as tables, so that kernels need not know the kind of date.

A table is even inside the window where its date matters. Outside, its steps grow geometrically,
so that it still holds the modelled age of a gross outlier.
"""

from collections.abc import Callable
from math import log2
from typing import NamedTuple

import numpy as np

from agedepth.inference.compiling import helper
from agedepth.units import Floats

TABLE_SIGMAS = 6.0
"""How far from its date a table's window should reach."""

_HALF_WINDOW = 400
_PER_OCTAVE = 24
_OCTAVES = 14
_MIDDLE = _HALF_WINDOW + _PER_OCTAVE * _OCTAVES

_TAIL = np.exp2(np.arange(1, _PER_OCTAVE * _OCTAVES + 1) / _PER_OCTAVE)
_OFFSETS = np.concatenate([-_TAIL[::-1], np.linspace(-1, 1, 2 * _HALF_WINDOW + 1), _TAIL])


class Tables(NamedTuple):
    """A row a factor."""

    centre: Floats
    inverse_half_width: Floats
    log_likelihood: Floats

    @property
    def windows(self) -> Floats:
        """The even part of each row."""
        return self.log_likelihood[:, len(_TAIL) : -len(_TAIL)]


def tabulate(
    log_likelihood: Callable[[Floats], Floats], youngest: Floats, oldest: Floats
) -> Tables:
    """Tabulate a function of ages (factor, age), most finely between each factor's two limits."""
    centre, half_width = (youngest + oldest) / 2, (oldest - youngest) / 2
    values = log_likelihood(centre[:, None] + half_width[:, None] * _OFFSETS)
    return Tables(centre, 1 / half_width, np.ascontiguousarray(values))


@helper
def look_up(tables: Tables, row: int, age: float) -> float:
    """One factor's log-likelihood, interpolated; continued in a line past the table's ends."""
    offset = (age - tables.centre[row]) * tables.inverse_half_width[row]
    if abs(offset) <= 1:
        position = _MIDDLE + _HALF_WINDOW * offset
        below = int(position)
    else:
        position = _MIDDLE + np.copysign(_HALF_WINDOW + _PER_OCTAVE * log2(abs(offset)), offset)
        below = int(min(max(position, 0.0), 2.0 * _MIDDLE - 1))
    low = tables.log_likelihood[row, np.uint64(below)]
    return low + (position - below) * (tables.log_likelihood[row, np.uint64(below + 1)] - low)
