"""The spectral score of a layer's rate in astroBayes (Trayler et al. 2024)."""

from __future__ import annotations

from dataclasses import dataclass
from itertools import compress
from typing import TYPE_CHECKING, Literal, get_args

import numpy as np
import scipy
from numpy.typing import ArrayLike, NDArray

from agedepth.errors import InputError
from agedepth.spectra.arrays import Mask, as_column, batches, require_positive, table
from agedepth.spectra.power import red_noise
from agedepth.spectra.record import Record, centred
from agedepth.spectra.tapers import squared
from agedepth.spectra.targets import Targets
from agedepth.units import Floats

if TYPE_CHECKING:
    import pandas as pd

ScoreForm = Literal["package", "paper"]

_MIN_LAYER_POINTS = 4
_NYQUIST = 1 + 1e-12


@dataclass(frozen=True, eq=False)
class RateScores:
    """The score of each rate in each layer.

    Attributes:
        top: Each layer's lesser position.
        base: Its greater position.
        rate: In m/Myr.
        log_likelihood: With the axes (layer, rate). Only differences along a row have meaning:
            layers with other limits hold other data.
        informed: False for a layer with fewer than four points or no variation, whose row is zero.
    """

    top: Floats
    base: Floats
    rate: Floats
    log_likelihood: Floats
    informed: Mask

    @property
    def probability(self) -> Floats:
        """The likelihood, scaled to sum to 1 over each layer's rates, or 0 if all are rejected."""
        best = self.log_likelihood.max(axis=1, keepdims=True)
        likelihood = np.exp(self.log_likelihood - np.where(np.isfinite(best), best, 0))
        return likelihood / np.maximum(likelihood.sum(axis=1, keepdims=True), 1)

    def to_frame(self) -> pd.DataFrame:
        """A row for each layer and rate."""
        return table(
            top=np.repeat(self.top, self.rate.size),
            base=np.repeat(self.base, self.rate.size),
            rate=np.tile(self.rate, self.top.size),
            log_likelihood=self.log_likelihood.ravel(),
            probability=self.probability.ravel(),
        )


@dataclass(frozen=True, eq=False)
class Unresolved:
    """The targets that a layer cannot show.

    Attributes:
        targets: All the targets.
        too_thin: True where the layer, less its gaps, holds under one whole cycle.
        too_coarse: True where a cycle has under two samples.
    """

    targets: Targets
    too_thin: Mask
    too_coarse: Mask

    def __bool__(self) -> bool:
        return bool(self.too_thin.any() or self.too_coarse.any())

    @property
    def description(self) -> str:
        """The targets by name, such as "too thin for eccentricity (405.7 kyr)", or nothing."""
        causes = {"too thin": self.too_thin, "too coarsely sampled": self.too_coarse}
        return "; ".join(
            f"{cause} for {', '.join(compress(self.targets.labels, affected))}"
            for cause, affected in causes.items()
            if affected.any()
        )

    def to_frame(self) -> pd.DataFrame:
        """The targets' table, with `too_thin` and `too_coarse`."""
        return self.targets.to_frame().assign(too_thin=self.too_thin, too_coarse=self.too_coarse)


