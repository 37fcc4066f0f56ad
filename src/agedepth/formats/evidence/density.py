"""Reading one level's age as a tabulated density."""

import re
from typing import Any

import numpy as np
from pydantic import ConfigDict, Field, NonNegativeFloat

from agedepth.errors import InputError
from agedepth.evidence.additions import MOST_TABULATED, Level
from agedepth.formats.tables.cells import DecimalMark
from agedepth.formats.tables.faults import Faults, listing
from agedepth.formats.tables.headings import Heading
from agedepth.formats.tables.names import role_of
from agedepth.formats.tables.table import Source, Table, Wanted, read_table
from agedepth.settings import Settings
from agedepth.units import AgeUnit, Calendar, Floats, in_calendar

_DENSITY = re.compile(r"(prob(ability)?)?dens(ity)?|prob(ability)?|likelihood|pdf|p")
_NO_DENSITY = re.compile("cum|cdf|log")
_FEWEST_FOR_A_GRID = 10


class DensityOptions(Settings):
    """Where the level is, and what its table does not say."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    depth: float
    id: str | None = None
    depth_error: NonNegativeFloat = 0.0
    outlier_prior: float | None = Field(None, ge=0, lt=1)
    age_unit: AgeUnit | None = Field(None, description="Unit of the ages, if not the dates'.")
    calendar: Calendar | None = Field(None, description="Calendar of the ages.")
    sheet: str | None = Field(None, description="Name or number of a workbook's sheet.")
    decimal: DecimalMark | None = Field(
        None, description="Decimal mark, for numbers such as 1,234 that read both ways."
    )


def read_density(source: Source, **options: Any) -> Level:
    """Read a level whose calendar age is a table, such as the result of another model.

    Args:
        source: A file or a DataFrame with the columns `age` and `density`, on any scale.
        **options: `depth`, which is needed; `id`, `depth_error` and `outlier_prior`, as for
            `Level`; and `age_unit`, `calendar`, `sheet` or `decimal`.

    Raises:
        InputError: If the table is faulty or could be read in two ways.
    """
    checked = DensityOptions(**options)
    table = read_table(
        source,
        lambda heading: _role(heading) is not None,
        decimal=checked.decimal,
        max_rows=MOST_TABULATED,
        sheet=checked.sheet,
        wanted=Wanted("density", _suits),
    )
    if not _suits(table):
        raise table.error(
            f"a density needs one column age and one column density, but it has "
            f"{listing(table.columns)}; head the ages 'cal BP' or 'year CE' as they are counted"
        )
    columns = {role: column for column in table.columns if (role := _role(column.heading))}
    faults, column = Faults(table.name), columns["age"]
    ages, density = table.numbers(
        {r: columns[r].cells for r in ("age", "density")}, faults
    ).values()
    faults.raise_any()
    faults.add_where(table.rows, np.isnan(ages + density), "a cell is empty; fill it in")
    faults.add_where(table.rows, density < 0, "the density is negative")
    faults.raise_any()
    _refuse_missing_rows(table, ages, density)
    if column.heading.scale not in (None, "calendar"):
        raise table.error(f"{column} must hold calendar ages: BP, CE or b2k")
    unit = table.agreed("age_unit", checked.age_unit, column, column.heading.age_unit)
    calendar = table.agreed("calendar", checked.calendar, column, column.heading.calendar)
    if calendar == "ce":
        # A BC/AD count has no year 0.
        ages = in_calendar(ages + ("bc" in column.heading.text.lower()) * (ages < 0), "ce")
    elif calendar == "b2k":
        ages = ages - in_calendar(0.0, "b2k", unit or "yr")
    elif not (calendar or column.heading.key) and unit in (None, "yr"):
        raise table.error(f"{column} could count either way; head it 'cal BP' or 'year CE'")
    placed = checked.model_dump(include={"depth", "id", "depth_error", "outlier_prior"})
    try:
        unit = unit or ("yr" if calendar else None)
        return Level(**placed, ages=ages.tolist(), density=density.tolist(), age_unit=unit)
    except InputError as error:
        raise table.error(str(error).removeprefix("Level: ")) from None


def _refuse_missing_rows(table: Table, ages: Floats, density: Floats) -> None:
    """Programs leave out the improbable rows of an even grid, which a straight line would fill."""
    if len(ages) < _FEWEST_FOR_A_GRID:
        return
    order = np.argsort(ages)
    ages, steps = ages[order], np.diff(ages[order])
    areas, usual = steps * (density[order][1:] + density[order][:-1]), np.median(steps)
    skipped = areas * (steps > 5 * usual)
    if np.isclose(steps, usual, 0.01).mean() > 0.8 and skipped.sum() > 0.02 * areas.sum():
        first = skipped.argmax()
        raise table.error(
            f"its even steps skip from {ages[first]:g} to {ages[first + 1]:g}; add rows between "
            "them, with a density of 0 if those ages are ruled out"
        )


def _role(heading: Heading) -> str | None:
    if _DENSITY.fullmatch(heading.key) and not _NO_DENSITY.search(" ".join(heading.remarks)):
        return "density"
    return "age" if role_of(heading) == "age" else None


def _suits(table: Table) -> bool:
    roles = [_role(column.heading) for column in table.columns]
    return roles.count("age") == roles.count("density") == 1
