"""Which column of a table of lead-210 holds what, and in which unit."""

import re

from agedepth.formats.tables.cells import is_missing, is_number
from agedepth.formats.tables.faults import listing
from agedepth.formats.tables.headings import Heading
from agedepth.formats.tables.table import Column, Table

BQ_PER_KG = {"Bq/kg": 1.0, "mBq/g": 1.0, "Bq/g": 1e3, "dpm/g": 1e3 / 60, "pCi/g": 37.0}

_PLUM_ORDER = ("id", "base", "density", "activity", "error", "thickness", "radium", "radium_error")
_ERROR_WORDS = re.compile(
    r"((?<![a-z])|(?<=pb)|(?<=ra))(s[de]|std(ev)?|unc|sig)(?=pb|ra|[^a-z]|$)"
    r"|err(ors?)?|uncert[a-z]*|sigma|σ|\+/?-|^u$|(?<=226)u$"
)
_NOT_TOTAL = r"excess|supp|xs|(210|pb)(exc?|u?ns?|us)(?![a-z])|^exc?(210|pb)"
_ROLES = [
    ("settings", r"^(settings?|info)$"),
    ("id", r"^((lab|sample)?(id|code|name)|sample)$"),
    ("other", rf"cs137|137cs|am241|241am|^age|year|{_NOT_TOTAL}"),
    ("other", r"cum|massdepth|wet|water|poros|particle|(dens|dbd|depth|thick).*±"),
    ("radium_error", r"(?=.*(226|radium|^±?ra))(?=.*±)"),
    ("radium", r"226|radium|^ra$"),
    ("error", r"(?=.*(210|^±?(total|lead|pb(?!\d))))(?=.*±)"),
    ("some_error", r"±"),
    ("activity", r"210|^(total)?(activity|lead|pb)(?!\d)"),
    ("density", r"^(dry)?(bulk)?dens|^dbd"),
    ("thickness", r"^(slice|sample)?thick"),
    ("top", r"^(depth)?(top|upper|from)"),
    ("middle", r"^(depth)?(mid|cent(re|er|ral))|^(mean|av[a-z]*)depth|^depth(mean|av)"),
    ("base", r"^(depth)?(base|bottom|lower|to$)"),
    ("depth", r"^depth[a-z]{0,2}$"),
]
"""The first pattern that fits a heading gives its role."""

_ERROR_AFTER = {"activity": "error", "radium": "radium_error", "thickness": "error"}
_STANDS_FOR = {"depth": ["base"], "some_error": ["error", "radium_error"]}


def holds_activities(table: Table) -> bool:
    """Whether a table has the densities and activities that lead-210 needs."""
    return {"density", "activity"} <= {role_of(column.heading) for column in table.columns}


def role_of(heading: Heading) -> str | None:
    """What a column holds, going by its name alone."""
    words = _ERROR_WORDS.sub("±", heading.text[:200].lower())  # The patterns take quadratic time.
    text = re.sub(r"(m?bq|dpm|pci)\W*k?g|\(\W*[cm]?m\W*\)|[^a-z0-9±]", "", words)
    return next((role for role, pattern in _ROLES if re.search(pattern, text)), None)


def find_columns(table: Table) -> dict[str, Column]:
    """By their headings; or in Plum's order, if no heading says otherwise."""
    roles = [role_of(column.heading) for column in table.columns]
    order = [*_PLUM_ORDER[: len(roles) // 2 * 2], *["settings"] * (len(roles) % 2)]
    if 6 <= len(roles) <= 9 and all(map(_may_stand, roles, table.columns, order, strict=True)):
        return dict(zip(order, table.columns, strict=True))
    found: dict[str, Column] = {}
    for role, before, column in zip(roles, [None, *roles], table.columns, strict=False):
        if role == "some_error":  # Lab reports put a column headed "±" after each quantity.
            role = _ERROR_AFTER.get(before or "")
        if role in found:
            raise table.error(f"the {role} could be in {found[role]} or {column}; keep one")
        if role and role != "other":
            found[role] = column
    depth = found.pop("depth", None)
    # Beside a top, a plain depth may be the middle: only a thickness can show that it is the base.
    if depth and "thickness" in found and not {"base", "middle"} & set(found):
        found["base"] = depth
    _refuse_missing(table, set(found))
    return found


def activity_unit(table: Table, column: Column, given: str | None) -> str | None:
    """The unit in a heading. Only part of one, such as "dpm", needs the unit to be `given`."""
    pattern = r"([mk]?bq|dpm|pci)(?:[\W_]*(?:per)?[\W_]*(k?g|c?m))?"
    if not (found := re.search(pattern, column.heading.text.lower())) or (given and not found[2]):
        return None
    if unit := {name.lower(): name for name in BQ_PER_KG}.get(f"{found[1]}/{found[2]}"):
        return unit
    raise table.error(f"{column} must be per dry mass, in one of {listing(BQ_PER_KG)}")


def _refuse_missing(table: Table, roles: set[str]) -> None:
    missing = [role for role in ("density", "activity", "error") if role not in roles]
    if not {"top", "base"} <= roles:
        missing += ["thickness"] * ("thickness" not in roles)
        missing += ["depth"] * ("thickness" in roles and not {"top", "middle", "base"} & roles)
    missing += ["radium_error"] * ("radium" in roles and "radium_error" not in roles)
    if missing:
        raise table.error(
            f"none of {listing(table.columns)} gives the {' or '.join(missing)}; head the columns "
            "id, depth (of the base), density (dry), 210Pb (total), 210Pb error and thickness, and "
            "if you have them 226Ra and 226Ra error"
        )


def _may_stand(role: str | None, column: Column, place: str) -> bool:
    """Whether a column can be what Plum has there. One of the user's own may follow the sixth."""
    if role is None and column.heading.text and place == "settings":
        return is_number(column.cells[0]) and all(map(is_missing, column.cells[3:]))
    if role is None:
        return not (column.heading.text and place == "radium")
    return place in _STANDS_FOR.get(role, [role])
