"""The default model with cyclic records, on simulated sections."""

import numpy as np
import pandas as pd
import pytest

import agedepth as ad

DEPTHS = np.linspace(0.5, 15.5, 7)


def tables(chron):
    return chron.posterior.draws.tables


def spans(chron, depths=DEPTHS):
    return np.diff(chron.ages(depths))


def test_cycles_give_right_and_far_narrower_durations(rock, tuned):
    assert tuned.converged
    assert tuned.verdict[0].startswith("Cycles detected")
    assert "power-law" not in tuned.methods()
    assert "Laskar, J." in tuned.methods()
    assert rock.holds(tuned.ages(DEPTHS), rock.true_age(DEPTHS))
    assert rock.holds(spans(tuned), np.diff(rock.true_age(DEPTHS)))
    alone = spans(rock.fit(records=[], depths=DEPTHS))
    assert (spans(tuned).std(axis=(0, 1)) < alone.std(axis=(0, 1)) / 3).all()
    assert (np.diff(tuned.ages(np.linspace(0, 15.9, 500))) > 0).all()


def test_a_record_of_noise_leaves_the_dates_own_curves(rock):
    chron = rock.fit(records=[rock.record(where=lambda depth: 0)])
    assert chron.verdict[0].startswith("No cycles detected")
    assert "power-law" in chron.methods()
    alone = rock.fit(records=[], depths=[0, 15.96])
    np.testing.assert_array_equal(chron.ages(DEPTHS), alone.ages(DEPTHS))


@pytest.mark.parametrize("absent", [False, True])
def test_a_stretch_without_cycles_is_no_narrower_than_with_dates_alone(rock, absent):
    record = rock.record(32, where=lambda depth: depth < 16)
    dates, depths = rock.dates((1, 15, 24, 31)), np.array([19.0, 22, 27, 29])
    chron = rock.fit(dates, [record.query("position < 16") if absent else record])
    assert rock.holds(spans(chron, depths), np.diff(rock.true_age(depths)))
    widths = [
        np.ptp(np.quantile(spans(one, depths), [0.025, 0.975], axis=(0, 1)), axis=0)
        for one in (chron, rock.fit(dates, []))
    ]
    assert (widths[0] > 0.9 * widths[1]).all()
    if not absent:
        cyclic = tables(chron)["cycle_evidence"].set_index("top")["cycle_probability"]
        assert cyclic.loc[:14].min() > 0.9 > 0.2 > cyclic.loc[19:].max()


def test_an_outlying_date_is_found_and_moves_nothing(rock, tuned):
    chron = rock.fit(rock.dates((1, 6, 8, 11, 15), shift=np.array([0, 0, 0.2, 0, 0])))
    assert chron.posterior.draws.outlier_probability.round().tolist() == [0, 0, 1, 0, 0]
    np.testing.assert_allclose(
        *(one.summary(DEPTHS)["median"] for one in (chron, tuned)), atol=0.005
    )


def broken(rock):
    return lambda depth: rock.true_age(depth) + 0.17 * (np.asarray(depth) > 8.3)


def test_the_phases_measure_a_declared_hiatus(rock):
    age = broken(rock)
    inputs = rock.dates(error=0.05, age=age), [rock.record(age=age, noise=0.4)]
    chron = rock.fit(*inputs, section=ad.Section(hiatuses=[8.3]))
    duration = chron.posterior.draws.ensemble.jump_duration
    assert rock.holds(duration, 0.17)
    assert np.ptp(np.quantile(duration, [0.16, 0.84])) < 0.03
    assert rock.holds(chron.ages([8.3, 8.31]), age([8.3, 8.31]))


def test_the_search_finds_a_hiatus_and_invents_none(rock):
    age = broken(rock)
    chron = rock.fit(rock.dates(age=age), [rock.record(age=age, noise=0.4)], find_hiatuses=True)
    (gap,) = tables(chron)["gaps"].itertuples()
    assert gap.probability > 0.9
    assert gap.depth == pytest.approx(8.3, abs=0.25)
    assert gap.duration_lo95 < 0.17 < gap.duration_hi95
    assert "gaps" not in tables(rock.fit(find_hiatuses=True))


def test_one_exact_date_anchors_a_chronology(rock):
    dates = rock.dates([6], error=0.0)
    with pytest.raises(ad.InputError, match="range of rates must be given"):
        rock.fit(dates)
    chron = rock.fit(dates, rates=(5, 20))
    np.testing.assert_allclose(chron.ages([6]), rock.true_age(6), atol=1e-9)
    assert rock.holds(chron.ages(DEPTHS), rock.true_age(DEPTHS))
    assert chron.ages([15.5]).std() < 0.015


def test_many_precise_dates_are_met(rock):
    position = np.linspace(0.5, 15.5, 30)
    shift = np.random.default_rng(0).normal(0, 0.002, 30)
    chron = rock.fit(rock.dates(position, 0.002, shift))
    assert chron.converged
    assert rock.holds(chron.ages(DEPTHS), rock.true_age(DEPTHS))
    assert chron.summary(position)["sd"].max() < 0.0025


