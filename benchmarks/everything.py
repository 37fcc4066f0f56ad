"""Times every feature through the library and the command, on a small and a large input.

    python benchmarks/everything.py [WORD ...]

Prints the table of docs/performance.md, or its rows that hold one of the words. Times are CPU
seconds on one thread. The library's are after imports and compilation; the command's are of the
whole process, with its reading and writing.
"""

import os

os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1")
os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.

import contextlib
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from peers import cpu_seconds
from simulated_inputs import LARGE, SMALL, Size, write_inputs

import agedepth as ad

RATES = (5, 20)


class Inputs:
    """One size's folder, and what the library has read from it."""

    def __init__(self, folder: Path, size: Size) -> None:
        self.folder = folder
        folder.mkdir()
        with contextlib.chdir(folder):
            write_inputs(size)
            self.dates, self.samples = ad.read_dates("dates.csv"), pd.read_csv("samples.csv")
            self.lead = ad.read_lead210("lead.csv", sampling_year=2020)
            self.ashes, self.layers = ad.read_dates("ashes.csv"), ad.read_layers("layers.csv")
            self.cycles = ad.read_cycles("record.csv", targets=ad.orbital_targets(80))
            self.uncalibrated = pd.read_csv("ages.csv")
        self.depths = np.linspace(0, size.length, 10_000)
        self.ages = np.linspace(0.1 * size.years, 0.9 * size.years, 10_000)
        self.chron = fit(self.dates)
        self.chron.save(folder / "fit.nc")


class Feature(NamedTuple):
    name: str
    call: Callable[[Inputs], object] | None
    command: str = ""
    large: bool = True


def fit(evidence: Any, model: Any = None) -> ad.Chronology:
    return ad.fit(evidence, model, seed=1, threads=1, progress=False)


def fitting(name: str, model: Any) -> Feature:
    line = f"fit dates.csv --model {model.name} {FIT}"
    return Feature(f"Fit: {name}", lambda given: fit(given.dates, model), line)


def drawing(name: str, draw: Callable[[Inputs], Any], options: str = "") -> Feature:
    line = f"plot fit.nc out/figure.pdf {options}"
    return Feature(f"Figure: {name}", lambda given: draw(given).savefig("out/figure.pdf"), line)


def exporting(name: str, file: str) -> Feature:
    line = f"export fit.nc out/{file}"
    return Feature(f"Export: {name}", lambda given: given.chron.export(f"out/{file}"), line)


def spectrum(given: Inputs) -> None:
    record = ad.spectra.prepare_record(given.cycles.positions, given.cycles.values)
    ad.spectra.multitaper(record)
    ad.spectra.evolutive_spectrum(record)
    ad.spectra.time_opt(record, RATES, targets=given.cycles.targets)


