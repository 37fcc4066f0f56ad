"""Where chronologies differ, and where one more date would narrow them."""

import numpy as np
import pandas as pd

from agedepth.posterior.problem import Problem
from agedepth.units import Floats

_SLIGHT = 0.5  # of a typical error: less is no disagreement, however narrow a range is
_SUGGESTED = 3
_DISAGREEMENT_COLUMNS = ["top", "base", "depth", "difference", "older", "younger"]


def typical_error(problem: Problem) -> float:
    """The median error of the dates that have one, on the calendar scale."""
    likelihood = problem.likelihood
    return float(np.median(likelihood.rough_ages[1][~likelihood.exact]))


def narrowing(ages: Floats, error: float) -> Floats:
    """For a new date at each depth, the share of the variance over all depths that it removes.

    This is the reduction by the best linear update, which is exact for normal ages and otherwise
    a lower bound on the expected one.

    Args:
        ages: Draws at evenly spaced depths, as (draw, depth).
        error: Of the new date, in the unit of the ages.
    """
    covariance = np.cov(ages, rowvar=False)
    variance = np.diag(covariance)
    return (covariance**2).sum(axis=0) / (variance + error**2) / variance.sum()


def best_depths(problem: Problem, curves: pd.DataFrame) -> pd.DataFrame:
    """Each model's best few depths for one more date, no two between the same pair of dates."""
    depths = problem.section.downward(curves["depth"])
    top, base = problem.section.slump_edges.T
    in_slump = ((depths[:, None] >= top) & (depths[:, None] <= base)).any(axis=1)
    gap = np.searchsorted(problem.date_depths, depths).clip(1)
    ranked = curves.assign(gap=gap)[~in_slump].sort_values("narrowing", ascending=False)
    best = ranked.drop_duplicates(["model", "gap"]).groupby("model").head(_SUGGESTED)
    in_order = [best[best["model"] == model] for model in curves["model"].unique()]
    return pd.concat(in_order, ignore_index=True)[["model", "depth", "narrowing"]]


def disagreements(curves: pd.DataFrame, error: float) -> pd.DataFrame:
    """The stretches in which one model's median lies outside another's 95% range.

    Args:
        curves: Each model's `median`, `lo95` and `hi95` at the same depths, model by model.
        error: The typical error of a date.
    """
    models = curves["model"].unique()
    depth, median, low, high = (
        curves[name].to_numpy().reshape(len(models), -1)
        for name in ("depth", "median", "lo95", "hi95")
    )
    outside = (median[:, None] < low) | (median[:, None] > high)
    apart = np.abs(median[:, None] - median) > _SLIGHT * error
    edges = np.flatnonzero(np.diff((outside & apart).any(axis=(0, 1)), prepend=0, append=0))
    rows = []
    for start, stop in edges.reshape(-1, 2):
        worst = start + np.ptp(median[:, start:stop], axis=0).argmax()
        ages = median[:, worst]
        ends = models[[ages.argmax(), ages.argmin()]]
        rows.append((*depth[0, [start, stop - 1, worst]], np.ptp(ages), *ends))
    return pd.DataFrame(rows, columns=_DISAGREEMENT_COLUMNS)
