"""Refusing dates, layers and records that cannot belong together."""

import numpy as np

from agedepth.errors import InputError
from agedepth.models.astrobayes.strata import Strata
from agedepth.models.astrobayes.tables import LayerTables
from agedepth.models.common import survey
from agedepth.posterior.problem import Problem
from agedepth.units import YEARS_PER_UNIT, Floats

MAX_DATES = 500
_CONFLICT_SIGMAS = 5.0
_MISPLACED_SIGMAS = 3.0


def beds(problem: Problem) -> Floats:
    """(date, 2): the least and greatest downward depth of each date."""
    return problem.date_depths[:, None] + np.outer(problem.dates.column("thickness"), [-0.5, 0.5])


def place_matters(problem: Problem, strata: Strata) -> bool:
    """Whether a date put at random in its bed could cross a hiatus, or be far off in age."""
    thickness, (tops, bases) = problem.dates.column("thickness"), beds(problem).T
    gaps = strata.ranges[[hiatus is not None for hiatus in strata.hiatuses]]
    crossing = ((tops[:, None] <= gaps[:, 1]) & (bases[:, None] > gaps[:, 0])).any(axis=1)
    slowest = strata.limits[np.searchsorted(strata.depth[1:-1], problem.date_depths), 0]
    time = thickness * strata.metres / slowest * 1e6 / YEARS_PER_UNIT[problem.dates.age_unit]
    far_off = time / np.sqrt(12) > _MISPLACED_SIGMAS * problem.likelihood.rough_ages[1]
    return bool(((crossing & (thickness > 0)) | far_off).any())


def check_dates(problem: Problem, strata: Strata, outliers: bool) -> None:
    """Raise if a date is beyond the layers, a hiatus is unmeasurable, or no allowed rate fits."""
    if len(problem.dates) > MAX_DATES:
        raise InputError(
            f"There are {len(problem.dates):,} dates, and AstroBayes takes at most {MAX_DATES}."
        )
    (tops, bases), ranges = beds(problem).T, strata.ranges
    for index in np.flatnonzero((bases < ranges[0, 0]) | (tops > ranges[-1, 1])):
        raise InputError(
            f"Date {problem.dates.table['id'][index]}, at "
            f"{problem.describe(problem.date_depths[index])}, lies beyond the layers "
            f"({' to '.join(map(problem.describe, strata.depth[[0, -1]]))}), where no rate is "
            "known. Add a layer that holds it, or exclude it."
        )
    exact = problem.dates.table["id"][problem.likelihood.exact]
    if len(exact) > 1 and strata.thickness[1:-1].any():
        raise InputError(
            f"The dates {', '.join(exact)} have no error, which leaves uncertain boundaries no "
            "room to move. Give all but one of them an error."
        )
    survey.check_hiatuses(problem)
    for hiatus, (low, high) in zip(strata.hiatuses, ranges, strict=True):
        if hiatus and not hiatus.has_prior and not (bases.min() <= low and high < tops.max()):
            raise InputError(
                f"Within the stated thicknesses, all the dates could lie on one side of the hiatus "
                f"at {hiatus.depth:g}, so its duration cannot be measured. Narrow a thickness, or "
                f"give it a prior: --hiatus {hiatus.depth:g}:max=... on the command line, "
                f"Section(hiatuses=[Hiatus({hiatus.depth:g}, max=...)]) in Python."
            )
    _check_rates(problem, strata, outliers)


def check_records(strata: Strata, scores: LayerTables) -> None:
    """Raise if the records have no part in the fit."""
    if not any(scores.informed):
        raise InputError(
            f"None of the {len(strata)} layer(s) holds four points of a record. Check the units of "
            "the record and the layers, and the record's step."
        )


def _check_rates(problem: Problem, strata: Strata, outliers: bool) -> None:
    """Most pairs of dates must be able to lie on some curve that the limits allow."""
    tops, bases = problem.section.without_slumps(beds(problem)).T * strata.metres
    centre, spread = (
        np.array(problem.likelihood.rough_ages) * YEARS_PER_UNIT[problem.dates.age_unit]
    )
    upper, lower = np.triu_indices(len(centre), 1)
    time = (centre[lower] - centre[upper]) / 1e6
    slack = _CONFLICT_SIGMAS * np.hypot(spread[lower], spread[upper]) / 1e6
    shortest = (tops[lower] - bases[upper]) / strata.limits.max()
    longest = (bases[lower] - tops[upper]) / strata.limits.min()
    for hiatus, (low, high) in zip(
        strata.hiatuses, strata.level_ranges * strata.metres, strict=True
    ):
        if hiatus:
            longest[(tops[upper] <= high) & (bases[lower] >= low)] = np.inf
    conflict = (time + slack < shortest) | (time - slack > longest)
    telling = conflict | np.isfinite(longest)
    if outliers or len(centre) > 2:
        # One wrong date spoils its pairs with all the others, and is for the fit to find.
        worst = np.bincount(np.append(upper[conflict], lower[conflict]), minlength=1).argmax()
        telling &= (upper != worst) & (lower != worst)
    if 2 * conflict[telling].sum() > telling.sum():
        slope = survey.typical_slope(problem) * YEARS_PER_UNIT[problem.dates.age_unit] / 1e6
        implied = f" They suggest {strata.metres / slope:.3g} m/Myr." if slope > 0 else ""
        raise InputError(
            f"No rates within the layers' limits, {strata.limits.min():g} to "
            f"{strata.limits.max():g} m/Myr, fit the dates.{implied} Check the units of depth "
            f"({strata.unit}), age ({problem.dates.age_unit}) and rate (1 cm/kyr is 10 m/Myr), "
            "and whether a hiatus is missing."
        )
