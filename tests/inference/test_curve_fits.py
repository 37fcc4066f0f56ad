from functools import partial
from itertools import combinations

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.optimize import lsq_linear

from agedepth.inference import curve_fits as fits
from agedepth.inference.least_squares import solve_each

X = np.array([0, 12, 30, 30, 55, 71, 98, 120, 160, 171, 200.0])
Y = np.array([40, 310, 520, 610, 1180, 1250, 2100, 2300, 3400, 3380, 4300.0])
W = np.array([1, 0.4, 0.7, 0.2, 0.9, 0.3, 1, 0.6, 0.5, 0.8, 0.35])
AT = np.array([-10, 5, 42, 110, 185, 215.0])
FITTERS = [
    fits.interpolation,
    fits.cubic_spline,
    partial(fits.polynomial, degree=2),
    partial(fits.smoothing_spline, spar=0.5),
    partial(fits.smoothing_spline, spar=0.5, least_slope=0.1),
    partial(fits.loess, span=0.75),
]


def once(fit, values=Y, weights=W):
    return fit(values[:, None], weights[:, None])[:, 0]


@pytest.mark.parametrize(
    ("fit", "in_r"),
    [
        (fits.cubic_spline(X, AT), [-366.548, 176.415, 894.2077, 2219.6364, 3527.3972, 6058.2983]),
        (
            fits.smoothing_spline(X, AT, 0.4),
            [-142.723, 129.2201, 842.597, 2231.4826, 3835.2399, 4644.0422],
        ),
        (fits.loess(X, AT[1:-1], 0.75), [130.2974, 830.3838, 2243.7007, 3843.7117]),
        (fits.loess(X, AT[1:-1], 1.3), [123.3208, 861.3753, 2234.215, 3831.2332]),
        (
            fits.polynomial(X, AT, 3),
            [-197.8975, 122.1585, 873.4377, 2210.4234, 3840.1164, 4599.8643],
        ),
    ],
)
def test_values_are_those_of_r(fit, in_r):
    assert_allclose(once(fit), in_r, atol=1e-4)


def test_many_points_get_the_knots_that_r_gives_them():
    x = np.arange(1, 81) ** 1.5
    fit = fits.smoothing_spline(x, np.array([3, 100, 700.0]), 0.3)
    curve = once(fit, 10 * x + 200 * np.sin(np.arange(1, 81)), np.ones(80))
    assert_allclose(curve, [131.9084, 1079.3077, 6947.8998], atol=1e-4)


def test_interpolation_averages_repeats_and_continues_the_ends():
    curve = once(fits.interpolation(X, np.array([-12, 21, 30, 229.0])))
    assert_allclose(curve, [-230, 437.5, 565, 5220])


@pytest.mark.parametrize("count", [2, 3, 4])
def test_a_spline_through_few_points_is_their_polynomial(count):
    x, y = X[-count:], Y[-count:]
    expected = np.polyval(np.polyfit(x, y, count - 1), AT)
    assert_allclose(once(fits.cubic_spline(x, AT), y, W[:count]), expected, rtol=1e-7)


@pytest.mark.parametrize("make", FITTERS)
def test_a_line_is_kept_and_draws_do_not_mix(make):
    fit = make(X, AT)
    both = fit(np.column_stack([Y, 7 + 3 * X]), np.column_stack([W, W[::-1]]))
    assert_allclose(both, np.column_stack([once(fit), 7 + 3 * AT]), atol=1e-7)


@pytest.mark.parametrize("make", FITTERS)
@pytest.mark.parametrize("x", [[], [5.0, 5.0]])
def test_too_few_places_are_refused(make, x):
    with pytest.raises(fits.TooFewPoints):
        make(np.array(x), AT)


def test_the_monotone_spline_differs_only_where_it_must():
    at = np.linspace(-10, 210, 2001)
    free, monotone = (fits.smoothing_spline(X, at, 0.3, least) for least in (None, 0.5))
    rising = 20 * X + 60 * np.sin(X / 30)
    assert_allclose(once(monotone, rising), once(free, rising), atol=1e-7)
    noisy = np.random.default_rng(1).normal(Y[:, None], 900, (len(X), 200))
    weights = np.repeat(W[:, None], 200, axis=1)
    assert np.diff(free(noisy, weights), axis=0).min() < 0
    slopes = np.diff(monotone(noisy, weights), axis=0) / (at[1] - at[0])
    assert slopes.min() == pytest.approx(0.5)


def test_points_left_out_of_a_monotone_spline_have_no_say():
    rng = np.random.default_rng(2)
    values, signs = rng.normal(0, 500, (len(X), 300)), rng.choice([-1, -1, 1], (len(X), 300))
    signs[[4, 7]] = 1
    fit = fits.smoothing_spline(X, AT, 0.3, 0.01)
    curves = fit(values, signs * W[:, None])
    assert np.isfinite(curves).all()
    assert_allclose(fit(values + 1e4 * (signs < 0), signs * W[:, None]), curves, atol=1e-6)


@pytest.mark.parametrize("ascending", [False, True])
def test_the_banded_solver_matches_a_dense_one(ascending):
    rng = np.random.default_rng(3)
    size, points, draws = 12, 40, 15
    first, design = np.arange(points) % (size - 3), rng.random((points, 4))
    values, weights = rng.normal(size=(points, draws)), rng.random((points, draws))
    ridge = np.column_stack([np.ones(size), np.zeros((size, 3))])
    found = solve_each(first, design, ridge, np.full(draws, 0.25), values, weights, ascending)
    dense, summing = np.zeros((points, size)), np.tri(size)
    np.put_along_axis(dense, first[:, None] + np.arange(4), design, axis=1)
    least = np.r_[-np.inf, np.full(size - 1, 0 if ascending else -np.inf)]
    for draw, root in enumerate(np.sqrt(weights.T)):
        matrix = np.vstack([root[:, None] * dense, 0.5 * np.eye(size)]) @ summing
        target = np.r_[root * values[:, draw], np.zeros(size)]
        steps = lsq_linear(matrix, target, (least, np.inf), method="bvls").x
        assert_allclose(found[:, draw], summing @ steps, atol=1e-8)


def test_ordered_lines_pass_through_the_heaviest_ordered_set():
    rng, x = np.random.default_rng(5), np.array([0, 1, 2, 2, 4, 7, 8.0])
    values, weights = x[:, None] + rng.normal(0, 3, (7, 40)), rng.uniform(0.5, 2, (7, 40))
    at = np.linspace(-2, 10, 25)
    every = [list(some) for size in range(2, 8) for some in combinations(range(7), size)]
    curves = fits.ordered(x, at)(values, weights)
    for y, weight, curve in zip(values.T, weights.T, curves.T, strict=True):
        rising = [some for some in every if (np.diff([x[some], y[some]]) > 0).all()]
        best = max(rising, key=lambda some: weight[some].sum())
        beyond = (at - at.clip(x[best[0]], x[best[-1]])) * np.ptp(y[best]) / np.ptp(x[best])
        assert_allclose(curve, np.interp(at, x[best], y[best]) + beyond, atol=1e-9)
