"""The experiment of Trachsel & Telford (2017) on three varved lakes.

    python benchmarks/trachsel_telford.py VARVES --out DIR [--parts PART ...]

VARVES is a folder with holzmaar.csv, elk_lake.csv and iceberg_lake.csv, each a table of depths in
cm and ages in cal BP. Each part leaves its own tables in DIR, and all parts get the same dates, so
one can be run again or added later. The tables and figures come from all that DIR then holds; an
empty `--parts` makes only those.
"""

import argparse
from collections.abc import Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path

import numpy as np
import pandas as pd
from trachsel_telford_report import report

import agedepth as ad
from agedepth.formats.output import write_csv
from agedepth.models.base import Model
from agedepth.models.bchron.model import Bchron
from agedepth.models.catalogue import MODELS
from agedepth.models.clam.model import Clam
from agedepth.models.oxcal.psequence import PSequence
from agedepth.validation.dating import Dating
from agedepth.validation.results import Validation
from agedepth.validation.study import validate
from agedepth.validation.truth_tables import read_truth
from agedepth.validation.truths import Truth

COUNTS = (6, 11, 21, 31, 41)
KS = (0.1, 0.25, 0.5, 1, 2, 3)
LENGTHS = (5, 10, 15, 20)
WINDOW = 4.0
SHAPE_REPLICATES = 9
PARTS = ("classical", "psequence", "bacon", "shape", *(["auto"] if "auto" in MODELS else []))


def read_lakes(folder: Path) -> list[Truth]:
    holzmaar, elk, iceberg = (
        read_truth(folder / f"{name}.csv") for name in ("holzmaar", "elk_lake", "iceberg_lake")
    )
    # The authors count Iceberg Lake's ages from 2000, which keeps its top clear of bomb carbon.
    return [holzmaar, elk, replace(iceberg, age=iceberg.age + 50)]


def bacon(lake: Truth, length: float, shape: float | None = None) -> ad.Bacon:
    """Bacon as the paper set it."""
    hard = lake.name == "holzmaar"
    return ad.Bacon(
        thick=length,
        acc_mean=np.ptp(lake.age) / np.ptp(lake.depth),
        acc_shape=shape or (3 if hard else 1.4),
        mem_mean=0.7,
        mem_strength=4,
        normal=hard,
    )


def models_of(part: str, lake: Truth) -> dict[str, Model]:
    if part == "classical":
        return {"bchron": Bchron(), "clam": Clam(type="smooth_spline", smooth=0.4)}
    if part == "psequence":
        fixed = {f"psequence k={k:g}": PSequence(k=k, outliers="none") for k in KS}
        return fixed | {"psequence": PSequence(k0=1, log_k=(-2, 1), outliers="none")}
    if part == "bacon":
        return {f"bacon thick={length}": bacon(lake, length) for length in LENGTHS}
    if part == "shape":
        levels = product((1.4, 3.5), (5, 15))
        return {f"shape={s} thick={length}": bacon(lake, length, s) for s, length in levels}
    return {part: MODELS[part]()}


def run_part(part: str, lakes: list[Truth], given: argparse.Namespace) -> Iterator[Validation]:
    counts, replicates = COUNTS, given.replicates
    if part == "shape":
        lakes, counts, replicates = lakes[:1], (21,), SHAPE_REPLICATES
    bound = given.max_iterations if part in ("bacon", "shape") else None
    for lake in lakes:
        yield validate(
            lake,
            models_of(part, lake),
            [Dating(count=n, error=30, curve="intcal13", curve_noise=False) for n in counts],
            replicates=replicates,
            seed=given.seed,
            window=WINDOW,
            sampling=ad.Sampling(max_iterations=bound),
            jobs=given.jobs,
        )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("varves", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--parts", nargs="*", choices=PARTS, default=PARTS)
    parser.add_argument("--replicates", type=int, default=1, help="sets of dates; the paper had 1")
    parser.add_argument("--max-iterations", type=int, help="a bound on Bacon's sweeps")
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    given = parser.parse_args()
    lakes = read_lakes(given.varves)
    for part in given.parts:
        studies = list(run_part(part, lakes, given))
        for name in ("runs", "parameters", "profiles"):
            table = pd.concat(getattr(study, name) for study in studies)
            write_csv(table, given.out / part / f"{name}.csv", overwrite=True)
    report(given.out, lakes[0])


if __name__ == "__main__":
    main()
