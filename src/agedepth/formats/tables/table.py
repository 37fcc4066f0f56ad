"""The one reader of tables: a file or DataFrame becomes headings and cells."""

import os
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from agedepth.errors import InputError
from agedepth.formats.tables.cells import Cell, DecimalMark, as_text, is_missing, parse_numbers
from agedepth.formats.tables.delimited import (
    MAX_COLUMNS,
    SAMPLE_LINES,
    SPACES,
    Recogniser,
    Row,
    clean,
    find_header,
    split_text,
)
from agedepth.formats.tables.faults import Faults, listing, quoted, rows_named
from agedepth.formats.tables.headings import Heading, parse_heading
from agedepth.formats.tables.reading import decoded, read_bytes, read_text
from agedepth.formats.tables.sheets import (
    Sheet,
    as_cell,
    has_sheets,
    read_sheets,
    sheet_named,
    sheet_names,
    suitable_sheet,
)
from agedepth.units import Floats

__all__ = ["Column", "Source", "Table", "Wanted", "read_table", "read_text"]

type Source = str | os.PathLike[str] | pd.DataFrame

MAX_ROWS = 1_000_000
MAX_CELLS = 10_000_000
_MAX_EMPTY_LINES = 1_100_000  # A spreadsheet can save all of its 2**20 rows.

_LENGTHS = re.compile("^(depth|position|height|thickness|top|bottom)")
_WITH_UNIT = re.compile(r".*\d ?([cm]?m)")
_NO_DELIMITER = ""
_TOTAL = ("total", "totals", "sum", "summe")


@dataclass(frozen=True, eq=False)
class Column:
    """One column, with its place in the source, counted from 1."""

    number: int
    heading: Heading
    cells: Sequence[Cell]

    @property
    def is_empty(self) -> bool:
        return all(map(is_missing, self.cells))

    def take(self, indices: Sequence[int]) -> Column:
        """The column with only these rows."""
        return replace(self, cells=[self.cells[i] for i in indices])

    def __str__(self) -> str:
        return quoted(self.heading.text) if self.heading.text else f"column {self.number}"


@dataclass(frozen=True, eq=False)
class Table:
    """A table whose cells are not yet interpreted.

    Attributes:
        name: The file's name, for messages.
        columns: Those that have a heading or a cell.
        rows: Each row's line number in the file, or its label in the DataFrame.
        notes: What was left out that the user may have meant as data.
        decimal: The decimal mark, if the user gave it.
        points_expected: Whether this kind of file usually has decimal points.
    """

    name: str
    columns: Sequence[Column]
    rows: Sequence[object]
    notes: tuple[str, ...] = ()
    decimal: DecimalMark | None = None
    points_expected: bool = True

    @property
    def has_header(self) -> bool:
        return any(column.heading.text for column in self.columns)

    def error(self, message: str) -> InputError:
        """An error about the table as a whole, ready to raise."""
        return InputError(f"{self.name}: {message}")

    def column(self, choice: str, option: str) -> Column:
        """The column that the user's `option` picks, by heading or else by number."""
        wanted = choice.strip().casefold()
        found = [column for column in self.columns if column.heading.text.casefold() == wanted]
        found = found or [column for column in self.columns if str(column.number) == wanted]
        if len(found) > 1:
            numbers = listing(column.number for column in found)
            raise self.error(f"{option}={choice!r} fits columns {numbers}; give one's number")
        if not found:
            raise self.error(f"{option}={choice!r} is none of its columns: {listing(self.columns)}")
        return found[0]

    def agreed(self, option: str, given: Any, column: Column, headed: Any) -> Any:
        """What an option or a column's heading says. If both speak they must agree."""
        if given is not None and headed is not None and given != headed:
            raise self.error(
                f"{option}={given!r} contradicts {column}; drop the option or rename it"
            )
        return headed if given is None else given

    def take(self, indices: Sequence[int]) -> Table:
        """The table with only these rows."""
        columns = [column.take(indices) for column in self.columns]
        return replace(self, columns=columns, rows=[self.rows[i] for i in indices])

    def numbers(self, cells: Mapping[str, Sequence[Cell]], faults: Faults) -> dict[str, Floats]:
        """All the numeric columns that a reader needs, parsed together; see `parse_numbers`."""
        return parse_numbers(
            cells, self.rows, faults, decimal=self.decimal, points_expected=self.points_expected
        )


class Wanted(NamedTuple):
    """How a reader finds its table among several sheets: by a sheet's name, else by its columns."""

    name: str
    suits: Callable[[Table], bool]


