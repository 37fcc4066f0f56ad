"""The figure of a comparison: panels side by side, on one axis of depth."""

from __future__ import annotations

from itertools import cycle
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from agedepth.plots.style import GREY, INK, new_figure, plain, tidy
from agedepth.posterior.problem import Problem
from agedepth.units import Calendar, Floats, age_label, in_calendar
from agedepth.validation.figures import COLOURS, MARKERS

if TYPE_CHECKING:
    from agedepth.validation.comparison import Comparison

_DASHES = ("-", "--", "-.", ":")
_DISAGREEMENT: dict[str, Any] = {"facecolor": GREY, "alpha": 0.2, "linewidth": 0, "zorder": 0}
_DATE: dict[str, Any] = {"color": INK, "marker": "o", "markersize": 2.5, "linestyle": "none"}


def plot_comparison(comparison: Comparison, problem: Problem, in_bp: pd.DataFrame) -> Figure:
    """Medians and 95% ranges, their departures from the first model, influences and narrowing."""
    curves = dict(list(in_bp.groupby("model", sort=False)))
    shown = dict(list(comparison.curves.groupby("model", sort=False)))
    has_influence = bool(comparison.dates["influence"].notna().any())
    widths = [3, 3, *[1.3] * has_influence, 1.5]
    figure = new_figure((1.3 * sum(widths), 6.6))
    axes = [tidy(ax) for ax in figure.subplots(1, len(widths), sharey=True, width_ratios=widths)]
    ages, departures, gains = axes[0], axes[1], axes[-1]
    first, reference = next(iter(curves.items()))
    key: dict[str, Artist] = {}
    for index, ((label, curve), colour, marker) in enumerate(
        zip(curves.items(), cycle(COLOURS), cycle(MARKERS))
    ):
        line: dict[str, Any] = {"color": colour, "ls": _DASHES[index // len(COLOURS) % 4]}
        point: dict[str, Any] = {"color": colour, "marker": marker, "markersize": 4}
        _draw_band(ages, shown[label], 0.0, line)
        _draw_band(departures, curve, reference["median"].to_numpy(), line)
        own = comparison.dates[comparison.dates["model"] == label]
        if has_influence:
            axes[2].plot(own["influence"], own["depth"], ls="none", alpha=0.8, **point)
        gains.plot(curve["narrowing"], curve["depth"], lw=1, **line)
        best = comparison.next_dates[comparison.next_dates["model"] == label].head(1)
        gains.plot(best["narrowing"], best["depth"], **point)
        flag = "" if comparison.chronologies[label].converged else " (NOT CONVERGED)"
        key[plain(label) + flag] = Line2D([], [], **(line | point))
    _draw_dates(ages, departures, comparison, first, problem)
    key["Date, 95% range"] = Line2D([], [], **_DATE)
    half_step = np.median(np.diff(reference["depth"])) / 2
    for top, base in comparison.disagreements[["top", "base"]].to_numpy():
        for ax in (ages, departures):
            ax.axhspan(top - half_step, base + half_step, **_DISAGREEMENT)
        key["Models disagree"] = Patch(**_DISAGREEMENT)
    _label(axes, problem, plain(first), comparison.calendar)
    columns = min(len(key), max(1, 125 // (max(map(len, key)) + 2)))
    figure.legend(key.values(), key, loc="outside lower center", ncols=columns, frameon=False)
    return figure


def _draw_band(ax: Axes, curve: pd.DataFrame, origin: Floats | float, line: dict[str, Any]) -> None:
    median, low, high = curve[["median", "lo95", "hi95"]].to_numpy().T - origin
    ax.fill_betweenx(curve["depth"], low, high, color=line["color"], alpha=0.07, linewidth=0)
    ax.plot(np.column_stack([low, high]), curve["depth"], lw=0.45, **line)
    ax.plot(median, curve["depth"], lw=1.4, zorder=3, **line)


def _draw_dates(
    ages: Axes, departures: Axes, comparison: Comparison, first: str, problem: Problem
) -> None:
    table = comparison.chronologies[first].dates()
    own = table[["unmodelled_median", "unmodelled_lo95", "unmodelled_hi95"]].to_numpy().T
    shown = in_calendar(own, comparison.calendar, problem.dates.age_unit)
    # The departures keep the scale of the curves, which one far outlier would crush.
    departures.set_xlim(departures.get_xlim())
    apart = own - table["modelled_median"].to_numpy()
    for ax, (median, low, high) in ((ages, shown), (departures, apart)):
        ax.hlines(problem.dates.positions, low, high, color=INK, lw=0.7, zorder=4)
        ax.plot(median, problem.dates.positions, zorder=4, **_DATE)


def _label(axes: list[Axes], problem: Problem, first: str, calendar: Calendar) -> None:
    dates, (top, base) = problem.dates, problem.informed
    margin = 0.03 * (base - top)
    axes[0].set_ylim(*problem.section.downward([base + margin, top - margin]))
    unit = f" ({plain(dates.depth_unit)})" if dates.depth_unit else ""
    axes[0].set_ylabel(f"{dates.axis.capitalize()}{unit}")
    axes[0].xaxis.set_inverted(calendar == "ce")
    axes[0].ticklabel_format(useOffset=False, style="plain")
    words = [
        ("Medians and 95% ranges", f"Age ({age_label(calendar, dates.age_unit)})"),
        (f"Departure from {first}", f"Older by ({problem.duration_unit})"),
        *[("Influence of a date", "Shift without it (sd)")] * (len(axes) - 3),
        ("One more date", "Variance removed (%)"),
    ]
    for ax, (title, label) in zip(axes, words, strict=True):
        ax.set_title(title, fontsize="medium")
        ax.set_xlabel(label)
        ax.xaxis.set_major_locator(MaxNLocator(5, steps=[1, 2, 5, 10]))
    for ax in axes[2:]:
        ax.set_xlim(left=0)
    axes[-1].xaxis.set_major_formatter(lambda share, _: f"{100 * share:g}")
