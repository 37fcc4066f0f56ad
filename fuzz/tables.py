"""Fuzz every reader of tables, as text, as workbooks and as Bacon folders."""

import io
import re
import shutil
import zipfile
from pathlib import Path
from random import Random

import numpy as np
from harness import main, mutated_bytes, mutated_text
from openpyxl import Workbook

import agedepth as ad
from agedepth.formats.bacon_folder import read_bacon_folder
from agedepth.formats.places.horizons import read_horizons
from agedepth.formats.run_file import read_run_file

WORDS = [
    *",;\t| \n\r\"'#%()[]±−<>=-+.eE09\0\x0c\x85\u2028\ufeff٣²",
    *("", "NA", "nan", "inf", "1e308", "1e-320", "1e999", "-1", "0", "1,234", "1.234", "9" * 30),
    *("10-12", "12 ± 3", ">45000", "TRUE", "Modern", "marine", "OSL", "U", "G", "calendar", "4"),
    *("age", "error", "depth", "top", "bottom", "height", "core", "cc", "dR", "F14C", "pMC"),
    *("agetype", "outlier", "thickness", "distType", "2sd", "(m)", "(ka)", "(Ma)", "CE", "BC/AD"),
    *("mix:intcal20:marine20:0.5", "period", "sd", "hiatus", "Calendar years AD/BC"),
]
OPTIONS = [
    *[{}] * 6,
    *({"curve": name} for name in ("calendar", "marine20")),
    *({"age_unit": "ka"}, {"decimal": ","}, {"calendar": "ce"}, {"age_column": "2"}),
]
SETTINGS = (
    "0 #d.min\n90 #d.max\n1 #d.by\n1 2 #slump\n20 #acc.mean\n50 #hiatus.depths\n9 #hiatus.mean\n"
    "1 #hiatus.shape\n1 #cc\nown #cc4\ncm #depth.unit\nFALSE #normal\n0 #delta.R\n"
)


def example(name: str) -> str:
    return "\n".join(ad.example_file(name).read_text().splitlines()[:14])


def dates(path: Path, rng: Random) -> None:
    table = ad.read_dates(path, **rng.choice(OPTIONS)).table
    assert np.isfinite(table[["depth", "age", "error", "delta_r", "thickness"]]).all(axis=None)
    assert (table[["error", "delta_std", "thickness"]] >= 0).all(axis=None)


SAMPLES = [
    (example("lake.csv"), dates),
    (example("cycles_dates.csv"), dates),
    ("ID;C14_age;cal_BP;error;reservoir;depth\na;;-50;5;;0,5\nb;1200;;30;100;40\n", dates),
    ("top,bottom,Fm,Fm err,age,age err\n1,2,1.1,0.01,Modern,\n5,6,0.8612,0.003,1200,30", dates),
    ("depth,agetype,age,errorolder,erroryounger\n1,Calendar years AD/BC,1990,2,2\n", dates),
    ("ids,age,ageSds,position,thickness,distType\na,9,.1,1,0,G\na,9.1,.1,1,0,U", dates),
    (example("cycles_record.csv"), lambda path, rng: ad.read_cycles(path)),
    (example("cycles_layers.csv"), lambda path, rng: ad.read_layers(path)),
    (example("cycles_horizons.csv"), lambda path, rng: read_horizons(path, "m", "depth")),
    ("frequency,period,orbital_cycle\n2.47,0.405,eccentricity\n", lambda p, r: ad.read_targets(p)),
    (example("joint_lead210.csv"), lambda path, rng: ad.read_lead210(path)),
    (example("joint_counts.csv"), lambda path, rng: ad.read_counts(path)),
    ("depth,varves,error\n0,0,0\n5,90,3\n9,200,4\n", lambda path, rng: ad.read_counts(path)),
    ("cal BP,density\n900,0\n950,1\n990,0\n", lambda path, rng: ad.read_density(path, depth=1)),
    (example("joint_dates.csv"), lambda path, rng: ad.read_dates(path)),
    ("depth (m)\n1\n2.5\n", lambda path, rng: ad.read_depths(path, unit="cm")),
    ("0 100 10\n50 160 12\n900 1000 20\n", lambda path, rng: ad.read_curve(path)),
    (example("cycles.toml"), lambda path, rng: read_run_file(path)),
]  # fmt: skip


def with_other_cells(text: str, rng: Random) -> str:
    parts = re.split(r"([,;\n])", text)
    for _ in range(rng.randint(1, 3)):
        parts[rng.randrange(0, len(parts), 2)] = rng.choice(WORDS)
    return "".join(parts)


def workbook(text: str, rng: Random) -> bytes:
    book, saved, changed = Workbook(), io.BytesIO(), io.BytesIO()
    for line in re.sub(r"[\0-\t\v-\x1f]", "", text).split("\n")[:50]:
        book.active.append(line.split(",")[:50])
    book.active.merge_cells(rng.choice(["A1:B1", "C2:C3", "A3:Z90"]))
    book.save(saved)
    with zipfile.ZipFile(saved) as source, zipfile.ZipFile(changed, "w", 8) as target:
        chosen = rng.choice([*source.namelist(), *["xl/worksheets/sheet1.xml"] * 5])
        for name in source.namelist():
            xml = source.read(name).decode()
            target.writestr(name, mutated_text(xml, WORDS, rng) if name == chosen else xml)
    return mutated_bytes(changed.getvalue(), rng) if rng.random() < 0.4 else changed.getvalue()


def case(rng: Random, folder: Path) -> None:
    if rng.random() < 0.05:
        shutil.copy(ad.example_file("lake.csv"), folder)
        (folder / "lake_settings.txt").write_text(mutated_text(SETTINGS, WORDS, rng))
        read_bacon_folder(folder)
        return dates(folder, rng)
    text, read = rng.choice(SAMPLES)
    text = with_other_cells(text, rng) if rng.random() < 0.6 else mutated_text(text, WORDS, rng)
    data = text.encode(rng.choice(["utf-8"] * 8 + ["utf-16", "cp1252"]), errors="replace")
    if (form := rng.random()) < 0.05:
        data = workbook(text, rng) if form < 0.02 else mutated_bytes(data, rng)
    (folder / "table").write_bytes(data)
    read(folder / "table", rng)


if __name__ == "__main__":
    main(case)
