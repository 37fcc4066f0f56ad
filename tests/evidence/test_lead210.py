"""Lead-210: its tables, its ages, and Plum's published result."""

import numpy as np
import pandas as pd
import pytest

import agedepth as ad
from agedepth.evidence.lead210 import DECAY
from agedepth.posterior.problem import pose

pytestmark = pytest.mark.filterwarnings("ignore::agedepth.ConvergenceWarning")

QUICK = ad.Sampling(chains=2, draws=300, max_iterations=3000)
BASE = np.arange(2, 31, 2.0)


def exact_table(**changes):
    """Slices of 2 cm at 6 yr/cm, with a supply of 90 and 20 Bq/kg supported."""
    share = np.exp(-DECAY * 6 * (BASE - 2)) - np.exp(-DECAY * 6 * BASE)
    activity = 20 + 90 / DECAY * share / (10 * 0.2 * 2)
    columns = {"depth": BASE, "density": 0.2, "210Pb": activity, "error": 0.03 * activity}
    return pd.DataFrame(columns | {"thickness": 2.0} | changes)


@pytest.mark.parametrize("model", [ad.Auto(), ad.Bacon()], ids=lambda model: model.name)
def test_activities_alone_give_the_ages_supply_and_background(model):
    fit = ad.fit(ad.read_lead210(exact_table(), sampling_year=2010), model, seed=1, sampling=QUICK)
    assert fit.summary([0, 4, 10])["median"].tolist() == pytest.approx([-60, -36, 0], abs=3)
    medians = fit.parameters()["median"]
    assert medians["lead210_supply"] == pytest.approx(90, rel=0.05)
    assert medians["lead210_supported"] == pytest.approx(20, abs=2)
    assert fit.tables["lead210"]["residual"].abs().max() < 2
    assert fit.section.coring_year == 2010


@pytest.mark.parametrize("radium", [{}, {"226Ra": 20.0, "226Ra error": 2.0}])
def test_bacons_prior_rate_is_that_of_the_activities(radium):
    lead = ad.read_lead210(exact_table(**radium), sampling_year=2010)
    problem = pose([lead], ad.Section(), None)
    assert ad.Bacon().resolve(problem).acc_mean == pytest.approx(6, rel=0.03)


@pytest.mark.parametrize("measured", [BASE > 0, BASE == 2], ids=["each slice", "one slice"])
def test_plums_prior_does_not_overrule_high_radium(measured):
    table = exact_table()[:8]
    radium = np.where(measured, 60 + BASE / 1000, np.nan)[:8]
    table = table.assign(**{"210Pb": table["210Pb"] + 40, "226Ra": radium, "226Ra error": 5})
    fit = ad.fit(ad.read_lead210(table, sampling_year=1950), ad.Bacon(), seed=1, sampling=QUICK)
    assert fit.summary([6, 12])["median"].tolist() == pytest.approx([36, 72], rel=0.1)


@pytest.mark.parametrize("heading", ["mid depth", "Mean depth (cm)", "depth (avg)", "depth centre"])
def test_a_middle_is_not_taken_for_plums_base(heading):
    table = exact_table(depth=BASE - 1).rename(columns={"depth": heading})
    table.insert(0, "id", "x")
    assert ad.read_lead210(table).column("base") == pytest.approx(BASE)


def test_the_units_of_the_dates_change_nothing():
    lead = ad.read_lead210(exact_table(), sampling_year=2010)
    table = pd.DataFrame({"depth": [0.6], "age": [0.3], "error": [0.01], "curve": "calendar"})
    dates = ad.read_dates(table, depth_unit="m", age_unit="ka")
    fit = ad.fit([lead, dates], seed=1, sampling=QUICK)
    assert fit.summary([0.04, 0.1])["median"].tolist() == pytest.approx([-0.036, 0], abs=0.003)


def test_other_headings_and_units_give_the_same_slices():
    plain = exact_table()
    other = pd.DataFrame(
        {
            "Pb-210 total (dpm/g)": plain["210Pb"] * 0.06,
            "Pb-210 error (2 sigma)": plain["error"] * 0.12,
            "Top (mm)": 10 * BASE - 20,
            "Bottom (mm)": 10 * BASE,
            "Dry bulk density": 0.2,
            "Cs-137": 1.0,
        }
    )
    first, second = ad.read_lead210(plain), ad.read_lead210(other[::-1]).in_unit("cm")
    pd.testing.assert_frame_equal(first.table, second.table)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"thickness": 3.0}, "overlaps the one above"),
        ({"depth": BASE - 2}, "above the surface"),
        ({"density": 200.0}, "give it in g/cm³"),
        ({"error": 0.0}, "error must be above 0"),
        ({"226Ra": 20.0}, "radium_error"),
        ({"top": BASE - 1}, "thickness is not that from"),
        ({"settings": [2010, 0, 2] + [None] * 12}, "it has none"),
        ({"settings": [-60, 0, 0] + [None] * 12}, "year CE of sampling"),
    ],
)
def test_faulty_tables_are_refused(changes, message):
    with pytest.raises(ad.InputError, match=message):
        ad.read_lead210(exact_table(**changes))


@pytest.mark.parametrize("own", [{"Remarks": "checked"}, {"LOI": 20.0, "LOI error": 2.0}])
def test_a_users_own_columns_are_not_taken_for_plums(own):
    plain, further = exact_table(), exact_table(**own)
    for table in (plain, further):
        table.insert(0, "id", "x")
    pd.testing.assert_frame_equal(ad.read_lead210(plain).table, ad.read_lead210(further).table)


def test_activities_given_as_dates_are_sent_to_their_reader():
    with pytest.raises(ad.InputError, match="--lead210"):
        ad.read_dates(exact_table())


