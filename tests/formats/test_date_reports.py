"""Tables as Neotoma, LiPD compilations and radiocarbon laboratories lay them out."""

import pytest

from agedepth import InputError, read_dates

NEOTOMA = """\
sampleid,depth,thickness,agetype,age,errorolder,erroryounger,infinite,labnumber,geochrontype,material
1,0,1,Calendar years AD/BC,1998,2,2,FALSE,top,Lead-210,mud
2,50,2,Radiocarbon years BP,1200,40,40,FALSE,W-1,Carbon-14,wood
3,70,2,Calendar years AD/BC,-100,30,30,FALSE,ash,Tephra,glass
4,90,2,Calibrated radiocarbon years BP,3100,50,50,FALSE,W-2,Carbon-14,wood
"""
BOTH_FORMS = """\
Accession #,Depth (cm),F Modern,Fm Err,Age,Age Err,d13C
OS-1,2,1.1520,0.0030,>Modern,,-27.1
OS-2,40,0.8612,0.0021,1200,20,-26.0
OS-3,95,0.0251,0.0009,29600,290,-25.2
"""


@pytest.fixture
def read(tmp_path):
    def from_text(text, **options):
        (tmp_path / "t.csv").write_text(text, encoding="utf-8")
        return read_dates(tmp_path / "t.csv", **options)

    return from_text


def test_neotoma_gives_each_row_its_own_scale(read):
    table = read(NEOTOMA).table
    assert table.id.tolist() == ["top", "W-1", "ash", "W-2"]
    assert table.age.tolist() == [-48, 1200, 2049, 3100]
    assert table.error.tolist() == [2, 40, 30, 50]
    assert table.curve.tolist() == ["calendar", "intcal20", "calendar", "calendar"]
    assert table.material.tolist() == ["mud", "wood", "glass", "wood"]
    assert read(NEOTOMA, curve="shcal20").table.curve[1] == "shcal20"


def test_an_age_type_does_not_say_that_a_sample_is_terrestrial(read):
    with pytest.raises(InputError, match="row 3: 'material' suggests"):
        read(NEOTOMA.replace("wood", "marine shell"))


def test_a_report_that_states_each_date_twice_is_read_once(read):
    table = read(BOTH_FORMS).table
    assert table.id.tolist() == ["OS-1", "OS-2", "OS-3"]
    assert table.age.tolist() == pytest.approx([-1136.7, 1200, 29600], abs=0.1)
    assert table.error.tolist() == pytest.approx([20.9, 20, 290], abs=0.1)
    assert set(table.curve) == {"intcal20"}


def test_two_statements_that_disagree_are_not_chosen_between(read):
    with pytest.raises(InputError, match="age_column"):
        read(BOTH_FORMS.replace("1200", "1120"))


@pytest.mark.parametrize(
    "text",
    [
        "Lab. no.,depth,Age 14C\nP-1,5,1200 ± 30 BP\n",
        "Sample No.,depth,Conventional radiocarbon age,pMC\nP-1,5,1200 +/- 30 BP,86.12 +/- 0.32\n",
        "Lab #,depth,δ13C (‰),±,fraction Modern,±,D14C (‰),±,14C age (BP),±\n"
        "P-1,5,-25,0.1,0.8612,0.003,-138.8,3,1200,30\n",
        "labcode,depth,age,c14_date,c14_1s_err,delta_r,delta_r_original\nP-1,5,1200,1200,30,0,9\n",
    ],
)
def test_report_layouts(read, text):
    row = read(text).table.loc[0, ["id", "age", "error", "curve", "delta_r"]]
    assert row.tolist() == ["P-1", 1200, 30, "intcal20", 0]


def test_plain_ages_beside_radiocarbon_ages_are_never_calibrated(read):
    text = "depth,age14C,age14CUncertainty,age,ageUncertainty\n1,,,40,8\n50,900,30,,\n"
    assert read(text, curve="shcal20").table.curve.tolist() == ["calendar", "shcal20"]


def test_a_column_of_methods_can_choose_the_curves(read):
    text = "id,age,error,depth,method\na,900,30,1,14C\nb,9000,700,80,OSL\n"
    with pytest.raises(InputError, match=r"row 3: 'method'.*curve_column"):
        read(text)
    assert read(text, curve_column="method").table.curve.tolist() == ["intcal20", "calendar"]
    assert "row 3 as no radiocarbon date" in read(text, curve="intcal20").notes[-1]


def test_one_odd_value_is_not_blamed_on_the_tables_unit(read):
    text = "id,age,error,depth\na,103,1,1\nb,900,30,50\nc,75000,400,90\n"
    with pytest.raises(InputError, match=r"(?s)row 2.*'pMC'.*exclude='a'.*row 4.*='c'") as refusal:
        read(text)
    assert "'ka'" not in str(refusal.value)
    assert len(read(text, exclude=["a", "c"])) == 1


def test_a_unit_in_every_cell_is_the_columns(read):
    dates = read("age,error,depth\n900,30,0.5 m\n1900,30,1.2-1.4m\n")
    assert (dates.depth_unit, dates.table.depth.round(9).tolist()) == ("m", [0.5, 1.3])
    with pytest.raises(InputError, match="not a number"):
        read("age,error,depth\n900,30,50 cm\n1900,30,1.3 m\n")


def test_a_row_of_units_may_hold_unknown_ones(read):
    assert read("age,error,depth,d13C\nyr,yr,m,‰ VPDB\n900,30,5,-25\n").depth_unit == "m"


@pytest.mark.parametrize(("age", "cause"), [("−", "no age"), ("1e308", "not a finite number")])
def test_odd_cells_are_refused(read, age, cause):
    with pytest.raises(InputError, match=f"row 2: .*{cause}"):
        read(f"age,error,depth\n{age},30,5\n900,30,9\n")