def read_table(
    source: Source,
    knows: Recogniser,
    *,
    decimal: DecimalMark | None = None,
    max_rows: int = MAX_ROWS,
    sheet: str | None = None,
    wanted: Wanted | None = None,
) -> Table:
    """Read a table as people and spreadsheets save it.

    Args:
        source: A text file with commas, semicolons, tabs or spaces between cells, a workbook, a
            LiPD file or a DataFrame.
        knows: Tells the headings that the caller looks for, which sets a header apart from a title.
        decimal: The decimal mark, for numbers such as 1,234 that nothing else decides.
        max_rows: More rows than this are refused.
        sheet: The name or number of the sheet that the user chose.
        wanted: Finds it otherwise. By default, it is the one sheet with a known heading.
    """
    if isinstance(source, pd.DataFrame):
        _check_size("the DataFrame", len(source), len(source.columns), max_rows)
        return replace(_from_frame(source), decimal=decimal)
    if not isinstance(source, str | os.PathLike):
        raise InputError(f"a table is a path or a pandas DataFrame, not a {type(source).__name__}")
    path = Path(source)
    data = read_bytes(path)
    if has_sheets(data):
        sheets = read_sheets(data, path.name)
        table = _from_sheets(path.name, sheets, knows, sheet or wanted, max_rows)
        # A number that a spreadsheet keeps as text is often in another country's spelling.
        return replace(table, decimal=decimal, points_expected=False)
    if sheet is not None:
        raise InputError(f"sheet={sheet!r} was given, but {path.name} has no sheets")
    text = decoded(data, path.name)
    lines = max(text.count("\n"), text.count("\r"))
    if lines > max_rows:
        filled = lines
        if lines <= max_rows + _MAX_EMPTY_LINES:
            filled = sum(bool(line.strip(",; \t")) for line in text.splitlines())
        _check_size(path.name, filled - 1, 1, max_rows)
    if max(map(text.count, ",;\t ")) > MAX_CELLS:
        raise InputError(f"{path.name} has more than the limit of {MAX_CELLS:,} cells")
    rows, delimiter = split_text(text, path.name, knows, decimal)
    table = _from_rows(path.name, rows, knows, delimiter)
    return replace(table, decimal=decimal, points_expected=delimiter not in ";\t")


def _check_size(name: str, rows: int, columns: int, max_rows: int) -> None:
    for count, limit, what in [(rows, max_rows, "rows"), (columns, MAX_COLUMNS, "columns")]:
        if count > limit:
            raise InputError(f"{name} has {count:,} {what}; the limit is {limit:,}")


def _from_frame(frame: pd.DataFrame) -> Table:
    labels = list(frame.index)
    if any(name is not None and name not in frame.columns for name in frame.index.names):
        frame = frame.reset_index(allow_duplicates=True)
    names = ["" if isinstance(name, int) else clean(str(name)) for name in frame.columns]
    rows = [
        Row(label, [as_cell(value) for value in values])
        for label, values in zip(labels, frame.to_numpy(dtype=object), strict=True)
    ]
    return _assemble("the DataFrame", names, [row for row in rows if row.filled])


def _from_sheets(
    file: str, sheets: list[Sheet], knows: Recogniser, choice: str | Wanted | None, max_rows: int
) -> Table:
    filled = [sheet for sheet in sheets if any(map(any, sheet.rows))]
    if isinstance(choice, str):
        sheet = sheet_named(file, sheets, choice)
    else:
        wanted = choice or Wanted("table", lambda t: any(knows(c.heading) for c in t.columns))
        sheet = suitable_sheet(file, filled, wanted.name, lambda s: _suits(s, knows, wanted))
    name = f"{file} (sheet {quoted(sheet.name)})" if len(filled) > 1 else file
    # A title and a header do not count against the limit.
    rows = sheet.filled_rows(knows, most=max_rows + SAMPLE_LINES)
    if len(rows) == max_rows + SAMPLE_LINES:
        raise InputError(f"{name} has more than the limit of {max_rows:,} rows")
    table = _from_rows(name, rows, knows, _NO_DELIMITER)
    _check_size(name, len(table.rows), 1, max_rows)
    if len(filled) == 1 or isinstance(choice, str):
        return table
    note = f"Read {name}; its sheets are {sheet_names(filled)}."
    return replace(table, notes=(note, *table.notes))


def _suits(sheet: Sheet, knows: Recogniser, wanted: Wanted) -> bool:
    rows = sheet.filled_rows(knows, most=SAMPLE_LINES)
    header = find_header(rows, knows)
    if header is None or header + 1 == len(rows):
        return False
    names = [as_text(cell) for cell in rows[header].cells]
    return wanted.suits(_assemble(sheet.name, names, rows[header + 1 :]))


