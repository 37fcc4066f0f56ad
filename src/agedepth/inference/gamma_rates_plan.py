"""Planning the sampling of Bacon's posterior: its moves, their costs, and where chains start."""

import numpy as np

from agedepth.inference.gamma_rates import Prior, State, Target
from agedepth.inference.moves import Places, pinned_nodes, plan_moves, workload_of
from agedepth.inference.schedule import Workload
from agedepth.inference.tables import Tables
from agedepth.units import Floats, Ints

_PRECISE = 9.0  # a date whose error is under a third of its cell's duration


def pose(
    prior: Prior, tables: Tables, dated: Places, centre: Floats, spread: Floats, ends: Ints
) -> Target:
    """Plan the sampling of a posterior.

    Args:
        prior: The prior.
        tables: The likelihood of each date.
        dated: Where the dates lie, from the top down.
        centre: Roughly each date's age.
        spread: Roughly its error.
        ends: The first and last node of every zone.
    """
    cells = len(prior.thickness)
    duration = prior.thickness * _typical_innovations(prior, np.ptp(centre))
    weight = (duration[dated.cell] / spread) ** 2
    pinned, precise = pinned_nodes(dated, ends), weight > _PRECISE
    precisely = pinned_nodes(Places(dated.cell[precise], dated.fraction[precise]), ends)
    choices = {tuple(nodes) for nodes in (pinned, precisely, np.union1d(pinned[::4], ends), ends)}
    held = np.array([np.isin(np.arange(cells + 1), nodes) for nodes in sorted(choices)])
    scale = max(np.sqrt((duration**2).sum()), np.ptp(centre) / 2) + np.median(spread)
    return Target(
        prior,
        tables,
        dated,
        np.searchsorted(dated.cell, np.arange(cells + 1)),
        plan_moves(dated, centre, spread, weight, ends, 1 / (1 - prior.typical_weight)),
        held,
        float(scale),
        centre,
    )


def _typical_innovations(prior: Prior, span: float) -> Floats:
    with np.errstate(divide="ignore"):
        mean = np.minimum(prior.shape / prior.rate, prior.largest / 2)
    return np.where(prior.rate > 0, mean, np.minimum(mean, span / 10 or np.inf))


def start(target: Target, rng: np.random.Generator, through: Floats | None = None) -> State:
    """A curve as rough as the prior, in the midst of the dates or through these ages of them."""
    prior, centre = target.prior, target.centre
    place, nodes = target.dated.cell + target.dated.fraction, np.arange(len(prior.linked) + 1)
    memory = np.clip(rng.beta(prior.memory_a, prior.memory_b), 0.01, 0.99)
    weight = memory**prior.memory_power
    slopes = _typical_innovations(prior, np.ptp(centre))
    if through is not None:
        following = np.diff(np.interp(nodes, place, through)) / prior.thickness
        slopes = np.clip(following, slopes / 50, prior.largest / 2)
    else:
        slopes *= np.where(
            np.isinf(prior.largest),
            0.02 + rng.standard_gamma(prior.shape) / prior.shape,
            rng.uniform(0.1, 1.9, len(slopes)),
        )
    for cell in np.flatnonzero(prior.linked)[::-1].tolist():
        slopes[cell] += weight * (slopes[cell + 1] - slopes[cell])
    ages = np.concatenate([[0.0], np.cumsum(slopes * prior.thickness)])
    shift = np.median(centre - np.interp(place, nodes, ages))
    ages += max(shift, prior.youngest + 1e-6 * target.age_scale)
    steps = np.full(len(target.moves.nodes) + len(target.held), 0.2)
    return State(ages, np.array([np.log(memory / (1 - memory))]), steps)


def workload(target: Target, probes: Places, unknowns: int = 0) -> Workload:
    """The moves of the ages and of the memory, for rows of the probes, unknowns and memory."""
    moves = workload_of(target.moves, target.first_date, probes)
    updates, memory = len(target.held), len(probes.cell) + unknowns
    cost = len(target.prior.thickness) / 8 + len(target.dated.cell) / 4
    return Workload(
        np.append(moves.begin, [memory] * updates),
        np.append(moves.end, [memory + 1] * updates),
        np.append(moves.cost, [cost] * updates),
    )
