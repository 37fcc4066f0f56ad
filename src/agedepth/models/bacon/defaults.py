"""Bacon's section thickness and mean rate, when the user leaves them to the data."""

from math import ceil

import numpy as np
from numpy.typing import ArrayLike

from agedepth.errors import InputError
from agedepth.models.common import survey
from agedepth.posterior.problem import Problem
from agedepth.units import YEARS_PER_UNIT, Floats, Ints, convert_lengths

_FEWEST_SECTIONS = 20
_SECTIONS_PER_DATE = 1.5
_MOST_SECTIONS_FOR_BENDS = 200
_MOST_SECTIONS_FOR_LEAD = 300
_CLEAR = 3.0  # errors by which a rate or a bend must stand out
_BEARABLE_COST = 4.0  # to the log prior, of following two dates


def derive_acc_mean(problem: Problem) -> float | tuple[float, ...]:
    """The mean rate of each zone's dates, or the core's typical one where those give none."""
    typical = survey.mean_rate(problem)
    if (lead := problem.lead) and problem.date_depths[-1] <= lead.positions[-1]:
        # The prior decides the ages where the lead-210 fades, so it must suit those depths.
        typical = max(typical, lead.rough_rate / YEARS_PER_UNIT[problem.dates.age_unit])
    levels = problem.section.without_slumps(problem.guide.depths)
    ages, spread = survey.rough_curve(problem), problem.guide.spread
    breaks = problem.section.breaks
    means = []
    for zone in range(len(breaks) + 1):
        rows = np.flatnonzero(_zones(problem) == zone)
        if zone > 0 and breaks[zone - 1].hiatus is None:
            rows = np.union1d(rows, np.flatnonzero(problem.guide.depths == breaks[zone - 1].depth))
        # The outermost dates are the ones whose faults nothing else reveals.
        ends = rows[[1, -2]] if len(rows) >= 5 else rows[[0, -1]] if len(rows) else [0, 0]
        time, distance = np.diff(ages[ends])[0], np.diff(levels[ends])[0]
        clear = distance > 0 and time > _CLEAR * np.hypot(*spread[ends])
        means.append(float(time / distance) if clear else typical)
    # Too slow a prior does little harm, while too fast a one makes outliers of sound dates.
    return tuple(means) if breaks else max(means[0], typical)


def derive_thick(problem: Problem, acc_mean: ArrayLike, acc_shape: ArrayLike) -> float:
    """Shorter than the dates' mean spacing, and short enough to follow a bend that they show."""
    all_levels = problem.section.without_slumps(problem.guide.depths)
    levels, rows = np.unique(all_levels, return_index=True)
    span = np.ptp(levels) or np.ptp(problem.section.without_slumps(problem.extent))
    if not span:
        raise InputError(
            "All the dates lie at one depth, which makes no age-depth curve. Add a date at another "
            "depth, such as the core top, or give the depths to be dated."
        )
    usual = span / max(_FEWEST_SECTIONS, ceil(_SECTIONS_PER_DATE * (len(levels) - 1)))
    if problem.lead:
        return max(plum_section(problem), np.ptp(problem.extent) / _MOST_SECTIONS_FOR_LEAD)
    ages, spread = survey.rough_curve(problem)[rows], problem.guide.spread[rows]
    zones, gaps = _zones(problem)[rows], np.diff(levels)
    within = np.diff(zones) == 0

    bent = _bends(levels, ages, spread) & within[:-1] & within[1:]
    wanted = np.minimum(gaps[:-1], gaps[1:])[bent].min(initial=usual)
    # Thin sections also stiffen the prior, which must still allow the slowest stretch.
    mean, shape = (np.take(x, zones[1:], mode="clip") for x in (acc_mean, acc_shape))
    ratio = np.maximum((np.diff(ages) - np.hypot(spread[1:], spread[:-1])) / gaps / mean, 1)
    bearable = (gaps * shape * (ratio - 1 - np.log(ratio)))[within].max(initial=0) / _BEARABLE_COST
    return float(min(usual, max(wanted, bearable, span / _MOST_SECTIONS_FOR_BENDS)))


def plum_section(problem: Problem) -> float:
    """Plum's section and distance of memory, 1 cm, in the unit of a problem that has lead-210."""
    return float(convert_lengths(1.0, "cm", problem.depth_unit))


def rate_uncertainty(problem: Problem) -> float:
    """How uncertain the dates' errors leave the log of the mean rate, up to 1."""
    centre, spread = problem.guide.centre, problem.guide.spread
    blur = 2 * float(np.median(spread))
    return blur / max(float(np.ptp(centre)), blur)


def _zones(problem: Problem) -> Ints:
    return np.searchsorted([b.depth for b in problem.section.breaks], problem.guide.depths, "left")


def _bends(levels: Floats, ages: Floats, spread: Floats) -> np.ndarray:
    """Whether each inner date is clearly off the line between its neighbours, yet between them."""
    share = (levels[1:-1] - levels[:-2]) / (levels[2:] - levels[:-2])
    off = ages[1:-1] - ages[:-2] - share * (ages[2:] - ages[:-2])
    error = np.sqrt(
        spread[1:-1] ** 2 + ((1 - share) * spread[:-2]) ** 2 + (share * spread[2:]) ** 2
    )
    rising = np.diff(ages) > 0
    return (np.abs(off) > _CLEAR * error) & rising[:-1] & rising[1:]
