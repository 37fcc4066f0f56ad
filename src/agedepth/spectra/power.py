"""The spectrum of a whole record, against a red-noise background."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, get_args

import numpy as np
import scipy

from agedepth.errors import InputError
from agedepth.spectra.arrays import require_whole, table
from agedepth.spectra.record import Record
from agedepth.spectra.tapers import Weighting, slepian_tapers, squared, taper_count
from agedepth.units import Floats

if TYPE_CHECKING:
    import pandas as pd

_MAX_PADDING = 20


@dataclass(frozen=True, eq=False)
class Spectrum:
    """Power against an AR(1) background.

    Attributes:
        frequency: In cycles per unit of position.
        power: In the squared unit of the values. Noise of variance v has power v / N.
        background: The power expected of AR(1) noise with the same mean power.
        rho: The record's lag-one autocorrelation.
        degrees_of_freedom: Of the chi-squared distribution of power about the background.
    """

    frequency: Floats
    power: Floats
    background: Floats
    rho: float
    degrees_of_freedom: int

    @property
    def confidence(self) -> Floats:
        """The chance that the noise has less power, at each frequency taken alone."""
        shape = self.degrees_of_freedom / 2
        return scipy.special.gammainc(shape, shape * self.power / self.background)

    def level(self, confidence: float) -> Floats:
        """The power that the noise stays below with this probability, such as 0.95."""
        _require_probability(confidence)
        shape = self.degrees_of_freedom / 2
        return self.background * scipy.special.gammaincinv(shape, confidence) / shape

    def _table(self, **extra: Floats) -> pd.DataFrame:
        return table(
            frequency=self.frequency,
            power=self.power,
            background=self.background,
            confidence=self.confidence,
            **{f"level{percent}": self.level(percent / 100) for percent in (90, 95, 99)},
            **extra,
        )


@dataclass(frozen=True, eq=False)
class Periodogram(Spectrum):
    """A `Spectrum` with the `phase` of each cosine at the record's start, in radians."""

    phase: Floats

    @property
    def amplitude(self) -> Floats:
        """The root of the power. As in astrochron, this is half a sinusoid's amplitude."""
        return np.sqrt(self.power)

    def to_frame(self) -> pd.DataFrame:
        """A row for each frequency, with the 90, 95 and 99% levels."""
        return self._table(amplitude=self.amplitude, phase=self.phase)


@dataclass(frozen=True, eq=False)
class Multitaper(Spectrum):
    """A `Spectrum` with the harmonic F-test.

    Attributes:
        amplitude: Of the sinusoid that fits best at each frequency.
        harmonic_confidence: The F-test's confidence that the sinusoid is there, from 0 to 1.
    """

    amplitude: Floats
    harmonic_confidence: Floats

    def to_frame(self) -> pd.DataFrame:
        """A row for each frequency, with the 90, 95 and 99% levels."""
        return self._table(amplitude=self.amplitude, harmonic_confidence=self.harmonic_confidence)

    def peaks(self, confidence: float = 0.9) -> pd.DataFrame:
        """The rows at peaks of the F-test that pass both it and the test against red noise."""
        _require_probability(confidence)
        peaks, _ = scipy.signal.find_peaks(self.harmonic_confidence, height=confidence)
        return self.to_frame().iloc[peaks[self.confidence[peaks] >= confidence]]


def periodogram(record: Record, *, padding: int = 2, include_zero: bool = False) -> Periodogram:
    """The untapered spectrum of a record less its mean, |DFT|² / N².

    Gaps add nothing to the transform, and N counts the points outside them.

    Args:
        record: The record.
        padding: The transform is this many times as long as the record.
        include_zero: Whether to keep frequency zero, which lowers the background a little.
    """
    length, anomalies = _padded_length(record, padding), record.anomalies()
    kept = slice(0 if include_zero else 1, None)
    cycles_per_step = scipy.fft.rfftfreq(length)[kept]
    transform = scipy.fft.rfft(anomalies, length)[kept] / record.measured
    power = squared(transform)
    background, rho = red_noise(anomalies, power, cycles_per_step)
    frequency = cycles_per_step / record.step
    return Periodogram(frequency, power, background, float(rho), 2, np.angle(transform))


def multitaper(
    record: Record,
    *,
    time_bandwidth: float = 3,
    tapers: int | None = None,
    padding: int = 5,
    weighting: Weighting = "wiener",
) -> Multitaper:
    """Thomson's multitaper spectrum with adaptive weights, and the harmonic F-test.

    Args:
        record: The record. If it has gaps, the tapers are built to be zero in them.
        time_bandwidth: Half the width over which power is smoothed, in cycles per record.
        tapers: How many to use. By default twice the time-bandwidth, less one.
        padding: The transform is this many times as long as the record.
        weighting: "wiener" gives the power of astrochron's mtm. "thomson" gives the weights of
            Thomson (1982), which `evolutive_spectrum` uses.
    """
    if weighting not in get_args(Weighting):
        raise InputError(f"'weighting' must be 'wiener' or 'thomson', not {weighting!r}.")
    if 4 * record.measured < len(record):
        raise InputError(
            "More than three quarters of the record is gaps. Take the multitaper spectrum of "
            "each stretch, with record.between(top, base)."
        )
    length, anomalies = _padded_length(record, padding), record.anomalies()
    count = taper_count(time_bandwidth, tapers, record.measured)
    windows = slepian_tapers(record.gaps, time_bandwidth, count)
    transforms = windows.transforms(anomalies[None], length)[..., 1:-1]
    variance = np.array([anomalies @ anomalies / record.measured])
    power = windows.power(transforms, variance, weighting)[0] / record.measured
    cycles_per_step = scipy.fft.rfftfreq(length)[1:-1]
    background, rho = red_noise(anomalies, power, cycles_per_step)
    amplitude, confidence = windows.harmonics(transforms[:, 0])
    frequency = cycles_per_step / record.step
    return Multitaper(frequency, power, background, float(rho), 2 * count, amplitude, confidence)


def red_noise(anomalies: Floats, power: Floats, cycles_per_step: Floats) -> tuple[Floats, Floats]:
    """The AR(1) background of each row's power, and its lag-one autocorrelation.

    Zeros in gaps lower the autocorrelation, by about as much as the gaps' edges whiten the power.
    """
    rho = np.vecdot(anomalies[..., 1:], anomalies[..., :-1]) / np.vecdot(anomalies, anomalies)
    column = rho[..., None]
    shape = (1 - column**2) / (1 + column**2 - 2 * column * np.cos(2 * np.pi * cycles_per_step))
    return power.mean(axis=-1, keepdims=True) * shape, rho


def _padded_length(record: Record, padding: int) -> int:
    require_whole("padding", padding, 1, _MAX_PADDING)
    length = padding * len(record)
    return length + length % 2


def _require_probability(confidence: float) -> None:
    if not 0 < confidence < 1:
        raise InputError(f"A confidence is between 0 and 1, such as 0.95, not {confidence:g}.")
