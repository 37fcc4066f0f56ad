"""Reading a table of named horizons at which ages are wanted."""

from typing import Any

import numpy as np
import pandas as pd

from agedepth.formats.dates.reader import holds_dates
from agedepth.formats.tables.cells import as_text, is_missing
from agedepth.formats.tables.faults import Faults
from agedepth.formats.tables.names import role_of
from agedepth.formats.tables.positions import (
    PositionOptions,
    find_positions,
    length_factor,
    position_kind,
)
from agedepth.formats.tables.table import Source, Table, Wanted, read_table
from agedepth.units import METRES_PER_UNIT, convert_lengths

MAX_HORIZONS = 1000


def read_horizons(
    source: Source, unit: str | None, axis: str | None, **options: Any
) -> pd.DataFrame:
    """A table of `id`, `depth` and `thickness`, from one with a position and perhaps the others.

    Args:
        source: A file or a DataFrame.
        unit: The unit of the dates' depths. Positions whose heading names another are converted.
        axis: Whether the dates are placed by "depth" or by "height".
        **options: As for `read_layers`.
    """
    checked = PositionOptions(**options)
    table = read_table(
        source,
        lambda heading: bool(position_kind(heading) or role_of(heading) in ("id", "thickness")),
        decimal=checked.decimal,
        max_rows=MAX_HORIZONS,
        sheet=checked.sheet,
        wanted=Wanted("horizons", _holds_horizons),
    )
    placement = find_positions(table, checked)
    if placement.axis == "height" != axis:
        raise table.error("it gives heights, but the dates are placed by depth; use one scale")
    roles = {role_of(column.heading): column for column in reversed(table.columns)}
    name = roles.get("id") or next((c for c in table.columns if c.heading.key == "horizon"), None)
    thick, blank = roles.get("thickness"), [""] * len(table.rows)
    faults = Faults(table.name)
    cells = {"position": placement.column.cells, "thickness": thick.cells if thick else blank}
    positions, thickness = table.numbers(cells, faults).values()
    faults.add_where(table.rows, map(is_missing, cells["position"]), "no position; fill it in")
    faults.add_where(table.rows, thickness < 0, "the thickness must be at least 0")
    faults.raise_any()
    thickness = np.nan_to_num(thickness) * (length_factor(table, thick, placement) if thick else 1)
    if unit and placement.unit not in (None, unit):
        if unit not in METRES_PER_UNIT:
            raise table.error(f"{placement.column} cannot be converted to {unit}")
        positions, thickness = convert_lengths([positions, thickness], str(placement.unit), unit)
    ids = [
        f"{position:g}" if is_missing(cell) else as_text(cell)
        for cell, position in zip(name.cells if name else blank, positions, strict=True)
    ]
    return pd.DataFrame({"id": ids, "depth": positions, "thickness": thickness})


def _holds_horizons(table: Table) -> bool:
    headings = [column.heading for column in table.columns]
    named = any(role_of(heading) == "id" or heading.key == "horizon" for heading in headings)
    return named and any(map(position_kind, headings)) and not holds_dates(table)
