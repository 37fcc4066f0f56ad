"""Time the refusal of input past each limit, with memory capped at 2 GB. Needs Linux."""

import os
import resource
import shutil
import tempfile
import zipfile
from collections.abc import Callable
from pathlib import Path

import h5py
from openpyxl import Workbook

import agedepth as ad

HEADER = "age,error,depth\n"
SAVED = Path(__file__).parents[1] / "tests/formats/first_release/chronology.nc"


def cpu_seconds() -> float:
    return sum(os.times()[:4])


def text(content: str, name: str = "input.csv") -> Path:
    Path(name).write_text(content)
    return Path(name)


def dates(count: int) -> Path:
    return text(HEADER + "".join(f"{500 + i % 40000},30,{i}\n" for i in range(count)))


def bomb(part: str) -> Path:
    with (
        zipfile.ZipFile("bomb", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open(part, "w") as file,
    ):
        for _ in range(200):
            file.write(bytes(10**6))
    return Path("bomb")


def stray(cell: str) -> Path:
    book = Workbook()
    book.active["A1"] = book.active[cell] = "age"
    book.save("stray.xlsx")
    return Path("stray.xlsx")


def inflated_fit() -> Path:
    with h5py.File(shutil.copy(SAVED, "fit.nc"), "r+") as file:
        file.create_dataset("x", (10**6, 10**6), "f8", chunks=True)
    return Path("fit.nc")


def script(content: str) -> Path:
    return text(content, "input.oxcal")


def fitting(model: ad.Auto | ad.Bacon | ad.Bchron | ad.Clam, **options: object) -> Callable:
    return lambda path: ad.fit(ad.read_dates(path), model, progress=False, **options)


CASES: dict[str, tuple[Callable[[], Path], Callable[[Path], object]]] = {
    "file": (lambda: text("1,2,3\n" * 9_000_000), ad.read_dates),
    "endless file": (lambda: Path("/dev/zero"), ad.read_dates),
    "line": (lambda: text("x" * 49_000_000), ad.read_dates),
    "columns": (lambda: text(("1," * 1001 + "\n") * 9000), ad.read_dates),
    "cells": (lambda: text(("1," * 900 + "\n") * 20_000), ad.read_dates),
    "rows of dates": (lambda: dates(200_001), ad.read_dates),
    "dates in a core": (lambda: dates(20_001), ad.read_dates),
    "dates in a core, far past": (lambda: dates(199_000), ad.read_dates),
    "record": (lambda: text("depth,value\n" + "1.5,2.5\n" * 1_000_001), ad.read_cycles),
    "workbook bomb": (lambda: bomb("xl/workbook.xml"), ad.read_dates),
    "LiPD bomb": (lambda: bomb("bag/data/metadata.jsonld"), ad.read_dates),
    "sheet of 6 million cells": (lambda: stray("F1000000"), ad.read_dates),
    "sheet of 17 billion cells": (lambda: stray("XFD1048576"), ad.read_dates),
    "curve": (lambda: text("1 2 3\n" * 4_000_000), ad.read_curve),
    "run file nesting": (lambda: text("a=" + "[" * 10**5, "m.toml"), lambda p: ad.run(p, "out")),
    "script length": (lambda: script("R_Date(1,2);" * 100_000), ad.fit_oxcal),
    "script events": (lambda: script("R_Date(900,20);\n" * 10_001), ad.fit_oxcal),
    "script nesting": (lambda: script("Phase(){" * 50_000), ad.fit_oxcal),
    "saved fit": (inflated_fit, ad.load),
    "dates for Bchron": (lambda: dates(2001), fitting(ad.Bchron())),
    "dates for Clam": (lambda: dates(2001), fitting(ad.Clam())),
    "sections": (lambda: dates(100), fitting(ad.Bacon(thick=1e-6))),
    "draws": (lambda: dates(100), fitting(ad.Bacon(), sampling=ad.Sampling(draws=10**6))),
    "depths listed": (lambda: SAVED, lambda path: ad.load(path).summary(step=1e-7)),
}

if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_DATA, (2 * 10**9, 2 * 10**9))
    with tempfile.TemporaryDirectory() as folder:
        os.chdir(folder)
        fitting(ad.Bacon())(dates(10))  # Imports and compilation are not what is timed.
        for name, (make, use) in CASES.items():
            path, outcome = make(), "NOT REFUSED"
            start = cpu_seconds()
            try:
                use(path)
            except Exception as error:
                outcome = f"{type(error).__name__}: {error}"
            print(f"{name:26} {cpu_seconds() - start:5.2f} s  {outcome[:130]}", flush=True)
