"""The exact solver against quadrature, and its parts against their definitions."""

import numpy as np
import pytest
from scipy import stats
from scipy.special import gammainc

from agedepth.inference import bridges, cells, exact, passes, refinement
from agedepth.inference.increments import Bank, cut_gamma, log_poisson_gamma, positive_student
from agedepth.inference.reweighting import corrected


@pytest.mark.parametrize(
    ("time", "mu", "psi", "distance", "density"),
    [(1, 10, 1, 0.1, 0.3498651), (0.05, 10, 1, 0.01, 0.001628849), (3, 10, 0.2, 0.3, 0.4086917)],
)
def test_poisson_gamma_density_is_bchrons(time, mu, psi, distance, density):
    changes, rate = mu**0.8 / (0.8 * psi) * distance, 1 / (0.2 * psi * mu**0.2)
    found = rate * np.exp(log_poisson_gamma(np.array([rate * time]), changes))
    assert found == pytest.approx(density, rel=1e-3)


@pytest.mark.parametrize("changes", [0.0, 0.3, 40.0, 3000.0])
def test_poisson_gamma_density_is_its_whole_series(changes):
    times = 4 * (changes + 1) * (1 + np.array([-0.9, 0, 3]) / np.sqrt(changes + 1))
    counts = np.arange(5000)[:, None]
    series = stats.poisson.pmf(counts, changes) * stats.gamma.pdf(times, 4 * counts + 4)
    assert np.exp(log_poisson_gamma(times, changes)) == pytest.approx(series.sum(axis=0), rel=1e-4)


@pytest.mark.parametrize("shape", [2.0**-6, 0.5, 4.0, 2.0**12])
def test_transfer_is_the_gamma_density_integrated_over_both_cells(shape):
    source, target = np.array([0, 0.001, 0.3, 2.0]), np.array([-1, 0.1, 0.9, 1.01, 1.2, 3, 9.0])
    bank, found = Bank(), np.empty((3, 6))
    bank.gamma(np.array([shape]))
    index, rows = bank.packed()
    passes.transfer(source, target, index[0], rows, 1.0, found)
    starts = source[:-1, None] + np.diff(source)[:, None] * (np.arange(20_000) + 0.5) / 20_000
    below = gammainc(shape, shape * (target[:, None, None] - starts).clip(0)).mean(axis=2)
    assert found == pytest.approx(np.diff(below, axis=0).T, abs=1e-3)


def test_shifts_keep_a_heavy_tail_and_a_cut_law_ends():
    source, mass = np.array([[-1e-3, 1e-3]]), np.ones((1, 1))
    target = np.array([[0.5, 1, 3, 30, 300.0]])
    law, mean = positive_student(5)
    found = cells.shifted(source, mass, target, law, np.array([mean]))[0, 0] * np.diff(target[0])
    assert found == pytest.approx(-2 * np.diff(stats.t.sf(target[0], 5)), rel=0.02)
    law, mean = cut_gamma(1.0, 0.0, 2.0)
    found = cells.shifted(source, mass, target, law, np.array([mean]))[0, 0] * np.diff(target[0])
    assert found == pytest.approx([0.25, 0.5, 0, 0], abs=1e-3)


def log_likelihood(ages):
    """Three levels, the second with two modes that lie far apart."""
    result = stats.norm.logpdf(ages, [[100], [130], [400]], [[25], [8], [30]])
    result[1] = np.logaddexp(result[1], stats.norm.logpdf(ages[1], 330, 12))
    return result


LIMITS = (-200.0, 800.0)
LOG_SHAPES = np.linspace(-1.5, 2.5, 13)


def pose(grid):
    profiles = cells.Profiles.of(log_likelihood, np.full(3, LIMITS[0]), np.full(3, LIMITS[1]))
    bank, cases = Bank(), []
    for cell, width in enumerate(np.diff(grid.roughness)):
        laws = bank.gamma(np.full((1, 2), np.exp(grid.roughness[cell] + width / 2)))
        stage = exact.Stage(np.zeros(1), laws, np.array([[120.0, 180.0]]), np.array([[1, 2]]))
        cases.append(exact.Case([stage], cell, np.log(width)))
    return exact.Chain(grid, profiles.means(grid.edges)[:, None], bank, cases)


