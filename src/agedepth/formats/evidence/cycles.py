"""Reading a proxy record."""

from typing import Any

import numpy as np
from pydantic import Field

from agedepth.evidence.cycles import Cycles
from agedepth.formats.dates.reader import holds_dates
from agedepth.formats.evidence.targets import read_targets
from agedepth.formats.tables.cells import as_text, is_number
from agedepth.formats.tables.faults import Faults, listing, quoted
from agedepth.formats.tables.headings import Heading
from agedepth.formats.tables.names import role_of
from agedepth.formats.tables.positions import PositionOptions, find_positions, position_kind
from agedepth.formats.tables.table import Column, Source, Table, Wanted, read_table
from agedepth.spectra import Preparation, Targets
from agedepth.spectra.record import MIN_POINTS
from agedepth.units import Floats

_MISSING_CODES = (-999, -999.25, -999.9, -999.99, -9999, -99999, 9999, 99999)


class RecordOptions(PositionOptions, Preparation):
    """How to read a record, and how to prepare it. Lengths are in the unit of its positions."""

    value_column: str | None = Field(None, description="Heading or number of the proxy's column.")
    core: str | None = Field(None, description="The core to read from a table that holds several.")
    missing: float | None = Field(None, description="A number that stands for no value.")


def read_cycles(source: Source, targets: Targets | Source | None = None, **options: Any) -> Cycles:
    """Read a proxy record, such as astroBayes's table of `position` and `value`.

    It may be uneven, gappy, trended or oversampled. A fit prepares it, and says what it did.

    Args:
        source: A text file, a workbook, a LiPD file or a DataFrame.
        targets: The cycles to look for, or a table of them. By default, `orbital_targets` at the
            age of the dates.
        **options: Such as `value_column="CaCO3"`, `depth_unit="cm"`, `step=0.02` or
            `detrend=False`. `RecordOptions` lists them.

    Raises:
        InputError: If the table is faulty or could be read in two ways.
    """
    checked = RecordOptions(**options)
    wanted = Wanted("record", _holds_record)
    whole = read_table(
        source, _is_known, decimal=checked.decimal, sheet=checked.sheet, wanted=wanted
    )
    table = _one_core(whole, checked.core)
    numeric = [column for column in table.columns if _holds_measurements(column, table)]
    placement = find_positions(table, checked, numeric[0] if len(numeric) == 2 else None)
    proxy = _value_column(table, checked, [c for c in numeric if c is not placement.column])
    if proxy is placement.column:
        raise table.error(f"{proxy} cannot be both the position and the value")

    faults = Faults(table.name)
    cells = {"the position": placement.column.cells, "the value": proxy.cells}
    positions, values = table.numbers(cells, faults).values()
    faults.raise_any()
    values[values == checked.missing] = np.nan
    kept = ~np.isnan(values)
    faults.add_where(table.rows, kept & np.isnan(positions), "no position; fill it in or delete it")
    if (count := np.count_nonzero(kept)) < MIN_POINTS:
        raise table.error(f"{proxy} has {count} values, and a record needs {MIN_POINTS}")
    _find_missing_codes(table, values, faults)
    faults.raise_any()

    unit = f" in {placement.unit}" if placement.unit else ""
    empty = f"; {len(kept) - count:,} rows have none" if count < len(kept) else ""
    note = (
        f"Record {table.name}: {count:,} values of {proxy}, at {placement.axis or 'position'}s"
        f"{unit} from {placement.column}{empty}."
    )
    return Cycles(
        positions[kept],
        values[kept],
        targets if isinstance(targets, Targets | None) else read_targets(targets),
        Preparation(**checked.model_dump(include=set(Preparation.model_fields))),
        proxy.heading.text or "value",
        placement.unit,
        placement.axis,
        table.name,
        (note, *table.notes),
    )


def _is_known(heading: Heading) -> bool:
    return position_kind(heading) is not None or heading.key == "value"


def _holds_record(table: Table) -> bool:
    placed = any(position_kind(column.heading) for column in table.columns)
    measured = sum(_holds_measurements(column, table) for column in table.columns) > 1
    return placed and measured and len(table.rows) >= MIN_POINTS and not holds_dates(table)


def _holds_measurements(column: Column, table: Table) -> bool:
    row_names = table.has_header and column.number == 1 and not column.heading.text
    is_label = role_of(column.heading) in ("id", "core")
    return not (row_names or is_label) and any(map(is_number, column.cells))


def _value_column(table: Table, options: RecordOptions, numeric: list[Column]) -> Column:
    if options.value_column is not None:
        return table.column(options.value_column, "value_column")
    found = [column for column in numeric if column.heading.key == "value"]
    found = found or [column for column in numeric if not position_kind(column.heading)]
    # A published record often lists its earlier ages too.
    found = [column for column in found if column.heading.key not in ("age", "ages")] or found
    if not found:
        raise table.error("it needs a column of positions and one of the proxy's values")
    if len(found) > 1:
        raise table.error(f"the proxy could be any of {listing(found)}; choose with value_column")
    return found[0]


def _one_core(table: Table, core: str | None) -> Table:
    column = next((c for c in table.columns if role_of(c.heading) == "core"), None)
    if column is None:
        if core is not None:
            raise table.error(f"core={core!r} needs a column headed 'core'")
        return table
    names = [as_text(cell) for cell in column.cells]
    known = list(dict.fromkeys(names))
    if core == "all" or (core is None and len(known) == 1):
        return table
    if core not in known:
        raise table.error(
            f"it holds the cores {listing(map(quoted, known), 8)}; choose one with core=NAME, or "
            "give core='all' if they share one scale of depth"
        )
    return table.take([index for index, name in enumerate(names) if name == core])


def _find_missing_codes(table: Table, values: Floats, faults: Faults) -> None:
    """One such spike would drown every cycle."""
    real = values[~np.isnan(values) & ~np.isin(values, _MISSING_CODES)]
    for code in _MISSING_CODES if real.size else ():
        if not real.min() - np.ptp(real) <= code <= real.max() + np.ptp(real):
            fault = f"{code:g} looks like a code for no value; empty it, or give missing={code:g}"
            faults.add_where(table.rows, values == code, fault)
