"""Distributions of the time between two levels, as tables that the exact solver can integrate.

A law has mean 1 and a density that is constant within each of its bins. The bins are cut where the
leading bits of a float change, so that they widen in proportion to time and finding one needs no
logarithm. Each row holds a bin's start, the twice-integrated density there, its slope and half
its curvature. Above 1 the integrals are taken from the far end, so both tails keep their precision.
"""

from collections.abc import Callable
from functools import lru_cache
from math import ceil, exp, inf, log2, sqrt
from typing import NamedTuple

import numpy as np

from agedepth.inference.compiling import helper
from agedepth.units import Floats, Ints

PIECE_SHAPE = 4
"""The gamma shape of the time in one straight piece of a compound Poisson-gamma path."""

_MANTISSA_BITS = 52
_SHORTEST = 2.0**-24
_BINS_PER_SD = 6
_TAIL_SDS = 17
_SHAPES_PER_OCTAVE = 16
_COUNTS_PER_OCTAVE = 8
_FEW_CHANGES = 0.02


class Law(NamedTuple):
    """One distribution: its rows, and how a float's bits become the number of a row."""

    rows: Floats
    shift: int
    first_key: int


class Bank:
    """The laws that one solution uses, numbered and packed for the kernels."""

    def __init__(self) -> None:
        self._laws: list[Law] = []
        self._numbers: dict[tuple[object, int], int] = {}

    def add(self, law: Law) -> int:
        """Keep a law and return its number."""
        self._laws.append(law)
        return len(self._laws) - 1

    def gamma(self, shapes: Floats) -> Ints:
        """The numbers of gamma laws. Shapes are rounded by up to 2%; means stay exact."""
        return self._ladder(_gamma_law, _SHAPES_PER_OCTAVE * np.log2(shapes))

    def poisson_gamma(self, changes: Floats) -> Ints:
        """The same for 1 + N pieces, where N is Poisson with these means."""
        return self._ladder(_poisson_law, _COUNTS_PER_OCTAVE * np.log2(1 + changes / _FEW_CHANGES))

    def packed(self) -> tuple[Ints, Floats]:
        """For each law its first row, last row, shift and first key; and all the rows."""
        ends = np.cumsum([len(law.rows) for law in self._laws], dtype=np.int64)
        index = [
            (end - len(law.rows), end - 1, law.shift, law.first_key)
            for end, law in zip(ends, self._laws, strict=True)
        ]
        rows = np.concatenate([np.empty((0, 4)), *(law.rows for law in self._laws)])
        return np.array(index, dtype=np.int64).reshape(-1, 4), rows

    def _ladder(self, make: Callable[[int], Law], rungs: Floats) -> Ints:
        rounded = np.rint(rungs).astype(np.int64)
        distinct = np.unique(rounded)
        for rung in distinct.tolist():
            if (make, rung) not in self._numbers:
                self._numbers[make, rung] = self.add(make(rung))
        numbers = np.array([self._numbers[make, rung] for rung in distinct.tolist()], np.int64)
        return numbers[np.searchsorted(distinct, rounded)]


def tabulate_law(
    log_density: Callable[[Floats], Floats], sd: float, longest: float = inf, power: float = 1.0
) -> Law:
    """Tabulate a density on positive times whose mean is 1.

    Args:
        log_density: Up to a constant.
        sd: Its standard deviation, which sets the bins and how far they reach.
        longest: Where it ends, if not where a gamma density's tail would.
        power: Near 0 the distribution function grows as time to this power.
    """
    bits = max(4 if longest == inf else 7, ceil(log2(_BINS_PER_SD / sd)))
    shift = _MANTISSA_BITS - bits
    reach = longest if longest < inf else 1 + _TAIL_SDS * sd + 150 * sd**2
    ends = np.array([max(_SHORTEST, exp(-_TAIL_SDS * sd)), reach])
    first, last = (ends.view(np.int64) >> shift).tolist()
    nodes = np.append(0.0, (np.arange(first, last + 1) << shift).view(np.float64))
    width, middle = np.diff(nodes), (nodes[1:] + nodes[:-1]) / 2
    logs = log_density(np.append(nodes[1], middle[1:]))
    mass = np.exp(logs - logs.max()) * width
    mass[0] /= power
    upper = middle > 1
    moment = mass * (middle - 1)
    mass[upper] *= -moment[~upper].sum() / moment[upper].sum()
    mass /= mass.sum()

    below, above = np.append(0, mass.cumsum()), np.append(mass[::-1].cumsum()[::-1], 0)
    rising = np.append(0, np.cumsum(width * (below[1:] + below[:-1]) / 2))
    falling = np.append(np.cumsum((width * (above[1:] + above[:-1]) / 2)[::-1])[::-1], 0)
    late = nodes >= 1
    columns = [nodes, np.where(late, falling, rising), np.where(late, -above, below)]
    return Law(np.column_stack([*columns, np.append(mass / width / 2, 0)]), shift, first - 1)


