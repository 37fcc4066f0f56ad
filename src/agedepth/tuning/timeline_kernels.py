"""The inner loops of the pass over rates and ages. Masses are laid out as (state, cell of age)."""

import numpy as np
from numpy.typing import NDArray

from agedepth.inference.compiling import helper, kernel
from agedepth.units import Floats, Ints

_MOST_SHIFTS = 8
_STRAYED = 0.02  # of the greatest mass nearby
_GIVE = 0.3  # of a gap, or of a duration without cycles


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
def draw_within(
    mass: Floats, states: Ints, low: Floats, high: Floats, nearby: float, uniforms: Floats
) -> Floats:
    """For each draw, a place between its limits by its state's mass. Cell 0 runs from 0 to 1.

    A peak narrower than a cell is blurred on the way down. A draw that has missed it by no more
    than `nearby` is led back.
    """
    places, cells = np.empty(len(states)), mass.shape[1]
    for draw in range(len(states)):
        row, start, stop = mass[states[draw]], max(low[draw], 0.0), min(high[draw], cells)
        wider = max(low[draw] - nearby, 0.0), min(high[draw] + nearby, cells)
        if stop <= start or _peak(row, start, stop) < _STRAYED * _peak(row, *wider):
            start, stop = wider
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


@helper
def _peak(row: Floats, start: float, stop: float) -> float:
    peak = 0.0
    for cell in range(int(start), int(np.ceil(stop))):
        peak = max(peak, row[cell])
    return peak


@kernel
def even_out(
    top: Floats,
    duration: Floats,
    gap: Floats,
    state: Ints,
    lengths: Floats,
    slowness: Floats,
    width: Floats,
    has_cycles: NDArray[np.bool_],
    steps: Floats,
) -> None:
    """Bring each duration back towards its state's range, by least squares and in place.

    Each age may move by about its cell, which `steps` gives for each top and base in turn. The
    times between them are the gaps and the durations. A Kalman smoother finds the moves.
    """
    nodes = len(steps)
    times, excess, give = np.zeros(nodes), np.zeros(nodes), np.zeros(nodes)
    move, variance = np.zeros(nodes), np.zeros(nodes)
    for draw in range(len(top)):
        for block in range(len(lengths)):
            own, node = state[draw, block], 2 * block
            usual = lengths[block] * slowness[own]
            reach = usual * width[own] / 2
            times[node] = gap[draw, block]
            times[node + 1] = min(max(duration[draw, block], usual - reach), usual + reach)
            excess[node + 1] = duration[draw, block] - times[node + 1]
            give[node] = (_GIVE * gap[draw, block]) ** 2
            give[node + 1] = (2 * reach if has_cycles[own] else _GIVE * usual) ** 2
        move[0], variance[0] = 0.0, steps[0] ** 2
        for node in range(1, nodes):
            kept = steps[node] ** 2 / (steps[node] ** 2 + variance[node - 1] + give[node])
            move[node] = kept * (move[node - 1] - excess[node])
            variance[node] = kept * (variance[node - 1] + give[node])
        for node in range(nodes - 1, 0, -1):
            surprise = move[node] - move[node - 1] + excess[node]
            taken = surprise * give[node] / (variance[node - 1] + give[node])
            move[node - 1] += surprise - taken
            times[node] = max(times[node] + taken, _GIVE * times[node])
        age = top[draw, 0] + move[0]
        for block in range(len(lengths)):
            gap[draw, block], duration[draw, block] = times[2 * block], times[2 * block + 1]
            top[draw, block] = age + gap[draw, block]
            age = top[draw, block] + duration[draw, block]
