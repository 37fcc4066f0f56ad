"""The numbers of a date table, as they were written: no unit is converted here."""

import re
from collections.abc import Sequence

from agedepth.formats.dates.columns import Layout
from agedepth.formats.tables.cells import PLUS_MINUS, RANGE, Cell, as_flag, is_missing
from agedepth.formats.tables.faults import Faults, quoted
from agedepth.formats.tables.table import Column, Table
from agedepth.units import Floats

LARGEST = 1e12
SIGNS = {">": 1, "≥": 1, "<": -1, "≤": -1}

_SIZES = "delta_std thickness error_younger depth_error reservoir_drift reservoir_length"
_NUMERIC_ROLES = f"depth top bottom delta_r t_a t_b outlier_prior {_SIZES}"
_YEARS_BP = re.compile(r"(?<=\d) ?(14C )?((yrs?|years) )?BP$")


def age_columns_by_row(layout: Layout) -> list[tuple[Column, Column | None]]:
    """The columns that hold each row's age and error."""
    return [
        next((pair for pair in layout.ages if not is_missing(pair[0].cells[i])), layout.ages[0])
        for i in range(len(layout.ages[0][0].cells))
    ]


def read_numbers(table: Table, layout: Layout, faults: Faults) -> dict[str, Floats]:
    """The values under each numeric role, NaN where a row has none or a faulty one."""
    blank: list[Cell] = [""] * len(table.rows)
    cells = {
        role: list(layout.roles[role].cells if role in layout.roles else blank)
        for role in ["age", "error", *_NUMERIC_ROLES.split()]
    }
    for i, (ages, errors) in enumerate(age_columns_by_row(layout)):
        row = table.rows[i]
        age, error = _split(ages.cells[i], errors.cells[i] if errors else "", row, faults)
        is_limit = "limit" in layout.roles and as_flag(layout.roles["limit"].cells[i]) is not False
        if isinstance(age, str) and age[:1] in SIGNS:
            age, is_limit = _YEARS_BP.sub("", age[1:].lstrip("= ")), True
        if older := layout.roles.get("error_older"):
            if is_missing(error):
                error = older.cells[i]
            else:
                cells["error_younger"][i] = ""
        if is_limit and is_missing(error):
            error = 0.0
        cells["age"][i], cells["error"][i] = age, error
        for role in ("age", "error"):
            if is_missing(cells[role][i]):
                faults.add(row, f"no {role}; fill it in, or leave the date out with exclude")
    for i, row in enumerate(table.rows):
        cells["delta_r"][i], cells["delta_std"][i] = _split(
            cells["delta_r"][i], cells["delta_std"][i], row, faults
        )
        if "top" not in layout.roles and (ends := RANGE.fullmatch(str(cells["depth"][i]))):
            cells["depth"][i], cells["top"][i], cells["bottom"][i] = "", ends[1], ends[2]
        if is_missing(cells["depth"][i]) and is_missing(cells["top"][i]):
            faults.add(row, "no depth; fill it in, or leave the date out with exclude")
    numbers = table.numbers(cells, faults)
    _check_ranges(numbers, table.rows, faults)
    return numbers


def _split(value: Cell, error: Cell, row: object, faults: Faults) -> tuple[Cell, Cell]:
    """A value and its error, whether they are written as `1234 ± 30` or in two cells."""
    if isinstance(error, str) and (sign := PLUS_MINUS.match(error)):
        error = error[sign.end() :].strip()
    if not isinstance(value, str) or len(parts := PLUS_MINUS.split(value, maxsplit=1)) == 1:
        return value, error
    if not is_missing(error) and error != parts[1].strip():
        faults.add(row, f"{quoted(value)} has a second error, {error}, in another column; keep one")
    return parts[0].strip(), _YEARS_BP.sub("", parts[1].strip())


def _check_ranges(numbers: dict[str, Floats], rows: Sequence[object], faults: Faults) -> None:
    prior = numbers["outlier_prior"]
    wrong = {
        **{f"{role} is negative": numbers[role] < 0 for role in ("error", *_SIZES.split())},
        **{f"{role} must be above 0": numbers[role] <= 0 for role in ("t_a", "t_b")},
        **{f"{role} is beyond {LARGEST:g}": abs(numbers[role]) > LARGEST for role in numbers},
        "the outlier probability must be from 0 to 1": (prior < 0) | (prior > 1),
    }
    for fault, where in wrong.items():
        faults.add_where(rows, where, fault)
