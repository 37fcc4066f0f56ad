"""Markov chain moves for a stack of layers with constant slopes, hiatuses and loose boundaries.

The unknowns are the anchor (the age at the nominal top), each layer's slope (time per depth), and
each hiatus's duration. All but the anchor have a tabulated density, which for a layer depends on
the cells in which its two boundaries lie. Drawing from that table crosses between modes in one
step, and the dates then accept or reject the draw.
"""

from math import exp, log
from typing import NamedTuple

import numpy as np

from agedepth.inference.compiling import helper, kernel
from agedepth.inference.layered.densities import Densities, log_mass_at, rank_of, value_at_rank
from agedepth.inference.layered.stack import (
    Stack,
    State,
    age_at,
    find_intercepts,
    log_dates,
    write_row,
)
from agedepth.inference.schedule import Sweeps, Workload
from agedepth.inference.spans import SpanTables
from agedepth.units import Floats

_USUAL_STEP = 2.4
_USUAL_SHARE = 0.75
_LOG_STEP_RANGE = 4.0
_RANK, _TIME = 1, 2


class Directions(NamedTuple):
    """Ways to change one unknown while others make up for it.

    Attributes:
        change: (unknown, way, unknown): the change in all for a unit change in the first. In way 0
            only the anchor makes up.
        step: (unknown, way): the spread of the posterior along it, roughly.
        thickness: Of each layer, as the changes assume it.
    """

    change: Floats
    step: Floats
    thickness: Floats


def start(densities: Densities, stack: Stack, guess: Floats, rng: np.random.Generator) -> State:
    """A draw from the tables, which knows nothing of the dates but a guess at the anchor."""
    cell = rng.integers(stack.cells)
    boundaries = stack.edges[np.arange(len(cell))[:, None], np.c_[cell, cell + 1]].mean(axis=1)
    layers = slice(1, len(cell))
    rows = densities.start.copy()
    rows[layers] += (cell[:-1] * stack.cells[1:] + cell[1:]) * densities.cells[layers]
    unknowns = guess.copy()
    for index in range(1, len(rows)):
        row = densities.cumulative[rows[index] : rows[index] + densities.cells[index]]
        place = np.searchsorted(row, rng.random()) + 0.5
        unknowns[index] = densities.low[index] + place * densities.width[index]
    unknowns[0] = max(unknowns[0], stack.youngest)
    return State(
        np.tile(unknowns, (2, 1)),
        np.tile(boundaries, (2, 1)),
        np.tile(rows, (2, 1)),
        np.array([stack.date_top, stack.date_base]),
        np.zeros(len(cell) - 1),
    )


def workload(stack: Stack, unknowns: int, quantities: int) -> Workload:
    """A sweep as one move, since each of its parts can change every age."""
    moves = stack.passes * (2 * unknowns + len(stack.cells) / 2)
    cost = moves * (2 + (unknowns + len(stack.date_age)) / 8)
    return Workload(np.array([0]), np.array([quantities]), np.array([cost]))


@kernel
def advance(
    densities: Densities,
    stack: Stack,
    spans: SpanTables,
    directions: Directions,
    grid: Floats,
    state: State,
    rng: np.random.Generator,
    sweeps: Sweeps,
    out: Floats,
) -> None:
    """Run a `Chain`. Its steps come in all sizes, and so need no tuning.

    A row of `out` holds the age at each depth of `grid` and just below each hiatus, then the
    unknowns, and then the depth of each hiatus.
    """
    moves, edges = 2 * state.unknowns.shape[1], len(stack.cells)
    each_pass = moves + (edges + 1) // 2
    now_tabled = now_dated = 0.0
    for sweep in range(len(sweeps.row)):
        # Turn -1 moves nothing. It finds the density, which new depths for the dates change.
        for turn in range(-1, stack.passes * each_pass):
            move = turn % each_pass
            _copy(state, 0, 1)
            if turn < 0:
                correction = np.inf
            elif move < moves:
                correction = _move_unknown(densities, stack, directions, state, move, rng)
            else:
                correction = _move_boundary(densities, stack, directions, state, rng)
            tabled = _log_tables(densities, stack, state)
            if not tabled + correction > -np.inf:
                continue
            dated = log_dates(spans, stack, state)
            change = tabled - now_tabled + dated - now_dated + correction
            if change >= 0 or rng.random() < exp(change):
                _copy(state, 1, 0)
                now_tabled, now_dated = tabled, dated
        if sweeps.row[sweep] >= 0:
            write_row(stack, grid, state, out, sweeps.row[sweep])
            for date in range(len(stack.date_age) * stack.redraw):
                top, base = stack.date_top[date], stack.date_base[date]
                state.beds[0, date] = state.beds[1, date] = top + (base - top) * rng.random()


