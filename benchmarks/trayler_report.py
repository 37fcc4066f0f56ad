"""The tables and figures of docs/trayler.md, from the runs that trayler.py saved.

    python benchmarks/trayler_report.py DIR [--page docs/trayler.md]

Each table replaces what is between its two comments in the page. Figures go to `images` beside it.
"""

import argparse
import re
from collections.abc import Iterable
from pathlib import Path

import numpy as np
import pandas as pd
from matplotlib.figure import Figure

from agedepth.plots import style
from agedepth.plots.style import new_figure, tidy
from agedepth.tuning.search import THRESHOLD
from agedepth.validation.figures import show_coverage

NAMES = {"astrobayes": "AstroBayes", "auto": "Auto"}
COLOURS = {"astrobayes": style.VERMILION, "auto": style.BLUE}
RECORDS = "TD1", "CIP2"
DESIGNS = {
    (False, False): "exact",
    (False, True): "exact, one outlier",
    (True, False): "noisy",
    (True, True): "noisy, one outlier",
}
PUBLISHED = {"exact": {"TD1": 99, "CIP2": 99}, "exact, one outlier": {"TD1": 89, "CIP2": 88}}
PAPER_HIATUS, TABULATED_HIATUS = 0.203, 0.199  # Myr
DISTANCES = 0.5, 1, 2, 3, 5  # m
MOST_BARS = 60


def gather(folder: Path) -> pd.DataFrame:
    runs = pd.concat(map(pd.read_csv, sorted(folder.glob("runs-*.csv"))), ignore_index=True)
    designs = [DESIGNS[key] for key in zip(runs["noisy"], runs["outlier"], strict=True)]
    return runs.assign(design=designs)


def markdown(rows: Iterable[dict[str, object]]) -> str:
    table = pd.DataFrame(rows)
    lines = [f"| {' | '.join(map(str, row))} |" for row in [table.columns, *table.to_numpy()]]
    return "\n".join([lines[0], "|---" * table.shape[1] + "|", *lines[1:]])


def percent(runs: pd.DataFrame, shares: pd.Series) -> str:
    """With a standard error over runs, since the cells of one run share their dates."""
    return f"{100 * shares.mean():.1f} ± {100 * shares.groupby(runs['run']).mean().sem():.1f}"


def in_kyr(myr: pd.Series) -> list[str]:
    return ["-" if np.isnan(value) else f"{1000 * value:.0f}" for value in myr]


def cost_table(runs: pd.DataFrame) -> str:
    return markdown(
        {
            "Model": NAMES[model],
            "Runs a cell": f"{own['run'].nunique():,}",
            "Fits": f"{len(own):,}",
            "Refused": f"{own['failure'].astype(str).str.startswith('InputError').sum():,}",
            "Crashed": f"{(~own['failure'].dropna().astype(str).str.match('InputError')).sum():,}",
            "CPU seconds a fit": f"{own['cpu_seconds'].mean():.2g}",
            "CPU minutes in all": f"{own['cpu_seconds'].sum() / 60:.1f}",
        }
        for model, own in runs.groupby("model")
    )


def coverage_table(runs: pd.DataFrame) -> str:
    rows = []
    for (design, record), cell in runs.groupby(["design", "record"]):
        row = {"Dates": design, "Record": record}
        row["The paper"] = PUBLISHED.get(design, {}).get(record, "not run")
        for model, own in cell.groupby("model"):
            if model == "astrobayes":
                row["AstroBayes, scored their way"] = percent(own, own.query("cover95 > 0").cover95)
            row[NAMES[model]] = percent(own, own["cover95"])
        rows.append(row)
    return markdown(rows)


def precision_table(runs: pd.DataFrame) -> str:
    return markdown(
        {
            "Record": record,
            "Model": NAMES[model],
            "Width with 2, 4, 6 and 8 dates (kyr)": ", ".join(
                in_kyr(own.groupby("dates")["width95"].median().reindex(np.unique(runs["dates"])))
            ),
            "CRPS of ages (kyr)": f"{1000 * own['crps'].mean():.1f}",
            "CRPS of durations (kyr)": f"{1000 * own['duration_crps'].mean():.1f}",
            "Durations in the 95% range (%)": percent(own, own["duration_cover95"]),
        }
        for (record, model), own in runs.query("design == 'noisy'").groupby(["record", "model"])
    )


def hiatus_table(runs: pd.DataFrame) -> str:
    rows = []
    gaps = runs.dropna(subset="distance").query("not outlier")
    for (design, model), own in gaps.groupby(["design", "model"]):
        row = {"Dates": design, "Model": NAMES[model]}
        row["Median (kyr)"] = f"{1000 * own['hiatus_median'].median():.0f}"
        for true in (PAPER_HIATUS, TABULATED_HIATUS):
            held = (own["hiatus_lo95"] <= true) & (true <= own["hiatus_hi95"])
            row[f"Holds {1000 * true:.0f} kyr (%)"] = percent(own, held)
        widths = own["hiatus_hi95"] - own["hiatus_lo95"]
        by_distance = widths.groupby(pd.cut(own["distance"], DISTANCES), observed=False).median()
        row["Width (kyr), by distance"] = ", ".join(in_kyr(by_distance))
        rows.append(row)
    return markdown(rows)


