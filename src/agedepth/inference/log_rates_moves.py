"""Proposals for the default model. Each changes `new` and returns its log Hastings factor."""

import numpy as np

from agedepth.inference.compiling import helper
from agedepth.inference.log_rates_state import (
    EXPONENT,
    LOG_AMPLITUDE,
    Target,
    Values,
    log_normal,
    update_effect,
)

_LOG_HALF = float(np.log(0.5))


@helper
def follow_ages(now: Values, new: Values, top: int, base: int) -> float:
    """Scale each cell's deposit and gap alike to its new duration."""
    log_jacobian = 0.0
    for cell in range(top, base):
        ratio = (new.ages[cell + 1] - new.ages[cell]) / (now.ages[cell + 1] - now.ages[cell])
        if not 0 < ratio < np.inf:
            return -np.inf
        shift = np.log(ratio)
        new.log_rate[cell] += shift
        new.gap[cell] *= ratio
        log_jacobian -= shift
    return log_jacobian


@helper
def split_off_gap(
    target: Target, now: Values, new: Values, cell: int, uniform: float, normal: float
) -> float:
    """Keep a cell's duration, and open, close or resize a gap in it at a rate that suits."""
    precision = target.noise.precision[int(now.hyper[EXPONENT]), cell, cell]
    centre = now.log_rate[cell] - now.force[cell] / precision
    sd = np.exp(now.hyper[LOG_AMPLITUDE]) / np.sqrt(precision)
    duration, thickness = now.ages[cell + 1] - now.ages[cell], target.cells.thickness[cell]
    if now.gap[cell] > 0 and uniform < 0.5:
        new.log_rate[cell], new.gap[cell] = np.log(duration / thickness), 0.0
    else:
        new.log_rate[cell] = centre + sd * normal
        new.gap[cell] = duration - thickness * np.exp(new.log_rate[cell])
        if not new.gap[cell] > 0:
            return -np.inf
    return _weight(new, cell, duration, centre, sd) - _weight(now, cell, duration, centre, sd)


@helper
def _weight(values: Values, cell: int, duration: float, centre: float, sd: float) -> float:
    if values.gap[cell] == 0:
        return -np.log(duration)
    return _LOG_HALF - np.log(values.gap[cell]) - log_normal(values.log_rate[cell], centre, sd)


@helper
def pass_gap_on(target: Target, now: Values, new: Values, cell: int) -> float:
    """Swap the gaps of a cell and the next."""
    if now.gap[cell] == now.gap[cell + 1] or target.cells.share[cell + 1] == 0:
        return -np.inf
    new.gap[cell], new.gap[cell + 1] = now.gap[cell + 1], now.gap[cell]
    new.ages[cell + 1] += new.gap[cell] - now.gap[cell]
    return 0.0


@helper
def insert_gap(target: Target, now: Values, new: Values, cell: int, normal: float) -> float:
    """Open or close a gap and shift the near end with it: is the last date wrong, or cut off?"""
    prior = target.hyperprior
    closing = now.gap[cell] > 0
    gap = now.gap[cell] if closing else np.exp(prior.gap + prior.gap_sd * normal)
    new.gap[cell] = 0.0 if closing else gap
    side, sign = target.near_end[cell], -1.0 if closing else 1.0
    for node in range(cell + 1 if side > 0 else 0, len(now.ages) if side > 0 else cell + 1):
        new.ages[node] += side * sign * gap
    return -sign * log_normal(np.log(gap), prior.gap, prior.gap_sd)


@helper
def add_mode(target: Target, new: Values, mode: int, strength: float) -> None:
    for cell in range(len(new.log_rate)):
        new.log_rate[cell] += strength * target.noise.synthesis[mode, cell]


@helper
def rescale_noise(
    target: Target, now: Values, new: Values, kept: int, growth: float, steeper: int
) -> float:
    """Change the amplitude or the exponent, and scale all but the broadest modes to match.

    The dates fix the broad modes and the prior the fine ones, so only this keeps both content.
    """
    noise, exponent = target.noise, int(now.hyper[EXPONENT])
    modes = len(noise.analysis)
    if not 0 <= exponent + steeper < len(noise.log_norm):
        return -np.inf
    pivot = kept // 2
    growth += noise.log_sd[exponent, pivot] - noise.log_sd[exponent + steeper, pivot]
    new.hyper[LOG_AMPLITUDE] += growth
    new.hyper[EXPONENT] += steeper
    log_jacobian, factor = 0.0, np.expm1(growth)
    for mode in range(kept, modes):
        change = growth + noise.log_sd[exponent + steeper, mode] - noise.log_sd[exponent, mode]
        strength = 0.0
        for cell in range(len(now.log_rate)):
            strength += noise.analysis[mode, cell] * (now.log_rate[cell] - now.effect[cell])
        add_mode(target, new, mode, strength * (np.expm1(change) if steeper else factor))
        log_jacobian += change
    return log_jacobian


@helper
def toggle_step(target: Target, new: Values, step: int, uniform: float, normal: float) -> float:
    """Remove a step, or put one in from its prior."""
    prior, edges = target.hyperprior, target.cells.edges
    if new.step_size[step] != 0:
        log_density = log_normal(new.step_size[step], 0.0, prior.step_sd)
        new.step_size[step] = 0.0
        return log_density
    new.step_place[step] = edges[0] + uniform * (edges[-1] - edges[0])
    new.step_size[step] = prior.step_sd * normal
    return -log_normal(new.step_size[step], 0.0, prior.step_sd)


@helper
def nudge_step(target: Target, new: Values, step: int, size: float, uniform: float) -> float:
    """Move or resize a step."""
    if new.step_size[step] == 0:
        return -np.inf
    if step < target.hyperprior.fixed_steps or uniform < 0.5:
        new.step_size[step] += 3 * size
        return 0.0
    new.step_place[step] += size / 2
    edges = target.cells.edges
    return 0.0 if edges[0] < new.step_place[step] < edges[-1] else -np.inf


@helper
def follow_steps(target: Target, now: Values, new: Values, with_rates: bool) -> None:
    """After a change to the steps, keep either the noise or the rates as they were."""
    update_effect(target.cells, new)
    for cell in range(len(new.log_rate)):
        if with_rates and target.cells.share[cell] > 0:
            new.log_rate[cell] += new.effect[cell] - now.effect[cell]


@helper
def follow_rates(target: Target, now: Values, new: Values) -> None:
    """Rebuild the ages, with the level of the rates and the top set to keep the dates' trend."""
    cells = target.cells
    tilt = new_tilt = 0.0
    for cell in range(len(new.log_rate)):
        deposit = cells.thickness[cell] * np.exp(new.log_rate[cell])
        new.ages[cell + 1] = deposit
        tilt += target.tilt[cell] * (now.ages[cell + 1] - now.ages[cell] - now.gap[cell])
        new_tilt += target.tilt[cell] * deposit
    factor = tilt / new_tilt
    shift, top = np.log(factor), now.ages[0]
    for cell in range(len(new.log_rate)):
        if cells.share[cell] > 0:
            new.log_rate[cell] += shift
            new.ages[cell + 1] = factor * new.ages[cell + 1] + new.gap[cell]
        top -= target.pull[cell] * (new.ages[cell + 1] - now.ages[cell + 1] + now.ages[cell])
    new.ages[0] = top
    for cell in range(len(new.log_rate)):
        new.ages[cell + 1] += new.ages[cell]
