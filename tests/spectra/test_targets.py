import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import agedepth as ad
from agedepth.spectra import Record, Targets, periodogram


def test_the_example_targets_are_close_to_todays(example_targets):
    assert_allclose(ad.orbital_targets(0).frequency, np.sort(example_targets.frequency), rtol=3e-3)


def test_the_cretaceous_targets_of_bridge_creek(shared):
    published = pd.read_csv(shared / "data/astro/bridge_creek/target_frequency.csv").frequency
    targets = ad.orbital_targets(94, minor=True)
    # Its 28 kyr obliquity term is not one of ours.
    for frequency in published[np.abs(published - 35.8) > 1]:
        assert np.min(np.abs(targets.frequency - frequency) / targets.sd) < 2


def test_berger_1992(shared):
    for age, *periods in pd.read_csv(shared / "data/astro/berger1992_periods.csv").to_numpy():
        targets = ad.orbital_targets(age, minor=True)
        obliquity, precession = map(targets.frequencies_of, ("obliquity", "precession"))
        ours = [*obliquity[:2], precession[:3].mean(), precession[3:].mean()]
        # The table's periods are rounded to 0.1 kyr, and today's to 1 kyr.
        assert_allclose(1000 / np.array(periods), ours, atol=2 * targets.shared_sd.max() + 0.15)


@pytest.mark.parametrize("age", [5, 25, 45])
def test_the_main_peaks_of_la2004(shared, age):
    solution = pd.read_csv(shared / "data/astro/La2004_0-51Ma.csv")
    stretch = solution[np.abs(solution.age_ka - 1000 * age) <= 5000]
    columns = ["eccentricity", "obliquity_rad", "precession_e_sin_pi"]
    targets = ad.orbital_targets(age)
    for column in columns:
        spectrum = periodogram(Record(stretch[column], 0.001), padding=8)
        for cycle, frequency, sd in zip(targets.cycle, targets.frequency, targets.sd, strict=True):
            if column.startswith(cycle):
                # Ten million years resolve 0.1 cycles/Myr.
                near = np.abs(spectrum.frequency - frequency) < 2 * sd + 0.05
                assert spectrum.amplitude[near].max() > 0.3 * spectrum.amplitude.max()


def test_only_spin_shares_an_error_and_it_grows_with_age():
    young, old = ad.orbital_targets(50), ad.orbital_targets(2500)
    assert not old.shared_sd[:5].any()
    assert np.ptp(old.shared_sd[5:]) == 0
    assert (old.shared_sd[5:] > young.shared_sd[5:]).all()
    assert_allclose(old.frequency[:5], young.frequency[:5])
    assert_allclose(np.hypot(old.own_sd, old.shared_sd), old.sd)


@pytest.mark.parametrize("age", [-1, 2501, 94e6, np.nan, "94"])
def test_ages_outside_the_range_are_refused(age):
    with pytest.raises(ad.InputError, match="0 to 2500 Ma"):
        ad.orbital_targets(age)


def test_tables():
    frame = ad.orbital_targets(94).to_frame()
    pd.testing.assert_frame_equal(Targets.from_frame(frame).to_frame(), frame)
    own = pd.DataFrame({"frequency": [2.5, 45], "orbital_cycle": ["E", " Precession"]})
    targets = Targets.from_frame(own.assign(sd=[None, 0.5]))
    assert_allclose(targets.own_sd, [0, 0.5])
    assert_allclose(targets.frequencies_of("precession"), [45])
    with pytest.raises(ad.InputError, match="no column 'frequency'"):
        Targets.from_frame(own.drop(columns="frequency"))


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        (([], []), "no targets"),
        (([2.5, 10], ["eccentricity"]), "its own cycle name"),
        (([2.5, -1], ["a", "b"]), "Target 2: .* above zero"),
        (([405], ["eccentricity"]), "Divide 1000"),
        (([0.045], ["precession"]), "Divide 1000"),
        (([2.5], [np.nan]), "no name"),
        (([2.5], ["a"], [-1]), "sd must be"),
        (([2.5], ["a"], [0.1], [0.2]), "part of sd"),
    ],
)
def test_bad_targets_are_refused(columns, message):
    with pytest.raises(ad.InputError, match=message):
        Targets(*columns)
