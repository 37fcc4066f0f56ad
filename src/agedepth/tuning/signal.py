"""The strengths of a record's cycles and of its noise, fitted along one path of rates."""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress

import numpy as np
import scipy

from agedepth.spectra import Targets
from agedepth.tuning import phasors
from agedepth.tuning.noise import Blocks
from agedepth.units import Floats, Ints

_LEAST_CYCLES = 1.5  # that any target stays coherent for, lest a slow one stand in for red noise
_COHERENCE = 10.0, 200.0  # in periods of the fastest target
_BLURRED_CYCLES = 0.25
_VARIANCE = 1e-5, 2.0
_LEAST_SHIFT_SD = 0.3  # the path was itself drawn to suit the frequencies
_LEAST_STRETCH_SD = 0.004
_SHIFTS = np.linspace(-3, 3, 19)
_NUDGE = 1e-5


@lru_cache(maxsize=16)
def bands(targets: Targets) -> Ints:
    """Which targets share a strength: those of one name, unless an octave lies between them."""
    names = np.unique([name.casefold() for name in targets.cycle], return_inverse=True)[1]
    order = np.lexsort([targets.frequency, names])
    apart = (np.diff(names[order]) != 0) | (np.diff(np.log2(targets.frequency[order])) > 1)
    return np.append(0, apart.cumsum())[order.argsort()]


@lru_cache(maxsize=16)
def _shares(targets: Targets) -> Floats:
    """What each part of the state gets of each band's variance."""
    members = bands(targets)[:, None] == np.unique(bands(targets))
    return np.tile(members / members.sum(axis=0), (2, 1))


