"""The figures that only some fits have. Each reaches `Chronology.figure` and the report."""

from collections.abc import Callable
from typing import NamedTuple

import pandas as pd
from matplotlib.figure import Figure

from agedepth.plots.estimates import MOST_HORIZONS, plot_hiatuses, plot_horizons
from agedepth.plots.parameters import plot_traces
from agedepth.plots.rates import plot_layer_rates, plot_rates
from agedepth.plots.records import plot_records, plot_tuned
from agedepth.posterior.result import Posterior
from agedepth.posterior.tables import default_horizons
from agedepth.units import Calendar


class View(NamedTuple):
    """A fit, and how the user wants it shown."""

    posterior: Posterior
    calendar: Calendar = "bp"
    horizons: pd.DataFrame | None = None


class Entry(NamedTuple):
    """A figure: its heading, how to read it, whether a fit has it, and how to draw it."""

    title: str
    help: str
    applies: Callable[[View], object]
    draw: Callable[[View], Figure]


def _has_records(view: View) -> object:
    return view.posterior.problem.cycles


def _horizons(view: View) -> Figure:
    horizons = default_horizons(view.posterior) if view.horizons is None else view.horizons
    return plot_horizons(view.posterior, horizons, view.calendar)


FIGURES = {
    "record": Entry(
        "The record and its cycles",
        "Brighter is stronger. The dashed white lines are where the median rate puts the targets, "
        "and should follow bright tracks. Boundaries are dotted, and hiatuses solid.",
        _has_records,
        lambda view: plot_records(view.posterior),
    ),
    "layer_rates": Entry(
        "Rates by layer",
        "Each panel spans the layer's allowed rates. Separate peaks are rival readings of the "
        "cycles, and the dates weigh them.",
        lambda view: "layer_rates" in view.posterior.draws.tables,
        lambda view: plot_layer_rates(view.posterior),
    ),
    "rates": Entry(
        "Rates by depth",
        "The blue is darker where a rate is more probable for that depth.",
        _has_records,
        lambda view: plot_rates(view.posterior),
    ),
    "hiatuses": Entry(
        "Hiatuses",
        "The lines are the median and the 95% range.",
        lambda view: view.posterior.draws.ensemble.jump_duration.size,
        lambda view: plot_hiatuses(view.posterior),
    ),
    "tuned": Entry(
        "The record after tuning",
        "The record on its median ages, with the targets dashed. The fit moved power to the "
        "targets, so peaks there do not prove that the cycles are astronomical.",
        _has_records,
        lambda view: plot_tuned(view.posterior),
    ),
    "horizons": Entry(
        "Predicted horizons",
        "The median and 95% range of each age, with the error of its position. If no horizons or "
        f"depths were named, these are the dated beds. At most {MOST_HORIZONS} are drawn.",
        lambda view: view.horizons is not None or _has_records(view),
        _horizons,
    ),
    "traces": Entry(
        "Traces and densities",
        "Each colour is a chain. They should overlap, and all visit every band.",
        lambda view: _has_records(view) and view.posterior.draws.parameters,
        lambda view: plot_traces(view.posterior),
    ),
}


def figures_of(view: View) -> dict[str, Entry]:
    """The entries that a fit has."""
    return {name: entry for name, entry in FIGURES.items() if entry.applies(view)}
