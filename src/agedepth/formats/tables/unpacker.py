"""A script that turns a workbook or LiPD file on standard input into sheets, as JSON.

It runs as a process of its own. calamine sets aside memory for the whole rectangle that a sheet
spans and ends the process if it cannot, and pylipd prints as it goes.
"""

import io
import json
import sys
import tempfile
from collections.abc import Iterator
from contextlib import redirect_stdout, suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

MEMORY = 800_000_000


def _workbook(data: bytes, most_cells: int) -> Iterator[dict[str, Any]]:
    import python_calamine as calamine

    if sys.platform != "win32":
        import resource

        with suppress(ValueError):  # A lower cap may be in force.
            resource.setrlimit(resource.RLIMIT_AS, (MEMORY, MEMORY))
        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
    book = calamine.CalamineWorkbook.from_filelike(io.BytesIO(data))
    for about in book.sheets_metadata:
        if about.typ != calamine.SheetTypeEnum.WorkSheet:
            continue
        try:
            sheet = book.get_sheet_by_name(about.name, load_merged_cells=True)
            merged = sheet.merged_cell_ranges
        except calamine.MergedCellsNotSupported:
            sheet, merged = book.get_sheet_by_name(about.name, load_merged_cells=False), []
        last_row, last_column = sheet.end or (-1, -1)
        most_cells -= (last_row + 1) * (last_column + 1)
        if most_cells < 0:
            raise MemoryError
        rows = sheet.to_python(skip_empty_area=False, preserve_errors=True)
        hidden = about.visible != calamine.SheetVisibleEnum.Visible
        yield {"name": about.name, "hidden": hidden, "rows": rows, "merged": merged}


def _lipd(data: bytes, most_cells: int) -> Iterator[dict[str, Any]]:
    from pylipd.globals.synonyms import SYNONYMS
    from pylipd.lipd import LiPD

    # pylipd's standard terms lose what we need: "cal yr BP" becomes "yr BP", and "yr" "yr AD".
    # With no term at all it would drop the units.
    for terms, kept in [
        (SYNONYMS["VARIABLES"]["PaleoVariable"], "depth"),
        (SYNONYMS["UNITS"]["PaleoUnit"], "cm"),
    ]:
        for term in set(terms) - {kept}:
            del terms[term]
    library = LiPD()
    with tempfile.TemporaryDirectory() as folder:
        # pylipd would fetch a name that begins with "http".
        path = Path(folder, "dataset.lpd").resolve()
        path.write_bytes(data)
        library.load(str(path), standardize=False)
    dataset = library.get_lipd(library.get_all_dataset_names()[0])
    for part in ("chron", "paleo"):
        sections = dataset.get(f"{part}Data", [])
        tables = [table for section in sections for table in section.get("measurementTable", [])]
        tables.sort(key=lambda table: str(table.get("filename")))
        for number, table in enumerate(tables, start=1):
            archive = dataset.get("archiveType") if part == "chron" else None
            rows = _lipd_rows(table, archive)
            yield {"name": f"{part}{number}", "hidden": False, "rows": rows, "merged": []}


def _lipd_rows(table: dict[str, Any], archive: str | None) -> list[list[Any]]:
    # An ensemble is one variable over many columns.
    single = [c for c in table.get("columns", []) if not isinstance(c.get("number"), list)]
    columns = sorted(single, key=lambda column: int(column.get("number", 0)))
    header = [
        f"{column.get('variableName', '')} ({column.get('units', '')})".removesuffix(" ()")
        for column in columns
    ]
    missing = {str(table.get("missingValue")).removesuffix(".0"), "nan", "None"}
    rows = [
        ["" if str(value).removesuffix(".0") in missing else value for value in values]
        for values in zip_longest(*(column.get("values", []) for column in columns))
    ]
    if archive:  # It tells marine dates from others.
        header.append("archiveType")
        rows = [[*row, archive] if any(cell != "" for cell in row) else row for row in rows]
    return [header, *rows]


def _as_text(cell: Any) -> str:
    """A day, a time or an error such as #DIV/0!."""
    return str(getattr(cell, "value", cell))


def _main(kind: str, most_cells: str) -> None:
    read = _lipd if kind == "lipd" else _workbook
    try:
        with redirect_stdout(sys.stderr):
            sheets = list(read(sys.stdin.buffer.read(), int(most_cells)))
    except MemoryError:
        sys.exit("memory allocation failed")
    sys.stdout.write(json.dumps(sheets, default=_as_text))


if __name__ == "__main__":
    _main(*sys.argv[1:])
