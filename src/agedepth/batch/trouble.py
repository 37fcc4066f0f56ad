"""What should make a user look at a core, and a score to sort the cores by."""

import numpy as np
import pandas as pd

from agedepth.batch.records import Record
from agedepth.posterior.result import Posterior

_NOTABLE = 0.5  # points from which a concern is named
_ERRORS_IN_RANGE = 3.92
_FURTHEST = 10.0  # errors, so that one wild date does not decide the order
_STATUS_ORDER = {"failed": 0, "unconverged": 1, "ok": 2}


def assess(
    posterior: Posterior, ages: pd.DataFrame, dates: pd.DataFrame, outline: pd.DataFrame
) -> Record:
    """The columns of status.csv that describe a fit.

    Args:
        posterior: The fit.
        ages: Its rows of ages.csv.
        dates: Its table of dates.
        outline: Its summary over all the modelled depths.
    """
    problem = posterior.problem
    first, last = problem.informed
    listed = problem.section.downward(ages["depth"])
    above, below = max(first - listed.min(), 0.0), max(listed.max() - last, 0.0)
    medians = dates["modelled_median"].to_numpy()
    gaps, durations = np.diff(problem.date_depths), np.abs(np.diff(medians))
    doubtful = dates["doubtful"].to_numpy()
    downward = problem.section.downward(outline["depth"])
    dated = (downward >= first) & (downward <= last)
    widths = (outline["hi95"] - outline["lo95"]).to_numpy()
    width = float(widths[dated].mean() if dated.any() else widths.mean())
    found = {
        "outliers": int(doubtful.sum()),
        "outlier_ids": "; ".join(dates["id"][doubtful]),
        "longest_gap": float(gaps.max(initial=0)),
        "longest_gap_duration": float(durations.max(initial=0)),
        "extrapolated_above": float(above),
        "extrapolated_below": float(below),
        "top": float(ages["depth"].iloc[listed.argmin()]),
        "base": float(ages["depth"].iloc[listed.argmax()]),
        "top_age": float(ages["median"].iloc[listed.argmin()]),
        "base_age": float(ages["median"].iloc[listed.argmax()]),
        "width95": width,
    }

    misfit = _misfit(dates)
    undated = _share(gaps.max(initial=0), last - first)
    beyond = _share(above + below, above + below + last - first)
    vague = _share(width, np.ptp(medians))
    suspected = posterior.draws.tables.get("gaps")
    hiatus = 0.0 if suspected is None else float(suspected["probability"].max())
    points = {
        f"{doubtful.sum()} of {len(dates)} dates fit poorly": 6 * doubtful.mean(),
        f"dates lie {misfit:.1f} errors from the curve": max(misfit - 1, 0) / 3,
        f"a hiatus is likely ({hiatus:.0%})": hiatus,
        f"the longest gap is {undated:.0%} of the dated depths": undated**2,
        f"{beyond:.0%} of the depths are extrapolated": 3 * beyond,
        f"the 95% range is {'over ' * (vague == 1)}{vague:.0%} of the time spanned": 2 * vague,
    }
    named = sorted((text for text in points if points[text] >= _NOTABLE), key=points.__getitem__)
    return found | {"trouble": round(sum(points.values()), 2), "concerns": "; ".join(named[::-1])}


def _misfit(dates: pd.DataFrame) -> float:
    """The root mean square distance from the dates to the median curve, in their own errors.

    The column `residual` would not do: it is a mean over draws, which a few stray ones can sway.
    """
    errors = (dates["unmodelled_hi95"] - dates["unmodelled_lo95"]) / _ERRORS_IN_RANGE
    apart = (dates["unmodelled_median"] - dates["modelled_median"]).abs() / errors
    return float(np.sqrt((apart.where(errors > 0, 0).clip(upper=_FURTHEST) ** 2).mean()))


def _share(part: float, whole: float) -> float:
    return 1.0 if part >= whole else float(part / whole)


def urgency(record: Record) -> tuple[int, float, str]:
    """Sorts the cores with the worst first."""
    return _STATUS_ORDER[record["status"]], -record.get("trouble", 0.0), record["core"]
