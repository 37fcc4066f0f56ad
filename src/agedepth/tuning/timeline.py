"""Rates and ages together: a forward pass over both, and then independent draws backwards.

Each block has a grid of ages at its top and another at its base. Only the sums use them. The
drawn ages and durations are continuous.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agedepth.tuning.chain import Chain
from agedepth.tuning.timeline_kernels import choose, deposit, draw_within, even_out
from agedepth.units import Floats, Ints

_COARSER = 1.5
_CELLS_OF_SLACK = 2.0
_FEWEST_KEPT = 0.5
_LEAST = 1e-30  # keeps single precision, in which the masses are stored, out of subnormal numbers


class Integral(NamedTuple):
    """A function of time, by its integral up to each of some nodes."""

    nodes: Floats
    values: Floats

    @classmethod
    def of(cls, nodes: Floats, density: Floats) -> Integral:
        """By the trapezoid rule."""
        return cls(
            nodes, np.append(0, np.cumsum(np.diff(nodes) * (density[1:] + density[:-1]) / 2))
        )

    def up_to(self, times: Floats) -> Floats:
        """Its values."""
        return np.interp(times, *self)

    def draw(self, low: Floats, high: Floats, rng: np.random.Generator) -> Floats:
        """Times between limits, with this function as their density."""
        least, most = self.up_to(low), self.up_to(high)
        drawn = least + rng.random(len(low)) * (most - least)
        return np.interp(drawn, self.values, self.nodes).clip(low, high)


class Date(NamedTuple):
    """Where a date lies, and its likelihood."""

    depth: float
    likelihood: Integral


class Gap(NamedTuple):
    """The weight of each duration of a gap above a block, against 1 for none unless it is sure."""

    weight: Integral
    sure: bool


class Windows(NamedTuple):
    """The youngest and oldest ages that the grids hold, as (2, block)."""

    top: Floats
    base: Floats


class Paths(NamedTuple):
    """Curves, as (draw, block)."""

    top: Floats
    duration: Floats
    gap: Floats  # above the block
    state: Ints


class _Message(NamedTuple):
    at_top: Floats  # includes the block's dates
    at_base: Floats


@dataclass(frozen=True, eq=False)
class Timeline:
    """The posterior of the curve.

    Attributes:
        chain: The prior of the rates, times the records' likelihood.
        stretch: What every duration is multiplied by.
        dates: The dates.
        gaps: For each block. That of the first is not used.
        windows: Where a gap is not sure, the grids on its two sides must be the same.
        cells: In each grid.
    """

    chain: Chain
    stretch: float
    dates: Sequence[Date]
    gaps: Sequence[Gap]
    windows: Windows
    cells: int

    @property
    def log_evidence(self) -> float:
        """The marginal likelihood, for a flat prior on the top age."""
        return self._forward[1]

    def draw(self, count: int, rng: np.random.Generator) -> Paths:
        """Independent curves, less the few that wide cells below led off the grids above."""
        messages, last = self._forward[0], len(self.chain) - 1
        shape = count, len(messages)
        paths = Paths(np.empty(shape), np.empty(shape), np.zeros(shape), np.empty(shape, int))
        final = messages[last].at_base.astype(float)
        picks = rng.choice(final.size, count, p=final.ravel() / final.sum())
        states, cell = np.divmod(picks, self.cells)
        edges = self._edges(self.windows.base, last)
        ages = edges[cell] + rng.random(count) * (edges[1] - edges[0])
        for block in range(last, -1, -1):
            paths.duration[:, block] = self._draw_durations(block, states, ages, rng)
            paths.top[:, block] = ages = ages - paths.duration[:, block]
            paths.state[:, block] = states
            if block:
                states, paths.gap[:, block] = self._draw_above(block, states, ages, rng)
                ages = ages - paths.gap[:, block]
        young, old = self.windows.top
        off = (np.maximum(young - paths.top, paths.top - old) / (old - young)).max(axis=1)
        kept = off <= max(_CELLS_OF_SLACK / self.cells, np.quantile(off, _FEWEST_KEPT))
        return self._evened(Paths._make(part[kept] for part in paths))

    def _evened(self, paths: Paths) -> Paths:
        """Move what wide cells added to durations into the ages and times that are least sure."""
        blocks, lattice = np.arange(len(self.chain)), self.chain.lattice
        steps = np.column_stack([self._step(window, blocks) for window in self.windows]).ravel()
        usual = self.stretch * np.diff(self.chain.edges)
        even_out(*paths, usual, lattice.slowness, lattice.width, lattice.has_cycles, steps)
        return paths

    def slack(self, paths: Paths) -> Floats:
        """How far the cells and the states may have moved each date's level, as (date, draw)."""
        block, share = locate(self.chain.edges, np.array([date.depth for date in self.dates]))
        spreads = paths.duration[:, block] * self.chain.lattice.width[paths.state[:, block]]
        return (_CELLS_OF_SLACK * self._step(self.windows.top, block) + share * spreads).T

    @cached_property
    def _forward(self) -> tuple[list[_Message], float]:
        messages: list[_Message] = []
        total = float(self.chain.log_scale.sum())
        for block in range(len(self.chain)):
            top, base = (self._edges(window, block) for window in self.windows)
            step, durations = top[1] - top[0], self._durations(block)
            if block:
                mass, weights = self._ways(block, messages[-1].at_base)
                at_top = weights @ mass.T
            else:
                at_top = np.outer(self.chain.start(), np.full(self.cells, step))
            for share, likelihood in self._dates_in[block]:
                at_top *= (
                    np.diff(likelihood.up_to(top + share * durations[:, None])) / step + _LEAST
                )
                scale = at_top.sum()
                at_top /= scale
                total += np.log(scale)
            at_base = np.zeros_like(at_top)
            shifts, spreads = (base[0] - durations - top[0]) / step, self._spreads(block) / step
            deposit(at_top, shifts, spreads, (base[1] - base[0]) / step, at_base)
            total += np.log(at_base.sum() + 1e-300)
            messages.append(_Message(_stored(at_top), _stored(at_base)))
        return messages, total

    @cached_property
    def _dates_in(self) -> list[list[tuple[float, Integral]]]:
        found: list[list[tuple[float, Integral]]] = [[] for _ in range(len(self.chain))]
        for depth, likelihood in self.dates:
            block, share = locate(self.chain.edges, np.array(depth))
            found[block].append((float(share), likelihood))
        return found

    def _edges(self, window: Floats, block: int) -> Floats:
        young, old = window[:, block]
        return young + (old - young) / self.cells * np.arange(self.cells + 1)

    def _step(self, window: Floats, block: Ints | int) -> Floats:
        return (window[1, block] - window[0, block]) / self.cells

    def _durations(self, block: int) -> Floats:
        length = self.chain.edges[block + 1] - self.chain.edges[block]
        return self.stretch * length * self.chain.lattice.slowness

    def _spreads(self, block: int) -> Floats:
        return self._durations(block) * self.chain.lattice.width

    def _ways(self, block: int, above: Floats) -> tuple[Floats, Floats]:
        """The mass at a block's top by each way into it, and each way's weight to each state.

        They are laid out as (cell, way) and (state, way). The ways are the states above with a
        gap, and then the same without one.
        """
        gap, states = self.gaps[block], len(above)
        ways = states if gap.sure else 2 * states
        mass, weights = np.empty((self.cells, ways)), np.empty((states, ways))
        top, base = self._edges(self.windows.top, block), self._edges(self.windows.base, block - 1)
        reach = gap.weight.up_to(top[:, None] - (base[1:] + base[:-1]) / 2)
        mass[:, -states:] = above.T
        mass[:, :states] = np.diff(reach, axis=0) @ mass[:, -states:]
        weights[:, :states] = self.chain.after_break(block).T
        if not gap.sure:
            weights[:, states:] = self.chain.onward(block).T
        return mass, weights

    def _places(self, window: Floats, block: int, ages: Floats) -> Floats:
        young, old = window[:, block]
        return (ages - young) * (self.cells / (old - young)) - 0.5

    def _draw_durations(
        self, block: int, states: Ints, ages: Floats, rng: np.random.Generator
    ) -> Floats:
        """Within each state's range, favouring those that lead to a likely age."""
        top, base = (self._step(window, block) for window in self.windows)
        durations = self._durations(block)[states]
        # A coarser grid at the base leaves that much in doubt, which must not be passed upwards.
        doubt = (
            3 * (base - top) * ((base > _COARSER * top) | ~self.chain.lattice.has_cycles[states])
        )
        reach = np.maximum(self._spreads(block)[states], doubt) / top / 2
        middle = self._places(self.windows.top, block, ages - durations) + 0.5
        at_top, nearby = self._forward[0][block].at_top, _CELLS_OF_SLACK * max(float(base / top), 1)
        drawn = draw_within(
            at_top, states, middle - reach, middle + reach, nearby, rng.random(len(ages))
        )
        return durations + (middle - drawn) * top

    def _draw_above(
        self, block: int, states: Ints, ages: Floats, rng: np.random.Generator
    ) -> tuple[Ints, Floats]:
        """The state of the block above, and the gap in between."""
        above = self._forward[0][block - 1].at_base
        mass, weights = self._ways(block, above)
        places = self._places(self.windows.top, block, ages)
        ways = choose(mass, weights, states, places, rng.random(len(ages)))
        gapped, gaps = ways < len(above), np.zeros(len(ages))
        weight = self.gaps[block].weight
        spans = ages[gapped, None] - self._edges(self.windows.base, block - 1)
        cell = _pick(-np.diff(weight.up_to(spans)) * above[ways[gapped]], rng)
        longest, shortest = (spans[np.arange(len(cell)), cell + side] for side in (0, 1))
        gaps[gapped] = weight.draw(shortest, longest, rng).clip(*weight.nodes[[0, -1]])
        return ways % len(above), gaps


def locate(edges: Floats, depths: Floats) -> tuple[Ints, Floats]:
    """The block that holds each depth, and how far into it that is."""
    block = np.clip(edges.searchsorted(depths, "right") - 1, 0, len(edges) - 2)
    return block, (depths - edges[block]) / (edges[block + 1] - edges[block])


def _stored(mass: Floats) -> Floats:
    return (mass / (mass.sum() + 1e-300) + _LEAST).astype(np.float32)


def _pick(weights: Floats, rng: np.random.Generator) -> Ints:
    running = weights.cumsum(axis=1, dtype=float)
    return (running < rng.random((len(running), 1)) * running[:, -1:]).sum(axis=1)
