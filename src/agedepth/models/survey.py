"""A first look at the dates: the scales that they set, and what they cannot tell."""

from itertools import pairwise

import numpy as np

from agedepth.errors import InputError
from agedepth.posterior.problem import Problem
from agedepth.section import Hiatus

_MOST_DATES_COMPARED = 300


def typical_slope(problem: Problem) -> float:
    """The time per depth that the dates suggest, or NaN if they span no depth.

    It is the median slope between pairs of dates, weighted by their distance, so neither outliers
    nor clusters sway it. Pairs across a hiatus count only if no others show time passing.
    """
    some = np.unique(np.linspace(0, len(problem.dates) - 1, _MOST_DATES_COMPARED).astype(int))
    depths = problem.date_depths[some]
    levels, ages = problem.section.without_slumps(depths), problem.likelihood.rough_ages[0][some]
    gaps = [level.depth for level in problem.section.breaks if level.hiatus]
    stretch = np.searchsorted(gaps, depths, "left")
    distance, time = levels[None] - levels[:, None], ages[None] - ages[:, None]
    slope = np.nan
    for pairs in ((distance > 0) & (stretch[None] == stretch[:, None]), distance > 0):
        if pairs.any() and not slope > 0:
            slopes = time[pairs] / distance[pairs]
            slope = float(np.quantile(slopes, 0.5, weights=distance[pairs], method="inverted_cdf"))
    return slope


def longest_duration(hiatus: Hiatus, problem: Problem, default: float | None = None) -> float:
    """Where a hiatus's prior ends: as given, or else at twice the time that the dates span."""
    if hiatus.has_prior:
        return hiatus.max or np.inf
    young, old = problem.likelihood.window(4.0)
    return default or 2 * float(old.max() - young.min())


def refuse_reversed(problem: Problem) -> None:
    """Raise if the dates clearly get younger downwards, as when heights are taken for depths."""
    centre, spread = problem.likelihood.rough_ages
    some = np.unique(np.linspace(0, len(centre) - 1, _MOST_DATES_COMPARED).astype(int))
    depths, centre, spread = problem.date_depths[some], centre[some], spread[some]
    sigmas = (centre[None] - centre[:, None]) / np.hypot(spread[None], spread[:, None])
    sigmas = sigmas[depths[None] > depths[:, None]]
    if (sigmas < -2).sum() > max(2 * (sigmas > 2).sum(), sigmas.size / 2):
        remedy = (
            "If the positions are heights, say so with --height (Section(axis='height') in Python)"
            if problem.section.axis == "depth"
            else "The positions were taken as heights; check that they are not depths"
        )
        raise InputError(
            f"The dates get younger down the section, so no age-depth curve fits them. {remedy}. "
            "If the ages are years CE, give their calendar."
        )


def check_hiatuses(problem: Problem, all_have_priors: bool = False) -> list[str]:
    """Refuse a hiatus that cannot be measured. Return notes on those measured only in part."""
    top, base = problem.date_depths[[0, -1]]
    gaps = [(level.depth, level.hiatus) for level in problem.section.breaks if level.hiatus]
    notes = []
    for depth, hiatus in gaps:
        if top <= depth < base:
            continue
        side = "above" if depth < top else "below"
        fault = f"The hiatus at {problem.describe(depth)} has no date {side} it"
        if not (hiatus.has_prior or all_have_priors):
            position = f"{hiatus.depth:g}"
            raise InputError(
                f"{fault}, so its duration cannot be measured. Add a date, leave the hiatus out, "
                f"or give it a prior: --hiatus {position}:max=... on the command line, "
                f"Hiatus({position}, max=...) or Hiatus({position}, mean=..., sd=...) in Python."
            )
        notes.append(f"{fault}, so its duration comes from its prior.")
    for (upper, _), (lower, _) in pairwise(gaps):
        between = (problem.date_depths > upper) & (problem.date_depths <= lower)
        if top <= upper and lower < base and not between.any():
            notes.append(
                f"No date lies between the hiatuses at {problem.describe(upper)} and "
                f"{problem.describe(lower)}, so only the sum of their durations is measured."
            )
    return notes


def note_dates_in_slumps(problem: Problem) -> list[str]:
    """Say which dates were given the age of a slump."""
    depths = problem.date_depths[:, None]
    top, base = problem.section.slump_edges.T
    names = problem.dates.table["id"][((depths > top) & (depths < base)).any(axis=1)]
    if names.empty:
        return []
    return [
        f"Dates inside a slump are taken to date the slump: {', '.join(names)}. "
        "Exclude any that are reworked."
    ]
