"""The folder of results of an OxCal script."""

import shutil
from collections.abc import Callable
from pathlib import Path

from agedepth.api.oxcal import ScriptFit, fit_oxcal
from agedepth.api.oxcal_tables import stacked
from agedepth.formats.output import new_folder, refuse_replacing, write_csv
from agedepth.formats.run_file import INPUT_FOLDER, RESULT_FILES, ScriptRun, write_run_file
from agedepth.inference.chains import Progress

_FURTHER_TABLES = ("events", "durations")


def run_script(
    settings: ScriptRun,
    folder: Path,
    overwrite: bool,
    threads: int | None,
    progress: bool | Progress,
    say: Callable[[str], None],
) -> ScriptFit:
    """As `run`, which has checked that the folder may be used."""
    earlier = _earlier_results(folder) if overwrite else set()
    with new_folder(folder, overwrite) as scratch:
        result = fit_oxcal(settings, threads=threads, progress=progress)
        _write_results(result, scratch)
        results = {folder / file.relative_to(scratch) for file in scratch.rglob("*")}
        refuse_replacing(result.files, results)
        (scratch / INPUT_FOLDER).mkdir()
        for file in result.files:
            shutil.copyfile(file, scratch / INPUT_FOLDER / file.name)
        copy = Path(INPUT_FOLDER, settings.script.name)
        write_run_file(result.settings.model_copy(update={"script": copy}), scratch / "model.toml")
    for stale in earlier - results - {folder / "model.toml"}:
        stale.unlink()
        if not any(stale.parent.iterdir()):
            stale.parent.rmdir()
    own = [
        f"{name}: {note}"
        for name, chronology in result.chronologies.items()
        for note in chronology.notes
        if note not in result.notes
    ]
    for line in [*result.notes, *own, *result.verdict]:
        say(line)
    if len(result.chronologies) > 1:
        for number, name in enumerate(result.chronologies, 1):
            say(f"{name}: its report and its own tables are in sequence-{number}.")
    return result


def _earlier_results(folder: Path) -> set[Path]:
    """The files of a run that is being replaced, which must not pass for the new one's."""
    if not (folder / "model.toml").is_file():
        return set()
    names = [*RESULT_FILES, *(f"{name}.csv" for name in _FURTHER_TABLES)]
    homes = [folder, *(path.parent for path in folder.glob("sequence-[0-9]*/chronology.nc"))]
    return {home / name for home in homes for name in names if (home / name).is_file()}


def _write_results(result: ScriptFit, folder: Path) -> None:
    chronologies, calendar = result.chronologies, result.settings.calendar
    several = len(chronologies) > 1
    tables = {"dates": result.dates, "ages": result.ages}
    for title in _FURTHER_TABLES:
        parts = {name: c.tables[title] for name, c in chronologies.items() if title in c.tables}
        tables |= {title: stacked(parts)} if parts else {}
    for title, table in tables.items():
        write_csv(table if several else table.drop(columns="sequence"), folder / f"{title}.csv")
    for number, (name, chronology) in enumerate(chronologies.items(), 1):
        home = folder / f"sequence-{number}" if several else folder
        for title, table in tables.items() if several else ():
            if len(rows := table[table["sequence"] == name]):
                write_csv(rows.drop(columns="sequence"), home / f"{title}.csv")
        chronology.save(home / "chronology.nc")
        chronology.report(home / "report.html", calendar)
