"""The results of Trayler et al. (2024): their ages, their stability, and speed beside astroBayes.

    python benchmarks/astrobayes.py paper DATA
    python benchmarks/astrobayes.py stability DATA [--seeds 1000]
    python benchmarks/astrobayes.py speed DATA [--keep FOLDER]

DATA holds the paper's tables, in the folders TD1, CIP2 and bridge_creek. `speed` needs `Rscript` on
PATH, with astroBayes installed, and takes a quarter of an hour; with --keep, astroBayes's results
are kept in FOLDER and used again. Exits with status 1 if a target is missed.
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import argparse
import shutil
import sys
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from peers import rscript
from scipy import stats

import agedepth as ad
from agedepth.inference.diagnostics import diagnose

CASES = {
    "TD1": ("radioisotopic_dates.csv", "cyclostratigraphic_record.csv"),
    "CIP2": ("radioisotopic_dates.csv", "cyclostrat_data.csv"),
    "bridge_creek": ("meyers_radioisotopic_dates.csv", "cyclostratigraphic_record.csv"),
}
PAPER_STEP = 0.025  # m
BOUNDARY = 7.315  # m


def write_tables(data: Path, case: str, folder: Path, dates: str = "", raw: bool = False) -> Path:
    """The four tables, with the record interpolated as the paper's was unless `raw`."""
    folder.mkdir(parents=True, exist_ok=True)
    names = {"dates": dates or CASES[case][0], "record": CASES[case][1]}
    names |= {"targets": "target_frequency.csv", "layers": "layer_boundaries.csv"}
    for name, source in names.items():
        shutil.copyfile(data / case / source, folder / f"{name}.csv")
    if case != "TD1" and not raw:
        cycles = ad.read_cycles(folder / "record.csv")
        position = np.arange(0, cycles.positions[-1] + 1e-9, PAPER_STEP).round(6)
        value = np.interp(position, cycles.positions, cycles.values)
        if case == "bridge_creek":
            value -= np.polyval(np.polyfit(position, value, 1), position)
        table = pd.DataFrame({"position": position, "value": value})
        table.to_csv(folder / "record.csv", index=False)
    return folder


def fitter(folder: Path, draws: int = 1000) -> Callable[[int], ad.Chronology]:
    dates = ad.read_dates(folder / "dates.csv")
    cycles = ad.read_cycles(folder / "record.csv", folder / "targets.csv")
    # As published, so without the test for cycles.
    model = ad.AstroBayes(ad.read_layers(folder / "layers.csv"), check_signal=False)
    sampling = ad.Sampling(draws=draws)
    return lambda seed: ad.fit(
        [dates, cycles], model, seed=seed, sampling=sampling, threads=1, progress=False
    )


