"""Reading a table of true ages, such as a varve count."""

import re
from pathlib import Path
from typing import Any

import numpy as np

from agedepth.formats.tables.cells import is_missing
from agedepth.formats.tables.faults import Faults, listing
from agedepth.formats.tables.headings import Heading
from agedepth.formats.tables.names import role_of
from agedepth.formats.tables.positions import PositionOptions, find_positions, position_kind
from agedepth.formats.tables.table import Column, Source, Table, read_table
from agedepth.units import AgeUnit, Calendar, Floats, age_label, in_calendar
from agedepth.validation.truths import Truth

_COUNTED = re.compile(r"(true|varves?|counted)(ages?)?|age(true|varves?)")
_BEFORE_COMMON_ERA = re.compile(r"(ages?|dates?)?bce?")


class TruthOptions(PositionOptions):
    """What a table of true ages does not say.

    Attributes:
        age_column: The heading or number of the ages.
        age_unit: "yr" (the default), "ka" or "Ma".
        calendar: "bp" (the default), "ce" or "b2k".
    """

    age_column: str | None = None
    age_unit: AgeUnit | None = None
    calendar: Calendar | None = None


def read_truth(source: Source, **options: Any) -> Truth:
    """Read true calendar ages by depth. A depth given twice, with two ages, is a hiatus.

    Args:
        source: A text file or a DataFrame with a depth or height, and an age, in each row.
        **options: As listed by `TruthOptions`, such as `age_unit="ka"`.

    Raises:
        InputError: If the table is faulty, or its ages reverse.
    """
    checked = TruthOptions(**options)
    table = read_table(
        source, lambda heading: _is_age(heading) or bool(position_kind(heading)),
        decimal=checked.decimal,
    )  # fmt: skip
    placement, column = find_positions(table, checked), _age_column(table, checked)
    faults, cells = Faults(table.name), {"depth": placement.column.cells, "age": column.cells}
    for what, own in cells.items():
        faults.add_where(
            table.rows, map(is_missing, own), f"no {what}; fill it in or delete the row"
        )
    depth, age = table.numbers(cells, faults).values()
    faults.raise_any()
    age, unit, label = _before_present(table, column, age, checked)
    upwards = placement.axis == "height"
    depth = depth.max() - depth if upwards else depth
    order = np.lexsort([age, depth])
    depth, age = depth[order], age[order]
    if age[-1] < age[0]:
        raise table.error(
            "its ages get younger downwards; give axis='height' if the positions are heights, or "
            "calendar='ce' if the ages are years CE"
        )
    faults.add_where(
        [table.rows[row] for row in order[1:]],
        np.diff(age) < 0,
        "younger than the level above; true ages cannot reverse, so correct or delete one of them",
    )
    faults.raise_any()

    name = Path(table.name).stem.removeprefix("the ")
    gaps = Truth(depth, age, name).hiatuses
    found = [
        f"{len(depth):,} true ages from {column}, read as {label}",
        f"{'heights' if upwards else 'depths'} from {placement.column}"
        + ", turned into depths below the top" * upwards,
        f"hiatuses at {listing(map('{:g}'.format, gaps), 5)}" if gaps.size else "no hiatus",
    ]
    notes = (f"{table.name}: {'; '.join(found)}.", *table.notes)
    return Truth(depth, age, name, unit, placement.unit, notes)


def _is_age(heading: Heading) -> bool:
    named = _COUNTED.fullmatch(heading.key) or _BEFORE_COMMON_ERA.fullmatch(heading.key)
    return role_of(heading) == "age" or bool(named)


def _age_column(table: Table, options: TruthOptions) -> Column:
    if options.age_column is not None:
        found = [table.column(options.age_column, "age_column")]
    else:
        found = [column for column in table.columns if _is_age(column.heading)]
    if len(found) != 1:
        doubt = f"any of {listing(found)}" if found else f"none of {listing(table.columns)}"
        raise table.error(f"the ages are in {doubt}; head just one 'age', or give age_column")
    if found[0].heading.scale not in (None, "calendar"):
        raise table.error(f"{found[0]} holds radiocarbon dates, but true calendar ages are needed")
    if options.age_column is None and any(role_of(c.heading) == "error" for c in table.columns):
        raise table.error(
            "it has errors, so it may be a table of dates; if its ages are true calendar ages, "
            "name them with age_column"
        )
    return found[0]


def _before_present(
    table: Table, column: Column, ages: Floats, options: TruthOptions
) -> tuple[Floats, AgeUnit, str]:
    """The ages before 1950, their unit, and how they were read."""
    heading = column.heading
    if any(map(_BEFORE_COMMON_ERA.fullmatch, [heading.key, *heading.remarks])):
        raise table.error(f"{column} counts years BCE; write them as negative years CE")
    if heading.remarks and options.age_unit is None:
        raise table.error(f"the unit of {column} is not known; give age_unit='yr', 'ka' or 'Ma'")
    unit: AgeUnit = table.agreed("age_unit", options.age_unit, column, heading.age_unit) or "yr"
    stated = table.agreed("calendar", options.calendar, column, heading.calendar)
    calendar: Calendar = stated or "bp"
    if calendar != "ce":
        return ages - in_calendar(0.0, calendar, unit), unit, age_label(calendar, unit)
    if unit != "yr":
        raise table.error(f"years CE cannot be in {unit}; give ages before present")
    skips_year_zero = "bc" in heading.text.lower()
    return in_calendar(ages + (skips_year_zero & (ages < 0)), "ce"), unit, "years CE"
