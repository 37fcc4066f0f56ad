"""Reading a table of lead-210 activities."""

import re
from functools import partial
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field

from agedepth.evidence.lead210 import MAX_SLICES, Lead210, LeadSettings
from agedepth.formats.tables.cells import DecimalMark, as_text
from agedepth.formats.tables.faults import Faults, listing
from agedepth.formats.tables.lead210_columns import (
    BQ_PER_KG,
    activity_unit,
    find_columns,
    holds_activities,
    role_of,
)
from agedepth.formats.tables.table import Column, Source, Table, Wanted, read_table
from agedepth.units import Floats, convert_lengths

_RADIUM_CASES = ("none", "constant", "varying")
_DENSEST = 3.5  # g/cm³
_UNSTEADY = 0.05  # the p-value below which radium is taken to vary


class LeadOptions(LeadSettings):
    """What a table of activities does not say. These overrule its column of settings."""

    model_config = ConfigDict(coerce_numbers_to_str=True)

    activity_unit: Literal["Bq/kg", "mBq/g", "Bq/g", "dpm/g", "pCi/g"] | None = Field(
        None, description="Unit of the activities, if the heading has none. By default, Bq/kg."
    )
    depth_unit: Literal["m", "cm", "mm"] | None = Field(
        None, description="Unit of the depths, if the heading has none. By default, cm."
    )
    mass_per_area: bool = Field(
        False, description="The density column holds each slice's g/cm², as rplum takes it."
    )
    sheet: str | None = Field(None, description="Name or number of a workbook's sheet.")
    decimal: DecimalMark | None = Field(
        None, description="Decimal mark, for numbers such as 1,234 that read both ways."
    )


def read_lead210(source: Source, **options: Any) -> Lead210:
    """Read the total lead-210 activities of one core. Plum's tables are read as they are.

    Args:
        source: A file or a DataFrame with each slice's `depth` (of its base), dry `density`
            (g/cm³), `210Pb` activity, its `error` and its `thickness`, and optionally an `id`,
            `226Ra` with its error, and Plum's column of settings.
        **options: `sampling_year`, `surface`, `background`, `radium`, `activity_unit`,
            `depth_unit`, `mass_per_area`, `sheet`, `decimal`, or the priors `supply_mean`,
            `supply_shape`, `supported_mean` and `supported_shape`.

    Raises:
        InputError: If the table is faulty or could be read in two ways.
    """
    checked = LeadOptions(**options)
    table = read_table(
        source,
        lambda heading: role_of(heading) is not None,
        decimal=checked.decimal,
        max_rows=5 * MAX_SLICES,
        sheet=checked.sheet,
        wanted=Wanted("lead210", holds_activities),
    )
    columns = find_columns(table)
    faults = Faults(table.name)
    numbers = table.numbers({role: c.cells for role, c in columns.items() if role != "id"}, faults)
    faults.raise_any()
    place = columns[_placed_by(columns)]
    unit = table.agreed("depth_unit", checked.depth_unit, place, place.heading.length_unit) or "cm"
    frame = _slices(table, columns, numbers, unit, checked, faults)
    settings = _settings(table, numbers.get("settings"), frame, checked)
    _check(table, frame, settings, numbers["density"], checked, faults)
    ids = [as_text(cell) for cell in columns["id"].cells] if "id" in columns else [""] * len(frame)
    frame.insert(0, "id", [name or str(row) for name, row in zip(ids, table.rows, strict=True)])
    notes = (*table.notes, *_notes(table, columns, frame, settings, unit, checked))
    return Lead210(frame, settings, unit, notes)


def _placed_by(columns: dict[str, Column]) -> str:
    return next(role for role in ("base", "middle", "top") if role in columns)


def _slices(
    table: Table,
    columns: dict[str, Column],
    numbers: dict[str, Floats],
    unit: str,
    options: LeadOptions,
    faults: Faults,
) -> pd.DataFrame:
    def length(role: str) -> Floats:
        return convert_lengths(numbers[role], columns[role].heading.length_unit or unit, unit)

    if {"top", "base"} <= set(columns):
        top, base = length("top"), length("base")
        if "thickness" in columns:
            wrong = abs(base - top - length("thickness")) > 0.1 * abs(base - top)
            fault = f"the thickness is not that from {columns['top']} to {columns['base']}"
            faults.add_where(table.rows, wrong, f"{fault}; the second must be the slice's base")
    else:
        place = _placed_by(columns)
        base = length(place) + length("thickness") * {"base": 0, "middle": 0.5, "top": 1}[place]
        top = base - length("thickness")
    centimetres = 1.0 if options.mass_per_area else convert_lengths(base - top, unit, "cm")
    per_area = re.search(r"cm\W*[2²]", columns["density"].heading.text)
    if per_area and not np.allclose(centimetres, 1):
        raise table.error(f"{columns['density']} is per area; give mass_per_area, or head it g/cm3")
    frame = {"top": top.round(10), "base": base.round(10)}
    frame["mass"] = 10 * numbers["density"] * centimetres
    headed = partial(activity_unit, table, given=options.activity_unit)
    usual = table.agreed(
        "activity_unit", options.activity_unit, columns["activity"], headed(columns["activity"])
    )
    for value, error in (("activity", "error"), ("radium", "radium_error")):
        if value in columns:
            own = headed(columns[value]) or usual or "Bq/kg"
            frame[value] = numbers[value] * BQ_PER_KG[own]
            frame[error] = numbers[error] * BQ_PER_KG[headed(columns[error]) or own]
            frame[error] /= columns[error].heading.sigma or 1
            if "%" in columns[error].heading.text and not columns[error].heading.sigma:
                raise table.error(f"{columns[error]} is in percent; give it as an activity")
        else:
            frame[value] = frame[error] = np.full(len(top), np.nan)
    return pd.DataFrame(frame)


