"""Write the simulated core of the joint example, or time its fit.

    python benchmarks/joint_example.py [--write]

The core is 300 cm long and was taken in 2015. Its rate wanders, and its top is loose.
"""

import sys
import time
import warnings
from functools import partial

import numpy as np
import pandas as pd

import agedepth as ad
from agedepth.evidence.lead210 import DECAY

YEAR, SUPPLY, SUPPORTED, OFFSET = 2015, 110.0, 22.0, 420.0
DEPTHS = np.arange(301.0)
DENSITY = 0.22 - 0.14 * np.exp(-(DEPTHS[1:] - 0.5) / 18)


def true_ages() -> np.ndarray:
    """At every centimetre, in cal BP."""
    rng = np.random.default_rng(9)
    waves = np.arange(1, 60)[:, None]
    phases = np.pi * waves * DEPTHS[1:] / 300 + rng.uniform(0, 2 * np.pi, waves.shape)
    noise = 0.2 * (np.cos(phases) / waves**0.8).sum(axis=0)
    return 1950 - YEAR + np.append(0, np.cumsum(42 * DENSITY * np.exp(noise)))


def write() -> None:
    """Replace the bundled files."""
    rng, truth, folder = np.random.default_rng(1), true_ages(), ad.example_file("lake.csv").parent
    base = np.array([1, 2, 3, 4, 6, 8, 10, 12, 14, 17, 20, 24, 28, 33])
    left = np.exp(-DECAY * (truth - truth[0]))
    activity = SUPPORTED + SUPPLY / DECAY * -np.diff(left)[base - 1] / (10 * DENSITY[base - 1])
    error = 1.5 + 0.05 * activity
    lead = {
        "id": [f"Pb-{depth}" for depth in base],
        "depth (cm)": base,
        "density (g/cm3)": DENSITY[base - 1].round(3),
        "210Pb (Bq/kg)": rng.normal(activity, error).round(1),
        "210Pb error": error.round(1),
        "thickness (cm)": 1,
        "226Ra (Bq/kg)": rng.normal(SUPPORTED, 2.5, len(base)).round(1),
        "226Ra error": 2.5,
    }
    pd.DataFrame(lead).to_csv(folder / "joint_lead210.csv", index=False)

    def age(depth: float) -> float:
        return float(np.interp(depth, DEPTHS, truth))

    peak = round(np.interp(1950 - 1963, truth, DEPTHS) + rng.normal(0, 0.5), 1)
    rows = [
        ("Cs-137 peak", peak, -13, 1, "calendar", "", 0.5),
        ("tephra", 142, round(rng.normal(age(142), 15)), 15, "calendar", "", 0),
    ]
    curve = ad.get_curve("intcal20", postbomb="nh1")
    samples = {
        "leaf": [5.5, 9.5, 62, 188, 296],
        "bulk": [40, 75, 105, 135, 165, 195, 230, 262, 290],
    }
    for material, depths in samples.items():
        for depth in depths:
            mean, spread = curve.at(age(depth))
            bulk = material == "bulk"
            measured = round(rng.normal(mean + OFFSET * bulk, np.hypot(30, spread)))
            rows.append(
                (f"{material}-{depth}", depth, measured, 30, "intcal20", "hard water" * bulk, 0)
            )
    columns = ["id", "depth (cm)", "age", "error", "curve", "reservoir_group", "depth_error"]
    dates = pd.DataFrame(rows, columns=columns).sort_values("depth (cm)")
    dates.to_csv(folder / "joint_dates.csv", index=False)
    count = round(rng.normal(age(250) - age(205), 12))
    counts = {"top (cm)": [205], "base (cm)": [250], "duration": [count], "error": [12]}
    pd.DataFrame(counts).to_csv(folder / "joint_counts.csv", index=False)


def cpu_seconds(evidence: list, seeds: range) -> float:
    """The mean over seeds, after a short fit that loads the kernels."""
    fit = partial(ad.fit, evidence, section=ad.Section(coring_year=YEAR), progress=False)
    with warnings.catch_warnings(action="ignore", category=ad.ConvergenceWarning):
        fit(sampling=ad.Sampling(draws=20, max_iterations=100))
    start = time.process_time()
    assert all(fit(seed=seed).converged for seed in seeds)
    return (time.process_time() - start) / len(seeds)


def measure() -> None:
    """Print the time of the joint fit, and of its radiocarbon dates alone."""
    table = pd.read_csv(ad.example_file("joint_dates.csv"))
    dates = ad.read_dates(table, postbomb="nh1")
    lead = ad.read_lead210(
        ad.example_file("joint_lead210.csv"), sampling_year=YEAR, radium="constant"
    )
    counts = ad.read_counts(ad.example_file("joint_counts.csv"))
    water = ad.Reservoir("hard water", mean=300, sd=200)
    carbon = table.query("curve != 'calendar'")
    bulk = carbon["reservoir_group"].notna()
    plain = carbon.iloc[:, :5].assign(delta_r=300 * bulk, delta_std=200 * bulk)
    pre_bomb = plain.query("age > 0")
    cases = {
        "all evidence": [dates, lead, counts, water],
        "its radiocarbon dates alone": [ad.read_dates(carbon, postbomb="nh1"), water],
        "those, with independent offsets": [ad.read_dates(plain, postbomb="nh1")],
        "those, less the two post-bomb dates": [ad.read_dates(pre_bomb)],
    }
    for name, evidence in cases.items():
        print(f"{name}: {cpu_seconds(evidence, range(1, 5)):.2f} s", flush=True)


if __name__ == "__main__":
    write() if "--write" in sys.argv else measure()
