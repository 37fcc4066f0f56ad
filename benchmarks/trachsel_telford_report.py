"""The tables and figures of trachsel_telford.py, from the runs that it saved."""

from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy import stats

from agedepth.plots.style import GREY, new_figure, tidy
from agedepth.validation import summaries
from agedepth.validation.dating import simulate_dates
from agedepth.validation.figures import plot_profiles, show_coverage
from agedepth.validation.truths import Truth

LAKES = {"holzmaar": "Holzmaar", "elk_lake": "Elk Lake", "iceberg_lake": "Iceberg Lake"}
WITHOUT_SETTING = {"clam": "clam", "bchron": "Bchron", "psequence": "k inferred", "auto": "Auto"}
RATE_MODELS = ["clam", "bacon thick=5", "bchron", "auto"]
SCORE_LABELS = {
    "age_cover67": "Ages in the two-thirds range",
    "age_crps": "CRPS (yr)",
    "age_rmse": "RMSE (yr)",
}
THRESHOLD = 60


def gather(folder: Path, name: str) -> pd.DataFrame:
    """One table from all the parts, with each model's `family` and the `setting` that varies."""
    table = pd.concat(
        (pd.read_csv(f).assign(part=f.parent.name) for f in sorted(folder.glob(f"*/{name}.csv"))),
        ignore_index=True,
    )
    parts = table["model"].str.extract(r"(?P<family>\w+) \w+=(?P<setting>[\d.]+)$")
    return table.assign(design="", family=parts["family"], setting=parts["setting"].astype(float))


def show(title: str, table: pd.DataFrame) -> None:
    print(f"\n{title}\n{table.to_string(float_format='{:.3g}'.format)}")


def by_count(ax: Axes, table: pd.DataFrame, x: str, y: str, **look: str) -> None:
    """A line for each number of dates."""
    groups = table.groupby("dates")
    colours = colormaps["viridis"](np.linspace(0, 0.9, len(groups)))
    for (count, own), colour in zip(groups, colours, strict=True):
        means = own.groupby(x)[y].mean()
        ax.plot(means, marker="o", markersize=4, color=colour, label=f"{count} dates", **look)


def k_axis(ax: Axes, ks: pd.Series) -> None:
    ax.set_xscale("log")
    ax.set_xticks(ks.unique(), [f"{k:g}" for k in ks.unique()])
    ax.set_xticks([], minor=True)


def with_legend(figure: Figure) -> Figure:
    handles = figure.axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=5, frameon=False)
    return figure


def plot_score(runs: pd.DataFrame, score: str) -> Figure:
    """As the paper's figures 3 to 5: a row a lake."""
    figure = new_figure((9, 6.4))
    axes = figure.subplots(len(LAKES), 3, sharex="col", sharey="row")
    plain = [model for model in WITHOUT_SETTING if model in set(runs["model"])]
    for (by_k, by_length, rest), (lake, name) in zip(axes, LAKES.items(), strict=True):
        own = runs[runs["truth"] == lake]
        by_count(tidy(by_k), own[own["family"] == "psequence"], "setting", score)
        by_count(tidy(by_length), own[own["family"] == "bacon"], "setting", score)
        places = own["model"].map({model: place for place, model in enumerate(plain)})
        by_count(tidy(rest), own.assign(place=places), "place", score, linestyle="none")
        by_k.set_ylabel(name)
        for ax in (by_k, by_length, rest) if "cover" in score else ():
            show_coverage(ax, 2 / 3)
        if "cover" not in score:
            by_k.set_yscale("log")
            by_k.yaxis.set_major_formatter("{x:g}")
            by_k.set_yticks([], minor=True)
            by_k.set_yticks([y for y in (5, 10, 20, 50, 100, 200, 500) if y < by_k.get_ylim()[1]])
            by_k.set_ylim(bottom=own[score].min() * 0.85)
    k_axis(by_k, runs.query("family == 'psequence'")["setting"])
    by_k.set_xlabel("P_Sequence: k (per cm)")
    by_length.set(xlabel="Bacon: section length (cm)", xticks=[5, 10, 15, 20])
    rest.set_xticks(range(len(plain)), [WITHOUT_SETTING[model] for model in plain])
    rest.set_xlim(-0.5, len(plain) - 0.5)
    figure.suptitle(SCORE_LABELS[score])
    return with_legend(figure)


