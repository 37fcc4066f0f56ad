import arviz
import numpy as np
import pandas as pd
import pytest
import xarray as xr
from matplotlib.figure import Figure

import agedepth as ad

COLUMNS = ["depth", "median", "mean", "sd", "lo68", "hi68", "lo95", "hi95"]


@pytest.fixture(scope="module")
def fit(lake):
    return ad.fit(lake, seed=1)


def test_the_summary_describes_the_draws(fit):
    ages, table = fit.ages([10.5, 80.0]), fit.summary([10.5, 80.0])
    assert ages.dims == ("chain", "draw", "depth")
    assert list(table) == list(fit.summary()) == COLUMNS
    expected = np.quantile(ages, [0.5, 0.16, 0.84, 0.025, 0.975], axis=(0, 1)).T
    np.testing.assert_allclose(table[["median", "lo68", "hi68", "lo95", "hi95"]], expected)
    np.testing.assert_allclose(table["mean"], ages.mean(["chain", "draw"]))


def test_arviz_agrees_that_it_converged_at_depths_that_were_not_checked(fit):
    ages = fit.ages(np.linspace(1, 414, 37)).to_dataset()
    assert fit.converged
    assert arviz.rhat(ages)["age"].max() < 1.01
    assert arviz.ess(ages)["age"].min() > 1000
    assert arviz.ess(ages, method="tail", prob=(0.05, 0.95))["age"].min() > 1000


def test_separate_queries_read_the_same_curves(fit):
    duration = fit.duration(10.5, 80.0)
    assert duration.dims == ("chain", "draw")
    np.testing.assert_allclose(duration, fit.ages(80.0).values - fit.ages(10.5).values)
    np.testing.assert_array_equal(fit.duration([80.0, 3], 10.5)[..., 0], duration)


def test_thickness_widens_an_age_and_is_the_same_in_every_call(fit):
    thick = fit.ages([100, 200], thickness=[30, 0])
    assert thick[..., 0].std() > 1.5 * fit.ages(100).std()
    assert (thick[..., 0].values <= fit.ages(115).values).all()
    np.testing.assert_array_equal(thick[..., 0], fit.ages(100, thickness=30))
    np.testing.assert_allclose(thick[..., 1], fit.ages(200))


def test_calendars(fit):
    bp, ce = fit.summary([50]), fit.summary([50], calendar="ce")
    assert ce["lo95"][0] == pytest.approx(1950 - bp["hi95"][0])
    assert fit.summary([50], calendar="b2k")["median"][0] == pytest.approx(bp["median"][0] + 50)
    dates = fit.dates("ce")
    assert (dates["unmodelled_lo95"] <= dates["unmodelled_hi95"]).all()


def test_extrapolation_is_flagged_and_widens_as_when_it_is_modelled(lake):
    fit = ad.fit(lake, ad.Bacon(), seed=1)
    with pytest.warns(ad.ExtrapolationWarning):
        ages, alone = fit.ages([300, 500, 700]), fit.ages(500)
    assert ages["extrapolated"].values.tolist() == [False, True, True]
    np.testing.assert_array_equal(ages[..., 1], alone)
    modelled = ad.fit(lake, ad.Bacon(), depths=[300, 700], seed=1)
    table = modelled.summary()
    assert table["extrapolated"].tolist() == [False, True]
    assert float(ages[..., 2].std()) == pytest.approx(table["sd"][1], rel=0.1)
    assert float(ages[..., 2].mean()) == pytest.approx(table["mean"][1], abs=100)
    assert "extrapolated" in modelled.verdict[-1]


def test_rates_leave_out_hiatuses_and_slumps(broken_core):
    rates = broken_core.rates([15, 30, 50], window=8)
    assert rates.attrs == {"units": "yr/cm", "window": 8}
    assert np.isnan(rates[..., 0]).all()
    assert rates[..., 1:].mean(["chain", "draw"]).values == pytest.approx(20, rel=0.15)
    inverse = broken_core.rates(30, window=8, unit="depth/time")
    assert inverse.units == "cm/yr"
    np.testing.assert_allclose(inverse, 1 / rates[..., 1])


def test_rates_by_age(broken_core):
    rates = broken_core.rates_by_age([200, 2000, 4200, 9000], window=300, unit="depth/time")
    assert rates.median(["chain", "draw"]).values[:3] == pytest.approx([0.05, 0, 0.05], rel=0.15)
    assert np.isnan(rates[..., 3]).all()


def test_the_depth_of_an_age_inverts_the_age_of_a_depth(broken_core):
    age = float(broken_core.ages(70)[2, 5])
    depths = broken_core.depths([age, 2000, 1e5])
    assert float(depths[2, 5, 0]) == pytest.approx(70)
    assert (depths[..., 1] == 50).all()
    assert np.isnan(depths[..., 2]).all()


def test_each_date_gets_its_ages_and_its_fit(fit, lake):
    table = fit.dates().set_index("id")
    assert table.query("doubtful").index.tolist() == ["SIM-09"]
    assert table["residual"]["SIM-09"] > 5
    row = table.loc["SIM-12"]
    assert row["unmodelled_median"] == ad.calibrate(row["age"], row["error"]).median[0]
    assert row["modelled_median"] == pytest.approx(float(fit.ages(row["depth"]).median()))


def test_a_seed_gives_the_same_draws_for_any_threads_and_order_of_rows(fit, lake):
    shuffled = lake.table[["id", "age", "error", "depth", "curve"]].sample(frac=1, random_state=0)
    for threads in (1, 3):
        again = ad.fit(ad.read_dates(shuffled), seed=1, threads=threads)
        np.testing.assert_array_equal(again.ages().values, fit.ages().values)
    assert not np.array_equal(ad.fit(lake, seed=2).ages(50), fit.ages(50))


