"""The default model with cyclic records: the dates first, then the test, and then both."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from agedepth.errors import InputError
from agedepth.inference.chains import Run, Sampling
from agedepth.inference.diagnostics import Diagnostics
from agedepth.models import survey
from agedepth.models.auto_dates import sample_dates
from agedepth.models.auto_likelihood import LEAD
from agedepth.models.cycle_curves import Curves
from agedepth.models.cycle_findings import CycleFindings
from agedepth.models.cycle_fit import CycleFit, pooled
from agedepth.models.cycle_frame import Frame, signalled
from agedepth.models.cycle_links import Links
from agedepth.models.hiatuses import draw_priors
from agedepth.models.joint import Joint
from agedepth.models.joint_findings import JointFindings
from agedepth.models.records import common_unit, settle_records
from agedepth.posterior.ensemble import Ensemble
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Draws
from agedepth.spectra.rates import Rates
from agedepth.tuning.search import search
from agedepth.units import METRES_PER_UNIT, YEARS_PER_UNIT, Floats

_VARIATION = 2.2  # how far the local rate may pass what the dates allow of the mean
_FURTHEST = 6.0  # from the dates' typical rate, either way
_PARTS = 5
_LEAST_DATED = 0.025
_ROUGH_CURVES = 1000
_PILOT = Sampling(chains=4, draws=_ROUGH_CURVES // 4, max_iterations=2500)
_FORCED = " The record is used all the same, as asked: if it is noise, these ages are too certain."


def gives_a_rate(problem: Problem) -> bool:
    """Whether the dates lie far enough apart to say something of the whole section's rate."""
    dated, whole = map(problem.section.without_slumps, (problem.date_depths, problem.extent))
    return bool(np.ptp(dated) > _LEAST_DATED * np.ptp(whole))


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
    return settle_records(problem, unit, per_rate / survey.mean_rate(problem) / _FURTHEST)


def sample_cycles(
    problem: Problem, rates: Rates | None, find_hiatuses: bool, check_signal: bool, run: Run
) -> Draws:
    """Draw the curves. If no cycles are detected, they are just those of the dates."""
    frame, (rng,) = Frame(problem), run.generators(1, purpose=2)
    if gives_a_rate(problem):
        pilot = sample_dates(problem, replace(run, sampling=_PILOT)).ensemble
        rough, searched = _from_curves(frame, pilot), rates or _rates_allowed(frame, pilot)
    else:
        assert rates is not None
        rough, searched = _from_rates(frame, rates, rng), rates
    run.progress("Looking for cycles", 0.0)
    detection = search(frame.ground(searched, strict=rates is not None))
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
    fit = CycleFit(frame, detection, links, rough, find_hiatuses)
    drawn, worth = fit.draw(run, rng)
    curves = Curves(fit, drawn, (run.sampling.chains, run.sampling.draws), rng)
    found, ensemble = CycleFindings(curves), curves.ensemble
    ones = np.ones(len(ensemble.depth) + len(frame.hiatus_depths))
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


def _rates_allowed(frame: Frame, ensemble: Ensemble) -> Rates:
    """Those that the dates allow over the records and over parts of them, and more."""
    problem = frame.problem
    ends = np.array([record.positions[[0, -1]] for record in problem.records])
    places = np.linspace(ends.min(), ends.max(), _PARTS + 1)
    depths = frame.depths(places)
    times = np.diff(ensemble.ages(depths)) - ensemble.time_in_jumps(depths[:-1], depths[1:])
    times = frame.myr * times.reshape(-1, _PARTS)
    overall = np.quantile(np.ptp(places) / times.sum(axis=1), [0.05, 0.95])
    allowed = np.append(overall, np.diff(places) / np.median(times, axis=0))
    low, high = allowed.min() / _VARIATION, allowed.max() * _VARIATION
    typical = np.ptp(places) / np.median(times.sum(axis=1))
    return max(low, typical / _FURTHEST), min(high, typical * _FURTHEST)


def _from_curves(frame: Frame, ensemble: Ensemble) -> Callable[[Floats], Floats]:
    def rough(places: Floats) -> Floats:
        return frame.myr * ensemble.ages(frame.depths(places)).reshape(-1, len(places))

    return rough


def _from_rates(frame: Frame, rates: Rates, rng: np.random.Generator) -> Callable[[Floats], Floats]:
    """Straight lines through the one dated level, at any rate in the range."""
    problem = frame.problem
    young, old = problem.likelihood.window(5.0)
    anchor = frame.myr * rng.uniform(young.min(), old.max(), (_ROUGH_CURVES, 1))
    rate = rng.choice(rates, anchor.shape)
    durations = frame.myr * draw_priors(problem, _ROUGH_CURVES, rng).T
    hiatuses = frame.places(frame.hiatus_depths)[:, None] + frame.hair / 2

    def rough(places: Floats) -> Floats:
        passed = (places > hiatuses).astype(float) - (frame.dated[0] > hiatuses)
        return anchor + (places - frame.dated[0]) / rate + durations @ passed

    return rough
