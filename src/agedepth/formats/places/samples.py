"""Reading the user's own table of samples or proxies, to be put on the time axis."""

import re
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from agedepth.formats.dates.reader import holds_dates
from agedepth.formats.tables.cells import as_text, is_missing, range_ends
from agedepth.formats.tables.faults import Faults, listing
from agedepth.formats.tables.headings import Heading
from agedepth.formats.tables.names import role_of
from agedepth.formats.tables.positions import (
    Placement,
    PositionOptions,
    find_positions,
    length_factor,
    position_kind,
)
from agedepth.formats.tables.table import Column, Source, Table, Wanted, read_table
from agedepth.units import METRES_PER_UNIT, Floats, convert_lengths

_EXTENTS = ("top", "bottom", "thickness")
_CODE = re.compile(r"0\d+|\d{16,}")  # what would not survive being read as a number


@dataclass(frozen=True, eq=False)
class Samples:
    """A table whose rows are placed in the section.

    Attributes:
        table: As read.
        positions: The middle of each sample, in the unit of the dates; NaN if it has none.
        thickness: The full thickness of each; 0 if the table gives none.
        placing: The columns that these came from.
        stated_unit: The unit in which the table gives them, if it says.
    """

    table: Table
    positions: Floats
    thickness: Floats
    placing: tuple[Column, ...]
    stated_unit: str | None

    def values(self, choice: str | int | None, option: str = "column") -> tuple[str, Floats]:
        """The heading and numbers of a column. With no choice, the table must have only one."""
        if choice is not None:
            column = self.table.column(str(choice), option)
        else:
            others = [c for c in self.table.columns if c not in self.placing]
            numeric = [c for c in others if not c.is_empty and self._numbers(c) is not None]
            if len(numeric) != 1:
                among = f" among {listing(numeric)}" if numeric else "; it has none with numbers"
                raise self.table.error(f"name the {option} to use{among}")
            (column,) = numeric
        faults = Faults(self.table.name)
        numbers = self._parse(column, faults)
        faults.raise_any()
        return column.heading.text or str(column), numbers

    def to_frame(self, as_typed: bool = False) -> pd.DataFrame:
        """Every column under its own heading: as numbers if all its cells are, and else as text.

        Args:
            as_typed: Keep each cell's text, but for a decimal comma, which becomes a point.
        """
        columns = []
        for column in self.table.columns:
            text = pd.Series([as_text(cell) for cell in column.cells], dtype=object)
            commas = any("," in cell for cell in text)
            numbers = self._numbers(column) if commas or not as_typed else None
            if numbers is not None:
                whole = np.isfinite(numbers).all() and (numbers == numbers.round()).all()
                fits = whole and np.abs(numbers).max() < 2**53
                text = pd.Series(numbers.astype(int) if fits else numbers)
            text = text.astype(object) if as_typed else text.infer_objects()
            columns.append(text.rename(column.heading.text or f"column_{column.number}"))
        return pd.concat(columns, axis=1)

    def _numbers(self, column: Column) -> Floats | None:
        if role_of(column.heading) in ("id", "core"):
            return None
        if any(isinstance(cell, str) and _CODE.fullmatch(cell) for cell in column.cells):
            return None
        numbers = self._parse(column, Faults(self.table.name))
        blank = np.array([is_missing(cell) for cell in column.cells])
        return numbers if (np.isnan(numbers) == blank).all() else None

    def _parse(self, column: Column, faults: Faults) -> Floats:
        # The positions go along, since they can settle what a comma means.
        cells = {str(one): range_ends(one.cells)[0] for one in self.placing}
        return self.table.numbers({**cells, str(column): column.cells}, faults)[str(column)]


