"""A core's age-depth figure, written straight as SVG, since matplotlib would outlast the fit."""

import re
from dataclasses import dataclass
from html import escape
from math import ceil, floor

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agedepth.posterior.queries import reported_range, round_step
from agedepth.posterior.result import Posterior
from agedepth.posterior.tables import age_table
from agedepth.units import Calendar, Floats, age_label, in_calendar

WIDTH, HEIGHT = 640, 480
_LEFT, _RIGHT, _TOP, _BOTTOM = 66, WIDTH - 24, 34, HEIGHT - 66
_CURVE, _DATE, _DOUBTFUL = "#0072B2", "#009E73", "#D55E00"
_LEVELS, _SILHOUETTE_POINTS, _MOST_SILHOUETTES = 40, 48, 100
_NOT_XML = re.compile("[\x00-\x1f\ud800-\udfff\ufffe\uffff]")


@dataclass(frozen=True)
class _Scale:
    """Maps values from `first` to `last` onto pixels from `start` to `end`."""

    first: float
    last: float
    start: float
    end: float

    def __call__(self, values: ArrayLike) -> Floats:
        share = (np.asarray(values, dtype=float) - self.first) / (self.last - self.first)
        return self.start + share * (self.end - self.start)

    @classmethod
    def around(cls, values: ArrayLike, rising: bool, start: float, end: float) -> _Scale:
        low, high = np.quantile(np.asarray(values, dtype=float), [0, 1]).tolist()
        margin = 0.04 * (high - low) or 1.0
        ends = (low - margin, high + margin)
        return cls(*(ends if rising else ends[::-1]), start, end)

    def ticks(self) -> list[tuple[float, str]]:
        low, high = sorted((self.first, self.last))
        step = round_step((high - low) / 5)
        values = step * np.arange(ceil(low / step), floor(high / step) + 1)
        return [(float(self(value)), f"{value + 0.0:,.10g}") for value in values]


def outline(posterior: Posterior, calendar: Calendar) -> pd.DataFrame:
    """The summary at enough depths to draw: even ones, the dates, and both sides of each break."""
    problem = posterior.problem
    ends = np.array([*reported_range(posterior), *problem.extent])
    top, base = ends.min(), ends.max()
    breaks = np.append(problem.section.slump_edges, [one.depth for one in problem.section.breaks])
    levels = [np.linspace(top, base, _LEVELS), problem.date_depths, breaks]
    depths = np.unique(np.concatenate([*levels, breaks + 1e-6 * (base - top)]).clip(top, base))
    return age_table(posterior, problem.section.downward(depths), calendar=calendar)


def draw(
    name: str, posterior: Posterior, curve: pd.DataFrame, dates: pd.DataFrame, calendar: Calendar
) -> str:
    """The median with its ranges, and each date's own distribution."""
    problem = posterior.problem
    depth = curve["depth"].to_numpy()
    ends = [curve["lo95"], curve["hi95"], dates["unmodelled_lo95"], dates["unmodelled_hi95"]]
    x = _Scale.around(pd.concat(ends).dropna(), calendar != "ce", _LEFT, _RIGHT)
    y = _Scale.around(depth, problem.section.axis == "depth", _TOP, _BOTTOM)
    marks = []
    for low, high in (("lo95", "hi95"), ("lo68", "hi68")):
        band = _points(x([*curve[low], *curve[high][::-1]]), y([*depth, *depth[::-1]]))
        marks.append(f'<polygon points="{band}" fill="{_CURVE}" opacity=".2"/>')
    median = _points(x(curve["median"]), y(depth))
    marks.append(f'<polyline points="{median}" fill="none" stroke="{_CURVE}" stroke-width="1.6"/>')
    for hiatus in problem.section.hiatuses:
        line = f"M{_LEFT} {y(hiatus.depth):.1f}H{_RIGHT}"
        marks.append(f'<path d="{line}" stroke="#777" stroke-dasharray="5 4"/>')
    marks += _dates(posterior, dates, calendar, x, y)

    unit = f" ({problem.dates.depth_unit})" if problem.dates.depth_unit else ""
    middle = (_LEFT + _RIGHT) / 2
    upright = f'transform="translate(14 {(_TOP + _BOTTOM) / 2}) rotate(-90)"'
    key = (
        f'<tspan fill="{_CURVE}">■</tspan> median, 68% and 95% ranges\u2003'
        f'<tspan fill="{_DATE}">●</tspan> date\u2003'
        f'<tspan fill="{_DOUBTFUL}">◆</tspan> date that fits poorly'
    )
    frame = f'x="{_LEFT}" y="{_TOP}" width="{_RIGHT - _LEFT}" height="{_BOTTOM - _TOP}"'
    return "\n".join(
        [
            f'<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 {WIDTH} {HEIGHT}" '
            'font-family="sans-serif" font-size="12" fill="#222" text-anchor="middle">',
            f'<rect width="{WIDTH}" height="{HEIGHT}" fill="#fff"/>',
            f'<text x="{middle}" y="21" font-size="15">{_text(name[:70])}</text>',
            *_grid(x, y),
            f'<clipPath id="frame"><rect {frame}/></clipPath><g clip-path="url(#frame)">',
            *marks,
            f'</g><rect {frame} fill="none" stroke="#777"/>',
            f'<text x="{middle}" y="{_BOTTOM + 35}">'
            f"Age ({age_label(calendar, problem.dates.age_unit)})</text>",
            f"<text {upright}>{_text(problem.dates.axis.capitalize() + unit)}</text>",
            f'<text x="{middle}" y="{HEIGHT - 10}" font-size="11">{key}</text>',
            "</svg>\n",
        ]
    )


