"""From raw measurements to an evenly spaced record."""

import numpy as np
from numpy.typing import ArrayLike
from pydantic import PositiveFloat, model_validator

from agedepth.errors import InputError
from agedepth.settings import Settings
from agedepth.spectra import resampling
from agedepth.spectra.arrays import as_column
from agedepth.spectra.record import MIN_POINTS, ROUNDING, Record, detrended
from agedepth.units import Floats

MAX_POINTS = 2_000_000
# The fewest that keep a cycle, and the width of its peak, in the flat part of the filter. More
# would fit the AR(1) background to frequencies beyond all targets, where smooth records lack power.
_POINTS_PER_CYCLE = 2.5


class Preparation(Settings):
    """How measurements become an evenly spaced record. Lengths are in the unit of the positions.

    Attributes:
        step: The new spacing. By default the usual spacing of the samples.
        highest_frequency: The highest that matters, in cycles per unit of position: the highest
            target over the lowest rate. Without a `step`, an oversampled record is thinned as
            far as leaves 2.5 points in such a cycle.
        max_gap: The widest space between samples that is bridged by a line. By default three
            usual spacings or one and a half steps, whichever is more.
        detrend: Whether to remove the trend. Otherwise the mean is kept too.
        lowest_frequency: The lowest that matters. With it the trend is a smooth curve that takes
            1% of such a cycle, and most of any that is five times longer. Otherwise it is a line.
    """

    step: PositiveFloat | None = None
    highest_frequency: PositiveFloat | None = None
    max_gap: PositiveFloat | None = None
    detrend: bool = True
    lowest_frequency: PositiveFloat | None = None

    @model_validator(mode="after")
    def _check_trend(self) -> Preparation:
        if self.lowest_frequency and not self.detrend:
            raise ValueError("'lowest_frequency' shapes the trend, so it needs detrend = true")
        return self

    def scaled(self, factor: float) -> Preparation:
        """The same settings for positions that are multiplied by `factor`."""
        powers = {"step": 1, "max_gap": 1, "highest_frequency": -1, "lowest_frequency": -1}
        given = self.model_dump(include=set(powers), exclude_none=True)
        return self.model_copy(update={k: v * factor ** powers[k] for k, v in given.items()})


def prepare_record(
    positions: ArrayLike,
    values: ArrayLike,
    settings: Preparation | None = None,
    *,
    unit: str = "m",
) -> Record:
    """Sort, resample and detrend measurements, without aliasing and without filling gaps.

    Args:
        positions: In any order. Values at a repeated position are averaged.
        values: The proxy. Rows in which either is NaN are left out.
        settings: Changes to the defaults.
        unit: The unit of the positions, used only in the description.

    Returns:
        The record, whose `description` says what was done.
    """
    settings = settings or Preparation()
    positions, values, tidied = _tidy(positions, values)
    even, step, spacing, resampled = _even_out(positions, values, settings, unit)
    record = Record(even, step)  # Refuses too few points before a trend is fitted to them.
    even, trend_removed = _remove_trend(record, settings, unit)
    sentences = [", ".join(clauses) for clauses in (tidied, resampled, trend_removed) if clauses]
    description = " ".join(f"{sentence[0].upper()}{sentence[1:]}." for sentence in sentences)
    return Record(even, step, float(positions[0]), description, spacing)


def _tidy(positions: ArrayLike, values: ArrayLike) -> tuple[Floats, Floats, list[str]]:
    positions, values = as_column(positions, "positions"), as_column(values, "values")
    if positions.size != values.size:
        raise InputError(
            f"There are {positions.size} positions and {values.size} values. Give them in pairs."
        )
    infinite = np.flatnonzero(np.isinf(positions) | np.isinf(values))
    if infinite.size:
        raise InputError(
            f"Row {infinite[0] + 1} of the record is infinite. Correct it or leave it empty."
        )
    complete = ~(np.isnan(positions) | np.isnan(values))
    distinct, group, counts = np.unique(
        positions[complete], return_inverse=True, return_counts=True
    )
    if distinct.size < MIN_POINTS:
        raise InputError(
            f"The record has values at {distinct.size} positions, and needs {MIN_POINTS}. "
            "Check that the right columns were given."
        )
    if np.ptp(values[complete]) == 0:
        raise InputError("All the record's values are the same. Check the column.")
    clauses = []
    if not complete.all():
        clauses.append(f"left out {_count(np.count_nonzero(~complete), 'incomplete row')}")
    if (np.diff(positions[complete]) < 0).any():
        clauses.append("sorted by position")
    if counts.max() > 1:
        clauses.append(
            f"averaged the values at {_count(np.count_nonzero(counts > 1), 'repeated position')}"
        )
    return distinct, np.bincount(group, values[complete]) / counts, clauses


