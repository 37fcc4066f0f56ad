"""The levels that the exact solver dates, and what every model that uses it must do first."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import pairwise

import numpy as np

from agedepth.errors import InputError
from agedepth.inference import cells, exact, refinement
from agedepth.inference.chains import Run
from agedepth.inference.increments import Law, cut_gamma
from agedepth.models.common import survey
from agedepth.posterior.problem import Problem
from agedepth.section import Break
from agedepth.units import Floats, Ints

MAX_DATES = 2000
WINDOW_SIGMAS = 8.0
FIXED = np.zeros(2)
"""The roughness axis of a chain whose stages share none."""

_BEYOND_DATES = 3.0  # how far past the dates an age may lie, in units of their whole range


@dataclass(frozen=True, eq=False)
class Levels:
    """Levels from the top down. Zones share one at a boundary, and have one each at a hiatus.

    Attributes:
        problem: What is to be dated.
        place: Each level's depth, with the slumps taken out.
        of_date: The level of each date.
        zones: The first and last level of each zone.
        breaks: Those that part the zones. Any others lie beyond the levels.
    """

    problem: Problem
    place: Floats
    of_date: Ints
    zones: list[tuple[int, int]]
    breaks: list[Break]

    @cached_property
    def thickness(self) -> Floats:
        """Of each step from one level to the next. It is 0 across a hiatus."""
        return np.diff(self.place)

    @property
    def jumps(self) -> list[int]:
        """The steps that cross a hiatus."""
        return [last for (_, last), (first, _) in pairwise(self.zones) if first > last]

    @cached_property
    def jump_laws(self) -> list[tuple[Law, float]]:
        """The prior on the duration of each of those, and its mean."""
        return [
            cut_gamma(*gap.shape_and_rate, survey.longest_duration(gap, self.problem))
            for gap in (level.hiatus for level in self.breaks)
            if gap
        ]

    @cached_property
    def windows(self) -> Floats:
        """Where each date's own age lies, as (date, 2)."""
        return np.column_stack(self.problem.likelihood.window(3.0))

    def limits(self, reach: float = 0.0) -> tuple[float, float]:
        """The youngest and oldest age to consider, which lie at least `reach` past the dates."""
        young, old = self.windows.min(), self.windows.max()
        beyond = _BEYOND_DATES * (old - young) + reach
        return max(self.problem.youngest, float(young - beyond)), float(old + beyond)

    def cut(self, cuts: Sequence[int]) -> Levels:
        """The same levels, with the zones cut at these ones."""
        zones = [
            zone
            for first, last in self.zones
            for zone in pairwise([first, *(cut for cut in cuts if first < cut < last), last])
        ]
        return replace(self, zones=zones)

    def windows_between(self, first: int, last: int) -> Floats:
        """The `windows` of the dates from one level to another."""
        return self.windows[(self.of_date >= first) & (self.of_date <= last)]

    def guess_spans(self, first: int, last: int) -> Floats:
        """A broad sample of the log time from one level to another, to start from."""
        spread = np.median(np.diff(self.windows))
        centres = self.windows.mean(axis=1)
        typical = max(survey.typical_slope(self.problem) * np.ptp(self.place), spread)
        share = (self.place[last] - self.place[first]) / np.ptp(self.place)
        guesses = np.log([typical, np.ptp(centres) + spread]) + np.log(share)
        if np.isin([first, last], self.of_date).all():
            own = self.windows_between(first, last)
            guesses = np.append(guesses, np.log(np.ptp(own.mean(axis=1)) + np.median(np.diff(own))))
        return np.linspace(guesses.min() - 0.5, guesses.max() + 0.5, 20)

    def log_spans(self, times: Floats) -> Floats:
        """The logs of sampled spans, kept from where a span of 0 would send them."""
        return np.log(np.maximum(times, 1e-3 * times.mean() + 1e-9 * np.ptp(self.windows)))


def find_levels(problem: Problem, top: float | None = None, base: float | None = None) -> Levels:
    """The dated levels and the breaks among them, out to the positions `top` and `base`."""
    section, depths = problem.section, problem.date_depths
    if len(depths) > MAX_DATES:
        raise InputError(f"This model takes up to {MAX_DATES:,} dates; there are {len(depths):,}.")
    first = depths[0] if top is None else float(section.downward(top))
    last = depths[-1] if base is None else float(section.downward(base))
    if first > depths[0] or last < depths[-1]:
        raise InputError(
            f"The model's top and base must enclose the dates, which lie from "
            f"{problem.describe(depths[0])} to {problem.describe(depths[-1])}."
        )
    dated = section.without_slumps(depths)
    if not np.ptp(dated):
        raise InputError(
            "All the dates lie at one depth, which makes no age-depth curve. Add a date at another "
            "depth, such as the core top."
        )
    breaks = [
        b for b in section.breaks if first < b.depth < last or (b.hiatus and b.depth == first)
    ]
    zone_of_date = np.searchsorted([level.depth for level in breaks], depths, "left")
    ends = section.without_slumps([first, *(level.depth for level in breaks), last])
    place: list[float] = []
    of_date, zones = np.empty(len(depths), np.int64), []
    for zone, limits in enumerate(pairwise(ends)):
        inside = zone_of_date == zone
        own = np.union1d(limits, dated[inside])
        start = len(place) - (zone > 0 and breaks[zone - 1].hiatus is None)
        place[start:] = own.tolist()
        of_date[inside] = start + np.searchsorted(own, dated[inside])
        zones.append((start, len(place) - 1))
    return Levels(problem, np.array(place), of_date, zones, breaks)


def first_grid(
    windows: Floats,
    of_date: Ints,
    count: int,
    limits: tuple[float, float],
    roughness: Floats,
    scales: tuple[Floats, ...] = (),
    own_roughness: tuple[Floats, ...] = (),
) -> exact.Grid:
    """The grid to start from for `count` levels, given each date's window and level."""
    own = [windows[of_date == level] for level in range(count)]
    edges = cells.first_edges(own, windows, limits, 2 * refinement.FIRST_CELLS)
    return exact.Grid(edges, roughness, scales, own_roughness=own_roughness)


def solve(
    pose: Callable[[exact.Grid], exact.Chain],
    grid: exact.Grid,
    limits: tuple[float, float],
    run: Run,
    abandon: refinement.Abandon | None = None,
) -> exact.Solution:
    """Run the exact solver, and put a failure in the user's terms."""
    try:
        return refinement.solve(pose, grid, limits, run.progress, abandon)
    except exact.ImpossibleError:
        raise InputError(
            "No ages in order fit these dates under this model. Look for a date that is far out of "
            "order or has no error, or for a hiatus whose prior is too short; or choose a model "
            "that is less stiff or allows outliers."
        ) from None


def within_cells(edges: Floats, cell: Ints, rng: np.random.Generator) -> Floats:
    """A uniform place in each of these cells."""
    return rng.uniform(edges[cell], edges[cell + 1])
