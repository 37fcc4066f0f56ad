"""Evolutive harmonic analysis: a multitaper spectrum in a window that slides along the record."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
import scipy
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from agedepth.errors import InputError
from agedepth.spectra.arrays import Mask, batches, require_positive, table
from agedepth.spectra.record import ROUNDING, Record, detrended
from agedepth.spectra.tapers import slepian_tapers, taper_count
from agedepth.units import Floats

if TYPE_CHECKING:
    import pandas as pd

MAX_CELLS = 30_000_000
_MAX_GAP_SHARE = 0.3


@dataclass(frozen=True, eq=False)
class EvolutiveSpectrum:
    """Spectra with the axes (position, frequency). Windows that are over 30% gaps are NaN.

    Attributes:
        position: The centre of each window.
        frequency: In cycles per unit of position.
        power: The adaptively weighted power.
        amplitude: Of the sinusoid that fits best.
        harmonic_confidence: The F-test's confidence that the sinusoid is there, from 0 to 1.
        window: The length of the window.
    """

    position: Floats
    frequency: Floats
    power: Floats
    amplitude: Floats
    harmonic_confidence: Floats
    window: float

    def to_frame(self) -> pd.DataFrame:
        """A row for each position and frequency."""
        return table(
            position=np.repeat(self.position, self.frequency.size),
            frequency=np.tile(self.frequency, self.position.size),
            power=self.power.ravel(),
            amplitude=self.amplitude.ravel(),
            harmonic_confidence=self.harmonic_confidence.ravel(),
        )


def evolutive_spectrum(
    record: Record,
    *,
    window: float | None = None,
    step: float | None = None,
    time_bandwidth: float = 2,
    highest_frequency: float | None = None,
) -> EvolutiveSpectrum:
    """Follow the spectrum along a record. Each window has its own mean and trend removed.

    Args:
        record: The record.
        window: Its length, in the unit of position. By default 100 of the record's steps, or half
            of a record too short for that.
        step: How far the window moves, rounded down to whole steps of the record. By default a
            tenth of the window.
        time_bandwidth: Half the width over which power is smoothed, in cycles per window.
        highest_frequency: Leave out those above it, which saves time and memory.
    """
    if window is None:
        window = record.step * (100 if len(record) > 100 else len(record) // 2)
    step = window / 10 if step is None else step
    highest = record.nyquist if highest_frequency is None else highest_frequency
    require_positive(window=window, step=step, highest_frequency=highest)
    points = int(window / record.step + ROUNDING) + 1
    if points > len(record):
        raise InputError(
            f"A window of {window:g} is longer than the record, "
            f"{record.step * (len(record) - 1):g}. Use a shorter 'window'."
        )
    count = taper_count(time_bandwidth, None, points)
    stride = max(1, int(step / record.step + ROUNDING))
    windows = sliding_window_view(record.values, points)[::stride]
    length = 2 << (points - 1).bit_length()
    frequency = scipy.fft.rfftfreq(length, record.step)
    frequency = frequency[frequency <= highest * (1 + ROUNDING)]
    if len(windows) * frequency.size > MAX_CELLS:
        raise InputError(
            f"{len(windows):,} windows of {frequency.size:,} frequencies are more than "
            f"{MAX_CELLS:,} values. Use a larger 'step' or a lower 'highest_frequency'."
        )

    power, amplitude, confidence = np.full((3, len(windows), frequency.size), np.nan)
    for gaps, alike in _by_gaps(sliding_window_view(record.gaps, points)[::stride]):
        tapers, measured = slepian_tapers(gaps, time_bandwidth, count), np.count_nonzero(~gaps)
        for rows in batches(alike, count * length // 2):
            anomalies = _without_round_off(windows[rows])
            transforms = tapers.transforms(anomalies, length)[..., : frequency.size]
            variances = np.vecdot(anomalies, anomalies) / measured
            power[rows] = tapers.power(transforms, variances, "thomson") / measured
            amplitude[rows], confidence[rows] = tapers.harmonics(transforms)
    centres = record.start + record.step * (stride * np.arange(len(windows)) + (points - 1) / 2)
    span = record.step * (points - 1)
    return EvolutiveSpectrum(centres, frequency, power, amplitude, confidence, span)


def _by_gaps(gaps: Mask) -> Iterator[tuple[Mask, NDArray[np.intp]]]:
    """Each usable pattern of gaps, and the windows that have it and so share their tapers."""
    shares = gaps.mean(axis=1)
    yield np.zeros(gaps.shape[1], dtype=bool), np.flatnonzero(shares == 0)
    for row in np.flatnonzero((shares > 0) & (shares <= _MAX_GAP_SHARE)):
        yield gaps[row], np.array([row])


def _without_round_off(windows: Floats) -> Floats:
    """Detrended windows, exactly zero if straight: the F-test would find lines in round-off."""
    anomalies = detrended(windows)
    varied = np.abs(anomalies).max(axis=1) > 1e-12 * np.nanmax(np.abs(windows), axis=1)
    return anomalies * varied[:, None]
