import re
import tomllib
from typing import ClassVar

import numpy as np
import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

import agedepth as ad
from agedepth.cli import validate as command
from agedepth.models.clam.model import Clam
from agedepth.validation.dating import Dating
from agedepth.validation.study import validate
from agedepth.validation.trials import Probes
from agedepth.validation.truths import Sediment, Truth

LINE = Truth([0, 100], [1000, 9000], "line", depth_unit="cm")
FEW = ad.Sampling(draws=100)
QUIET = {"seed": 1, "progress": False}


def calendar(count, **settings):
    return Dating(count=count, curve="calendar", **settings)


class Fragile(Clam):
    name: ClassVar[str] = "fragile"

    def sample(self, problem, run):
        if len(problem.dates) == 3:
            raise ZeroDivisionError("too few")
        return super().sample(problem, run)


@pytest.fixture(scope="module")
def study():
    models = {"$a$": Clam(), "=b": Fragile()}
    return validate("rough", models, [calendar(3), calendar(9)], replicates=2, **QUIET)


def test_the_right_model_gets_the_scores_that_theory_gives():
    # On a line through two dates of ± 30, the mean square error is two thirds of 900.
    runs = validate(LINE, Clam(), calendar(2), replicates=60, sampling=FEW, **QUIET).runs
    assert np.mean(runs["age_rmse"] ** 2) == pytest.approx(600, rel=0.4)
    assert np.mean(runs["rate_rmse"] ** 2) == pytest.approx(1800 / 100**2, rel=0.5)
    assert runs["age_cover67"].mean() == pytest.approx(2 / 3, abs=0.13)
    assert runs["age_cover95"].mean() == pytest.approx(0.95, abs=0.06)


@pytest.mark.parametrize("count", [6, 11, 21, 51, 101])
def test_scored_depths_fall_evenly_between_even_dates(count):
    probes = Probes.of(LINE, None)
    phases = probes.depths[probes.levels] / 100 * (count - 1) % 1
    assert np.minimum(phases, 1 - phases).mean() == pytest.approx(0.25, abs=0.03)
    assert probes.depths[probes.bases] - probes.depths[probes.tops] == pytest.approx(5)


def test_a_case_depends_on_neither_the_workers_nor_the_rest_of_the_study(study):
    other = validate(
        ["smooth", "rough"], {"$a$": Clam()}, calendar(9), jobs=2, replicates=2, **QUIET
    )
    found, expected = (
        runs.query("truth == 'rough' and dates == 9 and model == '$a$'")
        .drop(columns="cpu_seconds")
        .reset_index(drop=True)
        for runs in (other.runs, study.runs)
    )
    pd.testing.assert_frame_equal(found, expected)
    assert found["age_crps"].nunique() == 2


def test_failures_are_counted_and_flatter_no_model(study):
    overall = study.overall().set_index("model")
    assert overall["failed"].to_dict() == {"$a$": 0, "=b": 2}
    assert overall.loc["=b", "age_crps_ratio"] == pytest.approx(1)
    assert study.summary()["failed"].tolist() == [0, 2, 0, 0]
    assert "failed on 2 of 4 cases" in repr(study)
    assert "ZeroDivisionError: too few" in repr(study)
    legend = [text.get_text() for text in study.figure().legends[0].get_texts()]
    assert legend == [r"\$a\$", "=b (2 failed of 4)"]


def test_unconverged_fits_are_scored_and_counted():
    brief = ad.Sampling(draws=20)
    found = validate(LINE, "bacon", calendar(5), replicates=1, sampling=brief, **QUIET)
    assert found.runs["status"].tolist() == ["unconverged"]
    assert found.overall().loc[0, ["unconverged", "age_crps_ratio"]].tolist() == [1, 1]
    assert "did not converge on 1 of 1" in found.troubles[0]
    assert "memory" in set(found.parameters["name"])


def test_declaring_a_hiatus_helps():
    broken = Truth([0, 45, 45, 100], [0, 900, 4000, 5100])
    blind, told = (
        validate(broken, Clam(), calendar(11, error=5), replicates=1, declare_hiatuses=on, **QUIET)
        for on in (False, True)
    )
    assert told.runs["age_rmse"][0] < 10 < 100 < blind.runs["age_rmse"][0]


def test_refit_repeats_a_run(study):
    profile = study.profiles.query("dates == 9 and model == '$a$' and quantity == 'age'")
    medians = study.refit(4).summary(profile["depth"])["median"]
    assert medians.tolist() == pytest.approx(profile["median"].tolist())


def test_designs_are_told_apart_and_their_dates_can_be_read():
    designs = [Dating(count=5), Dating(count=5, outliers=1)]
    found = validate(Sediment(kind="smooth", length=80), Clam(), designs, replicates=1, **QUIET)
    assert found.summary()["design"].tolist() == ["outliers=0", "outliers=1"]
    dates = ad.read_dates(found.dates(), core="smooth length=80/outliers=1/5/1")
    used = found.refit(1).posterior.problem.dates
    assert dates.column("age") == pytest.approx(used.column("age"))
    assert (dates.depth_unit, set(dates.table["curve"])) == ("cm", {"intcal20"})


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"models": ["bacon", ad.Bacon()]}, "both 'bacon'"),
        ({"models": []}, "no models"),
        ({"models": ad.Bacon}, "must be like"),
        ({"dates": 1}, "count = 1"),
        ({"window": 80}, "half of the length"),
        ({"replicates": 10**9}, "the limit is"),
        ({"jobs": 0}, "jobs = 0"),
        ({"dates": Dating(error=1e5)}, "less than the error"),
    ],
)
def test_a_faulty_study_is_refused_before_any_fit(arguments, message):
    with pytest.raises(ad.InputError, match=message):
        validate(LINE, **arguments)


def run(*arguments):
    app = typer.Typer()
    app.command()(command.validate)
    return CliRunner().invoke(app, [*map(str, arguments), "--jobs", "1"], catch_exceptions=False)


def test_the_command_writes_what_the_library_finds(tmp_path):
    table, out = tmp_path / "line.csv", tmp_path / "out"
    table.write_text("depth (cm),age\n0,1000\n100,9000\n")
    options = "--model bacon:thick=25,acc_mean=80 --dates 4 --error 50 --replicates 1 --seed 1"
    assert "bacon thick=25 acc_mean=80" in run(table, "--out", out, *options.split()).output
    model, dating = ad.Bacon(thick=25, acc_mean=80), Dating(count=4, error=50)
    expected = validate(LINE, model, dating, replicates=1, **QUIET).runs["age_crps"][0]
    assert pd.read_csv(out / "summary.csv")["age_crps"][0] == pytest.approx(expected)
    assert tomllib.loads((out / "settings.toml").read_text())["seed"] == 1
    assert len(list(out.glob("1-line-*.png"))) == 3
    with pytest.raises(ad.InputError, match="already exists"):
        run(table, "--out", out)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("ruogh", "The kinds are"),
        ("rough:lenght=5", "did you mean 'length'"),
        ("rough --model bacon:acc_mean=5,6 --replicates 1", "No fit succeeded"),
        ("rough --read age_unit=ka", "--read"),
    ],
)
def test_the_command_leaves_nothing_behind_on_bad_input(tmp_path, arguments, message):
    with pytest.raises(ad.InputError, match=re.escape(message)):
        run(*arguments.split(), "--out", tmp_path / "out")
    assert not list(tmp_path.iterdir())
