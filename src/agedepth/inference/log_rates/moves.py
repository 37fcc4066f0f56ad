"""Proposals for the default model. Each changes `new` and returns its log Hastings factor."""

import numpy as np

from agedepth.inference.compiling import helper
from agedepth.inference.log_rates.state import (
    EXPONENT,
    LOG_AMPLITUDE,
    Hyperprior,
    Target,
    Values,
    cell_term,
    log_normal,
    update_effect,
    update_force,
)

_LOG_HALF = float(np.log(0.5))


@helper
def follow_ages(now: Values, new: Values, top: int, base: int) -> float:
    """Scale each cell's deposit and gap alike to its new duration."""
    log_jacobian, ratio, shift = 0.0, 1.0, 0.0
    for cell in range(np.uint64(top), np.uint64(base)):
        after = cell + np.uint64(1)
        was, becomes = now.ages[after] - now.ages[cell], new.ages[after] - new.ages[cell]
        if abs(becomes - ratio * was) > 1e-10 * was:  # The cells of a flank share one logarithm.
            ratio = becomes / was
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
    # The rate is judged by the state that has the gap, in case their steps differ.
    centre = (
        now.log_rate[cell] - (now.force[cell] if now.gap[cell] else new.force[cell]) / precision
    )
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
    log_ratio = toggle_gap(target.hyperprior, now, new, cell, normal)
    side = target.near_end[cell]
    for node in range(cell + 1 if side > 0 else 0, len(now.ages) if side > 0 else cell + 1):
        new.ages[node] += side * (new.gap[cell] - now.gap[cell])
    return log_ratio


@helper
def squeeze_in_gap(
    target: Target, now: Values, new: Values, cell: int, top: int, base: int, normal: float
) -> float:
    """Open or close a gap, with the time taken from or given to the deposits around it."""
    log_ratio = toggle_gap(target.hyperprior, now, new, cell, normal)
    return log_ratio + squeeze_deposits(target, now, new, cell, top, base)


@helper
def squeeze_deposits(
    target: Target, now: Values, new: Values, cell: int, top: int, base: int
) -> float:
    """After a change to a cell's gap, scale the deposits around it to keep their ends' ages."""
    share, deposit = target.cells.share, 0.0
    for other in range(top, base):
        deposit += (now.ages[other + 1] - now.ages[other] - now.gap[other]) * (share[other] > 0)
    factor = 1 - (new.gap[cell] - now.gap[cell]) / deposit
    if not factor > 0:
        return -np.inf
    shift = np.log(factor)
    for other in range(top, base):
        duration = now.ages[other + 1] - now.ages[other] - now.gap[other]
        if share[other] > 0:
            new.log_rate[other] += shift
            duration *= factor
        if other + 1 < base:
            new.ages[other + 1] = new.ages[other] + duration + new.gap[other]
    return -shift


@helper
def toggle_gap(prior: Hyperprior, now: Values, new: Values, cell: int, normal: float) -> float:
    if now.gap[cell] > 0:
        new.gap[cell] = 0.0
        return log_normal(np.log(now.gap[cell]), prior.gap, prior.gap_sd)
    new.gap[cell] = np.exp(prior.gap + prior.gap_sd * normal)
    return -log_normal(prior.gap + prior.gap_sd * normal, prior.gap, prior.gap_sd)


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
    return _allowed(target, new.step_place[step]) - log_normal(
        new.step_size[step], 0.0, prior.step_sd
    )


@helper
def _allowed(target: Target, place: float) -> float:
    """0 where an undeclared step may lie, which is where a gap may; else -inf."""
    cell = cell_at(target, place)
    return 0.0 if cell >= 0 and target.cells.gap_log_odds[cell] > -np.inf else -np.inf


@helper
def cell_at(target: Target, place: float) -> int:
    edges = target.cells.edges
    for cell in range(len(edges) - 1):
        if edges[cell] < place <= edges[cell + 1]:
            return cell
    return -1


@helper
def trade_for_gap(target: Target, now: Values, new: Values, step: int, normal: float) -> float:
    """After a step was put in or removed, close or open a gap in its cell: either explains it."""
    cell, cells, prior = cell_at(target, new.step_place[step]), target.cells, target.hyperprior
    if (now.gap[cell] > 0) != (new.step_size[step] != 0):
        return -np.inf
    update_effect(cells, new)
    update_force(target.noise, new)
    log_ratio = split_off_gap(target, now, new, cell, 0.0, normal)
    if log_ratio == -np.inf:
        return log_ratio
    log_ratio += _LOG_HALF if now.gap[cell] else -_LOG_HALF  # Here a gap is always closed.
    return log_ratio + cell_term(cells, prior, new, cell) - cell_term(cells, prior, now, cell)


@helper
def nudge_step(target: Target, new: Values, choice: float, size: float, uniform: float) -> float:
    """Move or resize one of the steps that are present."""
    present = 0
    for step in range(len(new.step_size)):
        present += new.step_size[step] != 0
    if not present:
        return -np.inf
    step, passed = -1, int(choice * present)
    while passed >= 0:
        step += 1
        passed -= new.step_size[step] != 0
    if step < target.hyperprior.fixed_steps or uniform < 0.5:
        new.step_size[step] += 3 * size
        return 0.0
    new.step_place[step] += size / 4
    return _allowed(target, new.step_place[step])


@helper
def rescale_detail(target: Target, now: Values, new: Values, growth: float) -> float:
    """Change the amplitude and scale the noise with it, ahead of `keep_dated_ages`."""
    new.hyper[LOG_AMPLITUDE] += growth
    factor, held = np.expm1(growth), len(target.pinned) - 1
    for cell in range(len(new.log_rate)):
        if target.cells.share[cell] > 0:
            new.log_rate[cell] += factor * (now.log_rate[cell] - now.effect[cell])
    return (len(new.log_rate) - held) * growth


@helper
def follow_steps(target: Target, now: Values, new: Values) -> None:
    """After a change to the steps, change the rates so as to keep the noise."""
    update_effect(target.cells, new)
    for cell in range(len(new.log_rate)):
        if target.cells.share[cell] > 0:
            new.log_rate[cell] += new.effect[cell] - now.effect[cell]


@helper
def keep_dated_ages(target: Target, now: Values, new: Values) -> None:
    """Shift the rates between each two pinned nodes, so that the time between them stays."""
    for index in range(len(target.pinned) - 1):
        top, base = target.pinned[index], target.pinned[index + 1]
        if base == top + 1:
            new.log_rate[top] = now.log_rate[top]
            continue
        deposit, wanted = 0.0, now.ages[base] - now.ages[top]
        for cell in range(top, base):
            new.ages[cell + 1] = target.cells.thickness[cell] * np.exp(new.log_rate[cell])
            deposit += new.ages[cell + 1]
            wanted -= now.gap[cell]
        shift = np.log(wanted / deposit)
        for cell in range(top, base):
            new.log_rate[cell] += shift
            duration = wanted / deposit * new.ages[cell + 1] + now.gap[cell]
            new.ages[cell + 1] = new.ages[cell] + duration
        new.ages[base] = now.ages[base]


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
