"""Setting up and running the chains of Bacon's model."""

from functools import partial

import numpy as np

from agedepth.inference import gamma_rates, gamma_rates_plan
from agedepth.inference.chains import Run, Sample, sample_until_converged
from agedepth.inference.moves import Places
from agedepth.inference.tables import TABLE_SIGMAS, tabulate
from agedepth.models.common import survey
from agedepth.models.joint.links import Linker


def run_chains(prior: gamma_rates.Prior, linker: Linker, probes: Places, run: Run) -> Sample:
    """Draws of the ages at the probes, the shared unknowns, and the memory."""
    mesh, problem, unknowns = linker.mesh, linker.joint.problem, len(linker.joint.unknowns)
    likelihood, guide = problem.likelihood, problem.guide
    tables = tabulate(
        lambda ages: linker.errors.log_density(likelihood, ages)[0],
        *likelihood.window(TABLE_SIGMAS),
    )
    # Moves and starts follow all the evidence, while the tables hold only the dates.
    planned = gamma_rates_plan.pose(
        prior,
        linker.unlinked(tables),
        mesh.locate(guide.depths),
        guide.centre,
        guide.spread,
        mesh.ends,
    )
    dated = mesh.locate(problem.date_depths)
    first_date = np.searchsorted(dated.cell, np.arange(len(mesh.level)))
    chains = []
    for index, rng in enumerate(run.generators(run.sampling.chains)):
        # R-hat can find a rival reading of the dates only if some chain starts in it.
        through = survey.rough_curve(problem, rng) if index % 2 or problem.lead else None
        state = gamma_rates_plan.start(planned, rng, through)
        state = state._replace(steps=np.pad(state.steps, (0, linker.move_count), "edge"))
        target = planned._replace(dated=dated, first_date=first_date, links=linker.for_chain(rng))
        chains.append(partial(gamma_rates.advance, target, probes, state, rng))
    workload = gamma_rates_plan.workload(planned, probes, unknowns)
    workload = linker.workload(workload, probes, len(probes.cell))
    return sample_until_converged(chains, len(probes.cell), unknowns + 1, workload, run)
