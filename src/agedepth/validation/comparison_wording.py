"""What a comparison found, in plain sentences."""

import numpy as np
import pandas as pd

from agedepth.posterior.problem import Problem
from agedepth.posterior.verdict import name_some
from agedepth.validation.contrasts import typical_error
from agedepth.validation.leave_one_out import EXACT, UNSETTLED

_CLEAR_ERRORS = 2.0
_CLEAR_DIFFERENCE = 4.0  # below this, the standard error of a difference is itself unreliable


def table(scores: pd.DataFrame, problem: Problem) -> str:
    """The scores of the models that were fitted, under a line that says what they are."""
    fitted = scores.dropna(subset="width95")

    def with_error(name: str) -> list[str]:
        pairs = fitted[[name, f"{name}_se"]].to_numpy()
        return [f"{value:.1f} ± {error:.1f}".replace("nan", "?") for value, error in pairs]

    shown = {
        "model": fitted["model"],
        "log score": with_error("log_score"),
        "from the best": with_error("difference"),
        f"95% width ({problem.duration_unit})": fitted["width95"].map(_rounded),
        "converged": np.where(fitted["converged"], "yes", "NO"),
        "refits": fitted["refits"],
    }
    return (
        f"Log scores of {fitted['dates'].max()} left-out dates, with standard errors. "
        f"Higher is better.\n{pd.DataFrame(shown).to_string(index=False, col_space=8)}"
    )


def ranking(scores: pd.DataFrame) -> list[str]:
    """Which models the dates tell apart from the best."""
    scored = scores.dropna(subset="difference_se")
    if len(scored) < 2:
        return []
    best, others = scored["model"].iloc[0], scored.iloc[1:]
    margin = np.maximum(_CLEAR_ERRORS * others["difference_se"], _CLEAR_DIFFERENCE)
    worse = -others["difference"] > margin
    groups = {
        f"Clearly worse than {best}": others["model"][worse],
        f"These dates cannot tell {best} from": others["model"][~worse],
    }
    return [f"{words}: {', '.join(names)}." for words, names in groups.items() if len(names)]


def unscored(problem: Problem) -> list[str]:
    """The exact dates, if there are any."""
    exact = problem.dates.table["id"][problem.likelihood.exact].tolist()
    return [f"Exact dates are used but not scored: {name_some(exact)}."] if exact else []


def refit_troubles(dates: pd.DataFrame) -> list[str]:
    """A line for each way in which refits went wrong."""
    lines = []
    troubled = dates[~dates["note"].isin(["", EXACT])]
    for note, rows in troubled.groupby("note", sort=False):
        ids, models = (name_some(rows[name].unique().tolist()) for name in ("id", "model"))
        lines.append(
            f"Without {ids}, the chains of {models} disagree, so those scores are rough."
            if note == UNSETTLED
            else f"No model is scored on {ids}, since the refit of {models} failed: {note}"
        )
    return lines


def disagreements(found: pd.DataFrame, models: int, problem: Problem) -> list[str]:
    """Where the models disagree, and where most."""
    if found.empty:
        return ["The models agree at every depth."] * (models > 1)
    worst = found.loc[found["difference"].idxmax()]
    spans = [
        _at(problem, top) if top == base else f"{top:g} to {_at(problem, base)}"
        for top, base in found[["top", "base"]].to_numpy()
    ]
    return [
        f"One model's median lies outside another's 95% range at {name_some(spans)}. At "
        f"{_at(problem, worst['depth'])}, {worst['older']} is {_rounded(worst['difference'])} "
        f"{problem.duration_unit} older than {worst['younger']}."
    ]


def advice(dates: pd.DataFrame, next_dates: pd.DataFrame, problem: Problem) -> list[str]:
    """By the first model, the date that matters most and the best depth for another."""
    lines = []
    model = dates["model"].iloc[0]
    own = dates[dates["model"] == model].dropna(subset="influence")
    if len(own):
        most = own.loc[own["influence"].idxmax()]
        lines.append(
            f"The date that moves {model} most is {most['id']} at {_at(problem, most['depth'])}, "
            f"by {most['influence']:.1f} sd."
        )
    for _, depth, share in next_dates.head(1).to_numpy():
        lines.append(
            f"One more date (± {_rounded(typical_error(problem))} {problem.duration_unit}) would "
            f"narrow {model} most at {_at(problem, depth)}, removing {share:.0%} of its variance."
        )
    return lines


def _at(problem: Problem, position: float) -> str:
    return problem.describe(float(problem.section.downward(position)))


def _rounded(value: float) -> str:
    return f"{float(f'{value:.3g}'):g}"
