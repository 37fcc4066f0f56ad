"""What is to be dated, and with what evidence."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from agedepth.errors import InputError
from agedepth.evidence.additions import Level, Reservoir, Systematic, as_dates
from agedepth.evidence.counts import Counts, Interval
from agedepth.evidence.cycles import Cycles
from agedepth.evidence.dates import Dates, join_dates
from agedepth.evidence.factors import Evidence
from agedepth.evidence.lead210 import Lead210
from agedepth.evidence.likelihood import DateLikelihood
from agedepth.evidence.unmodelled import Unmodelled
from agedepth.posterior.floating import floating_zero, is_floating
from agedepth.posterior.guide import Guide, make_guide
from agedepth.posterior.joining import refuse_unknown_unit, with_counts, with_lead
from agedepth.section import Section
from agedepth.spectra import Record
from agedepth.units import DURATION_UNIT, PRESENT_CE, YEARS_PER_UNIT, Floats

Input = Evidence | Level | Interval | Reservoir | Systematic
"""What a fit takes as evidence."""

DEPTH_SIGMAS = 3.0
MOST_UNCERTAIN_DEPTHS = 60
_AGE_OF_THE_EARTH = 4567.0  # Ma


@dataclass(frozen=True, eq=False)
class Problem:
    """The inputs of a fit, with nothing left to a default.

    Attributes:
        evidence: All dates as one table, and then any other evidence.
        section: With its axis and coring year filled in.
        depths: The depths that the user asked for, as given, if any.
    """

    evidence: tuple[Evidence, ...]
    section: Section
    depths: Floats | None = None

    @property
    def dates(self) -> Dates:
        """The dated levels."""
        return next(part for part in self.evidence if isinstance(part, Dates))

    @property
    def cycles(self) -> list[Cycles]:
        """The cyclic records, as measured."""
        return [part for part in self.evidence if isinstance(part, Cycles)]

    @property
    def lead(self) -> Lead210 | None:
        """The lead-210 slices, if there are any."""
        return next((part for part in self.evidence if isinstance(part, Lead210)), None)

    @property
    def counts(self) -> Counts | None:
        """The counted intervals, if there are any."""
        return next((part for part in self.evidence if isinstance(part, Counts)), None)

    @cached_property
    def guide(self) -> Guide:
        """Rough ages from all evidence but cyclic records."""
        return make_guide(self.section, self.likelihood, self.lead, self.counts)

    @cached_property
    def date_reach(self) -> Floats:
        """The highest and lowest downward depth at which each date may lie, as (2, date)."""
        section, depths = self.section, self.date_depths
        reach = DEPTH_SIGMAS * self.dates.column("depth_error") * [[-1], [1]]
        ends = np.where(reach, section.with_slumps(section.without_slumps(depths) + reach), depths)
        surface = self.lead.settings.surface if self.lead else 0.0
        return ends.clip(surface) if section.axis == "depth" and depths[0] >= surface else ends

    @cached_property
    def records(self) -> list[Record]:
        """Each of `cycles` made even, in metres downwards, with the slumps cut out."""
        return [cycles.prepared(self.section) for cycles in self.cycles]

    @cached_property
    def likelihood(self) -> DateLikelihood:
        """The dates as point factors."""
        return DateLikelihood(self.dates, self.youngest)

    @cached_property
    def unmodelled(self) -> Unmodelled:
        """The dates' own distributions."""
        return Unmodelled(self.dates, self.section.coring_year)

    @cached_property
    def date_depths(self) -> Floats:
        """The depth of each date on the downward axis, ascending."""
        return self.section.downward(self.dates.positions)

    @property
    def youngest(self) -> float:
        """The age of the coring date, in the unit of the dates."""
        assert self.section.coring_year is not None
        if is_floating(self.dates):
            return -_AGE_OF_THE_EARTH
        return (PRESENT_CE - self.section.coring_year) / YEARS_PER_UNIT[self.dates.age_unit]

    @cached_property
    def informed(self) -> tuple[float, float]:
        """The top and base of the evidence, on the downward axis. Beyond is extrapolation."""
        depths = self.section.downward(np.concatenate([part.positions for part in self.evidence]))
        depths = np.append(depths, self.date_reach)
        return float(depths.min()), float(depths.max())

    @property
    def extent(self) -> tuple[float, float]:
        """What a model must cover: the evidence, the breaks and the depths asked for."""
        asked = () if self.depths is None else self.section.downward(self.depths)
        depths = np.concatenate([self.informed, asked, [b.depth for b in self.section.breaks]])
        return float(depths.min()), float(depths.max())

    def without_systematic(self) -> Self:
        """The problem as it would be if its systematic errors were known to be zero."""
        dates = replace(self.dates, table=self.dates.table.assign(systematic=""))
        return replace(self, evidence=(dates, *self.evidence[1:]))

    def extrapolated(self, positions: Floats) -> NDArray[np.bool_]:
        """Whether positions, as the user gives them, lie beyond the evidence."""
        depths = self.section.downward(positions)
        return (depths < self.informed[0]) | (depths > self.informed[1])

    @property
    def duration_unit(self) -> str:
        """Such as "yr" or "Myr"."""
        return DURATION_UNIT[self.dates.age_unit]

    @property
    def depth_unit(self) -> str:
        """The unit of depth, or words to stand in for an unknown one."""
        return self.dates.depth_unit or f"{self.section.axis} unit"

    def describe(self, depth: float) -> str:
        """A depth on the downward axis as the user would write it, such as "12.5 cm"."""
        return f"{self.section.downward(depth):g} {self.dates.depth_unit or ''}".rstrip()


