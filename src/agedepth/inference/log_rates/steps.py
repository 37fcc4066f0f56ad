"""Proposals for the steps, where the evidence measures the rates closely.

Given such rates a step's place and size are almost fixed, and the reverse. So steps follow when the
rates change, or one is lifted off before a leap and drawn anew from the rates after it. A step's
effect on its own cell is a part of its size. Given that part, the rates' prior is normal in the
size.
"""

from typing import NamedTuple

import numpy as np

from agedepth.inference.compiling import helper, uncounted
from agedepth.inference.log_rates.moves import cell_at
from agedepth.inference.log_rates.state import (
    EXPONENT,
    LOG_AMPLITUDE,
    Target,
    Values,
    copy,
    log_normal,
    update_effect,
    update_force,
)

_LARGEST_LOG_WEIGHT = 600.0


class _Size(NamedTuple):
    centre: float
    sd: float
    weight: float  # of a step in this cell, against none


@helper
def follow_with_steps(target: Target, now: Values, new: Values) -> float:
    """After a change to the rates, let the steps take up what they can.

    Returns the log Jacobian. The effects and the force are left to be updated.
    """
    copy(now.effect, new.effect, 0, len(now.effect))
    prior, exponent = target.hyperprior, int(now.hyper[EXPONENT])
    force, log_ratio = target.step_force, 0.0
    for step in range(len(now.step_size)):
        cell = cell_at(target, now.step_place[step]) if new.step_size[step] != 0 else -1
        if cell < 0:
            continue
        part = _part_of(target, now, step, cell)
        stiffness, pull = _stiffness(target, exponent, cell, part), 0.0
        for other in range(len(now.gap)):
            change = new.log_rate[other] - now.log_rate[other]
            change -= new.effect[other] - now.effect[other]
            above, below = force[exponent, cell, other], force[exponent, cell + 1, other]
            pull += (below + part * (above - below)) * change
        shift = pull / (stiffness + 1 / prior.step_sd**2)
        new.step_size[step] += shift
        new.effect[cell] += part * shift
        for other in range(cell + 1, len(now.gap)):
            new.effect[other] += shift
        if step >= prior.fixed_steps:
            _place(target, new, step, cell, part)
            log_ratio += np.log(
                _share_per_part(part, new.step_size[step])
                / _share_per_part(part, now.step_size[step])
            )
    return log_ratio


@helper
def lift_step(target: Target, now: Values, new: Values, step: int, uniform: float) -> float:
    """Remove a step. Return the log density with which `drop_step` would leave it as it was."""
    cell, part = -1, uniform
    if now.step_size[step] != 0:
        cell = cell_at(target, now.step_place[step])
        part, new.step_size[step] = _part_of(target, now, step, cell), 0.0
        update_effect(target.cells, new)
        update_force(target.noise, new)
    total = _weigh_places(target, new, part)
    return _log_proposed(target, new, cell, part, now.step_size[step]) - np.log(total)


@uncounted
def drop_step(target: Target, new: Values, step: int, rng: np.random.Generator) -> float:
    """Draw whether a step is present, where, and its size. Return the log density of that draw."""
    update_effect(target.cells, new)
    update_force(target.noise, new)
    part = rng.random()
    total = _weigh_places(target, new, part)
    cell, chosen = len(new.gap) - 1, total * rng.random()
    while cell >= 0 and chosen >= new.effect[cell]:
        cell -= 1
    if cell >= 0:
        size = _size(target, new, cell, part, _force_below(new, cell), _scale(new))
        new.step_size[step] = size.centre + size.sd * rng.standard_normal()
        _place(target, new, step, cell, part)
    log_density = _log_proposed(target, new, cell, part, new.step_size[step]) - np.log(total)
    update_effect(target.cells, new)
    if cell >= 0:
        update_force(target.noise, new)
    return log_density


@helper
def _weigh_places(target: Target, new: Values, part: float) -> float:
    """The total weight, with 1 for no step. The sums from the base up are left in `effect`."""
    total, below, scale = 0.0, 0.0, _scale(new)
    for cell in range(len(new.gap) - 1, -1, -1):
        total += _size(target, new, cell, part, below, scale).weight
        new.effect[cell] = total
        below += new.force[cell]
    return total + 1


@helper
def _log_proposed(target: Target, new: Values, cell: int, part: float, value: float) -> float:
    """The density of a step times the total weight, with that of its place against an even one."""
    if cell < 0:
        return 0.0
    size = _size(target, new, cell, part, _force_below(new, cell), _scale(new))
    even = target.cells.share[cell] * _share_per_part(part, value)
    return np.log(size.weight / even) + log_normal(value, size.centre, size.sd)


@helper
def _size(
    target: Target, new: Values, cell: int, part: float, force_below: float, scale: float
) -> _Size:
    prior = target.hyperprior
    stiffness = _stiffness(target, int(new.hyper[EXPONENT]), cell, part)
    variance = 1 / (scale * stiffness + 1 / prior.step_sd**2)
    pull, sd = scale * (force_below + part * new.force[cell]), np.sqrt(variance)
    odds = np.exp(min(prior.step_log_odds + variance * pull**2 / 2, _LARGEST_LOG_WEIGHT))
    share = target.cells.share[cell] * (target.cells.gap_log_odds[cell] > -np.inf)
    return _Size(variance * pull, sd, odds * share * sd / prior.step_sd)


@helper
def _scale(values: Values) -> float:
    return np.exp(-2 * values.hyper[LOG_AMPLITUDE])


@helper
def _force_below(values: Values, cell: int) -> float:
    total = 0.0
    for other in range(cell + 1, len(values.force)):
        total += values.force[other]
    return total


@helper
def _stiffness(target: Target, exponent: int, cell: int, part: float) -> float:
    """The noise's quadratic form for a step of unit size."""
    above, below = target.step_misfit[exponent, cell], target.step_misfit[exponent, cell + 1]
    return below + part * (
        above - below - (1 - part) * target.noise.precision[exponent, cell, cell]
    )


@helper
def _part_of(target: Target, values: Values, step: int, cell: int) -> float:
    top, base = target.cells.edges[cell], target.cells.edges[cell + 1]
    size = values.step_size[step]
    return np.log1p((base - values.step_place[step]) / (base - top) * np.expm1(size)) / size


@helper
def _place(target: Target, values: Values, step: int, cell: int, part: float) -> None:
    top, base = target.cells.edges[cell], target.cells.edges[cell + 1]
    size = values.step_size[step]
    values.step_place[step] = base - (base - top) * np.expm1(part * size) / np.expm1(size)


@helper
def _share_per_part(part: float, size: float) -> float:
    """The derivative of the share of its cell that lies below a step."""
    return size * np.exp(part * size) / np.expm1(size)
