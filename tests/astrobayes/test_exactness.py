"""The sampler against sums that use none of its tables or moves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import integrate, stats

import agedepth as ad
from agedepth.evidence.likelihood import DateLikelihood
from agedepth.evidence.outliers import OutlierMixture
from agedepth.posterior.modes import find_modes
from agedepth.spectra import layer_scores

LEVELS = np.array([0.03, 0.16, 0.5, 0.84, 0.97])
RATES = np.linspace(5, 16, 1101)[1:] - 0.005


def fit(site, *inputs, **settings):
    """The records here are mostly noise, so that the posteriors are broad."""
    return site.fit(*inputs, check_signal=False, **settings)


def assert_follows(draws, values, weights):
    """The draws' quantiles have the right ranks among weighted values."""
    limits = np.quantile(draws, LEVELS)
    ranks = [weights[values <= limit].sum() / weights.sum() for limit in limits]
    assert_allclose(ranks, LEVELS, atol=4 * 0.5 / np.sqrt(0.6 * np.size(draws)))


def rate_draws(chron, layer):
    return chron.posterior.draws.parameters[f"rate_{layer}"].draws


def rates_from_record(chron, site, tops, bases, rng, form="package"):
    """One rate for each pair of limits, drawn from the record's score."""
    record = chron.posterior.problem.records[0]
    inside = np.ravel_multi_index(record.measured_inside(tops, bases), (len(record) + 1,) * 2)
    _, first, pair = np.unique(inside, return_index=True, return_inverse=True)
    scores = layer_scores(record, site.targets, tops[first], bases[first], RATES, form=form)
    ranks = (scores.probability.cumsum(axis=1) + np.arange(len(first))[:, None]).ravel()
    cell = np.searchsorted(ranks, pair + rng.random(len(tops))) % len(RATES)
    return RATES[cell] + rng.uniform(-0.005, 0.005, len(tops))


@pytest.mark.parametrize("form", ["package", "paper"])
def test_with_one_date_rates_follow_the_score_averaged_over_boundaries(site, form):
    layers = site.layers(thickness=[0.2, 0.6, 0], hiatus=())
    chron = fit(site, site.dates([2]), site.record(noise=6), layers, likelihood=form, draws=2500)
    rng, count = np.random.default_rng(1), 100_000
    limits = rng.uniform(-0.1, 0.1, count), rng.uniform(3.7, 4.3, count), np.full(count, 10)
    for layer in (1, 2):
        expected = rates_from_record(chron, site, limits[layer - 1], limits[layer], rng, form)
        assert_follows(rate_draws(chron, layer), expected, np.ones(count))
    assert_follows(chron.ages(2), rng.normal(site.true_age(2), 0.02, count), np.ones(count))


@pytest.mark.parametrize("outliers", [False, True])
def test_all_parts_together_match_importance_sampling(site, outliers):
    """A loose hiatus with a gamma prior, a bed that straddles it, and a date that is off."""
    table = site.dates([1, 4.1, 6, 9], 0.06, [0.8, 0.6, 0, 0], shift=[0, 0, 0.2, 0])
    chron = fit(
        site,
        table,
        site.record(noise=6),
        site.layers(thickness=[0, 0.5, 0]),
        section=ad.Section(hiatuses=[ad.Hiatus(4, mean=0.2, sd=0.12)]),
        outliers=outliers,
        draws=2500,
    )
    rng, count = np.random.default_rng(2), 300_000
    boundary, anchor = rng.uniform(3.75, 4.25, count), rng.uniform(49.6, 50.4, count)
    upper = rates_from_record(chron, site, np.zeros(count), boundary, rng)
    lower = rates_from_record(chron, site, boundary, np.full(count, 10), rng)
    gap = rng.gamma((0.2 / 0.12) ** 2, 0.12**2 / 0.2, count)

    def age(depth):
        below = (depth > boundary) * (gap + (depth - boundary) / lower)
        return anchor + np.minimum(depth, boundary) / upper + below

    errors = np.array(
        [
            (date.age - age(date.position + date.thickness * (rng.random(count) - 0.5))) / 0.06
            for date in table.itertuples()
        ]
    )
    wild = outliers * 0.05 * stats.t.pdf(errors, 3, scale=5)
    density = 0.95 * stats.norm.pdf(errors) + wild
    weights = density.prod(axis=0)
    for draws, values in [
        (rate_draws(chron, 1), upper),
        (rate_draws(chron, 2), lower),
        (chron.hiatuses(), gap),
        (chron.posterior.draws.ensemble.jump_depth, boundary),
        *((chron.ages(depth), age(depth)) for depth in (0, 3.9, 4.2, 10)),
    ]:
        assert_follows(draws, values, weights)
    assert_allclose(chron.dates()["residual"], errors @ weights / weights.sum(), atol=0.15)
    if outliers:
        expected = (wild / density) @ weights / weights.sum()
        assert_allclose(chron.dates()["outlier_probability"], expected, atol=0.03)


