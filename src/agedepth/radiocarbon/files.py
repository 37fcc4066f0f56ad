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
THOUSANDS_OR_DECIMALS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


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
    for number, line in enumerate(_text_of(path).splitlines(), start=1):
        cells = _cells(line)
        is_heading = not rows and not any(NUMBER.fullmatch(cell) for cell in cells[:1])
        if any(cells) and not is_heading:
            rows.append(_values(cells, f"{path.name}, line {number}"))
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
    line = re.split("[#!]", line)[0].replace("−", "-").strip()[:1000]
    spaced = " ".join(line.split())
    # Commas part the columns unless something else does; then they are decimal marks.
    commas = ", " in spaced or " ," in spaced or len(line.split(",")[0].split()) == 1
    commas = commas and "," in line and not re.fullmatch(r"\S*[^\s,]( [^\s,]\S*){2,}", spaced)
    delimiter = ";" if ";" in line else "\t" if "\t" in line and not commas else None
    if delimiter is None and not commas:
        return [cell.strip('"') for cell in line.split()]
    cells = next(csv.reader([line], delimiter=delimiter or ",", skipinitialspace=True))
    return [cell.strip() for cell in cells]


def _values(cells: list[str], place: str) -> list[float]:
    if len(cells) < 3:
        raise InputError(f"{place} has fewer than three values. {LAYOUT}")
    for cell in cells[:3]:
        if not NUMBER.fullmatch(cell):
            raise InputError(f"{place}: {cell[:40]!r} is not a number. {LAYOUT}")
        if THOUSANDS_OR_DECIMALS.fullmatch(cell):
            raise InputError(
                f"{place}: the comma in {cell} may mark thousands or decimals. "
                "Write numbers with a decimal point and no separators."
            )
    values = [float(cell.replace(",", ".")) for cell in cells[:3]]
    if values[2] < 0:
        raise InputError(f"{place}: the error, {cells[2]}, is negative. {LAYOUT}")
    if max(map(abs, values)) > LARGEST_AGE:
        raise InputError(f"{place} has a value over {LARGEST_AGE:,.0f} years. {LAYOUT}")
    return values
