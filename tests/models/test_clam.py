import re

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import agedepth as ad
from agedepth.errors import InputError
from agedepth.evidence.dates import Dates
from agedepth.models.clam.model import Clam
from agedepth.posterior.problem import pose
from agedepth.posterior.tables import date_table

pytestmark = pytest.mark.filterwarnings("ignore::agedepth.errors.ExtrapolationWarning")

TYPES = [1, 2, 3, 4, 5, 6]
DEPTHS = np.arange(0, 160, 10.0)


def calendar(depths, ages, errors=10.0, **kwargs):
    ids = [f"d{i + 1}" for i in range(len(depths))]
    columns = {"id": ids, "depth": depths, "age": ages, "error": errors, "curve": "calendar"}
    return Dates(pd.DataFrame(columns), **kwargs)


def fit(dates, model=None, depths=None, **section):
    section = ad.Section(**section)
    return ad.fit(dates, model or Clam(), section=section, depths=depths, seed=1, progress=False)


def ages(chron, depths, **kwargs):
    return chron.ages(np.array(depths, float), **kwargs).values.reshape(-1, len(depths))


def medians(chron, depths):
    return np.median(ages(chron, depths), axis=0)


def test_interpolation_has_the_known_mean_and_spread():
    chron = fit(calendar([0, 100], [1000, 3000], [30, 40]))
    drawn = ages(chron, [0, 50, 100, 150])
    assert_allclose(drawn.mean(axis=0), [1000, 2000, 3000, 4000], atol=4)
    assert_allclose(drawn.std(axis=0), [30, 25, 40, np.hypot(15, 60)], rtol=0.04)
    assert chron.converged
    assert chron.posterior.model["type"] == "interpolation"


def test_kept_curves_follow_the_dates_conditioned_on_order():
    chron = fit(calendar([0, 10], [1030, 1000], 20), Clam(type=1))
    pairs = np.random.default_rng(0).normal([1030, 1000], 20, (400_000, 2))
    ordered = pairs[pairs[:, 1] > pairs[:, 0]]
    assert_allclose(ages(chron, [0, 10]).mean(axis=0), ordered.mean(axis=0), atol=1)
    assert chron.results["share_reversed"] == pytest.approx(1 - len(ordered) / 4e5, abs=0.01)
    assert any("as wide as that of all curves" in note for note in chron.notes)


@pytest.mark.parametrize("kind", TYPES)
def test_hiatus_slump_and_boundary_together(kind):
    depths = np.arange(0, 300, 10.0)
    level = depths - np.clip(depths - 32, 0, 6)
    true = 500 + 20 * level + 1500 * (depths > 105) + 30 * np.clip(depths - 205, 0, None)
    chron = fit(
        calendar(depths, true), Clam(type=kind), hiatuses=[105], slumps=[(32, 38)], boundaries=[205]
    )
    assert_allclose(medians(chron, depths), true, atol=2)
    assert_allclose(medians(chron, [205]), 500 + 20 * 199 + 1500, atol=3)
    gap = ages(chron, [105], side="older") - ages(chron, [105])
    assert np.median(gap) == pytest.approx(1500, abs=5)
    steps = np.diff(ages(chron, [32, 38, *np.linspace(39, 320, 300)]))
    assert_allclose(steps[:, 0], 0, atol=1e-9)
    assert steps[:, 1:].min() > 0


@pytest.mark.parametrize("kind", TYPES)
def test_a_date_on_a_boundary_serves_both_sides(kind):
    true = 500 + 10 * DEPTHS + 30 * np.clip(DEPTHS - 70, 0, None)
    chron = fit(calendar(DEPTHS, true), Clam(type=kind), boundaries=[70])
    assert_allclose(medians(chron, DEPTHS), true, atol=2)


@pytest.mark.parametrize("kind", TYPES)
def test_units_and_the_direction_of_the_axis_change_nothing(kind):
    true = 1000 + 20 * DEPTHS + 0.05 * DEPTHS**2
    years = ages(fit(calendar(DEPTHS, true), Clam(type=kind)), DEPTHS)
    deep = calendar(9 - DEPTHS / 100, 94 + true / 1e4, 1e-3, age_unit="Ma", axis="height")
    myr = ages(fit(deep, Clam(type=kind)), 9 - DEPTHS / 100)
    assert_allclose((myr - 94) * 1e4, years, atol=1e-3)


