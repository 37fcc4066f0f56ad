import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import agedepth as ad
from agedepth.formats.places.horizons import read_horizons

VALUES = [0.5, 1.25, -2, 3, 1, 0, 2.5, 4, -1]
LAYERS = "position,thickness,hiatus_boundary,sed_min,sed_max\n"


@pytest.fixture
def write(tmp_path):
    def written(text):
        (tmp_path / "table.csv").write_text(text, encoding="utf-8")
        return tmp_path / "table.csv"

    return written


def rows(header, pattern="{i},{v}"):
    return "\n".join([header, *(pattern.format(i=i, v=v) for i, v in enumerate(VALUES))])


@pytest.mark.parametrize(
    ("text", "options", "unit", "axis"),
    [
        (rows("\ufeffposition,value"), {}, None, None),
        (rows(""), {}, None, None),
        (rows("Depth CCSF-A (mcd),Al/Ti"), {}, "m", "depth"),
        (rows("d18O;Height (cm)", "{v};{i}").replace(".", ","), {}, "cm", "height"),
        (rows("height,depth,position,value", "-{i},{i},{i},{v}"), {}, None, None),
        (rows('"","z","Fe"', '"1{i}",{i},{v}'), {"depth_unit": "feet"}, "ft", None),
        (rows("depth,Fe,Ca", "{i},7,{v}"), {"value_column": "ca"}, None, "depth"),
        (rows("core,mid_m,oil", "A,{i},{v}") + "\nB,1,1", {"core": "A"}, "m", None),
        (rows("position,value") + "\n9,NA\n10,-999", {"missing": -999}, None, None),
    ],
)
def test_records_are_read(write, text, options, unit, axis):
    cycles = ad.read_cycles(write(text), **options)
    assert_array_equal([cycles.positions, cycles.values], [range(9), VALUES])
    assert (cycles.depth_unit, cycles.axis) == (unit, axis)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (rows("depth,Fe,Ca", "{i},7,{v}"), "choose with value_column"),
        (rows("depth,height,Ca", "{i},7,{v}"), "choose with position_column"),
        (rows("Age (ka),d18O"), "holds ages"),
        (rows("core,depth,oil", "A,{i},{v}") + "\nB,1,1", "holds the cores 'A', 'B'"),
        (rows("position,value") + "\n9,-999", "row 11: -999 looks like a code"),
        (rows("position,value") + "\n9,<0.1", "row 11: the value is '<0.1'"),
        (rows("position,value") + "\n,3", "row 11: no position"),
        ("position,value\n1,2\n2,3", "needs 8"),
    ],
)
def test_doubtful_records_are_refused(write, text, message):
    with pytest.raises(ad.InputError, match=message):
        ad.read_cycles(write(text))


def test_preparation_is_in_the_record_s_own_unit(write):
    record = ad.read_cycles(write(rows("depth (cm),Fe")), step=0.5, detrend=False).in_unit("mm")
    assert record.prepared().step == pytest.approx(0.005)


@pytest.mark.parametrize(
    "text",
    [
        "period,frequency,orbital_cycle\n0.4,2.5,eccentricity\n0.04,25,obliquity",
        "Cycle,Period (kyr)\neccentricity,400\nobliquity,40",
        "frequency (cycles/kyr),orbital_cycle\n0.0025,eccentricity\n0.025,obliquity",
    ],
)
def test_targets_are_read(write, text):
    assert_allclose(ad.read_targets(write(text)).frequency, [2.5, 25])


def test_orbital_targets_survive_a_table():
    targets = ad.orbital_targets(94)
    assert ad.read_targets(targets.to_frame()).to_frame().equals(targets.to_frame())


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("period,orbital_cycle\n405,eccentricity", "row 2: .* not a frequency of eccentricity"),
        ("period,frequency,orbital_cycle\n0.1,2.5,eccentricity", "not 1 / frequency"),
        ("frequency,orbital_cycle\n2.5,a\n2.5,b", "row 3: the target is repeated"),
        ("frequency\n2.5", "need the columns"),
    ],
)
def test_doubtful_targets_are_refused(write, text, message):
    with pytest.raises(ad.InputError, match=message):
        ad.read_targets(write(text))


def test_layers_sorted_upside_down_keep_their_limits(write):
    lines = ["0,0,FALSE,5,10", "3,0.5,TRUE,7,12", "8,0,FALSE,,"]
    first, second = (ad.read_layers(write(LAYERS + "\n".join(x))) for x in (lines, lines[::-1]))
    assert first == second
    assert [row.limits for row in first.boundaries] == [(5, 10), (7, 12), None]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (LAYERS + "0,0,F,5,10\n9,0,F,5,10\n8,0,F,,", "row 4: out of order"),
        (LAYERS + "0,2,F,5,10\n1,1,F,5,10\n8,0,F,,", "row 3: its range overlaps"),
        (LAYERS + "0,0,F,10,5\n8,0,F,,", "row 2: sed_min must be less"),
        (LAYERS + "0,0,F,0,5\n8,0,F,,", "row 2: sed_min must be above 0"),
        (LAYERS + "0,0,F,5,9\n3,0,F,,\n8,0,F,,", "row 3: sed_min and sed_max are needed"),
        (LAYERS + "0,0,F,5,9\n8,0,T,,", "row 3: a hiatus needs a layer on each side"),
        (LAYERS + "0,0,maybe,5,9\n8,0,F,,", "write TRUE or FALSE"),
        (LAYERS + "0,0,F,5,9", "give from 2"),
        ("depth,sed_min (kyr/m),sed_max (kyr/m)\n0,5,9\n8,,", "length per time"),
        ("depth,unconformity,sed_min,sed_max\n0,F,5,9\n8,F,,", "would not be used"),
    ],
)
def test_doubtful_layers_are_refused(write, text, message):
    with pytest.raises(ad.InputError, match=message):
        ad.read_layers(write(text))


def test_horizons_come_in_the_dates_unit_with_their_position_error(write, usual):
    path = write("id,depth (cm),thickness\nfixed,200,\nloose,200,80")
    assert_allclose(read_horizons(path, "m", "depth")[["depth", "thickness"]], [[2, 0], [2, 0.8]])
    fixed, loose = usual.horizons(path)["sd"]
    assert loose == pytest.approx(np.hypot(fixed, 0.8 / 8 / np.sqrt(12)), rel=0.05)
