"""Which column of a date table holds what, and whose layout the table has."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from typing import Literal

from agedepth.formats.dates.kinds import kind_of
from agedepth.formats.dates.options import DateOptions
from agedepth.formats.dates.repeats import without_repeats
from agedepth.formats.tables.cells import PLUS_MINUS, is_missing, is_number
from agedepth.formats.tables.faults import listing
from agedepth.formats.tables.names import (
    BACON_ORDERS,
    BACON_SHORT_NAMES,
    ID_NAMES,
    MAY_CHANGE_RESULT,
    SOMETHING_ELSE,
    SYSTEMATIC,
    error_sign,
    role_of,
)
from agedepth.formats.tables.table import Column, Table

_BACON_FIRST = ("id", "age", "error", "depth")
_LEVELS = ("depth", "position", "height", "top")
_CHOSEN_BY_OPTION = ("id", "age", "error", "depth", "curve")

Convention = Literal["Bacon", "Bchron", "astroBayes", "modifiedBChron"]
_Candidates = defaultdict[str, list[Column]]


@dataclass(frozen=True)
class Layout:
    """The meaning of a date table's columns.

    Attributes:
        ages: Each column of ages with its column of errors, or None if they share their cells.
            A row has its age in one of them.
        roles: The other columns that are used, under the roles of `tables.names`.
        extra: Those that are only carried through.
        unexplained: Those of `extra` that the user has not said to ignore.
        convention: The program whose habits decide what the names leave open.
        by_place: Whether any column was identified by its place alone.
    """

    ages: list[tuple[Column, Column | None]]
    roles: dict[str, Column]
    extra: list[Column]
    unexplained: list[Column]
    convention: Convention | None
    by_place: bool

    def take(self, rows: list[int]) -> Layout:
        """The same layout over only these rows."""
        return replace(
            self,
            ages=[(ages.take(rows), errors and errors.take(rows)) for ages, errors in self.ages],
            roles={role: column.take(rows) for role, column in self.roles.items()},
            extra=[column.take(rows) for column in self.extra],
            unexplained=[column.take(rows) for column in self.unexplained],
        )


def find_layout(table: Table, options: DateOptions) -> Layout:
    """Identify the columns: by the user's choice, else by name, else by Bacon's order."""
    ignored = [table.column(name, "ignore_columns") for name in options.ignore_columns]
    chosen = {
        role: table.column(choice, f"{role}_column")
        for role in _CHOSEN_BY_OPTION
        if (choice := getattr(options, f"{role}_column")) is not None
    }
    if len({*chosen.values(), *ignored}) < len(chosen) + len(set(ignored)):
        raise table.error("the options give one column two meanings")
    free = [column for column in table.columns if column not in [*ignored, *chosen.values()]]
    found = _by_name(free)
    for role, column in chosen.items():
        if role == "depth":
            found.update({level: [] for level in (*_LEVELS, "bottom")})
            role = "height" if role_of(column.heading) == "height" else role
        found[role] = [column]
    _add_bacon_short_names(table, found, free)
    _add_age_types(found, options)
    if not found["error"] and found["error_older"] and found["error_younger"]:
        found["error"] = found.pop("error_older")
    elif not _fill_in_for_errors(found):
        found.update(error_older=[], error_younger=[])
    by_place = _add_by_place(table, found, free)

    convention = _convention(table, found, by_place)
    ages = _pair_ages_with_errors(table, found.pop("age"), found.pop("error"))
    _keep_one_level(table, found, convention)
    roles = _one_each(table, found, free)
    used = [*roles.values(), *(column for pair in ages for column in pair if column)]
    numbers = {column.number for column in used}
    extra = [column for column in table.columns if column.number not in numbers]
    # LiPD tables keep the values that a compilation revised, as in delta_r_original.
    revised = {f"{column.heading.key}original" for column in used}
    unexplained = [column for column in extra if column in free and not column.is_empty]
    _refuse_unused(table, [column for column in unexplained if column.heading.key not in revised])
    return Layout(ages, roles, extra, unexplained, convention, by_place)


def _by_name(columns: list[Column]) -> _Candidates:
    found: _Candidates = defaultdict(list)
    for column in columns:
        role = role_of(column.heading)
        if role == "error" and _holds_errors_too(column):
            role = "age"
        elif role == "age" and column.heading.key == "date" and _holds_days(column):
            role = None
        elif role == SYSTEMATIC:
            role += f" {column.number}"
        if role and not column.is_empty:
            found[role].append(column)
    signed = [(sign, c) for c in columns if (sign := error_sign(c.heading)) and not c.is_empty]
    if sorted(sign for sign, _ in signed) == ["+", "-"]:
        for sign, column in signed:
            found["error"] = [other for other in found["error"] if other is not column]
            found["error_older" if sign == "+" else "error_younger"].append(column)
    return found


def _fill_in_for_errors(found: _Candidates) -> bool:
    """Whether some row has an older and a younger error in place of its ordinary one."""
    columns = [found[role] for role in ("error", "error_older", "error_younger")]
    return all(len(one) == 1 for one in columns) and any(
        list(map(is_missing, row)) == [True, False, False]
        for row in zip(*(one[0].cells for one in columns), strict=True)
    )


def _holds_errors_too(column: Column) -> bool:
    return any(isinstance(cell, str) and PLUS_MINUS.search(cell, 1) for cell in column.cells)


def _holds_days(column: Column) -> bool:
    return any(re.match(r"\d+([-/.])\w+\1\d\d(\d\d)?\b", str(cell)) for cell in column.cells)


def _add_bacon_short_names(table: Table, found: _Candidates, free: list[Column]) -> None:
    tail = table.columns[4:]
    for order in BACON_ORDERS:
        pairs = list(zip(order, tail, strict=False))
        short = [
            (role, column)
            for role, column in pairs
            if column in free and column.heading.key in BACON_SHORT_NAMES[role]
        ]
        named = sum(role_of(column.heading) == role for role, column in pairs)
        if len(short) + named == len(order):
            for role, column in short:
                if found["error"] == [column] and role_of(table.columns[2].heading):
                    continue
                found["error"] = [other for other in found["error"] if other is not column]
                found[role].append(column)
            return


def _add_age_types(found: _Candidates, options: DateOptions) -> None:
    """Neotoma's and LiPD's `agetype` serves as a column of curves, where nothing else decides."""
    types = found.pop("age_type", [])
    said = kind_of(options.curve or ""), *(column.heading.scale for column in found["age"])
    if not found["curve"] and "calendar" not in said and options.curve not in ("normal", "0"):
        found["curve"] = [column for column in types if all(map(kind_of, column.cells))]


def _add_by_place(table: Table, found: _Candidates, free: list[Column]) -> bool:
    """Fill what the names leave open from Bacon's order, unless a name says something else."""
    has = {
        "age": bool(found["age"]),
        "error": bool(found["error"]) or any(map(_holds_errors_too, found["age"])),
        "depth": any(found[level] for level in _LEVELS),
    }
    lacking = [role for role in has if not has[role]]
    if not lacking:
        return False
    first = dict(zip(_BACON_FIRST, table.columns, strict=False))
    in_order = len(first) == 4 and all(
        column in free and _says_nothing(column) if role in lacking else column in found[role]
        for role, column in list(first.items())[1:]
    )
    if not (table.has_header and in_order and role_of(first["id"].heading) in (None, "id")):
        wanted = listing(f"{role}_column" for role in lacking)
        if not table.has_header:
            raise table.error(
                f"it has no header; add one such as id,age,error,depth, or give {wanted}"
            )
        raise table.error(
            f"no {' or '.join(lacking)} found in the columns {listing(table.columns)}; "
            f"fill in and name columns as in id,age,error,depth, or give {wanted}"
        )
    for role in lacking:
        found[role] = [first[role]]
    found["id"] = found["id"] or [column for column in [first["id"]] if column in free]
    return True


