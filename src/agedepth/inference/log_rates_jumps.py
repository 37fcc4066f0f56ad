"""Jumps between rival readings of the dates inside a core, which small steps seldom cross.

They are planned only where the dates allow such readings, so an orderly core pays nothing.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from agedepth.inference.compiling import helper
from agedepth.inference.log_rates_moves import follow_ages, squeeze_deposits
from agedepth.inference.log_rates_state import Jumps, Target, Values, log_normal
from agedepth.inference.moves import Places, age_at, stretch
from agedepth.units import Floats, Ints

_RIVALS, _LANDING, _HOP = range(3)
_REVERSED = 2.5  # errors by which two dates must be out of order to be rivals
_NEARBY = 3  # dates, within which a rival is sought; and pinned nodes, over which a flank may reach
_KINK = 3.0  # the ratio of slopes at which a date may lie beside a gap, or be wrong
_WIDER = 1.5  # than the date's own error


def plan_jumps(
    dated: Places, levels: Floats, centre: Floats, spread: Floats, pinned: Ints
) -> Jumps:
    """The jumps for dates with these depths, rough ages and errors."""
    position = dated.cell + dated.fraction
    first = np.searchsorted(pinned, position, "right") - 1
    last = np.searchsorted(pinned, position, "left")
    inner = (first == last) & (first > 0) & (first < len(pinned) - 1)
    rows = [
        *((_RIVALS, first[a], last[b], a, b) for a, b in _rivals(position, centre, spread)),
        *(
            (_LANDING, first[date] - 1, first[date] + 1, date, date)
            for date in np.flatnonzero(inner & _kinked(levels, centre, spread))
        ),
        *(
            (_HOP, index, index + 1, 0, 0)
            for index, (top, base) in enumerate(pairwise(pinned))
            if base - top > 1
        ),
    ]
    return Jumps(np.array(rows, dtype=np.int64).reshape(-1, 5), dated, centre, spread)


def _rivals(position: Floats, centre: Floats, spread: Floats) -> Iterator[tuple[int, int]]:
    """Each date with the nearest one, above and below, that no curve can meet as well."""

    def conflict(upper: int, lower: int) -> bool:
        if upper < 0 or lower >= len(centre):
            return False
        excess = (centre[upper] - centre[lower]) / np.hypot(spread[upper], spread[lower])
        return (abs(excess) if position[upper] == position[lower] else excess) > _REVERSED

    pairs = set()
    for date in range(len(centre)):
        for side in (-1, 1):
            near = (sorted((date, date + side * apart)) for apart in range(1, _NEARBY + 1))
            pairs.update([(a, b) for a, b in near if conflict(a, b)][:1])
    yield from sorted(pairs)


def _kinked(levels: Floats, centre: Floats, spread: Floats) -> np.ndarray:
    """Whether time passes clearly faster on one side of each date than on the other."""
    time, error = np.diff(centre), np.hypot(spread[:-1], spread[1:])
    with np.errstate(divide="ignore", invalid="ignore"):
        least, most = (np.maximum(time + side * error, 0) / np.diff(levels) for side in (-1, 1))
    return np.pad((least[:-1] > _KINK * most[1:]) | (least[1:] > _KINK * most[:-1]), 1)


@helper
def propose_jump(
    target: Target, now: Values, new: Values, jump: int, uniform: float, normal: float
) -> tuple[float, int, int]:
    """Return the log Hastings factor, and the cells that change."""
    about = target.jumps.about
    if about[jump, 0] == _RIVALS:
        return _change_sides(target, now, new, jump, uniform)
    top, base = target.pinned[about[jump, 1]], target.pinned[about[jump, 2]]
    cell = top + int(uniform * (base - top))
    if about[jump, 0] == _LANDING:
        return _land(target, now, new, about[jump, 3], cell, top, base, normal), top, base
    return _hop(target, now, new, cell, top, base), top, base


@helper
def _change_sides(
    target: Target, now: Values, new: Values, jump: int, uniform: float
) -> tuple[float, int, int]:
    """Mirror the curve between two rival dates, so that it leaves one and meets the other."""
    jumps, pinned = target.jumps, target.pinned
    shift = 0.0
    for column in (3, 4):
        date = jumps.about[jump, column]
        shift += jumps.centre[date] - age_at(jumps.dated, date, now.ages)
    first, last = pinned[jumps.about[jump, 1]], pinned[jumps.about[jump, 2]]
    up, down = divmod(int(uniform * _NEARBY**2), _NEARBY)
    above, below = jumps.about[jump, 1] - 1 - up, jumps.about[jump, 2] + 1 + down
    top, base = pinned[max(above, 0)], pinned[min(below, len(pinned) - 1)]
    # A flank that would pass an end is carried along whole.
    first, last = first if above >= 0 else top, last if below < len(pinned) else base
    for node in range(first, last + 1):
        new.ages[node] += shift
    log_ratio = stretch(top, first, min(top + 1, first), first, now.ages, new.ages, 0.0)
    log_ratio += stretch(base, last, min(last + 1, base), base, now.ages, new.ages, 0.0)
    if log_ratio > -np.inf:
        log_ratio += follow_ages(now, new, top, base)
    return log_ratio, top, base


@helper
def _land(
    target: Target,
    now: Values,
    new: Values,
    date: int,
    cell: int,
    top: int,
    base: int,
    normal: float,
) -> float:
    """Open a gap of the size that brings the curve onto a date beside it, or close one."""
    jumps = target.jumps
    node = jumps.dated.cell[date] + int(jumps.dated.fraction[date])
    centre, sd, opened = jumps.centre[date], _WIDER * jumps.spread[date], now.gap[cell] == 0
    deposit = across = 0.0  # the latter lies on the other side of the date from the gap
    for other in range(top, base):
        if target.cells.share[other] > 0:
            own = now.ages[other + 1] - now.ages[other] - now.gap[other]
            deposit += own
            across += own * ((other < node) != (cell < node))
    wanted = (centre + sd * normal - now.ages[node]) * (1 if cell < node else -1)
    if target.cells.share[cell] == 0 or not across > 0 or (opened and not wanted > 0):
        return -np.inf
    new.gap[cell] = wanted * deposit / across if opened else 0.0
    log_ratio = squeeze_deposits(target, now, new, cell, top, base)
    if log_ratio == -np.inf:
        return log_ratio
    log_moved = np.log(abs(new.ages[node] - now.ages[node]))
    if opened:
        return log_ratio - log_moved - log_normal(new.ages[node], centre, sd)
    return log_ratio + log_moved + log_normal(now.ages[node], centre, sd)


@helper
def _hop(target: Target, now: Values, new: Values, cell: int, top: int, base: int) -> float:
    """Take the one gap of an undated stretch to another of its cells."""
    count, held = 0, top
    for other in range(top, base):
        if now.gap[other] > 0:
            count, held = count + 1, other
    if count != 1 or held == cell or target.cells.share[cell] == 0:
        return -np.inf
    new.gap[cell], new.gap[held] = now.gap[held], 0.0
    for node in range(min(cell, held) + 1, max(cell, held) + 1):
        new.ages[node] += now.gap[held] if cell < held else -now.gap[held]
    return 0.0
