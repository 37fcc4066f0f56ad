"""A problem with cyclic records, on the scales that they are read in: metres and Myr."""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
import pandas as pd

from agedepth.models.common import auto_prior as hyper
from agedepth.models.common import survey
from agedepth.posterior.problem import Problem
from agedepth.tuning.chain import Wander
from agedepth.tuning.layout import Ground
from agedepth.tuning.search import Detection
from agedepth.tuning.series import Series
from agedepth.units import METRES_PER_UNIT, YEARS_PER_UNIT, Floats

_SLOWER = 2.0
_PINNING = 0.1  # a date's error, in periods of the fastest target
_APART = 1e-7
_WELL_DATED = 0.8
# A random walk with this variance over the dated span has an amplitude of 0.9. That is high in
# the prior for dates alone, whose ranges are set by the roughest curves that it allows.
_WANDER = 7.5 * 0.9**2


def wander_over(span: float) -> Wander:
    """The prior of the rate without cycles, for evidence that covers this length."""
    return Wander(_WANDER / span, hyper.STEPS_EXPECTED / span, hyper.STEP_SD)


@dataclass(frozen=True, eq=False)
class Frame:
    """Converts places and times. The two sides of a break get places a hair apart."""

    problem: Problem

    @property
    def metres(self) -> float:
        """In a unit of depth."""
        return METRES_PER_UNIT[self.problem.depth_unit]

    @property
    def myr(self) -> float:
        """In a unit of age."""
        return YEARS_PER_UNIT[self.problem.dates.age_unit] / 1e6

    @cached_property
    def hair(self) -> float:
        """What parts the two sides of a break."""
        return _APART * self.metres * float(np.ptp(self.problem.extent))

    def places(self, depths: Floats) -> Floats:
        """Of downward depths. That of a break is on its younger side."""
        section = self.problem.section
        passed = np.searchsorted([level.depth for level in section.breaks], depths, "left")
        return self.metres * section.without_slumps(depths) + self.hair * passed

    def depths(self, places: Floats) -> Floats:
        """The inverse of `places`."""
        section = self.problem.section
        breaks = np.array([level.depth for level in section.breaks])
        passed = np.searchsorted(self.places(breaks) + self.hair / 2, places)
        depths = section.with_slumps((places - self.hair * passed) / self.metres)
        top, base = self.problem.extent
        return depths.clip(
            np.append(top, np.nextafter(breaks, np.inf))[passed], np.append(breaks, base)[passed]
        )

    @cached_property
    def dated(self) -> Floats:
        """The place of each date."""
        return self.places(self.problem.date_depths)

    @property
    def span(self) -> float:
        """The length that the evidence covers."""
        return float(np.ptp(self.places(np.array(self.problem.informed))))

    def age_bounds(self, places: Floats, slowest: float) -> Floats:
        """Ages in Myr that surely hold the true ones, as (2, place)."""
        problem, middle = self.problem, np.median(self.dated)
        young, old = self.myr * np.array(problem.likelihood.window(5.0))
        hiatuses = self.places(problem.section.hiatus_depths)[:, None] + self.hair / 2
        passed = (places > hiatuses).astype(float) - (middle > hiatuses)
        time = (places - middle) / slowest * _SLOWER + self.longest_hiatuses @ passed
        return np.array([young.min() + np.minimum(time, 0), old.max() + np.maximum(time, 0)])

    @cached_property
    def longest_hiatuses(self) -> Floats:
        """In Myr: where the prior of each declared one ends, or is negligible."""
        shape, rate, longest = survey.hiatus_priors(self.problem)
        with np.errstate(divide="ignore"):
            return self.myr * np.minimum(longest, (shape + 10 * np.sqrt(shape) + 10) / rate)

    def crowded(self, length: float) -> Floats:
        """The places of precise dates so close together that one rate a block would miss them."""
        problem = self.problem
        spread = self.myr * problem.likelihood.rough_ages[1]
        fastest = max(one.targets.frequency.max() for one in problem.cycles if one.targets)
        places = np.unique(self.dated[(spread < _PINNING / fastest) & ~problem.likelihood.limits])
        close = np.flatnonzero(np.diff(places) < length / 2)
        return places[np.union1d(close, close + 1)]

    def ground(self, rates: tuple[float, float], beyond: float) -> Ground:
        """For a search at these rates, which rock without cycles may pass by `beyond` in logs."""
        problem = self.problem
        breaks = self.places(np.array([b.depth for b in problem.section.breaks])) + self.hair / 2
        is_hiatus = np.array([b.hiatus is not None for b in problem.section.breaks], bool)
        top, base = self.places(np.array(problem.extent))
        span = self.span if np.ptp(self.dated) > _WELL_DATED * self.span else self.span / 2
        return Ground(
            [
                Series.of(cycles.with_trend().prepared(problem.section), cycles.targets, rates[1])
                for cycles in problem.cycles
                if cycles.targets is not None
            ],
            rates,
            (top - self.hair, base + 2 * self.hair),
            wander_over(span),
            beyond,
            breaks[is_hiatus],
            breaks[~is_hiatus],
            self.dated,
        )


class Signalled(NamedTuple):
    """The test for cycles, as a fit reports it."""

    verdict: str
    results: dict[str, float]
    tables: dict[str, pd.DataFrame]


def signalled(frame: Frame, detection: Detection) -> Signalled:
    """The verdict, the evidence, and what each block adds to that, at the user's positions."""
    table = detection.by_depth().drop(columns="rate")
    for end in ("top", "base"):
        table[end] = frame.problem.section.downward(frame.depths(table[end].to_numpy()))
    results = {"log_bayes_factor_for_cycles": detection.log_bayes_factor}
    return Signalled(detection.verdict, results, {"cycle_evidence": table})
