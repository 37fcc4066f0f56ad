import numpy as np
import pytest
import scipy
from numpy.testing import assert_allclose, assert_array_equal

from agedepth import spectra
from agedepth.errors import InputError
from agedepth.spectra import Record
from agedepth.spectra.filters import taner_gain
from agedepth.spectra.tapers import slepian_tapers

POINTS = np.arange(1000)
HOLES = POINTS % 250 > 190


def with_holes(values, step=1):
    return Record(np.where(HOLES, np.nan, values), step)


def orbit(targets, rate, step=0.02):
    """Precession whose beats are the eccentricity cycles."""
    time = step * POINTS[:, None] / rate
    return np.cos(2 * np.pi * time * targets.frequencies_of("precession")) @ [1, 0.9, 0.5, 0.6]


def test_gaps_keep_a_sinusoid_its_amplitude(red_noise):
    record = with_holes(50 + 3 * np.cos(2 * np.pi * 0.1 * POINTS) + 0.1 * red_noise(1000))
    assert spectra.periodogram(record).amplitude.max() == pytest.approx(1.5, rel=0.02)
    line = spectra.multitaper(record).peaks(0.999).nlargest(1, "amplitude")
    assert_allclose(line[["frequency", "amplitude"]], [[0.1, 3]], rtol=0.02)


@pytest.mark.parametrize("build", [lambda values: Record(values, 1), with_holes])
def test_red_noise_passes_at_about_the_stated_rate(red_noise, build):
    shares = []
    for _ in range(20):
        record = build(red_noise(1000))
        plain, tapered = spectra.periodogram(record), spectra.multitaper(record)
        tests = (plain.confidence, tapered.confidence, tapered.harmonic_confidence)
        shares.append([np.mean(confidence > 0.95) for confidence in tests])
    assert_allclose(np.mean(shares, axis=0), 0.05, atol=0.015)


def test_tapers_with_gaps_are_the_kernels_eigenvectors():
    gaps = (np.arange(200) % 70 > 55) | (np.arange(200) == 20)
    tapers, kept = slepian_tapers(gaps, 3, 5), np.flatnonzero(~gaps)
    band = 2 * 3 / kept.size
    values, vectors = np.linalg.eigh(band * np.sinc(band * (kept[:, None] - kept)))
    assert_allclose(tapers.concentrations, values[:-6:-1], atol=1e-9)
    assert_allclose(np.abs(tapers.shapes[:, kept] @ vectors[:, :-6:-1]), np.eye(5), atol=1e-6)


def test_each_evolutive_window_is_a_multitaper_spectrum(red_noise):
    record = with_holes(red_noise(1000))
    result = spectra.evolutive_spectrum(record, window=63, step=25, highest_frequency=0.5)
    for row, centre in enumerate(result.position):
        window = record.values[25 * row : 25 * row + 64]
        kept = np.flatnonzero(~np.isnan(window))
        assert centre == 25 * row + 31.5
        if kept.size < 0.7 * 64:
            assert np.isnan(result.power[row]).all()
            continue
        flat = Record(window - np.polyval(np.polyfit(kept, window[kept], 1), np.arange(64)), 1)
        alone = spectra.multitaper(flat, time_bandwidth=2, padding=2, weighting="thomson")
        for name in ("power", "amplitude", "harmonic_confidence"):
            assert_allclose(getattr(result, name)[row, 1:-1], getattr(alone, name), rtol=1e-6)


def test_a_flat_window_has_no_lines(red_noise):
    result = spectra.evolutive_spectrum(Record(np.append(np.full(101, 0.1), red_noise(99)), 1))
    assert not result.power[0].any()
    assert not result.harmonic_confidence[0].any()
    assert (result.power[-1] > 0).all()


def test_the_filter_and_envelope_recover_a_modulated_cycle():
    positions = POINTS / 10
    amplitude, phase = 2 + np.cos(2 * np.pi * 0.1 * positions), 2 * np.pi * 2 * positions
    record = with_holes(7 + amplitude * np.cos(phase) + np.sin(2 * np.pi * 0.5 * positions), 0.1)
    passed = spectra.band_pass(record, 1.5, 2.5, roll=10)
    result, inner = spectra.envelope(passed), np.abs(POINTS % 250 - 95) < 50
    assert_allclose(passed.values[inner], (7 + amplitude * np.cos(phase))[inner], atol=0.05)
    assert_allclose(result.amplitude[inner], amplitude[inner], atol=0.05)
    assert_allclose(np.exp(1j * result.phase[inner]), np.exp(1j * phase[inner]), atol=0.05)
    assert_array_equal(result.to_frame().amplitude.isna(), HOLES)


