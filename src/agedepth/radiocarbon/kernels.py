"""The numeric core of calibration. A density is linear between the nodes of an uneven grid."""

import math

import numpy as np
from numba import njit
from numpy.typing import NDArray

from agedepth.units import Floats

PROBABILITY_TOLERANCE = 1e-6
MOST_ITERATIONS = 60


@njit(cache=True, nogil=True, error_model="numpy")
def fill_density(
    grid: Floats, start: int, value: float, error: float, t_a: float, t_b: float, density: Floats
) -> None:
    """One date's calibrated density, from node `start` on, for as many nodes as `density` holds.

    The rows of `grid` are cal BP, the curve's F14C and its variance. A `t_a` of 0 means normal.
    """
    ages, curve, curve_variance = grid[0, start:], grid[1, start:], grid[2, start:]
    for i in range(density.size):
        precision = 1 / (error * error + curve_variance[i])
        misfit = 0.5 * (value - curve[i]) ** 2 * precision
        log_kernel = -(t_a + 0.5) * math.log1p(misfit / t_b) if t_a else -misfit
        density[i] = math.sqrt(precision) * math.exp(log_kernel)
    total = 0.0
    for i in range(1, density.size):
        total += (density[i - 1] + density[i]) * (ages[i] - ages[i - 1])
    scale = 2 / total
    for i in range(density.size):
        density[i] *= scale


@njit(cache=True, nogil=True, error_model="numpy")
def _describe(ages: Floats, density: Floats, level: float, divide: float, out: Floats) -> float:
    """Write the quantile at `level`, mean, sd and share younger than `divide`; return the peak."""
    below = first = second = younger = peak = 0.0
    quantile = ages[0]
    for i in range(1, density.size):
        left, right, width = density[i - 1], density[i], ages[i] - ages[i - 1]
        mass = 0.5 * (left + right) * width
        if below < level <= below + mass:
            rest = level - below
            root = math.sqrt(max(left * left + 2 * (right - left) * rest / width, 0.0))
            quantile = ages[i - 1] + 2 * rest / (left + root)
        below += mass
        if ages[i] <= divide:
            younger = below
        near, far = ages[i - 1] - ages[0], ages[i] - ages[0]
        first += width * (left * near + right * far)
        second += width * (left * near * near + right * far * far)
        peak = max(peak, max(left, right))
    out[0] = quantile
    out[1] = ages[0] + first / 2
    out[2] = math.sqrt(max(second / 2 - first * first / 4, 0.0))
    out[3] = younger
    return peak


@njit(cache=True, nogil=True, error_model="numpy")
def _runs_above(ages: Floats, density: Floats, height: float, runs: Floats) -> tuple[int, float]:
    """Write each stretch above `height` as (younger, older, mass); return their count and mass."""
    count, total, mass, younger = 0, 0.0, 0.0, ages[0]
    last = density.size - 1
    for i in range(1, density.size):
        left, right = density[i - 1], density[i]
        if left < height and right < height:
            continue
        begin, end = ages[i - 1], ages[i]
        ends_here = right < height
        if left < height:
            younger = begin = begin + (end - begin) * (height - left) / (right - left)
            left = height
        elif ends_here:
            end = begin + (end - begin) * (height - left) / (right - left)
            right = height
        mass += 0.5 * (left + right) * (end - begin)
        if ends_here or i == last:
            runs[count, 0], runs[count, 1], runs[count, 2] = younger, end, mass
            count, total, mass = count + 1, total + mass, 0.0
    return count, total


@njit(cache=True, nogil=True, error_model="numpy")
def calibrate_dates(
    grid: Floats,
    windows: NDArray[np.int64],
    dates: Floats,
    t_a: float,
    t_b: float,
    level: float,
    divide: float,
    probability: float,
    density: Floats,
    statistics: Floats,
    runs: Floats,
) -> int:
    """Calibrate dates until they or the rows of `runs` run out; return how many were done.

    `windows` holds each date's first node and its count of nodes, and `dates` its F14C and error.
    A row of `statistics` gets what `_describe` writes, the density at the window's two ends
    relative to the peak, and the count of highest-density ranges written to `runs`.
    """
    used = 0
    for date in range(dates.shape[0]):
        start, size = windows[date, 0], windows[date, 1]
        if used + size > runs.shape[0]:
            return date
        ages, own, out = grid[0, start:], density[:size], statistics[date]
        fill_density(grid, start, dates[date, 0], dates[date, 1], t_a, t_b, own)
        peak = _describe(ages, own, level, divide, out)

        # The Illinois method on the mass above a height, which is nearly linear in that height.
        low, high, excess_low, excess_high = 0.0, peak, 1 - probability, -probability
        count, was_low = 0, False
        for iteration in range(MOST_ITERATIONS + 1):
            height = low + (high - low) * excess_low / (excess_low - excess_high)
            if iteration == MOST_ITERATIONS:
                height = low  # A flat stretch straddles the target: take it whole.
            count, mass = _runs_above(ages, own, height, runs[used:])
            excess = mass - probability
            if abs(excess) < PROBABILITY_TOLERANCE:
                break
            if excess > 0:
                low, excess_low = height, excess
                excess_high *= 0.5 if was_low else 1.0
            else:
                high, excess_high = height, excess
                excess_low *= 1.0 if was_low else 0.5
            was_low = excess > 0
        out[4], out[5], out[6] = own[0] / peak, own[size - 1] / peak, count
        used += count
    return dates.shape[0]
