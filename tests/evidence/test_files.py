"""The kinds of evidence in table columns, run files, the command and saved fits."""

import json

import numpy as np
import pandas as pd
import pytest
from typer.testing import CliRunner

import agedepth as ad
from agedepth.cli import app

pytestmark = pytest.mark.filterwarnings("ignore::agedepth.ConvergenceWarning")

QUICK = ad.Sampling(chains=2, draws=100, max_iterations=1000)


def read(text, tmp_path, **options):
    (tmp_path / "dates.csv").write_text(text, encoding="utf-8")
    return ad.read_dates(tmp_path / "dates.csv", **options)


@pytest.mark.parametrize(
    ("text", "limit", "age"),
    [
        ("id,age,error,depth\na,900,30,1\nb,>45000,,2", "older", 45_000),
        ("id,age,error,depth\na,900,30,1\nb,≥ 56000 BP,,2", "older", 56_000),
        ("id,age,error,depth,infinite\na,900,30,1,FALSE\nb,45000,,2,TRUE", "older", 45_000),
        ("id,age,error,depth,cc,limit\na,900,30,1,0,\nb,2000,50,2,0,maximum", "younger", 2000),
        ("id,pMC,error,depth\na,90,0.3,1\nb,<0.5,,2", "older", 42_561),
        ("id,age (CE),error,depth\na,1990,3,1\nb,<1850,,2", "older", 100),
    ],
)
def test_limits_are_read_on_their_right_side(text, limit, age, tmp_path):
    dates = read(text, tmp_path)
    assert dates.table["limit"].tolist() == ["", limit]
    assert dates.column("age")[1] == pytest.approx(age, abs=1)


def test_an_infinite_radiocarbon_age_holds_the_base_back(tmp_path):
    dates = read("id,age,error,depth\na,20000,90,0\nb,30000,200,50\nc,>56000,,100", tmp_path)
    fit = ad.fit(dates, ad.Bacon(normal=True), seed=1, sampling=QUICK)
    assert fit.summary([100])["lo95"][0] > 52_000
    assert np.isnan(fit.dates()["unmodelled_hi95"][2])


def test_further_columns_are_converted_like_the_ages(tmp_path):
    dates = read(
        "id,age (Ma),error (2 sigma),error_older,error_younger,depth (m),depth error (cm),curve,"
        "systematic tracer (2 sigma) (%),systematic_error (ka) (1 sigma),systematic_group\n"
        "a,100,0.2,,,1,20,calendar,0.06,50,U-Pb\n"
        "b,101,,0.8,0.2,2,,calendar,,,\n",
        tmp_path,
    )
    assert json.loads(dates.table["systematic"][0]) == pytest.approx({"tracer": 0.03, "U-Pb": 0.05})
    assert dates.column("depth_error").tolist() == [0.2, 0]
    assert vars(dates.analyses[1]) == pytest.approx({"age": 101, "minus": 0.1, "plus": 0.4})


@pytest.mark.parametrize(
    ("column", "cell", "message"),
    [
        ("limit", "TRUE", "write older or younger"),
        ("systematic", "5", "needs a group"),
        ("systematic_group", "U-Pb", "needs a systematic_error"),
        ("reservoir_drift", "5", "needs a reservoir_group"),
        ("depth_error", "-1", "negative"),
    ],
)
def test_columns_that_cannot_be_used_are_refused(column, cell, message, tmp_path):
    with pytest.raises(ad.InputError, match=f"row 2: .*{message}"):
        read(f"id,age,error,depth,{column}\na,900,30,1,{cell}\nb,1900,30,2,", tmp_path)


@pytest.mark.parametrize(
    "errors", ["error +,error -", "error (+),error (−)", "+1σ,-1σ", "error plus,error minus"]
)
@pytest.mark.parametrize(("age", "minus", "plus"), [("cal BP", 50, 10), ("year CE", 10, 50)])
def test_signed_errors_follow_the_number_as_written(errors, age, minus, plus, tmp_path):
    dates = read(f"id,{age},{errors},depth\na,975,10,50,1", tmp_path)
    assert vars(dates.analyses[0]) == pytest.approx({"age": 975, "minus": minus, "plus": plus})


