import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agedepth import DateOptions, InputError, read_dates

BACON = "labID,age,error,depth\na,1200,30,10\nb,2400,40,20\n"
MIXED = (
    "id,age,error,depth,cc,dR,dSTD\ntop,-60,0,0,0,0,0\n007,1200,30,10,2,150,20\nb,2400,40,20,,,\n"
)
DEEP = "ids,age,ageSds,position,thickness,distType\na,94.2,0.1,1,0.5,G\nb,93.8,0.1,6,0,G\n"


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "core.csv").write_text(text, encoding="utf-8")
        return read_dates(tmp_path / "core.csv", **options)

    return read


def assert_columns(dates, **expected):
    for name, values in expected.items():
        assert dates.table[name].tolist() == pytest.approx(values), name


OFFSET = {"delta_r": [150], "delta_std": [20]}
STUDENT = {"t_a": [5], "t_b": [6]}
MARINE = {"curve": ["marine20"]}


@pytest.mark.parametrize(
    ("names", "cells", "expected"),
    [
        ("", "", {"curve": ["intcal20"]}),
        (",cc", ",2", MARINE),
        (",c", ",2.0", MARINE),
        (",dR,dSTD", ",150,20", OFFSET),
        (",r,std", ",150,20", OFFSET),
        (",cc,res.mean,res.sd", ",2,150,20", MARINE | OFFSET),
        (",d.R,d.STD,t.a,t.b", ",150,20,5,6", OFFSET | STUDENT),
        (",c,d,std.1,t,t", ",2,150,20,5,6", MARINE | OFFSET | STUDENT),
        (",rmn,rstd,sta,stb,cc", ",150,20,5,6,2", MARINE | OFFSET | STUDENT),
    ],
)
@pytest.mark.parametrize(
    "first", ["labID,age,error,depth", "nr,wiek,blad,poziom", "id,age,std,depth"]
)
def test_bacon_layouts(read, first, names, cells, expected):
    dates = read(f"{first}{names}\na,1200,30,10{cells}\n")
    assert_columns(dates, id=["a"], age=[1200], error=[30], depth=[10], **expected)


