"""Simulating the dates that a laboratory would return for a known core."""

from pathlib import Path
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat, model_validator

from agedepth.errors import InputError
from agedepth.evidence.dates import CALENDAR, Dates
from agedepth.radiocarbon import Curve, get_curve
from agedepth.settings import Settings
from agedepth.units import DURATION_UNIT, YEARS_PER_UNIT, Floats
from agedepth.validation.truths import Seed, Truth

MAX_DATES = 2000
_USUAL_ERROR_YEARS = 30.0
_USUAL_ERROR_WITH_CYCLES_MYR = 0.03
_OUTLIER_SIGMAS = (7.0, 33.0)  # about 200 to 1,000 years at the usual error


class Dating(Settings):
    """How a core is dated.

    Attributes:
        count: The number of dates. The first and the last are at the ends of the core.
        spacing: "even", or "random" for uniformly drawn depths between the ends.
        margin: Instead, the first and the last lie anywhere within this share of the core's ends.
        error: The stated error (1 sigma), in the truth's unit of age. By default 30 years. A truth
            in Ma needs one, unless it has a cyclic record: that gets 0.03 Myr.
        curve: A radiocarbon curve's name or file, or "calendar". By default IntCal20, and
            "calendar" for a truth in Ma.
        curve_noise: Whether the curve's own error adds to the scatter, as calibration assumes.
        scatter: The true error as a multiple of the stated one.
        outliers: How many dates are shifted, older or younger. They are never the end ones.
        outlier_shift: The least and the greatest shift, in the truth's unit of age. By default, 7
            and 33 stated errors.
    """

    count: int = Field(11, ge=2, le=MAX_DATES)
    spacing: Literal["even", "random"] = "even"
    margin: float = Field(0.0, ge=0, lt=0.5)
    error: PositiveFloat | None = None
    curve: str | Path | None = None
    curve_noise: bool = True
    scatter: float = Field(1.0, ge=0, le=100)
    outliers: int = Field(0, ge=0)
    outlier_shift: tuple[PositiveFloat, PositiveFloat] | None = None

    @model_validator(mode="after")
    def _check_outliers(self) -> Self:
        if self.outliers > self.count - 2:
            raise ValueError(
                f"{self.count} dates can hold at most {self.count - 2} outliers, since the two "
                "at the ends are never shifted"
            )
        return self

    def draw(self, truth: Truth, seed: Seed = None) -> Dates:
        """One set of dates. Its table has the further columns `true_age` and `true_shift`."""
        # A stream each, so that adding outliers leaves the depths and the noise as they were.
        placing, measuring, spoiling, insetting = np.random.default_rng(seed).spawn(4)
        top, base = insetting.uniform(0, self.margin, 2) * np.ptp(truth.depth)
        depths = np.linspace(truth.depth[0] + top, truth.depth[-1] - base, self.count)
        if self.spacing == "random":
            depths[1:-1] = np.sort(placing.uniform(depths[0], depths[-1], self.count - 2))
        true_ages, error, curve = truth.at(depths), self._error(truth), self._curve(truth)
        expected, spread = true_ages, np.full(self.count, self.scatter * error)
        if curve is not None:
            years = YEARS_PER_UNIT[truth.age_unit]
            expected, curve_error = (part / years for part in curve.at(true_ages * years))
            spread = np.hypot(spread, curve_error * self.curve_noise)
        shifts = self._shifts(error, spoiling)
        table = {
            "id": [f"date{number + 1}" for number in range(self.count)],
            "depth": depths,
            "age": measuring.normal(expected, spread) + shifts,
            "error": error,
            "curve": CALENDAR if curve is None else curve.name,
            "true_age": true_ages,
            "true_shift": shifts,
        }
        curves = {} if curve is None else {curve.name: curve}
        return Dates(
            pd.DataFrame(table), curves, truth.age_unit, truth.depth_unit, source=truth.name
        )

    def _error(self, truth: Truth) -> float:
        in_ma = truth.age_unit == "Ma"
        if self.error is None and in_ma and truth.cycles is None:
            raise InputError(f"{truth.name} is in Ma. Give the error of its dates, in Myr.")
        years = YEARS_PER_UNIT[truth.age_unit]
        error = self.error or (
            _USUAL_ERROR_WITH_CYCLES_MYR if in_ma else _USUAL_ERROR_YEARS / years
        )
        if error > np.ptp(truth.age):
            unit = DURATION_UNIT[truth.age_unit]
            raise InputError(
                f"{truth.name} spans {np.ptp(truth.age):g} {unit}, less than the error of a date, "
                f"{error:g} {unit}. Check the table's age_unit, or give a smaller error."
            )
        return error

    def _curve(self, truth: Truth) -> Curve | None:
        given = self.curve or (CALENDAR if truth.age_unit == "Ma" else "intcal20")
        if isinstance(given, str) and given.lower() == CALENDAR:
            return None
        curve = get_curve(given)
        top, base = truth.age[[0, -1]] * YEARS_PER_UNIT[truth.age_unit]
        if top < curve.cal_bp[0] or base > curve.measured[1]:
            raise InputError(
                f"{truth.name} spans {top:,.0f} to {base:,.0f} cal BP, but {curve.name} only "
                f"{curve.cal_bp[0]:,.0f} to {curve.measured[1]:,.0f}. Use the curve 'calendar', "
                "or a shorter core."
            )
        return curve

    def _shifts(self, error: float, rng: np.random.Generator) -> Floats:
        least, most = sorted(self.outlier_shift or [error * size for size in _OUTLIER_SIGMAS])
        chosen = 1 + rng.choice(self.count - 2, self.outliers, replace=False)
        shifts = np.zeros(self.count)
        shifts[chosen] = rng.uniform(least, most, chosen.size) * rng.choice([-1, 1], chosen.size)
        return shifts


def simulate_dates(truth: Truth, count: int = 11, seed: Seed = None, **settings: Any) -> Dates:
    """Dates of a known core, ready for `fit`. `Dating` lists the settings."""
    return Dating(count=count, **settings).draw(truth, seed)
