"""Markov chain moves for a stack of layers with constant slopes, hiatuses and loose boundaries.

The unknowns are the anchor (the age at the nominal top), each layer's slope (time per depth), and
each hiatus's duration. All but the anchor have a tabulated density, which for a layer depends on
the cells in which its two boundaries lie. Drawing from that table crosses between modes in one
step, and the dates then accept or reject the draw.
"""

from math import exp, log, log1p
from typing import NamedTuple

import numpy as np

from agedepth.inference.compiling import helper, kernel
from agedepth.inference.schedule import Sweeps, Workload
from agedepth.inference.spans import SpanTables, log_integral
from agedepth.inference.tables import look_up
from agedepth.units import Floats, Ints

_USUAL_STEP = 2.4
_USUAL_SHARE = 0.75
_LOG_STEP_RANGE = 4.0
_RANK, _TIME = 1, 2


class Densities(NamedTuple):
    """Step functions on even cells, an entry an unknown. The anchor's entry is not used.

    Attributes:
        low: Where the first cell begins.
        width: Of a cell.
        cells: Their number.
        start: Where the unknown's rows begin in the flat arrays. A layer has a row for each pair
            of cells of its top and base.
        log_mass: Of each cell. A row's masses sum to 1.
        cumulative: The mass up to the end of each cell.
    """

    low: Floats
    width: Floats
    cells: Ints
    start: Ints
    log_mass: Floats
    cumulative: Floats


class Stack(NamedTuple):
    """The boundaries, from the top down, and the dates.

    Attributes:
        edges: (boundary, edge): the cells into which each boundary's range is cut.
        cells: How many cells each has.
        hiatus: The unknown that is each boundary's duration, or 0 for none.
        top: The depth of the anchor.
        youngest: The least anchor.
        date_top: The least depth of each date, ascending by its middle.
        date_base: The greatest.
        date_age: A rough age for each.
        redraw: Whether each draw gives the dates new depths, which the data then cannot inform.
            Otherwise their depths are integrated out.
        passes: Over all unknowns, in a sweep.
    """

    edges: Floats
    cells: Ints
    hiatus: Ints
    top: float
    youngest: float
    date_top: Floats
    date_base: Floats
    date_age: Floats
    redraw: bool
    passes: int = 2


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


class State(NamedTuple):
    """Row 0 of each is the chain's position, and row 1 the proposal.

    Attributes:
        unknowns: The anchor, the slopes and the durations.
        boundaries: Their depths.
        rows: Where each unknown's row of `Densities` begins, given those depths.
        beds: The least and greatest depth of each date for this draw, in rows 0 and 1.
        intercepts: Scratch space: each layer's line of age, at depth 0.
    """

    unknowns: Floats
    boundaries: Floats
    rows: Ints
    beds: Floats
    intercepts: Floats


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
        heat = sweeps.heat[sweep]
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
            dated = _log_dates(spans, stack, state)
            change = tabled - now_tabled + heat * (dated - now_dated) + correction
            if change >= 0 or rng.random() < exp(change):
                _copy(state, 1, 0)
                now_tabled, now_dated = tabled, dated
        if sweeps.row[sweep] >= 0:
            _write(stack, grid, state, out, sweeps.row[sweep])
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
        _find_intercepts(stack, state, 0)
        way, shift = 0, 0.0
        for sign in (1.0, -1.0):
            date = int(rng.random() * len(stack.date_age))
            depth = (stack.date_top[date] + stack.date_base[date]) / 2
            shift += sign * (stack.date_age[date] - _age(state, 0, depth))
    else:
        row = state.rows[0, index]
        drawn = _quantile(densities, index, row, rng.random())
        shift = drawn - value
        correction = _log_mass(densities, index, row, value)
        correction -= _log_mass(densities, index, row, drawn)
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
            moved = _quantile(densities, index, new, _rank(densities, index, old, value))
            correction += _log_mass(densities, index, old, value)
            correction -= _log_mass(densities, index, new, moved)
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
def _log_mass(densities: Densities, index: int, row: int, value: float) -> float:
    place = (value - densities.low[index]) / densities.width[index]
    if not 0 <= place < densities.cells[index]:
        return -np.inf
    return densities.log_mass[row + int(place)]


