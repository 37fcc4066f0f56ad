"""Which rows of a date table are used, and what each is called."""

from agedepth.formats.dates.columns import Layout
from agedepth.formats.dates.options import DateOptions
from agedepth.formats.tables.cells import as_flag, as_text, is_missing
from agedepth.formats.tables.faults import Faults, listing, quoted, rows_named
from agedepth.formats.tables.table import Table


def date_ids(table: Table, layout: Layout) -> list[str]:
    """Each row's ID as text. A row without one is `date1`, `date2`, ... by its place."""
    cells = layout.roles["id"].cells if "id" in layout.roles else [""] * len(table.rows)
    return [as_text(cell) or f"date{place}" for place, cell in enumerate(cells, start=1)]


def rows_of_core(table: Table, layout: Layout, options: DateOptions) -> list[int]:
    """The rows of the one core that is to be read."""
    if "core" not in layout.roles:
        if options.core is not None:
            raise table.error(f"core={options.core!r} was given, but there is no column 'core'")
        return list(range(len(table.rows)))
    names = [as_text(cell) for cell in layout.roles["core"].cells]
    cores = [name for name in dict.fromkeys(names) if name]
    if options.core is None and len(cores) > 1:
        raise table.error(
            f"it holds {len(cores):,} cores ({listing(cores, most=5)}); choose one with core, or "
            f"give ignore_columns={layout.roles['core']} if they share one depth scale"
        )
    if options.core is not None and options.core not in cores:
        raise table.error(f"core={options.core!r} is none of its cores: {listing(cores, most=10)}")
    if len(cores) > 1 and "" in names:
        unnamed = (row for row, name in zip(table.rows, names, strict=True) if not name)
        raise table.error(f"no core is named in {rows_named(unnamed)}; fill in every row")
    return [i for i, name in enumerate(names) if len(cores) == 1 or name == options.core]


def rows_in_use(
    table: Table, layout: Layout, options: DateOptions, faults: Faults, notes: list[str]
) -> list[int]:
    """The rows that remain after the user's exclusions."""
    ids = date_ids(table, layout)
    if unknown := [quoted(name) for name in options.exclude if name not in ids]:
        raise table.error(f"exclude names {listing(unknown)}, but its IDs are {listing(ids, 20)}")
    kept = [i for i, name in enumerate(ids) if name not in options.exclude]
    marked = _marked(table, layout, kept, "flag", True, faults)
    marked += _marked(table, layout, kept, "accepted", False, faults)
    if options.flagged == "exclude":
        kept = sorted(set(kept) - set(marked))
    if options.flagged is None:
        for i in sorted(set(marked)):
            faults.add(
                table.rows[i], "marked as an outlier or rejected; give flagged='exclude' or 'keep'"
            )
    elif not marked:
        notes.append("The option flagged was not used: no date is marked.")
    if left_out := sorted(set(range(len(ids))) - set(kept)):
        notes.append(f"Left out {listing(f'{ids[i]} (row {table.rows[i]})' for i in left_out)}.")
    if not kept:
        raise table.error("every date is excluded")
    return kept


def _marked(
    table: Table, layout: Layout, rows: list[int], role: str, value: bool, faults: Faults
) -> list[int]:
    column = layout.roles.get(role)
    if column is None:
        return []
    flags = {i: as_flag(column.cells[i]) for i in rows}
    for i, flag in flags.items():
        if flag is None or (not value and is_missing(column.cells[i])):
            faults.add(
                table.rows[i],
                f"{column} is {quoted(column.cells[i])}; write TRUE or FALSE, or "
                f"give ignore_columns",
            )
    return [i for i, flag in flags.items() if flag is value]
