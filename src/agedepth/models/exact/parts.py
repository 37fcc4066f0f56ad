"""Cutting a core into parts where one rate and one roughness cannot serve all of it.

Sediment is far smoother from one centimetre to the next than from one metre to the next. A model
with independent increments that learns its roughness from close dates is too stiff for distant
ones, and takes them for outliers.
"""

from collections.abc import Callable

import numpy as np
import pandas as pd

from agedepth.models.common.overruled import overruled_runs, runs_of
from agedepth.models.exact.levels import Levels
from agedepth.units import Floats

_CLOSE = 5.0  # how many times thinner than the usual gap a close one is
_FEWEST_GAPS = 3
_CONTRAST = 12.0  # summed log ratios of a dense run: 8 gaps of a fifth, or 3 of a sixtieth
_RESOLVED = 0.5  # errors between neighbours; closer ages say little about the roughness
_MOST_ROUNDS = 2
_MOST_CUTS = 12

Hopeless = Callable[[Floats], bool]
"""From the dates' outlier probabilities, to whether refining that solution would be wasted."""


def never(doubts: Floats) -> bool:
    """The `Hopeless` of a model that has no other to turn to."""
    return False


def solve_in_parts[Solved](
    levels: Levels, solve: Callable[[list[int], Hopeless], tuple[Solved, Floats]], split: bool
) -> Solved:
    """Solve with dense runs of dates set apart, and again if runs of dates are still overruled.

    Args:
        levels: The section's layout.
        solve: From the levels to cut at, to a solution and the dates' outlier probabilities.
        split: Whether to cut at all.
    """
    cuts = _inner(levels, dense_cuts(levels)) if split else []

    def wanted(doubts: Floats) -> list[int]:
        runs = overruled_runs(levels.problem, doubts)
        beside = [
            row for run in runs for row in (run[0] - 1, run[-1] + 1) if 0 <= row < len(doubts)
        ]
        return _inner(levels, cuts + levels.of_date[beside].tolist())

    def hopeless(doubts: Floats) -> bool:
        return wanted(doubts) != cuts

    for _ in range(_MOST_ROUNDS * split):
        solved, doubts = solve(cuts, hopeless)
        if not hopeless(doubts):
            return solved
        cuts = wanted(doubts)
    return solve(cuts, never)[0]


def dense_cuts(levels: Levels) -> list[int]:
    """The ends of runs of dates that lie far closer than most, yet can be told apart in age."""
    places, rows = np.unique(levels.place[levels.of_date], return_index=True)
    ages, spread = (part[rows] for part in levels.problem.likelihood.rough_ages)
    found, stretches = [], [(0, len(places) - 1)]
    while stretches:
        first, last = stretches.pop()
        gaps = np.diff(places[first : last + 1])
        ratios = np.quantile(gaps, 0.5, weights=gaps, method="inverted_cdf") / gaps
        # Rounding must not decide, or a change of unit would change the model.
        for top, base in first + runs_of(ratios > _CLOSE * (1 - 1e-6)):
            contrast, run = np.log(ratios[top - first : base - first]).sum(), slice(top, base + 1)
            resolved = np.median(np.diff(np.sort(ages[run]))) > _RESOLVED * np.median(spread[run])
            if resolved and contrast >= _CONTRAST and base - top >= _FEWEST_GAPS:
                found.append((contrast, levels.of_date[rows[[top, base]]].tolist()))
                stretches.append((top, base))  # It may hold a denser run still.
    return [cut for _, ends in sorted(found, reverse=True) for cut in ends]


def part_names(levels: Levels, parts: list[tuple[int, int]]) -> list[tuple[str, str]]:
    """What each part adds to a parameter's name and label. The thickest keeps the plain name."""
    if len(parts) == 1:
        return [("", "")]
    places = levels.place[np.array(parts)]
    thickest, describe = np.diff(places).argmax(), levels.problem.describe
    return [
        ("" if part == thickest else f"_{part + 1}", f", {describe(top)} to {describe(base)}")
        for part, (top, base) in enumerate(levels.problem.section.with_slumps(places))
    ]


def describe_parts(levels: Levels, parts: list[tuple[int, int]]) -> list[str]:
    """A note on where the core was cut, if it was."""
    if len(parts) == 1:
        return []
    depths = levels.problem.section.with_slumps(levels.place[[first for first, _ in parts[1:]]])
    return [
        "One rate and roughness cannot serve all these dates, so the core is split at "
        f"{', '.join(map(levels.problem.describe, depths))}, and each part has its own. "
        "split=False gives the published model."
    ]


def tabulate_parts(levels: Levels, parts: list[tuple[int, int]]) -> dict[str, pd.DataFrame]:
    """The table "parts", of each one's top and base, if the core was cut."""
    section = levels.problem.section
    positions = section.downward(section.with_slumps(levels.place[np.array(parts)]))
    return {"parts": pd.DataFrame(positions, columns=["top", "base"])} if len(parts) > 1 else {}


def _inner(levels: Levels, cuts: list[int]) -> list[int]:
    """The first few different cuts that have dates on both sides, from the top down."""
    top, base = levels.place[levels.of_date[[0, -1]]]
    by_place = {levels.place[cut]: cut for cut in cuts if top < levels.place[cut] < base}
    return sorted(list(by_place.values())[:_MOST_CUTS])
