"""Calibrating radiocarbon dates, each on its own, under a flat prior on calendar age."""

from collections.abc import Sequence
from datetime import date
from functools import cached_property
from numbers import Real
from typing import get_args

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agedepth.errors import InputError
from agedepth.radiocarbon.curve import Curve
from agedepth.radiocarbon.grid import NORMAL, STATISTICS, Batch, lay_out
from agedepth.radiocarbon.wording import describe, ranges_text
from agedepth.units import PRESENT_CE, Calendar, Floats, in_calendar

BACON_T = (3.0, 4.0)
SAMPLING_YEARS = (1500, 2099)
MEETS_END_SIGMAS = 2.0
# A date is open-ended once this share of it is in a projection, or its density at an end of the
# curve is this high against its peak.
NOTABLE_SHARE, NOTABLE_EDGE = 0.002, 0.02
MOST_CELLS = 10**7


class CalibratedDates:
    """Calibrated radiocarbon dates. Arrays have a value a date; ages are in `calendar`.

    Attributes:
        dates: A row a date: `id`, `c14_age`, `error`, `delta_r`, `delta_std` and `curve`.
        curves: Each date's `Curve`.
        calendar: "bp" (cal BP), "ce" (astronomical years, with a year 0) or "b2k".
        probability: What the highest-density ranges hold unless another is asked for.
        median: The medians.
        mean: The means.
        sd: The standard deviations, in years.
        open_older: Whether a date may be older than its curve's end.
        open_younger: Whether it may be younger than the years that its curve has data for.
    """

    def __init__(
        self,
        dates: pd.DataFrame,
        curves: Sequence[Curve],
        student_t: bool | tuple[float, float] = False,
        sampling_year: float | None = None,
        calendar: Calendar = "bp",
        probability: float = 0.954,
    ) -> None:
        if calendar not in get_args(Calendar):
            raise InputError(f"calendar is 'bp', 'ce' or 'b2k', not {calendar!r}.")
        self.dates = dates.assign(curve=[curve.name for curve in curves])
        self.curves = curves
        self.calendar = calendar
        self.probability = _checked_share("probability", probability)
        self._sampling_limit = _sampling_limit(sampling_year)
        self._stops_at_1950 = np.zeros(len(dates), dtype=bool)
        self._batches = self._lay_out(_t_parameters(student_t), sampling_year is None)

        statistics, self._ranges = self._run(0.5, probability)
        self.median = in_calendar(statistics["quantile"], calendar)
        self.mean = in_calendar(statistics["mean"], calendar)
        self.sd = statistics["sd"]
        self.open_older = statistics["old_edge"] > NOTABLE_EDGE
        self.open_younger = self._stops_at_1950 | (statistics["projected"] > NOTABLE_SHARE)
        self.open_younger |= statistics["young_edge"] > NOTABLE_EDGE
        for side in ("open_older", "open_younger"):
            getattr(self, side)[self._ranges.loc[self._ranges[side], "date"]] = True

    def __len__(self) -> int:
        return len(self.dates)

    def __repr__(self) -> str:
        return self.describe(most=10)

    def describe(self, most: int | None = None) -> str:
        """The dates, or the first `most`, with their medians, ranges and cautions, as text."""
        rest = 0 if most is None else max(len(self) - most, 0)
        blocks = describe(self._table.iloc[:most], self._ranges, self.calendar, self.probability)
        return "\n\n".join(blocks + [f"... and {rest:,} more dates"] * bool(rest)) or "No dates"

    def quantile(self, level: float) -> Floats:
        """The value in `calendar` below which each date has `level` of its probability."""
        level = _checked_share("A quantile's level", level)
        statistics, _ = self._run(1 - level if self.calendar == "ce" else level, self.probability)
        return in_calendar(statistics["quantile"], self.calendar)

    def ranges(self, probability: float | None = None) -> pd.DataFrame:
        """The highest-density ranges, a row each, oldest first within a date.

        The columns are `date` (its position), `id`, `older`, `younger`, `probability`, and
        `open_older` and `open_younger`, which mark an end that the curve's data do not bound.
        """
        ranges = self._ranges
        if probability is not None:
            ranges = self._run(0.5, _checked_share("probability", probability))[1]
        return ranges.assign(
            **{end: in_calendar(ranges[end], self.calendar) for end in ("older", "younger")}
        )

    def summary(self) -> pd.DataFrame:
        """A row a date: its input, `median`, `mean`, `sd`, its open ends, and its ranges.

        `older` and `younger` are the outer limits of the ranges; `ranges` lists them as text.
        """
        limits = self.ranges().groupby("date").agg({"older": "first", "younger": "last"})
        return self._table.assign(
            older=limits["older"],
            younger=limits["younger"],
            calendar=self.calendar,
            probability=self.probability,
            ranges=ranges_text(self._ranges, self.calendar),
        )

    def density(self, index: int = 0) -> tuple[Floats, Floats]:
        """Unevenly spaced ages, youngest first, and one date's probability a year at each."""
        cal_bp, density = self._density(index)
        return in_calendar(cal_bp, self.calendar), density

    def distribution(self, index: int = 0, step: float = 1.0) -> pd.Series:
        """One date's probability in cells of `step` years, indexed by their middles."""
        nodes, density = self._density(index)
        if not (nodes[-1] - nodes[0]) / MOST_CELLS < step < np.inf:
            raise InputError(f"step must be above 0 and give under {MOST_CELLS:,} cells.")
        middles = step * np.arange(np.rint(nodes[0] / step), np.rint(nodes[-1] / step) + 1)
        edges = np.append(middles - step / 2, middles[-1] + step / 2).clip(nodes[0], nodes[-1])
        points = np.union1d(nodes, edges)
        heights = np.interp(points, nodes, density)
        below = np.append(0, np.cumsum(np.diff(points) * (heights[1:] + heights[:-1]) / 2))
        ages = pd.Index(in_calendar(middles, self.calendar), name="age")
        return pd.Series(np.diff(np.interp(edges, points, below)), ages, name="probability")

    @cached_property
    def _table(self) -> pd.DataFrame:
        columns = ("median", "mean", "sd", "open_older", "open_younger")
        return self.dates.assign(**{name: getattr(self, name) for name in columns})

    def _density(self, index: int) -> tuple[Floats, Floats]:
        row = range(len(self))[index]
        batch = next(batch for batch in self._batches if row in batch.rows)
        return batch.density(int(np.searchsorted(batch.rows, row)))

    def _lay_out(self, student_t: tuple[float, float], may_stop: bool) -> list[Batch]:
        ages = (self.dates["c14_age"] - self.dates["delta_r"]).to_numpy()
        errors = np.hypot(self.dates["error"], self.dates["delta_std"]).to_numpy()
        codes, curves = pd.factorize(np.array(self.curves, dtype=object))
        batches = []
        for code, curve in enumerate(curves):
            rows = np.flatnonzero(codes == code)
            youngest = max(self._sampling_limit, curve.cal_bp[0])
            if youngest >= curve.cal_bp[-1]:
                raise InputError(f"All of {curve.name} is later than the sampling year.")
            refused = rows[~curve.explains(ages[rows], errors[rows], youngest)]
            labels = [
                f"Date {row.id}" + (", less its offset" if row.delta_r else "")
                for row in self.dates.iloc[refused].itertuples()
            ]
            curve.check(ages[refused], errors[refused], labels, youngest)
            if may_stop and "+" not in curve.name and youngest < curve.measured[0]:
                self._stops_at_1950[rows] = _runs_into_end(curve, ages[rows], errors[rows])
            stops = self._stops_at_1950[rows]
            for among, limit in [(rows[stops], curve.measured[0]), (rows[~stops], youngest)]:
                batches += lay_out(among, ages[among], errors[among], curve, limit, student_t)
        return batches

    def _run(self, level: float, probability: float) -> tuple[dict[str, Floats], pd.DataFrame]:
        """Every date's statistics, and the table of ranges, in cal BP."""
        columns = np.empty((len(STATISTICS), len(self)))
        statistics = dict(zip(STATISTICS, columns, strict=True))
        found = [np.empty((0, 6))]
        for batch in self._batches:
            values, ranges = batch.run(level, probability)
            columns[:, batch.rows] = values.T
            ages = batch.grid[0]
            # The sampling year is a true limit; the other ends of a grid are not.
            young_end = -np.inf if ages[0] == self._sampling_limit else ages[0]
            statistics["young_edge"][batch.rows] *= ages[batch.windows[:, 0]] == young_end
            reaches_old_end = batch.windows.sum(axis=1) == ages.size
            statistics["old_edge"][batch.rows] *= reaches_old_end
            younger, older = ranges[:, 0], ranges[:, 1]
            open_younger = (younger == young_end) | (younger < batch.curve.projected_after)
            owner = np.repeat(batch.rows, values[:, -1].astype(int))
            found.append(np.column_stack([owner, ranges, older == ages[-1], open_younger]))
        rows = np.concatenate(found)
        owner, younger, older, share, open_older, open_younger = rows[
            np.lexsort((-rows[:, 1], rows[:, 0]))
        ].T
        return statistics, pd.DataFrame(
            {
                "date": owner.astype(int),
                "id": self.dates["id"].to_numpy()[owner.astype(int)],
                "older": older,
                "younger": younger,
                "probability": share,
                "open_older": open_older > 0,
                "open_younger": open_younger > 0,
            }
        )


