"""The ages of events, the time between them, and their order."""

import warnings
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from agedepth.errors import InputError
from agedepth.evidence.dates import CALENDAR, Dates
from agedepth.posterior.result import Posterior
from agedepth.posterior.tables import statistics
from agedepth.posterior.timescale import Timescale, describe_estimate
from agedepth.units import YEARS_PER_UNIT, Floats

_PAIRING = 104  # a random stream apart from those of the models and the other queries
_OLDEST_CORE_TOP = 100.0  # cal BP


class SharedDatesWarning(UserWarning):
    """Two chronologies that are compared as independent rest partly on the same dates."""


@dataclass(frozen=True, eq=False)
class Interval:
    """A length of time. Printed, it gives its median and 95% range.

    Attributes:
        name: What it lies between.
        draws: As (chain, draw).
        unit: Such as "yr" or "Myr".
        extrapolated: Whether an end lies beyond the dates.
    """

    name: str
    draws: Floats
    unit: str
    extrapolated: bool

    def summary(self) -> pd.Series:
        """The `median`, `mean`, `sd`, and the equal-tailed 68% and 95% ranges."""
        return _summary(self.draws, self.name)

    def __repr__(self) -> str:
        median, low, high = self.summary()[["median", "lo95", "hi95"]]
        said = describe_estimate(median, low, high, self.unit)
        return f"{self.name}: {said}{', extrapolated' * self.extrapolated}"


@dataclass(frozen=True, eq=False)
class Event:
    """A level of one chronology, as `Chronology.event` returns it. Printed, it gives its age.

    Attributes:
        name: What it is called.
        ages: Draws as (chain, draw), before 1950 and in the unit of the dates.
        extrapolated: Whether it lies beyond the dates.
    """

    name: str
    ages: Floats
    extrapolated: bool
    _scale: Timescale = field(repr=False)
    _posterior: Posterior = field(repr=False)

    def summary(self) -> pd.Series:
        """The `median`, `mean`, `sd`, and the equal-tailed 68% and 95% ranges, on its calendar."""
        return _summary(self._scale.ages(self.ages), self.name)

    def probability_before(self, other: Event) -> float:
        """The probability that this event is older than the other.

        Events of one chronology are compared curve by curve. Those of two chronologies are taken as
        independent, and every draw of one is compared with every draw of the other.
        """
        theirs = self._in_own_unit(other)
        if self._shares_curves_with(other):
            return float((self.ages > theirs).mean())
        younger = np.sort(theirs, axis=None).searchsorted(self.ages)
        return float(younger.mean() / theirs.size)

    def time_until(self, other: Event) -> Interval:
        """The time from this event to the other, which is negative where the other is older."""
        theirs = self._in_own_unit(other)
        if not self._shares_curves_with(other):
            # Fits with one seed use the same random numbers, so draws in step could be correlated.
            rng = np.random.default_rng([self._posterior.seed, _PAIRING])
            theirs = np.resize(rng.permutation(theirs.ravel()), self.ages.shape)
        return Interval(
            f"From {self.name} to {other.name}",
            (self.ages - theirs) * self._scale.factor,
            self._scale.duration_unit,
            self.extrapolated or other.extrapolated,
        )

    def __repr__(self) -> str:
        said = self._scale.describe(*self.summary()[["median", "lo95", "hi95"]])
        return f"{self.name}: {said}{', extrapolated' * self.extrapolated}"

    def _in_own_unit(self, other: Event) -> Floats:
        if not isinstance(other, Event):
            raise InputError(f"Compare an event with another, such as chron.event(50): {other!r}.")
        return Timescale(other._scale.given, "bp", self._scale.given).ages(other.ages)

    def _shares_curves_with(self, other: Event) -> bool:
        """Whether both come from one fit, even if it was loaded twice. If not, check the dates."""
        mine, theirs = self._posterior, other._posterior
        if mine is theirs or np.array_equal(mine.draws.ensemble.age, theirs.draws.ensemble.age):
            return True
        if self._scale.floating or other._scale.floating:
            raise InputError(
                "A chronology with no dates floats, so its events cannot be compared with those of "
                "another. Fit it with a date or a tie point."
            )
        shared = _shared_dates(mine.problem.dates, theirs.problem.dates)
        if shared:
            warnings.warn(
                f"The two chronologies seem to have {shared} date(s) in common, but are compared "
                "as independent, which overstates the uncertainty of the time between them. For "
                "two depths of one core, take both events from one chronology.",
                SharedDatesWarning,
                stacklevel=3,
            )
        return False


def _shared_dates(first: Dates, second: Dates) -> int:
    """How many measurements both hold: a calendar age other than a core top, or a named date."""

    def measurements(dates: Dates) -> set[tuple[object, ...]]:
        years = YEARS_PER_UNIT[dates.age_unit]
        return {
            (
                "" if row.curve == CALENDAR else row.id,
                *np.round([row.age * years, row.error * years], 3),
            )
            for row in dates.table.itertuples()
            if row.curve != CALENDAR or row.age * years > _OLDEST_CORE_TOP
        }

    return len(measurements(first) & measurements(second))


def _summary(draws: Floats, name: str) -> pd.Series:
    return statistics(draws[..., None]).iloc[0].rename(name)
