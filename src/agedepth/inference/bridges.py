"""Random paths between and beyond levels of known age, as (draw, place)."""

import numpy as np

from agedepth.inference.compiling import kernel
from agedepth.inference.increments import PIECE_SHAPE
from agedepth.units import Floats

_LOST_VARIANCE = 0.04
_LEAST_VARIANCE = 0.01
_FEWEST_CELLS = 150
_MOST_CELLS = 4000
_ALONG = (1 - np.cos(np.linspace(0, np.pi, 101))) / 2


def fine_places(levels: Floats, variance: Floats, roughness: Floats) -> Floats:
    """Places so close that a straight line between them loses at most 2% of the age's sd.

    Args:
        levels: Where the ages are known, ascending.
        variance: The variance of each of those ages.
        roughness: For each gap, the V that gives a bridge the variance V q (1 - q) at q.
    """
    ends = variance[:-1, None] * (1 - _ALONG) ** 2 + variance[1:, None] * _ALONG**2
    local = ends / np.maximum(roughness, 1e-300)[:, None] + _ALONG * (1 - _ALONG)
    density = 1 / (4 * _LOST_VARIANCE * np.maximum(local, _LEAST_VARIANCE))
    density = np.maximum(density, _FEWEST_CELLS * np.diff(levels)[:, None] / np.ptp(levels))
    counts = np.cumsum((density[:, 1:] + density[:, :-1]) / 2 * np.diff(_ALONG), axis=1)
    counts *= min(1.0, _MOST_CELLS / counts[:, -1].sum())
    places = [levels]
    for top, base, count in zip(levels, levels[1:], counts, strict=False):
        even = np.linspace(0, count[-1], int(np.ceil(count[-1])) + 1)[1:-1]
        places.append(top + (base - top) * np.interp(even, np.append(0, count), _ALONG))
    return np.unique(np.concatenate(places))


def gamma_bridges(
    levels: Floats, ages: Floats, shapes: Floats, places: Floats, rng: np.random.Generator
) -> Floats:
    """Fill in a gamma process whose gaps have these (draw, gap) shapes. Beyond the ends it is flat.

    An infinite shape gives a straight line.
    """
    after = np.searchsorted(levels, places, "left").clip(0, len(levels) - 1)
    result = ages.T[after]
    for gap in np.flatnonzero(np.diff(levels) > 0):
        inside = np.flatnonzero((places > levels[gap]) & (places < levels[gap + 1]))
        if not inside.size:
            continue
        share = (places[inside, None] - levels[gap]) / (levels[gap + 1] - levels[gap])
        if np.isfinite(shapes[:, gap]).all():
            parts = np.maximum(np.diff(share, axis=0, prepend=0, append=1), 1e-300) * shapes[:, gap]
            # In logs, since draws with small shapes underflow.
            logs = (
                np.log(rng.standard_gamma(parts + 1))
                - rng.standard_exponential(parts.shape) / parts
            )
            sums = np.exp(logs - logs.max(axis=0)).cumsum(axis=0)
            share = sums[:-1] / sums[-1]
        young, old = ages[:, gap], ages[:, gap + 1]
        result[inside] = np.minimum(young + share * (old - young), old)
    return result.T


@kernel
def poisson_bridges(
    levels: Floats, ages: Floats, rate: Floats, places: Floats, rng: np.random.Generator
) -> Floats:
    """Fill in straight pieces between (draw, level) levels, changing at a (draw, gap) `rate`."""
    result = np.empty((len(ages), len(places)))
    for draw in range(len(ages)):
        place = 0
        for level in range(levels.shape[1]):
            base, old = levels[draw, level], ages[draw, level]
            top, young = levels[draw, max(level - 1, 0)], ages[draw, max(level - 1, 0)]
            ends, times, length = [0.0], [0.0], 1 / rate[draw, max(level - 1, 0)]
            while ends[-1] < base - top:
                ends.append(min(ends[-1] + rng.standard_exponential() * length, base - top))
                times.append(times[-1] + rng.standard_gamma(float(PIECE_SHAPE)))
            piece = 1
            while place < len(places) and places[place] <= base:
                result[draw, place] = old
                if top < places[place] < base:
                    along = places[place] - top
                    while ends[piece] < along:
                        piece += 1
                    share = (along - ends[piece - 1]) / (ends[piece] - ends[piece - 1])
                    time = times[piece - 1] + share * (times[piece] - times[piece - 1])
                    result[draw, place] = min(young + (old - young) * time / times[-1], old)
                place += 1
        for rest in range(place, len(places)):
            result[draw, rest] = ages[draw, -1]
    return result


@kernel
def poisson_walks(distances: Floats, rate: Floats, rng: np.random.Generator) -> Floats:
    """The time that such pieces, of gamma rate 1, take to go ascending (draw, place) distances."""
    result = np.zeros(distances.shape)
    for draw in range(len(distances)):
        start = length = so_far = time = 0.0
        for place in range(distances.shape[1]):
            distance = distances[draw, place]
            while start + length < distance:
                start, so_far = start + length, so_far + time
                length = rng.standard_exponential() / rate[draw]
                time = rng.standard_gamma(float(PIECE_SHAPE))
            if distance > 0:
                result[draw, place] = so_far + time * (distance - start) / length
    return result
