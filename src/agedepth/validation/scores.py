"""How well an ensemble of ages matches the true ones. Draws are laid out as (draw, depth)."""

import numpy as np
from numpy.typing import ArrayLike

from agedepth.errors import InputError
from agedepth.units import Floats

NOMINAL_COVERAGE = {"cover67": 2 / 3, "cover95": 0.95}
MEASURES = ("rmse", "crps", *NOMINAL_COVERAGE)
DURATION_STEPS = 5


def rmse(draws: Floats, truth: Floats) -> float:
    """The root mean square error of the median."""
    return float(np.sqrt(np.square(np.median(draws, axis=0) - truth).mean()))


def crps(draws: Floats, truth: Floats) -> float:
    """The mean continuous ranked probability score, E|X - y| - E|X - X'| / 2. Lower is better.

    The second term leaves out each draw's pairing with itself, so that the score does not depend
    on the number of draws.
    """
    count = len(draws)
    # The gap above the i-th smallest draw lies between i (count - i) pairs of draws.
    below = np.arange(1, count)
    pair_distances = (below * (count - below)) @ np.diff(np.sort(draws, axis=0), axis=0)
    return float(np.abs(draws - truth).mean() - pair_distances.mean() / (count * (count - 1)))


def coverage(draws: Floats, truth: Floats, mass: float) -> float:
    """The share of true values inside the equal-tailed range that holds `mass` of the draws."""
    tail = (1 - mass) / 2
    low, high = np.quantile(draws, [tail, 1 - tail], axis=0)
    return float(((truth >= low) & (truth <= high)).mean())


def score(draws: ArrayLike, truth: ArrayLike, steps: int = DURATION_STEPS) -> dict[str, float]:
    """Score ages, and the durations between them.

    On evenly spaced depths a duration is the accumulation time per depth times a constant, so its
    scores are those of the accumulation rate.

    Args:
        draws: Ages as (draw, depth) or (chain, draw, depth).
        truth: The true age at each depth.
        steps: Each duration runs from one depth to the one this many places on.

    Returns:
        `rmse`, `crps`, `cover67` and `cover95`, and the same four prefixed with `duration_`.
    """
    ages, true_ages = np.asarray(draws, dtype=float), np.asarray(truth, dtype=float)
    if ages.ndim < 2 or ages.shape[-1:] != true_ages.shape or ages.size < 2 * true_ages.size:
        raise InputError(
            f"Draws of shape {ages.shape} do not fit a truth of shape {true_ages.shape}. "
            "Give two or more draws of the age at each depth."
        )
    if not 0 < steps < true_ages.size:
        raise InputError(f"steps must be from 1 to {true_ages.size - 1}, not {steps}.")
    ages = ages.reshape(-1, true_ages.size)
    of_durations = measures(durations(ages, steps), durations(true_ages, steps))
    return measures(ages, true_ages) | {f"duration_{k}": v for k, v in of_durations.items()}


def durations(ages: Floats, steps: int) -> Floats:
    """The time from each depth to the one `steps` places on, along the last axis."""
    return ages[..., steps:] - ages[..., :-steps]


def measures(draws: Floats, truth: Floats) -> dict[str, float]:
    """`rmse`, `crps`, `cover67` and `cover95` of any quantity."""
    covered = {name: coverage(draws, truth, mass) for name, mass in NOMINAL_COVERAGE.items()}
    return {"rmse": rmse(draws, truth), "crps": crps(draws, truth), **covered}
