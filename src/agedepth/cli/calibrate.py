"""The commands `calibrate` and `curves`."""

import re
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument, Option

from agedepth.cli import options
from agedepth.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

CONTEXT_SETTINGS = {"ignore_unknown_options": True}
"""Register `calibrate` with these, so that a negative age is not taken for an option."""

MOST_PRINTED = 50
USAGE = "Give an age and its error for each date, as in: agedepth calibrate 2450 30"


def calibrate(
    dates: Annotated[
        list[str],
        Argument(metavar="AGE ERROR ... | TABLE", help="Ages with 1-sigma errors, or a table."),
    ],
    curve: options.Curve = None,
    postbomb: options.Postbomb = None,
    delta_r: options.DeltaR = None,
    delta_std: options.DeltaStd = None,
    f14c: Annotated[bool, Option("--f14c", help="The values are F14C.")] = False,
    pmc: Annotated[bool, Option("--pmc", help="The values are percent modern carbon.")] = False,
    student_t: Annotated[bool, Option("--student-t", help="Use heavy-tailed errors.")] = False,
    sampling_year: Annotated[
        int | None, Option(help="Year CE of collection; no age is later.", show_default="this year")
    ] = None,
    calendar: options.Calendar = "bp",
    probability: Annotated[float, Option(help="What the ranges hold.")] = 0.954,
    read: options.Read = None,
    plot: Annotated[Path | None, Option(help="Save a figure (.png, .pdf or .svg).")] = None,
    out: Annotated[Path | None, Option(help="Save a CSV table, a row a date.")] = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Calibrate radiocarbon dates, as in: agedepth calibrate 2450 30"""
    from agedepth.formats.output import refuse_existing, refuse_replacing, write_csv

    if unknown := [word for word in dates if re.match(r"--|-[^\d.]", word)]:
        raise InputError(f"There is no option {unknown[0]}. See: agedepth calibrate --help")
    if f14c and pmc:
        raise InputError("Give --f14c or --pmc, not both.")
    if plot and out and plot.resolve() == out.resolve():
        raise InputError("--plot and --out name the same file. Give each its own.")
    results = [path for path in (plot, out) if path]
    refuse_replacing([Path(dates[0])], results)
    refuse_existing(results, overwrite)

    given = options.curve_options(curve, postbomb, delta_r, delta_std)
    depths = None
    if len(dates) == 1 and (Path(dates[0]).exists() or re.search(r"[^\d\s.,±+/−-]", dates[0])):
        if f14c or pmc:
            raise InputError(
                "For a table, leave out --f14c and --pmc: head the column F14C or pMC."
            )
        with options.reading_hint():
            inputs, depths = _from_table(Path(dates[0]), options.date_options(given, read))
    elif read:
        raise InputError("--read is for a table, and no table was given.")
    else:
        inputs = (
            _from_words(dates) | given | {"quantity": "f14c" if f14c else "pmc" if pmc else "age"}
        )

    from agedepth.api.calibration import calibrate

    result = calibrate(
        **inputs,
        student_t=student_t,
        sampling_year=sampling_year,
        calendar=calendar,
        probability=probability,
    )
    if plot:
        from agedepth.plots.style import save_figure

        save_figure(result.plot(), plot, overwrite)
    if out:
        summary = result.summary().round(
            dict.fromkeys(["median", "mean", "sd", "older", "younger"], 2)
        )
        if depths is not None:
            summary.insert(1, depths.name, depths.to_numpy())
        write_csv(summary, out, overwrite)
    typer.echo(result.describe(MOST_PRINTED if out else None))


def curves() -> None:
    """List the bundled calibration curves."""
    from agedepth.radiocarbon.catalogue import CITATIONS, MIXTURE_FORM, ZONES, get_curve, zone_curve
    from agedepth.radiocarbon.curve import citation_of
    from agedepth.units import in_calendar

    typer.echo("Curves (--curve)")
    for name, citation in CITATIONS.items():
        young, old = get_curve(name).measured
        typer.echo(f"  {name:9} {young:,.0f} to {old:,.0f} cal BP  {citation}")
    typer.echo("\nPost-bomb zones (--postbomb, or as in intcal20+nh1), with Bacon's codes")
    for code, zone in enumerate(map(zone_curve, ZONES), start=1):
        last, first = in_calendar(zone.measured, "ce").astype(int)
        typer.echo(f"  {zone.name:6} {code}  {first} to {last} CE  {citation_of(zone)}")
    typer.echo(
        "\nWithout a zone, those of the curve's hemisphere are pooled. Later years are projected."
        f"\nA mixture is {MIXTURE_FORM}, with the first curve's fraction."
    )


def _from_words(words: list[str]) -> dict[str, Any]:
    numbers = []
    for word in re.sub(r"±|\+/?-", " ", " ".join(words).replace("−", "-")).split():
        try:
            numbers.append(float(word))
        except ValueError:
            raise InputError(f"{word!r} is not a plain number. {USAGE}") from None
    if not numbers or len(numbers) % 2:
        raise InputError(f"An age or an error is missing. {USAGE}")
    return {"ages": numbers[::2], "errors": numbers[1::2]}


def _from_table(path: Path, reading: dict[str, Any]) -> tuple[dict[str, Any], pd.Series | None]:
    """The arguments of `calibrate` for a table's radiocarbon dates, and their depths if any."""
    from agedepth.formats.dates.reader import DateOptions, dates_from_table, read_date_table
    from agedepth.formats.tables.headings import parse_heading
    from agedepth.formats.tables.names import role_of
    from agedepth.formats.tables.table import Column
    from agedepth.units import YEARS_PER_UNIT

    checked = DateOptions(**reading)
    table = read_date_table(path, checked)
    roles = {role_of(column.heading) for column in table.columns}
    has_depths = checked.depth_column or roles & {"depth", "position", "height", "top"}
    if not has_depths:
        # The reader wants depths, which a laboratory's report lacks. Row numbers keep its order.
        places = [float(place) for place in range(len(table.rows))]
        order = Column(table.columns[-1].number + 1, parse_heading("row number"), places)
        table = replace(table, columns=[*table.columns, order])
        checked = checked.model_copy(update={"depth_column": str(order.number)})
    dates = dates_from_table(table, checked)

    radiocarbon, limits = dates.table["curve"].isin(dates.curves), dates.has("limit")
    rows = dates.table[radiocarbon & ~limits]
    if rows.empty:
        raise InputError(f"{dates.source} has no radiocarbon dates to calibrate.")
    left_out = {"Calendar ages": (~radiocarbon).sum(), "Limits": (radiocarbon & limits).sum()}
    for note in [*dates.notes, *(f"{kind} left out: {n}." for kind, n in left_out.items() if n)]:
        typer.echo(note, err=True)
    years = YEARS_PER_UNIT[dates.age_unit] * rows[["age", "error", "delta_r", "delta_std"]]
    inputs = dict(years.rename(columns={"age": "ages", "error": "errors"}))
    inputs |= {"ids": rows["id"], "curve": [dates.curves[name] for name in rows["curve"]]}
    return inputs, rows["depth"].rename(dates.axis) if has_depths else None
