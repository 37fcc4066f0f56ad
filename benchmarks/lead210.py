"""Lead-210 against known ages and against Plum's published result, and its speed on Plum's tables.

python benchmarks/lead210.py coverage [CORES [auto|bacon]]
python benchmarks/lead210.py published FOLDER_OF_VB2006
python benchmarks/lead210.py speed FOLDER_OF_PLUM_CORES
"""

import sys
import time
import warnings
from pathlib import Path

import numpy as np
import pandas as pd

import agedepth as ad
from agedepth.evidence.lead210 import DECAY

YEAR = 2020
MODELS = {"auto": ad.Auto(), "bacon": ad.Bacon()}
RADIUM = ("varying", "constant", "none")
SHORT = ad.Sampling(chains=2, draws=500, max_iterations=10_000)


def simulate(rng: np.random.Generator, radium: str) -> tuple[ad.Lead210, np.ndarray, np.ndarray]:
    """A core that follows neither model's prior, and depths with their true ages in cal BP.

    Its top is loose, and its mass accumulation has a trend and wiggles. It is sampled to between
    110 and 250 years, and the ages are asked for down to 100 years.
    """
    depth = np.arange(121.0)
    density = rng.uniform(0.1, 0.6) * (1 - rng.uniform(0, 0.7) * np.exp(-depth[1:] / 10))
    waves = np.arange(1, 30)[:, None]
    phases = np.pi * waves * depth[1:] / 40 + rng.uniform(0, 2 * np.pi, waves.shape)
    wiggles = rng.uniform(0.05, 0.3) * (np.cos(phases) / waves).sum(axis=0)
    trend = rng.normal(0.2, 0.4) * np.minimum(depth[1:] / 25, 1)
    steps = rng.uniform(3, 8) * density / density[-1] * np.exp(wiggles + trend)
    years = np.append(0, np.cumsum(steps))
    reach = np.searchsorted(years, rng.uniform(110, 250))
    base = np.unique(np.linspace(1, min(reach, 120), 20).round()).astype(int)
    supply, supported = rng.lognormal(np.log(100), 0.5), rng.uniform(8, 40)
    share = -np.diff(np.exp(-DECAY * years))[base - 1]
    activity = supported + supply * share / DECAY / (10 * density[base - 1])
    error = 1 + 0.05 * activity
    table = {"depth": base, "density": density[base - 1], "thickness": 1}
    table |= {"210Pb": rng.normal(activity, error), "210Pb error": error}
    if radium != "none":
        table |= {"226Ra": rng.normal(supported, 2, len(base)), "226Ra error": 2}
    lead = ad.read_lead210(pd.DataFrame(table), sampling_year=YEAR, radium=radium)
    asked = np.interp([10, 25, 50, 75, 100], years, depth)
    return lead, asked, 1950 - YEAR + np.interp(asked, depth, years)


def coverage(cores: int, models: list[str]) -> None:
    """How often the 95% range holds the true age."""
    warnings.simplefilter("ignore", ad.ConvergenceWarning)
    rows = []
    for seed in range(cores):
        radium = RADIUM[seed % len(RADIUM)]
        lead, asked, truth = simulate(np.random.default_rng(seed), radium)
        for model in (MODELS[name] for name in models):
            fit = ad.fit(lead, model, seed=seed, sampling=SHORT, progress=False)
            found = fit.summary(asked)
            rows.append(
                {
                    "model": model.name,
                    "radium": radium,
                    "covered": ((found["lo95"] <= truth) & (truth <= found["hi95"])).mean(),
                    "error at 100 yr": abs(found["median"] - truth).iloc[-1],
                    "width at 100 yr": (found["hi95"] - found["lo95"]).iloc[-1],
                }
            )
            print(seed, *rows[-1].values(), file=sys.stderr, flush=True)
    groups = pd.DataFrame(rows).groupby(["model", "radium"])
    print(groups[["covered"]].mean().join(groups.median().drop(columns="covered")))


def published(folder: Path) -> None:
    """Bacon with the published settings, beside the published ages."""
    theirs = pd.read_csv(folder / "VB2006_35_ages.txt", sep="\t")
    model = ad.Bacon(thick=2.5, acc_mean=3, mem_mean=0.7, mem_strength=4, normal=True)
    priors = {"supported_mean": 10, "supported_shape": 5}
    marker = ad.read_dates(folder / "VB2006-C.csv")
    table = theirs[["depth", "median", "min", "max"]]
    for name, per_area in (("as rplum", True), ("with thickness", False)):
        lead = ad.read_lead210(folder / "VB2006.csv", mass_per_area=per_area, **priors)
        fit = ad.fit([lead, marker], model, seed=1, progress=False)
        ours = fit.summary(theirs["depth"])[["median", "lo95", "hi95"]]
        inside = ours["median"].round(1).between(theirs["min"], theirs["max"]).mean()
        print(f"{name}: {fit.verdict[0]} {inside:.0%} of medians lie in the published range.")
        table = table.join(ours.add_suffix(f" {name}"))
    print(table.iloc[[10, 20, 40, 60, 70, 80, 87]].round(1).to_string(index=False))


def speed(folder: Path) -> None:
    """The default model's CPU time on each of Plum's tables, after a short fit that loads it."""

    def lead(core: str, **options: float) -> ad.Lead210:
        return ad.read_lead210(folder / core / f"{core}.csv", **options)

    cases = {
        "Core1_2": [lead("Core1_2")],
        "HP1C": [lead("HP1C", sampling_year=2018)],
        "HP1C, background=4": [lead("HP1C", sampling_year=2018, background=4)],
        "LL14": [lead("LL14")],
        "LL14 and its dates": [lead("LL14"), ad.read_dates(folder / "LL14/LL14_14C.csv")],
        "VB2006 and its peak": [lead("VB2006"), ad.read_dates(folder / "VB2006/VB2006-C.csv")],
    }
    with warnings.catch_warnings(action="ignore", category=ad.ConvergenceWarning):
        ad.fit(cases["Core1_2"], sampling=ad.Sampling(draws=20, max_iterations=100), progress=False)
    for name, evidence in cases.items():
        start = time.process_time()
        fit = ad.fit(evidence, seed=1, progress=False)
        seconds = time.process_time() - start
        supply = fit.posterior.draws.parameters["lead210_supply"].draws
        low, middle, high = np.quantile(supply, [0.025, 0.5, 0.975])
        print(f"{name}: {seconds:.1f} s, supply {middle:.0f} ({low:.0f} to {high:.0f}).", end=" ")
        print(fit.verdict[0], flush=True)


if __name__ == "__main__":
    if sys.argv[1] == "coverage":
        coverage(int(sys.argv[2]) if sys.argv[2:] else 120, sys.argv[3:] or list(MODELS))
    else:
        {"published": published, "speed": speed}[sys.argv[1]](Path(sys.argv[2]))
