"""One trial: a simulated case, a model fitted to it, and the scores."""

import hashlib
import time
import warnings
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from agedepth.api.chronology import Chronology
from agedepth.api.fit import fit
from agedepth.errors import ConvergenceWarning, InputError
from agedepth.evidence.dates import Dates
from agedepth.inference.chains import Sampling
from agedepth.models.base import Model
from agedepth.posterior import verdict
from agedepth.section import Hiatus, Section
from agedepth.units import Floats
from agedepth.validation import scores
from agedepth.validation.cyclic import CyclicSediment
from agedepth.validation.dating import Dating
from agedepth.validation.layering import TrueLayers
from agedepth.validation.truths import Sediment, Truth

type Source = Truth | Sediment | CyclicSediment

# Steps of the golden ratio spread evenly, yet never fall in time with evenly spaced dates.
_LEVELS = np.sort(np.arange(1, 101) * (np.sqrt(5) - 1) / 2 % 1)
_DEFAULT_WINDOW, _WINDOW_LIMITS = 0.05, (1e-6, 0.5)  # as shares of the core
_QUANTILES = {"lo95": 0.025, "lo67": 1 / 6, "median": 0.5, "hi67": 5 / 6, "hi95": 0.975}
_VERDICTS = {"Cycles detected": 1.0, "No cycles detected": 0.0}


@dataclass(frozen=True, eq=False)
class Case:
    """A core and one set of its dates. Every model is given the same cases.

    Its seeds follow from the study's seed, the truth's name, the replicate and the number of dates,
    so a case stays the same whatever else the study holds.
    """

    name: str
    source: Source
    design: str
    dating: Dating
    replicate: int
    study_seed: int

    def seed(self, *purpose: object) -> int:
        """A seed for one use within this replicate."""
        words = "/".join(map(str, (self.study_seed, self.name, self.replicate, *purpose)))
        return int.from_bytes(hashlib.sha256(words.encode()).digest()[:4], "big")

    def draw(self) -> tuple[Truth, Dates]:
        """The true ages and the dates."""
        source = self.source
        truth = source if isinstance(source, Truth) else source.draw(self.seed("truth"))
        return truth, self.dating.draw(truth, self.seed("dates", self.dating.count))

    @property
    def keys(self) -> dict[str, Any]:
        """The columns that tell it from the others."""
        return {
            "truth": self.name,
            "design": self.design,
            "dates": self.dating.count,
            "replicate": self.replicate,
        }

    @property
    def core(self) -> str:
        """Its name in the long tables of dates and records."""
        return "/".join(str(key) for key in self.keys.values() if key != "")


class Probes(NamedTuple):
    """Where a core is scored: all the `depths`, and which of them serve what."""

    depths: Floats
    levels: np.ndarray
    tops: np.ndarray
    bases: np.ndarray

    @classmethod
    def of(cls, truth: Truth, window: float | None) -> Probes:
        """Levels for ages, and a window for rates below each level that leaves room for one."""
        ends = truth.depth[[0, -1]]
        share = _DEFAULT_WINDOW if window is None else window / np.ptp(ends)
        if not _WINDOW_LIMITS[0] <= share <= _WINDOW_LIMITS[1]:
            raise InputError(
                f"window must be from a millionth to a half of the length of {truth.name}, which "
                f"is {np.ptp(ends):g}, not {window:g}."
            )
        bases = _LEVELS[_LEVELS + share <= 1] + share
        shares, place = np.unique(np.append(_LEVELS, bases), return_inverse=True)
        levels, below = np.split(place, [_LEVELS.size])
        return cls(np.interp(shares, [0, 1], ends), levels, levels[: below.size], below)

    def read(self, ages: Floats) -> dict[str, tuple[Floats, Floats]]:
        """The depths and values of the ages and of the time per depth, from ages at `depths`."""
        top, base = self.depths[self.tops], self.depths[self.bases]
        rates = (ages[..., self.bases] - ages[..., self.tops]) / (base - top)
        return {
            "age": (self.depths[self.levels], ages[..., self.levels]),
            "rate": ((top + base) / 2, rates),
        }


class Outcome(NamedTuple):
    """A trial's row of scores, its rows of parameters and, for a first replicate, its profile."""

    row: dict[str, Any]
    parameters: list[dict[str, Any]]
    profile: pd.DataFrame | None


