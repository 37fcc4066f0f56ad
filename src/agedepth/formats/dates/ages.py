"""The ages of a date table in one unit, before 1950, with errors of 1 sigma."""

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from agedepth.formats.dates.columns import Layout
from agedepth.formats.dates.kinds import YEARS_CE, letters
from agedepth.formats.dates.numbers import age_columns_by_row
from agedepth.formats.dates.options import DateOptions
from agedepth.formats.dates.repeats import MODERN
from agedepth.formats.tables.faults import Faults, listing
from agedepth.formats.tables.table import Column, Table
from agedepth.radiocarbon import f14c_to_age
from agedepth.units import YEARS_PER_UNIT, AgeUnit, Floats, in_calendar

AGE_OF_EARTH_MA = 4600
_HIGHEST_F14C = 3.0
_UNSUPPORTED = re.compile(r"bce?|ga|gyr|min\w*|max\w*|older|younger|range|percent|relative")


@dataclass(frozen=True)
class Ages:
    """Ages, offsets and their errors (1 sigma), all in one unit and before 1950.

    `counts_forward` marks the rows whose written value grows towards the present.
    """

    age: Floats
    error: Floats
    delta_r: Floats
    delta_std: Floats
    described: str
    counts_forward: NDArray[np.bool_]


def find_age_unit(
    table: Table, layout: Layout, numbers: dict[str, Floats], options: DateOptions
) -> AgeUnit:
    """The unit of the ages: the heading's, the option's, or else that of the table's layout."""
    units = set()
    for ages, errors in layout.ages:
        for column in (ages, errors or ages):
            _check_remarks(table, column, ages, options)
        if ages.heading.scale not in MODERN:
            units.add(table.agreed("age_unit", options.age_unit, ages, ages.heading.age_unit))
    if len({unit or "yr" for unit in units}) > 1:
        columns = listing(ages for ages, _ in layout.ages)
        raise table.error(f"{columns} are in different units; write all ages in one")
    if stated := next(filter(None, [*units, options.age_unit]), None):
        return stated
    ages, errors = layout.ages[0]
    if errors and errors.heading.age_unit not in (None, "yr"):
        raise table.error(f"{errors} has a unit but {ages} has none; give age_unit")
    in_deep_time = layout.convention in ("astroBayes", "modifiedBChron")
    if not in_deep_time or ages.heading.scale or "curve" in layout.roles:
        return "yr"
    if options.curve not in (None, "calendar", "normal", "0"):
        return "yr"
    values = np.nan_to_num([numbers["age"], numbers["error"]])
    if values.max() > AGE_OF_EARTH_MA or np.median(values[1]) >= 10 or ages.heading.calendar:
        raise table.error(
            f"it has the columns of {layout.convention}, whose ages are in Ma, but these do not "
            "look it; give age_unit, and curve ('calendar' or a radiocarbon curve)"
        )
    return "Ma"


def _check_remarks(table: Table, column: Column, ages: Column, options: DateOptions) -> None:
    """A word in brackets that we do not know may be a unit."""
    words = [word for word in column.heading.remarks if word not in ("error", "sd", "sigma")]
    if ages.heading.scale in MODERN:
        return
    if any(_UNSUPPORTED.fullmatch(word) for word in [*words, column.heading.key]):
        raise table.error(
            f"{column} cannot be used as it is: ages are single values in yr, ka or Ma, before "
            "present or CE, with errors in the same terms"
        )
    if words and options.age_unit is None:
        raise table.error(f"the unit of {column} is not known; give age_unit")


