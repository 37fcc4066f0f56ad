"""`calibrate`, and its result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from agedepth.radiocarbon import CurveLike
from agedepth.radiocarbon.calibration import CalibratedDates
from agedepth.radiocarbon.measurements import Quantity, curves_for, tabulate
from agedepth.units import Calendar

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class Calibration(CalibratedDates):
    """Calibrated radiocarbon dates, as `calibrate` returns them."""

    def plot(self, index: int | None = None, ax: Axes | None = None) -> Figure:
        """One date against its curve, or several dates one above another.

        Args:
            index: The position of the one date to draw. By default, all are drawn.
            ax: Axes to draw on. By default, those of a new figure.
        """
        from agedepth.plots.calibration import plot_date, plot_dates

        if index is None and len(self) != 1:
            return plot_dates(self, ax)
        return plot_date(self, index or 0, ax)


def calibrate(
    ages: ArrayLike,
    errors: ArrayLike,
    curve: CurveLike | Sequence[CurveLike] = "intcal20",
    *,
    postbomb: CurveLike | int | None = None,
    delta_r: ArrayLike = 0.0,
    delta_std: ArrayLike = 0.0,
    quantity: Quantity = "age",
    student_t: bool | tuple[float, float] = False,
    sampling_year: float | None = None,
    calendar: Calendar = "bp",
    probability: float = 0.954,
    ids: Sequence[str] | None = None,
) -> Calibration:
    """Calibrate radiocarbon dates, each on its own.

    `errors`, `curve`, `delta_r` and `delta_std` take one value for all dates, or one for each.

    Args:
        ages: Radiocarbon ages in 14C yr BP, or F14C or pMC if `quantity` says so.
        errors: Their errors (1 sigma), in the same unit.
        curve: Anything that `get_curve` takes, such as "marine20" or "intcal20+nh1".
        postbomb: The post-bomb zone or curve. By default, the hemisphere's zones pooled.
        delta_r: The reservoir offset, in 14C years.
        delta_std: Its error (1 sigma).
        quantity: What `ages` holds: "age", "f14c" or "pmc".
        student_t: True for Bacon's heavy-tailed errors (t_a 3, t_b 4), or your own (t_a, t_b).
        sampling_year: The year CE of collection; no age is later. By default, this year.
        calendar: That of the results: "bp" (cal BP), "ce" (astronomical years) or "b2k".
        probability: What the highest-density ranges hold.
        ids: The dates' names. By default they are numbered from 1.

    Raises:
        InputError: A value cannot be used, or a date lies beyond its curve.

    Examples:
        >>> calibrate([2450, 9600], [30, 50]).median.round(-1)
        array([ 2520., 10940.])
    """
    dates = tabulate(ages, errors, delta_r, delta_std, quantity, ids)
    curves = curves_for(curve, postbomb, len(dates))
    return Calibration(dates, curves, student_t, sampling_year, calendar, probability)
