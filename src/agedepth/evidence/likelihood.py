"""The likelihood of each date, as a function of the true age of its level."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from agedepth.evidence.dates import CALENDAR, Dates
from agedepth.radiocarbon import Curve
from agedepth.units import YEARS_PER_UNIT, Floats

# An error of 0 becomes this share of the smallest other error, or of the age's own size if that
# is less: exact, for any purpose.
_EXACT = 1e-3
_LEAST_SIZE = 10.0  # years, for an age near 0


@dataclass(frozen=True, eq=False)
class DateLikelihood:
    """Dates as point factors. All ages are in the dates' unit, laid out as (date, any).

    Attributes:
        dates: The dates.
        youngest: The youngest possible age.
        offsets: By how much shared errors make each measurement too old, beyond its `delta_r`.
            Without them each date is taken on its own, with its group's `delta_std`.
        least_error: A floor for each date's error.
    """

    dates: Dates
    youngest: float
    offsets: Floats | None = None
    least_error: Floats | float = 0.0

    def given(self, offsets: Floats) -> Self:
        """The likelihood if the shared errors are known."""
        return replace(self, offsets=offsets)

    def shifted(self, ages: Floats) -> Floats:
        """The calendar ages that would be measured at these true ones."""
        return ages if self.offsets is None else ages + self.offsets

    @cached_property
    def limits(self) -> NDArray[np.bool_]:
        """Which dates say only that their level is older, or younger."""
        return self.dates.sides != 0

    @cached_property
    def measurement(self) -> Floats:
        """Each date less its reservoir offset."""
        return self.dates.column("age") - self.dates.column("delta_r")

    @cached_property
    def exact(self) -> NDArray[np.bool_]:
        """Which are calendar ages with no error, such as a core top. These are never outliers."""
        return (self._stated_error == 0) & (self._curve_names == CALENDAR) & ~self.limits

    @cached_property
    def error(self) -> Floats:
        """Each date's error, with that of its offset. It is never zero."""
        stated = self._stated_error
        others = stated[stated > 0]
        scale = others.min() if others.size else 1e-3 * (np.ptp(self.measurement) or 1)
        size = abs(self.measurement) + _LEAST_SIZE / self._years
        error = np.where(stated > 0, stated, _EXACT * np.minimum(scale, size))
        return np.maximum(error, self.least_error)

    def window(self, sigmas: float) -> tuple[Floats, Floats]:
        """The youngest and oldest age at which each date is within `sigmas` of what is expected."""
        young, old = self.measurement - sigmas * self.error, self.measurement + sigmas * self.error
        for curve, rows in self._by_curve():
            years = self._years
            limits = curve.window(
                self.measurement[rows] * years,
                self.error[rows] * years,
                sigmas,
                self.youngest * years,
            )
            young[rows] = limits[0] / years
            old[rows] = np.maximum(limits[1] / years, young[rows] + self.error[rows])
        for row, analyses in self.dates.analyses.items():
            young[row], old[row] = analyses.window(sigmas)
        return young, old

    @cached_property
    def rough_ages(self) -> tuple[Floats, Floats]:
        """A quick centre and spread for each date, good enough to start from and to set scales."""
        young, old = self.window(1.0)
        return (young + old) / 2, (old - young) / 2

    def residuals(self, ages: Floats) -> Floats:
        """By how many errors each date is older than it would be at these true ages."""
        expected, variance = self._expect(ages)
        result = self._residuals(ages, expected, variance)
        return np.where(self.dates.sides[:, None] * result < 0, 0.0, result)

    def typical_residuals(self, ages: Floats) -> Floats:
        """The mean over draws; or the median, where a few past a sharp edge would sway it."""
        each, edged = self.residuals(ages), self.limits | self.dates.has("analyses")
        typical = each.mean(axis=1)
        typical[edged] = np.median(each[edged], axis=1)
        return typical

    def log_normal(self, ages: Floats) -> Floats:
        """The log density of each measurement under normal errors, or as its `analyses` say."""
        expected, variance = self._expect(ages)
        squared = (self.measurement[:, None] - expected) ** 2
        result = -0.5 * (squared / variance + np.log(2 * np.pi * variance))
        for row, analyses in self.dates.analyses.items():
            result[row] = analyses.log_density(self.shifted(ages)[row])
        if self.limits.any():
            from scipy.special import log_ndtr

            result[self.limits] = log_ndtr(self.margins(expected, variance))
        return result

    def margins(self, expected: Floats, variance: Floats) -> Floats:
        """By how many errors each limit is kept, with a row a limit."""
        kept = self.dates.sides[:, None] * (expected - self.measurement[:, None])
        return (kept / np.sqrt(variance))[..., self.limits, :]

    def misfit(self, ages: Floats) -> tuple[Floats, Floats]:
        """By how much each measurement is older than expected at these ages, and its variance."""
        expected, variance = self._expect(ages)
        return self.measurement[:, None] - expected, variance

    def log_student(self, ages: Floats, t_a: Floats, t_b: Floats) -> Floats:
        """Bacon's t likelihood (Christen & Pérez 2009), up to a constant. Exact dates stay normal.

        Bacon leaves out the factor 1 / sd, which barely varies along a published curve. Beyond the
        curve's ends it varies tenfold and leaving it out would draw ages there, so it is kept.
        """
        expected, variance = self._expect(ages)
        half_square = self._residuals(ages, expected, variance) ** 2 / 2
        result = -(t_a[:, None] + 0.5) * np.log(t_b[:, None] + half_square)
        result[self.exact] = -half_square[self.exact]
        for curve, rows in self._by_curve():
            for end, beyond in zip(curve.measured, (np.less, np.greater), strict=True):
                at_end = self.error**2 + (curve.at(end)[1] / self._years) ** 2
                outside = np.nonzero(rows[:, None] & beyond(ages, end / self._years))
                result[outside] -= 0.5 * np.log(variance[outside] / at_end[outside[0]])
        if self.limits.any():
            from scipy.special import stdtr

            a, b = t_a[self.limits, None], t_b[self.limits, None]
            chance = stdtr(2 * a, self.margins(expected, variance) * np.sqrt(a / b))
            result[self.limits] = np.log(np.maximum(chance, 1e-300))
        return result

    def _residuals(self, ages: Floats, expected: Floats, variance: Floats) -> Floats:
        result = (self.measurement[:, None] - expected) / np.sqrt(variance)
        for row, analyses in self.dates.analyses.items():
            result[row] = analyses.residuals(self.shifted(ages)[row])
        return result

    def _expect(self, ages: Floats) -> tuple[Floats, Floats]:
        """The mean and variance of each measurement at these true ages."""
        expected = ages.copy()
        variance = np.repeat(self.error[:, None] ** 2, ages.shape[1], axis=1)
        for curve, rows in self._by_curve():
            mean, error = curve.at(ages[rows] * self._years)
            expected[rows] = mean / self._years
            variance[rows] += (error / self._years) ** 2
        return self.shifted(expected), variance

    def _by_curve(self) -> Iterator[tuple[Curve, NDArray[np.bool_]]]:
        for name, curve in self.dates.curves.items():
            yield curve, self._curve_names == name

    @property
    def _years(self) -> float:
        return YEARS_PER_UNIT[self.dates.age_unit]

    @cached_property
    def _curve_names(self) -> NDArray[np.object_]:
        return self.dates.table["curve"].to_numpy()

    @cached_property
    def _stated_error(self) -> Floats:
        offset = np.hypot(self.dates.column("delta_std"), self.dates.column("reservoir_drift"))
        if self.offsets is not None:
            offset[self.dates.has("reservoir_group")] = 0
        return np.hypot(self.dates.column("error"), offset)