def test_the_gain_at_the_edges_of_the_band():
    assert_allclose(taner_gain(np.array([1, 2, 3, 1e3]), 1, 3, 1e20), [1 / np.e, 1, 1 / np.e, 0])


def test_the_envelope_is_scipys(red_noise):
    record = Record(red_noise(333), 1)
    expected = np.abs(scipy.signal.hilbert(record.anomalies(), 666))[:333]
    assert_allclose(spectra.envelope(record).amplitude, expected)


@pytest.mark.parametrize("age", [0, 1400])
def test_time_opt_finds_the_rate_despite_gaps(red_noise, age):
    targets = spectra.orbital_targets(age)
    record = with_holes(orbit(targets, 12) + 0.3 * red_noise(1000), 0.02)
    result = spectra.time_opt(record, (6, 24), targets=targets)
    assert result.best_rate == pytest.approx(12, rel=0.005)
    assert not result.narrowed
    assert "miss a peak" not in result.description
    assert "miss a peak" in spectra.time_opt(record, (6, 24), count=20).description


@pytest.mark.parametrize(
    ("carrier", "band", "roll", "modulators", "fitted"),
    [("precession", (35, 65), 1e3, 5, 9), ("eccentricity", (7, 11.5), 1e5, 1, 5)],
)
def test_time_opt_is_two_plain_regressions(red_noise, carrier, band, roll, modulators, fitted):
    targets, values = spectra.orbital_targets(0), red_noise(1000)
    frequencies = np.delete(targets.frequency, 5)
    result = spectra.time_opt(
        with_holes(values, 0.02), targets=targets, count=4, carrier=carrier, band=band
    )
    line = np.polyval(np.polyfit(POINTS[~HOLES], values[~HOLES], 1), POINTS)

    def r2(series, time, frequencies):
        angles = 2 * np.pi * np.outer(time, frequencies)
        design = np.column_stack([np.ones(1000), np.cos(angles), np.sin(angles)])[~HOLES]
        fit = design @ np.linalg.lstsq(design, series[~HOLES])[0]
        return np.corrcoef(fit, series[~HOLES])[0, 1] ** 2

    for rate, r2_envelope, r2_power in result.to_frame().to_numpy()[:, :3]:
        in_kyr = with_holes(values - line, 20 / rate)
        passed = spectra.band_pass(in_kyr, band[0] / 1000, band[1] / 1000, roll=roll)
        time, amplitude = in_kyr.positions / 1000, spectra.envelope(passed).amplitude
        assert r2_envelope == pytest.approx(r2(amplitude, time, frequencies[:modulators]))
        assert r2_power == pytest.approx(r2(in_kyr.values, time, frequencies[:fitted]))


@pytest.mark.parametrize(
    ("tool", "settings", "message"),
    [
        (spectra.periodogram, {"padding": 0}, "padding"),
        (spectra.multitaper, {"tapers": 9}, "tapers"),
        (spectra.multitaper, {"time_bandwidth": 1}, "time_bandwidth"),
        (spectra.multitaper, {"weighting": "none"}, "weighting"),
        (spectra.evolutive_spectrum, {"window": 500}, "longer than the record"),
        (spectra.evolutive_spectrum, {"window": 0.1}, "needs more than 8 points"),
        (spectra.evolutive_spectrum, {"step": np.nan}, "step"),
        (spectra.evolutive_spectrum, {"window": 200, "step": 0.02}, "larger 'step'"),
        (spectra.band_pass, {"low": 1, "high": 30}, "Nyquist"),
        (spectra.band_pass, {"low": 1, "high": 1.0001}, "narrower"),
        (spectra.time_opt, {"rates": (0.5, 2)}, "rates in m/Myr"),
        (spectra.time_opt, {"rates": (20, 5)}, "a lower and a higher"),
        (spectra.time_opt, {"targets": spectra.Targets([2.5], ["eccentricity"])}, "precession"),
    ],
)
def test_bad_settings_are_refused(red_noise, tool, settings, message):
    with pytest.raises(InputError, match=message):
        tool(Record(red_noise(20_000), 0.02), **settings)


def test_records_without_a_spectrum_are_refused(red_noise):
    with pytest.raises(InputError, match="constant"):
        spectra.periodogram(Record(np.full(20, 0.1), 1))
    with pytest.raises(InputError, match="three quarters"):
        spectra.multitaper(Record(np.where(POINTS < 100, red_noise(1000), np.nan), 1))
