"""Sections whose dates and records cover different ground, or disagree with the settings."""

import numpy as np
import pandas as pd
import pytest

import agedepth as ad
from agedepth.radiocarbon import get_curve

DEPTHS = np.array([1.0, 4, 8, 12, 15])


def widths(chron, depths):
    return np.ptp(np.quantile(chron.ages(depths), [0.025, 0.975], axis=(0, 1)), axis=0)


def is_sound(rock, chron, depths, truth):
    """It converged on the truth, and blames no date."""
    innocent = chron.posterior.draws.outlier_probability.max() < 0.25
    return chron.converged and innocent and rock.holds(chron.ages(depths), truth)


def with_gap(rock, time):
    return lambda depth: rock.true_age(depth) + time * (np.asarray(depth) > 8.3)


def slower_below(rock, rate):
    def age(depth):
        return rock.true_age(np.minimum(depth, 16)) + np.maximum(np.subtract(depth, 16), 0) / rate

    return age


def test_a_record_carries_ages_far_past_the_dates(rock):
    chron, depths = rock.fit(rock.dates((1, 3), 0.005), [rock.record(40)]), [1, 10, 39]
    assert is_sound(rock, chron, depths, rock.true_age(depths))
    assert widths(chron, depths).max() < 0.1


def test_a_far_extrapolation_does_not_blur_the_dated_rock(rock):
    chron = rock.fit(rock.dates(error=0.003), depths=[0, 200])
    assert is_sound(rock, chron, DEPTHS, rock.true_age(DEPTHS))
    assert widths(chron, DEPTHS).max() < 0.015


def test_dates_finer_than_the_cycles_are_met(rock):
    depths = [1, 6, 11, 15]
    chron = rock.fit(rock.dates(depths, 0.0002))
    assert is_sound(rock, chron, depths, rock.true_age(depths))
    assert widths(chron, depths).max() < 0.003


def test_radiocarbon_dates_within_one_cycle_keep_their_detail(rock):
    def age(depth):
        return 0.001 + depth / 25 + 0.0012 * np.sin(9 * np.minimum(depth, np.pi / 3))

    targets, dated = ad.orbital_targets(0), np.linspace(0.05, 0.7, 10)
    measured = get_curve("intcal20").at(1e6 * age(dated))[0]
    dates = pd.DataFrame({"depth (m)": dated, "c14 age": measured, "error": 60.0})
    record = rock.record(24, 0.5, age=age, targets=targets).rename(
        columns={"position": "depth (m)"}
    )
    chron, depths = rock.fit(dates, [record], targets=targets), np.array([0.16, 0.45, 4, 20])
    assert chron.verdict[0].startswith("Cycles detected")
    assert is_sound(rock, chron, depths, 1e6 * age(depths))
    assert (widths(chron, depths) < [1500, 1500, 40_000, 60_000]).all()


def test_a_limit_without_an_error_holds_at_any_distance(rock):
    dates = rock.dates().astype({"age": object})
    dates.loc[4] = ["grain", ">50.5", 0.0, 13.0, 0.0]
    assert is_sound(rock, rock.fit(dates), DEPTHS, rock.true_age(DEPTHS))


def test_a_gap_that_takes_most_of_the_time_leaves_the_true_rate(rock):
    age = with_gap(rock, 3.5)
    chron = rock.fit(rock.dates((1, 15), age=age), [rock.record(age=age, noise=0.4)])
    assert chron.tables["solutions"]["rate_median"][0] == pytest.approx(10, rel=0.05)
    assert rock.holds(chron.ages(DEPTHS), age(DEPTHS))


@pytest.mark.parametrize("rates", [(2, 6), (15, 40)])
def test_rates_that_the_dates_rule_out_are_refused(rock, rates):
    with pytest.raises(ad.InputError, match=r"dates give a rate of about (9\.\d+|10) m/Myr"):
        rock.fit(rates=rates)


@pytest.mark.parametrize(("rate", "rates"), [(2.5, (7, 14)), (0.2, None)])
def test_condensed_rock_below_the_record_follows_its_dates(rock, rate, rates):
    age, below = slower_below(rock, rate), 16 + rate * np.array([1, 2, 3])
    chron = rock.fit(rock.dates([1, 8, 15, *below], age=age), rates=rates)
    depths = np.append(DEPTHS, below - rate / 2)
    assert is_sound(rock, chron, depths, age(depths))
    assert widths(chron, DEPTHS).max() < 0.07


def test_a_record_of_noise_is_left_out_beside_one_with_cycles(rock):
    noise = rock.record(15, where=lambda depth: 0, seed=5).eval("position = position + 15")
    chron = rock.fit(rock.dates((1, 8, 15, 29.9)), [rock.record(15), noise])
    assert "Record 2 fails the test" in chron.verdict[0]
    assert widths(chron, [20, 22, 25]).min() > 0.45


def test_an_inherited_age_at_the_base_moves_no_other_level(rock):
    chron = rock.fit(rock.dates(error=0.005, shift=np.array([0, 0, 0, 5])))
    np.testing.assert_allclose(chron.summary([1, 6])["median"], rock.true_age([1, 6]), atol=0.003)
    assert widths(chron, [1, 6]).max() < 0.04


@pytest.mark.parametrize("sought", [False, True])
def test_a_gap_may_lie_just_below_a_precise_date(rock, sought):
    age, depths = with_gap(rock, 0.5), [8.28, 8.7, 10]
    dates = rock.dates((1, 8.28, 11, 15), 0.001, age=age)
    chron = rock.fit(dates, [rock.record(age=age)], find_hiatuses=sought)
    assert is_sound(rock, chron, depths, age(depths))
    assert chron.summary([8.35])["hi95"][0] == pytest.approx(age(8.35), abs=0.03)


def test_a_hiatus_far_longer_than_the_record_converges(rock):
    age, section = with_gap(rock, 30), ad.Section(hiatuses=[8.3])
    chron = rock.fit(rock.dates(error=0.005, age=age), [rock.record(age=age)], section=section)
    assert is_sound(rock, chron, DEPTHS, age(DEPTHS))


def test_one_stray_date_does_not_rule_out_the_right_rates(rock):
    dates = rock.dates((1, 2, 3, 4, 15), shift=np.array([0, 0, 0, 0, -1]))
    chron = rock.fit(dates, rates=(7, 14))
    assert chron.posterior.draws.outlier_probability.round().tolist() == [0, 0, 0, 0, 1]


def test_reversed_exact_dates_are_refused(rock):
    dates = rock.dates((1, 5, 6, 15), np.array([0.02, 0, 0, 0.02]), np.array([0, 0.5, 0, 0]))
    with pytest.raises(ad.InputError, match="error of 0"):
        rock.fit(dates, rates=(5, 20))


def test_crowded_precise_dates_leave_the_test_as_it_is(rock):
    depths = np.sort(np.random.default_rng(0).uniform(0.5, 15.5, 20))
    vague, precise = (rock.fit(rock.dates(depths, error), rates=(5, 20)) for error in (0.02, 0.001))
    assert precise.verdict[0] == vague.verdict[0]
    assert is_sound(rock, precise, DEPTHS, rock.true_age(DEPTHS))
