"""One way to read records as astronomical cycles."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agedepth.tuning.chain import ROUGHNESS, Chain, Scores
from agedepth.tuning.layout import Layout
from agedepth.tuning.signal import Signal
from agedepth.units import Floats

_USUAL_ROUGHNESS = 0.04
_ROUGHNESS_PRIOR = np.array([0.1, 0.2, 0.3, 0.25, 0.15])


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
        for signal, blocks, weight in zip(
            self.signals, layout.blocks, layout.independence, strict=True
        ):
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
        weights = _ROUGHNESS_PRIOR * np.exp(np.array(scores) - max(scores))
        return replace(self.rough_chain, change=weights @ changes / weights.sum())

    @cached_property
    def path(self) -> tuple[Floats, Floats]:
        """The likeliest time per length of each block, and its probability of cycles."""
        return path_of(self.rough_chain)

    @cached_property
    def stretch_sd(self) -> float:
        """The relative error that the targets' frequencies leave in every duration."""
        pairs = zip(self.signals, self.layout.blocks, strict=True)
        return max(signal.stretch_sd(blocks, self.path[0]) for signal, blocks in pairs)

    def score(self, slowness: Floats) -> float:
        """The log-likelihood of one path."""
        pairs = zip(self.signals, self.layout.blocks, strict=True)
        return sum(float(signal.follow(blocks, slowness)[0].sum()) for signal, blocks in pairs)

    def refitted(self, slowness: Floats, weight: Floats) -> Reading:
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
