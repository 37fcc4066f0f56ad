import runpy

import numpy as np
import pytest

import agedepth as ad
from agedepth.validation import scores
from agedepth.validation.dating import simulate_dates
from agedepth.validation.truths import Truth, simulate_truth

LINE = Truth([0, 100], [1000, 9000])


def log_rates(truth):
    return np.log(np.diff(truth.age) / np.diff(truth.depth))


@pytest.mark.parametrize("kind", ["smooth", "rough", "abrupt", "hiatus"])
def test_a_truth_follows_its_seed_and_spans_what_was_asked(kind):
    truth = simulate_truth(kind, 1, length=80, top_age=50, duration=3000)
    assert truth.depth[[0, -1]] == pytest.approx([0, 80])
    assert truth.age[[0, -1]] == pytest.approx([50, 3050])
    assert truth.hiatuses.size == (kind == "hiatus")
    assert np.array_equal(simulate_truth(kind, 1).age, simulate_truth(kind, 1).age)
    assert not np.array_equal(simulate_truth(kind, 1).age, simulate_truth(kind, 2).age)


def test_kinds_differ_as_named():
    smooth, rough = (log_rates(simulate_truth(kind, 3)) for kind in ("smooth", "rough"))
    assert (smooth.std(), rough.std()) == pytest.approx((0.3, 0.6))
    assert np.diff(rough).std() > 50 * np.diff(smooth).std()
    jumps = np.abs(np.diff(log_rates(simulate_truth("abrupt", 3, variation=0))))
    assert np.exp(jumps.max()) == pytest.approx(10)
    assert (jumps > np.log(10) / 2).sum() == 3


def test_gaps_take_their_share_and_belong_to_the_younger_side():
    truth = simulate_truth("hiatus", 4, hiatuses=3)
    levels = truth.hiatuses
    assert levels.size == 3
    assert 500 < (truth.at(levels + 1e-9) - truth.at(levels)).sum() < 2000
    assert truth.at(levels - 1e-9) == pytest.approx(truth.at(levels))


@pytest.mark.parametrize(
    ("depth", "age"), [([0], [0]), ([0, 1], [5, 4]), ([0, 0], [1, 2]), ([0, 1], [0, np.nan])]
)
def test_an_impossible_truth_is_refused(depth, age):
    with pytest.raises(ad.InputError):
        Truth(depth, age)


@pytest.mark.parametrize("curve_noise", [True, False])
def test_radiocarbon_dates_scatter_about_the_curve(curve_noise):
    dates = simulate_dates(LINE, 2000, 1, error=15, curve="marine20", curve_noise=curve_noise)
    expected, curve_error = ad.get_curve("marine20").at(LINE.at(dates.positions))
    residuals = (dates.column("age") - expected) / np.hypot(15, curve_error * curve_noise)
    assert (residuals.mean(), residuals.std()) == pytest.approx((0, 1), abs=0.07)


def test_the_unit_of_age_changes_no_date():
    in_ka = Truth(LINE.depth, LINE.age / 1000, age_unit="ka")
    years, thousands = (simulate_dates(truth, 9, 1, outliers=2) for truth in (LINE, in_ka))
    for column in ("age", "error"):
        assert thousands.column(column) * 1000 == pytest.approx(years.column(column))


def test_outliers_move_only_the_chosen_dates():
    design = {"spacing": "random", "curve": "calendar", "outlier_shift": (300, 400)}
    clean, spoilt = (simulate_dates(LINE, 12, 5, outliers=n, **design) for n in (0, 3))
    moved = spoilt.column("age") - clean.column("age")
    assert moved == pytest.approx(spoilt.column("true_shift"))
    assert np.flatnonzero(moved).size == 3 == ((abs(moved) > 300) & (abs(moved) < 400)).sum()
    assert moved[0] == moved[-1] == 0
    assert clean.positions[[0, -1]].tolist() == [0, 100]
    assert np.diff(clean.positions).std() > 1


@pytest.mark.parametrize(
    ("truth", "settings", "message"),
    [
        (LINE, {"outliers": 10}, "at most 9 outliers"),
        (Truth([0, 1], [0, 90_000]), {}, "'calendar'"),
        (Truth([0, 1], [93, 94], age_unit="Ma"), {}, "Give the error"),
    ],
)
def test_impossible_dating_is_refused(truth, settings, message):
    with pytest.raises(ad.InputError, match=message):
        simulate_dates(truth, **settings)


def test_crps_equals_its_definition():
    rng = np.random.default_rng(1)
    draws, truth = rng.gamma(2, size=(40, 7)), rng.gamma(2, size=7)
    between = np.abs(draws[:, None] - draws[None]).sum(axis=(0, 1)) / (40 * 39)
    slow = np.mean(np.abs(draws - truth).mean(axis=0) - between / 2)
    assert scores.crps(draws, truth) == pytest.approx(slow)


def test_an_honest_ensemble_has_the_nominal_scores():
    rng = np.random.default_rng(2)
    found = scores.score(rng.normal(size=(2, 200, 3000)), rng.normal(size=3000))
    expected = {"rmse": 1, "crps": 1 / np.sqrt(np.pi), "cover67": 2 / 3, "cover95": 0.95}
    for name, value in expected.items():
        assert found[name] == pytest.approx(value, rel=0.04)
        widening = 1 if "cover" in name else np.sqrt(2)
        assert found[f"duration_{name}"] == pytest.approx(value * widening, rel=0.04)


def test_scores_equal_the_reference(shared):
    rng = np.random.default_rng(3)
    ages = rng.gamma(2, size=(301, 60)).cumsum(axis=1)
    expected = runpy.run_path(shared / "tools" / "scores.py")["score"](ages[1:], ages[0])
    found = scores.score(ages[1:], ages[0])
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=1e-12)
