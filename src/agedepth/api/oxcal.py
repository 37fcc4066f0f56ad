"""`fit_oxcal`: the chronologies of an OxCal script."""

import secrets
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agedepth.api import oxcal_tables
from agedepth.api.chronology import Chronology
from agedepth.api.fit import fit
from agedepth.errors import ConvergenceWarning, InputError
from agedepth.formats.output import PathLike
from agedepth.formats.oxcal import carbon, read_script
from agedepth.formats.oxcal.dating import SCALE_BINS
from agedepth.formats.oxcal.plans import Plan, lone_dates, plan_sequences, shared_scales
from agedepth.formats.oxcal.records import OutlierModel
from agedepth.formats.oxcal.remarks import Remarks
from agedepth.formats.run_file import ScriptRun
from agedepth.inference.chains import Progress

_NOTABLE_MOVE = 0.5  # sds
_MORE_DRAWS = 4


@dataclass(frozen=True, eq=False, repr=False)
class ScriptFit:
    """The results of a script.

    Attributes:
        chronologies: One for each sequence, by its name, in the script's order. Each has the table
            "events", and "durations" if the script asks for any.
        dates: Every date, with its `sequence`. One outside any has only its unmodelled age.
        ages: The ages at the levels that the script asks for, with their `sequence`.
        notes: How the script was understood.
        settings: What repeats the run.
        files: The script and the curve files that it reads.
    """

    chronologies: dict[str, Chronology]
    dates: pd.DataFrame
    ages: pd.DataFrame
    notes: tuple[str, ...]
    settings: ScriptRun
    files: tuple[Path, ...]

    def __repr__(self) -> str:
        return "\n".join([*self.notes, *self.verdict])

    @property
    def converged(self) -> bool:
        """Whether every sequence did."""
        return all(chronology.converged for chronology in self.chronologies.values())

    @property
    def verdict(self) -> list[str]:
        """Each sequence's verdict, starting with any that did not converge."""
        ordered = sorted(self.chronologies.items(), key=lambda item: item[1].converged)
        return [f"{name}: {line}" for name, chronology in ordered for line in chronology.verdict]


def fit_oxcal(
    script: PathLike | ScriptRun,
    *,
    threads: int | None = None,
    progress: bool | Progress = True,
    **options: Any,
) -> ScriptFit:
    """Fit every sequence of an OxCal script, and write nothing.

    Args:
        script: Its path.
        threads: As for `fit`.
        progress: As for `fit`.
        **options: `seed`, `curve`, `coring_year`, `oxcal_limits`, `check_limits`, `calendar` and
            `sampling`, as `ScriptRun` describes them.

    Raises:
        InputError: With every command that is not supported, by name and line.
    """
    given = dict(script) if isinstance(script, ScriptRun) else {"script": script}
    settings = ScriptRun(**given | options)
    year = settings.coring_year or float(date.today().year)
    seed = secrets.randbits(31) if settings.seed is None else settings.seed
    settings = settings.model_copy(update={"seed": seed, "coring_year": year})
    read = read_script(settings.script, settings.curve)
    remarks = Remarks(read.source)
    plans = plan_sequences(read, year, settings.oxcal_limits, remarks)
    lone = lone_dates(read, year, remarks)
    queries = oxcal_tables.answerable(read, remarks)
    for plan in plans:
        for part, name in plan.unknowns.items():
            remarks.note(part.line, f"{carbon.command(part)} is inferred, as the parameter {name}")
    notes = (*read.notes, *remarks.conclude())

    def solve(plan: Plan, number: int, more: int = 1) -> Chronology:
        positions = sorted(set(plan.positions), reverse=plan.dates.axis == "height")
        try:
            return fit(
                replace(plan.dates, source=read.source, notes=notes),
                plan.model,
                section=plan.section,
                depths=positions,
                seed=seed ^ number,  # Sequences must not share their random numbers.
                sampling=settings.sampling.model_copy(
                    update={"draws": more * settings.sampling.draws}
                ),
                threads=threads,
                progress=progress,
            )
        except InputError as error:
            sequence = plan.sequence
            raise InputError(
                f"{read.source}, line {sequence.line}: {sequence.kind} cannot be fitted. {error}"
            ) from None

    for shared in shared_scales(plans):
        evidence = {
            number: _scale_evidence(
                _trial(solve, _with_scale(plan, shared, None), number), plan, shared
            )
            for number, plan in enumerate(plans)
            if shared in plan.outliers
        }
        for number, own in evidence.items():
            others = np.sum(list(evidence.values()), axis=0) - own
            plans[number] = _with_scale(plans[number], shared, np.exp(others - others.max()))

    chronologies, ages = {}, {}
    for number, (name, plan) in enumerate(zip(_names(plans), plans, strict=True)):
        chronology = _trial(solve, plan, number)
        if not chronology.converged:
            chronology = solve(plan, number, _MORE_DRAWS)
        if settings.check_limits and getattr(plan.model, "boundary_limits", None):
            free = replace(plan, model=plan.model.model_copy(update={"boundary_limits": None}))
            chronology = _noting_limits(chronology, _trial(solve, free, number))
        chronology = oxcal_tables.with_tables(chronology, plan, queries[number], settings.calendar)
        rate = plan.sequence.interpolation
        chronologies[name] = chronology
        ages[name] = chronology.summary(step=1 / rate if rate else None, calendar=settings.calendar)
    dates = {name: each.dates(settings.calendar) for name, each in chronologies.items()}
    if lone is not None:
        dates[""] = oxcal_tables.unmodelled_table(lone, year, settings.calendar)
    files = (settings.script, *read.curve_files)
    stacked = oxcal_tables.stacked
    return ScriptFit(chronologies, stacked(dates), stacked(ages), notes, settings, files)