def noise_table(fits: pd.DataFrame) -> str:
    rows = []
    for (is_noise, model), own in fits.groupby([fits["run"] > 0, "model"]):
        passed = own["log_bayes_factor"] > THRESHOLD if model == "auto" else own["refused"] == 0
        rows.append(
            {
                "Record": "red noise" if is_noise else "TD1",
                "Model": NAMES[model],
                "Passes the test": f"{passed.sum()} of {len(own)}",
                "Width (kyr)": f"{1000 * own['width95'].mean():.0f}",
                "Ages in the 95% range": f"{own['cover95'].mean():.0%}",
                "Durations in it": f"{own['duration_cover95'].mean():.0%}",
            }
        )
    return markdown(rows)


def with_legend(figure: Figure) -> Figure:
    handles = figure.axes[0].get_legend_handles_labels()
    figure.legend(*handles, loc="outside lower center", ncols=4, frameon=False)
    return figure


def plot_dates(runs: pd.DataFrame) -> Figure:
    """Coverage over width, with a column for each record and kind of date."""
    figure = new_figure((10, 5.2))
    columns = [(record, noisy) for record in RECORDS for noisy in (False, True)]
    axes = figure.subplots(2, len(columns), sharex=True, sharey="row")
    for (upper, lower), (record, noisy) in zip(axes.T, columns, strict=True):
        cell = runs[(runs["record"] == record) & (runs["noisy"] == noisy)]
        for (model, outlier), own in cell.groupby(["model", "outlier"]):
            look = {"color": COLOURS[model], "linestyle": ":" if outlier else "-", "marker": "."}
            cover, label = own.groupby("dates")["cover95"], NAMES[model] + ", one outlier" * outlier
            upper.errorbar(cover.mean().index, cover.mean(), cover.sem(), label=label, **look)
            lower.plot(1000 * own.groupby("dates")["width95"].median(), **look)
        show_coverage(tidy(upper), 0.95)
        upper.set(title=f"{record}, {DESIGNS[noisy, False]} dates")
        tidy(lower).set(xlabel="Number of dates", xticks=np.unique(runs["dates"]))
    least = runs.groupby(["record", "design", "model", "dates"])["cover95"].mean().min()
    axes[0, 0].set(ylabel="Ages in the 95% range", ylim=(least - 0.05, 1.01))
    axes[1, 0].set(ylabel="Its median width (kyr)", ylim=(0, None))
    return with_legend(figure)


def plot_hiatus(runs: pd.DataFrame) -> Figure:
    """As the paper's figure 4, with a row a model."""
    shown = runs.dropna(subset="distance").query("design == 'noisy' and run <= @MOST_BARS")
    figure = new_figure((10, 5))
    shape = shown["model"].nunique(), shown["dates"].nunique()
    axes = figure.subplots(*shape, sharex=True, sharey=True, squeeze=False)
    for ax, ((model, count), own) in zip(axes.flat, shown.groupby(["model", "dates"]), strict=True):
        low, median, high = own[["hiatus_lo95", "hiatus_median", "hiatus_hi95"]].to_numpy().T
        look = {"fmt": ".", "color": COLOURS[model], "elinewidth": 0.6}
        tidy(ax).errorbar(own["distance"], median, [median - low, high - median], **look)
        ax.axhline(PAPER_HIATUS, color=style.INK, linewidth=1)
        ax.set_title(f"{NAMES[model]}, {count} dates")
    figure.supxlabel("Distance from the hiatus to the nearest date (m)", fontsize="medium")
    figure.supylabel("Duration of the hiatus (Myr)", fontsize="medium")
    return figure


def plot_noise(profiles: pd.DataFrame) -> Figure:
    figure = new_figure((10, 3.6))
    axes = figure.subplots(1, 2, sharey=True)
    for ax, title, (_, fits) in zip(
        axes, ("TD1's record", "Red noise"), profiles.groupby("run"), strict=True
    ):
        for model, own in fits.groupby("model"):
            look = {"color": COLOURS[model]}
            ax.fill_between(own["depth"], own["lo95"], own["hi95"], alpha=0.2, lw=0, **look)
            ax.plot(own["depth"], own["median"], label=NAMES[model], **look)
        ax.axhline(0, color=style.INK, linewidth=1)
        tidy(ax).set(title=title, xlabel="Depth (m)")
    axes[0].set_ylabel("Modelled less true age (Myr)")
    return with_legend(figure)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path)
    parser.add_argument("--page", type=Path, default=Path(__file__).parents[1] / "docs/trayler.md")
    given = parser.parse_args()
    every, page = gather(given.folder), given.page.read_text("utf-8")
    runs = every[every["failure"].isna()]
    tables = {
        "cost": cost_table(every),
        "coverage": coverage_table(runs),
        "precision": precision_table(runs),
        "hiatus": hiatus_table(runs),
        "noise": noise_table(pd.read_csv(given.folder / "noise.csv")),
    }
    for name, table in tables.items():
        print(f"{table}\n")
        marked = f"<!-- {name} -->\n\n{table}\n\n<!-- end -->"
        page = re.sub(f"<!-- {name} -->.*?<!-- end -->", marked, page, flags=re.DOTALL)
    given.page.write_text(page, "utf-8")
    failures = every["failure"].dropna().astype(str).str.replace(r"\d[\d.,]*", "#", regex=True)
    print(failures.str[:90].groupby(every["model"]).value_counts().to_string())
    figures = {
        "dates": plot_dates(runs),
        "hiatus": plot_hiatus(runs),
        "noise": plot_noise(pd.read_csv(given.folder / "noise-profiles.csv")),
    }
    for name, figure in figures.items():
        figure.savefig(given.page.parent / "images" / f"trayler-{name}.png", dpi=90)


if __name__ == "__main__":
    main()
