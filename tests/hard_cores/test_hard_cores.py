"""Every hard core through every model. AGEDEPTH_SEEDS=5 runs five seeds of dates and draws."""

import os
import re

import numpy as np
import pytest

import agedepth as ad

from .cases import CASES

BAYESIAN = [ad.Auto(), ad.Bacon(), ad.Bchron(), ad.PSequence()]
OTHERS = [ad.Clam(type="monotone"), ad.Sequence(), ad.USequence()]
CLAM_NEEDS_MORE = "needs dates at|Clam fits 2 to"


def fitted(core, model, seed, may_say=None):
    """The fit, or None after a refusal that is allowed."""
    allowed = "|".join(filter(None, [core.refusal, may_say]))
    try:
        return core.fit(model, seed)
    except ad.InputError as error:
        if not (allowed and re.search(allowed, str(error))):
            raise
        return None


def draws_of(chronology, core):
    """Ages at and between the dates, from the top down, which must be finite and in order."""
    dated = chronology.posterior.problem.dates.table["depth"].unique()
    at = np.interp(np.arange(2 * len(dated) - 1) / 2, np.arange(len(dated)), dated)
    ages = chronology.ages(at).to_numpy().reshape(-1, len(at))
    whole = chronology.posterior.draws.ensemble.age
    assert np.isfinite(whole).all() and (np.diff(whole) >= 0).all()
    assert np.isfinite(ages).all() and (np.diff(ages) >= 0).all()
    assert chronology.converged
    return ages, core.truth(at)


def assert_follows_sound_dates(chronology, core):
    table = chronology.dates()
    sound = table[~table["id"].isin(core.wrong)]
    assert not sound["doubtful"].any()
    width = sound["unmodelled_hi95"] - sound["unmodelled_lo95"]
    miss = abs(sound["modelled_median"] - core.truth(sound["depth"].to_numpy()))
    assert (miss <= width + 1e-4 * np.ptp(sound["modelled_median"])).all()
    return table


@pytest.mark.parametrize("model", BAYESIAN, ids=lambda model: model.name)
@pytest.mark.parametrize("name", CASES)
def test_a_bayesian_model_gives_the_true_ages(name, model, seed):
    core = CASES[name](np.random.default_rng(seed))
    if chronology := fitted(core, model, seed):
        ages, truth = draws_of(chronology, core)
        below = (ages < truth).mean(axis=0)
        tail = np.minimum(below, 1 - below)
        assert tail.min() > 0.001 and (tail > 0.025).mean() >= 2 / 3
        table = assert_follows_sound_dates(chronology, core)
        assert table["doubtful"][table["id"].isin(core.wrong)].all()


@pytest.mark.skipif("AGEDEPTH_SEEDS" not in os.environ, reason="set AGEDEPTH_SEEDS to run it")
@pytest.mark.parametrize("model", OTHERS, ids=lambda model: model.name)
@pytest.mark.parametrize("name", CASES)
def test_models_that_assume_less_or_more_still_give_curves_in_order(name, model, seed):
    core = CASES[name](np.random.default_rng(seed))
    if chronology := fitted(core, model, seed, f"{CLAM_NEEDS_MORE}|too stiff|less stiff"):
        draws_of(chronology, core)


@pytest.mark.parametrize("name", CASES)
def test_clam_gives_curves_in_order_or_says_what_it_needs(name, seed):
    core = CASES[name](np.random.default_rng(seed))
    if chronology := fitted(core, ad.Clam(), seed, CLAM_NEEDS_MORE):
        draws_of(chronology, core)
        assert_follows_sound_dates(chronology, core)
