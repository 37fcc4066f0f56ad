"""How well models predict each date from the others, and how far each date moves the curve."""

import secrets
from collections.abc import Mapping
from concurrent.futures import Executor
from typing import NamedTuple

import numpy as np
import pandas as pd
from pydantic import Field

from agedepth.api.arguments import expect
from agedepth.api.chronology import Chronology
from agedepth.api.fit import MAX_SEED
from agedepth.api.progress import reporting
from agedepth.errors import InputError
from agedepth.evidence.dates import Dates
from agedepth.inference.chains import Progress, Sampling
from agedepth.models.base import Model
from agedepth.models.catalogue import DEFAULT_MODEL
from agedepth.parallel.executor import MAX_JOBS, run_each
from agedepth.posterior.problem import Problem, pose
from agedepth.posterior.queries import round_step
from agedepth.posterior.tables import default_positions
from agedepth.section import Section
from agedepth.settings import Settings
from agedepth.units import Floats
from agedepth.validation.importance import reweight
from agedepth.validation.refits import Prediction, Refit, attempt, carry_out, pooled_ages
from agedepth.validation.study import ModelLike, as_model

MAX_REFITS = 2500
FEWEST_DATES = 3
_FEWEST_DEPTHS = 150
_LEAST_SD = 0.05  # of the median sd, since a curve has none at an exact date

EXACT = "An exact date has no density, so it cannot be scored."
UNSETTLED = "The chains of the refit disagree, so this score is rough."


class Plan(Settings):
    """The plain settings of `leave_one_out` and `compare`."""

    seed: int = Field(ge=0, le=MAX_SEED)
    folds: int | None = Field(ge=2)
    sampling: Sampling
    jobs: int = Field(ge=1, le=MAX_JOBS, exclude=True)

    @classmethod
    def of(cls, seed: int | None, folds: int | None, sampling: Sampling | None, jobs: int) -> Plan:
        """With the defaults filled in."""
        seed = secrets.randbits(31) if seed is None else seed
        return cls(seed=seed, folds=folds, sampling=sampling or Sampling(), jobs=jobs)


class Assessment(NamedTuple):
    """One model's fit to all dates, its table of left-out dates, and the refits that this took."""

    chronology: Chronology
    table: pd.DataFrame
    refits: int


def leave_one_out(
    dates: Dates,
    model: ModelLike | None = None,
    *,
    section: Section | None = None,
    seed: int | None = None,
    folds: int | None = None,
    sampling: Sampling | None = None,
    jobs: int = 1,
    executor: Executor | None = None,
    progress: bool | Progress = True,
) -> pd.DataFrame:
    """Predict each date from all the others. The arguments are those of `compare`.

    Returns:
        A row a date, with its `id` and `depth`. `log_score` is the log predictive density of its
        measurement, per unit of age; it is NaN, and `note` says why, for an exact date or a failed
        refit. `influence` is the furthest that the mean curve moves without the date, in sd.
        `method` is "importance" or "refit", and `pareto_k` is given wherever the former was tried.
        `attrs["seed"]` repeats the call.

    Raises:
        InputError: The dates or settings cannot be used.
    """
    plan = Plan.of(seed, folds, sampling, jobs)
    models = dict([as_model(DEFAULT_MODEL() if model is None else model)])
    (found,) = assess(dates, models, section, plan, executor, progress)[0].values()
    found.table.attrs["seed"] = plan.seed
    return found.table


def assess(
    dates: Dates,
    models: Mapping[str, Model],
    section: Section | None,
    plan: Plan,
    executor: Executor | None,
    progress: bool | Progress,
) -> tuple[dict[str, Assessment], dict[str, str]]:
    """Fit every model and leave out every date. Also give the message of each that refuses."""
    problem = _pose(dates, Section() if section is None else section)
    groups = _groups(problem, plan.folds)
    if len(groups) * len(models) > MAX_REFITS:
        raise InputError(
            f"That may take {len(groups) * len(models):,} refits; the limit is {MAX_REFITS:,}. "
            "Leave out several dates at a time, with --folds 10 (folds=10 in Python)."
        )
    with reporting(progress) as report:
        fits, refusals = _fit_all(problem, models, plan, report)
        positions = np.union1d(compared_positions(next(iter(fits.values()))), dates.positions)
        tallies = {label: _Tally(fit, positions, plan.folds is None) for label, fit in fits.items()}
        if plan.folds is None:
            for label, tally in tallies.items():
                tally.reweight(models[label])
        refits = [
            Refit(label, models[label], problem, rows, positions, plan.seed, plan.sampling)
            for label, tally in tallies.items()
            for rows in groups
            if tally.method[rows[0]] != "importance"
        ]
        run_each(
            carry_out,
            refits,
            lambda refit, outcome: tallies[refit.label].take_refit(list(refit.rows), outcome),
            jobs=min(plan.jobs, len(refits)),
            executor=executor,
            tick=lambda: report(
                f"Running {len(refits):,} refits",
                sum(tally.refits for tally in tallies.values()) / len(refits),
            ),
        )
    return {label: tally.assessment() for label, tally in tallies.items()}, refusals


