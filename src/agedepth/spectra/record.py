"""An evenly spaced record that may have gaps."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agedepth.errors import InputError
from agedepth.spectra.arrays import Mask, as_column, require_positive, table
from agedepth.units import Floats

if TYPE_CHECKING:
    import pandas as pd

MIN_POINTS = 8
# A point this close to a limit, in steps, is on it: 0.15 / 0.05 is not exactly 3.
ROUNDING = 1e-6


@dataclass(frozen=True, eq=False)
class Record:
    """Values at evenly spaced positions, usually made by `prepare_record`.

    Attributes:
        values: One for each position. NaN marks a gap, so that it cannot pass for a measurement.
        step: The spacing, in any unit of depth or time. Frequencies are in cycles per that unit.
        start: The first position.
        description: What was done to the measurements, in words.
        sample_spacing: The usual spacing of the measurements, if they were resampled.
    """

    values: Floats
    step: float
    start: float = 0.0
    description: str = ""
    sample_spacing: float | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "values", as_column(self.values, "record's values"))
        require_positive(step=self.step)
        if np.isinf(self.values).any() or not np.isfinite(self.start):
            raise InputError("A record's start and values must be finite. Mark a gap with NaN.")
        if self.measured < MIN_POINTS:
            raise InputError(
                f"The record has {self.measured} points outside gaps, and needs {MIN_POINTS}. "
                "Use a longer stretch or a smaller step."
            )

    def __len__(self) -> int:
        return self.values.size

    @property
    def positions(self) -> Floats:
        """The position of each value."""
        return self.start + self.step * np.arange(len(self), dtype=float)

    @property
    def gaps(self) -> Mask:
        """True at each point that lies in a gap."""
        return np.isnan(self.values)

    @property
    def measured(self) -> int:
        """The number of points outside gaps."""
        return int(np.count_nonzero(~self.gaps))

    @property
    def nyquist(self) -> float:
        """The highest frequency that the step can hold."""
        return 0.5 / self.step

    def anomalies(self) -> Floats:
        """The values less their mean, and zero in gaps: what a Fourier transform should see."""
        if np.nanmin(self.values) == np.nanmax(self.values):
            raise InputError("The record is constant, so it has no spectrum. Check the column.")
        return centred(self.values)

    def between(self, top: float, base: float) -> Record:
        """The stretch from one position to another, both included."""
        first = int(np.searchsorted(self.positions, top - ROUNDING * self.step))
        stop = int(np.searchsorted(self.positions, base + ROUNDING * self.step))
        return replace(self, values=self.values[first:stop], start=self.start + first * self.step)

    def scaled(self, factor: float) -> Record:
        """The same record with its positions in another unit: multiplied by `factor`."""
        spacing = self.sample_spacing and self.sample_spacing * factor
        return replace(
            self, step=self.step * factor, start=self.start * factor, sample_spacing=spacing
        )

    def measured_inside(
        self, tops: ArrayLike, bases: ArrayLike
    ) -> tuple[NDArray[np.intp], NDArray[np.intp]]:
        """Bounds of the slices of the points outside gaps that lie strictly between limits."""
        positions = self.positions[~self.gaps]
        first = np.searchsorted(positions, np.add(tops, ROUNDING * self.step))
        stop = np.searchsorted(positions, np.subtract(bases, ROUNDING * self.step))
        return first, np.maximum(first, stop)

    def to_frame(self) -> pd.DataFrame:
        """A table of `position` and `value`, which is empty in gaps."""
        return table(position=self.positions, value=self.values)


def centred(values: Floats) -> Floats:
    """Each row less its mean, with zero in place of NaN."""
    gaps = np.isnan(values)
    means = values.mean(axis=-1, keepdims=True, where=~gaps)
    return np.where(gaps, 0.0, values - means)


def detrended(values: Floats) -> Floats:
    """Each row less its least-squares line, with zero in place of NaN."""
    anomalies = centred(values)
    offsets = centred(np.where(np.isnan(values), np.nan, np.arange(values.shape[-1])))
    slopes = np.vecdot(offsets, anomalies) / np.vecdot(offsets, offsets)
    return anomalies - slopes[..., None] * offsets
