"""`validate`: fit models to many simulated cases, and score them against the truth."""

import secrets
from collections.abc import Mapping, Sequence
from concurrent.futures import Executor
from numbers import Integral
from os import PathLike
from typing import Any, get_args

import numpy as np
import pandas as pd
from pydantic import Field, PositiveFloat

from agedepth.api.fit import MAX_SEED
from agedepth.api.progress import reporting
from agedepth.errors import InputError
from agedepth.inference.chains import Progress, Sampling
from agedepth.models.astrobayes.model import AstroBayes
from agedepth.models.base import Model
from agedepth.models.catalogue import DEFAULT_MODEL, make_model
from agedepth.parallel.cluster import connected
from agedepth.parallel.executor import MAX_JOBS, run_each
from agedepth.settings import Settings
from agedepth.validation.cyclic import CyclicSediment
from agedepth.validation.dating import Dating
from agedepth.validation.layering import TrueLayers
from agedepth.validation.results import Validation
from agedepth.validation.trials import Case, Outcome, Probes, Source, Trial, carry_out, lost
from agedepth.validation.truth_tables import read_truth
from agedepth.validation.truths import Kind, Sediment, Truth

type TruthLike = Source | str | PathLike[str] | pd.DataFrame
type ModelLike = Model | str
type Entrant = ModelLike | TrueLayers

MAX_FITS = 100_000
DEFAULT_COUNTS = (6, 11, 21)


class Study(Settings):
    """The plain settings of `validate`."""

    replicates: int = Field(ge=1)
    seed: int = Field(ge=0, le=MAX_SEED)
    declare_hiatuses: bool
    window: PositiveFloat | None
    sampling: Sampling | None
    jobs: int = Field(ge=1, le=MAX_JOBS, exclude=True)


def validate(
    truths: TruthLike | Sequence[TruthLike] | Mapping[str, TruthLike],
    models: Entrant | Sequence[Entrant] | Mapping[str, Entrant] | None = None,
    dates: int | Dating | Sequence[int | Dating] = DEFAULT_COUNTS,
    *,
    replicates: int = 10,
    seed: int | None = None,
    declare_hiatuses: bool = False,
    window: float | None = None,
    sampling: Sampling | None = None,
    jobs: int = 1,
    executor: Executor | None = None,
    scheduler: str | None = None,
    progress: bool | Progress = True,
) -> Validation:
    """Date known cores by simulation, fit every model to every set of dates, and score the fits.

    Args:
        truths: Each a kind to simulate ("smooth", "rough", "abrupt", "hiatus", "cyclic"), a
            `Sediment`, a `CyclicSediment`, a `Truth`, or a table for `read_truth`. A dict gives
            them names.
        models: Models or their names; a dict gives them labels. The first is the baseline of the
            ratios. By default, that of `fit`. Those that can read a truth's cyclic record get it.
            "astrobayes" and `TrueLayers` get layers that are drawn from each truth.
        dates: How each core is dated: numbers of dates, or `Dating`s.
        replicates: The sets of dates for each. A simulated core is drawn anew for each too.
        seed: The same seed gives the same results. By default one is drawn, and recorded.
        declare_hiatuses: Whether the models are told the depths of the true hiatuses.
        window: The thickness over which rates are scored. By default, a twentieth of the core.
        sampling: As for `fit`.
        jobs: How many fits run at once, each in a process. It does not change the results.
        executor: Workers to use instead of those processes. `jobs` then says how many it has.
        scheduler: The address of a Dask scheduler, whose workers are used instead.
        progress: As for `fit`.

    Raises:
        InputError: The study cannot be set up. A fit that fails is recorded and raises nothing.
    """
    study = Study(
        replicates=replicates,
        seed=secrets.randbits(31) if seed is None else seed,
        declare_hiatuses=declare_hiatuses,
        window=window,
        sampling=sampling,
        jobs=jobs,
    )
    sources = named_models("truths", truths, _as_source)
    labelled = named_models("models", DEFAULT_MODEL() if models is None else models, _as_entrant)
    datings = list(named_models("dates", dates, _as_dating).values())
    trials = _plan(study, sources, labelled, datings)
    outcomes: dict[Trial, Outcome] = {}
    with connected(scheduler, executor) as workers, reporting(progress) as report:
        run_each(
            carry_out,
            trials,
            outcomes.__setitem__,
            jobs=min(study.jobs, len(trials)),
            executor=workers,
            lose=lambda trial, loss: outcomes.update({trial: lost(trial, loss.message)}),
            tick=lambda: report(f"Running {len(trials):,} fits", len(outcomes) / len(trials)),
        )
    settings = study.model_dump(mode="json", exclude_none=True) | {
        "truths": {name: _record(source) for name, source in sources.items()},
        "dates": [_record(dating) for dating in datings],
        "models": {label: model.record() for label, model in labelled.items()},
    }
    return Validation(trials, [outcomes[trial] for trial in trials], settings)


