"""The priors of declared hiatuses, and their posteriors beside them."""

import numpy as np

from agedepth.models import survey
from agedepth.posterior.ensemble import Ensemble
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Parameter
from agedepth.units import Floats


def hiatus_parameters(
    problem: Problem, ensemble: Ensemble, rng: np.random.Generator, longest: float | None = None
) -> dict[str, Parameter]:
    """A parameter for each hiatus. `longest` ends the prior of those that have none."""
    return {
        f"hiatus_{jump + 1}": Parameter(
            f"Hiatus at {problem.describe(ensemble.jump_depth[0, 0, jump])}",
            problem.duration_unit,
            ensemble.jump_duration[..., jump],
            _cut_gamma(*prior, rng.random(ensemble.age.shape[:2])),
        )
        for jump, prior in enumerate(survey.hiatus_priors(problem, longest).T)
    }


def _cut_gamma(shape: float, rate: float, longest: float, shares: Floats) -> Floats:
    from scipy.special import gammainc, gammaincinv

    if rate == 0:
        return shares * longest
    return gammaincinv(shape, shares * gammainc(shape, rate * longest)) / rate
