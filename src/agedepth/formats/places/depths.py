"""Reading a list of depths at which ages are wanted."""

from dataclasses import replace

import numpy as np

from agedepth.formats.dates.reader import holds_dates
from agedepth.formats.tables.cells import DecimalMark, is_missing, range_ends
from agedepth.formats.tables.faults import Faults, listing
from agedepth.formats.tables.headings import Heading
from agedepth.formats.tables.names import role_of
from agedepth.formats.tables.table import Column, Source, Table, Wanted, read_table
from agedepth.units import METRES_PER_UNIT, Floats, convert_lengths

_NAMELESS = ("", "x", "v1", "z", "d")


def read_depths(
    source: Source,
    *,
    column: str | int | None = None,
    unit: str | None = None,
    decimal: DecimalMark | None = None,
    sheet: str | None = None,
) -> Floats:
    """Read depths, in their order, from a bare list or from a table with a depth column.

    A slice, written as 10-12 or in columns for its top and bottom, gives its middle.

    Args:
        source: A text file, such as Bacon's `_depths.txt`, a workbook or a DataFrame.
        column: The heading or number of the column, where the names do not tell.
        unit: The unit of the dates' depths. Depths whose heading names another are converted.
        decimal: The decimal mark, for numbers such as 1,234 that read both ways.
        sheet: The name of a workbook's sheet, where the columns do not tell.
    """
    table = read_table(
        source, _places, decimal=decimal, sheet=sheet, wanted=Wanted("depths", _holds_depths)
    )
    if column is None and (ends := _top_and_bottom(table)):
        chosen, first, last = ends[0], list(ends[0].cells), list(ends[1].cells)
    else:
        chosen = _depth_column(table) if column is None else table.column(str(column), "column")
        first, last = range_ends(chosen.cells)
    if len(table.columns) == 1:
        table = replace(table, points_expected=True)
    faults = Faults(table.name)
    for row, cell in zip(table.rows, chosen.cells, strict=True):
        if is_missing(cell):
            faults.add(row, "no depth; fill it in or delete the row")
    top, bottom = table.numbers({"depth": first, "bottom": last}, faults).values()
    faults.raise_any()
    depths = np.where(np.isnan(bottom), top, (top + bottom) / 2)
    written = chosen.heading.length_unit
    if unit is None or written in (None, unit):
        return depths
    if unit not in METRES_PER_UNIT:
        raise table.error(f"{chosen} is in {written}, which cannot be converted to {unit}")
    return convert_lengths(depths, str(written), unit)


def _is_level(heading: Heading) -> bool:
    return role_of(heading) in ("depth", "position", "height")


def _places(heading: Heading) -> bool:
    return _is_level(heading) or role_of(heading) in ("top", "bottom")


def _holds_depths(table: Table) -> bool:
    placed = any(_is_level(column.heading) for column in table.columns) or _top_and_bottom(table)
    return bool(placed) and not holds_dates(table)


def _top_and_bottom(table: Table) -> list[Column]:
    """The two columns of a table of slices, if they are in one unit and no other gives depths."""
    found = [c for c in table.columns if _places(c.heading) and not c.heading.age_unit]
    roles = {role_of(column.heading) for column in found}
    units = {column.heading.length_unit for column in found}
    return found if len(found) == 2 and roles == {"top", "bottom"} and len(units) == 1 else []


def _depth_column(table: Table) -> Column:
    levels = [column for column in table.columns if _is_level(column.heading)]
    if len(levels) > 1:
        raise table.error(
            f"the depths could be in any of {listing(levels)}; keep one, or give column"
        )
    if levels:
        return levels[0]
    *others, last = table.columns
    # R writes a vector with row names, under the headings "" and "x".
    nameless = last.heading.key in _NAMELESS and role_of(last.heading) is None
    if nameless and (not others or [c.heading.text for c in table.columns] == ["", "x"]):
        return last
    if table.has_header:
        raise table.error(f"none of {listing(table.columns)} is a depth; head one column 'depth'")
    raise table.error(
        f"it has {len(table.columns)} columns and no header; write one depth a line, with a first "
        "line 'depth' if they have decimal commas"
    )
