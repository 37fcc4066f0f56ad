import io
import shlex
import subprocess
import sys

import pandas as pd
import pytest
from numpy.testing import assert_allclose

import agedepth as ad
from agedepth import cli


@pytest.fixture(scope="module")
def saved(core, cliff, tmp_path_factory):
    folder = tmp_path_factory.mktemp("saved")
    core.save(folder / "chronology.nc")
    cliff.save(folder / "cliff.nc")
    return folder


@pytest.fixture
def command(saved, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "s.csv").write_text(
        "name,depth,v,=A1\n=1+1,10.50,0.123456789012345,007\nb,430,2,\n"
    )

    def run(line):
        with pytest.raises(SystemExit) as stop:
            cli.main(shlex.split(line.replace("RUN", saved.as_posix())))
        return stop.value.code, *capsys.readouterr()

    return run


def test_ages_adds_columns_and_leaves_the_users_own_as_typed(command, core, tmp_path):
    status, table, said = command("ages RUN s.csv")
    assert status == 0
    assert table.startswith("name,depth,v,'=A1,age_median,")
    assert "\n'=1+1,10.50,0.123456789012345,007," in table
    assert "1 of 2 samples lie beyond the dates" in said
    assert_allclose(pd.read_csv(io.StringIO(table))["age_lo95"], core.summary([10.5, 430])["lo95"])
    assert command("ages RUN/chronology.nc s.csv --out dated.csv")[0] == 0
    assert (tmp_path / "dated.csv").read_text() == table


def test_export_writes_the_depths_asked_for(command, core):
    assert command("export RUN e.csv --depths s.csv --draws 3 --calendar ce")[0] == 0
    assert_allclose(pd.read_csv("e.csv"), core.ensemble([10.5, 430], draws=3, calendar="ce"))


def test_event_gives_ages_the_time_between_and_the_order(command, core):
    lines = command("event RUN 200 100")[1].splitlines()
    assert lines[:3] == [*map(repr, (core.event(200), core.event(100), core.interval(100, 200)))]
    assert lines[3] == "Probability that 200 cm is older than 100 cm: over 0.999"
    _, printed, said = command("event RUN 200 -1 --other RUN/cliff.nc")
    assert printed.endswith(": under 0.001\n")
    assert "Warning: Ages beyond the modelled range" in said


def test_plot_saves_a_figure(command, tmp_path):
    assert command("plot RUN f.svg --figure flux --samples s.csv --column v --age-unit ka")[0] == 0
    assert "v × cm/kyr" in (tmp_path / "f.svg").read_text(encoding="utf-8")


def test_an_unconverged_chronology_gives_its_status(command, calendar_dates):
    dates = calendar_dates([0, 500], [1000, 3000])
    with pytest.warns(ad.ConvergenceWarning):
        ad.fit(dates, ad.Bacon(), sampling=ad.Sampling(draws=20), seed=1).save("poor.nc")
    status, _, said = command("export poor.nc ages.txt")
    assert status == 3
    assert "NOT CONVERGED" in said


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("ages RUN s.csv --out s.csv --overwrite", "replace the input"),
        ("calibrate s.csv --out s.csv --overwrite", "replace the input"),
        ("ages RUN s.csv --out t.xlsx", "as CSV"),
        ("ages RUN s.csv --read colum=2", "no setting"),
        ("ages nowhere s.csv", "no file"),
        ("export RUN s.csv", "already exists"),
        ("export RUN e.csv --format xls", "'parquet'"),
        ("event RUN 5 --other RUN", "second depth"),
        ("plot RUN f.pdf --figure flux", "--samples"),
        ("plot RUN f.pdf --window 3", "no effect"),
        ("plot RUN f.pdf --figure pie", "It has: accumulation"),
    ],
)
def test_bad_input_gets_a_message_and_writes_nothing(command, tmp_path, line, message):
    status, _, said = command(line)
    assert status == 2
    assert message in said
    assert [path.name for path in tmp_path.iterdir()] == ["s.csv"]


def test_a_fit_starts_without_the_slow_libraries():
    code = "import sys, agedepth.cli, agedepth.api.run, agedepth.report.page; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    slow = {"matplotlib", "xarray", "arviz_stats", "scipy.signal", "scipy.stats", "scipy.optimize"}
    assert not slow.intersection(loaded)


def test_clam_takes_its_outliers_by_row(command):
    line = f"fit {ad.example_file('lake.csv').as_posix()} --model clam --set outliers=3,11 --out o"
    assert command(line)[0] == 0
    assert pd.read_csv("o/dates.csv").query("fitted == 0")["id"].tolist() == ["SIM-02", "SIM-09"]
