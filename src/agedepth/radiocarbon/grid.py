"""Dates that share a curve and a grid of calendar ages, ready for the kernels."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from agedepth.radiocarbon.conversions import age_to_f14c
from agedepth.radiocarbon.curve import Curve, outermost_overlap
from agedepth.radiocarbon.kernels import calibrate_dates, fill_density
from agedepth.units import Floats

STEPS_PER_SIGMA = 8
NEGLIGIBLE_DENSITY = 1e-7
RANGES_PER_CALL = 50_000
NORMAL = (0.0, 0.0)
STATISTICS = ("quantile", "mean", "sd", "projected", "young_edge", "old_edge", "ranges")


@dataclass(frozen=True, eq=False)
class Batch:
    """Dates on one grid.

    Attributes:
        rows: The dates' positions among all that were given.
        curve: Their curve.
        grid: Rows of cal BP, the curve's F14C and its variance.
        windows: For each date, the first node where it has density and the count of such nodes.
        dates: For each date, F14C and its error.
        student_t: The errors' `t_a` and `t_b`, or `NORMAL`.
    """

    rows: NDArray[np.int64]
    curve: Curve
    grid: Floats
    windows: NDArray[np.int64]
    dates: Floats
    student_t: tuple[float, float]

    def run(self, level: float, probability: float) -> tuple[Floats, Floats]:
        """Each date's `STATISTICS`, and its ranges in turn as (younger, older, probability)."""
        nodes = self.grid.shape[1]
        statistics = np.empty((self.rows.size, len(STATISTICS)))
        density, runs = np.empty(nodes), np.empty((nodes + RANGES_PER_CALL, 3))
        settings = (*self.student_t, float(level), self.curve.projected_after, float(probability))
        ranges, done = [], 0
        while done < self.rows.size:
            rest = slice(done, None)
            inputs = (self.grid, self.windows[rest], self.dates[rest], *settings)
            done += calibrate_dates(*inputs, density, statistics[rest], runs)
            ranges.append(runs[: int(statistics[rest.start : done, -1].sum())].copy())
        return statistics, np.concatenate(ranges)

    def density(self, position: int) -> tuple[Floats, Floats]:
        """The nodes (cal BP) of one date's window, and its density a year at each."""
        start, size = self.windows[position]
        value, error = self.dates[position]
        density = np.empty(size)
        fill_density(self.grid, start, value, error, *self.student_t, density)
        return self.grid[0, start : start + size].copy(), density


def lay_out(
    rows: NDArray[np.int64],
    c14_ages: Floats,
    errors: Floats,
    curve: Curve,
    youngest: float,
    student_t: tuple[float, float],
) -> list[Batch]:
    """Put dates on grids that suit their errors, so no date's result depends on the others."""
    error_class = np.floor(np.log2(np.maximum(errors, 1e-3)))  # An error may be 0.
    sigmas = _sigmas_to_negligible(*student_t)
    batches = []
    for exponent in np.unique(error_class):
        among = error_class == exponent
        ages = _calendar_grid(curve, youngest, 2.0**exponent)
        f14c, f14c_error = age_to_f14c(*curve.at(ages))
        values, value_errors = age_to_f14c(c14_ages[among], errors[among])
        first, last = outermost_overlap(
            np.arange(ages.size, dtype=float),
            -f14c,
            sigmas * f14c_error,
            -values,
            sigmas * value_errors,
        )
        start = np.minimum(np.floor(first), ages.size - 2)
        windows = np.column_stack([start, np.maximum(np.ceil(last) - start + 1, 2)])
        grid = np.array([ages, f14c, f14c_error**2])
        dates = np.column_stack([values, value_errors])
        batches.append(Batch(rows[among], curve, grid, windows.astype(np.int64), dates, student_t))
    return batches


def _calendar_grid(curve: Curve, youngest: float, date_error: float) -> Floats:
    """The curve's nodes, with more wherever it moves fast against the errors."""
    nodes = np.append(youngest, curve.cal_bp[curve.cal_bp > youngest])
    c14_age, error = curve.at(nodes)
    sigma = np.hypot(np.minimum(error[:-1], error[1:]), date_error)
    movement = np.maximum(np.abs(np.diff(c14_age)), np.abs(np.diff(error)))
    steps = np.maximum(np.ceil(STEPS_PER_SIGMA * movement / sigma), 1)
    node_positions = np.append(0, np.cumsum(steps))
    return np.interp(np.arange(node_positions[-1] + 1), node_positions, nodes)


def _sigmas_to_negligible(t_a: float, t_b: float) -> float:
    depth = -np.log(NEGLIGIBLE_DENSITY)
    return float(np.sqrt(2 * (t_b * np.expm1(depth / (t_a + 0.5)) if t_a else depth)))
