"""PSequence, its sister forms and Bchron against brute force, and what they all must honour."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import agedepth as ad
from agedepth.formats.oxcal import read_script
from agedepth.models.bchron.model import Bchron
from agedepth.models.oxcal.outlier_models import OutlierModel
from agedepth.models.oxcal.psequence import PSequence, Sequence
from agedepth.models.oxcal.sequences import DSequence, USequence, VSequence

DEPTHS = np.arange(8.0) * 10
AGES = 500 + 20 * DEPTHS + [0, 25, -30, 10, 40, -20, 0, 15]
MODELS = [PSequence(), Bchron(), Sequence(), USequence(), VSequence(rate=20, errors=10)]
every_model = pytest.mark.parametrize("model", MODELS, ids=lambda model: model.name)


def calendar(depth, age, error, options=None, **columns):
    table = pd.DataFrame({"depth": depth, "age": age, "error": error, **columns})
    return ad.read_dates(table, curve="calendar", **(options or {}))


def fit(dates, model, seed=1, **settings):
    chronology = ad.fit(dates, model, seed=seed, progress=False, **settings)
    assert chronology.converged
    return chronology


def ages(chronology, depths, **options):
    return chronology.ages(depths, **options).to_numpy().reshape(-1, len(depths))


def assert_alike(draws, brute, weights, tolerance=0.04):
    assert weights.sum() ** 2 / (weights**2).sum() > 2500
    for found, expected in zip(draws.T, brute.T, strict=True):
        probes = np.quantile(found, [0.025, 0.16, 0.5, 0.84, 0.975])
        shares = weights @ (expected[:, None] <= probes) / weights.sum()
        assert (
            abs(shares - [0.025, 0.16, 0.5, 0.84, 0.975]) < tolerance * np.r_[0.4, 1, 1, 1, 0.4]
        ).all()


def test_psequence_with_breaks_matches_its_prior_weighted_by_the_likelihood():
    rng, count = np.random.default_rng(0), 600_000
    depths, measured, error = [0, 10, 30, 45, 60], np.array([1000, 1100, 1450, 1750, 1900.0]), 90
    section = ad.Section(boundaries=[20], hiatuses=[ad.Hiatus(50, mean=100, sd=50)])
    model = PSequence(k0=0.3, log_k=(-1, 1), k_floor=False, outliers="none")
    chronology = fit(calendar(depths, measured, error), model, section=section)

    # Flat ends and a flat span, cut into three zones at uniform places.
    top, base = rng.normal(measured[[0, -1], None], error, (2, count))
    log_k, gap = np.log10(0.3) + rng.uniform(-1, 1, count), rng.gamma(4, 25, count)
    zones = rng.dirichlet(np.ones(3), count).T * (base - top - gap)
    k = 10**log_k
    upper = rng.beta(10 * k, 10 * k)
    parts = rng.gamma(np.outer([10, 15, 5], k))
    middle = parts.cumsum(axis=0)[:2] / parts.sum(axis=0)
    inner = top + np.vstack([upper * zones[0], zones[0] + middle * zones[1]])
    weights = stats.norm.pdf(inner, measured[1:4, None], error).prod(axis=0)
    weights *= ((base - top - gap).clip(0) / (base - top)) ** 2
    parameters = chronology.posterior.draws.parameters
    draws = [
        *ages(chronology, [*depths, 20]).T,
        *(parameters[n].draws.ravel() for n in ("log_k", "hiatus_1")),
    ]
    brute = [top, *inner, base, top + zones[0], log_k, gap]
    assert_alike(np.transpose(draws), np.transpose(brute), weights)


SHIFTS = {
    "general": lambda rng, n: rng.standard_t(5, (3, n)) * 10 ** rng.uniform(0, 4, n),
    "rscaled": lambda rng, n: rng.standard_t(5, (3, n)) * 10 ** rng.uniform(0, 4, n),
    "ssimple": lambda rng, n: rng.normal(0, 2 * 40, (3, n)),
    "rsimple": lambda rng, n: rng.normal(0, 100, (3, n)),
    "tsimple": lambda rng, n: rng.normal(0, 100, (3, n)),
    "charcoal": lambda rng, n: rng.exponential(1, (3, n)) * 10 ** rng.uniform(0, 3, n),
}


@pytest.mark.parametrize("name", SHIFTS)
def test_outlier_models_match_simulated_shifts(name):
    rng, count, prior = np.random.default_rng(1), 300_000, 1.0 if name == "charcoal" else 0.2
    measured = np.array([1170.0, 1370, 1410])
    dates = calendar([0, 20, 30, 40, 60], [1000, *measured, 1600], [0, 40, 40, 40, 0])
    chronology = fit(dates, PSequence(k=0.6, outliers=name, outlier_prior=prior))
    brute = 1000 + 600 * rng.dirichlet([12, 6, 6, 12], count).cumsum(axis=1)[:, :3]
    outlying = rng.random((3, count)) < prior
    shifted = brute.T + outlying * SHIFTS[name](rng, count)
    weights = stats.norm.pdf(shifted, measured[:, None], 40).prod(axis=0)
    assert_alike(ages(chronology, [20, 30, 40]), brute, weights)
    expected = np.full(3, np.nan) if prior == 1 else outlying @ weights / weights.sum()
    found = chronology.dates()["outlier_probability"][1:4].to_numpy()
    assert found == pytest.approx(expected, abs=0.02, nan_ok=True)


def test_each_date_can_have_its_own_outlier_model():
    wrong = AGES + 900 * np.isin(DEPTHS, [20, 50])
    models = [OutlierModel(dates=["date3"], type="r"), OutlierModel(dates=["date6"])]
    chronology = fit(calendar(DEPTHS, wrong, 30), PSequence(outliers=models))
    assert list(chronology.dates()["outlier_probability"].dropna().round()) == [1, 1]
    assert {"outlier_scale_1", "outlier_scale_2"} <= set(chronology.parameters().index)


def test_psequence_is_calibrated_on_its_own_simulations():
    rng, ranks = np.random.default_rng(2), []
    depths = np.array([0, 8, 20, 35, 50, 70.0])
    for seed in range(30):
        log_k = rng.uniform(-0.7, 1)
        truth = (
            3000
            + rng.uniform(1000, 3000)
            * np.r_[0, rng.dirichlet(10**log_k * np.diff(depths)).cumsum()]
        )
        dated = [0, 1, 2, 4, 5]
        dates = calendar(depths[dated], truth[dated] + rng.normal(0, 40, 5), 40)
        model = PSequence(k0=1, log_k=(-0.7, 1), outliers="none")
        with pytest.warns(ad.ConvergenceWarning):
            found = ad.fit(dates, model, seed=seed, sampling=ad.Sampling(draws=50), progress=False)
        drawn = found.posterior.draws.parameters["log_k"].draws
        ranks.append([*(ages(found, depths) < truth).mean(axis=0), (drawn < log_k).mean()])
    assert min(stats.kstest(column, "uniform").pvalue for column in np.transpose(ranks)) > 0.003
    assert np.std(ranks) == pytest.approx(12**-0.5, abs=0.035)


def test_bchron_matches_its_prior_weighted_by_the_likelihood():
    rng, count = np.random.default_rng(3), 1_500_000
    depths, measured, error = np.array([0, 30, 50, 100.0]), np.array([2e3, 3e3, 5.2e3, 7e3]), 500
    chronology = fit(calendar(depths, measured, error), Bchron(outlier_probs=0))
    changes, span = np.exp(rng.uniform([[-7], [0]], [[8], [4]], (2, count)))
    scale = span / (4 * (changes + 3))
    mu = 4 * changes * scale
    psi = mu**0.8 / (0.8 * changes)
    steps = rng.gamma(4 + 4 * rng.poisson(np.outer(np.diff(depths) / 100, changes))) * scale * 1000
    brute = measured[0] + error * rng.standard_t(100, count) + np.vstack([0 * mu, steps.cumsum(0)])
    weights = (1 + ((brute[1:] - measured[1:, None]) / error) ** 2 / 100).prod(axis=0) ** -50.5
    weights *= mu * psi * (np.minimum(mu, psi) > 1e-3) * (np.maximum(mu, psi) < 1e3)
    assert_alike(ages(chronology, depths), brute.T, weights)


def test_stiff_sequences_are_least_squares():
    dates = calendar(DEPTHS, AGES, 30)
    design = np.column_stack([np.ones(8), DEPTHS])
    steps = np.diff(np.eye(8), axis=0) / (10 * np.sqrt(10))
    linked = np.linalg.inv(np.eye(8) / 900 + steps.T @ steps)
    hat = design @ np.linalg.pinv(design)
    expected = [
        (USequence(outliers="none"), hat @ AGES, 30 * np.sqrt(np.diag(hat))),
        (
            DSequence(gaps=[200] * 7, outliers="none"),
            np.mean(AGES - 20 * DEPTHS) + 20 * DEPTHS,
            30 / 8**0.5,
        ),
        (
            VSequence(rate=20, errors=10, outliers="none"),
            20 * DEPTHS + linked @ (AGES - 20 * DEPTHS) / 900,
            np.sqrt(np.diag(linked)),
        ),
    ]
    for model, mean, sd in expected:
        draws = ages(fit(dates, model), DEPTHS)
        assert abs((draws.mean(axis=0) - mean) / sd).max() < 0.07
        assert draws.std(axis=0) == pytest.approx(sd, rel=0.05)
        assert (np.diff(draws, 2).std(axis=0).max() < 1e-6) == (model.name != "vsequence")


def test_sequence_uses_only_the_order():
    measured = np.array([1000, 990, 1080, 1060.0])
    brute = np.random.default_rng(4).normal(measured, 50, (400_000, 4))
    weights = (np.diff(brute) > 0).all(axis=1) / np.ptp(brute, axis=1) ** 2
    chronology = fit(calendar([0, 1, 50, 52], measured, 50), Sequence(outliers="none"))
    kept = np.ptp(brute, axis=1) > 15  # Shorter spans have too heavy weights for brute force.
    draws = ages(chronology, [0, 1, 50, 52])
    assert_alike(draws[np.ptp(draws, axis=1) > 15], brute[kept], weights[kept])


def test_agreement_indices_are_overlap_integrals():
    chronology = fit(calendar([0, 10], [1000, 1220], 30), DSequence(gaps=[100], outliers="none"))
    alone = stats.norm.pdf(0, 0, 30 * np.sqrt(2))
    each = stats.norm.pdf(60, 0, 30 * np.sqrt(1.5)) / alone
    joint = stats.norm.pdf(120, 0, 30 * np.sqrt(2)) * stats.norm.pdf(0, 0, 30) / alone**2
    assert chronology.dates()["agreement"].to_numpy() == pytest.approx(100 * each, rel=0.06)
    expected = {"A_overall": 100 * each ** np.sqrt(2), "A_model": 100 * joint ** np.sqrt(0.5)}
    assert chronology.results == pytest.approx(expected, rel=0.04)
    assert "agree poorly" in " ".join(chronology.notes)


@pytest.mark.parametrize("model", [PSequence(k=0.3), Bchron()], ids=lambda model: model.name)
def test_asking_for_more_depths_changes_no_range(model):
    dates, depths = calendar([0, 40, 100], [100, 700, 2400], [2, 20, 20]), np.linspace(0.7, 99, 60)
    plain = fit(dates, model).summary(depths)
    exact = fit(dates, model, depths=[*depths, 130]).summary(depths)
    widths = (plain["hi95"] - plain["lo95"]) / (exact["hi95"] - exact["lo95"])
    assert widths.mean() == pytest.approx(1, abs=0.03)
    assert abs((plain["median"] - exact["median"]) / exact["sd"]).max() < 0.12


@every_model
def test_a_gross_outlier_is_held(model):
    wrong = AGES + 30_000 * (DEPTHS == 30)
    table = fit(calendar(DEPTHS, wrong, 30), model).dates()
    assert list(table["doubtful"]) == list(DEPTHS == 30)
    assert table["modelled_median"].to_numpy() == pytest.approx(AGES, abs=70)


@every_model
def test_the_whole_section_is_honoured(model):
    heights, depths = 100 - DEPTHS, np.array([140, 103, 101, 68, 62, 55, 10.0])
    truth = 20 * (DEPTHS - 6 * (DEPTHS > 38)) + 3000 * (DEPTHS > 45) - 20
    section = ad.Section(
        hiatuses=[55, ad.Hiatus(102, max=10)], slumps=[(62, 68)], boundaries=[85], coring_year=2010
    )
    dates = calendar(heights, truth, [0, *[15] * 7], {"axis": "height"})
    chronology = fit(dates, model, section=section, depths=depths)
    draws = ages(chronology, depths)
    assert (np.diff(draws) >= 0).all() and draws.min() >= -60
    assert draws[:, 3] == pytest.approx(draws[:, 4])
    above, within = np.median(chronology.hiatuses(), axis=(0, 1))
    assert above < 10 and within == pytest.approx(
        3000, abs=500 if model.name == "sequence" else 150
    )
    assert np.median(draws[:, -1]) == pytest.approx(truth[-1] + 400, abs=200)
    assert chronology.dates()["modelled_median"].to_numpy() == pytest.approx(truth, abs=25)


@pytest.mark.parametrize("model", MODELS[:2], ids=lambda model: model.name)
def test_defaults_do_not_depend_on_the_units(model):
    wrong = AGES + 400 * (DEPTHS == 30)
    years = fit(calendar(DEPTHS, wrong, 30), model).summary(DEPTHS[1:] - 4)
    deep = calendar(DEPTHS / 100, 94 + wrong / 1e3, 0.03, {"age_unit": "Ma"})
    scaled = fit(deep, model).summary((DEPTHS[1:] - 4) / 100)
    assert abs(((scaled["median"] - 94) * 1e3 - years["median"]) / years["sd"]).max() < 0.15
    assert (1e3 * scaled["sd"] / years["sd"]).to_numpy() == pytest.approx(1, abs=0.12)


def test_a_top_known_to_a_year_on_a_core_of_50000():
    dates = calendar([0, 300, 700, 1000], [-60, 14_000, 33_000, 50_000], [1, 100, 400, 1500])
    top = fit(dates, PSequence()).summary([0]).iloc[0]
    assert (top["mean"], top["sd"]) == pytest.approx((-60, 1), abs=0.07)


def test_a_fit_is_repeatable_and_survives_saving(tmp_path):
    first, second = (fit(calendar(DEPTHS, AGES, 30), PSequence()) for _ in range(2))
    second.save(tmp_path / "core.nc")
    loaded = ad.load(tmp_path / "core.nc")
    with pytest.warns(ad.ExtrapolationWarning):
        assert np.array_equal(ages(first, [5, 90]), ages(loaded, [5, 90]))
    settings = dict(loaded.posterior.model)
    assert settings.pop("name") == "psequence"
    assert np.array_equal(
        ages(fit(first.posterior.problem.dates, PSequence(**settings)), [5]), ages(first, [5])
    )


@pytest.mark.parametrize(
    ("model", "wrong", "message"),
    [
        (PSequence(outliers="none"), 30_000, "date4 .* more than 12 errors"),
        (PSequence(top=5), 0, "must enclose the dates"),
        (PSequence(k0=1e-4), 0, "k times the dated thickness"),
        (PSequence(outliers=OutlierModel(dates=["x"])), 0, "no date's ID"),
        (DSequence(gaps=[1, 2]), 0, "8 dated depths need 7 gaps"),
    ],
)
def test_what_cannot_be_fitted_is_refused(model, wrong, message):
    with pytest.raises(ad.InputError, match=message):
        fit(calendar(DEPTHS, AGES + wrong * (DEPTHS == 30), 30), model)


@pytest.mark.parametrize("core", ["MSB2K", "Sluggan"])
def test_bchron_gives_bchrons_results_but_for_its_drift(shared, core):
    folder = shared / "reference" / "bchron"
    chronology = fit(ad.read_dates(folder / f"{core}.dates.csv"), Bchron())
    both = chronology.dates().merge(pd.read_csv(folder / f"{core}.outliers.csv"), on="id")
    assert abs(both["outlier_probability_x"] - both["outlier_probability_y"]).max() < 0.05
    peer = pd.read_csv(folder / f"{core}.ages.csv")
    draws = ages(chronology, peer["depth"])
    assert abs((np.median(draws, axis=0) - peer["median"]) / peer["sd"]).max() < 0.7
    if core == "MSB2K":
        # Bchron's ages are too young where dates lie close, as if it corrected its steps of 500
        # years for their younger limit alone. That tilts each date by the slope of log Phi at 0.
        drift = ages(chronology, chronology.dates()["depth"]).sum(axis=1)
        weights = np.exp(-2 * stats.norm.pdf(0) / 500 * (drift - drift.mean()))
    else:
        weights = np.ones(len(draws))
    low, median, high = np.quantile(
        draws, [0.025, 0.5, 0.975], axis=0, weights=weights, method="inverted_cdf"
    )
    assert abs((median - peer["median"]) / peer["sd"]).max() < 0.4
    assert abs((high - low) / (peer["hi95"] - peer["lo95"]) - 1).max() < 0.3


@pytest.mark.parametrize(
    ("run", "curve"),
    [("Baerenloch_b", "intcal20"), ("Guffert_t_outliers", "intcal20"), ("Guffert_low", "intcal13")],
)
def test_psequence_gives_oxcals_results(shared, run, curve):
    folder = shared / "data" / "oxcal" / "with_results"
    (sequence,) = read_script(folder / f"{run}.oxcal").sequences
    dated = [(e, getattr(e.likelihood, "mean", e.likelihood)) for e in sequence.events]
    rows = [(e.name, c14.age, c14.error, e.z, 0.05 * bool(e.outlier)) for e, c14 in dated if c14]
    table = pd.DataFrame(rows, columns=["id", "age", "error", "depth", "outlier_prior"])
    base, *inner, top = (event.z for event in sequence.events if event.is_boundary)
    chronology = fit(
        ad.read_dates(table, curve=curve, axis=sequence.axis),
        PSequence(k0=1, top=top, base=base),
        section=ad.Section(boundaries=inner),
    )
    peer = pd.read_csv(folder / f"{run}.summary.csv")
    both = chronology.dates("ce").merge(peer, left_on="id", right_on="name")
    assert (abs(both["modelled_median"] - both["median"]) < 0.25 * both["sigma"] + 5).all()
    outlying = 1 - both["probability"].fillna(100) / 100
    assert abs(both["outlier_probability"] - outlying).max() < 0.07
    assert abs(both["agreement_x"] - both["agreement_y"]).median() < 6
    k, ours = peer.query("op == 'P_Sequence'").iloc[0], chronology.parameters().loc["log_k"]
    assert ours["mean"] == pytest.approx(k["mean"], abs=0.25 * k["sigma"])
