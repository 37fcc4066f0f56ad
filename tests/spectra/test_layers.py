import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from agedepth import spectra
from agedepth.errors import InputError

TARGETS = spectra.orbital_targets(0)
RATES = np.linspace(3, 20, 35)


def one_at_a_time(record, top, base, form):
    inside = record.positions[(record.positions > top) & (record.positions < base) & ~record.gaps]
    spectrum = spectra.periodogram(record.between(inside[0], inside[-1]), include_zero=True)
    ratio = spectrum.power / spectrum.background
    for rate in RATES:
        at_targets = np.interp(TARGETS.frequency / rate, spectrum.frequency, ratio)
        if TARGETS.frequency.max() / rate > record.nyquist:
            yield -np.inf
        else:
            yield np.sum(at_targets if form == "paper" else np.log(at_targets / ratio.sum()))


@pytest.mark.parametrize("form", ["package", "paper"])
def test_batches_match_one_layer_at_a_time(red_noise, form):
    values = red_noise(400)
    values[150:170] = np.nan
    record, rng = spectra.Record(values, 0.05, start=1), np.random.default_rng(1)
    tops, bases = rng.uniform(0.5, 2, 60), rng.uniform(8, 11, 60)
    scores = spectra.layer_scores(record, TARGETS, tops, bases, RATES, form=form)
    expected = [list(one_at_a_time(record, *pair, form)) for pair in zip(tops, bases, strict=True)]
    assert_allclose(scores.log_likelihood, expected, rtol=1e-9)
    assert_allclose(scores.to_frame().groupby("top").probability.sum(), 1)


def test_points_on_the_limits_are_left_out(red_noise):
    record = spectra.Record(red_noise(100), 0.05)
    scores = spectra.layer_scores(record, TARGETS, [0.15, 0.16], [4.35, 4.34], RATES)
    assert_array_equal(*scores.log_likelihood)


def test_layers_without_data_prefer_no_rate(red_noise):
    record = spectra.Record(np.concatenate([[0.1] * 40, [np.nan] * 40, red_noise(40)]), 0.05)
    tops, bases = [-5, 0, 2.1, 5, 9, 4], [-1, 1.9, 3.9, 5.1, 12, 6]
    scores = spectra.layer_scores(record, TARGETS, tops, bases, RATES)
    assert_array_equal(scores.informed, [False] * 5 + [True])
    assert not scores.log_likelihood[:5].any()
    assert not spectra.layer_scores(record, TARGETS, 4, 6, [1, 2]).probability.any()


def test_unresolved_targets_are_named(red_noise):
    values = red_noise(200)
    assert not spectra.unresolved_targets(spectra.Record(values, 0.05), TARGETS, 0, 5, 10)
    values[20:60] = np.nan
    record = spectra.Record(values, 0.05, sample_spacing=0.1)
    unresolved = spectra.unresolved_targets(record, TARGETS, 0, 5, 10)
    assert unresolved.description == (
        "too thin for eccentricity (405.7 kyr); "
        "too coarsely sampled for precession (19.1 kyr), precession (18.95 kyr)"
    )
    assert unresolved.to_frame().too_coarse.sum() == 2


@pytest.mark.parametrize(
    ("tops", "bases", "rates", "message"),
    [
        (3, 1, 10, "lesser position first"),
        (np.nan, 1, 10, "Layer 1"),
        ([0, 1], [2, 3, 4], 10, "in pairs"),
        (0, 1, [10, 0], "above zero"),
        (0, 1, [], "no rates"),
    ],
)
def test_bad_layers_are_refused(red_noise, tops, bases, rates, message):
    with pytest.raises(InputError, match=message):
        spectra.layer_scores(spectra.Record(red_noise(50), 0.05), TARGETS, tops, bases, rates)