def layer_scores(
    record: Record,
    targets: Targets,
    tops: ArrayLike,
    bases: ArrayLike,
    rates: ArrayLike,
    *,
    form: ScoreForm = "package",
    above_nyquist: Literal["reject", "noise"] = "reject",
) -> RateScores:
    """Score rates by the power that they put at the target frequencies, for many layers at once.

    P is the periodogram of the points strictly inside a layer, and B its AR(1) background. Their
    ratio is interpolated at each target's frequency over the rate.

    Args:
        record: With positions in metres. Gaps add nothing to a periodogram.
        targets: The cycles to look for.
        tops: The lesser position of each layer, or one for all.
        bases: The greater position of each layer, or one for all.
        rates: In m/Myr.
        form: "package" is the sum of ln Q over the targets, where Q is P/B scaled to sum to 1, as
            the R package computes it. "paper" is the sum of P/B, as printed, and is far sharper.
        above_nyquist: For a rate that puts a target above the Nyquist frequency. "reject" scores
            it minus infinity, as the R package does. "noise" gives that target the P/B expected of
            noise, 1, since coarse samples are no evidence against a slow rate.
    """
    if form not in get_args(ScoreForm):
        raise InputError(f"'form' must be 'package' or 'paper', not {form!r}.")
    if above_nyquist not in ("reject", "noise"):
        raise InputError(f"'above_nyquist' must be 'reject' or 'noise', not {above_nyquist!r}.")
    tops, bases = _limits(tops, bases)
    rates = as_column(rates, "rates")
    require_positive(rates=rates)
    if rates.size == 0:
        raise InputError("There are no rates to score. Give at least one.")
    share_of_nyquist = targets.frequency[:, None] / (rates * record.nyquist)

    # Limits that fall between the same two points give the same stretch, which is scored once.
    starts, lengths, stretch_of = _distinct_stretches(record, tops, bases)
    scores, informed = np.zeros((starts.size, rates.size)), np.zeros(starts.size, dtype=bool)
    for length in np.unique(lengths[lengths > 0]):
        alike = np.flatnonzero(lengths == length)
        for rows in batches(alike, max(2 * length, share_of_nyquist.size)):
            values = record.values[starts[rows, None] + np.arange(length)]
            informed[rows] = varied = np.nanmax(values, axis=1) > np.nanmin(values, axis=1)
            scores[rows[varied]] = _score(values[varied], share_of_nyquist, form)
    if above_nyquist == "reject":
        scores[np.ix_(informed, share_of_nyquist.max(axis=0) > _NYQUIST)] = -np.inf
    return RateScores(tops, bases, rates, scores[stretch_of], informed[stretch_of])


def unresolved_targets(
    record: Record, targets: Targets, top: float, base: float, rate: float
) -> Unresolved:
    """The targets that a layer is too thin, or too coarsely sampled, to show at a rate in m/Myr."""
    require_positive(rate=rate)
    first, stop = record.measured_inside(*_limits(top, base))
    wavelength = rate * targets.period
    spacing = max(record.step, record.sample_spacing or 0)
    return Unresolved(targets, wavelength > (stop - first) * record.step, wavelength < 2 * spacing)


def _limits(tops: ArrayLike, bases: ArrayLike) -> tuple[Floats, Floats]:
    tops, bases = as_column(tops, "layers' tops"), as_column(bases, "layers' bases")
    if tops.size != bases.size and 1 not in (tops.size, bases.size):
        raise InputError(f"There are {tops.size} tops and {bases.size} bases. Give them in pairs.")
    tops, bases = np.broadcast_arrays(tops, bases)
    wrong = np.flatnonzero(~(tops <= bases))
    if wrong.size:
        raise InputError(
            f"Layer {wrong[0] + 1} runs from {tops[wrong[0]]:g} to {bases[wrong[0]]:g}. "
            "Give the lesser position first."
        )
    return tops, bases


def _distinct_stretches(
    record: Record, tops: Floats, bases: Floats
) -> tuple[NDArray[np.intp], NDArray[np.intp], NDArray[np.intp]]:
    """Each distinct stretch's first point and length (0 if too short), and each layer's stretch."""
    measured = np.flatnonzero(~record.gaps)
    first, stop = record.measured_inside(tops, bases)
    codes, stretch_of = np.unique(first * (measured.size + 1) + stop, return_inverse=True)
    first, stop = np.divmod(codes, measured.size + 1)
    starts = measured[first.clip(max=measured.size - 1)]
    lengths = np.where(stop - first >= _MIN_LAYER_POINTS, measured[stop - 1] - starts + 1, 0)
    return starts, lengths, stretch_of


def _score(values: Floats, share_of_nyquist: Floats, form: ScoreForm) -> Floats:
    """Scores (stretch, rate) of stretches of one length, for frequencies (target, rate)."""
    length, anomalies = values.shape[1], centred(values)
    power = squared(scipy.fft.rfft(anomalies, 2 * length))
    ratio = power / red_noise(anomalies, power, scipy.fft.rfftfreq(2 * length))[0]
    place = np.minimum(share_of_nyquist, 1) * length
    below = np.minimum(place.astype(np.intp), length - 1)
    at_targets = np.diff(ratio).take(below, axis=1)
    at_targets *= place - below
    at_targets += ratio.take(below, axis=1)
    at_targets[:, share_of_nyquist > _NYQUIST] = 1
    if form == "paper":
        return at_targets.sum(axis=1)
    np.log(np.maximum(at_targets, np.finfo(float).tiny, out=at_targets), out=at_targets)
    return at_targets.sum(axis=1) - len(share_of_nyquist) * np.log(ratio.sum(axis=1, keepdims=True))
