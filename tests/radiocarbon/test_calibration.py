import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats

import agedepth as ad
from agedepth.radiocarbon import CURVE_NAMES, grid
from agedepth.radiocarbon.wording import year_text

YEAR = 2025


def by_quadrature(age, error, curve, student_t):
    """Ages on a fine even grid over the whole curve, and their probabilities."""
    cal_bp = np.arange(1949 - YEAR + 0.125, curve.measured[1], 0.25)
    f14c, f14c_error = ad.age_to_f14c(age, error)
    curve_f14c, curve_error = ad.age_to_f14c(*curve.at(cal_bp))
    scale = np.hypot(f14c_error, curve_error)
    if student_t:
        density = stats.t.pdf(f14c, 6, curve_f14c, scale * np.sqrt(4 / 3))
    else:
        density = stats.norm.pdf(f14c, curve_f14c, scale)
    return cal_bp, density / density.sum()


@given(st.sampled_from(CURVE_NAMES), st.floats(700, 45000), st.floats(10, 1500), st.booleans())
def test_against_quadrature(name, age, error, student_t):
    result = ad.calibrate(age, error, name, student_t=student_t, sampling_year=YEAR)
    cal_bp, mass = by_quadrature(age, error, ad.get_curve(name), student_t)
    mean = mass @ cal_bp
    sd = np.sqrt(mass @ (cal_bp - mean) ** 2)
    assert_allclose([result.mean[0], result.sd[0]], [mean, sd], atol=0.01 * sd)

    def below(ages):
        return np.interp(ages, cal_bp + 0.125, mass.cumsum())

    assert_allclose(below([result.median[0], result.quantile(0.1)[0]]), [0.5, 0.1], atol=0.003)
    ranges = result.ranges(0.9)
    assert_allclose(below(ranges.older) - below(ranges.younger), ranges.probability, atol=0.003)
    shortest = 0.25 * np.searchsorted(np.sort(mass)[::-1].cumsum(), ranges.probability.sum())
    assert (ranges.older - ranges.younger).sum() == pytest.approx(shortest, rel=0.01, abs=0.6)
    # A flat stretch of the curve is taken whole, which can overshoot.
    assert 0.9 - 1e-5 < ranges.probability.sum() < 0.91


def test_a_straight_curve_of_two_nodes_gives_the_normal_distribution():
    line = ad.Curve("line", "", [0, 10000], [0, 10000], [0, 0], (0, 10000))
    result = ad.calibrate(5000, 10, line, probability=0.9545)
    assert_allclose([result.median[0], result.sd[0]], [5000, 10], atol=0.05)
    assert_allclose(result.ranges()[["older", "younger"]], [[5020, 4980]], atol=0.1)
    cells = result.distribution(step=2)
    assert cells[5000] == pytest.approx(2 * stats.norm.cdf(0.1) - 1, rel=0.01)
    assert cells.sum() == pytest.approx(1)


def test_a_date_does_not_depend_on_its_company(monkeypatch):
    monkeypatch.setattr(grid, "RANGES_PER_CALL", 0)
    ages, errors = [2450, 30000, 230, 900, 2450] * 3, [30, 9000, 20, 15, 30] * 3
    curves = ["intcal20", "shcal20", "intcal20", "marine20", "intcal13"] * 3
    together = ad.calibrate(ages, errors, curves)
    for index, date in enumerate(zip(ages, errors, curves, strict=True)):
        alone = ad.calibrate(*date)
        assert together.median[index] == alone.median[0]
        assert_array_equal(together.ranges().query("date == @index").older, alone.ranges().older)
        assert_array_equal(together.density(index), alone.density())


def test_quantities_and_offsets_are_the_same_date():
    expected = ad.calibrate(3000, 50).quantile(0.2)
    for result in [
        ad.calibrate(*ad.age_to_f14c(3000, 50), quantity="f14c"),
        ad.calibrate(*ad.age_to_pmc(3000, 50), quantity="pmc"),
        ad.calibrate(3200, 30, delta_r=200, delta_std=40),
    ]:
        assert_allclose(result.quantile(0.2), expected)


def test_calendars():
    bp, ce, b2k = (ad.calibrate(2450, 30, calendar=name) for name in ("bp", "ce", "b2k"))
    assert_allclose([1950 - ce.median, b2k.median - 50], [bp.median] * 2)
    assert_allclose(1950 - ce.quantile(0.1), bp.quantile(0.9))
    assert "median 2517 cal BP" in repr(bp) and "median 568 BCE" in repr(ce)
    assert "median 2567 b2k" in repr(b2k)
    assert ce.summary().older[0] < ce.median[0] < ce.summary().younger[0]
    assert [year_text(age, "ce") for age in (1949, 1950, 1951)] == ["1 CE", "1 BCE", "2 BCE"]


