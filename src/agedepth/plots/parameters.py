"""A model's own parameters, and how well its chains mixed."""

from itertools import cycle
from math import ceil

import numpy as np

from agedepth.inference.chains import ESS_LIMIT, R_HAT_LIMIT
from agedepth.plots.chart import DASHED, Axis, Chart, Mark, age_axis, depth_label, padded, steps
from agedepth.plots.style import (
    BLUE,
    CHAIN_COLOURS,
    GREY,
    ORANGE,
    VERMILION,
)
from agedepth.posterior.result import Parameter, Posterior
from agedepth.posterior.tables import diagnostic_table
from agedepth.posterior.timescale import Timescale

_BINS = 40
_DRAWS_SHOWN, _DOTS_SHOWN = 1000, 250  # of each chain


def prior_charts(posterior: Posterior) -> list[Chart]:
    """Each parameter's prior against its posterior."""
    return [_prior_chart(parameter) for parameter in posterior.draws.parameters.values()]


def _prior_chart(parameter: Parameter) -> Chart:
    low, high = np.quantile(parameter.draws, [0.001, 0.995])
    prior = parameter.prior if np.isfinite(parameter.prior).all() else None
    prior_low, prior_high = (low, high) if prior is None else np.quantile(prior, [0.001, 0.995])
    # A very wide prior is shown only near the posterior, which would otherwise be a spike. One over
    # a few set values is shown whole.
    reach = 1.5 * (high - low) if len(np.unique(parameter.draws)) > _BINS else np.inf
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


def trace_charts(posterior: Posterior) -> list[Chart]:
    """Each parameter's draws in order, and beyond the last their density, chain by chain."""
    return [_trace_chart(parameter) for parameter in posterior.draws.parameters.values()]


def _trace_chart(parameter: Parameter) -> Chart:
    draws, marks = parameter.draws, []
    length, limits = draws.shape[1], padded(draws)
    shown = np.arange(0, length, ceil(length / _DOTS_SHOWN))
    counts = np.array([np.histogram(chain, _BINS, limits)[0] for chain in draws])
    for chain, own, colour in zip(draws, counts / counts.max(), cycle(CHAIN_COLOURS)):
        y, density = steps(own, np.linspace(*limits, _BINS + 1))
        marks.append(Mark("dots", shown, chain[shown], colour, width=1.6, opacity=0.7))
        marks.append(Mark("line", length * (1.02 + 0.15 * density), y, colour, width=0.7))
    return Chart(Axis("Draw", 0, 1.19 * length), Axis("", *limits), marks, _caption(parameter))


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
