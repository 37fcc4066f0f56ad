"""Which dates are radiocarbon dates, and on which calibration curve."""

import re
from pathlib import Path

import numpy as np

from agedepth.errors import InputError
from agedepth.evidence.dates import CALENDAR
from agedepth.formats.dates.columns import Layout
from agedepth.formats.dates.kinds import RADIOCARBON, hints_at_curve, kind_of, names_other_method
from agedepth.formats.dates.numbers import age_columns_by_row
from agedepth.formats.dates.options import DateOptions
from agedepth.formats.tables.cells import as_text, is_missing
from agedepth.formats.tables.faults import Faults, quoted, rows_named
from agedepth.formats.tables.table import Table
from agedepth.radiocarbon import ZONES, Curve, get_curve
from agedepth.units import AgeUnit

_CUSTOM, _USUAL = "custom", "intcal20"
_BACON_CODES = {"0": CALENDAR, "1": _USUAL, "2": "marine20", "3": "shcal20", "4": _CUSTOM}


def name_curves(
    table: Table,
    layout: Layout,
    age_unit: AgeUnit,
    options: DateOptions,
    faults: Faults,
    notes: list[str],
) -> list[str]:
    """The curve of each row: from its cell, else the option, else what the columns imply."""
    column = layout.roles.get("curve")
    cells = [as_text(cell) for cell in column.cells] if column else [""] * len(table.rows)
    default = _spelled(options.curve or "")
    if options.custom_curve and not default and column is None:
        default = _CUSTOM
    names, took_default = [], []
    only_scales = column is not None and column.heading.key == "agetype"
    beside_radiocarbon = any(ages.heading.scale == RADIOCARBON for ages, _ in layout.ages)
    for i, (ages, errors) in enumerate(age_columns_by_row(layout)):
        row, name = table.rows[i], _spelled(cells[i])
        scale = ages.heading.scale or (errors.heading.scale if errors else None)
        # Of `age` and `age14C`, each filled in its own rows, the first holds the calendar ages.
        if scale == "calendar" or (beside_radiocarbon and not scale and not name):
            if name not in ("", CALENDAR):
                faults.add(row, f"{ages} holds calendar ages, but the curve is {quoted(cells[i])}")
            name = CALENDAR
        elif name == CALENDAR and scale in ("f14c", "pmc"):
            faults.add(row, f"{ages} needs a radiocarbon curve, but {column} says calendar")
        elif name in ("", RADIOCARBON) and default:
            if default == CALENDAR and (scale or name):
                raise table.error(f"curve='calendar' contradicts {ages if scale else column}")
            name = default
            took_default.append(i)
        elif not name and column:
            faults.add(row, f"{column} is empty; fill it in, or give curve for such rows")
        elif not name or (only_scales and name == RADIOCARBON):
            name = RADIOCARBON if scale or name else _implied(table, layout, age_unit, options)
            if name != CALENDAR:
                _check_other_columns(layout, i, row, faults)
        names.append(_USUAL if name == RADIOCARBON else name or CALENDAR)
    if default != CALENDAR:
        notes += _kinds_note(table, layout, took_default)
    if options.curve and len(took_default) < len(names) and set(names) != {default}:
        own = len(names) - len(took_default)
        notes.append(
            f"The table overrides curve={options.curve!r} for {own} of {len(names)} dates."
        )
    return names


def load_curves(
    table: Table, names: list[str], options: DateOptions, faults: Faults, notes: list[str]
) -> tuple[np.ndarray, dict[str, Curve]]:
    """Each row's curve under its full name, and those curves."""
    postbomb = options.postbomb
    if isinstance(postbomb, str) and postbomb.lower() not in ZONES and Path(postbomb).suffix:
        postbomb = Path(postbomb)
    if postbomb is not None:
        get_curve(_USUAL, postbomb)
    if (default := _spelled(options.curve or "")) not in ("", CALENDAR, _CUSTOM, RADIOCARBON):
        try:
            get_curve(default)
        except InputError as error:
            raise InputError(f"{error} For a file, give custom_curve.") from None

    loaded: dict[str, Curve] = {}
    for name in dict.fromkeys(name for name in names if name != CALENDAR):
        try:
            loaded[name] = _load(name, options.custom_curve, postbomb)
        except InputError as error:
            for row in (row for row, own in zip(table.rows, names, strict=True) if own == name):
                faults.add(row, str(error))
    curves = {curve.name: curve for curve in loaded.values()}
    if options.custom_curve and _CUSTOM not in names:
        notes.append("The option custom_curve was not used: no row has the curve 'custom' or 4.")
    if postbomb not in (None, "0") and all(curve.name == name for name, curve in loaded.items()):
        notes.append("The option postbomb was not used: no curve here takes it.")
    return np.array([loaded[name].name if name in loaded else CALENDAR for name in names]), curves


def _load(name: str, custom: Path | None, postbomb: str | Path | None) -> Curve:
    if name == _CUSTOM:
        if custom is None:
            raise InputError("the curve is a custom one; give its file as custom_curve")
        return get_curve(custom, postbomb)
    if re.fullmatch(r"[-\d.,]+", name):
        raise InputError(
            f"the curve is {quoted(name)}, but the codes are 0 (calendar), 1 (IntCal20), "
            "2 (Marine20), 3 (SHCal20) and 4 (custom)"
        )
    # Always as text, which `get_curve` never takes for a file.
    return get_curve(name[:100], postbomb)


def _spelled(text: str) -> str:
    name = "".join(text.lower().split())
    if name in ("normal", "none"):
        return CALENDAR
    if is_missing(name):
        return ""
    return _BACON_CODES.get(re.sub(r"[.,]0+$", "", name)) or kind_of(name) or name


def _implied(table: Table, layout: Layout, age_unit: AgeUnit, options: DateOptions) -> str:
    """The kind of date when neither a cell, a heading nor the option `curve` names it."""
    if age_unit == "Ma":
        return CALENDAR
    by_habit = layout.convention in ("Bacon", "Bchron") and age_unit == "yr"
    has_offset = "delta_r" in layout.roles or options.delta_r is not None
    if (by_habit or has_offset) and options.calendar in (None, "bp"):
        return RADIOCARBON
    raise table.error(
        f"{layout.ages[0][0]} could hold radiocarbon or calendar ages; give curve='intcal20' (or "
        "another curve), or curve='calendar' with age_unit='yr', 'ka' or 'Ma'"
    )


def _check_other_columns(layout: Layout, i: int, row: object, faults: Faults) -> None:
    """Do not assume IntCal20 for a date that the table describes as marine, or as no 14C date."""
    for column in layout.unexplained:
        if names_other_method(column.cells[i]):
            remedy = "add a column 'curve' with 'calendar' for ages that need no calibration"
        elif hints_at_curve(column.cells[i]):
            remedy = "give curve for all rows, as in curve='marine20'"
        else:
            continue
        faults.add(
            row,
            f"{column} suggests that IntCal20 is the wrong curve; {remedy}. Or choose a column of "
            "curves or methods with curve_column, or give ignore_columns",
        )
        return


def _kinds_note(table: Table, layout: Layout, rows: list[int]) -> list[str]:
    return [
        f"{column} describes {rows_named(named)} as no radiocarbon date, but the option curve has "
        "them calibrated. If that is wrong, add a column 'curve' with 'calendar' there."
        for column in layout.unexplained
        if (named := [table.rows[i] for i in rows if names_other_method(column.cells[i])])
    ]
