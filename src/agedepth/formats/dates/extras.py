"""The columns of limits, asymmetric errors, uncertain depths, and errors that dates share."""

import json
import re
from typing import Any

import numpy as np
import pandas as pd

from agedepth.evidence.dates import CALENDAR
from agedepth.evidence.shapes import TwoPiece
from agedepth.formats.dates.ages import Ages
from agedepth.formats.dates.columns import Layout
from agedepth.formats.dates.levels import Levels
from agedepth.formats.dates.numbers import SIGNS, age_columns_by_row
from agedepth.formats.dates.options import DateOptions
from agedepth.formats.tables.cells import Cell, as_flag, as_text, is_missing
from agedepth.formats.tables.faults import Faults, listing, quoted
from agedepth.formats.tables.names import SYSTEMATIC, error_sign
from agedepth.formats.tables.positions import Placement, length_factor
from agedepth.formats.tables.table import Column, Table
from agedepth.units import YEARS_PER_UNIT, AgeUnit, Floats

_SIDES = {
    1: r"older( ?than)?|min(imum)?( ?age)?|infinite|>",
    -1: r"younger( ?than)?|max(imum)?( ?age)?|<",
}
_NOTED = {
    "limit": "only a minimum or maximum age",
    "analyses": "asymmetric errors",
    "depth_error": "an uncertain depth",
    "reservoir_group": "a shared reservoir offset",
    "systematic": "systematic errors",
}
_SHARES = re.compile("percent|permil|ppm|relative")
_NOT_OF_THE_NAME = re.compile("systematic|errors?|uncertainty|percent|(err|sd|unc)$")


def read_sides(table: Table, layout: Layout, ages: Ages, faults: Faults) -> Floats:
    """1 where a level is older than its age, -1 where it is younger, and otherwise 0."""
    written = [as_text(pair[0].cells[i])[:1] for i, pair in enumerate(age_columns_by_row(layout))]
    sides = np.array([SIGNS.get(sign, 0) for sign in written]) * np.where(
        ages.counts_forward, -1, 1
    )
    if column := layout.roles.get("limit"):
        for i, cell in enumerate(column.cells):
            side = _side(cell, column)
            if side is None:
                faults.add(table.rows[i], f"{column} is {quoted(cell)}; write older or younger")
            elif side * sides[i] < 0:
                faults.add(table.rows[i], f"{column} contradicts the sign before the age")
            else:
                sides[i] = side or sides[i]
    return sides


def _side(cell: Cell, column: Column) -> int | None:
    flag = as_flag(cell)
    if flag is False or (flag and column.heading.key != "limit"):
        return int(flag)
    text = as_text(cell).lower().replace("_", " ")
    return next((side for side, words in _SIDES.items() if re.fullmatch(words, text)), None)


def with_extras(
    frame: pd.DataFrame,
    table: Table,
    layout: Layout,
    numbers: dict[str, Floats],
    levels: Levels,
    ages: Ages,
    unit: AgeUnit,
    options: DateOptions,
    notes: list[str],
) -> pd.DataFrame:
    """The dates with these further columns. `frame` has a row for each row of `table`."""
    faults, roles = Faults(table.name), layout.roles
    found: dict[str, Any] = {}
    for role in {"depth_error", "reservoir_drift", "reservoir_length"} & set(roles):
        _refuse_shares(table, roles[role])
    for role in {"depth_error", "reservoir_length"} & set(roles):
        placement = Placement(roles.get("depth") or roles["top"], levels.unit, levels.axis)
        factor = length_factor(table, roles[role], placement) / (roles[role].heading.sigma or 1)
        found[role] = np.nan_to_num(numbers[role]) * factor
    if column := roles.get("reservoir_drift"):
        found["reservoir_drift"] = np.nan_to_num(numbers["reservoir_drift"]) * _scale(column, unit)
    groups = _texts(roles.get("reservoir_group"), len(frame))
    found["reservoir_group"] = groups
    for role in {"reservoir_drift", "reservoir_length"} & set(found):
        alone = (found[role] > 0) & (np.array(groups) == "")
        faults.add_where(table.rows, alone, f"{role} needs a reservoir_group")
    found["systematic"] = _systematic(frame, table, layout, unit, options, faults)
    frame = _with_asymmetry(frame.assign(**found), table, layout, numbers, ages, faults)
    faults.raise_any()
    counts = {words: frame[n].astype(bool).sum() for n, words in _NOTED.items() if n in frame}
    if said := [f"{count} with {words}" for words, count in counts.items() if count]:
        notes.append(f"Among the dates: {listing(said)}.")
    return frame


