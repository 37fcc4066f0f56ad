"""`agedepth batch` on a long table: time, memory, convergence, and rbacon on some of the cores.

    python benchmarks/batch.py CORES.csv [--jobs 2 1] [--cores N] [--out DIR]
    python benchmarks/batch.py CORES.csv --jobs --rbacon 20 [--rbacon-limit SECONDS]

The table has the columns core, id, age, error, depth and curve. Each time is that of the whole
command, once the kernels are compiled. Wall times need an idle machine. rbacon takes minutes a
core, so a run can be stopped at a limit, and its sampler's time projected from the states it saved.
"""

import argparse
import resource
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil

from agedepth.batch import records
from agedepth.batch.results import Batch

BACON_CODES = {"calendar": 0, "intcal20": 1, "marine20": 2, "shcal20": 3}
RBACON_STATES = 7500  # that a default run saves, burn-in included
# The command, and then the peak memory of its main process in kB.
COMMAND = """
import resource
from agedepth.cli import main
try:
    main()
finally:
    print(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss)
"""


def some_cores(table: pd.DataFrame, count: int | None) -> pd.DataFrame:
    names = np.random.default_rng(0).permutation(table["core"].unique())[:count]
    return table[table["core"].isin(names)]


def run_batch(table: pd.DataFrame, out: Path, jobs: int) -> dict[str, float]:
    def cpu() -> float:
        return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])

    source, count = out.with_suffix(".csv"), table["core"].nunique()
    table.to_csv(source, index=False)
    words = ["batch", str(source), "--out", str(out), "--jobs", str(jobs), "--quiet"]
    began, spent = time.perf_counter(), cpu()
    said = subprocess.check_output([sys.executable, "-c", COMMAND, *words], text=True)
    wall = time.perf_counter() - began
    return {
        "wall s": wall,
        "wall s/core": wall / count,
        "CPU s/core": (cpu() - spent) / count,
        "main process MB": int(said) / 1024,
    }


def worker_seconds(out: Path) -> pd.Series:
    kept = map(records.read_record, out.glob("cores/*.npz"))
    return pd.Series({one["core"]: one["cpu_seconds"] for one in kept if "cpu_seconds" in one})


def describe(out: Path) -> None:
    batch = Batch(out)
    status = batch.status
    print(f"{batch!r} {(status['status'] == 'ok').mean():.1%} are ok.")
    seconds = worker_seconds(out)
    slowest = seconds.nlargest(max(1, len(seconds) // 20))
    print(
        f"CPU s in the worker: median {seconds.median():.2f}, mean {seconds.mean():.2f}. "
        f"The slowest 5% take {slowest.sum() / seconds.sum():.0%}: "
        f"{slowest.head().round(1).to_dict()}"
    )
    size = sum(path.stat().st_size for path in out.rglob("*") if path.is_file())
    print(f"On disk: {size / len(status) / 1e3:.0f} kB a core.")


def rbacon_seconds(dates: pd.DataFrame, limit: float) -> float:
    """NaN if rbacon stops with an error."""
    with tempfile.TemporaryDirectory() as scratch:
        Path(scratch, "core").mkdir()
        table = dates[["id", "age", "error", "depth"]].assign(cc=dates["curve"].map(BACON_CODES))
        table = table.sort_values("depth", key=pd.to_numeric)
        table.to_csv(Path(scratch, "core", "core.csv"), index=False)
        command = ["Rscript", Path(__file__).with_suffix(".R"), scratch, "core"]
        with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as process:
            projected = projected_seconds(process, Path(scratch, "core"), limit)
        timed = Path(scratch, "seconds.txt")
        seconds = float(timed.read_text()) if timed.exists() else projected
    print(f"rbacon on {dates['core'].iloc[0]}: {seconds:.0f} s", "(projected)" * (projected > 0))
    return seconds


def projected_seconds(process: psutil.Popen, folder: Path, limit: float) -> float:
    """Stop rbacon once it has sampled for so long, and project its sampler's time. Else NaN."""
    first = None
    while process.poll() is None:
        seconds = sum(process.cpu_times()[:2])
        states = sum(path.read_bytes().count(b"\n") for path in folder.glob("*.out"))
        first = first or (states and (seconds, states))
        if first and seconds > first[0] + limit and states > first[1]:
            process.kill()
            return RBACON_STATES * (seconds - first[0]) / (states - first[1])
        time.sleep(0.5)
    return np.nan


def against_rbacon(table: pd.DataFrame, folder: Path, limit: float) -> None:
    theirs = table.groupby("core")[table.columns].apply(rbacon_seconds, limit).dropna()
    ours = run_batch(table[table["core"].isin(theirs.index)], folder / "beside-rbacon", 1)
    fitting = worker_seconds(folder / "beside-rbacon")
    print(
        f"CPU s a core, on {len(theirs)} cores: rbacon {theirs.mean():.1f} without R's start; "
        f"agedepth {ours['CPU s/core']:.2f} with its own, and {fitting.mean():.2f} without. "
        f"Ratios {theirs.mean() / ours['CPU s/core']:.0f} and {theirs.mean() / fitting.mean():.0f}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--jobs", type=int, nargs="*", default=[2, 1])
    parser.add_argument("--cores", type=int, help="a random choice of this many")
    parser.add_argument("--rbacon", type=int, default=0, help="on a random choice of this many")
    parser.add_argument("--rbacon-limit", type=float, default=np.inf, help="CPU seconds a core")
    parser.add_argument("--out", type=Path, help="a new folder in which to keep the results")
    given = parser.parse_args()
    table = pd.read_csv(given.table, dtype=str, keep_default_na=False)
    with tempfile.TemporaryDirectory() as scratch:
        folder = given.out or Path(scratch, "results")
        folder.mkdir(parents=True)  # In an old one, the batch would have nothing to do.
        run_batch(some_cores(table, 2), Path(scratch, "warm-up"), 1)
        chosen = some_cores(table, given.cores)
        runs = {jobs: run_batch(chosen, folder / f"jobs-{jobs}", jobs) for jobs in given.jobs}
        if runs:
            found = pd.DataFrame(runs).T.rename_axis("jobs")
            found["speed-up"] = found["wall s"][min(runs)] / found["wall s"]
            print(found.round(3).to_string())
            describe(folder / f"jobs-{given.jobs[0]}")
        if given.rbacon:
            against_rbacon(some_cores(table, given.rbacon), folder, given.rbacon_limit)


if __name__ == "__main__":
    main()
