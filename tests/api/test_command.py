import re
import shutil
import signal
import subprocess
import sys
import tomllib

import pandas as pd
import pytest

import agedepth as ad
from agedepth.cli import main

RESULTS = {"ages.csv", "dates.csv", "chronology.nc", "model.toml", "report.html", "inputs"}


@pytest.fixture
def command(tmp_path, monkeypatch, capsys):
    """Runs a line in a folder that holds lake.csv, and gives its status and all that it printed."""
    monkeypatch.chdir(tmp_path)
    shutil.copy(ad.example_file("lake.csv"), tmp_path)

    def run(line):
        with pytest.raises(SystemExit) as stop:
            main(line.split())
        return stop.value.code, "".join(capsys.readouterr())

    return run


def test_fit_writes_the_results_and_says_what_it_understood(command, tmp_path):
    status, printed = command("fit lake.csv --out out --seed 3")
    assert status == 0
    assert "16 radiocarbon on intcal20" in printed
    assert "SIM-09" in printed
    assert {path.name for path in (tmp_path / "out").iterdir()} == RESULTS
    expected = ad.fit(ad.read_dates("lake.csv"), seed=3).summary()
    pd.testing.assert_frame_equal(pd.read_csv("out/ages.csv"), expected, check_dtype=False)
    needed = {"id", "depth", "unmodelled_median", "modelled_median", "outlier_probability"}
    assert needed <= set(pd.read_csv("out/dates.csv"))


def test_the_run_file_repeats_a_run_after_the_folder_moves(command, tmp_path):
    (tmp_path / "depths.txt").write_text("5\n250.5\n430\n")
    options = "--hiatus 100:mean=50,sd=20 --slump 10:12 --boundary 300 --set acc_shape=2,3,4"
    line = f"fit lake.csv --out a --model bacon --thick 10 {options} --depths depths.txt"
    assert command(f"{line} --calendar ce --read exclude=SIM-09")[0] == 0
    (tmp_path / "lake.csv").unlink()
    (tmp_path / "a").rename("moved")
    assert command("run moved/model.toml --out b")[0] == 0
    for name in ("ages.csv", "dates.csv", "model.toml"):
        assert (tmp_path / "b" / name).read_text() == (tmp_path / "moved" / name).read_text()
    assert pd.read_csv("b/ages.csv")["extrapolated"].tolist() == [False, False, True]
    assert tomllib.loads((tmp_path / "b/model.toml").read_text())["model"]["acc_shape"] == [2, 3, 4]


def test_results_are_replaced_only_when_asked(command, tmp_path):
    (tmp_path / "out").mkdir()
    (tmp_path / "out/ages.csv").write_text("mine")
    (tmp_path / "out/notes.txt").write_text("mine too")
    status, printed = command("example --out out")
    assert (status, (tmp_path / "out/ages.csv").read_text()) == (2, "mine")
    assert "--overwrite" in printed
    assert command("example --out out --overwrite --quiet") == (0, "")
    assert {path.name for path in (tmp_path / "out").iterdir()} == RESULTS | {"notes.txt"}


def test_replaced_results_leave_no_table_of_the_earlier_fit(command, tmp_path):
    (tmp_path / "horizons.csv").write_text("id,position\nash,100\n")
    assert command("fit lake.csv --horizons horizons.csv --out out")[0] == 0
    assert command("fit lake.csv --out out --overwrite")[0] == 0
    assert {path.name for path in (tmp_path / "out").iterdir()} == RESULTS


def test_the_input_is_never_replaced(command, tmp_path):
    (tmp_path / "lake.csv").rename("dates.csv")
    status, printed = command("fit dates.csv --out . --overwrite")
    assert status == 2
    assert "would replace the input" in printed


