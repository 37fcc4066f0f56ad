"""What must not change a model's ages: the order of rows, the axes, and saving."""

from dataclasses import replace
from functools import cache

import numpy as np
import pandas as pd
import pytest

import agedepth as ad

from .simulated import Core, measure, winding

MODELS = {"auto": ad.Auto, "bacon": ad.Bacon, "bchron": ad.Bchron}
MODELS |= {"psequence": ad.PSequence, "clam": ad.Clam}
every_model = pytest.mark.parametrize("name", MODELS)
PROBES = np.linspace(1, 119, 12)


@cache
def random_core(seed):
    """Uneven depths with a replicate, both kinds of date, a hiatus and a slump."""
    rng = np.random.default_rng([seed, 7])
    depths = np.array([0, 15, 35, 35, 50, 72, 100, 120]) + np.r_[
        0, 1, 0, 0, 1, 1, 1, 0
    ] * rng.random(8)

    def truth(at):
        return winding(at - (np.clip(at, 80, 88) - 80)) + 900 * (at > 60)

    curves = ["calendar", *rng.choice(["calendar", "intcal20"], 6), "intcal20"]
    table = measure(rng, truth, depths, rng.integers(20, 50, 8).astype(float), curves)
    table["age"] = table["age"].round()
    return Core(table, truth, section={"hiatuses": [60], "slumps": [(80, 88)]})


@cache
def plain_fit(name, seed):
    return random_core(seed).fit(MODELS[name](), seed)


@every_model
def test_the_order_of_rows_changes_no_draw(name, seed):
    core = random_core(seed)
    shuffled = replace(core, table=core.table.sample(frac=1, random_state=seed))
    found = shuffled.fit(MODELS[name](), seed)
    assert np.array_equal(found.ages(PROBES), plain_fit(name, seed).ages(PROBES))


@every_model
def test_shifting_and_rescaling_the_depths_changes_no_range(name, seed):
    rng, core = np.random.default_rng([seed, 8]), random_core(seed)
    scale, shift = rng.choice([0.01, 10, -0.01, -3.7]), rng.uniform(-2000, 2000)

    def moved(depths):
        return scale * (np.asarray(depths) + shift)

    table = core.table.assign(depth=moved(core.table["depth"]))
    section = {key: moved(depths).tolist() for key, depths in core.section.items()}
    section["axis"] = "depth" if scale > 0 else "height"
    found = replace(core, table=table, section=section).fit(MODELS[name](), seed)
    ages = found.ages(moved(PROBES)).to_numpy().reshape(-1, len(PROBES))
    expected = plain_fit(name, seed).summary(PROBES)
    for column, share in {"lo95": 0.025, "median": 0.5, "hi95": 0.975}.items():
        # Four standard errors, for two samples that are each worth 1,000 draws.
        allowed = 4 * np.sqrt(2 * share * (1 - share) / 1000)
        assert (ages < expected[column].to_numpy()).mean(axis=0) == pytest.approx(
            share, abs=allowed
        )


@every_model
def test_a_change_of_calendar_changes_no_age(name, seed):
    core, calendar = random_core(seed), ["b2k", "ce"][seed % 2]
    ages = core.table["age"]
    converted = 1950 - ages if calendar == "ce" else ages + 50
    table = core.table.assign(age=converted.where(core.table["curve"] == "calendar", ages))
    found = replace(core, table=table, options={"calendar": calendar}).fit(MODELS[name](), seed)
    expected = plain_fit(name, seed).ages(PROBES).to_numpy()
    assert found.ages(PROBES).to_numpy() == pytest.approx(expected)
    assert found.ages(PROBES, calendar="ce").to_numpy() == pytest.approx(1950 - expected)
    assert found.ages(PROBES, calendar="b2k").to_numpy() == pytest.approx(expected + 50)


@every_model
def test_saving_and_loading_changes_nothing(name, seed, tmp_path):
    before = plain_fit(name, seed)
    before.save(tmp_path / "core.nc")
    after = ad.load(tmp_path / "core.nc")
    assert after.ages(PROBES, thickness=2).equals(before.ages(PROBES, thickness=2))
    assert after.hiatuses().equals(before.hiatuses())
    for table in ("summary", "dates", "parameters"):
        pd.testing.assert_frame_equal(getattr(after, table)(), getattr(before, table)())
    assert (after.model, after.section, repr(after)) == (before.model, before.section, repr(before))
