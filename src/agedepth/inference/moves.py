"""Proposals for an increasing curve, held as the ages at its nodes.

A move displaces a short run of nodes and stretches the two flanks beside it to follow, out to
nodes that stay put. Stretching keeps the proportions inside a flank, so a wide move costs the prior
almost nothing, however rough the curve. A plan of such moves at every scale, cut where the dates
pin the curve, gives nearly independent directions.
"""

from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np

from agedepth.inference.compiling import helper
from agedepth.inference.schedule import Workload
from agedepth.units import Floats, Ints

_ACCEPTANCE = 0.3  # lower than suits one mode, since long strides also cross between modes
_LEAP_SHARE = 0.1
_LONGEST_ZIGZAG = 6
_SMOOTH = 3.0
_NO_AIM = (0.0, 0.0, 0.0)


class Places(NamedTuple):
    """Points on the curve, each a fraction of the way from node `cell` to the next."""

    cell: Ints
    fraction: Floats

    def ages(self, nodes: Floats) -> Floats:
        """The ages at these places, from those at the nodes along the last axis."""
        young, old = nodes.take(self.cell, axis=-1), nodes.take(self.cell + 1, axis=-1)
        return young + self.fraction * (old - young)


class Moves(NamedTuple):
    """Move i displaces nodes first..last by multiples of pattern[start:], from above to below.

    `nodes` has the columns above, first, last, below and start. At an end of the curve there is
    no flank, and `above` or `below` lies one node outside. `aims` has the centre and spread of a
    date that the move carries along whole, and its fraction of the way from node `first`; the
    spread is 0 if there is none.
    """

    nodes: Ints
    pattern: Floats
    aims: Floats


class _Move(NamedTuple):
    above: int
    first: int
    pattern: Sequence[float]
    below: int


def pinned_nodes(dated: Places, ends: Ints) -> Ints:
    """The nodes that a date's age depends on, with the ends of the zones."""
    return np.unique(
        np.concatenate([ends, dated.cell[dated.fraction < 1], dated.cell[dated.fraction > 0] + 1])
    )


def plan_moves(
    dated: Places, centre: Floats, spread: Floats, weight: Floats, ends: Ints, smoothness: float
) -> Moves:
    """The moves of one sweep.

    Args:
        dated: Where the dates lie, from the top down.
        centre: Roughly each date's age.
        spread: Roughly its error.
        weight: Each date's precision, in units of one cell's typical duration.
        ends: The first and last node of every zone, ascending.
        smoothness: Over how many cells the prior keeps a slope.
    """
    pinned = pinned_nodes(dated, ends).tolist()
    outside = [-1, *pinned, pinned[-1] + 1]
    moves = [
        *_tents_at_all_scales(pinned),
        *_around_dates(dated, weight, outside),
        *_whole_zones(ends.tolist()),
        *(bump for zone in pairwise(ends.tolist()) for bump in _bumps(*zone, smoothness)),
        *(move for above, below in pairwise(pinned) for move in _bisections(above, below)),
    ]
    starts = np.cumsum([0, *(len(move.pattern) for move in moves)])
    nodes = [
        (move.above, move.first, move.first + len(move.pattern) - 1, move.below, start)
        for move, start in zip(moves, starts.tolist(), strict=False)
    ]
    pattern = np.array([step for move in moves for step in move.pattern])
    carried = {
        (cell + int(fraction), 1 + (0 < fraction < 1)): (middle, width, fraction % 1)
        for cell, fraction, middle, width in zip(*dated, centre, spread, strict=True)
    }
    aims = [
        carried.get((move.first, len(move.pattern)), _NO_AIM) if min(move.pattern) == 1 else _NO_AIM
        for move in moves
    ]
    return Moves(np.array(nodes, dtype=np.int64), pattern, np.array(aims))


def _bisections(above: int, below: int) -> Iterator[_Move]:
    if below - above > 1:
        middle = (above + below) // 2
        yield _Move(above, middle, [1.0], below)
        yield from _bisections(above, middle)
        yield from _bisections(middle, below)


def _tents_at_all_scales(nodes: list[int]) -> Iterator[_Move]:
    seen = set()
    while True:
        padded = [-1, *nodes, nodes[-1] + 1]
        for tent in zip(padded, nodes, padded[2:], strict=False):
            if tent not in seen:
                seen.add(tent)
                yield _Move(tent[0], tent[1], [1.0], tent[2])
        if len(nodes) == 2:
            return
        nodes = [*nodes[:-1:2], nodes[-1]]


def _around_dates(dated: Places, weight: Floats, pinned: list[int]) -> Iterator[_Move]:
    """Slide each dated cell whole, and turn it about its dates, which a tent cannot do."""
    inside = (dated.fraction > 0) & (dated.fraction < 1)
    cells, group = np.unique(dated.cell[inside], return_inverse=True)
    total = np.bincount(group, weight[inside])
    pivots = np.bincount(group, (weight * dated.fraction)[inside]) / total
    pivot_of = dict(zip(cells.tolist(), pivots.tolist(), strict=True))
    weight_of = dict(zip(cells.tolist(), total.tolist(), strict=True))
    index = {node: i for i, node in enumerate(pinned)}
    for cell in pivot_of:
        above = pinned[index[cell] - 1]
        yield _Move(above, cell, [1.0, 1.0], pinned[index[cell] + 2])
        pattern, last = [1.0], cell
        while weight_of.get(last, 0) > 4 and last - cell < _LONGEST_ZIGZAG:
            pattern.append(pattern[-1] * (1 - 1 / pivot_of[last]))
            last += 1
            largest = max(map(abs, pattern))
            yield _Move(above, cell, [step / largest for step in pattern], pinned[index[last] + 1])


