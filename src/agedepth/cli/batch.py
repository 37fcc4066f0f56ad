"""The command `batch`."""

import textwrap
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

from agedepth.cli import options
from agedepth.cli.options import Scheduler, refuse_jobs_with_scheduler, with_settings, without_none
from agedepth.cli.outcome import INTERRUPTED, speaker
from agedepth.errors import InputError

if TYPE_CHECKING:
    from agedepth.batch.results import Batch

_MOST_SHOWN = 5


def batch(
    source: Annotated[
        Path,
        Argument(
            metavar="FOLDER|TABLE",
            help="A folder of tables, a Bacon runs folder, or one table with a column 'core'.",
        ),
    ],
    out: options.Out,
    model: Annotated[
        str | None,
        Option(
            metavar="NAME[:SETTINGS]",
            help="Such as bchron or bacon:thick=5,acc_shape=3.",
            show_default="auto",
        ),
    ] = None,
    exceptions: Annotated[
        Path | None,
        Option(metavar="FILE", help="Settings by core: curve, delta_r, hiatus, depths and more."),
    ] = None,
    coring_year: options.CoringYear = None,
    curve: options.Curve = None,
    postbomb: options.Postbomb = None,
    delta_r: options.DeltaR = None,
    delta_std: options.DeltaStd = None,
    read: options.Read = None,
    depths: Annotated[
        Path | None, Option(metavar="FILE", help="The depths to list, by core or for all.")
    ] = None,
    step: Annotated[float | None, Option(help="Their spacing, where none are listed.")] = None,
    calendar: options.Calendar = "bp",
    seed: Annotated[
        int | None, Option(min=0, help="With its name, gives a core's seed.", show_default="1")
    ] = None,
    max_iterations: options.MaxIterations = None,
    members: Annotated[
        int | None, Option(min=1, help="Curves kept of each core.", show_default="500")
    ] = None,
    time_limit: Annotated[
        float | None, Option(metavar="SECONDS", help="For each core.", show_default="300")
    ] = None,
    jobs: Annotated[int | None, Option(min=1, help="Cores at once.", show_default="all")] = None,
    scheduler: Scheduler = None,
    overwrite: Annotated[
        bool, Option("--overwrite", help="Replace results that are not a batch's.")
    ] = False,
    quiet: options.Quiet = False,
) -> None:
    """Fit many cores. Run it again to resume, or to redo the cores that changed."""
    from agedepth.batch.run import fit_batch
    from agedepth.inference.chains import Sampling
    from agedepth.models.catalogue import make_model
    from agedepth.section import Section

    say = speaker(quiet)
    refuse_jobs_with_scheduler(jobs, scheduler)
    reading = options.curve_options(curve, postbomb, delta_r, delta_std)
    try:
        results = fit_batch(
            source,
            out,
            None if model is None else make_model(with_settings("name", model)),
            exceptions=exceptions,
            read=options.date_options(reading, read),
            section=Section(coring_year=coring_year),
            depths=depths,
            step=step,
            calendar=calendar,
            sampling=Sampling(max_iterations=max_iterations),
            jobs=jobs,
            scheduler=scheduler,
            overwrite=overwrite,
            progress=not quiet,
            say=say,
            **without_none(seed=seed, members=members, time_limit=time_limit),
        )
    except KeyboardInterrupt:
        typer.echo("Stopped. Finished cores are kept: run the same command to go on.", err=True)
        raise typer.Exit(INTERRUPTED) from None
    current = len(results.status) - results.redone
    say(f"{results!r}" + f" {current:,} were up to date." * bool(current))
    _tell_troubles(results)
    say(f"Wrote {out}. Open index.html to check the cores.")


def _tell_troubles(results: Batch) -> None:
    status = results.status
    if (status["status"] == "failed").all():
        with options.reading_hint():
            core, message = status[["core", "message"]].iloc[0]
            raise InputError(f"No core could be fitted; see status.csv. Core {core!r}: {message}")
    troubled = status[status["status"] != "ok"].sort_values("rank")
    for core, word, message in troubled[["core", "status", "message"]].to_numpy()[:_MOST_SHOWN]:
        typer.echo(f"Core {core!r}, {word}: {textwrap.shorten(message, 300)}", err=True)
    if len(troubled) > _MOST_SHOWN:
        typer.echo(f"See status.csv for {len(troubled) - _MOST_SHOWN:,} more.", err=True)
