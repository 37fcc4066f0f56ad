"""Filling the report's template."""

from collections.abc import Iterator, Sequence
from importlib.resources import files
from typing import Any, NamedTuple

import jinja2
import pandas as pd

from agedepth.formats.output import PathLike, new_file
from agedepth.inference.chains import converged
from agedepth.plots.catalogue import Entry, View, figures_of
from agedepth.posterior import tables, verdict
from agedepth.posterior.queries import reported_range, round_step
from agedepth.posterior.result import Posterior
from agedepth.report import tables as shown
from agedepth.report.charts import chart_data, main_chart_data
from agedepth.report.methods import methods_paragraph
from agedepth.report.references import cited_in
from agedepth.report.wording import as_text, as_title
from agedepth.units import Calendar

MOST_AGES = 10_000
_PICTURE_DPI = 130


class _Part(NamedTuple):
    title: str
    help: str = ""
    charts: Sequence[dict[str, Any]] = ()
    picture: str | None = None
    inches: float = 0
    table: shown.Table | None = None


def write_report(
    posterior: Posterior,
    path: PathLike,
    calendar: Calendar = "bp",
    overwrite: bool = False,
    horizons: pd.DataFrame | None = None,
) -> None:
    """Write the report of a fit."""
    problem, draws = posterior.problem, posterior.draws
    view = View(posterior, calendar, horizons)
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("agedepth.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    templates.policies["json.dumps_kwargs"] = {"separators": (",", ":"), "allow_nan": False}
    with new_file(path, overwrite) as scratch:
        dates = tables.date_table(posterior)
        dates_shown = dates if calendar == "bp" else tables.date_table(posterior, calendar)
        methods = methods_paragraph(posterior, dates, calendar)
        page = templates.get_template("report.html").render(
            title=problem.dates.source.replace("the DataFrame", "") or "Chronology",
            style=_own_text("report.css"),
            script=_own_text("draw.js") + _own_text("explore.js"),
            converged=converged(draws.diagnostics),
            headline=verdict.headline(posterior),
            wary=any(not line.startswith("Cycles detected") for line in verdict.cycles(posterior)),
            cautions=verdict.cautions(posterior),
            all_clear=_all_clear(posterior, dates),
            notes=verdict.notes(posterior),
            age_unit=view.scale.label.replace("year CE", "astronomical years CE (0 is 1 BCE)"),
            age_depth=main_chart_data(posterior, view.scale, dates),
            ages=shown.ages_table(posterior, _ages(posterior, calendar)),
            dates=shown.dates_table(posterior, dates_shown),
            methods=methods,
            references=cited_in(methods),
            results={as_title(name): as_text(value) for name, value in draws.results.items()},
            parts=list(_parts(view)),
            settings=shown.settings_tables(posterior),
        )
        scratch.write_text(page, encoding="utf-8")


def _own_text(name: str) -> str:
    return (files("agedepth.report") / name).read_text(encoding="utf-8")


def _all_clear(posterior: Posterior, dates: pd.DataFrame) -> str:
    """What the cautions leave unsaid."""
    said = ["No date is doubtful."] * (not dates["doubtful"].any())
    said += ["No depth is extrapolated."] * (posterior.problem.extent == posterior.problem.informed)
    return " ".join(said)


def _ages(posterior: Posterior, calendar: Calendar) -> pd.DataFrame:
    """The usual table of ages, or one at round steps if that would swell the page."""
    positions = tables.default_positions(posterior)
    if len(positions) > MOST_AGES:
        top, base = reported_range(posterior)
        positions = tables.default_positions(posterior, round_step((base - top) / 1000))
    return tables.age_table(posterior, positions, calendar=calendar)


def _parts(view: View) -> Iterator[_Part]:
    """The further figures and tables. Those of one name go together."""
    posterior = view.posterior
    found = {name: shown.any_table(name, frame) for name, frame in posterior.draws.tables.items()}
    if view.horizons is not None:
        table = tables.horizon_table(posterior, view.horizons, view.calendar)
        found["horizons"] = shown.any_table("horizon_ages", table, ("mean", "lo68", "hi68"))
    if posterior.draws.parameters:
        found["priors"] = shown.parameters_table(tables.parameter_table(posterior))
    figures = figures_of(view)
    for name in [name for name in found if name not in figures]:
        yield _Part(as_title(name), table=found[name])
    for name, entry in figures.items():
        yield _figure(entry, view)._replace(table=found.get(name))


def _figure(entry: Entry, view: View) -> _Part:
    drawn = entry.draw(view)
    if isinstance(drawn, list):
        return _Part(entry.title, entry.help, [chart_data(chart) for chart in drawn])
    from agedepth.plots.figure import as_png

    picture = shown.data_link("image/png", as_png(drawn, _PICTURE_DPI))
    return _Part(entry.title, entry.help, picture=picture, inches=drawn.get_figwidth())