def _bumps(first: int, last: int, smoothness: float) -> Iterator[_Move]:
    """Rounded shifts, for a prior so smooth that it resists the corners of a tent."""
    half = 2
    while smoothness > _SMOOTH and half < 2 * min(last - first, 4 * smoothness):
        for middle in range(first, last + half // 2, half):
            nodes = np.arange(max(first, middle - half + 1), min(last + 1, middle + half))
            pattern = np.cos(np.pi / 2 * (nodes - middle) / half) ** 2
            yield _Move(int(nodes[0]) - 1, int(nodes[0]), pattern.tolist(), int(nodes[-1]) + 1)
        half *= 2


def _whole_zones(ends: list[int]) -> Iterator[_Move]:
    for first, last in dict.fromkeys([(0, ends[-1]), *pairwise(ends)]):
        yield _Move(first - 1, first, [1.0] * (last - first + 1), last + 1)


def workload_of(moves: Moves, first_date: Ints, probes: Places) -> Workload:
    """Which of the probes, which ascend, each move reaches, and about what it costs."""
    above, below = moves.nodes[:, 0], moves.nodes[:, 3]
    position = probes.cell + probes.fraction
    begin = np.searchsorted(position, above, "right")
    end = np.maximum(np.searchsorted(position, below, "left"), begin + 1)
    dates = first_date[np.minimum(below, len(first_date) - 1)] - first_date[np.maximum(above, 0)]
    return Workload(begin, end, 1 + (below - above + dates) / 25)


@helper
def draw_step(step: float, uniform: float) -> tuple[float, bool]:
    """Usually a stride near the tuned one, in its direction; now and then a leap between modes."""
    if uniform < _LEAP_SHARE:
        even = 2 * uniform / _LEAP_SHARE - 1
        return even * abs(even), True
    return step * (0.3 + 1.4 * (uniform - _LEAP_SHARE) / (1 - _LEAP_SHARE)), False


@helper
def next_step(step: float, accepted: bool, gain: float) -> float:
    """Keep going until refused, then turn round (Gustafson 1998), which beats a random walk."""
    tuned = step * (1 + gain * (accepted - _ACCEPTANCE))
    return tuned if accepted else -tuned


@helper
def age_at(places: Places, index: int, ages: Floats) -> float:
    cell = np.uint64(places.cell[index])
    return ages[cell] + places.fraction[index] * (ages[cell + np.uint64(1)] - ages[cell])


@helper
def room(moves: Moves, move: int, ages: Floats) -> float:
    """The time between the nodes that stay put, or 0 at an end. The move leaves it unchanged."""
    above, below = moves.nodes[move, 0], moves.nodes[move, 3]
    return ages[below] - ages[above] if above >= 0 and below < len(ages) else 0.0


@helper
def aim(moves: Moves, move: int, ages: Floats, uniform: float) -> tuple[float, float]:
    """A shift onto the move's date, or anywhere between its flanks, and its log Hastings factor.

    Each is the way back from the other, so the curve passes freely between meeting a date and
    taking it for an outlier.
    """
    centre, spread, fraction = moves.aims[move, 0], moves.aims[move, 1], moves.aims[move, 2]
    first, last = ages[moves.nodes[move, 1]], ages[moves.nodes[move, 2]]
    now = (first + fraction * (last - first) - centre) / spread
    free = room(moves, move, ages) - (last - first)
    if free > 0 and uniform < 0.5:
        new = now + (ages[moves.nodes[move, 0]] + 2 * uniform * free - first) / spread
    else:
        new = np.tan(2 * np.pi * uniform)
    even = np.pi * spread / free if free > 0 else 0.0
    return (new - now) * spread, np.log((even + 1 / (1 + now**2)) / (even + 1 / (1 + new**2)))


@helper
def propose(moves: Moves, move: int, shift: float, ages: Floats, trial: Floats) -> float:
    """Write the moved ages into `trial`. Return the log Jacobian, or -inf if a flank reverses."""
    above, first = moves.nodes[move, 0], moves.nodes[move, 1]
    last, below, start = moves.nodes[move, 2], moves.nodes[move, 3], moves.nodes[move, 4]
    for step in range(np.uint64(last - first + 1)):
        node = np.uint64(first) + step
        trial[node] = ages[node] + shift * moves.pattern[np.uint64(start) + step]
    return stretch(above, first, above + 1, first, ages, trial, 0.0) + stretch(
        below, last, last + 1, below, ages, trial, 0.0
    )


@helper
def stretch(
    held: int, moved: int, begin: int, end: int, ages: Floats, trial: Floats, shift: float
) -> float:
    """Spread the nodes between two, of which one is held at a shift. Return the log Jacobian."""
    if begin == end:
        return 0.0
    origin = ages[held]
    factor = (trial[moved] - origin - shift) / (ages[moved] - origin)
    if not factor > 0:
        return -np.inf
    for node in range(np.uint64(begin), np.uint64(end)):
        trial[node] = origin + shift + factor * (ages[node] - origin)
    return (end - begin) * np.log(factor)
