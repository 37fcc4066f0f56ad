"""Published tables, checked against a plain reading of each by pandas."""

import io

import pandas as pd
import pytest

from agedepth import InputError, Sampling, fit, read_dates

CODES = {0: "calendar", 1: "intcal20", 2: "marine20", 3: "shcal20"}


def plainly(path):
    text = path.read_text(encoding="utf-8-sig", errors="replace").replace("\t", "")
    if path.stem == "LGP2":
        text = text.replace('"', "")
    style = {"sep": ";", "decimal": ","} if ";" in text.splitlines()[0] else {}
    return pd.read_csv(io.StringIO(text), **style).dropna(how="all")


def assert_same(dates, **expected):
    order = list(expected)
    frame = pd.DataFrame(expected).sort_values(order, ignore_index=True)
    found = dates.table[order].sort_values(order, ignore_index=True)
    pd.testing.assert_frame_equal(found, frame, check_dtype=False, obj=dates.source)


def files(shared, *patterns):
    found = [sorted(shared.glob(pattern)) for pattern in patterns]
    assert all(found)
    return [path for paths in found for path in paths]


def test_bacon(shared):
    patterns = "data/cores/bacon/*/*.csv", "reference/bacon/*.dates.csv"
    for path in files(shared, *patterns, "benchmarks/varves/*/dates.csv"):
        table = plainly(path)
        names = ["age", "error", "depth", "curve", "delta_r", "delta_std", "t_a", "t_b"]
        expected = dict(zip(names, (table[name] for name in table.columns[1:]), strict=False))
        expected["curve"] = table["cc"].map(CODES) if "cc" in table else "intcal20"
        assert_same(read_dates(path), **expected)


def test_clam(shared):
    for path in files(shared, "data/cores/clam/*/*.csv"):
        _, c14, calendar, error, _, depth = (column for _, column in plainly(path).items())
        curve = c14.isna().map({True: "calendar", False: "intcal20"})
        assert_same(
            read_dates(path), depth=depth, age=c14.fillna(calendar), error=error, curve=curve
        )


def test_bchron(shared):
    for path in files(shared, "data/cores/bchron/*.csv", "reference/bchron/*.dates.csv"):
        table = plainly(path).replace({"normal": "calendar"})
        table.columns = ["id", "age", "error", "depth", "thickness", "curve"]
        assert_same(read_dates(path), **table)


def test_astrobayes(shared):
    for path in files(shared, "data/astro/*/*dates.csv", "benchmarks/cycles/*/dates.csv"):
        table, dates = plainly(path), read_dates(path)
        assert (dates.age_unit, dates.depth_unit, dates.axis) == ("Ma", "m", "depth")
        assert_same(
            dates,
            depth=table.position,
            age=table.age,
            error=table.age_sd,
            thickness=table.thickness,
            curve="calendar",
        )


def test_free_layouts_read_once_their_message_is_heeded(shared):
    other = shared / "data/cores/other"
    assert len(read_dates(other / "GY_Park_etal_2019_c14.csv")) == 9

    with pytest.raises(InputError, match="age_unit='ka'"):
        read_dates(other / "MD95-2042_C14_data.txt")
    marine = read_dates(other / "MD95-2042_C14_data.txt", age_unit="ka").table
    assert marine.loc[0, ["age", "delta_std", "curve"]].tolist() == [1.57, 0.2, "marine20"]

    lagoon = other / "pomaeho_constantine_etal_2020_c14.csv"
    with pytest.raises(InputError, match=r"(?s)flagged=.*Material2.*curve_column"):
        read_dates(lagoon)
    curves = read_dates(lagoon, flagged="exclude", curve_column="Material2").table.curve
    assert curves.value_counts().to_dict() == {"marine20": 11, "intcal20": 1}

    with pytest.raises(InputError, match="curve='marine20'"):
        read_dates(other / "SSDP102_Kim_etlal_2004_c14.csv")
    shelf = read_dates(other / "SSDP102_Kim_etlal_2004_c14.csv", curve="marine20").table
    assert shelf.loc[0, ["depth", "age", "error", "delta_r"]].tolist() == [47, 682, 60, -37.6]

    with pytest.raises(InputError, match=r"Pretreatment.*curve_column"):
        read_dates(other / "EN18208_age_data.xlsx")
    curves = read_dates(other / "EN18208_age_data.xlsx", curve_column="Category").table.curve
    assert curves.value_counts().to_dict() == {"intcal20": 23, "calendar": 7}
    with pytest.raises(InputError, match="2 cores"):
        read_dates(other / "multiple_core_age_data.xlsx")
    lake = read_dates(other / "multiple_core_age_data.xlsx", core="EN18218").table
    assert lake.age.tolist() == pytest.approx(
        read_dates(other / "EN18218_age_data.xlsx").table.age.tolist(), abs=1
    )


@pytest.mark.filterwarnings("ignore::agedepth.errors.ConvergenceWarning")
def test_every_table_fits_or_names_what_it_needs(shared):
    needs = {
        "EN18208_age_data.xlsx": {"curve_column": "Category"},
        "MD95-2042_C14_data.txt": {"age_unit": "ka"},
        "SSDP102_Kim_etlal_2004_c14.csv": {"curve": "marine20"},
        "multiple_core_age_data.xlsx": {"core": "EN18218"},
        "pomaeho_constantine_etal_2020_c14.csv": {"flagged": "keep", "curve_column": "Material2"},
    }
    places = "bacon/*", "clam/*/*.csv", "bchron/*", "other/*"
    for path in files(shared, *(f"data/cores/{place}" for place in places)):
        options = needs.get(path.name, {})
        if options:
            with pytest.raises(InputError, match=next(iter(options))):
                read_dates(path)
        chronology = fit(
            read_dates(path, **options),
            seed=1,
            sampling=Sampling(chains=2, draws=100, max_iterations=250),
        )
        assert chronology.summary()["median"].is_monotonic_increasing, path.name


def test_published_lipd_files(shared):
    pytest.importorskip("pylipd")
    table = read_dates(shared / "data/lipd/Kurupa.Boldt.2015.lpd").table
    assert table.age.tolist()[:3] == [-60, -13, 440]
    assert table.curve.tolist() == ["calendar"] * 2 + ["intcal20"] * 6


def test_one_core_of_a_long_table(shared):
    path = shared / "data/cores/legacyage.csv"
    with pytest.raises(InputError, match="1,377 cores"):
        read_dates(path)
    core = pd.read_csv(path).query("core == 8").drop(columns="core")
    assert_same(read_dates(path, core=8), **core.fillna({"thickness": 0}))
