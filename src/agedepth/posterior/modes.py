"""The separate peaks of a distribution, from its draws."""

from typing import NamedTuple

import numpy as np

from agedepth.units import Floats

_BINS = 120
_SMOOTHING = np.exp(-0.5 * (np.arange(-6, 7) / 1.5) ** 2)
_DEEP = 0.2  # A valley parts two modes if it is below this share of the lower one.
_LEAST_PROBABILITY = 0.02


class Mode(NamedTuple):
    """Where a peak is highest, and the probability between the valleys on either side."""

    value: float
    probability: float


def find_modes(draws: Floats) -> list[Mode]:
    """The modes of a positive quantity that hold at least 2% each, the most probable first."""
    counts, edges = np.histogram(np.log(draws), _BINS)
    density = np.convolve(counts, _SMOOTHING, "same")
    rim = np.minimum(np.maximum.accumulate(density), np.maximum.accumulate(density[::-1])[::-1])
    valleys = np.flatnonzero(np.diff(density < _DEEP * rim)).reshape(-1, 2) + 1
    cuts = [start + int(density[start:end].argmin()) for start, end in valleys]
    modes = []
    for bins in np.split(np.arange(_BINS), cuts):
        peak = bins[density[bins].argmax()]
        value = float(np.exp(edges[peak : peak + 2].mean()))
        modes.append(Mode(value, float(counts[bins].sum() / draws.size)))
    kept = (mode for mode in modes if mode.probability >= _LEAST_PROBABILITY)
    return sorted(kept, key=lambda mode: -mode.probability)