@dataclass(frozen=True, eq=False)
class Trial:
    """One model on one case. It holds all that a worker needs."""

    case: Case
    label: str
    model: Model | TrueLayers
    declare_hiatuses: bool
    window: float | None
    sampling: Sampling | None

    @property
    def keys(self) -> dict[str, Any]:
        """The columns that tell it from the others."""
        return self.case.keys | {"model": self.label}

    @property
    def seed(self) -> int:
        """The seed of the fit."""
        return self.case.seed("fit", self.case.dating.count)

    def fit(self, truth: Truth, dates: Dates) -> Chronology:
        """Fit the model to what the case drew: the dates, and any record that it can read."""
        model, declared = self.model, truth.hiatuses.tolist() if self.declare_hiatuses else []
        if isinstance(model, TrueLayers):
            model, declared = model.on(truth, self.declare_hiatuses), []
        return fit(
            [dates, truth.cycles] if truth.cycles and "stretch" in model.accepts else dates,
            model,
            section=Section(hiatuses=tuple(map(Hiatus, declared))),
            depths=Probes.of(truth, self.window).depths,
            seed=self.seed,
            sampling=self.sampling,
            threads=1,
            progress=False,
        )


def carry_out(trial: Trial) -> Outcome:
    """Fit and score. A model that fails gives a row that says why."""
    truth, dates = trial.case.draw()
    started = time.process_time()
    try:
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            outcome = _judge(trial, truth, trial.fit(truth, dates))
    except Exception as error:  # Whatever it is, it is a finding about the model.
        kind = "" if isinstance(error, InputError) else f"{type(error).__name__}: "
        row = {"status": "failed", "message": f"{kind}{error}"}
        outcome = Outcome(row | _detected([str(error)]), [], None)
    outcome.row.update(trial.keys, seed=trial.seed, cpu_seconds=time.process_time() - started)
    return outcome


def lost(trial: Trial, why: str) -> Outcome:
    """The outcome of a trial whose process died."""
    row = {"status": "failed", "message": f"No result: {why}.", "seed": trial.seed}
    return Outcome(row | trial.keys | {"cpu_seconds": np.nan}, [], None)


def _judge(trial: Trial, truth: Truth, chronology: Chronology) -> Outcome:
    probes = Probes.of(truth, trial.window)
    ages = chronology.ages(probes.depths).to_numpy().reshape(-1, probes.depths.size)
    if not np.isfinite(ages).all():
        raise FloatingPointError("the model gave ages that are not finite")
    row: dict[str, Any] = {"status": "ok", "message": ""}
    if not chronology.converged:
        row = {"status": "unconverged", "message": verdict.convergence(chronology.posterior)}
    row |= _detected(verdict.cycles(chronology.posterior))
    true_values, profiles = probes.read(truth.at(probes.depths)), []
    for quantity, (depths, draws) in probes.read(ages).items():
        true = true_values[quantity][1]
        row |= {f"{quantity}_{name}": value for name, value in scores.measures(draws, true).items()}
        if trial.case.replicate == 1:
            ranges = zip(_QUANTILES, np.quantile(draws, [*_QUANTILES.values()], 0), strict=True)
            columns = {"quantity": quantity, "depth": depths, "true": true, **dict(ranges)}
            profiles.append(pd.DataFrame(trial.keys | columns))
    parameters = [trial.keys | parameter for parameter in _parameters(chronology)]
    return Outcome(row, parameters, pd.concat(profiles) if profiles else None)


def _detected(sentences: list[str]) -> dict[str, float]:
    """The result of the test for cycles, if a fit's verdict or its refusal states one."""
    opening = sentences[0].partition(":")[0] if sentences else ""
    return {"detected": _VERDICTS[opening]} if opening in _VERDICTS else {}


def _parameters(chronology: Chronology) -> list[dict[str, Any]]:
    rows = [{"name": name, "value": value} for name, value in chronology.results.items()]
    for name, parameter in chronology.posterior.draws.parameters.items():
        low, median, high = np.quantile(parameter.draws, [0.025, 0.5, 0.975])
        rows.append({"name": name, "value": median, "lo95": low, "hi95": high})
    return rows
