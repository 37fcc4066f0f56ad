"""The default model: a rate that varies at all scales, with nothing left for the user to guess."""

from typing import ClassVar, Self

from agedepth.evidence.factors import FactorKind
from agedepth.inference.chains import Run
from agedepth.models import survey
from agedepth.models.auto_dates import sample_dates
from agedepth.models.base import Model
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Draws


class Auto(Model):
    """The default model. It has no settings, and gives the same answer in any units.

    It infers the mean rate, how much and how smoothly the rate varies, abrupt changes, undeclared
    gaps, outliers, and scatter beyond the stated errors.
    """

    name: ClassVar[str] = "auto"
    accepts: ClassVar[frozenset[FactorKind]] = frozenset({"point", "pair", "shared"})

    def resolve(self, problem: Problem) -> Self:
        """Refuse dates that give no curve."""
        survey.refuse_reversed(problem)
        survey.check_hiatuses(problem)
        survey.mean_rate(problem)
        return self

    def sample(self, problem: Problem, run: Run) -> Draws:
        """Sample the ages at the dates, and then draw the curve between them."""
        return sample_dates(problem, run)
