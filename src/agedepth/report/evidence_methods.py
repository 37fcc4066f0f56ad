"""How a methods paragraph describes the evidence, and what was assumed of it."""

import json
import re
from collections.abc import Iterator

import numpy as np
import pandas as pd

from agedepth.evidence.cycles import Cycles
from agedepth.evidence.dates import CALENDAR
from agedepth.evidence.lead210 import LeadLikelihood
from agedepth.models.bacon.model import PLUM
from agedepth.models.common.auto_prior import LEAD
from agedepth.posterior.floating import is_floating
from agedepth.posterior.joining import SURFACE_ID
from agedepth.posterior.problem import Problem
from agedepth.radiocarbon.curve import citation_of
from agedepth.report.wording import counted, series
from agedepth.spectra import orbital_targets

_CURVE_SPELLINGS = {"intcal": "IntCal", "shcal": "SHCal", "marine": "Marine"}
_LAST_YEAR_OF_MAIN_CURVES = 0.0  # cal BP
_MOST_OFFSETS = 4
_WITHOUT_OUTLIERS = ("bacon", "clam")
_LEAD_DEFAULTS = {"auto": LEAD, "bacon": PLUM}


def list_evidence(problem: Problem) -> Iterator[str]:
    """Each kind of evidence, with its amount."""
    limits, radiocarbon = problem.dates.has("limit"), problem.dates.table["curve"] != CALENDAR
    surface = problem.dates.table["id"].eq(SURFACE_ID) & (problem.lead is not None)
    surface |= is_floating(problem.dates)
    counts = {
        "radiocarbon date": (radiocarbon & ~limits).sum(),
        "calendar age": (~radiocarbon & ~limits & ~surface).sum(),
        "minimum or maximum age": limits.sum(),
        "lead-210 slice": len(problem.lead or ()),
        "counted interval": len(problem.counts or ()),
    }
    yield from (counted(count, noun) for noun, count in counts.items() if count)
    for part in problem.cycles:
        periods = () if part.targets is None else 1000 / part.targets.frequency
        targets = [f"{period:.4g}" for period in periods]
        tuned = f"; target periods {series(targets)} kyr" if targets else ""
        yield f"a record of {part.name} ({len(part.values):,} measurements{tuned})"


def describe_evidence(problem: Problem, model: str, dates: pd.DataFrame) -> Iterator[str]:
    """Sentences on calibration, offsets, shared errors and lead-210. `dates` is in cal BP."""
    if curves := list(_curves(problem, dates)):
        yield f"Radiocarbon dates were calibrated with {series(curves)}."
    yield from _offsets(problem)
    if any(_has_our_targets(cycles) for cycles in problem.cycles):
        yield (
            "Target periods followed from the planets' secular frequencies (Laskar et al. 2004) "
            "and the precession constant at that age (Malinverno and Meyers 2024)."
        )
    given = problem.dates.table
    if groups := sorted(
        {name for text in given["systematic"] for name in json.loads(text or "{}")}
    ):
        yield f"Systematic errors were shared among the dates of each group ({series(groups)})."
    if count := int(problem.dates.has("depth_error").sum()):
        yield f"The position of {counted(count, 'date')} was inferred within its error."
    if (count := given["outlier_prior"].notna().sum()) and model not in _WITHOUT_OUTLIERS:
        yield f"Prior outlier probabilities given with {counted(count, 'date')} took precedence."
    if problem.lead is not None:
        lead = LeadLikelihood(problem.lead, _LEAD_DEFAULTS[model])
        supply, supported = lead.supply_prior, lead.supported_prior
        yield (
            "Lead-210 was modelled with a constant supply (Aquino-López et al. 2018), with gamma "
            f"priors on the supply (mean {supply.mean:g} Bq/m²/yr, shape {supply.shape:g}) and on "
            f"the supported activity (mean {supported.mean:g} Bq/kg, shape {supported.shape:g}), "
            f"which {'varied by slice' if problem.lead.varying else 'was constant'}. The surface "
            f"was sampled in {problem.section.coring_year:g} CE."
        )


def _has_our_targets(cycles: Cycles) -> bool:
    """Those of `orbital_targets` are known by their eccentricity terms, the same at every age."""
    ours = orbital_targets(0)
    lasting = ours.frequency[np.array(ours.cycle) == "eccentricity"]
    return cycles.targets is not None and bool(np.isin(lasting, cycles.targets.frequency).all())


def _curves(problem: Problem, dates: pd.DataFrame) -> Iterator[str]:
    for name, curve in problem.dates.curves.items():
        used = problem.dates.table["curve"] == name
        if not used.any():
            continue
        # The references hold the details, and a post-bomb curve counts only if a date reaches it.
        citation = re.sub(r", (doi:[^;)\s]+|Radiocarbon 55\(4\))", "", citation_of(curve))
        if (dates["unmodelled_lo95"][used] >= _LAST_YEAR_OF_MAIN_CURVES).all():
            citation = re.sub(r"; after 1950 [^)]*", "", citation)
        spelled = re.sub("|".join(_CURVE_SPELLINGS), lambda found: _CURVE_SPELLINGS[found[0]], name)
        share = f" for {counted(used.sum(), 'date')}" * (len(problem.dates.curves) > 1)
        yield f"{spelled} ({citation}){share}"


def _offsets(problem: Problem) -> Iterator[str]:
    given, grouped = problem.dates.table, problem.dates.has("reservoir_group")
    own = given[given[["delta_r", "delta_std"]].any(axis=1) & ~grouped]
    sizes = own.groupby(["delta_r", "delta_std"]).size()
    if len(sizes) > _MOST_OFFSETS:
        yield f"Offsets (ΔR) of their own were subtracted from {counted(len(own), 'date')}."
    elif len(sizes):
        each = (f"{r:g} ± {sd:g} for {counted(n, 'date')}" for (r, sd), n in sizes.items())
        yield f"The reservoir offset (ΔR) was {series(each)}."
    for name, rows in given[grouped].groupby("reservoir_group"):
        mean, sd, drift = rows[["delta_r", "delta_std", "reservoir_drift"]].iloc[0]
        yield (
            f"A reservoir offset ({name}) shared by {counted(len(rows), 'date')} was inferred from "
            f"a prior of {mean:g} ± {sd:g}{f', and could drift by {drift:g}' * bool(drift)}."
        )
