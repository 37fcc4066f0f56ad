import csv
from html.parser import HTMLParser
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest

import agedepth as ad
from agedepth.batch import fitting, store
from agedepth.batch.results import Batch
from agedepth.batch.run import fit_batch
from agedepth.cli import main
from agedepth.posterior.tables import STATISTICS

ODD = ["=1+1", '<b>"A"</b>, & \x01', "../up", "007", "NA"]


@pytest.fixture(scope="module")
def table(long_table):
    table = long_table("plain", "outlier", "bad", "single", *ODD)
    table.loc[(table["core"] == "bad") & (table["id"] == "b"), "error"] = -5
    wild = {"core": "outlier", "id": "@wild", "age": 9000, "error": 40, "depth": 55}
    table = pd.concat([table, pd.DataFrame([wild | {"curve": "intcal20"}])], ignore_index=True)
    return table[(table["core"] != "single") | (table["id"] == "a")]


@pytest.fixture(scope="module")
def batch(table, tmp_path_factory):
    return fit_batch(table, tmp_path_factory.mktemp("batch") / "out", jobs=2, progress=False)


def test_every_core_has_a_row_and_bad_ones_have_reasons(batch, table):
    status = batch.status.set_index("core")
    assert list(status.index) == list(table["core"].unique())
    assert list(status.query("status != 'ok'").index) == ["bad", "single"]
    assert "row 9" in status.loc["bad", "message"]
    assert "fault in agedepth" not in status.loc["single", "message"]
    assert list(status.sort_values("rank").index[:3]) == ["bad", "single", "outlier"]
    assert list(status.loc["outlier", ["outliers", "outlier_ids", "longest_gap"]]) == [
        1,
        "@wild",
        30,
    ]
    assert set(batch.ages()["core"]) == set(batch.dates()["core"]) == {"plain", "outlier", *ODD}


def test_a_core_equals_a_fit_on_its_own_with_its_seed(batch, table):
    seed = int(batch.status.set_index("core").loc["outlier", "seed"])
    alone = ad.fit(ad.read_dates(table, core="outlier"), seed=seed)
    columns = ["depth", *STATISTICS]
    ages, dates = (part.query("core == 'outlier'") for part in (batch.ages(), batch.dates()))
    np.testing.assert_allclose(ages[columns], alone.summary()[columns], rtol=1e-7)
    np.testing.assert_allclose(dates["modelled_median"], alone.dates()["modelled_median"], 1e-7)
    curves = alone.ages([12.3, 99]).to_numpy().reshape(-1, 2)[::8]
    np.testing.assert_allclose(batch.ensemble("outlier", [12.3, 99]), curves, rtol=1e-6)
    with np.load(store.core_file(batch.folder, "outlier")) as arrays:
        assert (np.diff(arrays["age"]) >= 0).all()
    for core, depth, words in [
        ("plain", 500, "modelled from"),
        ("bad", 9, "failed"),
        (1, 9, "no "),
    ]:
        with pytest.raises(ad.InputError, match=words):
            batch.ensemble(core, depth)


def test_results_depend_on_neither_order_nor_company_nor_workers(batch, table, tmp_path, fitted):
    some = table[table["core"].isin(["plain", "007"])][::-1]
    again = fit_batch(some, tmp_path, jobs=1).ages()
    for core in ("plain", "007"):
        ours, theirs = (a[a["core"] == core].to_numpy() for a in (again, batch.ages()))
        np.testing.assert_array_equal(ours, theirs)


