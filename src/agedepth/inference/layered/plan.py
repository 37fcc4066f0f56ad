"""What the sampler of layers needs worked out beforehand: its tables and its directions.

The directions come from a normal approximation. It decides only how fast the chains mix.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agedepth.inference.layered.densities import Densities
from agedepth.inference.layered.sampler import Directions
from agedepth.inference.layered.stack import Stack
from agedepth.units import Floats

_PARTNERS = [(-3,), (-2,), (-1,), (1,), (2,), (3,), (-1, 1), (-2, -1), (1, 2)]


class Steps(NamedTuple):
    """One unknown's density as step functions, with `log_mass` as (row, cell), summing to 1."""

    low: float
    high: float
    log_mass: Floats

    @property
    def edges(self) -> Floats:
        """Of the cells."""
        return np.linspace(self.low, self.high, self.log_mass.shape[1] + 1)


def normalised(log_mass: Floats) -> Floats:
    """Rows shifted so that their masses sum to 1."""
    shifted = log_mass - log_mass.max(axis=1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=1, keepdims=True))


def plan(
    tables: Sequence[Steps], stack: Stack, date_spread: Floats
) -> tuple[Densities, Directions, Floats]:
    """The flat tables, the directions and a guess at the unknowns.

    Args:
        tables: For each slope, and then for each duration.
        stack: The boundaries and dates.
        date_spread: The rough error of each date.
    """
    masses = [np.exp(table.log_mass) for table in tables]
    mean, spread, peak = np.array(list(map(_moments, tables, masses, strict=True))).T
    design = _design(stack, len(tables) + 1)
    weights = 1 / (date_spread**2 + (not stack.redraw) * bed_variance(stack, mean))
    from_dates = design.T @ (weights[:, None] * design)
    anchor = np.median(stack.date_age - design[:, 1:] @ mean)
    return (
        _flatten(tables, masses),
        _directions(stack, from_dates, spread, peak),
        np.append(anchor, mean),
    )


def bed_variance(stack: Stack, slopes: Floats) -> Floats:
    """The variance of age within each date's bed, if the layers have these slopes."""
    layer = np.searchsorted(_middles(stack)[1:-1], stack.date_top)
    return ((stack.date_base - stack.date_top) * slopes[layer]) ** 2 / 12


def _moments(table: Steps, mass: Floats) -> tuple[float, float, float]:
    """The mean, the sd, and the sd of a normal density as high as the highest peak."""
    edges, pooled = table.edges, mass.mean(axis=0)
    width = edges[1] - edges[0]
    centres = edges[1:] - width / 2
    mean = pooled @ centres
    spread = np.sqrt(pooled @ (centres - mean) ** 2 + width**2 / 12)
    return mean, spread, min(spread, width / (np.sqrt(2 * np.pi) * mass.max(axis=1).mean()))


def _flatten(tables: Sequence[Steps], masses: Sequence[Floats]) -> Densities:
    cells = np.array([1, *(mass.shape[1] for mass in masses)])
    return Densities(
        np.array([0.0, *(table.low for table in tables)]),
        np.array([1.0, *(table.high - table.low for table in tables)]) / cells,
        cells,
        np.cumsum([0, 0, *(mass.size for mass in masses[:-1])]),
        np.concatenate([table.log_mass.ravel() for table in tables]),
        np.concatenate([mass.cumsum(axis=1).ravel() for mass in masses]),
    )


def _middles(stack: Stack) -> Floats:
    return (stack.edges[:, 0] + stack.edges[np.arange(len(stack.cells)), stack.cells]) / 2


def _design(stack: Stack, unknowns: int) -> Floats:
    """How the age of each date depends on each unknown, with all depths at their middles."""
    depths, boundaries = (stack.date_top + stack.date_base)[:, None] / 2, _middles(stack)
    design = np.ones((len(depths), unknowns))
    design[:, 1 : len(boundaries)] = np.clip(depths - boundaries[:-1], 0, np.diff(boundaries))
    design[:, len(boundaries) :] = depths > boundaries[stack.hiatus > 0]
    return design


def _from_the_top(stack: Stack) -> list[int]:
    """The slopes and durations in the order in which their time passes."""
    pairs = zip(stack.hiatus.tolist(), range(1, len(stack.cells)), strict=False)
    return [unknown for pair in pairs for unknown in pair if unknown]


def _directions(stack: Stack, from_dates: Floats, spread: Floats, peak: Floats) -> Directions:
    count, order = len(from_dates), _from_the_top(stack)
    wide, narrow = (from_dates + np.diag(np.append(0, sd**-2.0)) for sd in (spread, peak))
    everything = np.arange(count)
    offsets = np.append(0, everything[len(stack.cells) :])
    ways = []
    for index in range(count):
        place = order.index(index) if index else 0
        alone, offset, soft = (
            _compensated(wide, index, free) for free in (offsets[:1], offsets, everything)
        )
        stiff = _compensated(narrow, index, everything)
        # With few others free to make up for a leap, the rest can stay on their peaks.
        near = [[0, *(order[(place + step) % len(order)] for step in steps)] for steps in _PARTNERS]
        traded = [_compensated(wide, index, np.unique(free)) for free in near]
        ways.append([*[alone, offset, stiff, soft] * 3, *traded])
    change = np.array(ways)
    step = np.einsum("iwj,jk,iwk->iw", change, narrow, change, optimize=True) ** -0.5
    return Directions(change, step, np.diff(_middles(stack)))


def _compensated(precision: Floats, index: int, free: np.ndarray) -> Floats:
    """A unit change in one unknown, with the change in the free ones that costs least."""
    free = free[free != index]
    change = np.eye(len(precision))[index]
    scale = np.sqrt(precision.diagonal()[free])
    # The ridge keeps the system solvable where exact dates outweigh all else.
    scaled = precision[np.ix_(free, free)] / np.outer(scale, scale) + 1e-12 * np.eye(len(free))
    change[free] = -np.linalg.solve(scaled, precision[free, index] / scale) / scale
    return change
