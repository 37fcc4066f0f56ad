"""Tabulated densities of the slopes and durations in a stack of layers."""

from typing import NamedTuple

import numpy as np

from agedepth.inference.compiling import helper
from agedepth.units import Floats, Ints


class Densities(NamedTuple):
    """Step functions on even cells, an entry an unknown. The anchor's entry is not used.

    Attributes:
        low: Where the first cell begins.
        width: Of a cell.
        cells: Their number.
        start: Where the unknown's rows begin in the flat arrays. A layer has a row for each pair
            of cells of its top and base.
        log_mass: Of each cell. A row's masses sum to 1.
        cumulative: The mass up to the end of each cell.
    """

    low: Floats
    width: Floats
    cells: Ints
    start: Ints
    log_mass: Floats
    cumulative: Floats


@helper
def log_mass_at(densities: Densities, index: int, row: int, value: float) -> float:
    place = (value - densities.low[index]) / densities.width[index]
    if not 0 <= place < densities.cells[index]:
        return -np.inf
    return densities.log_mass[row + int(place)]


@helper
def rank_of(densities: Densities, index: int, row: int, value: float) -> float:
    place = (value - densities.low[index]) / densities.width[index]
    cell = min(int(place), densities.cells[index] - 1)
    before = densities.cumulative[row + cell - 1] if cell else 0.0
    return before + (place - cell) * (densities.cumulative[row + cell] - before)


@helper
def value_at_rank(densities: Densities, index: int, row: int, rank: float) -> float:
    """NaN if rounding has left the rank's cell no mass, which rejects the proposal."""
    cell, last = 0, densities.cells[index] - 1
    while cell < last:
        middle = (cell + last) // 2
        if densities.cumulative[row + middle] > rank:
            last = middle
        else:
            cell = middle + 1
    before = densities.cumulative[row + cell - 1] if cell else 0.0
    within = (rank - before) / (densities.cumulative[row + cell] - before)
    return densities.low[index] + (cell + within) * densities.width[index]
