"""A whole run: from a run file to a folder of results."""

from __future__ import annotations

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any

import pandas as pd

from agedepth.api.chronology import Chronology
from agedepth.api.fit import fit
from agedepth.api.progress import reporting
from agedepth.errors import InputError
from agedepth.evidence.cycles import Cycles
from agedepth.evidence.dates import Dates
from agedepth.evidence.lead210 import Lead210
from agedepth.formats.bacon_folder import BaconRun, read_bacon_folder
from agedepth.formats.dates.reader import read_dates
from agedepth.formats.evidence.counts import read_counts
from agedepth.formats.evidence.cycles import read_cycles
from agedepth.formats.evidence.density import read_density
from agedepth.formats.evidence.layers import read_layers
from agedepth.formats.evidence.lead210 import read_lead210
from agedepth.formats.netcdf.posterior import read_posterior
from agedepth.formats.output import (
    PathLike,
    new_folder,
    refuse_existing,
    refuse_file_as_folder,
    refuse_replacing,
    write_csv,
)
from agedepth.formats.places.depths import read_depths
from agedepth.formats.places.horizons import read_horizons
from agedepth.formats.run_file import (
    INPUT_FOLDER,
    RESULT_FILES,
    Output,
    RecordFile,
    RunFile,
    ScriptRun,
    read_run_file,
    write_run_file,
)
from agedepth.inference.chains import Progress
from agedepth.models.astrobayes.model import AstroBayes
from agedepth.models.base import Model
from agedepth.models.catalogue import make_model
from agedepth.posterior import verdict
from agedepth.posterior.problem import Input
from agedepth.settings import Settings
from agedepth.spectra import orbital_targets

if TYPE_CHECKING:
    from agedepth.api.oxcal import ScriptFit


def run(
    settings: PathLike | RunFile | ScriptRun,
    out: PathLike,
    *,
    overwrite: bool = False,
    threads: int | None = None,
    progress: bool | Progress = True,
    say: Callable[[str], None] = lambda line: None,
) -> Chronology | ScriptFit:
    """Do what `agedepth run` does: fit the model in a model.toml and write the folder of results.

    Args:
        settings: The path of a model.toml, an OxCal script (.oxcal) or a Bacon core folder.
        out: The folder. It gets all of the results or none, and a copy of the input files.
        overwrite: Whether to replace results that are already there.
        threads: As for `fit`.
        progress: As for `fit`.
        say: Is given each note and the verdict, as soon as they are known.

    Returns:
        The chronology; or, for a script, what `fit_oxcal` returns.
    """
    run_file = settings if isinstance(settings, RunFile | ScriptRun) else read_run(settings)
    folder = Path(out)
    refuse_file_as_folder(folder)
    if isinstance(run_file, ScriptRun):
        from agedepth.api.oxcal_run import run_script  # Its parser is slow to load.

        refuse_existing([folder / name for name in RESULT_FILES], overwrite)
        return run_script(run_file, folder, overwrite, threads, progress, say)
    model, output = _model(run_file), run_file.output
    if output.depths is not None and output.step is not None:
        raise InputError("Give either a list of depths or a step, not both.")
    copies = _plan_copies(run_file, folder, overwrite)
    evidence = _read_evidence(run_file)
    units = [part.depth_unit for part in evidence if isinstance(part, Dates | Lead210)]
    units += [part.depth_unit for part in evidence[:1] if isinstance(part, Cycles)]
    unit = next(filter(None, units), None)
    axis = evidence[0].axis if isinstance(evidence[0], Dates) else run_file.section.axis or "depth"
    depths = output.depths
    if isinstance(depths, Path):
        depths = tuple(read_depths(depths, unit=unit))
    horizons = output.horizons and read_horizons(output.horizons, unit, axis)
    said = [*run_file.notes] if isinstance(run_file, BaconRun) else []
    said += [note for part in evidence for note in getattr(part, "notes", ())]
    for note in said:
        say(note)

    earlier_tables = _earlier_tables(folder)
    with reporting(progress) as report, new_folder(folder, overwrite) as scratch:
        chronology = fit(
            evidence,
            model,
            section=run_file.section,
            depths=depths,
            seed=run_file.seed,
            sampling=run_file.sampling,
            threads=threads,
            progress=report,
        )
        report("Writing the results", 1.0)
        _write_results(chronology, run_file.output, horizons, scratch)
        _write_inputs(chronology, run_file, copies, scratch)
        written = [folder / file.name for file in scratch.iterdir()]
        refuse_replacing(copies, written)
    inputs = {source.resolve() for source in copies}
    for stale in earlier_tables - set(written):
        if stale.resolve() not in inputs:
            stale.unlink(missing_ok=True)
    on_cycles = verdict.cycles(chronology.posterior)
    for line in dict.fromkeys([*on_cycles, *chronology.notes, *chronology.verdict]):
        if line not in said:
            say(line)
    return chronology