FIT = "--seed 1 --threads 1 --out out/fit"
FEATURES = [
    Feature("Start", None, "--help", large=False),
    Feature("Read dates: CSV", lambda given: ad.read_dates("dates.csv")),
    Feature("Read dates: workbook", lambda given: ad.read_dates("dates.xlsx")),
    Feature("Read a record", lambda given: ad.read_cycles("record.csv")),
    Feature(
        "Calibrate",
        lambda given: ad.calibrate(*given.uncalibrated.to_numpy().T).ranges(),
        "calibrate ages.csv --out out/calibrated",
    ),
    fitting("the default model", ad.Auto()),
    fitting("Bacon", ad.Bacon()),
    fitting("Bchron", ad.Bchron()),
    fitting("P_Sequence", ad.PSequence()),
    fitting("clam", ad.Clam()),
    Feature(
        "Fit: an OxCal script",
        lambda given: ad.fit_oxcal("core.oxcal", seed=1, threads=1, progress=False),
        f"run core.oxcal {FIT}",
    ),
    Feature(
        "Fit: lead-210",
        lambda given: fit(given.lead),
        f"fit --lead210 lead.csv --read-lead210 sampling_year=2020 {FIT}",
    ),
    Feature(
        "Fit: astroBayes",
        lambda given: fit([given.ashes, given.cycles], ad.AstroBayes(given.layers)),
        f"fit ashes.csv --record record.csv --layers layers.csv {FIT}",
    ),
    Feature(
        "Fit: cycles without layers",
        lambda given: fit([given.ashes, given.cycles]),
        f"fit ashes.csv --record record.csv {FIT}",
    ),
    Feature("Detect cycles", lambda given: ad.detect_cycles(given.cycles, RATES)),
    Feature(
        "Spectra and timeOpt", spectrum, "spectrum record.csv --age 80 --rates 5:20 --out out/s"
    ),
    Feature("Ages at 10,000 depths", lambda given: given.chron.ages(given.depths)),
    Feature("Summary at 10,000 depths", lambda given: given.chron.summary(given.depths)),
    Feature("The same, with thickness", lambda given: given.chron.summary(given.depths, 1.0)),
    Feature("Rates at 10,000 depths", lambda given: given.chron.rates(given.depths)),
    Feature("Depths of 10,000 ages", lambda given: given.chron.depths(given.ages)),
    Feature("Rates at 10,000 ages", lambda given: given.chron.rates_by_age(given.ages)),
    Feature(
        "Add ages to samples",
        lambda given: given.chron.add_ages("samples.csv"),
        "ages fit.nc samples.csv --out out/samples.csv",
    ),
    Feature(
        "Order two events",
        lambda given: given.chron.event(90).probability_before(given.chron.event(80)),
        "event fit.nc 90 80",
    ),
    drawing("age against depth", lambda given: given.chron.plot()),
    drawing("rate", lambda given: given.chron.plot_rate(), "--figure rate"),
    drawing("proxy", lambda given: given.chron.plot_proxy(given.samples), "--samples samples.csv"),
    drawing(
        "flux",
        lambda given: given.chron.plot_flux(given.samples),
        "--figure flux --samples samples.csv",
    ),
    Feature("Report", lambda given: given.chron.report("out/report.html")),
    Feature("Save", lambda given: given.chron.save("out/fit.nc")),
    Feature("Load", lambda given: ad.load("fit.nc")),
    exporting("CSV", "ensemble.csv"),
    exporting("Parquet", "ensemble.parquet"),
    exporting("LiPD", "core.lpd"),
    exporting("Bacon's table", "ages.txt"),
    Feature(
        "Compare five models, in 3 folds",
        lambda given: ad.compare(given.dates, seed=1, folds=3, jobs=1, progress=False),
        "compare dates.csv --folds 3 --seed 1 --jobs 1 --out out/compared",
        large=False,
    ),
    Feature(
        "Batch",
        lambda given: ad.fit_batch("cores.csv", "out/batch", seed=1, jobs=1, progress=False),
        "batch cores.csv --seed 1 --jobs 1 --out out/batch",
    ),
]


def timed(work: Callable[[], object], given: Inputs) -> str:
    with contextlib.chdir(given.folder):
        Path("out").mkdir()
        seconds = cpu_seconds(work)
        shutil.rmtree("out")
    return (
        f"{seconds:.2g}" if 0.001 <= seconds < 10 else f"{seconds:.0f}" if seconds > 1 else "0.001"
    )


def command(line: str) -> None:
    words = [sys.executable, "-m", "agedepth", *shlex.split(line)]
    done = subprocess.run(words, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"agedepth {line} ended with status {done.returncode}:\n{done.stderr}")


def row(feature: Feature, small: Inputs, large: Inputs) -> list[str]:
    name, call, line, both = feature
    cells = [""] * 4
    if call:
        timed(lambda: call(small), small)  # Imports, and compiles or loads what was compiled.
    for column, given in enumerate([small, large] if both else [small]):
        if call:
            cells[column] = timed(lambda given=given: call(given), given)
        if line:
            cells[2 + column] = timed(lambda: command(line), given)
    return [name, *cells]


def main(scratch: Path, words: list[str]) -> None:
    small, large = Inputs(scratch / "small", SMALL), Inputs(scratch / "large", LARGE)
    print("| Feature | Library, small | large | Command, small | large |\n|---|--:|--:|--:|--:|")
    for feature in FEATURES:
        if not words or any(word.lower() in feature.name.lower() for word in words):
            print(f"| {' | '.join(row(feature, small, large))} |", flush=True)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(folder), sys.argv[1:])
