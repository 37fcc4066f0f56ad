"""Classical curves through points, as R defines them, for many sets of values at once.

Each function takes the points' ascending places `x`, which may repeat, and the places `at` where
the curve is wanted. It returns a `Fitter`. Work that depends only on the places is done once.
"""

from collections.abc import Callable
from math import floor, log2
from typing import Any

import numpy as np

from agedepth.inference.least_squares import solve_each
from agedepth.inference.ordered_lines import ordered_lines
from agedepth.units import Floats

Fitter = Callable[[Floats, Floats], Floats]
"""From values and weights, each as (point, draw), to the curves as (place, draw)."""

_R_THIRD = 0.333  # R's smooth.spline integrates the penalty with this in place of 1/3.
_LOESS_CELL, _LOESS_MARGIN = 0.2, 0.005
_SAME_PLACE = 1e-6


class TooFewPoints(ValueError):
    """The points cannot determine the curve. The message says what it needs."""


def interpolation(x: Floats, at: Floats) -> Fitter:
    """Straight lines between the points, as R's `approx`, continued past the ends."""
    knots, group = _distinct(x, 2)
    cell, fraction = _cells(knots, at)
    lines = _sparse(_dense(cell, np.column_stack([1 - fraction, fraction]), len(knots)))
    operator = lines @ _sparse(_means(group))
    return lambda values, _: operator @ values


def ordered(x: Floats, at: Floats) -> Fitter:
    """Straight lines through the heaviest set of points that are in order."""
    knots, group = _distinct(x, 2)

    def fit(values: Floats, weights: Floats) -> Floats:
        arrays = (knots[group], values.T, weights.T, at)
        return np.ascontiguousarray(ordered_lines(*map(np.ascontiguousarray, arrays)).T)

    return fit


def polynomial(x: Floats, at: Floats, degree: int) -> Fitter:
    """Weighted polynomial regression."""
    _distinct(x, degree + 1)
    design, wanted = (
        np.polynomial.legendre.legvander(2 * _scaled(places, x) - 1, degree).astype(float)
        for places in (x, at)
    )
    orthogonal, triangle = np.linalg.qr(design)
    basis = _sparse(np.linalg.solve(triangle.T, wanted.T).T)
    return lambda values, weights: basis @ _regress(orthogonal, values, weights)


def cubic_spline(x: Floats, at: Floats) -> Fitter:
    """The interpolating spline of Forsythe, Malcolm & Moler (1977), as R's `spline`."""
    knots, group = _distinct(x, 2)
    if len(knots) == 2:
        return interpolation(x, at)
    knots = _scaled(knots, x)
    splines, count = _b_splines(knots), len(knots)
    # At each end the third derivative is that of the cubic through the four outermost points.
    third = np.zeros((2, count))
    for end, outermost in enumerate([slice(4), slice(-4, None)] if count > 3 else []):
        apart = knots[outermost, None] - knots[outermost] + np.eye(4)
        third[end, outermost] = 6 / apart.prod(axis=1)
    conditions = np.vstack([splines(knots), splines(knots[[0, -1]], 3)])
    scale = np.abs(conditions).max(axis=1, keepdims=True)
    solve = np.linalg.solve(conditions / scale, np.vstack([np.eye(count), third]) / scale)
    solve[np.abs(solve) < 1e-17] = 0
    coefficients = _sparse(solve) @ _sparse(_means(group))
    basis = _sparse(splines(_scaled(at, x)))
    return lambda values, _: basis @ (coefficients @ values)


