"""The years after 1950: post-bomb zones, and projections for the years that no data cover."""

from collections.abc import Sequence

import numpy as np

from agedepth.errors import InputError
from agedepth.radiocarbon.curve import Curve, citation_of, curve_from_table, table_of
from agedepth.units import Floats

LAST_PROJECTED = -150.0  # 2100 CE: fixed, so that a curve does not depend on the clock.
STEADY_DECLINE_FROM = -30.0
TREND_YEARS = 10.0
TREND_FADES_IN = 60.0
PROJECTION_ERROR, PROJECTION_ERROR_PER_YEAR = 25.0, 5.0

# Bomb carbon reached surface waters in the late 1950s and raised their F14C to anywhere from 0.95
# to 1.15, depending on the place. These rows (cal BP, 14C age, error) only span that spread.
MARINE_PROJECTION = np.array([[LAST_PROJECTED, 0, 450], [-50, -450, 380], [-20, -450, 380]])
MARINE_UNCHANGED_UNTIL = -6.0


def pool(zones: Sequence[Curve]) -> Curve:
    """The mean of several zones, with their spread added to their error."""
    nodes = np.unique(np.concatenate([zone.cal_bp for zone in zones]))
    c14_ages, errors = np.stack([zone.at(nodes) for zone in zones], axis=1)
    error = np.sqrt((errors**2).mean(axis=0) + c14_ages.var(axis=0))
    table = np.column_stack([nodes, c14_ages.mean(axis=0), error])
    return curve_from_table("pooled", f"{citation_of(zones[0])}, zones pooled", table)


def glue(main: Curve, bomb: Curve, name: str) -> Curve:
    """The published part of `main`, then `bomb`, then a projection of its decline."""
    start = main.measured[0]
    recent = table_of(bomb)[(bomb.cal_bp < start) & (bomb.cal_bp >= bomb.projected_after)]
    if not recent.size:
        raise InputError(
            f"{bomb.name} is no post-bomb curve: it has no age younger than {start:g} cal BP, "
            f"where {main.name} ends. Its first column must be in cal BP (2000 CE is -50)."
        )
    table = np.vstack([_projected_decline(recent), recent, table_of(main)[main.cal_bp >= start]])
    citation = f"{citation_of(main).partition('; after 1950')[0]}; after 1950 {citation_of(bomb)}"
    return curve_from_table(name, citation, table, main.measured, recent[0, 0])


def with_marine_projection(main: Curve) -> Curve:
    """A marine curve with a wide band after 1950, for which there is no global curve."""
    unchanged = [MARINE_UNCHANGED_UNTIL, main.c14_age[0], main.error[0]]
    table = np.vstack([MARINE_PROJECTION, unchanged, table_of(main)])
    return curve_from_table(main.name, citation_of(main), table, main.measured, main.measured[0])


def _projected_decline(recent: Floats) -> Floats:
    """Yearly rows that carry on the trend of the last decade, slowing, with a growing error."""
    end = recent[0, 0]
    if end > STEADY_DECLINE_FROM or len(recent) < 2:
        return np.empty((0, 3))
    # The data are seasonal and unevenly spaced, so fit an even resampling of them.
    years = np.linspace(-TREND_YEARS, 0, 121)
    slope, level = np.polyfit(years, np.interp(end - years, recent[:, 0], recent[:, 1]), 1)
    ahead = np.arange(1.0, end - LAST_PROJECTED + 1)
    c14_age = level - slope * TREND_FADES_IN * np.expm1(-ahead / TREND_FADES_IN)
    error = np.hypot(PROJECTION_ERROR, PROJECTION_ERROR_PER_YEAR * ahead)
    return np.column_stack([end - ahead, c14_age, error])
