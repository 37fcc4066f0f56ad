"""What the sampler of layers needs worked out beforehand: its tables and its directions.

The directions come from a normal approximation. It decides only how fast the chains mix.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agedepth.inference.layered import Densities, Directions, Stack
from agedepth.units import Floats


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
    mean, spread, peak = np.array(list(map(_moments, tables, masses))).T
    design = _design(stack, len(tables) + 1)
    layers = len(stack.cells) - 1
    in_bed = (stack.date_base - stack.date_top) * np.median(mean[:layers]) * (not stack.redraw)
    weights = 1 / (date_spread**2 + in_bed**2 / 12)
    from_dates = design.T @ (weights[:, None] * design)
    anchor = np.median(stack.date_age - design[:, 1:] @ mean)
    return (
        _flatten(tables, masses),
        _directions(from_dates, _time_per_unit(stack), layers, spread, peak),
        np.append(anchor, mean),
    )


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


def _time_per_unit(stack: Stack) -> list[tuple[int, float]]:
    """The unknowns from the top down, each with the time that a unit of it adds below."""
    order = [(0, 1.0)]
    for layer, thickness in enumerate(np.diff(_middles(stack))):
        order += [(stack.hiatus[layer], 1.0)] * bool(stack.hiatus[layer])
        order.append((layer + 1, thickness))
    return order


def _directions(
    from_dates: Floats, order: list[tuple[int, float]], layers: int, spread: Floats, peak: Floats
) -> Directions:
    count = len(from_dates)
    wide, narrow = (from_dates + np.diag(np.append(0, sd**-2.0)) for sd in (spread, peak))
    everything = np.arange(count)
    offsets = np.append(0, everything[layers + 1 :])
    ways = []
    for index in everything:
        place = [unknown for unknown, _ in order].index(index)
        alone = _compensated(wide, index, offsets[:1])
        traded = []
        for distance in (-2, -1, 1, 2):
            # A neighbour takes up the time, so that nothing beyond the two moves.
            if 0 <= place + distance < count:
                partner, time = order[place + distance]
                traded.append(
                    np.eye(count)[index] - np.eye(count)[partner] * order[place][1] / time
                )
            else:
                traded.append(alone)
        stiff, soft = (_compensated(precision, index, everything) for precision in (narrow, wide))
        offset = _compensated(wide, index, offsets)
        ways.append([alone, alone, offset, offset, stiff, stiff, soft, soft, *traded])
    change = np.array(ways)
    return Directions(change, np.einsum("iwj,jk,iwk->iw", change, narrow, change) ** -0.5)


def _compensated(precision: Floats, index: int, free: np.ndarray) -> Floats:
    """A unit change in one unknown, with the change in the free ones that costs least."""
    free = free[free != index]
    change = np.eye(len(precision))[index]
    scale = np.sqrt(precision.diagonal()[free])
    # The ridge keeps the system solvable where exact dates outweigh all else.
    scaled = precision[np.ix_(free, free)] / np.outer(scale, scale) + 1e-12 * np.eye(len(free))
    change[free] = -np.linalg.solve(scaled, precision[free, index] / scale) / scale
    return change
