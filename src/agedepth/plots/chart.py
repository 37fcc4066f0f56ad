"""What a chart shows, apart from how it is drawn.

matplotlib draws a chart for a paper (`drawing`), and the browser draws the same one in the report.
All text is plain text.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agedepth.inference.chains import converged
from agedepth.plots.style import GREY, INK
from agedepth.posterior.queries import reported_range
from agedepth.posterior.result import Posterior
from agedepth.posterior.timescale import Timescale

DASHED, LONG_DASHED, DOTTED = (3.0, 2.0), (7.0, 3.0), (1.0, 2.0)


class Axis(NamedTuple):
    """An axis, from the left or the bottom. "years" are astronomical, and shown as BCE and CE."""

    label: str
    start: float
    end: float
    kind: Literal["linear", "log", "years", "hidden"] = "linear"


class Mark(NamedTuple):
    """Something drawn.

    Attributes:
        kind: A "line" or "area" has paths, parted by NaN, and "dots" has points. A "rule" is a
            line, and a "span" or "hatch" a band, right across the chart at `x` or else at `y`.
        x: The horizontal coordinates.
        y: The vertical ones.
        colour: That of the line and of the fill.
        label: Its name in the legend, if it has one.
        width: Of the line or outline, or of a dot, in points.
        dashes: The lengths of dash and gap, in widths.
        opacity: Of the fill, or of what has no fill.
        note: What the report says when the pointer is on it.
    """

    kind: Literal["line", "area", "dots", "rule", "span", "hatch"]
    x: ArrayLike = ()
    y: ArrayLike = ()
    colour: str = INK
    label: str = ""
    width: float = 1.0
    dashes: tuple[float, ...] = ()
    opacity: float = 1.0
    note: str = ""


class Chart(NamedTuple):
    """One panel. Later marks lie over earlier ones. A warning takes the place of the title."""

    x: Axis
    y: Axis
    marks: Sequence[Mark]
    title: str = ""
    warning: str = ""


EXTRAPOLATED = Mark("hatch", colour="#d0d0d0", label="Extrapolated")


def padded(values: ArrayLike, share: float = 0.03) -> tuple[float, float]:
    """Limits a little beyond the least and the greatest finite value."""
    finite = np.asarray(values, dtype=float)
    finite = finite[np.isfinite(finite)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 1.0)
    margin = share * (high - low if high - low > 1e-12 * abs(high) else abs(high) or 1.0)
    return low - margin, high + margin


def age_axis(scale: Timescale, start: float, end: float) -> Axis:
    """An axis of ages as shown."""
    if scale.calendar != "ce":
        return Axis(f"Age ({scale.label})", start, end)
    if min(start, end) >= 1:
        return Axis("Year CE", start, end)
    return Axis("Year (BCE/CE)", start, end, "years")


def depth_label(posterior: Posterior) -> str:
    """Such as "Depth (cm)"."""
    dates = posterior.problem.dates
    return dates.axis.capitalize() + (f" ({dates.depth_unit})" if dates.depth_unit else "")


def depth_axis(posterior: Posterior, margin: float = 0.0, upright: bool = True) -> Axis:
    """The reported depths, with their top at the top or else at the left."""
    top, base = posterior.problem.section.downward(padded(reported_range(posterior), margin))
    return Axis(depth_label(posterior), *((base, top) if upright else (top, base)))


def warning_of(posterior: Posterior) -> str:
    """What a figure must say if its fit has not converged."""
    return "" if converged(posterior.draws.diagnostics) else "Not converged: do not use these ages"


def parted(paths: Sequence[ArrayLike]) -> np.ndarray:
    """Paths as one array, with NaN after each."""
    return np.concatenate([np.append(path, np.nan) for path in paths] or [np.empty(0)])


def runs(where: ArrayLike) -> list[slice]:
    """Each unbroken run of true values."""
    edges = np.flatnonzero(np.diff(np.r_[False, where, False]))
    return [slice(start, end) for start, end in edges.reshape(-1, 2)]


def bands(at: ArrayLike, table: pd.DataFrame, colour: str, upright: bool = False) -> list[Mark]:
    """The 95% and 68% ranges of a table of statistics, along x or else upright. NaN parts them."""
    places, marks = np.asarray(at), []
    for level, opacity in ((95, 0.15), (68, 0.4)):
        low, high = table[f"lo{level}"].to_numpy(), table[f"hi{level}"].to_numpy()
        parts = runs(np.isfinite(low + high))
        along = parted([np.r_[places[part], places[part][::-1]] for part in parts])
        across = parted([np.r_[low[part], high[part][::-1]] for part in parts])
        x, y = (across, along) if upright else (along, across)
        marks.append(Mark("area", x, y, colour, f"{level}% range", width=0, opacity=opacity))
    return marks


def section_marks(posterior: Posterior, upright: bool = True) -> list[Mark]:
    """The extrapolated depths, slumps, hiatuses and boundaries."""
    problem = posterior.problem
    section = problem.section
    (top, base), (first, last) = reported_range(posterior), problem.informed
    beyond = [section.downward(ends) for ends in ((top, first), (last, base)) if ends[1] > ends[0]]
    marks = [EXTRAPOLATED._replace(y=ends) for ends in beyond]
    marks += [Mark("span", y=ends, opacity=0.11, label="Slump") for ends in section.slumps]
    for level in section.breaks:
        label, dashes = ("Hiatus", LONG_DASHED) if level.hiatus else ("Boundary", DOTTED)
        at = section.downward([level.depth])
        marks.append(Mark("rule", y=at, colour=GREY, label=label, width=0.8, dashes=dashes))
    return marks if upright else [mark._replace(x=mark.y, y=()) for mark in marks]


def steps(heights: ArrayLike, edges: ArrayLike) -> tuple[np.ndarray, np.ndarray]:
    """The outline of a histogram, from the floor and back to it."""
    return np.repeat(edges, 2), np.r_[0, np.repeat(heights, 2), 0]
