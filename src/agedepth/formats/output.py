"""Writing files whole or not at all, and never over a result unasked."""

from __future__ import annotations

import os
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import TYPE_CHECKING, Any

import numpy as np

from agedepth.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

PathLike = str | os.PathLike[str]

# A spreadsheet runs a cell that starts like this, unless the cell is just a signed number.
FORMULA_START = r"^(?![+-][\d.,]+(?:[eE][+-]?\d+)?$)(?=[=+\-@\t\r])"


class ResultExistsError(InputError, FileExistsError):
    """Writing would replace a file that the user has not given up."""


def refuse_existing(paths: Iterable[Path], overwrite: bool) -> None:
    """Raise if any of the paths is taken and may not be replaced."""
    for path in paths:
        if path.is_dir():
            raise InputError(f"{path} is a folder. Give the name of a file.")
        if path.exists() and not overwrite:
            raise ResultExistsError(
                f"{path} already exists. Choose another name, or replace it with --overwrite "
                "(overwrite=True in Python)."
            )


def refuse_replacing(inputs: Iterable[Path], results: Iterable[Path]) -> None:
    """Raise if a result would take the place of an input, which no option allows."""
    taken = {result.resolve() for result in results}
    for source in inputs:
        if source.resolve() in taken:
            raise InputError(f"The results would replace the input {source}. Put them elsewhere.")


def refuse_file_as_folder(folder: Path) -> None:
    """Raise if the place of a folder of results is taken by a file."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. The results need a folder.")


def refuse_unusable_folder(
    folder: Path, results: Sequence[Path], inputs: Iterable[Path], overwrite: bool
) -> None:
    """Raise, before any work is done, if the folder cannot take these results."""
    refuse_file_as_folder(folder)
    refuse_replacing(inputs, results)
    refuse_existing(results, overwrite)


@contextmanager
def _staging(beside: Path) -> Iterator[Path]:
    # On the same disk as the target, so that the final move is atomic.
    try:
        beside.parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".agedepth-", dir=beside.parent) as folder:
            yield Path(folder)
    except OSError as error:
        if isinstance(error, InputError):
            raise
        raise InputError(f"Cannot write {beside}: {error.strerror or error}.") from None


@contextmanager
def new_file(path: PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch path with the same name, which becomes `path` once the block succeeds."""
    target = Path(path)
    refuse_existing([target], overwrite)
    with _staging(target) as folder:
        yield folder / target.name
        refuse_existing([target], overwrite)
        (folder / target.name).replace(target)


@contextmanager
def new_folder(path: PathLike, overwrite: bool = False) -> Iterator[Path]:
    """Yield a scratch folder whose files move to `path` once the block succeeds.

    Other files that are already in `path` stay as they are.
    """
    target = Path(path)
    exists = target.is_dir()
    with _staging(target / "result" if exists else target) as folder:
        scratch = folder / "result"
        scratch.mkdir()
        yield scratch
        if not exists:
            scratch.rename(target)
            return
        moves = {f: target / f.relative_to(scratch) for f in scratch.rglob("*") if f.is_file()}
        refuse_existing(moves.values(), overwrite)
        for source, destination in moves.items():
            destination.parent.mkdir(parents=True, exist_ok=True)
            source.replace(destination)


def csv_text(table: pd.DataFrame, **layout: Any) -> str:
    """A table as CSV, with an apostrophe before any text that a spreadsheet would run."""

    def as_text(cell: object) -> object:
        return re.sub(FORMULA_START, "'", cell) if isinstance(cell, str) else cell

    safe = table.rename(columns=as_text)
    for place, kind in enumerate(safe.dtypes):  # by place, since users' headings can repeat
        if kind.kind not in "biuf":
            cells = [as_text(cell) for cell in safe.iloc[:, place]]
            safe.isetitem(place, np.fromiter(cells, dtype=object))
    return str(safe.to_csv(index=False, float_format="%.10g", lineterminator="\n", **layout))


def write_csv(table: pd.DataFrame, path: PathLike, overwrite: bool = False) -> None:
    """Write the `csv_text` of a table, in UTF-8."""
    with new_file(path, overwrite) as scratch:
        scratch.write_bytes(csv_text(table).encode())
