"""Dates that are well formed, but cannot mean what they seem to."""

import re
from collections.abc import Mapping, Sequence

import numpy as np

from agedepth.errors import InputError
from agedepth.formats.dates.ages import AGE_OF_EARTH_MA, Ages
from agedepth.formats.dates.columns import Layout
from agedepth.formats.dates.options import DateOptions
from agedepth.formats.tables.faults import Faults, listing, quoted
from agedepth.formats.tables.table import Table
from agedepth.radiocarbon import Curve
from agedepth.units import YEARS_PER_UNIT, AgeUnit

# No laboratory measures a radiocarbon age this well; any value in ka, F14C or pMC is this small.
_LEAST_ERROR, _SMALL_AGE = 5.0, 250.0
_CORE_TOP = re.compile(r"(core.?)?top|surface", re.IGNORECASE)
_LARGEST_OFFSET = 40_000.0


def check_plausible(
    table: Table,
    layout: Layout,
    ids: Sequence[str],
    ages: Ages,
    names: np.ndarray,
    curves: Mapping[str, Curve],
    unit: AgeUnit,
    options: DateOptions,
    faults: Faults,
    limits: np.ndarray,
) -> None:
    """Find slips of unit, kind or column that would otherwise give believable wrong ages."""
    age, error, delta_r, delta_std = YEARS_PER_UNIT[unit] * np.array(
        [ages.age, ages.error, ages.delta_r, ages.delta_std]
    )
    known = np.isfinite(age) & np.isfinite(error) & ~limits
    radiocarbon = np.isin(names, list(curves)) & known
    if known.any() and np.median(error[known]) > abs(age[known]).max() / 2:
        columns = listing(column for pair in layout.ages for column in pair if column)
        if layout.by_place:
            raise table.error(f"{columns} do not look like ages and errors; name the columns")
        if unit != "yr" and np.median(error[known]) > abs(age[known]).max():
            raise table.error(f"the errors exceed the ages in {columns}; give both in {unit}")

    measured_as_age = all(column.heading.scale not in ("f14c", "pmc") for column, _ in layout.ages)
    years_unsaid = measured_as_age and options.age_unit != "yr"
    small = radiocarbon & (abs(age) < _SMALL_AGE) & years_unsaid
    all_small = small.sum() == radiocarbon.sum()
    # 4.128 ± 65 is an age in ka, or with a point for thousands, beside an error in years.
    doubtful = small & ((error < _LEAST_ERROR) | (all_small & (age % 1 != 0) & (abs(age) < 60)))
    if all_small and doubtful.any():
        faults.add_where(
            table.rows,
            doubtful,
            f"radiocarbon ages such as {ages.age[doubtful][0]:g} ± {ages.error[doubtful][0]:g} "
            "cannot be in years. For ka give age_unit='ka', for Ma age_unit='Ma', for a core top "
            "or other calendar age the curve 'calendar' (cc 0), and put pMC or F14C in a column "
            "of that name; age_unit='yr' takes the numbers as they are",
        )
    for i in np.flatnonzero(doubtful & ~all_small).tolist():
        faults.add(table.rows[i], _too_precise(age[i], error[i], ids[i]))
    if "curve" not in layout.roles and "id" in layout.roles:
        named_top = [bool(_CORE_TOP.fullmatch(str(cell))) for cell in layout.roles["id"].cells]
        faults.add_where(
            table.rows,
            small & named_top & (age <= 0) & ~doubtful,
            "a core top would be calibrated as a radiocarbon date; add a column 'curve' with "
            "'calendar' in this row",
        )
    faults.add_where(
        table.rows,
        limits & np.isin(names, list(curves)) & (abs(age) < _SMALL_AGE) & years_unsaid,
        "the limit is too small for a radiocarbon age in years; write it as in >45000, or give "
        "age_unit",
    )
    too_large = np.maximum(abs(delta_r), delta_std) > _LARGEST_OFFSET
    for fault, where in {
        f"the reservoir offset is too large; it is read in {unit}, like the ages": too_large,
        f"older than the Earth in {unit}; check age_unit": age > AGE_OF_EARTH_MA * 1e6,
    }.items():
        faults.add_where(table.rows, where, fault)

    corrected, spread = age - delta_r, np.hypot(error, delta_std)
    for name, curve in curves.items():
        on_curve = radiocarbon & (names == name) & ~too_large
        for i in np.flatnonzero(on_curve & ~curve.explains(corrected, spread)).tolist():
            try:
                curve.check(corrected[i], spread[i])
            except InputError as refusal:
                faults.add(
                    table.rows[i],
                    f"{refusal} Leave it out with exclude={quoted(ids[i])}, or, if another method "
                    "gave it, set its curve to 'calendar'.",
                )


def _too_precise(age: float, error: float, name: str) -> str:
    """For one such value among ordinary ones, which rules out a slip of the table's unit."""
    as_modern = "If it is in pMC, move it to a column 'pMC'. " * bool(90 <= age <= 200)
    as_modern += "If it is in F14C, move it to a column 'F14C'. " * bool(0.9 <= age <= 2)
    return (
        f"{age:g} ± {error:g} is more precise than any radiocarbon age in years. {as_modern}"
        "If it is a core top or another calendar age, set its curve to 'calendar' (cc 0). Or "
        f"leave it out with exclude={quoted(name)}; age_unit='yr' takes it as it is"
    )
