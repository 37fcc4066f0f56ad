"""What the default model finds, and what it honours."""

import numpy as np
import pandas as pd
import pytest

import agedepth as ad

DEPTHS = np.linspace(0, 300, 16)
NOISE = np.random.default_rng(0).standard_normal(16)


def covers(fit, depths, ages):
    table = fit.summary(depths)
    return ((table["lo95"] <= ages) & (ages <= table["hi95"])).all()


def test_it_is_the_default_and_finds_nothing_in_a_plain_core(calendar_dates):
    fit = ad.fit(calendar_dates(DEPTHS, 500 + 10 * DEPTHS + 30 * NOISE), seed=1)
    assert fit.model == ad.Auto()
    assert fit.converged
    assert not fit.tables
    assert not fit.dates()["doubtful"].any()
    assert covers(fit, DEPTHS[1:] - 9, 410 + 10 * DEPTHS[1:])
    assert fit.summary([150])["sd"][0] < 25


def test_the_answer_is_the_same_in_any_units(calendar_dates):
    ages = 1e5 + 10 * DEPTHS + DEPTHS**2 / 20 + 30 * NOISE
    years = ad.fit(calendar_dates(DEPTHS, ages), seed=1).summary(DEPTHS[1:] - 7)
    deep = calendar_dates(DEPTHS / 100 - 4, ages / 1e6, 30 / 1e6, age_unit="Ma")
    myr = ad.fit(deep, seed=1).summary((DEPTHS[1:] - 7) / 100 - 4)
    assert (abs(myr["median"] * 1e6 - years["median"]) < 0.15 * years["sd"]).all()
    assert (myr["sd"] * 1e6).to_numpy() == pytest.approx(years["sd"].to_numpy(), rel=0.12)


def test_an_abrupt_change_of_rate_is_found(calendar_dates):
    def truth(depths):
        return 500 + 5 * depths + 45 * np.maximum(depths - 167, 0)

    fit = ad.fit(calendar_dates(DEPTHS, truth(DEPTHS) + 30 * NOISE), seed=1)
    (change,) = fit.tables["rate_changes"].itertuples()
    assert change.top <= 167 <= change.base
    assert change.slowing_lo95 < 10 < change.slowing_hi95
    assert "changes abruptly" in fit.notes[-1]
    assert covers(fit, [150, 167, 190], truth(np.array([150, 167, 190])))


def test_an_undeclared_gap_is_placed_and_measured(calendar_dates):
    ages = 500 + 10 * DEPTHS + 2500 * (DEPTHS > 130)
    fit = ad.fit(calendar_dates(DEPTHS, ages + 30 * NOISE), seed=1)
    (gap,) = fit.tables["gaps"].itertuples()
    assert (gap.top, gap.base) == (120, 140)
    assert gap.probability > 0.9
    assert gap.duration_lo95 < 2500 < gap.duration_hi95
    assert "between 120 and 140" in fit.notes[-1]
    assert covers(fit, [125, 135], [1750, 4350])


@pytest.mark.parametrize("shift", [-900, 30_000])
def test_an_outlier_is_named_and_does_not_pull(calendar_dates, shift):
    ages = 1500 + 10 * DEPTHS + 30 * NOISE + shift * (DEPTHS == 100)
    fit = ad.fit(calendar_dates(DEPTHS, ages), seed=1)
    assert fit.dates().query("outlier_probability > 0.5")["depth"].tolist() == [100]
    assert covers(fit, [100], [2500])


def test_scatter_beyond_the_stated_errors_is_inferred(calendar_dates):
    depths, noise = np.repeat(DEPTHS, 2), np.random.default_rng(1).standard_normal(32)
    fit = ad.fit(calendar_dates(depths, 900 + 10 * depths + 100 * noise, 25), seed=1)
    assert 3 < fit.parameters()["median"]["scatter"] <= 5
    assert "scatter about" in fit.notes[-1]
    assert covers(fit, DEPTHS, 900 + 10 * DEPTHS)


