"""Where the dated samples lie: their middles and thicknesses, on a depth or height axis."""

from dataclasses import dataclass
from typing import Literal

import numpy as np

from agedepth.formats.dates.columns import Layout
from agedepth.formats.dates.options import DateOptions
from agedepth.formats.tables.faults import Faults
from agedepth.formats.tables.names import role_of
from agedepth.formats.tables.table import Table
from agedepth.units import METRES_PER_UNIT, Floats


@dataclass(frozen=True)
class Levels:
    """The middle and the full thickness of each sample, in `unit`."""

    middle: Floats
    thickness: Floats
    unit: str | None
    axis: Literal["depth", "height"]


def read_levels(
    table: Table, layout: Layout, numbers: dict[str, Floats], options: DateOptions, faults: Faults
) -> Levels:
    """Place the samples, from a depth and a thickness or from the top and bottom of a slice."""
    main = layout.roles.get("depth") or layout.roles["top"]
    unit = table.agreed("depth_unit", options.depth_unit, main, main.heading.length_unit)
    named_height = role_of(main.heading) == "height"
    axis = table.agreed("axis", options.axis, main, "height" if named_height else None)
    if axis is None:
        axis = "height" if layout.convention == "modifiedBChron" else "depth"

    lengths = {}
    for role in ("depth", "top", "bottom", "thickness"):
        column = layout.roles.get(role, main)
        own = column.heading.length_unit or unit
        if own != unit and unit not in METRES_PER_UNIT:
            raise table.error(
                f"{column} is in {own}, but {main} has no known unit; give depth_unit"
            )
        factor = METRES_PER_UNIT[own] / METRES_PER_UNIT[unit] if own and unit and own != unit else 1
        lengths[role] = numbers[role] * factor
    depth, top, bottom, thickness = lengths.values()
    if layout.convention == "modifiedBChron":
        thickness = 2 * thickness

    down = 1 if axis == "depth" else -1
    extent = down * (bottom - top)
    slack = 1e-6 * abs(extent) + 1e-9
    for fault, where in {
        "the slice's top is below its bottom; for heights give axis='height'": extent < 0,
        "the depth is outside its slice; choose with depth_column": (
            abs(depth - (top + bottom) / 2) > abs(extent) / 2 + slack
        ),
        "the thickness is not the slice's; put one of them in ignore_columns": (
            abs(thickness - abs(extent)) > 0.01 * abs(extent) + slack
        ),
    }.items():
        faults.add_where(table.rows, where, fault)
    thickness = np.nan_to_num(np.where(np.isnan(extent), thickness, extent))
    middle = np.where(np.isnan(depth), top + down * thickness / 2, depth)
    if layout.convention == "astroBayes":
        unit = unit or "m"
    return Levels(middle, thickness, unit, axis)


def check_direction(
    table: Table, layout: Layout, levels: Levels, ages: Floats, options: DateOptions
) -> None:
    """Refuse a column headed `position` that runs against the direction its layout implies."""
    column = layout.roles.get("depth")
    if options.axis or column is None or role_of(column.heading) != "position":
        return
    if np.ptp(ages) == 0 or np.ptp(levels.middle) == 0:
        return
    down = 1 if levels.axis == "depth" else -1
    if down * np.corrcoef(levels.middle, ages)[0, 1] < -0.8:
        raise table.error(
            f"{column} was taken as {levels.axis}, but then the ages get younger downwards; "
            "say which it is with axis='depth' or axis='height'"
        )
