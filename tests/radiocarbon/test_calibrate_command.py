import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

import agedepth as ad
from agedepth.cli.calibrate import CONTEXT_SETTINGS, calibrate, curves

app = typer.Typer()
app.command(context_settings=CONTEXT_SETTINGS)(calibrate)
app.command()(curves)


@pytest.fixture(autouse=True)
def in_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def run(line):
    return CliRunner().invoke(app, line, catch_exceptions=False).stdout


@pytest.mark.parametrize(
    ("line", "date", "options"),
    [
        ("2450 30 9600±50", ([2450, 9600], [30, 50]), {}),
        ("-500 25 --postbomb 1 --calendar ce", (-500, 25), {"postbomb": "nh1", "calendar": "ce"}),
        (
            "120 0.4 --pmc --sampling-year 1970",
            (1.2, 0.004),
            {"quantity": "f14c", "sampling_year": 1970},
        ),
        (
            "--delta-r -80 --delta-std 40 3100 35 --curve Marine20 --student-t --probability 0.683",
            (3100, 35, "marine20"),
            {"delta_r": -80, "delta_std": 40, "student_t": True, "probability": 0.683},
        ),
    ],
)
def test_the_command_gives_what_the_library_gives(line, date, options):
    assert run(f"calibrate {line}") == ad.calibrate(*date, **options).describe() + "\n"


def test_a_table_gives_each_radiocarbon_date_its_curve(tmp_path):
    (tmp_path / "core.csv").write_text(
        "id,age,error,depth,cc,delta.R,delta.STD\n"
        "top,-60,5,0,0,0,0\nshell,3100,35,90,2,120,40\n=leaf,2450,30,50,1,0,0\n"
    )
    run("calibrate core.csv --out out.csv --plot out.svg")
    table = pd.read_csv("out.csv")
    assert table[["id", "depth"]].to_numpy().tolist() == [["'=leaf", 50], ["shell", 90]]
    shell = ad.calibrate(3100, 35, "marine20", delta_r=120, delta_std=40)
    assert table["median"][1] == pytest.approx(shell.median[0], abs=0.01)
    assert "shell" in (tmp_path / "out.svg").read_text(encoding="utf-8")


def test_a_table_needs_no_depths_and_takes_a_curve_file(tmp_path):
    (tmp_path / "lab.csv").write_text("lab code,14C age,error\nB,5000,60\nA,3000,60\n")
    (tmp_path / "line.14c").write_text("0 0 0\n9000 9000 0\n")
    run("calibrate lab.csv --curve line.14c --read sigma=2 --out out.csv")
    table = pd.read_csv("out.csv")
    assert "depth" not in table
    assert table[["median", "sd"]].round().to_numpy().tolist() == [[5000, 30], [3000, 30]]


def test_a_file_is_replaced_only_when_asked(tmp_path):
    (tmp_path / "out.csv").write_text("mine")
    with pytest.raises(ad.InputError, match="--overwrite"):
        run("calibrate 2450 30 --plot new.png --out out.csv")
    assert [file.read_text() for file in tmp_path.iterdir()] == ["mine"]
    run("calibrate 2450 30 --out out.csv --overwrite")
    assert pd.read_csv("out.csv").c14_age.tolist() == [2450]


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("2450", "is missing"),
        ("2,450 30", "not a plain number"),
        ("2450 30 --curv marine20", "no option --curv"),
        ("absent.csv", "absent.csv"),
        ("2450 30 --curve absent.14c", "no curve file"),
    ],
)
def test_slips_are_explained(line, message):
    with pytest.raises(ad.InputError, match=message):
        run(f"calibrate {line}")


def test_curves_are_listed_with_ranges_and_citations():
    listed = run("curves")
    assert "marine20  0 to 55,000 cal BP  Heaton et al. 2020" in listed
    assert "sh1-2  4  1950 to 2011 CE  Hua et al. 2013" in listed
