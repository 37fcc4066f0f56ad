"""Bchron's events: each date apart, at a random place within its thickness, and the breaks."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from agedepth.models.exact.levels import Levels
from agedepth.units import Floats, Ints


@dataclass(frozen=True, eq=False)
class Events:
    """Events from the top down. None leaves its zone, so a break keeps its rank.

    Attributes:
        top: The upper limit of each one's place, with the slumps taken out.
        base: The lower limit.
        date: The row of its date, or -1 for a break.
        jumps: The steps that cross a hiatus.
    """

    top: Floats
    base: Floats
    date: Ints
    jumps: list[int]

    @property
    def movable(self) -> bool:
        """Whether any place is uncertain."""
        return bool((self.base > self.top).any())

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Ints]:
        """Ascending places and the date at each, as (layout, event), in a Latin hypercube."""
        shape = (count, len(self.date))
        strata = rng.permuted(np.broadcast_to(np.arange(count)[:, None], shape), axis=0)
        places = self.top + (self.base - self.top) * (strata + rng.random(shape)) / count
        order = places.argsort(axis=1, kind="stable")
        return np.take_along_axis(places, order, axis=1), self.date[order]


def find_events(levels: Levels, artificial_thickness: float) -> Events:
    """The events of a section. `artificial_thickness` is a share of the dated range."""
    problem = levels.problem
    half = problem.dates.column("thickness") / 2
    top, base = (problem.section.without_slumps(problem.date_depths + s * half) for s in (-1, 1))
    if (top == base).any():
        gained = np.append(False, np.diff(levels.of_date) == 0) * artificial_thickness
        gained *= np.ptp(levels.place) / 2
        top, base = top - gained, base + gained
    zone_of_date = np.searchsorted([b.depth for b in levels.breaks], problem.date_depths, "left")
    ends = [-np.inf, *(levels.place[last] for _, last in levels.zones[:-1]), np.inf]
    events: list[tuple[float, float, int]] = []
    jumps = []
    for zone, (upper, lower) in enumerate(pairwise(ends)):
        dates = np.flatnonzero(zone_of_date == zone)
        limits = np.clip([top[dates], base[dates]], upper, lower).tolist()
        own = list(zip(*limits, dates.tolist(), strict=True))
        # A date that lies exactly at a break stands for it, since every event adds a piece.
        fixed = {event[0] for event in own if event[0] == event[1]}
        if zone and levels.breaks[zone - 1].hiatus:
            jumps.append(len(events) - 1)
            own = [(upper, upper, -1)] * (upper not in fixed) + own
            fixed.add(upper)
        events += own + [(lower, lower, -1)] * (lower < np.inf and lower not in fixed)
    tops, bases, rows = zip(*events, strict=True)
    return Events(np.array(tops), np.array(bases), np.array(rows), jumps)
