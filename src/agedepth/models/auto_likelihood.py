"""The default model's likelihood of whole curves, for all evidence but cyclic records."""

import numpy as np

from agedepth.evidence.lead210 import ANY_SUPPORTED, Gamma, LeadDefaults
from agedepth.evidence.scatter import ScatteredDates
from agedepth.models import survey
from agedepth.models.joint import AgesAt, Joint, Values
from agedepth.posterior.problem import Problem
from agedepth.units import Floats

LEAD = LeadDefaults(Gamma(150.0, 1.0), ANY_SUPPORTED, student=(3.0, 4.0), counts_copies=False)
"""Priors that are near flat over all usual values, unlike Plum's."""


def half_spans(problem: Problem) -> Floats:
    """Half of the time that each date's thickness takes, at the rate nearby."""
    thickness = problem.dates.column("thickness")
    if not thickness.any():
        return thickness
    return survey.local_rates(problem, survey.mean_rate(problem)) * thickness / 2


def log_likelihood(problem: Problem, ages_at: AgesAt, values: Values) -> Floats:
    """Each draw's log-likelihood of the dates, lead-210 and counts, up to a constant.

    Args:
        problem: The problem.
        ages_at: Gives the draws' ages.
        values: Each draw's "scatter", "outlier_share" and `Joint.unknowns`, as a fit's parameters
            name them. They may have any shape that flattens to the draws.
    """
    joint, flat = Joint(problem, LEAD), {name: np.ravel(draws) for name, draws in values.items()}
    likelihood, ages = joint.dated(ages_at, flat)
    dates = ScatteredDates(likelihood, half_spans(problem))
    each = dates.log_density(ages, flat["scatter"], flat["outlier_share"])
    return each.sum(axis=0) + joint.log_pairs(ages_at, flat)
