"""Charts of a proxy, a rate or a flux against age, and of the rate against depth."""

import numpy as np
import pandas as pd

from agedepth.plots.chart import (
    EXTRAPOLATED,
    Axis,
    Chart,
    Mark,
    age_axis,
    bands,
    depth_axis,
    padded,
    parted,
    section_marks,
    warning_of,
)
from agedepth.plots.style import BLUE, INK, ORANGE
from agedepth.posterior.proxies import (
    Proxy,
    RateUnit,
    Series,
    by_age,
    flux_series,
    for_flux,
    proxy_series,
    rate_label,
)
from agedepth.posterior.queries import ages_at, reported_range, time_per_depth
from agedepth.posterior.result import Posterior
from agedepth.posterior.tables import age_table, statistics
from agedepth.posterior.timescale import Timescale
from agedepth.units import Floats

_FEWEST_AGES, _MOST_AGES = 600, 3000
_RATE_DEPTHS = 150
_MOST_DOTS = 150
_LOG_RATIO = 30  # of the greatest rate to the least, above which the axis is logarithmic


def proxy_chart(posterior: Posterior, proxy: Proxy, scale: Timescale) -> Chart:
    """The proxy on its median ages, over the range of values that each age could have."""
    series = proxy_series(posterior, proxy)
    ages, table = _envelope(series, scale)
    medians = scale.ages(np.median(series.ages, axis=0))
    gaps = 1 + np.flatnonzero(np.diff(np.median(series.zones, axis=0).round()))
    line = parted(np.split(medians, gaps)), parted(np.split(series.values[0], gaps))
    ranges, path = bands(ages, table, BLUE), Mark("line", *line, label="On median ages", width=0.7)
    if len(medians) <= _MOST_DOTS:
        marks = [*ranges, path, Mark("dots", medians, series.values[0], width=2.5)]
    else:  # So dense a line would hide the ranges.
        marks = [path._replace(width=0.4, opacity=0.5), *ranges]
    y = Axis(proxy.name, *padded(line[1], 0.05))
    return _against_age(posterior, scale, proxy.positions, ages, y, marks)


def proxy_bars_chart(posterior: Posterior, proxy: Proxy, scale: Timescale) -> Chart:
    """Each measurement at its median age, with bars for the 68% and 95% ranges of that age."""
    table = age_table(posterior, proxy.positions)
    heights = parted(list(np.column_stack([proxy.values, proxy.values])))
    marks = []
    for level, width, opacity in ((95, 0.8, 0.55), (68, 1.8, 1.0)):
        ends = parted(list(scale.ages(table[[f"lo{level}", f"hi{level}"]])))
        marks.append(Mark("line", ends, heights, BLUE, f"{level}% range", width, opacity=opacity))
    size = 3 if len(table) <= _MOST_DOTS else 1.2
    marks.append(Mark("dots", scale.ages(table["median"]), proxy.values, INK, "Median age", size))
    y = Axis(proxy.name, *padded(proxy.values, 0.05))
    return _against_age(
        posterior, scale, proxy.positions, scale.ages(table[["lo95", "hi95"]]), y, marks
    )


def flux_chart(posterior: Posterior, proxy: Proxy, scale: Timescale, window: float) -> Chart:
    """A concentration times the rate of accumulation."""
    proxy, length = for_flux(posterior, proxy)
    series = flux_series(posterior, proxy, window)
    ages, table = _envelope(series._replace(values=series.values / scale.factor), scale)
    label = f"Flux\n{proxy.name} × {length}/{scale.duration_unit}"
    y = Axis(label, *padded([0, *table["lo95"], *table["hi95"]]))
    chart = _against_age(posterior, scale, series.positions, ages, y, _ranges(ages, table))
    return chart._replace(title=_window_title(posterior, window))


def rate_by_age_chart(
    posterior: Posterior, scale: Timescale, unit: RateUnit, window: float
) -> Chart:
    """The mean rate over a window of depth, at the ages that each curve gives it."""
    positions = _rate_positions(posterior, 3 * _RATE_DEPTHS)
    series = flux_series(posterior, Proxy("", positions, np.ones(len(positions))), window)
    rates = series.values / scale.factor
    rates = rates if unit == "depth/time" else 1 / rates
    ages, table = _envelope(series._replace(values=rates), scale)
    y = _rate_axis(posterior, scale, unit, table)
    chart = _against_age(posterior, scale, series.positions, ages, y, _ranges(ages, table))
    return chart._replace(title=_window_title(posterior, window))


