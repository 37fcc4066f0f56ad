"""OxCal's agreement indices (Bronk Ramsey 1995, 2009), and what a low one means."""

from typing import NamedTuple

import numpy as np

from agedepth.inference.cells import Profiles
from agedepth.posterior.problem import Problem
from agedepth.units import Floats

THRESHOLD = 60.0

_MOST_NAMED = 8


class Agreement(NamedTuple):
    """In per cent: `each` date's A, their combination Aoverall, and the joint Amodel."""

    each: Floats
    overall: float
    model: float


def agreement(likelihood: Profiles, ages: Floats, youngest: float) -> Agreement:
    """Compare each date's likelihood at its modelled (date, draw) ages with that at its own."""
    from scipy.special import logsumexp

    squared = Profiles(likelihood.ages, likelihood.values**2)
    alone = squared.integrals(youngest) / likelihood.integrals(youngest)
    ratios = np.maximum(likelihood.at(ages) / alone[:, None], 1e-300)
    each, power = ratios.mean(axis=1), len(ages) ** -0.5
    joint = logsumexp(np.log(ratios).sum(axis=0)) - np.log(ages.shape[1])
    overall, model = 100 * np.exp(power * np.array([np.log(each).sum(), joint]))
    return Agreement(100 * each, float(overall), float(model))


def explain(found: Agreement, problem: Problem, allows_outliers: bool) -> list[str]:
    """The indices in a sentence, and in another what it means if any is low."""
    notes = [f"Agreement: Amodel = {found.model:.0f}, Aoverall = {found.overall:.0f}."]
    low = [row for row in np.argsort(found.each) if found.each[row] < THRESHOLD]
    if low:
        ids = problem.dates.table["id"]
        named = ", ".join(f"{ids[row]} ({found.each[row]:.0f})" for row in low[:_MOST_NAMED])
        notes.append(
            f"A is below {THRESHOLD:.0f} for {len(low)} of {len(ids)} dates, lowest for {named}: "
            "the model puts these levels at ages that their own dates make unlikely. About one "
            "sound date in twenty does so by chance."
        )
    if min(found.model, found.overall) < THRESHOLD:
        notes.append(
            "The dates as a whole agree poorly with the model. "
            + (
                "That is expected where some are outliers, which already count for less: judge "
                "them by their outlier probabilities."
                if allows_outliers
                else "Some may be outliers, or the model too stiff, and then its ranges are too "
                "narrow. Allow outliers, let k vary, or add a boundary where the rate changes."
            )
        )
    return notes
