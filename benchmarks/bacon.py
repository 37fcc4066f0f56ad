"""Bacon and the default model beside rbacon, in effective draws per CPU second.

    python benchmarks/bacon.py ../shared/reference/bacon [SEEDS]

Ours is the whole `fit`, once compiled. rbacon's is its sampler alone, at its better seed.
"""

import resource
import shutil
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from peers import least_ess, rscript

import agedepth as ad
from agedepth.models.base import Model

ACC_MEANS = {"MSB2K": 20, "RLGH3": 50, "Sluggan": 20, "Glendalough": 10}
THICK = 5
KEPT = 4000  # rbacon drops the earlier rows as burn-in


def rbacon_rate(table: Path, acc_mean: float, seed: int) -> float:
    with tempfile.TemporaryDirectory() as scratch:
        core = Path(scratch, "core")
        core.mkdir()
        shutil.copy(table, core / "core.csv")
        rscript("rbacon.R", scratch, "core", THICK, acc_mean, seed)
        seconds = float(Path(scratch, "seconds.txt").read_text())
        saved = np.loadtxt(next(core.glob("*.out")))[-KEPT:]
    # The file holds the innovations, from which the fitted ages must be rebuilt.
    top, slopes, weight = saved[:, :1], saved[:, 1:-2].copy(), saved[:, -2]
    for section in range(slopes.shape[1] - 2, -1, -1):
        slopes[:, section] += weight * (slopes[:, section + 1] - slopes[:, section])
    ages = np.hstack([top, top + THICK * slopes.cumsum(axis=1)])[:, :-2]
    return least_ess(ages[None, :, np.linspace(0, ages.shape[1] - 1, 20).astype(int)]) / seconds


def our_rate(dates: ad.Dates, model: Model, seed: int) -> tuple[float, float]:
    began = time.process_time()
    chronology = ad.fit(dates, model, seed=seed, threads=1)
    seconds = time.process_time() - began
    return chronology.diagnostics()["ess_bulk"].min() / seconds, seconds


def large_core() -> ad.Dates:
    """400 radiocarbon dates, one in twenty an outlier, on 30 m."""
    rng = np.random.default_rng(0)
    depths = np.sort(rng.uniform(0, 2999, 400))
    ages = np.interp(depths, np.arange(3000), 200 + rng.gamma(1.5, 10 / 1.5, 3000).cumsum())
    mean, curve_error = ad.get_curve("intcal20").at(ages)
    error = 30 + mean / 300
    measured = rng.normal(mean, np.hypot(error, curve_error)) + 800 * (rng.random(400) < 0.05)
    return ad.read_dates(pd.DataFrame({"age": measured, "error": error, "depth": depths}))


def main(folder: Path, seeds: int) -> None:
    for model in (ad.Bacon(), ad.Auto()):
        ad.fit(ad.read_dates(ad.example_file("lake.csv")), model)
    rows = []
    for core, acc_mean in ACC_MEANS.items():
        table = folder / f"{core}.dates.csv"
        dates = ad.read_dates(table)
        peer = max(rbacon_rate(table, acc_mean, seed) for seed in range(1, seeds + 1))
        for model in (ad.Bacon(thick=THICK, acc_mean=acc_mean), ad.Auto()):
            ours, seconds = np.median([our_rate(dates, model, seed) for seed in range(7)], axis=0)
            rows.append((core, model.name, seconds, ours, peer, ours / peer))
    columns = ["core", "model", "CPU s", "ESS/s", "rbacon ESS/s", "ratio"]
    print(pd.DataFrame(rows, columns=columns).round(2).to_string(index=False))

    began = time.process_time()
    chronology = ad.fit(large_core(), ad.Bacon(thick=1, acc_mean=10), seed=1)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
    print(
        f"400 dates on 3,000 sections: converged {chronology.converged}, "
        f"{time.process_time() - began:.1f} CPU s, peak {peak:.0f} MB"
    )


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 2)
