"""The commands `fit`, `run` and `example`."""

import warnings
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from agedepth.cli import evidence, options
from agedepth.cli.options import assignments, without_none
from agedepth.cli.outcome import NOT_CONVERGED, speaker
from agedepth.errors import ConvergenceWarning, InputError

if TYPE_CHECKING:
    from agedepth.formats.run_file import RunFile, ScriptRun


def fit(
    out: options.Out,
    dates: Annotated[
        Path | None, Argument(metavar="DATES", help="A table of dates, or a Bacon core folder.")
    ] = None,
    model: Annotated[
        str | None,
        Option(
            metavar="NAME",
            help="auto, bacon, bchron, psequence, clam or astrobayes.",
            show_default="auto",
        ),
    ] = None,
    lead210: evidence.Lead210 = None,
    read_lead210: evidence.ReadLead210 = None,
    counts: evidence.Counts = None,
    read_counts: evidence.ReadCounts = None,
    interval: evidence.Intervals = None,
    level: evidence.Levels = None,
    reservoir: evidence.Reservoirs = None,
    systematic: evidence.Systematics = None,
    record: Annotated[
        list[Path] | None, Option(metavar="FILE", help="A cyclic proxy record. May repeat.")
    ] = None,
    targets: options.Targets = None,
    age: Annotated[
        float | None,
        Option(metavar="MA", help="Or the age whose cycles to use.", show_default="the dates'"),
    ] = None,
    rates: Annotated[
        str | None,
        Option(metavar="LOW:HIGH", help="The record's rates, in m/Myr.", show_default="the dates'"),
    ] = None,
    find_hiatuses: Annotated[
        bool, Option("--find-hiatuses", help="Search the record for undeclared hiatuses.")
    ] = False,
    layers: options.Layers = None,
    read_record: Annotated[list[str] | None, options.record_reading("--read-record")] = None,
    thick: Annotated[float | None, Option(help="Bacon's section thickness.")] = None,
    acc_mean: Annotated[
        str | None, Option(metavar="RATE[,RATE]", help="Bacon's prior mean time per depth.")
    ] = None,
    setting: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="Any setting of the model. May repeat."),
    ] = None,
    hiatus: options.Hiatuses = None,
    slump: options.Slumps = None,
    boundary: options.Boundaries = None,
    height: options.Height = False,
    coring_year: options.CoringYear = None,
    curve: options.Curve = None,
    postbomb: options.Postbomb = None,
    delta_r: options.DeltaR = None,
    delta_std: options.DeltaStd = None,
    read: options.Read = None,
    depths: Annotated[
        Path | None, Option(metavar="FILE", help="The depths to list in ages.csv.")
    ] = None,
    step: Annotated[float | None, Option(help="Or the spacing of those depths.")] = None,
    horizons: Annotated[
        Path | None, Option(metavar="FILE", help="Horizons to date: id, position, thickness.")
    ] = None,
    calendar: Annotated[
        options.CalendarChoice | None, Option(help="Calendar of the results.", show_default="bp")
    ] = None,
    seed: options.Seed = None,
    max_iterations: options.MaxIterations = None,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Fit an age-depth model to dates, and to any lead-210, counts or cyclic records."""
    from agedepth.formats.bacon_folder import read_bacon_folder
    from agedepth.formats.run_file import CountsFile, DatesFile, LeadFile, RecordFile, RunFile

    reading = options.date_options(options.curve_options(curve, postbomb, delta_r, delta_std), read)
    if dates is None and reading:
        raise InputError(f"No table of dates was named, so {', '.join(reading)} would do nothing.")
    if dates is None and not (lead210 or level or record):
        raise InputError("Name a table of dates, as in: agedepth fit core.csv --out result")
    folder = dates if dates and dates.is_dir() else None
    if model is None and (thick is not None or acc_mean is not None):
        model = "bacon"
    settings = without_none(
        thick=thick,
        acc_mean=acc_mean,
        rates=rates and options.limits("--rates", rates, "5:20"),
        find_hiatuses=find_hiatuses or None,
    ) | assignments("--set", setting)
    given = without_none(
        seed=seed,
        dates=dates and reading | ({} if folder else {"file": dates}),
        **evidence.files(lead210, read_lead210, counts, read_counts),
        **evidence.stated(interval, level, reservoir, systematic),
        records=_records(record or [], targets, age, read_record),
        layers=layers and {"file": layers},
        model=without_none(name=model) | {name: options.listed(v) for name, v in settings.items()},
        section=options.section(hiatus, slump, boundary, height, coring_year),
        sampling={"max_iterations": max_iterations},
        output=without_none(depths=depths, step=step, horizons=horizons, calendar=calendar),
    )
    run_file = read_bacon_folder(folder, given) if folder else RunFile(**given)
    readers: dict[str, Any] = {"--read": DatesFile, "--read-record": RecordFile}
    readers |= {"--read-lead210": LeadFile, "--read-counts": CountsFile}
    files = {"--read-record": record, "--read-counts": counts, "--read-lead210": [lead210]}
    flags = {path.name: flag for flag, paths in files.items() for path in paths or [] if path}
    with options.option_hint(readers, flags):
        _carry_out(run_file, out, overwrite, threads, quiet)


def run(
    settings: Annotated[
        Path, Argument(metavar="MODEL.toml|MODEL.oxcal", help="A run file or an OxCal script.")
    ],
    out: options.Out,
    seed: options.Seed = None,
    curve: Annotated[
        str | None, Option(help="For a script that names none.", show_default="intcal20")
    ] = None,
    threads: options.Threads = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Fit the model in a run file or an OxCal script, or repeat an earlier run."""
    from agedepth.api.run import read_run
    from agedepth.formats.run_file import ScriptRun

    run_file = read_run(settings)
    if curve is not None and not isinstance(run_file, ScriptRun):
        raise InputError("--curve is for OxCal scripts. In a run file, set it under [dates].")
    changed = run_file.model_copy(update=without_none(seed=seed, curve=curve))
    _carry_out(changed, out, overwrite, threads, quiet)