def plot_k(posterior: pd.DataFrame, agreement: pd.DataFrame) -> Figure:
    figure = new_figure((9, 5))
    axes = figure.subplots(2, len(LAKES), sharey="row")
    for (upper, lower), (lake, name) in zip(axes.T, LAKES.items(), strict=True):
        by_count(tidy(upper), agreement[agreement["truth"] == lake], "setting", "value")
        upper.axhline(THRESHOLD, color=GREY, linestyle="--", linewidth=1)
        upper.set(title=name, xlabel="Fixed k (per cm)")
        k_axis(upper, agreement["setting"])
        own = posterior.loc[lake]
        reach = [own["value"] - own["lo95"], own["hi95"] - own["value"]]
        tidy(lower).errorbar(own.index, own["value"], reach, fmt="o", color=GREY)
        lower.set(yscale="log", ylim=(0.008, 12), xticks=own.index, xlabel="Number of dates")
        lower.yaxis.set_major_formatter("{x:g}")
    axes[0, 0].set_ylabel("Overall agreement (%)")
    axes[1, 0].set_ylabel("Inferred k, 95% range")
    return with_legend(figure)


def shape_effects(runs: pd.DataFrame) -> pd.DataFrame:
    """Treatment contrasts of the two-thirds coverage, each taken within a set of dates."""
    cover = runs.pivot(index="replicate", columns="model", values="age_cover67").dropna()
    base, length, shape, both = (
        cover[f"shape={shape} thick={length}"] for shape in (1.4, 3.5) for length in (5, 15)
    )
    effects = pd.DataFrame(
        {"shape": shape - base, "length": length - base, "both": both - shape - length + base}
    ).rename(columns={"both": "interaction"})
    chance = stats.ttest_1samp(effects, 0).pvalue
    return pd.DataFrame({"effect": effects.mean(), "error": effects.sem(), "p": chance})


def report(folder: Path, holzmaar: Truth) -> None:
    """Print the tables, and draw the figures into the folder."""
    every, parameters, profiles = (gather(folder, t) for t in ("runs", "parameters", "profiles"))
    print(f"{len(every)} fits took {every['cpu_seconds'].sum():.0f} CPU seconds.")
    print(*summaries.troubles(every), sep="\n")
    if (shape := every["part"] == "shape").any():
        show("Bacon's shape by length", every[shape].groupby("model")[["age_cover67"]].mean())
        show("Effects", shape_effects(every[shape]))
    if shape.all():
        return
    runs = every[~shape]
    print(f"\n{summaries.as_text(summaries.by_model(runs))}")
    for score in ("age_cover67", "age_crps", "rate_cover95"):
        show(score, runs.pivot_table(score, "model", ["truth", "dates"]))
        show(f"{score}, by lake", runs.pivot_table(score, "model", "truth"))
    memory = parameters.query("part == 'bacon' and name == 'memory'")
    show("Bacon's memory", memory.pivot_table("value", "setting", "truth"))
    figures = {score.removeprefix("age_"): plot_score(runs, score) for score in SCORE_LABELS}
    if (runs["part"] == "psequence").any():
        log_k = parameters.query("name == 'log_k' and part == 'psequence'")
        posterior = 10 ** log_k.groupby(["truth", "dates"])[["value", "lo95", "hi95"]].mean()
        agreement = parameters.query("name == 'A_overall' and family == 'psequence'")
        show("The posterior of k", posterior)
        show("Agreement", agreement.pivot_table("value", "setting", ["truth", "dates"]).round())
        figures["k"] = plot_k(posterior, agreement)
    chosen = "truth == 'holzmaar' and replicate == 1 and model in @RATE_MODELS"
    if len(firsts := runs.query(chosen)):
        places = {count: simulate_dates(holzmaar, count, 1) for count in (6, 21, 41)}
        figures["rates"] = plot_profiles("rate", firsts, profiles.query(chosen), places)
    for name, figure in figures.items():
        figure.savefig(folder / f"trachsel-telford-{name}.png", dpi=90)
