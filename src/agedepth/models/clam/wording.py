"""What a clam fit tells its user."""

from collections.abc import Iterator

import numpy as np

from agedepth.models.clam.curves import Curves, Screening
from agedepth.models.clam.dates import Mask, in_slumps
from agedepth.models.common.date_conflicts import name_dates
from agedepth.posterior.ensemble import Ensemble
from agedepth.posterior.problem import Problem
from agedepth.units import Floats

CURVE_NAMES = {
    "interpolation": "linear interpolation",
    "polynomial": "a polynomial",
    "spline": "a cubic spline",
    "smooth_spline": "a smoothing spline",
    "loess": "loess",
    "monotone": "a monotone spline",
    "ordered": "lines through the most dates that are in order",
}

_MOST_PLACES = 5
_POOR_FIT = 2.0
_NOTABLE_SHARE = 0.025
_COMPARED = 1000


def refusal(
    problem: Problem, label: str, kind: str | None, curves: Curves, screening: Screening
) -> str:
    """That the curves nearly all reverse, where, and what to try."""
    remedies = []
    if kind not in ("monotone", "ordered"):
        remedies.append("type='monotone' or 'ordered', which cannot reverse")
    if kind in ("smooth_spline", "loess"):
        remedies.append("a larger 'smooth'")
    if kind == "polynomial":
        remedies.append("a lower degree")
    if kind in ("polynomial", "spline") and problem.extent != problem.informed:
        remedies.append("depths that go less far beyond the dates")
    if problem.section.breaks:
        remedies.append("doing without a hiatus or boundary where the curves reverse")
    remedies.append("naming dates that you distrust in 'outliers'")
    return (
        f"Clam: {label} cannot fit these dates. Only {screening.passed:,} of {screening.drawn:,} "
        f"curves got older all the way down; they reverse {_places(problem, curves, screening)}. "
        f"Try {'; '.join(remedies)}; or a Bayesian model."
    )


def on_curves(
    problem: Problem, label: str, curves: Curves, screening: Screening, ensemble: Ensemble
) -> Iterator[str]:
    """Which curve was used, and what leaving out reversed ones did."""
    if label.startswith(CURVE_NAMES["ordered"]):
        label += ", the default where most curves by linear interpolation reverse"
    yield (
        f"Clam: {label}. Its ranges hold only the dates' errors, not changes of rate between "
        "dates, so they tend to be too narrow."
    )
    lost = screening.drawn - screening.passed
    if lost > _NOTABLE_SHARE * screening.drawn:
        yield (
            f"{lost:,} of {screening.drawn:,} curves reversed and were replaced, most often "
            f"{_places(problem, curves, screening)}."
        )
    if lost > screening.passed:
        depths = curves.dates.depths
        places = curves.mesh.locate(depths)
        every = curves.draw(_COMPARED, np.random.default_rng(0))
        every = every[places.cell + places.fraction.round().astype(int)]
        kept = _width(ensemble.ages(depths).reshape(-1, len(depths))[:_COMPARED].T)
        ratio = np.divide(kept, _width(every), out=np.ones(len(kept)), where=kept > 0)
        yield (
            f"That leaves the 95% range at {problem.describe(depths[ratio.argmin()])} "
            f"{ratio.min():.0%} as wide as that of all curves, which clam would report. "
            "type='monotone' needs no such selection."
        )


def on_fit(problem: Problem, misfit: float, after_coring: float) -> Iterator[str]:
    """Signs that the curve does not suit the dates."""
    if misfit > _POOR_FIT:
        yield (
            f"The curve misses the dates by {misfit:.1f} errors (root mean square), and the ranges "
            "do not fully allow for that."
        )
    if after_coring > _NOTABLE_SHARE and not _top_is_coring_date(problem):
        yield (
            f"{after_coring:.0%} of the curves would pass the coring year, "
            f"{problem.section.coring_year:g} CE, near the top, and are held at that year."
        )


def on_dates(problem: Problem, outliers: Mask, curves: Curves) -> Iterator[str]:
    """Which dates were left out or are in conflict, and which inputs went unused."""
    if outliers.any():
        yield f"Left out of the fit as outliers: {name_dates(problem, outliers)}."
    if (slumped := in_slumps(problem)).any():
        yield f"Left out of the fit as they lie in a slump: {name_dates(problem, slumped)}."
    fitted = curves.dates.depths
    for side, end in [("above", 0), ("below", -1)]:
        if fitted[end] != problem.informed[end]:
            yield f"Ages {side} {problem.describe(fitted[end])} are extrapolated."
    conflicting = np.zeros(len(outliers), dtype=bool)
    for zone in curves.zones:
        if zone.conflicts is not None:
            conflicting[curves.dates.rows[zone.dates]] |= zone.conflicts.any(axis=1)
    if conflicting.any():
        yield (
            f"These dates cannot all be right: {name_dates(problem, conflicting)}. Each curve "
            "follows a random set of them that agree, so the ranges cover the rival readings."
        )
    if any(hiatus.has_prior for hiatus in problem.section.hiatuses):
        yield "Clam does not use a prior on a hiatus: its duration comes from the dates alone."
    if np.isfinite(problem.dates.column("outlier_prior")).any():
        yield "Clam does not use the dates' outlier probabilities."


def _top_is_coring_date(problem: Problem) -> bool:
    """Such a date's curves scatter harmlessly about the coring year."""
    likelihood = problem.likelihood
    at_top = problem.date_depths[0] == problem.extent[0]
    return bool(at_top and likelihood.exact[0] and likelihood.measurement[0] == problem.youngest)


def _width(ages: Floats) -> Floats:
    return np.ptp(np.quantile(ages, [0.025, 0.975], axis=1), axis=0)


def _places(problem: Problem, curves: Curves, screening: Screening) -> str:
    """The stretches between dates in which most curves reverse, from the top down."""
    mesh, section = curves.mesh, problem.section
    shares = screening.reversals / screening.drawn
    jumps = dict(zip(mesh.jump_cells, (b for b in section.breaks if b.hiatus), strict=True))
    marks = np.unique([*problem.extent, *problem.date_depths, *(b.depth for b in section.breaks)])
    middles = section.with_slumps((mesh.level[1:] + mesh.level[:-1]) / 2)
    stretch = (np.searchsorted(marks, middles) - 1).clip(0, len(marks) - 2)
    worst: dict[str, int] = {}
    for cell in np.argsort(-shares, kind="stable"):
        if len(worst) == _MOST_PLACES or shares[cell] < shares.max() / 5:
            break
        top, base = map(problem.describe, marks[stretch[cell] : stretch[cell] + 2])
        place = f"from {top} to {base}"
        if cell in jumps:
            place = f"across the hiatus at {problem.describe(jumps[cell].depth)}"
        worst.setdefault(place, cell)
    in_order = sorted(worst.items(), key=lambda item: item[1])
    return ", ".join(f"{place} ({shares[cell]:.0%})" for place, cell in in_order)
