"""Bacon's settings, and how it honours a section."""

import numpy as np
import pandas as pd
import pytest

import agedepth as ad

DEPTHS = np.array([0, 20, 40, 60, 80, 100.0])


def median(fit, depth, **options):
    return float(fit.ages(depth, **options).median())


def test_left_out_settings_follow_the_dates(lake):
    model = ad.fit(lake, ad.Bacon(), seed=1).model
    assert model.thick < np.ptp(lake.positions) / (len(lake) - 1)
    assert model.acc_mean == pytest.approx(17.5, rel=0.15)
    assert (model.acc_shape, model.mem_mean, model.mem_strength) == (1.5, 0.5, 10)


def test_derived_settings_give_one_answer_in_any_unit(calendar_dates):
    ages = np.array([100, 420, 1300, 1500, 2600, 2750.0]) + 1e4
    years = ad.fit(calendar_dates(DEPTHS, ages, 40), ad.Bacon(), seed=1).summary(DEPTHS[1:] - 7)
    deep = calendar_dates(DEPTHS / 100 + 3, ages / 1e6, 40 / 1e6, age_unit="Ma")
    myr = ad.fit(deep, ad.Bacon(), seed=1).summary((DEPTHS[1:] - 7) / 100 + 3)
    assert (abs(myr["median"] * 1e6 - years["median"]) < 0.15 * years["sd"]).all()
    assert (myr["sd"] * 1e6).to_numpy() == pytest.approx(years["sd"].to_numpy(), rel=0.1)


def test_radiocarbon_in_ka_gives_the_same_ages(lake):
    table = lake.table[["id", "age", "error", "depth", "curve"]]
    in_ka = ad.read_dates(table.assign(age=table.age / 1e3, error=table.error / 1e3), age_unit="ka")
    years, ka = (ad.fit(dates, ad.Bacon(), seed=1).summary([50, 300]) for dates in (lake, in_ka))
    assert (abs(ka["median"] * 1e3 - years["median"]) < 0.15 * years["sd"]).all()


def test_t_errors_resist_a_gross_outlier_and_normal_ones_do_not(calendar_dates):
    dates = calendar_dates(DEPTHS, [0, 400, 2800, 1200, 1600, 2000])
    robust = ad.fit(dates, ad.Bacon(), seed=1)
    assert median(robust, 40) == pytest.approx(800, abs=60)
    assert robust.dates()["doubtful"].tolist() == [False, False, True, False, False, False]
    assert robust.dates()["outlier_probability"][2] > 0.99
    assert median(ad.fit(dates, ad.Bacon(normal=True), seed=1), 40) > 1500


def test_a_date_s_own_t_parameters_win():
    table = pd.DataFrame({"id": "x", "age": [0, 400, 1500, 1200, 1600], "error": 30, "cc": 0})
    table = table.assign(depth=DEPTHS[:5], ta=[3, 3, 333, 3, 3], tb=[4, 4, 334, 4, 4])
    assert median(ad.fit(ad.read_dates(table), ad.Bacon(), seed=1), 40) > 1400


def test_each_zone_has_its_own_prior(calendar_dates):
    model = ad.Bacon(thick=2, acc_mean=[5, 50], acc_shape=[1.5, 20])
    section = ad.Section(boundaries=[50])
    fit = ad.fit(calendar_dates([0], [0], 1), model, section=section, depths=[0, 100], seed=1)
    assert float(fit.duration(0, 50).mean()) == pytest.approx(250, rel=0.03)
    assert float(fit.duration(50, 100).mean()) == pytest.approx(2500, rel=0.01)


def test_a_hiatus_is_a_jump_with_a_measured_duration(broken_core):
    low, high = np.quantile(broken_core.hiatuses(), [0.025, 0.975])
    assert 2800 < low < 3000 < high < 3200
    jump = broken_core.ages(50, side="older") - broken_core.ages(50)
    np.testing.assert_allclose(jump, broken_core.hiatuses()[..., 0])
    np.testing.assert_allclose(broken_core.ages(50 - 1e-9), broken_core.ages(50), atol=1e-5)
    np.testing.assert_allclose(broken_core.ages(50 + 1e-9), broken_core.ages(50, side="older"))


