"""The inner loops of the pass over rates and ages. Masses are laid out as (state, cell of age)."""

import numpy as np

from agedepth.inference.compiling import helper, kernel
from agedepth.units import Floats, Ints

_MOST_SHIFTS = 8


@kernel
def deposit(mass: Floats, shifts: Floats, spreads: Floats, stride: float, out: Floats) -> None:
    """Move each state's mass onto another grid, conserving it and hardly blurring it.

    Args:
        mass: On the old grid, whose cells are the unit of the next three.
        shifts: For each state, where the new grid begins on the old one.
        spreads: The range over which each shift is uniform.
        stride: The width of a new cell.
        out: Zeros, for the result.
    """
    cells = mass.shape[1]
    before, slope = np.zeros(cells + 1), np.zeros(cells)
    for state in range(len(mass)):
        row = mass[state]
        for cell in range(cells):
            before[cell + 1] = before[cell] + row[cell]
        for cell in range(1, cells - 1):
            left, right = row[cell] - row[cell - 1], row[cell + 1] - row[cell]
            slope[cell] = 2 * left * right / (left + right) if left * right > 0 else 0.0
        count = min(int(spreads[state] / stride) + 1, _MOST_SHIFTS)
        for part in range(count):
            start = shifts[state] + spreads[state] * ((part + 0.5) / count - 0.5)
            last = _mass_before(before, row, slope, start)
            for cell in range(out.shape[1]):
                reached = _mass_before(before, row, slope, start + stride * (cell + 1))
                out[state, cell] += max(reached - last, 0.0) / count
                last = reached


@helper
def _mass_before(before: Floats, row: Floats, slope: Floats, place: float) -> float:
    place = min(max(place, 0.0), len(row) - 1e-9)
    cell = np.uint64(place)
    into = place - cell
    return before[cell] + into * (row[cell] + slope[cell] * (into - 1) / 2)


@kernel
def choose(mass: Floats, weights: Floats, states: Ints, places: Floats, uniforms: Floats) -> Ints:
    """For each draw, a way to have come to its state and age.

    Args:
        mass: As (cell, way).
        weights: As (state, way).
        states: Each draw's.
        places: Its age, in cells from the centre of the first.
        uniforms: A random number each.
    """
    picks, running = np.empty(len(states), np.int64), np.empty(mass.shape[1])
    for draw in range(len(states)):
        place = min(max(places[draw], 0.0), len(mass) - 1.000001)
        cell, total = int(place), 0.0
        low, high, weight, into = mass[cell], mass[cell + 1], weights[states[draw]], place - cell
        for way in range(len(running)):
            running[way] = weight[way] * (low[way] + into * (high[way] - low[way]) + 1e-100)
        for way in range(len(running)):
            total += running[way]
        left, way = uniforms[draw] * total - running[0], 0
        while left > 0 and way < len(running) - 1:
            way += 1
            left -= running[way]
        picks[draw] = way
    return picks


@kernel
def draw_within(mass: Floats, states: Ints, low: Floats, high: Floats, uniforms: Floats) -> Floats:
    """For each draw, a place between its limits by its state's mass. Cell 0 runs from 0 to 1."""
    places, cells = np.empty(len(states)), mass.shape[1]
    for draw in range(len(states)):
        row, start, stop = mass[states[draw]], max(low[draw], 0.0), min(high[draw], cells)
        if stop <= start:
            places[draw] = high[draw] if high[draw] <= 0 else low[draw]
            continue
        first, last, left = int(start), int(np.ceil(stop)), 0.0
        for cell in range(first, last):
            left += row[cell] * (min(cell + 1, stop) - max(cell, start))
        left *= uniforms[draw]
        for cell in range(first, last):
            places[draw] = min(max(cell, start) + left / row[cell], stop)
            left -= row[cell] * (min(cell + 1, stop) - max(cell, start))
            if left <= 0:
                break
    return places