@pytest.mark.parametrize(
    ("text", "options", "expected"),
    [
        ("Depth,Error,AGE\n10,30,1200", {}, {"depth": [10], "age": [1200], "id": ["date1"]}),
        ("depth,14C age\n10,1200 ± 30", {}, {"age": [1200], "error": [30]}),
        ("depth,14C age ± 2σ\n10,1200+/-30", {}, {"age": [1200], "error": [15]}),
        ("depth,C14 age,2sd\n10,1200,±30", {}, {"error": [15]}),
        (BACON, {"sigma": 2}, {"error": [15, 20]}),
        ("depth,14C age,±,d13C,±\n10,1200,30,-25,0.1", {}, {"error": [30]}),
        ("top,bottom,CRA,error\n10,14,1200,30", {}, {"depth": [12], "thickness": [4]}),
        ("depth,age,error\n10-14,1200,30", {}, {"depth": [12], "thickness": [4]}),
        ("depth (m),thickness (cm),age,error\n1,2,1200,30", {}, {"thickness": [0.02]}),
        ("depth,F14C,error\n1,0.5,0.002", {}, {"age": [8033 * np.log(2)], "error": [32.132]}),
        ("depth,pMC,pMC error\n1,120,0.6", {}, {"age": [-8033 * np.log(1.2)], "error": [40.165]}),
        ("depth,cal age (ka),error (yr)\n1,1.5,30", {}, {"age": [1.5], "error": [0.03]}),
        ("depth,year CE,error\n1,1963,1", {}, {"age": [-13], "curve": ["calendar"]}),
        ("depth,age (BC/AD),error\n1,1,5\n2,-1,5", {}, {"age": [1949, 1950]}),
        ("depth,age b2k,error\n1,100,1", {}, {"age": [50]}),
        ("age,error,depth,cc\n2010,1,0,0\n900,30,9,1", {"calendar": "ce"}, {"age": [-60, 900]}),
        (
            "depth,age,error\n1,1.57,0.03",
            {"age_unit": "ka", "curve": 1, "delta_r": 200},
            {"delta_r": [0.2]},
        ),
        ("depth,age,error,dR\n1,1200,30,150 ± 20", {}, OFFSET),
        ("depth,age,error,outlierProbs\n1,1200,30,0.2", {}, {"outlier_prior": [0.2]}),
        (
            "depth,age,error,outlier\n1,1200,30,no\n2,9,30,yes",
            {"flagged": "exclude"},
            {"depth": [1]},
        ),
        (BACON + "c,>45000,,30", {"exclude": "c"}, {"id": ["a", "b"]}),
        (BACON, {"postbomb": 2}, {"curve": ["intcal20+nh2"] * 2}),
        ("core,age,error,depth\n8,900,30,1\n9,x,30,2", {"core": 8}, {"age": [900]}),
        (
            "1,1200,30",
            {"depth_column": 1, "age_column": 2, "error_column": 3, "curve": 3},
            {"age": [1200]},
        ),
        (
            "ID,C14_age,cal_BP,error,reservoir,depth\ntop,NA,-50,5,,0\na,900,,30,400,9",
            {"curve": "Marine20"},
            {"age": [-50, 900], "curve": ["calendar", "marine20"], "delta_r": [0, 400]},
        ),
    ],
)
def test_what_tables_and_options_mean(read, text, options, expected):
    assert_columns(read(text, **options), **expected)


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("depth,age,error\n1,1.57,0.03", {}, "row 2.*age_unit='ka'"),
        ("depth,age,error\n1,4.128,65", {}, "cannot be in years"),
        (BACON + "c,108,1,1", {}, "row 4.*pMC"),
        (BACON + "surface,-60,5,0", {}, "row 4: a core top"),
        (BACON + "c,70000,100,30", {}, "row 4.*too old for intcal20, which covers"),
        (BACON + "c,>45,,30", {}, "row 4.*limit is too small"),
        (
            BACON + "c,900,-3,30\nd,,3,40\ne,900,30,x",
            {},
            "(?s)row 5: no age.*row 6.*row 4: error is neg",
        ),
        ("depth,age,sd\n1,1200,30", {}, "radiocarbon or calendar.*curve="),
        ("depth,age_ka,error\n1,12,0.1", {}, "radiocarbon or calendar"),
        ("id,year,error,depth\na,1963,10,1", {}, "radiocarbon or calendar"),
        ("id,year,error,depth\na,1963,10,1", {"curve": 0}, "CE or BP"),
        (BACON, {"calendar": "ce"}, "radiocarbon or calendar"),
        ("id,OSL age,error,depth\na,1200,30,1", {}, "age_column"),
        ("id,OSL age,error,depth\na,1200,30,1", {"age_column": 2}, "radiocarbon or calendar"),
        ("id,age_min,age_max,depth\na,900,1200,1", {}, "no age or error"),
        ("nr,poziom,wiek,blad\na,10,1200,30", {}, "do not look like ages"),
        ("a,1200,30,10\nb,2400,40,20", {}, "no header"),
        ("depth,14C age,cal age,error\n1,1200,1100,30", {}, "age_column"),
        ("depth,age,error,2sd\n1,1200,30,60", {}, "error_column"),
        ("depth,position,age,error\n1,2,1200,30", {}, "depth_column"),
        ("depth,age (Ga),error\n1,1.2,0.1", {"age_unit": "Ma"}, "cannot be used"),
        ("depth,age (Ma),error (%)\n1,94,0.1", {}, "cannot be used"),
        ("depth,age (millennia),error\n1,12,1", {}, "unit .* is not known"),
        ("depth,cal age (ka),error\n1,1.5,30", {}, "errors exceed"),
        ("depth,F14C,error\n1,105,0.4", {}, "no possible value"),
        ("depth,age,error,local offset\n1,1200,30,400", {}, "'local offset'.*ignore_columns"),
        ("id,age,error,depth,\na,1200,30,1,2", {}, "column 5.*ignore_columns"),
        ("depth,age,error,Outlier\n1,1200,30,TRUE", {}, "row 2.*flagged="),
        ("depth,age,error,method\n1,1200,30,OSL", {}, "'method'.*wrong curve"),
        ("depth,age,error,curve\n1,1200,30,../curve.14C", {}, "row 2: There is no curve"),
        ("depth,age,error,cc\n1,1200,30,4", {}, "custom_curve"),
        ("depth,age,error,cc\n1,1200,30,7", {}, "codes are"),
        ("depth,age,error,cc,dR\n0,-60,1,0,400", {}, "calendar age has a delta_r"),
        (MIXED, {}, "row 4: 'cc' is empty"),
        ("top,bottom,age,error,cc\n14,10,1200,30,1", {}, "top is below"),
        ("core,age,error,depth\n8,900,30,1\n9,900,30,2", {}, r"2 cores \(8, 9\)"),
        ("id,age,age_sd,position\na,1200,30,1", {}, "astroBayes.*age_unit"),
        ("id,age,age_sd,position\na,94,0.1,1\nb,93,0.1,2", {}, "axis="),
        ("depth,cal age (ka),error\n1,12,0.1", {"age_unit": "yr"}, "contradicts"),
        ("depth (m),age,error\n1,1200,30", {"depth_unit": "cm"}, "contradicts"),
        ("depth,14C age,2sd\n1,1200,30", {"sigma": 1}, "contradicts"),
        ("depth,14C age,error\n1,1200,30", {"curve": "calendar"}, "contradicts"),
        (BACON, {"exclude": ["z"]}, "exclude names 'z'"),
        (BACON, {"exclude": ["a", "b"]}, "every date is excluded"),
        (BACON, {"curve": "intcal2O"}, "Did you mean"),
        (BACON, {"postbom": 1}, "did you mean 'postbomb'"),
    ],
)
def test_what_is_faulty_or_ambiguous_is_refused(read, text, options, message):
    with pytest.raises(InputError, match=message):
        read(text, **options)