def _plan(
    study: Study,
    sources: Mapping[str, Source],
    models: Mapping[str, Model | TrueLayers],
    datings: Sequence[Dating],
) -> list[Trial]:
    total = len(sources) * len(datings) * study.replicates * len(models)
    if total > MAX_FITS:
        raise InputError(f"That is {total:,} fits; the limit is {MAX_FITS:,}. Split the study.")
    differing = {
        name for name in Dating.model_fields if len({getattr(one, name) for one in datings}) > 1
    }
    cases = [
        Case(name, source, _spell(dating, differing - {"count"}), dating, replicate, study.seed)
        for name, source in sources.items()
        for dating in datings
        for replicate in range(1, study.replicates + 1)
    ]
    # What is wrong with the study itself must show now, and not count against a model.
    for case in cases[:: study.replicates]:
        truth, _ = case.draw()
        Probes.of(truth, study.window)
        if truth.cycles is None and any(isinstance(one, TrueLayers) for one in models.values()):
            raise InputError(
                f"astrobayes needs a cyclic record, and {case.name} has none. Use the kind "
                "'cyclic', or leave that model out."
            )
    return [
        Trial(case, label, model, study.declare_hiatuses, study.window, study.sampling)
        for case in cases
        for label, model in models.items()
    ]


def named_models(what: str, given: Any, convert: Any) -> dict[str, Any]:
    """One, several or a dict of things, each under a name of its own."""
    if isinstance(given, Mapping):
        pairs = [(str(name), convert(one)[1]) for name, one in given.items()]
    else:
        several = isinstance(given, list | tuple | range | np.ndarray)
        pairs = [convert(one) for one in (given if several else [given])]
    if not pairs:
        raise InputError(f"There are no {what}. Give at least one.")
    named: dict[str, Any] = {}
    for name, one in pairs:
        if name in named:
            raise InputError(f"Two of the {what} are both {name!r}. Leave one out, or rename it.")
        named[name] = one
    return named


def _as_source(given: Any) -> tuple[str, Source]:
    if isinstance(given, str) and given == "cyclic":
        given = CyclicSediment()
    if isinstance(given, str) and given in get_args(Kind):
        given = Sediment(kind=given)
    if isinstance(given, Sediment | CyclicSediment):
        return f"{given.kind} {_spell(given, given.model_fields_set - {'kind'})}".strip(), given
    truth = given if isinstance(given, Truth) else read_truth(given)
    return truth.name, truth


def as_model(given: Any) -> tuple[str, Model]:
    model = make_model({"name": given}) if isinstance(given, str) else given
    if not isinstance(model, Model):
        raise InputError(f"A model must be like ad.Bacon() or 'bacon', not {given!r}.")
    return f"{model.name} {_spell(model, model.model_fields_set)}".strip(), model


def _as_entrant(given: Any) -> tuple[str, Model | TrueLayers]:
    if isinstance(given, str) and given.lower() == AstroBayes.name:
        given = TrueLayers()
    if isinstance(given, TrueLayers):
        return f"{AstroBayes.name} {_spell(given.example, set(given.settings))}".strip(), given
    return as_model(given)


def _as_dating(given: Any) -> tuple[str, Dating]:
    dating = Dating(count=int(given)) if isinstance(given, Integral) else given
    if not isinstance(dating, Dating):
        raise InputError(f"dates must be like 11 or ad.Dating(count=11), not {given!r}.")
    return _spell(dating, {"count", *dating.model_dump(exclude_defaults=True)}), dating


def _spell(settings: Settings, names: set[str]) -> str:
    values = settings.model_dump(mode="json", include=names, exclude_none=True)
    return " ".join(f"{name}={_short(value)}" for name, value in values.items())


def _short(value: Any) -> str:
    if isinstance(value, list):
        return ",".join(map(_short, value))
    return f"{value:g}" if isinstance(value, float) else str(value)


def _record(given: Truth | Settings) -> dict[str, Any]:
    if isinstance(given, Truth):
        return {"rows": given.depth.size, "age_unit": given.age_unit, "notes": list(given.notes)}
    return given.model_dump(mode="json", exclude_none=True)