def convert_ages(
    table: Table,
    layout: Layout,
    numbers: dict[str, Floats],
    radiocarbon: NDArray[np.bool_],
    unit: AgeUnit,
    options: DateOptions,
    faults: Faults,
    notes: list[str],
) -> Ages:
    """Undo the table's units, calendar, sigma level and F14C or pMC."""
    age, error = numbers["age"].copy(), numbers["error"].copy()
    by_row = age_columns_by_row(layout)
    curves = layout.roles.get("curve")
    labels = np.array([letters(cell) for cell in curves.cells] if curves else [""] * len(age))
    sigmas, forms, forward = set(), [], np.zeros(len(age), dtype=bool)
    for ages, errors in layout.ages:
        rows = np.array([own is ages for own, _ in by_row])
        heading = (errors or ages).heading
        sigma = table.agreed(
            "sigma", options.sigma, errors or ages, heading.sigma or ages.heading.sigma
        )
        sigmas.add(sigma or 1)
        error[rows] /= sigma or 1
        if ages.heading.scale in MODERN:
            fraction, spread = np.array([age, error]) / MODERN[ages.heading.scale]
            valid = (fraction > 0) & (fraction < _HIGHEST_F14C) & ~(spread > 0.2)
            for i in np.flatnonzero(rows & ~valid & ~np.isnan(age)).tolist():
                faults.add(
                    table.rows[i],
                    f"{age[i]:g} ± {error[i]:g} is no possible value of {ages}; F14C is above 0 "
                    f"and below {_HIGHEST_F14C:g}, and pMC is 100 times that",
                )
            rows &= valid
            forward |= rows
            age[rows], error[rows] = np.divide(
                f14c_to_age(fraction[rows], spread[rows]), YEARS_PER_UNIT[unit]
            )
            forms.append(f"{ages} converted to radiocarbon ages")
            continue
        error[rows] *= YEARS_PER_UNIT[heading.age_unit or unit] / YEARS_PER_UNIT[unit]
        for label in dict.fromkeys(labels[rows & ~radiocarbon].tolist()):
            alike = rows & ~radiocarbon & (labels == label)
            calendar = _calendar(table, ages, label, options)
            if calendar == "ce":
                if unit != "yr":
                    raise table.error(f"years CE cannot be in {unit}; give ages before present")
                forward |= alike
                # A BC/AD count has no year 0.
                no_year_zero = "bc" in f"{ages.heading.text.lower()} {label}"
                age[alike] = in_calendar(age[alike] + (no_year_zero & (age[alike] < 0)), "ce")
            elif calendar == "b2k":
                age[alike] -= in_calendar(0.0, "b2k", unit)
            if calendar in ("ce", "b2k"):
                forms.append(f"calendar ages converted from {'CE' if calendar == 'ce' else 'b2k'}")
    if options.calendar and radiocarbon.all():
        notes.append("The option calendar was not used: no date is a calendar age.")

    delta_r, delta_std = (
        _offsets(role, table, layout, numbers[role], radiocarbon, unit, options, faults, notes)
        for role in ("delta_r", "delta_std")
    )
    levels = " and ".join(map(str, sorted(sigmas)))
    described = ", ".join(
        [f"ages in {unit}", *dict.fromkeys(forms), f"errors read as {levels} sigma"]
    )
    return Ages(age, error, delta_r, delta_std, described, forward)


def _calendar(table: Table, ages: Column, label: str, options: DateOptions) -> str | None:
    """The calendar of ages whose cell in the column of curves is `label`."""
    calendar = table.agreed("calendar", options.calendar, ages, ages.heading.calendar)
    if YEARS_CE.fullmatch(label):
        if ages.heading.calendar not in (None, "ce"):
            raise table.error(f"some rows say years CE, but the heading is {ages}; call it 'age'")
        return "ce"
    if calendar is None and ages.heading.text.lower() == "year":
        raise table.error(f"{ages} could be CE or BP; give calendar='ce' or 'bp'")
    return calendar


def _offsets(
    role: str,
    table: Table,
    layout: Layout,
    written: Floats,
    radiocarbon: NDArray[np.bool_],
    unit: AgeUnit,
    options: DateOptions,
    faults: Faults,
    notes: list[str],
) -> Floats:
    """Reservoir offsets or their errors: the row's own, else the option's."""
    values = written.copy()
    if column := layout.roles.get(role) or layout.roles.get("delta_r"):
        sigma = column.heading.sigma if role == "delta_std" else None
        values *= YEARS_PER_UNIT[column.heading.age_unit or unit] / YEARS_PER_UNIT[unit]
        values /= sigma or 1
    for i in np.flatnonzero(~radiocarbon & (np.nan_to_num(values) != 0)).tolist():
        faults.add(
            table.rows[i],
            f"a calendar age has a {role}; set it to 0, and correct the age itself if you mean it",
        )
    if (option := getattr(options, role)) is not None:
        if unit != "yr" and 0 < abs(option) < 5:
            raise table.error(f"{role}={option:g} looks like {unit}, but this option is in years")
        if not radiocarbon.any():
            notes.append(f"The option {role} was not used: there is no radiocarbon date.")
        elif own := (radiocarbon & ~np.isnan(values)).sum():
            notes.append(
                f"The table overrides {role}={option:g} for {own} of {radiocarbon.sum()} "
                "radiocarbon dates."
            )
        values[radiocarbon & np.isnan(values)] = option / YEARS_PER_UNIT[unit]
    return np.nan_to_num(values)
