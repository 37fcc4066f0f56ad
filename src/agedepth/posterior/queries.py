"""Ages, rates and depths from a posterior, as arrays of (chain, draw, query).

Positions are as the user gives them, so heights stay heights. Whatever is random in a query is
seeded by the fit, so separate calls describe the same curves.
"""

import numpy as np

from agedepth.posterior.result import Posterior
from agedepth.units import Floats

_ABOVE, _BELOW, _WITHIN_SAMPLE = 101, 102, 103  # streams apart from those that models use
_RATE_WINDOWS = 50
_JUST_BELOW = 1e-6  # of the range of depths


def ages_at(
    posterior: Posterior,
    positions: Floats,
    thickness: Floats | None = None,
    older_side: bool = False,
) -> Floats:
    """Ages at positions, or at a uniformly unknown place within each sample's thickness."""
    depths = posterior.problem.section.downward(positions)
    if thickness is not None and thickness.any():
        depths = depths + thickness * _places_within(posterior, depths)
    ages = _ages(posterior, depths, older_side)
    return np.maximum(ages, posterior.problem.youngest, out=ages)


def _places_within(posterior: Posterior, depths: Floats) -> Floats:
    # Seeded by depth, so that one sample is in one place whatever else is asked with it.
    shape = posterior.draws.ensemble.age.shape[:2]
    places = np.empty((len(depths), *shape))
    for index, bits in enumerate((depths + 0.0).view(np.uint64).tolist()):
        np.random.default_rng([posterior.seed, _WITHIN_SAMPLE, bits]).random(out=places[index])
    return np.moveaxis(places, 0, -1) - 0.5


def _ages(posterior: Posterior, depths: Floats, older_side: bool = False) -> Floats:
    draws, section = posterior.draws, posterior.problem.section
    ages = draws.ensemble.ages(depths, older_side)
    levels = section.without_slumps(depths)
    top, base = section.without_slumps(draws.ensemble.depth[[0, -1]])
    for continuation, sign, distances, stream in (
        (draws.above, -1, top - levels, _ABOVE),
        (draws.below, 1, levels - base, _BELOW),
    ):
        beyond = np.flatnonzero((distances > 0).any(axis=tuple(range(depths.ndim - 1))))
        if beyond.size:
            rng = np.random.default_rng([posterior.seed, stream])
            elapsed = continuation.elapsed(np.maximum(distances[..., beyond], 0), rng)
            ages[..., beyond] += sign * elapsed
    return ages


def default_depth_window(posterior: Posterior) -> float:
    """A round fiftieth, or so, of the dated range."""
    return round_step(np.ptp(reported_range(posterior)) / _RATE_WINDOWS)


def default_age_window(posterior: Posterior) -> float:
    """A round fiftieth, or so, of the time that the dated range spans."""
    ends = _ages(posterior, np.array(reported_range(posterior)))
    return round_step(float(np.median(ends[..., 1] - ends[..., 0])) / _RATE_WINDOWS)


def time_per_depth(posterior: Posterior, positions: Floats, window: float) -> Floats:
    """The mean rate over a window of depth, leaving out hiatuses and slumps.

    At the ends of the modelled range the window is cut short. Within a slump the rate is NaN.
    """
    section, ensemble = posterior.problem.section, posterior.draws.ensemble
    middle = section.downward(positions)
    top, base = middle - window / 2, middle + window / 2
    inside = (middle >= ensemble.depth[0]) & (middle <= ensemble.depth[-1])
    top = np.where(inside, np.maximum(top, ensemble.depth[0]), top)
    base = np.where(inside, np.minimum(base, ensemble.depth[-1]), base)
    time = _ages(posterior, base) - _ages(posterior, top) - ensemble.time_in_jumps(top, base)
    length = section.without_slumps(base) - section.without_slumps(top)
    return time / np.where(length > 0, length, np.nan)


def depth_per_time(posterior: Posterior, ages: Floats, window: float) -> Floats:
    """The mean rate over a window of time, leaving out slumps. In a hiatus it is 0.

    At the ends of a curve the window is cut short, and beyond them the rate is NaN.
    """
    ensemble, section = posterior.draws.ensemble, posterior.problem.section
    rates = np.empty((*ensemble.age.shape[:2], len(ages)))
    windows = np.array([ages - window / 2, ages + window / 2])
    for draw, nodes, levels in ensemble.corners():
        first, last = ensemble.age[draw][[0, -1]]
        young, old = ends = windows.clip(first, last)
        top, base = section.without_slumps(np.interp(ends, nodes, levels))
        rates[draw] = (base - top) / np.where((ages >= first) & (ages <= last), old - young, np.nan)
    return rates


def positions_of(posterior: Posterior, ages: Floats) -> Floats:
    """Where each curve has these ages; NaN where it does not reach them."""
    return posterior.problem.section.downward(posterior.draws.ensemble.depths(ages))


def reported_range(posterior: Posterior) -> tuple[float, float]:
    """The downward depths that tables and figures span."""
    top, base = posterior.problem.extent
    return (top, base) if base > top else (top, float(posterior.draws.ensemble.depth[-1]))


def with_breaks(posterior: Posterior, positions: Floats) -> Floats:
    """From the top down, with the sides of hiatuses and slumps, which interpolation would blur."""
    section = posterior.problem.section
    depths = section.downward(positions)
    gaps = section.hiatus_depths
    edges = np.r_[gaps, gaps + _JUST_BELOW * np.ptp(depths), section.slump_edges.ravel()]
    inside = edges[(edges >= depths.min()) & (edges <= depths.max())]
    return section.downward(np.union1d(depths, inside))


def round_step(size: float) -> float:
    """The largest of 1, 2, 5, 10, ... (or of their tenths, and so on) that is at most `size`."""
    power = 10.0 ** np.floor(np.log10(size))
    return float(max(factor * power for factor in (0.5, 1, 2, 5) if factor * power <= size))
