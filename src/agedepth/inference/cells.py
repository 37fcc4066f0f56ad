"""Cells of age that follow the posterior, and likelihoods averaged over them."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from agedepth.inference.compiling import kernel
from agedepth.inference.increments import Bank, Law
from agedepth.inference.passes import transfer
from agedepth.units import Floats, Ints

FLOOR = -600.0
"""The least log-likelihood below a factor's peak that the solver tells apart."""

_TAIL = np.exp2(np.concatenate([np.arange(1, 49) / 24, 2 + np.arange(1, 109) / 6]))
_OFFSETS = np.concatenate([-_TAIL[::-1], np.linspace(-1, 1, 513), _TAIL])

_LEFT_OUT = 1e-7  # the probability that a grid may drop at each end
_PRESSING = 1e-5  # an end cell with more than this makes the grid grow
_MADE_UP = 0.02  # an edge stays if joining its cells would add this much probability
_SLIVER = 1e-3  # of the last real cell
_TEMPERING = 0.4
_GRADED_SHARE = 0.25
_GRADED = np.linspace(0, 1, 65)


class Profiles(NamedTuple):
    """Functions of age, a row each, that are straight between their ages and 0 beyond."""

    ages: Floats
    values: Floats

    @classmethod
    def of(cls, log_function: Callable[[Floats], Floats], young: Floats, old: Floats) -> Profiles:
        """Tabulate a function of (row, age): evenly between two limits, ever coarser beyond."""
        ages = (young + old)[:, None] / 2 + (old - young)[:, None] / 2 * _OFFSETS
        return cls(ages, np.exp(log_function(ages)))

    def means(self, edges: Floats, rows: Ints | None = None) -> Floats:
        """The mean of each of `rows` (by default, of every row) over the cells of its `edges`."""
        result = np.zeros((len(edges), edges.shape[1] - 1))
        rows = np.arange(len(edges)) if rows is None else rows
        _integrate(*map(np.ascontiguousarray, (self.ages, self.values, rows, edges)), result)
        return result / np.diff(edges)

    def integrals(self, youngest: float) -> Floats:
        """The integral of each row over the ages that are possible."""
        edges = np.column_stack([np.full(len(self.ages), youngest), self.ages[:, -1]])
        return (self.means(edges) * np.diff(edges))[:, 0]

    def at(self, ages: Floats) -> Floats:
        """The values at ages laid out as (row, any)."""
        rows = zip(ages, self.ages, self.values, strict=True)
        return np.array([np.interp(*row, left=0, right=0) for row in rows])


@kernel
def _integrate(ages: Floats, values: Floats, rows: Ints, edges: Floats, out: Floats) -> None:
    for item in range(len(rows)):
        nodes, heights = ages[rows[item]], values[rows[item]]
        node = cell = 0
        while node < len(nodes) - 1 and cell < out.shape[1]:
            low = max(nodes[node], edges[item, cell])
            high = min(nodes[node + 1], edges[item, cell + 1])
            if high > low:
                along = ((low + high) / 2 - nodes[node]) / (nodes[node + 1] - nodes[node])
                height = heights[node] * (1 - along) + heights[node + 1] * along
                out[item, cell] += (high - low) * height
            if nodes[node + 1] < edges[item, cell + 1]:
                node += 1
            else:
                cell += 1


def floored_log(likelihood: Floats) -> Floats:
    """The log of a likelihood that may have underflowed to 0."""
    return np.log(np.maximum(likelihood, 1e-300))


def relative(logs: Floats) -> Floats:
    """Likelihoods with a peak of 1 in each row, from their (row, variant, cell) logs."""
    return np.exp(np.maximum(logs - logs.max(axis=(1, 2), keepdims=True), FLOOR))


def shifted(source: Floats, mass: Floats, target: Floats, law: Law, means: Floats) -> Floats:
    """The density, as (row, mean, target cell), of (row, source cell) masses moved up by a law."""
    bank = Bank()
    bank.add(law)
    index, rows = bank.packed()
    source, target = np.ascontiguousarray(source), np.ascontiguousarray(target)
    matrices = np.empty((len(means), source.shape[1] - 1, target.shape[1] - 1))
    result = np.empty((len(source), len(means), target.shape[1] - 1))
    for row in range(len(source)):
        for matrix, mean in zip(matrices, means.tolist(), strict=True):
            transfer(source[row], target[row], index[0], rows, mean, matrix)
        result[row] = mass[row] @ matrices
    return result / np.diff(target)[:, None]


def first_edges(
    windows: list[Floats], everywhere: Floats, limits: tuple[float, float], cells: int
) -> Floats:
    """Cells between the limits for each level: finest in its own windows, then in all the others.

    Windows are laid out as (window, 2). A level may have none.
    """
    result = np.empty((len(windows), cells + 1))
    common = np.quantile(everywhere, np.linspace(0, 1, cells))
    for level, own in enumerate(windows):
        own = own if len(own) else common[None, [0, -1]]
        graded = _graded(own.mean(), np.ptp(own) / 2, *limits)
        points = np.unique(np.concatenate([own.ravel(), common, graded]).clip(*limits))
        within = ((points - own[:, :1]) / np.diff(own)).clip(0, 1).mean(axis=0)
        ranked = np.searchsorted(common, points) / cells
        count = 0.4 * within + 0.25 * ranked + 0.35 * np.interp(points, graded, _GRADED)
        result[level] = np.interp(np.linspace(count[0], count[-1], cells + 1), count, points)
    return result


