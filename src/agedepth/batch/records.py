"""A core's file: its record, its rows of the long tables, its figure and its compact ensemble.

It is a zip archive that `numpy.load` opens. Being one file, it is there whole or not at all.
"""

import io
import json
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any
from zipfile import ZIP_DEFLATED, ZipFile, ZipInfo

import numpy as np

from agedepth.errors import InputError
from agedepth.formats.output import FORMULA_START
from agedepth.posterior.result import Posterior
from agedepth.posterior.tables import STATISTICS

Record = dict[str, Any]
"""A core's row of status.csv, and what else the batch must know of it."""

RECORD, AGES, DATES, FIGURE = "record.json", "ages.csv", "dates.csv", "figure.svg"

STATUS_COLUMNS = (
    *("core", "status", "message", "rank", "trouble", "concerns", "dates", "outliers"),
    *("outlier_ids", "longest_gap", "longest_gap_duration", "extrapolated_above"),
    *("extrapolated_below", "top", "base", "top_age", "base_age", "width95", "depth_unit"),
    *("age_unit", "model", "curves", "r_hat", "ess", "seed", "file"),
)
AGE_COLUMNS = ("core", "depth", *STATISTICS, "extrapolated", "age_unit", "status")
DATE_COLUMNS = (
    *("core", "id", "depth", "age", "error", "curve", "delta_r", "delta_std", "limit"),
    *(f"{kind}_{one}" for kind in ("unmodelled", "modelled") for one in ("median", "lo95", "hi95")),
    *("outlier_probability", "residual", "doubtful", "age_unit", "status"),
)

_FORMULA = re.compile(FORMULA_START)
_NEEDS_QUOTES = re.compile('[",;\t\r\n]')


def csv_text(columns: Mapping[str, Any], names: Sequence[str]) -> str:
    """Rows of a CSV file, with an apostrophe before any text that a spreadsheet would run.

    Args:
        columns: Each a list or Series, or one value for all the rows.
        names: The columns to write. One that is missing stays empty.
    """
    values = [columns.get(name, "") for name in names]
    count = max((len(value) for value in values if np.ndim(value)), default=1)
    cells = [
        list(map(_cell, np.asarray(value, object))) if np.ndim(value) else [_cell(value)] * count
        for value in values
    ]
    return "".join(",".join(row) + "\n" for row in zip(*cells, strict=True))


def _cell(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.8g}" if value == value else ""
    if not isinstance(value, str):
        return str(value)
    text = _FORMULA.sub("'", value)
    return '"' + text.replace('"', '""') + '"' if _NEEDS_QUOTES.search(text) else text


def unescaped(cell: str) -> str:
    """A cell of text as it was before `csv_text` made it safe."""
    return cell[1:] if cell.startswith("'") and _FORMULA.match(cell[1:]) else cell


def explain(error: Exception) -> str:
    """The message for a core that raised."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, MemoryError):
        return "Memory ran out. Use fewer jobs, or ask for fewer depths."
    return (
        f"A fault in agedepth ({type(error).__name__}: {error}). Try another model for this core, "
        "and please report it."
    )


def compact(posterior: Posterior, members: int) -> dict[str, np.ndarray]:
    """Some whole curves, taken evenly from all chains, as (member, ...)."""
    ensemble, section = posterior.draws.ensemble, posterior.problem.section
    total = ensemble.age[..., 0].size
    count = min(members, total)
    some = np.unravel_index(np.arange(count) * total // count, ensemble.age.shape[:2])
    return {
        "depth": section.downward(ensemble.depth),
        "age": np.maximum(ensemble.age[some], posterior.problem.youngest).astype(np.float32),
        "jump_depth": section.downward(ensemble.jump_depth[some]),
        "jump_duration": ensemble.jump_duration[some],
    }


def pack(
    record: Record,
    texts: Mapping[str, str] | None = None,
    arrays: Mapping[str, np.ndarray] | None = None,
) -> bytes:
    """The bytes of a core's file."""
    data = io.BytesIO()
    with ZipFile(data, "w") as archive:
        for name, text in {RECORD: json.dumps(record), **(texts or {})}.items():
            archive.writestr(ZipInfo(name), text, ZIP_DEFLATED, 1)
        for name, array in (arrays or {}).items():
            with archive.open(ZipInfo(f"{name}.npy"), "w") as member:
                np.save(member, array, allow_pickle=False)
    return data.getvalue()


def read_record(path: Path) -> Record:
    """The record in a core's file."""
    with ZipFile(path) as archive:
        return json.loads(archive.read(RECORD))


def intact_record(path: Path) -> Record | None:
    """The record, unless the file is missing or any part of it is damaged."""
    try:
        with ZipFile(path) as archive:
            return None if archive.testzip() else json.loads(archive.read(RECORD))
    except Exception:  # Damage shows as any of half a dozen errors.
        return None
