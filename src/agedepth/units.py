"""Units of length and age, and the calendars that ages can be shown in."""

from typing import Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]

AgeUnit = Literal["yr", "ka", "Ma"]
Calendar = Literal["bp", "ce", "b2k"]

YEARS_PER_UNIT: dict[AgeUnit, float] = {"yr": 1.0, "ka": 1e3, "Ma": 1e6}
DURATION_UNIT: dict[AgeUnit, str] = {"yr": "yr", "ka": "kyr", "Ma": "Myr"}
PRESENT_CE = 1950
METRES_PER_UNIT = {"m": 1.0, "cm": 0.01, "mm": 0.001, "um": 1e-6, "ft": 0.3048, "in": 0.0254}


def convert_lengths(lengths: ArrayLike, given: str, wanted: str) -> Floats:
    """Lengths in another unit, rounded so that 0.07 m is 7 cm and not a hair more."""
    values = np.asarray(lengths, dtype=float)
    if given == wanted:
        return values
    return np.round(values * METRES_PER_UNIT[given] / METRES_PER_UNIT[wanted], 10)


def two_figures(value: float) -> float:
    """Rounded so that it prints as 170, and not as 1.7e+02."""
    return float(f"{value:.2g}")


def in_calendar(ages: ArrayLike, calendar: Calendar, unit: AgeUnit = "yr") -> Floats:
    """Ages before 1950, given in `unit`, on another calendar.

    "bp" and "b2k" keep the unit. "ce" is in astronomical years, which have a year 0 (1 BCE), so
    that differences stay right.
    """
    before_present = np.asarray(ages, dtype=float)
    if calendar == "ce":
        return PRESENT_CE - before_present * YEARS_PER_UNIT[unit]
    if calendar == "b2k":
        return before_present + 50 / YEARS_PER_UNIT[unit]
    return before_present


def age_label(calendar: Calendar, unit: AgeUnit = "yr") -> str:
    """The unit of an age axis, such as "cal BP" or "Ma"."""
    if calendar == "ce":
        return "year CE"
    if calendar == "b2k":
        return "b2k" if unit == "yr" else f"{unit} b2k"
    return "cal BP" if unit == "yr" else unit
