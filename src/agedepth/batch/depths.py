"""The depths that a batch lists in ages.csv: one list for all cores, or one for each."""

import os
from collections.abc import Collection
from dataclasses import replace
from typing import Any

import pandas as pd

from agedepth.api.arguments import as_numbers
from agedepth.batch.sources import Rows, split_by_core
from agedepth.errors import InputError
from agedepth.formats.places.depths import read_depths
from agedepth.formats.tables.faults import Faults, listing
from agedepth.formats.tables.names import is_date_heading, role_of
from agedepth.formats.tables.table import read_table
from agedepth.units import Floats


class Depths:
    """What the user gave as `depths`: nothing, numbers, or a table with or without cores."""

    def __init__(self, given: Any) -> None:
        self._given = given
        self._by_core: dict[str, Rows] | None = None
        if _is_table(given):
            self._by_core = split_by_core(read_table(given, is_date_heading))
        if self._by_core is None:
            as_depths(given, None)  # A fault here would fail every core.
        else:
            _level_columns(next(iter(self._by_core.values())))

    def of(self, core: str) -> Any:
        """What `as_depths` takes, for one core."""
        return self._given if self._by_core is None else self._by_core.get(core)

    def notes(self, cores: Collection[str]) -> list[str]:
        """The cores that have depths but no dates, and the other way round."""
        if self._by_core is None:
            return []
        spare = [name for name in self._by_core if name not in cores]
        lacking = [name for name in cores if name not in self._by_core]
        return [
            *[f"Depths are listed for cores that have no dates: {listing(spare, 8)}."]
            * bool(spare),
            *[f"The table of depths lists none for {listing(lacking, 8)}."] * bool(lacking),
        ]


def as_depths(given: Any, unit: str | None) -> Floats | None:
    """Depths in the unit of a core's dates, from numbers, a table or some rows of one."""
    if isinstance(given, Rows):
        table = replace(given, witness=[]).take()
        faults = Faults(table.name)
        cells = {c.heading.text: c.take(given.indices).cells for c in _level_columns(given)}
        numbers = pd.DataFrame(table.numbers(cells, faults), index=table.rows)
        faults.raise_any()
        try:
            return read_depths(numbers, unit=unit)
        except InputError as error:
            raise InputError(str(error).replace("the DataFrame", table.name)) from None
    if _is_table(given):
        return read_depths(given, unit=unit)
    return None if given is None else as_numbers("depths", given)


def _level_columns(rows: Rows) -> list[Any]:
    table = rows.table
    found = [c for c in table.columns if role_of(c.heading) in ("depth", "position", "height")]
    if len(found) != 1:
        raise table.error(f"exactly one of its columns must be a depth: {listing(table.columns)}")
    return found


def _is_table(given: Any) -> bool:
    return isinstance(given, str | os.PathLike | pd.DataFrame)
