"""`fit`: evidence, a model and a section go in, and a chronology comes out."""

import secrets
import warnings
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from numbers import Integral
from typing import Any

from numpy.typing import ArrayLike
from threadpoolctl import ThreadpoolController

import agedepth
from agedepth.api.arguments import as_numbers, expect
from agedepth.api.chronology import Chronology
from agedepth.api.progress import reporting
from agedepth.errors import ConvergenceWarning, InputError
from agedepth.evidence.factors import Evidence
from agedepth.inference.chains import Progress, Run, Sampling, converged
from agedepth.models.base import Model
from agedepth.models.catalogue import DEFAULT_MODEL
from agedepth.posterior import verdict
from agedepth.posterior.problem import Input, Problem, pose
from agedepth.posterior.result import Posterior
from agedepth.section import Section

MAX_SEED = 2**63 - 1  # the most that TOML and netCDF hold


def fit(
    evidence: Input | Sequence[Input],
    model: Model | None = None,
    *,
    section: Section | None = None,
    depths: ArrayLike | None = None,
    seed: int | None = None,
    sampling: Sampling | None = None,
    threads: int | None = None,
    progress: bool | Progress = True,
) -> Chronology:
    """Fit an age-depth model, sampling until it has converged.

    Args:
        evidence: What `read_dates` returns, or a list of that and any other kinds: what
            `read_lead210`, `read_counts` and `read_cycles` return, and any `Level`, `Interval`,
            `Reservoir` or `Systematic`.
        model: The model and its settings. By default `Auto()`, which has none.
        section: Hiatuses, slumps, boundaries, the direction of the axis and the coring year.
        depths: Depths that the model must cover and that `summary()` lists. Ages at other depths
            can be asked for later.
        seed: The same seed gives the same draws. By default one is drawn, and recorded.
        sampling: The number of chains and draws, and the bound on iterations.
        threads: How many chains run at once. It does not change the draws.
        progress: Whether a long run shows its progress on stderr, or a function to be told it.

    Raises:
        InputError: The evidence or settings cannot be used.

    Warns:
        ConvergenceWarning: The bound on iterations was reached first.
    """
    parts: list[Any] = list(evidence) if isinstance(evidence, list | tuple) else [evidence]
    for part in parts:
        if not isinstance(part, Input):
            expect("The evidence", part, Evidence, "ad.read_dates(...)")
    model = DEFAULT_MODEL() if model is None else model
    section = Section() if section is None else section
    sampling = Sampling() if sampling is None else sampling
    expect("model", model, Model, "ad.Bacon()")
    expect("section", section, Section, "ad.Section(hiatuses=[50])")
    expect("sampling", sampling, Sampling, "ad.Sampling(draws=2000)")
    seed = secrets.randbits(31) if seed is None else _whole("seed", seed, 0)
    threads = None if threads is None else _whole("threads", threads, 1)
    wanted = None if depths is None else as_numbers("depths", depths)

    problem = pose(parts, section, wanted if wanted is not None and wanted.size else None)
    model.refuse_unusable(problem)
    problem = model.complete(problem)
    model = model.resolve(problem)
    # Small matrices gain nothing from threads, and their sums would depend on the number.
    with reporting(progress) as report, _libraries().limit(limits=1):
        posterior = _sample(problem, model, Run(sampling, seed, threads, report))
    chronology = Chronology(posterior)
    if not chronology.converged:
        warnings.warn(verdict.convergence(posterior), ConvergenceWarning, stacklevel=2)
    return chronology


def _sample(problem: Problem, model: Model, run: Run) -> Posterior:
    """A fit; and if it has systematic errors, a second one without them."""
    draws, internal = model.sample(problem, run), None
    if problem.dates.has("systematic").any():
        internal = _sample(problem.without_systematic(), model, run)
        notes = ["The ages include the systematic errors; those called internal leave them out."]
        if not converged(internal.draws.diagnostics):
            notes.append("The fit without systematic errors has NOT CONVERGED: do not use it.")
            warnings.warn(notes[-1], ConvergenceWarning, stacklevel=3)
        draws = replace(draws, notes=(*draws.notes, *notes))
    record, version = model.record(), agedepth.__version__
    return Posterior(problem, record, run.sampling, run.seed, version, draws, internal)


@cache
def _libraries() -> ThreadpoolController:
    return ThreadpoolController()


def _whole(name: str, value: int, least: int) -> int:
    if not (isinstance(value, Integral) and least <= value <= MAX_SEED):
        raise InputError(f"{name} must be a whole number from {least} up, not {value!r}.")
    return int(value)