def test_a_lone_cycle_gives_rival_solutions_that_dates_can_settle(rock):
    one = ad.Targets([25.0], ["obliquity"])
    both = ad.Targets([25.0, 10.0], ["obliquity", "eccentricity"])
    inputs = {"records": [rock.record(targets=one)], "targets": both, "rates": (2.5, 15)}
    rivals = tables(rock.fit(rock.dates([6]), **inputs))["solutions"].sort_values("rate_median")
    np.testing.assert_allclose(rivals["rate_median"], [3.9, 9.8], rtol=0.05)
    assert rivals["probability"].min() > 0.05
    (settled,) = tables(rock.fit(**inputs))["solutions"].itertuples()
    assert settled.rate_median == pytest.approx(9.8, rel=0.05)


def test_uncertain_frequencies_widen_durations(rock):
    def spread(share):
        targets = ad.Targets(
            rock.targets.frequency, rock.targets.cycle, shared_sd=share * rock.targets.frequency
        )
        duration = rock.fit(rock.dates([6]), targets=targets, rates=(5, 20)).duration(1, 15)
        return np.ptp(np.quantile(duration, [0.16, 0.84])) / 2

    assert spread(0.0) < 0.012
    assert spread(0.03) == pytest.approx(0.03 * 1.42, rel=0.3)


def test_a_second_proxy_helps_only_if_its_noise_is_its_own(rock):
    first = rock.record(noise=1.0)
    copy = first.assign(value=first["value"] + 0.01 * rock.red_noise(len(first), 9))
    evidence = [
        rock.fit(records=records).posterior.draws.results["log_bayes_factor_for_cycles"]
        for records in ([first], [first, copy], [first, rock.record(noise=1.0, seed=1)])
    ]
    assert evidence[1] < 1.1 * evidence[0] < 1.5 * evidence[0] < evidence[2]


def test_uneven_samples_and_a_gap(rock):
    record = rock.record(noise=0.4).sample(frac=0.8, random_state=0).query("not 7 < position < 8.5")
    chron = rock.fit(records=[record])
    assert chron.verdict[0].startswith("Cycles detected")
    assert rock.holds(spans(chron), np.diff(rock.true_age(DEPTHS)))


def test_heights_in_cm_ages_in_ka_and_a_slump_change_nothing(rock, tuned):
    def height(depth):
        return 5000 - 100 * (depth + 2 * (depth > 7.01))

    dates, record = rock.dates(), rock.record()
    dates = {
        "height (cm)": height(dates["position"]),
        "age (ka)": 1000 * dates["age"],
        "error": 20.0,
        "curve": "calendar",
    }
    record = {"height (cm)": height(record["position"]), "value": record["value"]}
    chron = rock.fit(
        pd.DataFrame(dates), [pd.DataFrame(record)], section=ad.Section(slumps=[(4299, 4099)])
    )
    ours, usual = chron.summary(height(DEPTHS)), tuned.summary(DEPTHS)
    np.testing.assert_allclose(ours["median"] / 1000, usual["median"], atol=0.002)
    np.testing.assert_allclose(ours["sd"] / 1000, usual["sd"], rtol=0.2)


def test_a_saved_fit_opens_whole(tuned, tmp_path):
    tuned.save(tmp_path / "rock.nc")
    again = ad.load(tmp_path / "rock.nc")
    np.testing.assert_array_equal(again.ages(DEPTHS), tuned.ages(DEPTHS))
    assert again.verdict == tuned.verdict
    assert tables(again).keys() == tables(tuned).keys()


def test_settings_for_records_need_one(rock):
    with pytest.raises(ad.InputError, match="there is none"):
        rock.fit(records=[], rates=(5, 20))
    with pytest.raises(ad.InputError, match="lower limit first"):
        ad.Auto(rates=(20, 5))


def test_a_range_of_rates_that_holds_the_truth_changes_little(rock, tuned):
    ours, usual = rock.fit(rates=(5, 20)).summary(DEPTHS), tuned.summary(DEPTHS)
    np.testing.assert_allclose(ours["median"], usual["median"], atol=0.002)
    np.testing.assert_allclose(ours["sd"], usual["sd"], rtol=0.12)


def test_weak_cycles_keep_the_chance_that_they_are_noise(rock):
    chron = rock.fit(records=[rock.record(noise=2.0, seed=5)])
    assert 1.1 < chron.results["log_bayes_factor_for_cycles"] < 3
    assert chron.tables["cycle_evidence"]["cycle_probability"].max() < 1
    assert rock.holds(spans(chron), np.diff(rock.true_age(DEPTHS)))


def test_dates_close_together_need_a_range_of_rates(rock):
    with pytest.raises(ad.InputError, match="range of rates must be given"):
        rock.fit(rock.dates((6, 6.2)))
    assert rock.holds(
        rock.fit(rock.dates((6, 6.2)), rates=(5, 20)).ages(DEPTHS), rock.true_age(DEPTHS)
    )
