"""The default model's curve between the nodes that the sampler holds."""

import numpy as np

from agedepth.inference.compiling import kernel
from agedepth.units import Floats, Ints


@kernel
def fill_in(
    ages: Floats,
    gaps: Floats,
    noise: Floats,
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
        noise: (draw, fine cell): log rates without the steps, up to a constant in each interval.
        steps: The place and the size of each step, as (draw, step).
        gap_places: (draw, interval): uniform numbers.
        edges: Where the fine nodes lie.
        first_cell: The first fine cell of each interval, and then the number of cells.
        out: (draw, fine node), for the ages.
    """
    places, sizes = steps
    for draw in range(len(ages)):
        for interval in range(len(first_cell) - 1):
            begin, end = first_cell[interval], first_cell[interval + 1]
            total = 0.0
            for cell in range(begin, end):
                out[draw, cell] = total
                log_rate, middle = noise[draw, cell], (edges[cell] + edges[cell + 1]) / 2
                for step in range(places.shape[1]):
                    log_rate += sizes[draw, step] * (places[draw, step] < middle)
                total += np.exp(log_rate)
            gap = gaps[draw, interval]
            scale = (ages[draw, interval + 1] - ages[draw, interval] - gap) / total
            after_gap = begin + gap_places[draw, interval] * (end - begin)
            for cell in range(begin, end):
                age = ages[draw, interval] + scale * out[draw, cell]
                out[draw, cell] = age + gap * (cell > after_gap)
        out[draw, -1] = ages[draw, -1]