@pytest.mark.parametrize(
    ("column", "heading", "message"),
    [
        *[("210Pb", f"210Pb{end}", "gives the activity") for end in (" excess", "ex", " unsupp.")],
        ("210Pb", "210Pb (Bq/m2)", "per dry mass"),
        ("210Pb", "210Pb (dpm)", "per dry mass"),
        ("density", "cumulative mass", "gives the density"),
        ("density", "density (wet)", "gives the density"),
        ("density", "density (g/cm2)", "mass_per_area"),
    ],
)
def test_another_quantity_is_not_taken_even_in_plums_order(column, heading, message):
    table = exact_table().rename(columns={column: heading})
    table.insert(0, "id", "x")
    with pytest.raises(ad.InputError, match=message):
        ad.read_lead210(table)


@pytest.mark.parametrize(
    "text",
    [
        "top,base,density,137Cs,±,210Pb,±,226Ra,±\n0,2,.2,5,1,300,20,9,3\n2,4,.2,6,1,200,15,8,3",
        "top,thickness,mass dry,density,density error,Ra-226,SD Ra,Pb210,Pb210err\n"
        "0,2,4,.2,.1,9,3,300,20\n2,2,5,.2,.1,8,3,200,15",
    ],
)
def test_each_error_goes_with_its_own_measurement(text, tmp_path):
    (tmp_path / "lead.csv").write_text(text, encoding="utf-8")
    table = ad.read_lead210(tmp_path / "lead.csv").table
    assert table.iloc[0, 1:].tolist() == [0, 2, 4, 300, 20, 9, 3]


def test_radium_that_varies_is_followed_through_its_gaps():
    table = exact_table()
    radium = np.where(BASE % 4, np.nan, 20 + BASE)
    table = table.assign(**{"210Pb": table["210Pb"] + BASE, "226Ra": radium, "226Ra error": 1.5})
    fit = ad.fit(ad.read_lead210(table, sampling_year=1950), seed=1, sampling=QUICK)
    assert fit.summary([6, 12])["median"].tolist() == pytest.approx([36, 72], rel=0.1)
    assert ad.read_lead210(table.assign(**{"226Ra error": 20})).settings.radium == "constant"
    with pytest.raises(ad.InputError, match="the radium varies"):
        ad.read_lead210(table, background=2)


@pytest.mark.parametrize(("unit", "depth"), [("mm", 60), ("m", 60), ("cm", 0.6)])
def test_dates_of_no_unit_are_not_put_in_that_of_other_evidence(unit, depth):
    dates = ad.read_dates(pd.DataFrame({"age": [300], "error": 30, "depth": depth}))
    counts = pd.DataFrame({"top": [10], "base": 30, "varves": 80, "error": 4})
    for other in (
        ad.read_lead210(exact_table(), sampling_year=2010, depth_unit=unit),
        ad.read_counts(counts, depth_unit=unit),
    ):
        with pytest.raises(ad.InputError, match="do not state the unit"):
            ad.fit([dates, other])


def test_the_year_of_sampling_is_never_guessed():
    lead = ad.read_lead210(exact_table())
    with pytest.raises(ad.InputError, match="year of sampling"):
        ad.fit(lead)
    for age, error in [(0, 1), (-50, 20)]:
        with pytest.raises(ad.InputError, match="year of sampling"):
            ad.fit([lead, ad.Level(depth=0, age=age, error=error)])
    top = ad.Level(depth=0, age=-60, error=1)
    assert pose([lead, top], ad.Section(), None).section.coring_year == 2010
    dated = ad.read_lead210(exact_table(), sampling_year=2010)
    with pytest.raises(ad.InputError, match="coring year is 2020"):
        ad.fit(dated, section=ad.Section(coring_year=2020))
    with pytest.raises(ad.InputError, match="another age"):
        ad.fit([dated, ad.Level(depth=0, age=-70, error=1)])
    with pytest.raises(ad.InputError, match="cannot use lead-210"):
        ad.fit(dated, ad.Bchron())


@pytest.mark.parametrize(
    ("core", "slices", "year", "background", "radium"),
    [
        ("HP1C", 33, None, 0, "none"),
        ("LL14", 16, 2018.5, 0, "varying"),
        ("Core1_2", 9, 2023, 1, "none"),
        ("VB2006", 65, 2006.305, 0, "constant"),
    ],
)
def test_plums_tables_are_read_unchanged(shared, core, slices, year, background, radium):
    lead = ad.read_lead210(shared / f"data/cores/plum/{core}/{core}.csv")
    given = lead.settings
    assert (len(lead), given.sampling_year) == (slices, year)
    assert (given.background, given.radium) == (background, radium)


def test_bacon_gives_plums_published_ages(shared):
    folder = shared / "data/cores/plum/VB2006"
    evidence = [
        ad.read_lead210(
            folder / "VB2006.csv", mass_per_area=True, supported_mean=10, supported_shape=5
        ),
        ad.read_dates(folder / "VB2006-C.csv"),
    ]
    model = ad.Bacon(thick=2.5, acc_mean=3, mem_mean=0.7, mem_strength=4, normal=True)
    theirs = pd.read_csv(folder / "VB2006_35_ages.txt", sep="\t")
    ours = ad.fit(evidence, model, seed=1, sampling=QUICK).summary(theirs["depth"])
    width = theirs["max"] - theirs["min"]
    assert (abs(ours["median"] - theirs["median"]) < 0.1 + 0.5 * width).all()
    assert ((ours["hi95"] - ours["lo95"]) / width)[20:].median() == pytest.approx(1, abs=0.2)
