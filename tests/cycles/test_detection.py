import numpy as np
import pandas as pd
import pytest
from scipy.ndimage import gaussian_filter1d
from scipy.signal import lfilter

import agedepth as ad

SIZE = 400
NOISES = {
    "red": lambda red, white: red,
    "resonant": lambda red, white: lfilter([1], [1, -1.5, 0.8], white),
    "power law": lambda red, white: np.fft.irfft(np.fft.rfft(white) / np.arange(1, 202) ** 0.7),
    "smoothed": lambda red, white: gaussian_filter1d(white, 2.5),
    "trend": lambda red, white: red + 8 * np.linspace(-1, 1, SIZE) ** 2,
    "skewed": lambda red, white: np.exp(1.5 * red),
}


def as_record(values):
    return pd.DataFrame({"position": 0.04 * np.arange(SIZE), "value": values})


def test_false_alarms_stay_within_5_percent(rock):
    def alarms(noise, seed):
        values = noise(rock.red_noise(SIZE, seed), rock.red_noise(SIZE, seed, memory=0))
        cycles = ad.read_cycles(as_record(values), rock.targets)
        return ad.detect_cycles(cycles, rates=(5, 20)).detected

    assert np.mean([alarms(noise, seed) for noise in NOISES.values() for seed in range(10)]) <= 0.05


def test_cycles_are_found_through_a_bent_response_and_a_trend(rock):
    values = np.exp(0.6 * rock.record(noise=1.0)["value"]) + np.linspace(0, 3, SIZE)
    found = ad.detect_cycles(ad.read_cycles(as_record(values), rock.targets), rates=(2, 50))
    assert found.detected
    assert found.rate == pytest.approx(10, rel=0.08)
    assert found.by_depth()["log_evidence"].sum() > found.log_bayes_factor


def test_the_wrong_range_of_rates_has_far_less_evidence(rock):
    cycles = ad.read_cycles(rock.record(), rock.targets)
    right, wrong = (
        ad.detect_cycles(cycles, rates).log_bayes_factor for rates in [(5, 20), (30, 60)]
    )
    assert wrong < right / 3


def test_targets_are_asked_for(rock):
    with pytest.raises(ad.InputError, match="orbital_targets"):
        ad.detect_cycles(ad.read_cycles(rock.record()), rates=(5, 20))


def test_astrobayes_refuses_noise_unless_told_not_to_test(rock):
    layers = pd.DataFrame({"position": [0, 16], "thickness": 0, "hiatus_boundary": False})
    layers = ad.read_layers(layers.assign(sed_min=5, sed_max=20))
    noise = ad.read_cycles(as_record(rock.red_noise(SIZE)), rock.targets)
    evidence = [ad.read_dates(rock.dates()), noise]
    with pytest.raises(ad.InputError, match=r"No cycles detected.*check_signal=False"):
        ad.fit(evidence, ad.AstroBayes(layers), progress=False)
    chron = ad.fit(evidence, ad.AstroBayes(layers, check_signal=False), seed=1, progress=False)
    assert chron.verdict[0].startswith("Cycles were not tested")
