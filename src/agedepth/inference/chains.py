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
from agedepth.inference.moves import Ints
from agedepth.settings import Settings
from agedepth.units import Floats

R_HAT_LIMIT = 1.01
ESS_LIMIT = 1000
MAX_VALUES = 200_000_000

# Sampling goes on past the limits, so that they also hold between the depths that are checked.
_R_HAT_AIM = 1.008
_ESS_AIM = 1250
_ESS_PLAN = 2300

_WARM_UP = 300
_PILOT_DRAWS = 200
_PILOT_THINNING = 3
_FIRST_HEAT = 0.3
_WORK_PER_CALL = 300_000  # moves: short enough for Ctrl-C to be felt at once
_WORK_BOUND = 300_000_000  # moves in one chain: about a minute

Chain = Callable[[Floats, Floats, Ints, Floats], None]
"""Runs a sweep for each (heat, gain, row), and writes the rows that are not negative to `out`."""

Progress = Callable[[str, float], None]
"""Told what is being done, and the share of it that is finished."""


class Sampling(Settings):
    """How much to sample. The defaults need no change to get a converged result.

    Attributes:
        chains: The number of independent chains.
        draws: The draws kept from each. Chains are thinned as much as convergence needs.
        max_iterations: The bound on each chain's sweeps over the whole curve. By default it falls
            as the model grows, so that a hopeless run ends within minutes.
    """

    chains: int = Field(4, ge=2, le=64)
    draws: int = Field(1000, ge=20, le=1_000_000)
    max_iterations: int | None = Field(None, ge=100)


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


class Sample(NamedTuple):
    """Draws as (chain, draw, quantity), their diagnostics, and the sweeps that each chain ran."""

    draws: Floats
    diagnostics: Diagnostics
    iterations: int


def converged(diagnostics: Diagnostics) -> bool:
    """Whether every quantity meets the limits that agedepth promises."""
    return _meets(diagnostics, R_HAT_LIMIT, ESS_LIMIT)


def _meets(diagnostics: Diagnostics, r_hat: float, ess: float) -> bool:
    return bool(diagnostics.r_hat.max() < r_hat and _least_ess(diagnostics) > ess)


def _least_ess(diagnostics: Diagnostics) -> float:
    return float(min(diagnostics.ess_bulk.min(), diagnostics.ess_tail.min()))


def sample_until_converged(
    chains: Sequence[Chain], quantities: int, watched: int, moves: int, run: Run
) -> Sample:
    """Run ever longer rounds until the diagnostics pass or the bound is reached.

    Only the last round is kept, so the earlier ones lengthen the warm-up of a slow model.

    Args:
        chains: The chains, at their starting points.
        quantities: The length of a row of output.
        watched: How many of its first entries must converge.
        moves: The number of moves in a sweep, as a measure of its cost.
        run: The settings.
    """
    draws = run.sampling.draws
    if len(chains) * draws * quantities > MAX_VALUES:
        raise InputError(
            f"{len(chains)} chains of {draws:,} draws at {quantities:,} depths pass the limit of "
            f"{MAX_VALUES:,} values. Ask for fewer draws or a coarser model."
        )
    bound = run.sampling.max_iterations or int(np.clip(_WORK_BOUND / moves, 30_000, 2_000_000))
    warm_up = min(_WARM_UP, bound // 4)
    pilot = min(_PILOT_DRAWS, bound // (4 * _PILOT_THINNING))
    plan = _Round(warm_up, pilot, _PILOT_THINNING, annealed=True)
    out = np.empty((len(chains), pilot, quantities))
    used = 0
    while True:
        _run_round(chains, plan, out, max(1, _WORK_PER_CALL // moves), run)
        used += plan.sweeps
        diagnostics = diagnose(out[:, :, :watched])
        if not plan.annealed and _meets(diagnostics, _R_HAT_AIM, _ESS_AIM):
            break
        following = _next_round(plan, _least_ess(diagnostics), draws, bound - used)
        if plan.annealed:
            out = np.empty((len(chains), draws, quantities))
        elif following.thinning <= plan.thinning:
            break
        plan = following
    return Sample(out, diagnostics, used)


class _Round(NamedTuple):
    tuning: int
    draws: int
    thinning: int
    annealed: bool = False

    @property
    def sweeps(self) -> int:
        return self.tuning + self.draws * self.thinning

    def schedule(self, begin: int, end: int) -> tuple[Floats, Floats, Ints]:
        sweep = np.arange(begin, end)
        heat = np.ones(len(sweep))
        if self.annealed:
            # A weak likelihood at first lets a chain cross between rival readings of the dates.
            heat = _FIRST_HEAT ** np.maximum(1 - 2 * sweep / self.tuning, 0)
        gain = np.minimum(0.8, 30 / (sweep + 1)) if self.annealed else np.full(len(sweep), 0.03)
        row, phase = np.divmod(sweep - self.tuning + 1, self.thinning)
        return heat, gain * (sweep < self.tuning), np.where(phase == 0, row - 1, -1)


def _next_round(last: _Round, ess: float, draws: int, left: int) -> _Round:
    wanted = last.draws * last.thinning * _ESS_PLAN / ess / draws
    thinning = ceil(
        wanted if last.annealed else np.clip(wanted / last.thinning, 2, 8) * last.thinning
    )
    affordable = int(left / (1.02 * draws))
    # A round that would leave too little for a longer one takes all that is left.
    thinning = max(1, affordable if 3 * thinning > affordable else thinning)
    return _Round(draws * thinning // 50, draws, thinning)


def _run_round(chains: Sequence[Chain], plan: _Round, out: Floats, stride: int, run: Run) -> None:
    done = [0] * len(chains)
    stop = Event()

    def run_chain(index: int) -> None:
        while done[index] < plan.sweeps and not stop.is_set():
            end = min(done[index] + stride, plan.sweeps)
            chains[index](*plan.schedule(done[index], end), out[index])
            done[index] = end

    label = "Warming up" if plan.annealed else f"Sampling {plan.sweeps:,} sweeps a chain"
    with ThreadPoolExecutor(run.threads or os.cpu_count()) as pool:
        try:
            futures = [pool.submit(run_chain, index) for index in range(len(chains))]
            while wait(futures, timeout=0.1).not_done:
                run.progress(label, sum(done) / (plan.sweeps * len(chains)))
        finally:
            stop.set()
    for future in futures:
        future.result()
