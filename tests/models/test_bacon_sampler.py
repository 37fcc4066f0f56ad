"""The sampler against targets that are known without it."""

from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import agedepth as ad
from agedepth.inference import gamma_rates, gamma_rates_plan
from agedepth.inference.chains import Run, sample_until_converged
from agedepth.inference.moves import Places
from agedepth.inference.tables import tabulate


def prior_slopes(rng, weight, cells, shape, mean):
    slopes = rng.gamma(shape, mean / shape, (*np.shape(weight), cells))
    for cell in range(cells - 2, -1, -1):
        slopes[..., cell] = weight * slopes[..., cell + 1] + (1 - weight) * slopes[..., cell]
    return slopes


def assert_same_distribution(draws, expected):
    # The limit that 1,000 effective draws, which the sampler promises, pass 999 times in 1,000.
    assert stats.ks_2samp(np.ravel(draws), expected).statistic < 1.95 / np.sqrt(1000)


@pytest.mark.parametrize("memory_power", [5.0, 1.0, 0.2])
def test_with_no_dates_the_sampler_returns_its_prior(memory_power):
    cells = 12
    prior = gamma_rates.Prior(
        np.full(cells, 2.0),
        np.arange(cells) < cells - 1,
        np.full(cells, 1.5),
        np.full(cells, 1.5 / 20),
        np.full(cells, np.inf),
        5.0,
        5.0,
        memory_power,
        0.0,
    )
    # The top's prior is flat, so it is held to a window that says nothing of any duration.
    top = tabulate(lambda age: -((age - 1e4) ** 2) / 2, np.array([9994.0]), np.array([10006.0]))
    at_top = Places(np.zeros(1, dtype=int), np.zeros(1))
    target = gamma_rates_plan.pose(prior, top, at_top, top.centre, np.ones(1), np.array([0, cells]))
    probes = Places(np.r_[np.arange(cells), cells - 1], np.r_[np.zeros(cells), 1.0])
    run = Run(ad.Sampling(draws=3000), 1, None, lambda doing, share: None)
    chains = [
        partial(gamma_rates.advance, target, probes, gamma_rates_plan.start(target, rng), rng)
        for rng in run.generators(4)
    ]
    workload = gamma_rates_plan.workload(target, probes)
    draws = sample_until_converged(chains, cells + 1, 1, workload, run).draws

    rng = np.random.default_rng(0)
    memory = rng.beta(5, 5, 100_000)
    slopes = prior_slopes(rng, memory**memory_power, cells, 1.5, 20)
    assert_same_distribution(draws[..., -1], memory)
    assert_same_distribution(draws[..., cells] - draws[..., 0], 2 * slopes.sum(axis=1))
    for cell in (0, 5, cells - 1):
        assert_same_distribution(draws[..., cell + 1] - draws[..., cell], 2 * slopes[:, cell])


@pytest.mark.filterwarnings("ignore::agedepth.ConvergenceWarning")
@pytest.mark.parametrize("normal", [True, False])
def test_simulation_based_calibration_gives_uniform_ranks(calendar_dates, normal):
    """Two zones with their own priors, and between them a hiatus."""
    rng, runs = np.random.default_rng(1), 120
    dated, asked = np.array([0, 3.3, 6, 9.5, 13, 14.2, 20]), np.array([0, 5, 10, 11, 17, 20])
    errors = np.array([5, 30, 2, 20, 30, 8, 15])
    model = ad.Bacon(thick=2, acc_mean=(20, 50), acc_shape=(1.5, 3), mem_depth=2, normal=normal)
    section = ad.Section(hiatuses=[ad.Hiatus(10, mean=300, sd=150)])
    ranks = []
    for seed in range(runs):
        memory, gap = rng.beta(5, 5), rng.gamma(4, 75)
        slopes = np.r_[prior_slopes(rng, memory, 5, 1.5, 20), prior_slopes(rng, memory, 7, 3, 50)]
        knots = 5000 + np.r_[0, np.cumsum(2 * slopes)]

        def truth(depths, knots=knots, gap=gap):
            return np.interp(depths, np.arange(0, 25, 2), knots) + gap * (depths > 10)

        noise = rng.standard_normal(7) if normal else rng.standard_t(6, 7) * np.sqrt(4 / 3)
        dates = calendar_dates(dated, truth(dated) + errors * noise, errors)
        quick = ad.Sampling(chains=2, draws=200, max_iterations=2500)
        fit = ad.fit(dates, model, section=section, seed=seed, sampling=quick, threads=1)
        parameters = fit.posterior.draws.parameters
        draws = np.dstack([fit.ages(asked), parameters["memory"].draws, fit.hiatuses()])
        ranks.append((draws < np.r_[truth(asked), memory, gap]).mean(axis=(0, 1)))
    assert min(stats.kstest(column, "uniform").pvalue for column in np.transpose(ranks)) > 0.001


def test_two_modes_on_a_calibration_plateau_match_quadrature():
    """One section between two dates, so the posterior is a function of two ages."""
    table = pd.DataFrame({"id": ["a", "b"], "age": [2210, 2470], "error": 12, "depth": [0, 9.9]})
    model = ad.Bacon(thick=10, acc_mean=30, add_bottom=False)
    fit = ad.fit(ad.read_dates(table), model, seed=1, sampling=ad.Sampling(draws=5000))

    ages = np.arange(1500.0, 3500)
    mean, error = ad.get_curve("intcal20").at(ages)
    top, base = ((4 + (y - mean) ** 2 / (2 * (12**2 + error**2))) ** -3.5 for y in table["age"])
    slope = stats.gamma(1.5, scale=30 / 1.5).pdf((ages[None] - ages[:, None]) / 9.9)
    joint = top[:, None] * slope * base[None]
    for depth, density in [(0, joint.sum(axis=1)), (9.9, joint.sum(axis=0))]:
        expected = np.cumsum(density) / density.sum()
        found = np.searchsorted(np.sort(fit.ages(depth).values.ravel()), ages + 0.5) / 20_000
        assert np.abs(found - expected).max() < 0.025
    upper = joint.sum(axis=1)[(ages > 2140) & (ages < 2320)]
    valley = 20 + upper[20:-20].argmin()
    assert min(upper[:valley].max(), upper[valley:].max()) > 2 * upper[valley]


@pytest.mark.parametrize(
    ("core", "acc_mean", "sds", "share"),
    [
        ("MSB2K", 20, 0.2, 0.15),
        ("RLGH3", 50, 0.35, 0.3),
        ("Sluggan", 20, 0.35, 0.3),
        ("Glendalough", 10, 0.35, 0.3),
    ],
)
def test_ages_agree_with_rbacon(shared, core, acc_mean, sds, share):
    folder = shared / "reference" / "bacon"
    expected = pd.read_csv(folder / f"{core}.ages.csv")
    dates = ad.read_dates(folder / f"{core}.dates.csv")
    fit = ad.fit(dates, ad.Bacon(thick=5, acc_mean=acc_mean), seed=1)
    found = fit.summary(expected["depth"])
    assert fit.converged
    assert (abs(found["median"] - expected["median"]) < sds * expected["sd"]).all()
    widths = (found["hi95"] - found["lo95"]) / (expected["hi95"] - expected["lo95"])
    assert widths.between(1 - share, 1 + share).all()
