import tomllib

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

import agedepth as ad
from agedepth.cli import validate as command
from agedepth.validation.orbits import synthetic_orbit

BRIEF = ad.Sampling(chains=2, draws=100, max_iterations=500)
QUIET = {"seed": 1, "replicates": 1, "progress": False, "sampling": BRIEF}
SHORT = {"length": 10, "duration": 1}
CLEAN = {"noise": 0, "trend": 0}
AGES = np.arange(0, 3000.0)  # ka


def values(seed=1, **settings):
    return ad.CyclicSediment(**settings).draw(seed).cycles.values


def tilt_table():
    return pd.DataFrame({"age (ka)": AGES, "obliquity": 23 + np.sin(2 * np.pi * AGES / 41)})


def test_the_record_is_the_orbit_at_the_true_ages():
    only_tilt = {"orbit": tilt_table(), "eccentricity": 0, "precession": 0, "top_age": 0.5}
    truth = ad.CyclicSediment(hiatuses=1, **only_tilt, **CLEAN).draw(1)
    expected = np.sin(2 * np.pi * truth.at(truth.cycles.positions) / 0.041)
    assert truth.cycles.values == pytest.approx(
        (expected - expected.mean()) / expected.std(), abs=0.01
    )
    assert truth.age[[0, -1]] == pytest.approx([0.5, 2.5])
    assert (len(truth.hiatuses), len(truth.steps)) == (1, 1)


def test_noise_and_trend_have_the_stated_size():
    fine = {"spacing": 0.001}
    signal = values(**fine, **CLEAN)
    noise = values(**fine, noise=0.5, memory=0.8, trend=2) - signal - np.linspace(0, 2, signal.size)
    assert signal.std() == pytest.approx(1)
    assert noise.std() == pytest.approx(0.5, rel=0.05)
    assert np.corrcoef(noise[1:], noise[:-1])[0, 1] == pytest.approx(0.8, abs=0.02)


def test_the_response_is_exponential():
    bent = np.exp(0.7 * values(**CLEAN))
    assert values(response=0.7, **CLEAN) == pytest.approx((bent - bent.mean()) / bent.std())


@pytest.mark.parametrize("share", [0, 0.4])
def test_a_barren_stretch_has_no_signal(share):
    assert np.mean(values(barren=share, **CLEAN) == 0) == pytest.approx(share, abs=0.005)


@pytest.mark.parametrize(
    ("band", "period"), [("eccentricity", 0.405), ("obliquity", 0.041), ("precession", 0.0237)]
)
def test_a_synthetic_orbit_has_the_known_leading_periods(band, period):
    ages = np.arange(0, 8, 0.002)
    series = synthetic_orbit(ages, np.random.default_rng(1))[band]
    power = np.abs(np.fft.rfft(series - series.mean(), 8 * ages.size))
    peak = np.fft.rfftfreq(8 * ages.size, 0.002)[power.argmax()]
    assert 1 / peak == pytest.approx(period, rel=0.02)


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda table: table.rename(columns={"age (ka)": "age"}), "needs a column headed"),
        (lambda table: table[::10], "over 5 kyr"),
        (lambda table: pd.concat([table, table[:1]]), "given twice"),
        (lambda table: table.assign(**{"age (ka)": -AGES}), "into the past"),
        (lambda table: table.assign(tilt=1.0), "keep just one"),
    ],
)
def test_a_faulty_orbit_is_refused(spoil, message):
    with pytest.raises(ad.InputError, match=message):
        ad.read_orbit(spoil(tilt_table()))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"spacing": 1e-9}, "samples"),
        ({"barren": 1, "noise": 0}, "nothing to record"),
        ({"eccentricity": 0, "obliquity": 0, "precession": 0}, "barren=1"),
        ({"orbit": tilt_table()}, "has no eccentricity"),
        ({"orbit": tilt_table(), "eccentricity": 0, "precession": 0}, "change top_age"),
    ],
)
def test_an_impossible_section_is_refused(settings, message):
    with pytest.raises(ad.InputError, match=message):
        ad.CyclicSediment(**settings)


def test_true_layers_hold_the_step_the_hiatus_and_the_rates():
    truth = ad.Truth([0, 6, 12, 12, 20], [5, 5.2, 6.2, 6.5, 7.5], age_unit="Ma", steps=(6,))
    rows = {row.position: row for row in ad.true_layers(truth).boundaries}
    assert {0, 6, 12, 20} <= set(rows)
    assert [depth for depth, row in rows.items() if row.hiatus_boundary] == [12]
    assert rows[0].sed_min < 6 < 30 < rows[0].sed_max
    assert not any(row.hiatus_boundary for row in ad.true_layers(truth, False).boundaries)


def test_the_end_dates_keep_within_the_margin():
    truth, dating = ad.CyclicSediment().draw(1), ad.Dating(count=3, margin=0.1)
    tops, bases = np.transpose([dating.draw(truth, seed).positions[[0, -1]] for seed in range(10)])
    assert 0 < tops.min() < 1 < tops.max() < 2
    assert 18 < bases.min() < 19 < bases.max() < 20


def test_cycles_sharpen_the_rates_and_noise_is_not_taken_for_them():
    truths = {
        "cycles": ad.CyclicSediment(noise=0.4, **SHORT),
        "noise": ad.CyclicSediment(barren=1, **SHORT),
    }
    study = ad.validate(truths, ["bchron", "auto", "astrobayes"], 3, **QUIET)
    cycles, noise = (study.runs.set_index(["truth", "model"]).loc[name] for name in truths)
    assert cycles["detected"].dropna().to_dict() == {"auto": 1, "astrobayes": 1}
    assert noise["detected"].dropna().to_dict() == {"auto": 0, "astrobayes": 0}
    assert (noise["status"] == "failed").tolist() == [False, False, True]
    assert cycles.loc["auto", "rate_crps"] < 0.5 * cycles.loc["bchron", "rate_crps"]
    assert study.overall()["detected"].dropna().tolist() == [0.5, 0.5]
    assert "detected" in study.table


def test_astrobayes_is_refused_where_it_cannot_run():
    with pytest.raises(ad.InputError, match="rough has none"):
        ad.validate("rough", "astrobayes")
    with pytest.raises(ad.InputError, match="check_signal"):
        ad.TrueLayers({"check_signl": False})


def test_the_command_saves_records_that_can_be_read_again(tmp_path):
    tilt_table().to_csv(orbit := tmp_path / "tilt.csv", index=False)
    settings = SHORT | {"top_age": 1, "eccentricity": 0, "precession": 0, "orbit": orbit}
    kind = "cyclic:" + ",".join(f"{name}={value}" for name, value in settings.items())
    options = "--model astrobayes:check_signal=false --dates 3 --replicates 1 --seed 1 --jobs 1"
    (app := typer.Typer()).command()(command.validate)
    out, options = tmp_path / "out", f"{options} --max-iterations 2500"
    CliRunner().invoke(app, [kind, "--out", str(out), *options.split()], catch_exceptions=False)
    study = ad.validate(ad.CyclicSediment(**settings), "clam", 3, **QUIET)
    (core,) = set(pd.read_csv(out / "dates.csv")["core"])
    saved = ad.read_cycles(out / "records.csv", core=core)
    assert saved.values == pytest.approx(study.records()["value"].to_numpy())
    (truth,) = tomllib.loads((out / "settings.toml").read_text())["truths"].values()
    assert truth["orbit"] == "tilt"
