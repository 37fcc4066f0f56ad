"""Text split into rows of cells: which delimiter it uses, and where its header is."""

import csv
import re
import unicodedata
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from statistics import median

from agedepth.errors import InputError
from agedepth.formats.tables.cells import Cell, is_missing, is_number
from agedepth.formats.tables.headings import Heading, parse_heading

Recogniser = Callable[[Heading], bool]
"""Tells whether a heading is one that the caller looks for."""

MAX_COLUMNS = 1_000
MAX_LINE = 100_000
SAMPLE_LINES = 100
"""Delimiter and header are judged on this many lines, not counting comments and empty lines."""

DELIMITERS = "\t;,|"
SPACES = " "
COMMENT = re.compile(r"\s*(#(?!N/A|[A-Z/0]+[!?])|//|%(?=\s|%))+")  # But not a spreadsheet's #REF!.
_ONE_QUOTED_CELL = re.compile(r'"((?:[^"]|"")*)"[,;\s]*')
_WORD = re.compile(r'"[^"]*"|\S+(?: ?(?:±|\+/-) ?\d\S*| [(\[][^()\[\]]*[)\]])?')


@dataclass(frozen=True)
class Row:
    """The cells of one row, with its number in the source."""

    number: object
    cells: list[Cell]
    is_comment: bool = False

    @cached_property
    def filled(self) -> int:
        return len(self.cells) - self.cells.count("")

    @cached_property
    def numbers(self) -> int:
        return sum(map(is_number, self.cells))


def split_text(
    text: str, name: str, knows: Recogniser, decimal: str | None
) -> tuple[list[Row], str]:
    """The rows of a text that are not empty, and its delimiter."""
    lines = text.replace("\r\n", "\n").replace("\r", "\n").split("\n")
    if max(map(len, lines)) > MAX_LINE:
        raise InputError(f"{name} has a line longer than the limit of {MAX_LINE:,} characters")
    lines = _unwrapped(lines)
    sample = _sample(lines)
    if max(line.count(mark) for line in sample for mark in DELIMITERS) >= MAX_COLUMNS:
        raise InputError(f"{name} has more than the limit of {MAX_COLUMNS:,} columns")
    fit = {mark: _fit(list(_rows(sample, mark, name)), knows) for mark in DELIMITERS}
    if decimal == "," and find_header(list(_rows(sample, ",", name)), knows) is None:
        del fit[","]
    delimiter = max(fit, key=fit.__getitem__)
    if not fit[delimiter][0]:
        delimiter = SPACES
    rows = list(_rows(lines, delimiter, name))
    if delimiter == "\t" and _tabs_only_align([row for row in rows if not row.is_comment]):
        rows = [Row(r.number, [cell for cell in r.cells if cell], r.is_comment) for r in rows]
    return rows, delimiter


def find_header(rows: Sequence[Row], knows: Recogniser) -> int | None:
    """The index of the row that names the columns, below any title. None if there is none."""
    live = [i for i, row in enumerate(rows) if not row.is_comment][:SAMPLE_LINES]
    with_numbers = [i for i in live if rows[i].numbers]
    usual = median(rows[i].filled for i in with_numbers) if with_numbers else 0
    first_data = next((i for i in with_numbers if 2 * rows[i].filled > usual), len(rows))
    merit = {}
    for i, row in enumerate(rows[: live[-1] + 1] if live else rows):
        if row.is_comment and (i not in (first_data - 1, first_data - 2) or row.filled < usual):
            continue
        if len(row.cells) > MAX_COLUMNS or 2 * row.numbers >= row.filled:
            continue
        known = sum(knows(parse_heading(str(cell))) for cell in row.cells if cell != "")
        if known > row.numbers or (i < first_data and not row.numbers and not row.is_comment):
            above = i < first_data
            # Of equal rows, the last above the data is the header, and any below repeat it.
            merit[i] = (2 * row.filled > usual, known, above, row.filled, i if above else -i)
    return max(merit, key=merit.__getitem__, default=None)


def _tabs_only_align(rows: list[Row]) -> bool:
    """Whether every row has the same number of values, with runs of tabs to line them up."""
    uneven = len({len(row.cells) for row in rows}) > 1
    return uneven and len({r.filled for r in rows}) == 1 and all(r.cells[0] for r in rows)


def _sample(lines: list[str]) -> list[str]:
    left = SAMPLE_LINES
    for end, line in enumerate(lines):
        left -= bool(line.strip()) and not COMMENT.match(line)
        if left < 0:
            return lines[:end]
    return lines


def _unwrapped(lines: list[str]) -> list[str]:
    """Undo a spreadsheet's saving of each whole row as one quoted cell."""
    inner = []
    for line in lines:
        match = _ONE_QUOTED_CELL.fullmatch(line)
        if line.strip() and not (
            match and re.search("[,;\t]", match[1]) and not is_number(match[1])
        ):
            return lines
        inner.append(match[1].replace('""', '"') if match else "")
    return inner


def _fit(rows: list[Row], knows: Recogniser) -> tuple[bool, int, int]:
    """Whether a delimiter makes columns at all, then how many names and numbers it lays bare."""
    header = find_header(rows, knows)
    body = rows if header is None else rows[header + 1 :]
    parted = 2 * sum(len(row.cells) > 1 for row in body) >= sum(not row.is_comment for row in body)
    numbers = sum(row.numbers for row in body)
    if header is None:
        return parted and numbers > 0 and len({len(row.cells) for row in body}) == 1, 0, numbers
    names = rows[header].cells
    known = sum(knows(parse_heading(str(cell))) for cell in names)
    return parted and len(names) > 1, known, numbers


def _rows(lines: list[str], delimiter: str, name: str) -> Iterator[Row]:
    reader = csv.reader(
        # A quote in a comment must not open a cell that runs on into the next lines.
        (line.replace('"', "") + "\n" if COMMENT.match(line) else line + "\n" for line in lines),
        delimiter=delimiter,
        skipinitialspace=True,
    )
    start = 0
    while start < len(lines):
        comment = COMMENT.match(lines[start])
        if delimiter == SPACES:
            cells, end = _WORD.findall(lines[start][comment.end() if comment else 0 :]), start + 1
        else:
            try:
                cells, end = next(reader), reader.line_num
            except csv.Error:
                raise InputError(
                    f"{name}, row {start + 1}: a cell is too long; look for an unclosed quote"
                ) from None
            if comment:
                cells[0] = COMMENT.sub("", cells[0], count=1)
        cleaned: list[Cell] = [clean(cell) for cell in cells]
        if not all(map(is_missing, cleaned)):
            yield Row(start + 1, cleaned, comment is not None)
        start = end


def clean(cell: str) -> str:
    """A cell without its padding, or the quotes that padding hid from the CSV parser."""
    if not cell.isascii():
        cell = unicodedata.normalize("NFC", cell).replace("\u00a0", " ")
    cell = cell.strip().strip("\ufeff\u200b\x1a")
    if len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "\"'":
        return cell[1:-1].strip()
    return cell
