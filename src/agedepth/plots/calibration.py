"""Figures of calibrated radiocarbon dates."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.transforms import Transform

from agedepth.errors import InputError
from agedepth.plots.figure import name_years
from agedepth.plots.style import BLUE, GREY, INK, VERMILION, figure_of, new_axes, plain
from agedepth.radiocarbon import age_to_f14c
from agedepth.radiocarbon.calibration import CalibratedDates
from agedepth.radiocarbon.wording import cal_bp_of, range_text, unit_suffix, year_text
from agedepth.units import Calendar, Floats, age_label, in_calendar

MOST_STACKED = 100
MOST_LISTED = 8
VISIBLE_DENSITY = 0.002
MARGIN_SHARE = 0.26
"""The part of the axes' height that the calibrated distribution takes."""


def plot_date(calibrated: CalibratedDates, index: int = 0, ax: Axes | None = None) -> Figure:
    """One date: the measurement, the curve, and the calibrated distribution with its ranges."""
    index = range(len(calibrated))[index]
    ax = new_axes(ax, (7.5, 4.5))
    date, calendar = calibrated.dates.iloc[index], calibrated.calendar
    ages, density = calibrated.density(index)
    cal_bp = cal_bp_of(ages, calendar)
    young, old = _padded(cal_bp[density > VISIBLE_DENSITY * density.max()][[0, -1]])

    c14_age, error = date.c14_age - date.delta_r, np.hypot(date.error, date.delta_std)
    # A projection is shown only as far as the date can go.
    curve_from = max(young, min(cal_bp[0], calibrated.curves[index].projected_after))
    low, high = _draw_curve(ax, calibrated, index, curve_from, old)
    low, high = min(low, c14_age - 3.5 * error), max(high, c14_age + 3.5 * error)
    ax.set_ylim(low - (high - low) * 0.45, high + (high - low) * 0.05)
    _draw_measurement(ax, c14_age, error)
    ranges = calibrated.ranges().query("date == @index")
    _draw_distribution(ax, calibrated, index, 0.035, MARGIN_SHARE, ax.get_xaxis_transform())

    _label_ages(ax, calendar, young, old)
    ax.set_ylabel("Radiocarbon age" + ", less the offset" * bool(date.delta_r) + " (¹⁴C BP)")
    name = f"{date.id}: " if isinstance(date.id, str) else ""
    offset = f", ΔR {date.delta_r:g} ± {date.delta_std:g}" * bool(date.delta_r or date.delta_std)
    ax.set_title(plain(f"{name}{date.c14_age:z.0f} ± {date.error:.0f} BP{offset}"), loc="left")
    listed = ranges.nlargest(MOST_LISTED, "probability").sort_index()
    listed = listed.assign(
        **{end: cal_bp_of(listed[end], calendar) for end in ("older", "younger")}
    )
    median = year_text(float(cal_bp_of(calibrated.median[index], calendar)), calendar)
    lines = [
        plain(date.curve),
        f"Median {median}{unit_suffix(calendar)}",
        f"{100 * calibrated.probability:g}% ranges",
        *(range_text(span, calendar) for span in listed.itertuples()),
        *[f"and {len(ranges) - len(listed)} smaller"] * (len(ranges) > len(listed)),
        *["May be older than the curve"] * int(calibrated.open_older[index]),
        *["May be younger than the curve's data"] * int(calibrated.open_younger[index]),
    ]
    ax.text(1.02, 1, "\n".join(lines), transform=ax.transAxes, va="top", size=8, linespacing=1.5)
    return figure_of(ax)


def plot_dates(calibrated: CalibratedDates, ax: Axes | None = None) -> Figure:
    """The calibrated distributions one above another, the first date at the top."""
    count = len(calibrated)
    if not 0 < count <= MOST_STACKED:
        raise InputError(
            f"A figure holds 1 to {MOST_STACKED} dates, not {count:,}. Calibrate fewer at a time."
        )
    ax = new_axes(ax, (6.5, 1.5 + 0.3 * count))
    for index in range(count):
        _draw_distribution(ax, calibrated, index, -index, 0.7, ax.transData)
    limits = cal_bp_of(calibrated.ranges(0.997)[["older", "younger"]], calibrated.calendar)
    _label_ages(ax, calibrated.calendar, *_padded(np.array([limits.min(), limits.max()]), 0.03))
    ax.set_yticks(-np.arange(count), [plain(str(name)) for name in calibrated.dates["id"]])
    ax.set_ylim(0.5 - count, 1)
    return figure_of(ax)


