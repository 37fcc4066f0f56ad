"""The experiments of Trayler et al. (2024), for both astronomical models.

    python benchmarks/trayler.py dates DATA --out DIR [--models NAME ...] [--runs 1000] [--jobs N]
    python benchmarks/trayler.py noise DATA --out DIR [--runs 40]

DATA holds the paper's tables, in the folders TD1 and CIP2. For `dates`, a run is one fit of a model
in each of 32 cells. Each fit is added to DIR/runs-MODEL.csv as it ends, so the same command goes on
where it stopped, and the cells stay balanced. `noise` puts red noise in place of TD1's record.
trayler_report.py makes the tables and figures from DIR.
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import argparse
import tempfile
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import numpy as np
import pandas as pd
from astrobayes import write_tables

import agedepth as ad
from agedepth.formats.output import write_csv
from agedepth.parallel.executor import run_each
from agedepth.tuning.layout import Ground
from agedepth.tuning.search import Detection, search
from agedepth.units import Floats
from agedepth.validation.cyclic import red_noise
from agedepth.validation.scores import crps, durations

RELATIVE_ERROR = {"TD1": 0.02, "CIP2": 0.015}
COUNTS = (2, 4, 6, 8)
MODELS = ("astrobayes", "auto")
UNDATED = 5.24, 6.26  # m, around CIP2's hiatus
LEVELS, DURATION_STEPS = 100, 12
NOISE_MEMORY = 0.9
LIFT = 1.0  # Myr. TD1 begins at the present, a bound to Auto that no central range can hold.
BRIEF = ad.Sampling(chains=2, draws=250, max_iterations=1000)
SCORES = ["cover95", "width95", "crps", "duration_cover95", "duration_crps", "log_bayes_factor"]
HIATUS = ["distance", "hiatus_lo95", "hiatus_median", "hiatus_hi95"]


class Cell(NamedTuple):
    record: str
    dates: int
    noisy: bool
    outlier: bool
    model: str


class Task(NamedTuple):
    data: Path
    cell: Cell
    run: int
    sampling: ad.Sampling | None


class Tables(NamedTuple):
    truth: ad.Truth
    cycles: ad.Cycles
    layers: ad.Layers
    dates: pd.DataFrame


CELLS = [Cell(*c) for c in product(RELATIVE_ERROR, COUNTS, (False, True), (False, True), MODELS)]
COLUMNS = ["run", *Cell._fields, "shift", *SCORES, *HIATUS, "cpu_seconds", "failure"]


@cache
def read_tables(data: Path, record: str) -> Tables:
    true = pd.read_csv(data / record / "true_age.csv")
    with tempfile.TemporaryDirectory() as name:
        folder = write_tables(data, record, Path(name))
        return Tables(
            ad.Truth(true["position"].to_numpy(), true["age"].to_numpy(), record, "Ma", "m"),
            ad.read_cycles(folder / "record.csv", folder / "targets.csv"),
            ad.read_layers(folder / "layers.csv"),
            pd.read_csv(folder / "dates.csv").rename(columns={"age": "age (Ma)"}),
        )


def draw_dates(tables: Tables, cell: Cell, run: int) -> pd.DataFrame:
    """Cells that differ only in noise, outlier or model share their depths and errors."""
    rng = np.random.default_rng([run, cell.dates, list(RELATIVE_ERROR).index(cell.record)])
    while True:
        depths = np.sort(rng.uniform(*tables.cycles.positions[[0, -1]], cell.dates))
        sides = set(np.searchsorted(UNDATED, depths).tolist())
        if cell.record == "TD1" or sides == {0, 2}:
            break
    ages = tables.truth.at(depths)
    errors, noise = RELATIVE_ERROR[cell.record] * ages, rng.normal(size=cell.dates)
    shifts = np.zeros(cell.dates)
    shifts[rng.integers(cell.dates)] = cell.outlier * rng.integers(-4, 5)
    measured = ages + errors * (cell.noisy * noise + shifts)
    return pd.DataFrame({"depth (m)": depths, "age (Ma)": measured, "error": errors, "k": shifts})


def hiatuses(tables: Tables) -> list[float]:
    return [row.position for row in tables.layers.boundaries if row.hiatus_boundary]


def fit(
    model: str, table: pd.DataFrame, tables: Tables, seed: int, sampling: ad.Sampling | None
) -> ad.Chronology:
    """AstroBayes gets the paper's layers, and the default model their hiatus and widest rates."""
    dates = ad.read_dates(table.assign(**{"age (Ma)": table["age (Ma)"] + LIFT}))
    layers = tables.layers
    rows = layers.boundaries[:-1]
    rates = min(row.sed_min for row in rows), max(row.sed_max for row in rows)
    with warnings.catch_warnings(action="ignore", category=ad.ConvergenceWarning):
        return ad.fit(
            [dates, tables.cycles],
            ad.Auto(rates=rates) if model == "auto" else ad.AstroBayes(layers, check_signal=False),
            section=ad.Section(hiatuses=hiatuses(tables)) if model == "auto" else None,
            seed=seed,
            sampling=sampling,
            threads=1,
            progress=False,
        )


def levels(tables: Tables) -> Floats:
    return np.linspace(*tables.cycles.positions[[0, -1]], LEVELS + 2)[1:-1]


def band(draws: Floats) -> Floats:
    """The 95% range and the median. These quantiles cover 95% however few the draws are."""
    return np.quantile(draws, [0.025, 0.5, 0.975], axis=0, method="weibull")


