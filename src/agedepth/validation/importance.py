"""Leaving a date out without a new fit: Pareto-smoothed importance sampling.

Dividing a date's likelihood out of a posterior is right only with the likelihood that the model
itself used, and only if the model would have had the same prior without that date.
"""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agedepth.api.chronology import Chronology
from agedepth.errors import InputError
from agedepth.evidence.outliers import refuse_dependent
from agedepth.models.auto.model import Auto
from agedepth.models.auto.setup import Setup
from agedepth.models.bacon.model import Bacon
from agedepth.models.base import Model
from agedepth.models.common import survey
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Posterior
from agedepth.units import Floats
from agedepth.validation.refits import (
    PRIOR_TOLERANCE,
    Prediction,
    log_densities,
    pooled_ages,
    without,
)

PARETO_K_LIMIT = 0.7
_FEWEST_EFFECTIVE_DRAWS = 100
# The estimate of k has an sd of about 0.1, so it now and then passes a date whose k is near 1.
# That date's log likelihood has a variance of at least k**2 / 2, which is known far more closely.
_SURELY_LOW_K, _MOST_VARIANCE = 0.45, 0.35


class Reweighted(NamedTuple):
    """One date's Pareto k, and its prediction if the weights can be trusted."""

    row: int
    pareto_k: float
    prediction: Prediction | None


def reweight(chronology: Chronology, model: Model, positions: Floats) -> Iterator[Reweighted]:
    """Try each date to which importance sampling applies.

    Args:
        chronology: The fit to all dates.
        model: As it was given to that fit, before any settings were derived.
        positions: Where the mean age is wanted.
    """
    refuse_dependent(chronology.posterior.problem.dates)
    if not (isinstance(model, Auto | Bacon) and chronology.converged):
        return
    from arviz_stats.base import array_stats

    posterior, problem = chronology.posterior, chronology.posterior.problem
    dated, ages = (
        pooled_ages(posterior, problem.dates.positions).T,
        pooled_ages(posterior, positions),
    )
    fitted = chronology.model
    own = fitted.log_likelihood(problem, dated) if isinstance(fitted, Bacon) else _auto(posterior)
    common = log_densities(problem, list(range(len(dated))), dated)
    efficiency = min(1.0, float(np.median(posterior.draws.diagnostics.ess_bulk)) / len(ages))
    scales = _prior_scales(model, problem)
    for row in np.flatnonzero(_inner(problem) & ~problem.likelihood.exact).tolist():
        try:
            change = _prior_scales(model, without(problem, [row])) / scales - 1
            log_weights, k = array_stats.psislw(own[row], r_eff=efficiency)
        except InputError, ValueError:  # The rest make no curve, or the weights have no tail.
            continue
        log_weights = log_weights - np.logaddexp.reduce(log_weights)
        weights, score = np.exp(log_weights), np.logaddexp.reduce(log_weights + common[row])
        reliable = (
            k < (PARETO_K_LIMIT if own[row].var() < _MOST_VARIANCE else _SURELY_LOW_K)
            and efficiency / (weights @ weights) > _FEWEST_EFFECTIVE_DRAWS
            and np.abs(change).max() < PRIOR_TOLERANCE
            and np.isfinite(score)
        )
        prediction = Prediction(np.array([score]), weights @ ages) if reliable else None
        yield Reweighted(row, float(k), prediction)


def _auto(posterior: Posterior) -> Floats:
    """Auto's log likelihood as (date, draw), at the ages on the mesh that its sampler held."""
    problem, draws = posterior.problem, posterior.draws
    setup = Setup(problem)
    mesh = setup.coarse
    nodes = draws.ensemble.ages(problem.section.with_slumps(mesh.level))
    nodes[..., mesh.jump_cells + 1] = nodes[..., mesh.jump_cells] + draws.ensemble.jump_duration
    ages = mesh.locate(problem.date_depths).ages(nodes.reshape(-1, nodes.shape[-1]))
    scatter, share = (draws.parameters[name].draws.ravel() for name in ("scatter", "outlier_share"))
    return setup.errors.log_density(ages.T, scatter, share)


def _prior_scales(model: Auto | Bacon, problem: Problem) -> Floats:
    """What the model's prior takes from the dates."""
    resolved = model.resolve(problem)
    if isinstance(resolved, Bacon):
        return np.hstack([np.array(scale, float) for scale in (resolved.thick, resolved.acc_mean)])
    return np.array([survey.mean_rate(problem)])


def _inner(problem: Problem) -> NDArray[np.bool_]:
    """Which dates have others above and below them, with no hiatus or boundary in between."""
    depths = problem.date_depths
    zones = np.searchsorted([level.depth for level in problem.section.breaks], depths)
    first, last = np.searchsorted(zones, zones), np.searchsorted(zones, zones, "right") - 1
    return (depths > depths[first]) & (depths < depths[last])
