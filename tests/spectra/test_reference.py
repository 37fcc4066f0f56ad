"""Agreement with astrochron and astroBayes."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from agedepth import spectra


@pytest.fixture
def reference(shared):
    return lambda name: pd.read_csv(shared / f"reference/spectra/TD1_{name}.csv")


def assert_columns(ours, theirs, **pairs):
    for name, other in pairs.items():
        assert_allclose(ours[name], theirs[other], rtol=1e-6, atol=1e-14, err_msg=name)


def assert_red_noise_test(ours, theirs):
    assert_columns(ours, theirs, frequency="Frequency", power="Power")
    assert_columns(ours, theirs, **{f"level{q}": f"AR1_{q}_power" for q in (90, 95, 99)})
    assert_allclose(100 * ours.confidence, theirs.AR1_CL, rtol=1e-6, atol=1e-14)


def test_periodogram(td1, reference):
    ours, theirs = spectra.periodogram(td1, include_zero=True).to_frame(), reference("periodogram")
    assert_red_noise_test(ours, theirs)
    assert_columns(ours, theirs, amplitude="Amplitude", background="AR1_Fit")
    assert_allclose(ours.phase[1:], theirs.Phase[1:], atol=1e-6)


def test_multitaper(td1, reference):
    ours, theirs = spectra.multitaper(td1).to_frame(), reference("mtm")
    assert_red_noise_test(ours, theirs)
    assert_columns(ours, theirs, background="AR1_fit")
    assert_allclose(100 * ours.harmonic_confidence, theirs.Harmonic_CL, rtol=1e-6)


def test_evolutive_spectrum(td1, reference):
    ours = spectra.evolutive_spectrum(td1, window=4, step=0.5).to_frame()
    same = {name: name for name in ("position", "frequency", "amplitude", "power")}
    assert_columns(ours, reference("eha"), harmonic_confidence="f_test_probability", **same)


def test_time_opt(td1, reference):
    result, theirs = spectra.time_opt(td1.between(0, 5), (5, 20)), reference("top5m_timeOpt")
    ours = result.to_frame()
    assert_allclose(ours.rate, 10 * theirs.sedrate, rtol=1e-6)
    assert_columns(
        ours, theirs, r2_envelope="r2_envelope", r2_power="r2_spectral_power", r2="r2_opt"
    )
    assert "narrowed" in result.description


def test_layer_score(td1, example_targets):
    # From astroBayes 1.0, which gives NA for the first rate.
    scores = spectra.layer_scores(td1, example_targets, 5, 10, [5, 7.5, 10, 12.3])
    expected = [-np.inf, -58.7876679595, -43.4484517751, -44.7292547814]
    assert_allclose(scores.log_likelihood[0], expected, rtol=1e-10)


@pytest.mark.parametrize("thinned", [False, True])
def test_raw_bridge_creek_gives_the_published_rates(shared, thinned):
    folder = shared / "data/astro/bridge_creek"
    raw = pd.read_csv(folder / "cyclostratigraphic_record.csv")
    targets = spectra.Targets.from_frame(pd.read_csv(folder / "target_frequency.csv"))
    settings = spectra.Preparation(
        highest_frequency=targets.frequency.max() / 5 if thinned else None
    )
    record = spectra.prepare_record(raw.position, raw.value, settings)
    rates = np.linspace(5, 15, 1000)
    scores = spectra.layer_scores(record, targets, [0, 5.5, 9.5], [5.5, 9.5, 12.5], rates)
    medians = rates[(scores.probability.cumsum(axis=1) < 0.5).sum(axis=1)]
    published = pd.read_csv(shared / "reference/astrobayes/BCL_meyers.rates.csv")
    assert (np.abs(medians - published["median"]) < 0.3 * published.sd).all()
