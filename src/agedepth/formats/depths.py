"""Reading a list of depths at which ages are wanted."""

from dataclasses import replace

from agedepth.formats.cells import DecimalMark, is_missing
from agedepth.formats.date_names import role_of
from agedepth.formats.dates import holds_dates
from agedepth.formats.faults import Faults, listing
from agedepth.formats.headings import Heading
from agedepth.formats.table import Column, Source, Table, Wanted, read_table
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

    Args:
        source: A text file, such as Bacon's `_depths.txt`, a workbook or a DataFrame.
        column: The heading or number of the column, where the names do not tell.
        unit: The unit of the dates' depths. Depths whose heading names another are converted.
        decimal: The decimal mark, for numbers such as 1,234 that read both ways.
        sheet: The name of a workbook's sheet, where the columns do not tell.
    """
    table = read_table(
        source, _is_level, decimal=decimal, sheet=sheet, wanted=Wanted("depths", _holds_depths)
    )
    chosen = _depth_column(table) if column is None else table.column(str(column), "column")
    if len(table.columns) == 1:
        table = replace(table, points_expected=True)
    faults = Faults(table.name)
    for row, cell in zip(table.rows, chosen.cells, strict=True):
        if is_missing(cell):
            faults.add(row, "no depth; fill it in or delete the row")
    depths = table.numbers({"depth": chosen.cells}, faults)["depth"]
    faults.raise_any()
    written = chosen.heading.length_unit
    if unit is None or written in (None, unit):
        return depths
    if unit not in METRES_PER_UNIT:
        raise table.error(f"{chosen} is in {written}, which cannot be converted to {unit}")
    return convert_lengths(depths, str(written), unit)


def _is_level(heading: Heading) -> bool:
    return role_of(heading) in ("depth", "position", "height")


def _holds_depths(table: Table) -> bool:
    return any(_is_level(column.heading) for column in table.columns) and not holds_dates(table)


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