def _padded(limits: Floats, share: float = 0.1) -> Floats:
    return limits + share * max(limits[1] - limits[0], 1.0) * np.array([-1, 1])


def _draw_curve(
    ax: Axes, calibrated: CalibratedDates, index: int, young: float, old: float
) -> tuple[float, float]:
    """Draw the curve with its 1-sigma band, dashed where projected; return its extent."""
    curve = calibrated.curves[index]
    nodes = np.unique(curve.cal_bp.clip(young, old))
    c14_age, error = curve.at(nodes)
    ages = in_calendar(nodes, calibrated.calendar)
    parts = [
        (nodes >= curve.projected_after, "-", INK),
        (nodes <= curve.projected_after, "--", GREY),
    ]
    for part, line, colour in parts:
        ax.fill_between(ages, c14_age - error, c14_age + error, part, color=colour, alpha=0.2, lw=0)
        ax.plot(ages[part], c14_age[part], line, color=colour, lw=0.8)
    # The bomb peak would flatten the rest of the curve, so only a post-bomb date shows it.
    before_bomb = nodes >= curve.measured[0]
    is_pre_bomb = cal_bp_of(calibrated.median[index], calibrated.calendar) > curve.measured[0]
    shown = before_bomb if is_pre_bomb else slice(None)
    return (c14_age - error)[shown].min(), (c14_age + error)[shown].max()


def _draw_measurement(ax: Axes, c14_age: float, error: float) -> None:
    ages = np.linspace(c14_age - 4 * error, c14_age + 4 * error, 200)
    f14c, f14c_error = age_to_f14c(c14_age, error)
    likelihood = np.exp(-0.5 * ((age_to_f14c(ages, 0)[0] - f14c) / f14c_error) ** 2)
    margin = ax.get_yaxis_transform()
    ax.fill_betweenx(
        ages, 0, 0.14 * likelihood, color=VERMILION, alpha=0.45, lw=0, transform=margin
    )
    ax.axhline(c14_age, color=VERMILION, lw=0.5, alpha=0.6)


def _draw_distribution(
    ax: Axes,
    calibrated: CalibratedDates,
    index: int,
    base: float,
    height: float,
    transform: Transform,
) -> None:
    """The density, darker within its ranges, with arrowheads at the ranges' open ends."""
    ages, density = calibrated.density(index)
    top = base + height * density / density.max()
    visible = density > VISIBLE_DENSITY * density.max()
    ax.fill_between(ages, base, top, visible, color=BLUE, alpha=0.25, lw=0, transform=transform)
    bar, order = base - 0.07 * height, ages.argsort()
    for span in calibrated.ranges().query("date == @index").itertuples():
        ends = [span.older, span.younger]
        within = np.unique(ages.clip(min(ends), max(ends)))
        heights = np.interp(within, ages[order], top[order])
        ax.fill_between(within, base, heights, color=BLUE, alpha=0.7, lw=0.3, transform=transform)
        ax.plot(ends, [bar, bar], color=INK, lw=1.5, solid_capstyle="butt", transform=transform)
        for end, is_open, marker in zip(
            ends, (span.open_older, span.open_younger), "<>", strict=True
        ):
            if is_open:
                ax.plot(end, bar, marker, color=INK, ms=5, transform=transform)


def _label_ages(ax: Axes, calendar: Calendar, young: float, old: float) -> None:
    """Time runs from left to right on every calendar."""
    left, right = in_calendar([old, young], calendar)
    ax.set_xlim(left, right)
    ax.locator_params(axis="x", nbins=6)
    if calendar != "ce" or left >= 1:
        ax.ticklabel_format(axis="x", useOffset=False)
        ax.set_xlabel(f"Calibrated age ({age_label(calendar)})")
        return
    name_years(ax.xaxis)
    ax.set_xlabel("Calibrated date")