def _says_nothing(column: Column) -> bool:
    heading = column.heading
    return not (role_of(heading) or SOMETHING_ELSE.search(heading.key) or column.is_empty)


def _convention(table: Table, found: _Candidates, by_place: bool) -> Convention | None:
    age, *_ = found["age"]
    errors = {column.heading.key for column in found["error"]}
    at_position = bool(found["position"]) or any(
        role_of(column.heading) == "position" for column in found["depth"]
    )
    if at_position and "agesds" in errors:
        if found["distribution"]:
            return "modifiedBChron"
        return "Bchron" if age.heading.key == "ages" else None
    if at_position and "agesd" in errors:
        return "astroBayes"
    in_order = [[column] for column in table.columns[1:4]] == [found[r] for r in _BACON_FIRST[1:]]
    plain_age = age.heading.key in ("age", "ages", "date") or (
        age.heading.calendar == "bp" and not age.heading.key
    )
    in_order = in_order and plain_age and not errors & {"agesd", "agesds"}
    if SOMETHING_ELSE.search(age.heading.key or "year") and not plain_age:
        return None
    by_name = errors == {"error"} and age.heading.key in ("age", "ages") and found["depth"]
    return "Bacon" if by_place or in_order or by_name else None


def _pair_ages_with_errors(
    table: Table, ages: list[Column], errors: list[Column]
) -> list[tuple[Column, Column | None]]:
    written = {column.number: column.heading.scale for column in ages}
    ages = without_repeats(table, ages)
    scales = [column.heading.scale for column in ages]
    rows = zip(*(column.cells for column in ages), strict=True)
    if len(set(scales)) < len(ages) or any(sum(not is_missing(c) for c in row) > 1 for row in rows):
        raise table.error(f"the age could be in any of {listing(ages)}; choose with age_column")
    pairs: list[tuple[Column, Column | None]] = []
    for age in ages:
        scale = written[age.number]
        fitting = [column for column in errors if column.heading.scale == scale]
        fitting = fitting or [column for column in errors if column.heading.scale is None]
        if not fitting and len(errors) == len(ages) == 1 and not _holds_errors_too(age):
            if scale is not None:
                raise table.error(f"{errors[0]} is not the error of {age}; rename one of them")
            fitting = errors
        if len(fitting) > 1 and len({(c.heading.key, c.heading.sigma) for c in fitting}) == 1:
            # Lab reports put a column headed "±" after each quantity.
            fitting = [column for column in fitting if column.number == age.number + 1] or fitting
        if len(fitting) > 1:
            raise table.error(
                f"the error of {age} could be any of {listing(fitting)}; choose with error_column"
            )
        pairs.append((age, fitting[0] if fitting else None))
    return pairs


