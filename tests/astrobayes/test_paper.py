"""The results of Trayler et al. (2024), from their own tables."""

from functools import cache

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import agedepth as ad

RAW = "cyclostratigraphic_record.csv"


@cache
def fit(folder, dates, record):
    cycles = ad.read_cycles(record, targets=folder / "target_frequency.csv")
    # Bridge Creek's cycles are too weak to pass the test, which the paper did not have.
    layers = ad.read_layers(folder / "layer_boundaries.csv")
    model = ad.AstroBayes(layers, check_signal=folder.name != "bridge_creek")
    dates = ad.read_dates(folder / f"{dates}radioisotopic_dates.csv")
    return ad.fit([dates, cycles], model, seed=1, progress=False)


def bridge_creek(shared, dates, raw=False):
    folder = shared / "data/astro/bridge_creek"
    record = folder / RAW if raw else shared / "reference/astrobayes/BCL.record.csv"
    return fit(folder, f"{dates}_", record)


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("TD1", f"data/astro/TD1/{RAW}"),
        ("CIP2", "reference/astrobayes/CIP2.record.csv"),
        ("CIP2", "data/astro/CIP2/cyclostrat_data.csv"),
    ],
)
def test_synthetic_sections_match_the_package(shared, name, record):
    chron = fit(shared / "data/astro" / name, "", shared / record)
    theirs = pd.read_csv(shared / f"reference/astrobayes/{name}.ages.csv")
    ours = chron.summary(theirs["depth"])
    assert ((ours["median"] - theirs["median"]).abs() < 0.3 * theirs["sd"]).all()
    assert (
        ((ours["hi95"] - ours["lo95"]) / (theirs["hi95"] - theirs["lo95"])).between(0.8, 1.2).all()
    )


@pytest.mark.parametrize(
    "record", ["reference/astrobayes/CIP2.record.csv", "data/astro/CIP2/cyclostrat_data.csv"]
)
def test_the_true_hiatus_is_in_range(shared, record):
    hiatus = fit(shared / "data/astro/CIP2", "", shared / record).parameters().loc["hiatus_1"]
    assert hiatus["lo68"] < 0.203 < hiatus["hi68"]


@pytest.mark.parametrize("raw", [False, True])
@pytest.mark.parametrize(
    ("dates", "age", "error"), [("meyers", 93.87, 0.15), ("updated", 93.98, 0.10)]
)
def test_the_cenomanian_turonian_boundary(shared, dates, age, error, raw):
    row = bridge_creek(shared, dates, raw).summary([7.315]).iloc[0]
    assert row["median"] == pytest.approx(age, abs=0.02)
    assert (row["hi95"] - row["lo95"]) / 2 == pytest.approx(error, abs=0.02)


@pytest.mark.parametrize(("dates", "published"), [("meyers", 0.097), ("updated", 0.069)])
def test_the_published_hiatus_is_ours_under_the_package_s_proposal(shared, dates, published):
    """A normal proposal cut at 0, with no Hastings ratio, weighs h by the share that is kept."""
    draws = bridge_creek(shared, dates).hiatuses().to_numpy().ravel()
    assert np.median(draws) == pytest.approx(published, abs=0.02)
    kept = stats.norm.cdf(draws / (2.4 * draws.std()))
    biased = np.quantile(draws, 0.5, weights=kept, method="inverted_cdf")
    assert biased == pytest.approx(published, abs=0.006)


def test_both_rates_of_the_top_layer_are_shown(shared):
    chron = bridge_creek(shared, "meyers")
    fast = chron.posterior.draws.parameters["rate_1"].draws > 10
    assert ((fast.mean(axis=1) > 0.1) & (fast.mean(axis=1) < 0.2)).all()
    assert any("Layer 1" in note and "6.0" in note and "13." in note for note in chron.notes)