def depth_name(row: int) -> str:
    """The name of the parameter that is a date's uncertain depth."""
    return f"depth_{row + 1}"


def pose(evidence: Sequence[Input], section: Section, depths: Floats | None) -> Problem:
    """Put the inputs of a fit together, and check that they agree."""
    tables = [part for part in evidence if isinstance(part, Dates)]
    if tables:
        placed = [part for part in evidence if isinstance(part, Lead210 | Counts)]
        refuse_unknown_unit(join_dates(tables), placed)
    if levels := [part for part in evidence if isinstance(part, Level)]:
        tables.append(as_dates(levels, tables[0] if tables else None))
    dates = join_dates(tables) if any(len(table) for table in tables) else None
    others: list[Evidence] = [
        part
        for part in evidence
        if isinstance(part, Evidence) and not isinstance(part, Dates | Lead210 | Counts)
    ]
    if leads := [part for part in evidence if isinstance(part, Lead210)]:
        lead, dates, section = with_lead(leads, dates, section)
        others.append(lead)
    if dates is None and (records := [part for part in others if isinstance(part, Cycles)]):
        dates = floating_zero(records, section)
    if dates is None:
        raise InputError("There are no dates to fit. Give at least one.")
    if dates.axis == "height" and section.axis == "depth":
        raise InputError(
            "The table of dates gives heights, but the section's axis is 'depth'. "
            "Leave the axis out, or rename the column."
        )
    if section.axis == "height" and dates.axis == "depth":
        dates = replace(dates, axis="height")
    year = date.today().year if section.coring_year is None else section.coring_year
    section = section.model_copy(update={"axis": dates.axis, "coring_year": float(year)})
    for part in evidence:
        if isinstance(part, Reservoir | Systematic):
            dates = part.applied(dates, section)
    counts = [Counts.of(part) for part in evidence if isinstance(part, Interval)]
    if counts := [*counts, *(part for part in evidence if isinstance(part, Counts))]:
        others.append(with_counts(counts, dates, section))
    if dates.has("depth_error").sum() > MOST_UNCERTAIN_DEPTHS:
        raise InputError(
            f"More than the limit of {MOST_UNCERTAIN_DEPTHS} dates have an uncertain depth. "
            "Give small errors of depth as a thickness."
        )
    problem = Problem((dates, *others), section, depths)
    _check_against_coring_year(problem)
    return problem


def _check_against_coring_year(problem: Problem) -> None:
    likelihood = problem.likelihood
    too_young = np.flatnonzero(
        (likelihood.window(4.0)[1] < problem.youngest - likelihood.error)
        & (problem.dates.sides < 1)
    )
    if too_young.size:
        row = problem.dates.table.iloc[too_young[0]]
        raise InputError(
            f"Date {row['id']} ({row['age']:g} ± {row['error']:g}) is later than the coring year, "
            f"{problem.section.coring_year:g} CE. Ages count back from 1950; check the date, its "
            "calendar and the coring year."
        )
