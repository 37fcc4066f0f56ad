"""The report's tables: as shown, and as files to download."""

import base64
from collections.abc import Mapping
from typing import Any, NamedTuple

import pandas as pd

from agedepth.formats.output import csv_text
from agedepth.plots.age_depth_chart import measurement
from agedepth.plots.chart import depth_label
from agedepth.posterior.result import Posterior
from agedepth.posterior.timescale import decimals_for
from agedepth.report.wording import as_text, as_title

MOST_SHOWN = 3000


class Table(NamedTuple):
    """Headings; rows, each with whether it is marked; and the file that holds all of the table."""

    headings: list[str]
    rows: list[tuple[list[str], bool]]
    file: str
    link: str


def data_link(kind: str, contents: bytes) -> str:
    """An address that holds the contents of a file."""
    return f"data:{kind};base64,{base64.b64encode(contents).decode()}"


def _table(
    name: str, frame: pd.DataFrame, headings: list[str], rows: list[tuple[list[str], bool]]
) -> Table:
    link = data_link("text/csv;charset=utf-8", csv_text(frame).encode())
    return Table(headings, rows, f"{name}.csv", link)


def any_table(name: str, frame: pd.DataFrame, hidden: tuple[str, ...] = ()) -> Table:
    """A table whose columns the report knows nothing about."""
    shown = frame.drop(columns=list(hidden)).head(MOST_SHOWN)
    rows = [([as_text(cell) for cell in row], False) for row in shown.to_numpy(dtype=object)]
    return _table(name, frame, [as_title(column) for column in shown], rows)


def _range(low: float, high: float, decimals: int) -> str:
    return "" if pd.isna(low + high) else f"{low:z.{decimals}f} to {high:z.{decimals}f}"


def _estimate(median: float, low: float, high: float, decimals: int) -> list[str]:
    return ["" if pd.isna(median) else f"{median:z.{decimals}f}", _range(low, high, decimals)]


def ages_table(posterior: Posterior, table: pd.DataFrame) -> Table:
    """From `age_table`. Extrapolated rows are marked."""
    rows, decimals = [], decimals_for(float((table["hi95"] - table["lo95"]).quantile(0.25)))
    for row in table.head(MOST_SHOWN).itertuples():
        median, wide = _estimate(row.median, row.lo95, row.hi95, decimals)
        cells = [f"{row.depth:.10g}", median, _range(row.lo68, row.hi68, decimals), wide]
        if posterior.internal:
            cells += _estimate(row.median_internal, row.lo95_internal, row.hi95_internal, decimals)
        rows.append((cells, getattr(row, "extrapolated", False)))
    headings = [depth_label(posterior), "Median", "68% range", "95% range"]
    headings += ["Without systematic errors", "95% range"] * bool(posterior.internal)
    return _table("ages", table, headings, rows)


def dates_table(posterior: Posterior, table: pd.DataFrame) -> Table:
    """From `date_table`. Doubtful dates are marked."""
    decimals = decimals_for(float((table["modelled_hi95"] - table["modelled_lo95"]).median()))
    headings = ["ID", depth_label(posterior), "Measured", "Outlier", "Residual"]
    headings += ["Modelled", "95% range", "Unmodelled", "95% range", "Curve"]
    further = [name for name in posterior.draws.date_columns if name != "residual"]
    headings += map(as_title, further)
    rows = []
    for row in table.to_dict("records"):
        offset = row.get("delta_r", 0), row.get("delta_std", 0)
        curve = row["curve"] + (f", ΔR {offset[0]:g} ± {offset[1]:g}" if any(offset) else "")
        cells = [row["id"], f"{row['depth']:.10g}", measurement(row)]
        cells += [_cell(row["outlier_probability"], ".0%"), _cell(row["residual"], "+z.1f")]
        for kind in ("modelled", "unmodelled"):
            median, low, high = (row[f"{kind}_{name}"] for name in ("median", "lo95", "hi95"))
            cells += _estimate(median, low, high, decimals)
        cells += [curve, *(_cell(row[name], ".4g") for name in further)]
        rows.append((cells, row["doubtful"]))
    return _table("dates", table, headings, rows)


def _cell(value: float, form: str) -> str:
    return "" if pd.isna(value) else format(value, form)


def parameters_table(table: pd.DataFrame) -> Table:
    """From `parameter_table`."""
    rows = []
    for row in table.itertuples():
        estimate = _estimate(row.median, row.lo95, row.hi95, decimals_for(row.sd))
        checks = [_cell(row.r_hat, ".3f"), _cell(min(row.ess_bulk, row.ess_tail), ",.0f")]
        rows.append(([row.label, row.unit, *estimate, *checks], False))
    headings = ["Parameter", "Unit", "Median", "95% range", "R-hat", "Effective draws"]
    return _table("parameters", table.reset_index(), headings, rows)


def settings_tables(posterior: Posterior) -> dict[str, dict[str, str]]:
    """Every setting of the fit, in groups."""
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
        title: {name: as_text(value) for name, value in group.items() if value != []}
        for title, group in groups.items()
        if group
    }
