"""A record made fit for a normal likelihood."""

from dataclasses import dataclass

import numpy as np
import scipy

from agedepth.errors import InputError
from agedepth.spectra import Record, Targets
from agedepth.spectra.record import detrended
from agedepth.spectra.resampling import slow_trend
from agedepth.tuning.autoregression import best_order, lagged, regress
from agedepth.units import Floats

_SLOWEST_TREND = 0.02  # cycles a step
_STEADY_POINTS, _STEADY_PRIOR = 25, 0.02
_KNOTS = 41
_BANDWIDTH = 0.3  # of the interquartile range
_MOST_SAMPLES = 2000


@dataclass(frozen=True, eq=False)
class Series:
    """An even record with zero mean and unit variance, and the cycles to look for.

    Attributes:
        values: NaN in gaps.
        positions: Ascending.
        targets: The cycles.
        order: That of the best autoregression.
    """

    values: Floats
    positions: Floats
    targets: Targets
    order: int

    @classmethod
    def of(cls, record: Record, targets: Targets, fastest: float) -> Series:
        """Without its trend, and on whichever scale makes it most like normal noise.

        The record must still have its trend, since that may belong on the other scale.
        """
        lowest = min(targets.frequency.min() / fastest * record.step, _SLOWEST_TREND)

        def level(values: Floats) -> Floats:
            values = np.where(record.gaps, np.nan, detrended(values))
            return values - slow_trend(values, lowest)

        plain = level(record.values)
        if not np.nanstd(plain) > 1e-12 * np.nanmax(np.abs(record.values)):
            raise InputError(
                "The record is a straight line, with no cycles in it. Check the column."
            )
        before, slope_before = _normal_scores(record.values)
        options = [(plain, 0.0), (level(before), slope_before), _normal_scores(plain)]
        values, _ = min(options, key=lambda option: best_order(option[0])[1] - option[1])
        values = _steadied(values)
        values = (values - np.nanmean(values)) / np.nanstd(values)
        return cls(values, record.positions, targets, best_order(values)[0])

    @property
    def step(self) -> float:
        """The spacing."""
        return float(self.positions[1] - self.positions[0])

    def mirrored(self) -> Series:
        """The same from the base up."""
        return Series(self.values[::-1], -self.positions[::-1], self.targets, self.order)


def _steadied(values: Floats) -> Floats:
    """With slow changes of variance taken out, which rock often has and the models do not."""
    history = lagged(values, best_order(values)[0])
    usable = np.isfinite(history).all(axis=1)
    taps, sd = regress(history[usable].T @ history[usable], int(usable.sum()))
    if np.abs(np.roots(taps)).max() >= 1:
        return values
    innovations = scipy.signal.lfilter(taps, 1, np.nan_to_num(values))
    power, weight = (
        scipy.ndimage.gaussian_filter1d(part * usable, _STEADY_POINTS, mode="constant")
        + _STEADY_PRIOR
        for part in ((innovations / sd) ** 2, np.ones(len(values)))
    )
    steady = scipy.signal.lfilter([1], taps, innovations / np.sqrt(power / weight))
    return np.where(np.isnan(values), np.nan, steady)


def _normal_scores(values: Floats) -> tuple[Floats, float]:
    """Scores by a smooth distribution function, and the mean log of the transformation's slope.

    Plain ranks would add a jitter to a smooth record.
    """
    known = values[np.isfinite(values)]
    sample = np.quantile(known, np.linspace(0, 1, min(known.size, _MOST_SAMPLES)))
    knots = np.unique(np.quantile(known, [0, *scipy.special.ndtr(np.linspace(-3, 3, _KNOTS)), 1]))
    width = _BANDWIDTH * (np.ptp(np.quantile(known, [0.25, 0.75])) or known.std())
    scale = scipy.interpolate.PchipInterpolator(
        knots,
        scipy.special.ndtri(scipy.special.ndtr((knots[:, None] - sample) / width).mean(axis=1)),
    )
    return scale(values), float(np.log(np.maximum(scale(known, 1), 1e-3 / known.std())).mean())
