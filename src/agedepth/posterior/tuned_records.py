"""Cyclic records on the time axis."""

from dataclasses import replace

import numpy as np
import pandas as pd

from agedepth.evidence.cycles import Cycles
from agedepth.posterior.queries import ages_at
from agedepth.posterior.result import Posterior
from agedepth.posterior.tables import STATISTICS, age_table
from agedepth.spectra import Preparation, Record, prepare_record
from agedepth.units import YEARS_PER_UNIT, Calendar, Floats

_MOST_EXACT = 2000
_MEDIAN_DRAWS = 1000
_FINER = 3
_CYCLES_IN_REACH, _RIDGE = 16, 0.04  # of the fastest target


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
    ages = _median_ages(posterior, cycles, record)
    usual, long = np.quantile(np.diff(ages), [0.5, 0.95])
    settings = Preparation(step=usual, max_gap=2.5 * long, detrend=False)
    return prepare_record(ages, record.values, settings, unit="Myr")


def fitted_cycles(posterior: Posterior, index: int = 0) -> Floats:
    """The targets, fitted to a prepared record in windows that slide along its median ages."""
    cycles, record = posterior.problem.cycles[index], posterior.problem.records[index]
    assert cycles.targets is not None
    ages, values = _median_ages(posterior, cycles, record), record.anomalies()
    frequency = cycles.targets.frequency
    frequency = frequency[frequency < 0.5 / np.median(np.diff(ages))]
    fitted, reach = np.zeros(len(ages)), _CYCLES_IN_REACH / cycles.targets.frequency.max()
    for centre in reach * np.unique(np.floor(ages / reach) + np.array([[0], [1]])):
        near = slice(*ages.searchsorted([centre - reach, centre + reach]))
        share = np.cos(np.pi / 2 * (ages[near] - centre) / reach) ** 2
        waves = np.exp(2j * np.pi * np.outer(ages[near] - centre, frequency)).view(float)
        weighted = waves.T * share * ~record.gaps[near]
        ridge = _RIDGE * (1 + share.sum()) * np.eye(len(weighted))
        fitted[near] += share * (
            waves @ np.linalg.solve(weighted @ waves + ridge, weighted @ values[near])
        )
    return np.where(record.gaps, np.nan, fitted + np.nanmean(record.values))


def _median_ages(posterior: Posterior, cycles: Cycles, record: Record) -> Floats:
    """Of each point of a prepared record, in Ma."""
    problem, section = posterior.problem, posterior.problem.section
    depths = section.with_slumps(record.positions / cycles.metres)
    knots = _knots(posterior, depths)
    fewer = replace(posterior.draws, ensemble=posterior.draws.ensemble.thinned(_MEDIAN_DRAWS))
    inside = knots.clip(*fewer.ensemble.depth[[0, -1]])
    draws = ages_at(replace(posterior, draws=fewer), section.downward(inside))
    ages = np.interp(depths, knots, np.median(draws, axis=(0, 1)))
    return ages * YEARS_PER_UNIT[problem.dates.age_unit] / 1e6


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
