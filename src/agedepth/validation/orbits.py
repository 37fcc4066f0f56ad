"""Earth's eccentricity, obliquity and precession through time, to build records from."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from agedepth.errors import InputError
from agedepth.formats.tables.cells import is_missing
from agedepth.formats.tables.faults import Faults, listing
from agedepth.formats.tables.table import Column, Source, Table, read_table
from agedepth.spectra import orbital_targets
from agedepth.units import YEARS_PER_UNIT, Floats

BANDS = ("eccentricity", "obliquity", "precession")

_HEADINGS = {
    "age": "ages?",
    "eccentricity": "ecc.*",
    "obliquity": "obl.*|tilt.*",
    "precession": "(climatic)?prec.*",
}
# Of the terms of `orbital_targets(minor=True)`, slowest first, as fitted to La2004's last 4 Myr.
_AMPLITUDES = {
    "obliquity": np.array([0.0029, 0.0103, 0.0043]),
    "precession": np.array([0.0188, 0.0043, 0.0164, 0.0096, 0.0134]),
}
_COARSEST_MYR = 0.005


@dataclass(frozen=True, eq=False)
class Orbit:
    """An orbital solution, as `read_orbit` returns it.

    Attributes:
        age: In Ma, increasing.
        bands: Any of "eccentricity", "obliquity" and "precession", at each age and in any units.
        name: What tables and figures call it.
    """

    age: Floats
    bands: Mapping[str, Floats]
    name: str

    def __repr__(self) -> str:
        return f"<Orbit {self.name}: {listing(self.bands)}, {self.age[0]:g} to {self.age[-1]:g} Ma>"

    def at(self, ages: Floats) -> dict[str, Floats]:
        """Each band at these ages, in Ma."""
        return {band: np.interp(ages, self.age, values) for band, values in self.bands.items()}


def synthetic_orbit(ages: Floats, rng: np.random.Generator) -> dict[str, Floats]:
    """Each band at these ages in Ma, from the leading terms with random phases.

    Eccentricity is the envelope of precession, as in the real orbit. The frequencies are drawn
    within the uncertainty of `orbital_targets`, so a fit does not get them exactly.
    """
    targets = orbital_targets(float(ages.mean()), minor=True)
    errors = rng.normal() * targets.shared_sd + rng.normal(0, targets.own_sd)
    sums = {}
    for band, amplitudes in _AMPLITUDES.items():
        terms = [term for term in np.argsort(targets.frequency) if targets.cycle[term] == band]
        turns = np.outer(ages, (targets.frequency + errors)[terms]) + rng.random(len(terms))
        sums[band] = np.exp(2j * np.pi * turns) @ amplitudes
    return {"eccentricity": np.abs(sums["precession"])} | {k: v.imag for k, v in sums.items()}


def read_orbit(source: Source) -> Orbit:
    """Read an orbital solution, such as La2004.

    Args:
        source: A text file or a DataFrame with a column `age (ka)` or `age (Ma)`, and any of
            `eccentricity`, `obliquity` and `precession` (the index e sin ϖ, not the angle).

    Raises:
        InputError: If the table is faulty, or its steps are longer than 5 kyr.
    """
    known = re.compile("|".join(_HEADINGS.values()))
    table = read_table(source, lambda heading: bool(known.fullmatch(heading.key)))
    columns = {name: found for name in _HEADINGS if (found := _column(table, name))}
    unit = columns["age"].heading.age_unit if "age" in columns else None
    if unit is None or len(columns) < 2:
        raise table.error(
            "an orbital solution needs a column headed 'age (ka)' or 'age (Ma)', and one or more "
            f"headed {listing(BANDS)}"
        )
    faults, cells = Faults(table.name), {name: column.cells for name, column in columns.items()}
    for name, own in cells.items():
        faults.add_where(table.rows, map(is_missing, own), f"no {name}; fill it in")
    bands = table.numbers(cells, faults)
    faults.raise_any()
    age = bands.pop("age") * YEARS_PER_UNIT[unit] / 1e6
    order = np.argsort(age, kind="stable")
    steps, rows = np.diff(age[order]), [table.rows[row] for row in order[1:]]
    faults.add_where(rows, steps == 0, "its age is given twice; delete one of the rows")
    faults.add_where(
        rows,
        steps > _COARSEST_MYR * (1 + 1e-6),
        f"over {1000 * _COARSEST_MYR:g} kyr from the age before, which would blur the cycles; "
        "check the unit of age, or use a finer table",
    )
    faults.raise_any()
    if age.max() <= 0:
        raise InputError(f"{table.name}: ages must count into the past. Change their sign.")
    ordered = {band: values[order] for band, values in bands.items()}
    return Orbit(age[order], ordered, Path(table.name).stem.removeprefix("the "))


def _column(table: Table, name: str) -> Column | None:
    found = [c for c in table.columns if re.fullmatch(_HEADINGS[name], c.heading.key)]
    if len(found) > 1:
        raise table.error(f"the {name} could be any of {listing(found)}; keep just one")
    return found[0] if found else None
