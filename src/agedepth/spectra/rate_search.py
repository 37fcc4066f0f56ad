"""timeOpt (Meyers 2015): the constant rate at which a record looks most like the orbit."""

from __future__ import annotations

from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal

import numpy as np
import scipy

from agedepth.errors import InputError
from agedepth.spectra.arrays import require_positive, require_whole, table
from agedepth.spectra.filters import quadrature, taner_gain
from agedepth.spectra.record import Record, centred, detrended
from agedepth.spectra.targets import Targets
from agedepth.units import Floats

if TYPE_CHECKING:
    import pandas as pd

Carrier = Literal["precession", "eccentricity"]

# The periods of Meyers (2015), in kyr.
_RECENT = Targets(
    1000
    / np.array(
        [405.6795, 130.719, 123.839, 98.86307, 94.87666, 23.62069, 22.31868, 19.06768, 18.91979]
    ),
    ["eccentricity"] * 5 + ["precession"] * 4,
)
_MAX_DEFAULT_WORK = 1_500_000  # Rates times points.
_ROLL = {"precession": 1e3, "eccentricity": 1e5}


@dataclass(frozen=True, eq=False)
class TimeOpt:
    """How well each rate fits. Noise has a best rate too: this is no test for cycles.

    Attributes:
        rate: The rates tried, in m/Myr, which is ten times cm/kyr.
        r2_envelope: The share of the envelope's variance that eccentricity explains.
        r2_power: The share of the record's variance that the targets explain.
        narrowed: Whether the record allowed only part of the range asked for.
        count_needed: How many rates it takes to be sure of meeting every peak.
    """

    rate: Floats
    r2_envelope: Floats
    r2_power: Floats
    narrowed: bool
    count_needed: int

    @property
    def r2(self) -> Floats:
        """The product of the two fits."""
        return self.r2_envelope * self.r2_power

    @property
    def best_rate(self) -> float:
        """The rate with the highest product, in m/Myr."""
        return float(self.rate[np.argmax(self.r2)])

    @property
    def description(self) -> str:
        """The best rate and the range searched, in words."""
        text = (
            f"The best rate from {self.rate[0]:.4g} to {self.rate[-1]:.4g} m/Myr is "
            f"{self.best_rate:.4g} m/Myr (r² = {self.r2.max():.3f})."
        )
        if self.narrowed:
            text += " The search was narrowed to the rates that the record's step and length allow."
        if self.rate.size < self.count_needed:
            text += (
                " The rates are far enough apart to miss a peak: search a shorter stretch or a "
                f"narrower range, or raise 'count' ({self.count_needed:,} are needed)."
            )
        if self.best_rate in (self.rate[0], self.rate[-1]):
            text += " The best rate is at the end of the range, so a better one may lie outside."
        return text

    def to_frame(self) -> pd.DataFrame:
        """A row for each rate."""
        return table(
            rate=self.rate, r2_envelope=self.r2_envelope, r2_power=self.r2_power, r2=self.r2
        )


