"""Calibrated dates in words."""

from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agedepth.units import Calendar, Floats, age_label, in_calendar

OPEN = "..."
OLDER_NOTE = "It may be older than the curve's end: read the ranges and median as minimum ages."
YOUNGER_NOTE = "It may be younger than the years that the curve has data for."


def year_text(cal_bp: float, calendar: Calendar) -> str:
    """An age without its unit, but with BCE or CE: to a year, or a tenth of one after 1950."""
    value = float(in_calendar(cal_bp, calendar))
    number = f"{value:z.1f}" if cal_bp < 0 else f"{value:z.0f}"
    if calendar != "ce":
        return number
    return f"{number} CE" if round(value) > 0 else f"{1 - round(value)} BCE"


def unit_suffix(calendar: Calendar) -> str:
    """What follows `year_text` to complete it."""
    return "" if calendar == "ce" else f" {age_label(calendar)}"


def range_text(span: Any, calendar: Calendar) -> str:
    """A row of the table of ranges, in cal BP, as "2698 to 2636 cal BP (32.9%)"."""
    older = OPEN * span.open_older + year_text(span.older, calendar)
    younger = year_text(span.younger, calendar) + OPEN * span.open_younger
    share = f"{span.probability:.1%}" if span.probability >= 0.0005 else "<0.1%"
    return f"{older} to {younger}{unit_suffix(calendar)} ({share})"


def ranges_text(ranges: pd.DataFrame, calendar: Calendar, between: str = "; ") -> list[str]:
    """All the ranges of each date, as one text a date."""
    texts: dict[int, list[str]] = {}
    for span in ranges.itertuples():
        texts.setdefault(span.date, []).append(range_text(span, calendar))
    return [between.join(spans) for spans in texts.values()]


def describe(
    table: pd.DataFrame, ranges: pd.DataFrame, calendar: Calendar, probability: float
) -> list[str]:
    """A block of lines for each date in `table`, which is in `calendar`; `ranges` is in cal BP."""
    listed = ranges_text(ranges[ranges["date"] < len(table)], calendar, "\n    ")
    blocks = []
    for row, spans in zip(table.itertuples(), listed, strict=True):
        offset = f", offset {row.delta_r:g} ± {row.delta_std:g}"
        median, mean = (
            year_text(age, calendar) for age in cal_bp_of([row.median, row.mean], calendar)
        )
        unit = unit_suffix(calendar)
        lines = [
            f"{row.id}: {row.c14_age:z.0f} ± {row.error:.0f} 14C BP, {row.curve}"
            + offset * bool(row.delta_r or row.delta_std),
            f"  median {median}{unit}, mean {mean}{unit}",
            f"  {100 * probability:g}% ranges:",
            f"    {spans}",
            *[f"  {OLDER_NOTE}"] * row.open_older,
            *[f"  {YOUNGER_NOTE}"] * row.open_younger,
        ]
        blocks.append("\n".join(lines))
    return blocks


def cal_bp_of(ages: ArrayLike, calendar: Calendar) -> Floats:
    """Ages on any calendar, back in cal BP."""
    since_1950 = np.asarray(ages, dtype=float) - in_calendar(0, calendar)
    return -since_1950 if calendar == "ce" else since_1950
