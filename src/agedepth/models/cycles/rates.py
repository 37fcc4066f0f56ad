"""What the dates say of the rates at which to look for cycles. Rates are in m/Myr."""

import numpy as np

from agedepth.errors import InputError
from agedepth.models.common import survey
from agedepth.models.cycles.frame import Frame
from agedepth.posterior.ensemble import Ensemble
from agedepth.posterior.problem import Problem
from agedepth.spectra.rates import Rates
from agedepth.units import Floats

FURTHEST = 6.0
"""How far the range may reach from the dates' typical rate, either way."""

_VARIATION = 2.2  # how far the local rate may pass what the dates allow of the mean
_PARTS = 5
_LEAST_DATED = 0.025
_BEYOND = 2.0, 6.0
_SIGMAS = 4.0
_MOST_AGAINST = 0.8  # of the pairs of dates, by length
_ROUNDING = 1e-9


def gives_a_rate(problem: Problem) -> bool:
    """Whether the dates lie far enough apart to say something of the whole section's rate."""
    dated = problem.section.without_slumps(problem.guide.depths[problem.guide.measured])
    whole = problem.section.without_slumps(problem.informed)
    return bool(np.ptp(dated) > _LEAST_DATED * np.ptp(whole))


def rates_allowed(frame: Frame, ensemble: Ensemble) -> Rates:
    """Those that the dates' own curves have over the records and over parts of them, and more."""
    problem = frame.problem
    ends = np.array([record.positions[[0, -1]] for record in problem.records])
    places = np.linspace(ends.min(), ends.max(), _PARTS + 1)
    depths = frame.depths(places)
    times = np.diff(ensemble.ages(depths)) - ensemble.time_in_jumps(depths[:-1], depths[1:])
    times = frame.myr * times.reshape(-1, _PARTS)
    overall = np.quantile(np.ptp(places) / times.sum(axis=1), [0.05, 0.95])
    allowed = np.append(overall, np.diff(places) / np.median(times, axis=0))
    low, high = allowed.min() / _VARIATION, allowed.max() * _VARIATION
    typical = np.ptp(places) / np.median(times.sum(axis=1))
    return max(low, typical / FURTHEST), min(high, typical * FURTHEST)


def reach_beyond(frame: Frame, rates: Rates) -> float:
    """How far the log rate may pass the range in rock without cycles, which may be condensed."""
    if not gives_a_rate(frame.problem):
        return 0.0
    lengths, times, errors = _pairs(frame)
    least = ((times - _SIGMAS * errors)[lengths > 0] / lengths[lengths > 0]).max(
        initial=1 / rates[0]
    )
    return float(np.clip(np.log(least * rates[0]) + 1, *_BEYOND))


def refuse_contradicted(frame: Frame, rates: Rates, find_hiatuses: bool) -> None:
    """Raise if the dates beside the records rule the range out, whichever one is set aside."""
    lengths, times, errors = _pairs(frame, recorded=True)
    low, high = rates

    def rules_out(against: np.ndarray) -> bool:
        excess = lengths * (against - _MOST_AGAINST)
        without = excess.sum() - excess.sum(axis=0) - excess.sum(axis=1)
        return bool(excess.sum() > 0 and without.min() > -_ROUNDING * lengths.sum())

    too_slow = not find_hiatuses and rules_out(times - _SIGMAS * errors > lengths / low)
    if not (too_slow or rules_out(times + _SIGMAS * errors < lengths / high)):
        return
    rate = (lengths**2).sum() / max((times * lengths).sum(), (errors * lengths).sum())
    hint = " If time is missing, declare the hiatus or search for it." * bool(rate < low)
    raise InputError(
        f"The dates give a rate of about {rate:.3g} m/Myr, outside the range of {low:g} to "
        f"{high:g} m/Myr. Correct the range, or leave it out so that the dates set it.{hint}"
    )


def _pairs(frame: Frame, recorded: bool = False) -> tuple[Floats, Floats, Floats]:
    """The length, time and error from each date to each. The length is 0 for pairs not to use."""
    depths, ages, errors = survey.compared(frame.problem)
    places, stretch = frame.places(depths), frame.problem.section.hiatus_depths.searchsorted(depths)
    ends = np.array([record.positions[[0, -1]] for record in frame.problem.records])
    inside = places.clip(ends.min(), ends.max())
    lengths = places - places[:, None]
    kept = (lengths > 0) & (stretch == stretch[:, None])
    if recorded:
        kept &= inside - inside[:, None] > _MOST_AGAINST * lengths
    times, errors = ages - ages[:, None], np.hypot(errors, errors[:, None])
    return lengths * kept, frame.myr * times, frame.myr * errors
