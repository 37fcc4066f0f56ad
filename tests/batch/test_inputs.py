import pandas as pd
import pytest

import agedepth as ad
from agedepth.batch import run
from agedepth.batch.fitting import failure
from agedepth.batch.run import fit_batch


@pytest.fixture
def prepared(monkeypatch, tmp_path):
    """Runs a batch without fitting. Gives each core as a worker would get it, or its fault."""

    def prepare(source, **settings):
        cores = {}

        def note(work, tasks, take, **_):
            for core in tasks:
                cores[core.name] = core
                take(core, failure(core, "", retry=True))

        monkeypatch.setattr(run, "run_each", note)
        status = fit_batch(source, tmp_path / "out", **settings).status
        return dict(zip(status["core"], status["message"], strict=True)) | cores

    return prepare


def test_exceptions_overrule_the_table_and_the_defaults(prepared, long_table, tmp_path):
    table = long_table("same", "sea", "gap", "other", "typo").assign(delta_r=0, delta_std=0)
    table.loc[table["id"] == "a", "curve"] = "calendar"
    (tmp_path / "levels.txt").write_text("15\n25\n")
    (tmp_path / "own.csv").write_text(
        "core,curve,delta.R,delta_std,hiatus,hiatus_max,slump,depths,exclude,model,acc_mean,note\n"
        "sea,marine20,120,30,,,,levels.txt,,,,shells\n"
        "gap,,,,30;55,2000,80:85,12 14,c,,,\n"
        "other,,,,,,,,,Bacon,50,\n"
        "typo,,,,fifty,,,,,,,\n"
    )
    cores = prepared(table, exceptions=tmp_path / "own.csv", step=5, model=ad.PSequence(k=2))
    same, sea, gap, other, typo = cores.values()
    assert (same.step, same.depths, same.model) == (5, None, ad.PSequence(k=2))
    assert list(sea.dates.table["curve"]) == ["calendar", *["marine20"] * 3]
    assert list(sea.dates.table["delta_r"]) == [0, 120, 120, 120]
    assert list(sea.dates.table["delta_std"]) == [0, 30, 30, 30]
    assert (list(sea.depths), sea.step, list(gap.depths)) == ([15, 25], None, [12, 14])
    hiatuses = [ad.Hiatus(30, max=2000), ad.Hiatus(55, max=2000)]
    assert gap.section == ad.Section(hiatuses=hiatuses, slumps=[(80, 85)])
    assert list(gap.dates.table["id"]) == ["a", "b", "d"]
    assert other.model == ad.Bacon(acc_mean=50)
    assert "fifty" in typo and "own.csv, row 5" in typo


@pytest.mark.parametrize(
    ("columns", "words"),
    [
        ({"core": ["lak"], "hiatus": 5}, "Did you mean 'lake'"),
        ({"core": ["lake"], "haitus": 5}, "did you mean 'hiatus'"),
        ({"core": ["lake", "lake"], "hiatus": 5}, "one row"),
        ({"name": ["lake"], "hiatus": 5}, "needs a column 'core'"),
        ({"core": ["lake"], "hiatus": "50,5"}, "decimals or a list"),
        ({"core": ["lake"], "slump": 5}, "top and its base"),
        ({"core": ["lake"], "hiatus_max": 5}, "needs a hiatus"),
    ],
)
def test_exceptions_that_might_be_missed_are_refused(prepared, long_table, columns, words):
    with pytest.raises(ad.InputError, match=words):
        prepared(long_table("lake"), exceptions=pd.DataFrame(columns))


def test_depths_for_all_or_by_core(prepared, long_table):
    table, said = long_table("a", "b").rename(columns={"depth": "depth (cm)"}), []
    assert [list(core.depths) for core in prepared(table, depths=[5, 6]).values()] == [[5, 6]] * 2
    by_core = pd.DataFrame({"core": ["a", "z", "a"], "depth (m)": [0.2, 0.3, 0.4]})
    a, b = prepared(table, depths=by_core, step=10, say=said.append).values()
    assert (list(a.depths), a.step, b.depths, b.step) == ([20, 40], None, None, 10)
    assert [line[-2] for line in said] == ["z", "b"]


def test_a_row_without_a_core_fails_only_its_neighbours(prepared, long_table):
    table = long_table("a", "b", "c")
    table.loc[4, "core"] = ""
    a, b, c = prepared(table).values()
    assert "no core is named in row 4" in a and a == b and len(c.dates) == 4


def test_a_core_whose_curves_are_blank_is_not_given_one(prepared, long_table):
    table = long_table("a", "b")
    table.loc[4:, "curve"] = ""
    assert "rows 4-7: 'curve' is empty" in prepared(table)["b"]
    b = prepared(table, read={"curve": "shcal20"})["b"]
    assert list(b.dates.table["curve"]) == ["shcal20"] * 4


def test_a_folder_of_files_and_of_bacon_cores(prepared, long_table, tmp_path):
    dates, folder, said = long_table("x")[["id", "age", "error", "depth"]], tmp_path, []
    (folder / "old").mkdir()
    for name in ("lake.csv", "twin.csv", "twin.txt", "old/old.csv", ".hidden.csv"):
        dates.to_csv(folder / name, index=False)
    (folder / "lake_depths.txt").write_text("20\n30\n")
    (folder / "old/old_settings.txt").write_text("50 #acc.mean\n55 #hiatus.depths\n3 #cc\n")
    (folder / "broken.csv").write_bytes(b"\0\1\2")
    (folder / "map.png").touch()
    (folder / "own.csv").write_text("core,thick\nold,4\n")
    prepared(folder, exceptions=folder / "own.csv")
    cores = prepared(folder, exceptions=folder / "own.csv", say=said.append)
    assert list(cores) == ["broken", "lake", "old", "twin.csv", "twin.txt"]
    assert said == ["Not taken for cores: map.png."]
    assert "broken.csv" in cores["broken"] and list(cores["lake"].depths) == [20, 30]
    old = cores["old"]
    assert (old.model.name, old.model.acc_mean, old.model.thick) == ("bacon", 50, 4)
    assert list(old.dates.curves) == ["shcal20"] and old.section.hiatuses == (ad.Hiatus(55),)
    as_auto = prepared(folder / "old", model="auto")["old"]
    assert as_auto.model == ad.Auto() and as_auto.section == old.section


def test_what_cannot_be_a_batch_is_refused_and_nothing_is_replaced(long_table, tmp_path):
    source = tmp_path / "dates.csv"
    long_table("a").to_csv(source, index=False)
    (tmp_path / "empty").mkdir()
    for given, out, words in [
        (source, tmp_path, "replace the input"),
        (tmp_path, tmp_path, "mixed with the input"),
        (long_table("a"), tmp_path, "already exists"),
        (long_table("a"), source, "is a file"),
        (long_table("a").drop(columns="core"), tmp_path / "out", "names the cores"),
        (tmp_path / "empty", tmp_path / "out", "holds no cores"),
    ]:
        with pytest.raises(ad.InputError, match=words):
            fit_batch(given, out)
    assert sorted(path.name for path in tmp_path.iterdir()) == ["dates.csv", "empty"]


def test_real_cores_are_all_found(prepared, shared):
    cores = prepared(shared / "data/cores/bacon")
    assert len(cores) == len(list((shared / "data/cores/bacon").iterdir()))
    assert len(cores["RLGH3"].dates) == len(ad.read_dates(shared / "data/cores/bacon/RLGH3"))