def _from_rows(name: str, rows: list[Row], knows: Recogniser, delimiter: str) -> Table:
    header = find_header(rows, knows)
    below = rows if header is None else rows[header + 1 :]
    body = [row for row in below if not row.is_comment]
    if header is None:
        names = [""] * max((len(row.cells) for row in body), default=0)
    else:
        names = [as_text(cell) for cell in rows[header].cells]
        body = [row for row in body if row.cells != rows[header].cells]
        above = rows[header - 1]
        looks_like_data = not above.is_comment and above.numbers > 2 and above.filled >= len(names)
        if header and looks_like_data:
            raise InputError(
                f"{name}, row {above.number}: there are data above the header; move the header to "
                "the top, or begin such rows with #"
            )
    _check_size(name, 0, len(names), MAX_ROWS)
    if body and _is_row_of_units(body[0], len(names)):
        units = [*body.pop(0).cells, *[""] * len(names)]
        names = [
            f"{a} ({b})" if not is_missing(b) else a for a, b in zip(names, units, strict=False)
        ]

    second = [body.pop(0)] if header is not None and _is_row_of_names(body) else []
    footer: list[Row] = []
    while len(names) > 1 and body and _is_footer(body[-1], len(names)):
        footer.insert(0, body.pop())
    hidden = [row for row in below if row.is_comment and row.numbers > 1]
    notes = tuple(
        f"Left out {rows_named(row.number for row in left_out)} as {what}."
        for left_out, what in [
            (second, "a second header"),
            (hidden, "commented out"),
            (footer, "a footnote or total"),
        ]
        if left_out
    )
    if delimiter != _NO_DELIMITER:
        _check_widths(name, names, body, knows, delimiter)
    return replace(_assemble(name, names, body), notes=notes)


def _is_footer(row: Row, width: int) -> bool:
    is_total = as_text(row.cells[0]).lower().rstrip(":") in _TOTAL
    return is_total or (width > 2 and row.filled == 1 and not row.numbers)


def _is_row_of_units(row: Row, width: int) -> bool:
    units = [parse_heading(as_text(cell)) for cell in row.cells if not is_missing(cell)]
    # Beside a unit of length, a proxy's unit can be anything.
    has_length = any(unit.is_unit and unit.length_unit for unit in units)
    no_values = not any(unit.text[:1].isdigit() and not unit.is_unit for unit in units)
    all_known = all(unit.is_unit for unit in units)
    return len(row.cells) == width and (all_known or (has_length and no_values and not row.numbers))


def _is_row_of_names(body: list[Row]) -> bool:
    """Whether the first row holds a name in every column, as the IDs in LiPD's exports are."""
    if len(body) < 2 or len(body[0].cells) < 4 or body[1].numbers < 3:
        return False
    return all(re.fullmatch(r"[A-Za-z][\w.-]{4,}", str(cell)) for cell in body[0].cells)


def _check_widths(
    name: str, names: list[str], body: list[Row], knows: Recogniser, delimiter: str
) -> None:
    """Refuse rows whose cells may have slipped into the wrong columns."""
    width = max((i + 1 for i, text in enumerate(names) if text), default=len(names))
    needed = max((i + 1 for i, text in enumerate(names) if knows(parse_heading(text))), default=0)
    if delimiter == SPACES:
        needed = width
    faults = Faults(name)
    for row in body:
        cells = row.cells
        if any(isinstance(c, str) and "\n" in c and c.count(delimiter) >= width - 1 for c in cells):
            faults.add(row.number, "a quote is not closed, so the next rows run into this one")
        elif len(cells) < needed:
            faults.add(row.number, f"too few cells for the {width} columns; write NA in empty ones")
        elif any(cell != "" for cell in cells[len(names) :]):
            faults.add(
                row.number,
                "more cells than headings; name every column, and put quotes "
                f"round cells with {'a space' if delimiter == SPACES else repr(delimiter)} in them",
            )
    faults.raise_any()


def _assemble(name: str, names: list[str], body: list[Row]) -> Table:
    if not body:
        raise InputError(f"{name} has no rows of data" if any(names) else f"{name} is empty")
    columns = [
        Column(i + 1, parse_heading(text), [r.cells[i] if i < len(r.cells) else "" for r in body])
        for i, text in enumerate(names)
    ]
    kept = [column for column in columns if column.heading.text or not column.is_empty]
    return Table(name, list(map(_without_unit_in_cells, kept)), [row.number for row in body])


def _without_unit_in_cells(column: Column) -> Column:
    """A column of lengths such as "12 cm", all in one unit, as numbers under that unit."""
    if not _LENGTHS.search(column.heading.key):
        return column
    first = _WITH_UNIT.fullmatch(str(column.cells[0]))
    unit = first[1] if first else None
    if unit is None or column.heading.length_unit not in (None, unit):
        return column
    cells = [as_text(cell) for cell in column.cells]
    if not all(is_missing(c) or ((m := _WITH_UNIT.fullmatch(c)) and m[1] == unit) for c in cells):
        return column
    bare = [cell.removesuffix(unit).strip() for cell in cells]
    return replace(column, heading=replace(column.heading, length_unit=unit), cells=bare)