def test_open_ends_are_marked():
    result = ad.calibrate([50000, 230, 2450], [3000, 20, 30])
    assert result.open_older.tolist() == [True, False, False]
    assert result.open_younger.tolist() == [False, True, False]
    ranges = result.ranges()
    assert ranges.older[ranges.open_older].tolist() == [55000]
    assert ranges.younger[ranges.open_younger].tolist() == [0]
    assert result.summary().ranges[0].startswith("...55000 to")


def test_a_young_date_may_be_very_recent_unless_it_was_sampled_earlier():
    result = ad.calibrate(100, 15, calendar="ce")
    assert result.open_younger[0]
    assert result.quantile(0.998)[0] > 2019
    sampled = ad.calibrate(100, 15, calendar="ce", sampling_year=1930)
    assert sampled.ranges().younger.max() <= sampled.density()[0].max() == 1931
    assert not sampled.open_younger[0]


@pytest.mark.parametrize("options", [{"sampling_year": YEAR}, {"postbomb": "nh1"}])
def test_a_sampling_year_or_a_zone_carries_a_date_past_1950(options):
    assert (
        ad.calibrate(200, 20).quantile(0.999) > 0 > ad.calibrate(200, 20, **options).quantile(0.03)
    )


def test_a_leaf_with_no_bomb_carbon_left_is_recent():
    result = ad.calibrate(0.996, 0.002, quantity="f14c", calendar="ce", sampling_year=2026)
    assert len(result.ranges().query("older < 2024 < younger and probability > 0.7")) == 1


@pytest.mark.parametrize("age", [650, 450, 100, -400, -1200])
def test_young_marine_dates_are_open_ended(age):
    result = ad.calibrate(age, 30, "marine20")
    assert result.ranges().open_younger.iloc[-1]
    assert result.sd[0] > 10


def test_a_users_curve_is_open_where_it_ends():
    short = ad.Curve("short", "", [1000, 2000], [1000, 2000], [10, 10], (1000, 2000))
    ranges = ad.calibrate([1010, 1500, 1990], 30, short).ranges()
    assert ranges.open_younger.tolist() == [True, False, False]
    assert ranges.open_older.tolist() == [False, False, True]


def test_no_dates():
    assert ad.calibrate([], []).summary().empty


@pytest.mark.parametrize(
    ("date", "options", "message"),
    [
        ((60000, 500), {}, "too old for intcal20, which covers .* 55,000 cal BP"),
        ((-9000, 30), {}, "too young"),
        ((-500, 30), {"sampling_year": 1940}, "too young"),
        (([1, np.nan], 30), {"ids": ["a", "b"]}, "Date b .*missing"),
        ((2450, 0), {}, "above 0"),
        ((105.2, 0.3), {}, "Check the unit"),
        ((105.2, 0.3), {"quantity": "f14c"}, "Check the unit"),
        ((-0.1, 0.3), {"quantity": "pmc"}, "no finite age"),
        (([1, 2, 3], [30, 30]), {}, "3 dates but 2 errors"),
        (("old", 30), {}, "must be numbers"),
        ((2450, 30), {"probability": 95}, "between 0 and 1"),
        ((2450, 30), {"sampling_year": -70}, "year CE"),
        ((2450, 30), {"student_t": 3}, "t_a"),
        ((2450, 30), {"calendar": "ad"}, "calendar is"),
    ],
)
def test_bad_input_is_explained(date, options, message):
    with pytest.raises(ad.InputError, match=message):
        ad.calibrate(*date, **options)


@pytest.mark.parametrize("calendar", ["bp", "ce"])
def test_the_figure_shows_the_ranges_with_time_running_rightwards(calendar):
    result = ad.calibrate([2450, 900], 30, calendar=calendar, ids=["$a_$", "b"])
    figure = result.plot(0)
    figure.draw_without_rendering()
    left, right = figure.axes[0].get_xlim()
    first = result.summary().iloc[0]
    assert 0 < (first.older - left) / (right - left) < (first.younger - left) / (right - left) < 1
    assert all(span in figure.axes[0].texts[0].get_text() for span in first.ranges.split("; "))
    assert [label.get_text() for label in result.plot().axes[0].get_yticklabels()][1] == "b"
