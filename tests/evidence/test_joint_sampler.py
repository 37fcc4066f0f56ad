"""The samplers on joint evidence, against targets that are known without them."""

import os
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import agedepth as ad
from agedepth.evidence.lead210 import DECAY, LeadSettings
from agedepth.evidence.scatter import Regime, ScatteredDates
from agedepth.inference import links
from agedepth.inference.log_rates import sampler as log_rates
from agedepth.inference.log_rates.state import LEVEL_SD, LOG_AMPLITUDE, REGIME
from agedepth.inference.power_law import EXPONENTS, covariance
from agedepth.inference.schedule import Round
from agedepth.inference.tables import tabulate
from agedepth.models.auto.setup import Setup
from agedepth.models.common import auto_prior as hyper
from agedepth.models.common import survey
from agedepth.posterior.problem import pose

pytestmark = pytest.mark.filterwarnings("ignore::agedepth.ConvergenceWarning")

REPLICATES = int(os.environ.get("AGEDEPTH_REPLICATES", "25"))
SURFACE, RATE, GRID = -60.0, 8.0, np.arange(101.0)
NODES = np.arange(-200, 80_000, 10.0)
CURVE = ad.Curve("wavy", "", NODES, NODES + 40 * np.sin(NODES / 60), 15 + 0 * NODES, (-200, 80_000))
PRIORS = {"supply_mean": 80, "supply_shape": 6, "supported_mean": 15, "supported_shape": 8}


def simulate(rng, truth, radium="constant", student=True):
    """One of every kind of evidence, and the true unknowns by name."""
    supply, supported = rng.gamma(6, 80 / 6), rng.gamma(8, 15 / 8, 6 if radium == "varying" else 1)
    offset, (drift, tracer) = rng.normal(200, 100), rng.standard_normal(2)
    depth = 47 + stats.truncnorm.rvs(-3, 3, random_state=rng)

    def errors():
        return rng.standard_t(6, 6) * np.sqrt(4 / 3) if student else rng.standard_normal(6)

    base = np.array([1, 2, 3, 5, 8, 12.0])
    share = np.exp(-DECAY * (truth(base - 1) - SURFACE)) - np.exp(-DECAY * (truth(base) - SURFACE))
    slices = {"id": list("abcdef"), "top": base - 1, "base": base, "mass": 2.0}
    slices |= {"activity": supported + supply * share / DECAY / 2 + 8 * errors(), "error": 8.0}
    slices |= {"radium": supported + 3 * errors(), "radium_error": 3.0}
    settings = LeadSettings(sampling_year=1950 - SURFACE, radium=radium, **PRIORS)

    depths = np.array([30, 55, 70, 100.0])
    shell = np.array([1, 0, 1, 1])
    measured = rng.normal(CURVE.at(truth(depths))[0] + offset * shell, np.hypot(25, 15))
    table = {"id": list("wxyz"), "depth": depths, "age": measured, "error": 25.0, "curve": "wavy"}
    ash = rng.normal(truth([62, 90]) + 30 * tracer, 10)
    side = "older_than" if rng.normal(truth(80), 20) > 600 else "younger_than"
    skew = abs(drift) * (-40 if rng.random() < 0.8 else 10)
    evidence = [
        ad.Dates(pd.DataFrame(table), {"wavy": CURVE}),
        ad.Lead210(pd.DataFrame(slices), settings),
        ad.Reservoir("shell", dates=["w", "y", "z"], mean=200, sd=100),
        ad.Level(id="ash1", depth=62, age=ash[0], error=10),
        ad.Level(id="ash2", depth=90, age=ash[1], error=10),
        ad.Systematic("tracer", dates=["ash1", "ash2"], error=30),
        ad.Level(id="tie", depth=47, depth_error=1, age=rng.normal(truth(depth), 8), error=8),
        ad.Level(depth=80, error=20, **{side: 600}),
        ad.Level(depth=20, age=truth(20) + skew, minus=10, plus=40),
        ad.Interval(top=35, base=40, duration=rng.normal(truth(40) - truth(35), 2), error=2),
        ad.Interval(top=40, base=58, duration=rng.normal(truth(58) - truth(40), 4), error=4),
    ]
    true = {"reservoir_shell": offset, "systematic_tracer": tracer, "depth_4": depth}
    true |= {"lead210_supply": supply}
    return evidence, true | ({} if radium == "varying" else {"lead210_supported": supported[0]})