def compared_positions(chronology: Chronology) -> Floats:
    """Round, even positions over the dated range, from the top down."""
    posterior, problem = chronology.posterior, chronology.posterior.problem
    inside = default_positions(posterior, round_step(np.ptp(problem.informed) / _FEWEST_DEPTHS))
    depths = problem.section.downward(inside).clip(*problem.informed)
    return problem.section.downward(np.unique(depths))


def _pose(dates: Dates, section: Section) -> Problem:
    expect("dates", dates, Dates, "ad.read_dates(...)")
    expect("section", section, Section, "ad.Section(hiatuses=[50])")
    problem = pose([dates], section, None)
    levels = np.unique(problem.date_depths).size
    if levels < FEWEST_DATES:
        raise InputError(
            f"Leaving a date out needs dates at {FEWEST_DATES} or more depths, not {levels}."
        )
    if problem.likelihood.exact.all():
        raise InputError("All the dates are exact, so none can be scored. Give them their errors.")
    return problem


def _groups(problem: Problem, folds: int | None) -> list[tuple[int, ...]]:
    """The rows that are left out together. Exact dates always stay in."""
    rows = np.flatnonzero(~problem.likelihood.exact).tolist()
    count = min(folds or len(rows), len(rows))
    return [tuple(rows[first::count]) for first in range(count)]


def _fit_all(
    problem: Problem, models: Mapping[str, Model], plan: Plan, report: Progress
) -> tuple[dict[str, Chronology], dict[str, str]]:
    fits, refusals = {}, {}
    for done, (label, model) in enumerate(models.items()):
        report(f"Fitting {label}", done / len(models))
        found = attempt(
            problem.dates,
            model,
            section=problem.section,
            seed=plan.seed,
            sampling=plan.sampling,
            threads=plan.jobs,
            progress=lambda doing, share, label=label: report(f"{label}: {doing}", share),
        )
        if isinstance(found, str):
            refusals[label] = found
        else:
            fits[label] = found
    if not fits:
        reasons = (f"{label}: {message}" for label, message in refusals.items())
        raise InputError("\n".join(["No model could be fitted.", *reasons]))
    return fits, refusals


class _Tally:
    """One model's predictions, as they come in."""

    def __init__(self, chronology: Chronology, positions: Floats, one_at_a_time: bool) -> None:
        self.chronology, self.positions, self.one_at_a_time = chronology, positions, one_at_a_time
        ages = pooled_ages(chronology.posterior, positions)
        sd = ages.std(axis=0)
        self.mean, self.sd = ages.mean(axis=0), np.maximum(sd, _LEAST_SD * np.median(sd))
        count = len(chronology.posterior.problem.dates)
        self.score, self.influence, self.pareto_k = np.full((3, count), np.nan)
        self.method, self.note = np.full((2, count), "", dtype=object)
        self.refits = 0

    def reweight(self, model: Model) -> None:
        for row, k, prediction in reweight(self.chronology, model, self.positions):
            self.pareto_k[row] = k
            if prediction is not None:
                self._take([row], "importance", prediction)

    def take_refit(self, rows: list[int], outcome: Prediction | str) -> None:
        self.refits += 1
        self._take(rows, "refit", outcome)

    def assessment(self) -> Assessment:
        problem = self.chronology.posterior.problem
        table = problem.dates.table[["id", "depth"]].assign(
            log_score=self.score,
            influence=self.influence,
            method=self.method,
            pareto_k=self.pareto_k,
            note=np.where(problem.likelihood.exact, EXACT, self.note),
        )
        return Assessment(self.chronology, table, self.refits)

    def _take(self, rows: list[int], method: str, outcome: Prediction | str) -> None:
        self.method[rows] = method
        if isinstance(outcome, str):
            self.note[rows] = outcome
            return
        self.score[rows], self.note[rows] = outcome.log_score, "" if outcome.settled else UNSETTLED
        if self.one_at_a_time:
            self.influence[rows] = (np.abs(outcome.mean - self.mean) / self.sd).max()
