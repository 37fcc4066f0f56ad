import contextlib
import re

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from agedepth.errors import InputError
from agedepth.formats.oxcal import parse_script, read_script
from agedepth.formats.oxcal.records import Exponential, Normal, Query, StudentT, Uniform

CORE = """Options() { Resolution=1; BCAD=TRUE; kIterations=30; SD3=TRUE; };
Plot() {
  Outlier_Model("General", T(5), U(0,4), "t");  // the usual
  Outlier_Model("Charcoal", Exp(1,-10,0), U(0,3), "t");
  P_Sequence("core", 1, 0.5, U(-2,2)) {
    Boundary("base");
    R_Date("A", 4500, 40) { z=180; Outlier("General", 0.05); };
    /* an ash */ Date("ash") { z=100; color="red"; };
    R_Date("A", 2100, 30) { z=75; Outlier(1); };
    Boundary("top", N(AD(2010), 2)) { z=0; };
  };
  R_Date("loose", 900, 20);
  Difference("d", "top", "ash");
};"""


def only_date(text):
    [event] = parse_script(text).dates
    return event


def within(kind, body):
    return parse_script(f"{kind} {{ {body} }};").sequences[0]


def test_a_p_sequence_is_read_whole():
    script = parse_script(CORE)
    [core] = script.sequences
    assert (core.kind, core.name, core.line, core.axis) == ("P_Sequence", "core", 5, "depth")
    assert (core.k0, core.interpolation, core.log_k) == (1, 0.5, Uniform(-2, 2))
    assert [(e.name, e.line, e.z, e.is_boundary) for e in core.events] == [
        ("base", 6, 180, True),
        ("A", 7, 180, False),
        ("ash", 8, 100, False),
        ("A", 9, 75, False),
        ("top", 10, 0, True),
    ]
    assert [event.z_implied for event in core.events] == [True, False, False, False, False]
    assert core.events[-1].likelihood == Normal(-60, 2)
    general, charcoal = script.outlier_models
    assert (general.distribution, general.scale, general.type) == (StudentT(5), Uniform(0, 4), "t")
    assert charcoal.distribution == Exponential(1, -10, 0)
    assert (core.events[1].outlier.model, core.events[3].outlier.model) == (general, charcoal)
    assert script.dates[0].likelihood.source.curve.name == "intcal20"
    assert script.queries == (Query("Difference", "d", 13, ("top", "ash")),)
    assert (script.options.resolution, script.options.k_iterations, script.notes) == (1, 30, ())


def test_case_quotes_and_semicolons_change_nothing():
    loose = CORE.replace(";", " ").replace('"', "'").replace("R_Date", "r_date").replace("z=", "Z=")
    assert parse_script(loose) == parse_script(CORE)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
def test_windows_files(tmp_path, encoding):
    path = tmp_path / "core.oxcal"
    path.write_bytes(CORE.replace("core", "Bärenloch").replace("\n", "\r\n").encode(encoding))
    [core] = read_script(path).sequences
    assert (core.name, core.line) == ("Bärenloch", 5)


@pytest.mark.parametrize(
    ("text", "age"),
    [
        ("C_Date(1066, 5)", Normal(884, 5)),
        ("C_Date(BC(1), 5)", Normal(1950, 5)),
        ("Date(N(calBP(9000), 50))", Normal(9000, 50)),
        ("Date(calBP(N(9000, 50)))", Normal(9000, 50)),
        ("Date(U(AD(1950), CE(1960)))", Uniform(-10, 0)),
        ("Date(AD(2000) - N(100, 3) - N(10, 4))", Normal(60, 5)),
        ("Date(Top_Hat(BCE(51), 10))", Uniform(1990, 2010)),
        ("Date(AD(2000 - 2*(3+2)/5 - -1))", Normal(-49, 0)),
        ("Options(){BCAD=FALSE}; C_Date(39850, 150)", Normal(39850, 150)),
        ("Options(){BCAD=FALSE}; C_Date(BC(1560), 10)", Normal(3509, 10)),
    ],
)
def test_calendar_dates_come_out_in_cal_bp(text, age):
    assert only_date(text).likelihood == age