def _runs_into_end(curve: Curve, c14_ages: Floats, errors: Floats) -> NDArray[np.bool_]:
    """Pre-bomb dates that match the published curve where it ends.

    Laboratories and other programs report these up to 1950 with an open end, and so do we.
    """
    end_age, end_error = curve.at(curve.measured[0])
    lowest = curve.c14_age[curve.cal_bp >= curve.measured[0]].min()
    meets_end = np.abs(c14_ages - end_age) < MEETS_END_SIGMAS * np.hypot(errors, end_error)
    return meets_end & (c14_ages > lowest)


def _sampling_limit(sampling_year: float | None) -> float:
    """The end of the sampling year, in cal BP."""
    year = date.today().year if sampling_year is None else sampling_year
    if not (isinstance(year, Real) and SAMPLING_YEARS[0] <= year <= SAMPLING_YEARS[1]):
        raise InputError(
            f"The sampling year is a year CE from {SAMPLING_YEARS[0]} to {SAMPLING_YEARS[1]}, "
            f"not {year!r}."
        )
    return float(PRESENT_CE - np.floor(year) - 1)


def _t_parameters(student_t: bool | tuple[float, float]) -> tuple[float, float]:
    if isinstance(student_t, bool | np.bool_):
        return BACON_T if student_t else NORMAL
    fault = InputError(
        f"student_t is True, False or (t_a, t_b) with 0.5 ≤ t_a ≤ t_b ≤ 1000, not {student_t!r}."
    )
    try:
        t_a, t_b = map(float, student_t)
    except TypeError, ValueError:
        raise fault from None
    if not 0.5 <= t_a <= t_b <= 1000:
        raise fault
    return t_a, t_b


def _checked_share(name: str, share: float) -> float:
    if not (isinstance(share, Real) and 0 < share < 1):
        raise InputError(f"{name} must lie between 0 and 1, such as 0.954, not {share!r}.")
    return float(share)