def example(
    name: Annotated[str, Argument(help="Which example: lake, joint or cycles.")] = "lake",
    out: options.Out = Path("agedepth-example"),
    files: Annotated[
        bool, Option("--files", help="Fit nothing, and copy the files that the manual uses.")
    ] = False,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Fit a bundled example. Its folder then holds input files to imitate."""
    from agedepth.api.examples import copy_examples, example_file

    if not files:
        _carry_out(example_file(f"{name}.toml"), out, overwrite, None, quiet)
        return
    copy_examples(out, overwrite)
    if not quiet:
        typer.echo(f"Wrote {out}.")


def _carry_out(
    settings: Path | RunFile | ScriptRun,
    out: Path,
    overwrite: bool,
    threads: int | None,
    quiet: bool,
) -> None:
    from agedepth.api.run import run

    say = speaker(quiet)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        chronology = run(
            settings, out, overwrite=overwrite, threads=threads, progress=not quiet, say=say
        )
    reports = [str(path.relative_to(out)) for path in sorted(out.glob("sequence-*/report.html"))]
    reports = ["report.html"] if (out / "report.html").exists() else reports
    say(f"Wrote {out}." + f" Open {', '.join(reports)} to check the ages." * bool(reports))
    if not chronology.converged:
        typer.echo(chronology.verdict[0] if quiet else "Error: the fit did not converge.", err=True)
        raise typer.Exit(NOT_CONVERGED)


def _records(
    files: list[Path], targets: Path | None, age: float | None, read: list[str] | None
) -> list[Any]:
    """A record for each file, and for each of its columns if several are named."""
    if not files and (targets or read or age is not None):
        raise InputError("--targets, --age and --read-record need a record. Add --record FILE.")
    reading = assignments("--read-record", read)
    columns = reading.pop("value_column", None)
    return [
        {**reading, "file": file, "targets": targets, "age": age, "value_column": column}
        for file in files
        for column in (columns if isinstance(columns, list) else [columns])
    ]