def faulty_chain(draws: np.ndarray, steps: int = 200) -> np.ndarray:
    """Sample the draws' density with normal proposals cut at 0, and no Hastings ratio."""
    rng = np.random.default_rng(1)
    counts, edges = np.histogram(draws, 200, (0, draws.max()))
    density = np.append(counts, 0)
    state = rng.choice(draws, 4000)
    kept = []
    for _ in range(steps):
        spread = 2.4 * state.std()
        ranks = rng.uniform(stats.norm.cdf(-state / spread), 1)
        proposed = state + spread * stats.norm.ppf(ranks)
        old, new = (density[np.searchsorted(edges, x).clip(1) - 1] for x in (state, proposed))
        state = np.where(rng.random(state.size) * old < new, proposed, state)
        kept.append(state)
    return np.concatenate(kept[steps // 2 :])


def paper(data: Path, scratch: Path) -> bool:
    met = True
    for name, age, error in (("meyers", 93.87, 0.15), ("updated", 93.98, 0.10)):
        for raw in (False, True):
            dates = f"{name}_radioisotopic_dates.csv"
            chron = fitter(write_tables(data, "bridge_creek", scratch, dates, raw), 10_000)(1)
            row, gap = chron.summary([BOUNDARY]).iloc[0], chron.hiatuses().to_numpy().ravel()
            half = (row["hi95"] - row["lo95"]) / 2
            print(
                f"{name} dates, {'raw' if raw else 'interpolated'} record: boundary "
                f"{row['median']:.3f} ± {half:.3f} Ma; hiatus {np.median(gap):.3f} Myr, or "
                f"{np.median(faulty_chain(gap)):.3f} without the Hastings ratio; top layer "
                f"{chron.tables['layer_rates']['modes'][0]}"
            )
            met &= abs(row["median"] - age) < 0.02 and abs(half - error) < 0.02
    for raw in (False, True):
        row = fitter(write_tables(data, "CIP2", scratch, raw=raw), 10_000)(1).parameters().iloc[-1]
        print(
            f"CIP2, {'raw' if raw else 'interpolated'} record: hiatus {row['median']:.3f} "
            f"({row['lo95']:.3f} to {row['hi95']:.3f}) Myr"
        )
        met &= row["lo95"] < 0.203 < row["hi95"]
    return met


def stability(data: Path, scratch: Path, seeds: int) -> bool:
    met = True
    for case in ("TD1", "CIP2"):
        fit = fitter(write_tables(data, case, scratch))
        first = fit(0)
        depths = first.summary(step=0.25)["depth"].to_numpy()
        # Where a hiatus may lie, the age has two modes, and a quantile between them is ill-defined.
        jumps = first.posterior.draws.ensemble.jump_depth
        inside = np.zeros(len(depths), dtype=bool)
        if jumps.size:
            inside = (depths > jumps.min()) & (depths < jumps.max())
        columns = ["lo95", "median", "hi95"]
        spread = 2 * np.std([fit(seed).summary(depths)[columns] for seed in range(seeds)], axis=0)
        worst = dict(zip(columns, spread[~inside].max(axis=0).round(4).tolist(), strict=True))
        print(f"{case}: 2 sigma over {seeds} seeds, at the worst depth, in Myr: {worst}")
        if inside.any():
            print(f"{case}: within the range of the hiatus, {spread[inside].max():.4f}")
        met &= max(worst.values()) <= 0.005
    return met


def speed(data: Path, scratch: Path) -> bool:
    met = True
    for case in CASES:
        folder = scratch / case
        if not (folder / "seconds.txt").exists():
            write_tables(data, case, folder)
            rscript("astrobayes.R", folder)
        theirs = pd.read_csv(folder / "ages.csv")
        depths, seconds = theirs.columns.astype(float), float((folder / "seconds.txt").read_text())
        peer = np.nanmin(diagnose(theirs.dropna().to_numpy()[None]).ess_bulk)
        fit, runs = fitter(folder), []
        fit(0)  # Compiles, or loads what was compiled.
        for seed in range(1, 11):
            began = time.process_time()
            chron = fit(seed)
            taken = time.process_time() - began
            runs.append((taken, diagnose(chron.ages(depths).to_numpy()).ess_bulk.min()))
        taken, ours = np.mean(runs, axis=0)
        ratio = (ours / taken) / (peer / seconds)
        print(
            f"{case}: {ours:.0f} effective draws in {taken:.3f} s ({ours / taken:.0f}/s); "
            f"astroBayes {peer:.0f} in {seconds:.0f} s ({peer / seconds:.1f}/s); {ratio:.0f} times"
        )
        met &= ratio >= 2000
    return met


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", choices=["paper", "stability", "speed"])
    parser.add_argument("data", type=Path)
    parser.add_argument("--seeds", type=int, default=1000)
    parser.add_argument("--keep", type=Path)
    given = parser.parse_args()
    with tempfile.TemporaryDirectory() as name:
        if given.task == "speed":
            return speed(given.data, given.keep or Path(name))
        if given.task == "stability":
            return stability(given.data, Path(name), given.seeds)
        return paper(given.data, Path(name))


if __name__ == "__main__":
    sys.exit(0 if main() else 1)