def test_curves_never_reverse_across_a_hiatus():
    line = calendar(DEPTHS, 1000 + 20 * DEPTHS)
    chron = fit(line, Clam(type=2), hiatuses=[75])
    assert chron.posterior.draws.ensemble.jump_duration.min() > 0
    overlapping = calendar(DEPTHS, 1000 + 20 * DEPTHS - 100 * (DEPTHS > 75))
    with pytest.raises(InputError, match="across the hiatus at 75"):
        fit(overlapping, Clam(type=2), hiatuses=[75])


def test_a_conflict_is_refused_by_depth_or_covered_by_default():
    dates = calendar(DEPTHS, 1000 + 20 * DEPTHS + 500 * (DEPTHS == 50))
    with pytest.raises(InputError, match=r"from 50 to 60 \(100%\).*type='monotone'"):
        fit(dates, Clam(type="interpolation"))
    assert fit(dates).model.type == "ordered"
    for chron in (fit(dates), fit(dates, Clam(type="monotone"))):
        # The wrong date conflicts with two others, so one curve in about twenty follows it.
        assert (ages(chron, [50]) > 2100).mean() == pytest.approx(1 / 20, abs=0.02)
        assert medians(chron, [50]) == pytest.approx(2000, abs=15)
        assert any("cannot all be right: d6, d7, d8" in note for note in chron.notes)


def test_the_default_follows_every_sound_date_of_a_core_with_conflicts(shared):
    dates = ad.read_dates(shared / "data/cores/bacon/KITE_M1/KITE-M1.csv")
    table = fit(dates).dates().set_index("id")
    assert list(table.index[table["doubtful"]]) == ["497408"]
    sound = table.drop("497408")
    assert_allclose(sound["modelled_median"], sound["unmodelled_median"], atol=10)


@pytest.mark.parametrize("outlier", [6, "d6", [np.int64(6)]])
def test_outliers_are_shown_but_not_fitted(outlier):
    true = 1000 + 20 * DEPTHS
    chron = fit(calendar(DEPTHS, true + 500 * (DEPTHS == 50)), Clam(outliers=outlier))
    without = fit(calendar(np.delete(DEPTHS, 5), np.delete(true, 5)))
    assert_allclose(ages(chron, DEPTHS), ages(without, DEPTHS))
    row = date_table(chron.posterior).iloc[5]
    assert (row["fitted"], row["doubtful"]) == (0, True)


def test_dates_in_a_slump_are_left_out():
    chron = fit(calendar([0, 15, 40], [0, 9000, 300]), slumps=[(10, 20)])
    assert_allclose(medians(chron, [10, 20, 30]), [100, 100, 200], atol=1)
    assert any("slump: d2" in note for note in chron.notes)


def test_weights():
    dates = calendar([0, 0, 10], [1000, 1100, 2000], [10, 30, 10])
    top = {w: ages(fit(dates, Clam(type=2, wghts=w)), [0]).mean() for w in (0, 1, "variance")}
    assert (top[0], top["variance"]) == pytest.approx((1050, 1010), abs=1)
    z = np.random.default_rng(0).normal(size=(2, 200_000))
    weights = np.exp(-(z**2) / 2) / [[10], [30]]
    expected = np.average([[1000], [1100]] + z * [[10], [30]], weights=weights, axis=0)
    assert top[1] == pytest.approx(expected.mean(), abs=1.5)


@pytest.mark.parametrize("kind", [1, 4, 6])
def test_no_age_is_after_the_coring_and_an_exact_top_holds(kind):
    dates = calendar(DEPTHS, -60 + 20 * DEPTHS, np.where(DEPTHS, 10, 0))
    top = ages(fit(dates, Clam(type=kind), coring_year=2010), [-5, 0])
    assert top.min() == -60
    assert_allclose(top, -60, atol=2)
    vague = ages(fit(calendar([0, 9], [-60, 900]), coring_year=2010), [0])
    assert vague.mean() == pytest.approx(-60 + 10 * np.sqrt(2 / np.pi), abs=0.4)