def read_samples(source: Source, unit: str | None, axis: str, **options: Any) -> Samples:
    """Read a table that has a depth, perhaps with a thickness, or else slices.

    A slice is written as 10-12, or in columns for its top and bottom.

    Args:
        source: A file or a DataFrame.
        unit: The unit of the dates' depths. Positions whose heading names another are converted.
        axis: Whether the dates are placed by "depth" or by "height".
        **options: Those of `PositionOptions`.
    """
    checked = PositionOptions(**options)
    wanted = Wanted("samples", _holds_samples)
    table = read_table(source, _places, decimal=checked.decimal, sheet=checked.sheet, wanted=wanted)
    extents = _extent_columns(table, checked)
    placement = _placement(table, checked, extents)
    if placement.axis == "height" != axis:
        raise table.error("it gives heights, but the dates are placed by depth; use one scale")
    if placement.axis == "depth" != axis and checked.axis:
        raise table.error("it gives depths, but the dates are placed by height; use one scale")

    faults = Faults(table.name)
    columns = {"position": placement.column, **extents}
    cells = {role: column.cells for role, column in columns.items()}
    cells["position"], cells["its end"] = range_ends(placement.column.cells)
    lengths = table.numbers(cells, faults)
    for role, column in extents.items():
        lengths[role] = lengths[role] * length_factor(table, column, placement)
    positions, thickness = lengths["position"], lengths.get("thickness", np.zeros(len(table.rows)))
    sliced = np.isfinite(reach := lengths["its end"] - positions)
    positions = np.where(sliced, positions + reach / 2, positions)
    thickness = np.where(sliced, np.abs(reach), thickness)
    if "top" in extents:
        middle, extent = (
            (lengths["top"] + lengths["bottom"]) / 2,
            lengths["bottom"] - lengths["top"],
        )
        if placement.column is extents["top"]:
            positions = middle
        elif checked.position_column is None:
            outside = np.abs(positions - middle) > (0.5 + 1e-6) * np.abs(extent) + 1e-9
            faults.add_where(
                table.rows, outside, "the depth is outside its slice; choose with position_column"
            )
        thickness = np.abs(extent)
    faults.add_where(table.rows, thickness < 0, "the thickness must be at least 0")
    faults.raise_any()
    if np.isnan(positions).all():
        raise table.error(f"{placement.column} has no numbers")
    if unit and placement.unit not in (None, unit):
        if unit not in METRES_PER_UNIT:
            raise table.error(f"{placement.column} cannot be converted to {unit}")
        positions, thickness = convert_lengths([positions, thickness], str(placement.unit), unit)
    placing = tuple(columns.values())
    return Samples(table, positions, np.nan_to_num(thickness), placing, placement.unit)


def _places(heading: Heading) -> bool:
    return bool(position_kind(heading)) or role_of(heading) in (*_EXTENTS, "id")


def _holds_samples(table: Table) -> bool:
    headings = [column.heading for column in table.columns]
    placed = any(position_kind(heading) or role_of(heading) == "top" for heading in headings)
    return placed and not holds_dates(table)


def _extent_columns(table: Table, options: PositionOptions) -> dict[str, Column]:
    """The thickness; and the top and bottom, if there are both and the user has chosen neither."""
    chosen = options.position_column and table.column(options.position_column, "position_column")
    found: dict[str, Column] = {}
    for role in _EXTENTS:
        columns = [column for column in table.columns if role_of(column.heading) == role]
        columns = [one for one in columns if not one.heading.age_unit and one is not chosen]
        if len(columns) > 1:
            raise table.error(
                f"the {role} could be in any of {listing(columns)}; rename the others"
            )
        found |= {role: columns[0]} if columns else {}
    if "top" in found and "bottom" in found:
        return found
    return {role: column for role, column in found.items() if role == "thickness"}


def _placement(table: Table, options: PositionOptions, extents: dict[str, Column]) -> Placement:
    ends = [extents[role] for role in ("top", "bottom") if role in extents]
    rest = replace(table, columns=[column for column in table.columns if column not in ends])
    bare = table.columns[0] if len(table.columns) == 1 and not table.has_header else None
    return find_positions(rest, options, ends[0] if ends else bare)
