"""Fitting a model again without some dates, and judging what it then says of them."""

import warnings
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np

from agedepth.api.chronology import Chronology
from agedepth.api.fit import fit
from agedepth.errors import ConvergenceWarning, InputError
from agedepth.evidence.dates import Dates
from agedepth.evidence.likelihood import DateLikelihood
from agedepth.evidence.outliers import OutlierMixture
from agedepth.inference.chains import Sampling
from agedepth.models.bacon.model import Bacon
from agedepth.models.base import Model
from agedepth.models.clam.dates import in_slumps, named
from agedepth.models.clam.model import Clam
from agedepth.posterior.problem import Problem
from agedepth.posterior.queries import ages_at
from agedepth.posterior.result import Posterior
from agedepth.units import Floats

REFIT_DRAWS = 250
PRIOR_TOLERANCE = 0.15  # a scale taken from the dates that changes by less counts as the same
_SETTLED_R_HAT = 1.1  # a mean over a short run needs less than a published range does


class Prediction(NamedTuple):
    """What a model says without some dates.

    Attributes:
        log_score: The log predictive density of each of those dates.
        mean: The mean age at the positions that were asked for.
        settled: Whether the chains agree well enough to trust these.
    """

    log_score: Floats
    mean: Floats
    settled: bool = True


@dataclass(frozen=True, eq=False)
class Refit:
    """One model without some `rows` of the dates. It holds all that a worker needs."""

    label: str
    model: Model
    problem: Problem
    rows: tuple[int, ...]
    positions: Floats
    seed: int
    sampling: Sampling


def carry_out(refit: Refit) -> Prediction | str:
    """The prediction, or why there is none."""
    problem, rows = refit.problem, list(refit.rows)
    left_out = problem.dates.positions[rows]
    found = attempt(
        without(problem, rows).dates,
        _same_sections(_renumbered(refit.model, problem, rows), problem, rows),
        section=problem.section,
        depths=np.union1d(left_out, problem.dates.positions[[0, -1]]),
        seed=int(np.random.default_rng([refit.seed, *rows]).integers(2**31)),
        sampling=refit.sampling.model_copy(
            update={"draws": min(refit.sampling.draws, REFIT_DRAWS)}
        ),
        threads=1,
        progress=False,
    )
    if isinstance(found, str):
        return found
    posterior = found.posterior
    densities = log_densities(problem, rows, pooled_ages(posterior, left_out).T)
    scores = np.logaddexp.reduce(densities, axis=1) - np.log(densities.shape[1])
    if not np.isfinite(scores).all():
        return "None of the model's ages gives the date a density above zero."
    settled = bool(posterior.draws.diagnostics.r_hat.max() < _SETTLED_R_HAT)
    return Prediction(scores, pooled_ages(posterior, refit.positions).mean(axis=0), settled)


def attempt(dates: Dates, model: Model, **options: Any) -> Chronology | str:
    """A fit, or the message with which the model refused or failed."""
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            return fit(dates, model, **options)
    except InputError as error:
        return str(error)
    except (ArithmeticError, ValueError) as error:  # One fit must not take the others with it.
        return f"{type(error).__name__}: {error}"


def log_densities(problem: Problem, rows: list[int], ages: Floats) -> Floats:
    """The one density that scores every model, for these dates at ages of (date, draw).

    The dates' own outlier priors are set aside, since some models use them and others do not.
    """
    dates = _only(problem.dates, rows)
    alike = replace(dates, table=dates.table.assign(outlier_prior=np.nan))
    return OutlierMixture(DateLikelihood(alike, problem.youngest)).log_density(ages)


def pooled_ages(posterior: Posterior, positions: Floats) -> Floats:
    """The ages of all chains, as (draw, position)."""
    return ages_at(posterior, positions).reshape(-1, len(positions))


def without(problem: Problem, rows: list[int]) -> Problem:
    """The problem as it would be had these dates never been measured."""
    kept = np.delete(np.arange(len(problem.dates)), rows).tolist()
    return replace(problem, evidence=(_only(problem.dates, kept),))


def _only(dates: Dates, rows: list[int]) -> Dates:
    table = dates.table.iloc[rows]
    used = set(table["curve"])
    return replace(dates, table=table, curves={n: c for n, c in dates.curves.items() if n in used})


def _renumbered(model: Model, problem: Problem, rows: list[int]) -> Model:
    """Clam's `outliers` must name the same dates once others are gone."""
    if not (isinstance(model, Clam) and model.outliers):
        return model
    counted = np.delete(~in_slumps(problem), rows)
    chosen = np.delete(named(problem, model.outliers), rows)[counted]
    return model.model_copy(update={"outliers": tuple((np.flatnonzero(chosen) + 1).tolist())})


def _same_sections(model: Model, problem: Problem, rows: list[int]) -> Model:
    """Keep Bacon's sections if they would barely change: their shift would pass for influence."""
    if not isinstance(model, Bacon):
        return model
    try:
        before, after = model.resolve(problem), model.resolve(without(problem, rows))
    except InputError:  # The refit will say why.
        return model
    assert before.thick is not None and after.thick is not None
    if abs(after.thick / before.thick - 1) >= PRIOR_TOLERANCE:
        return model
    return model.model_copy(update={"thick": before.thick, "mem_depth": before.mem_depth})