@pytest.fixture(scope="module")
def solution():
    grid = exact.Grid(np.tile(np.linspace(*LIMITS, 49), (3, 1)), LOG_SHAPES)
    return refinement.solve(pose, grid, LIMITS, lambda *_: None)


def test_marginals_and_draws_match_quadrature(solution):
    ages = np.arange(*LIMITS, 2.0) + 1
    first, second, third = np.exp(log_likelihood(np.tile(ages, (3, 1))))
    lags = np.subtract.outer(np.arange(len(ages)), np.arange(len(ages))).T + 1
    brute = np.zeros((3, len(ages)))
    for shape in np.exp(np.linspace(-1.45, 2.45, 40)):
        early, late = (
            np.diff(gammainc(shape, shape / mean * np.r_[0, 0, ages - ages[0] + 1]))[lags.clip(0)]
            for mean in (120, 180)
        )
        up, down = first @ early, late @ third
        brute += [first * (early @ (second * down)), up * second * down, up * second @ late * third]
    draws = solution.draw(20_000, np.random.default_rng(0)).ages
    for level, mass in enumerate(brute):
        expected = mass.cumsum() / mass.sum()
        below = np.append(0, solution.marginals[level, 0].cumsum())
        found = np.interp(ages + 1, solution.chain.grid.edges[level], below)
        assert abs(found - expected).max() < 0.01
        assert abs((draws[:, [level]] < ages + 1).mean(axis=0) - expected).max() < 0.018
    assert 0.1 < (draws[:, 1] > 250).mean() < 0.9


def test_halving_the_cells_changes_nothing(solution):
    def halved(edges):
        return np.interp(np.arange(2 * len(edges) - 1) / 2, np.arange(len(edges)), edges)

    grid = solution.chain.grid
    finer = exact.Grid(np.apply_along_axis(halved, 1, grid.edges), halved(grid.roughness))
    masses = solution.marginals[:, 0], pose(finer).solve().marginals[:, 0]
    assert cells.disagreement(grid.edges, masses[0], finer.edges, masses[1]).max() < 0.01


def test_reweighting_reaches_its_target():
    rng = np.random.default_rng(1)

    def propose(count):
        return exact.Paths(rng.normal(0, 2, (count, 1)), *np.zeros((3, count), int))

    def log_weight(paths):
        return stats.norm.logpdf(paths.ages[:, 0], 1, 0.5) - stats.norm.logpdf(
            paths.ages[:, 0], 0, 2
        )

    draws = corrected(propose, log_weight, 8000, rng).ages[:, 0]
    assert stats.kstest(draws, stats.norm(1, 0.5).cdf).statistic < 0.025
    assert len(np.unique(draws)) > 0.7 * len(draws)


@pytest.mark.parametrize("shape", [0.002, 0.5, 30.0])
def test_gamma_bridges_are_beta_distributed(shape):
    ages, shapes = np.tile([0.0, 1.0], (6000, 1)), np.full((6000, 1), shape)
    places, rng = np.linspace(0, 1, 11), np.random.default_rng(2)
    found = bridges.gamma_bridges(np.array([0.0, 1.0]), ages, shapes, places, rng)[:, 3]
    probes = np.linspace(0.05, 0.95, 19)
    expected = stats.beta.cdf(probes, 0.3 * shape, 0.7 * shape)
    assert (found[:, None] < probes).mean(axis=0) == pytest.approx(expected, abs=0.025)


def test_poisson_bridges_match_their_definition():
    rng, ends = np.random.default_rng(3), np.tile([0.0, 1.0], (4000, 1))
    found = bridges.poisson_bridges(ends, ends, np.full((4000, 1), 3.0), np.array([0.1, 0.3]), rng)
    expected = [
        np.interp(
            0.3,
            np.r_[0, np.sort(rng.random(count)), 1],
            np.r_[0, rng.dirichlet(np.full(count + 1, 4)).cumsum()],
        )
        for count in rng.poisson(3, 4000)
    ]
    assert stats.ks_2samp(found[:, 1], expected).pvalue > 0.001
