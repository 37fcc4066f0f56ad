"""The search for astronomical readings of records, and the verdict on them."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from agedepth.errors import InputError
from agedepth.tuning.layout import Ground, Layout
from agedepth.tuning.reading import Reading, path_of
from agedepth.tuning.signal import Signal
from agedepth.units import Floats

THRESHOLD = float(np.log(3))
"""The log Bayes factor at which cycles count as detected. Noise passes it once or twice in 100."""

FINE = 6
_SCOUTING = 3
_WINDOW = 0.9  # of log rate, in which one rival is sought
_DISTINCT = 0.15
_MOST_RIVALS = 3
_FAR_BEHIND, _WELL_AHEAD = 15.0, 3.0
_MOST_REFITS = 3
_COST_OF_A_BAND = 0.5  # what fitting a strength gains on noise, on average


@dataclass(frozen=True, eq=False)
class Detection:
    """The evidence that records hold astronomical cycles.

    Attributes:
        ground: The records, and the range of rates that was searched.
        readings: Rival ways to read them, the best first.
        left_out: The records, by index, that fail the test alone where another passes.
    """

    ground: Ground
    readings: list[Reading]
    left_out: tuple[int, ...] = ()

    @cached_property
    def log_bayes_factor(self) -> float:
        """For cycles at any rates in the range, against noise alone."""
        best = self.readings[0]
        fitted = sum(len(signal.variance) + 1 for signal in best.signals)
        as_noise, cyclic = 0.0, best.path[1]
        for signal, blocks, weights in zip(
            best.signals, best.layout.blocks, best.layout.independence, strict=True
        ):
            if blocks.counts.any():
                # Other kinds of noise would serve both sides alike where the cycles pause.
                quiet, edges = signal.quiet(blocks), best.layout.edges
                others = signal.as_noise(blocks, 1 / self.rate, cyclic), blocks.longer_memory(edges)
                gains = [quiet, *(cyclic * other + (1 - cyclic) * quiet for other in others)]
                as_noise += max(*(gains @ weights), 0)
        return float(best.chain.log_evidence.sum() - as_noise - _COST_OF_A_BAND * fitted)

    @property
    def detected(self) -> bool:
        """Whether the evidence is strong enough to date with."""
        return self.log_bayes_factor > THRESHOLD

    @property
    def rate(self) -> float:
        """The typical rate of the best reading, in m/Myr. It means nothing unless `detected`."""
        return _typical_rate(*self.readings[0].path)

    @property
    def verdict(self) -> str:
        """The result in words."""
        low, high = self.ground.rates
        evidence = (
            f"the log Bayes factor against noise is {self.log_bayes_factor:.1f} (it must pass "
            f"{THRESHOLD:.1f}), over rates of {low:.3g} to {high:.3g} m/Myr"
        )
        if not self.detected:
            return f"No cycles detected: {evidence}."
        best = self.readings[0]
        lengths = np.diff(best.layout.edges) * best.layout.recorded
        share = np.average(best.path[1], weights=lengths)
        return (
            f"Cycles detected: {evidence}. Taken alone, the record has them through about "
            f"{share:.0%} of its length."
        ) + "".join(
            f" Record {index + 1} fails the test, and is left out." for index in self.left_out
        )

    def by_depth(self) -> pd.DataFrame:
        """Block by block, in metres: what it adds to the evidence, and its chance of cycles."""
        best = self.readings[0]
        table = {
            "top": best.layout.edges[:-1],
            "base": best.layout.edges[1:],
            "log_evidence": best.chain.log_evidence,
            "cycle_probability": best.path[1],
            "rate": 1 / best.path[0],
        }
        return pd.DataFrame(table)[best.layout.recorded].reset_index(drop=True)

    def __repr__(self) -> str:
        return f"<{self.verdict}>"


def screen(ground: Ground) -> Detection:
    """Search without the records of noise, which would pass on the strength of the others."""
    if len(ground.series) == 1:
        return search(ground)
    alone = [replace(ground, series=[one]) for one in ground.series]
    searched = ((at, search(one)) for at, one in enumerate(alone) if _scout(one).recorded.any())
    passed = {at: found for at, found in searched if found.detected}
    if not passed:
        return search(ground)
    first, *others = passed.values()
    kept = search(replace(ground, series=[ground.series[at] for at in passed])) if others else first
    return replace(kept, left_out=tuple(at for at in range(len(alone)) if at not in passed))


def search(ground: Ground) -> Detection:
    """Scout the rates on a coarse lattice, and then refine the most promising readings."""
    scout = _scout(ground)
    if not scout.recorded.any():
        raise InputError(
            "The record has too few points in a row to look for cycles. Give a longer one, or "
            "bridge its gaps with a larger max_gap."
        )
    rivals = sorted(map(_refined, _rivals(scout)), key=_evidence, reverse=True)
    layout = ground.lay_out(ground.block_length(_typical_rate(*rivals[0].path)), FINE)
    near = [one for one in rivals if _evidence(one) > _evidence(rivals[0]) - _FAR_BEHIND]
    distinct = [near[index] for index in _distinct([one.path[0] for one in near])]
    readings = [Reading(layout, one.signals) for one in distinct]
    return Detection(ground, sorted(readings, key=_evidence, reverse=True))


def outdoes(ground: Ground, detection: Detection) -> bool:
    """Whether a quick look at other rates finds a reading well ahead of those found so far."""
    scout = _scout(ground)
    if not scout.recorded.any():
        return False
    best = max(_evidence(_refined(one)) for one in _rivals(scout, most=1))
    return best > max(_evidence(detection.readings[0]), _WELL_AHEAD) + _WELL_AHEAD


def _scout(ground: Ground) -> Layout:
    return ground.lay_out(ground.block_length(float(np.sqrt(np.prod(ground.rates)))), _SCOUTING)


def _rivals(scout: Layout, most: int = _MOST_RIVALS) -> list[Reading]:
    """The signals that suit the best path in each range of rates, for the best few ranges."""
    low, high = np.log([scout.lattice.slowest, scout.lattice.fastest])
    first = Reading(
        scout,
        [Signal.guess(one, np.exp(-(low + high) / 2), one.series.targets) for one in scout.blocks],
    )
    count = max(int(np.ceil(2 * (high - low) / _WINDOW)) - 1, 1)
    starts = np.linspace(low, max(high - _WINDOW, low), count)
    paths = [path_of(first.rough_chain.within(start, start + _WINDOW))[0] for start in starts]
    fitted = [first.refitted(path, np.ones(len(path))) for path in paths]
    scores = np.array([one.score(path) for one, path in zip(fitted, paths, strict=True)])
    order = [index for index in np.argsort(-scores) if scores[index] > scores.max() - _FAR_BEHIND]
    return [fitted[order[kept]] for kept in _distinct([paths[i] for i in order])[:most]]


def _refined(reading: Reading) -> Reading:
    for _ in range(_MOST_REFITS):
        better = reading.refitted(*reading.path)
        if _evidence(better) < _evidence(reading) + 1:
            return max(reading, better, key=_evidence)
        reading = better
    return reading


def _distinct(paths: list[Floats]) -> list[int]:
    kept: list[int] = []
    for index, path in enumerate(paths):
        if all(np.median(np.abs(np.log(path / paths[other]))) > _DISTINCT for other in kept):
            kept.append(index)
    return kept


def _evidence(reading: Reading) -> float:
    return float(reading.rough_chain.log_evidence.sum())


def _typical_rate(slowness: Floats, weight: Floats) -> float:
    return float(np.exp(-np.average(np.log(slowness), weights=weight)))
