"""Bringing lead-210 and counted intervals into one fit with the dates."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from agedepth.errors import InputError
from agedepth.evidence.additions import Level, as_dates
from agedepth.evidence.counts import Counts, join_counts
from agedepth.evidence.dates import CALENDAR, Dates, join_dates
from agedepth.evidence.lead210 import Lead210
from agedepth.section import Section
from agedepth.units import METRES_PER_UNIT, PRESENT_CE, YEARS_PER_UNIT, Floats

SURFACE_ID = "surface"

_OTHER_UNIT_RATIO = 20
_SURE_YEARS = 2.0


def with_lead(
    leads: Sequence[Lead210], dates: Dates | None, section: Section
) -> tuple[Lead210, Dates, Section]:
    """The lead-210 in the dates' units, the dates with its surface, and the year of coring."""
    if len(leads) > 1:
        raise InputError("A fit takes one table of lead-210. Join the slices into one.")
    if "height" in (section.axis, dates and dates.axis):
        raise InputError("Lead-210 needs depths below the surface, but the positions are heights.")
    lead = leads[0].in_unit(_common_unit(dates, leads[0].depth_unit) or leads[0].depth_unit)
    year = _sampling_year(lead, dates, section)
    lead = replace(lead, settings=lead.settings.model_copy(update={"sampling_year": year}))
    age = (PRESENT_CE - year) / YEARS_PER_UNIT[dates.age_unit if dates else "yr"]
    surface = as_dates([Level(id=SURFACE_ID, depth=lead.settings.surface, age=age, error=0)], dates)
    if dates is not None and (dates.positions < lead.settings.surface).any():
        raise InputError(
            f"Date {dates.table['id'][0]} lies above the surface of the lead-210, which is at "
            f"{lead.settings.surface:g} {lead.depth_unit}. Check the depths, or give `surface`."
        )
    if dates is not None:
        surface = _with_surface(dates, surface)
    _refuse_breaks_within("lead-210 slice", lead.column("top"), lead.column("base"), section)
    for top, base in section.slump_edges:
        if ((lead.column("top") < base) & (lead.column("base") > top)).any():
            raise InputError(
                f"A lead-210 slice lies in the slump from {top:g} to {base:g}, where nothing was "
                "supplied. Leave out the slices that reach into it."
            )
    section = section.model_copy(update={"coring_year": year})
    return lead, replace(surface, depth_unit=lead.depth_unit), section


def refuse_unknown_unit(table: Dates, others: Sequence[Lead210 | Counts]) -> None:
    """A table of dates that states no unit is taken to be in cm, as Bacon's are, if that fits."""
    if table.depth_unit or not len(table):
        return
    for other in others:
        reach = abs(other.positions).max() / _OTHER_UNIT_RATIO
        if other.depth_unit and (
            other.depth_unit != "cm" or 0 < abs(table.positions).max() < reach
        ):
            raise InputError(
                f"The {other.kind} are in {other.depth_unit}, but the dates do not state the unit "
                "of their depths. Head that column as in 'depth (cm)', or give depth_unit."
            )


def _common_unit(dates: Dates | None, other: str | None) -> str | None:
    unit = (dates and dates.depth_unit) or other
    if other and unit not in METRES_PER_UNIT:
        raise InputError(
            f"The dates' depths are in {unit!r} and other evidence is in {other}. Give the dates "
            f"one of these as depth_unit: {', '.join(METRES_PER_UNIT)}."
        )
    return unit


def _sampling_year(lead: Lead210, dates: Dates | None, section: Section) -> float:
    own, coring = lead.settings.sampling_year, section.coring_year
    if own is not None and coring is not None and abs(own - coring) >= 1:
        raise InputError(
            f"The lead-210 was sampled in {own:g}, but the coring year is {coring:g}. Correct one."
        )
    if year := own or coring:
        return year
    if dates is not None:
        tops = dates.table.loc[_surface_dates(dates, lead.settings.surface), ["age", "error"]]
        for age, error in tops.to_numpy(dtype=float) * YEARS_PER_UNIT[dates.age_unit]:
            # A top such as 0 ± 50 says only that it is recent.
            if age < 0 and error <= _SURE_YEARS:
                return float(PRESENT_CE - age)
    raise InputError(
        "Lead-210 ages count from the year of sampling, which the table does not give. Give "
        "--coring-year on the command line, or read_lead210(..., sampling_year=...) in Python."
    )


def _surface_dates(dates: Dates, depth: float) -> np.ndarray:
    calendar = (dates.table["curve"] == CALENDAR).to_numpy() & ~dates.has("limit")
    return (dates.positions == depth) & calendar


def _with_surface(dates: Dates, surface: Dates) -> Dates:
    """A core top that the dates already hold must agree with the surface, and may stand for it."""
    tops = dates.table[_surface_dates(dates, surface.positions[0])]
    year, age = 1 / YEARS_PER_UNIT[dates.age_unit], surface.column("age")[0]
    if (off := abs(tops["age"] - age) >= 4 * tops["error"] + year).any():
        raise InputError(
            f"Date {tops['id'][off].iloc[0]} gives the surface another age than the lead-210's "
            f"year of sampling, {PRESENT_CE - age / year:g}. Correct one."
        )
    if (exact := tops.index[tops["error"] == 0]).size:
        table = dates.table.copy()
        table.loc[exact, "age"] = age
        return replace(dates, table=table)
    return join_dates([dates, surface])


def with_counts(parts: Sequence[Counts], dates: Dates, section: Section) -> Counts:
    """All counted intervals as one, in the dates' units."""
    unit = _common_unit(dates, next((part.depth_unit for part in parts if part.depth_unit), None))
    if section.axis == "depth" and any(part.heights for part in parts):
        raise InputError("The counts are at heights, but the dates are at depths. Convert one.")
    converted = [part.in_units(unit, dates.age_unit) for part in parts]
    counts = join_counts(converted, upwards=section.axis == "height")
    tops, bases = section.downward([counts.top, counts.base])
    if (empty := section.without_slumps(tops) == section.without_slumps(bases)).any():
        raise InputError(
            f"The counted interval at {counts.top[empty][0]:g} has no thickness outside slumps. "
            "Check its top and base."
        )
    _refuse_breaks_within("counted interval", tops, bases, section)
    return counts


def _refuse_breaks_within(what: str, tops: Floats, bases: Floats, section: Section) -> None:
    for depth, hiatus in section.breaks:
        if hiatus and (across := (tops < depth) & (depth < bases)).any():
            top, base = section.downward([tops[across][0], bases[across][0]])
            raise InputError(
                f"The {what} from {top:g} to {base:g} crosses the hiatus at {hiatus.depth:g}, "
                "whose time it does not record. Split it there, or leave it out."
            )
