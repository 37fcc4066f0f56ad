import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import agedepth as ad
from agedepth.posterior.events import SharedDatesWarning


def test_a_frame_keeps_its_rows_index_and_types(core):
    given = pd.DataFrame(
        {"Depth (m)": [2.0, np.nan, 0.1, np.nan, 4.3], "Pinus": [1, 2, 3, np.nan, 5]},
        index=list("abbcd"),
    )
    before = given.copy()
    table = core.add_ages(given)
    pd.testing.assert_frame_equal(given, before)
    pd.testing.assert_frame_equal(table[list(given)], before)
    expected = core.summary([200, 10, 430])
    for name in ("median", "mean", "sd", "lo68", "hi68", "lo95", "hi95"):
        assert_allclose(table[f"age_{name}"].iloc[[0, 2, 4]], expected[name])
    assert table["age_median"].isna().tolist() == [False, True, False, True, False]
    assert table["age_extrapolated"].tolist() == [False, False, False, False, True]


def test_a_file_keeps_its_codes_and_reads_decimal_commas(core, tmp_path):
    path = tmp_path / "pollen.csv"
    path.write_text("Sample;Top (cm);Bottom (cm);Slide;Pinus\n1.10;10;30,5;007;1,5\n2;40;41;8;\n")
    table = core.add_ages(path, age_unit="ka")
    assert table[["Sample", "Slide"]].values.tolist() == [["1.10", "007"], ["2", "8"]]
    assert table["Pinus"][0] == 1.5
    assert_allclose(1000 * table["age_hi95"], core.summary([20.25, 40.5], [20.5, 1])["hi95"])
    assert set(table["age_unit"]) == {"ka"}
    tops = core.add_ages(path, position_column="Top (cm)")
    assert_allclose(tops["age_hi95"], core.summary([10, 40])["hi95"])


def test_a_slice_in_one_cell_is_read_as_for_dates(core, tmp_path):
    path = tmp_path / "pollen.csv"
    path.write_text("Depth (m);Pinus\n0,10-0,305;1,5\n0,4 – 0,41;2\n0,5;3\n", encoding="utf-8")
    table = core.add_ages(path)
    assert table["Depth (m)"].tolist() == ["0,10-0,305", "0,4 – 0,41", "0,5"]
    assert_allclose(table["age_hi95"], core.summary([20.25, 40.5, 50], [20.5, 1, 0])["hi95"])
    assert core.flux(path).depth.values.tolist() == [20.25, 40.5, 50]


def test_a_workbook_of_dates_and_samples_gives_its_samples(core, lake, tmp_path):
    with pd.ExcelWriter(tmp_path / "core.xlsx") as book:
        lake.table[["id", "age", "error", "depth"]].to_excel(book, sheet_name="14C", index=False)
        pd.DataFrame({"depth": [5, 9], "LOI": [0.5, 2]}).to_excel(book, sheet_name="L", index=False)
    assert core.add_ages(tmp_path / "core.xlsx")["LOI"].tolist() == [0.5, 2]


def test_depths_in_the_index_heights_and_years_ce(core, cliff):
    indexed = pd.DataFrame({"x": [1, 2]}, index=pd.Index([50, 20], name="depth"))
    expected = core.summary([50, 20], calendar="ce")
    assert_allclose(core.add_ages(indexed, calendar="ce")["age_lo95"], expected["lo95"])
    beds = pd.DataFrame({"Height (cm)": [850, 200]})
    assert_allclose(cliff.add_ages(beds)["age_median"], cliff.summary([8.5, 2])["median"])


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"depth": [1], "age_median": [5]}, "another prefix"),
        ({"height": [1]}, "one scale"),
        ({"x": [1], "y": [2]}, "position_column"),
        ({"depth": ["ten"]}, "not a number"),
        ({"depth": [1], "thickness": [-1]}, "at least 0"),
        ({"depth": [9], "top": [1], "bottom": [2]}, "outside its slice"),
    ],
)
def test_a_faulty_table_gets_a_message(core, columns, message):
    with pytest.raises(ad.InputError, match=message):
        core.add_ages(pd.DataFrame(columns))


def test_metres_are_not_taken_for_the_unstated_unit_of_the_dates(calendar_dates):
    fit = ad.fit(calendar_dates([0, 300], [0, 6000]), ad.Clam(), seed=1)
    with pytest.raises(ad.InputError, match="fit again with the dates' depth_unit"):
        fit.add_ages(pd.DataFrame({"Depth (m)": [0.5, 2.9]}))
    for table in ({"Depth (m)": [3, 150]}, {"Depth (cm)": [1, 3]}):
        found = fit.add_ages(pd.DataFrame(table))
        assert_allclose(found["age_median"], 20 * found.iloc[:, 0], atol=15)


