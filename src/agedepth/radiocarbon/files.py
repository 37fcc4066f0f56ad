"""Reading a user's calibration curve."""

import csv
import re
from os import PathLike
from pathlib import Path

import numpy as np

from agedepth.errors import InputError
from agedepth.radiocarbon.curve import Curve, curve_from_table

LARGEST_FILE = 20_000_000
LARGEST_AGE = 1e6
HIGHEST_F14C = 3.0
LAYOUT = "A curve has three columns: cal BP, 14C age and its error."
NUMBER = re.compile(r"[-+]?(\d+[.,]?\d*|[.,]\d+)([eE][-+]?\d+)?")
THREE_SPACED_NUMBERS = re.compile(r"\S*\d +[-+\d]\S*(?<=\d) +\d")
CAL_BP = re.compile(r"cal(age)?(yr)?bp")
THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2}([,.])\d{3}")
DECIMAL_COMMA = re.compile(r"\d,\d+;|;\d+,\d")


def read_curve(path: str | PathLike[str], name: str | None = None) -> Curve:
    """Read a calibration curve, in the official `.14c` layout or in three columns.

    The columns are cal BP, 14C age and its error (1 sigma); further ones are ignored. Rows come in
    any order. To put a post-bomb curve on the end of another, give it to `get_curve` as `postbomb`.

    Args:
        path: The file.
        name: What to call the curve. By default, the file's name.
    """
    path = Path(path)
    rows: list[list[float]] = []
    text = _text_of(path)
    commas_are_decimal = bool(DECIMAL_COMMA.search(text))
    for number, line in enumerate(text.splitlines(), start=1):
        cells = _cells(line)
        if not rows:
            _check_order(_cells(line.lstrip("#! ")), f"{path.name}, line {number}")
        is_heading = not rows and not any(NUMBER.fullmatch(cell) for cell in cells[:1])
        if any(cells) and not is_heading:
            rows.append(_values(cells, f"{path.name}, line {number}", commas_are_decimal))
    if len({row[0] for row in rows}) < 2:
        raise InputError(f"{path.name} has fewer than two rows of numbers. {LAYOUT}")
    table = np.array(rows)
    if ((table[:, 1] >= 0) & (table[:, 1] < HIGHEST_F14C)).all():
        raise InputError(f"{path.name}: the second column looks like F14C. {LAYOUT}")
    curve = curve_from_table(name or path.name, f"file {path.name}", table)
    if curve.cal_bp[-1] > 100 and np.polyfit(curve.cal_bp, curve.c14_age, 1)[0] < 0:
        raise InputError(
            f"{path.name}: the 14C ages fall as the first column rises, as with years CE. {LAYOUT}"
        )
    return curve


def _text_of(path: Path) -> str:
    from charset_normalizer import from_bytes

    if not path.is_file():
        raise InputError(f"There is no curve file {path}.")
    if path.stat().st_size > LARGEST_FILE:
        raise InputError(f"{path.name} is over {LARGEST_FILE // 10**6} MB, too large for a curve.")
    try:
        return str(from_bytes(path.read_bytes()).best() or "")
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from None


def _cells(line: str) -> list[str]:
    line = re.split("[#!]", line[:1000])[0].replace("−", "-").strip()
    # Commas part the columns only where nothing else does; otherwise they are decimal marks.
    if ";" in line or ("\t" in line and not re.search(r",\s|\s,", line)):
        delimiter = ";" if ";" in line else "\t"
    elif "," in line and not THREE_SPACED_NUMBERS.match(line):
        delimiter = ","
    else:
        return line.replace('"', "").split()
    cells = next(csv.reader([line], delimiter=delimiter, skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _check_order(headings: list[str], place: str) -> None:
    names = [re.sub(r"[\W_]", "", heading.lower()) for heading in headings]
    if any(CAL_BP.fullmatch(name) for name in names[1:]) or names[1:2] in (["error"], ["sigma"]):
        raise InputError(f"{place}: the headings put the columns in another order. {LAYOUT}")


def _values(cells: list[str], place: str, commas_are_decimal: bool) -> list[float]:
    if len(cells) < 3:
        raise InputError(f"{place} has fewer than three values. {LAYOUT}")
    for cell in cells[:3]:
        if not NUMBER.fullmatch(cell):
            raise InputError(f"{place}: {cell[:40]!r} is not a number. {LAYOUT}")
        mark = THOUSANDS_OR_DECIMALS.fullmatch(cell)
        if mark and (mark[1] == "," or commas_are_decimal):
            raise InputError(
                f"{place}: the {mark[1]!r} in {cell} may mark thousands or decimals. "
                "Write numbers with a decimal point and no separators."
            )
    values = [float(cell.replace(",", ".")) for cell in cells[:3]]
    if values[2] < 0:
        raise InputError(f"{place}: the error, {cells[2]}, is negative. {LAYOUT}")
    if max(map(abs, values)) > LARGEST_AGE:
        raise InputError(f"{place} has a value over {LARGEST_AGE:,.0f} years. {LAYOUT}")
    return values
