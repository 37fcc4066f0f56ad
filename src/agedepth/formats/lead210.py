"""Reading a table of lead-210 activities."""

import re
from typing import Any, Literal

import numpy as np
import pandas as pd
from pydantic import ConfigDict, Field

from agedepth.evidence.lead210 import MAX_SLICES, Lead210, LeadSettings
from agedepth.formats.cells import DecimalMark, as_text, is_missing, is_number
from agedepth.formats.faults import Faults, listing
from agedepth.formats.headings import Heading
from agedepth.formats.table import Column, Source, Table, Wanted, read_table
from agedepth.units import Floats, convert_lengths

_BQ_PER_KG = {"Bq/kg": 1.0, "mBq/g": 1.0, "Bq/g": 1e3, "dpm/g": 1e3 / 60, "pCi/g": 37.0}
_PLUM_ORDER = ("id", "base", "density", "activity", "error", "thickness", "radium", "radium_error")
_NEEDED = ("base", "density", "activity", "error")
_RADIUM_CASES = ("none", "constant", "varying")
_DENSEST = 3.5  # g/cm³

_ERROR = r"(sd|error|err|unc|sigma|se$|^u$|226u$|±)"
_ROLES = [
    ("settings", r"^(settings?|info)$"),
    ("id", r"^((lab|sample)?(id|code|name)|sample)$"),
    ("other", r"cs137|137cs|am241|241am|excess|unsupported|xs|^age|year"),
    ("radium_error", rf"(?=.*(226|radium|^(sd)?ra))(?=.*{_ERROR})"),
    ("radium", r"226|radium|^ra$"),
    ("error", rf"^(?!.*(dens|dbd|depth|thick)).*{_ERROR}"),
    ("activity", r"210|^(total)?(activity|lead|pb)(?!\d)"),
    ("density", r"^(dry)?(bulk)?dens|^dbd"),
    ("thickness", r"^(slice|sample)?thick"),
    ("top", r"^(depth)?(top|upper|from)"),
    ("middle", r"^(depth)?(mid|centre|center)"),
    ("base", r"^(depth)?(base|bottom|lower|to$)|^depth[a-z]{0,2}$"),
]
"""The first pattern that fits a heading gives its role."""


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
        _is_known,
        decimal=checked.decimal,
        max_rows=5 * MAX_SLICES,
        sheet=checked.sheet,
        wanted=Wanted("lead210", holds_activities),
    )
    columns = _find_columns(table)
    faults = Faults(table.name)
    numbers = table.numbers({role: c.cells for role, c in columns.items() if role != "id"}, faults)
    faults.raise_any()
    place = columns.get("base") or columns["middle"]
    unit = table.agreed("depth_unit", checked.depth_unit, place, place.heading.length_unit) or "cm"
    frame = _slices(table, columns, numbers, unit, checked)
    settings = _settings(table, numbers.get("settings"), frame, checked)
    _check(table, frame, settings, numbers["density"], checked, faults)
    ids = [as_text(cell) for cell in columns["id"].cells] if "id" in columns else [""] * len(frame)
    frame.insert(0, "id", [name or str(row) for name, row in zip(ids, table.rows, strict=True)])
    notes = (*table.notes, *_notes(table, columns, frame, settings, unit, checked))
    return Lead210(frame, settings, unit, notes)


def holds_activities(table: Table) -> bool:
    """Whether a table has the densities and activities that lead-210 needs."""
    return {"density", "activity"} <= {_role(column.heading) for column in table.columns}


def _role(heading: Heading) -> str | None:
    words = heading.text[:200].lower()  # The patterns take quadratic time.
    text = re.sub(r"(m?bq|dpm|pci)\W*k?g|\(\W*[cm]?m\W*\)|[^a-z0-9±]", "", words)
    return next((role for role, pattern in _ROLES if re.search(pattern, text)), None)


def _is_known(heading: Heading) -> bool:
    return _role(heading) is not None


