"""Cycles together with shared errors, counts and uncertain depths, and with no dates at all."""

import numpy as np
import pytest

import agedepth as ad

DEPTHS = [1.0, 8.0, 15.0]


def fit(rock, dates, *more, records=None, **model):
    records = [rock.record()] if records is None else records
    evidence = [*(ad.read_cycles(one, rock.targets) for one in records), *more]
    if dates is not None:
        evidence.append(ad.read_dates(dates))
    chron = ad.fit(evidence, ad.Auto(**model), seed=1, progress=False)
    assert chron.converged
    return chron


def draws(chron, name):
    return chron.posterior.draws.parameters[name].draws


def test_one_systematic_error_moves_ages_and_leaves_durations(rock, tuned):
    chron = fit(rock, rock.dates(), ad.Systematic("tracer", error=0.1))
    expected = np.hypot(tuned.summary(DEPTHS)["sd"], 0.1)
    np.testing.assert_allclose(chron.summary(DEPTHS)["sd"], expected, rtol=0.06)
    np.testing.assert_allclose(chron.duration(1, 15).std(), tuned.duration(1, 15).std(), rtol=0.15)


def test_cycles_measure_the_offset_between_two_methods(rock):
    position = [1, 3, 5, 11, 13, 15]
    dates = rock.dates(position, shift=np.repeat([0, 0.15], 3))
    chron = fit(rock, dates, ad.Systematic("monitor", error=0.2, dates=["ash3", "ash4", "ash5"]))
    offset = 0.2 * draws(chron, "systematic_monitor")
    assert rock.holds(offset, 0.15)
    assert 0.01 < offset.std() < 0.035
    assert rock.holds(chron.ages(DEPTHS), rock.true_age(DEPTHS))
    assert chron.posterior.draws.outlier_probability.max() < 0.1


def test_a_count_combines_with_the_cycles_as_two_normals_do(rock, tuned):
    before = tuned.duration(3, 12)
    mean, sd = float(before.mean()), float(before.std())
    count = ad.Interval(top=3, base=12, duration=mean + sd, error=sd / 2)
    after = fit(rock, rock.dates(), count).duration(3, 12)
    assert after.mean() == pytest.approx(mean + 0.8 * sd, abs=0.2 * sd)
    assert after.std() == pytest.approx(sd / np.sqrt(5), rel=0.2)


def test_cycles_place_a_tie_point_of_uncertain_depth(rock):
    tie = ad.Level(depth=8.6, age=float(rock.true_age(8.0)), error=0.0, depth_error=0.5)
    depth = draws(fit(rock, rock.dates(), tie), "depth_3")
    assert rock.holds(depth, 8.0)
    assert depth.std() < 0.2


def test_with_no_dates_ages_count_from_the_top(rock, tuned, tmp_path):
    chron = fit(rock, None, rates=(5, 20))
    assert "floats" in chron.verdict[-1]
    np.testing.assert_allclose(chron.ages([0]), 0, atol=1e-9)
    assert rock.holds(chron.ages(DEPTHS), rock.true_age(DEPTHS) - rock.true_age(0))
    assert "Myr, floating" in repr(chron.event(5))
    assert "calendar age" not in chron.methods()
    with pytest.raises(ad.InputError, match="floats"):
        chron.event(5).probability_before(tuned.event(5))
    with pytest.raises(ad.InputError, match="floats"):
        chron.summary(calendar="ce")
    chron.save(tmp_path / "floating.nc")
    with pytest.warns(ad.ExtrapolationWarning):
        assert ad.load(tmp_path / "floating.nc").ages([-1]).median() < -0.05
    with pytest.raises(ad.InputError, match="nothing tells which cycles"):
        ad.fit(ad.read_cycles(rock.record()), ad.Auto(rates=(5, 20)))
