"""Slepian tapers, and the power and harmonic test that they give (Thomson 1982)."""

from dataclasses import dataclass
from functools import lru_cache
from typing import Literal

import numpy as np
import scipy
from numpy.typing import NDArray

from agedepth.errors import InputError
from agedepth.spectra.arrays import Mask, require_positive, require_whole
from agedepth.units import Floats

Weighting = Literal["wiener", "thomson"]
Complexes = NDArray[np.complex128]

_MAX_TIME_BANDWIDTH = 25
# About one frequency in a thousand creeps for hundreds of rounds. astrochron's eha stops here.
_THOMSON_ROUNDS = 41


@dataclass(frozen=True, eq=False)
class Tapers:
    """Orthonormal tapers, one a row, and the share of each one's energy that is in the band."""

    shapes: Floats
    concentrations: Floats

    def transforms(self, anomalies: Floats, length: int) -> Complexes:
        """Padded transforms of rows of anomalies, with the axes (taper, row, frequency)."""
        return scipy.fft.rfft(self.shapes[:, None] * anomalies, length)

    def harmonics(self, transforms: Complexes) -> tuple[Floats, Floats]:
        """The amplitude of the best sinusoid at each frequency, and its F-test's confidence."""
        sums = self.shapes.sum(axis=1)
        projected = np.abs(np.einsum("k,k...->...", sums, transforms))
        energy = (sums @ sums) * squared(transforms).sum(axis=0)
        explained = np.divide(projected**2, energy, out=np.zeros_like(energy), where=energy > 0)
        # This is the distribution function of F(2, 2K - 2), in terms of the variance explained.
        confidence = 1 - np.maximum(1 - explained, 0) ** (sums.size - 1)
        return 2 * projected / (sums @ sums), confidence

    def power(self, transforms: Complexes, variances: Floats, weighting: Weighting) -> Floats:
        """The adaptively weighted mean of the tapers' spectra, given each row's variance."""
        scale = np.where(variances > 0, variances, 1)[:, None]
        spectra = (squared(transforms) / scale).reshape(len(self.shapes), -1)
        iterate = _wiener_mean if weighting == "wiener" else _thomson_mean
        return iterate(spectra, self.concentrations[:, None]).reshape(len(scale), -1) * scale


def squared(transforms: Complexes) -> Floats:
    """The squared moduli, without taking a root first."""
    return transforms.real**2 + transforms.imag**2


def taper_count(time_bandwidth: float, tapers: int | None, points: int) -> int:
    """The number of tapers to use, checked against the bandwidth and the points available."""
    require_positive(time_bandwidth=time_bandwidth)
    if not 1.5 <= time_bandwidth <= _MAX_TIME_BANDWIDTH:
        raise InputError(
            f"'time_bandwidth' must be from 1.5 to {_MAX_TIME_BANDWIDTH}, not {time_bandwidth:g}."
        )
    if points <= 4 * time_bandwidth:
        raise InputError(
            f"A time-bandwidth of {time_bandwidth:g} needs more than {4 * time_bandwidth:g} "
            f"points, and there are {points}. Use a longer stretch or a smaller 'time_bandwidth'."
        )
    count = int(2 * time_bandwidth) - 1 if tapers is None else tapers
    require_whole("tapers", count, 2, int(2 * time_bandwidth))
    return count


def slepian_tapers(gaps: Mask, time_bandwidth: float, count: int) -> Tapers:
    """The best-concentrated tapers that are zero in the gaps.

    Ordinary tapers with holes cut in them are not orthogonal, which both tests assume. The
    band-limiting kernel is the sum of the ordinary tapers' outer products, weighted by their
    concentrations, so its eigenvectors on the measured points come from one thin SVD. The band is
    widened in proportion to the points lost, to keep `count` tapers concentrated.
    """
    if not gaps.any():
        return _whole_tapers(gaps.size, time_bandwidth, count)
    widened = time_bandwidth * gaps.size / np.count_nonzero(~gaps)
    build = _cached_tapers if gaps.size < 5000 else _whole_tapers
    whole = build(gaps.size, widened, min(gaps.size, int(2 * widened) + 12))
    factor = whole.shapes[:, ~gaps] * np.sqrt(whole.concentrations)[:, None]
    _, singular_values, vectors = np.linalg.svd(factor, full_matrices=False)
    shapes = np.zeros((count, gaps.size))
    shapes[:, ~gaps] = vectors[:count]
    return Tapers(shapes, _as_shares(singular_values[:count] ** 2))


def _whole_tapers(points: int, time_bandwidth: float, count: int) -> Tapers:
    shapes, concentrations = scipy.signal.windows.dpss(
        points, time_bandwidth, count, norm=2, return_ratios=True
    )
    return Tapers(shapes, _as_shares(concentrations))


_cached_tapers = lru_cache(maxsize=64)(_whole_tapers)


def _as_shares(concentrations: Floats) -> Floats:
    # Round-off can put a share just outside 0 to 1, and at exactly 1 a weight can be 0 / 0.
    return np.clip(concentrations, 0, 1 - np.finfo(float).eps)


def _thomson_mean(spectra: Floats, concentrations: Floats) -> Floats:
    """Thomson's weights, iterated until they settle, for spectra of unit variance."""
    result = spectra[:2].mean(axis=0)
    active, estimate = np.arange(result.size), result.copy()
    for _ in range(_THOMSON_ROUNDS):
        weights = concentrations / (concentrations * estimate + (1 - concentrations)) ** 2
        updated = np.einsum("kf,kf->f", weights, spectra) / weights.sum(axis=0)
        moving = np.abs(updated - estimate) > 1e-9 * updated
        estimate = updated
        # Most frequencies settle in a few rounds. Setting them aside has a cost too.
        if 2 * np.count_nonzero(moving) <= moving.size:
            result[active] = estimate
            active, estimate, spectra = active[moving], estimate[moving], spectra[:, moving]
            if not active.size:
                break
    result[active] = estimate
    return result


def _wiener_mean(spectra: Floats, concentrations: Floats) -> Floats:
    """Weights that are each taper's squared share of in-band power, as in astrochron's mtm.

    The loose stopping rule is part of that estimator: it shows in the third digit.
    """
    result = spectra[:2].mean(axis=0)
    active, previous = np.flatnonzero(result > 0), np.ones(1)
    for _ in range(100):
        in_band = concentrations * result[active]
        weights = (in_band / (in_band + (1 - concentrations))) ** 2
        result[active] = (weights * spectra[:, active]).sum(axis=0) / weights.sum(axis=0)
        moving = (np.abs(weights - previous) > 0.03 * (weights + previous)).any(axis=0)
        active, previous = active[moving], weights[:, moving]
        if not active.size:
            break
    return result
