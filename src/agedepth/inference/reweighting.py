"""Correcting exact draws for a factor that the solver's chain cannot hold."""

from collections.abc import Callable

import numpy as np

from agedepth.inference.exact import Paths
from agedepth.units import Floats, Ints

_LARGEST_GROUP = 30
_HEAVIEST = 6.0  # against the mean weight
_SCATTER = 0.4


def corrected(
    propose: Callable[[int], Paths],
    log_weight: Callable[[Paths], Floats],
    count: int,
    rng: np.random.Generator,
) -> Paths:
    """Draws from the proposals times a weight.

    They are resampled from groups of proposals, which grow until their weights are even. What
    unevenness is left shows as draws that repeat in a row, which diagnostics measure.
    """
    kept = propose(count)
    total = log_weight(kept)
    for _ in range(_LARGEST_GROUP - 1):
        weights = np.exp(total - total.max())
        if weights.mean() > 1 / _HEAVIEST and weights.std() < _SCATTER * weights.mean():
            break
        # A group offers one of its proposals, chosen by weight, with the weight of them all.
        batch = propose(count)
        logs = log_weight(batch)
        total = np.logaddexp(total, logs)
        taken = -rng.standard_exponential(count) < logs - total
        for old, new in zip(kept, batch, strict=True):
            old[taken] = new[taken]
    states = _resampled(total, rng)
    return Paths._make(part[states] for part in kept)


def _resampled(logs: Floats, rng: np.random.Generator) -> Ints:
    """Each item as often as its weight asks, to within one, so that no seed makes a draw stick."""
    below = np.exp(logs - logs.max()).cumsum()
    marks = (np.arange(len(logs)) + rng.random()) * below[-1] / len(logs)
    return np.searchsorted(below[:-1], marks, "right")
