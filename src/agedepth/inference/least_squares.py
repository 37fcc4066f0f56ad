"""Many small weighted least-squares problems that share a banded design.

A symmetric banded matrix is held as (row, offset): entry [i, k] is the matrix's [i, i + k].
"""

import numpy as np

from agedepth.inference.compiling import helper, kernel
from agedepth.units import Floats, Ints

_PIVOTS_PER_UNKNOWN = 30
_PATIENCE = 5
_ROUNDING = 1e-14

_Work = tuple[Floats, Floats, Ints, Ints]
"""A spare vector, a spare matrix, whether each unknown is tied to the last, and spare indices."""


@kernel
def solve_each(
    first: Ints,
    design: Floats,
    penalty: Floats,
    strengths: Floats,
    values: Floats,
    weights: Floats,
    ascending: bool,
) -> Floats:
    """Minimise each draw's weighted squares plus `strength` times the penalty's quadratic form.

    Args:
        first: For each point, the first unknown that it depends on.
        design: (point, width): its dependence on that unknown and the next ones.
        penalty: A banded matrix of the same width, with a row for each unknown.
        strengths: One for each draw.
        values: (point, draw).
        weights: (point, draw).
        ascending: Whether no unknown may be less than the one before.

    Returns:
        The unknowns, as (unknown, draw).
    """
    size, width = penalty.shape
    result = np.empty((size, values.shape[1]))
    matrix, pooled = np.empty((size, width)), np.empty((size, width))
    target, solution, scratch = np.empty(size), np.empty(size), np.empty(size)
    tied, pool = np.empty(size, np.int64), np.empty(size, np.int64)
    for draw in range(values.shape[1]):
        for row in range(size):
            target[row], tied[row] = 0.0, 0
            for offset in range(width):
                matrix[row, offset] = strengths[draw] * penalty[row, offset]
        for point in range(len(first)):
            for a in range(width):
                weighted = weights[point, draw] * design[point, a]
                target[first[point] + a] += weighted * values[point, draw]
                for b in range(a, width):
                    matrix[first[point] + a, b - a] += weighted * design[point, b]
        if ascending:
            _solve_ascending(matrix, target, solution, (scratch, pooled, tied, pool))
        else:
            _solve_in_place(matrix, target, size)
        for row in range(size):
            result[row, draw] = solution[row] if ascending else target[row]
    return result


@helper
def _solve_in_place(matrix: Floats, target: Floats, size: int) -> None:
    """Elimination without pivoting, which is stable for a positive definite matrix."""
    width = matrix.shape[1]
    for row in range(size):
        inverse = 1 / matrix[row, 0]
        matrix[row, 0] = inverse
        reach = min(width, size - row)
        for a in range(1, reach):
            factor = matrix[row, a] * inverse
            target[row + a] -= factor * target[row]
            for b in range(a, reach):
                matrix[row + a, b - a] -= factor * matrix[row, b]
    for row in range(size - 1, -1, -1):
        total = target[row]
        for a in range(1, min(width, size - row)):
            total -= matrix[row, a] * target[row + a]
        target[row] = total * matrix[row, 0]


@helper
def _solve_ascending(matrix: Floats, target: Floats, solution: Floats, work: _Work) -> None:
    """Block principal pivoting (Júdice & Pires 1994) on which unknowns equal the one before.

    Every wrong tie is switched at once. If that stops helping, only the last one is, which must
    end. Should rounding keep it from ending, the solution is NaN.
    """
    scratch, _, tied, pool = work
    size = len(target)
    fewest, patience = size + 1, _PATIENCE
    for _pivot in range(_PIVOTS_PER_UNKNOWN * size):
        _solve_tied(matrix, target, solution, work)
        _gradient(matrix, target, solution, scratch)
        wrong, last, multiplier, noise = 0, 0, 0.0, 0.0
        for row in range(1, size):
            multiplier = (multiplier if tied[row - 1] else 0.0) - scratch[row - 1]
            # Where no point has weight, a tie can be free either way: rounding must not decide.
            noise = noise if tied[row - 1] else 0.0
            noise += _ROUNDING * abs(matrix[row - 1, 0] * solution[row - 1])
            is_wrong = multiplier < -noise if tied[row] else solution[row] < solution[row - 1]
            pool[row] = is_wrong
            if is_wrong:
                wrong, last = wrong + 1, row
        if not wrong:
            return
        patience = _PATIENCE if wrong < fewest else patience - 1
        fewest = min(fewest, wrong)
        for row in range(1 if patience > 0 else last, last + 1):
            tied[row] ^= pool[row]
    solution[0] = np.nan


@helper
def _solve_tied(matrix: Floats, target: Floats, solution: Floats, work: _Work) -> None:
    """Solve with each run of tied unknowns as one, which leaves the matrix banded."""
    scratch, pooled, tied, pool = work
    size, width = matrix.shape
    count = 0
    for row in range(size):
        count += 1 - tied[row]
        pool[row], scratch[row] = count - 1, 0.0
        for offset in range(width):
            pooled[row, offset] = 0.0
    for row in range(size):
        scratch[pool[row]] += target[row]
        for offset in range(min(width, size - row)):
            apart = pool[row + offset] - pool[row]
            pooled[pool[row], apart] += matrix[row, offset] * (2 if offset and not apart else 1)
    _solve_in_place(pooled, scratch, count)
    for row in range(size):
        solution[row] = scratch[pool[row]]


@helper
def _gradient(matrix: Floats, target: Floats, solution: Floats, out: Floats) -> None:
    size, width = matrix.shape
    for row in range(size):
        out[row] = matrix[row, 0] * solution[row] - target[row]
    for row in range(size):
        for offset in range(1, min(width, size - row)):
            out[row] += matrix[row, offset] * solution[row + offset]
            out[row + offset] += matrix[row, offset] * solution[row]
