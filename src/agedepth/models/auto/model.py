"""The default model: a rate that varies at all scales, with nothing left for the user to guess."""

from typing import ClassVar, Self

from agedepth.errors import InputError
from agedepth.evidence.factors import FactorKind
from agedepth.inference.chains import Run
from agedepth.models.auto.dates import sample_dates
from agedepth.models.base import Model
from agedepth.models.common import survey
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Draws
from agedepth.spectra.rates import Rates


class Auto(Model):
    """The default model. It needs no settings, and gives the same answer in any units.

    It infers the mean rate, how much and how smoothly the rate varies, abrupt changes, undeclared
    gaps, outliers, and scatter beyond the stated errors. Cyclic records set the rate wherever
    they hold astronomical cycles.

    Attributes:
        rates: With a record, the least and the greatest rate, in m/Myr. By default the dates set
            the range. It must be given if there are not dates at two depths.
        find_hiatuses: With a record, whether to search closely for undeclared hiatuses, by the
            breaks that they leave in the cycles' phases.
        check_signal: With a record, False uses it even if it fails the test for cycles. The ages
            then assume that it holds some.
    """

    name: ClassVar[str] = "auto"
    accepts: ClassVar[frozenset[FactorKind]] = frozenset({"point", "pair", "shared", "stretch"})

    rates: Rates | None = None
    find_hiatuses: bool | None = None
    check_signal: bool | None = None

    def complete(self, problem: Problem) -> Problem:
        """Settle any records for the rates that they may have."""
        if problem.cycles:
            from agedepth.models.auto.records import with_records_settled

            return with_records_settled(problem, self.rates)
        if self.rates or self.find_hiatuses:
            raise InputError(
                "'rates' and 'find_hiatuses' apply to a cyclic record, and there is none. Add one, "
                "or leave them out: gaps that the dates show are always allowed for."
            )
        return problem

    def resolve(self, problem: Problem) -> Self:
        """Refuse dates that give no curve."""
        survey.refuse_reversed(problem)
        survey.check_hiatuses(problem)
        if not self.rates:
            survey.mean_rate(problem)
        return self

    def sample(self, problem: Problem, run: Run) -> Draws:
        """Draw the curves."""
        if not problem.cycles:
            return sample_dates(problem, run)
        from agedepth.models.auto.records import sample_cycles  # Slow to import, and seldom needed.

        return sample_cycles(
            problem, self.rates, bool(self.find_hiatuses), self.check_signal is not False, run
        )
