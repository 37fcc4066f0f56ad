"""The verdict on a fit, in the order in which it is said."""

from agedepth.inference.chains import converged
from agedepth.posterior import verdict
from agedepth.posterior.result import Posterior


def headline(posterior: Posterior) -> list[str]:
    """Whether any records hold cycles, and whether the fit converged. If it did not, that leads."""
    cycles, convergence = verdict.cycles(posterior), verdict.convergence(posterior)
    if converged(posterior.draws.diagnostics):
        return [*cycles, convergence]
    return [convergence, *cycles]
