"""What the age-depth figure shows."""

from collections.abc import Mapping
from itertools import pairwise
from math import floor, log10
from typing import Any

import numpy as np
import pandas as pd

from agedepth.evidence.dates import CALENDAR, shape_of
from agedepth.plots.chart import (
    DASHED,
    DOTTED,
    Chart,
    Mark,
    age_axis,
    depth_axis,
    padded,
    parted,
    runs,
    section_marks,
    warning_of,
)
from agedepth.plots.evidence import evidence_marks
from agedepth.plots.style import BLUE, GREEN, GREY, INK, PURPLE, VERMILION
from agedepth.posterior.queries import reported_range, round_step
from agedepth.posterior.result import Posterior
from agedepth.posterior.timescale import Timescale, scaled_table
from agedepth.units import Floats

_FEWEST_ROWS = 200
_VISIBLE_DENSITY = 0.004
_VISIBLE_SHARE = 0.005  # of the probability; a lesser part on its own would pass for another date
_OUTLINE_POINTS = 150
_DATE_COLOURS = {
    "Radiocarbon date": BLUE,
    "Calendar date": GREEN,
    "Minimum or maximum age": PURPLE,
    "Poorly fitting date": VERMILION,
    "Date left out": GREY,
}


def stretches(posterior: Posterior, scale: Timescale) -> list[pd.DataFrame]:
    """Tables of ages at round depths and at the dates, one from each hiatus to the next."""
    problem = posterior.problem
    section = problem.section
    top, base = reported_range(posterior)
    step = round_step((base - top) / _FEWEST_ROWS)
    even = (step * np.arange(top // step, base // step + 1)).round(9 - floor(log10(step)))
    breaks = [level.depth for level in section.breaks]
    depths = np.unique([*even, *problem.date_depths, *section.slump_edges.ravel(), *breaks])
    gaps = section.hiatus_depths
    tables = []
    for index, (start, end) in enumerate(pairwise([top, *gaps, base])):
        if end > start:
            first = np.nextafter(start, end) if index else start
            rows = np.r_[first, depths[(depths > first) & (depths < end)], end]
            tables.append(scaled_table(posterior, section.downward(rows), scale))
    return tables


def age_depth_chart(
    posterior: Posterior, scale: Timescale, ages: list[pd.DataFrame], dates: pd.DataFrame
) -> Chart:
    """The dates' distributions at their depths, and the median and 95% range.

    Args:
        posterior: The fit.
        scale: How ages are shown.
        ages: Its `stretches`.
        dates: Its `date_table`, in cal BP or the like.
    """
    depth, median, low, high = (
        parted([table[name] for table in ages]) for name in ("depth", "median", "lo95", "hi95")
    )
    own = scale.ages(dates[["unmodelled_lo95", "unmodelled_hi95"]]).ravel()
    young, old = padded(np.r_[low, high, own])[:: -1 if scale.calendar == "ce" else 1]
    ends = np.r_[low, high], np.r_[depth, depth]
    marks = [
        *section_marks(posterior),
        *evidence_marks(posterior, scale),
        *_date_marks(posterior, scale, dates, abs(old - young)),
        Mark("line", *ends, label="95% range", width=0.6, dashes=DASHED),
        Mark("line", median, depth, label="Median", width=1.1),
    ]
    if posterior.internal:
        inner = parted([table[f"{name}_internal"] for name in ("lo95", "hi95") for table in ages])
        marks.append(Mark("line", inner, ends[1], INK, "Without systematic errors", 0.7, DOTTED))
    axes = age_axis(scale, young, old), depth_axis(posterior, 0.035)
    return Chart(*axes, marks, warning=warning_of(posterior))


def _date_marks(
    posterior: Posterior, scale: Timescale, table: pd.DataFrame, span: float
) -> list[Mark]:
    problem = posterior.problem
    radiocarbon, plain_age, limit, doubtful, left_out = _DATE_COLOURS
    kinds = np.where(table["curve"] == CALENDAR, plain_age, radiocarbon)
    kinds = np.where(problem.dates.has("limit"), limit, kinds)
    kinds = np.where(table["doubtful"], doubtful, kinds)
    kinds = np.where(posterior.draws.date_columns.get("fitted", 1) == 0, left_out, kinds)
    share = np.clip(0.45 / len(table), 0.005, 0.018)
    half_height = share * np.ptp(reported_range(posterior))
    marks, bars, middles = [], [], scale.ages(problem.unmodelled.quantile(0.5))
    for index, (date, kind) in enumerate(zip(table.to_dict("records"), kinds, strict=True)):
        side = problem.dates.sides[index]
        if side:  # A limit is an arrowhead at its age, pointing to where the level must lie.
            reach = 0.025 * span * side * (-1 if scale.calendar == "ce" else 1)
            x, y = middles[index] + np.array([0, reach, 0]), np.array([-0.8, 0, 0.8])
        else:
            ages, density = problem.unmodelled.density(index)
            x, y = _outline(scale.ages(ages), density)
        if error := date.get("depth_error"):
            middle, ends = middles[[index, index]], [-error, error]
            bars.append(Mark("line", middle, date["depth"] + np.array(ends), _DATE_COLOURS[kind]))
        note = f"{date['id']}: {measurement(date)} ({kind.lower()})"
        # A date far narrower than the axis would otherwise be a hairline.
        width = 1.2 if np.nanmax(x) - np.nanmin(x) < 0.005 * span else 0.5
        shape = x, date["depth"] + half_height * y
        marks.append(Mark("area", *shape, _DATE_COLOURS[kind], kind, width, (), 0.45, note))
    order = list(_DATE_COLOURS)
    return bars + sorted(marks, key=lambda mark: order.index(mark.label))


def measurement(date: Mapping[str, Any]) -> str:
    """A row of `date_table` as it was measured, such as "4500 ± 30" or "older than 4500 ± 30"."""
    if text := date.get("analyses"):
        return shape_of(text).in_words
    limit = f"{date['limit']} than " if date.get("limit") else ""
    return f"{limit}{date['age']:.7g} ± {date['error']:.4g}"


def _outline(ages: Floats, density: Floats) -> tuple[Floats, Floats]:
    """The visible parts of a density, mirrored about 0."""
    parts, mass = [], density * np.abs(np.gradient(ages))
    for run in runs(density > _VISIBLE_DENSITY):
        if mass[run].sum() < _VISIBLE_SHARE * mass.sum():
            continue
        first, last = max(run.start - 1, 0), min(run.stop, len(ages) - 1)
        count = min(last - first + 1, _OUTLINE_POINTS)
        parts.append(np.linspace(first, last, count).round().astype(int))
    x = parted([np.r_[ages[part], ages[part[::-1]]] for part in parts])
    return x, parted([np.r_[density[part], -density[part[::-1]]] for part in parts])