@dataclass(frozen=True, eq=False)
class Signal:
    """Cycles at the targets, with drifting amplitudes, plus autoregressive noise.

    Attributes:
        targets: The cycles.
        variance: That of each band.
        coherence: The time in which amplitudes and phases are forgotten.
        partial: The noise's partial autocorrelations.
        noise: The sd of its innovations.
        shift: Of the precession constant, in standard deviations.
        shift_sd: What is left of its uncertainty.
        blurred: Whether the cycles are so incoherent that they are only a shape of the noise.
    """

    targets: Targets
    variance: Floats
    coherence: float
    partial: Floats
    noise: float
    shift: float = 0.0
    shift_sd: float = 1.0
    blurred: bool = False

    @classmethod
    def guess(cls, blocks: Blocks, slowness: float, targets: Targets) -> Signal:
        """Red noise, with cycles that all stand somewhat above it."""
        taps, sd = blocks.best_noise(1)
        partial = np.zeros(blocks.series.order)
        partial[0] = np.clip(-taps[1], -0.5, 0.95)
        band = bands(targets)
        turn = 2 * np.pi * np.bincount(band, targets.frequency) / np.bincount(band)
        turn = np.minimum(turn * slowness * blocks.cut.step, np.pi)
        power = sd**2 / np.abs(1 - partial[0] * np.exp(1j * turn)) ** 2
        coherence = 3 * _COHERENCE[0] / targets.frequency.max()
        variance = np.clip(0.25 * power * turn, 0.01, 0.3)
        return cls(targets, variance, coherence, partial, 0.7 * sd)

    @cached_property
    def frequency(self) -> Floats:
        """Of each target."""
        return self.targets.frequency + self.shift * self.targets.shared_sd

    @cached_property
    def taps(self) -> Floats:
        """The filter that whitens the noise, to unit variance."""
        taps = np.zeros(len(self.partial) + 1)
        taps[0] = 1 / self.noise
        for order, partial in enumerate(self.partial, start=1):
            taps[: order + 1] -= partial * taps[order::-1]
        return taps

    @property
    def waves(self) -> phasors.Waves:
        """What the filters need of the cycles."""
        if self.blurred:
            coherence = _BLURRED_CYCLES / self.frequency
        else:
            coherence = np.maximum(self.coherence, _LEAST_CYCLES / self.frequency)
        variance = _shares(self.targets) @ self.variance
        return phasors.Waves(2 * np.pi * self.frequency, variance, coherence)

    def delays(self, slowness: Floats, step: float) -> phasors.Complexes:
        """How each lag turns each cycle, as (rate, target, lag). Unresolved cycles are lost."""
        turn = 2 * np.pi * step * np.outer(slowness, self.frequency)[..., None]
        return np.exp(-1j * turn * np.arange(len(self.partial) + 1)) * (turn < np.pi)

    def gain(self, slowness: Floats, step: float) -> phasors.Complexes:
        """What whitening does to each cycle, as (rate, target)."""
        return self.delays(slowness, step) @ self.taps

    def follow(
        self, blocks: Blocks, slowness: Floats, delays: phasors.Complexes | None = None
    ) -> tuple[Floats, Floats, Floats]:
        """Each block's log-likelihood along a path, and the state at its base."""
        gain = self.gain(slowness, blocks.cut.step) if delays is None else delays @ self.taps
        scores, means, covariances = phasors.follow(
            blocks.whitened(self.taps), blocks.cut, self.waves, slowness, gain
        )
        return scores - blocks.counts * np.log(self.noise), means, covariances

    def track(self, blocks: Blocks, slowness: Floats, change: Floats) -> tuple[Floats, Floats]:
        """The log-likelihoods of `phasors.track`, over that of noise alone."""
        gain = self.gain(slowness, blocks.cut.step)
        fresh, carried = phasors.track(
            blocks.whitened(self.taps), blocks.cut, self.waves, slowness, gain, change
        )
        base = blocks.counts * np.log(self.noise) + blocks.without_cycles
        fresh -= base[:, None]
        carried -= base[:, None, None]
        return fresh, carried

    def quiet(self, blocks: Blocks) -> Floats:
        """The log-likelihood of each block if the cycles pause, over that of noise alone."""
        return blocks.or_as(self.taps * self.noise, self.noise) - blocks.without_cycles

    def fitted(self, blocks: Blocks, slowness: Floats, weight: Floats) -> Signal:
        """The strengths that best suit a path, with each block counting by its weight."""
        count, period = len(self.variance), 1 / self.targets.frequency.max()

        delays = self.delays(slowness, blocks.cut.step)

        def unpack(values: Floats) -> Signal:
            sizes, partial = np.exp(values[: count + 2]), np.tanh(values[count + 2 :])
            shift = self.shift, self.shift_sd
            return Signal(
                self.targets, sizes[2:], sizes[0], partial, sizes[1], *shift, self.blurred
            )

        def cost(values: Floats) -> float:
            return -float(unpack(values).follow(blocks, slowness, delays)[0] @ weight)

        def cost_and_slope(scaled: Floats) -> tuple[float, Floats]:
            here, *nudged = map(cost, (scaled + nudges) / scale)
            return here, (np.array(nudged) - here) / _NUDGE

        start = np.append(
            np.log([self.coherence, self.noise, *self.variance]), np.arctanh(self.partial)
        )
        limits = [
            np.log(_COHERENCE) + np.log(period),
            np.log([1e-3, 2]),
            *[np.log(_VARIANCE)] * count,
        ]
        limits += [np.array([-3.0, 3.0])] * len(self.partial)
        # Scaled so that the cost curves about equally in all of them.
        points = max(float(blocks.counts @ weight), 1.0)
        scale = np.sqrt(
            np.repeat(
                [points / 50, points, points / 100, points / 2], [1, 1, count, len(self.partial)]
            )
        )
        nudges = _NUDGE * np.eye(len(start) + 1, len(start), -1)
        found = scipy.optimize.minimize(
            cost_and_slope,
            start * scale,
            jac=True,
            method="L-BFGS-B",
            bounds=np.array(limits) * scale[:, None],
            options={"maxiter": 8, "gtol": 0.3},
        )
        return unpack(found.x / scale)

    def as_noise(self, blocks: Blocks, slowness: float, weight: Floats) -> Floats:
        """What each block gains if the slow cycles are broad humps in the spectrum and no more.

        An autoregression cannot shape the lowest frequencies. Over a long record of noise, cycles
        would gain evidence just by mending that.
        """
        targets, length = self.targets, np.average(blocks.cut.length, weights=blocks.counts)
        slow = targets.frequency * slowness * length < 1
        if not slow.any():
            return np.zeros(len(blocks.counts))
        humps = Targets(targets.frequency[slow], list(compress(targets.cycle, slow)))
        variance = self.variance[np.unique(bands(targets)[slow])]
        path = np.full(len(blocks.counts), slowness)
        noise = replace(self, targets=humps, variance=variance, blurred=True)
        for _ in range(2):
            noise = noise.fitted(blocks, path, weight)
        return noise.follow(blocks, path)[0] - blocks.without_cycles

    def shifted(self, blocks: Blocks, slowness: Floats, weight: Floats) -> Signal:
        """With the precession constant that suits the ratios between the cycles."""
        if not self.targets.shared_sd.any():
            return self
        lever = self._mean_share(self.targets.shared_sd, blocks, slowness)
        scores = -(_SHIFTS**2) / 2
        for index, shift in enumerate(_SHIFTS):
            path = slowness / (1 + (shift - self.shift) * lever)
            scores[index] += replace(self, shift=shift).follow(blocks, path)[0] @ weight
        chance = np.exp(scores - scores.max())
        mean = np.average(_SHIFTS, weights=chance)
        sd = np.sqrt(np.average((_SHIFTS - mean) ** 2, weights=chance))
        return replace(self, shift=float(mean), shift_sd=float(max(sd, _LEAST_SHIFT_SD)))

    def stretch_sd(self, blocks: Blocks, slowness: Floats) -> float:
        """The relative error that the frequencies leave in every duration."""
        shared = self.shift_sd * self._mean_share(self.targets.shared_sd, blocks, slowness)
        own = self._mean_share(self.targets.own_sd, blocks, slowness)
        return float(np.hypot(shared, max(own, _LEAST_STRETCH_SD)))

    def _mean_share(self, sd: Floats, blocks: Blocks, slowness: Floats) -> float:
        """Errors relative to the frequencies, weighted by how well each cycle keeps time."""
        gain = self.gain(np.median(slowness, keepdims=True), blocks.cut.step)[0]
        weight = self.waves.variance[: len(gain)] * np.abs(gain * self.frequency) ** 2 + 1e-30
        return float(np.average(sd / self.frequency, weights=weight))