def _refuse_shares(table: Table, column: Column) -> None:
    heading = column.heading
    if "‰" in heading.text or _SHARES.search(heading.key + "".join(heading.remarks)):
        raise table.error(f"{column} is a share; give it as an amount, in the unit of its values")


def _texts(column: Column | None, count: int) -> list[str]:
    return ["" if is_missing(c) else as_text(c) for c in column.cells] if column else [""] * count


def _scale(column: Column, unit: AgeUnit, sigma: int | None = None) -> float:
    """What turns a column of errors into 1 sigma, in the unit of the ages."""
    own = YEARS_PER_UNIT[column.heading.age_unit or unit] / YEARS_PER_UNIT[unit]
    return own / (column.heading.sigma or sigma or 1)


def _systematic(
    frame: pd.DataFrame,
    table: Table,
    layout: Layout,
    unit: AgeUnit,
    options: DateOptions,
    faults: Faults,
) -> list[str]:
    errors: list[dict[str, float]] = [{} for _ in table.rows]
    groups = _texts(layout.roles.get("systematic_group"), len(frame))
    columns = [column for role, column in layout.roles.items() if role.startswith(SYSTEMATIC)]
    random = layout.ages[0][1] or layout.ages[0][0]
    for column in columns:
        values = table.numbers({str(column): column.cells}, faults)[str(column)]
        faults.add_where(table.rows, values < 0, f"{column} is negative")
        sigma = column.heading.sigma or options.sigma
        words = column.heading.key + "".join(column.heading.remarks)
        if (random.heading.sigma or 1) != 1 and sigma is None:
            raise table.error(f"{column} could be 1 or 2 sigma, like {random}; say which in it")
        if "percent" in words:
            values = values * abs(frame["age"].to_numpy()) / 100 / (sigma or 1)
        else:
            _refuse_shares(table, column)
            values = values * _scale(column, unit, sigma)
        name = _NOT_OF_THE_NAME.sub("", words)
        for i in np.flatnonzero(values > 0).tolist():
            if (group := name or groups[i]) in ("", *errors[i]):
                faults.add(
                    table.rows[i],
                    f"{column} needs a group of its own; head it as in systematic_tracer, add a "
                    "column systematic_group, or give ignore_columns",
                )
            errors[i][group] = float(values[i])
    unused = [group and group not in own for group, own in zip(groups, errors, strict=True)]
    faults.add_where(table.rows, unused, "a systematic_group needs a systematic_error above 0")
    return [json.dumps(own, sort_keys=True, ensure_ascii=False) if own else "" for own in errors]


def _with_asymmetry(
    frame: pd.DataFrame,
    table: Table,
    layout: Layout,
    numbers: dict[str, Floats],
    ages: Ages,
    faults: Faults,
) -> pd.DataFrame:
    older, younger = numbers["error"], numbers["error_younger"]
    skewed = abs(older - younger) > 0
    usable = (frame["curve"] == CALENDAR) & (frame["limit"] == "") & (older * younger > 0)
    if column := layout.roles.get("distribution"):
        usable &= np.array([text[:1].lower() != "u" for text in _texts(column, len(frame))])
    faults.add_where(
        table.rows,
        skewed & ~usable,
        "the older and the younger error differ, which they can only for a plain calendar age and "
        "above 0; make them equal, or choose with error_column",
    )
    frame, lower = frame.assign(analyses=""), layout.roles.get("error_younger")
    turned = ages.counts_forward & bool(lower and error_sign(lower.heading))
    for row in np.flatnonzero(skewed & usable).tolist():
        age, plus = frame.loc[row, ["age", "error"]]
        errors = [plus * younger[row] / older[row], plus]
        # The plus of a year CE is towards the present.
        shape = TwoPiece(age, *errors[:: -1 if turned[row] else 1])
        frame.loc[row, ["age", "error", "analyses"]] = [*shape.moments, str(shape)]
    return frame
