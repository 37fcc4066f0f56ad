"""Bringing cyclic records onto the dates' scale, with what they left open filled in."""

from collections.abc import Iterable
from dataclasses import replace
from itertools import combinations

import numpy as np

from agedepth.errors import InputError
from agedepth.evidence.cycles import Cycles
from agedepth.posterior.problem import Problem
from agedepth.spectra import orbital_targets
from agedepth.units import METRES_PER_UNIT, YEARS_PER_UNIT, convert_lengths

# The length that a record and the layers share, over the length that either covers.
_POOR_OVERLAP = 0.5
_GOOD_OVERLAP = 0.8
_FAR_BETTER = 10


def common_unit(problem: Problem, others: Iterable[str | None] = ()) -> str:
    """The unit of depth: the dates', or else the one that other inputs state, or else metres."""
    unit = problem.dates.depth_unit
    if unit is None:
        stated = {*others, *(cycles.depth_unit for cycles in problem.cycles)} - {None}
        if len(stated) > 1:
            raise InputError(
                f"The inputs are in {' and '.join(sorted(map(str, stated)))}, and the dates do not "
                "say their unit of depth. Give it with depth_unit='m' or the like."
            )
        return str(stated.pop()) if stated else "m"
    if unit not in METRES_PER_UNIT:
        raise InputError(
            f"Rates are in m/Myr, and the dates' depths in {unit!r}, which cannot be converted. "
            f"Use one of {', '.join(METRES_PER_UNIT)}."
        )
    return unit


def settle_records(
    problem: Problem, unit: str, slowest: float, top: float = -np.inf, base: float = np.inf
) -> Problem:
    """The problem with each record's unit, axis, targets and preparation decided.

    Args:
        problem: With at least one record.
        unit: The unit of depth, which inputs that state none are taken to be in.
        slowest: The least rate that the model allows, in m/Myr.
        top: The downward depth above which the model has no use for a record.
        base: And below which.
    """
    for first, second in combinations(problem.cycles, 2):
        if np.array_equal(first.values, second.values):
            raise InputError(f"{second.label} is given twice, and would count twice. Give it once.")
    dates = problem.dates
    if dates.depth_unit is None:
        note = f"The dates' {dates.axis}s have no stated unit, and are taken to be in {unit}."
        dates = replace(dates, depth_unit=unit, notes=(*dates.notes, note))
    for cycles in problem.cycles:
        if cycles.depth_unit is None:
            _check_assumed_unit(cycles, unit, problem, top, base)
    others = (
        _settle(_told_apart(part, problem).in_unit(unit), problem, top, base).for_rates(slowest)
        if isinstance(part, Cycles)
        else part
        for part in problem.evidence[1:]
    )
    return replace(problem, evidence=(dates, *others))


def _check_assumed_unit(
    cycles: Cycles, unit: str, problem: Problem, top: float, base: float
) -> None:
    """In the wrong unit, a record would still be fitted, and give wrong rates."""
    ends = np.sort(problem.section.downward(cycles.positions[[0, -1]]))
    others = "layers" if np.isfinite(top) else "dates"
    if others == "dates":
        top, base = problem.date_depths[[0, -1]]

    def overlap(other: str) -> float:
        first, last = convert_lengths(ends, other, unit)
        return float((min(last, base) - max(first, top)) / (max(last, base) - min(first, top)))

    best, assumed = max(METRES_PER_UNIT, key=overlap), overlap(unit)
    if others == "dates":  # They may well cover only a part of the record, or lie beside it.
        misfits = assumed < _POOR_OVERLAP / _FAR_BETTER < _POOR_OVERLAP / 2 < overlap(best)
    else:
        misfits = 0 < assumed < _POOR_OVERLAP
        misfits &= overlap(best) > min(_GOOD_OVERLAP, _FAR_BETTER * assumed)
    if misfits:
        raise InputError(
            f"{cycles.label} runs from {cycles.positions[0]:g} to {cycles.positions[-1]:g} in no "
            f"stated unit, which suits the {others} better as {best} than as {unit}. Give its "
            "unit: --read-record depth_unit=... on the command line, "
            "read_cycles(..., depth_unit=...) in Python."
        )


def _told_apart(cycles: Cycles, problem: Problem) -> Cycles:
    """Numbered, if another record has the same label."""
    if sum(other.label == cycles.label for other in problem.cycles) == 1:
        return cycles
    return replace(cycles, name=f"{cycles.name} {problem.cycles.index(cycles) + 1}")


def _settle(cycles: Cycles, problem: Problem, top: float, base: float) -> Cycles:
    section, notes = problem.section, list(cycles.notes)
    if cycles.axis not in (None, section.axis):
        raise InputError(
            f"{cycles.label} is measured by {cycles.axis}, but the dates by {section.axis}. "
            "Put them on one scale."
        )
    depths = section.downward(cycles.positions)
    inside = (depths >= top) & (depths <= base)
    if not inside.any():
        raise InputError(
            f"{cycles.label} runs from {cycles.positions[0]:g} to {cycles.positions[-1]:g} "
            f"{cycles.depth_unit}, wholly outside the layers. Check the units and the scale."
        )
    if outside := np.count_nonzero(~inside):
        notes.append(f"{cycles.label}: left out {outside:,} samples beyond the layers.")
    targets = cycles.targets
    if targets is None:
        years = np.median(problem.likelihood.rough_ages[0]) * YEARS_PER_UNIT[problem.dates.age_unit]
        age = max(0.0, float(f"{years / 1e6:.4g}"))
        targets = orbital_targets(age)
        notes.append(f"{cycles.label}: the targets are the orbital frequencies for {age:g} Ma.")
    return replace(
        cycles,
        positions=cycles.positions[inside],
        values=cycles.values[inside],
        targets=targets,
        axis=section.axis,
        notes=tuple(notes),
    )
