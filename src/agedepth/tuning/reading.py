"""The ways in which records can be read as astronomical cycles, and the evidence for each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from agedepth.tuning.chain import ROUGHNESS, Chain, Lattice, Scores, Wander
from agedepth.tuning.noise import Blocks, Series
from agedepth.tuning.signal import Signal
from agedepth.units import Floats

_USUAL_ROUGHNESS = 0.04
_ROUGHNESS_PRIOR = np.array([0.1, 0.2, 0.3, 0.25, 0.15])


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
    """

    series: Sequence[Series]
    edges: Floats
    hiatuses: NDArray[np.bool_]
    boundaries: NDArray[np.bool_]
    lattice: Lattice
    wander: Wander

    @property
    def centres(self) -> Floats:
        """Of the blocks."""
        return (self.edges[1:] + self.edges[:-1]) / 2

    @cached_property
    def blocks(self) -> list[Blocks]:
        """Each record, cut."""
        return [series.cut(self.edges, self.hiatuses) for series in self.series]

    @cached_property
    def recorded(self) -> NDArray[np.bool_]:
        """Whether any record has points in each block."""
        return np.any([blocks.counts > 0 for blocks in self.blocks], axis=0)

    @cached_property
    def independence(self) -> Floats:
        """What each record counts for, as (record, block): proxies of one rock share noise."""
        white = [b.whitened(b.best_noise(2)[0]) for b in self.blocks]
        alike = np.eye(len(white))
        for first, second in zip(*np.triu_indices(len(white), 1), strict=True):
            places = self.series[first].positions, self.series[second].positions
            pair = np.array([white[first], np.interp(*places, white[second], np.nan, np.nan)])
            pair = pair[:, np.isfinite(pair).all(axis=0)]
            if pair.shape[1] > 2:
                alike[first, second] = alike[second, first] = abs(np.corrcoef(pair)[0, 1])
        return 1 / np.maximum(alike @ np.array([b.counts > 0 for b in self.blocks]), 1)

    def part(self, first: int, stop: int) -> "Layout":
        """Some of the blocks."""
        return replace(
            self,
            edges=self.edges[first : stop + 1],
            hiatuses=self.hiatuses[first:stop],
            boundaries=self.boundaries[first:stop],
        )

    def chain(self, scores: Scores, change: Floats) -> Chain:
        """The rates' posterior, given these scores."""
        breaks = self.hiatuses | self.boundaries
        return Chain(self.lattice, self.edges, breaks, scores, self.wander, change)


@dataclass(frozen=True, eq=False)
class Reading:
    """Each record's signal, and what follows for the rates."""

    layout: Layout
    signals: Sequence[Signal]

    @cached_property
    def rough_chain(self) -> Chain:
        """With a usual roughness."""
        layout, lattice = self.layout, self.layout.lattice
        change = lattice.small_changes(_USUAL_ROUGHNESS)
        fresh = carried = quiet = np.zeros(1)
        for signal, blocks, weight in zip(self.signals, layout.blocks, layout.independence, strict=True):
            own = signal.track(blocks, lattice.slowness[: lattice.cyclic], change)
            fresh = fresh + weight[:, None] * own[0]
            carried = carried + weight[:, None, None] * own[1]
            quiet = quiet + weight * signal.quiet(blocks)
        # Where there is no record, the smooth rates that go with cycles must not be assumed.
        fresh[~layout.recorded] = carried[~layout.recorded] = -np.inf
        return layout.chain(Scores(fresh, carried, quiet), change)

    @cached_property
    def chain(self) -> Chain:
        """With the roughness that the records show."""
        changes = np.array([self.layout.lattice.small_changes(scale) for scale in ROUGHNESS])
        scores = [replace(self.rough_chain, change=c).log_evidence.sum() for c in changes]
        weights = _ROUGHNESS_PRIOR * np.exp(scores - np.max(scores))
        return replace(self.rough_chain, change=weights @ changes / weights.sum())

    @cached_property
    def path(self) -> tuple[Floats, Floats]:
        """The likeliest time per length of each block, and its probability of cycles."""
        return path_of(self.rough_chain)

    def refitted(self, slowness: Floats, weight: Floats) -> "Reading":
        """With the signals that suit a path."""
        signals = [
            signal.fitted(blocks, slowness, weight).shifted(blocks, slowness, weight)
            for signal, blocks in zip(self.signals, self.layout.blocks, strict=True)
        ]
        return Reading(self.layout, signals)


def path_of(chain: Chain) -> tuple[Floats, Floats]:
    """The mean time per length about the likeliest rate, and the probability of cycles."""
    lattice = chain.lattice
    chance = chain.posterior()[:, : lattice.cyclic] + 1e-200
    log_rate = lattice.log_rate[: lattice.cyclic]
    near = np.abs(log_rate - log_rate[:, None]) < 0.15
    peak = chance * near[(chance @ near).argmax(axis=1)]
    return peak @ np.exp(-log_rate) / peak.sum(axis=1), chance.sum(axis=1)
