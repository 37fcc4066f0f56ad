"""The age-depth figure."""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import PolyCollection
from matplotlib.colors import LinearSegmentedColormap, to_rgba
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.patches import Patch

from agedepth.evidence.dates import CALENDAR
from agedepth.inference.chains import converged
from agedepth.plots.style import BLUE, GREEN, GREY, INK, VERMILION, figure_of, new_axes, plain
from agedepth.posterior.queries import ages_at, reported_range
from agedepth.posterior.result import Posterior
from agedepth.posterior.tables import date_table, statistics
from agedepth.units import Calendar, Floats, age_label, in_calendar

_ROWS, _AGE_BINS = 400, 900
_VISIBLE_DENSITY = 0.004
_SHADE = LinearSegmentedColormap.from_list("shade", [to_rgba(INK, 0), to_rgba(INK, 0.55)])
_DATE_COLOURS = {
    "Radiocarbon date": BLUE,
    "Calendar date": GREEN,
    "Poorly fitting date": VERMILION,
    "Date left out": GREY,
}


def plot_age_depth(
    posterior: Posterior, ax: Axes | None = None, calendar: Calendar = "bp"
) -> Figure:
    """The dates' distributions at their depths, and the ensemble's density, median and 95% band."""
    ax = new_axes(ax, (6.5, 6.0))
    problem = posterior.problem
    unit = problem.dates.age_unit
    limits = []
    for depths in _stretches(posterior):
        positions = problem.section.downward(depths)
        ages = in_calendar(ages_at(posterior, positions), calendar, unit)
        limits += _draw_ensemble(ax, positions, ages)
    key: dict[str, Artist] = {
        "Median": Line2D([], [], color=INK, lw=1.1),
        "95% range": Line2D([], [], color=INK, lw=0.6, ls=(0, (3, 2))),
    }
    limits += _draw_dates(ax, posterior, calendar, key)
    _draw_section(ax, posterior, key)

    young, old = sorted([min(limits), max(limits)], reverse=calendar == "ce")
    ax.set_xlim(young - 0.03 * (old - young), old + 0.03 * (old - young))
    top, base = reported_range(posterior)
    margin = 0.035 * (base - top)
    ax.set_ylim(*problem.section.downward([base + margin, top - margin]))
    ax.set_xlabel("Year CE" if calendar == "ce" else f"Age ({age_label(calendar, unit)})")
    depth_unit = f" ({plain(problem.dates.depth_unit)})" if problem.dates.depth_unit else ""
    ax.set_ylabel(f"{problem.dates.axis.capitalize()}{depth_unit}")
    ax.ticklabel_format(useOffset=False, style="plain")
    ax.legend(key.values(), key, loc="upper right", frameon=False, fontsize="small")
    if not converged(posterior.draws.diagnostics):
        ax.set_title("Not converged: do not use these ages", color=VERMILION)
    return figure_of(ax)


def _stretches(posterior: Posterior) -> Iterator[Floats]:
    """Even downward depths between one hiatus and the next."""
    top, base = reported_range(posterior)
    gaps = [level.depth for level in posterior.problem.section.breaks if level.hiatus]
    for index, (start, end) in enumerate(pairwise([top, *gaps, base])):
        if end > start:
            count = 2 + int(_ROWS * (end - start) / (base - top))
            yield np.linspace(np.nextafter(start, end) if index else start, end, count)


def _draw_ensemble(ax: Axes, positions: Floats, ages: Floats) -> list[float]:
    table = statistics(ages)
    median, low, high = (table[name].to_numpy() for name in ("median", "lo95", "hi95"))
    reach = 0.4 * (high - low)
    first, last = (low - reach).min(), (high + reach).max()
    bins = np.floor((ages - first) * (_AGE_BINS / (last - first))).clip(-1, _AGE_BINS).astype(int)
    bins += 1 + (_AGE_BINS + 2) * np.arange(len(positions))
    counts = np.bincount(bins.ravel(), minlength=len(positions) * (_AGE_BINS + 2))
    density = _smooth(counts.reshape(len(positions), -1)[:, 1:-1], high - low, last - first)
    ax.imshow(
        density / density.max(axis=1, keepdims=True),
        cmap=_SHADE,
        extent=(first, last, positions[-1], positions[0]),
        origin="upper",
        aspect="auto",
        interpolation="bilinear",
    )
    for limit in (low, high):
        ax.plot(limit, positions, color=INK, lw=0.6, ls=(0, (3, 2)), zorder=3)
    ax.plot(median, positions, color=INK, lw=1.1, zorder=3)
    return [low.min(), high.max()]


