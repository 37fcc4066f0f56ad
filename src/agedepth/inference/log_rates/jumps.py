"""Jumps between rival readings of the dates inside a core, which small steps seldom cross.

They are planned only where the dates allow such readings, so an orderly core pays nothing.
"""

from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from agedepth.inference.compiling import helper
from agedepth.inference.log_rates.moves import follow_ages, squeeze_deposits
from agedepth.inference.log_rates.state import Jumps, Target, Values, log_normal
from agedepth.inference.moves import Places, age_at, stretch
from agedepth.inference.tables import Tables
from agedepth.units import Floats, Ints

_RIVALS, _LANDING, _HOP, _PEAK = range(4)
_REVERSED = 2.5  # errors by which two dates must be out of order to be rivals
_NEARBY = 3  # dates, within which a rival is sought; and pinned nodes, over which a flank may reach
_KINK = 3.0  # the ratio of slopes at which a date may lie beside a gap, or be wrong
_WIDER = 1.5  # than the date's own error
_PEAK_JUMPS = 4  # a sweep, for each post-bomb date
_ON_PEAKS = 0.6  # the share of them that is aimed at a peak


def plan_jumps(
    dated: Places,
    levels: Floats,
    centre: Floats,
    spread: Floats,
    pinned: Ints,
    tabled: Places,
    post_bomb: Ints,
    tables: Tables,
) -> Jumps:
    """The jumps for rough dates with these depths, ages and errors.

    The dates as measured lie at `tabled`, and `post_bomb` gives those with narrow peaks far apart.
    """
    position = dated.cell + dated.fraction
    first, last = _around(dated, pinned)
    ends = np.transpose(_around(tabled, pinned))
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
        *[(_PEAK, *ends[date], date, row) for row, date in enumerate(post_bomb)] * _PEAK_JUMPS,
    ]
    peaks = _distributions(tables.windows[post_bomb])
    return Jumps(np.array(rows, dtype=np.int64).reshape(-1, 5), dated, centre, spread, peaks)


def with_steps(jumps: Jumps) -> np.ndarray:
    """All but one of each date's jumps draw a step anew: its peaks may imply very unlike rates."""
    peak = np.flatnonzero(jumps.about[:, 0] == _PEAK)
    return peak[len(jumps.peaks) :]


def _around(dated: Places, pinned: Ints) -> tuple[Ints, Ints]:
    position = dated.cell + dated.fraction
    return np.searchsorted(pinned, position, "right") - 1, np.searchsorted(pinned, position, "left")


def _distributions(log_likelihood: Floats) -> Floats:
    """A distribution function for each row, with the peaks widened as scatter may widen them."""
    height = np.exp((log_likelihood - log_likelihood.max(axis=1, keepdims=True)) / 2)
    mass = np.cumsum(height[:, 1:] + height[:, :-1], axis=1)
    return np.pad(mass / mass[:, -1:], [(0, 0), (1, 0)])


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
    target: Target,
    now: Values,
    new: Values,
    jump: int,
    choice: float,
    uniform: float,
    normal: float,
) -> tuple[float, int, int]:
    """Return the log Hastings factor, and the cells that change."""
    about = target.jumps.about
    if about[jump, 0] in (_RIVALS, _PEAK):
        if about[jump, 0] == _RIVALS:
            shift, log_aim = _change_sides(target, now, jump), 0.0
        else:
            shift, log_aim = _change_peaks(target, now, jump, choice)
        log_ratio, top, base = _carry(target, now, new, jump, shift, uniform)
        return log_aim + log_ratio, top, base
    top, base = target.pinned[about[jump, 1]], target.pinned[about[jump, 2]]
    cell = top + int(uniform * (base - top))
    if about[jump, 0] == _LANDING:
        return _land(target, now, new, about[jump, 3], cell, top, base, normal), top, base
    return _hop(target, now, new, cell, top, base), top, base


@helper
def _change_sides(target: Target, now: Values, jump: int) -> float:
    """The shift that mirrors the curve between two rival dates: it leaves one for the other."""
    jumps, shift = target.jumps, 0.0
    for column in (3, 4):
        date = jumps.about[jump, column]
        shift += jumps.centre[date] - age_at(jumps.dated, date, now.ages)
    return shift


@helper
def _change_peaks(target: Target, now: Values, jump: int, uniform: float) -> tuple[float, float]:
    """A shift onto any peak of a date, or to where it is an outlier, and its Hastings factor."""
    peaks, date, row = target.jumps.peaks, target.jumps.about[jump, 3], target.jumps.about[jump, 4]
    scale, bins = target.tables.inverse_half_width[date], peaks.shape[1] - 1
    old = (age_at(target.dated, date, now.ages) - target.tables.centre[date]) * scale
    if uniform < _ON_PEAKS:
        mass, low, high = uniform / _ON_PEAKS, 0, bins
        while high - low > 1:
            middle = (low + high) // 2
            low, high = (middle, high) if peaks[row, middle] <= mass else (low, middle)
        new = 2 * (low + (mass - peaks[row, low]) / (peaks[row, high] - peaks[row, low])) / bins - 1
    else:
        new = np.tan(np.pi * (uniform - _ON_PEAKS) / (1 - _ON_PEAKS))
    return (new - old) / scale, np.log(_aimed(peaks, row, old) / _aimed(peaks, row, new))


@helper
def _aimed(peaks: Floats, row: int, place: float) -> float:
    """The density of that proposal, with the window from -1 to 1."""
    bins, density = peaks.shape[1] - 1, (1 - _ON_PEAKS) / (np.pi * (1 + place**2))
    if abs(place) < 1:
        low = min(int((place + 1) / 2 * bins), bins - 1)
        density += _ON_PEAKS * (peaks[row, low + 1] - peaks[row, low]) * bins / 2
    return density


@helper
def _carry(
    target: Target, now: Values, new: Values, jump: int, shift: float, uniform: float
) -> tuple[float, int, int]:
    """Shift a jump's nodes, and stretch flanks of a random reach to follow."""
    jumps, pinned = target.jumps, target.pinned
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
