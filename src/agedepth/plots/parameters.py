"""A model's own parameters, and how well its chains mixed."""

from __future__ import annotations

from itertools import cycle
from math import ceil
from typing import TYPE_CHECKING

import numpy as np

from agedepth.inference.chains import ESS_LIMIT, R_HAT_LIMIT
from agedepth.plots.chart import DASHED, Axis, Chart, Mark, age_axis, depth_label, padded, steps
from agedepth.plots.style import (
    BLUE,
    CHAIN_COLOURS,
    GREY,
    ORANGE,
    VERMILION,
    figure_of,
    new_panels,
    plain,
)
from agedepth.posterior.result import Parameter, Posterior
from agedepth.posterior.tables import diagnostic_table
from agedepth.posterior.timescale import Timescale

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_BINS = 40
_DRAWS_SHOWN = 1000


def prior_charts(posterior: Posterior) -> list[Chart]:
    """Each parameter's prior against its posterior."""
    return [_prior_chart(parameter) for parameter in posterior.draws.parameters.values()]


def _prior_chart(parameter: Parameter) -> Chart:
    low, high = np.quantile(parameter.draws, [0.001, 0.995])
    prior = parameter.prior if np.isfinite(parameter.prior).all() else None
    prior_low, prior_high = (low, high) if prior is None else np.quantile(prior, [0.001, 0.995])
    # A very wide prior is shown only near the posterior, which would otherwise be a spike.
    reach = 1.5 * (high - low)
    limits = padded([low, high, *np.clip([prior_low, prior_high], low - reach, high + reach)], 0.01)
    marks, tallest = [], 0.0
    for draws, mark in (
        (parameter.draws, Mark("area", colour=BLUE, label="Posterior", width=0, opacity=0.55)),
        (prior, Mark("line", colour=ORANGE, label="Prior", width=1.4)),
    ):
        if draws is not None:
            counts, edges = np.histogram(draws, _BINS, limits)
            x, y = steps(counts / draws.size, edges)
            marks.append(mark._replace(x=x, y=y))
            tallest = max(tallest, y.max())
    return Chart(Axis(_caption(parameter), *limits), Axis("", 0, 1.05 * tallest, "hidden"), marks)


def _caption(parameter: Parameter) -> str:
    return parameter.label + (f" ({parameter.unit})" if parameter.unit else "")


def plot_traces(posterior: Posterior, ax: Axes | None = None) -> Figure:
    """Each parameter's draws in order, beside their density, chain by chain."""
    parameters = list(posterior.draws.parameters.values())
    size = 9, 0.3 + 1.35 * len(parameters)
    rows = new_panels(ax, size, len(parameters), 2, width_ratios=[4, 1])
    for (trace, density), parameter in zip(rows, parameters, strict=True):
        draws = parameter.draws
        shown = np.arange(0, draws.shape[1], ceil(draws.shape[1] / _DRAWS_SHOWN))
        density.sharey(trace)
        for chain, colour in zip(draws, cycle(CHAIN_COLOURS)):
            trace.plot(shown, chain[shown], ".", color=colour, ms=1.2, alpha=0.7, rasterized=True)
            counts, edges = np.histogram(chain, _BINS, (draws.min(), draws.max()))
            density.stairs(counts, edges, orientation="horizontal", color=colour, lw=0.8)
        trace.set_title(plain(_caption(parameter)), loc="left", fontsize="medium")
        trace.ticklabel_format(axis="y", useOffset=False)
        density.set_xticks([])
        density.tick_params(labelleft=False)
    rows[-1, 0].set_xlabel("Draw")
    rows[-1, 1].set_xlabel("Density")
    return figure_of(rows[0, 0])


def diagnostic_charts(posterior: Posterior, scale: Timescale) -> list[Chart]:
    """R-hat and the effective sample sizes by depth, and the chains where they mix worst."""
    problem, ensemble = posterior.problem, posterior.draws.ensemble
    table = diagnostic_table(posterior).iloc[: len(ensemble.depth)]
    depth, r_hat, bulk, tail = table[["depth", "r_hat", "ess_bulk", "ess_tail"]].to_numpy().T
    along = Axis(depth_label(posterior), *problem.section.downward(padded(ensemble.depth)))
    limit = Mark("rule", colour=VERMILION, width=0.8, dashes=DASHED)
    agreement = [Mark("line", depth, r_hat, BLUE), limit._replace(y=[R_HAT_LIMIT])]
    sizes = [Mark("line", depth, bulk, BLUE, "Bulk"), Mark("line", depth, tail, GREY, "Tail")]
    sizes.append(limit._replace(y=[ESS_LIMIT]))

    worst = int(bulk.argmin())
    shown = np.arange(0, ensemble.age.shape[1], ceil(ensemble.age.shape[1] / _DRAWS_SHOWN))
    ages = scale.ages(ensemble.age[:, shown, worst])
    chains = [
        Mark("line", shown, chain, colour, width=0.3, opacity=0.8)
        for chain, colour in zip(ages, cycle(CHAIN_COLOURS))
    ]
    slowest = f"Draws at {problem.describe(float(f'{ensemble.depth[worst]:.4g}'))}, the slowest"
    return [
        Chart(along, Axis("R-hat", *padded([*r_hat, R_HAT_LIMIT], 0.06)), agreement),
        Chart(along, Axis("Effective draws", 0, padded([0, *bulk, *tail, ESS_LIMIT])[1]), sizes),
        Chart(Axis(slowest, *padded(shown)), age_axis(scale, *padded(ages)), chains),
    ]
