"""Charts as the plain data from which the page's script draws them."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agedepth.plots.age_depth_chart import age_depth_chart, stretches
from agedepth.plots.chart import Axis, Chart, Mark, bands, parted
from agedepth.plots.style import INK
from agedepth.posterior.result import Posterior
from agedepth.posterior.timescale import Timescale, decimals_for

_FIGURES, _FIGURES_WHEN_ZOOMED = 4, 7  # of an axis's length, that a coordinate keeps
_CURVES_SHOWN = 20


def chart_data(chart: Chart, figures: int = _FIGURES) -> dict[str, Any]:
    """A chart in what JSON can hold, with null for NaN."""
    marks = [
        mark._asdict()
        | {"x": _rounded(mark.x, chart.x, figures), "y": _rounded(mark.y, chart.y, figures)}
        for mark in chart.marks
    ]
    return chart._asdict() | {"x": chart.x._asdict(), "y": chart.y._asdict(), "marks": marks}


def _rounded(values: ArrayLike, axis: Axis, figures: int) -> list[float | None]:
    size = 10 * axis.start if axis.kind == "log" else abs(axis.end - axis.start)
    numbers = np.asarray(values, dtype=float).round(decimals_for(size, figures))
    return np.where(np.isfinite(numbers), numbers, np.array(None)).tolist()


def main_chart_data(posterior: Posterior, scale: Timescale, dates: pd.DataFrame) -> dict[str, Any]:
    """The age-depth chart, with the `readings` that the pointer picks from, from the top down."""
    tables = stretches(posterior, scale)
    chart = age_depth_chart(posterior, scale, tables, dates)
    blank = pd.DataFrame({"depth": [np.nan]})
    rows = pd.concat([part for table in tables for part in (table, blank)], ignore_index=True)
    wide, narrow = bands(rows["depth"], rows, INK, upright=True)
    shading = [wide._replace(opacity=0.1, label=""), narrow._replace(opacity=0.16)]
    marks = [*shading, _some_curves(posterior, scale, tables), *chart.marks]
    data = chart_data(chart._replace(marks=marks), _FIGURES_WHEN_ZOOMED)
    return data | {"readings": _readings(posterior, scale, tables)}


def _some_curves(posterior: Posterior, scale: Timescale, tables: list[pd.DataFrame]) -> Mark:
    """A few whole curves, which show what the ranges cannot: rival ages, and roughness."""
    problem, few = posterior.problem, posterior.draws.ensemble.thinned(_CURVES_SHOWN)
    ages, depths = [], []
    for table in tables:
        at = table["depth"].to_numpy()
        curves = np.maximum(few.ages(problem.section.downward(at)), problem.youngest)
        for curve in scale.ages(curves.reshape(-1, len(at))):
            ages.append(curve)
            depths.append(at)
    return Mark("line", parted(ages), parted(depths), label="Some curves", width=0.4, opacity=0.3)


def _readings(
    posterior: Posterior, scale: Timescale, tables: list[pd.DataFrame]
) -> list[dict[str, Any]]:
    problem, readings = posterior.problem, []
    for index, table in enumerate(tables):
        sides = [""] * len(table)
        if index:
            sides[0] = ", below the hiatus"
        if index < len(tables) - 1:
            sides[-1] = ", above the hiatus"
        beyond = problem.extrapolated(table["depth"].to_numpy())
        for row, side, outside in zip(table.itertuples(), sides, beyond, strict=True):
            place = f"{row.depth:z.10g} {problem.dates.depth_unit or ''}".rstrip()
            said = scale.describe(row.median, row.lo95, row.hi95) + ", extrapolated" * bool(outside)
            ages = {"x": row.median, "low": row.lo95, "high": row.hi95}
            readings.append({"y": row.depth, **ages, "text": f"{place}{side}: {said}"})
    return readings