def test_dates_share_the_offset_in_force():
    a, b, c, d, e, f = (
        event.likelihood.source
        for event in parse_script("""Curve("sea", "Marine20.14c"); Delta_R("bay", 40, 30);
            R_Date(900,20); R_Date(950,20); Delta_R("bay2", 40, 30); R_Date(990,20);
            Curve("air", "IntCal20.14c"); R_Date(900,20);
            Mix_Curves("diet", "air", "bay", 20, 10); R_Date(900,20);
            Curve("=bay"); R_Date(900,20);""").dates
    )
    assert (a.curve.name, a.delta_r.offset) == ("marine20", Normal(40, 30))
    assert a.delta_r is b.delta_r is e.second.delta_r is f.delta_r
    assert c.delta_r != a.delta_r
    assert (d.curve.name, d.delta_r, e.first, e.percent) == ("intcal20", None, d, Normal(20, 10))


def test_curves_by_option_zone_and_file(tmp_path):
    (tmp_path / "Own.14c").write_text("0 100 10\n1000 1100 10\n")
    (tmp_path / "a.oxcal").write_text(
        'Options(){Curve="shcal20.14c"}; R_Date(900,20); Curve("b","bomb13sh12.14c"); '
        'R_F14C(1.2,0.005); Curve("own","own.14c"); R_Date(900,20)'
    )
    dates = [event.likelihood for event in read_script(tmp_path / "a.oxcal").dates]
    assert [date.source.curve.name for date in dates] == ["shcal20", "shcal13+sh1-2", "Own.14c"]
    assert dates[1].age == pytest.approx(-8033 * np.log(1.2))


def test_r_combine_pools_and_tests():
    script = parse_script("Options(){UseF14C=FALSE} R_Combine(){R_Date(1000,30) R_Date(1150,40)}")
    pooled = script.dates[0].likelihood
    assert (pooled.mean.age, pooled.mean.error) == pytest.approx((1054, 24))
    assert (pooled.chi_squared, pooled.p_value) == pytest.approx((9, 0.0027), rel=1e-3)
    assert "disagree" in script.notes[0]
    in_f14c = only_date("R_Combine() { R_F14C(0.004,0.001); R_F14C(0.006,0.001); }").likelihood
    assert in_f14c.mean.f14c == pytest.approx((0.005, 0.001 / 2**0.5))


def test_combine_keeps_its_members_and_a_bare_outlier_removes_one():
    event = only_date("Combine() { R_Date(900,20); C_Date(1100,9); C_Date(5,9){Outlier();}; }")
    assert [member.likelihood for member in event.likelihood.members][1:] == [Normal(850, 9)]
    event = only_date("C_Date(1100,9) { Outlier(); }")
    assert (event.likelihood, event.rejected) == (None, Normal(850, 9))


def test_gaps():
    tree = within("D_Sequence('oak')", "R_Date(990,20); Gap(10); Gap(5); R_Date(950,20); Gap(7);")
    assert [event.gap for event in tree.events] == [Normal(15, 0), Normal(7, 0), None]
    assert tree.events[-1].name == "oak"
    varves = within("V_Sequence()", "Boundary(); R_Date(990,20); Gap(10,2); Date(); Boundary();")
    assert [event.gap for event in varves.events] == [None, Normal(10, 2), None, None]


def test_undated_levels_go_where_their_z_belongs():
    body = "Boundary(); C_Date(1,9){z=2}; Date(){z=1}; C_Date(90,9){z=5}; Date(){z=3}; Boundary();"
    sequence = within("U_Sequence()", body)
    assert ([event.z for event in sequence.events], sequence.axis) == ([1, 1, 2, 3, 5, 5], "height")


def test_slips_are_read_as_oxcal_reads_them_and_noted():
    script = parse_script("""P_Sequence("", 1) { Boundary(); { z=370; };
        R_Date(906,20) { z=359;a }; Date(N(AD(1883,5))) { z=0; }; Boundary(); };""")
    events = script.sequences[0].events
    assert (events[0].z, events[2].likelihood) == (359, Normal(67, 0))
    for words in ("semicolon", "stray word 'a'", "N(AD(year), error)"):
        assert any(words in note for note in script.notes)