def _even_out(
    positions: Floats, values: Floats, settings: Preparation, unit: str
) -> tuple[Floats, float, float, list[str]]:
    """The values on an even grid, its step, the samples' usual spacing and what was done."""
    span = float(positions[-1] - positions[0])
    spacing = resampling.usual_spacing(positions)
    _require_size(span, _choose_step(spacing, settings), unit)
    slots = resampling.grid_slots(positions, spacing)
    if slots is not None:
        spacing = span / int(slots[-1])
    step = _choose_step(spacing, settings)
    max_gap = settings.max_gap or max(3 * spacing, 1.5 * step)
    # Rounded positions move onto their grid, so that no sample is blended with its neighbour.
    distances = positions - positions[0] if slots is None else slots.astype(float) * spacing
    runs = resampling.unbroken_runs(distances, max_gap)
    even = np.full(int(span / step + ROUNDING) + 1, np.nan)
    on_grid = slots is not None and step == spacing
    cells = int(np.clip(2 * np.ceil(step / spacing), 8, 8 * MAX_POINTS // even.size))

    # Lone samples are left out: a comb of them would repeat slow cycles at high frequencies.
    used = 0
    for run in (run for run in runs if run.stop - run.start > 1):
        offsets = distances[run] / step
        filled, resampled = (
            resampling.bridged(offsets, values[run])
            if on_grid
            else resampling.low_passed(offsets, values[run], cells)
        )
        even[filled] = resampled
        used += offsets.size if filled.size else 0

    if on_grid:
        clauses = [f"kept {used:,} samples at their even step of {step:.4g} {unit}"]
        if added := np.count_nonzero(~np.isnan(even)) - used:
            clauses.append(f"interpolated {_count(added, 'missing point')}")
    else:
        finer = " (finer than the samples can support)" if step < spacing else ""
        clauses = [
            f"low-pass filtered {used:,} samples, usually {spacing:.4g} {unit} apart, "
            f"onto {even.size:,} points at a step of {step:.4g} {unit}{finer}"
        ]
    if used < values.size:
        clauses.append(f"left out {_count(values.size - used, 'isolated sample')}")
    if len(runs) > 1:
        clauses.append(
            f"left {_count(len(runs) - 1, 'gap')} wider than {max_gap:.4g} {unit} empty "
            f"({100 * np.isnan(even).mean():.3g}% of the record)"
        )
    return even, step, spacing, clauses


def _choose_step(spacing: float, settings: Preparation) -> float:
    if settings.step:
        return spacing if abs(settings.step / spacing - 1) < ROUNDING else settings.step
    if settings.highest_frequency:
        widest = 1 / (_POINTS_PER_CYCLE * settings.highest_frequency)
        return spacing * max(1, int(widest / spacing + ROUNDING))
    return spacing


def _require_size(span: float, step: float, unit: str) -> None:
    if span / step > MAX_POINTS:
        raise InputError(
            f"A step of {step:.4g} {unit} over {span:.4g} {unit} makes more than {MAX_POINTS:,} "
            "points. Look for a mistyped position, or set a larger 'step'."
        )


def _remove_trend(record: Record, settings: Preparation, unit: str) -> tuple[Floats, list[str]]:
    if not settings.detrend:
        return record.values, []
    residuals = np.where(record.gaps, np.nan, detrended(record.values))
    if np.nanmax(np.abs(residuals)) <= 1e-12 * np.nanmax(np.abs(record.values)):
        raise InputError("The record is a straight line, with no cycles in it. Check the column.")
    trend = "a linear trend"
    if lowest := settings.lowest_frequency:
        if lowest >= record.nyquist:
            raise InputError(
                f"'lowest_frequency' must be below the Nyquist frequency, {record.nyquist:.4g} "
                f"cycles/{unit}, not {lowest:g}."
            )
        residuals -= resampling.slow_trend(residuals, lowest * record.step)
        trend = f"a smooth trend slower than {lowest:.4g} cycles/{unit}"
    share = max(0.0, 1 - np.nanvar(residuals) / np.nanvar(record.values))
    return residuals, [f"removed {trend} ({share:.1%} of the variance)"]


def _count(number: int | np.integer, thing: str) -> str:
    return f"{number:,} {thing}{'' if number == 1 else 's'}"
