"""How well each model predicts the left-out dates of real cores.

    python benchmarks/left_out.py CORES.csv --folds 6

The table has a column `core`. Its cores with 15 or more dates that `read_dates` accepts are sorted
by number and split into two halves. Auto's hyperpriors were chosen on the "tuning" half, [0::2], so
its results are reported on the "test" half, [1::2].
"""

import argparse
import sys
import time
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

import agedepth as ad
from agedepth.parallel.executor import run_each
from agedepth.validation.comparison import DEFAULT_MODELS, compare
from agedepth.validation.leave_one_out import UNSETTLED
from agedepth.validation.refits import REFIT_DRAWS

FEWEST_DATES = 15
HALVES = {"tuning": slice(0, None, 2), "test": slice(1, None, 2), "all": slice(None)}

Core = tuple[int, ad.Dates]


def read_cores(path: Path) -> list[Core]:
    """The cores with enough dates that can be read, by number."""
    cores = []
    for number, rows in pd.read_csv(path, dtype={"id": str}).groupby("core"):
        if len(rows) >= FEWEST_DATES:
            try:
                cores.append((number, ad.read_dates(rows.drop(columns="core"))))
            except ad.InputError as error:
                print(
                    f"Core {number} cannot be read: {str(error).splitlines()[0]}", file=sys.stderr
                )
    return cores


def score_core(models: list[str], folds: int | None, seed: int, core: Core) -> pd.DataFrame:
    """A row for each model and date, and one with no score for a model that refuses the core."""
    number, dates = core
    started = time.process_time()
    # With folds no score comes from the fit to all dates, so that one can be short too.
    sampling = ad.Sampling(draws=REFIT_DRAWS) if folds else None
    try:
        found = compare(dates, models, seed=seed, folds=folds, sampling=sampling, progress=False)
    except ad.InputError as error:
        tables, refusals = [], dict.fromkeys(models, str(error))
    else:
        tables = [found.dates.assign(row=found.dates.groupby("model").cumcount())]
        refusals = found.refusals
    for model, message in refusals.items():
        tables.append(pd.DataFrame([{"model": model, "log_score": np.nan, "note": message}]))
    seconds = time.process_time() - started
    print(f"Core {number}: {len(dates)} dates, {seconds:.1f} CPU s", file=sys.stderr)
    return pd.concat(tables).assign(core=number)


def summarise(scores: pd.DataFrame, models: list[str]) -> pd.DataFrame:
    """Each model against the first, on the dates that both could predict.

    The dates of a core are not independent, so the standard error treats cores as the units.
    """
    by_date = scores.dropna(subset="log_score").pivot(
        index=["core", "row"], columns="model", values="log_score"
    )
    by_date, first, rows = by_date.reindex(columns=models), models[0], []
    for model in models:
        advantage = (by_date[first] - by_date[model]).dropna()
        by_core = advantage.groupby("core")
        residuals = by_core.sum() - advantage.mean() * by_core.size()
        rows.append(
            {
                "model": model,
                "cores": by_core.ngroups,
                "dates": len(advantage),
                "mean log score": by_date[model][advantage.index].mean(),
                f"{first}'s advantage": advantage.mean(),
                "se": np.sqrt(len(residuals) * residuals.var()) / max(len(advantage), 1),
                f"cores {first} wins": (by_core.sum() > 0).sum(),
                "rough scores": ((scores["model"] == model) & (scores["note"] == UNSETTLED)).sum(),
            }
        )
    return pd.DataFrame(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("table", type=Path, help="many cores in one long table")
    parser.add_argument("--half", choices=HALVES, default="test")
    parser.add_argument("--folds", type=int, help="leave out every Nth date together, such as 6")
    parser.add_argument("--models", nargs="+", default=list(DEFAULT_MODELS))
    parser.add_argument("--cores", type=int, help="only the first so many")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--csv", type=Path, help="where to write the score of every date")
    given = parser.parse_args()
    readable = read_cores(given.table)
    cores = readable[HALVES[given.half]][: given.cores]
    found: dict[int, pd.DataFrame] = {}
    run_each(
        partial(score_core, given.models, given.folds, given.seed),
        cores,
        lambda core, table: found.update({core[0]: table}),
        jobs=given.jobs,
    )
    scores = pd.concat([found[number] for number, _ in cores], ignore_index=True)
    if given.csv:
        scores.to_csv(given.csv, index=False)
    print(f"{len(cores)} of {len(readable)} cores; log scores per left-out date")
    print(summarise(scores, given.models).to_string(index=False, float_format="%.3f"))


if __name__ == "__main__":
    main()
