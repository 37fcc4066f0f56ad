"""Dates that may be wrong by far more than their errors."""

from dataclasses import dataclass
from functools import cached_property
from math import lgamma, log, pi

import numpy as np

from agedepth.errors import InputError
from agedepth.evidence.dates import Dates
from agedepth.evidence.likelihood import DateLikelihood
from agedepth.units import Floats

DEFAULT_PRIOR = 0.05
SCALE = 5.0
DEGREES_OF_FREEDOM = 3  # the heaviest whole-numbered tail that leaves an age a finite variance

_LOG_PEAK = (
    lgamma((DEGREES_OF_FREEDOM + 1) / 2)
    - lgamma(DEGREES_OF_FREEDOM / 2)
    - log(DEGREES_OF_FREEDOM * pi * SCALE**2) / 2
)


def refuse_dependent(dates: Dates) -> None:
    """Raise unless each date has a density of its own, by which it can be scored."""
    if dates.factor_kinds != {"point"}:
        raise InputError(
            f"Leaving dates out cannot score {dates.kind}, since such a date has no density of its "
            "own. Compare the models on a table without those columns or rows."
        )


@dataclass(frozen=True, eq=False)
class OutlierMixture:
    """Each date is either sound, with a normal error, or an outlier, with a Student-t one.

    The outlier's scale is a multiple of the date's own error, so nothing depends on the unit of
    age. Ages are laid out as (date, any).

    Attributes:
        likelihood: The dates.
        default_prior: The chance of being an outlier, for dates with no `outlier_prior`.
    """

    likelihood: DateLikelihood
    default_prior: float = DEFAULT_PRIOR

    def __post_init__(self) -> None:
        refuse_dependent(self.likelihood.dates)

    @cached_property
    def prior(self) -> Floats:
        """Each date's prior probability of being an outlier. It is 0 for an exact date."""
        given = self.likelihood.dates.column("outlier_prior")
        return np.where(self.likelihood.exact, 0.0, np.nan_to_num(given, nan=self.default_prior))

    def log_density(self, ages: Floats) -> Floats:
        """The log density of each measurement at these true ages."""
        return np.logaddexp(*self._log_parts(ages))

    def probability(self, ages: Floats) -> Floats:
        """The probability that each date is an outlier, were these the true ages."""
        sound, outlying = self._log_parts(ages)
        return np.exp(outlying - np.logaddexp(sound, outlying))

    def _log_parts(self, ages: Floats) -> tuple[Floats, Floats]:
        squared = self.likelihood.residuals(ages) ** 2
        normal = self.likelihood.log_normal(ages)
        per_error = normal + (squared + log(2 * pi)) / 2
        tail = (DEGREES_OF_FREEDOM + 1) / 2 * np.log1p(squared / (DEGREES_OF_FREEDOM * SCALE**2))
        prior = self.prior[:, None]
        with np.errstate(divide="ignore"):  # A prior of 0 or 1 rules one part out.
            return np.log1p(-prior) + normal, np.log(prior) + _LOG_PEAK - tail + per_error
