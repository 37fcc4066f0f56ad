"""Likelihoods integrated over a span of ages, for dates whose place in a bed is unknown."""

from collections.abc import Callable
from math import expm1, log
from typing import NamedTuple

import numpy as np

from agedepth.inference.compiling import helper
from agedepth.inference.tables import Tables, look_up, tabulate
from agedepth.units import Floats

_TINY = 1e-300


class SpanTables(NamedTuple):
    """A factor's log-likelihood, and the logs of its integrals up to and from each age.

    The rows are those three blocks in turn. Each integral serves its own tail, where the other
    would cancel to nothing.
    """

    tables: Tables
    factors: int


def tabulate_spans(
    log_likelihood: Callable[[Floats], Floats], youngest: Floats, oldest: Floats
) -> SpanTables:
    """Tabulate as `tabulate` does, with the integrals."""
    factors = len(youngest)

    def with_integrals(repeated: Floats) -> Floats:
        ages = repeated[:factors]
        values = log_likelihood(ages)
        change = np.maximum(np.abs(np.diff(values)), 1e-12)
        cells = np.maximum(values[:, 1:], values[:, :-1])
        cells += np.log(np.diff(ages) * -np.expm1(-change) / change)
        # What lies past either end is as good as nothing, but must stay finite.
        rising = np.logaddexp.accumulate(np.c_[cells[:, 0], cells], axis=1)
        falling = np.logaddexp.accumulate(np.c_[cells, cells[:, -1]][:, ::-1], axis=1)[:, ::-1]
        return np.concatenate([values, rising, falling])

    return SpanTables(tabulate(with_integrals, np.tile(youngest, 3), np.tile(oldest, 3)), factors)


@helper
def log_integral(spans: SpanTables, row: int, young: float, old: float) -> float:
    """The log of one factor's likelihood, integrated from one age to another."""
    rising = young + old < 2 * spans.tables.centre[row]
    row += spans.factors if rising else 2 * spans.factors
    first, second = look_up(spans.tables, row, young), look_up(spans.tables, row, old)
    return max(first, second) + log(max(-expm1(-abs(first - second)), _TINY))
