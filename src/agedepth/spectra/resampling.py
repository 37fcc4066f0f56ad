"""Moving sorted measurements onto an even grid, and smoothing them there."""

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from agedepth.spectra.record import ROUNDING
from agedepth.units import Floats

# Positions within this share of a step of an even grid were only rounded when written down.
_JITTER = 0.05
# The low-pass filter is flat up to this share of the Nyquist frequency, and zero from there up.
_PASS_BAND = 0.9


def usual_spacing(positions: Floats) -> float:
    """The spacing at or below which half of the record's length is sampled, gaps aside.

    The plain median would follow a short, densely sampled stretch.
    """
    spacings = np.diff(positions)
    neighbours = sliding_window_view(np.pad(spacings, 7, mode="reflect"), 15)
    ordinary = np.sort(spacings[spacings <= 3 * np.quantile(neighbours, 0.75, axis=1)])
    length = np.cumsum(ordinary)
    return float(ordinary[np.searchsorted(length, length[-1] / 2)])


def grid_slots(positions: Floats, spacing: float) -> NDArray[np.intp] | None:
    """Each position's place on an even grid of about this spacing, or None if there is none."""
    strides = np.rint(np.diff(positions) / spacing).astype(np.intp)
    if strides.min() == 0:
        return None
    slots = np.concatenate([[0], np.cumsum(strides)])
    exact = (positions - positions[0]) / (positions[-1] - positions[0]) * slots[-1]
    return slots if np.abs(exact - slots).max() <= _JITTER else None


def unbroken_runs(positions: Floats, max_gap: float) -> list[slice]:
    """The stretches of samples between gaps."""
    breaks = np.flatnonzero(np.diff(positions) > max_gap * (1 + ROUNDING)) + 1
    limits = [0, *breaks, positions.size]
    return list(map(slice, limits[:-1], limits[1:], strict=True))


def bridged(offsets: Floats, values: Floats) -> tuple[NDArray[np.intp], Floats]:
    """One unbroken run that is already on the grid, with lines drawn across its missing points."""
    slots = np.rint(offsets).astype(np.intp)
    filled = np.arange(slots[0], slots[-1] + 1)
    return filled, np.interp(filled, slots, values)


def low_passed(offsets: Floats, values: Floats, cells: int) -> tuple[NDArray[np.intp], Floats]:
    """One unbroken run at whole-numbered offsets, without the cycles too short for that grid.

    The line through the samples is averaged over fine cells, so every sample counts by the length
    it stands for. A cosine transform then filters the run as if mirrored at its ends, which keeps
    the other side of a gap out of it.

    Args:
        offsets: Positions of two or more samples, in steps from the grid's start.
        values: The samples.
        cells: Fine cells in a step.
    """
    slack = ROUNDING * cells
    nodes = np.arange(
        np.ceil(offsets[0] * cells - slack), np.floor(offsets[-1] * cells + slack) + 1
    ).astype(np.intp)
    kept = nodes % cells == 0
    if not kept.any():
        return nodes[kept], values[:0]
    edges = np.clip((np.append(nodes, nodes[-1] + 1) - 0.5) / cells, offsets[0], offsets[-1])
    level = values.mean()
    averages = np.diff(_area_up_to(edges, offsets, values - level)) / np.diff(edges)
    share_of_nyquist = np.arange(nodes.size) * cells / nodes.size
    gain = np.sin(np.pi / 2 * np.clip((1 - share_of_nyquist) / (1 - _PASS_BAND), 0, 1)) ** 2
    smooth = scipy.fft.idct(scipy.fft.dct(averages) * gain)
    return nodes[kept] // cells, smooth[kept] + level


def _area_up_to(limits: Floats, offsets: Floats, values: Floats) -> Floats:
    areas = np.concatenate([[0], np.cumsum(np.diff(offsets) * (values[1:] + values[:-1]) / 2)])
    before = np.searchsorted(offsets, limits, side="right") - 1
    heights = (values[before] + np.interp(limits, offsets, values)) / 2
    return areas[before] + (limits - offsets[before]) * heights


def slow_trend(values: Floats, frequency: float) -> Floats:
    """A local straight-line fit that holds 1% of a cycle of this frequency (cycles a step).

    Gaps (NaN) carry no weight, and are NaN in the result.
    """
    width = np.sqrt(np.log(100) / 2) / (np.pi * frequency)
    reach = min(int(np.ceil(5 * width)), values.size)
    lags = np.arange(-reach, reach + 1) / min(width, values.size)
    kernel = np.exp(-0.5 * (np.arange(-reach, reach + 1) / width) ** 2)
    measured = ~np.isnan(values)

    def moment(series: Floats, order: int) -> Floats:
        return scipy.signal.fftconvolve(series, kernel * lags**order, mode="same")[measured]

    count, offset, spread = (moment(measured.astype(float), order) for order in range(3))
    total, tilt = (moment(np.nan_to_num(values), order) for order in range(2))
    spread += 1e-9 * count  # A lone point fixes no slope.
    trend = np.full(values.size, np.nan)
    trend[measured] = (spread * total - offset * tilt) / (spread * count - offset**2)
    return trend
