"""A whole run: from a run file to a folder of results."""

import shutil
from collections.abc import Callable
from importlib.resources import files
from pathlib import Path

from agedepth.api.chronology import Chronology
from agedepth.api.fit import fit
from agedepth.api.progress import reporting
from agedepth.errors import InputError
from agedepth.formats.dates import read_dates
from agedepth.formats.depths import read_depths
from agedepth.formats.output import PathLike, new_folder, refuse_existing, write_csv
from agedepth.formats.run_file import RunFile, read_run_file, write_run_file
from agedepth.inference.chains import Progress
from agedepth.models.catalogue import make_model

RESULT_FILES = ("ages.csv", "dates.csv", "chronology.nc", "model.toml", "report.html")
INPUT_FOLDER = "inputs"


def run(
    settings: PathLike | RunFile,
    out: PathLike,
    *,
    overwrite: bool = False,
    threads: int | None = None,
    progress: bool | Progress = True,
    say: Callable[[str], None] = lambda line: None,
) -> Chronology:
    """Do what `agedepth run` does: fit the model in a model.toml and write the folder of results.

    Args:
        settings: The path of a model.toml.
        out: The folder. It gets all of the results or none, and a copy of the input files.
        overwrite: Whether to replace results that are already there.
        threads: As for `fit`.
        progress: As for `fit`.
        say: Is given each note and the verdict, as soon as they are known.
    """
    run_file = settings if isinstance(settings, RunFile) else read_run_file(settings)
    model, output, folder = make_model(run_file.model), run_file.output, Path(out)
    if output.depths is not None and output.step is not None:
        raise InputError("Give either a list of depths or a step, not both.")
    copies = _plan_copies(run_file, folder, overwrite)
    options = run_file.dates.model_dump(exclude={"file"}, exclude_none=True)
    if run_file.section.axis is not None:
        options.setdefault("axis", run_file.section.axis)
    dates = read_dates(run_file.dates.file, **options)
    depths = output.depths
    if isinstance(depths, Path):
        depths = tuple(read_depths(depths, unit=dates.depth_unit))
    for note in dates.notes:
        say(note)

    with reporting(progress) as report, new_folder(folder, overwrite) as scratch:
        chronology = fit(
            dates,
            model,
            section=run_file.section,
            depths=depths,
            seed=run_file.seed,
            sampling=run_file.sampling,
            threads=threads,
            progress=report,
        )
        report("Writing the results", 1.0)
        _write_results(chronology, run_file, copies, scratch)
    for line in [*chronology.posterior.draws.notes, *chronology.verdict]:
        say(line)
    return chronology


def example_file(name: str) -> Path:
    """The path of a bundled example file, such as "lake.csv" or "lake.toml"."""
    folder = Path(str(files("agedepth") / "examples"))
    known = sorted(path.name for path in folder.iterdir() if path.suffix in (".csv", ".toml"))
    if name not in known:
        raise InputError(f"There is no example file {name}. There are: {', '.join(known)}.")
    return folder / name


def _plan_copies(run_file: RunFile, folder: Path, overwrite: bool) -> dict[Path, Path]:
    """Where each input file is kept within the folder. Raises if the folder cannot be used."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file. The results need a folder.")
    results = [folder / name for name in RESULT_FILES]
    copies: dict[Path, Path] = {}

    def keep(source: Path) -> Path:
        if source.resolve() in [result.resolve() for result in results]:
            raise InputError(f"The results would replace the input {source}. Use another folder.")
        copy = Path(INPUT_FOLDER, source.name)
        if source not in copies and copy in copies.values():
            copy = Path(INPUT_FOLDER, str(len(copies)), source.name)
        return copies.setdefault(source, copy)

    run_file.with_files(keep)
    refuse_existing([*results, *(folder / copy for copy in copies.values())], overwrite)
    return copies


def _write_results(
    chronology: Chronology, run_file: RunFile, copies: dict[Path, Path], folder: Path
) -> None:
    output, posterior = run_file.output, chronology.posterior
    ages = chronology.summary(step=output.step, calendar=output.calendar)
    write_csv(ages, folder / "ages.csv")
    write_csv(chronology.dates(output.calendar), folder / "dates.csv")
    chronology.save(folder / "chronology.nc")
    chronology.report(folder / "report.html", output.calendar)
    for source, copy in copies.items():
        (folder / copy).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(source, folder / copy)
    as_run = {"seed": posterior.seed, "model": posterior.model, "section": chronology.section}
    repeat = run_file.with_files(copies.__getitem__).model_copy(update=as_run)
    write_run_file(repeat, folder / "model.toml")
