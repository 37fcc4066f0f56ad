"""The default model's sampler against targets that are known without it."""

from functools import partial

import numpy as np
import pytest
from scipy import stats

import agedepth as ad
from agedepth.evidence.scatter import OUTLIER_SCALE
from agedepth.inference.log_rates import sampler as log_rates
from agedepth.inference.log_rates.state import EXPONENT, LEVEL_SD, LOG_AMPLITUDE, REGIME
from agedepth.inference.power_law import EXPONENTS, Field, covariance
from agedepth.inference.schedule import Round
from agedepth.models.auto.setup import Setup
from agedepth.models.common import auto_prior as hyper
from agedepth.models.common import survey
from agedepth.posterior.problem import pose


def shares(values, count):
    return np.bincount(values.astype(int), minlength=count) / len(values)


def normalised(weights):
    return np.array(list(weights)) / sum(weights)


def draw_noise(rng, lengths, exponent):
    centre = np.eye(len(lengths)) - lengths / lengths.sum()
    spread = centre @ covariance(lengths, exponent) @ centre.T
    return rng.multivariate_normal(np.zeros(len(lengths)), spread, method="eigh")


def explore(setup, seed, draws, repeats):
    """The states of one long chain, which makes each move so many times a draw."""
    rng, out = np.random.default_rng(seed), np.empty((draws, setup.row_size))
    plan = Round(repeats, 200, draws, first=True)
    log_rates.advance(setup.target, *setup.start(rng), rng, plan.sweeps(0, plan.length), out)
    return setup.states(out)


