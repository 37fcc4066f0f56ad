import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

from agedepth.errors import InputError
from agedepth.spectra import Preparation, Record, periodogram, prepare_record

AS_IS = Preparation(detrend=False)


def wave(positions, frequency):
    return np.sin(2 * np.pi * frequency * positions + 0.4)


def test_a_clean_record_passes(td1):
    assert_array_equal(prepare_record(td1.positions, td1.values, AS_IS).values, td1.values)
    record = prepare_record(td1.positions, td1.values, Preparation(highest_frequency=10.5))
    assert_allclose(record.positions, td1.positions)
    assert np.corrcoef(record.values, td1.values)[0, 1] > 0.998


def test_rounded_positions_count_as_even(red_noise):
    values = red_noise(300)
    record = prepare_record(np.round(np.arange(300) / 300, 4), values, AS_IS)
    assert_array_equal(record.values, values)


def test_unsorted_repeated_and_missing_rows():
    positions = [9, 8, 7, 6, 5, 4, 3, 2, 1, 0, 3, np.nan]
    values = [1, 5, 2, 4, np.nan, 8, 1, 0, 3, 7, 3, 9]
    record = prepare_record(positions, values, AS_IS, unit="cm")
    assert_array_equal(record.values, [7, 3, 0, 2, 8, 6, 4, 2, 5, 1])
    assert record.description == (
        "Left out 2 incomplete rows, sorted by position, averaged the values at 1 repeated "
        "position. Kept 9 samples at their even step of 1 cm, interpolated 1 missing point."
    )


@pytest.mark.parametrize("jitter", [0, 0.4])
@pytest.mark.parametrize("fast", [5.3, 9, 21, 78])
def test_thinning_keeps_slow_cycles_and_does_not_alias_fast_ones(jitter, fast):
    positions = (
        np.arange(20_000) + np.random.default_rng(1).uniform(-jitter, jitter, 20_000)
    ) / 1e3
    values = wave(positions, 2) + wave(positions, fast)
    record = prepare_record(positions, values, Preparation(step=0.1, detrend=False))
    assert_allclose(record.values[30:-30], wave(record.positions, 2)[30:-30], atol=0.01)


def test_step_follows_the_highest_frequency(red_noise):
    record = prepare_record(
        np.arange(5000) / 1e3, red_noise(5000), Preparation(highest_frequency=10)
    )
    assert record.step == pytest.approx(0.04)


def test_thinning_keeps_the_highest_frequency_whole():
    positions = np.arange(20_000) / 1e3
    settings = Preparation(highest_frequency=10, detrend=False)
    record = prepare_record(positions, wave(positions, 10), settings)
    assert_allclose(record.values[60:-60], wave(record.positions, 10)[60:-60], atol=0.01)


def test_step_follows_neither_a_dense_stretch_nor_a_gap(red_noise):
    positions = np.concatenate(
        [np.arange(900) / 1e3, 1 + np.arange(99) / 10, 90 + np.arange(9) / 10]
    )
    assert prepare_record(positions, red_noise(positions.size)).step == pytest.approx(0.1)


@pytest.mark.parametrize("step", [None, 0.05])
def test_nothing_crosses_a_gap(red_noise, step):
    positions = np.concatenate([np.arange(400), np.arange(600, 1000)]) / 100
    values, settings = red_noise(800), Preparation(step=step, detrend=False)
    record = prepare_record(positions, values, settings)
    assert_array_equal(record.gaps, (record.positions > 3.995) & (record.positions < 5.995))
    assert "1 gap" in record.description
    values[400:] = 100 * red_noise(400)
    changed = prepare_record(positions, values, settings)
    assert_array_equal(changed.between(0, 5).values, record.between(0, 5).values)
    assert not prepare_record(positions, values, Preparation(step=step, max_gap=3)).gaps.any()


def test_a_sparse_stretch_makes_no_false_cycle():
    positions = np.concatenate([np.arange(600.0), np.arange(600, 1000, 5)])
    record = prepare_record(positions, wave(positions, 0.02))
    spectrum = periodogram(record)
    assert spectrum.amplitude[spectrum.frequency > 0.15].max() < 0.01
    assert "79 isolated samples" in record.description


def test_trends_are_removed_around_gaps():
    positions = np.delete(np.arange(3000.0), np.s_[1000:1400])
    cycle = wave(positions, 0.05)
    straight = prepare_record(positions, cycle + positions / 10)
    assert_allclose(straight.values[~straight.gaps], cycle, atol=0.02)
    bent = cycle + 5 * wave(positions, 0.0005)
    smooth = prepare_record(positions, bent, Preparation(lowest_frequency=0.05))
    assert np.std(smooth.values[~smooth.gaps] - cycle) < 0.08
    assert_allclose(smooth.values[100:900], cycle[100:900], atol=0.02)


@given(st.integers(0, 1000), st.floats(1e-3, 1e3), st.floats(-100, 100))
def test_the_unit_and_origin_of_position_change_nothing(seed, scale, origin):
    rng = np.random.default_rng(seed)
    positions, values = rng.uniform(0, 10, 200), rng.normal(size=200)
    record = prepare_record(positions, values)
    moved = prepare_record((positions + origin) * scale, values)
    assert_allclose(moved.positions / scale - origin, record.positions, atol=1e-8)
    assert_allclose(moved.values, record.values, atol=1e-6)


@pytest.mark.parametrize(
    ("positions", "values", "settings", "message"),
    [
        (range(9), range(8), {}, "9 positions and 8 values"),
        (range(5), [1, 2, 1, 2, 1], {}, "needs 8"),
        (range(9), [1, np.inf, *range(7)], {}, "Row 2"),
        (range(9), ["n.d."] * 9, {}, "must be numbers"),
        (range(9), [2] * 9, {}, "the same"),
        (range(9), range(9), {}, "straight line"),
        ([*range(19), 1e9], [0, 1] * 10, {}, "mistyped position"),
        (range(20), [0, 1] * 10, {"step": 1e-9}, "larger 'step'"),
        (range(20), [0, 1] * 10, {"step": 50}, "smaller step"),
        (range(20), [0, 1] * 10, {"step": -1}, "step"),
        (range(20), [0, 1] * 10, {"lowest_frequency": 2}, "Nyquist"),
        (range(20), [0, 1] * 10, {"lowest_frequency": 0.1, "detrend": False}, "needs detrend"),
    ],
)
def test_bad_input_is_refused(positions, values, settings, message):
    with pytest.raises(InputError, match=message):
        prepare_record(positions, values, Preparation(**settings))


def test_a_record_keeps_its_own_values():
    values = np.arange(10.0)
    record = Record(values, 0.05)
    values[:] = 0
    assert_array_equal(record.between(0.05, 0.4).to_frame().value, np.arange(1, 9))
    with pytest.raises(ValueError, match="read-only"):
        record.values[0] = 1
