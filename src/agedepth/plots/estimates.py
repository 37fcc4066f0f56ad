"""Figures of single estimates: the durations of hiatuses, and the ages of horizons."""

from collections.abc import Sequence
from math import ceil, floor, log10

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from agedepth.plots.style import BLUE, INK, new_figure, plain, tidy
from agedepth.posterior.hiatuses import describe_group, hiatus_groups
from agedepth.posterior.queries import ages_at
from agedepth.posterior.result import Posterior
from agedepth.units import Calendar, Floats, age_label, in_calendar

MOST_HORIZONS = 24
_PANELS_IN_A_ROW = 3


def plot_hiatuses(posterior: Posterior) -> Figure:
    """The duration of each hiatus, or the sum of those that no date separates."""
    problem, ensemble = posterior.problem, posterior.draws.ensemble
    panels = [
        (describe_group(problem, ensemble, group), ensemble.jump_duration[..., group].sum(axis=-1))
        for group in hiatus_groups(problem, ensemble)
    ]
    return _densities(panels, f"Duration ({problem.duration_unit})")


def plot_horizons(posterior: Posterior, horizons: pd.DataFrame, calendar: Calendar) -> Figure:
    """The age of each of the first horizons, with the error of its position."""
    problem, shown = posterior.problem, horizons.head(MOST_HORIZONS)
    ages = ages_at(posterior, shown["depth"].to_numpy(), shown["thickness"].to_numpy())
    ages = in_calendar(ages, calendar, problem.dates.age_unit)
    places = map(problem.describe, problem.section.downward(shown["depth"]))
    titles = [
        place if place.split()[0] == name else f"{name[:30]}, {place}"
        for name, place in zip(shown["id"], places, strict=True)
    ]
    panels = list(zip(titles, np.moveaxis(ages, 2, 0), strict=True))
    return _densities(panels, f"Age ({age_label(calendar, problem.dates.age_unit)})")


def _densities(panels: Sequence[tuple[str, Floats]], label: str) -> Figure:
    columns = min(len(panels), _PANELS_IN_A_ROW)
    rows = ceil(len(panels) / columns)
    figure = new_figure((max(4.5, 3 * columns), 2.5 * rows))
    for index, (title, draws) in enumerate(panels):
        ax = tidy(figure.add_subplot(rows, columns, index + 1))
        first, low, median, high, last = np.quantile(draws, [0.0005, 0.025, 0.5, 0.975, 0.9995])
        ax.stairs(*np.histogram(draws, 50, (first, last)), fill=True, color=BLUE, alpha=0.55)
        for value, style in ((low, "--"), (median, "-"), (high, "--")):
            ax.axvline(value, color=INK, lw=0.8, ls=style)
        digits = max(0, 2 - floor(log10(high - low))) if high > low else 3
        estimate = f"{median:.{digits}f} ({low:.{digits}f} to {high:.{digits}f})"
        ax.set_title(f"{plain(title)}\n{estimate}", fontsize="medium")
        ax.set(xlabel=label, yticks=[])
        ax.spines["left"].set_visible(False)
        ax.ticklabel_format(axis="x", useOffset=False)
        ax.locator_params(axis="x", nbins=4)
    return figure