def test_with_no_dates_the_sampler_returns_its_prior(calendar_dates, monkeypatch):
    monkeypatch.setattr(hyper, "GAPS_EXPECTED", 1.0)
    depths = np.array([0, 3, 20, 41, 60, 100.0])
    section = ad.Section(hiatuses=[ad.Hiatus(50, mean=300, sd=150)])
    setup = Setup(pose([calendar_dates(depths, 1e6 + 20 * depths)], section, None))
    tables = setup.target.tables.log_likelihood.reshape(len(hyper.REGIMES), len(depths), -1)
    tables[:, 1:] = 0
    tables[:, 0] = tables[0, 0]  # The top's prior is flat, so one date must hold it.
    state = explore(setup, 1, 30_000, np.full(setup.move_count, 12))

    density = normalised(np.exp(hyper.AMPLITUDE_LOG_DENSITY))
    mean = density @ hyper.LOG_AMPLITUDES
    assert state.hyper[:, LOG_AMPLITUDE].mean() == pytest.approx(mean, abs=0.05)
    sd = np.sqrt(density @ (hyper.LOG_AMPLITUDES - mean) ** 2)
    assert state.hyper[:, LOG_AMPLITUDE].std() == pytest.approx(sd, rel=0.05)
    for entry, weights in [(EXPONENT, hyper.EXPONENT_WEIGHTS), (REGIME, hyper.REGIMES.values())]:
        expected = normalised(weights)
        assert shares(state.hyper[:, entry], len(expected)) == pytest.approx(expected, abs=0.025)
    level = state.log_rate @ setup.target.cells.share
    assert (level.mean(), level.std()) == pytest.approx((np.log(setup.slope), LEVEL_SD), abs=0.1)

    free = state.step_size[:, 1:]
    chance = hyper.STEPS_EXPECTED / hyper.STEP_SLOTS
    odds = 0.81 * chance / (1 - chance)  # None lies between the dates that flank the hiatus.
    assert (free != 0).mean() == pytest.approx(odds / (1 + odds), rel=0.1)
    for sizes in (free[free != 0], state.step_size[:, 0]):
        assert sizes.std() == pytest.approx(hyper.STEP_SD, rel=0.07)
    odds = np.exp(setup.target.cells.gap_log_odds)
    assert (state.gap > 0).mean(axis=0) == pytest.approx(odds / (1 + odds), abs=0.02)
    log_gaps = np.log(state.gap[state.gap > 0] / (hyper.GAP_SHARE * setup.slope * 100))
    assert (log_gaps.mean(), log_gaps.std()) == pytest.approx((0, hyper.GAP_LOG_SD), abs=0.08)
    hiatus = np.diff(state.ages)[:, setup.coarse.jump_cells]
    assert (hiatus.mean(), hiatus.std()) == pytest.approx((300, 150), rel=0.05)
    deposit = setup.coarse.thickness * np.exp(state.log_rate)
    np.testing.assert_allclose(np.diff(state.ages), deposit + state.gap, rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(
    ("kind", "depths", "ages"),
    [
        (0, [0, 20, 45, 55, 80, 100], [0, 400, 1200, 800, 1600, 2000]),
        (0, [0, 0, 50, 90, 100], [0, 300, 1100, 2200, 1900]),
        (1, [0, 40, 65, 100], [0, 300, 1500, 1800]),
        (2, [0, 10, 60, 70, 100], [0, 100, 2000, 2100, 2400]),
    ],
    ids=["rivals", "rivals at the ends", "landing", "hop"],
)
def test_jumps_leave_the_posterior_as_it_is(calendar_dates, monkeypatch, kind, depths, ages):
    """They are made so often here that a wrong Hastings factor would outweigh the other moves."""
    monkeypatch.setattr(hyper, "GAPS_EXPECTED", 1.0)
    setup = Setup(pose([calendar_dates(depths, np.add(ages, 5000), 50)], ad.Section(), None))
    target = setup.target
    jumps = len(target.moves.nodes) + np.flatnonzero(target.others[:, 0] == log_rates._JUMP)
    tested = jumps[target.jumps.about[:, 0] == kind]
    assert tested.size
    repeats = np.full(setup.move_count, 3)
    repeats[jumps] = 0
    plain = explore(setup, 1, 10_000, repeats)
    repeats[tested] = 40
    jumping = explore(setup, 2, 10_000, repeats)
    for level, age in zip([0.25, 0.75], np.quantile(plain.ages, [0.25, 0.75], axis=0), strict=True):
        assert (jumping.ages < age).mean(axis=0) == pytest.approx(level, abs=0.05)
    assert (jumping.gap > 0).mean(axis=0) == pytest.approx((plain.gap > 0).mean(axis=0), abs=0.04)


def test_the_amplitude_is_the_spread_between_adjacent_fifths():
    contrast = np.repeat([1, -1, 0], [20, 20, 60]) / 20
    for exponent in EXPONENTS:
        variance = contrast @ covariance(np.full(100, 0.01), exponent) @ contrast
        assert variance == pytest.approx(1, rel=1e-3)


def test_the_detail_completes_the_prior_of_the_interval_means():
    rng, lengths = np.random.default_rng(0), np.array([3, 1, 2, 2, 4, 1, 1, 6]) / 20
    field = Field(lengths, np.array([0, 0, 0, 1, 1, 2, 2, 2]))
    direct = np.array([draw_noise(rng, lengths, EXPONENTS[3]) for _ in range(4000)])
    means = np.add.reduceat(direct * lengths, [0, 3, 5], axis=1) / [0.3, 0.3, 0.4]
    detail = field.detail(means, np.ones(4000), np.full(4000, 3), rng)

    def joint(cells):
        return np.cov(np.column_stack([np.diff(cells)[:, [0, 1, 3, 5, 6]], np.diff(means)]).T)

    assert joint(detail) == pytest.approx(joint(direct), abs=0.12)


@pytest.mark.filterwarnings("ignore::agedepth.ConvergenceWarning")
def test_cores_drawn_from_the_prior_give_uniform_ranks(calendar_dates, monkeypatch):
    """They are drawn whole on a fine grid, so this also tests the split into means and detail."""
    monkeypatch.setattr(survey, "mean_rate", lambda problem: 20.0)
    monkeypatch.setattr(survey, "refuse_reversed", lambda problem: None)
    rng, grid = np.random.default_rng(2), np.linspace(0, 100, 101)
    dated, asked = np.array([0, 9, 24, 31, 55, 70, 88, 100.0]), np.array([4, 24, 43, 62, 100.0])
    ranks = []
    for seed in range(100):
        log_amplitude = rng.choice(
            hyper.LOG_AMPLITUDES, p=normalised(np.exp(hyper.AMPLITUDE_LOG_DENSITY))
        )
        exponent = rng.choice(EXPONENTS, p=normalised(hyper.EXPONENT_WEIGHTS))
        log_rate = np.exp(log_amplitude) * draw_noise(rng, np.full(100, 0.01), exponent)
        for _ in range(rng.binomial(hyper.STEP_SLOTS, hyper.STEPS_EXPECTED / hyper.STEP_SLOTS)):
            log_rate += rng.normal(0, hyper.STEP_SD) * (grid[1:] > rng.uniform(0, 100))
        time = np.exp(log_rate - log_rate.mean() + rng.normal(np.log(20), LEVEL_SD))
        gaps = rng.lognormal(np.log(2000 * hyper.GAP_SHARE), hyper.GAP_LOG_SD, 100)
        time += gaps * (rng.random(100) < hyper.GAPS_EXPECTED / 100)
        truth = partial(np.interp, xp=grid, fp=1e5 + np.append(0, time.cumsum()))
        scatter, outliers = rng.choice(list(hyper.REGIMES), p=normalised(hyper.REGIMES.values()))
        wild = OUTLIER_SCALE * rng.standard_cauchy(8)
        noise = scatter * np.where(rng.random(8) < outliers, wild, rng.standard_normal(8))
        dates = calendar_dates(dated, truth(dated) + 30 * noise, 30)
        quick = ad.Sampling(chains=2, draws=200, max_iterations=3000)
        fit = ad.fit(dates, ad.Auto(), seed=seed, sampling=quick, threads=1)
        ranks.append((fit.ages(asked).values < truth(asked)).mean(axis=(0, 1)))
    assert min(stats.kstest(column, "uniform").pvalue for column in np.transpose(ranks)) > 0.001
