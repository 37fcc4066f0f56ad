"""Running several Markov chains until their diagnostics pass."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from math import ceil
from threading import Event
from typing import NamedTuple

import numpy as np
from pydantic import Field

from agedepth.errors import InputError
from agedepth.inference.diagnostics import Diagnostics, diagnose
from agedepth.inference.schedule import Round, Sweeps, Workload, repeats_for
from agedepth.settings import Settings
from agedepth.units import Floats

R_HAT_LIMIT = 1.01
ESS_LIMIT = 1000
MAX_VALUES = 200_000_000

# Sampling goes on past the limits, so that they also hold between the depths that are checked.
_R_HAT_AIM = 1.008
_ESS_AIM = 1250
_ESS_PLAN = 1500
_LEAST_KEPT, _MOST_KEPT = 0.2, 0.8  # shares of the draws, when a round is added to the last
_MOST_GROWTH = 8  # a round that falls short is partly kept, but one that overshoots is waste
_PARAMETER_LENIENCY = 3  # the promise is for ages; a parameter needs a third as many draws
_LOCAL_SHARE = 3

_WARM_UP_DRAWS = 80
_PILOT_DRAWS = 250
_PILOT_THINNING = 3
_LEAST_SWEEPS_A_DRAW = 2.1
_MOST_SWEEPS = 5_000_000
_WORK_PER_CALL = 1_000_000  # in simple moves: short enough for Ctrl-C to be felt at once
_WORK_BOUND = 200_000_000  # for one chain: about half a minute

Chain = Callable[[Sweeps, Floats], None]
"""Carries out sweeps, and records the state in rows of its second argument."""

Progress = Callable[[str, float], None]
"""Told what is being done, and the share of it that is finished."""


class Sampling(Settings):
    """How much to sample. The defaults need no change to get a converged result.

    Attributes:
        chains: The number of independent chains.
        draws: The draws kept from each. Chains are thinned as much as convergence needs.
        max_iterations: The bound on each chain's sweeps. By default it follows their cost, so that
            a hopeless run ends within minutes.
    """

    chains: int = Field(4, ge=2, le=64)
    draws: int = Field(1000, ge=20, le=1_000_000)
    max_iterations: int | None = Field(None, ge=100)

    @property
    def too_few_draws(self) -> bool:
        """Whether so few are kept that no length of run could be sure to meet the limits."""
        return self.chains * self.draws < 2 * ESS_LIMIT


@dataclass(frozen=True)
class Run:
    """What a model needs, besides the data, to draw from its posterior."""

    sampling: Sampling
    seed: int
    threads: int | None
    progress: Progress

    def generators(self, count: int, purpose: int = 0) -> list[np.random.Generator]:
        """Independent streams that depend only on the seed and the purpose."""
        return np.random.default_rng([self.seed, purpose]).spawn(count)


class Hidden(NamedTuple):
    """For chains whose recorded states are not yet ages.

    Attributes:
        row_size: The length of a state.
        reveal: Gives the rows of ages and parameters that states lead to.
        glance: Quickly estimates the diagnostics of those rows. It only plans the next round.
    """

    row_size: int
    reveal: Callable[[Floats], Floats]
    glance: Callable[[Floats], Diagnostics] | None = None


class Sample(NamedTuple):
    """What the chains gave.

    Attributes:
        draws: The ages and then the parameters, as (chain, draw, quantity).
        diagnostics: Those of the ages.
        iterations: The sweeps that each chain ran.
        states: What the chains recorded, laid out the same way.
    """

    draws: Floats
    diagnostics: Diagnostics
    iterations: int
    states: Floats | None = None


def converged(diagnostics: Diagnostics) -> bool:
    """Whether every quantity meets the limits that agedepth promises."""
    return _meets(diagnostics, R_HAT_LIMIT, ESS_LIMIT)


def _meets(diagnostics: Diagnostics, r_hat: float, ess: float) -> bool:
    least_ess = np.minimum(diagnostics.ess_bulk, diagnostics.ess_tail).min()
    return bool(diagnostics.r_hat.max() < r_hat and least_ess > ess)


def sample_until_converged(
    chains: Sequence[Chain],
    ages: int,
    parameters: int,
    workload: Workload,
    run: Run,
    hidden: Hidden | None = None,
) -> Sample:
    """Run ever longer rounds until the diagnostics pass or the bound is reached.

    Each round is planned from the last one's effective sizes. Rounds that fell far short are
    dropped, which lengthens the warm-up of a slow model.

    Args:
        chains: The chains, at their starting points.
        ages: The number of ages in a row of output.
        parameters: The number of parameters that follow them.
        workload: The moves that the chains can make.
        run: The settings.
        hidden: How to get such rows, if the chains record something else.
    """
    draws, bound = run.sampling.draws, run.sampling.max_iterations
    if len(chains) * draws * ages > MAX_VALUES:
        raise InputError(
            f"{len(chains)} chains of {draws:,} draws at {ages:,} depths pass the limit of "
            f"{MAX_VALUES:,} values. Ask for fewer draws or a coarser model."
        )
    if bound is not None and bound < _LEAST_SWEEPS_A_DRAW * draws:
        raise InputError(
            f"max_iterations = {bound} is too few to warm up and keep {draws:,} draws. "
            f"Give at least {ceil(_LEAST_SWEEPS_A_DRAW * draws):,}."
        )
    row_size, reveal, glance = hidden or (ages + parameters, np.asarray, None)
    sweeps_left = bound or _MOST_SWEEPS
    work_left = np.inf if bound else max(_WORK_BOUND, 30_000 * workload.cost.sum())
    leniency = np.repeat([1, _PARAMETER_LENIENCY], [ages, parameters])

    def judge(found: Diagnostics) -> Diagnostics:
        r_hat, bulk, tail = found
        return Diagnostics(1 + (r_hat - 1) / leniency, bulk * leniency, tail * leniency)

    def finished(found: Diagnostics) -> bool:
        enough = run.sampling.too_few_draws or _meets(judge(found), _R_HAT_AIM, _ESS_AIM)
        return enough and not plan.first

    share = min(1, sweeps_left / (2 * _PILOT_THINNING * (_WARM_UP_DRAWS + _PILOT_DRAWS)))
    lengths = int(share * _WARM_UP_DRAWS), int(share * _PILOT_DRAWS)
    plan = Round(np.full(len(workload.cost), _PILOT_THINNING), *lengths, first=True)
    out = np.empty((len(chains), plan.draws, row_size))
    spent = np.full(ages + parameters, float(_PILOT_THINNING * plan.draws))
    iterations = 0
    while True:
        _run_round(chains, plan, out[:, -plan.draws :], plan.work(workload), run)
        iterations += plan.length
        work_left -= plan.work(workload)
        if glance is None or finished(found := glance(out)):
            found = diagnose(revealed := reveal(out))
            if finished(found):
                break
        kept, needed = _plan_round(judge(found), spent, out.shape[1], run.sampling, ages)
        following = _affordable(needed, workload, draws - kept, sweeps_left - iterations, work_left)
        cut_short = following.thinning < repeats_for(needed, workload).max()
        stalled = cut_short and following.thinning <= plan.thinning
        if not plan.first and (stalled or iterations + following.length > sweeps_left):
            found = diagnose(revealed := reveal(out))
            break
        staying = out[:, np.arange(kept) * out.shape[1] // max(kept, 1)]
        out = np.empty((len(chains), draws, row_size)) if plan.first else out
        out[:, :kept] = staying
        given = np.ceil(np.minimum(needed, 2 * following.thinning))
        plan, spent = following, spent * (kept > 0) + given * following.draws
    return Sample(revealed, Diagnostics(*(values[:ages] for values in found)), iterations, out)


def _plan_round(
    judged: Diagnostics, spent: Floats, held: int, sampling: Sampling, ages: int
) -> tuple[int, Floats]:
    """How many of the draws so far stay, and the sweeps a draw that each quantity needs next.

    Args:
        judged: The diagnostics of those draws.
        spent: The sweeps that they took, for each quantity.
        held: How many they are.
        sampling: What is wanted in the end.
        ages: How many of the quantities are ages.
    """
    # Chains that disagree have as few effective draws as would explain that.
    explained = 4 * sampling.chains / np.maximum(judged.r_hat - 1, 1e-9)
    ess = np.minimum.reduce([judged.ess_bulk, judged.ess_tail, explained])
    reached = ess / min(_ESS_PLAN, 0.9 * sampling.chains * sampling.draws)
    # Draws that came near are thinned, and only the rest are drawn anew.
    earned = min(reached.min(), _MOST_KEPT) if reached.min() > _LEAST_KEPT else 0
    kept = min(int(earned * sampling.draws), held)
    new = 1 - kept / sampling.draws
    # The variance of the pooled mean is that of each part, weighted by the square of its share.
    growth = np.clip(new**2 / (reached - (1 - new) ** 2), new, _MOST_GROWTH)
    return kept, _spread(spent * growth / (sampling.draws - kept), ages)


def _spread(effort: Floats, ages: int) -> Floats:
    """Share out the sweeps a draw that each quantity needs, since none is slow alone."""
    beside = np.pad(effort[:ages], 1, "edge")
    local = np.maximum(effort[:ages], np.maximum(beside[:-2], beside[2:]) / 2)
    # A slow parameter is tied to the curve's detail everywhere, and a slow age may wait on one.
    return np.append(
        np.maximum(local, effort[ages:].max(initial=0) / _PARAMETER_LENIENCY),
        np.maximum(effort[ages:], local.max() / _LOCAL_SHARE),
    )


def _affordable(effort: Floats, workload: Workload, draws: int, sweeps: int, work: float) -> Round:
    tuning = draws // 50
    most = max(1, sweeps // (draws + tuning))
    while True:
        plan = Round(repeats_for(np.minimum(effort, most), workload), tuning, draws)
        if plan.work(workload) <= work or plan.thinning == 1:
            return plan
        most = int(0.8 * plan.thinning)


def _run_round(chains: Sequence[Chain], plan: Round, out: Floats, work: float, run: Run) -> None:
    stride = max(1, int(plan.length * _WORK_PER_CALL / work))
    done = [0] * len(chains)
    stop = Event()

    def run_chain(index: int) -> None:
        while done[index] < plan.length and not stop.is_set():
            end = min(done[index] + stride, plan.length)
            chains[index](plan.sweeps(done[index], end), out[index])
            done[index] = end

    label = "Warming up" if plan.first else f"Sampling {plan.length:,} sweeps a chain"
    with ThreadPoolExecutor(run.threads or os.process_cpu_count()) as pool:
        try:
            futures = [pool.submit(run_chain, index) for index in range(len(chains))]
            while wait(futures, timeout=0.1).not_done:
                run.progress(label, sum(done) / (plan.length * len(chains)))
        finally:
            stop.set()
    for future in futures:
        future.result()