def _settings(
    table: Table, column: Floats | None, frame: pd.DataFrame, options: LeadOptions
) -> LeadSettings:
    year, background, case = np.append(() if column is None else column, [np.nan] * 3)[:3]
    if (
        not (np.isnan(year) or 1900 <= year <= 2099)
        or background % 1 > 0
        or background < 0
        or (case not in range(3) and not np.isnan(case))
    ):
        raise table.error(
            "the first three cells of its settings are the year CE of sampling, the number of "
            "deepest slices at the supported level, and the radium case (0, 1 or 2)"
        )
    measured = frame["radium"].notna()
    varies = _radium_varies(frame)
    usual = (
        2 if varies or (measured.all() and frame["radium"].nunique() > 1) else int(measured.any())
    )
    settings = {
        "sampling_year": None if np.isnan(year) else year,
        "background": int(np.nan_to_num(background)),
        "radium": _RADIUM_CASES[int(np.nan_to_num(case, nan=usual))],
    } | options.model_dump(include=set(LeadSettings.model_fields), exclude_none=True)
    if (
        np.isnan(case)
        and options.radium is None
        and usual == 2
        and settings["background"]
        and not varies
    ):
        settings["radium"] = "constant"
    if settings["radium"] != "none" and not measured.any():
        raise table.error(f"the radium is to be {settings['radium']}, but it has none")
    if settings["radium"] == "varying" and settings["background"]:
        raise table.error(
            "the radium varies, but the deepest slices can measure only a constant supported "
            "activity; give background=0 or radium='constant'"
        )
    return LeadSettings(**settings)


def _radium_varies(frame: pd.DataFrame) -> bool:
    """Whether its values differ by more than their errors allow."""
    from scipy.special import chdtrc

    values, errors = frame.query("radium_error > 0")[["radium", "radium_error"]].dropna().T.values
    if len(values) < 2:
        return False
    misfit = (((values - np.average(values, weights=errors**-2.0)) / errors) ** 2).sum()
    return bool(chdtrc(len(values) - 1, misfit) < _UNSTEADY)


def _check(
    table: Table,
    frame: pd.DataFrame,
    settings: LeadSettings,
    density: Floats,
    options: LeadOptions,
    faults: Faults,
) -> None:
    ordered = frame.sort_values("base")
    overlaps = (ordered["top"] < ordered["base"].shift() - 1e-9).sort_index()
    has_radium = frame["radium"].notna() & (settings.radium != "none")
    for fault, where in {
        "a slice needs a depth, and a thickness above 0": ~(frame["base"] > frame["top"]),
        "the slice reaches above the surface; the depth is that of its base": frame["top"]
        < settings.surface,
        "the slice overlaps the one above; check the depth of its base and its thickness": overlaps,
        "the density must be given, and above 0": ~(density > 0),
        f"the density is above {_DENSEST:g}; give it in g/cm³": (density > _DENSEST)
        & (not options.mass_per_area),
        "the total activity must be given, and not below 0": ~(frame["activity"] >= 0),
        "the error must be above 0": ~(frame["error"] > 0),
        "the radium needs an error above 0": has_radium & ~(frame["radium_error"] > 0),
    }.items():
        faults.add_where(table.rows, np.asarray(where), fault)
    faults.raise_any()


def _notes(
    table: Table,
    columns: dict[str, Column],
    frame: pd.DataFrame,
    settings: LeadSettings,
    unit: str,
    options: LeadOptions,
) -> list[str]:
    sources = ["radium"] * (settings.radium != "none")
    sources += [f"the {settings.background} deepest slice(s)"] * bool(settings.background)
    supported = "one a slice" if settings.radium == "varying" else "constant"
    supported += f", from {' and '.join(sources) or 'the fit'}"
    if settings.radium == "varying" and (gaps := frame["radium"].isna().sum()):
        supported += f", interpolated for {gaps} slice(s)"
    activity = options.activity_unit or activity_unit(table, columns["activity"], None) or "Bq/kg"
    where = _placed_by(columns)
    unused = [c for c in table.columns if c not in columns.values() and not c.is_empty]
    notes = [
        f"Lead-210: {len(frame)} slices, with depths of the {where} in {unit} and total activities "
        f"in {activity}. Supported activity: {supported}."
        + f" Not used: {listing(unused, 8)}."
        * bool(unused)
    ]
    centimetres = convert_lengths(frame["base"] - frame["top"], unit, "cm")
    if not (options.mass_per_area or np.allclose(centimetres, 1)):
        notes.append(
            "Each slice's mass is its density times its thickness. rplum leaves the thickness out; "
            "if the column holds g/cm², give mass_per_area."
        )
    return notes
