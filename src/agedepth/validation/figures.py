"""Figures of a study: its scores, and single fits against the truth."""

from collections.abc import Mapping
from itertools import cycle
from textwrap import fill

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import LogLocator, NullFormatter, PercentFormatter, StrMethodFormatter

from agedepth.evidence.dates import Dates
from agedepth.plots import style
from agedepth.plots.style import new_figure, plain, tidy
from agedepth.units import DURATION_UNIT
from agedepth.validation.scores import MEASURES, NOMINAL_COVERAGE
from agedepth.validation.summaries import by_setting, count_fits

COLOURS = (style.BLUE, style.VERMILION, style.GREEN, style.PURPLE, style.ORANGE, style.SKY)
MARKERS = "osD^vPX"
_TITLES = {
    "rmse": "RMSE",
    "crps": "CRPS",
    "cover67": "in the two-thirds range",
    "cover95": "in the 95% range",
}
_MOST_TICKS = 8
_MOST_ROWS, _MOST_COLUMNS = 12, 4


def plot_scores(runs: pd.DataFrame, dates: Dates) -> Figure:
    """Each model's mean scores on one truth, with standard errors, against the number of dates."""
    summary, counts = by_setting(runs), count_fits(runs, ["model"])
    figure = new_figure((11, 5.4 + 0.11 * len(counts)))
    axes = figure.subplots(2, len(MEASURES), sharex=True)
    numbers = np.sort(summary["dates"].unique())
    for row, quantity in zip(axes, ("age", "rate"), strict=True):
        for ax, measure in zip(row, MEASURES, strict=True):
            _draw_score(tidy(ax), summary, f"{quantity}_{measure}")
            if measure in NOMINAL_COVERAGE:
                show_coverage(ax, NOMINAL_COVERAGE[measure])
            else:
                ax.set_ylim(bottom=0)
                ax.set_ylabel(_unit(quantity, dates))
            ax.set_title(f"{quantity.capitalize()}s: {_TITLES[measure]}", fontsize="medium")
    for ax in axes[-1]:
        ax.set_xlabel("Number of dates")
        if numbers.size <= _MOST_TICKS:
            ax.set_xticks(numbers)
    labels = [_with_troubles(str(model), fits) for model, fits in counts.iterrows()]
    columns = min(len(labels), max(1, 120 // max(map(len, labels))), 4)
    figure.legend(
        axes[0, 0].containers, labels, loc="outside lower center", ncols=columns, frameon=False
    )
    figure.suptitle(_title(runs, f"means and standard errors, n = {runs['replicate'].max()}"))
    return figure


def show_coverage(ax: Axes, nominal: float) -> None:
    """Make the y axis one of shares, with a line at the share that an honest model has."""
    ax.axhline(nominal, color=style.GREY, linestyle="--", linewidth=1, zorder=0)
    ax.set_ylim(0, 1.03)
    ax.yaxis.set_major_formatter(PercentFormatter(1))


def _draw_score(ax: Axes, summary: pd.DataFrame, name: str) -> None:
    models = summary.groupby("model", sort=False)
    for (_, own), colour, marker in zip(models, cycle(COLOURS), cycle(MARKERS)):
        numbers, values, errors = own.sort_values("dates")[["dates", name, f"{name}_se"]].T.values
        look = {"color": colour, "marker": marker, "markersize": 4, "linewidth": 1.2}
        ax.errorbar(numbers, values, np.nan_to_num(errors), **look)  # type: ignore[arg-type]


def _with_troubles(model: str, fits: pd.Series) -> str:
    troubles = [f"{fits[status]} {status}" for status in ("unconverged", "failed") if fits[status]]
    return plain(model) + (f" ({' and '.join(troubles)} of {fits['fits']})" if troubles else "")


def plot_profiles(
    quantity: str, runs: pd.DataFrame, profiles: pd.DataFrame, dates: Mapping[int, Dates]
) -> Figure:
    """One replicate's "age" errors or "rate"s by depth: a row a model, a column a set of dates."""
    models, numbers = runs["model"].unique(), sorted(dates)
    picks = np.linspace(0, len(numbers) - 1, min(len(numbers), _MOST_COLUMNS)).round().astype(int)
    numbers, shown = [numbers[pick] for pick in picks], models[:_MOST_ROWS]
    figure = new_figure((max(7.5, 1.5 + 3 * len(numbers)), 1.5 + 1.6 * len(shown)))
    axes = figure.subplots(len(shown), len(numbers), sharex=True, sharey=True, squeeze=False)
    status = runs.set_index(["model", "dates"])["status"].to_dict()
    profiles = profiles[profiles["quantity"] == quantity]
    for (row, column), ax in np.ndenumerate(axes):
        model, number = shown[row], numbers[column]
        tidy(ax).set_title(f"{number} dates" * (row == 0), fontsize="medium")
        ax.set_ylabel(plain(fill(model, 18)) * (column == 0), fontsize="small")
        _draw_dates(ax, dates[number])
        if status[model, number] != "failed":
            own = profiles[(profiles["model"] == model) & (profiles["dates"] == number)]
            _draw_profile(ax, own, quantity)
        if status[model, number] != "ok":
            ax.text(
                0.03, 0.85, status[model, number], color=style.VERMILION, transform=ax.transAxes
            )
    example = dates[numbers[0]]
    what = "Modelled less true age" if quantity == "age" else "Time per depth"
    figure.supylabel(f"{what} ({_unit(quantity, example)})", fontsize="medium")
    for ax in axes[-1]:
        ax.set_xlabel(plain(f"Depth ({example.depth_unit})" if example.depth_unit else "Depth"))
    drawn = {
        label: handle
        for ax in axes.flat
        for handle, label in zip(*ax.get_legend_handles_labels(), strict=True)
    }
    figure.legend(drawn.values(), drawn, loc="outside lower center", ncols=6, frameon=False)
    some = f", first {len(shown)} of {len(models)} models" * (len(shown) < len(models))
    figure.suptitle(_title(runs, f"first replicate{some}"))
    return figure


def _draw_profile(ax: Axes, profile: pd.DataFrame, quantity: str) -> None:
    depth = profile["depth"]
    values = profile[["true", "median", "lo67", "hi67", "lo95", "hi95"]]
    if quantity == "age":
        values = values.sub(profile["true"], axis=0)
    for mass, alpha in (("95", 0.2), ("67", 0.35)):
        low, high = values[f"lo{mass}"], values[f"hi{mass}"]
        ax.fill_between(depth, low, high, color=style.BLUE, alpha=alpha, lw=0, label=f"{mass}%")
    ax.plot(depth, values["median"], color=style.BLUE, linewidth=1, label="median")
    ax.plot(depth, values["true"], color=style.INK, linewidth=1, label="truth")
    rates = values["true"][values["true"] > 0]
    if quantity == "rate" and len(rates):
        # A rough prior's lower bound comes close to zero, and would squeeze the truth flat.
        ax.set(yscale="log", ylim=(rates.min() / 4, rates.max() * 4))
        ax.yaxis.set_major_locator(LogLocator(subs=(1, 3)))
        ax.yaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        ax.yaxis.set_minor_formatter(NullFormatter())


def _draw_dates(ax: Axes, dates: Dates) -> None:
    shifted = dates.column("true_shift") != 0
    for chosen, marker, colour, label in (
        (~shifted, "|", style.INK, "date"),
        (shifted, "x", style.VERMILION, "outlier"),
    ):
        if chosen.any():
            depths, foot = dates.positions[chosen], np.full(chosen.sum(), 0.04)
            ax.plot(
                depths, foot, marker, color=colour, label=label, transform=ax.get_xaxis_transform()
            )


def _unit(quantity: str, dates: Dates) -> str:
    time = DURATION_UNIT[dates.age_unit]
    return time if quantity == "age" else plain(f"{time}/{dates.depth_unit or 'depth unit'}")


def _title(runs: pd.DataFrame, what: str) -> str:
    names = filter(None, runs[["truth", "design"]].iloc[0])
    return plain(fill(f"{', '.join(names)}: {what}", 80))
