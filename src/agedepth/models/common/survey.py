"""A first look at the dates: the scales that they set, and what they cannot tell."""

from itertools import pairwise

import numpy as np

from agedepth.errors import InputError
from agedepth.posterior.ensemble import Ensemble
from agedepth.posterior.problem import Problem
from agedepth.section import Hiatus
from agedepth.units import Floats

_MOST_DATES_COMPARED = 300


def compared(problem: Problem) -> tuple[Floats, Floats, Floats]:
    """The depths, rough ages and whole errors of as many points as can be compared in pairs."""
    guide = problem.guide
    some = np.unique(np.linspace(0, len(guide.depths) - 1, _MOST_DATES_COMPARED).astype(int))
    return guide.depths[some], guide.centre[some], guide.doubt[some]


def typical_slope(problem: Problem) -> float:
    """The time per depth that the dates suggest, or NaN if they span no depth.

    It is the median slope between pairs of dates, weighted by their distance, so neither outliers
    nor clusters sway it. Pairs across a hiatus count only if no others show time passing.
    """
    depths, ages, _ = compared(problem)
    levels = problem.section.without_slumps(depths)
    gaps = problem.section.hiatus_depths
    stretch = np.searchsorted(gaps, depths, "left")
    distance, time = levels[None] - levels[:, None], ages[None] - ages[:, None]
    slope = np.nan
    for pairs in ((distance > 0) & (stretch[None] == stretch[:, None]), distance > 0):
        if pairs.any() and not slope > 0:
            slopes = time[pairs] / distance[pairs]
            slope = float(np.quantile(slopes, 0.5, weights=distance[pairs], method="inverted_cdf"))
    return slope


def mean_rate(problem: Problem) -> float:
    """A positive time per depth to centre a prior on."""
    slope = typical_slope(problem)
    if np.isnan(slope):
        raise InputError(
            "All the dates lie at one depth, so they give no rate. Add a date at another depth, "
            "such as the core top, or use Bacon with a given acc_mean."
        )
    # Dates that are all alike show only that the time between them is within their errors.
    depth_span = np.ptp(problem.section.without_slumps(problem.guide.depths))
    return max(slope, float(np.median(problem.guide.spread) / depth_span))


def rough_curve(problem: Problem, rng: np.random.Generator | None = None) -> Floats:
    """Ages at the guide's points that rise and ignore lone outliers; `rng` scatters them."""
    centre, spread = problem.guide.centre, problem.guide.spread
    ages = centre if rng is None else rng.normal(centre, spread)
    padded = np.pad(ages, 1, "edge")
    ages = np.median([padded[:-2], ages, padded[2:]], axis=0)
    return np.sort(ages)


def local_rates(problem: Problem, typical: float) -> Floats:
    """Roughly the time per depth at each date, from the nearest dates that differ from it."""
    levels, ages = problem.section.without_slumps(problem.guide.depths), rough_curve(problem)
    reach = 2 * problem.guide.spread
    above = np.minimum(np.searchsorted(ages, ages - reach), np.searchsorted(levels, levels)) - 1
    below = np.maximum(
        np.searchsorted(ages, ages + reach), np.searchsorted(levels, levels, "right")
    )
    above, below = above.clip(0), below.clip(max=len(ages) - 1)
    rates = (ages[below] - ages[above]) / (levels[below] - levels[above])
    if not np.array_equal(problem.guide.depths, problem.date_depths):
        rates = np.interp(problem.date_depths, problem.guide.depths, rates)
    return rates.clip(typical / 50, typical * 5)


def hiatus_priors(problem: Problem, default: float | None = None) -> Floats:
    """The shape, rate and upper limit of each hiatus's gamma prior, as (3, hiatus)."""
    priors = [
        (*level.hiatus.shape_and_rate, longest_duration(level.hiatus, problem, default))
        for level in problem.section.breaks
        if level.hiatus
    ]
    return np.reshape(priors, (-1, 3)).T


def longest_duration(hiatus: Hiatus, problem: Problem, default: float | None = None) -> float:
    """Where a hiatus's prior ends: as given, or else at twice the time that the dates span."""
    if hiatus.has_prior:
        return hiatus.max or np.inf
    young, old = problem.likelihood.window(4.0)
    return default or 2 * float(
        max(*old, *problem.guide.centre) - min(*young, *problem.guide.centre)
    )


def refuse_reversed(problem: Problem) -> None:
    """Raise if the dates clearly get younger downwards, as when heights are taken for depths."""
    depths, centre, spread = compared(problem)
    sigmas = (centre[None] - centre[:, None]) / np.hypot(spread[None], spread[:, None])
    sigmas = sigmas[depths[None] > depths[:, None]]
    if (sigmas < -2).sum() > max(2.0 * int((sigmas > 2).sum()), sigmas.size / 2):
        remedy = (
            "If the positions are heights, say so with --height (Section(axis='height') in Python)"
            if problem.section.axis == "depth"
            else "The positions were taken as heights; check that they are not depths"
        )
        raise InputError(
            f"The dates get younger down the section, so no age-depth curve fits them. {remedy}. "
            "If the ages are years CE, give their calendar."
        )


def refuse_missed_exact_dates(problem: Problem, ensemble: Ensemble, remedy: str) -> None:
    """Raise if the curves could not pass through dates that have no error."""
    loose = problem.dates.has("depth_error") | problem.dates.has("systematic")
    rows = np.flatnonzero(problem.likelihood.exact & ~loose)
    if not rows.size:
        return
    ages = np.median(ensemble.ages(problem.date_depths[rows]), axis=(0, 1))
    missed = abs(ages - problem.likelihood.measurement[rows]) > 5 * problem.likelihood.error[rows]
    if missed.any():
        names = ", ".join(problem.dates.table["id"].iloc[rows[missed][:8]])
        raise InputError(
            f"No curve of this model passes through the dates {names}, which have an error of 0. "
            f"{remedy}, or give those dates an error."
        )


def check_hiatuses(problem: Problem, all_have_priors: bool = False) -> list[str]:
    """Refuse a hiatus that cannot be measured. Return notes on those measured only in part."""
    dated = problem.guide.depths[problem.guide.measured]
    top, base = dated[[0, -1]]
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
        between = (dated > upper) & (dated <= lower)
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
