"""Cyclic records on the time axis."""

from dataclasses import replace

import numpy as np
import pandas as pd

from agedepth.posterior.queries import ages_at
from agedepth.posterior.result import Posterior
from agedepth.posterior.tables import STATISTICS, age_table
from agedepth.spectra import Preparation, Record, prepare_record
from agedepth.units import YEARS_PER_UNIT, Calendar, Floats

_MOST_EXACT = 2000
_MEDIAN_DRAWS = 1000
_FINER = 3


def record_table(posterior: Posterior, calendar: Calendar = "bp") -> pd.DataFrame:
    """A row for each measurement of each record, from the top down, with its age."""
    section, parts = posterior.problem.section, []
    for cycles in posterior.problem.cycles:
        order = np.argsort(section.downward(cycles.positions), kind="stable")
        positions = cycles.positions[order]
        depths = section.downward(positions)
        knots = _knots(posterior, depths)
        ages = age_table(posterior, section.downward(knots), calendar=calendar)
        columns = {name: np.interp(depths, knots, ages[name]) for name in STATISTICS}
        given = {"record": cycles.label, "depth": positions, "value": cycles.values[order]}
        parts.append(pd.DataFrame(given | columns))
    return pd.concat(parts, ignore_index=True)


def tuned_record(posterior: Posterior, index: int = 0) -> Record:
    """A prepared record at even steps of its median age, in Ma. A hiatus becomes a gap."""
    problem = posterior.problem
    cycles, section = problem.cycles[index], problem.section
    if highest := cycles.preparation.highest_frequency:
        # Tuning joins the points by straight lines, which damps a thinned record's fast cycles.
        finer = cycles.preparation.model_copy(update={"highest_frequency": _FINER * highest})
        cycles = replace(cycles, preparation=finer)
    record = cycles.prepared(section)
    depths = section.with_slumps(record.positions / cycles.metres)
    knots = _knots(posterior, depths)
    fewer = replace(posterior.draws, ensemble=posterior.draws.ensemble.thinned(_MEDIAN_DRAWS))
    inside = knots.clip(*fewer.ensemble.depth[[0, -1]])
    draws = ages_at(replace(posterior, draws=fewer), section.downward(inside))
    ages = np.interp(depths, knots, np.median(draws, axis=(0, 1)))
    ages *= YEARS_PER_UNIT[problem.dates.age_unit] / 1e6
    usual, long = np.quantile(np.diff(ages), [0.5, 0.95])
    settings = Preparation(step=usual, max_gap=2.5 * long, detrend=False)
    return prepare_record(ages, record.values, settings, unit="Myr")


def _knots(posterior: Posterior, depths: Floats) -> Floats:
    """All of the depths, or for a long record enough of them to interpolate ages between."""
    distinct = np.unique(depths)
    if len(distinct) <= _MOST_EXACT:
        return distinct
    ensemble = posterior.draws.ensemble
    keep = np.zeros(len(distinct), dtype=bool)
    keep[np.linspace(0, len(distinct) - 1, _MOST_EXACT).astype(int)] = True
    # Nothing is interpolated across a bend, nor where a hiatus may lie.
    jumps = ensemble.jump_depth
    lows, highs = (np.append(ensemble.depth, end(jumps, axis=(0, 1))) for end in (np.min, np.max))
    for low, high in zip(distinct.searchsorted(lows), distinct.searchsorted(highs), strict=True):
        keep[max(low - 1, 0) : high + 2] = True
    return distinct[keep]
