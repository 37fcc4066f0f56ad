"""The methods paragraph of a fit."""

import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from agedepth.evidence.cycles import Cycles
from agedepth.evidence.dates import CALENDAR, Dates
from agedepth.inference.chains import converged
from agedepth.posterior import verdict
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Posterior
from agedepth.radiocarbon.curve import citation_of
from agedepth.report.model_methods import describe_model
from agedepth.report.wording import counted, series
from agedepth.section import Hiatus
from agedepth.units import Calendar, age_label

_CURVE_SPELLINGS = {"intcal": "IntCal", "shcal": "SHCal", "marine": "Marine"}
_LAST_YEAR_OF_MAIN_CURVES = 0.0  # cal BP


def methods_paragraph(posterior: Posterior, dates: pd.DataFrame, calendar: Calendar = "bp") -> str:
    """The evidence, model, priors, curves, exclusions, sampling, release and seed, in prose.

    Args:
        posterior: The fit.
        dates: Its `date_table`, in cal BP or the like.
        calendar: That of the reported ages.
    """
    problem = posterior.problem
    unit = age_label(calendar, problem.dates.age_unit).replace("year CE", "years BCE/CE")
    sentences = [
        f"The age-depth model was built with agedepth {posterior.version} from "
        f"{series(_evidence(problem))}.",
        *describe_model(posterior.model, problem),
        *_own_outlier_priors(problem),
        *_section(problem),
        *_calibration(problem, dates),
        *_exclusions(posterior, dates),
        _sampling(posterior),
        f"Ages are reported in {unit} as medians with equal-tailed 95% ranges.",
    ]
    return " ".join(sentences)


def _evidence(problem: Problem) -> Iterator[str]:
    radiocarbon = problem.dates.table["curve"] != CALENDAR
    for count, noun in (
        (radiocarbon.sum(), "radiocarbon date"),
        ((~radiocarbon).sum(), "calendar age"),
    ):
        if count:
            yield counted(count, noun)
    for part in problem.evidence:
        if isinstance(part, Cycles):
            periods = () if part.targets is None else 1000 / part.targets.frequency
            targets = [f"{period:.4g}" for period in periods]
            tuned = f", with target periods of {series(targets)} kyr" if targets else ""
            yield f"a cyclic record ({part.name}, {len(part.values):,} measurements{tuned})"
        elif not isinstance(part, Dates):
            yield part.kind + " (Aquino-López et al. 2018)" * ("210" in part.kind)


def _calibration(problem: Problem, dates: pd.DataFrame) -> Iterator[str]:
    given = problem.dates.table
    curves = []
    for name, curve in problem.dates.curves.items():
        used = given["curve"] == name
        if not used.any():
            continue
        # The references hold the details, and a post-bomb curve counts only if a date reaches it.
        citation = re.sub(r", (doi:[^;)\s]+|Radiocarbon 55\(4\))", "", citation_of(curve))
        if (dates["unmodelled_lo95"][used] >= _LAST_YEAR_OF_MAIN_CURVES).all():
            citation = re.sub(r"; after 1950 [^)]*", "", citation)
        spelled = re.sub("|".join(_CURVE_SPELLINGS), lambda m: _CURVE_SPELLINGS[m[0]], name)
        share = f" for {used.sum()}" * (len(problem.dates.curves) > 1)
        curves.append(f"{spelled} ({citation}){share}")
    if curves:
        yield f"Radiocarbon dates were calibrated with {series(curves)}."
    offsets = given[given[["delta_r", "delta_std"]].any(axis=1)]
    sizes = offsets.groupby(["delta_r", "delta_std"]).size()
    if len(sizes) > 4:
        yield f"Offsets (ΔR) of their own were subtracted from {counted(len(offsets), 'date')}."
    elif len(sizes):
        each = (f"{r:g} ± {sd:g} for {counted(n, 'date')}" for (r, sd), n in sizes.items())
        yield f"The reservoir offset (ΔR) was {series(each)}."


def _own_outlier_priors(problem: Problem) -> Iterator[str]:
    if count := problem.dates.table["outlier_prior"].notna().sum():
        yield f"The table gave {counted(count, 'date')} a prior outlier probability."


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
    if beyond := extrapolated_depths(problem):
        yield f"Ages {beyond} are extrapolated."


def extrapolated_depths(problem: Problem) -> str:
    """Such as "above 5 cm and below 90 cm", or nothing if no reported depth is extrapolated."""
    (top, base), (first, last) = problem.extent, problem.informed
    beyond = [f"above {problem.describe(first)}"] * bool(top < first)
    return " and ".join(beyond + [f"below {problem.describe(last)}"] * bool(base > last))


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
