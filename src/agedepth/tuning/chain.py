"""The rate as a Markov chain from block to block, with cycles that come and go.

A state is a rate and whether cycles are recorded. Those with cycles come first, on a fine lattice.
Those without lie on a coarse one, and wander as widely as a curve that has only dates.
"""

from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agedepth.units import Floats, Ints

_COARSE = 0.09
_SMALL_CHANGE = 0.24  # the most, in log rate, across which phases are carried
ROUGHNESS = np.array([0.008, 0.016, 0.032, 0.064, 0.128])
"""Scales of the change in log rate from one block to the next, where there are cycles."""

_STEP, _STEP_SD = 0.03, 0.5
_FADE = 0.015
_RETURN, _MOST_RETURNS = 0.03, 3  # a block, and expected in a record
_BREAK_SDS = 0.15, 0.8
_LEAST_WANDER = 0.15


@dataclass(frozen=True)
class Lattice:
    """The states.

    Attributes:
        slowest: The least rate at which there can be cycles.
        fastest: The greatest.
        finer: How many states with cycles there are to each without.
        beyond: How far past those limits the log rate can go where there are no cycles.
    """

    slowest: float
    fastest: float
    finer: int
    beyond: float = 0.0

    @cached_property
    def _bins(self) -> tuple[int, float]:
        width = np.log(self.fastest / self.slowest)
        count = int(np.ceil(width / _COARSE))
        return count, width / count

    @property
    def cyclic(self) -> int:
        """The number of states with cycles."""
        return self._bins[0] * self.finer

    @cached_property
    def log_rate(self) -> Floats:
        """Of each state."""
        count, width = self._bins
        extra = round(self.beyond / _COARSE)
        places = [
            (np.arange(self.cyclic) + 0.5) / self.finer,
            np.arange(-extra, count + extra) + 0.5,
        ]
        return np.log(self.slowest) + width * np.concatenate(places)

    @cached_property
    def has_cycles(self) -> NDArray[np.bool_]:
        """Of each state."""
        return np.arange(len(self.log_rate)) < self.cyclic

    @cached_property
    def width(self) -> Floats:
        """The range of log rates that each state stands for."""
        return self._bins[1] / np.where(self.has_cycles, self.finer, 1)

    @cached_property
    def slowness(self) -> Floats:
        """Time per length."""
        return np.exp(-self.log_rate)

    def small_changes(self, scale: float) -> Floats:
        """Their prior, with heavy tails, centred on no change."""
        reach = min(round(_SMALL_CHANGE / self.width[0]), self.cyclic)
        weight = (1 + (np.arange(-reach, reach + 1) * self.width[0] / scale) ** 2 / 4) ** -2.5
        return weight / weight.sum()

    def moves(self, sds: Floats, weights: Floats, to_cycles: Floats) -> Floats:
        """Transitions by a mixture of normal changes, given each state's chance of cycles next."""
        change = self.log_rate - self.log_rate[:, None]
        density = np.exp(-0.5 * (change[..., None] / sds) ** 2) @ (weights / sds) * self.width
        density /= density[:, self.cyclic :].sum(axis=1, keepdims=True)
        density[:, : self.cyclic] *= to_cycles[:, None]
        density[:, self.cyclic :] *= 1 - to_cycles[:, None]
        return density / density.sum(axis=1, keepdims=True)


class Scores(NamedTuple):
    """Log-likelihoods of the blocks, over that of noise alone.

    Attributes:
        fresh: (block, rate), with the phases unknown.
        carried: (block, rate, nearby rate above), with the phases carried from the block above.
        quiet: (block,), with no cycles.
    """

    fresh: Floats
    carried: Floats
    quiet: Floats


class Wander(NamedTuple):
    """How the log rate varies where there are no cycles, per metre."""

    variance: float
    steps: float
    step_sd: float


