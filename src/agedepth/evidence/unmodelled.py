"""What each date says of its age on its own, with normal errors."""

from functools import cached_property

import numpy as np

from agedepth.evidence.dates import CALENDAR, Dates
from agedepth.radiocarbon.calibration import CalibratedDates
from agedepth.units import YEARS_PER_UNIT, Floats

_SIGMAS = np.linspace(-4, 4, 81)


class Unmodelled:
    """The dates' own distributions, in their unit. Radiocarbon is as in `calibrate`."""

    def __init__(self, dates: Dates, coring_year: float | None) -> None:
        self._dates = dates
        self._coring_year = coring_year
        self._years = YEARS_PER_UNIT[dates.age_unit]
        self._centre = dates.column("age") - dates.column("delta_r")
        self._error = np.hypot(dates.column("error"), dates.column("delta_std"))
        calibrated = (dates.table["curve"] != CALENDAR).to_numpy(copy=True)
        for row in np.flatnonzero(calibrated & dates.has("limit")):
            # An infinite age may lie past its curve's end, where only decay gives it a place.
            curve, age = dates.curves[dates.table["curve"][row]], self._centre[row] * self._years
            if age > curve.c14_age.max():
                young, old = np.divide(curve.window([age], [0.0], 1.0), self._years).ravel()
                self._centre[row], self._error[row] = (young + old) / 2, (old - young) / 2
                calibrated[row] = False
        self._radiocarbon = np.flatnonzero(calibrated)

    def quantile(self, level: float) -> Floats:
        """Each date's age below which it has `level` of its probability."""
        from scipy.special import ndtri

        ages = self._centre + ndtri(level) * self._error
        if self._radiocarbon.size:
            ages[self._radiocarbon] = self._calibrated.quantile(level) / self._years
        for row, analyses in self._dates.analyses.items():
            ages[row] = analyses.quantile(level)
        return ages

    def density(self, index: int) -> tuple[Floats, Floats]:
        """Ascending ages and one date's density at each, scaled to a peak of 1."""
        if index in self._dates.analyses:
            ages, density = self._dates.analyses[index].curve
            return ages, density / density.max()
        if index not in self._radiocarbon:
            return self._centre[index] + self._error[index] * _SIGMAS, np.exp(-(_SIGMAS**2) / 2)
        ages, density = self._calibrated.density(int(np.searchsorted(self._radiocarbon, index)))
        return ages / self._years, density / density.max()

    @cached_property
    def _calibrated(self) -> CalibratedDates:
        rows = self._dates.table.iloc[self._radiocarbon].reset_index(drop=True)
        in_years = rows[["age", "error", "delta_r", "delta_std"]] * self._years
        return CalibratedDates(
            in_years.rename(columns={"age": "c14_age"}).assign(id=rows["id"]),
            [self._dates.curves[name] for name in rows["curve"]],
            sampling_year=self._coring_year,
        )
