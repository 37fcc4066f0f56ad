"""The exact solver's cost: beside our Bacon, as dates are added, and on a very long core.

python benchmarks/psequence.py ../shared/reference/bacon/MSB2K.dates.csv
"""

import sys
import time
import tracemalloc

import numpy as np
import pandas as pd

import agedepth as ad
from agedepth.models.base import Model


def simulated(count: int, span: float) -> ad.Dates:
    """Radiocarbon dates, one in twenty an outlier, below a top that is known to a year."""
    rng = np.random.default_rng(0)
    depths, times = np.linspace(0, 1000, count), np.append(0, rng.gamma(1.5, size=200).cumsum())
    ages = np.interp(depths, np.linspace(0, 1000, 201), span * times / times[-1])
    error = 30 + ages / 125
    measured = rng.normal(ad.get_curve("intcal20").at(ages)[0], error)
    measured += 10 * error * (np.arange(count) % 20 == 10)
    table = pd.DataFrame({"age": measured, "error": error, "depth": depths, "curve": "intcal20"})
    table.loc[0] = [-60, 1, 0, "calendar"]
    return ad.read_dates(table)


def cost(dates: ad.Dates, model: Model, repeats: int) -> tuple[float, float, float]:
    """The median CPU seconds, the peak MB of arrays and the least effective sample size."""
    tracemalloc.start()
    chronology = ad.fit(dates, model, seed=0, progress=False)
    peak = tracemalloc.get_traced_memory()[1] / 2**20
    tracemalloc.stop()
    seconds = []
    for seed in range(repeats):
        began = time.process_time()
        ad.fit(dates, model, seed=seed, threads=1, progress=False)
        seconds.append(time.process_time() - began)
    return float(np.median(seconds)), peak, chronology.diagnostics()["ess_bulk"].min()


def main(table: str) -> None:
    given = ad.read_dates(table)
    models = (ad.Bacon(), ad.PSequence(), ad.Bchron())
    for model in models:
        ad.fit(given, model, progress=False)
    rows = [(given.source, model.name, *cost(given, model, 5)) for model in models]
    for count, span in ((40, 10_000), (400, 10_000), (40, 50_000)):
        name, dates = f"{count} dates, {span:,} yr", simulated(count, span)
        rows += [(name, model.name, *cost(dates, model, 1)) for model in models[1:]]
    print(pd.DataFrame(rows, columns=["core", "model", "CPU s", "MB", "ESS"]).round(2).to_string())


if __name__ == "__main__":
    main(sys.argv[1])
