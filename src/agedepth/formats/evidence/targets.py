"""Reading a table of target frequencies."""

import re

import numpy as np

from agedepth.formats.tables.cells import DecimalMark, as_text, is_missing
from agedepth.formats.tables.faults import Faults, listing
from agedepth.formats.tables.positions import named_column
from agedepth.formats.tables.table import Source, Table, Wanted, read_table
from agedepth.spectra import Targets
from agedepth.spectra.targets import target_fault
from agedepth.units import YEARS_PER_UNIT, AgeUnit

MAX_TARGETS = 100

_NAMES = {
    "frequency": "(target)?freq(uency|uencies)?(cycles?(per)?)?",
    "period": "(target)?periods?",
    "sd": "(freq(uency)?)?sd",
    "shared_sd": "sharedsd",
    "orbital_cycle": "(orbital)?cycle(name)?|name|target|parameter",
}
_ROUNDED = 0.03


def read_targets(
    source: Source, *, decimal: DecimalMark | None = None, sheet: str | None = None
) -> Targets:
    """Read target cycles, such as astroBayes's table of `frequency` and `orbital_cycle`.

    Args:
        source: A file or a DataFrame. It gives each cycle's `frequency` in cycles/Myr or its
            `period` in Myr, unless the heading names another unit, and may give its `sd`.
        decimal: The decimal mark, for numbers such as 1,234 that read both ways.
        sheet: The name of a workbook's sheet, where the columns do not tell.
    """
    known = re.compile("|".join(_NAMES.values()))
    table = read_table(
        source,
        lambda heading: bool(known.fullmatch(heading.key)),
        decimal=decimal,
        max_rows=1000,
        sheet=sheet,
        wanted=Wanted("targets", _holds_targets),
    )
    found = {name: named_column(table, pattern, name) for name, pattern in _NAMES.items()}
    cycle = found.pop("orbital_cycle")
    columns = {name: column for name, column in found.items() if column}
    if cycle is None or not {"frequency", "period"} & set(columns):
        raise table.error(
            "targets need the columns 'frequency' (cycles/Myr) or 'period' (Myr), and "
            f"'orbital_cycle'; it has {listing(table.columns)}"
        )
    if len(table.rows) > MAX_TARGETS:
        raise table.error(f"it has {len(table.rows)} targets; the limit is {MAX_TARGETS}")
    faults = Faults(table.name)
    numbers = table.numbers({name: column.cells for name, column in columns.items()}, faults)
    faults.raise_any()
    usual_unit = columns["frequency"].heading.age_unit if "frequency" in columns else None
    for name, column in columns.items():
        unit: AgeUnit = (
            column.heading.age_unit or (usual_unit if name != "period" else None) or "Ma"
        )
        numbers[name] *= (YEARS_PER_UNIT[unit] / 1e6) ** (1 if name == "period" else -1)
    frequency, period, sd, shared = (
        numbers.get(name, np.full(len(table.rows), np.nan)) for name in found
    )
    disagree = np.abs(frequency * period - 1) > _ROUNDED
    fault = "the period is not 1 / frequency; correct it, or put its unit in the heading"
    faults.add_where(table.rows, disagree, fault)
    with np.errstate(divide="ignore", over="ignore"):
        frequency = np.where(np.isnan(frequency), 1 / period, frequency)
    shared = np.nan_to_num(shared)
    sd = np.where(np.isnan(sd), shared, sd)
    names = ["" if is_missing(cell) else as_text(cell) for cell in cycle.cells]
    for index, target in enumerate(zip(frequency, names, sd, shared, strict=True)):
        if frequency[index] in frequency[:index]:
            faults.add(table.rows[index], "the target is repeated, and would count twice")
        elif reason := target_fault(*target):
            faults.add(table.rows[index], reason)
    faults.raise_any()
    return Targets(frequency, names, sd, shared)


def _holds_targets(table: Table) -> bool:
    pattern = f"{_NAMES['frequency']}|{_NAMES['period']}"
    return any(re.fullmatch(pattern, column.heading.key) for column in table.columns)
