"""Published scripts against OxCal 4.4's own results. `pytest -s` prints the figures."""

import numpy as np
import pandas as pd
import pytest

from agedepth.api.oxcal import fit_oxcal

# No script names its curve. These runs used the one before IntCal20.
ON_INTCAL13 = ("BAER_", "Guffert_low", "Beilstein")


@pytest.fixture(scope="module")
def runs(shared):
    return shared / "data" / "oxcal" / "with_results"


@pytest.fixture(scope="module")
def compared(runs):
    dates, ks = [], []
    for path in sorted(runs.glob("*.summary.csv")):
        name, theirs = path.name.removesuffix(".summary.csv"), pd.read_csv(path)
        result = fit_oxcal(
            runs / f"{name}.oxcal",
            curve="intcal13" if name.startswith(ON_INTCAL13) else None,
            coring_year=2020,
            check_limits=False,
            calendar="ce",
            seed=1,
            progress=False,
        )
        ours = result.dates.dropna(subset="modelled_median").assign(run=name)
        dates.append(ours.merge(theirs, left_on="id", right_on="name", suffixes=("", "_oxcal")))
        for sequence, chronology in result.chronologies.items():
            k = theirs.set_index("name").loc[sequence]
            log_k = chronology.parameters().loc["log_k", "mean"] - np.log10(chronology.model.k0)
            ks.append(abs(log_k - k["mean"]) / k["sigma"])
    return pd.concat(dates, ignore_index=True), np.array(ks)


def test_medians(compared):
    dates, _ = compared
    # OxCal's axis puts the middle of a year at .5.
    close = (dates["modelled_median"] + 0.5 - dates["median"]).abs() <= 0.25 * dates["sigma"] + 5
    print(close.sum(), "of", len(close), "medians; the others:")
    print(dates.loc[~close, ["run", "id", "modelled_median", "median", "sigma"]])
    assert len(close) == 114
    assert close.mean() >= 0.9


def test_k(compared):
    _, misfits = compared
    print("log k, in sds:", np.sort(misfits).round(2))
    assert (misfits < 0.25).mean() >= 0.9


def test_outlier_probabilities(compared):
    dates, _ = compared
    # OxCal lists the percentage for not being an outlier.
    gaps = (dates["outlier_probability"] - (1 - dates["probability"] / 100)).abs().dropna()
    print("outlier probability:", len(gaps), gaps.quantile([0.5, 0.9, 1]).round(3).to_dict())
    assert gaps.quantile(0.9) < 0.05


def test_agreement_indices(compared):
    dates, _ = compared
    gaps = (dates["agreement"] - dates["agreement_oxcal"]).abs()
    print("A:", gaps.quantile([0.5, 0.9, 1]).round(1).to_dict())
    assert gaps.median() < 5
    assert ((dates["agreement"] < 60) == (dates["agreement_oxcal"] < 60)).mean() > 0.95


def test_ranges_of_a_stalagmite_with_many_undated_levels(runs):
    theirs = pd.read_csv(runs / "RL4.ranges.csv", index_col=False)
    ours = fit_oxcal(runs / "RL4.oxcal", calendar="ce", seed=1, progress=False).dates
    both = ours.merge(theirs, left_on="id", right_on="name")
    gaps = both[["modelled_lo95", "modelled_hi95"]].to_numpy() - both[["from_95_4", "to_95_4"]]
    in_sds = gaps.abs().div((both["to_95_4"] - both["from_95_4"]) / 4, axis=0).to_numpy()
    print("RL4:", len(both), "dates; ends of ranges, in sds:", np.quantile(in_sds, [0.5, 1]))
    assert in_sds.max() < 0.5
