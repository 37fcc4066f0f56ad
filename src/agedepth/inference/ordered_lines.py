"""Straight lines through the largest set of points that is in order."""

import numpy as np

from agedepth.inference.compiling import kernel
from agedepth.units import Floats


@kernel
def ordered_lines(x: Floats, values: Floats, weights: Floats, at: Floats) -> Floats:
    """For each draw, lines through the heaviest set of points whose values rise with their places.

    Past that set's ends they go on at its mean slope. With no two points in order they are flat.

    Args:
        x: The points' ascending places, which may repeat.
        values: As (draw, point).
        weights: The same, and positive.
        at: The ascending places at which the curves are wanted.
    """
    count = len(x)
    result = np.zeros((len(values), len(at)))
    heaviest, following = np.empty(count), np.empty(count, np.int64)
    for draw in range(len(values)):
        y, first, most = values[draw], -1, 0.0
        for point in range(count - 1, -1, -1):
            rest, following[point] = 0.0, -1
            for other in range(point + 1, count):
                if heaviest[other] > rest and y[other] > y[point] and x[other] > x[point]:
                    rest, following[point] = heaviest[other], other
            heaviest[point] = weights[draw, point] + rest
            if rest > 0 and heaviest[point] > most:
                first, most = point, heaviest[point]
        if first < 0:
            continue
        last = first
        while following[last] >= 0:
            last = following[last]
        point, mean = first, (y[last] - y[first]) / (x[last] - x[first])
        for place in range(len(at)):
            while point != last and x[following[point]] <= at[place]:
                point = following[point]
            slope = mean
            if point != last and at[place] >= x[point]:
                slope = (y[following[point]] - y[point]) / (x[following[point]] - x[point])
            result[draw, place] = y[point] + slope * (at[place] - x[point])
    return result