def test_several_tables_of_dates_join(fit, lake):
    table = lake.table[["id", "age", "error", "depth", "curve"]]
    joined = ad.fit([ad.read_dates(table[9:]), ad.read_dates(table[:9])], seed=1)
    np.testing.assert_array_equal(joined.ages(50).values, fit.ages(50).values)


def test_an_unconverged_fit_says_so_everywhere(lake, tmp_path):
    with pytest.warns(ad.ConvergenceWarning, match="do not use"):
        fit = ad.fit(lake, ad.Bacon(), sampling=ad.Sampling(draws=50), seed=1)
    assert not fit.converged
    assert "NOT CONVERGED" in repr(fit)
    assert "Not converged" in fit.plot().axes[0].get_title()
    fit.report(tmp_path / "report.html")
    assert "NOT CONVERGED" in (tmp_path / "report.html").read_text(encoding="utf-8")
    fit.save(tmp_path / "fit.nc")
    with pytest.warns(ad.ConvergenceWarning):
        ad.load(tmp_path / "fit.nc")


@pytest.mark.filterwarnings("ignore::agedepth.ExtrapolationWarning")
@pytest.mark.parametrize("which", ["radiocarbon", "breaks", "heights"])
def test_save_and_load_round_trip_exactly(which, fit, broken_core, tmp_path):
    if which == "heights":
        table = pd.DataFrame({"height": [9, 4, 1.0], "age_Ma": [90, 91, 93.0], "error": 0.1})
        dates = ad.read_dates(table.assign(**{"a/b ü": ["x", "", "=1"]}))
        fit = ad.fit(dates, section=ad.Section(hiatuses=[3]), depths=[2, 10], seed=4)
    saved = broken_core if which == "breaks" else fit
    saved.save(tmp_path / "fit.nc")
    loaded = ad.load(tmp_path / "fit.nc")
    xr.testing.assert_identical(loaded.ages([-9, 5, 50, 600], 2), saved.ages([-9, 5, 50, 600], 2))
    for table in ("summary", "dates", "parameters", "diagnostics"):
        expected = getattr(saved, table)()
        pd.testing.assert_frame_equal(getattr(loaded, table)(), expected, check_exact=True)
    assert (loaded.model, loaded.section, loaded.seed) == (saved.model, saved.section, saved.seed)
    assert repr(loaded) == repr(saved)
    versions = [
        [c.version for c in x.posterior.problem.dates.curves.values()] for x in (loaded, saved)
    ]
    assert versions[0] == versions[1]


def test_arviz_and_xarray_open_the_file(fit, tmp_path):
    fit.save(tmp_path / "fit.nc")
    assert arviz.from_netcdf(tmp_path / "fit.nc").posterior["age"].dims == (
        "chain",
        "draw",
        "depth",
    )
    with xr.open_dataset(tmp_path / "fit.nc", group="posterior") as posterior:
        np.testing.assert_array_equal(posterior["age"].sel(depth=24), fit.ages(24))


def test_a_result_is_replaced_only_when_asked_and_never_by_half_a_file(fit, tmp_path, monkeypatch):
    path = tmp_path / "fit.nc"
    path.write_text("precious")
    with pytest.raises(FileExistsError):
        fit.save(path)

    def fill_the_disk(groups, scratch):
        scratch.write_text("half")
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch, pytest.raises(ad.InputError, match="No space"):
        patch.setattr("agedepth.formats.netcdf.posterior.write_groups", fill_the_disk)
        fit.save(path, overwrite=True)
    assert [file.read_text() for file in tmp_path.iterdir()] == ["precious"]
    fit.save(path, overwrite=True)
    assert ad.load(path).seed == 1


def test_files_that_are_not_ours_get_a_message(fit, tmp_path):
    fit.save(tmp_path / "whole.nc")
    (tmp_path / "cut.nc").write_bytes((tmp_path / "whole.nc").read_bytes()[:20_000])
    xr.Dataset({"a": ("x", [1])}).to_netcdf(tmp_path / "foreign.nc")
    xr.Dataset(attrs={"agedepth_format": 99}).to_netcdf(tmp_path / "later.nc")
    for name, message in [("cut", "damaged"), ("foreign", "not a chron"), ("later", "Upgrade")]:
        with pytest.raises(ad.InputError, match=message):
            ad.load(tmp_path / f"{name}.nc")


@pytest.mark.parametrize(
    "query",
    [
        lambda fit: fit.ages([1, np.nan]),
        lambda fit: fit.ages("top"),
        lambda fit: fit.ages([1, 2], thickness=[1, 2, 3]),
        lambda fit: fit.ages(1, calendar="AD"),
        lambda fit: fit.summary(step=0),
        lambda fit: fit.rates(5, window=0),
        lambda fit: fit.duration([1, 2], [3, 4, 5]),
        lambda fit: ad.fit("core.csv"),
        lambda fit: ad.fit([]),
    ],
)
def test_a_faulty_call_gets_a_message(fit, query):
    with pytest.raises(ad.InputError):
        query(fit)


def test_the_figure_shows_the_section_and_its_units(broken_core):
    ax = Figure().add_subplot()
    assert broken_core.plot(ax) is ax.figure
    labels = {text.get_text() for text in ax.get_legend().get_texts()}
    assert {"Median", "95% range", "Hiatus", "Slump", "Boundary"} <= labels
    assert (ax.get_xlabel(), ax.get_ylabel()) == ("Age (cal BP)", "Depth (cm)")
    assert ax.yaxis_inverted()
