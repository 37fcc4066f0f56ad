"""The default model on published sections, and its cost as a record grows.

    python benchmarks/cycles_sections.py published DATA [--figures FOLDER]
    python benchmarks/cycles_sections.py cost [--points 500 5000 50000]

DATA holds the folders CIP2, bridge_creek and green_river, with libsack.csv and U1514_AlTi.csv.
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")

import argparse
import resource
from collections.abc import Iterator
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from astrobayes import BOUNDARY
from peers import cpu_seconds

import agedepth as ad
from agedepth.validation.cyclic import red_noise

fit = partial(ad.fit, seed=1, threads=1, progress=False)
UNDATED = {"libsack.csv": (89.0, (5, 40)), "U1514_AlTi.csv": (45.0, (2, 30))}  # Ma and m/Myr


def dated_sections(data: Path) -> Iterator[tuple[str, ad.Chronology]]:
    folder = data / "CIP2"
    cycles = ad.read_cycles(folder / "cyclostrat_data.csv", folder / "target_frequency.csv")
    dates = ad.read_dates(folder / "radioisotopic_dates.csv")
    yield "CIP2", fit([dates, cycles], ad.Auto(find_hiatuses=True))

    folder, section = data / "bridge_creek", ad.Section(hiatuses=[9.5])
    cycles = ad.read_cycles(
        folder / "cyclostratigraphic_record.csv", folder / "target_frequency.csv"
    )
    for name in ("meyers", "updated"):
        dates = ad.read_dates(folder / f"{name}_radioisotopic_dates.csv")
        for forced in (False, True):
            model = ad.Auto(rates=(5, 15), check_signal=False) if forced else ad.Auto()
            chron = fit([dates, cycles], model, section=section)
            yield f"bridge-creek-{name}{'-forced' * forced}", chron

    folder = data / "green_river"
    for core, tuffs in pd.read_csv(folder / "tuffs.csv").groupby("core"):
        names = {"bed": "id", "top_m": "depth (m)", "age": "age (Ma)", "age_sd": "error"}
        cycles = ad.read_cycles(
            folder / "fisher.csv",
            folder / "target_frequency.csv",
            core=core,
            position_column="mid_m",
            value_column="oilgpt",
        )
        dates = ad.read_dates(tuffs[list(names)].rename(columns=names))
        yield f"green-river-{core}", fit([dates, cycles])


def published(given: argparse.Namespace) -> None:
    for name, chron in dated_sections(given.data):
        print(name, *chron.verdict, sep="\n  ")
        if "gaps" in chron.tables:
            print(chron.tables["gaps"].round(3).to_string())
        if name.startswith("bridge"):
            gap = chron.hiatuses().quantile([0.025, 0.5, 0.975]).to_numpy()
            print(" ", chron.event(BOUNDARY), "; hiatus", gap.round(3))
        for figure in ("record", "cycle_evidence") if given.figures else ():
            chron.figure(figure).savefig(given.figures / f"{name}-{figure}.png")
    for name, (age, rates) in UNDATED.items():
        cycles = ad.read_cycles(given.data / name, ad.orbital_targets(age))
        found = ad.detect_cycles(cycles, rates)
        print(name, found.verdict, f"The best rate is {found.rate:.3g} m/Myr.", sep="\n  ")


def simulated(points: int) -> list[ad.Dates | ad.Cycles]:
    """About 10 m/Myr, sampled every 4 cm, with as much noise as signal and five dates."""
    rng, targets = np.random.default_rng(points), ad.orbital_targets(50)
    depths = 0.04 * np.arange(points)
    ages = 50 + depths / 10 + 0.04 * np.sin(depths / 2)
    turns = np.outer(ages, targets.frequency) + rng.random(len(targets))
    waves = np.cos(2 * np.pi * turns).sum(axis=1)
    record = {"depth (m)": depths, "value": waves / waves.std() + red_noise(points, 0.7, rng)}
    dated = np.linspace(0, points, 7)[1:-1].astype(int)
    dates = {"depth (m)": depths[dated], "age (Ma)": rng.normal(ages[dated], 0.03), "error": 0.03}
    return [ad.read_dates(pd.DataFrame(dates)), ad.read_cycles(pd.DataFrame(record), targets)]


def cost(given: argparse.Namespace) -> None:
    fit(simulated(300))  # Compiles, or loads what was compiled.
    for points in sorted(given.points):
        evidence = simulated(points)
        seconds = cpu_seconds(lambda: print(*fit(evidence).verdict, sep="\n"))  # noqa: B023
        memory = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024
        print(f"{points} points: {seconds:.2f} CPU s, at most {memory:.0f} MB", flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    tasks = parser.add_subparsers(required=True)
    sections, growing = map(tasks.add_parser, ("published", "cost"))
    sections.set_defaults(work=published)
    growing.set_defaults(work=cost)
    sections.add_argument("data", type=Path)
    sections.add_argument("--figures", type=Path)
    growing.add_argument("--points", type=int, nargs="+", default=[500, 5000, 50_000])
    given = parser.parse_args()
    given.work(given)


if __name__ == "__main__":
    main()
