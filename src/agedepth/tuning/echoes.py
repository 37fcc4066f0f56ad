"""What the cycles on the two sides of a gap say of its duration."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agedepth.tuning.phasors import Waves
from agedepth.tuning.reading import Reading
from agedepth.units import Floats

_STEPS_IN_A_CYCLE = 8
_REACH = 60  # in periods of the fastest target; the phases say little of longer gaps
_TIMING = 0.08  # the error of the path beside the gap, in such periods
_TRUST = 0.7  # the chance that the rock beside a gap is undisturbed

_State = tuple[Floats, Floats]


@dataclass(frozen=True, eq=False)
class Echoes:
    """The phases just above and just below each edge, each from its own side alone."""

    reading: Reading

    @cached_property
    def durations(self) -> Floats:
        """Those at which `ratio` is given."""
        return self._period * np.arange(_REACH * _STEPS_IN_A_CYCLE) / _STEPS_IN_A_CYCLE

    def ratio(self, block: int) -> Floats:
        """The likelihood of each duration of a gap above a block, over that of unrelated phases."""
        log_ratio = np.zeros(len(self.durations))
        weights = self.reading.layout.independence[:, block]
        for signal, (down, up), weight in zip(
            self.reading.signals, self._states, weights, strict=True
        ):
            above = down[0][block - 1], down[1][block - 1]
            below = up[0][-1 - block], up[1][-1 - block]
            log_ratio += weight * self._log_ratio(signal.waves, above, below)
        trust = _TRUST * self.reading.path[1][max(block - 2, 0) : block + 2].min()
        return 1 - trust + trust * np.exp(np.minimum(log_ratio, 200))

    def counted_twice(self, block: int, ratio: Floats) -> float:
        """By how much `ratio` would make a gap of no length likelier than no gap.

        The chain forgets the phases only for the block below a gap, so what the blocks after that
        say of them is in its scores already.
        """
        fresh, carried, _ = self.reading.chain.scores
        return max(1.0, ratio[0] / np.exp(max(carried[block].max() - fresh[block].max(), 0)))

    @property
    def _period(self) -> float:
        return 1 / max(signal.frequency.max() for signal in self.reading.signals)

    @cached_property
    def _states(self) -> list[tuple[_State, _State]]:
        layout, path = self.reading.layout, self.reading.path[0]
        sides = zip(self.reading.signals, layout.blocks, layout.mirrored().blocks, strict=True)
        return [
            (signal.follow(down, path)[1:], signal.follow(up, path[::-1].copy())[1:])
            for signal, down, up in sides
        ]

    def _log_ratio(self, waves: Waves, above: _State, below: _State) -> Floats:
        count, sd = len(waves.angular_frequency), np.sqrt(waves.variance)
        identity = np.eye(2 * count)
        # Read from the base up, time runs backwards and each amplitude is its conjugate.
        flip = np.repeat([1, -1], count) / sd
        precision = np.linalg.inv(below[1] * np.outer(flip, flip))
        pull, information = precision @ (below[0] * flip), precision - identity

        quarter_turn = np.kron([[0, -1], [1, 0]], np.eye(count))
        speed = np.tile(waves.angular_frequency, 2)
        drift = _TIMING * self._period * speed * (quarter_turn @ above[0]) / sd
        known = identity - above[1] / np.outer(sd, sd) - np.outer(drift, drift)
        angle = np.outer(self.durations, speed)[..., None]
        kept = np.exp(-self.durations[:, None] / np.tile(waves.coherence, 2))[..., None]
        carry = kept * (np.cos(angle) * identity + np.sin(angle) * quarter_turn)
        mean, covariance = carry @ (above[0] / sd), identity - carry @ known @ carry.mT

        def log_expectation(mean: Floats, covariance: Floats) -> Floats:
            widened, slope = identity + covariance @ information, pull - mean @ information
            moved = np.linalg.solve(widened, covariance @ slope[..., None])[..., 0]
            gain = np.vecdot(mean, pull + slope) + np.vecdot(slope, moved)
            return (gain - np.linalg.slogdet(widened)[1]) / 2

        return log_expectation(mean, covariance) - log_expectation(np.zeros(2 * count), identity)
