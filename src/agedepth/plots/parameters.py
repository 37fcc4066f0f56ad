"""Figures of a model's own parameters, and of how well its chains mixed."""

from itertools import cycle
from math import ceil

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from agedepth.inference.chains import ESS_LIMIT, R_HAT_LIMIT
from agedepth.plots.style import (
    BLUE,
    GREEN,
    GREY,
    ORANGE,
    PURPLE,
    VERMILION,
    new_figure,
    plain,
    tidy,
)
from agedepth.posterior.result import Parameter, Posterior
from agedepth.posterior.tables import diagnostic_table
from agedepth.units import age_label

_PANELS_IN_A_ROW = 3
_BINS = 40
_CHAIN_COLOURS = [BLUE, ORANGE, GREEN, PURPLE]


def plot_priors(posterior: Posterior) -> Figure:
    """Each parameter's prior against its posterior."""
    parameters = list(posterior.draws.parameters.values())
    columns = min(len(parameters), _PANELS_IN_A_ROW)
    rows = ceil(len(parameters) / columns)
    figure = new_figure((9, 2.4 * rows))
    for index, parameter in enumerate(parameters):
        _draw_parameter(tidy(figure.add_subplot(rows, columns, index + 1)), parameter)
    figure.axes[0].legend(frameon=False, fontsize="small")
    return figure


def _draw_parameter(ax: Axes, parameter: Parameter) -> None:
    low, high = np.quantile(parameter.draws, [0.001, 0.995])
    prior = parameter.prior if np.isfinite(parameter.prior).all() else None
    prior_low, prior_high = (low, high) if prior is None else np.quantile(prior, [0.001, 0.995])
    # A very wide prior is shown only near the posterior, which would otherwise be a spike.
    reach = 1.5 * (high - low)
    limits = min(low, max(prior_low, low - reach)), max(high, min(prior_high, high + reach))
    for name, draws, style in (
        ("Posterior", parameter.draws, {"fill": True, "color": BLUE, "alpha": 0.55}),
        ("Prior", prior, {"color": ORANGE, "lw": 1.4}),
    ):
        if draws is None:
            continue
        counts, edges = np.histogram(draws, _BINS, limits)
        ax.stairs(counts / draws.size, edges, label=name, **style)  # type: ignore[arg-type]
    ax.set_xlabel(_caption(parameter))
    ax.set_yticks([])
    ax.spines["left"].set_visible(False)
    ax.ticklabel_format(axis="x", useOffset=False)


def _caption(parameter: Parameter) -> str:
    return plain(parameter.label + (f" ({parameter.unit})" if parameter.unit else ""))


def plot_traces(posterior: Posterior) -> Figure:
    """Each parameter's draws in order, beside their density, chain by chain."""
    parameters = list(posterior.draws.parameters.values())
    figure = new_figure((9, 0.3 + 1.35 * len(parameters)))
    rows = figure.subplots(len(parameters), 2, sharey="row", width_ratios=[4, 1], squeeze=False)
    for (trace, density), parameter in zip(rows, parameters, strict=True):
        draws = parameter.draws
        shown = np.arange(0, draws.shape[1], ceil(draws.shape[1] / 1000))
        for chain, colour in zip(draws, cycle(_CHAIN_COLOURS)):
            trace.plot(shown, chain[shown], ".", color=colour, ms=1.2, alpha=0.7, rasterized=True)
            counts, edges = np.histogram(chain, _BINS, (draws.min(), draws.max()))
            density.stairs(counts, edges, orientation="horizontal", color=colour, lw=0.8)
        tidy(trace).set_title(_caption(parameter), loc="left", fontsize="medium")
        trace.ticklabel_format(axis="y", useOffset=False)
        tidy(density).set_xticks([])
    rows[-1, 0].set_xlabel("Draw")
    rows[-1, 1].set_xlabel("Density")
    return figure


def plot_diagnostics(posterior: Posterior) -> Figure:
    """R-hat and the effective sample sizes by depth, and the chains where they mix worst."""
    problem, ensemble = posterior.problem, posterior.draws.ensemble
    table = diagnostic_table(posterior).iloc[: len(ensemble.depth)]
    figure = new_figure((9, 2.6))
    r_hat, ess, trace = (tidy(ax) for ax in figure.subplots(1, 3, width_ratios=[1, 1, 1.4]))
    r_hat.plot(table["depth"], table["r_hat"], color=BLUE, lw=1)
    ess.plot(table["depth"], table["ess_bulk"], color=BLUE, lw=1, label="Bulk")
    ess.plot(table["depth"], table["ess_tail"], color=GREY, lw=1, label="Tail")
    for ax, limit, name in ((r_hat, R_HAT_LIMIT, "R-hat"), (ess, ESS_LIMIT, "Effective draws")):
        ax.axhline(limit, color=VERMILION, lw=0.8, ls="--")
        ax.set(xlabel=problem.dates.axis.capitalize(), ylabel=name)
    ess.set_ylim(bottom=0)
    ess.legend(frameon=False, fontsize="small", ncols=2, loc="lower center")

    worst = int(table["ess_bulk"].argmin())
    trace.set_prop_cycle(color=_CHAIN_COLOURS)
    step = ceil(ensemble.age.shape[1] / 1000)
    draws = np.arange(0, ensemble.age.shape[1], step)
    trace.plot(draws, ensemble.age[:, ::step, worst].T, lw=0.3, alpha=0.8)
    trace.ticklabel_format(useOffset=False)
    trace.set_xlabel(plain(f"Draws at {problem.describe(ensemble.depth[worst])}, the slowest"))
    trace.set_ylabel(f"Age ({age_label('bp', problem.dates.age_unit)})")
    return figure