@pytest.mark.parametrize("column", ["depth error (%)", "systematic_U (ppm)", "systematic_U (‰)"])
def test_a_share_is_not_taken_for_an_amount(column, tmp_path):
    with pytest.raises(ad.InputError, match="is a share"):
        read(f"id,age,error,depth,{column}\na,900,30,1,3", tmp_path)


@pytest.mark.parametrize(
    ("heading", "error"), [("error (%)", 8), ("error % (2 sigma)", 4), ("error (ka)", 2)]
)
def test_the_error_of_a_count_keeps_its_own_unit(heading, error):
    table = pd.DataFrame({"top": [1], "base": 2, "cycles": 20, heading: 2})
    assert ad.read_counts(table, period=20, age_unit="ka").error == pytest.approx([error])


def test_rows_left_out_of_a_density_are_not_bridged():
    table = pd.DataFrame({"cal BP": [*range(100, 120), *range(300, 320)], "probability": 1.0})
    with pytest.raises(ad.InputError, match="skip from 119 to 300"):
        ad.read_density(table, depth=5)
    table.loc[[19, 20], "probability"] = 0
    assert ad.read_density(table, depth=5).shape.moments[0] == pytest.approx(209.5)


def test_a_long_series_keeps_its_total_and_its_error():
    layers = np.arange(3000)
    table = {"depth (mm)": 0.7 * layers, "varves": layers, "error": np.sqrt(layers / 4).round()}
    counts = ad.read_counts(pd.DataFrame(table)[::-1])
    assert len(counts) <= 60 and counts.depth_unit == "mm"
    assert (counts.duration.sum(), np.linalg.norm(counts.error)) == pytest.approx((2999, 27))
    with pytest.raises(ad.InputError, match="must grow"):
        ad.read_counts(pd.DataFrame(table).assign(error=5))


@pytest.mark.parametrize(
    ("heading", "options", "in_ka"),
    [("varves", {}, 0.08), ("duration", {}, 80), ("cycles", {"period": 21}, 1680)],
)
def test_counted_layers_are_years_whatever_the_unit_of_the_dates(heading, options, in_ka):
    table = pd.DataFrame({"top": [1], "base": 2, heading: 80, "error": 4})
    counts = ad.read_counts(table, **options).in_units(None, "ka")
    assert (*counts.duration, *counts.error) == pytest.approx((in_ka, in_ka / 20))
    with pytest.raises(ad.InputError, match="period="):
        ad.read_counts(table.rename(columns={heading: "cycles"}))


@pytest.mark.parametrize(
    ("heading", "ages"),
    [
        ("cal BP", [1900, 2000, 2300]),
        ("age (ka)", [1.9, 2, 2.3]),
        ("year CE", [50, -50, -350]),
        ("year BC/AD", [50, -51, -351]),
        ("age (b2k)", [1950, 2050, 2350]),
    ],
)
def test_a_density_is_read_on_any_calendar(heading, ages):
    level = ad.read_density(pd.DataFrame({heading: ages, "probability": [0, 1, 0]}), depth=5)
    assert level.in_unit("yr").ages == pytest.approx([1900, 2000, 2300])


@pytest.mark.parametrize(
    ("heading", "message"), [("14C age", "calendar ages"), ("year", "either way"), ("x", "needs")]
)
def test_a_density_of_unclear_ages_is_refused(heading, message):
    with pytest.raises(ad.InputError, match=message):
        ad.read_density(pd.DataFrame({heading: [1, 2, 3], "density": [0, 1, 0]}), depth=5)


def test_calibrating_a_table_leaves_its_limits_out(tmp_path):
    (tmp_path / "dates.csv").write_text("id,age,error\nfinite,900,30\ninfinite,>45000,\n")
    result = CliRunner().invoke(app, ["calibrate", str(tmp_path / "dates.csv")])
    assert "Limits left out: 1" in result.output and "infinite" not in result.output


