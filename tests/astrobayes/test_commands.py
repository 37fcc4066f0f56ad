import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import agedepth as ad
from agedepth.cli import main
from agedepth.plots.catalogue import FIGURES

DATES, RECORD, LAYERS = (
    str(ad.example_file(f"cycles_{name}.csv")) for name in ("dates", "record", "layers")
)


def command(*arguments):
    with pytest.raises(SystemExit) as stop:
        main([str(argument) for argument in arguments])
    return stop.value.code


def test_the_example_finds_its_truth_and_reports_every_figure(tmp_path):
    assert command("example", "cycles", "--out", tmp_path) == 0
    horizons = pd.read_csv(tmp_path / "horizon_ages.csv")
    assert (horizons["lo95"] < [66.044, 66.613, 67.360]).all()
    assert (horizons["hi95"] > [66.044, 66.613, 67.360]).all()
    assert_allclose(pd.read_csv(tmp_path / "layer_rates.csv")["median"], [9, 13, 10.5], rtol=0.01)
    assert len(pd.read_csv(tmp_path / "record_ages.csv")) == len(ad.read_cycles(RECORD))
    page = (tmp_path / "report.html").read_text(encoding="utf-8")
    assert all(
        f"<h2>{entry.title}</h2>" in page
        for name, entry in FIGURES.items()
        if name not in ("lead210", "reservoirs")
    )


def test_the_run_file_repeats_a_fit_of_two_proxies(site, tmp_path, monkeypatch):
    monkeypatch.setattr(ad.Chronology, "report", lambda *_, **__: None)  # It takes the most time.
    monkeypatch.chdir(tmp_path)
    site.record().assign(Ca=site.record(seed=1)["value"]).to_csv("r.csv", index=False)
    site.dates().to_csv("d.csv", index=False)
    site.layers().to_csv("l.csv", index=False)
    site.targets.to_frame().to_csv("t.csv", index=False)
    reading = [f"--read-record={x}" for x in ("value_column=value", "value_column=Ca", "step=0.04")]
    files = "d.csv --record r.csv --targets t.csv --layers l.csv --hiatus 4:max=1 --out a"
    assert command("fit", *files.split(), *reading, "--set", "outliers=true") == 0
    assert command("run", "a/model.toml", "--out", "b") == 0
    first, second = (ad.load(f"{name}/chronology.nc") for name in "ab")
    assert first.ages().equals(second.ages())
    assert [record.step for record in second.posterior.problem.records] == [0.04, 0.04]


def test_spectrum_writes_every_result(tmp_path, capsys):
    options = ["--age", 66, "--layers", LAYERS, "--band", "3:6", "--out", tmp_path]
    assert command("spectrum", RECORD, *options) == 0
    scores = pd.read_csv(tmp_path / "rate_likelihood.csv")
    best = scores.loc[scores.groupby("top")["probability"].idxmax(), "rate"]
    assert_allclose(best, [9, 13, 10.5], rtol=0.01)
    expected = ad.spectra.periodogram(ad.read_cycles(RECORD).prepared())
    assert_allclose(pd.read_csv(tmp_path / "periodogram.csv")["power"], expected.power, rtol=1e-8)
    assert {path.stem for path in tmp_path.glob("*.png")} == {
        *("spectra", "evolutive", "band", "timeopt", "rate_likelihood", "cycle_evidence")
    }
    assert "left 1 gap" in capsys.readouterr().out


def test_spectrum_names_rival_rates(site, tmp_path, capsys):
    """One cycle of 2 cycles/m suits obliquity at 12.5 m/Myr, and precession at 21 m/Myr."""
    record = site.record(noise=20).assign(
        value=lambda t: t["value"] + 30 * np.sin(4 * np.pi * t["position"])
    )
    record.to_csv(tmp_path / "record.csv", index=False)
    (tmp_path / "targets.csv").write_text("frequency,orbital_cycle\n25,obliquity\n42,precession\n")
    options = ["--targets", tmp_path / "targets.csv", "--rates", "10:25"]
    assert command("spectrum", tmp_path / "record.csv", *options, "--out", tmp_path / "out") == 0
    rivals = capsys.readouterr().out.split("The likelihood is shared by")[1]
    rates = [float(rate) for rate in re.findall(r"([\d.]+) \(\d+%\)", rivals)]
    assert_allclose(sorted(rates[:2]), [12.5, 21], rtol=0.03)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["fit", DATES, "--model", "astrobayes", "--record", RECORD], "--layers FILE"),
        (["fit", DATES, "--layers", LAYERS], "--record FILE"),
        (["fit", DATES, "--targets", LAYERS], "Add --record"),
        (["fit", DATES, "--model", "bacon", "--layers", LAYERS], "goes with the model astrobayes"),
        (["fit", DATES, "--layers", LAYERS, "--record", DATES], "--read-record value_column="),
        (["spectrum", RECORD, "--rates", "5:20"], "--age MA"),
        (["spectrum", RECORD, "--rates", "20:5"], "lower limit first"),
        (["spectrum", RECORD, "--band", "3:60"], "Nyquist"),
    ],
)
def test_bad_input_exits_with_a_remedy_and_no_files(arguments, message, tmp_path, capsys):
    assert command(*arguments, "--out", tmp_path / "out") == 2
    assert message in capsys.readouterr().err
    assert not list(tmp_path.iterdir())
