"""Making nearly straight draws exactly straight, without leaving their posterior."""

from collections.abc import Callable

import numpy as np

from agedepth.inference.cells import FLOOR
from agedepth.inference.exact import Chain, Paths
from agedepth.units import Floats, Ints

_STEPS_PER_END = 20


def straighten(
    chain: Chain,
    paths: Paths,
    lines: Floats,
    log_prior: Callable[[Floats], Floats],
    rng: np.random.Generator,
) -> Paths:
    """Fit straight lines to each draw, and let it take its own Metropolis steps from there.

    The draws start close to the target and in all of its modes, so a few steps suffice.

    Args:
        chain: Gives the likelihood, whose row i is for level i.
        paths: The draws.
        lines: How the age of each level follows from those of the lines' ends, as (end, level).
        log_prior: Of (draw, level) ages that are in order.
        rng: The source of randomness.
    """
    count, variant_prior = len(paths.ages), np.log(chain.grid.variant_prior)
    logs = np.pad(np.log(chain.likelihood), [(0, 0), (0, 0), (1, 1)], constant_values=FLOOR)

    def log_target(ends: Floats, variant: Ints) -> Floats:
        ages = ends @ lines
        total = variant_prior[variant] + log_prior(ages)
        for edges, table, age in zip(chain.grid.edges, logs, ages.T, strict=True):
            total += table[variant, np.searchsorted(edges, age)]
        return np.where((np.diff(ends) >= 0).all(axis=1), total, -np.inf)

    weights = 1 / paths.ages.std(axis=0)
    first = np.maximum.accumulate((paths.ages * weights) @ np.linalg.pinv(lines * weights), axis=1)
    ends, variant = first.copy(), paths.variant.copy()
    current = log_target(ends, variant)
    for _ in range(_STEPS_PER_END * len(lines)):
        size = rng.choice([0.1, 0.5, 1.0], (count, 1))
        moved = ends + size * (first[rng.permutation(count)] - first[rng.permutation(count)])
        other = np.where(size[:, 0] < 0.2, rng.integers(len(variant_prior), size=count), variant)
        proposed = log_target(moved, other)
        taken = proposed + rng.standard_exponential(count) > current
        ends[taken], variant[taken], current[taken] = moved[taken], other[taken], proposed[taken]
    return paths._replace(ages=np.maximum.accumulate(ends @ lines, axis=1), variant=variant)
