"""Calibrate 5,000 dates, with medians and ranges, in agedepth and in Bchron.

    python benchmarks/calibration.py

Bchron's side needs `Rscript` on the PATH, with Bchron installed. Times are CPU seconds.
"""

import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from peers import rscript

import agedepth as ad

COUNT = 5000
REPEATS = 5


def make_dates(count: int) -> pd.DataFrame:
    """Dates from 500 to 40,000 BP, mostly young, with errors that grow with age as real ones do."""
    rng = np.random.default_rng(1)
    ages = np.exp(rng.uniform(np.log(500), np.log(40_000), count))
    errors = rng.uniform(20, 60, count) * np.exp(ages / 16_000)
    return pd.DataFrame({"age": ages, "error": errors}).round()


def time_agedepth(dates: pd.DataFrame) -> tuple[float, np.ndarray]:
    start = time.process_time()
    result = ad.calibrate(dates["age"], dates["error"])
    result.ranges()
    return time.process_time() - start, result.median


def time_bchron(dates: pd.DataFrame) -> tuple[str, float, float, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        given, medians = Path(folder, "dates.csv"), Path(folder, "medians.csv")
        dates.to_csv(given, index=False)
        output = rscript("calibration.R", given, medians)
        version, calibrating, summarising = output.split()[-3:]
        return (
            version,
            float(calibrating),
            float(summarising),
            pd.read_csv(medians)["median"].values,
        )


def main() -> None:
    dates = make_dates(COUNT)
    first, medians = time_agedepth(dates)
    ours = float(np.median([time_agedepth(dates)[0] for _ in range(REPEATS)]))
    print(
        f"agedepth: {ours:.3f} s for {COUNT:,} dates ({first:.2f} s the first time, with imports)"
    )
    version, calibrating, summarising, theirs = time_bchron(dates)
    print(f"Bchron {version}: {calibrating:.1f} s to calibrate, {summarising:.1f} s to summarise")
    print(
        f"agedepth is {(calibrating + summarising) / ours:.0f} times as fast "
        f"({calibrating / ours:.0f} times against Bchron's calibration alone)"
    )
    print(f"Half the medians differ by under {np.median(np.abs(medians - theirs)):.1f} years")


if __name__ == "__main__":
    main()
