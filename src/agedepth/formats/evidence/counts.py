"""Reading counted intervals, or a floating series of counts."""

import re
from typing import Any, Literal

import numpy as np
from pydantic import Field, PositiveFloat

from agedepth.evidence.counts import Counts
from agedepth.formats.tables.faults import Faults, listing
from agedepth.formats.tables.headings import Heading
from agedepth.formats.tables.positions import (
    PositionOptions,
    find_positions,
    named_column,
    position_kind,
)
from agedepth.formats.tables.table import Column, Source, Table, Wanted, read_table
from agedepth.units import YEARS_PER_UNIT, AgeUnit, Floats

MOST_IN_A_SERIES = 60

_LAYERS = "(varves?|layers?|cycles?)"
_NAMES = {
    "top": "(depth|height)?(top|upper|from)(depth|height)?",
    "base": "(depth|height)?(base|bottom|lower|to)(depth|height)?",
    "count": f"duration|{_LAYERS}?(counts?|number)|{_LAYERS}",
    "error": f"(duration|count(ing)?|{_LAYERS})?(error|err|sd|sigma|uncertainty)(percent)?",
}


class CountOptions(PositionOptions):
    """What a table of counts does not say."""

    age_unit: AgeUnit | None = Field(None, description="Unit of the counts, if not the dates'.")
    sigma: Literal[1, 2] | None = Field(None, description="Whether the errors are 1 or 2 sigma.")
    period: PositiveFloat | None = Field(None, description="The time that one counted cycle takes.")


def read_counts(source: Source, **options: Any) -> Counts:
    """Read durations between depths, such as counted varves or cycles.

    Args:
        source: A file or a DataFrame. Intervals have the columns `top`, `base`, `duration` and
            `error`. A floating series has `depth`, and the `count` and `error` from its first row
            to each; the errors of its steps are independent, so their squares add up.
        **options: `depth_unit`, `age_unit`, `sigma`, `period`, `position_column`, `sheet` or
            `decimal`. A `duration` or `period` is in the unit of the dates unless one is stated.
            What is counted without a `period` is years.

    Raises:
        InputError: If the table is faulty or could be read in two ways.
    """
    checked = CountOptions(**options)
    wanted = Wanted("counts", _has_counts)
    table = read_table(
        source, _is_known, decimal=checked.decimal, sheet=checked.sheet, wanted=wanted
    )
    found = {name: named_column(table, pattern, name) for name, pattern in _NAMES.items()}
    top, base, count, error = found.values()
    if count is None or error is None or (top is None) != (base is None):
        raise table.error(
            "counts need the columns top, base, duration and error; or, for a series, depth, count "
            f"and error. It has {listing(table.columns)}"
        )
    if top and base:
        columns, headed = [top, base, count, error], top.heading.length_unit
        unit = table.agreed("depth_unit", checked.depth_unit, top, headed)
        unit = table.agreed("depth_unit", unit, base, base.heading.length_unit)
    else:
        placement = find_positions(table, checked)
        columns, unit = [placement.column, count, error], placement.unit
    faults = Faults(table.name)
    values = np.array(list(table.numbers({str(c): c.cells for c in columns}, faults).values()))
    faults.raise_any()
    faults.add_where(table.rows, np.isnan(values).any(axis=0), "a cell is empty; fill it in")
    faults.raise_any()
    age_unit = _age_unit(table, count, checked)
    values[-2] *= checked.period or 1
    values[-1] *= _error_factor(table, error, values[-2], age_unit, checked)
    if top:
        faults.add_where(table.rows, values[0] == values[1], "the top and base must differ")
        wrong = values[2:].min(axis=0) <= 0
        faults.add_where(table.rows, wrong, "the duration and its error must be above 0")
        what = f"{len(table.rows)} interval(s) with independent errors"
    else:
        values = _steps(table, values, faults)
        what = f"a floating series of {len(table.rows)} levels, as {values.shape[1]} steps"
    faults.raise_any()
    note = f"Counts: {what}; {values[2].sum():g} {age_unit or 'in the unit of the dates'} in all."
    heights = checked.axis == "height" or "height" in columns[0].heading.key
    notes = (*table.notes, note)
    return Counts(values[0], values[1], values[2], values[3], unit, age_unit, notes, heights)


def _is_known(heading: Heading) -> bool:
    return bool(position_kind(heading) or re.fullmatch("|".join(_NAMES.values()), heading.key))


def _has_counts(table: Table) -> bool:
    return any(re.fullmatch(_NAMES["count"], column.heading.key) for column in table.columns)


def _age_unit(table: Table, count: Column, options: CountOptions) -> AgeUnit | None:
    key, headed = count.heading.key, count.heading.age_unit
    if count.heading.scale not in (None, "calendar"):
        raise table.error(f"{count} must be in calendar time")
    if options.period and headed:
        raise table.error(f"{count} is already a time; leave out period")
    stated: AgeUnit | None = table.agreed("age_unit", options.age_unit, count, headed)
    if key.startswith("cycle") and not (options.period or headed):
        raise table.error(
            f"{count} counts cycles; give the time that one takes, as in period=0.405"
        )
    return stated or (None if options.period or key == "duration" else "yr")


def _error_factor(
    table: Table, error: Column, durations: Floats, age_unit: AgeUnit | None, options: CountOptions
) -> Floats | float:
    """What turns errors into 1 sigma, in the unit of the durations."""
    sigma = table.agreed("sigma", options.sigma, error, error.heading.sigma) or 1
    if "percent" in error.heading.key + "".join(error.heading.remarks):
        return abs(durations) / 100 / sigma
    own: AgeUnit | None = error.heading.age_unit
    if own and not age_unit:
        raise table.error(f"{error} is in {own}, but the counts have no unit; give age_unit")
    factor = YEARS_PER_UNIT[own] / YEARS_PER_UNIT[age_unit] if own and age_unit else options.period
    return (factor or 1) / sigma


def _steps(table: Table, series: Floats, faults: Faults) -> Floats:
    """The intervals of a series. Joining steps is exact for the levels that are kept."""
    order = np.argsort(series[1], kind="stable")
    (depth, count, error), rows = series[:, order], [table.rows[index] for index in order[1:]]
    onwards = np.diff(depth) * np.sign(depth[-1] - depth[0])
    wrong = (np.diff(count) <= 0) | (onwards <= 0)
    faults.add_where(
        rows, wrong, "the count runs on from the first row, so it must grow with depth"
    )
    faults.add_where(rows, np.diff(error) < 0, "the error runs on too, so it cannot shrink")
    faults.raise_any()
    # An error that was rounded stays the same for some rows. A step ends where it has grown.
    grown = np.flatnonzero(np.diff(error, prepend=-np.inf))
    if len(grown) < 2 or error[0] < 0:
        raise table.error(
            "the error of a series must grow along it, since it is that of the count from the "
            "first row. For one duration with its error, give top, base, duration and error"
        )
    grown[-1] = len(error) - 1
    some = np.linspace(0, len(grown) - 1, MOST_IN_A_SERIES + 1).round().astype(int)
    kept = grown[np.unique(some)]
    errors = np.sqrt(np.diff(error[kept] ** 2))
    return np.array([depth[kept[:-1]], depth[kept[1:]], np.diff(count[kept]), errors])