def test_a_batch_takes_limits(tmp_path):
    (tmp_path / "cores.csv").write_text(
        "core,age,error,depth\nA,20000,90,0\nA,30000,200,50\nA,>45000,,100\n"
    )
    arguments = ["batch", tmp_path / "cores.csv", "--model", "bacon", "--jobs", 1]
    result = CliRunner().invoke(app, list(map(str, [*arguments, "--out", tmp_path / "out"])))
    assert result.exit_code == 0, result.output
    assert pd.read_csv(tmp_path / "out/dates.csv")["limit"].iloc[-1] == "older"
    assert "nan" not in next((tmp_path / "out").rglob("*.svg")).read_text("utf-8")


def test_counts_at_heights_do_not_join_dates_at_depths(lake):
    series = pd.DataFrame({"height": [10, 20], "count": [0, 100], "error": [0, 2]})
    with pytest.raises(ad.InputError, match="counts are at heights"):
        ad.fit([lake, ad.read_counts(series)])


def test_the_example_runs_repeats_and_loads_whole(tmp_path):
    first = ad.run(ad.example_file("joint.toml"), tmp_path / "first", progress=False)
    assert first.converged
    offset = first.parameters().loc["reservoir_hard_water"]
    assert offset["lo95"] < 420 < offset["hi95"] and offset["sd"] < 40
    loaded = ad.load(tmp_path / "first/chronology.nc")
    pd.testing.assert_frame_equal(loaded.dates(), first.dates(), check_dtype=False)
    pd.testing.assert_frame_equal(
        loaded.posterior.problem.lead.table, first.posterior.problem.lead.table
    )
    drawn = {"lead210": loaded.figure("lead210"), "reservoirs": loaded.figure("reservoirs")}
    assert drawn["reservoirs"].axes[0].lines[-1].get_xdata() == pytest.approx(
        [offset["median"]] * 9, abs=3
    )
    assert len(drawn["lead210"].axes[0].lines[-1].get_xdata()) == 14
    assert {"Lead-210 slice", "Counted interval ± 2σ"} <= {
        text.get_text() for text in loaded.plot().axes[0].get_legend().get_texts()
    }
    assert {"lead210.csv", "counts.csv"} <= {path.name for path in (tmp_path / "first").iterdir()}


def test_the_command_takes_every_kind_and_its_run_file_repeats_it(tmp_path):
    (tmp_path / "bead.csv").write_text("cal BP,density\n200,0\n300,1\n420,0\n")
    arguments = [
        *("fit", "--lead210", ad.example_file("joint_lead210.csv"), "--coring-year", 2015),
        *("--read-lead210", "radium=constant", "--interval", "40:50:80:4", "--model", "bacon"),
        *("--level", "60:id=ash,age=480,minus=10,plus=30", "--level", "70:older_than=500"),
        *("--level", "55:id=coin,ages=380+420+470,density=0+1+0", "--thick", 4, "--seed", 1),
        *("--level", f"45:file={tmp_path / 'bead.csv'}", "--level", "65:between=400:700"),
        *("--reservoir", "reworking:mean=10,sd=5,dates=coin", "--max-iterations", 2100),
        *("--systematic", "clock:percent=5,dates=ash+coin", "--out", tmp_path / "first"),
    ]
    result = CliRunner().invoke(app, list(map(str, arguments)))
    assert result.exit_code in (0, 3), result.output
    first = ad.load(tmp_path / "first/chronology.nc")
    again = ad.run(tmp_path / "first/model.toml", tmp_path / "again", progress=False)
    pd.testing.assert_frame_equal(first.summary(), again.summary())
    ages = pd.read_csv(tmp_path / "first/ages.csv").set_index("depth")
    assert ages.loc[60, "sd_internal"] < ages.loc[60, "sd"]
    page = (tmp_path / "first/report.html").read_text("utf-8")
    assert all(text in page for text in ("Without systematic errors", "480 +30/−10", "400 to 700"))
