"""The default model's curve between the nodes that the sampler holds."""

import numpy as np

from agedepth.inference.compiling import kernel
from agedepth.units import Floats, Ints


@kernel
def fill_in(
    ages: Floats,
    gaps: Floats,
    rates: Floats,
    steps: tuple[Floats, Floats],
    gap_places: Floats,
    edges: Floats,
    first_cell: Ints,
    out: Floats,
) -> None:
    """Share each interval's deposit among its fine cells by their rates, and place its gap in one.

    Args:
        ages: (draw, node).
        gaps: (draw, interval).
        rates: (draw, fine cell): without the steps, and up to a factor in each interval.
        steps: The place and the factor of each step, as (draw, step).
        gap_places: (draw, interval): uniform numbers.
        edges: Where the fine nodes lie.
        first_cell: The first fine cell of each interval, and then the number of cells.
        out: (draw, fine node), for the ages.
    """
    places, factors = steps
    middles, rate = (edges[:-1] + edges[1:]) / 2, np.empty(rates.shape[1])
    for draw in range(len(ages)):
        for cell in range(len(rate)):
            rate[cell] = rates[draw, cell]
        for step in range(places.shape[1]):
            if factors[draw, step] != 1:
                for cell in range(len(rate)):
                    rate[cell] *= factors[draw, step] if places[draw, step] < middles[cell] else 1.0
        for interval in range(len(first_cell) - 1):
            begin, end = first_cell[interval], first_cell[interval + 1]
            total = 0.0
            for cell in range(begin, end):
                out[draw, cell] = total
                total += rate[cell]
            gap = gaps[draw, interval]
            scale = (ages[draw, interval + 1] - ages[draw, interval] - gap) / total
            after_gap = begin + gap_places[draw, interval] * (end - begin)
            for cell in range(begin, end):
                age = ages[draw, interval] + scale * out[draw, cell]
                out[draw, cell] = age + gap * (cell > after_gap)
        out[draw, -1] = ages[draw, -1]
