"""Records cut into blocks that are short enough to have one rate."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from itertools import combinations, pairwise

import numpy as np
from numpy.typing import NDArray

from agedepth.errors import InputError
from agedepth.tuning.chain import Chain, Lattice, Scores, Wander
from agedepth.tuning.noise import Blocks
from agedepth.tuning.series import Series
from agedepth.units import Floats

MAX_BLOCKS = 10_000
THINNEST = 0.002
"""The least length of a block between precise dates, as a share of a usual one."""

_CYCLES_IN_A_BLOCK = 3.2  # of the fastest target
_FEWEST_POINTS = 10
_UNRECORDED_BLOCKS = 40


@dataclass(frozen=True, eq=False)
class Layout:
    """Records on common blocks, and the rates that they may have.

    Attributes:
        series: The records.
        edges: Of the blocks.
        hiatuses: Whether a hiatus lies above each block.
        boundaries: Whether a change of rate was declared there.
        lattice: The rates.
        wander: Their prior without cycles.
        length: That of a usual block.
    """

    series: Sequence[Series]
    edges: Floats
    hiatuses: NDArray[np.bool_]
    boundaries: NDArray[np.bool_]
    lattice: Lattice
    wander: Wander
    length: float

    @cached_property
    def blocks(self) -> list[Blocks]:
        """Each record, cut."""
        return [Blocks.of(series, self.edges, self.hiatuses) for series in self.series]

    @cached_property
    def recorded(self) -> NDArray[np.bool_]:
        """Whether any record has points in each block."""
        return np.any([blocks.counts > 0 for blocks in self.blocks], axis=0)

    @cached_property
    def independence(self) -> Floats:
        """What each record counts for, as (record, block): proxies of one rock share noise."""
        white = [b.whitened(b.best_noise(2)[0]) for b in self.blocks]
        alike = np.eye(len(white))
        for first, second in combinations(range(len(white)), 2):
            places = self.series[first].positions, self.series[second].positions
            pair = np.array([white[first], np.interp(*places, white[second], np.nan, np.nan)])
            pair = pair[:, np.isfinite(pair).all(axis=0)]
            if pair.shape[1] > 2:
                alike[first, second] = alike[second, first] = abs(np.corrcoef(pair)[0, 1])
        return 1 / np.maximum(alike @ np.array([b.counts > 0 for b in self.blocks]), 1)

    def around_edges(self, dated: Floats, reach: float = 0.5) -> Floats:
        """The places that a gap above each block stands for, as (2, block).

        They reach this share into the blocks beside it. But the dates are fitted with the gap at
        the edge, so in a dated block they reach just to the nearest date.
        """
        tops, bases, lengths = self.edges[:-1], self.edges[1:], np.diff(self.edges)
        padded = np.concatenate([[-np.inf], dated, [np.inf]])
        first, last = padded[padded.searchsorted(tops)], padded[padded.searchsorted(bases) - 1]
        upper = np.where(last >= tops, last, bases - reach * lengths)
        lower = np.where(first < bases, first, tops + reach * lengths)
        return np.array([np.append(tops[0], upper[:-1]), lower])

    def mirrored(self) -> Layout:
        """The same from the base up."""
        return replace(
            self,
            series=[series.mirrored() for series in self.series],
            edges=-self.edges[::-1],
            hiatuses=np.roll(self.hiatuses[::-1], 1),
            boundaries=np.roll(self.boundaries[::-1], 1),
        )

    def chain(self, scores: Scores, change: Floats) -> Chain:
        """The rates' posterior, given these scores."""
        breaks = self.hiatuses | self.boundaries
        return Chain(self.lattice, self.edges, breaks, scores, self.wander, change)


@dataclass(frozen=True, eq=False)
class Ground:
    """What is known before the records are read.

    Attributes:
        series: The records.
        rates: The least and greatest at which to look for cycles.
        ends: The top and base of the section, which holds the records.
        wander: The prior of the rate without cycles.
        beyond: How far the log rate may pass `rates` without cycles.
        hiatuses: Their depths, ascending.
        boundaries: Where the rate may change abruptly.
        dated: Depths that get an edge of their own if they lie outside the records.
    """

    series: Sequence[Series]
    rates: tuple[float, float]
    ends: tuple[float, float]
    wander: Wander
    beyond: float = 0.0
    hiatuses: Floats = field(default_factory=lambda: np.empty(0))
    boundaries: Floats = field(default_factory=lambda: np.empty(0))
    dated: Floats = field(default_factory=lambda: np.empty(0))

    def block_length(self, rate: float) -> float:
        """The length that suits a rate."""
        return min(
            max(_CYCLES_IN_A_BLOCK * rate / one.targets.frequency.max(), _FEWEST_POINTS * one.step)
            for one in self.series
        )

    def lay_out(
        self, length: float, finer: int, offset: float = 0.0, pinned: Iterable[float] = ()
    ) -> Layout:
        """Blocks of about this length, with their edges moved by a share of it, and some pinned."""
        spans = np.array([one.positions[[0, -1]] for one in self.series])
        spans = (spans + np.array([-length, length]) / 50).clip(*self.ends)

        def recorded(depths: Floats) -> NDArray[np.bool_]:
            return ((spans[:, :1] < depths) & (depths < spans[:, 1:])).any(axis=0)

        loose = np.append(spans, self.dated)
        fixed = np.concatenate([self.ends, self.hiatuses, self.boundaries])
        for depths, apart in (pinned, THINNEST), (loose[~recorded(loose)], 1 / 4):
            for depth in depths:
                if np.abs(fixed - depth).min() > apart * length:
                    fixed = np.append(fixed, depth)
        if np.ptp(spans) > MAX_BLOCKS * length:
            raise InputError(
                f"At the likely rates the record holds over {MAX_BLOCKS * _CYCLES_IN_A_BLOCK:,.0f} "
                "of its fastest cycles, which is the limit. Check its unit of length, or fit it "
                "in parts."
            )
        wide = max(length, (self.ends[1] - self.ends[0]) / _UNRECORDED_BLOCKS)
        parts = [fixed]
        for top, base in pairwise(np.unique(fixed)):
            inside = recorded(np.array([(top + base) / 2]))[0]
            count = max(round((base - top) / (length if inside else wide)), 1)
            shares = (np.arange(1, count) + offset * inside) / count
            parts.append(top + (base - top) * shares)
        edges = np.unique(np.concatenate(parts))
        return Layout(
            self.series,
            edges,
            np.isin(edges[:-1], self.hiatuses),
            np.isin(edges[:-1], self.boundaries),
            Lattice(*self.rates, finer, self.beyond),
            self.wander,
            length,
        )
