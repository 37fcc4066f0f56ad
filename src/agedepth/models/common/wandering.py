"""How the default model's curves go on past their ends."""

import numpy as np

from agedepth.posterior.extrapolation import Continuation
from agedepth.units import Floats

_SURPRISE = 0.3  # stands in for the steps and gaps that may lie just past the end
_DRIFT = 0.9  # sd of the log rate that a curve tends to, far from the dates
_STEPS_IN_SPAN, _KEPT_IN_A_STEP = 20, 0.85


def wandering(
    span: float,
    spread: float,
    typical: Floats,
    slope: Floats,
    amplitude: Floats | float,
    rng: np.random.Generator,
) -> Continuation:
    """From the time per depth at one end towards the typical one, both given as (chain, draw).

    `spread` is the sd of the log rate over the `span`, and `amplitude` that of its changes.
    """
    return Continuation(
        span / _STEPS_IN_SPAN,
        float((1 - _KEPT_IN_A_STEP) / (1 + _KEPT_IN_A_STEP) / np.expm1(min(spread, 1) ** 2)),
        np.sqrt(slope * typical) * rng.lognormal(0, _DRIFT, slope.shape),
        np.full(slope.shape, _KEPT_IN_A_STEP),
        slope * rng.lognormal(0, np.hypot(amplitude, _SURPRISE), slope.shape),
    )
