"""The sheets of a workbook, or the measurement tables of a LiPD file, as rows of cells."""

import io
import json
import lzma
import math
import re
import subprocess
import sys
import zipfile
import zlib
from collections.abc import Callable
from dataclasses import dataclass
from importlib.util import find_spec
from numbers import Real
from pathlib import Path
from typing import Any

import pandas as pd

from agedepth.errors import InputError
from agedepth.formats.tables.cells import Cell
from agedepth.formats.tables.delimited import COMMENT, Recogniser, Row, clean, find_header
from agedepth.formats.tables.faults import listing, quoted

MAX_UNPACKED = 150_000_000
MAX_LIPD_UNPACKED = 30_000_000
MAX_SHEET_CELLS = 5_000_000
MAX_PARTS = 5_000
MAX_SECONDS = 120

_ZIP, _OLD_EXCEL = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"
_MODEL_OUTPUT = re.compile(r"model\d+(ensemble|distribution|summary)\d*\.csv$")
_DAMAGED_ZIP = (
    zipfile.BadZipFile, zlib.error, lzma.LZMAError, EOFError, OSError, RuntimeError, ValueError,
    OverflowError,
)  # fmt: skip


@dataclass(frozen=True)
class Sheet:
    """One sheet. `merged` holds the first and last (row, column) of each merged range, from 0."""

    name: str
    hidden: bool
    rows: list[list[Any]]
    merged: list[list[list[int]]]

    def filled_rows(self, knows: Recogniser, most: int) -> list[Row]:
        """The first `most` rows that are not empty. A cell merged downwards is in each row."""
        rows: dict[int, Row] = {}
        for index, values in enumerate(self.rows):
            if len(rows) < most and values.count("") < len(values):
                row = _row(index + 1, values)
                rows.update({index: row} if row.filled else {})
        found = list(rows.values())
        header = find_header(found, knows)
        below = 0 if header is None else list(rows)[header] + 1
        for (top, left), (bottom, _) in self.merged:
            if top >= below and top in rows and left < len(rows[top].cells):
                for index in range(top + 1, min(bottom + 1, len(self.rows))):
                    if index in rows:
                        rows[index].cells[left] = rows[top].cells[left]
        # Made anew, since a row remembers how many of its cells are filled.
        return [Row(row.number, row.cells, row.is_comment) for row in found]


def as_cell(value: object) -> Cell:
    """A value from a DataFrame or a sheet. Whole numbers may be long IDs, so they stay text."""
    if isinstance(value, float):
        return "" if math.isnan(value) else float(value)
    if pd.isna(value) is True:
        return ""
    if isinstance(value, Real) and not isinstance(value, bool | int):
        return float(value)
    return clean(str(value))


def has_sheets(data: bytes) -> bool:
    """Whether a file is a workbook or a LiPD file. Many an export called .xls is plain text."""
    return data.startswith((_ZIP, _OLD_EXCEL))


def read_sheets(data: bytes, name: str) -> list[Sheet]:
    """The sheets of a file for which `has_sheets` holds. `name` is for messages."""
    if data.startswith(_OLD_EXCEL):
        return _unpacked("workbook", data, name)
    try:
        with zipfile.ZipFile(io.BytesIO(data)) as archive:
            parts = archive.infolist()
            is_lipd = any(part.filename.endswith(".jsonld") for part in parts)
            if is_lipd:
                parts = [part for part in parts if not _MODEL_OUTPUT.search(part.filename)]
            _check_size(parts, MAX_LIPD_UNPACKED if is_lipd else MAX_UNPACKED, name)
            if is_lipd:
                data = _repacked(archive, parts)
    except InputError:
        raise
    except _DAMAGED_ZIP:
        raise InputError(f"{name} is damaged or cut short; copy or save it again") from None
    if is_lipd and find_spec("pylipd") is None:
        raise InputError(f"{name} is a LiPD file, which needs pylipd: pip install 'agedepth[lipd]'")
    return _unpacked("lipd" if is_lipd else "workbook", data, name)


