"""Sampler for the default model: the ages at the dated levels, and what shapes the rate."""

import numpy as np

from agedepth.inference.compiling import helper, kernel, uncounted
from agedepth.inference.links import record, refresh, settle, weigh
from agedepth.inference.log_rates import moves as proposals
from agedepth.inference.log_rates.ends import reach_end
from agedepth.inference.log_rates.jumps import propose_jump, with_steps
from agedepth.inference.log_rates.ridges import propose_link, rests
from agedepth.inference.log_rates.state import (
    EXPONENT,
    LEVEL_SD,
    LOG_AMPLITUDE,
    MISFIT,
    REGIME,
    Jumps,
    Target,
    Values,
    cell_term,
    copy,
    level_of,
    shared_terms,
    update_dates,
    update_effect,
    update_force,
)
from agedepth.inference.log_rates.steps import drop_step, lift_step
from agedepth.inference.moves import Places, aim, draw_step, next_step, propose, room, workload_of
from agedepth.inference.schedule import Sweeps, Workload
from agedepth.units import Floats, Ints

_GAP, _MODE, _DETAIL, _AMPLITUDE, _SLOPE, _TOGGLE, _NUDGE, _TRADE, _ERRORS, _END, _JUMP = range(11)
_REDRAW = 11
_BROAD_MODES = 2
_RATE_KEEPING = 3
_GAP_REACH = 5
_AIMED_SHARE = 0.2
WATCHED_PARAMETERS = 2