def time_opt(
    record: Record,
    rates: tuple[float, float] = (5, 50),
    *,
    targets: Targets | None = None,
    count: int | None = None,
    carrier: Carrier = "precession",
    band: tuple[float, float] | None = None,
    roll: float | None = None,
) -> TimeOpt:
    """Search for the rate that best fits both the cycles and their amplitude modulation.

    The record is detrended first. Points in gaps are left out of both regressions.

    Args:
        record: With positions in metres.
        rates: The range to search, in m/Myr. It is narrowed so that the band stays below the
            Nyquist frequency and the record spans the longest period.
        targets: By default those of Meyers (2015), which suit the last few million years.
            Obliquity is not used.
        count: How many rates to try, evenly spaced in their logarithm. By default at least 100,
            and as many as it takes not to step over a peak, within a second or so of work.
        carrier: The modulated cycle: "precession", or "eccentricity" for the short cycles'
            modulation by the longest.
        band: The carrier's band, in cycles/Myr. By default 7 to 11.5 for eccentricity, and 35 to
            65 for precession, moved by as much as the precession targets differ from today's.
        roll: The steepness of the filter, by default 10³ for precession and 10⁵ for eccentricity.
    """
    modulators, others, usual_band = _frequencies(targets or _RECENT, carrier)
    band = usual_band if band is None else band
    roll = _ROLL[carrier] if roll is None else roll
    require_positive(rates=rates, band=band, roll=roll)
    for name, limits in (("rates", rates), ("band", band)):
        if np.shape(limits) != (2,) or limits[0] >= limits[1]:
            raise InputError(f"'{name}' must be a lower and a higher limit, not {limits}.")
    frequencies = np.concatenate([modulators, others])
    slowest, fastest = _usable_rates(record, rates, frequencies, band[1])
    # From one rate to the next, the shortest cycle should slip by at most half a turn.
    cycles = len(record) * record.step / slowest * frequencies.max()
    needed = int(2 * cycles * np.log(fastest / slowest)) + 2
    if count is None:
        count = max(100, min(needed, _MAX_DEFAULT_WORK // len(record)))
    require_whole("count", count, 2, 100_000)
    tried = np.geomspace(slowest, fastest, count)

    gaps, points = record.gaps, len(record)
    anomalies = detrended(np.where(gaps, np.nan, record.anomalies()))
    transform = scipy.fft.rfft(anomalies, 2 * points)
    cycles_per_metre = scipy.fft.rfftfreq(2 * points, record.step)
    fits = np.empty((2, count))
    for index, rate in enumerate(tried):
        # The filter's shape depends on the unit of frequency, and timeOpt's is cycles/kyr.
        gain = taner_gain(cycles_per_metre * rate / 1000, band[0] / 1000, band[1] / 1000, roll)
        passed = centred(np.where(gaps, np.nan, scipy.fft.irfft(transform * gain)[:points]))
        amplitude = np.sqrt(passed**2 + quadrature(passed) ** 2)
        waves = _waves(frequencies * record.step / rate, points)
        columns = np.vstack([np.ones(points), waves, amplitude, anomalies])
        fits[:, index] = _explained(columns.compress(~gaps, axis=1).T, 2 * modulators.size)
    return TimeOpt(tried, fits[0], fits[1], (slowest, fastest) != tuple(rates), needed)


def _frequencies(targets: Targets, carrier: Carrier) -> tuple[Floats, Floats, tuple[float, float]]:
    """The frequencies that fit the envelope, the others that fit the record, and the band."""
    if carrier not in _ROLL:
        raise InputError(f"'carrier' must be 'precession' or 'eccentricity', not {carrier!r}.")
    eccentricity = np.sort(targets.frequencies_of("eccentricity"))
    if carrier == "eccentricity":
        modulators, others, band = eccentricity[:1], eccentricity[1:], (7.0, 11.5)
    else:
        modulators, others = eccentricity, targets.frequencies_of("precession")
    if not (modulators.size and others.size):
        wanted = "precession" if carrier == "precession" else "a second of eccentricity"
        raise InputError(f"timeOpt needs a target of eccentricity, and {wanted}. Add to 'targets'.")
    if carrier == "precession":
        today = _RECENT.frequencies_of("precession")
        shift = float(others.min() + others.max() - today.min() - today.max()) / 2
        band = (35 + shift, 65 + shift)
    return modulators, others, band


def _usable_rates(
    record: Record, rates: tuple[float, float], frequencies: Floats, band_top: float
) -> tuple[float, float]:
    if record.measured <= 2 * (2 * frequencies.size + 1):
        raise InputError(
            f"{record.measured} points are too few to fit {frequencies.size} cycles. "
            "Use a longer record or fewer targets."
        )
    slowest = max(band_top, frequencies.max()) / record.nyquist
    fastest = record.measured * record.step * frequencies.min()
    if max(slowest, rates[0]) >= min(fastest, rates[1]):
        raise InputError(
            f"No rate from {rates[0]:g} to {rates[1]:g} m/Myr can be tested: the record's step "
            f"needs at least {slowest:.4g} m/Myr, and its length at most {fastest:.4g}. "
            "Check that positions are in metres and rates in m/Myr, or try the other 'carrier'."
        )
    return max(slowest, rates[0]), min(fastest, rates[1])


def _waves(cycles_per_step: Floats, points: int) -> Floats:
    """Rows of a cosine and a sine at each frequency.

    Adding a coarse and a fine angle is one multiplication, far cheaper than a sine at each point.
    """
    side = int(np.sqrt(points)) + 1
    angles = 2j * np.pi * cycles_per_step[:, None] * np.arange(side)
    turns = np.exp(angles * side)[:, :, None] * np.exp(angles)[:, None, :]
    turns = turns.reshape(cycles_per_step.size, -1)[:, :points]
    return np.stack([turns.real, turns.imag], axis=1).reshape(-1, points)


def _explained(columns: Floats, envelope_waves: int) -> tuple[float, float]:
    """Both r², from the columns: ones, the envelope's waves, other waves, envelope and record.

    One QR factorisation serves both regressions. The normal equations would lose the neighbouring
    periods of a short record to round-off.
    """
    # Without the first row and column, everything is taken about its mean.
    triangle = scipy.linalg.qr(columns, mode="raw", overwrite_a=True, check_finite=False)[1][1:, 1:]

    def share(waves: Floats, response: Floats) -> float:
        fitted = waves @ np.linalg.lstsq(waves, response, rcond=1e-10)[0]
        return float(fitted @ fitted / (response @ response))

    return (
        share(triangle[:, :envelope_waves], triangle[:, -2]),
        share(triangle[:, :-2], triangle[:, -1]),
    )