def bacon_curve(rng):
    weight, slopes = rng.beta(5, 5) ** 2, rng.gamma(1.5, RATE / 1.5, 52)
    for cell in range(50, -1, -1):
        slopes[cell] += weight * (slopes[cell + 1] - slopes[cell])
    return np.repeat(slopes[:50], 2)


def auto_curve(rng):
    weights = np.exp(hyper.AMPLITUDE_LOG_DENSITY)
    amplitude = np.exp(rng.choice(hyper.LOG_AMPLITUDES, p=weights / weights.sum()))
    centre = np.eye(100) - 0.01
    spread = centre @ covariance(np.full(100, 0.01), rng.choice(EXPONENTS)) @ centre
    log_rate = amplitude * rng.multivariate_normal(np.zeros(100), spread, method="eigh")
    for _ in range(rng.binomial(hyper.STEP_SLOTS, hyper.STEPS_EXPECTED / hyper.STEP_SLOTS)):
        log_rate += rng.normal(0, hyper.STEP_SD) * (GRID[1:] > rng.uniform(0, 100))
    gaps = rng.lognormal(np.log(100 * RATE * hyper.GAP_SHARE), hyper.GAP_LOG_SD, 100)
    gaps *= rng.random(100) < hyper.GAPS_EXPECTED / 100
    return np.exp(log_rate - log_rate.mean() + rng.normal(np.log(RATE), LEVEL_SD)) + gaps


@pytest.mark.parametrize(
    ("model", "curve", "radium"),
    [
        (ad.Bacon(thick=2, acc_mean=RATE, normal=True), bacon_curve, "constant"),
        (ad.Auto(), auto_curve, "varying"),
    ],
)
def test_cores_drawn_from_the_prior_give_uniform_ranks(model, curve, radium, monkeypatch):
    monkeypatch.setattr(survey, "mean_rate", lambda problem: RATE)
    monkeypatch.setattr(hyper, "REGIMES", {Regime(1.0, 0.0): 1.0})
    monkeypatch.setattr("agedepth.evidence.scatter.DEFAULT_PRIOR", 0.0)
    rng, asked, ranks = np.random.default_rng(5), [2, 7, 20, 38, 47, 62, 80, 100], []
    quick = ad.Sampling(chains=2, draws=100, max_iterations=1500)
    while len(ranks) < REPLICATES:
        truth = partial(np.interp, xp=GRID, fp=SURFACE + np.append(0, curve(rng).cumsum()))
        try:
            evidence, true = simulate(rng, truth, radium, student=curve is auto_curve)
            fit = ad.fit(evidence, model, seed=len(ranks), sampling=quick, threads=1)
        except ad.InputError:  # Choosing by the data alone leaves the ranks uniform.
            continue
        found = fit.posterior.draws.parameters
        below = [(found[name].draws < value).mean() for name, value in true.items()]
        ranks.append([*(fit.ages(asked).values < truth(asked)).mean(axis=(0, 1)), *below])
    p_values = [stats.kstest(column, "uniform").pvalue for column in np.transpose(ranks)]
    print(np.round(p_values, 3), (abs(np.array(ranks) - 0.5) < 0.475).mean(axis=0).round(2))
    assert min(p_values) > 0.001


