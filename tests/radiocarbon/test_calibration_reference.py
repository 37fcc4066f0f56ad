"""Agreement with the R package rice."""

from datetime import datetime
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import agedepth as ad
from agedepth.radiocarbon import calibration

DATE = ["id", "curve", "delta_r"]


def reference(shared, prefix):
    folder = shared / "reference/calibration"
    points, ranges = (pd.read_csv(folder / f"{prefix}{name}.csv") for name in ("points", "ranges"))
    return points, ranges.merge(points[DATE].reset_index(names="date"))


def calibrated(points, **options):
    offsets = {"delta_r": points.delta_r, "delta_std": points.delta_r_sd}
    return ad.calibrate(points.c14_age, points.error, points.curve, **offsets, **options)


def share_within(result, date, ranges):
    """The probability that our distribution puts in the reference's ranges."""
    cells = result.distribution(date, step=0.01 if result.median[date] < 0 else 0.5)
    own = ranges[ranges.date == date]
    return sum(cells.loc[young:old].sum() for old, young in own[["from", "to"]].to_numpy())


def test_medians_with_default_settings(shared, monkeypatch):
    monkeypatch.setattr(calibration, "date", SimpleNamespace(today=lambda: datetime(2027, 1, 1)))
    points, _ = reference(shared, "")
    tolerance = 2 + np.where(points.c14_age > 20000, 0.2, 0.03) * points.error
    assert (abs(calibrated(points).median - points["median"]) <= tolerance).all()


def test_ranges(shared):
    points, ranges = reference(shared, "")
    result = calibrated(points, sampling_year=1949)  # The reference stops at 1950.
    ours = result.ranges()
    shares = np.array([share_within(result, date, ranges) for date in points.index])
    length = (ours.older - ours.younger).groupby(ours.date).sum()
    expected = (ranges["from"] - ranges["to"]).groupby(ranges.date).sum()
    assert (shares > 0.94).all()
    # Of a date beyond its curve only a tail is left, whose length turns on the errors' convention.
    whole = points.c14_age < [curve.c14_age.max() for curve in result.curves]
    np.testing.assert_allclose(length[whole], expected[whole], rtol=0.07)


# Two rows were not computed with the zone that they are labelled with (NH2 and SH1-2): of the
# five zones, only these reproduce them.
@pytest.mark.parametrize(("date", "zone"), list(enumerate(["NH1", "NH1", "NH1", "NH3"])))
def test_postbomb_dates_on_the_same_curves(shared, date, zone):
    points, ranges = reference(shared, "postbomb_")
    point = points.loc[date]
    bomb = shared / f"data/curves/postbomb_{zone}.14C"
    result = ad.calibrate(point.c14_age, point.error, postbomb=bomb)
    np.testing.assert_allclose(
        [*result.median, *result.mean], [point["median"], point["mean"]], atol=0.05
    )
    theirs = ranges[ranges.date == date].sort_values("to", ascending=False)
    ours = result.ranges()[["older", "younger"]]
    np.testing.assert_allclose(ours, theirs[["from", "to"]], atol=0.15)


def test_postbomb_dates_on_the_bundled_curves(shared):
    points, ranges = reference(shared, "postbomb_")
    result = calibrated(points)
    np.testing.assert_allclose(result.median, points["median"], atol=0.7)
    assert all(share_within(result, date, ranges) > 0.7 for date in points.index)


@pytest.mark.parametrize(("curve", "zone"), [("intcal20", "NH1"), ("shcal20", "SH3")])
def test_a_leaf_from_2018_is_not_put_in_1955(shared, curve, zone):
    age, _ = ad.read_curve(shared / f"data/curves/postbomb_{zone}.14C").at(-68.5)
    result = ad.calibrate(age, 20, curve, calendar="ce", sampling_year=2026)
    assert len(result.ranges().query("older < 2018.5 < younger and probability > 0.7")) == 1
