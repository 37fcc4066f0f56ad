"""The methods paragraph of a fit."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from agedepth.inference.chains import converged
from agedepth.posterior import verdict
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Posterior
from agedepth.posterior.timescale import timescale_of
from agedepth.report.evidence_methods import describe_evidence, list_evidence
from agedepth.report.model_methods import describe_model
from agedepth.report.wording import series
from agedepth.section import Hiatus
from agedepth.units import Calendar


def methods_paragraph(posterior: Posterior, dates: pd.DataFrame, calendar: Calendar = "bp") -> str:
    """The evidence, model, priors, curves, exclusions, sampling, release and seed, in prose.

    Args:
        posterior: The fit.
        dates: Its `date_table`, in cal BP or the like.
        calendar: That of the reported ages.
    """
    problem = posterior.problem
    scale = timescale_of(posterior, calendar)
    unit = scale.label.replace("year CE", "years BCE/CE")
    if scale.floating:
        unit = (
            f"{scale.duration_unit} before the level at {problem.describe(problem.date_depths[0])}"
        )
    sentences = [
        f"The age-depth model was built with agedepth {posterior.version} from "
        f"{series(list_evidence(problem))}.",
        *describe_model(posterior),
        *_parts(posterior),
        *verdict.cycles(posterior),
        *_section(problem),
        *describe_evidence(problem, posterior.model["name"], dates),
        *_exclusions(posterior, dates),
        _sampling(posterior),
        f"Ages are reported in {unit} as medians with equal-tailed 95% ranges.",
    ]
    return " ".join(sentences)


def _parts(posterior: Posterior) -> Iterator[str]:
    if (parts := posterior.draws.tables.get("parts")) is not None:
        problem = posterior.problem
        cuts = series(map(problem.describe, problem.section.downward(parts["top"][1:])))
        yield (
            f"Unlike in the published model, the core was split at {cuts}, and each part had its "
            "own mean rate and roughness, under the priors of a whole core."
        )


def _section(problem: Problem) -> Iterator[str]:
    section = problem.section

    def at(position: float) -> str:
        return problem.describe(float(section.downward(position)))

    parts = [f"a hiatus at {at(h.depth)}{_hiatus_prior(h, problem)}" for h in section.hiatuses]
    parts += [f"an instant deposit from {at(a)} to {at(b)}" for a, b in section.slumps]
    parts += [f"a change of rate at {at(depth)}" for depth in section.boundaries]
    if parts:
        yield f"The model included {series(parts)}."


def _hiatus_prior(hiatus: Hiatus, problem: Problem) -> str:
    if not hiatus.has_prior:
        return ""
    shape = "uniform" if hiatus.mean is None else "exponential" if hiatus.sd is None else "gamma"
    given = {"mean": hiatus.mean, "sd": hiatus.sd, "at most": hiatus.max}
    values = (f"{name} {value:g} {problem.duration_unit}" for name, value in given.items() if value)
    return f" ({shape} prior on its duration: {', '.join(values)})"


def _exclusions(posterior: Posterior, dates: pd.DataFrame) -> Iterator[str]:
    problem = posterior.problem
    unread = [
        note.removeprefix("Left out ").rstrip(".")
        for note in problem.dates.notes
        if note.startswith("Left out ") and not note.endswith("a footnote or total.")
    ]
    if unread:
        yield f"We excluded from the table of dates {'; and '.join(unread)}."
    fitted = np.broadcast_to(posterior.draws.date_columns.get("fitted", 1) != 0, len(dates))
    if not fitted.all():
        yield f"We left {_named(problem, dates[~fitted])} out of the fit."
    elif not unread:
        yield "No date was excluded."
    if len(doubtful := dates[dates["doubtful"] & fitted]):
        one = len(doubtful) == 1
        yield f"{_named(problem, doubtful)} fitted poorly but {'was' if one else 'were'} kept."
    if problem.extent != problem.informed:
        first, last = map(problem.describe, problem.informed)
        yield f"Ages outside {first} to {last} are extrapolated."


def _named(problem: Problem, dates: pd.DataFrame) -> str:
    places = map(problem.describe, problem.section.downward(dates["depth"]))
    return series(f"{name} ({place})" for name, place in zip(dates["id"], places, strict=True))


def _sampling(posterior: Posterior) -> str:
    draws = posterior.draws
    chains, each = draws.ensemble.age.shape[:2]
    r_hat, bulk, tail = draws.diagnostics
    kept = f"{chains * each:,} curves"
    if not converged(draws.diagnostics):
        return f"We kept {kept} (seed {posterior.seed}). {verdict.convergence(posterior)}"
    if not draws.iterations:
        return (
            f"We drew {kept} directly, without Markov chains (seed {posterior.seed}); their "
            f"effective number was at least {bulk.min():,.0f}."
        )
    return (
        f"We kept {kept} from {chains} Markov chains of {draws.iterations:,} iterations (seed "
        f"{posterior.seed}); R-hat was at most {r_hat.max():.3f} and the effective sample size at "
        f"least {min(bulk.min(), tail.min()):,.0f} at every depth (Vehtari et al. 2021)."
    )
