"""The default model's fit to all evidence but cyclic records."""

from functools import partial

import numpy as np

from agedepth.inference.chains import Hidden, Run, sample_until_converged
from agedepth.inference.diagnostics import Diagnostics, diagnose
from agedepth.inference.log_rates import sampler as log_rates
from agedepth.inference.log_rates.detail import fill_in
from agedepth.inference.log_rates.state import EXPONENT, LOG_AMPLITUDE, Values
from agedepth.models.auto.findings import Findings
from agedepth.models.auto.setup import Setup
from agedepth.models.common import survey
from agedepth.models.joint.findings import JointFindings
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Draws
from agedepth.units import Floats


def sample_dates(problem: Problem, run: Run) -> Draws:
    """Sample the ages at the dates, and then draw the curve between them."""
    setup = Setup(problem)
    chains = []
    for rng in run.generators(run.sampling.chains):
        target = setup.target._replace(links=setup.linker.for_chain(rng))
        chains.append(partial(log_rates.advance, target, *setup.start(rng), rng))
    detail_rng, prior_rng = run.generators(2, purpose=1)
    grid = setup.fine.grid(problem)
    probes, coarse_probes = setup.fine.probes(grid), setup.coarse.probes(grid)
    watched = log_rates.WATCHED_PARAMETERS
    workload = log_rates.workload(setup.target, coarse_probes)

    def reveal(recorded: Floats) -> Floats:
        states = setup.states(recorded)
        ages = probes.ages(_fine_ages(setup, states, detail_rng))
        rows = np.hstack([ages, states.hyper[:, :watched], setup.unknowns(recorded)])
        return rows.reshape(*recorded.shape[:2], -1)

    def glance(recorded: Floats) -> Diagnostics:
        """Each depth takes the diagnostics of the nearest node, which needs no detail drawn."""
        states = setup.states(recorded)
        rows = np.hstack([states.ages, states.hyper[:, :watched], setup.unknowns(recorded)])
        nearest = coarse_probes.cell + (coarse_probes.fraction > 0.5)
        columns = np.append(nearest, np.arange(states.ages.shape[1], rows.shape[1]))
        found = diagnose(rows.reshape(*recorded.shape[:2], -1))
        return Diagnostics._make(values[columns] for values in found)

    sample = sample_until_converged(
        chains,
        len(probes.cell),
        watched + len(setup.joint.unknowns),
        setup.linker.workload(workload, coarse_probes, len(probes.cell) + watched),
        run,
        Hidden(setup.row_size, reveal, glance),
    )
    assert sample.states is not None
    ensemble, diagnostics = setup.fine.gather(grid, sample)
    survey.refuse_missed_exact_dates(problem, ensemble, "Check their order")
    joint = JointFindings(setup.joint, ensemble, setup.joint.named(setup.unknowns(sample.states)))
    found = Findings(setup, setup.states(sample.states), ensemble, joint)
    draws = Draws(
        ensemble,
        found.continuation(0, prior_rng),
        found.continuation(-1, prior_rng),
        diagnostics,
        sample.iterations,
        found.outlier_probability(),
        found.parameters(prior_rng),
        tuple(found.notes()),
        tables=found.tables,
    )
    return joint.added_to(draws, prior_rng)


def _fine_ages(setup: Setup, states: Values, rng: np.random.Generator) -> Floats:
    noise = setup.field.detail(
        (states.log_rate - states.effect)[:, setup.coarse.deposits],
        np.exp(states.hyper[:, LOG_AMPLITUDE]),
        states.hyper[:, EXPONENT].astype(int),
        rng,
    )
    ages = np.empty((len(noise), len(setup.fine.level)))
    hiatuses = setup.fine.jump_cells - np.arange(len(setup.fine.jump_cells))
    fill_in(
        states.ages,
        states.gap,
        np.exp(np.insert(noise, hiatuses, 0, axis=1) if hiatuses.size else noise),
        (states.step_place, np.exp(states.step_size)),
        rng.random(states.gap.shape),
        setup.edges(setup.fine),
        setup.first_fine_cell,
        ages,
    )
    return ages