def smoothing_spline(
    x: Floats, at: Floats, spar: float, least_slope: float | None = None
) -> Fitter:
    """R's `smooth.spline`; or, given a `least_slope`, the best such spline that is never flatter.

    As in Wood (1994), the constraint is linear and sufficient: it is put on the coefficients of the
    slope's B-splines. A point given a negative weight is left out, but its weight's size still
    counts in the scale of `spar`, so that the curve is as stiff with it as without.
    """
    places, group = _distinct(x, 4 if least_slope is None else 2)
    knots = _scaled(places, x)[_knot_indices(len(places))]
    splines, points = _b_splines(knots), _scaled(places[group], x)
    dense, first = splines(points), _cells(knots, points)[0]
    design = np.take_along_axis(dense, first[:, None] + np.arange(4), axis=1)
    penalty = _roughness(splines, knots)
    traced = slice(2, -3) if len(knots) > 3 else slice(None)
    stiffness = (dense[:, traced] ** 2).sum(axis=1) / penalty[traced, 0].sum()
    stiffness *= 256 ** (3 * spar - 1)

    wanted = _scaled(at, x)
    inside = wanted.clip(0, knots[-1])
    basis = _sparse(splines(inside) + (wanted - inside)[:, None] * splines(inside, 1))
    # A straight line costs no penalty, so the least slope can be taken out and put back.
    line, wanted_line = ((least_slope or 0) * (each - x[0])[:, None] for each in (x, at))

    def fit(values: Floats, weights: Floats) -> Floats:
        strengths = np.einsum("p,pd->d", stiffness, np.abs(weights))
        data = (np.ascontiguousarray(each) for each in (values - line, weights.clip(0)))
        curves = basis @ solve_each(
            first, design, penalty, strengths, *data, least_slope is not None
        )
        curves += wanted_line
        return curves

    return fit


def loess(x: Floats, at: Floats, span: float) -> Fitter:
    """R's `loess`: local quadratics at a few vertices, joined by cubics.

    Past the outer vertices, where R gives nothing, the curve goes straight on.
    """
    _distinct(x, 3)
    vertices = _loess_vertices(x, floor(len(x) * span * _LOESS_CELL))
    neighbours = min(len(x), floor(len(x) * span + 1e-5))
    local_fits = []
    for vertex in vertices:
        reach = np.sort(np.abs(x - vertex))[max(neighbours, 1) - 1] * max(span, 1) ** 0.5
        near = np.flatnonzero(np.abs(x - vertex) < reach * (1 - _SAME_PLACE))
        if len(np.unique(x[near])) < 3:
            raise TooFewPoints("a span that reaches past three different depths everywhere")
        offsets = (x[near] - vertex) / reach
        tricube = (1 - np.abs(offsets[:, None]) ** 3) ** 3
        rows = slice(near[0], near[-1] + 1)
        local_fits.append((rows, np.vander(offsets, 3, increasing=True), tricube, reach))
    basis = _sparse(_hermite(vertices, at))

    def fit(values: Floats, weights: Floats) -> Floats:
        ends = np.empty((len(vertices), 2, values.shape[1]))
        for end, (rows, design, tricube, reach) in zip(ends, local_fits, strict=True):
            end[:] = _regress(design, values[rows], weights[rows] * tricube)[:2]
            end[1] /= reach
        return basis @ ends.reshape(-1, values.shape[1])

    return fit


def _distinct(x: Floats, fewest: int) -> tuple[Floats, Any]:
    """The different places, and which of them each point is at."""
    quartiles = np.quantile(x, [0.25, 0.75]) if len(x) else np.zeros(2)
    is_new = np.diff(x, prepend=-np.inf) > _SAME_PLACE * np.ptp(quartiles)
    if is_new.sum() < fewest:
        raise TooFewPoints(f"dates at {fewest} different depths")
    return x[is_new], is_new.cumsum() - 1


def _means(group: Any) -> Floats:
    members = group == np.arange(group[-1] + 1)[:, None]
    return members / members.sum(axis=1, keepdims=True)


def _scaled(places: Floats, x: Floats) -> Floats:
    return (places - x[0]) / (x[-1] - x[0])


def _cells(knots: Floats, at: Floats) -> tuple[Any, Floats]:
    cell = (np.searchsorted(knots, at, "right") - 1).clip(0, len(knots) - 2)
    return cell, (at - knots[cell]) / np.diff(knots)[cell]