def test_a_slump_takes_no_time(broken_core):
    assert float(broken_core.duration(10, 20).max()) < 1e-9
    assert median(broken_core, 30) == pytest.approx(400, abs=20)


@pytest.mark.parametrize(
    "section",
    [
        {"hiatuses": [0]},
        {"hiatuses": [0.01, 99.99]},
        {"hiatuses": [40]},
        {"hiatuses": [50, 50.001], "boundaries": [50.002]},
        {"hiatuses": [45, 55], "slumps": [(45, 55)]},
        {"hiatuses": [50], "slumps": [(45, 55), (55, 58)]},
        {"slumps": [(-5, 5), (95, 110)], "boundaries": [-10, 0, 100]},
    ],
    ids=str,
)
def test_breaks_may_lie_anywhere(calendar_dates, section):
    section = ad.Section(**section)
    gaps = sum(1000 * (hiatus.depth < DEPTHS) for hiatus in section.hiatuses)
    ages = 500 + 20 * section.without_slumps(DEPTHS) + gaps
    fit = ad.fit(calendar_dates(DEPTHS, ages, 10), ad.Bacon(), section=section, seed=1)
    assert fit.converged
    assert fit.summary(DEPTHS)["median"].to_numpy() == pytest.approx(ages, abs=8)
    assert fit.ages(np.linspace(0, 100, 777)).diff("depth").min() > -1e-9


@pytest.mark.parametrize("depth", [-5, 100, 120])
def test_a_hiatus_with_dates_on_one_side_needs_a_prior(calendar_dates, depth):
    dates = calendar_dates(DEPTHS, 5000 + 20 * DEPTHS)
    with pytest.raises(ad.InputError, match="cannot be measured"):
        ad.fit(dates, ad.Bacon(), section=ad.Section(hiatuses=[depth]))
    section = ad.Section(hiatuses=[ad.Hiatus(depth, mean=500, sd=100)])
    duration = ad.fit(dates, ad.Bacon(), section=section, seed=1).hiatuses()
    assert (float(duration.mean()), float(duration.std())) == pytest.approx((500, 100), abs=10)


def test_a_hiatus_keeps_within_its_limit(calendar_dates):
    dates = calendar_dates(DEPTHS, 20 * DEPTHS + 1000 * (DEPTHS > 50))
    fit = ad.fit(dates, ad.Bacon(hiatus_max=700), section=ad.Section(hiatuses=50), seed=1)
    assert 650 < fit.hiatuses().max() < 700


def test_heights_mirror_depths(calendar_dates):
    ages = 20 * DEPTHS + 900 * (DEPTHS > 45)
    down = ad.fit(calendar_dates(DEPTHS, ages), section=ad.Section(hiatuses=[45]), seed=1)
    heights = calendar_dates(-DEPTHS, ages, axis="height")
    up = ad.fit(heights, section=ad.Section(hiatuses=[-45]), seed=1)
    np.testing.assert_array_equal(up.ages([-10, -45, -70]).values, down.ages([10, 45, 70]).values)
    assert up.summary()["depth"].is_monotonic_decreasing


def test_no_age_is_later_than_the_coring_date(calendar_dates):
    dates = calendar_dates([50, 70, 100], [100, 500, 1100])
    fit = ad.fit(dates, ad.Bacon(), section=ad.Section(coring_year=1990), depths=[0], seed=1)
    assert fit.ages(0).min() > -40
    with pytest.warns(ad.ExtrapolationWarning):
        assert fit.ages(-30).min() == -40


def test_an_error_of_zero_is_exact(calendar_dates):
    ages, errors = [-60, 300, 520, 1400], [0, 30, 0, 30]
    fit = ad.fit(calendar_dates([0, 21, 33.3, 70], ages, errors), ad.Bacon(), seed=1)
    assert fit.converged
    assert abs(fit.ages([0, 33.3]) - [-60, 520]).max() < 0.2


