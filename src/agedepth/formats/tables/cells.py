"""What one cell says: nothing, yes or no, or a number in any of its spellings."""

import re
from collections.abc import Mapping, Sequence
from typing import Literal

import numpy as np

from agedepth.formats.tables.faults import Faults, quoted
from agedepth.units import Floats

Cell = str | float
"""Text as it was typed, or a number that its source already knew to be one."""

DecimalMark = Literal[".", ","]

PLUS_MINUS = re.compile(r"±|\+ ?/? ?[-−]")
RANGE = re.compile(r"([-−]?[\d.,]+) ?(?:[-–—]|to) ?([-−]?[\d.,]+)")

_MISSING = {"", "-", "--", "—", ".", "?", "na", "n/a", "n.a.", "nan", "<na>", "nd", "n.d."}
_MISSING |= {"null", "none", "missing", "#n/a", "#n/a!", "@na", "\\n"}
_FLAGS = dict.fromkeys(["true", "t", "yes", "y", "x", "1", "1.0", "wahr", "vrai"], True)
_FLAGS |= dict.fromkeys(["false", "f", "no", "n", "0", "0.0", "falsch", "faux"], False)

_SIGNS = str.maketrans("−–‐‑－’\u202f\u2009．，０１２３４５６７８９", "-----'  .,0123456789")
_PLAIN = re.compile(r"[+-]?(?:\d*([.,])\d+|\d+\.?)(?:[eE][+-]?\d+)?")
_GROUPED = re.compile(r"[+-]?[1-9]\d{0,2}([., '])\d{3}(?:\1\d{3})*(?:(?!\1)([.,])\d+)?")
_EITHER_WAY = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_HUGE = 1e100  # Sums, squares and changes of unit stay finite below this.
_OTHER_MARK = {".": ",", ",": "."}


def is_missing(cell: Cell) -> bool:
    """Whether the cell is empty or holds a spelling of "no value"."""
    if not isinstance(cell, str):
        return False
    return (cell if cell.isascii() else cell.translate(_SIGNS)).lower() in _MISSING


def is_number(cell: Cell) -> bool:
    """Whether the cell is a number under either decimal mark."""
    return not isinstance(cell, str) or _decimal_mark(cell.translate(_SIGNS)) is not None


def as_text(cell: Cell) -> str:
    """The cell as text; a whole number has no decimals."""
    return cell if isinstance(cell, str) else repr(cell).removesuffix(".0")


def as_flag(cell: Cell) -> bool | None:
    """Yes or no, with an empty cell as no. None if the cell says something else."""
    return False if is_missing(cell) else _FLAGS.get(as_text(cell).lower())


def range_ends(cells: Sequence[Cell]) -> tuple[list[Cell], list[Cell]]:
    """Cells such as 10-12 as two columns. Any other cell stays whole in the first."""
    found = [RANGE.fullmatch(cell) if isinstance(cell, str) else None for cell in cells]
    first = [ends[1] if ends else cell for ends, cell in zip(found, cells, strict=True)]
    return first, [ends[2] if ends else "" for ends in found]


def parse_numbers(
    columns: Mapping[str, Sequence[Cell]],
    rows: Sequence[object],
    faults: Faults,
    *,
    decimal: DecimalMark | None = None,
    points_expected: bool = True,
) -> dict[str, Floats]:
    """Columns as numbers, with NaN for missing cells and for those reported to `faults`.

    1,234 and 1.234 each have two readings. The other numbers of the column decide between them,
    and failing that those of the other columns, so pass all of a table's numeric columns together.

    Args:
        columns: The cells under each name that messages should use.
        rows: The number of each row in its file.
        faults: Receives each cell that is no number, or that nothing decides.
        decimal: The decimal mark, if the user gave it.
        points_expected: Whether the kind of file makes a point the usual decimal mark.
    """
    spelled = {
        name: [cell.translate(_SIGNS) if isinstance(cell, str) else cell for cell in cells]
        for name, cells in columns.items()
    }
    marks = {
        name: [_decimal_mark(cell) if isinstance(cell, str) else "" for cell in cells]
        for name, cells in spelled.items()
    }
    shown = {name: {".", ","}.intersection(found) for name, found in marks.items()}
    shown_anywhere = set().union(*shown.values())
    numbers = {}
    for name, cells in spelled.items():
        settled = {decimal} if decimal else shown[name] or shown_anywhere
        if not settled and points_expected and "?" in marks[name] and _reads_as_points(cells):
            settled = {"."}
        values = np.full(len(cells), np.nan)
        for i, (cell, mark) in enumerate(zip(cells, marks[name], strict=True)):
            if mark is None:
                if not is_missing(cell):
                    faults.add(rows[i], f"{name} is {quoted(cell)}, which is not a number")
            elif mark == "?" and len(settled) != 1:
                faults.add(rows[i], _two_readings(name, cells, marks[name]))
            elif abs(value := _value(cell, min(settled) if mark == "?" else mark)) > _HUGE:
                faults.add(rows[i], f"{name} is {quoted(cell)}, which is not a finite number")
            else:
                values[i] = value
        numbers[name] = values
    return numbers


def _decimal_mark(text: str) -> str | None:
    """The mark that a number shows: "" for none, "?" if it reads both ways, None for no number."""
    if plain := _PLAIN.fullmatch(text):
        mark = plain[1] or ""
        return "?" if mark and _EITHER_WAY.fullmatch(text) else mark
    if grouped := _GROUPED.fullmatch(text):
        return grouped[2] or _OTHER_MARK.get(grouped[1], "")
    return None


def _reads_as_points(cells: Sequence[Cell]) -> bool:
    """False for any comma, and for 850 beside 1.234, where the point may well group thousands."""
    return not any(re.search(r",|^-?\d{3}$", cell) for cell in cells if isinstance(cell, str))


def _two_readings(name: str, cells: Sequence[Cell], marks: list[str | None]) -> str:
    example = str(cells[marks.index("?")])
    mark = "," if "," in example else "."
    return (
        f"{name} has numbers such as {example}, which could mean {example.replace(mark, '')} or "
        f"{float(example.replace(mark, '.')):g}; give decimal='{_OTHER_MARK[mark]}' for the first "
        f"or decimal='{mark}' for the second"
    )


def _value(cell: Cell, mark: str) -> float:
    if not isinstance(cell, str):
        return cell
    digits = cell.replace(" ", "").replace("'", "")
    return float(
        digits.replace(".", "").replace(",", ".") if mark == "," else digits.replace(",", "")
    )