def _dense(first: Any, rows: Floats, columns: int) -> Floats:
    matrix = np.zeros((len(rows), columns))
    np.put_along_axis(matrix, first[:, None] + np.arange(rows.shape[1]), rows, axis=1)
    return matrix


def _sparse(matrix: Floats) -> Any:
    """Sparse products skip the zeros, and start no threads to fight a batch's other workers."""
    from scipy.sparse import csr_array

    return csr_array(matrix)


def _regress(design: Floats, values: Floats, weights: Floats) -> Floats:
    points, width = design.shape
    design, values, weights = map(np.ascontiguousarray, (design, values, weights))
    no_penalty = np.zeros((width, width)), np.zeros(values.shape[1])
    return solve_each(np.zeros(points, np.int64), design, *no_penalty, values, weights, False)


def _b_splines(knots: Floats) -> Any:
    """All the cubic B-splines on these knots: called on places, it gives (place, spline)."""
    from scipy.interpolate import BSpline

    return BSpline(np.pad(knots, 3, "edge"), np.eye(len(knots) + 2), 3)


def _knot_indices(count: int) -> Any:
    """Which of so many places R takes as knots. Its rounding errors are part of the rule."""
    if count < 50:
        return np.arange(count)
    if count >= 3200:
        knots = int(200 + (count - 3200) ** 0.2)
    else:
        counts, logs = (50, 200, 800, 3200), [log2(each) for each in (50, 100, 140, 200)]
        i = sum(count >= each for each in counts) - 1
        rise = (logs[i + 1] - logs[i]) * (count - counts[i]) / (counts[i + 1] - counts[i])
        knots = int(2 ** (logs[i] + rise))
    return np.linspace(1, count, knots).astype(int) - 1


def _roughness(splines: Any, knots: Floats) -> Floats:
    """The integrals of products of second derivatives, as a banded matrix."""
    curvature = splines(knots, 2)
    start, change, length = curvature[:-1], np.diff(curvature, axis=0), np.diff(knots)[:, None]
    band = np.zeros((len(knots) + 2, 4))
    for offset in range(4):
        i, j = np.s_[:, : len(band) - offset], np.s_[:, offset:]
        crossed = (start[i] * change[j] + start[j] * change[i]) / 2
        products = start[i] * start[j] + crossed + _R_THIRD * change[i] * change[j]
        band[: len(band) - offset, offset] = (length * products).sum(axis=0)
    return band


def _loess_vertices(x: Floats, most_in_cell: int) -> Floats:
    """The ends of the cells made by halving the points until few are left in each."""
    margin = _LOESS_MARGIN * (x[-1] - x[0])
    vertices = [x[0] - margin, x[-1] + margin]
    cells = [(0, len(x) - 1, *vertices)]
    while cells:
        low, high, left, right = cells.pop()
        if high - low + 1 <= max(most_in_cell, 1):
            continue
        middle = _split(x, low, high)
        if (cut := x[middle]) not in (left, right):
            vertices.append(cut)
            cells += [(low, middle, left, cut), (middle + 1, high, cut, right)]
    return np.unique(vertices)


def _split(x: Floats, low: int, high: int) -> int:
    """The last point of the lower half, moved if need be so as not to part equal places."""
    middle, offset = (low + high) // 2, 0
    while low <= middle + offset < high:
        if x[middle + offset] != x[middle + offset + 1]:
            return middle + offset
        offset = -offset + (offset <= 0)
    return middle


def _hermite(vertices: Floats, at: Floats) -> Floats:
    """The weights, at each place, of each vertex's value and slope in turn."""
    inside = at.clip(vertices[0], vertices[-1])
    cell, u = _cells(vertices, inside)
    length, beyond = np.diff(vertices)[cell], at - inside
    rows = [
        (1 - u) ** 2 * (1 + 2 * u),
        length * u * (1 - u) ** 2 + np.minimum(beyond, 0),
        u**2 * (3 - 2 * u),
        length * u**2 * (u - 1) + np.maximum(beyond, 0),
    ]
    return _dense(2 * cell, np.column_stack(rows), 2 * len(vertices))