def test_options_fill_gaps_and_say_where_the_table_overrides_them(read):
    dates = read(MIXED, curve="shcal20", delta_r=50, depth_unit="CM")
    assert_columns(
        dates,
        id=["top", "007", "b"],
        error=[0, 30, 40],
        curve=["calendar", "marine20", "shcal20"],
        delta_r=[0, 150, 50],
    )
    assert set(dates.curves) == {"marine20", "shcal20"}
    notes = " ".join(dates.notes)
    for fact in [
        "curve = 'cc'",
        "1 sigma",
        "in cm",
        "150 ± 20",
        "overrides curve",
        "overrides delta_r",
    ]:
        assert fact in notes


@pytest.mark.parametrize("option", [{"postbomb": "nh1"}, {"delta_r": 9}, {"custom_curve": "c.14C"}])
def test_an_option_without_effect_is_reported(read, option):
    dates = read("depth,cal BP,error\n1,1200,30", **option)
    assert f"option {next(iter(option))} was not used" in dates.notes[-1]


def test_custom_curve(read, tmp_path):
    (tmp_path / "own.14C").write_text("0 100 10\n5000 4500 20\n")
    dates = read("depth,age,error,cc\n1,1200,30,4", custom_curve=tmp_path / "own.14C")
    assert dates.curves[dates.table.curve[0]].c14_age.tolist() == [100, 4500]


def test_heights_run_upwards(read):
    dates = read(DEEP)
    assert (dates.axis, dates.age_unit) == ("height", "Ma")
    assert_columns(dates, depth=[6, 1], thickness=[0, 1], curve=["calendar"] * 2)
    assert read("height (m),age (Ma),error\n1,94,0.1").axis == "height"


def test_other_columns_stay_text(read):
    dates = read("labID,id,age,error,depth,d13C,note,note\na,01,1200,30,1,-25.10,=1+1,x")
    own = dates.table.iloc[0, -4:].to_dict()
    assert own == {"id_original": "01", "d13C": "-25.10", "note": "=1+1", "note_8": "x"}


def test_options_survive_a_run_file():
    options = DateOptions(curve=2, exclude=[12, "a"], postbomb=1, custom_curve="c.14C", sigma=2)
    assert DateOptions(**options.model_dump(mode="json", exclude_none=True)) == options


@given(st.permutations(range(4)), st.permutations(range(5)))
def test_the_order_of_rows_and_columns_changes_nothing(rows, columns):
    frame = pd.DataFrame(
        {
            "id": ["top", "A", "A", 4],
            "age": [-60, 1200, 1250, 2400],
            "error": [0, 30, 30, 40],
            "depth": [0, 1.125, 1.125, 850],
            "cc": [0, 1, 3, 2],
        }
    )
    pd.testing.assert_frame_equal(
        read_dates(frame.iloc[list(rows), list(columns)]).table, read_dates(frame).table
    )