def _dates(
    posterior: Posterior, dates: pd.DataFrame, calendar: Calendar, x: _Scale, y: _Scale
) -> list[str]:
    problem, marks = posterior.problem, []
    spans = x(dates[["unmodelled_lo95", "unmodelled_median", "unmodelled_hi95"]].to_numpy())
    for index, ((left, centre, right), level, doubtful) in enumerate(
        zip(spans, y(dates["depth"]), dates["doubtful"], strict=True)
    ):
        colour = _DOUBTFUL if doubtful else _DATE
        if side := problem.dates.sides[index]:  # A limit points to where its level must lie.
            foot = f"{np.fmin(left, right):.1f} {level - 5:.1f}"
            marks.append(f'<path d="M{foot}l{9 * side:g} 5 {-9 * side:g} 5z" fill="{colour}"/>')
            continue
        if right - left > 6 and len(dates) <= _MOST_SILHOUETTES:
            ages, density = problem.unmodelled.density(index)
            held = ages[density > 0.01]
            at = np.linspace(held[0], held[-1], _SILHOUETTE_POINTS)
            pixels = x(in_calendar(at, calendar, problem.dates.age_unit))
            heights = level - 12 * np.interp(at, ages, density)
            shape = _points([pixels[0], *pixels, pixels[-1]], [level, *heights, level])
            marks.append(f'<polygon points="{shape}" fill="{colour}" opacity=".4"/>')
        marks.append(f'<path d="M{left:.1f} {level:.1f}H{right:.1f}" stroke="{colour}"/>')
        marks.append(
            f'<path d="M{centre:.1f} {level - 5:.1f}l5 5-5 5-5-5z" fill="{colour}"/>'
            if doubtful
            else f'<circle cx="{centre:.1f}" cy="{level:.1f}" r="2.5" fill="{colour}"/>'
        )
    return marks


def _grid(x: _Scale, y: _Scale) -> list[str]:
    marks = []
    for pixel, label in x.ticks():
        marks.append(f'<path d="M{pixel:.1f} {_TOP}V{_BOTTOM}" stroke="#eee"/>')
        marks.append(f'<text x="{pixel:.1f}" y="{_BOTTOM + 16}">{label}</text>')
    for pixel, label in y.ticks():
        marks.append(f'<path d="M{_LEFT} {pixel:.1f}H{_RIGHT}" stroke="#eee"/>')
        marks.append(f'<text x="{_LEFT - 5}" y="{pixel + 4:.1f}" text-anchor="end">{label}</text>')
    return marks


def _points(xs: ArrayLike, ys: ArrayLike) -> str:
    return " ".join(f"{a:.1f},{b:.1f}" for a, b in np.column_stack([xs, ys]).tolist())


def _text(words: str) -> str:
    return escape(_NOT_XML.sub(" ", words))
