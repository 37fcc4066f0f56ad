"""The command `compare`."""

from pathlib import Path
from typing import Annotated

import typer
from typer import Argument, Option

from agedepth.cli import options
from agedepth.cli.options import with_settings
from agedepth.cli.outcome import NOT_CONVERGED, speaker
from agedepth.errors import InputError


def compare(
    dates: Annotated[Path, Argument(metavar="DATES", help="A table of dates.")],
    out: options.Out,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[:SETTINGS]",
            help="Such as bchron or bacon:thick=5,acc_shape=3. May repeat.",
            show_default="auto, bacon, bchron, psequence and clam",
        ),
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
    folds: Annotated[
        int | None,
        Option(
            min=2,
            metavar="N",
            help="Leave out every Nth date together, which is quicker for many dates.",
            show_default="one at a time",
        ),
    ] = None,
    calendar: options.Calendar = "bp",
    seed: options.Seed = None,
    max_iterations: options.MaxIterations = None,
    jobs: Annotated[int | None, Option(min=1, help="Refits at once.", show_default="all")] = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Fit several models to one core, and score them on left-out dates."""
    from agedepth.formats.dates.options import DateOptions
    from agedepth.formats.dates.reader import read_dates
    from agedepth.formats.output import new_folder, refuse_unusable_folder
    from agedepth.inference.chains import Sampling
    from agedepth.models.astrobayes.model import AstroBayes
    from agedepth.models.catalogue import make_model
    from agedepth.parallel.executor import usable_cores
    from agedepth.section import Section
    from agedepth.validation import comparison

    say = speaker(quiet)
    refuse_unusable_folder(out, comparison.result_files(out), [dates], overwrite)
    records = [with_settings("name", text) for text in model or []]
    if any(record["name"].lower() == AstroBayes.name for record in records):
        raise InputError("astrobayes needs a cyclic record, and compare takes only dates.")
    models = [make_model(record) for record in records]
    section = Section(**options.section(hiatus, slump, boundary, height, coring_year))
    given = options.curve_options(curve, postbomb, delta_r, delta_std)
    with options.reading_hint():
        reading = DateOptions(
            **options.date_options(given | options.without_none(axis=section.axis), read)
        )
        table = read_dates(dates, **reading.model_dump(exclude_none=True))
    for note in table.notes:
        say(note)
    # Entered first, so that a folder that cannot be written is refused before the work is done.
    with new_folder(out, overwrite) as scratch:
        found = comparison.compare(
            table,
            models or None,
            section=section,
            seed=seed,
            folds=folds,
            sampling=Sampling(max_iterations=max_iterations),
            calendar=calendar,
            jobs=jobs or usable_cores(),
            progress=not quiet,
        )
        say(found.text)
        for trouble in found.troubles:
            typer.echo(trouble, err=True)
        found.save(scratch)
    say(f"Wrote {out}, with seed {found.seed}. Start with comparison.png and scores.csv.")
    if not found.converged:
        raise typer.Exit(NOT_CONVERGED)