def test_a_modern_leaf_is_not_forced_into_the_fifties():
    table = pd.DataFrame(
        {"F14C": [1.02, 1.25, 1.55, 0.97], "error": 0.003, "depth": [1, 12, 18, 40]}
    )
    fit = ad.fit(ad.read_dates(table), ad.Bacon(), seed=1)
    assert median(fit, 1, calendar="ce") > 2005


@pytest.mark.parametrize(
    ("depths", "ages", "settings", "message"),
    [
        ([5], [100], {}, "one depth"),
        ([5, 5], [100, 130], {"thick": 1}, "one depth"),
        ([0, 50, 100], [3000, 2000, 1000], {}, "younger down"),
        ([0, 100], [0, 2000], {"thick": 1e-4}, "limit of 20,000 sections"),
        ([0, 100], [0, 2000], {"acc_mean": [5, 10]}, "1 zone"),
        ([0, 100], [0, 2000], {"thick": -1}, "greater than 0"),
        ([0, 100], [0, 2000], {"accmean": 3}, "did you mean 'acc_mean'"),
        ([0, 100], [0, 2000], {"hiatus_depths": 3}, "set through the Section"),
    ],
)
def test_what_cannot_be_fitted_is_refused(calendar_dates, depths, ages, settings, message):
    with pytest.raises(ad.InputError, match=message):
        ad.fit(calendar_dates(depths, ages), ad.Bacon(**settings))


SLOW_BASE = [0, 100, 200, 300, 400, 500, 600, 650, 700]


@pytest.mark.filterwarnings("ignore::agedepth.ConvergenceWarning")
@pytest.mark.parametrize("seed", [1, 2, 3])
def test_chains_do_not_all_settle_for_dropping_sound_dates(calendar_dates, seed):
    dates = calendar_dates(SLOW_BASE, [0, 500, 1000, 1500, 2000, 2500, 3000, 6500, 10_000])
    model, short = ad.Bacon(thick=35, acc_mean=5, mem_depth=7), ad.Sampling(max_iterations=8000)
    fit = ad.fit(dates, model, sampling=short, seed=seed)
    assert fit.ages(700).quantile(0.9) > 9900


def test_each_zone_s_rate_is_derived_from_its_own_dates(calendar_dates):
    dates = calendar_dates(SLOW_BASE, [0, 500, 1000, 1500, 2000, 2500, 3000, 8000, 13_000], 50)
    fit = ad.fit(dates, ad.Bacon(), section=ad.Section(boundaries=[600]), seed=1)
    assert fit.model.acc_mean == pytest.approx((5, 100))
    assert median(fit, 700) == pytest.approx(13_000, abs=60)


def test_derived_sections_follow_a_densely_dated_top(calendar_dates):
    ages, errors = (
        [-70, -62, -45, -13, 40, 110, 1400, 5700, 10_200],
        [1, 1, 2, 2, 8, 15, 30, 40, 50],
    )
    dates = calendar_dates([0, 5, 10, 15, 20, 25, 100, 300, 500], ages, errors)
    assert ad.fit(dates, ad.Bacon(), seed=1).dates()["residual"].abs().max() < 1.5


@pytest.mark.filterwarnings("ignore::agedepth.ExtrapolationWarning")
def test_dates_that_give_no_rate_give_no_confident_extrapolation(calendar_dates):
    ages = ad.fit(calendar_dates([10, 12], [1000, 1010]), ad.Bacon(), seed=1).ages(50) - 1000
    assert ages.quantile(0.975) > 10 * ages.quantile(0.025)


def test_exact_dates_that_the_curve_cannot_meet_are_refused(calendar_dates):
    dates = calendar_dates([0, 1, 2, 100], [-60, -57, -13, 2000], [0, 0, 0, 30])
    with pytest.raises(ad.InputError, match="error of 0"):
        ad.fit(dates, ad.Bacon(thick=5), seed=1)
