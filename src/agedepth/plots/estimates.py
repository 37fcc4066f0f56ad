"""Charts of single estimates: the durations of hiatuses, and the ages of horizons."""

import numpy as np
import pandas as pd

from agedepth.plots.chart import DASHED, Axis, Chart, Mark, age_axis, padded, steps, warning_of
from agedepth.plots.style import BLUE
from agedepth.posterior.hiatuses import describe_group, hiatus_groups
from agedepth.posterior.queries import ages_at
from agedepth.posterior.result import Posterior
from agedepth.posterior.timescale import Timescale, describe_estimate
from agedepth.units import Floats

MOST_HORIZONS = 24
_BINS = 50


def hiatus_charts(posterior: Posterior, scale: Timescale) -> list[Chart]:
    """The duration of each hiatus, or the sum of those that no date separates."""
    problem, ensemble = posterior.problem, posterior.draws.ensemble
    charts = []
    for group in hiatus_groups(problem, ensemble):
        draws = scale.factor * ensemble.jump_duration[..., group].sum(axis=-1)
        limits, estimate, y, marks = _density(draws)
        said = describe_estimate(*estimate, scale.duration_unit)
        title = f"{describe_group(problem, ensemble, group)}\n{said}"
        x = Axis(f"Duration ({scale.duration_unit})", *limits)
        charts.append(Chart(x, y, marks, title, warning_of(posterior)))
    return charts


def horizon_charts(posterior: Posterior, horizons: pd.DataFrame, scale: Timescale) -> list[Chart]:
    """The age of each of the first horizons, with the error of its position."""
    problem, shown = posterior.problem, horizons.head(MOST_HORIZONS)
    ages = ages_at(posterior, shown["depth"].to_numpy(), shown["thickness"].to_numpy())
    places = map(problem.describe, problem.section.downward(shown["depth"]))
    charts = []
    for name, place, draws in zip(shown["id"], places, np.moveaxis(ages, 2, 0), strict=True):
        limits, estimate, y, marks = _density(scale.ages(draws))
        title = place if place.split()[0] == name else f"{name[:30]}, {place}"
        title += f"\n{scale.describe(*estimate)}"
        charts.append(Chart(age_axis(scale, *limits), y, marks, title, warning_of(posterior)))
    return charts


def _density(
    draws: Floats,
) -> tuple[tuple[float, float], tuple[float, float, float], Axis, list[Mark]]:
    """The limits, the median and 95% range, the vertical axis and the marks of a histogram."""
    first, low, median, high, last = np.quantile(draws, [0.0005, 0.025, 0.5, 0.975, 0.9995])
    limits = padded([first, last])
    counts, edges = np.histogram(draws, _BINS, (first, last) if last > first else limits)
    marks = [Mark("area", *steps(counts, edges), BLUE, width=0, opacity=0.55)]
    for value, dashes in ((low, DASHED), (median, ()), (high, DASHED)):
        marks.append(Mark("rule", [value], width=0.8, dashes=dashes))
    return limits, (median, low, high), Axis("", 0, 1.05 * counts.max(), "hidden"), marks
