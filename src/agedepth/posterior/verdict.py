"""What a user must know of a fit before using it, in plain sentences."""

from collections.abc import Sequence

from agedepth.inference.chains import ESS_LIMIT, R_HAT_LIMIT, converged
from agedepth.posterior.floating import is_floating
from agedepth.posterior.result import Posterior
from agedepth.posterior.tables import date_table, diagnostic_table

_MOST_NAMED = 8
_ON_CYCLES = "Cycles ", "No cycles "


def headline(posterior: Posterior) -> list[str]:
    """Whether any records hold cycles, and whether the fit converged. If it did not, that leads."""
    if converged(posterior.draws.diagnostics):
        return [*cycles(posterior), convergence(posterior)]
    return [convergence(posterior), *cycles(posterior)]


def cycles(posterior: Posterior) -> list[str]:
    """Whether the records hold cycles, if the fit has any records. It is to be said first."""
    return [note for note in posterior.draws.notes[:1] if note.startswith(_ON_CYCLES)]


def convergence(posterior: Posterior) -> str:
    """Whether the sampler converged; if not, where, and what to do."""
    draws, problem = posterior.draws, posterior.problem
    r_hat, bulk, tail = draws.diagnostics
    figures = (
        f"R-hat is at most {r_hat.max():.3f}, and the effective sample size at least "
        f"{bulk.min():,.0f} (bulk) and {tail.min():,.0f} (tail)"
    )
    if converged(draws.diagnostics) and not draws.iterations:
        return f"Converged: curves drawn directly, worth {bulk.min():,.0f} independent ones."
    if converged(draws.diagnostics):
        return f"Converged: {figures}."
    table = diagnostic_table(posterior)
    worst = problem.section.downward(table["depth"][table["r_hat"].idxmax()])
    if posterior.sampling.too_few_draws or not draws.iterations:
        remedy = "Keep more draws."
    else:
        remedy = (
            "Look there for dates that conflict or for a missing hiatus, or raise max_iterations "
            f"above {draws.iterations:,}."
        )
    return (
        f"NOT CONVERGED: do not use these ages. {figures}; they must be below {R_HAT_LIMIT} and "
        f"above {ESS_LIMIT:,}. The chains disagree most at {problem.describe(float(worst))}. "
        f"{remedy}"
    )


def cautions(posterior: Posterior) -> list[str]:
    """The doubtful dates and the extrapolated depths, if there are any."""
    problem = posterior.problem
    found = []
    if is_floating(problem.dates):
        zero = problem.describe(problem.date_depths[0])
        found.append(f"The chronology floats: with no dates, each age is the time before {zero}.")
    doubtful = date_table(posterior).query("doubtful")
    if len(doubtful):
        depths = problem.section.downward(doubtful["depth"])
        names = [
            f"{name} at {problem.describe(depth)}"
            for name, depth in zip(doubtful["id"], depths, strict=True)
        ]
        found.append(
            f"{len(doubtful)} of {len(problem.dates)} dates fit poorly: {name_some(names)}."
        )
    (top, base), (first, last) = problem.extent, problem.informed
    beyond = [f"above {problem.describe(first)}"] * (top < first)
    beyond += [f"below {problem.describe(last)}"] * (base > last)
    if beyond:
        found.append(f"Ages {' and '.join(beyond)} are extrapolated: no date constrains them.")
    return found


def notes(posterior: Posterior) -> list[str]:
    """How the input was understood, and how the model treated it."""
    read = [note for part in posterior.problem.evidence for note in part.notes]
    return [*read, *posterior.draws.notes[len(cycles(posterior)) :]]


def name_some(names: Sequence[str]) -> str:
    rest = len(names) - _MOST_NAMED
    return ", ".join(names[:_MOST_NAMED]) + (f" and {rest} more" if rest > 0 else "")
