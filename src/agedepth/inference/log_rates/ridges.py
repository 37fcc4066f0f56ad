"""The moves of the links, as the default model makes them."""

import numpy as np

from agedepth.inference.compiling import uncounted
from agedepth.inference.links import OPENED, RIDGE, Links, propose_linked
from agedepth.inference.log_rates.moves import follow_ages, toggle_gap
from agedepth.inference.log_rates.state import (
    LOG_AMPLITUDE,
    MISFIT,
    Target,
    Values,
    update_effect,
    update_force,
)
from agedepth.inference.log_rates.steps import follow_with_steps

_CLOSING = 0.5  # the chance that a gap is closed, and not resized
_RESIZING = 0.5  # the sd of the change in its log


@uncounted
def rests(links: Links | None, now: Values, move: int, rng: np.random.Generator) -> bool:
    """Whether a move is passed over this time, as most that would open a gap are."""
    if links is None:
        return True
    cell = links.plan.about[move, OPENED]
    return cell >= 0 and now.gap[cell] == 0 and rng.random() > links.plan.opening[move]


@uncounted
def propose_link(
    links: Links | None,
    target: Target,
    now: Values,
    new: Values,
    move: int,
    size: float,
    redrawn: bool,
    rng: np.random.Generator,
) -> tuple[float, int, int, bool]:
    """Return the log Hastings factor, the cells that change, and whether the steps did too."""
    if links is None:
        return -np.inf, 0, 0, False
    plan, log_ratio, cell = links.plan, 0.0, links.plan.about[move, OPENED]
    if plan.leap[move] > 0:
        size = plan.leap[move] * rng.standard_normal()
    if cell >= 0:
        log_ratio = _change_gap(target, now, new, cell, plan.opening[move], rng)
        size = links.decay * (new.gap[cell] - now.gap[cell])
    log_linked, top, base = propose_linked(links, move, size, now.ages, new.ages)
    log_ratio += log_linked
    for begin, end in ((top, cell), (max(top, cell + 1), base)):  # A changed gap's deposit stays.
        if log_ratio > -np.inf and begin < end:
            log_ratio += follow_ages(now, new, begin, end)
    if not (log_ratio > -np.inf and plan.about[move, RIDGE]):
        return log_ratio, top, base, False
    log_ratio += follow_with_steps(target, now, new)
    if not redrawn:
        update_effect(target.cells, new)
        update_force(target.noise, new)
        new.hyper[LOG_AMPLITUDE] += np.log(new.hyper[MISFIT] / now.hyper[MISFIT]) / 2
    return log_ratio, top, base, True


@uncounted
def _change_gap(
    target: Target, now: Values, new: Values, cell: int, opening: float, rng: np.random.Generator
) -> float:
    prior, normal = target.hyperprior, rng.standard_normal()
    if now.gap[cell] > 0 and rng.random() > _CLOSING:
        new.gap[cell] *= np.exp(_RESIZING * normal)
        return 0.0
    odds = np.log(_CLOSING / opening)
    return toggle_gap(prior, now, new, cell, normal) + (odds if new.gap[cell] else -odds)
