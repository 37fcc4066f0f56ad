"""Filling the report's template."""

import base64
import io
from collections.abc import Iterator, Mapping
from math import floor, log10
from typing import Any, NamedTuple

import jinja2
import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from agedepth.formats.output import PathLike, new_file
from agedepth.inference.chains import converged
from agedepth.plots.age_depth import plot_age_depth
from agedepth.plots.catalogue import View, figures_of
from agedepth.plots.parameters import plot_diagnostics, plot_priors
from agedepth.posterior import tables, verdict
from agedepth.posterior.result import Posterior
from agedepth.units import Calendar, age_label


class _Table(NamedTuple):
    headings: list[str]
    rows: list[tuple[list[str], bool]]  # the cells, and whether the row is marked


class _Part(NamedTuple):
    title: str
    help: str = ""
    picture: str | None = None
    inches: float = 0
    table: _Table | None = None


def write_report(
    posterior: Posterior,
    path: PathLike,
    calendar: Calendar = "bp",
    overwrite: bool = False,
    horizons: pd.DataFrame | None = None,
) -> None:
    """Write the report of a fit."""
    problem, draws = posterior.problem, posterior.draws
    templates = jinja2.Environment(
        loader=jinja2.PackageLoader("agedepth.report", "."),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    with new_file(path, overwrite) as scratch:
        page = templates.get_template("report.html").render(
            title=problem.dates.source or "Chronology",
            converged=converged(draws.diagnostics),
            convergence=verdict.convergence(posterior),
            cautions=verdict.cautions(posterior),
            notes=verdict.notes(posterior),
            age_unit=age_label(calendar, problem.dates.age_unit),
            age_depth=_picture(plot_age_depth(posterior, calendar=calendar), 170),
            dates=_dates(posterior, calendar),
            results={_as_title(name): _as_text(value) for name, value in draws.results.items()},
            parts=list(_parts(View(posterior, calendar, horizons))),
            priors=_picture(plot_priors(posterior)) if draws.parameters else None,
            parameters=_parameters(posterior),
            diagnostics=_picture(plot_diagnostics(posterior)),
            settings=_settings(posterior),
        )
        scratch.write_text(page, encoding="utf-8")


def _parts(view: View) -> Iterator[_Part]:
    """The figures and tables that only some fits have. Those of one name go together."""
    frames = dict(view.posterior.draws.tables)
    if view.horizons is not None:
        table = tables.horizon_table(view.posterior, view.horizons, view.calendar)
        frames["horizons"] = table.drop(columns=["mean", "lo68", "hi68"])
    for name, entry in figures_of(view).items():
        figure = entry.draw(view)
        table = _frame(frames.pop(name)) if name in frames else None
        yield _Part(entry.title, entry.help, _picture(figure), figure.get_figwidth(), table)
    for name, frame in frames.items():
        yield _Part(_as_title(name), table=_frame(frame))


def _frame(frame: pd.DataFrame) -> _Table:
    rows = [([_as_text(cell) for cell in row], False) for row in frame.to_numpy(dtype=object)]
    return _Table([_as_title(name) for name in frame], rows)


def _picture(figure: Figure, dpi: int = 130) -> str:
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=dpi, metadata={"Software": None})
    return "data:image/png;base64," + base64.b64encode(image.getvalue()).decode()


def _decimals(spread: float, least: int = 0) -> int:
    """Enough decimals to show two figures of a spread."""
    return max(least, 1 - floor(log10(spread))) if spread > 0 else least


def _estimate(median: float, low: float, high: float, decimals: int) -> list[str]:
    return [f"{median:z.{decimals}f}", f"{low:z.{decimals}f} to {high:z.{decimals}f}"]


def _dates(posterior: Posterior, calendar: Calendar) -> _Table:
    table = tables.date_table(posterior, calendar)
    decimals = _decimals(float((table["modelled_hi95"] - table["modelled_lo95"]).median()))
    headings = ["ID", posterior.problem.dates.axis.capitalize(), "Measured", "Curve"]
    headings += ["Unmodelled", "95% range", "Modelled", "95% range", "Residual", "Outlier"]
    further = [name for name in posterior.draws.date_columns if name != "residual"]
    headings += map(_as_title, further)
    rows = []
    for row in table.to_dict("records"):
        offset = row.get("delta_r", 0), row.get("delta_std", 0)
        curve = row["curve"] + (f", ΔR {offset[0]:g} ± {offset[1]:g}" if any(offset) else "")
        cells = [row["id"], f"{row['depth']:.10g}", f"{row['age']:.7g} ± {row['error']:.4g}", curve]
        for kind in ("unmodelled", "modelled"):
            median, low, high = (row[f"{kind}_{name}"] for name in ("median", "lo95", "hi95"))
            cells += _estimate(median, low, high, decimals)
        outlier = row["outlier_probability"]
        cells += [f"{row['residual']:+z.1f}", "" if pd.isna(outlier) else f"{outlier:.0%}"]
        cells += ["" if pd.isna(row[name]) else f"{row[name]:.4g}" for name in further]
        rows.append((cells, row["doubtful"]))
    return _Table(headings, rows)


def _parameters(posterior: Posterior) -> _Table:
    rows = []
    for row in tables.parameter_table(posterior).itertuples():
        estimate = _estimate(row.median, row.lo95, row.hi95, _decimals(row.sd))
        checks = [f"{row.r_hat:.3f}", f"{min(row.ess_bulk, row.ess_tail):,.0f}"]
        rows.append(([row.label, row.unit, *estimate, *checks], False))
    return _Table(["Parameter", "Unit", "Median", "95% range", "R-hat", "Effective draws"], rows)


def _settings(posterior: Posterior) -> dict[str, dict[str, str]]:
    problem = posterior.problem
    groups: dict[str, Mapping[str, Any]] = {
        "Model": posterior.model,
        "Section": problem.section.model_dump(mode="json", exclude_none=True),
        "Run": {
            "agedepth": posterior.version,
            "seed": posterior.seed,
            **posterior.sampling.model_dump(exclude_none=True),
            "iterations": posterior.draws.iterations or [],
        },
        **{
            f"Preparation of {cycles.label}": cycles.preparation.model_dump(exclude_none=True)
            | {"targets (cycles/Myr)": cycles.targets and cycles.targets.frequency.tolist()}
            for cycles in problem.cycles
        },
        "Curves": {curve.name: curve.version for curve in problem.dates.curves.values()},
    }
    return {
        title: {name: _as_text(value) for name, value in group.items() if value != []}
        for title, group in groups.items()
        if group
    }


def _as_title(name: str) -> str:
    return name[:1].upper() + name[1:].replace("_", " ")


def _as_text(value: Any, separator: str = "; ") -> str:
    if isinstance(value, dict):
        return ", ".join(f"{name} {_as_text(part)}" for name, part in value.items())
    if isinstance(value, list):
        return separator.join(_as_text(part, " to ") for part in value)
    return f"{value:.6g}" if isinstance(value, float | np.floating) else str(value)
