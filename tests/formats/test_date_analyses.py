"""modifiedBChron's uniform dates and summed analyses, from its table to every kind of model."""

import numpy as np
import pandas as pd
import pytest
from scipy import stats

import agedepth as ad
from agedepth.models.bchron.model import Bchron
from agedepth.models.oxcal.psequence import PSequence

ROWS = [
    ("top", 90.0, 0.2, 30, 0, "U"),
    ("bed", 93.0, 0.05, 15, 0, "G"),
    ("bed", 93.4, 0.1, 15, 0, "G"),
    ("bed", 93.05, 0.1, 15, 0, "U"),
    ("base", 97.0, 0.1, 0, 0, "G"),
]


def read(rows, **options):
    columns = ["ids", "age", "ageSds", "position", "thickness", "distType"]
    return ad.read_dates(pd.DataFrame(rows, columns=columns), **options)


def bed_below(age):
    normal = stats.norm.cdf(age, 93, 0.05) + stats.norm.cdf(age, 93.4, 0.1)
    return (normal + stats.uniform.cdf(age, 92.95, 0.2)) / 3


@pytest.mark.parametrize(
    "model",
    [Bchron(outlier_probs=0), PSequence(k=0.1), ad.Bacon(normal=True)],
    ids=lambda m: m.name,
)
def test_a_loose_prior_returns_the_dates_own_shapes(model, tmp_path):
    ad.fit(read(ROWS), model, seed=1, progress=False).save(tmp_path / "fit.nc")
    chronology = ad.load(tmp_path / "fit.nc")
    top, bed = chronology.ages([30, 15]).to_numpy().reshape(-1, 2).T
    assert stats.kstest(top, "uniform", (89.8, 0.4)).statistic < 0.07
    assert np.mean((bed > 93.16) & (bed < 93.24)) < 0.06
    assert 0.2 < np.mean(bed > 93.2) < 0.6
    table = chronology.dates()
    assert list(table["id"]) == ["top", "bed", "base"]
    assert bed_below(table["unmodelled_median"][1]) == pytest.approx(0.5, abs=0.003)
    assert table["unmodelled_hi95"][0] == pytest.approx(90.19, abs=0.002)


def test_the_order_of_rows_does_not_matter():
    pd.testing.assert_frame_equal(read(ROWS).table, read(ROWS[::-1]).table)


@pytest.mark.parametrize(
    ("row", "options", "message"),
    [
        (("bed", 93.1, 0.1, 14, 0, "G"), {}, "one bed but differ in depth"),
        (("bed", 930.0, 0.1, 15, 0, "G"), {}, "inherited"),
        (("new", 95.0, 0.0, 8, 0, "U"), {}, "error above 0"),
        (("new", 95.0, 0.1, 8, 0, "T"), {}, "G for Gaussian or U for uniform"),
        (("new", 95.0, 0.1, 8, 0, "G"), {"sigma": 2}, "half width"),
    ],
)
def test_faulty_analyses_are_refused(row, options, message):
    with pytest.raises(ad.InputError, match=message):
        read([*ROWS, row], axis="height", **options)