def _trial(solve: Callable[[Plan, int], Chronology], plan: Plan, number: int) -> Chronology:
    """A fit that does not warn, since it is not reported unless it has converged."""
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        return solve(plan, number)


def _noting_limits(limited: Chronology, free: Chronology) -> Chronology:
    """The first chronology, with a note if OxCal's limits have shaped it."""
    ours, other = limited.summary(), free.summary()
    moves = (other["median"] - ours["median"]).abs()
    row = int(np.argmax(moves / (ours["sd"] + 1)))
    if moves[row] <= _NOTABLE_MOVE * ours["sd"][row] + 1:
        return limited
    note = (
        "These ages depend on OxCal's limits on the outer boundaries, which the script does not "
        f"state. Without them the median at {ours['depth'][row]:g} moves by {moves[row]:.0f} "
        "years. Compare a run with oxcal_limits = false in model.toml."
    )
    draws = limited.posterior.draws
    return Chronology(replace(limited.posterior, draws=replace(draws, notes=(*draws.notes, note))))


def _names(plans: list[Plan]) -> list[str]:
    given = [plan.sequence.name for plan in plans]
    return [
        name if name and given.count(name) == 1 else f"{name}#{number}"
        for number, name in enumerate(given, 1)
    ]


def _scale_evidence(chronology: Chronology, plan: Plan, shared: OutlierModel) -> np.ndarray:
    """The log likelihood of each bin of an outlier scale, from a fit with a flat prior on it."""
    number = plan.outliers.index(shared)
    name = "outlier_scale" + (f"_{number + 1}" if len(plan.outliers) > 1 else "")
    limits = plan.model.outlier_models[number].scale
    assert isinstance(limits, tuple)
    draws = chronology.posterior.draws.parameters[name].draws
    return np.log(np.histogram(draws, SCALE_BINS, limits)[0] + 0.5)


def _with_scale(plan: Plan, shared: OutlierModel, evidence: np.ndarray | None) -> Plan:
    """The plan with its prior on a scale times other sequences' evidence, or else made flat."""
    models, number = list(plan.model.outlier_models), plan.outliers.index(shared)
    weights = (1.0,) if evidence is None else (evidence * models[number].scale_weights).tolist()
    models[number] = models[number].model_copy(update={"scale_weights": tuple(weights)})
    return replace(plan, model=plan.model.model_copy(update={"outliers": tuple(models)}))
