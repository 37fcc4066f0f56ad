"""Each kind of evidence, against quadrature or a known answer."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import agedepth as ad
from agedepth.posterior.problem import pose

pytestmark = pytest.mark.filterwarnings("ignore::agedepth.ConvergenceWarning")

AGES = np.linspace(0, 2000, 20_001)
LEVELS = [0.05, 0.25, 0.5, 0.75, 0.95]
QUICK = ad.Sampling(chains=2, draws=600, max_iterations=6000)
NORMAL = ad.Bacon(thick=5, acc_mean=10, normal=True)
SHAPES = {
    "uniform": ({"between": (900, 1200)}, abs(AGES - 1050) < 150),
    "asymmetric": (
        {"age": 1000, "minus": 30, "plus": 120},
        stats.norm.pdf((AGES - 1000) / np.where(AGES > 1000, 120, 30)),
    ),
    "tabulated": (
        {"ages": [1300, 800, 900, 1000, 1100], "density": [0, 0, 3, 0.2, 1]},
        np.interp(AGES, [800, 900, 1000, 1100, 1300], [0, 3, 0.2, 1, 0]),
    ),
}
LIMITS = {
    "older": ({"older_than": 1020, "error": 25}, stats.norm.cdf(AGES, 1020, 25)),
    "younger": ({"younger_than": 950}, AGES < 950),
}


def quantiles(density):
    return np.interp(LEVELS, np.cumsum(density) / np.sum(density), AGES)


def found(fit, depth):
    return np.quantile(fit.ages(depth), LEVELS)


def bed(depth, age, error=10.0, **more):
    return ad.Level(id=f"bed{depth}", depth=depth, age=age, error=error, **more)


@pytest.mark.parametrize("name", SHAPES | LIMITS)
def test_a_level_multiplies_the_other_dates_of_its_depth(name):
    form, likelihood = (SHAPES | LIMITS)[name]
    fit = ad.fit([bed(0, 1000, 100), ad.Level(depth=0, **form)], NORMAL, depths=[0, 10], seed=1)
    assert found(fit, 0) == pytest.approx(
        quantiles(likelihood * stats.norm.pdf(AGES, 1000, 100)), abs=9
    )


@pytest.mark.parametrize(
    "model", [ad.Auto(), ad.Bchron(), ad.PSequence(), ad.Clam()], ids=lambda model: model.name
)
def test_every_model_follows_a_levels_shape(model):
    """The same mean and sd, but a normal shape, would put the median 17 years older."""
    form, likelihood = SHAPES["asymmetric"]
    level = ad.Level(depth=50, outlier_prior=0, **form)
    ends = [bed(0, 0, 5, outlier_prior=0), bed(100, 2100, 5, outlier_prior=0)]
    low, _, middle, _, high = found(ad.fit([*ends, level], model, seed=1), 50)
    assert high - middle > 1.3 * (middle - low)
    assert middle == pytest.approx(quantiles(likelihood)[2], abs=30)


def test_a_limit_that_is_kept_changes_nothing_and_a_broken_one_moves_the_curve():
    beds = [bed(0, 1000), bed(50, 1500), bed(100, 2000)]
    fits = [
        ad.fit([*beds, *limit], depths=[0, 130], seed=1, sampling=QUICK)
        for limit in (
            [],
            [ad.Level(depth=130, younger_than=90_000)],
            [ad.Level(depth=130, older_than=2450, outlier_prior=0)],
        )
    ]
    free, kept, broken = (found(fit, 130) for fit in fits)
    assert kept[1:4] == pytest.approx(free[1:4], abs=35)
    assert free[2] < 2450 < broken[0]
    assert fits[1].dates()[["residual", "unmodelled_hi95"]].iloc[-1].tolist() == [0, 90_000]


@pytest.mark.parametrize("form", [{"older_than": 1420}, {"between": (1420, 1900)}])
def test_the_default_model_keeps_a_sure_bound_in_every_curve(form):
    level = ad.Level(depth=44, outlier_prior=0, **form)
    fit = ad.fit([bed(0, 1000), bed(100, 2000), level], seed=1, sampling=QUICK)
    assert fit.ages(44).min() > 1415


def test_a_few_curves_past_a_bound_give_it_no_residual():
    levels = [bed(0, 1000), ad.Level(depth=44, between=(1200, 1470), outlier_prior=0.2)]
    fit = ad.fit([*levels, bed(100, 2000)], seed=1, sampling=QUICK)
    assert (fit.ages(44) > 1480).any() and fit.dates()["residual"][1] == 0


def test_scatter_widens_a_tabulated_normal_like_a_normal_and_keeps_modes_apart():
    ages, factors = np.linspace(880, 1120, 49), np.array([[1], [1.5], [8]])
    one = ad.Level(depth=0, ages=AGES[::10], density=stats.norm.pdf(AGES[::10], 1000, 30)).shape
    expected = stats.norm.logpdf(ages, 1000, 30 * factors)
    assert one.log_widened(ages, factors) == pytest.approx(expected, abs=0.05)
    two = ad.Level(depth=0, ages=[700, 750, 800, 1200, 1250, 1300], density=[0, 1, 0] * 2).shape
    peak, trough = two.log_widened(np.array([750.0, 1000]), np.array(2.2))
    assert peak - trough > 3


@pytest.mark.parametrize("count", [2, 16])
def test_a_shared_offset_does_not_average_away(count):
    beds = [ad.Level(id=row, depth=0, age=1300, error=20) for row in range(count)]
    shell = ad.Reservoir("shell", dates=list(range(count)), mean=300, sd=100)
    ages = ad.fit([*beds, shell], NORMAL, depths=[0, 10], seed=1).ages(0)
    assert (ages.mean(), ages.std()) == pytest.approx((1000, np.hypot(100, 20 / count**0.5)), abs=6)


def test_a_radiocarbon_offset_matches_quadrature():
    table = {
        "id": ["leaf", "bulk"],
        "age": [2450, 2900],
        "error": 30,
        "depth": 0,
        "curve": "intcal20",
    }
    dates = ad.read_dates(pd.DataFrame(table))
    water = ad.Reservoir("water", dates="bulk", mean=300, sd=60)
    fit = ad.fit([dates, water], NORMAL, depths=[0, 10], seed=1)
    ages, offsets = np.arange(2000, 3100.0), np.arange(0, 700.0)
    mean, error = (part[:, None] for part in ad.get_curve("intcal20").at(ages))
    density = stats.norm.pdf(2450, mean, np.hypot(30, error)) * stats.norm.pdf(offsets, 300, 60)
    density *= stats.norm.pdf(2900 - offsets, mean, np.hypot(30, error))
    density /= density.sum()
    assert fit.ages(0).mean() == pytest.approx(ages @ density.sum(axis=1), abs=12)
    offset, row = offsets @ density.sum(axis=0), fit.parameters().loc["reservoir_water"]
    assert row["mean"] == pytest.approx(offset, abs=3)
    assert row["sd"] == pytest.approx(
        np.sqrt((offsets - offset) ** 2 @ density.sum(axis=0)), rel=0.06
    )


@pytest.mark.parametrize(
    ("how", "offsets"),
    [
        ({"changes": [50]}, [200, 200, 200, 500, 500, 500]),
        ({"by_zone": True}, [200, 200, 200, 500, 500, 500]),
        ({"drift": 150, "length": 60}, [200, 230, 300, 400, 470, 500]),
    ],
)
def test_an_offset_may_vary_with_depth(how, offsets):
    depths = np.arange(0, 101, 20)
    leaves = [bed(depth, 1000 + 20 * depth) for depth in depths]
    bulk = [
        ad.Level(id=f"bulk{depth}", depth=depth, age=1000 + 20 * depth + offset, error=10)
        for depth, offset in zip(depths, offsets, strict=True)
    ]
    water = ad.Reservoir("water", dates=[level.id for level in bulk], mean=300, sd=200, **how)
    fit = ad.fit(
        [*leaves, *bulk, water], section=ad.Section(boundaries=[50]), seed=1, sampling=QUICK
    )
    assert fit.dates()["reservoir_median"].dropna().tolist() == pytest.approx(offsets, abs=15)


@pytest.mark.parametrize(("last", "length"), [(100, 40), (900, 15)])
def test_a_drifting_offset_matches_gaussian_regression(last, length):
    depths, offsets = np.array([0, 20, 40, 60, 80, last]), np.array([150, 260, 300, 420, 390, 520])
    leaves = [bed(depth, 1000 + 20 * depth, 0) for depth in depths]
    bulk = [
        ad.Level(id=f"bulk{depth}", depth=depth, age=1000 + 20 * depth + offset, error=60)
        for depth, offset in zip(depths, offsets, strict=True)
    ]
    water = ad.Reservoir("w", dates=[b.id for b in bulk], mean=300, sd=80, drift=70, length=length)
    model = ad.Bacon(thick=20, acc_mean=20, normal=True)
    found = ad.fit([*leaves, *bulk, water], model, seed=1).parameters().filter(like="_w_", axis=0)
    prior = 80**2 + 70**2 * np.exp(-(((depths[:, None] - depths) / length) ** 2) / 2)
    gain = prior @ np.linalg.inv(prior + 60**2 * np.eye(6))
    assert found["mean"].tolist() == pytest.approx(300 + gain @ (offsets - 300), abs=4)
    assert found["sd"].tolist() == pytest.approx(np.diag(prior - gain @ prior) ** 0.5, rel=0.07)


def test_systematic_errors_cancel_within_a_group_and_not_between_groups():
    table = pd.DataFrame(
        {"id": list("abcd"), "depth": [0, 10, 90, 100], "age": [94, 94.4, 98, 98.4]}
    )
    dates = ad.read_dates(table.assign(error=0.01, curve="calendar"), age_unit="Ma")
    groups = [
        ad.Systematic("U-Pb", dates=["a", "b"], percent=0.03),
        ad.Systematic("Ar-Ar", dates=["c", "d"], percent=0.05),
    ]
    fit = ad.fit([dates, *groups], ad.Bacon(normal=True), seed=1)
    row = fit.summary([10]).iloc[0]
    assert (row["sd"], row["sd_internal"]) == pytest.approx(
        (np.hypot(0.01, 0.0283), 0.01), rel=0.07
    )
    assert fit.duration(0, 10).std() == pytest.approx(0.01 * 2**0.5, rel=0.07)
    assert fit.internal.duration(10, 90).std() == pytest.approx(0.01 * 2**0.5, rel=0.07)
    between = np.linalg.norm([0.01, 0.01, 0.0283, 0.049])
    assert fit.duration(10, 90).std() == pytest.approx(between, rel=0.07)


def test_a_floating_series_carries_one_date_along_it():
    steps = np.arange(11)
    series = pd.DataFrame({"depth": 5 * steps, "count": 100 * steps, "error": 3 * steps**0.5})
    fit = ad.fit([bed(0, 5000, 0), ad.read_counts(series)], ad.Bacon(thick=5, mem_mean=0.1), seed=1)
    assert (fit.ages(50).mean(), fit.ages(50).std()) == pytest.approx((6000, 3 * 10**0.5), abs=1.5)
    assert fit.converged and len(fit.tables["counts"]) == 10


def test_the_fit_informs_an_uncertain_depth():
    beds = [bed(depth, 1000 + 20 * depth, 2) for depth in (0, 20, 40, 48, 56, 80, 100)]
    tie = ad.Level(id="tie", depth=50, depth_error=2, age=1000 + 20 * 52, error=0)
    row = ad.fit([*beds, tie], seed=1, sampling=QUICK).dates().set_index("id").loc["tie"]
    assert row["depth_lo95"] > 50.5 and row["depth_median"] == pytest.approx(52, abs=0.3)
    assert row["modelled_median"] == pytest.approx(2040, abs=3)


def test_heights_give_the_mirror_image():
    def ages(sign):
        evidence = [
            bed(0, 1000),
            bed(sign * 60, 2200, depth_error=3),
            ad.Interval(top=sign * 10, base=sign * 30, duration=700, error=10),
        ]
        section = ad.Section(axis="depth" if sign > 0 else "height")
        return (
            ad.fit(evidence, NORMAL, section=section, seed=1, sampling=QUICK).ages(sign * 30).values
        )

    np.testing.assert_allclose(ages(-1), ages(1))


@pytest.mark.parametrize("model", [ad.Bchron(), ad.PSequence(), ad.Clam()], ids=lambda m: m.name)
@pytest.mark.parametrize(
    ("extra", "named"),
    [
        (ad.Level(depth=5, older_than=3), "limits"),
        (bed(5, 1100, depth_error=1), "uncertain depths"),
        (ad.Reservoir("x", dates="bed0", sd=5), "shared reservoir offsets"),
        (ad.Systematic("x", percent=1), "systematic errors"),
        (ad.Interval(top=1, base=2, duration=20, error=1), "counted intervals"),
    ],
)
def test_classic_models_refuse_by_name(model, extra, named):
    with pytest.raises(ad.InputError, match=f"cannot use .*{named}"):
        ad.fit([bed(0, 1000), bed(10, 1200), extra], model)


def test_leaving_out_refuses_dates_that_share_an_error(lake):
    shared = pose([lake, ad.Reservoir("all", mean=0, sd=50)], ad.Section(), None).dates
    with pytest.raises(ad.InputError, match="cannot score dates with shared reservoir"):
        ad.leave_one_out(shared, ad.Bacon(), sampling=QUICK)


@pytest.mark.parametrize(
    ("extra", "message"),
    [
        ([ad.Reservoir("x", dates="nobody", sd=5)], "no date with the ID nobody"),
        ([ad.Reservoir("x", sd=5)], "no date belongs"),
        ([ad.Reservoir("x", dates="bed0")], "needs a prior"),
        ([ad.Reservoir(name, dates="bed0", sd=5) for name in "xy"], "already in another group"),
        ([ad.Systematic("x", percent=1)] * 2, "has it twice"),
        ([ad.Interval(top=2, base=8, duration=9, error=1)], "crosses the hiatus"),
        ([ad.Interval(top=2, base=2, duration=9, error=1)], "no thickness"),
    ],
)
def test_faulty_evidence_is_refused(extra, message):
    with pytest.raises(ad.InputError, match=message):
        ad.fit([bed(0, 1000), bed(10, 1200), *extra], section=ad.Section(hiatuses=[5]))


def test_two_priors_for_one_offset_are_refused(lake):
    dates = replace(lake, table=lake.table.assign(delta_r=50.0))
    with pytest.raises(ad.InputError, match="another delta_r"):
        ad.fit([dates, ad.Reservoir("all", mean=300, sd=50)])


def test_limits_alone_and_mixed_forms_are_refused():
    with pytest.raises(ad.InputError, match="All the dates are limits"):
        ad.fit([ad.Level(depth=0, older_than=5), ad.Level(depth=9, younger_than=50)])
    with pytest.raises(ad.InputError, match="give one of"):
        ad.Level(depth=0, age=5, error=1, older_than=3)
