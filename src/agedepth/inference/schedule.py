"""Which moves a chain makes when, so that its effort goes where it mixes slowly.

One pair of conflicting dates can mix a hundred times more slowly than the rest of a core. Repeating
only the moves that reach it costs far less than thinning the whole chain.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from agedepth.units import Floats, Ints

_GOLDEN = (5**0.5 - 1) / 2


class Workload(NamedTuple):
    """A chain's moves. Each changes the recorded quantities begin..end, at some cost."""

    begin: Ints
    end: Ints
    cost: Floats


class Sweeps(NamedTuple):
    """Orders for a kernel. Sweep i makes the first `length[i]` moves of `order`.

    It tunes its steps at the rate `gain[i]`, and records the state in row `row[i]` of the output
    unless that is negative.
    """

    order: Ints
    length: Ints
    gain: Floats
    row: Ints


@dataclass(frozen=True)
class Round:
    """A stretch of tuning and then of kept draws, with each move made `repeats` times a draw."""

    repeats: Ints
    tuning_draws: int
    draws: int
    first: bool = False

    @property
    def thinning(self) -> int:
        """The sweeps from one draw to the next."""
        return int(self.repeats.max())

    @property
    def length(self) -> int:
        """The number of sweeps."""
        return (self.tuning_draws + self.draws) * self.thinning

    def work(self, workload: Workload) -> float:
        """The cost of the whole round."""
        return float((self.tuning_draws + self.draws) * self.repeats @ workload.cost)

    def sweeps(self, begin: int, end: int) -> Sweeps:
        """The orders for a part of the round."""
        order = np.argsort(-self.repeats, kind="stable")
        # Ranked by the golden ratio, the sweeps that include a move are spread evenly.
        rank = (np.arange(self.thinning) * _GOLDEN % 1).argsort().argsort()
        sweep = np.arange(begin, end)
        draw, phase = np.divmod(sweep, self.thinning)
        count = np.searchsorted(-self.repeats[order], -rank[phase])
        tuning = self.tuning_draws * self.thinning
        gain = np.minimum(0.8, 30 / (sweep + 1)) if self.first else 0.03
        row = np.where(phase == self.thinning - 1, draw - self.tuning_draws, -1)
        return Sweeps(order, count, np.where(sweep < tuning, gain, 0.0), row)


def repeats_for(effort: Floats, workload: Workload) -> Ints:
    """How often to make each move, given the sweeps a draw that each quantity needs.

    A wide move does little for one slow spot, so it goes by its mean need as well as its greatest.
    """
    limits = np.column_stack([workload.begin, workload.end]).ravel()
    padded = np.append(effort, 0)
    most, total = (ufunc.reduceat(padded, limits)[::2] for ufunc in (np.maximum, np.add))
    mean = total / (workload.end - workload.begin)
    return np.ceil(mean**0.75 * most**0.25 - 1e-9).astype(np.int64)