def _find_columns(table: Table) -> dict[str, Column]:
    """By their headings; or in Plum's order, if no heading says otherwise."""
    named = [(_role(column.heading), column) for column in table.columns]
    order = [*_PLUM_ORDER[: len(named) // 2 * 2], *["settings"] * (len(named) % 2)]
    in_order = 6 <= len(named) <= 9 and all(
        _may_stand(role, column, place) for (role, column), place in zip(named, order, strict=True)
    )
    if in_order:
        return dict(zip(order, table.columns, strict=True))
    found: dict[str, Column] = {}
    for role, column in named:
        if role == "error" and role in found and column.number > found[role].number + 1:
            continue  # It follows, and belongs to, some other measurement.
        if role in found:
            raise table.error(f"the {role} could be in {found[role]} or {column}; keep one")
        if role not in (None, "other"):
            found[str(role)] = column
    missing = [
        role for role in _NEEDED if role not in found and (role != "base" or "middle" not in found)
    ]
    missing += ["thickness"] * ("thickness" not in found and not {"top", "base"} <= set(found))
    missing += ["radium_error"] * ("radium" in found and "radium_error" not in found)
    if missing:
        raise table.error(
            f"none of {listing(table.columns)} gives the {' or '.join(missing)}; head the columns "
            "id, depth (of the base), density, 210Pb (total), error and thickness, and if you have "
            "them 226Ra and 226Ra error"
        )
    return found


def _may_stand(role: str | None, column: Column, place: str) -> bool:
    """Whether a column can be what Plum has there. One of the user's own may follow the sixth."""
    if role is None and column.heading.text and place == "settings":
        return is_number(column.cells[0]) and all(map(is_missing, column.cells[3:]))
    if role is None:
        return not (column.heading.text and place == "radium")
    return role == place or (role, place) == ("error", "radium_error")


def _slices(
    table: Table,
    columns: dict[str, Column],
    numbers: dict[str, Floats],
    unit: str,
    options: LeadOptions,
) -> pd.DataFrame:
    def length(role: str) -> Floats:
        return convert_lengths(numbers[role], columns[role].heading.length_unit or unit, unit)

    if {"top", "base"} <= set(columns):
        top, base = length("top"), length("base")
    else:
        base = length("base") if "base" in columns else length("middle") + length("thickness") / 2
        top = base - length("thickness")
    centimetres = 1.0 if options.mass_per_area else convert_lengths(base - top, unit, "cm")
    frame = {"top": top.round(10), "base": base.round(10)}
    frame["mass"] = 10 * numbers["density"] * centimetres
    usual = table.agreed(
        "activity_unit", options.activity_unit, columns["activity"], _unit(columns["activity"])
    )
    for value, error in (("activity", "error"), ("radium", "radium_error")):
        if value in columns:
            own = _unit(columns[value]) or usual or "Bq/kg"
            frame[value] = numbers[value] * _BQ_PER_KG[own]
            frame[error] = numbers[error] * _BQ_PER_KG[_unit(columns[error]) or own]
            frame[error] /= columns[error].heading.sigma or 1
            if "%" in columns[error].heading.text and not columns[error].heading.sigma:
                raise table.error(f"{columns[error]} is in percent; give it as an activity")
        else:
            frame[value] = frame[error] = np.full(len(top), np.nan)
    return pd.DataFrame(frame)


def _unit(column: Column) -> str | None:
    found = re.search(r"(m?bq|dpm|pci)\W*(?:per)?[\W_]*(k?g)", column.heading.text.lower())
    return found and {unit.lower(): unit for unit in _BQ_PER_KG}.get("/".join(found.groups()))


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
    usual = 2 if measured.all() and frame["radium"].nunique() > 1 else int(measured.any())
    settings = {
        "sampling_year": None if np.isnan(year) else year,
        "background": int(np.nan_to_num(background)),
        "radium": _RADIUM_CASES[int(np.nan_to_num(case, nan=usual))],
    } | options.model_dump(include=set(LeadSettings.model_fields), exclude_none=True)
    if np.isnan(case) and options.radium is None and usual == 2 and settings["background"]:
        settings["radium"] = "constant"
    if settings["radium"] != "none" and not measured.any():
        raise table.error(f"the radium is to be {settings['radium']}, but it has none")
    if settings["radium"] == "varying" and settings["background"]:
        raise table.error(
            "the deepest slices can measure only a constant supported activity; give "
            "background=0 or radium='constant'"
        )
    return LeadSettings(**settings)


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
        "the density must be above 0": ~(density > 0),
        f"the density is above {_DENSEST:g}; give it in g/cm³": (density > _DENSEST)
        & (not options.mass_per_area),
        "the total activity must be given, and not below 0": ~(frame["activity"] >= 0),
        "the error must be above 0": ~(frame["error"] > 0),
        "the radium needs an error above 0": has_radium & ~(frame["radium_error"] > 0),
        "a varying supported activity needs radium in every slice; or give radium='constant'": (
            ~has_radium & (settings.radium == "varying")
        ),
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
    activity = options.activity_unit or _unit(columns["activity"]) or "Bq/kg"
    where = "middle" if "base" not in columns else "base"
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