def rate_by_depth_chart(
    posterior: Posterior, scale: Timescale, unit: RateUnit, window: float
) -> Chart:
    """The mean rate over a window of depth, without hiatuses and slumps."""
    positions = _rate_positions(posterior, _RATE_DEPTHS)
    slopes = scale.factor * time_per_depth(posterior, positions, window)
    with np.errstate(divide="ignore", invalid="ignore"):
        table = statistics(slopes if unit == "time/depth" else 1 / slopes)
    depths = posterior.problem.section.downward(positions)
    for top, base in posterior.problem.section.slump_edges:
        table[(depths > top) & (depths < base)] = np.nan
    return Chart(
        depth_axis(posterior, upright=False),
        _rate_axis(posterior, scale, unit, table),
        [*section_marks(posterior, upright=False), *_ranges(positions, table)],
        _window_title(posterior, window),
        warning_of(posterior),
    )


def usual_rate_unit(scale: Timescale) -> RateUnit:
    """yr/cm is the custom for ages in years, and cm/kyr or m/Myr for longer times."""
    return "time/depth" if scale.unit == "yr" else "depth/time"


def _rate_positions(posterior: Posterior, count: int) -> Floats:
    """Even positions, both sides of each hiatus, and the edges and middle of each slump."""
    section = posterior.problem.section
    gaps = section.hiatus_depths
    even = np.linspace(*reported_range(posterior), count)
    depths = np.unique([*even, *gaps, *np.nextafter(gaps, np.inf)])
    for top, base in section.slump_edges:
        depths = np.union1d(depths[(depths < top) | (depths > base)], [top, (top + base) / 2, base])
    return section.downward(depths[(depths >= even[0]) & (depths <= even[-1])])


def _envelope(series: Series, scale: Timescale) -> tuple[Floats, pd.DataFrame]:
    count = np.clip(3 * len(series.positions), _FEWEST_AGES, _MOST_AGES)
    first, last = np.median(series.ages[:, [0, -1]], axis=0)
    ages = np.linspace(first, last, int(count))
    return scale.ages(ages), by_age(series, ages)


def _ranges(at: Floats, table: pd.DataFrame) -> list[Mark]:
    return [*bands(at, table, BLUE), Mark("line", at, table["median"], label="Median")]


def _against_age(
    posterior: Posterior,
    scale: Timescale,
    positions: Floats,
    ages: Floats,
    y: Axis,
    marks: list[Mark],
) -> Chart:
    """Add the axis of age, and mark the hiatuses and extrapolated stretches by their medians."""
    problem, ensemble = posterior.problem, posterior.draws.ensemble
    x, behind = age_axis(scale, *padded(ages, 0.015)), []
    young = ensemble.ages(ensemble.jump_depth)
    for top, duration in zip(young.T, ensemble.jump_duration.T, strict=True):
        ends = scale.ages([np.median(top), np.median(top + duration)])
        if ends.max() > ages.min() and ends.min() < ages.max():
            behind.append(Mark("span", ends, colour=ORANGE, label="Hiatus", opacity=0.15))
    dated = ages_at(posterior, problem.section.downward(problem.informed))
    first, last = scale.ages(np.median(dated, axis=(0, 1)))
    youngest, oldest = (x.end, x.start) if scale.calendar == "ce" else (x.start, x.end)
    top, base = problem.section.downward(positions[[0, -1]])
    if top < problem.informed[0]:
        behind.append(EXTRAPOLATED._replace(x=[youngest, first]))
    if base > problem.informed[1]:
        behind.append(EXTRAPOLATED._replace(x=[last, oldest]))
    return Chart(x, y, [*behind, *marks], warning=warning_of(posterior))


def _rate_axis(posterior: Posterior, scale: Timescale, unit: RateUnit, table: pd.DataFrame) -> Axis:
    name = "Deposition time" if unit == "time/depth" else "Accumulation rate"
    label = f"{name} ({rate_label(unit, scale.duration_unit, posterior.problem.depth_unit)})"
    low, high = padded(table[["lo95", "hi95"]], 0)
    if 0 < _LOG_RATIO * low < high:
        return Axis(label, low / 1.2, high * 1.2, "log")
    return Axis(label, 0, 1.05 * high)


def _window_title(posterior: Posterior, window: float) -> str:
    unit = posterior.problem.depth_unit
    return f"Mean rate over {window:g} {unit}{'s' * (unit.endswith(' unit') and window != 1)}"
