import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy import stats

import agedepth as ad
from agedepth.posterior.problem import pose
from agedepth.validation import importance, refits
from agedepth.validation.leave_one_out import EXACT, leave_one_out

DEPTHS = np.arange(0, 100, 10.0)
AGES = 1000 + 12 * DEPTHS + [0, 40, -50, 20, 60, -30, 10, -60, 30, 0]


def run(dates, model, **options):
    return leave_one_out(dates, model, seed=1, progress=False, **options)


def test_a_straight_line_has_the_score_and_influence_of_least_squares(calendar_dates):
    found = run(calendar_dates(DEPTHS, AGES, 50), ad.Clam(type="polynomial", wghts="equal"))
    design = np.column_stack([np.ones(10), DEPTHS])
    sd = 50 * np.sqrt(np.diag(design @ np.linalg.pinv(design)))
    for row in range(10):
        weights = design @ np.linalg.pinv(np.delete(design, row, axis=0))
        line = weights @ np.delete(AGES, row)
        spread = 50 * np.linalg.norm(weights[row])
        ages = stats.norm(line[row], spread).ppf((np.arange(2000) + 0.5) / 2000)
        density = 0.95 * stats.norm.pdf(AGES[row], ages, 50)
        density += 0.05 * stats.t.pdf(AGES[row], 3, ages, 250)
        assert found["log_score"][row] == pytest.approx(np.log(density.mean()), abs=0.06)
        shift = np.abs(line - design @ np.linalg.pinv(design) @ AGES) / sd
        assert found["influence"][row] == pytest.approx(shift.max(), abs=0.15)


@pytest.mark.parametrize("model", [ad.Auto(), ad.Bacon(), ad.Bacon(thick=10, normal=True)])
def test_importance_sampling_agrees_with_refits(calendar_dates, model, monkeypatch):
    monkeypatch.setattr(refits, "REFIT_DRAWS", 1000)  # A short refit is too noisy a reference.
    ages = AGES + 250 * (DEPTHS == 50) * (not getattr(model, "normal", False))
    dates = calendar_dates(DEPTHS, ages, 60)
    chronology = ad.fit(dates, model, seed=1, progress=False)
    posterior = chronology.posterior
    tried = list(importance.reweight(chronology, model, DEPTHS))
    assert {one.row for one in tried} <= set(range(1, 9))
    trusted = [one for one in tried if one.prediction]
    assert len(trusted) >= 4
    sd = refits.pooled_ages(posterior, DEPTHS).std(axis=0)
    for row, _, quick in trusted[1:5]:
        task = refits.Refit("", model, posterior.problem, (row,), DEPTHS, 2, ad.Sampling())
        slow = refits.carry_out(task)
        assert_allclose(quick.log_score, slow.log_score, atol=0.15)
        assert_allclose(quick.mean / sd, slow.mean / sd, atol=0.25)


def test_autos_weights_use_the_likelihood_of_its_sampler(calendar_dates, monkeypatch):
    from agedepth.models.auto.findings import Findings

    held = []
    original = Findings.outlier_probability
    monkeypatch.setattr(Findings, "outlier_probability", lambda f: held.append(f) or original(f))
    depths = np.array([0, 10, 11, 12, 13, 30, 45, 55, 56, 57, 70, 90.0])
    dates = calendar_dates(depths, 1000 + 12 * depths + 900 * (depths > 50), 60)
    section = ad.Section(hiatuses=[50], slumps=[(20, 22)])
    with pytest.warns(ad.ConvergenceWarning):
        fit = ad.fit(dates, section=section, seed=1, sampling=ad.Sampling(draws=50), progress=False)
    (found,) = held
    ages = found.setup.target.dated.ages(found.states.ages).T
    expected = found.setup.errors.log_density(ages, *found.regimes)
    assert_allclose(importance._auto(fit.posterior), expected, atol=1e-4)


def test_a_date_that_alone_fixes_the_curve_is_refitted(calendar_dates):
    errors = np.where(DEPTHS == 40, 2.0, 80.0)
    dates = calendar_dates(DEPTHS[1:8], AGES[1:8], errors[1:8])
    found = run(dates, ad.Bacon(thick=10, acc_mean=12, normal=True)).set_index("depth")
    assert found["method"][[10, 40, 70]].eq("refit").all()
    assert found["pareto_k"][40] > 0.5
    assert "importance" in set(found["method"])