@dataclass(frozen=True, eq=False)
class Chain:
    """The prior of the states times the records' likelihood.

    Attributes:
        lattice: The states.
        edges: Of the blocks.
        breaks: Whether a hiatus or a boundary lies above each block.
        scores: The likelihood.
        wander: The prior without cycles.
        change: That of small changes with cycles.
    """

    lattice: Lattice
    edges: Floats
    breaks: NDArray[np.bool_]
    scores: Scores
    wander: Wander
    change: Floats

    def __len__(self) -> int:
        return len(self.breaks)

    @cached_property
    def log_scale(self) -> Floats:
        """What each block's weights are divided by, to stay in range."""
        fresh, carried, quiet = self.scores
        return np.max([fresh.max(axis=1), carried.max(axis=(1, 2)), quiet], axis=0)

    def start(self) -> Floats:
        """The weight of each state in the first block."""
        lattice = self.lattice
        outside = np.abs(lattice.log_rate - lattice.log_rate[: lattice.cyclic].mean())
        outside = np.maximum(outside - np.log(lattice.fastest / lattice.slowest) / 2, 0)
        prior = lattice.width * np.exp(-0.5 * outside**2)
        prior /= 2 * np.where(lattice.has_cycles, *np.bincount(~lattice.has_cycles, prior))
        return prior * self._fresh[0]

    def after_break(self, block: int) -> Floats:
        """The weights of going from each state to each, across a hiatus."""
        return self._break * self._fresh[block]

    def onward(self, block: int) -> Floats:
        """The weights of going from each state of the block above to each of this one."""
        if self.breaks[block]:
            return self.after_break(block)
        weights = self._unsmooth(block) * self._fresh[block]
        weights[self._smooth[:2]] += self._carried(block)
        return weights

    def _through(self, block: int, mass: Floats, upwards: bool = False) -> Floats:
        """A vector times `onward`, or that times the vector, without making the matrix."""
        fresh, (above, below, *_) = self._fresh[block], self._smooth
        jumps = self._break if self.breaks[block] else self._unsmooth(block)
        moved = jumps @ (fresh * mass) if upwards else mass @ jumps * fresh
        if self.breaks[block]:
            return moved
        source, goal = (below, above) if upwards else (above, below)
        return moved + np.bincount(goal, mass[source] * self._carried(block), len(mass))

    def _carried(self, block: int) -> Floats:
        _, below, near, prior = self._smooth
        return prior * np.exp(self.scores.carried[block, below, near] - self.log_scale[block])

    @cached_property
    def _forward(self) -> tuple[Floats, Floats]:
        filtered, totals = np.empty((len(self), len(self.lattice.log_rate))), np.empty(len(self))
        for block in range(len(self)):
            weights = self._through(block, filtered[block - 1]) if block else self.start()
            totals[block] = weights.sum()
            filtered[block] = weights / totals[block]
        return filtered, np.log(totals) + self.log_scale

    @property
    def log_evidence(self) -> Floats:
        """What each block adds to the log Bayes factor against noise."""
        return self._forward[1]

    def posterior(self) -> Floats:
        """The probability of each state given the records alone, as (block, state)."""
        result, below = self._forward[0].copy(), np.ones(len(self.lattice.log_rate))
        for block in range(len(self) - 1, 0, -1):
            below = self._through(block, below, upwards=True)
            below /= below.max()
            result[block - 1] *= below
        return result / result.sum(axis=1, keepdims=True)

    def within(self, low: float, high: float) -> Chain:
        """The same with cycles throughout, at log rates kept between two limits."""
        log_rate, (fresh, carried, quiet) = (
            self.lattice.log_rate[: self.lattice.cyclic],
            self.scores,
        )
        penalty = 10.0 * ((log_rate < low) | (log_rate > high))
        return replace(self, scores=Scores(fresh - penalty, carried - penalty[:, None], quiet - 10))

    def without_cycles(self) -> Chain:
        """The same if the records are noise throughout."""
        fresh, carried, quiet = self.scores
        never = np.broadcast_to(-np.inf, fresh.shape), np.broadcast_to(-np.inf, carried.shape)
        return replace(self, scores=Scores(*never, quiet))

    @cached_property
    def _fresh(self) -> Floats:
        scores = np.repeat(self.scores.quiet[:, None], len(self.lattice.log_rate), axis=1)
        scores[:, : self.lattice.cyclic] = self.scores.fresh
        return np.exp(np.maximum(scores - self.log_scale[:, None], -100))

    @cached_property
    def _smooth(self) -> tuple[Ints, Ints, Ints, Floats]:
        below, near = np.indices((self.lattice.cyclic, len(self.change)))
        above = below + near - len(self.change) // 2
        inside = (above >= 0) & (above < self.lattice.cyclic)
        above, below, near = above[inside], below[inside], near[inside]
        prior = self.change[near] / np.bincount(above, self.change[near])[above]
        return above, below, near, (1 - _STEP - _FADE) * prior

    @cached_property
    def _break(self) -> Floats:
        stays = np.where(self.lattice.has_cycles, 0.9, 0.2)
        return self.lattice.moves(np.array(_BREAK_SDS), np.ones(2), stays)

    def _unsmooth(self, block: int) -> Floats:
        """The prior of every transition in which the phases are not carried."""
        distance = (self.edges[block + 1] - self.edges[block - 1]) / 2
        returns = min(_RETURN, _MOST_RETURNS / len(self))
        return _unsmooth(
            self.lattice, self.wander, 2 ** (round(2 * np.log2(distance)) / 2), returns
        )


@lru_cache(maxsize=32)
def _unsmooth(lattice: Lattice, wander: Wander, distance: float, returns: float) -> Floats:
    sd = max(np.sqrt(wander.variance * distance), _LEAST_WANDER)
    steps = min(wander.steps * distance, 0.5)
    sds, weights = np.array([sd, np.hypot(sd, wander.step_sd)]), np.array([1 - steps, steps])
    to_cycles = np.where(lattice.has_cycles, 0, returns)
    prior = lattice.moves(sds, weights, to_cycles)
    # Where cycles end or begin the rock changes, so their rate says little of that beside them.
    changed = lattice.moves(np.array([np.hypot(sd, _BREAK_SDS[1])]), np.ones(1), to_cycles)
    prior = np.where(lattice.has_cycles[:, None] | lattice.has_cycles, changed, prior)
    stepping = lattice.moves(np.array([_STEP_SD]), np.ones(1), lattice.has_cycles.astype(float))
    prior[: lattice.cyclic] = (_FADE * prior + _STEP * stepping)[: lattice.cyclic]
    return prior