def cut_gamma(shape: float, rate: float, longest: float) -> tuple[Law, float]:
    """A gamma density that ends at `longest`, and its mean. Shape 1 and rate 0 is uniform."""
    from scipy.special import gammainc

    if rate == 0:
        mean = longest * shape / (shape + 1)
    else:
        mean = shape / rate * gammainc(shape + 1, rate * longest) / gammainc(shape, rate * longest)
    sd = min(1 / sqrt(shape), longest / mean - 1)
    law = tabulate_law(
        lambda x: (shape - 1) * np.log(x) - rate * mean * x, sd, longest / mean, shape
    )
    return law, float(mean)


def positive_normal(centre: float, sd: float) -> tuple[Law, float]:
    """A normal density cut at 0, and its mean."""
    from scipy.special import ndtr

    ratio = centre / sd
    mean = centre + sd * exp(-(ratio**2) / 2) / sqrt(2 * np.pi) / float(ndtr(ratio))
    return tabulate_law(lambda x: -(((x * mean - centre) / sd) ** 2) / 2, sd / mean), mean


def positive_student(degrees: float) -> tuple[Law, float]:
    """The positive half of Student's t with more than 1 degree of freedom, and its mean."""
    from scipy.special import beta

    mean = float(2 * sqrt(degrees) / ((degrees - 1) * beta(degrees / 2, 0.5)))
    power = -(degrees + 1) / 2
    # A large nominal sd carries the bins far into the heavy tail.
    return tabulate_law(lambda x: power * np.log1p((x * mean) ** 2 / degrees), 100.0), mean


def log_poisson_gamma(times: Floats, changes: float) -> Floats:
    """The log density of the sum of 1 + Poisson(`changes`) gamma pieces of rate 1."""
    from scipy.special import gammaln, xlogy

    # Only the counts near the likeliest one matter, and their terms are smooth enough to stride.
    likeliest = (changes * (times / PIECE_SHAPE) ** PIECE_SHAPE) ** (1 / (PIECE_SHAPE + 1))
    stride = np.maximum(np.floor(np.sqrt(likeliest / (PIECE_SHAPE + 1))), 1)
    counts = np.maximum(np.floor(likeliest) - 8 * stride, 0) + np.arange(16)[:, None] * stride
    shapes = PIECE_SHAPE * (counts + 1)
    terms = xlogy(counts, changes) - gammaln(counts + 1) + (shapes - 1) * np.log(times)
    terms -= gammaln(shapes)
    largest = terms.max(axis=0)
    return largest + np.log(stride * np.exp(terms - largest).sum(axis=0)) - changes - times


@lru_cache(maxsize=2048)
def _gamma_law(rung: int) -> Law:
    shape = 2 ** (rung / _SHAPES_PER_OCTAVE)
    return tabulate_law(lambda x: (shape - 1) * np.log(x) - shape * x, shape**-0.5, power=shape)


@lru_cache(maxsize=1024)
def _poisson_law(rung: int) -> Law:
    changes = _FEW_CHANGES * (2 ** (rung / _COUNTS_PER_OCTAVE) - 1)
    mean = PIECE_SHAPE * (changes + 1)
    sd = sqrt(mean + PIECE_SHAPE**2 * changes) / mean
    return tabulate_law(lambda x: log_poisson_gamma(x * mean, changes), sd, power=PIECE_SHAPE)


@helper
def row_of(time: float, first: int, shift: int, first_key: int) -> np.uint64:
    """The row of the bin that holds a time between 0 and the law's end."""
    key = int(np.float64(time).view(np.int64)) >> shift
    return np.uint64(first + max(key - first_key, 0))