def test_extrapolation_follows_the_curve_to_the_depths_given_and_then_goes_straight():
    dates = calendar(DEPTHS, 1000 + 10 * DEPTHS + 0.1 * DEPTHS**2, 1)
    chron = fit(dates, Clam(type="polynomial", degree=2), depths=[200])
    assert_allclose(medians(chron, [200, 220, -10]), [7000, 8000, 900], atol=1)


def test_the_recorded_settings_and_seed_repeat_a_fit():
    dates = calendar(DEPTHS, 1000 + 20 * DEPTHS)
    chron = fit(dates, Clam(type="Smooth spline", spar=0.4, outliers=["d2", 5]))
    settings = {name: value for name, value in chron.posterior.model.items() if name != "name"}
    assert_array_equal(ages(fit(dates, Clam(**settings)), DEPTHS), ages(chron, DEPTHS))


@pytest.mark.parametrize(
    ("settings", "section", "message"),
    [
        ({"type": 8}, {}, "'interpolation'"),
        ({"smooth": 0.4}, {}, "needs a type"),
        ({"type": 2, "smooth": 1.5}, {}, "a whole number"),
        ({"type": 4, "span": 0.5}, {}, "with type loess"),
        ({"hiatus": 5}, {}, "the Section"),
        ({"outliers": 17}, {}, "none of the dates"),
        ({"outliers": list(range(1, 16))}, {"slumps": [(145, 155)]}, "there are 0"),
        ({"type": 5, "span": 0.2}, {}, "a span that reaches"),
        ({"type": 4}, {"hiatuses": [125]}, "below 125, which is fitted on its own, has 3"),
        ({}, {"hiatuses": [150]}, "has 0"),
    ],
)
def test_refusals(settings, section, message):
    with pytest.raises(InputError, match=re.escape(message)):
        fit(calendar(DEPTHS, 1000 + 20 * DEPTHS), Clam(**settings), **section)


@pytest.mark.parametrize(
    ("name", "model"),
    [
        ("Example_type1", Clam(type=1)),
        ("Example_type2", Clam(type=2)),
        ("Example_type4", Clam(type=4)),
        ("Example_type4_spar0.4", Clam(type=4, smooth=0.4)),
        ("Example_type5", Clam(type=5, smooth=0.75)),
        ("MSB2K_type1", Clam(type=1)),
        ("MSB2K_type4", Clam(type=4, smooth=0.3)),
        ("MSB2K_type4_spar0.4", Clam(type=4, smooth=0.4)),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_clams_results_are_within_monte_carlo_error(shared, name, model):
    """Where clam keeps its reversed curves, ours are compared before they are screened."""
    theirs = pd.read_csv(shared / f"reference/clam/{name}.ages.csv").iloc[::9]
    [path] = (shared / "data/cores").glob(f"*/*/{name.split('_')[0]}.csv")
    dates = ad.read_dates(path)
    if model.type == "interpolation":
        # Just past the outer dates clam repeats their ages, where we continue the line.
        theirs = theirs[theirs["depth"].between(*dates.positions[[0, -1]])]
    depths = theirs["depth"].to_numpy(float)
    if name.startswith("MSB2K") or model.type == "loess":
        curves = model.curves(pose([dates], ad.Section(), depths))
        nodes = curves.draw(4000, np.random.default_rng(1)) + curves.dates.origin
        ours = np.array([np.interp(depths, curves.mesh.level, curve) for curve in nodes.T])
    else:
        ours = ages(fit(dates, model), depths)
    # clam's ages may pass the coring year, where ours stop.
    free = (ours == ours.min(axis=0)).sum(axis=0) < 5
    ours, theirs = ours[:, free], theirs[free]
    error = np.sqrt(1 / 900 + 1 / len(ours))
    assert (np.abs(ours.mean(axis=0) - theirs["mean"]) < 4 * error * ours.std(axis=0)).all()
    for column, level in [("lo95", 0.025), ("hi95", 0.975)]:
        limit = theirs[column].to_numpy()
        reach = 4 * error * np.sqrt(level * (1 - level))
        low, high = np.quantile(ours, [level - reach, level + reach], axis=0)
        assert ((low - 0.5 < limit) & (limit < high + 0.5)).all()
    assert len(theirs) >= 10
