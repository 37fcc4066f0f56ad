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

    They are an independence Metropolis chain over groups of proposals, which grow until their
    weights are even. What unevenness is left shows as repeated draws, which diagnostics measure.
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
    states = _metropolis(total, rng)
    return Paths._make(part[states] for part in kept)


def _metropolis(logs: Floats, rng: np.random.Generator) -> Ints:
    """The states of a chain that is offered each item in turn, started in its equilibrium."""
    state = int(np.argmax(logs + rng.gumbel(size=len(logs))))
    values, states = logs.tolist(), []
    for offer, allowance in enumerate(rng.standard_exponential(len(logs)).tolist()):
        if values[offer] + allowance > values[state]:
            state = offer
        states.append(state)
    return np.array(states)