def test_every_unsupported_command_is_named_at_once():
    with pytest.raises(InputError) as error:
        parse_script("""Sequence() { Tau_Boundary();
            Phase() { R_Date(900,20);
              Prior("p", "file"); };
            After(AD(1000));
            Date("=elsewhere");
            Interval("i", N(10,2));
            R_Date(900,20) { Offset(5,1); }; Date(N(1,2) | N(3,4)); };""")
    expected = ["1: Tau_Boundary", "2: Phase", "3: Prior", "4: After", "5: cross-references"]
    for words in [*expected, "6: Interval", "7: Offset", "7: the operator |"]:
        assert f"line {words}" in str(error.value)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('\nR_Date("a",100 20);', "line 2, column 16: found '20', but expected ')' or ','"),
        ("Plot() { R_Date(900,20);", "found the end of the script"),
        ("R_Date(“a”,900,20);", "column 8: expected text between two straight quotes"),
        ("R_Date(900,20); /* open", "expected */"),
        ("for (i=0; i<3; i++) {}", "'for' on line 1"),
        ("__import__('os')", "__import__ is not supported"),
        ("// nothing", "has no dates"),
        ("R_Date(900)", "expected the form R_Date("),
        ("R_Date(900,-5)", "error must be above 0"),
        ("R_Date(1e999,5)", "beyond the limit"),
        ("R_Date(900/0,5)", "divided by 0"),
        ("Date(N(9000,50))", "write calBP(9000)"),
        ("R_Date(900,20){Outlier(0.05)}", "needs an Outlier_Model"),
        ("R_Date(900,20){depth=3}", "setting 'depth' is not supported"),
        ("Curve('intcal98'); R_Date(900,20)", "no curve 'intcal98'"),
        ("R_Date(900,20); Options(){BCAD=FALSE}", "before the first date"),
        ("Phase(){Boundary(); R_Date(900,20)}", "Boundary is not supported outside a sequence"),
        ("Sequence(){R_Date(900,20); Gap(5); Date()}", "Gap is supported only"),
        ("D_Sequence(){R_Date(900,20); R_Date(800,20)}", "a Gap must lead"),
        ("P_Sequence(1){R_Date(900,20){z=1}}", "begin and end with a Boundary"),
        ("P_Sequence(1){Boundary(); R_Date(900,20); Boundary()}", "needs a depth"),
        ("U_Sequence(){Boundary(){z=9}; N(1,2){z=1}; N(5,2){z=2}; Boundary(){z=0}}", "turns back"),
        ("U_Sequence(){Boundary(){z=9}; N(1,2){z=1}; Date(){z=12}; Boundary(){z=0}}", "beyond"),
        ("Plot(){" * 31, "limit of 30"),
        pytest.param("Date();" * 10_001, "limit of 10,000", id="many events"),
        pytest.param("R_Date(900,20);" * 10_001, "has more events than", id="many dates"),
        pytest.param(" " * 1_000_001, "limit of 1,000,000", id="long"),
    ],
)
def test_refusals(text, message):
    with pytest.raises(InputError, match=re.escape(message)):
        parse_script(text)


@given(st.randoms(use_true_random=True))
def test_a_damaged_script_is_read_or_refused(random):
    tokens = re.findall(r'"[^"]*"|[\w.]+|\S|\n', CORE.replace("// the usual", ""))
    for _ in range(10):
        damaged = list(tokens)
        damaged[random.randrange(len(tokens))] = random.choice([*tokens, ""])
        with contextlib.suppress(InputError):
            script = parse_script(" ".join(damaged))
            assert script.sequences or script.dates


def test_published_scripts_are_read_or_lack_only_what_we_lack(shared):
    refused = {}
    for path in (shared / "data/oxcal").glob("*/*.oxcal"):
        try:
            read_script(path)
        except InputError as error:
            refused[path.stem] = re.search(r"\d: (\S+)", str(error)).group(1)
            assert "\n" not in str(error)
    with_prior = dict.fromkeys(["I-08", "M404SL71", "M7225GC1", "ML-00"], "Prior")
    assert refused == {**with_prior, "Durham_Palace_Green": "cross-references"}


def test_depths_and_pooled_ages_are_those_in_oxcals_results(shared):
    compared = 0
    for path in (shared / "data/oxcal/with_results").glob("*.summary.csv"):
        theirs = pd.read_csv(path).dropna(subset="name")
        theirs.index = theirs["name"].str.strip("'")
        script = read_script(path.with_name(path.name.replace(".summary.csv", ".oxcal")))
        for event in (event for sequence in script.sequences for event in sequence.events):
            row = theirs.loc[event.name]
            assert event.z == row["z"]
            if row["op"] == "R_Combine":
                mean = event.likelihood.mean
                assert f"{mean.age:.0f},{np.ceil(mean.error):.0f}" == row["param"]
            compared += 1
    assert compared > 130
