"""Reading a table of dates."""

from collections import Counter
from dataclasses import replace
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from agedepth.evidence.dates import CALENDAR, COLUMNS, Dates
from agedepth.formats.dates.ages import Ages, convert_ages, find_age_unit
from agedepth.formats.dates.analyses import join_analyses
from agedepth.formats.dates.bacon_files import find_bacon_files
from agedepth.formats.dates.checks import check_plausible
from agedepth.formats.dates.columns import Layout, find_layout
from agedepth.formats.dates.curves import load_curves, name_curves
from agedepth.formats.dates.extras import read_sides, with_extras
from agedepth.formats.dates.levels import Levels, check_direction, read_levels
from agedepth.formats.dates.numbers import read_numbers
from agedepth.formats.dates.options import DateOptions
from agedepth.formats.dates.rows import date_ids, rows_in_use, rows_of_core
from agedepth.formats.tables.cells import PLUS_MINUS, as_text
from agedepth.formats.tables.faults import Faults, listing
from agedepth.formats.tables.lead210_columns import holds_activities
from agedepth.formats.tables.names import is_date_heading, role_of
from agedepth.formats.tables.table import Source, Table, Wanted, read_table

__all__ = ["DateOptions", "dates_from_table", "holds_dates", "read_date_table", "read_dates"]

MAX_DATES = 20_000
MAX_ROWS = 200_000
"""A table of many cores may be longer than any one core."""


def read_dates(source: Source, **options: Any) -> Dates:
    """Read the dates of one core or section.

    The tables of Bacon, clam, Bchron and astroBayes are read as they are, and others by their
    headings. `notes` on the result says how the table was understood.

    Args:
        source: A text file, workbook, LiPD file, Bacon core folder or DataFrame, with an age, an
            error and a depth for each date.
        **options: What the table does not say, such as `curve="shcal20"`, `age_unit="ka"` or
            `sigma=2`. `DateOptions` lists them.

    Raises:
        InputError: If the table is faulty or could be read in two ways.
    """
    notes = []
    if isinstance(source, str | PathLike) and Path(source).is_dir():
        files = find_bacon_files(Path(source))
        source, options = files.dates, files.date_options() | options
        if files.settings.source:
            notes.append(
                f"Only the curves and offsets in {files.settings.source} go with the dates. "
                "`run` on the folder also takes its priors, hiatuses and slumps."
            )
    checked = DateOptions(**options)
    table = read_date_table(source, checked)
    return dates_from_table(replace(table, notes=(*table.notes, *notes)), checked)


def read_date_table(source: Source, options: DateOptions) -> Table:
    """A table of dates, of one core or many, whose cells are not yet interpreted."""
    return read_table(
        source,
        is_date_heading,
        decimal=options.decimal,
        max_rows=MAX_ROWS,
        sheet=options.sheet,
        wanted=Wanted("dates", holds_dates),
    )


def holds_dates(table: Table) -> bool:
    """Whether a table has ages with errors, which sets it apart from a workbook's other sheets."""
    roles = {role_of(column.heading) for column in table.columns}
    ages = (cell for c in table.columns if role_of(c.heading) == "age" for cell in c.cells)
    has_errors = roles & {"error", "error_older"} or any(PLUS_MINUS.search(str(c)) for c in ages)
    return "age" in roles and bool(has_errors)


