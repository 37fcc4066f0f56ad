"""The table of exceptions: a row for each core whose settings differ from the batch's."""

import re
from collections.abc import Callable
from difflib import get_close_matches
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from agedepth.batch.options import Parts
from agedepth.formats.dates.options import DateOptions
from agedepth.formats.tables.cells import as_text, is_missing, is_number
from agedepth.formats.tables.faults import listing, quoted
from agedepth.formats.tables.names import role_of
from agedepth.formats.tables.table import Column, Source, Table, read_table
from agedepth.inference.chains import Sampling
from agedepth.models.catalogue import MODELS

_SECTION = ("hiatus", "hiatus_mean", "hiatus_sd", "hiatus_max", "slump", "boundary", "coring_year")
_TITLES = {
    **{name: "model" for model in MODELS.values() for name in model.model_fields},
    **{name: "dates" for name in DateOptions.model_fields if name != "core"},
    **dict.fromkeys(Sampling.model_fields, "sampling"),
    **dict.fromkeys(_SECTION, "section"),
    **dict.fromkeys(("depths", "step"), "output"),
    "model": "model",
}
_ALIASES = {"hiatuses": "hiatus", "slumps": "slump", "boundaries": "boundary", "offset": "delta_r"}
_REMARKS = ("note", "notes", "comment", "comments", "reason")
_NUMBERS = re.compile(r"[-+\d.,;: ]+")


class Exceptions(NamedTuple):
    """One core's own settings, and the row that gives them."""

    parts: Parts
    row: str


def read_exceptions(source: Source) -> dict[str, Exceptions]:
    """Each core's own settings. Their values are checked only when the core is prepared."""
    table = read_table(source, lambda heading: role_of(heading) == "core")
    folder = Path() if isinstance(source, pd.DataFrame) else Path(source).parent
    cores = core_column(table)
    if cores is None:
        raise table.error("a table of exceptions needs a column 'core'")
    columns: dict[str, Column] = {}
    for column in table.columns:
        name = re.sub(r"[-. ]+", "_", column.heading.text.lower())
        name = _ALIASES.get(name, name)
        if column is cores or name in _REMARKS:
            continue
        if name not in _TITLES:
            near = [f"did you mean '{one}'?" for one in get_close_matches(name, _TITLES, n=1)]
            usual = "the usual ones are curve, delta_r, delta_std, hiatus, exclude, depths and note"
            raise table.error(f"the column {column} is no setting; {[*near, usual][0]}")
        if columns.setdefault(name, column) is not column:
            raise table.error(f"{columns[name]} and {column} are one setting; keep one")

    found: dict[str, Exceptions] = {}
    for i, (row, core) in enumerate(zip(table.rows, map(as_text, cores.cells), strict=True)):
        where = f"{table.name}, row {row}"
        if not core or core in found:
            fault = f"repeats {quoted(core)}" if core else "names no core"
            raise table.error(f"row {row} {fault}; give each core one row, with lists as in 50;120")
        cells = {name: column.cells[i] for name, column in columns.items()}
        given = {name: as_text(cell) for name, cell in cells.items() if not is_missing(cell)}
        found[core] = Exceptions(_parts(given, folder, _refusal(table, row)), where)
    return found


def core_column(table: Table) -> Column | None:
    """The column that names the cores, if there is one."""
    found = [column for column in table.columns if role_of(column.heading) == "core"]
    if len(found) > 1:
        raise table.error(f"{listing(found)} could each name the core; rename all but one")
    return found[0] if found else None


def _refusal(table: Table, row: object) -> Callable[[str], Exception]:
    return lambda fault: table.error(f"in row {row}, {fault}")


def _parts(given: dict[str, str], folder: Path, refusal: Callable[[str], Exception]) -> Parts:
    for name, text in given.items():
        if name != "exclude" and "," in text and _NUMBERS.fullmatch(text):
            raise refusal(
                f"the comma in {name} {quoted(text)} could mark decimals or a list; write decimals "
                "as 50.5, and lists as 50;120"
            )
    parts: Parts = {"section": _section(given, refusal)}
    for name, text in given.items():
        if _TITLES[name] != "section":
            key = "name" if name == "model" else name
            parts.setdefault(_TITLES[name], {})[key] = _value(name, text, folder)
    reading = parts.get("dates", {})
    if isinstance(reading.get("curve"), Path):
        reading.update(custom_curve=reading["curve"], curve="custom")
    return parts


def _value(name: str, text: str, folder: Path) -> Any:
    if name == "depths":
        return _items(text) if all(map(is_number, _items(text))) else folder / text
    if name in ("exclude", "ignore_columns"):
        return [item.strip() for item in text.split(";") if item.strip()]
    names_file = Path(text).suffix and not is_number(text) and not text.lower().startswith("mix:")
    if name == "custom_curve" or (name in ("curve", "postbomb") and names_file):
        return folder / text
    if name == "model":
        return text.lower()
    return _items(text) if _TITLES[name] == "model" and len(_items(text)) > 1 else text


def _section(given: dict[str, str], refusal: Callable[[str], Exception]) -> dict[str, Any]:
    lists = {name: _items(given.get(name, "")) for name in _SECTION}
    hiatuses = [{"depth": depth} for depth in lists["hiatus"]]
    for prior in ("mean", "sd", "max"):
        values = lists[f"hiatus_{prior}"]
        if values and not (hiatuses and len(values) in (1, len(hiatuses))):
            raise refusal(f"hiatus_{prior} needs a hiatus, and one value or one for each")
        for hiatus, value in zip(hiatuses, values * len(hiatuses), strict=False):
            hiatus[prior] = value
    slumps = [slump.split(":") for slump in lists["slump"]]
    if any(len(slump) != 2 for slump in slumps):
        raise refusal("a slump needs its top and its base, as in 40:55")
    section = {
        "hiatuses": hiatuses,
        "slumps": slumps,
        "boundaries": lists["boundary"],
        "coring_year": given.get("coring_year"),
    }
    return {name: value for name, value in section.items() if value}


def _items(text: str) -> list[str]:
    # Never at commas, which may be decimal marks.
    return text.replace(";", " ").split()
