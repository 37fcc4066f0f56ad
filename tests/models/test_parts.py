"""Cores that PSequence and Bchron cut into parts."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import agedepth as ad
from agedepth.models.common.overruled import overruled_runs
from agedepth.models.exact.levels import find_levels
from agedepth.models.exact.parts import dense_cuts
from agedepth.posterior.problem import pose

DEPTHS = np.r_[0:12, 100, 200, 300.0]
AGES = np.r_[100 + 5 * DEPTHS[:12], 900, 4000, 5000]
ERRORS = np.r_[[1.0] * 12, 30, 30, 30]
both = pytest.mark.parametrize("model", [ad.PSequence, ad.Bchron])


def fit(dates, model, **settings):
    return ad.fit(dates, model, seed=1, progress=False, **settings)


def problem_of(dates):
    return pose([dates], ad.Section(), None)


def test_only_close_dates_that_can_be_told_apart_are_set_apart(calendar_dates):
    def cuts(*columns):
        return dense_cuts(find_levels(problem_of(calendar_dates(*columns))))

    assert cuts(DEPTHS, AGES, ERRORS) == cuts(DEPTHS / 100, AGES, ERRORS) == [0, 11]
    assert cuts(DEPTHS, AGES, 30) == []
    assert set(cuts([*DEPTHS[:13], 2000, 4000], AGES, ERRORS)) == {0, 11, 12}
    assert cuts(np.arange(15.0), AGES, ERRORS) == []


def test_true_outliers_make_no_run(calendar_dates):
    problem = problem_of(calendar_dates(np.arange(7), [0, 9000, 9500, 300, 400, 2000, 3000], 20))
    (run,) = overruled_runs(problem, np.array([0, 1, 1, 0, 0, 1, 1.0]))
    assert list(run) == [5, 6]


@both
def test_below_a_dense_top_the_ages_are_those_of_the_sparse_dates_alone(calendar_dates, model):
    whole = fit(calendar_dates(DEPTHS, AGES, ERRORS), model())
    assert any("split at 11," in note for note in whole.notes)
    assert whole.model.split
    assert whole.tables["parts"].to_numpy().tolist() == [[0, 11], [11, 300]]
    alone = fit(calendar_dates(DEPTHS[11:], AGES[11:], [0, *ERRORS[12:]]), model())
    found, expected = (
        each.ages([50, 150, 250]).to_numpy().reshape(-1, 3) for each in (whole, alone)
    )
    assert stats.ks_2samp(found, expected).statistic.max() < 0.05


@both
def test_parts_honour_the_section_and_replicates(calendar_dates, model):
    depths = np.r_[DEPTHS, 11]
    ages = np.r_[AGES, AGES[11]] + 40 * (depths > 5) + 700 * (depths > 11)
    section = ad.Section(hiatuses=[5.5, 11], boundaries=[150], slumps=[(40, 60)])
    chronology = fit(calendar_dates(depths, ages, [*ERRORS, 1]), model(), section=section)
    table = chronology.dates()
    assert chronology.converged and not table["doubtful"].any()
    assert (abs(table["modelled_median"] - table["age"]) < table["error"] + 2).all()


def test_an_overruled_base_gets_its_own_part_unless_k_is_given(calendar_dates):
    depths = np.arange(10.0)
    dates = calendar_dates(depths, 100 * depths + 900 * (depths - 6).clip(0), 10)
    assert set(fit(dates, ad.PSequence()).parameters().index) >= {"log_k", "log_k_2"}
    assert ad.PSequence(k0=1).resolve(problem_of(dates)).split is False
    with pytest.raises(ad.InputError, match="cannot go with 'split'"):
        ad.PSequence(k=1, split=True)


def test_bchron_judges_a_thick_sample_where_it_lies():
    table = {"depth": DEPTHS[:6], "age": AGES[:6], "error": 0, "thickness": 1, "curve": "calendar"}
    assert not fit(ad.read_dates(pd.DataFrame(table)), ad.Bchron()).dates()["doubtful"].any()
