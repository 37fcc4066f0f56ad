"""Curves per CPU second for each curve type, in agedepth and in clam.

    python benchmarks/clam.py [DATES.csv ...]

Without tables it makes two cores. Both sides make 4,000 curves from calibration onwards, and the
quickest of three runs counts. Only unreversed curves count for agedepth; all count for clam, which
has no monotone spline and is timed on its smoothing spline there. clam's side needs `Rscript` on
the PATH, with clam installed, and uses IntCal20.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from peers import rscript

import agedepth as ad
from agedepth.evidence.dates import CALENDAR, Dates
from agedepth.models.clam.model import Clam
from agedepth.radiocarbon import get_curve

CURVES = 4000
MONOTONE, SMOOTH_SPLINE = 6, 4


def make_core(count: int, length: float, years: float) -> Dates:
    """Evenly spaced radiocarbon dates on a gently bending curve."""
    share = np.linspace(0, 1, count)
    true_ages = 500 + years * (share + 0.05 * np.sin(5 * share))
    ages = get_curve().at(true_ages)[0] + np.random.default_rng(1).normal(0, 30, count)
    table = pd.DataFrame({"depth": length * share, "c14_age": ages, "error": 30})
    return ad.read_dates(table.round())


def time_agedepth(dates: Dates, kind: int) -> float:
    seconds = []
    for seed in range(3):
        start = time.process_time()
        ad.fit(dates, Clam(type=kind), seed=seed, progress=False)
        seconds.append(time.process_time() - start)
    return min(seconds)


def time_clam(dates: Dates, kind: int) -> float:
    table, is_calendar = dates.table, dates.table["curve"] == CALENDAR
    columns = {
        "ID": table["id"],
        "C14_age": table["age"].mask(is_calendar),
        "cal_BP": table["age"].where(is_calendar),
        "error": table["error"],
        "reservoir": table["delta_r"],
        "depth": table["depth"],
    }
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "core").mkdir()
        pd.DataFrame(columns).to_csv(Path(folder, "core", "core.csv"), index=False)
        return float(rscript("clam.R", folder, kind, CURVES, folder=folder).split()[-1])


def main() -> None:
    cores = {Path(path).stem: ad.read_dates(path) for path in sys.argv[1:]}
    cores = cores or {"10 dates": make_core(10, 500, 8000), "40 dates": make_core(40, 900, 18_000)}
    rows = []
    for name, dates in cores.items():
        for kind in range(1, MONOTONE + 1):
            row = {"core": name, "type": Clam(type=kind).type}
            try:
                row["agedepth"] = CURVES / time_agedepth(dates, kind)
            except ad.InputError:
                print(f"{name}, {row['type']}: refused, as nearly every curve reverses")
                continue
            row["clam"] = CURVES / time_clam(dates, SMOOTH_SPLINE if kind == MONOTONE else kind)
            rows.append(row)
    table = pd.DataFrame(rows).eval("ratio = agedepth / clam")
    print(table.to_string(index=False, float_format="{:,.0f}".format))


if __name__ == "__main__":
    main()
