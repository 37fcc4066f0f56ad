"""Running the sampler of layers."""

from collections.abc import Sequence
from functools import partial
from math import ceil, log
from typing import NamedTuple

import numpy as np

from agedepth.errors import InputError
from agedepth.inference.chains import Run, Sample, converged, sample_until_converged
from agedepth.inference.diagnostics import Diagnostics
from agedepth.inference.layered import sampler as layered
from agedepth.inference.layered.plan import Steps, bed_variance, plan
from agedepth.inference.layered.stack import Stack
from agedepth.inference.spans import SpanTables
from agedepth.units import Floats

_PASSES_AFTER_REDRAW = 3
_MOST_PASSES = 500
_MOST_LOST = 0.06  # a draw's memory of the last, times the share of variance that it could lose


class StackDraws(NamedTuple):
    """Draws as (chain, draw, ...), with the diagnostics of the ages and the sweeps run."""

    ages: Floats
    anchor: Floats
    slopes: Floats
    durations: Floats
    hiatus_depths: Floats
    diagnostics: Diagnostics
    iterations: int


def sample_stack(
    tables: Sequence[Steps],
    stack: Stack,
    spans: SpanTables,
    date_spread: Floats,
    grid: Floats,
    run: Run,
) -> StackDraws:
    """Sample until converged.

    Where the dates' depths are redrawn, a chain must also settle to each new set before its draw
    is kept, or the result is too narrow. It has done so if successive draws are independent.

    Args:
        tables: For each slope, and then for each duration.
        stack: The boundaries and dates.
        spans: The dates' likelihoods.
        date_spread: The rough error of each date.
        grid: The depths at which to record ages.
        run: The settings.
    """
    densities, directions, guess = plan(tables, stack, date_spread)
    layers, gaps = len(stack.cells) - 1, int(np.count_nonzero(stack.hiatus))
    ages, others = len(grid) + gaps, len(guess) + gaps
    streams = run.generators(run.sampling.chains)
    starts = [(layered.start(densities, stack, guess, rng), rng) for rng in streams]
    in_bed = bed_variance(stack, guess[1:])
    share = float((in_bed / (in_bed + date_spread**2)).max())
    if stack.redraw:
        stack = stack._replace(passes=_PASSES_AFTER_REDRAW)
    while True:
        advance = partial(layered.advance, densities, stack, spans, directions, grid)
        workload = layered.workload(stack, len(guess), ages + others)
        chains = [partial(advance, *start) for start in starts]
        sample = sample_until_converged(chains, ages, others, workload, run)
        factor = _settling_factor(sample, ages, share) if stack.redraw else 1
        if factor == 1:
            break
        stack = stack._replace(passes=stack.passes * factor)
        if stack.passes > _MOST_PASSES:
            raise InputError(
                "The fit is too slow to follow dates whose positions are redrawn. Set "
                "date_positions to 'inferred'."
            )
    ends = np.cumsum([len(grid), gaps, 1, layers, gaps])
    on_grid, _, anchor, slopes, durations, depths = np.split(sample.draws, ends, axis=2)
    return StackDraws(
        on_grid, anchor[..., 0], slopes, durations, depths, sample.diagnostics, sample.iterations
    )


def _settling_factor(sample: Sample, ages: int, share: float) -> int:
    """How many times more work each draw needs to forget the one before, well enough."""
    centred = sample.draws[..., :ages] - sample.draws[..., :ages].mean(axis=(0, 1))
    lagged = np.einsum("cdq,cdq->q", centred[:, 1:], centred[:, :-1])
    memory = float((lagged / np.einsum("cdq,cdq->q", centred, centred)).max())
    noise = 2 / np.sqrt(centred[..., 0].size)
    if (memory - noise) * share < _MOST_LOST or not converged(sample.diagnostics):
        return 1
    return ceil(log(_MOST_LOST / (2 * share)) / log(memory))