@helper
def _copy(state: State, source: int, target: int) -> None:
    for index in range(state.unknowns.shape[1]):
        state.unknowns[target, index] = state.unknowns[source, index]
        state.rows[target, index] = state.rows[source, index]
    for index in range(state.boundaries.shape[1]):
        state.boundaries[target, index] = state.boundaries[source, index]


@helper
def _step(rng: np.random.Generator) -> float:
    size = _USUAL_STEP
    if rng.random() > _USUAL_SHARE:
        size *= exp(_LOG_STEP_RANGE * (2 * rng.random() - 1))
    return size * (3.5 * rng.random() - 1.75)


@helper
def _move_unknown(
    densities: Densities,
    stack: Stack,
    directions: Directions,
    state: State,
    move: int,
    rng: np.random.Generator,
) -> float:
    """Propose a step (odd moves) or a leap. Return the log of the Hastings ratio."""
    index, way = move // 2, int(rng.random() * directions.step.shape[1])
    value, correction = state.unknowns[0, index], 0.0
    if move % 2 or (index == 0 and rng.random() < _USUAL_SHARE):
        shift = directions.step[index, way] * _step(rng)
    elif index == 0:
        # Fit one date as well as another was fitted: a leap between rival sets of outliers.
        find_intercepts(stack, state, 0)
        way, shift = 0, 0.0
        for sign in (1.0, -1.0):
            date = int(rng.random() * len(stack.date_age))
            depth = (stack.date_top[date] + stack.date_base[date]) / 2
            shift += sign * (stack.date_age[date] - age_at(state, 0, depth))
    else:
        row = state.rows[0, index]
        drawn = value_at_rank(densities, index, row, rng.random())
        shift = drawn - value
        correction = log_mass_at(densities, index, row, value)
        correction -= log_mass_at(densities, index, row, drawn)
    _slide(directions, state, index, way, shift)
    return correction


@helper
def _move_boundary(
    densities: Densities,
    stack: Stack,
    directions: Directions,
    state: State,
    rng: np.random.Generator,
) -> float:
    """Move a boundary. Its layers keep their slopes, or those slopes' ranks, or their time."""
    boundary = int(rng.random() * len(stack.cells))
    low, high = stack.edges[boundary, 0], stack.edges[boundary, stack.cells[boundary]]
    depth = low + (high - low) * rng.random()
    if rng.random() > _USUAL_SHARE:
        depth = state.boundaries[0, boundary] + 0.03 * (high - low) * _step(rng)
    if not low < depth < high:
        return -np.inf
    state.boundaries[1, boundary] = depth
    kept, correction = int(3 * rng.random()), 0.0
    for index in range(max(boundary, 1), min(boundary + 2, len(stack.cells))):
        pair = _cell(stack, state, index - 1) * stack.cells[index] + _cell(stack, state, index)
        old, new = state.rows[0, index], densities.start[index] + pair * densities.cells[index]
        state.rows[1, index] = new
        if kept == _TIME:
            ratio = state.boundaries[0, index] - state.boundaries[0, index - 1]
            ratio /= state.boundaries[1, index] - state.boundaries[1, index - 1]
            state.unknowns[1, index] *= ratio
            correction += log(ratio)
        elif kept == _RANK and new != old:
            value = state.unknowns[0, index]
            moved = value_at_rank(densities, index, new, rank_of(densities, index, old, value))
            correction += log_mass_at(densities, index, old, value)
            correction -= log_mass_at(densities, index, new, moved)
            state.unknowns[1, index] = moved
            state.unknowns[1, 0] += (moved - value) * directions.change[index, 0, 0]
    return correction


@helper
def _slide(directions: Directions, state: State, index: int, way: int, shift: float) -> None:
    """Change one unknown by `shift`. The others trade the same time, however thick they now are."""
    shift /= _stretch(directions, state, index)
    for other in range(state.unknowns.shape[1]):
        change = directions.change[index, way, other] * _stretch(directions, state, other)
        state.unknowns[1, other] += shift * change


@helper
def _stretch(directions: Directions, state: State, index: int) -> float:
    if not 1 < index < len(directions.thickness):
        return 1.0
    now = state.boundaries[0, index] - state.boundaries[0, index - 1]
    return directions.thickness[index - 1] / now


@helper
def _cell(stack: Stack, state: State, boundary: int) -> int:
    cell, depth = stack.cells[boundary] - 1, state.boundaries[1, boundary]
    while cell > 0 and depth < stack.edges[boundary, cell]:
        cell -= 1
    return cell


@helper
def _log_tables(densities: Densities, stack: Stack, state: State) -> float:
    total = 0.0 if state.unknowns[1, 0] >= stack.youngest else -np.inf
    for index in range(1, state.unknowns.shape[1]):
        total += log_mass_at(densities, index, state.rows[1, index], state.unknowns[1, index])
    return total
