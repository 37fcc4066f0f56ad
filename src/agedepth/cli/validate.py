"""The command `validate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

import typer
from typer import Argument, Option

from agedepth.cli import options
from agedepth.cli.options import (
    assignments,
    name_or_file,
    refuse_jobs_with_scheduler,
    with_settings,
    without_none,
)
from agedepth.cli.outcome import speaker
from agedepth.errors import InputError

if TYPE_CHECKING:
    from agedepth.validation.study import Entrant
    from agedepth.validation.trials import Source


def validate(
    truths: Annotated[
        list[str],
        Argument(
            metavar="TRUTH...",
            help="A table of true depths and ages, or a kind of core to simulate: smooth, rough, "
            "abrupt, hiatus or cyclic. A kind takes settings, as in rough:length=200,duration=3000 "
            "or cyclic:noise=1,orbit=La2004.csv.",
        ),
    ],
    out: options.Out,
    model: Annotated[
        list[str] | None,
        Option(
            metavar="NAME[:SETTINGS]",
            help="Such as bchron or bacon:thick=5,acc_shape=3. May repeat.",
            show_default="that of fit",
        ),
    ] = None,
    dates: Annotated[str, Option(metavar="N[,N]", help="The numbers of dates.")] = "6,11,21",
    spacing: Annotated[str, Option(metavar="even|random", help="Of the dates.")] = "even",
    margin: Annotated[
        float, Option(help="The end dates lie within this share of the core's ends.")
    ] = 0.0,
    error: Annotated[
        float | None,
        Option(help="Of a date, in the truth's unit.", show_default="30 years; cyclic: 0.03 Myr"),
    ] = None,
    curve: Annotated[
        str | None,
        Option(help="A name from 'agedepth curves', a file, or calendar.", show_default="intcal20"),
    ] = None,
    outliers: Annotated[int, Option(help="How many dates of each set are shifted.")] = 0,
    outlier_shift: Annotated[
        str | None, Option(metavar="LEAST:MOST", help="By how much.", show_default="7 to 33 errors")
    ] = None,
    scatter: Annotated[float, Option(help="The true error over the stated one.")] = 1.0,
    curve_noise: Annotated[bool, Option(help="Add the curve's error to the scatter.")] = True,
    declare_hiatuses: Annotated[
        bool, Option("--declare-hiatuses", help="Tell the models where the true hiatuses are.")
    ] = False,
    window: Annotated[
        float | None, Option(help="Thickness for scoring rates.", show_default="1/20 of the core")
    ] = None,
    replicates: Annotated[int, Option(min=1, help="Sets of dates for each number.")] = 10,
    read: Annotated[
        list[str] | None,
        Option(
            metavar="NAME=VALUE",
            help="How to read a table, such as age_unit=ka or calendar=ce. May repeat.",
        ),
    ] = None,
    seed: Annotated[int | None, Option(min=0, help="The same seed repeats a study.")] = None,
    max_iterations: options.MaxIterations = None,
    jobs: Annotated[int | None, Option(min=1, help="Fits at once.", show_default="all")] = None,
    scheduler: options.Scheduler = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Score models against known ages, with simulated dates."""
    from agedepth.formats.output import new_folder, refuse_unusable_folder
    from agedepth.inference.chains import Sampling
    from agedepth.parallel.executor import usable_cores
    from agedepth.validation import study
    from agedepth.validation.dating import Dating
    from agedepth.validation.results import result_files
    from agedepth.validation.truth_tables import TruthOptions

    say = speaker(quiet)
    refuse_jobs_with_scheduler(jobs, scheduler)
    refuse_unusable_folder(out, result_files(out), map(Path, truths), overwrite)
    design = without_none(
        spacing=spacing,
        margin=margin,
        error=error,
        curve=name_or_file(curve),
        curve_noise=curve_noise,
        scatter=scatter,
        outliers=outliers,
        outlier_shift=outlier_shift and options.limits("--outlier-shift", outlier_shift, "200:900"),
    )
    datings = [Dating(count=count, **design) for count in dates.split(",")]
    models = [_entrant(text) for text in model or []]
    with options.option_hint({"--read": TruthOptions}):
        sources = [_source(text, assignments("--read", read)) for text in truths]
    notes = [note for source in sources for note in getattr(source, "notes", ())]
    if read and not notes:
        raise InputError("--read is for a table. Give a kind's settings as in rough:length=200.")
    for note in notes:
        say(note)
    # Entered first, so that a folder that cannot be written is refused before the work is done.
    with new_folder(out, overwrite) as scratch:
        validation = study.validate(
            sources,
            models or None,
            datings,
            replicates=replicates,
            seed=seed,
            declare_hiatuses=declare_hiatuses,
            window=window,
            sampling=Sampling(max_iterations=max_iterations),
            jobs=jobs or usable_cores(),
            scheduler=scheduler,
            progress=not quiet,
        )
        if (validation.runs["status"] == "failed").all():
            raise InputError("\n".join(["No fit succeeded.", *validation.troubles]))
        say(validation.table)
        for trouble in validation.troubles:
            typer.echo(trouble, err=True)
        validation.save(scratch)
    say(f"Wrote {out}, with seed {validation.seed}. Start with summary.csv and the figures.")


def _entrant(text: str) -> Entrant:
    from agedepth.models.catalogue import make_model
    from agedepth.validation.layering import TrueLayers

    settings = with_settings("name", text)
    if settings["name"].lower() == "astrobayes":
        return TrueLayers({name: value for name, value in settings.items() if name != "name"})
    return make_model(settings)


def _source(text: str, reading: dict[str, Any]) -> Source:
    from agedepth.validation.cyclic import CyclicSediment
    from agedepth.validation.truth_tables import read_truth
    from agedepth.validation.truths import Kind, Sediment

    if text.partition(":")[0] in get_args(Kind):
        return Sediment(**with_settings("kind", text))
    if text.partition(":")[0] == "cyclic":
        return CyclicSediment(**with_settings("kind", text))
    if text.isalpha() and not Path(text).exists():
        kinds = ", ".join([*get_args(Kind), "cyclic"])
        raise InputError(f"{text!r} is neither a file nor a kind of core. The kinds are: {kinds}.")
    return read_truth(text, **reading)
