"""A stack of layers: the ages that its unknowns give, and how well they fit the dates."""

from math import exp, log, log1p
from typing import NamedTuple

from agedepth.inference.compiling import helper
from agedepth.inference.spans import SpanTables, log_integral
from agedepth.inference.tables import look_up
from agedepth.units import Floats, Ints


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


@helper
def find_intercepts(stack: Stack, state: State, which: int) -> None:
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
def age_at(state: State, which: int, depth: float) -> float:
    layer = _layer(state, which, depth)
    return state.intercepts[layer] + state.unknowns[which, layer + 1] * depth


@helper
def log_dates(spans: SpanTables, stack: Stack, state: State) -> float:
    """The proposal's likelihood, with each date's place in its bed integrated out."""
    find_intercepts(stack, state, 1)
    total = 0.0
    for date in range(len(stack.date_age)):
        top, base = state.beds[0, date], state.beds[1, date]
        if top == base:
            total += look_up(spans.tables, date, age_at(state, 1, top))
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
def write_row(stack: Stack, grid: Floats, state: State, out: Floats, row: int) -> None:
    find_intercepts(stack, state, 0)
    for column in range(len(grid)):
        out[row, column] = age_at(state, 0, grid[column])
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