def test_names_stay_text_and_make_safe_files(batch):
    with (batch.folder / "status.csv").open(newline="") as file:
        cells = [cell for row in csv.reader(file) for cell in row]
    assert {"'=1+1", "'@wild", *ODD[1:]} <= set(cells)
    assert [path.name for path in batch.folder.parent.iterdir()] == ["out"]
    names = ["a", "A", "a/", "CON", ".", "é" * 500, "è" * 500]
    stems = {store.stem_of(name).lower() for name in names}
    assert len(stems) == len(names) and all(len(stem) < 60 and stem.isascii() for stem in stems)

    class Page(HTMLParser):
        def handle_starttag(self, tag, attributes):
            tags.append((tag, dict(attributes)))

        def handle_data(self, data):
            if tags and tags[-1][0] == "bdi":
                shown.append(data)

    tags, shown = [], []
    Page().feed((batch.folder / "index.html").read_text())
    assert shown == list(batch.status.sort_values("rank")["core"])
    assert "b" not in dict(tags)
    images = [attributes for tag, attributes in tags if tag == "img"]
    assert len(images) == 7 and {image["loading"] for image in images} == {"lazy"}
    titles = [ElementTree.parse(batch.folder / image["src"]).getroot()[1].text for image in images]
    assert set(titles) == {"plain", "outlier", *(name.replace("\x01", " ") for name in ODD)}


def test_an_unconverged_core_is_flagged_wherever_its_ages_go(long_table, tmp_path, fitted):
    batch = fit_batch(long_table("a"), tmp_path, sampling=ad.Sampling(draws=50))
    assert "NOT CONVERGED" in batch.status["message"][0]
    assert set(batch.ages()["status"]) == set(batch.status["status"]) == {"unconverged"}
    with pytest.warns(ad.ConvergenceWarning):
        assert batch.ensemble("a").sizes["member"] == 200


def test_heights_hiatuses_and_calendars_reach_every_result(tmp_path, fitted):
    table = pd.DataFrame({"height": [0, 40, 60, 100], "age": [3000, 2600, 900, 500]})
    table = table.assign(core="cliff", error=10, curve="calendar")
    own = pd.DataFrame({"core": ["cliff"], "hiatus": [50], "depths": ["-10 20 49.9 50.1 105"]})
    batch = fit_batch(table, tmp_path, exceptions=own, calendar="ce", members=4000)
    row, ages = batch.status.iloc[0], batch.ages()
    assert (row["extrapolated_above"], row["extrapolated_below"], row["top"]) == (5, 10, 105)
    assert list(ages["extrapolated"]) == [True, False, False, False, True]
    assert ages["median"][1] == pytest.approx(1950 - 2800, abs=40)
    assert ages["median"][3] - ages["median"][2] > 1000
    medians = batch.ensemble("cliff", ages["depth"]).median("member")
    np.testing.assert_allclose(medians, ages["median"], atol=0.01)


def test_a_fault_of_ours_fails_one_core_and_is_tried_again(long_table, tmp_path, fitted):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(fitting.trouble, "assess", lambda *_: 1 / 0)
        assert "ZeroDivisionError" in fit_batch(long_table("a"), tmp_path).status["message"][0]
    assert list(fit_batch(long_table("a"), tmp_path).status["status"]) == ["ok"]


def test_the_command(long_table, tmp_path, fitted, capsys):
    def run(*words):
        with pytest.raises(SystemExit) as stop:
            main(["batch", str(source), "--out", str(tmp_path / "out"), *words])
        return stop.value.code, "".join(capsys.readouterr())

    source = tmp_path / "cores.csv"
    long_table("a", "b")[:5].to_csv(source, index=False)
    words = ["--model", "bacon:thick=10", "--step", "30", "--members", "7"]
    code, said = run(*words)
    assert code == 0 and "2 cores" in said
    assert list(Batch(tmp_path / "out").ages().query("core == 'a'")["depth"]) == [
        10,
        30,
        60,
        90,
        100,
    ]
    assert Batch(tmp_path / "out").ensemble("a").sizes["member"] == 7
    assert "2 were up to date" in run(*words)[1]
    for words, fault in [
        (["--jobs", "2", "--scheduler", "x"], "either --jobs"),
        (["--scheduler", " "], "must be an address"),
        (["--time-limit", "0"], "time_limit"),
        (["--model", "nope"], "no model"),
        (["--curve", "nope"], "nope"),
        (["--read", "age_column=nope"], "No core could be fitted"),
    ]:
        code, said = run(*words)
        assert code == 2 and fault in said