def run_chain(setup, rng, draws, flat=False, repeats=2):
    target = setup.target._replace(links=setup.linker.for_chain(rng))
    if flat:
        target.links.tables.log_likelihood[len(target.links.limits) :] = 0
        target.tables.log_likelihood.reshape(len(hyper.REGIMES), -1, 1473)[:, 1:] = 0
    now, new, steps = setup.start(rng)
    plan = Round(np.broadcast_to(repeats, len(steps)), 50, draws, True)
    out = np.empty((draws, setup.row_size))
    log_rates.advance(target, now, new, steps, rng, plan.sweeps(0, plan.length), out)
    return target.links, now, out


def straight(depths):
    return SURFACE + RATE * np.asarray(depths, dtype=float)


def plain_log_likelihood(setup, now, values):
    def ages_at(depths):
        return setup.coarse.locate(depths.ravel()).ages(now.ages)[None]

    likelihood, ages = setup.joint.dated(ages_at, values)
    regime = list(hyper.REGIMES)[int(now.hyper[REGIME])]
    dates = ScatteredDates(likelihood, setup.errors.half_span).log_densities(ages, [regime])
    return dates.sum() + setup.joint.log_pairs(ages_at, values)


@pytest.mark.parametrize("radium", ["constant", "varying"])
def test_the_samplers_tables_hold_the_plain_likelihood(radium):
    rng = np.random.default_rng(1)
    (dates, lead, _, *rest), _ = simulate(rng, straight, radium)
    dates = replace(dates, table=dates.table.assign(thickness=2.0, limit=["", "", "", "older"]))
    drifting = ad.Reservoir("shell", dates=["w", "y", "z"], mean=200, sd=100, drift=50)
    section = ad.Section(hiatuses=[ad.Hiatus(40, mean=20)], slumps=[(48, 49)], boundaries=[65])
    problem = pose([dates, lead, drifting, *rest], section, None)
    setup, differences = Setup(problem), []
    for _ in range(12):
        chain, now, out = run_chain(setup, rng, 1)
        values = setup.joint.named(setup.unknowns(out))
        plain = plain_log_likelihood(setup, now, values)
        if radium == "constant":
            plain -= setup.joint.lead.log_supported(values["lead210_supported"])
        differences.append(plain - now.log_likelihood.sum() - chain.now[len(chain.limits) :].sum())
    assert np.abs(differences).max() < 0.01


def test_with_flat_likelihoods_the_linked_moves_keep_the_prior():
    rng = np.random.default_rng(2)
    evidence, _ = simulate(rng, straight, "none")
    setup = Setup(pose(evidence, ad.Section(), None))
    # With no dates to hold it, the mean rate takes some 15 draws to give one that is independent.
    *_, out = run_chain(setup, rng, 30_000, flat=True)
    found, prior = setup.joint.named(setup.unknowns(out)), setup.joint.draw_prior(50_000, rng)
    for name, draws in found.items():
        assert draws.mean() == pytest.approx(prior[name].mean(), abs=0.08 * prior[name].std()), name
        assert draws.std() == pytest.approx(prior[name].std(), rel=0.06), name
    level = setup.states(out).log_rate @ setup.target.cells.share
    assert (level.mean(), level.std()) == pytest.approx((np.log(setup.slope), LEVEL_SD), abs=0.15)


def assert_prior_of_rates(setup, out):
    state = setup.states(out)
    level = state.log_rate @ setup.target.cells.share
    assert (level.mean(), level.std()) == pytest.approx((np.log(setup.slope), LEVEL_SD), abs=0.12)
    usual = np.average(hyper.LOG_AMPLITUDES, weights=np.exp(hyper.AMPLITUDE_LOG_DENSITY))
    assert state.hyper[:, LOG_AMPLITUDE].mean() == pytest.approx(usual, abs=0.06)
    present = state.step_size != 0
    assert present.sum(axis=1).mean() == pytest.approx(setup.step_count * step_chance(setup), 0.06)
    sizes = state.step_size[present]
    assert (sizes.mean(), sizes.std()) == pytest.approx((0, hyper.STEP_SD), abs=0.08)
    edges = setup.target.cells.edges
    within = np.interp(state.step_place[present], edges, np.arange(len(edges))) % 1
    assert (within[sizes > 0].mean(), within[sizes < 0].mean()) == pytest.approx((0.5, 0.5), 0.04)
    odds = np.exp(setup.target.cells.gap_log_odds)
    assert (state.gap > 0).mean(axis=0) == pytest.approx(odds / (1 + odds), abs=0.025)


