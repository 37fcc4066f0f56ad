from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal

import agedepth as ad
from agedepth.radiocarbon import CURVE_NAMES, ZONES


@pytest.mark.parametrize(
    ("name", "at_1950", "oldest"),
    [
        ("IntCal20", (199, 11), 55000),
        ("SHCAL20", (174, 11), 55000),
        ("marine20", (603, 60), 55000),
        ("intcal13", (199, 8), 50000),
        ("shcal13", (161, 13), 50000),
        ("marine13", (469, 23), 50000),
    ],
)
def test_bundled_curves_hold_the_published_values(name, at_1950, oldest):
    curve = ad.get_curve(name)
    assert curve.at(0) == at_1950
    assert curve.measured == (0, oldest)


@pytest.mark.parametrize("name", CURVE_NAMES)
def test_a_curve_continues_past_both_ends_without_a_jump(name):
    curve = ad.get_curve(name)
    young, old = curve.cal_bp[[0, -1]]
    ages, errors = curve.at([[young - 1e-6, old + 1e-6], [-1e9, old + 1e6]])
    assert_allclose(ages[0], curve.c14_age[[0, -1]], atol=1e-3)
    assert ages[1, 1] - ages[0, 1] == pytest.approx(1e6 * 8033 / 8267)
    assert (errors[1] > errors[0] + 400).all()


def test_a_curve_is_rebuilt_from_its_fields():
    curve = ad.get_curve("shcal20+sh3")
    ages = np.linspace(-300, 70000, 999)
    assert_array_equal(ad.Curve(**asdict(curve)).at(ages), curve.at(ages))


def test_bacons_codes_name_the_zones_and_leave_marine_curves_alone():
    for code, zone in enumerate(ZONES, start=1):
        assert ad.get_curve("intcal20", code).version == ad.get_curve(f"intcal20+{zone}").version
    assert len({ad.get_curve("intcal20", code).version for code in range(6)}) == 6
    assert ad.get_curve("marine20", 1).version == ad.get_curve("marine20").version


def test_pooled_zones_carry_their_spread():
    peak = -13.7
    zones = [ad.get_curve(f"intcal20+nh{zone}").at(peak)[0] for zone in (1, 2, 3)]
    age, error = ad.get_curve("intcal20").at(peak)
    assert age == pytest.approx(np.mean(zones))
    assert error > np.std(zones) > 300


@pytest.mark.parametrize("zone", ZONES)
def test_the_projection_holds_the_later_measurements(shared, zone):
    later = ad.read_curve(shared / f"data/curves/postbomb_{zone.upper()}.14C")
    curve = ad.get_curve("shcal20" if zone.startswith("sh") else "intcal20")
    projected = later.cal_bp < curve.projected_after
    age, error = curve.at(later.cal_bp[projected])
    assert projected.sum() >= 8
    assert (abs(age - later.c14_age[projected]) < 2 * np.hypot(error, later.error[projected])).all()


def test_a_mixture_follows_its_formula_and_its_name_rebuilds_it():
    mixed = ad.mix_curves("intcal20", "marine20", 0.7, 250, 40)
    (air, air_error), (sea, sea_error) = (ad.get_curve(n).at(3000) for n in CURVE_NAMES[:3:2])
    variance = 0.49 * air_error**2 + 0.09 * (sea_error**2 + 40**2)
    assert_allclose(mixed.at(3000), [0.7 * air + 0.3 * (sea + 250), variance**0.5])
    assert ad.get_curve(mixed.name).version == mixed.version


@given(st.sampled_from(CURVE_NAMES), st.floats(0, 52000), st.floats(10, 2000), st.floats(1, 8))
def test_a_window_holds_every_matching_age_and_little_else(name, age, error, sigmas):
    curve = ad.get_curve(name)
    cal_bp = np.arange(-70, 130_000, 2.0)
    c14_age, curve_error = curve.at(cal_bp)
    youngest, oldest = curve.window(age, error, sigmas, youngest=-70)
    misfit = abs(age - c14_age)
    needed = cal_bp[misfit < sigmas * np.hypot(error, curve_error)]
    assert (needed >= youngest).all() and (needed <= oldest).all()
    allowed = cal_bp[misfit < sigmas * (error + curve_error)]
    assert not allowed.size or allowed[-1] - allowed[0] > oldest - youngest - 100


def test_check_names_the_date_and_the_range():
    curve = ad.get_curve("intcal20")
    assert curve.explains([60000, 50000, -9000, -1e9], 500).tolist() == [False, True, False, False]
    with pytest.raises(ad.InputError, match=r"row 3: 60000 ± 500 .*too old.* 55,000 cal BP"):
        curve.check([2000, 60000], 500, ["row 2", "row 3"])


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("intcal2", "Did you mean 'intcal20'"),
        ("intcal20+nh4", "no post-bomb zone"),
        ("marine20+nh1", "for the air"),
        ("mix:intcal20:marine20", "not of the form"),
        ("mix:intcal20:marine20:70", "from 0 to 1"),
        (1, "is no curve"),
    ],
)
def test_bad_names_are_explained(name, message):
    with pytest.raises(ad.InputError, match=message):
        ad.get_curve(name)


def test_conversions_agree_with_the_half_life_and_invert():
    assert_allclose(ad.age_to_pmc(5568, 80.33), [50, 0.5], rtol=1e-4)
    assert_allclose(ad.pmc_to_age(*ad.age_to_pmc([-900, 40000], 70)), [[-900, 40000], [70, 70]])


@pytest.mark.parametrize(
    "text",
    [
        "0 100.5 10\n50 160 12\n",
        "# Hatté\n# CAL BP, 14C age\n50,160,12,1.0,1\n0,100.5,10,-2.4,1\n",
        "\ufeffcal BP;14C;error\r\n0;100,5;10\r\n;;\r\n50;160;12\r\n",
        "0, 100.5, 10\n50, 150, 12\n50, 170, 12\n",
        "0 100,5 10\n50 160 12",
        '"0"\t"100,5"\t"10"\n50\t160\t12',
    ],
)
def test_a_curve_file_is_read_in_any_layout(tmp_path, text):
    path = tmp_path / "own.14c"
    path.write_text(text, encoding="utf-8")
    curve = ad.read_curve(path)
    assert_array_equal(
        [curve.cal_bp, curve.c14_age, curve.error], [[0, 50], [100.5, 160], [10, 12]]
    )


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("", "fewer than two rows"),
        ("0 100 10\n50 160\n", "line 2 has fewer"),
        ("0 100 10\n50 x 12\n", "line 2: 'x'"),
        ("0 100 10\n50 160 -1\n", "negative"),
        ("0;100;10\n1,000;1100;12\n", "thousands or decimals"),
        ("0;100,5;10\n1.500;1.620;12\n", "thousands or decimals"),
        ("# 14C age,cal BP,error\n100,0,10\n160,50,12\n", "line 1: .* another order"),
        ("1960 1.2 0.01\n1970 1.5 0.01\n", "looks like F14C"),
        ("1000 1050 10\n1900 90 10\n", "years CE"),
    ],
)
def test_a_faulty_curve_file_is_refused(tmp_path, text, message):
    path = tmp_path / "own.14c"
    path.write_text(text)
    with pytest.raises(ad.InputError, match=message):
        ad.read_curve(path)
