import tomllib
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from pandas.testing import assert_frame_equal

import agedepth as ad
from agedepth.cli import main
from agedepth.validation import contrasts
from agedepth.validation.comparison import compare, result_files

DEPTHS = np.array([0, 10, 20, 30, 40, 50, 90, 100.0])
AGES = 1000 + 10 * DEPTHS + 30 * np.maximum(DEPTHS - 40, 0)
MODELS = {"line": ad.Clam(type="polynomial"), "$x^$": ad.Clam(type="interpolation")}


@pytest.fixture(scope="module")
def bent(calendar_dates):
    return compare(calendar_dates(DEPTHS, AGES, 20), MODELS, seed=1, progress=False)


def test_the_model_that_can_bend_wins_by_a_paired_difference(bent):
    best, line = bent.scores.to_dict("records")
    assert (best["model"], best["difference"], best["refits"]) == ("$x^$", 0, 8)
    by_date = bent.dates.pivot(index="depth", columns="model", values="log_score")
    paired = by_date["line"] - by_date["$x^$"]
    assert_allclose([line["difference"], line["difference_se"]], [paired.sum(), 8 * paired.sem()])
    assert "Clearly worse than $x^$: line." in bent.text


def test_the_models_disagree_most_at_the_bend(bent):
    worst = bent.disagreements.query("top <= 40 <= base").squeeze()
    assert (worst["depth"], worst["older"], worst["younger"]) == (40, "line", "$x^$")


def test_narrowing_is_what_conditioning_on_a_date_gives():
    ages = np.random.default_rng(0).normal(size=(40_000, 6)).cumsum(axis=1)
    covariance = np.minimum.outer(*[np.arange(1.0, 7)] * 2)
    after = [np.linalg.inv(np.linalg.inv(covariance) + np.diag(at) / 4) for at in np.eye(6)]
    expected = 1 - np.trace(after, axis1=1, axis2=2) / np.trace(covariance)
    assert_allclose(contrasts.narrowing(ages, 2.0), expected, atol=0.01)


def test_the_next_date_belongs_in_the_widest_gap_but_not_in_a_slump(calendar_dates):
    dates = calendar_dates(-DEPTHS, AGES, 20, axis="height")
    section = ad.Section(slumps=[(-68, -72)])
    found = compare(dates, "bacon", section=section, seed=1, folds=2, progress=False)
    assert 2 < abs(found.next_dates["depth"][0] + 70) < 12
    assert found.curves["depth"].iloc[[0, -1]].tolist() == [0, -100]
    assert len(found.plot().axes) == 3


def test_a_refusal_gets_a_row_and_a_failed_refit_drops_the_date_for_all(calendar_dates):
    dates = calendar_dates(DEPTHS[:5], AGES[:5] + 500 * (DEPTHS[:5] > 35), 20)
    settings = {"thick": 10, "acc_mean": 10}
    models = {
        "open": ad.Bacon(**settings),
        "bounded": ad.Bacon(hiatus_max=2000, **settings),
        "unfit": ad.Bacon(acc_mean=(1, 2, 3)),
    }
    found = compare(dates, models, section=ad.Section(hiatuses=[35]), seed=1, progress=False)
    scores = found.scores.set_index("model")
    assert scores["dates"].to_dict() == {"open": 4, "bounded": 4, "unfit": 0}
    assert "acc_mean has 3 values" in scores["message"]["unfit"]
    bounded = found.dates.query("model == 'bounded'")
    assert bounded["log_score"].notna().all()
    assert scores["log_score"]["bounded"] == pytest.approx(bounded["log_score"][:4].sum())
    assert any("refit of open failed" in line and "hiatus" in line for line in found.troubles)
    with pytest.raises(ad.InputError, match="No model could be fitted"):
        compare(dates, models["unfit"], progress=False)


def test_results_do_not_depend_on_the_workers_or_the_other_models(bent, calendar_dates):
    dates = calendar_dates(DEPTHS, AGES, 20)
    with ThreadPoolExecutor(1) as pool:
        alone = compare(dates, {"line": MODELS["line"]}, seed=1, executor=pool, progress=False)
    assert_frame_equal(alone.dates, bent.dates.query("model == 'line'"))


def test_saving_writes_everything_and_replaces_nothing(bent, tmp_path):
    bent.save(tmp_path)
    assert set(tmp_path.iterdir()) == set(result_files(tmp_path))
    with pytest.raises(FileExistsError):
        bent.save(tmp_path)


def test_the_command(tmp_path, capsys):
    table, out = tmp_path / "core.csv", tmp_path / "out"
    ids = [f"=A{row}" for row in range(8)]
    pd.DataFrame({"id": ids, "depth": DEPTHS, "age": AGES, "error": 40}).to_csv(table, index=False)
    words = "--model clam:type=2 --model bacon --slump 60:62 --curve calendar --read sigma=2"
    words += " --folds 2 --jobs 1 --seed 3 --max-iterations 2100"
    with pytest.raises(SystemExit) as stop:
        main(["compare", str(table), "--out", str(out), *words.split()])
    scores = pd.read_csv(out / "scores.csv")
    assert stop.value.code == (0 if scores["converged"].all() else 3)
    assert scores["model"].tolist() == ["bacon", "clam type=polynomial"]
    assert "One more date (± 20 yr)" in capsys.readouterr().out
    assert pd.read_csv(out / "dates.csv")["id"][0] == "'=A0"
    settings = tomllib.loads((out / "settings.toml").read_text())
    assert (settings["seed"], settings["section"]["slumps"]) == (3, [[60, 62]])


def test_a_calendar_changes_the_curves_and_not_the_findings(calendar_dates):
    dates = calendar_dates([0, 20, 40, 60, 80], [100, 200, 900, 1000, 1900])
    models = {"line": MODELS["line"], "clam": "clam"}
    bp, ce = (compare(dates, models, seed=1, folds=2, calendar=c) for c in ("bp", "ce"))
    np.testing.assert_allclose(ce.curves["lo95"], 1950 - bp.curves["hi95"])
    assert ce.text == bp.text and len(ce.disagreements)
    ages = ce.plot().axes[0]
    assert "CE" in ages.get_xlabel() and ages.get_xlim()[0] > 1850