def step_chance(setup):
    return 1 / (1 + np.exp(-setup.target.hyperprior.step_log_odds))


@pytest.mark.parametrize(
    ("dates", "column"),
    [([], links.LEVELLED), ([ad.Level(depth=3, age=-54, error=2)], links.HELD)],
    ids=["alone", "with a date among the slices"],
)
def test_with_flat_likelihoods_the_moves_of_lead_keep_the_prior(dates, column, monkeypatch):
    """They are made so often here that a wrong Jacobian would outweigh the other moves."""
    monkeypatch.setattr(hyper, "GAPS_EXPECTED", 1.0)
    monkeypatch.setattr(survey, "mean_rate", lambda problem: 2.0)
    base = np.array([1, 2, 3, 5, 8, 9.0])
    slices = {"id": list("abcdef"), "top": base - 1, "base": base, "mass": 2.0, "error": 4.0}
    slices |= {"activity": [200, 150, 100, 60, 25, 20.0], "radium": np.nan, "radium_error": np.nan}
    settings = LeadSettings(sampling_year=1950 - SURFACE, radium="none", **PRIORS)
    setup = Setup(pose([ad.Lead210(pd.DataFrame(slices), settings), *dates], ad.Section(), None))
    repeats, rng = np.ones(setup.move_count, dtype=int), np.random.default_rng(3)
    repeats[-setup.linker.move_count :] = 3
    chain, _, out = run_chain(setup, rng, 15_000, flat=True, repeats=repeats)
    assert (chain.plan.about[:, column] >= 0).any()
    assert_prior_of_rates(setup, out)
    supported, supply = setup.unknowns(out).T
    assert (supply.mean(), supply.std()) == pytest.approx((80, 80 / 6**0.5), rel=0.04)
    assert (supported.mean(), supported.std()) == pytest.approx((15, 15 / 8**0.5), rel=0.04)


def test_jumps_between_post_bomb_peaks_give_each_its_share():
    """The top's prior is flat, so with no other date it follows its own calibrated age."""
    table = {"depth": [5, 7, 30, 60], "age": [-1500, -970, 300, 700], "error": 30}
    dates = ad.read_dates(pd.DataFrame(table), postbomb="nh1")
    setup = Setup(pose([dates], ad.Section(coring_year=2015), None))
    assert {5, 7} <= set(setup.coarse.level)
    ages = np.linspace(-65, 0, 6501)
    density = np.exp(setup.problem.likelihood.log_normal(np.tile(ages, (4, 1)))[0])
    target, regimes = setup.target, len(hyper.REGIMES)
    target.tables.log_likelihood.reshape(regimes, 4, -1)[:, 1:] = 0
    sound = tabulate(setup.problem.likelihood.log_normal, *setup.problem.likelihood.window(6.0))
    target.tables.log_likelihood[::4] = sound.log_likelihood[0]
    repeats = np.full(setup.move_count, 2)
    repeats[len(target.moves.nodes) + np.flatnonzero(target.others[:, 0] == log_rates._JUMP)] = 10
    *_, out = run_chain(setup, np.random.default_rng(4), 20_000, repeats=repeats)
    top = setup.states(out).ages[:, 0]
    found = np.searchsorted(np.sort(top), ages) / len(top)
    assert found == pytest.approx(density.cumsum() / density.sum(), abs=0.02)
    assert 0.02 < (top > -20).mean() < 0.5
    assert_prior_of_rates(setup, out)