def sheet_named(file: str, sheets: list[Sheet], choice: str) -> Sheet:
    """The sheet that the user picks, by name or else by number."""
    found = [sheet for sheet in sheets if sheet.name.strip().lower() == choice.strip().lower()]
    found = found or [sheet for number, sheet in enumerate(sheets, 1) if str(number) == choice]
    if not found:
        raise InputError(f"{file}: sheet={choice!r} is none of its sheets: {sheet_names(sheets)}")
    return found[0]


def suitable_sheet(
    file: str, sheets: list[Sheet], what: str, suits: Callable[[Sheet], bool]
) -> Sheet:
    """The visible sheet that is called `what`, or else the only one that suits."""
    visible = [sheet for sheet in sheets if not sheet.hidden]
    if not visible:
        raise InputError(f"{file} is empty" + ", but for hidden sheets" * bool(sheets))
    found = [sheet for sheet in visible if sheet.name.strip().lower() == what]
    found = found or (visible if len(visible) == 1 else list(filter(suits, visible)))
    if len(found) != 1:
        found = found or visible
        raise InputError(
            f"{file}: the {what} could be in any of the sheets {sheet_names(found)}; choose one "
            f"as in sheet={found[0].name!r}, or name it '{what}'"
        )
    return found[0]


def sheet_names(sheets: list[Sheet]) -> str:
    """The names as a message lists them."""
    return listing((quoted(sheet.name) for sheet in sheets), most=20)


def _check_size(parts: list[zipfile.ZipInfo], limit: int, name: str) -> None:
    if sum(part.file_size for part in parts) > limit or len(parts) > MAX_PARTS:
        raise InputError(
            f"{name} unpacks to more than the limit of {limit // 10**6} MB or {MAX_PARTS:,} parts; "
            "save the one table as CSV"
        )


def _repacked(archive: zipfile.ZipFile, parts: list[zipfile.ZipInfo]) -> bytes:
    """Only these parts, each no longer than it claims to be."""
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as smaller:
        for part in {part.filename: part for part in parts if part.filename}.values():
            with archive.open(part) as file:
                smaller.writestr(part.filename, file.read(part.file_size))
    return packed.getvalue()


def _unpacked(kind: str, data: bytes, name: str) -> list[Sheet]:
    script = Path(__file__).with_name("unpacker.py")
    command = [sys.executable, "-P", str(script), kind, str(MAX_SHEET_CELLS)]
    try:
        done = subprocess.run(command, input=data, capture_output=True, timeout=MAX_SECONDS)
    except subprocess.TimeoutExpired:
        raise InputError(f"{name} was not read in {MAX_SECONDS} s; save the table as CSV") from None
    if done.returncode == 0:
        return [Sheet(**sheet) for sheet in json.loads(done.stdout)]
    said = done.stderr.decode(errors="replace").strip()
    if "memory allocation" in said or "Cell limit" in said:
        raise InputError(
            f"{name} spans more than the limit of {MAX_SHEET_CELLS:,} cells; delete any stray cell "
            "far from the table, or save the one table as CSV"
        )
    if "PasswordError" in said:
        raise InputError(f"{name} is protected by a password; save a copy without one")
    cause = said.rpartition("\n")[2].split(": ", 1)[-1][:150]
    what = "a LiPD file" if kind == "lipd" else "a workbook (xlsx, xlsb, xls or ods)"
    raise InputError(f"{name} is damaged, or is not {what}: {cause}. Save the table as CSV")


def _row(number: int, values: list[Any]) -> Row:
    cells = [as_cell(value) for value in values]
    comment = COMMENT.match(str(cells[0]))
    if comment:
        cells[0] = str(cells[0])[comment.end() :].strip()
    return Row(number, cells, comment is not None)
