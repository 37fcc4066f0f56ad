"""Cyclic records through the command, with no layers."""

import numpy as np
import pandas as pd
from typer.testing import CliRunner

import agedepth as ad
from agedepth.cli import app
from agedepth.posterior.tuned_records import fitted_cycles

DATES, RECORD = (str(ad.example_file(f"cycles_{name}.csv")) for name in ("dates", "record"))


def command(*arguments):
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0
    return result.stdout


def test_the_example_s_hiatus_is_found(tmp_path):
    said = command(
        "fit", DATES, "--record", RECORD, "--find-hiatuses", "--seed=1", "--out", tmp_path
    )
    assert said.count("Cycles detected") == 1
    assert said.index("Cycles detected") < said.index("points to a gap") < said.index("Converged")
    (gap,) = pd.read_csv(tmp_path / "gaps.csv").itertuples()
    assert gap.top < 13 < gap.base
    assert gap.duration_lo95 < 0.25 < gap.duration_hi95
    assert "Where the cycles are" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_a_floating_run_repeats(tmp_path):
    command("fit", "--record", RECORD, "--rates", "5:20", "--age", 66, "--out", tmp_path / "first")
    again = ad.run(tmp_path / "first/model.toml", tmp_path / "again", progress=False)
    first = pd.read_csv(tmp_path / "first/ages.csv")
    np.testing.assert_allclose(again.summary()["median"], first["median"], atol=1e-5)
    np.testing.assert_allclose(again.duration(0.5, 5.9).median(), 0.6, rtol=0.03)


def test_spectrum_begins_with_the_verdict(tmp_path):
    said = command("spectrum", RECORD, "--rates", "5:20", "--age", 66, "--out", tmp_path)
    assert said.startswith("Cycles detected")
    assert pd.read_csv(tmp_path / "cycle_evidence.csv")["log_evidence"].sum() > 20


def test_the_fitted_cycles_are_nearer_the_signal_than_the_record_is(rock, tuned):
    signal, noisy = (rock.record(noise=noise)["value"] for noise in (0, 0.7))
    assert np.std(fitted_cycles(tuned.posterior) - signal) < 0.85 * np.std(noisy - signal)