def test_a_lucky_estimate_of_k_does_not_spare_that_date_its_refit(calendar_dates, monkeypatch):
    from arviz_stats.base import array_stats

    smooth = array_stats.psislw
    monkeypatch.setattr(array_stats, "psislw", lambda *a, **kw: (smooth(*a, **kw)[0], 0.55))
    dates = calendar_dates(DEPTHS[1:8], AGES[1:8], np.where(DEPTHS == 40, 2.0, 80.0)[1:8])
    model = ad.Bacon(thick=10, acc_mean=12, normal=True)
    tried = importance.reweight(ad.fit(dates, model, seed=1, progress=False), model, DEPTHS[1:8])
    trusted = {one.row for one in tried if one.prediction}
    assert 3 not in trusted and 2 in trusted


def test_the_common_density_is_normalised_and_ignores_the_dates_own_priors():
    measured = np.linspace(-20_000, 30_000, 2001)
    table = pd.DataFrame({"id": "", "depth": np.arange(2001), "age": measured, "error": 40.0})
    table = table.assign(curve="intcal20", outlier_prior=np.resize([0.0, 0.9], 2001))
    dates = ad.Dates(table, {"intcal20": ad.get_curve("intcal20")})
    problem = refits.Problem((dates,), ad.Section(coring_year=2000))
    density = np.exp(refits.log_densities(problem, list(range(2001)), np.full((2001, 1), 5000.0)))
    assert density.sum() * 25 == pytest.approx(1, abs=1e-4)


def test_clams_outliers_stay_the_same_dates(calendar_dates):
    dates = calendar_dates(DEPTHS, AGES + 3000 * (DEPTHS == 50), 50)
    model = ad.Clam(type="polynomial", outliers=[6])
    found = run(dates, model)
    assert found["log_score"].drop(5).min() > -7
    assert found["influence"][5] < 0.15
    problem = pose([dates], ad.Section(), None)
    assert refits._renumbered(model, problem, [0, 9]).outliers == (5,)


def test_a_date_on_the_curve_has_little_influence_on_bacon(calendar_dates):
    depths = np.linspace(0, 300, 16)
    errors = np.where(np.arange(16) == 7, 500.0, 10.0)
    problem = pose([calendar_dates(depths, 20 * depths, errors)], ad.Section(), None)
    at = np.arange(301.0)
    ages = refits.pooled_ages(ad.fit(problem.dates, ad.Bacon(), seed=1).posterior, at)
    found = refits.carry_out(refits.Refit("", ad.Bacon(), problem, (7,), at, 1, ad.Sampling()))
    assert_allclose((found.mean - ages.mean(axis=0)) / ages.std(axis=0), 0, atol=0.25)


def test_exact_dates_stay_in_and_folds_take_every_nth_of_the_rest(calendar_dates):
    dates = calendar_dates(DEPTHS, AGES, 50.0 * (DEPTHS > 0))
    model = ad.Clam(type="polynomial", wghts="equal")
    found = run(dates, model, folds=3)
    assert found["note"][0] == EXACT
    assert found["log_score"].isna().tolist() == [True] + [False] * 9
    assert found["influence"].isna().all()
    problem = pose([dates], ad.Section(), None)
    alone = refits.carry_out(refits.Refit("", model, problem, (2, 5, 8), DEPTHS, 1, ad.Sampling()))
    assert_allclose(found["log_score"][[2, 5, 8]], alone.log_score)


def test_what_cannot_be_scored_is_refused(calendar_dates):
    with pytest.raises(ad.InputError, match="3 or more depths"):
        run(calendar_dates([0, 10], [0, 100]), "clam")
    with pytest.raises(ad.InputError, match="read_dates"):
        run("core.csv", "clam")
    with pytest.raises(ad.InputError, match="folds"):
        run(calendar_dates(DEPTHS, AGES), "clam", folds=1)
    with pytest.raises(ad.InputError, match="--folds"):
        run(calendar_dates(np.arange(2600), 10.0 * np.arange(2600)), "clam")
