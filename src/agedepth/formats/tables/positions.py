"""The column that places the rows of a record, a table of layers or a list of horizons."""

import re
from typing import Any, Literal, NamedTuple

from pydantic import ConfigDict, Field, field_validator

from agedepth.formats.tables.cells import DecimalMark
from agedepth.formats.tables.faults import listing
from agedepth.formats.tables.headings import Heading, parse_heading
from agedepth.formats.tables.names import role_of
from agedepth.formats.tables.table import Column, Table
from agedepth.settings import Settings
from agedepth.units import METRES_PER_UNIT

Axis = Literal["depth", "height"]


class PositionOptions(Settings):
    """What a table does not say of its positions."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    position_column: str | None = Field(None, description="Heading or number of the positions.")
    depth_unit: str | None = Field(None, description="Unit of the positions, such as cm or m.")
    axis: Axis | None = Field(None, description="Whether positions are depths or heights.")
    sheet: str | None = Field(None, description="Name or number of a workbook's sheet.")
    decimal: DecimalMark | None = Field(
        None, description="Decimal mark, for numbers such as 1,234 that read both ways."
    )

    @field_validator("depth_unit")
    @classmethod
    def _known_unit(cls, unit: Any) -> Any:
        if unit is not None and parse_heading(unit).length_unit is None:
            raise ValueError(f"depth_unit is one of {', '.join(METRES_PER_UNIT)}, not {unit!r}")
        return unit and parse_heading(unit).length_unit


class Placement(NamedTuple):
    """The column of positions, with its unit and direction if anything states them."""

    column: Column
    unit: str | None
    axis: Axis | None


def position_kind(heading: Heading) -> str | None:
    """ "position", "depth", "height" or None, also for headings such as "Depth CCSF-A (mcd)"."""
    role = role_of(heading)
    if role is None and (found := re.match("depth|height", heading.key)):
        return found[0]
    return role if role in ("position", "depth", "height") else None


def find_positions(
    table: Table, options: PositionOptions, usual: Column | None = None
) -> Placement:
    """Choose the column. As in astroBayes, `position` is taken before any depth or height.

    Args:
        table: The table.
        options: The user's choices.
        usual: The column to take if no heading tells.
    """
    if options.position_column is not None:
        column = table.column(options.position_column, "position_column")
    else:
        found = [c for c in table.columns if position_kind(c.heading) == "position"]
        found = found or [c for c in table.columns if position_kind(c.heading)]
        if len(found) > 1:
            raise table.error(
                f"the positions could be in any of {listing(found)}; choose with position_column"
            )
        if not (found := found or ([usual] if usual else [])):
            raise table.error(
                f"none of {listing(table.columns)} is a position; head one column 'position', "
                "'depth' or 'height', or give position_column"
            )
        column = found[0]
    if column.heading.age_unit or role_of(column.heading) == "age":
        raise table.error(f"{column} holds ages, but depths or heights are needed")
    kind = position_kind(column.heading)
    # A column headed "depth" may hold heights, as it may in a table of dates.
    axis = table.agreed("axis", options.axis, column, "height" if kind == "height" else None)
    unit = table.agreed("depth_unit", options.depth_unit, column, column.heading.length_unit)
    return Placement(column, unit, axis or ("depth" if kind == "depth" else None))


def named_column(table: Table, pattern: str, what: str) -> Column | None:
    """The one column whose heading, without its units, fits a pattern."""
    found = [column for column in table.columns if re.fullmatch(pattern, column.heading.key)]
    if len(found) > 1:
        raise table.error(f"the {what} could be in any of {listing(found)}; keep one")
    return found[0] if found else None


def length_factor(table: Table, column: Column, placement: Placement) -> float:
    """What turns a column of lengths, such as thicknesses, into the unit of the positions."""
    own = column.heading.length_unit
    if own is None or own == placement.unit:
        return 1.0
    if placement.unit is None:
        raise table.error(f"{column} is in {own}, but {placement.column} has no unit; give one")
    return METRES_PER_UNIT[own] / METRES_PER_UNIT[placement.unit]