def _keep_one_level(table: Table, found: _Candidates, convention: Convention | None) -> None:
    """Leave in `found` only the columns that place the samples."""
    if found["position"] and convention in ("astroBayes", "Bchron", "modifiedBChron"):
        found["depth"] = []
    levels = found["position"] + found["depth"] or ([] if found["top"] else found["height"])
    if len(levels) > 1:
        raise table.error(
            f"the depth could be in any of {listing(levels)}; choose with depth_column"
        )
    found.update(position=[], height=[], depth=levels)


def _one_each(table: Table, found: _Candidates, free: list[Column]) -> dict[str, Column]:
    first = table.columns[0]
    if not found["id"] and first in free and not first.heading.text:
        found["id"] = [first] * (first not in [c for columns in found.values() for c in columns])
    if len(found["id"]) > 1:
        found["id"] = [min(found["id"], key=_rank_as_id)]
    for role, columns in found.items():
        if len(columns) > 1:
            raise table.error(
                f"{listing(columns)} could each be the {role}; put all but one in ignore_columns"
            )
    return {role: columns[0] for role, columns in found.items() if columns}


def _rank_as_id(column: Column) -> int:
    key = column.heading.key
    return ID_NAMES.index(key) if key in ID_NAMES else len(ID_NAMES)


def _refuse_unused(table: Table, columns: list[Column]) -> None:
    doubtful = [
        column
        for column in columns
        if MAY_CHANGE_RESULT.search(column.heading.key)
        or (
            # Without a real name, numbers after Bacon's four columns may be curves or offsets.
            table.has_header
            and column.number > 4
            and re.fullmatch(r"(|v|x|col|column|unnamed)\d*", column.heading.key)
            and not column.heading.scale
            and role_of(column.heading) is None
            and all(is_number(cell) or is_missing(cell) for cell in column.cells)
        )
    ]
    if doubtful:
        raise table.error(
            f"{listing(doubtful)} may bear on the ages, but the meaning is not clear; use the "
            "headings curve, delta_r, delta_std or outlier, or give ignore_columns"
        )
