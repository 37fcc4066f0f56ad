"""Figures of the rate of sedimentation, in m/Myr, by depth and by layer."""

from __future__ import annotations

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from agedepth.models.astrobayes.model import AstroBayes
from agedepth.plots.chart import Axis, Chart, Mark, depth_label, steps
from agedepth.plots.style import (
    BLUE,
    GREY,
    INK,
    ORANGE,
    SKY,
    figure_of,
    key_above,
    new_axes,
    plain,
)
from agedepth.posterior.queries import reported_range, time_per_depth
from agedepth.posterior.result import Posterior
from agedepth.units import METRES_PER_UNIT, YEARS_PER_UNIT, Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_ROWS, _BINS, _CURVES = 240, 160, 2000


def rates_by_depth(posterior: Posterior) -> tuple[Floats, Floats]:
    """Even positions, and draws of the rate between each and the next, as (draw, position)."""
    problem = posterior.problem
    edges = np.linspace(*reported_range(posterior), _ROWS + 1)
    positions = problem.section.downward((edges[1:] + edges[:-1]) / 2)
    fewer = replace(posterior.draws, ensemble=posterior.draws.ensemble.thinned(_CURVES))
    # A little under a row's height, so that rounding takes no window past the curves' ends.
    slopes = time_per_depth(replace(posterior, draws=fewer), positions, 0.99 * np.diff(edges)[0])
    per_rate = METRES_PER_UNIT[problem.depth_unit] * 1e6 / YEARS_PER_UNIT[problem.dates.age_unit]
    return positions, per_rate / slopes.reshape(-1, _ROWS)


def depth_axis(ax: Axes, posterior: Posterior) -> None:
    """Make the vertical axis the section, with its top at the top."""
    problem = posterior.problem
    ax.set_ylim(*problem.section.downward(reported_range(posterior)[::-1]))
    ax.set_ylabel(plain(depth_label(posterior)))


def mark_breaks(ax: Axes, posterior: Posterior, on_image: bool = False) -> None:
    """A solid line at each hiatus, and a dotted one at each other boundary."""
    section = posterior.problem.section
    for level in section.breaks:
        style = "-" if level.hiatus else ":"
        position = float(section.downward(level.depth))
        ax.axhline(position, color=SKY if on_image else GREY, lw=1.3, ls=style)


def plot_rates(posterior: Posterior, ax: Axes | None = None) -> Figure:
    """The density of the rate at each depth, which shows rival rates side by side."""
    positions, rates = rates_by_depth(posterior)
    known = np.isfinite(rates).all(axis=0)
    low, high = np.quantile(rates[:, known], [0.001, 0.999]) * [0.95, 1.05]
    edges = np.linspace(low, high, _BINS + 1)
    counts = np.array([np.histogram(column, edges)[0] for column in np.nan_to_num(rates.T)])
    shade = np.sqrt(counts / np.maximum(counts.max(axis=1, keepdims=True), 1))
    ax = new_axes(ax, (6.5, 5))
    centres = (edges[1:] + edges[:-1]) / 2
    ax.pcolormesh(centres, positions, shade, cmap="Blues", shading="nearest", rasterized=True)
    median, *limits = np.quantile(rates, [0.5, 0.025, 0.975], axis=0)
    ax.plot(median, positions, color=ORANGE, lw=1.2, label="Median")
    ax.plot(np.transpose(limits), positions, color=INK, lw=0.6, ls="--", label=["95% range", "_"])
    mark_breaks(ax, posterior)
    depth_axis(ax, posterior)
    ax.set(xlabel="Rate (m/Myr)", xlim=(low, high))
    key_above(ax)
    return figure_of(ax)


def layer_rate_charts(posterior: Posterior) -> list[Chart]:
    """Each layer's rate over its allowed range: from the record alone, and with the dates."""
    model = AstroBayes(**{name: v for name, v in posterior.model.items() if name != "name"})
    strata, scores = model.strata(posterior.problem), model.scores(posterior.problem)
    charts = []
    for layer, limits in enumerate(strata.limits):
        draws = posterior.draws.parameters[f"rate_{layer + 1}"].draws
        counts, edges = np.histogram(draws, _BINS, limits)
        rates, density = scores.rate_density(layer)
        below = np.interp(edges, rates, np.append(0, np.cumsum(density * np.diff(rates))))
        both, alone = np.sqrt(counts / draws.size), np.sqrt(np.abs(np.diff(below)))
        marks = [
            Mark("area", *steps(both, edges), BLUE, "Posterior", width=0, opacity=0.6),
            Mark("line", *steps(alone, edges), ORANGE, "Record alone"),
        ]
        y = Axis("√probability", 0, 1.05 * max(both.max(), alone.max()), "hidden")
        charts.append(Chart(Axis("Rate (m/Myr)", *limits), y, marks, strata.describe(layer)))
    return charts
