"""Reading a table of layer boundaries."""

import re
from typing import Any

import numpy as np

from agedepth.formats.tables.cells import as_flag
from agedepth.formats.tables.faults import Faults, listing, quoted
from agedepth.formats.tables.headings import Heading, parse_heading
from agedepth.formats.tables.positions import (
    PositionOptions,
    find_positions,
    length_factor,
    named_column,
    position_kind,
)
from agedepth.formats.tables.table import Column, Source, Table, Wanted, read_table
from agedepth.models.astrobayes.layers import MAX_LAYERS, Boundary, Layers, boundary_faults
from agedepth.units import METRES_PER_UNIT, YEARS_PER_UNIT

_RATE = "(sed(imentation)?(rate)?|rate)"
_NAMES = {
    "thickness": "(position|boundary)?thick(ness)?",
    "sed_min": f"({_RATE}min(imum)?|min(imum)?{_RATE})(per)?",
    "sed_max": f"({_RATE}max(imum)?|max(imum)?{_RATE})(per)?",
    "hiatus_boundary": "(is)?hiatus(boundary)?",
}
_MAY_MATTER = re.compile("hiat|unconf|gap|thick|uncert|error|sd$")


def read_layers(source: Source, **options: Any) -> Layers:
    """Read astroBayes's table of layer boundaries, which includes the top and the base.

    Args:
        source: A file or a DataFrame with the columns `position`, `sed_min` and `sed_max`,
            and optionally `thickness` and `hiatus_boundary`. A row's limits, in m/Myr unless the
            heading names another unit, apply from that row to the next.
        **options: `position_column`, `depth_unit`, `axis`, `sheet` or `decimal`.

    Raises:
        InputError: If the table is faulty or could be read in two ways.
    """
    checked = PositionOptions(**options)
    table = read_table(
        source,
        _is_known,
        decimal=checked.decimal,
        max_rows=1000,
        sheet=checked.sheet,
        wanted=Wanted("layers", _holds_layers),
    )
    placement = find_positions(table, checked)
    columns = _find_columns(table)
    if not 2 <= len(table.rows) <= MAX_LAYERS + 1:
        raise table.error(
            f"it has {len(table.rows)} boundaries; give from 2, the top and the base, to "
            f"{MAX_LAYERS + 1}"
        )
    faults = Faults(table.name)
    flags = _flags(table, columns.pop("hiatus_boundary", None), faults)
    cells = {
        name: column.cells for name, column in {"position": placement.column, **columns}.items()
    }
    numbers = table.numbers(cells, faults)
    faults.raise_any()
    for name, column in columns.items():
        is_length = name == "thickness"
        factor = length_factor(table, column, placement) if is_length else _to_rate(table, column)
        numbers[name] *= factor
        wrong = numbers[name] < 0 if is_length else numbers[name] <= 0
        faults.add_where(
            table.rows, wrong, f"{name} must be {'at least' if is_length else 'above'} 0"
        )
    faults.add_where(table.rows, np.isnan(numbers["position"]), "no position; fill it in")
    faults.raise_any()

    rows = list(table.rows)
    boundaries = tuple(
        Boundary(
            hiatus_boundary=flag,
            **{name: float(v[index]) for name, v in numbers.items() if not np.isnan(v[index])},
        )
        for index, flag in enumerate(flags)
    )
    if boundaries[0].limits is None and boundaries[-1].limits is not None:
        rows, boundaries = rows[::-1], boundaries[::-1]  # The table was sorted upside down.
    for index, fault in boundary_faults(boundaries):
        faults.add(rows[index], fault)
    faults.raise_any()
    return Layers(boundaries=boundaries, depth_unit=placement.unit, axis=placement.axis)


def _is_known(heading: Heading) -> bool:
    return bool(position_kind(heading) or re.fullmatch("|".join(_NAMES.values()), heading.key))


def _holds_layers(table: Table) -> bool:
    return any(re.fullmatch(_NAMES["sed_min"], column.heading.key) for column in table.columns)


def _find_columns(table: Table) -> dict[str, Column]:
    found = {name: named_column(table, pattern, name) for name, pattern in _NAMES.items()}
    if not (found["sed_min"] and found["sed_max"]):
        raise table.error(
            f"layers need the columns 'sed_min' and 'sed_max', in m/Myr; it has "
            f"{listing(table.columns)}"
        )
    for column in table.columns if None in found.values() else ():
        if column not in found.values() and _MAY_MATTER.search(column.heading.key):
            raise table.error(
                f"{column} would not be used; head it 'thickness' or 'hiatus_boundary', or drop it"
            )
    return {name: column for name, column in found.items() if column}


def _flags(table: Table, column: Column | None, faults: Faults) -> list[bool]:
    cells = column.cells if column else [""] * len(table.rows)
    for row, cell in zip(table.rows, cells, strict=True):
        if as_flag(cell) is None:
            faults.add(row, f"hiatus_boundary is {quoted(cell)}; write TRUE or FALSE")
    return [bool(as_flag(cell)) for cell in cells]


def _to_rate(table: Table, column: Column) -> float:
    """What turns the column into m/Myr."""
    heading = column.heading
    if heading.length_unit is None and heading.age_unit is None:
        return 1.0
    numerator = parse_heading(re.split("/|per", heading.text)[0])
    if not (numerator.length_unit and heading.age_unit) or (
        numerator.age_unit and numerator.text != heading.text
    ):
        raise table.error(f"{column} must be in length per time, such as m/Myr or cm/kyr")
    return METRES_PER_UNIT[numerator.length_unit] * 1e6 / YEARS_PER_UNIT[heading.age_unit]
