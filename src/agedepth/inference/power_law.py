"""A log rate that varies at all scales: its means over intervals, and the detail within them.

The log rate is Gaussian noise whose spectrum falls as wavenumber ** -exponent. Its overall level is
free, so only differences between intervals have a distribution. Lengths are shares of the dated
span, and the unit of amplitude is the sd of the difference between adjacent fifths of that span.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.linalg import cho_factor, cho_solve, eigh

from agedepth.units import Floats, Ints

EXPONENTS = np.array([0.35, 0.65, 0.95, 1.25, 1.55, 1.85])  # at exactly 1 the formula degenerates

_SMOOTH_BELOW = 1e-3
_THINNEST = 1e-5  # rounding would swamp the variance of anything thinner
_NUGGET = 1e-4
_REFERENCE = 0.2


def covariance(lengths: Floats, exponent: float) -> Floats:
    """That of the mean log rates of adjacent cells, valid for their differences."""
    unit = _unscaled(np.full(2, _REFERENCE), exponent)
    scaled = _unscaled(np.maximum(lengths, _THINNEST), exponent) / (2 * (unit[0, 0] - unit[0, 1]))
    return scaled + _NUGGET * np.eye(len(lengths))


def _unscaled(lengths: Floats, exponent: float) -> Floats:
    edges = np.append(0, np.cumsum(lengths))
    twice_integrated = ((edges[:, None] - edges) ** 2 + _SMOOTH_BELOW**2) ** ((exponent + 1) / 2)
    return np.diff(np.diff(twice_integrated, axis=0), axis=1) / np.outer(lengths, lengths)


class IntervalPrior(NamedTuple):
    """The intervals' log rates at unit amplitude. The first axis of some is that of `EXPONENTS`.

    Attributes:
        precision: (exponent, interval, interval), which ignores a constant.
        log_norm: The log of each density's constant.
        analysis: (mode, interval): gives the strength of each mode, from the broadest.
        synthesis: (mode, interval): the modes.
        log_sd: (exponent, mode): the log of each mode's prior sd.
    """

    precision: Floats
    log_norm: Floats
    analysis: Floats
    synthesis: Floats
    log_sd: Floats


@dataclass(frozen=True, eq=False)
class Field:
    """The noise on fine cells that are grouped into intervals.

    Attributes:
        lengths: Of each cell.
        interval: The interval that each cell is in, ascending from 0.
    """

    lengths: Floats
    interval: Ints

    @cached_property
    def _mean(self) -> Floats:
        """(interval, cell): takes the mean over each interval."""
        inside = (self.interval == np.arange(self.interval[-1] + 1)[:, None]) * self.lengths
        return inside / inside.sum(axis=1, keepdims=True)

    @cached_property
    def _covariances(self) -> list[Floats]:
        return [covariance(self.lengths, exponent) for exponent in EXPONENTS]

    def prior(self) -> IntervalPrior:
        """The prior of the intervals' means."""
        steps, difference = np.diff(self._mean, axis=0), np.diff(np.eye(len(self._mean)), axis=0)
        of_steps = np.array([steps @ fine @ steps.T for fine in self._covariances])
        # Modes that are independent at two exponents are nearly so at the others.
        modes = eigh(of_steps[-1], of_steps[0])[1][:, ::-1].T
        synthesis = np.cumsum(np.pad(np.linalg.inv(modes).T, [(0, 0), (1, 0)]), axis=1)
        return IntervalPrior(
            difference.T @ np.linalg.inv(of_steps) @ difference,
            -np.linalg.slogdet(of_steps)[1] / 2,
            modes @ difference,
            synthesis,
            np.log(((modes @ of_steps) * modes).sum(axis=-1)) / 2,
        )

    def detail(
        self, means: Floats, amplitude: Floats, exponent: Ints, rng: np.random.Generator
    ) -> Floats:
        """Draw (draw, cell) log rates given the intervals' means, up to a constant in each."""
        steps = np.diff(self._mean, axis=0)
        within = np.eye(len(self.lengths)) - self._mean[self.interval]
        same_interval = self.interval[:, None] == self.interval  # makes the matrix invertible
        result = np.empty((len(means), len(self.lengths)))
        for index in np.unique(exponent):
            fine, rows = self._covariances[index], exponent == index
            cross = steps @ fine @ within.T
            gain = cho_solve(cho_factor(steps @ fine @ steps.T), cross)
            left = np.linalg.cholesky(within @ fine @ within.T - cross.T @ gain + same_interval)
            noise = rng.standard_normal((rows.sum(), len(left)), np.float32)
            noise = noise @ left.T.astype(np.float32)  # twice as fast, and ample for noise
            result[rows] = np.diff(means[rows], axis=1) @ gain + amplitude[rows, None] * noise
        return result
