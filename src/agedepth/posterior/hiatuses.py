"""Which durations of hiatuses the dates can measure."""

import numpy as np
from numpy.typing import NDArray

from agedepth.posterior.ensemble import Ensemble
from agedepth.posterior.problem import Problem


def hiatus_groups(problem: Problem, ensemble: Ensemble) -> list[list[int]]:
    """The jumps, joined where no date lies between them, so that only their sum is measured."""
    above = _dates_above(problem, ensemble)
    return [np.flatnonzero(above == count).tolist() for count in np.unique(above)]


def measured_alone(problem: Problem, ensemble: Ensemble) -> NDArray[np.bool_]:
    """Whether each jump has dates on both sides, with no other jump in between."""
    above = _dates_above(problem, ensemble)
    return (np.bincount(above)[above] == 1) & (above > 0) & (above < len(problem.dates))


def describe_group(problem: Problem, ensemble: Ensemble, group: list[int]) -> str:
    """Such as "Hiatus at 5.75 m" or "Sum of the hiatuses at 3 m and 5.75 m"."""
    places = " and ".join(map(problem.describe, nominal_depths(problem, ensemble)[group]))
    return f"Hiatus at {places}" if len(group) == 1 else f"Sum of the hiatuses at {places}"


def nominal_depths(problem: Problem, ensemble: Ensemble) -> NDArray[np.float64]:
    """The downward depth of each jump: as declared, or else its median."""
    declared = problem.section.hiatus_depths
    if len(declared) == ensemble.jump_depth.shape[-1]:
        return declared
    return ensemble.typical_jump_depth


def _dates_above(problem: Problem, ensemble: Ensemble) -> NDArray[np.intp]:
    return np.searchsorted(problem.date_depths, nominal_depths(problem, ensemble), "right")
