"""Dates whose true errors may exceed their stated ones: all of them a little, or a few grossly."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agedepth.evidence.dates import CALENDAR
from agedepth.evidence.likelihood import DateLikelihood
from agedepth.units import YEARS_PER_UNIT, Floats

OUTLIER_SCALE = 6.0
_ROOT_TWO_PI = float(np.sqrt(2 * np.pi))
_MODERN_YEARS = 10.0  # a calendar age after 1940 at the top is the known year of coring


class Regime(NamedTuple):
    """Errors are `scatter` times those stated, and a date is an outlier with chance `outliers`."""

    scatter: float
    outliers: float


@dataclass(frozen=True, eq=False)
class ScatteredDates:
    """Each date is sound, with a normal error, or an outlier, with a Cauchy one.

    Attributes:
        likelihood: The dates.
        half_span: Half of the time that each sample spans.
    """

    likelihood: DateLikelihood
    half_span: Floats

    @cached_property
    def trusted(self) -> np.ndarray:
        """Which dates are exact or a known core top. Their errors stand as stated."""
        dates = self.likelihood.dates
        modern = dates.column("age") * YEARS_PER_UNIT[dates.age_unit] < _MODERN_YEARS
        on_top = (dates.positions == dates.positions[0]) & (dates.table["curve"] == CALENDAR)
        return self.likelihood.exact | (on_top.to_numpy() & modern)

    def log_densities(self, ages: Floats, regimes: Sequence[Regime]) -> Floats:
        """The log density of each measurement, as (regime, date, age) for ages of (date, age)."""
        return self._evaluate(ages, *np.transpose(regimes)[..., None, None])[0]

    def log_density(self, ages: Floats, scatter: Floats, outliers: Floats) -> Floats:
        """The same for ages of (date, draw), under each draw's own regime."""
        return self._evaluate(ages, scatter, outliers)[0]

    def outlier_probability(self, ages: Floats, scatter: Floats, outliers: Floats) -> Floats:
        """The probability that each date is an outlier, given each draw."""
        return self._evaluate(ages, scatter, outliers)[1]

    def _evaluate(self, ages: Floats, scatter: Floats, outliers: Floats) -> tuple[Floats, Floats]:
        likelihood, trusted = self.likelihood, self.trusted[:, None]
        given = likelihood.dates.column("outlier_prior")[:, None]
        chance = np.where(trusted, 0.0, np.where(np.isnan(given), outliers, given))
        squared = likelihood.residuals(ages) ** 2
        log_unit = likelihood.log_normal(ages) + squared / 2 + np.log(_ROOT_TWO_PI)
        variance = np.where(trusted, 1.0, scatter**2) + self._blur(ages)
        log_sound = -(squared / variance + np.log(variance)) / 2
        sound = (1 - chance) / _ROOT_TWO_PI * np.exp(np.maximum(log_sound, -600))
        scale = OUTLIER_SCALE * np.sqrt(variance)
        outlying = chance * scale / (np.pi * (scale**2 + squared))
        total = sound + outlying
        # Where there is no outlier part, the normal's far tail must keep its slope.
        log_total = np.log(total) + (chance == 0) * np.minimum(log_sound + 600, 0)
        return log_total + log_unit, outlying / total

    def _blur(self, ages: Floats) -> Floats | float:
        """The variance that a sample's thickness adds, as a share of the stated one."""
        if not self.half_span.any():
            return 0.0
        reach = self.half_span[:, None] / np.sqrt(3)
        (young, variance), (old, _) = (self.likelihood.misfit(ages + x) for x in (-reach, reach))
        return ((old - young) / 2) ** 2 / variance * ~self.trusted[:, None]