def plan_other_moves(deposits: Ints, modes: int, jumps: int, measured: bool) -> Ints:
    """The moves beside the tents, each as its kind and what it acts on.

    Rates that are `measured` cell by cell refuse most changes, so more is tried that keeps them.
    """
    broad = min(modes, _BROAD_MODES)
    return np.array(
        [
            *((_GAP, cell) for cell in deposits),
            *((_JUMP, jump) for jump in range(jumps)),
            *((_MODE, mode) for mode in range(broad)),
            *((_AMPLITUDE, kept) for kept in sorted({0, broad, modes // 2, modes})),
            (_DETAIL, 0),
            *((_SLOPE, kept) for kept in sorted({broad, modes})),
            *((kind, dates_move) for kind in (_TOGGLE, _NUDGE) for dates_move in (0, 1)),
            *[(_TRADE, 0)] * 2,
            *[(_REDRAW, 0), (_SLOPE, modes)] * _RATE_KEEPING * measured,
            *[(_ERRORS, 0)] * 4,
            *((_END, cell) for cell in deposits[[0, -1]]),
        ],
        dtype=np.int64,
    )


def redrawn_moves(others: Ints, jumps: Jumps) -> np.ndarray:
    """Which of the other moves draw a step anew."""
    kind, subject = others.T
    return (kind == _REDRAW) | ((kind == _JUMP) & np.isin(subject, with_steps(jumps)))


def workload(target: Target, probes: Places) -> Workload:
    """The moves, for rows of the ages at the probes and then the watched parameters."""
    cells, ages = len(target.cells.share), len(probes.cell)
    tents = workload_of(target.moves, target.first_date, probes)
    kind, subject = target.others.T
    top, base = subject.copy(), subject + 1
    top[kind == _JUMP], base[kind == _JUMP] = target.pinned[target.jumps.about[:, 1:3]].T
    begin = np.searchsorted(probes.cell, top).clip(max=ages - 1)
    end = np.maximum(np.searchsorted(probes.cell, base), begin + 1)
    whole = 2 + (cells + len(target.dated.cell)) / 12 + cells**2 / 400
    local = np.isin(kind, [_GAP, _JUMP, _END])
    cheap = np.isin(kind, [_GAP, _JUMP, _TRADE, _ERRORS])
    return Workload(
        np.append(tents.begin, np.where(local, begin, ages)),
        np.append(tents.end, np.where(local, end, ages + WATCHED_PARAMETERS)),
        np.append(1.5 * tents.cost, np.where(cheap, 1.5, whole)),
    )


@kernel
def advance(
    target: Target,
    now: Values,
    new: Values,
    steps: Floats,
    rng: np.random.Generator,
    sweeps: Sweeps,
    out: Floats,
) -> None:
    """Carry out the sweeps. `new` is scratch space, and `steps` has an entry a move.

    The moves are the tents, the others, and those of the links, whose unknowns end a row of `out`.
    """
    _advance(target, now, new, steps, rng, sweeps, out)


@uncounted
def _advance(
    target: Target,
    now: Values,
    new: Values,
    steps: Floats,
    rng: np.random.Generator,
    sweeps: Sweeps,
    out: Floats,
) -> None:
    update_effect(target.cells, now)
    update_force(target.noise, now)
    update_dates(target, now, now, 0, len(now.log_likelihood))
    copy(now.whole, new.whole, 0, len(now.whole))
    refresh(target.links, now.ages, int(now.hyper[REGIME]))
    tents, cells = len(target.moves.nodes), len(now.gap)
    unlinked = tents + len(target.others)
    for sweep in range(len(sweeps.row)):
        for turn in range(sweeps.length[sweep]):
            move, tuning = sweeps.order[turn], sweeps.gain[sweep]
            if move >= unlinked and rests(target.links, now, move - unlinked, rng):
                continue
            size, leap = draw_step(steps[move], rng.random())
            threshold = -rng.standard_exponential()
            whole, refit, top, base = False, True, 0, cells
            redrawn, reshaped, step, log_lifted = target.redrawn[move], False, 0, 0.0
            if redrawn:
                step = _free_step(target, now, rng.random())
                log_lifted, leap = lift_step(target, now, new, step, rng.random()), True
            if move >= unlinked:
                log_ratio, top, base, reshaped = propose_link(
                    target.links, target, now, new, move - unlinked, size, redrawn, rng
                )
            elif move < tents:
                above, below = target.moves.nodes[move, 0], target.moves.nodes[move, 3]
                shift = size * (room(target.moves, move, now.ages) or target.age_scale)
                log_ratio = 0.0
                if target.moves.aims[move, 1] > 0 and rng.random() < _AIMED_SHARE:
                    leap = True
                    shift, log_ratio = aim(target.moves, move, now.ages, rng.random())
                log_ratio += propose(target.moves, move, shift, now.ages, new.ages)
                top, base = max(above, 0), min(below, cells)
                if log_ratio > -np.inf:
                    log_ratio += proposals.follow_ages(now, new, top, base)
            else:
                kind, subject = target.others[move - tents, 0], target.others[move - tents, 1]
                choice, uniform, normal = rng.random(), rng.random(), rng.standard_normal()
                if kind == _JUMP:
                    log_ratio, top, base = propose_jump(
                        target, now, new, subject, choice, uniform, normal
                    )
                    leap = True
                elif kind == _GAP:
                    log_ratio, top, base = _propose_gap(
                        target, now, new, subject, choice, uniform, normal
                    )
                    leap = True
                elif kind == _REDRAW:
                    log_ratio, refit = 0.0, False
                else:
                    log_ratio, refit = _propose_whole(
                        target, now, new, kind, subject, size, choice, uniform, normal
                    )
                    whole = True
                    if kind == _NUDGE and log_ratio == -np.inf:
                        tuning = 0.0
            if log_ratio > -np.inf and redrawn:
                log_ratio += log_lifted - drop_step(target, new, step, rng)
            if log_ratio > -np.inf and (redrawn or reshaped):
                for cell in range(cells):
                    log_ratio += cell_term(target.cells, target.hyperprior, new, cell)
                    log_ratio -= cell_term(target.cells, target.hyperprior, now, cell)
            if whole or redrawn or reshaped:
                accepted = _judge_whole(target, now, new, log_ratio, refit, threshold)
            else:
                accepted = _judge_part(target, now, new, top, base, log_ratio, threshold)
            if not leap:
                steps[move] = next_step(steps[move], accepted, tuning)
        if sweeps.row[sweep] >= 0:
            for index in range(record(target.links, out, sweeps.row[sweep], out.shape[1])):
                out[sweeps.row[sweep], index] = now.whole[index]


@helper
def _free_step(target: Target, now: Values, uniform: float) -> int:
    fixed = target.hyperprior.fixed_steps
    return fixed + int(uniform * (len(now.step_size) - fixed))


@helper
def _propose_gap(
    target: Target,
    now: Values,
    new: Values,
    cell: int,
    choice: float,
    uniform: float,
    normal: float,
) -> tuple[float, int, int]:
    cells, side = len(now.gap), target.near_end[cell]
    if 0.2 < choice < 0.65:
        above, below = divmod(int(uniform * _GAP_REACH**2), _GAP_REACH)
        top, base = max(cell - above, 0), min(cell + below + 1, cells)
        return proposals.squeeze_in_gap(target, now, new, cell, top, base, normal), top, base
    if choice <= 0.2 and cell + 1 < cells:
        return proposals.pass_gap_on(target, now, new, cell), cell, cell + 2
    if choice > 0.8 and side:
        log_ratio = proposals.insert_gap(target, now, new, cell, normal)
        return log_ratio, cell if side > 0 else 0, cells if side > 0 else cell + 1
    return proposals.split_off_gap(target, now, new, cell, uniform, normal), cell, cell + 1


@helper
def _propose_whole(
    target: Target,
    now: Values,
    new: Values,
    kind: int,
    subject: int,
    size: float,
    choice: float,
    uniform: float,
    normal: float,
) -> tuple[float, bool]:
    """Return the log Hastings factor, and whether the dates' fit changes."""
    prior, log_ratio, dates_move = target.hyperprior, 0.0, True
    if kind == _ERRORS:
        new.hyper[REGIME] = int(choice * len(prior.regime))
        return 0.0, True
    step = _free_step(target, now, choice)
    if kind == _END:
        side = 1 if target.cells.edges[subject] > target.cells.edges[0] else -1
        return reach_end(target, now, new, side, step, uniform, normal), True
    if kind == _TRADE:
        log_ratio = proposals.toggle_step(target, new, step, uniform, normal)
        if log_ratio > -np.inf:
            log_ratio += proposals.trade_for_gap(target, now, new, step, normal)
        if log_ratio > -np.inf:
            update_force(target.noise, new)
        return log_ratio, False
    if kind == _MODE:
        log_sd = now.hyper[LOG_AMPLITUDE] + target.noise.log_sd[int(now.hyper[EXPONENT]), subject]
        proposals.add_mode(target, new, subject, 4 * size * np.exp(log_sd))
    elif kind == _DETAIL:
        log_ratio, dates_move = proposals.rescale_detail(target, now, new, 3 * size), False
    elif kind in (_AMPLITUDE, _SLOPE):
        steeper = 0 if kind == _AMPLITUDE else int(np.sign(size)) * (1 + int(2 * choice))
        growth = 0.0 if steeper else 3 * size
        log_ratio = proposals.rescale_noise(target, now, new, subject, growth, steeper)
        dates_move = subject < len(target.noise.analysis)
    else:
        if kind == _TOGGLE:
            log_ratio = proposals.toggle_step(target, new, step, uniform, normal)
        else:
            log_ratio = proposals.nudge_step(target, new, choice, size, uniform)
        dates_move = subject == 1
        if log_ratio > -np.inf:
            proposals.follow_steps(target, now, new)
    if log_ratio > -np.inf:
        if dates_move:
            proposals.follow_rates(target, now, new)
        else:
            proposals.keep_dated_ages(target, now, new)
        update_force(target.noise, new)
    return log_ratio, dates_move


@helper
def _judge_whole(
    target: Target, now: Values, new: Values, log_ratio: float, refit: bool, threshold: float
) -> bool:
    """Accept or refuse any move. `log_ratio` holds the change in the prior of gaps and hiatuses."""
    accepted = False
    if log_ratio > -np.inf and new.ages[0] >= target.hyperprior.youngest:
        log_ratio += shared_terms(target, new) - shared_terms(target, now)
        if refit:
            log_ratio += update_dates(target, now, new, 0, len(now.log_likelihood))
            log_ratio += weigh(target.links, new.ages, int(new.hyper[REGIME]), 0, len(now.gap))
        accepted = log_ratio > threshold
    if refit:
        settle(target.links, accepted, 0, len(now.gap))
    if accepted:
        copy(new.whole, now.whole, 0, len(now.whole))
    else:
        copy(now.whole, new.whole, 0, len(now.whole))
    return accepted


@helper
def _judge_part(
    target: Target,
    now: Values,
    new: Values,
    top: int,
    base: int,
    log_ratio: float,
    threshold: float,
) -> bool:
    """Accept or refuse a move that changes only the cells from `top` to `base`."""
    cells, prior = target.cells, target.hyperprior
    exponent, precision = np.uint64(now.hyper[EXPONENT]), target.noise.precision
    first_date, end_date = target.first_date[top], target.first_date[base]
    window = range(np.uint64(top), np.uint64(base))
    accepted, misfit, level = False, 0.0, 0.0
    if log_ratio > -np.inf and new.ages[0] >= prior.youngest:
        for row in window:
            change = 2 * now.force[row]
            for cell in window:
                change += precision[exponent, row, cell] * (new.log_rate[cell] - now.log_rate[cell])
            misfit += change * (new.log_rate[row] - now.log_rate[row])
            level += cells.share[row] * (new.log_rate[row] - now.log_rate[row])
            log_ratio += cell_term(cells, prior, new, row) - cell_term(cells, prior, now, row)
        log_ratio -= 0.5 * misfit * np.exp(-2 * now.hyper[LOG_AMPLITUDE])
        log_ratio -= level * (level / 2 + level_of(cells, now) - prior.level) / LEVEL_SD**2
        log_ratio += update_dates(target, now, new, first_date, end_date)
        log_ratio += weigh(target.links, new.ages, int(now.hyper[REGIME]), top, base)
        accepted = log_ratio > threshold
    settle(target.links, accepted, top, base)
    if accepted:
        for row in window:
            change = new.log_rate[row] - now.log_rate[row]
            for cell in range(len(now.force)):
                now.force[cell] += precision[exponent, row, cell] * change
        copy(now.force, new.force, 0, len(now.force))
        now.hyper[MISFIT] += misfit
        new.hyper[MISFIT] = now.hyper[MISFIT]
        _copy_part(new, now, top, base, first_date, end_date)
    else:
        _copy_part(now, new, top, base, first_date, end_date)
    return accepted


@helper
def _copy_part(
    source: Values, goal: Values, top: int, base: int, first_date: int, end_date: int
) -> None:
    goal.ages[base] = source.ages[base]
    for cell in range(np.uint64(top), np.uint64(base)):
        goal.ages[cell] = source.ages[cell]
        goal.log_rate[cell] = source.log_rate[cell]
        goal.gap[cell] = source.gap[cell]
    copy(source.log_likelihood, goal.log_likelihood, first_date, end_date)
