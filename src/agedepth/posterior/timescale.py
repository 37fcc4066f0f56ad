"""The calendar and unit in which ages are shown, and how they are written."""

from math import floor, log10
from typing import NamedTuple

import pandas as pd
from numpy.typing import ArrayLike

from agedepth.errors import InputError
from agedepth.posterior.floating import is_floating
from agedepth.posterior.result import Posterior
from agedepth.posterior.tables import STATISTICS, age_table
from agedepth.units import (
    DURATION_UNIT,
    YEARS_PER_UNIT,
    AgeUnit,
    Calendar,
    Floats,
    age_label,
    in_calendar,
)


class Timescale(NamedTuple):
    """Turns a fit's ages, which count back from 1950 in the unit `given`, into those shown.

    Those of a `floating` fit count from its top instead.
    """

    given: AgeUnit
    calendar: Calendar = "bp"
    wanted: AgeUnit | None = None
    floating: bool = False

    @property
    def unit(self) -> AgeUnit:
        """The unit shown. Years BCE and CE are always years."""
        return "yr" if self.calendar == "ce" else self.wanted or self.given

    @property
    def factor(self) -> float:
        """What a duration is multiplied by."""
        return YEARS_PER_UNIT[self.given] / YEARS_PER_UNIT[self.unit]

    @property
    def label(self) -> str:
        """Such as "cal BP" or "Ma"."""
        if self.floating:
            return f"{self.duration_unit}, floating"
        return age_label(self.calendar, self.unit)

    @property
    def duration_unit(self) -> str:
        """Such as "yr" or "Myr"."""
        return DURATION_UNIT[self.unit]

    def ages(self, ages: ArrayLike) -> Floats:
        """A fit's ages as they are shown."""
        return in_calendar(in_calendar(ages, "bp") * self.factor, self.calendar, self.unit)

    def describe(self, median: float, low: float, high: float) -> str:
        """Ages as shown, in words such as "4,210 cal BP (95%: 4,105 to 4,330)"."""
        if self.calendar != "ce":
            return describe_estimate(median, low, high, self.label)
        first, last = year_name(low), year_name(high)
        era = last[last.index(" ") :]
        return f"{year_name(median)} (95%: {first.removesuffix(era)} to {last})"


def timescale_of(
    posterior: Posterior, calendar: Calendar = "bp", unit: AgeUnit | None = None
) -> Timescale:
    """How to show a fit's ages. Raises if they cannot be shown that way."""
    dates = posterior.problem.dates
    if calendar == "ce" and unit not in (None, "yr"):
        raise InputError(f"Years BCE and CE cannot be in {unit}. Leave age_unit out.")
    if calendar != "bp" and is_floating(dates):
        raise InputError(f"With no dates this chronology floats, so it has no calendar {calendar}.")
    return Timescale(dates.age_unit, calendar, unit, is_floating(dates))


def scaled_table(
    posterior: Posterior, positions: Floats, scale: Timescale, thickness: Floats | None = None
) -> pd.DataFrame:
    """`age_table`, with its ages as they are shown."""
    table = age_table(posterior, positions, thickness, scale.calendar)
    if scale.calendar != "ce":
        table[[name for name in table if name.startswith(STATISTICS)]] *= scale.factor
    return table


def year_name(year: float) -> str:
    """An astronomical year as it is written, with no year 0."""
    whole = round(year)
    number = whole if whole > 0 else 1 - whole
    return f"{number:{',' if number > 9999 else ''}d} {'CE' if whole > 0 else 'BCE'}"


def decimals_for(spread: float, figures: int = 2) -> int:
    """Enough decimals to show so many figures of a spread."""
    return max(0, figures - 1 - floor(log10(spread))) if spread > 0 else 0


def describe_estimate(median: float, low: float, high: float, unit: str) -> str:
    """Such as "1,210 yr (95%: 1,105 to 1,330)"."""
    exact = high - low <= 1e-12 * abs(median)
    decimals = min(decimals_for(high - low), 1 if unit in ("yr", "cal BP", "b2k") else 9)
    form = "z,.10g" if exact else f"z,.{decimals}f"
    return f"{median:{form}} {unit} (95%: {low:{form}} to {high:{form}})"
