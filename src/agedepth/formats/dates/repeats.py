"""Columns of ages that state one measurement twice, as lab reports and LiPD tables do."""

import re
from dataclasses import replace

import numpy as np

from agedepth.formats.tables.cells import PLUS_MINUS, Cell, as_text, is_missing
from agedepth.formats.tables.faults import Faults
from agedepth.formats.tables.table import Column, Table
from agedepth.radiocarbon import f14c_to_age
from agedepth.units import Floats

MODERN = {"f14c": 1.0, "pmc": 100.0}

_POST_BOMB = re.compile(r"[>≥]? ?(modern|post.?bomb)", re.IGNORECASE)
# Laboratories round ages to between 5 and 1,000 years, and fractions to a few decimals.
_ROUNDING_YEARS, _ROUNDING_SHARE = 15.0, 0.01


def without_repeats(table: Table, ages: list[Column]) -> list[Column]:
    """The columns of ages, less the cells that only repeat another column's.

    Columns that disagree in any row are left as they are.
    """
    if len(ages) != 2:
        return ages
    plain, other = sorted(ages, key=lambda c: (c.heading.scale in MODERN, bool(c.heading.scale)))
    scales = plain.heading.scale, other.heading.scale
    if scales == (None, "radiocarbon") and list(plain.cells) == list(other.cells):
        return [other]
    if scales[0] not in (None, "radiocarbon") or scales[1] not in MODERN:
        return ages
    age, fraction = _values(table, plain), _values(table, other) / MODERN[scales[1]]
    both = np.isfinite(age) & (fraction > 0)
    implied = f14c_to_age(fraction[both], 0.0)[0]
    slack = _ROUNDING_YEARS + _ROUNDING_SHARE * abs(implied)
    if not both.any() or (abs(implied - age[both]) > slack).any():
        return ages
    own = [not (is_missing(cell) or _POST_BOMB.fullmatch(as_text(cell))) for cell in plain.cells]
    measured = replace(
        plain,
        heading=replace(plain.heading, scale="radiocarbon"),
        cells=[cell if kept else "" for cell, kept in zip(plain.cells, own, strict=True)],
    )
    rest = ["" if taken else cell for cell, taken in zip(other.cells, own, strict=True)]
    return [measured] if all(own) else [measured, replace(other, cells=rest)]


def _values(table: Table, column: Column) -> Floats:
    cells: list[Cell] = [
        PLUS_MINUS.split(cell)[0].strip() if isinstance(cell, str) else cell
        for cell in column.cells
    ]
    return table.numbers({"": cells}, Faults(table.name))[""]
