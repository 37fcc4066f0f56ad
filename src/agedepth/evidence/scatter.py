"""Dates whose true errors may exceed their stated ones: all of them a little, or a few grossly."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agedepth.evidence.analyses import Analyses
from agedepth.evidence.dates import CALENDAR
from agedepth.evidence.likelihood import DateLikelihood
from agedepth.evidence.outliers import DEFAULT_PRIOR
from agedepth.evidence.shapes import Tabulated, TwoPiece
from agedepth.units import YEARS_PER_UNIT, Floats

OUTLIER_SCALE = 6.0
_BLURRED = 1.5
_RECENT_YEARS = 200.0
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
        return self.likelihood.exact | (on_top.to_numpy() & modern & ~self.likelihood.limits)

    def log_densities(self, ages: Floats, regimes: Sequence[Regime]) -> Floats:
        """The log density of each measurement, as (regime, date, age) for ages of (date, age)."""
        return self._evaluate(ages, *np.transpose(regimes)[..., None, None])[0]

    def log_density(self, ages: Floats, scatter: Floats, outliers: Floats) -> Floats:
        """The same for ages of (date, draw), under each draw's own regime."""
        return self._evaluate(ages, scatter, outliers)[0]

    def outlier_probability(self, ages: Floats, scatter: Floats, outliers: Floats) -> Floats:
        """The probability that each date is an outlier, given each draw."""
        return self._evaluate(ages, scatter, outliers)[1]

    def variance(self, ages: Floats, scatter: Floats) -> Floats:
        """That of each sound measurement."""
        return self._widened(ages, self.likelihood.misfit(ages)[1], scatter)

    def _widened(self, ages: Floats, stated: Floats, scatter: Floats) -> Floats:
        return stated * np.where(self._apart[:, None], 1.0, scatter**2) + self._blur(ages)

    @cached_property
    def _apart(self) -> np.ndarray:
        """Which dates keep their stated errors, whatever the others do.

        Lead-210 ages lie on a smooth line by construction, and would outvote real scatter below.
        The ends of a uniform age are bounds, and no measurement's error.
        """
        dates = self.likelihood.dates
        recent = dates.column("age") * YEARS_PER_UNIT[dates.age_unit] < _RECENT_YEARS
        recent &= (dates.table["curve"] == CALENDAR).to_numpy()
        apart = self.trusted | (recent & ~recent.all())
        for row, shape in dates.analyses.items():
            apart[row] |= isinstance(shape, Analyses) and shape.uniform.all()
        return apart

    def _evaluate(self, ages: Floats, scatter: Floats, outliers: Floats) -> tuple[Floats, Floats]:
        dates, apart = self.likelihood.dates, self._apart[:, None]
        given = dates.column("outlier_prior")[:, None]
        chance = np.where(np.isnan(given), np.where(apart, DEFAULT_PRIOR, outliers), given)
        chance = np.where(self.trusted[:, None], 0.0, chance)
        misfit, stated = self.likelihood.misfit(ages)
        variance = self._widened(ages, stated, scatter)
        log_sound = -(misfit**2 / variance + np.log(2 * np.pi * variance)) / 2
        for row, analyses in dates.analyses.items():
            at, widening = self.likelihood.shifted(ages)[row], variance[..., row, :] / stated[row]
            if isinstance(analyses, TwoPiece | Tabulated):
                log_sound[..., row, :] = analyses.log_widened(at, np.sqrt(widening))
            else:  # Any other shape is kept until scatter or thickness blurs it.
                own = analyses.log_density(at)
                log_sound[..., row, :] = np.where(widening < _BLURRED, own, log_sound[..., row, :])
        scale = OUTLIER_SCALE * np.sqrt(variance)
        wild = scale / (np.pi * (scale**2 + misfit**2))
        if (limits := self.likelihood.limits).any():
            from scipy.special import log_ndtr

            expected = self.likelihood.measurement[:, None] - misfit
            margins = self.likelihood.margins(expected, variance)
            log_sound[..., limits, :] = log_ndtr(margins)
            wild[..., limits, :] = np.arctan2(OUTLIER_SCALE, -margins) / np.pi
        sound = (1 - chance) * np.exp(np.maximum(log_sound, -600))
        outlying = chance * wild
        total = sound + outlying
        # Where there is no outlier part, the normal's far tail must keep its slope.
        return np.log(total) + (chance == 0) * np.minimum(log_sound + 600, 0), outlying / total

    def _blur(self, ages: Floats) -> Floats | float:
        """The variance that a sample's thickness adds to its measurement."""
        if not self.half_span.any():
            return 0.0
        reach = self.half_span[:, None] / np.sqrt(3)
        young, old = (self.likelihood.misfit(ages + shift)[0] for shift in (-reach, reach))
        return ((old - young) / 2) ** 2 * ~self.trusted[:, None]
