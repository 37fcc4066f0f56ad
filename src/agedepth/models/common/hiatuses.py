"""The priors of declared hiatuses, and their posteriors beside them."""

import numpy as np

from agedepth.models.common import survey
from agedepth.posterior.ensemble import Ensemble
from agedepth.posterior.hiatuses import describe_group, hiatus_groups
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Parameter
from agedepth.units import Floats


def hiatus_parameters(
    problem: Problem, ensemble: Ensemble, rng: np.random.Generator, longest: float | None = None
) -> dict[str, Parameter]:
    """A parameter for each hiatus, or for the sum of those that no date separates.

    `longest` ends the prior of those that have none.
    """
    chains, draws = ensemble.age.shape[:2]
    priors = draw_priors(problem, chains * draws, rng, longest)
    return {
        "hiatus_" + "_".join(str(jump + 1) for jump in group): Parameter(
            describe_group(problem, ensemble, group),
            problem.duration_unit,
            ensemble.jump_duration[..., group].sum(axis=-1),
            priors[group].sum(axis=0).reshape(chains, draws),
        )
        for group in hiatus_groups(problem, ensemble)
    }


def draw_priors(
    problem: Problem, count: int, rng: np.random.Generator, longest: float | None = None
) -> Floats:
    """Durations from the prior of each declared hiatus, as (hiatus, draw)."""
    priors = [
        _cut_gamma(shape, rate, limit, rng.random(count))
        for shape, rate, limit in survey.hiatus_priors(problem, longest).T
    ]
    return np.reshape(priors, (-1, count))


def _cut_gamma(shape: float, rate: float, longest: float, shares: Floats) -> Floats:
    from scipy.special import gammainc, gammaincinv

    if rate == 0:
        return shares * longest
    return gammaincinv(shape, shares * gammainc(shape, rate * longest)) / rate
