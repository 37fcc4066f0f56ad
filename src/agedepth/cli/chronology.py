"""The commands that work with a saved chronology: `ages`, `export`, `event` and `plot`."""

import warnings
from collections.abc import Iterator
from contextlib import contextmanager, nullcontext
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from agedepth.cli import options
from agedepth.cli.outcome import NOT_CONVERGED
from agedepth.errors import InputError

if TYPE_CHECKING:
    from agedepth.api.chronology import Chronology


Saved = Annotated[
    Path, Argument(metavar="CHRONOLOGY", help="A chronology.nc, or the folder that holds it.")
]
AgeUnit = Annotated[
    options.AgeUnitChoice | None, Option(help="Unit of the ages.", show_default="that of the dates")
]
ReadSamples = Annotated[
    list[str] | None,
    Option(
        "--read",
        metavar="NAME=VALUE",
        help="How to read the samples, such as position_column=2 or sheet=Pollen. May repeat.",
    ),
]


def ages(
    saved: Saved,
    samples: Annotated[Path, Argument(metavar="SAMPLES", help="A table with a depth column.")],
    out: Annotated[
        Path | None, Option(metavar="FILE", help="A CSV file.", show_default="print the table")
    ] = None,
    thickness: Annotated[
        float | None, Option(help="Of every sample.", show_default="as in the table")
    ] = None,
    prefix: Annotated[str, Option(help="What the new columns' names start with.")] = "age_",
    calendar: options.Calendar = "bp",
    age_unit: AgeUnit = None,
    read: ReadSamples = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Add ages and their ranges to a table of samples."""
    from agedepth.formats.output import csv_text, write_csv

    if out is not None and out.suffix.lower() not in (".csv", ".txt", ""):
        raise InputError(f"The table is written as CSV, so end the name of {out} in .csv.")
    with _opened(saved, out, overwrite, samples) as chronology, _reading_hint():
        table = chronology.add_ages(
            samples,
            thickness=thickness,
            prefix=prefix,
            as_typed=True,
            calendar=calendar,
            age_unit=age_unit,
            **_reading(read),
        )
        if out is None:
            typer.echo(csv_text(table), nl=False)
        else:
            write_csv(table, out, overwrite)
        for count, what in (
            (table[f"{prefix}median"].isna().sum(), "have no depth, and so no age"),
            (table[f"{prefix}extrapolated"].sum(), "lie beyond the dates, and are extrapolated"),
        ):
            if count:
                typer.echo(f"{count:,} of {len(table):,} samples {what}.", err=True)


def export(
    saved: Saved,
    out: Annotated[
        Path,
        Argument(
            metavar="FILE",
            help="An ensemble (.csv, .parquet), Bacon's table of ages (.txt), or LiPD (.lpd).",
        ),
    ],
    format: Annotated[
        str | None,
        Option(metavar="NAME", help="csv, parquet, bacon or lipd.", show_default="by the ending"),
    ] = None,
    depths: Annotated[Path | None, Option(metavar="FILE", help="The depths to export.")] = None,
    step: Annotated[float | None, Option(help="Or the spacing of those depths.")] = None,
    draws: Annotated[int, Option(min=1, help="At most so many curves.")] = 1000,
    calendar: options.Calendar = "bp",
    age_unit: AgeUnit = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write a chronology for another program."""
    from agedepth.formats.places.depths import read_depths

    with _opened(saved, out, overwrite, depths) as chronology:
        unit = chronology.posterior.problem.dates.depth_unit
        at = None if depths is None else read_depths(depths, unit=unit)
        asked: dict[str, Any] = {"format": format, "depths": at, "step": step, "draws": draws}
        chronology.export(out, calendar=calendar, age_unit=age_unit, overwrite=overwrite, **asked)


def event(
    saved: Saved,
    depth: Annotated[float, Argument(metavar="DEPTH", help="The level of the event.")],
    second: Annotated[
        float | None, Argument(metavar="[DEPTH]", help="The level of another, to compare.")
    ] = None,
    other: Annotated[
        Path | None,
        Option(metavar="CHRONOLOGY", help="The independently dated core of that other event."),
    ] = None,
    thickness: Annotated[float, Option(help="Within which each event's level is unknown.")] = 0.0,
    calendar: options.Calendar = "bp",
    age_unit: AgeUnit = None,
) -> None:
    """Give the age of an event; or of two, with the time between them and their order."""
    if other is not None and second is None:
        raise InputError("--other needs a second depth: that of the event in the other core.")
    with _opened(saved) as chronology:
        first = chronology.event(depth, thickness, calendar=calendar, age_unit=age_unit)
        if second is None:
            typer.echo(first)
            return
        with _opened(other) if other else nullcontext(chronology) as core:
            name = f"{second:g} in {other}" if other else None
            last = core.event(second, thickness, name=name, calendar=calendar, age_unit=age_unit)
            chance = _in_words(first.probability_before(last))
            lines = [first, last, first.time_until(last)]
            typer.echo("\n".join(map(str, lines)))
            typer.echo(f"Probability that {first.name} is older than {last.name}: {chance}")


def plot(
    saved: Saved,
    out: Annotated[Path, Argument(metavar="FILE", help="A .pdf, .svg or .png file.")],
    figure: Annotated[
        str,
        Option(metavar="NAME", help="age_depth, rate, proxy, flux, or a figure of the report."),
    ] = "age_depth",
    samples: Annotated[
        Path | None, Option(metavar="FILE", help="The table of a proxy or flux.")
    ] = None,
    column: Annotated[str | None, Option(help="Its column of values.")] = None,
    density: Annotated[str | None, Option(help="Its column of dry density, for a flux.")] = None,
    window: Annotated[float | None, Option(help="The depth over which a rate is a mean.")] = None,
    style: Annotated[
        str | None, Option(metavar="NAME", help="Of a proxy: envelope or bars.")
    ] = None,
    calendar: options.Calendar = "bp",
    age_unit: AgeUnit = None,
    read: ReadSamples = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Draw a figure of a chronology, with text that stays editable."""
    from agedepth.plots.style import save_figure

    figure = "proxy" if samples and figure == "age_depth" else figure
    if (figure in ("proxy", "flux")) != (samples is not None):
        raise InputError("The figures proxy and flux, and no others, take --samples FILE.")
    given = options.without_none(
        column=column, density=density, window=window, style=style, read=read or None
    )
    if unused := [name for name in given if name not in _FIGURE_OPTIONS.get(figure, ())]:
        raise InputError(f"--{unused[0]} has no effect on the figure {figure}. Leave it out.")
    given.pop("read", None)
    with _opened(saved, out, overwrite, samples) as chronology, _reading_hint():
        drawers: dict[str, Any] = {
            "age_depth": chronology.plot,
            "rate": chronology.plot_rate,
            "proxy": partial(chronology.plot_proxy, samples),
            "flux": partial(chronology.plot_flux, samples),
        }
        draw = drawers.get(figure, partial(chronology.figure, figure))
        drawn = draw(calendar=calendar, age_unit=age_unit, **given, **_reading(read))
        save_figure(drawn, out, overwrite)


_FIGURE_OPTIONS = {
    "rate": ("window",),
    "proxy": ("column", "style", "read"),
    "flux": ("column", "density", "window", "read"),
}

EVENT_SETTINGS = {"ignore_unknown_options": True}
"""Lets a depth or height be negative."""


@contextmanager
def _opened(
    saved: Path, out: Path | None = None, overwrite: bool = False, source: Path | None = None
) -> Iterator[Chronology]:
    """Load a chronology. Afterwards print any warnings, and fail if it had not converged."""
    from agedepth.api.chronology import load
    from agedepth.formats.output import refuse_existing, refuse_replacing

    file = saved / "chronology.nc" if saved.is_dir() else saved
    if out is not None:
        refuse_replacing(filter(None, [file, source]), [out])
        refuse_existing([out], overwrite)
    with warnings.catch_warnings(record=True, action="always", category=UserWarning) as caught:
        chronology = load(file)
        yield chronology
    for message in dict.fromkeys(str(warning.message) for warning in caught):
        typer.echo(f"Warning: {message}", err=True)
    if out is not None:
        typer.echo(f"Wrote {out}.")
    if not chronology.converged:
        raise typer.Exit(NOT_CONVERGED)


def _in_words(chance: float) -> str:
    """Some thousands of draws cannot show that an order is certain."""
    return "under 0.001" if chance < 0.001 else "over 0.999" if chance > 0.999 else f"{chance:.3f}"


def _reading(read: list[str] | None) -> dict[str, Any]:
    from agedepth.formats.tables.positions import PositionOptions

    return PositionOptions(**options.assignments("--read", read)).model_dump(exclude_none=True)


def _reading_hint() -> Any:
    from agedepth.formats.tables.positions import PositionOptions

    return options.option_hint({"--read": PositionOptions})