def test_a_proxy_by_age_is_each_curve_interpolated(core):
    table = pd.DataFrame({"depth": [300, 100, 200, 200, 250], "v": [2, 1, 4, 6, np.nan]})
    curves = core.ensemble([100, 200, 300]).drop(columns="depth").to_numpy().T
    slow = [np.interp([3000, 4500], ages, [1, 5, 2]) for ages in curves]
    found = core.proxy_by_age(table, "v", [3000, 4500])
    assert_allclose(found[["lo95", "median"]].T, np.quantile(slow, [0.025, 0.5], axis=0))


def test_a_proxy_has_no_value_in_a_hiatus_or_past_its_ends(broken_core, proxy):
    found = broken_core.proxy_by_age(proxy, None, [500, 2000, 4400, 9000])
    assert found["median"][[0, 2]].tolist() == pytest.approx([35, 80], abs=2)
    assert found["median"][[1, 3]].isna().all()
    assert found["cover"].tolist() == [1, 0, 1, 0]


def test_a_flux_is_concentration_times_density_times_rate(broken_core):
    table = pd.DataFrame({"depth": [70, 15, 30], "C": [4, 1, 2], "DBD": 0.5})
    flux = broken_core.flux(table, "C", density="DBD", window=4)
    assert flux.units == "C × DBD × cm/yr"
    assert_allclose(flux, broken_core.rates([15, 30, 70], 4, "depth/time") * [0.5, 1, 2])
    with pytest.raises(ad.InputError, match="'C', 'DBD'"):
        broken_core.flux(table)


@pytest.mark.parametrize("heading", ["Pinus (grains/cm³)", "C (g cm-3)", "Charcoal per ml"])
def test_a_flux_takes_the_length_of_its_concentration(cliff, heading):
    table = pd.DataFrame({"height": [6, 3], heading: 2.0})
    flux = cliff.flux(table, window=1)
    assert flux.units == f"{heading} × cm/Myr"
    assert_allclose(flux, 200 * cliff.rates([6, 3], 1, "depth/time"))
    axes = cliff.plot_flux(table, window=1).axes[0]
    assert axes.get_ylabel().endswith("cm/Myr")
    assert axes.get_ylim()[1] > flux.median()


def test_events_of_one_core_share_their_curves_even_after_loading(core, tmp_path):
    core.save(tmp_path / "core.nc")
    upper, lower = core.event(100), ad.load(tmp_path / "core.nc").event(101, name="Ash")
    assert (lower.probability_before(upper), upper.probability_before(lower)) == (1, 0)
    assert_allclose(lower.time_until(upper).draws, core.duration(100, 101))
    assert_allclose(core.interval(101, 100).draws, core.duration(100, 101))
    assert_allclose(upper.summary(), core.summary([100]).iloc[0, 1:])
    assert repr(lower).startswith(f"Ash: {lower.summary()['median']:,.0f} cal BP (95%: ")
    assert repr(core.event(430, calendar="ce")).endswith(" BCE), extrapolated")


def test_events_of_two_cores_are_independent_whatever_their_seeds_and_units(calendar_dates):
    fits = [
        ad.fit(calendar_dates([0, 10], ages, error, age_unit=unit), ad.Clam(), seed=1)
        for ages, error, unit in (([1000, 3000], 30, "yr"), ([1.05, 3.2], 0.04, "ka"))
    ]
    first, second = (fit.event(0) for fit in fits)
    # The difference of the two dates is normal, with a mean of 50 years and an sd of 50.
    assert second.probability_before(first) == pytest.approx(0.841, abs=0.02)
    every_pair = 1000 * second.ages.reshape(-1, 1) > first.ages.ravel()
    assert second.probability_before(first) == pytest.approx(every_pair.mean(), abs=1e-4)
    lag = first.time_until(second)
    assert lag.unit == "yr"
    assert lag.summary()[["mean", "sd"]].tolist() == pytest.approx([-50, 50], abs=3)


def test_two_fits_of_the_same_dates_are_not_passed_off_as_independent(calendar_dates):
    dates = calendar_dates([0, 10], [1000, 3000])
    one, other = (ad.fit(dates, ad.Clam(), seed=seed).event(5) for seed in (1, 2))
    with pytest.warns(SharedDatesWarning, match="2 date"):
        one.probability_before(other)


def test_an_interval_in_a_section_measured_upwards_is_positive(cliff):
    assert_allclose(cliff.interval(2, 8, age_unit="ka").draws, 1000 * cliff.duration(2, 8))
