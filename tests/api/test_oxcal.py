"""Running OxCal scripts, against answers that can be worked out by hand or by brute force."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import agedepth as ad
from agedepth.api.oxcal import fit_oxcal
from agedepth.errors import InputError

CORE = """P_Sequence("core", 1, 0.1, U(-2,2)) {
  Boundary("base") { z=100; };
  R_Date("A", 4500, 40) { z=90; };
  Date("ash") { z=55; };
  R_Date("B", 2100, 30) { z=20; };
  Boundary("top", N(AD(2010), 2)) { z=0; };
};
"""
GENERAL = 'Outlier_Model("General", T(5), U(0,4), "t");'


@pytest.fixture
def script(tmp_path):
    def write(text):
        # Straight curves: 14C age is calendar age, and 400 years more in the sea.
        for name, offset in [("line", 0), ("sea", 400)]:
            rows = (f"{age},{age + offset},1\n" for age in range(0, 20_001, 100))
            (tmp_path / f"{name}.14c").write_text("".join(rows))
        (tmp_path / "model.oxcal").write_text(text)
        return tmp_path / "model.oxcal"

    return write


@pytest.fixture
def solve(script):
    return lambda text: fit_oxcal(script(text), seed=1, progress=False, oxcal_limits=False)


def only(result):
    [chronology] = result.chronologies.values()
    return chronology


def events(result):
    return only(result).tables["events"].set_index("id")


def calendar(name, age, error, braces=""):
    return f'Date("{name}", N(calBP({age}), {error})) {{ {braces} }};'


def by_depth(*dates, name=""):
    return f'P_Sequence("{name}", 1) {{ Boundary(); {" ".join(dates)} Boundary(); }};'


def test_a_folder_repeats_and_is_not_replaced_unasked(script, tmp_path):
    path = script(f'Curve("line.14c"); {CORE} R_Date("@lone", 3000, 30);')
    first, second = tmp_path / "first", tmp_path / "second"
    ad.run(path, first, progress=False)
    ad.run(first / "model.toml", second, progress=False)
    for name in ("ages.csv", "dates.csv", "events.csv", "model.toml"):
        assert (first / name).read_text() == (second / name).read_text()
    dates = pd.read_csv(first / "dates.csv").set_index("id")
    assert dates["depth"].dropna().to_dict() == {"top": 0, "B": 20, "A": 90}
    assert dates.loc["'@lone", "unmodelled_median"] == pytest.approx(3000, abs=1)
    assert np.isnan(dates.loc["'@lone", "modelled_median"])
    assert pd.read_csv(first / "ages.csv")["depth"].tolist() == list(range(0, 101, 10))
    assert ad.load(first / "chronology.nc").tables["events"]["id"].tolist()[2] == "ash"
    with pytest.raises(InputError, match="already exists"):
        ad.run(path, first)

    ad.run(script(CORE * 2), first, overwrite=True, progress=False)
    assert set(pd.read_csv(first / "ages.csv")["sequence"]) == {"core#1", "core#2"}
    assert (first / "sequence-2" / "report.html").exists()
    assert not (first / "report.html").exists()


def test_heights_give_the_ages_of_depths(solve):
    down, up = events(solve(CORE)), events(solve(CORE.replace("z=", "z=100-")))
    assert_allclose(up["depth"], 100 - down["depth"])
    assert (abs(up["median"] - down["median"]) < 0.1 * down["sd"]).all()


def test_dates_alone_are_calibrated(script, tmp_path):
    ad.run(script('R_Date("a", 2450, 30);'), tmp_path / "out")
    [median] = pd.read_csv(tmp_path / "out" / "dates.csv")["unmodelled_median"]
    assert median == pytest.approx(ad.calibrate(2450, 30).median[0])


def test_a_shared_offset_does_not_average_out(solve):
    dates = [f'R_Date("{z}", {1100 + 100 * z}, 20) {{ z={z}; }};' for z in (40, 30, 20, 10)]
    result = solve(f'Curve("line.14c"); Delta_R("local", 100, 80); {by_depth(*dates)}')
    ages = only(result).ages([10, 40]).values.reshape(-1, 2)
    assert_allclose(ages.mean(axis=0), [2000, 5000], atol=6)
    assert_allclose(ages.std(axis=0), np.hypot(80, 20), rtol=0.05)
    assert np.diff(ages).std() == pytest.approx(20 * 2**0.5, rel=0.1)


def test_a_calendar_date_measures_a_shared_offset(solve):
    result = solve(
        'Curve("line.14c"); Delta_R("local", 0, 100);'
        + by_depth(
            'R_Date("a", 5150, 30) { z=50; };',
            calendar("ash", 5000, 40, "z=50;"),
            'R_Date("b", 2150, 30) { z=0; };',
        )
    )
    offset = only(result).parameters().loc["delta_r_1"]
    variance = 1 / (100**-2 + 50**-2)
    assert offset["mean"] == pytest.approx(150 * variance / 50**2, abs=4)
    assert offset["sd"] == pytest.approx(variance**0.5, rel=0.06)
    assert events(result).loc["b", "mean"] == pytest.approx(2150 - offset["mean"], abs=4)


def test_an_uncertain_mixture_and_its_offset_match_their_prior(solve):
    result = solve(
        'Curve("air", "line.14c"); Curve("sea", "sea.14c"); Delta_R("local", 100, 50);'
        'Mix_Curves("diet", "air", "local", 10, 20);'
        + by_depth('R_Date("a", 5000, 30) { z=50; };', 'R_Date("b", 2000, 30) { z=0; };')
    )
    rng = np.random.default_rng(1)
    share = stats.truncnorm(-0.5, 4.5, 0.1, 0.2).rvs(100_000, rng)
    ages = rng.normal(2000, 30, share.size) - share * rng.normal(500, 50, share.size)
    found = events(result).loc["b"]
    assert found["mean"] == pytest.approx(ages.mean(), abs=0.1 * ages.std())
    assert found["sd"] == pytest.approx(ages.std(), rel=0.07)


def test_sequences_share_the_scale_of_outliers(solve):
    def pair(name, second):
        return by_depth(
            calendar("sure", 9000, 10, "z=9;"),
            calendar("odd", second, 10, "z=9; Outlier(1);"),
            calendar("top", 100, 10, "z=0;"),
            name=name,
        )

    result = solve(GENERAL + pair("far", 9300) + pair("near", 9080))
    power = np.linspace(0, 4, 401)
    noise = stats.norm(0, 10 * 2**0.5).ppf(np.linspace(0.0005, 0.9995, 1000))[:, None]
    weights = np.prod(
        [stats.t(5, scale=10**power).pdf(shift + noise).mean(axis=0) for shift in (300, 80)], axis=0
    )
    mean = np.average(power, weights=weights)
    sd = np.average((power - mean) ** 2, weights=weights) ** 0.5
    for chronology in result.chronologies.values():
        found = chronology.parameters().loc["outlier_scale"]
        assert_allclose(found[["mean", "sd"]].astype(float), [mean, sd], atol=0.05)


def test_limits_leave_the_span_flat_and_are_noted_where_they_matter(script):
    text = f"""P_Sequence("", 0.01) {{ Boundary("base") {{ z=100; }};
      {calendar("a", 6000, 10, "z=60;")} {calendar("b", 5000, 10, "z=40;")}
      Boundary("top") {{ z=0; }}; }};"""
    result = fit_oxcal(script(text), seed=1, progress=False)
    (young, top_old), (base_young, old) = dict(only(result).model.boundary_limits).values()
    rng = np.random.default_rng(1)
    a, b = rng.normal([[6000], [5000]], 10, (2, 400_000))
    # Drawn from the singular factors of the Dirichlet density, whose shapes are 0.4, 0.2 and 0.4.
    above, below = b - young, old - a
    top, base = b - above * rng.random(b.size) ** 2.5, a + below * rng.random(a.size) ** 2.5
    span = base - top
    room = np.minimum(old - young - span, span - (base_young - top_old)).clip(0, top_old - young)
    weights = (above * below) ** 0.4 * (a - b) ** -0.8 / room
    found = events(result).loc["base"]
    assert found["mean"] == pytest.approx(np.average(base, weights=weights), abs=0.1 * found["sd"])
    assert any("depend on OxCal's limits" in note for note in only(result).notes)


def test_charcoal_is_older_than_its_level(solve):
    dates = [calendar(z, 100 * z, 10, f"z={z}; Outlier(1);") for z in (50, 20)]
    result = solve('Outlier_Model("C", Exp(1,-10,0), 2, "t");' + by_depth(*dates))
    assert_allclose(events(result).loc[["50", "20"], "mean"], [4900, 1900], atol=10)


def test_two_boundaries_at_one_depth_are_a_hiatus(solve):
    upper = [calendar(z, 10 * z, 5, f"z={z};") for z in (49, 10)]
    lower = [calendar(z, 10 * z + 3000, 5, f"z={z};") for z in (90, 51)]
    gap = 'Boundary("stop") { z=50; }; Interval("gap"); Boundary("start") { z=50; };'
    result = solve(by_depth(*lower, gap, *upper))
    assert_allclose(events(result).loc[["stop", "start"], "median"], [3500, 500], atol=10)
    assert only(result).tables["durations"]["median"][0] == pytest.approx(3000, abs=15)


def test_an_undated_event_takes_its_place_in_a_plain_sequence(solve):
    ends = [f"Boundary(N(calBP({age}), 1));" for age in (2000, 1000)]
    found = events(solve(f'Sequence() {{ {ends[0]} Date("a"); Date("b"); {ends[1]} }};'))
    assert_allclose(found.loc[["a", "b"], "mean"], [5000 / 3, 4000 / 3], atol=15)


def test_a_sequence_without_boundaries_only_orders(solve):
    dates = " ".join(calendar(name, 3000, 100) for name in "abc")
    found = events(solve(f"Sequence() {{ {dates} }};"))
    largest_of_three = 150 / np.pi**0.5
    assert_allclose(found["mean"] - 3000, [-largest_of_three, 0, largest_of_three], atol=7)


def test_gaps_run_from_old_to_young(solve):
    a, b, c = calendar("a", 3100, 30), calendar("b", 3000, 30), calendar("c", 2900, 30)
    felled = events(solve(f'D_Sequence("tree") {{ {a} Gap(80); {b} Gap(25); }};')).loc["tree"]
    assert_allclose(felled[["mean", "sd"]].astype(float), [2985, 30 / 2**0.5], atol=1.5)
    varved = solve(f"V_Sequence() {{ {a} Gap(50, 1); {b} Gap(100, 30); {c} }};")
    assert only(varved).duration(0, 50).std() == pytest.approx(1, abs=0.3)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('Delta_R("d", 0, 50);\n' + CORE * 2, 'line 1: Delta_R "d" shared by several'),
        (CORE.replace("U(-2,2)", "N(0,1)"), "line 1: P_Sequence with N"),
        (
            CORE.replace('Date("ash") { z=55', "Boundary() { z=100").replace("z=90", "z=100"),
            "line 4: Boundary at",
        ),
        ("\nCombine() { C_Date(100, 5); };", "line 2: Combine outside"),
        ("V_Sequence() { Boundary();\nC_Date(1, 5); Gap(5, 1); C_Date(9, 5); };", "line 1: V_Seq"),
        ("Sequence() { Boundary(); C_Date(1, 5); C_Date(9, 5); };", "line 1: Sequence must"),
        (
            "Outlier_Model(U(0,9), 0);\n" + CORE.replace("z=90;", "z=90; Outlier(0.1);"),
            "line 1: Outlier_Model is not",
        ),
        (CORE.replace("4500", "90000"), "line 3: .* too old"),
    ],
)
def test_refusals_name_the_line_and_write_nothing(script, tmp_path, text, message):
    with pytest.raises(InputError, match=message):
        ad.run(script(text), tmp_path / "out")
    assert not (tmp_path / "out").exists()