def follow(
    edges: Floats, mass: Floats, cells: int, limits: tuple[float, float] | None, kept: float = 0.0
) -> Floats:
    """New edges that suit the probabilities in the old cells. A share is `kept` as it was.

    With `limits`, ends that hold nothing are cut off, and ends that the probability presses against
    move out. Without, the ends stay, and each cell is taken to have been judged by its middle.
    """
    below = np.append(0, mass.cumsum())
    low, high = edges[0], edges[-1]
    if limits is None:
        # A wide cell with nothing in its middle may still hold much beside its neighbour.
        density = np.pad(mass / np.diff(edges), 1)
        mass = np.maximum(mass, np.maximum(density[2:], density[:-2]) * np.diff(edges) / 4)
    else:
        growth = (high - low) / 2
        first = np.searchsorted(below, _LEFT_OUT) - 1
        last = np.searchsorted(below, below[-1] - _LEFT_OUT)
        low = max(limits[0], edges[first] - growth * (mass[0] > _PRESSING))
        high = min(limits[1], edges[last] + growth * (mass[-1] > _PRESSING))
    lower, median, upper = np.interp([0.16, 0.5, 0.84], below, edges)
    # Cells also widen steadily away from the middle, so that none dwarfs its neighbour.
    graded = _graded(median, (upper - lower) / 2, low, high)
    points = np.union1d(edges.clip(low, high), graded)
    tempered = np.append(0, np.cumsum(mass**_TEMPERING * np.diff(edges) ** (1 - _TEMPERING)))
    count = (1 - _GRADED_SHARE) * np.interp(points, edges, tempered / tempered[-1])
    count += _GRADED_SHARE * np.interp(points, graded, _GRADED)
    count += kept * (np.interp(points, edges, np.linspace(0, 1, len(edges))) - count)
    return np.interp(np.linspace(count[0], count[-1], cells + 1), count, points)


def keep_apart(new: Floats, old: Floats, mass: Floats, likelihood: Floats) -> Floats:
    """The `new` edges, moved to any `old` ones that part a likely age from a reachable one.

    A cell counts its mean likelihood wherever in it the neighbours allow an age. So joining a peak
    that they rule out to a trough that they allow would make up probability. The old cells' `mass`
    and `likelihood` are laid out as (variant, cell).
    """

    def joined(values: Floats) -> Floats:
        return values[..., 1:] + values[..., :-1]

    width = np.diff(old)
    merged = (
        joined(mass / np.maximum(likelihood, 1e-300)) * joined(likelihood * width) / joined(width)
    )
    result = new.copy()
    for age in old[1:-1][(merged - joined(mass)).sum(axis=0) > _MADE_UP]:
        if new[0] < age < new[-1]:
            result[1 + abs(new[1:-1] - age).argmin()] = age
    return result


def padded(edges: Floats, cells: int) -> Floats:
    """The edges, with slivers added after them to make up this many cells."""
    steps = np.arange(1, cells + 2 - len(edges))
    return np.append(edges, edges[-1] + _SLIVER * (edges[-1] - edges[-2]) * steps)


def _graded(centre: float, scale: float, low: float, high: float) -> Floats:
    first, last = np.arcsinh((low - centre) / scale), np.arcsinh((high - centre) / scale)
    points = centre + scale * np.sinh(first + (last - first) * _GRADED)
    points[[0, -1]] = low, high
    return points


def disagreement(coarse: Floats, coarse_mass: Floats, fine: Floats, fine_mass: Floats) -> Floats:
    """Each level's largest gap between two grids' distribution functions, with tails magnified.

    A shift of 0.05 sd gives 0.02, as does a change of 5% in the sd.
    """
    old, new = (np.pad(mass.cumsum(axis=1), [(0, 0), (1, 0)]) for mass in (coarse_mass, fine_mass))
    new = np.array([np.interp(*row) for row in zip(coarse, fine, new, strict=True)])
    middle = (old + new) / 2
    return (abs(new - old) / np.sqrt(np.maximum(4 * middle * (1 - middle), 0.1))).max(axis=1)


def ladder(sample: Floats, step: float, margin: float, most: int) -> tuple[Floats, float]:
    """Even rungs wherever a sample lies, and their spacing: `step`, or more to keep to `most`.

    They reach past the sample by its own spread, or by `margin` if that is more.
    """
    lower, median, upper = np.quantile(sample, [0.16, 0.5, 0.84])
    reach = max(margin, 0.75 * (upper - lower))
    ordered = np.sort(sample)
    covered = 2 * reach + np.minimum(np.diff(ordered), 2 * reach).sum()
    step = max(step, covered / most)
    ends = (ordered[[0, -1]] + [-reach, reach] - median) / step
    rungs = median + step * np.arange(np.floor(ends[0]), ends[1] + 1)
    near = np.searchsorted(ordered, rungs + reach) > np.searchsorted(ordered, rungs - reach)
    return rungs[near], step
