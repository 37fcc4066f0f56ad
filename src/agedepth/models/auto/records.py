"""The default model with cyclic records: the dates first, then the test, and then both."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from agedepth.errors import InputError
from agedepth.inference.chains import Run, Sampling
from agedepth.inference.diagnostics import Diagnostics
from agedepth.models.auto.dates import sample_dates
from agedepth.models.common import survey
from agedepth.models.common.auto_prior import LEAD
from agedepth.models.common.records import common_unit, settle_records
from agedepth.models.cycles.curves import Curves
from agedepth.models.cycles.findings import CycleFindings
from agedepth.models.cycles.fit import CycleFit, pooled
from agedepth.models.cycles.frame import Frame, signalled
from agedepth.models.cycles.links import Links
from agedepth.models.cycles.rates import (
    FURTHEST,
    gives_a_rate,
    rates_allowed,
    reach_beyond,
    refuse_contradicted,
)
from agedepth.models.joint.findings import JointFindings
from agedepth.models.joint.likelihood import Joint
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Draws
from agedepth.spectra.rates import Rates
from agedepth.tuning.layout import Ground
from agedepth.tuning.search import Detection, outdoes, screen, search
from agedepth.units import METRES_PER_UNIT, YEARS_PER_UNIT

_OVERLAP, _FASTER = 1.4, 4.0
_PILOT = Sampling(chains=4, draws=250, max_iterations=2500)
_FORCED = " The record is used all the same, as asked: if it is noise, these ages are too certain."


def with_records_settled(problem: Problem, rates: Rates | None) -> Problem:
    """Each record on the dates' scale, and thinned as far as the slowest rate allows."""
    if problem.lead:
        raise InputError(
            "Lead-210 and a cyclic record cannot share a fit: the cycles resolve no less than "
            "thousands of years. Fit the lead-210 without the record, and give the record the "
            "age that results at its base."
        )
    unit = common_unit(problem)
    if rates:
        return settle_records(problem, unit, rates[0])
    if not gives_a_rate(problem):
        raise InputError(
            "Without dates at two depths well apart, the range of rates must be given, in m/Myr: "
            "--rates 5:20 on the command line, ad.Auto(rates=(5, 20)) in Python."
        )
    per_rate = METRES_PER_UNIT[unit] * 1e6 / YEARS_PER_UNIT[problem.dates.age_unit]
    return settle_records(problem, unit, per_rate / survey.mean_rate(problem) / FURTHEST)


def sample_cycles(
    problem: Problem, rates: Rates | None, find_hiatuses: bool, check_signal: bool, run: Run
) -> Draws:
    """Draw the curves. If no cycles are detected, they are just those of the dates."""
    frame, (rng,) = Frame(problem), run.generators(1, purpose=2)
    detection = _search(screen if check_signal else search, frame, rates, find_hiatuses, run)
    signal = signalled(frame, detection)
    if check_signal and not detection.detected:
        if not gives_a_rate(problem):
            raise InputError(
                f"{signal.verdict} With no dates well apart either, nothing gives the rate. "
                "Check the range of rates and the targets, or add dates."
            )
        dated = sample_dates(problem, run)
        return replace(
            dated,
            notes=(f"{signal.verdict} The ages rest on the dates alone.", *dated.notes),
            results={**dated.results, **signal.results},
            tables={**dated.tables, **signal.tables},
        )
    joint = Joint(problem, LEAD)
    links = Links(frame, joint, frame.metres / detection.rate / frame.myr)
    fit = CycleFit(frame, detection, links, find_hiatuses)
    drawn, worth = fit.draw(run, rng)
    curves = Curves(fit, drawn, (run.sampling.chains, run.sampling.draws), rng)
    found, ensemble = CycleFindings(curves), curves.ensemble
    survey.refuse_missed_exact_dates(problem, ensemble, "Check their order")
    ones = np.ones(len(ensemble.depth) + len(problem.section.hiatus_depths))
    draws = Draws(
        ensemble,
        found.continuation(0),
        found.continuation(-1),
        Diagnostics(ones, worth * ones, worth * ones),
        0,
        found.outlier_probability(),
        found.parameters(),
        (
            signal.verdict + _FORCED * (not detection.detected),
            *found.notes(),
            *survey.note_dates_in_slumps(problem),
        ),
        results=signal.results,
        tables=found.tables,
    )
    held = np.concatenate(curves.dealt(pooled(drawn, "held")))
    return JointFindings(joint, ensemble, joint.named(held)).added_to(draws, rng)


def _search(
    look: Callable[[Ground], Detection],
    frame: Frame,
    rates: Rates | None,
    find_hiatuses: bool,
    run: Run,
) -> Detection:
    """At the rates given, or else at those that the dates allow."""
    if rates:
        refuse_contradicted(frame, rates, find_hiatuses)
        return look(frame.ground(rates, reach_beyond(frame, rates)))
    pilot = sample_dates(frame.problem, replace(run, sampling=_PILOT)).ensemble
    run.progress("Looking for cycles", 0.0)
    low, high = rates = rates_allowed(frame, pilot)
    detection = look(frame.ground(rates, reach_beyond(frame, rates)))
    # Between few dates an undeclared gap may take most of the time, and the rock is then faster.
    faster = high / _OVERLAP, high * _FASTER
    if outdoes(frame.ground(faster, 0.0), detection):
        return look(frame.ground((low, faster[1]), reach_beyond(frame, rates)))
    return detection
