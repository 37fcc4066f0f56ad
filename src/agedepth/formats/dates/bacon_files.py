"""The files of a Bacon core folder, and what its settings file says."""

import math
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from agedepth.errors import InputError
from agedepth.formats.tables.cells import as_flag, is_missing
from agedepth.formats.tables.faults import listing, quoted
from agedepth.formats.tables.reading import read_text

_OLDER_NAMES = {"unit": "depth.unit", "d.r": "delta.r", "delta.std": "d.std"}
_PLUM_ONLY = {"phi.mean", "s.mean", "date.sample"}
_MOST_LINES = 1000


@dataclass(frozen=True)
class BaconSettings:
    """The lines `value(s) #name` of a settings file, less those that are empty or NA."""

    source: str = ""
    values: dict[str, list[str]] = field(default_factory=dict)

    def error(self, name: str, wanted: str) -> InputError:
        """An error about one line, ready to raise."""
        written = quoted(" ".join(self.values[name]))
        return InputError(f"{self.source}: {name} is {written}; write {wanted}")

    def text(self, name: str) -> str | None:
        return " ".join(self.values.get(name, [])) or None

    def flag(self, name: str) -> bool:
        if (flag := as_flag(self.text(name) or "")) is None:
            raise self.error(name, "TRUE or FALSE")
        return flag

    def numbers(self, name: str) -> list[float]:
        try:
            numbers = [float(value) for value in self.values.get(name, [])]
        except ValueError:
            numbers = [math.nan]
        if not all(map(math.isfinite, numbers)):
            raise self.error(name, "numbers with decimal points, and spaces between them")
        return numbers

    def number(self, name: str) -> float | None:
        numbers = set(self.numbers(name))
        if len(numbers) > 1:
            raise self.error(name, "one number")
        return numbers.pop() if numbers else None


@dataclass(frozen=True)
class BaconFiles:
    """A core's table of dates, and the files that rbacon keeps beside it."""

    dates: Path
    depths: Path | None
    settings: BaconSettings

    def date_options(self) -> dict[str, Any]:
        """The settings that are options of `read_dates`."""
        settings = self.settings
        options: dict[str, Any] = {
            "curve": settings.text("cc"),
            "postbomb": settings.text("postbomb"),
            "delta_r": settings.number("delta.r"),
            "delta_std": settings.number("d.std"),
            "depth_unit": settings.text("depth.unit"),
            "age_unit": settings.text("age.unit"),
        }
        # rbacon writes its defaults too, which must not overrule the table's headings.
        unsaid = {"postbomb": "0", "depth_unit": "cm", "age_unit": "yr"}
        stated = {name: v for name, v in options.items() if v and v != unsaid.get(name)}
        curve = Path(settings.text("cc4") or "").name
        beside = [path for path in self.dates.parent.iterdir() if curve in (path.name, path.stem)]
        if len(beside) == 1:
            stated["custom_curve"] = beside[0]
        return stated

    def section_thickness(self) -> float | None:
        """`thick`, which is only in the records of runs. None unless they all agree."""
        found = set()
        for path in self.dates.parent.iterdir():
            if re.fullmatch(rf"{re.escape(self.dates.stem)}_\d+\.bacon", path.name):
                found.add(_thickness(path))
        return found.pop() if len(found) == 1 else None


def find_bacon_files(folder: Path) -> BaconFiles:
    """The files of the one core in a folder."""
    try:
        inside = {path.name.lower(): path for path in sorted(folder.iterdir()) if path.is_file()}
    except OSError as error:
        raise InputError(f"The folder {folder} cannot be read: {error.strerror}.") from None
    cores = [name[:-4] for name in inside if name.endswith(".csv") and not name.startswith(".")]
    named = [core for core in cores if core == folder.resolve().name.lower()]
    accompanied = [c for c in cores if {f"{c}_settings.txt", f"{c}_depths.txt"} & set(inside)]
    found = named or accompanied or cores
    if len(found) != 1:
        tables = listing((inside[f"{core}.csv"].name for core in found), most=5)
        raise InputError(
            f"{folder} is not a Bacon core folder: it holds {tables or 'no .csv file'}. Name the "
            f"table of dates itself, or call it {folder.resolve().name}.csv"
        )
    settings = inside.get(f"{found[0]}_settings.txt")
    return BaconFiles(
        inside[f"{found[0]}.csv"],
        inside.get(f"{found[0]}_depths.txt"),
        _read_settings(settings) if settings else BaconSettings(),
    )


def _read_settings(path: Path) -> BaconSettings:
    lines = read_text(path).splitlines()
    if len(lines) > _MOST_LINES:
        raise InputError(f"{path.name} has over {_MOST_LINES:,} lines, so it is no settings file")
    values: dict[str, list[str]] = {}
    for number, line in enumerate(lines, start=1):
        written, mark, name = line.partition("#")
        if written.strip() and not mark:
            raise InputError(f"{path.name}, line {number}: write each line as in '20 #acc.mean'")
        name = name.strip().lower()
        if words := [word.strip('"') for word in written.split() if not is_missing(word)]:
            values.setdefault(_OLDER_NAMES.get(name, name), words)
    if _PLUM_ONLY & set(values):
        raise InputError(
            f"{path.name} holds the settings of Plum, for lead-210, and not of Bacon; name its "
            "tables, as in: agedepth fit DATES.csv --lead210 ACTIVITIES.csv --model bacon"
        )
    return BaconSettings(path.name, values)


def _thickness(path: Path) -> float | None:
    last = re.search(r"^Bacon 0 *:(.*);", read_text(path), re.MULTILINE)
    fields = last[1].split(",") if last else []
    try:
        sections, top, base = (float(fields[place]) for place in (1, 10, 11))
        return float(f"{(base - top) / sections:.6g}")
    except IndexError, ValueError, ZeroDivisionError:
        return None