def dates_from_table(table: Table, options: DateOptions) -> Dates:
    """The dates in a table that is already read, such as one core's rows of a long table."""
    faults, notes = Faults(table.name), list(table.notes)
    if holds_activities(table) and not (holds_dates(table) or options.age_column):
        raise table.error(
            "it holds lead-210 activities, and no dates; give it as --lead210 FILE on the command "
            "line, or to read_lead210 in Python"
        )
    layout = find_layout(table, options)
    in_core = rows_of_core(table, layout, options)
    if len(in_core) > MAX_DATES:
        raise table.error(f"it has {len(in_core):,} dates; the limit is {MAX_DATES:,}")
    table, layout = table.take(in_core), layout.take(in_core)
    ids = date_ids(table, layout)
    kept = rows_in_use(table, layout, options, faults, notes)
    table, layout, ids = table.take(kept), layout.take(kept), [ids[i] for i in kept]

    numbers = read_numbers(table, layout, faults)
    with faults.gathered():
        levels = read_levels(table, layout, numbers, options, faults)
        unit = find_age_unit(table, layout, numbers, options)
        spelled = name_curves(table, layout, unit, options, faults, notes)
        names, curves = load_curves(table, spelled, options, faults, notes)
        radiocarbon = np.array(spelled) != CALENDAR
        ages = convert_ages(table, layout, numbers, radiocarbon, unit, options, faults, notes)
        sides = read_sides(table, layout, ages, faults)
        check_plausible(table, layout, ids, ages, names, curves, unit, options, faults, sides != 0)
    check_direction(table, layout, levels, ages.age, options)

    frame = pd.DataFrame(
        {
            "id": ids,
            "depth": levels.middle,
            "age": ages.age,
            "error": ages.error,
            "curve": names.tolist(),
            "delta_r": ages.delta_r,
            "delta_std": ages.delta_std,
            "thickness": levels.thickness,
            **{name: numbers[name] for name in ("t_a", "t_b", "outlier_prior")},
            "limit": np.select([sides > 0, sides < 0], ["older", "younger"], ""),
            **_carried_through(layout),
        }
    )
    frame = with_extras(frame, table, layout, numbers, levels, ages, unit, options, notes)
    frame = join_analyses(frame, table, layout, options, notes)
    return Dates(
        frame,
        curves,
        age_unit=unit,
        depth_unit=levels.unit,
        axis=levels.axis,
        source=table.name,
        notes=(_columns_note(layout), _values_note(layout, ages, levels, names), *notes),
    )


def _carried_through(layout: Layout) -> dict[str, list[str]]:
    """The user's own columns as text, renamed where their heading is taken."""
    own: dict[str, list[str]] = {}
    flags = [layout.roles[role] for role in ("core", "flag", "accepted") if role in layout.roles]
    for column in [*layout.extra, *flags]:
        name = column.heading.text or f"column_{column.number}"
        if name.lower() in COLUMNS:
            name += "_original"
        while name in own:
            name += f"_{column.number}"
        if not column.is_empty:
            own[name] = [as_text(cell) for cell in column.cells]
    return own


def _columns_note(layout: Layout) -> str:
    used = [
        (role, column)
        for pair in layout.ages
        for role, column in zip(("age", "error"), pair, strict=True)
        if column
    ]
    by_number = {column.number: (role, column) for role, column in [*used, *layout.roles.items()]}
    in_order = [by_number[number] for number in sorted(by_number)]
    parts = [
        role if column.heading.text.lower() == role else f"{role.rstrip(' 0123456789')} = {column}"
        for role, column in in_order
    ]
    unused = [column for column in layout.extra if not column.is_empty]
    how = " (in Bacon's order)" if layout.by_place else ""
    return f"Columns{how}: {listing(parts)}{f'; not used: {listing(unused, 8)}' if unused else ''}."


def _values_note(layout: Layout, ages: Ages, levels: Levels, names: np.ndarray) -> str:
    counts = sorted(Counter(names.tolist()).items())
    kinds = [
        f"{count} {'calendar' if name == CALENDAR else f'radiocarbon on {name}'}"
        for name, count in counts
    ]
    parts = [ages.described, f"{levels.axis}s in {levels.unit or 'an unstated unit'}"]
    if layout.convention == "modifiedBChron":
        parts.append("thickness read as a half width, as in modifiedBChron")
    shifted = (ages.delta_r != 0) | (ages.delta_std != 0)
    if shifted.any():
        pairs = sorted(set(zip(ages.delta_r[shifted], ages.delta_std[shifted], strict=True)))
        offsets = listing((f"{mean:g} ± {spread:g}" for mean, spread in pairs), most=3)
        parts.append(f"reservoir offset {offsets} on {shifted.sum()} of them")
    return f"Dates: {listing(kinds)}; {'; '.join(parts)}."
