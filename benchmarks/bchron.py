"""Our Bchron beside R's: effective draws per CPU second, and how far their ages differ.

    python benchmarks/bchron.py ../shared/reference/bchron [SEED ...]

Ours is the whole `fit`, once compiled. Bchron's is `Bchronology` at its best seed.
"""

import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
from peers import least_ess, rscript

import agedepth as ad

CORES = ("MSB2K", "Sluggan", "Glendalough")


def peer_run(table: Path, seed: int) -> tuple[np.ndarray, float]:
    with tempfile.TemporaryDirectory() as scratch:
        rscript("bchron.R", table, scratch, seed)
        ages = pd.read_csv(Path(scratch, "ages.csv")).to_numpy(dtype=float)
        return ages, float(Path(scratch, "seconds.txt").read_text())


def our_run(dates: ad.Dates, seed: int) -> tuple[np.ndarray, float]:
    began = time.process_time()
    chronology = ad.fit(dates, ad.Bchron(), seed=seed, threads=1, progress=False)
    seconds = time.process_time() - began
    return chronology.ages(np.linspace(*dates.positions[[0, -1]], 20)).to_numpy(), seconds


def main(folder: Path, seeds: list[int]) -> None:
    our_run(ad.read_dates(folder / f"{CORES[0]}.dates.csv"), 0)
    for core in CORES:
        table = folder / f"{core}.dates.csv"
        peers = [peer_run(table, seed) for seed in seeds]
        ours = [our_run(ad.read_dates(table), seed) for seed in range(5)]
        peer_rate = max(least_ess(ages[None]) / seconds for ages, seconds in peers)
        rate = np.median([least_ess(ages) / seconds for ages, seconds in ours])
        theirs, mine = np.vstack([ages for ages, _ in peers]), ours[0][0].reshape(-1, 20)
        (low, median, high), (our_low, our_median, our_high) = (
            np.quantile(ages, [0.025, 0.5, 0.975], axis=0) for ages in (theirs, mine)
        )
        widths = (our_high - our_low) / (high - low)
        print(
            f"{core}: {np.median([seconds for _, seconds in ours]):.2f} CPU s and {rate:,.0f} "
            f"ESS/s, against {peers[0][1]:.0f} s and {peer_rate:.2f}: {rate / peer_rate:,.0f} "
            f"times. Medians within {np.max(abs(our_median - median) / theirs.std(axis=0)):.2f} "
            f"sd; widths {widths.min():.2f} to {widths.max():.2f} of Bchron's.",
            flush=True,
        )


if __name__ == "__main__":
    main(Path(sys.argv[1]), [int(seed) for seed in sys.argv[2:]] or [1, 2])