def ages_at(chron: ad.Chronology, depths: Floats) -> Floats:
    return chron.ages(depths).to_numpy().reshape(-1, len(depths)) - LIFT


def judge(chron: ad.Chronology, tables: Tables) -> dict[str, float]:
    ages, true = ages_at(chron, levels(tables)), tables.truth.at(levels(tables))
    spans, true_spans = durations(ages, DURATION_STEPS), durations(true, DURATION_STEPS)
    (low, _, high), (shortest, _, longest) = band(ages), band(spans)
    return {
        "cover95": np.mean((low <= true) & (true <= high)),
        "width95": np.mean(high - low),
        "crps": crps(ages, true),
        "duration_cover95": np.mean((shortest <= true_spans) & (true_spans <= longest)),
        "duration_crps": crps(spans, true_spans),
        "log_bayes_factor": chron.results.get("log_bayes_factor_for_cycles", np.nan),
    }


READINGS: dict[object, Detection] = {}


def search_once(ground: Ground) -> Detection:
    """Most runs put the same record to the same search, which would take half of their time."""
    key = ground.series[0].values.tobytes(), ground.rates, ground.ends, ground.wander, ground.beyond
    if key not in READINGS:
        READINGS[key] = search(ground)
    return READINGS[key]


@patch("agedepth.tuning.search.search", search_once)
def carry_out(task: Task) -> dict[str, Any]:
    data, cell, run, sampling = task
    tables = read_tables(data, cell.record)
    table = draw_dates(tables, cell, run)
    row = {"run": run, **cell._asdict(), "shift": table.pop("k").sum()}
    began = time.process_time()
    try:
        chron = fit(cell.model, table, tables, run, sampling)
        row |= judge(chron, tables)
        for level in hiatuses(tables):
            found = band(chron.hiatuses().to_numpy().ravel())
            row |= zip(HIATUS, [np.abs(table["depth (m)"] - level).min(), *found], strict=True)
    except Exception as error:  # Whatever it is, it is a finding about the model.
        row["failure"] = f"{type(error).__name__}: {error}"
    return row | {"cpu_seconds": time.process_time() - began}


def vary_dates(given: argparse.Namespace) -> None:
    paths, done, spent = {m: given.out / f"runs-{m}.csv" for m in given.models}, set(), 0.0
    for path in paths.values():
        if not path.exists():
            pd.DataFrame(columns=COLUMNS).to_csv(path, index=False)
        done |= set(pd.read_csv(path)[["run", *Cell._fields]].itertuples(index=False, name=None))
    cells = [cell for cell in CELLS if cell.model in given.models]
    sampling = None if given.default_sampling else BRIEF

    def tasks() -> Iterator[Task]:
        for run in range(1, given.runs + 1):
            if spent > 60 * given.cpu_minutes:
                return
            yield from (Task(given.data, c, run, sampling) for c in cells if (run, *c) not in done)

    def keep(task: Task, row: dict[str, Any]) -> None:
        nonlocal spent
        spent += row["cpu_seconds"]
        table = pd.DataFrame([row], columns=COLUMNS)
        table.to_csv(paths[task.cell.model], mode="a", header=False, index=False)

    run_each(carry_out, tasks(), keep, jobs=given.jobs)


def is_refused(tables: Tables) -> bool:
    """By AstroBayes, when it is left to test for cycles."""
    evidence = [ad.read_dates(tables.dates), tables.cycles]
    try:
        ad.fit(evidence, ad.AstroBayes(tables.layers), seed=1, progress=False)
    except ad.InputError as error:
        if not str(error).startswith("No cycles"):
            raise
        return True
    return False


def vary_record(given: argparse.Namespace) -> None:
    """Run 0 has the true record, for comparison. Run 1 is kept for the figure."""
    real, rows, profiles = read_tables(given.data, "TD1"), [], []
    depths = levels(real)
    for run in range(given.runs + 1):
        noise = red_noise(len(real.cycles.values), NOISE_MEMORY, np.random.default_rng(run))
        tables = real._replace(cycles=replace(real.cycles, values=noise)) if run else real
        for model in MODELS:
            chron = fit(model, tables.dates, tables, run, None)
            refused = is_refused(tables) if model == "astrobayes" else np.nan
            rows.append({"run": run, "model": model, "refused": refused, **judge(chron, tables)})
            if run <= 1:
                errors = band(ages_at(chron, depths) - real.truth.at(depths))
                profile = pd.DataFrame(errors.T, columns=["lo95", "median", "hi95"])
                profiles.append(profile.assign(run=run, model=model, depth=depths))
    write_csv(pd.DataFrame(rows), given.out / "noise.csv", overwrite=True)
    write_csv(pd.concat(profiles), given.out / "noise-profiles.csv", overwrite=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    tasks = parser.add_subparsers(required=True)
    dates, noise = tasks.add_parser("dates"), tasks.add_parser("noise")
    for task, work, runs in ((dates, vary_dates, 1000), (noise, vary_record, 40)):
        task.add_argument("data", type=Path)
        task.add_argument("--out", type=Path, required=True)
        task.add_argument("--runs", type=int, default=runs)
        task.set_defaults(work=work)
    dates.add_argument("--models", nargs="+", choices=MODELS, default=MODELS)
    dates.add_argument("--cpu-minutes", type=float, default=np.inf, help="then start no new run")
    dates.add_argument("--default-sampling", action="store_true", help="and not 500 draws a fit")
    dates.add_argument("--jobs", type=int, default=1)
    given = parser.parse_args()
    given.out.mkdir(parents=True, exist_ok=True)
    given.work(given)


if __name__ == "__main__":
    main()
