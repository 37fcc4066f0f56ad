"""Jumps between the readings of an end date that lies far off the trend.

It may be an outlier, or lie beyond a gap or a change of rate. A gap or step drawn from its prior
almost never lands the curve on the date, so these proposals solve for the size that does.
"""

import numpy as np

from agedepth.inference.compiling import helper
from agedepth.inference.log_rates.state import (
    Target,
    Values,
    cell_term,
    log_normal,
    update_effect,
    update_force,
)
from agedepth.inference.tables import TABLE_SIGMAS

_WIDER = 1.5  # than the date's own error


@helper
def reach_end(
    target: Target, now: Values, new: Values, side: int, step: int, uniform: float, normal: float
) -> float:
    """Open or close a gap or step next to the top (-1) or basal (1) date, and move that end.

    Returns the log Hastings factor, with the change in the prior of the gaps.
    """
    dated, count = target.dated, len(target.dated.cell)
    if count < 2:
        return -np.inf
    date = other = count - 1 if side > 0 else 0
    end = inner = dated.cell[date] + int(dated.fraction[date] + 0.5)
    while inner == end and 0 <= other < count:
        inner = dated.cell[other] + int(dated.fraction[other] + 0.5)
        other -= side
    if inner == end:
        return -np.inf
    top, base = min(inner, end), max(inner, end)
    centre = target.tables.centre[date]
    sd = _WIDER / (TABLE_SIGMAS * target.tables.inverse_half_width[date])
    wanted = side * (centre + sd * normal - now.ages[end])
    if uniform < 0.5:
        cell = top + int(2 * uniform * (base - top))
        log_ratio, opened = _toggle_gap(target, now, new, cell, wanted)
    else:
        log_ratio, opened = _toggle_step(target, now, new, side, step, top, base, uniform, wanted)
    if log_ratio == -np.inf:
        return log_ratio
    _rebuild(target, new, side, inner)
    if opened:
        return log_ratio - log_normal(new.ages[end], centre, sd)
    return log_ratio + log_normal(now.ages[end], centre, sd)


@helper
def _toggle_gap(
    target: Target, now: Values, new: Values, cell: int, wanted: float
) -> tuple[float, bool]:
    cells, prior, opened = target.cells, target.hyperprior, now.gap[cell] == 0
    if cells.share[cell] == 0 or (opened and not wanted > 0):
        return -np.inf, opened
    new.gap[cell] = wanted if opened else 0.0
    log_ratio = -np.log(wanted) if opened else np.log(now.gap[cell])
    log_ratio += cell_term(cells, prior, new, cell) - cell_term(cells, prior, now, cell)
    return log_ratio, opened


@helper
def _toggle_step(
    target: Target,
    now: Values,
    new: Values,
    side: int,
    step: int,
    top: int,
    base: int,
    uniform: float,
    wanted: float,
) -> tuple[float, bool]:
    """All deposit between the step and the end grows by one factor, and the rest stays."""
    cells, edges, opened = target.cells, target.cells.edges, now.step_size[step] == 0
    length = edges[base] - edges[top]
    place = edges[top] + (2 * uniform - 1) * length if opened else now.step_place[step]
    growth, deposit, allowed = np.expm1(side * now.step_size[step]), 0.0, False
    for cell in range(top, base):
        beyond = _beyond(target, cell, place, side)
        own = cells.thickness[cell] * np.exp(now.log_rate[cell])
        deposit += beyond * own / (1 + beyond * growth)
        allowed |= edges[cell] < place <= edges[cell + 1] and cells.gap_log_odds[cell] > -np.inf
    if opened:
        growth = wanted / deposit
    if not (allowed and deposit > 0 and growth > -1):
        return -np.inf, opened
    sign = 1 if opened else -1
    new.step_place[step], new.step_size[step] = place, side * np.log1p(growth) if opened else 0.0
    for cell in range(len(new.log_rate)):
        new.log_rate[cell] += sign * np.log1p(_beyond(target, cell, place, side) * growth)
    update_effect(cells, new)
    update_force(target.noise, new)
    return -sign * np.log(deposit * (1 + growth) * (edges[-1] - edges[0]) / length), opened


@helper
def _beyond(target: Target, cell: int, place: float, side: int) -> float:
    """The share of a cell's deposit that lies on the end's side of a place."""
    if target.cells.share[cell] == 0:
        return 0.0
    top, base = target.cells.edges[cell], target.cells.edges[cell + 1]
    below = min(max((base - place) / (base - top), 0.0), 1.0)
    return below if side > 0 else 1 - below


@helper
def _rebuild(target: Target, new: Values, side: int, inner: int) -> None:
    """The ages from the node `inner` outwards."""
    for node in range(inner, len(new.gap) if side > 0 else 0, side):
        cell = node if side > 0 else node - 1
        time = target.cells.thickness[cell] * np.exp(new.log_rate[cell]) + new.gap[cell]
        new.ages[node + side] = new.ages[node] + side * time
