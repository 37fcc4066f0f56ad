"""The further figures of a fit. Each reaches `Chronology.figure` and the report."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, NamedTuple

import pandas as pd

from agedepth.plots.chart import Chart, depth_label
from agedepth.plots.cycles import plot_evidence, plot_fitted_cycles
from agedepth.plots.estimates import MOST_HORIZONS, hiatus_charts, horizon_charts
from agedepth.plots.evidence import reservoir_charts
from agedepth.plots.lead210 import lead_chart
from agedepth.plots.parameters import diagnostic_charts, prior_charts, trace_charts
from agedepth.plots.proxies import rate_by_depth_chart, usual_rate_unit
from agedepth.plots.rates import layer_rate_charts, plot_rates
from agedepth.plots.records import plot_records, plot_tuned
from agedepth.posterior.queries import default_depth_window
from agedepth.posterior.result import Posterior
from agedepth.posterior.tables import default_horizons
from agedepth.posterior.timescale import Timescale, timescale_of
from agedepth.units import AgeUnit, Calendar

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


class View(NamedTuple):
    """A fit, and how the user wants it shown."""

    posterior: Posterior
    calendar: Calendar = "bp"
    horizons: pd.DataFrame | None = None
    age_unit: AgeUnit | None = None
    ax: Axes | None = None

    @property
    def scale(self) -> Timescale:
        """How its ages are shown."""
        return timescale_of(self.posterior, self.calendar, self.age_unit)


class Entry(NamedTuple):
    """A figure: its heading, how to read it, whether a fit has it, and how to draw it.

    Charts are the quicker kind, since the report leaves their drawing to the browser.
    """

    title: str
    help: str
    applies: Callable[[View], object]
    draw: Callable[[View], Figure | list[Chart]]


def _has_records(view: View) -> object:
    return view.posterior.problem.cycles


def _used_records(view: View) -> bool:
    return view.posterior.draws.used_records


def _evidence(view: View) -> Figure:
    table = view.posterior.draws.tables["cycle_evidence"]
    return plot_evidence(table, depth_label(view.posterior), view.ax)


def _horizons(view: View) -> list[Chart]:
    horizons = default_horizons(view.posterior) if view.horizons is None else view.horizons
    return horizon_charts(view.posterior, horizons, view.scale)


def _accumulation(view: View) -> list[Chart]:
    window = default_depth_window(view.posterior)
    return [rate_by_depth_chart(view.posterior, view.scale, usual_rate_unit(view.scale), window)]


FIGURES = {
    "record": Entry(
        "The record and its cycles",
        "Brighter is stronger. The dashed white lines are where the median rate puts the targets, "
        "and should follow bright tracks; the fastest has the rate's 95% range too. Boundaries are "
        "dotted, and hiatuses solid.",
        _has_records,
        lambda view: plot_records(view.posterior, view.ax),
    ),
    "cycle_evidence": Entry(
        "Where the cycles are",
        "Each block adds to the evidence, given those above it. Where cycles are improbable, they "
        "do not inform the default model's ages.",
        lambda view: "cycle_evidence" in view.posterior.draws.tables,
        _evidence,
    ),
    "cycles": Entry(
        "The fitted cycles",
        "The targets, with slowly changing amplitudes, fitted along the median ages. Noise would "
        "be followed fairly well too: the verdict, not this figure, says whether they are real.",
        _used_records,
        lambda view: plot_fitted_cycles(view.posterior, view.ax),
    ),
    "layer_rates": Entry(
        "Rates by layer",
        "Each panel spans the layer's allowed rates. Separate peaks are rival readings of the "
        "cycles, and the dates weigh them.",
        lambda view: "layer_rates" in view.posterior.draws.tables,
        lambda view: layer_rate_charts(view.posterior),
    ),
    "rates": Entry(
        "Rates by depth",
        "The blue is darker where a rate is more probable for that depth.",
        _has_records,
        lambda view: plot_rates(view.posterior, view.ax),
    ),
    "lead210": Entry(
        "Lead-210",
        "The measurements should scatter about the blue by their errors. Where they meet the "
        "supported level, they no longer date the sediment.",
        lambda view: "lead210" in view.posterior.draws.tables,
        lambda view: [lead_chart(view.posterior)],
    ),
    "reservoirs": Entry(
        "Reservoir offsets",
        "The median and 95% range of the offset at each date of a group. A range as wide as the "
        "prior's means that no other evidence measures the offset.",
        lambda view: view.posterior.problem.dates.has("reservoir_group").any(),
        lambda view: reservoir_charts(view.posterior),
    ),
    "accumulation": Entry(
        "Accumulation",
        "A rough curve has no rate at a point, so this is the mean over a window, without hiatuses "
        "and slumps.",
        lambda view: True,
        _accumulation,
    ),
    "hiatuses": Entry(
        "Hiatuses",
        "The lines are the median and the 95% range.",
        lambda view: view.posterior.draws.ensemble.jump_duration.size,
        lambda view: hiatus_charts(view.posterior, view.scale),
    ),
    "tuned": Entry(
        "The record after tuning",
        "The record on its median ages, with the targets dashed. The fit moved power to the "
        "targets, so peaks there do not prove that the cycles are astronomical.",
        _used_records,
        lambda view: plot_tuned(view.posterior, view.ax),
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
        "Each colour is a chain, with its density at the right. They should overlap, and all visit "
        "every band.",
        lambda view: _has_records(view) and view.posterior.draws.iterations,
        lambda view: trace_charts(view.posterior),
    ),
    "priors": Entry(
        "Priors and posteriors",
        "Where a posterior matches its prior, the dates say little and the setting decides. Where "
        "it lies in the prior's tail, the two conflict.",
        lambda view: view.posterior.draws.parameters,
        lambda view: prior_charts(view.posterior),
    ),
    "diagnostics": Entry(
        "Diagnostics",
        "R-hat compares the chains, and must stay under the dashed line. The effective numbers of "
        "draws must stay above theirs.",
        lambda view: True,
        lambda view: diagnostic_charts(view.posterior, view.scale),
    ),
}


def figures_of(view: View) -> dict[str, Entry]:
    """The entries that a fit has."""
    return {name: entry for name, entry in FIGURES.items() if entry.applies(view)}
