"""The priors of declared hiatuses, and their posteriors beside them."""

import numpy as np

from agedepth.models import survey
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
    priors = [
        _cut_gamma(shape, rate, limit, rng.random(ensemble.age.shape[:2]))
        for shape, rate, limit in survey.hiatus_priors(problem, longest).T
    ]
    return {
        "hiatus_" + "_".join(str(jump + 1) for jump in group): Parameter(
            describe_group(problem, ensemble, group),
            problem.duration_unit,
            ensemble.jump_duration[..., group].sum(axis=-1),
            np.sum([priors[jump] for jump in group], axis=0),
        )
        for group in hiatus_groups(problem, ensemble)
    }


def _cut_gamma(shape: float, rate: float, longest: float, shares: Floats) -> Floats:
    from scipy.special import gammainc, gammaincinv

    if rate == 0:
        return shares * longest
    return gammaincinv(shape, shares * gammainc(shape, rate * longest)) / rate
