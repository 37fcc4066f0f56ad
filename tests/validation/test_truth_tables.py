import pandas as pd
import pytest

import agedepth as ad
from agedepth.validation.truth_tables import read_truth


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "lake.csv").write_text(text)
        return read_truth(tmp_path / "lake.csv", **options)

    return read


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("depth,age\n0,-20\n10.5,100\n20,2000", {}),
        ("Varve age (yr BP);Depth (cm)\n2000;20\n-20;0\n100;10,5", {}),
        ("depth,year CE\n0,1970\n10.5,1850\n20,-50", {}),
        ("depth,year BC/AD\n0,1970\n10.5,1850\n20,-51", {}),
        ("depth,age b2k\n0,30\n10.5,150\n20,2050", {}),
        ("height,age\n25,-20\n14.5,100\n5,2000", {}),
        ("0,-20\n10.5,100\n20,2000", {"position_column": 1, "age_column": 2}),
    ],
)
def test_one_core_written_in_many_ways(read, text, options):
    truth = read(text, **options)
    assert (truth.depth.tolist(), truth.age.tolist()) == ([0, 10.5, 20], [-20, 100, 2000])
    assert (truth.name, truth.age_unit) == ("lake", "yr")


def test_units_and_hiatuses_are_kept_and_noted():
    truth = read_truth(pd.DataFrame({"depth_m": [0, 2, 2, 5], "age_Ma": [93, 93.6, 93.2, 94]}))
    assert (truth.depth_unit, truth.age_unit, truth.hiatuses.tolist()) == ("m", "Ma", [2])
    assert truth.at(2) == 93.2
    assert "hiatuses at 2" in truth.notes[0]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("depth,age\n0,0\n1,50\n2,40\n3,90", "row 4: younger than the level above"),
        ("depth,age\n0,0\n1,\n2,40", "row 3: no age"),
        ("depth,year\n0,1990\n1,1900", "calendar='ce'"),
        ("depth,14C age\n0,0\n1,50", "radiocarbon"),
        ("depth,age,error\n0,0,30\n1,50,30", "table of dates"),
        ("depth,age,cal BP\n0,0,0\n1,50,60", "age_column"),
        ("depth,age (Ga)\n0,1\n1,2", "age_unit"),
        ("depth,year BCE\n0,100\n1,200", "negative years CE"),
        ("depth,age\n0,5", "two or more"),
    ],
)
def test_a_doubtful_table_is_refused(read, text, message):
    with pytest.raises(ad.InputError, match=message):
        read(text)