def test_an_unconverged_fit_has_its_own_status(command, tmp_path):
    (tmp_path / "short.toml").write_text('dates.file = "lake.csv"\nsampling.draws = 40\n')
    status, printed = command("run short.toml --out out --quiet")
    assert status == 3
    assert "NOT CONVERGED" in printed
    assert "NOT CONVERGED" in (tmp_path / "out/report.html").read_text(encoding="utf-8")


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit missing.csv", "missing.csv"),
        ("fit lake.csv --model bakon", "no model 'bakon'"),
        ("fit lake.csv --model bacon --set thik=3", "did you mean 'thick'"),
        ("fit lake.csv --hiatus 500", "cannot be measured"),
        ("fit lake.csv --hiatus deep", "valid number"),
        ("fit lake.csv --slump 5", "such as 40:55"),
        ("fit lake.csv --coring-year 1990", "later than the coring year"),
        ("fit lake.csv --read sigma=5", "sigma"),
        ("run lake.csv", "agedepth fit"),
        ("example bog", "lake"),
    ],
)
def test_bad_input_gets_a_message_and_leaves_nothing_behind(command, tmp_path, line, message):
    status, printed = command(f"{line} --out out")
    assert status == 2
    assert message in printed
    assert [path.name for path in tmp_path.iterdir()] == ["lake.csv"]


def test_the_report_is_offline_and_users_text_stays_text(command, tmp_path):
    text = (tmp_path / "lake.csv").read_text()
    for old, new in [("SIM-09", "<b>x</b>"), ("SIM-02", "=1+1"), ("SIM-03", r"$\x$")]:
        text = text.replace(old, new)
    (tmp_path / "lake.csv").write_text(text)
    assert command("fit lake.csv --out out")[0] == 0
    page = (tmp_path / "out/report.html").read_text(encoding="utf-8")
    assert "<b>x" not in page
    assert "&lt;b&gt;x" in page
    assert not re.search(r'(src|href)="(?!data:|#)', page)
    for heading in ("Dates", "Priors and posteriors", "Diagnostics", "Settings"):
        assert f">{heading}</h2>" in page
    assert "'=1+1" in pd.read_csv("out/dates.csv")["id"].tolist()


@pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")
def test_long_work_shows_progress_and_ctrl_c_stops_it(tmp_path):
    line = f"fit {ad.example_file('lake.csv')} --model bacon --thick 0.1 --out {tmp_path / 'out'}"
    with subprocess.Popen(
        [sys.executable, "-m", "agedepth", *line.split()],
        stderr=subprocess.PIPE,
        text=True,
        preexec_fn=lambda: signal.signal(signal.SIGINT, signal.SIG_DFL),
    ) as process:
        next(line for line in process.stderr if line.endswith("%\n"))
        process.send_signal(signal.SIGINT)
        assert "Traceback" not in process.stderr.read()
    assert process.returncode == 130
    assert not list(tmp_path.iterdir())


def test_help_loads_no_numeric_library():
    check = "import sys, agedepth.cli; sys.exit('numpy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


def test_a_run_file_of_endless_brackets_is_bad_input(command, tmp_path):
    (tmp_path / "m.toml").write_text("a = " + "[" * 10_000)
    status, printed = command("run m.toml --out out")
    assert status == 2
    assert "nested too deeply" in printed


def test_a_workbooks_own_columns_reach_dates_csv(command):
    table = pd.read_csv("lake.csv", comment="#").assign(vial="007")
    with pd.ExcelWriter("lake.xlsx") as book:
        table.assign(**{"picked by": "Zoë"}).to_excel(book, sheet_name="2021", index=False)
        table.head(3).to_excel(book, sheet_name="2019", index=False)
    status, printed = command("fit lake.xlsx --out out")
    assert status == 2
    assert "--read sheet=2021" in printed
    assert command("fit lake.xlsx --out out --read sheet=2021 --seed 1")[0] == 0
    written = pd.read_csv("out/dates.csv", dtype=str)
    assert written[["picked by", "vial"]].drop_duplicates().values.tolist() == [["Zoë", "007"]]
    assert command("run out/model.toml --out again")[0] == 0
