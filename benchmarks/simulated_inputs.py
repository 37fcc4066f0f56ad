"""The files on which everything.py times the features. All are simulated."""

from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

import agedepth as ad

SEED = 8128


class Size(NamedTuple):
    dates: int
    length: float  # cm
    years: float
    samples: int
    slices: int  # of lead-210
    record_length: float  # m, sampled every 4 cm
    calibrations: int
    cores: int


SMALL = Size(12, 300, 6_000, 100, 15, 20, 1, 3)
LARGE = Size(120, 2_000, 30_000, 10_000, 40, 100, 5_000, 12)


def write_inputs(size: Size) -> None:
    """Write every table into the current folder."""
    rng = np.random.default_rng(SEED)
    truth = ad.simulate_truth("rough", SEED, length=size.length, duration=size.years)
    dates = _dates(ad.simulate_dates(truth, size.dates, SEED, spacing="random", outliers=1), "cm")
    dates.to_csv("dates.csv", index=False)
    dates.to_excel("dates.xlsx", index=False)
    Path("core.oxcal").write_text(_script(dates))
    depths = np.linspace(0, size.length, size.samples).round(3)
    pollen = rng.gamma(4, 500, size.samples).round()
    pd.DataFrame({"depth (cm)": depths, "pollen": pollen}).to_csv("samples.csv", index=False)
    ages = rng.uniform(500, 40_000, size.calibrations).round()
    pd.DataFrame({"age": ages, "error": 30 + ages // 200}).to_csv("ages.csv", index=False)
    _lead(size.slices, rng).to_csv("lead.csv", index=False)
    cores = (
        _dates(ad.simulate_dates(ad.simulate_truth("rough", seed), 10, seed), "cm").assign(
            core=seed
        )
        for seed in range(SEED, SEED + size.cores)
    )
    pd.concat(cores).to_csv("cores.csv", index=False)
    _write_section(size.record_length)


def _dates(dates: ad.Dates, unit: str) -> pd.DataFrame:
    table = dates.table[["id", "age", "error", "depth", "curve"]]
    return table.rename(columns={"depth": f"depth ({unit})"})


def _script(dates: pd.DataFrame) -> str:
    events = "\n".join(
        f'R_Date("{name}", {age}, {error}) {{ z={depth}; Outlier(0.05); }};'
        for name, age, error, depth, _ in dates[::-1].itertuples(index=False)
    )
    return (
        'Outlier_Model("General", T(5), U(0,4), "t");\n'
        f'P_Sequence("core", 1, 0, U(-2,2)) {{ Boundary();\n{events}\nBoundary(); }};'
    )


def _lead(slices: int, rng: np.random.Generator) -> pd.DataFrame:
    """30 cm at 6 yr/cm, with 20 Bq/kg supported."""
    thickness = 30 / slices
    base = thickness * np.arange(1, slices + 1)
    activity = 20 + 500 * 0.5 ** (6 * (base - thickness / 2) / 22.3)
    error = 2 + 0.05 * activity
    columns = {"depth (cm)": base, "density (g/cm3)": 0.12, "thickness (cm)": thickness}
    measured = {"210Pb (Bq/kg)": rng.normal(activity, error), "210Pb error": error}
    return pd.DataFrame(columns | measured).round(2)


def _write_section(length: float) -> None:
    truth = ad.CyclicSediment(length=length, duration=length / 10, top_age=80).draw(SEED)
    ashes = _dates(ad.simulate_dates(truth, 3 + int(length // 20), SEED), "m")
    ashes.rename(columns={"age": "age (Ma)"}).to_csv("ashes.csv", index=False)
    record = {"depth (m)": truth.cycles.positions, "value": truth.cycles.values}
    pd.DataFrame(record).to_csv("record.csv", index=False)
    layers = [boundary.model_dump() for boundary in ad.true_layers(truth).boundaries]
    pd.DataFrame(layers).to_csv("layers.csv", index=False)
