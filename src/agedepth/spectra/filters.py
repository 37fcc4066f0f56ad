"""The Taner band-pass filter and the Hilbert envelope."""

from __future__ import annotations

from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np
import scipy

from agedepth.errors import InputError
from agedepth.spectra.arrays import require_positive, table
from agedepth.spectra.record import ROUNDING, Record
from agedepth.units import Floats

if TYPE_CHECKING:
    import pandas as pd


@dataclass(frozen=True, eq=False)
class Envelope:
    """A narrow-band record as `amplitude * cos(phase)` about its mean. Both are NaN in gaps.

    Attributes:
        position: The record's positions.
        amplitude: In the unit of the values.
        phase: In radians, from -π to π, increasing with position.
    """

    position: Floats
    amplitude: Floats
    phase: Floats

    def to_frame(self) -> pd.DataFrame:
        """A row for each position."""
        return table(position=self.position, amplitude=self.amplitude, phase=self.phase)


def band_pass(record: Record, low: float, high: float, *, roll: float = 1e3) -> Record:
    """Keep one band of frequencies, and the mean, with a Taner filter. Gaps stay empty.

    Args:
        record: The record.
        low: The band's lower edge, in cycles per unit of position. The gain there is 1/e.
        high: Its upper edge.
        roll: The steepness of the edges. By the filter's definition, its effect depends on the
            unit of position.
    """
    require_positive(roll=roll)
    if not 0 <= low < high <= record.nyquist * (1 + ROUNDING):
        raise InputError(
            f"The band {low:g} to {high:g} must run upwards, between 0 and the Nyquist "
            f"frequency, {record.nyquist:g}."
        )
    length = 2 * len(record)
    if high - low < 1 / (length * record.step):
        raise InputError(
            f"The band {low:g} to {high:g} is narrower than this record resolves. "
            f"Make it at least {1 / (length * record.step):.3g} wide."
        )
    gain = taner_gain(scipy.fft.rfftfreq(length, record.step), low, high, roll)
    passed = scipy.fft.irfft(scipy.fft.rfft(record.anomalies(), length) * gain)[: len(record)]
    return replace(
        record,
        values=np.where(record.gaps, np.nan, passed + np.nanmean(record.values)),
        description=f"{record.description} Kept frequencies from {low:g} to {high:g}.".strip(),
    )


def envelope(record: Record) -> Envelope:
    """The amplitude and phase of a band-passed record, by the Hilbert transform."""
    anomalies = record.anomalies()
    analytic = np.where(record.gaps, np.nan, anomalies + 1j * quadrature(anomalies))
    return Envelope(record.positions, np.abs(analytic), np.angle(analytic))


def taner_gain(frequency: Floats, low: float, high: float, roll: float) -> Floats:
    """The filter's gain at each frequency, scaled to a maximum of 1."""
    width = high - low
    exponent = np.log1p(roll * np.log(10) / (10 * np.log(2))) / np.log1p(1 / (np.pi * width))
    with np.errstate(over="ignore"):  # Far outside the band, infinity gives the right gain of 0.
        gain = np.exp(-(np.abs((2 * frequency - low - high) / width) ** exponent))
    return gain / gain.max()


def quadrature(anomalies: Floats) -> Floats:
    """The Hilbert transform, padded twofold. Real transforms take half the time of complex ones."""
    shifted = -1j * scipy.fft.rfft(anomalies, 2 * anomalies.size)
    return scipy.fft.irfft(shifted)[: anomalies.size]