def read_run(path: PathLike) -> RunFile | ScriptRun:
    """The run that a model.toml, an OxCal script or a Bacon core folder describes."""
    if Path(path, "model.toml").is_file():
        return read_run_file(Path(path, "model.toml"))
    return read_bacon_folder(path) if Path(path).is_dir() else read_run_file(path)


def _options(part: Settings) -> dict[str, Any]:
    return part.model_dump(exclude={"file"}, exclude_none=True)


def _read_evidence(run_file: RunFile) -> list[Input]:
    """All that a run file names or states, with its table of dates first."""
    evidence: list[Input] = []
    if dates := run_file.dates:
        evidence.append(read_dates(dates.file, **{"axis": run_file.section.axis} | _options(dates)))
    if lead := run_file.lead210:
        evidence.append(read_lead210(lead.file, **_options(lead)))
    return [
        *evidence,
        *(read_counts(part.file, **_options(part)) for part in run_file.counts),
        *(read_density(part.file, **_options(part)) for part in run_file.densities),
        *map(_read_record, run_file.records),
        *run_file.intervals,
        *run_file.levels,
        *run_file.reservoirs,
        *run_file.systematics,
    ]


def _read_record(part: RecordFile) -> Cycles:
    options = _options(part)
    if "age" in options:
        options["targets"] = orbital_targets(options.pop("age"))
    return read_cycles(part.file, **options)


def _model(run_file: RunFile) -> Model:
    settings = dict(run_file.model)
    if run_file.layers is not None:
        name = str(settings.setdefault("name", AstroBayes.name))
        if name.lower() != AstroBayes.name or "layers" in settings:
            raise InputError("A table of layers goes with the model astrobayes, and only once.")
        settings["layers"] = read_layers(run_file.layers.file, **_options(run_file.layers))
    return make_model(settings)


def _plan_copies(run_file: RunFile, folder: Path, overwrite: bool) -> dict[Path, Path]:
    """Where each input file is kept within the folder. Raises if the folder cannot be used."""
    results = [folder / name for name in RESULT_FILES]
    copies: dict[Path, Path] = {}

    def keep(source: Path) -> Path:
        refuse_replacing([source], results)
        copy = Path(INPUT_FOLDER, source.name)
        if source not in copies and copy in copies.values():
            copy = Path(INPUT_FOLDER, str(len(copies)), source.name)
        return copies.setdefault(source, copy)

    run_file.with_files(keep)
    refuse_existing([*results, *(folder / copy for copy in copies.values())], overwrite)
    return copies


def _earlier_tables(folder: Path) -> set[Path]:
    """The further tables of a fit that is being replaced, which must not pass for the new one's."""
    try:
        earlier = read_posterior(folder / "chronology.nc")
    except InputError:
        return set()
    names = [*earlier.draws.tables, *["record_ages"] * bool(earlier.problem.cycles), "horizon_ages"]
    return {folder / f"{Path(name).name}.csv" for name in names}


def _write_results(
    chronology: Chronology, output: Output, horizons: pd.DataFrame | None, folder: Path
) -> None:
    calendar = output.calendar
    tables = {
        **chronology.tables,
        "ages": chronology.summary(step=output.step, calendar=calendar),
        "dates": chronology.dates(calendar),
    }
    if horizons is not None:
        tables["horizon_ages"] = chronology.horizons(horizons, calendar)
    if chronology.posterior.problem.cycles:
        tables["record_ages"] = chronology.record_ages(calendar)
    for name, table in tables.items():
        write_csv(table, folder / f"{name}.csv")
    chronology.save(folder / "chronology.nc")
    chronology.report(folder / "report.html", calendar, horizons=horizons)


def _write_inputs(
    chronology: Chronology, run_file: RunFile, copies: dict[Path, Path], folder: Path
) -> None:
    for source, copy in copies.items():
        (folder / copy).parent.mkdir(parents=True, exist_ok=True)
        source.copy(folder / copy)
    model, section = dict(chronology.posterior.model), chronology.section
    if run_file.layers is not None:
        del model["layers"]
    # A model may add breaks of its own, which an edit to its settings should then move.
    breaks = {name: getattr(run_file.section, name) for name in ("hiatuses", "boundaries")}
    as_run = {"seed": chronology.seed, "model": model, "section": section.model_copy(update=breaks)}
    repeat = run_file.with_files(copies.__getitem__).model_copy(update=as_run)
    write_run_file(repeat, folder / "model.toml")