@helper
def _rank(densities: Densities, index: int, row: int, value: float) -> float:
    place = (value - densities.low[index]) / densities.width[index]
    cell = min(int(place), densities.cells[index] - 1)
    before = densities.cumulative[row + cell - 1] if cell else 0.0
    return before + (place - cell) * (densities.cumulative[row + cell] - before)


@helper
def _quantile(densities: Densities, index: int, row: int, rank: float) -> float:
    """NaN if rounding has left the rank's cell no mass, which rejects the proposal."""
    cell, last = 0, densities.cells[index] - 1
    while cell < last:
        middle = (cell + last) // 2
        if densities.cumulative[row + middle] > rank:
            last = middle
        else:
            cell = middle + 1
    before = densities.cumulative[row + cell - 1] if cell else 0.0
    within = (rank - before) / (densities.cumulative[row + cell] - before)
    return densities.low[index] + (cell + within) * densities.width[index]


@helper
def _log_tables(densities: Densities, stack: Stack, state: State) -> float:
    total = 0.0 if state.unknowns[1, 0] >= stack.youngest else -np.inf
    for index in range(1, state.unknowns.shape[1]):
        total += _log_mass(densities, index, state.rows[1, index], state.unknowns[1, index])
    return total


@helper
def _find_intercepts(stack: Stack, state: State, which: int) -> None:
    intercept = state.unknowns[which, 0] - state.unknowns[which, 1] * stack.top
    state.intercepts[0] = intercept
    for layer in range(1, len(state.intercepts)):
        bend = state.unknowns[which, layer] - state.unknowns[which, layer + 1]
        intercept += bend * state.boundaries[which, layer]
        if stack.hiatus[layer]:
            intercept += state.unknowns[which, stack.hiatus[layer]]
        state.intercepts[layer] = intercept


@helper
def _layer(state: State, which: int, depth: float) -> int:
    """A boundary belongs to the layer above, and the outer layers go on without end."""
    layer = 0
    while layer + 1 < len(state.intercepts) and depth > state.boundaries[which, layer + 1]:
        layer += 1
    return layer


@helper
def _age(state: State, which: int, depth: float) -> float:
    layer = _layer(state, which, depth)
    return state.intercepts[layer] + state.unknowns[which, layer + 1] * depth


@helper
def _log_dates(spans: SpanTables, stack: Stack, state: State) -> float:
    """The proposal's likelihood, with each date's place in its bed integrated out."""
    _find_intercepts(stack, state, 1)
    total = 0.0
    for date in range(len(stack.date_age)):
        top, base = state.beds[0, date], state.beds[1, date]
        if top == base:
            total += look_up(spans.tables, date, _age(state, 1, top))
            continue
        first, last = _layer(state, 1, top), _layer(state, 1, base)
        summed = 0.0
        for layer in range(first, last + 1):
            slope, intercept = state.unknowns[1, layer + 1], state.intercepts[layer]
            young = intercept + slope * (top if layer == first else state.boundaries[1, layer])
            old = intercept + slope * (base if layer == last else state.boundaries[1, layer + 1])
            part = log_integral(spans, date, young, old) - log(slope)
            if layer > first:
                part = max(part, summed) + log1p(exp(-abs(part - summed)))
            summed = part
        total += summed
    return total


@helper
def _write(stack: Stack, grid: Floats, state: State, out: Floats, row: int) -> None:
    _find_intercepts(stack, state, 0)
    for column in range(len(grid)):
        out[row, column] = _age(state, 0, grid[column])
    column, count = len(grid), state.unknowns.shape[1]
    gaps = count - len(stack.cells)
    for layer in range(len(state.intercepts)):
        if stack.hiatus[layer]:
            elapsed = state.unknowns[0, layer + 1] * state.boundaries[0, layer]
            out[row, column] = state.intercepts[layer] + elapsed
            out[row, column + gaps + count] = state.boundaries[0, layer]
            column += 1
    for index in range(count):
        out[row, column + index] = state.unknowns[0, index]