def test_redrawn_positions_give_the_average_of_the_posteriors(site):
    table = site.dates([1, 3.5], [0.02, 0.04], [0.9, 0.6])
    layers = site.layers([0, 4], hiatus=())
    chron = fit(site, table, site.record(noise=9), layers, draws=2500)
    assert chron.model.date_positions == "redrawn"
    rng, record = np.random.default_rng(3), chron.posterior.problem.records[0]
    depths = np.array([[1], [3.5]]) + [[0.9], [0.6]] * (rng.random((2, 4000)) - 0.5)
    anchors = table["age"].to_numpy()[:, None, None] - depths[..., None] / RATES[::2]
    weights = layer_scores(record, site.targets, 0, 4, RATES[::2]).probability
    weights = weights * stats.norm.pdf(anchors[0] - anchors[1], scale=np.hypot(0.02, 0.04))
    weights /= weights.sum(axis=1, keepdims=True)
    anchor = rng.normal(0.8 * anchors[0] + 0.2 * anchors[1], 0.02 * np.sqrt(0.8))
    assert_follows(chron.ages(0), anchor, weights)
    assert_follows(chron.ages(4), anchor + 4 / RATES[::2], weights)


def test_rival_readings_of_conflicting_dates_get_their_shares(site):
    table = site.dates([1, 3], 0.01, shift=[0, 2]).assign(outlier_prior=[0.1, 0.3])
    layers = site.layers([0, 4], hiatus=(), limits=(0.5, 16))
    chron = fit(site, table, site.record(noise=0.5), layers, likelihood="paper")
    assert chron.converged
    # Either date lies as far out in the same tail, so only their priors weigh the two readings.
    assert float((chron.ages(1) > 51).mean()) == pytest.approx(0.1 / (0.1 + 0.3), abs=0.035)


def test_the_outlier_mixture_is_a_density_without_a_unit(site):
    table = site.dates([1, 2, 3], [0.02, 0.05, 0]).assign(outlier_prior=[np.nan, 0.4, 0.4])
    mixture = OutlierMixture(DateLikelihood(ad.read_dates(table), 0))
    assert_allclose(mixture.prior, [0.05, 0.4, 0])
    errors = np.sinh(np.linspace(-9, 9, 4001))
    ages = mixture.likelihood.measurement[:, None] + np.outer(mixture.likelihood.error, errors)
    assert_allclose(integrate.trapezoid(np.exp(mixture.log_density(ages)), ages), 1, atol=1e-4)
    wild = 0.05 * stats.t.pdf(errors, 3, scale=5)
    chance = mixture.probability(ages)
    assert_allclose(chance[0], wild / (wild + 0.95 * stats.norm.pdf(errors)), rtol=1e-6)
    assert not chance[2].any()


def test_modes_are_found_with_their_weights():
    rng = np.random.default_rng(4)
    draws = np.r_[rng.normal(6, 0.2, 3400), rng.normal(13, 0.6, 600)]
    assert_allclose(find_modes(draws), [(6, 0.85), (13, 0.15)], rtol=0.03)
    for single in (rng.normal(9, 1, 4000), rng.uniform(5, 20, 4000)):
        assert len(find_modes(single)) == 1


def test_inner_layers_between_two_dates_match_importance_sampling(site):
    middles, widths = np.array([0, 2, 4, 6, 8]), np.array([0, 0.7, 0.7, 0.7, 0])
    table, layers = site.dates([0, 8], 0.01), site.layers(middles, widths, hiatus=())
    chron = fit(site, table, site.record(noise=12), layers, draws=2500)
    rng, count = np.random.default_rng(5), 200_000
    limits = middles[:, None] + widths[:, None] * (rng.random((5, count)) - 0.5)
    rates = np.array([rates_from_record(chron, site, *limits[i : i + 2], rng) for i in range(4)])
    time = (np.diff(limits, axis=0) / rates).sum(axis=0)
    weights = stats.norm.pdf(time, np.ptp(table["age"]), 0.01 * np.sqrt(2))
    for layer, values in enumerate(rates, start=1):
        assert_follows(rate_draws(chron, layer), values, weights)
