import tomllib

import pandas as pd
import pytest

import agedepth as ad
from agedepth.cli import main
from agedepth.formats.bacon_folder import read_bacon_folder

DATES = "labID,age,error,depth\n" + "".join(
    f"L{depth},{1000 + 20 * depth + 900 * (depth > 50)},30,{depth}\n" for depth in range(5, 100, 10)
)
SETTINGS = {
    "d.min": "5", "d.max": "95", "d.by": "0.5", "depths.file": "FALSE", "slump": "",
    "acc.mean": "20 10", "acc.shape": "1.5 1.5", "mem.mean": "0.7", "mem.strength": "4",
    "boundary": "NA", "hiatus.depths": "50", "hiatus.max": "3000 3000", "BCAD": "TRUE", "cc": "3",
    "postbomb": "0", "cc1": "IntCal20", "cc4": "ConstCal", "depth.unit": "cm", "normal": "FALSE",
    "t.a": "3", "t.b": "4", "delta.R": "40", "d.STD": "10", "prob": "0.95", "age.unit": "yr",
}  # fmt: skip


@pytest.fixture
def core(tmp_path):
    folder = tmp_path / "Bog"
    folder.mkdir()
    (folder / "Bog.csv").write_text(DATES)
    return folder


def with_settings(folder, changes=()):
    lines = (f"{value}#{name}\n" for name, value in (SETTINGS | dict(changes)).items())
    (folder / "Bog_settings.txt").write_text("".join(lines))
    return folder


def test_a_bare_folder_gets_the_default_model_and_its_depths(core):
    (core / "Bog_depths.txt").write_text("10\n20\n")
    (core / "pollen.csv").write_text("depth,oak\n1,2\n")
    run = read_bacon_folder(core)
    assert (run.dates.file.name, run.output.depths.name) == ("Bog.csv", "Bog_depths.txt")
    assert run.model == {}


def test_the_command_honours_the_settings_and_records_them(core, tmp_path):
    (core / "Bog_20.bacon").write_text(
        "Bacon 0: FixT, 20, -70, 1e6, 9, 8, 2, 1, 1.5, 1, 5, 105, 3;"
    )
    out = tmp_path / "out"
    with pytest.raises(SystemExit, match="0"):
        main(["fit", str(with_settings(core)), "--out", str(out), "--seed", "1", "--delta-r", "50"])
    run = tomllib.loads((out / "model.toml").read_text())
    priors = {"name": "bacon", "thick": 5, "acc_mean": [20, 10], "mem_mean": 0.7, "mem_depth": 1}
    assert {name: run["model"][name] for name in priors} == priors
    assert run["section"]["hiatuses"] == [{"depth": 50, "max": 3000}]
    assert run["output"]["calendar"] == "ce"
    dates = ad.load(out / "chronology.nc").posterior.problem.dates.table
    assert dates.loc[0, ["curve", "delta_r", "delta_std"]].tolist() == ["shcal20", 50, 10]
    assert pd.read_csv(out / "ages.csv").depth.tolist() == [5 + i / 2 for i in range(181)]


def test_another_model_keeps_what_is_known_of_the_core(core):
    folder = with_settings(core, {"slump": "10 30 12 33", "hiatus.max": "10000", "cc1": "IntCal13"})
    run = read_bacon_folder(folder, {"model": {"name": "clam"}, "output": {"step": 2}})
    assert (run.model, run.output.depths) == ({"name": "clam"}, None)
    assert run.section == ad.Section(hiatuses=[50], slumps=[(10, 12), (30, 33)])
    assert "cc1 = IntCal13" in run.notes[1]
    assert "do not apply" in run.notes[2]


def test_boundaries_replace_hiatuses(core):
    section = read_bacon_folder(with_settings(core, {"boundary": "50"})).section
    assert section == ad.Section(boundaries=[50])


def test_read_dates_takes_the_folders_curve_and_says_what_it_leaves(core):
    dates = ad.read_dates(with_settings(core), delta_std=5)
    assert dates.table.loc[0, ["curve", "delta_r", "delta_std"]].tolist() == ["shcal20", 40, 5]
    assert "hiatuses" in dates.notes[2]


@pytest.mark.parametrize(
    ("changes", "cause"),
    [
        ({"mem.mean": "0,7"}, "mem.mean is '0,7'"),
        ({"slump": "10"}, "a top and a base"),
        ({"d.by": "1e-9"}, "at most 100,000"),
        ({"BCAD": "perhaps"}, "TRUE or FALSE"),
        ({"phi.mean": "50"}, "Plum"),
    ],
)
def test_faulty_settings_are_named(core, changes, cause):
    with pytest.raises(ad.InputError, match=f"Bog_settings.txt.*{cause}"):
        read_bacon_folder(with_settings(core, changes))


def test_a_folder_of_several_tables_is_no_core(core):
    (core / "Bog.csv").rename(core / "a.csv")
    (core / "b.csv").write_text(DATES)
    with pytest.raises(ad.InputError, match=r"holds a\.csv, b\.csv"):
        read_bacon_folder(core)