def test_a_known_core_top_is_never_an_outlier(calendar_dates):
    ages = np.append(-60, 1500 + 10 * DEPTHS[1:])
    fit = ad.fit(calendar_dates(DEPTHS, ages, np.append(1, np.full(15, 30))), seed=1)
    assert abs(fit.ages(0) + 60).max() < 6


def test_a_thick_sample_constrains_less():
    table = pd.DataFrame({"depth": [0, 50, 100], "age": [900, 2000, 3100], "error": 20})
    thin, thick = (
        ad.fit(ad.read_dates(table.assign(thickness=[0, size, 0])), seed=1).summary([50])["sd"][0]
        for size in (0, 30)
    )
    assert thick > 1.5 * thin


@pytest.mark.parametrize(
    "section",
    [
        {"hiatuses": [0, 299.9]},
        {"hiatuses": [100, 100.001], "boundaries": [200, 300]},
        {"hiatuses": [145, 155], "slumps": [(145, 155), (-5, 25)], "boundaries": [-20]},
    ],
    ids=str,
)
def test_it_honours_breaks_anywhere(calendar_dates, section):
    section = ad.Section(**section)
    gaps = sum(1000 * (hiatus.depth < DEPTHS) for hiatus in section.hiatuses)
    ages = 1500 + 10 * section.without_slumps(DEPTHS) + gaps
    fit = ad.fit(calendar_dates(DEPTHS, ages, 10), section=section, seed=1)
    assert fit.converged
    assert fit.summary(DEPTHS)["median"].to_numpy() == pytest.approx(ages, abs=8)
    assert fit.ages(np.linspace(0, 300, 777)).diff("depth").min() > -1e-9


def test_two_dates_fit_and_extrapolate_within_the_coring_year(calendar_dates):
    section = ad.Section(coring_year=2000)
    fit = ad.fit(calendar_dates([40, 100], [300, 1500]), section=section, depths=[0, 160], seed=1)
    assert fit.converged
    assert fit.ages(0).min() > -50
    assert fit.summary()["sd"][1] > 300


def test_what_it_found_is_saved(calendar_dates, tmp_path):
    fit = ad.fit(calendar_dates(DEPTHS, 10 * DEPTHS + 2500 * (DEPTHS > 130)), seed=1)
    fit.save(tmp_path / "fit.nc")
    pd.testing.assert_frame_equal(ad.load(tmp_path / "fit.nc").tables["gaps"], fit.tables["gaps"])


def test_a_smooth_lead_210_top_does_not_hide_scatter_below(calendar_dates):
    top, noise = np.linspace(0, 19, 20), np.random.default_rng(1).standard_normal(30)
    deep = np.repeat(DEPTHS[1:], 2)
    ages = np.r_[-60 + 10 * top, -60 + 10 * deep + 160 * noise * (deep > 30)]
    dates = calendar_dates(np.r_[top, deep], ages, np.r_[2 + top, np.full(30, 40)])
    assert ad.fit(dates, seed=1).parameters()["median"]["scatter"] > 2


def test_a_thick_bed_blurs_a_uniform_date_too():
    table = pd.DataFrame({"ids": list("abc"), "age": [94, 92, 90.0], "ageSds": 0.0173})
    table = table.assign(position=[0, 20, 40], thickness=[0, 2, 0], distType="U")
    assert ad.fit(ad.read_dates(table, age_unit="Ma"), seed=1).summary([20])["sd"][0] > 0.07


def test_extrapolation_is_about_as_wide_whether_or_not_it_was_modelled(lake):
    with pytest.warns(ad.ExtrapolationWarning):
        later = ad.fit(lake, seed=1).summary([440, 500])
    modelled = ad.fit(lake, depths=[440, 500], seed=1).summary()
    ratio = (later["hi95"] - later["lo95"]) / (modelled["hi95"] - modelled["lo95"])
    assert ratio.between(0.6, 1.5).all(), ratio
