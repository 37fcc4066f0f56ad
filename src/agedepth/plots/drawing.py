"""Drawing charts with matplotlib."""

from collections.abc import Sequence
from math import ceil
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import to_rgba
from matplotlib.figure import Figure
from matplotlib.patches import Patch
from matplotlib.ticker import LogLocator, NullFormatter, StrMethodFormatter

from agedepth.plots.chart import Axis, Chart, Mark, runs
from agedepth.plots.figure import name_years
from agedepth.plots.style import VERMILION, figure_of, key_above, new_axes, new_panels, plain

_PANELS_IN_A_ROW = 3
_POINTS_A_KEY_ROW = 13


def draw_chart(chart: Chart, ax: Axes | None = None, size: tuple[float, float] = (7, 3.6)) -> Axes:
    """Draw on the axes given, or on those of a new figure."""
    ax = new_axes(ax, size)
    key = {}
    for order, mark in enumerate(chart.marks):
        handle = _draw_mark(ax, mark, 1 + order / len(chart.marks))
        if mark.label:
            key[plain(mark.label)] = handle
    _set_axis(ax, "x", chart.x)
    _set_axis(ax, "y", chart.y)
    pad = 6 + _POINTS_A_KEY_ROW * (key_above(ax, key) if key else 0)
    if chart.warning:
        ax.set_title(chart.warning, color=VERMILION, pad=pad)
    elif chart.title:
        ax.set_title(plain(chart.title), fontsize="small", pad=pad)
    return ax


def draw_charts(charts: Sequence[Chart], ax: Axes | None = None) -> Figure:
    """Draw panels in rows, in place of the axes given or in a new figure."""
    columns = min(len(charts), _PANELS_IN_A_ROW)
    rows = ceil(len(charts) / columns)
    size = (6.5, 3.4) if len(charts) == 1 else (3.2 * columns, 2.7 * rows)
    panels = new_panels(ax, size, rows, columns).ravel()
    for panel in panels[len(charts) :]:
        panel.remove()
    for chart, panel in zip(charts, panels, strict=False):
        draw_chart(chart, panel)
        if len(charts) > 1:
            panel.locator_params(axis="x", nbins=3 if chart.x.kind == "years" else 4)
    return figure_of(panels[0])


def _draw_mark(ax: Axes, mark: Mark, order: float) -> Any:
    """Returns what stands for the mark in a legend."""
    x, y = np.asarray(mark.x, dtype=float), np.asarray(mark.y, dtype=float)
    style: dict[str, Any] = {"color": mark.colour, "alpha": mark.opacity, "zorder": order}
    line = {**style, "lw": mark.width, "ls": (0, mark.dashes) if mark.dashes else "-"}
    span = ax.axvspan if x.size else ax.axhspan
    match mark.kind:
        case "line":
            return ax.plot(x, y, **line)[0]
        case "dots":
            return ax.plot(x, y, "o", ms=mark.width, mew=0, **style)[0]
        case "rule":
            return ax.axvline(x[0], **line) if x.size else ax.axhline(y[0], **line)
        case "span":
            return span(*x, *y, lw=0, **style)
        case "hatch":
            return span(*x, *y, lw=0, fill=False, hatch="///", **style)
    paint: dict[str, Any] = {
        "facecolor": to_rgba(mark.colour, mark.opacity),
        "edgecolor": mark.colour,
        "lw": mark.width,
    }
    outlines = [np.column_stack([x[part], y[part]]) for part in runs(np.isfinite(x + y))]
    ax.add_collection(PolyCollection(outlines, zorder=order, **paint))
    return Patch(**paint)


def _set_axis(ax: Axes, name: Any, axis: Axis) -> None:
    own = ax.xaxis if name == "x" else ax.yaxis
    if axis.kind == "log":
        ax.set(**{f"{name}scale": "log"})
        own.set_major_locator(LogLocator(subs=(1, 3) if axis.end < 1e3 * axis.start else (1,)))
        own.set_major_formatter(StrMethodFormatter("{x:g}"))
        own.set_minor_formatter(NullFormatter())
    elif axis.kind == "years":
        name_years(own)
    elif axis.kind == "hidden":
        own.set_ticks([])
        ax.spines["left" if name == "y" else "bottom"].set_visible(False)
    elif own.get_scale() == "linear":
        ax.ticklabel_format(axis=name, useOffset=False, scilimits=(-5, 9))
    ax.set(**{f"{name}lim": (axis.start, axis.end), f"{name}label": plain(axis.label)})
