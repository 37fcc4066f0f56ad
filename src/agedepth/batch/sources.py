"""Finding the cores of a batch, in a long table or in a folder."""

import os
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from agedepth.batch.exceptions import core_column
from agedepth.errors import InputError
from agedepth.formats.dates.options import DateOptions
from agedepth.formats.dates.reader import read_date_table
from agedepth.formats.tables.cells import as_text, is_missing
from agedepth.formats.tables.faults import listing, rows_named
from agedepth.formats.tables.names import role_of
from agedepth.formats.tables.table import Column, Source, Table

TABLE_SUFFIXES = (".csv", ".tsv", ".txt", ".dat", ".xlsx", ".xlsm", ".xlsb", ".xls", ".ods", ".lpd")
MARK = ".agedepth-batch"
"""The file by which a folder of a batch's results is known."""

_COMPANIONS = ("_depths.txt", "_settings.txt", "_ages.txt")


@dataclass(frozen=True, eq=False, slots=True)
class Rows:
    """One core's rows of a long table.

    Attributes:
        table: All of it.
        indices: The core's rows.
        unnamed: The labels of rows beside them that name no core.
        witness: A row that fills the column of curves. With it, the reader does not take a core
            whose curves were left blank for one from a table that has no such column.
    """

    table: Table
    indices: list[int]
    unnamed: list[object]
    witness: list[int]

    def take(self) -> Table:
        """A table of the core's rows, and of the witness if they need it."""
        if self.unnamed:
            raise self.table.error(
                f"no core is named in {rows_named(self.unnamed)}, next to this core's rows; "
                "fill in the name, or delete the row"
            )
        own = self.table.take(self.indices)
        blank = self.witness and all(column.is_empty for column in _curve_columns(own))
        return self.table.take(self.indices + self.witness) if blank else own


Origin = Rows | Path
"""Where a core is: rows of a table, a file, or a Bacon core folder."""


def split_by_core(table: Table) -> dict[str, Rows] | None:
    """The rows of each core, in the order of the table. None if no column names the cores."""
    column = core_column(table)
    if column is None or column.is_empty:
        return None
    filled = (
        index
        for curves in _curve_columns(table)
        for index, cell in enumerate(curves.cells)
        if column.cells[index] != "" and not is_missing(cell)
    )
    witness = list(islice(filled, 1))
    cores: dict[str, Rows] = {}
    above: Rows | None = None
    unnamed: list[object] = []
    for index, name in enumerate(map(as_text, column.cells)):
        if not name:
            # The row may belong to either neighbour, which must not be fitted without it.
            unnamed.append(table.rows[index])
            if above is not None:
                above.unnamed.append(table.rows[index])
            continue
        rows = cores.setdefault(name, Rows(table, [], [], witness))
        rows.indices.append(index)
        if rows is not above:
            rows.unnamed.extend(unnamed)
        above, unnamed = rows, []
    return cores


def _curve_columns(table: Table) -> list[Column]:
    return [column for column in table.columns if role_of(column.heading) == "curve"]


def find_cores(
    source: Source, options: DateOptions, others: Collection[Path]
) -> tuple[dict[str, Origin], list[str]]:
    """Each core's origin by name, and notes on what was left out.

    Args:
        source: A folder, or a long table.
        options: How to read a table.
        others: Files and folders that the batch uses for something else, and are not cores.
    """
    if isinstance(source, str | os.PathLike) and Path(source).is_dir():
        return _in_folder(Path(source), {path.resolve() for path in others})
    if options.core is not None:
        raise InputError("A batch takes every core of a table. For one, use `agedepth fit`.")
    table = read_date_table(source, options)
    cores = split_by_core(table)
    if cores is None:
        raise table.error(
            f"none of its columns ({listing(table.columns, 10)}) names the cores; head that "
            "column 'core'. A single core goes to `agedepth fit`"
        )
    return dict(cores), list(table.notes)


def size_of(origin: Origin) -> int:
    """A rough measure of the work that a core needs, among others of its batch."""
    return len(origin.indices) if isinstance(origin, Rows) else 0


def _in_folder(folder: Path, others: set[Path]) -> tuple[dict[str, Origin], list[str]]:
    inside = [path for path in _visible(folder) if path.resolve() not in others]
    name = folder.resolve().name
    if {f"{name}.csv", f"{name}_settings.txt"} <= {path.name for path in inside}:
        return {name: folder}, []
    cores = [path for path in inside if _is_core(path)]
    if not cores:
        raise InputError(
            f"{folder} holds no cores. Give a folder of tables ({', '.join(TABLE_SUFFIXES)}), a "
            "folder of Bacon's core folders, or one table with a column 'core'."
        )
    short = {path: path.name if path.is_dir() else path.stem for path in cores}
    taken = Counter([*short.values(), *(path.name for path in cores if path.name != short[path])])
    named: dict[str, Origin] = {
        _printable(short[path] if taken[short[path]] == 1 else path.name): path for path in cores
    }
    used = {*cores, *map(depths_beside, cores)}
    skipped = [_printable(path.name) for path in inside if path not in used]
    return named, [f"Not taken for cores: {listing(skipped, 8)}."] * bool(skipped)


def depths_beside(table: Path) -> Path:
    """Where Bacon's users keep the depths that go with a table."""
    return table.with_name(f"{table.stem}_depths.txt")


def _is_core(path: Path) -> bool:
    if path.is_dir():
        try:
            names = [file.name.lower() for file in path.iterdir()]
        except OSError:
            return True  # so that it is listed as failed, with the reason
        return MARK not in names and any(name.endswith(TABLE_SUFFIXES) for name in names)
    if path.exists() and not path.is_file():
        return False  # Reading a pipe would never end.
    return path.suffix.lower() in TABLE_SUFFIXES and not path.name.lower().endswith(_COMPANIONS)


def _visible(folder: Path) -> Sequence[Path]:
    try:
        return sorted(path for path in folder.iterdir() if not path.name.startswith((".", "~$")))
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be read: {error.strerror}.") from None


def _printable(name: str) -> str:
    """A file's name, with any bytes that are not text spelled out."""
    return name.encode(errors="backslashreplace").decode()