def _smooth(counts: np.ndarray, widths: Floats, span: float) -> Floats:
    """A running mean over a tenth of each depth's range, which hides the noise of the draws."""
    half = (0.05 * widths / span * _AGE_BINS).astype(int)[:, None]
    total = np.pad(counts.cumsum(axis=1), [(0, 0), (1, 0)])
    after, before = (np.clip(np.arange(_AGE_BINS) + x, 0, _AGE_BINS) for x in (half + 1, -half))
    return np.take_along_axis(total, after, 1) - np.take_along_axis(total, before, 1)


def _draw_dates(
    ax: Axes, posterior: Posterior, calendar: Calendar, key: dict[str, Artist]
) -> list[float]:
    problem = posterior.problem
    table = date_table(posterior, calendar)
    radiocarbon, plain_age, doubtful, left_out = _DATE_COLOURS
    kinds = np.where(table["curve"] == CALENDAR, plain_age, radiocarbon)
    kinds = np.where(table["doubtful"], doubtful, kinds)
    kinds = np.where(posterior.draws.date_columns.get("fitted", 1) == 0, left_out, kinds)
    half_height = np.ptp(reported_range(posterior)) * np.clip(0.45 / len(table), 0.005, 0.018)
    shapes = []
    for index, position in enumerate(table["depth"]):
        ages, density = problem.unmodelled.density(index)
        ages = in_calendar(ages, calendar, problem.dates.age_unit)
        for part in _visible_parts(density):
            x, y = ages[part], half_height * density[part]
            outline = np.column_stack([np.r_[x, x[::-1]], position + np.r_[y, -y[::-1]]])
            shapes.append((outline, _DATE_COLOURS[kinds[index]]))
    outlines, colours = zip(*shapes, strict=True)
    faces = [to_rgba(colour, 0.45) for colour in colours]
    ax.add_collection(PolyCollection(outlines, facecolors=faces, edgecolors=colours, lw=0.5))
    for kind, colour in _DATE_COLOURS.items():
        if kind in kinds:
            key[kind] = Patch(facecolor=to_rgba(colour, 0.45), edgecolor=colour, lw=0.5)
    return [table["unmodelled_lo95"].min(), table["unmodelled_hi95"].max()]


def _visible_parts(density: Floats) -> list[slice]:
    edges = np.flatnonzero(np.diff(np.r_[False, density > _VISIBLE_DENSITY, False]))
    return [
        slice(max(start - 1, 0), end + 1, 1 + (end - start) // 300)
        for start, end in edges.reshape(-1, 2)
    ]


def _draw_section(ax: Axes, posterior: Posterior, key: dict[str, Artist]) -> None:
    problem = posterior.problem
    section = problem.section
    (top, base), (first, last) = reported_range(posterior), problem.informed
    for start, end in [(top, first), (last, base)]:
        if end > start:
            key["Extrapolated"] = ax.axhspan(
                *section.downward([start, end]), fill=False, hatch="///", color="0.85", lw=0
            )
    for slump in section.slumps:
        key["Slump"] = ax.axhspan(*slump, color="0.9", lw=0, zorder=-1)
    for hiatus in section.hiatuses:
        key["Hiatus"] = ax.axhline(hiatus.depth, color=GREY, lw=0.8, ls=(0, (7, 3)))
    for boundary in section.boundaries:
        key["Boundary"] = ax.axhline(boundary, color=GREY, lw=0.8, ls=":")
