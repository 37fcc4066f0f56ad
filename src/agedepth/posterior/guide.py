"""Rough ages from all the evidence, which set a model's scales and start its chains."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agedepth.errors import InputError
from agedepth.evidence.counts import Counts
from agedepth.evidence.lead210 import DECAY, Lead210
from agedepth.evidence.likelihood import DateLikelihood
from agedepth.evidence.shared import SharedErrors
from agedepth.section import Section
from agedepth.units import YEARS_PER_UNIT, Floats

_LEAD_REACH = 130.0  # years, past which a first guess from the inventory means nothing
_MOST_LEVELS = 300


class Guide(NamedTuple):
    """Points from the top down. With plain dates alone, these are the dates.

    Attributes:
        depths: On the downward axis.
        centre: Roughly the age.
        spread: Roughly its error, were the shared unknowns known.
        doubt: The same with them unknown.
        measured: Whether an age was measured there, and not just a duration or a limit.
    """

    depths: Floats
    centre: Floats
    spread: Floats
    doubt: Floats
    measured: NDArray[np.bool_]


def make_guide(
    section: Section, likelihood: DateLikelihood, lead: Lead210 | None, counts: Counts | None
) -> Guide:
    """Join what the dates, the lead-210 and the counts say."""
    dates = likelihood.dates
    centre, spread = likelihood.rough_ages
    points = Guide(section.downward(dates.positions), centre, spread, spread, ~likelihood.limits)
    if (shared := SharedErrors(dates)).unknowns:
        centre, spread = likelihood.given(np.zeros((len(dates), 1))).rough_ages
        doubt = np.hypot(spread, np.linalg.norm(shared.weights @ shared.root, axis=1))
        points = points._replace(centre=centre, spread=spread, doubt=doubt)
    if not points.measured.any():
        raise InputError("All the dates are limits, which fix no age. Add at least one date.")
    guide = _some(points, points.measured)
    if lead is not None:
        guide = _joined(guide, _from_lead(lead, likelihood))
    if counts is not None:
        guide = _joined(guide, _from_counts(counts, guide, section))
    if likelihood.limits.any():
        # A limit that the other ages already keep says nothing of the scales.
        expected = _extended(guide, points.depths)
        guide = _joined(guide, _some(points, dates.sides * (points.centre - expected) > 0))
    return guide


def _some(guide: Guide, which: np.ndarray) -> Guide:
    return Guide._make(values[which] for values in guide)


def _joined(first: Guide, second: Guide) -> Guide:
    both = Guide._make(map(np.append, first, second, strict=True))
    return _some(both, np.argsort(both.depths, kind="stable"))


def _slope(guide: Guide) -> float:
    return float(np.ptp(guide.centre) / (np.ptp(guide.depths) or np.inf))


def _extended(guide: Guide, depths: Floats) -> Floats:
    beyond = depths - depths.clip(guide.depths[0], guide.depths[-1])
    return np.interp(depths, guide.depths, np.sort(guide.centre)) + _slope(guide) * beyond


def _from_lead(lead: Lead210, likelihood: DateLikelihood) -> Guide:
    """The ages of the constant-supply formula."""
    years = np.log(lead.rough_inventory[0] / lead.rough_inventory[1:]) / DECAY
    time = years / YEARS_PER_UNIT[likelihood.dates.age_unit]
    ages, measured = likelihood.youngest + time, np.ones(len(time), dtype=bool)
    points = Guide(lead.positions[1:], ages, time / 100, time / 3, measured)
    return _some(points, years <= max(_LEAD_REACH, years[0]))


def _from_counts(counts: Counts, known: Guide, section: Section) -> Guide:
    """Ages at the intervals' ends, by least squares on a curve that is otherwise near straight."""
    every = np.linspace(0, len(known.depths) - 1, _MOST_LEVELS).round().astype(int)
    known = _some(known, np.unique(every))
    tops, bases = section.downward([counts.top, counts.base])
    depths = np.unique([*known.depths, *tops, *bases])
    at = np.eye(len(depths))
    usual = np.diff(depths) * (_slope(known) or counts.duration.sum() / (bases - tops).sum())
    rows = [
        at[np.searchsorted(depths, known.depths)],
        at[np.searchsorted(depths, bases)] - at[np.searchsorted(depths, tops)],
        np.diff(at, axis=0),
    ]
    origin = known.centre.min()
    wanted = np.concatenate([np.sort(known.centre) - origin, counts.duration, usual])
    errors = np.concatenate([known.doubt, counts.error, usual])
    ages = origin + np.linalg.lstsq(np.vstack(rows) / errors[:, None], wanted / errors)[0]
    ends, first = np.unique(np.append(tops, bases), return_index=True)
    spread = np.tile(counts.error, 2)[first]
    doubt = np.hypot(spread, np.median(known.doubt))
    return Guide(
        ends, ages[np.searchsorted(depths, ends)], spread, doubt, np.zeros_like(ends, bool)
    )
