"""The exact solver for ages whose increments are independent, given a few hyperparameters.

The ages of the levels are then a Markov chain. A pass forwards over cells of age gives the evidence
for each value of the hyperparameters, a pass backwards the posterior of each level, and sampling
backwards gives independent draws. `refinement` finds the cells.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agedepth.inference import passes
from agedepth.inference.increments import Bank
from agedepth.units import Floats, Ints


class ImpossibleError(ArithmeticError):
    """No ages satisfy both the prior and the likelihoods, to the precision of a float."""


class Stage(NamedTuple):
    """Consecutive steps that share an unknown, such as a mean rate, with a rung for each value.

    Attributes:
        log_prior: Of each rung.
        laws: The law of each step in the `Bank`, as (rung, step).
        means: The mean time of each step, as (rung, step).
        factors: The row of the likelihood at the end of each step, as (rung, step).
        roughness: If the stage has a roughness of its own, each rung's cell of that.
    """

    log_prior: Floats
    laws: Ints
    means: Floats
    factors: Ints
    roughness: Ints | None = None

    @classmethod
    def of_cells(cls, stages: Sequence[Stage]) -> Stage:
        """A stage with a roughness of its own, from its rungs in each cell of that."""
        cell = np.repeat(np.arange(len(stages)), [len(stage.laws) for stage in stages])
        log_prior, laws, means, factors = map(np.concatenate, list(zip(*stages, strict=True))[:4])
        return cls(log_prior, laws, means, factors, cell)


class Case(NamedTuple):
    """The whole chain for one value of the hyperparameter that all stages share.

    Attributes:
        stages: From the youngest level to the oldest.
        cell: Which cell of `Grid.roughness` it stands for.
        log_prior: Of that cell.
        first_factor: The row of the likelihood at the first level.
        group: Cases compete within their group, and the groups are averaged.
    """

    stages: Sequence[Stage]
    cell: int = 0
    log_prior: float = 0.0
    first_factor: int = 0
    group: int = 0


@dataclass(frozen=True, eq=False)
class Grid:
    """The edges of all cells.

    Attributes:
        edges: Of age, as (level, edge).
        roughness: Of the hyperparameter of the increments. A fixed one has a single cell.
        scales: Of each hyperparameter of the likelihoods, uniform a priori. Their combinations,
            in C order, are the variants.
        pilot: Some draws of the ages from the last grid, as (draw, level), if there was one.
        padding: How many of each level's last cells are not used, as it needs fewer than others.
        own_roughness: Of the roughness of each stage that has its own.
    """

    edges: Floats
    roughness: Floats
    scales: tuple[Floats, ...] = ()
    pilot: Floats | None = None
    padding: Ints | int = 0
    own_roughness: tuple[Floats, ...] = ()

    @property
    def cells(self) -> int:
        """How many cells of age each level has."""
        return self.edges.shape[1] - 1

    @property
    def used(self) -> Ints:
        """How many of those each level uses."""
        return np.full(len(self.edges), self.cells) - self.padding

    @property
    def variant_prior(self) -> Floats:
        """The prior probability of each variant."""
        prior = np.ones(1)
        for edges in self.scales:
            prior = np.outer(prior, np.diff(edges) / np.ptp(edges)).ravel()
        return prior


class Paths(NamedTuple):
    """Draws: `ages` as (draw, level), and each draw's case, variant and (draw, stage) rungs."""

    ages: Floats
    case: Ints
    variant: Ints
    rungs: Ints


class _Passed(NamedTuple):
    log_evidence: float
    starts: list[Floats]
    ends: list[Floats]  # (rung, variant, cell), summing to 1 for each stage
    rungs: list[Floats]  # the posterior of each stage's rungs


@dataclass(frozen=True, eq=False)
class Chain:
    """A model on one grid. `likelihood` is (row, variant, cell), at most 1."""

    grid: Grid
    likelihood: Floats
    bank: Bank
    cases: Sequence[Case]

    @property
    def work(self) -> float:
        """The pairs of cells that solving it visits."""
        steps = sum(stage.laws.size for case in self.cases for stage in case.stages)
        return steps * float(np.mean(self.grid.used**2)) * (1 + self.likelihood.shape[1] / 8)

    def solve(self) -> Solution:
        """The posterior on this grid."""
        groups = np.array([case.group for case in self.cases])
        weights, passed = np.zeros(len(groups)), {}
        marginals = np.zeros((len(self.grid.edges), *self.likelihood.shape[1:]))
        for group in np.unique(groups):
            members = np.flatnonzero(groups == group).tolist()
            pooled, total = np.zeros_like(marginals), -np.inf
            for number in members:
                passed[number], own = self._pass(self.cases[number])
                if (evidence := passed[number].log_evidence) > -np.inf:
                    total = np.logaddexp(total, evidence)
                    pooled += np.exp(evidence - total) * (own - pooled)
            if not (np.isfinite(total) and (pooled.sum(axis=(1, 2)) > 0.99).all()):
                raise ImpossibleError
            weights[members] = np.exp([passed[number].log_evidence - total for number in members])
            marginals += pooled
        ordered = [passed[number] for number in range(len(groups))]
        return Solution(self, weights / weights.sum(), marginals / weights.sum(), ordered)

    def draw_stage(
        self, stage: Stage, first: int, start: Floats, paths: Paths, rng: np.random.Generator
    ) -> Floats:
        """The ages along a stage from level `first`, for paths cut to its ages and rungs."""
        order = np.argsort(paths.rungs, kind="stable")
        ages = paths.ages[order]
        chosen = (paths.rungs[order], paths.variant[order], rng.random((*ages.shape, 2)))
        passes.draw_back(*self._arguments(stage, first), start, *chosen, ages)
        return ages[np.argsort(order)]

    @cached_property
    def _packed(self) -> tuple[Ints, Floats]:
        return self.bank.packed()

    def _arguments(self, stage: Stage, first: int) -> tuple[Floats | Ints, ...]:
        levels = (self.grid.edges[first:], self.grid.used[first:])
        arrays = (*levels, self.likelihood, stage.factors, stage.laws, stage.means)
        return (*(np.require(array, requirements=["C", "W"]) for array in arrays), *self._packed)

    def _pass(self, case: Case) -> tuple[_Passed, Floats]:
        start = self.likelihood[case.first_factor] * np.diff(self.grid.edges[0])
        start = start * self.grid.variant_prior[:, None]
        evidence, starts, all_ends = case.log_prior + np.log(start.sum()), [start / start.sum()], []
        firsts = np.cumsum([0, *(stage.laws.shape[1] for stage in case.stages)])
        marginals = np.zeros((firsts[-1] + 1, *start.shape))
        marginals[0] = starts[0]

        def run(number: int, finish: Floats, out: Floats) -> tuple[float, Floats]:
            stage = case.stages[number]
            weights, ends = stage.log_prior.copy(), np.empty((len(stage.laws), *start.shape))
            out[:] = 0
            arguments = self._arguments(stage, firsts[number])
            passes.sweep(*arguments, starts[number], finish, weights, ends, out)
            out /= np.maximum(out.sum(axis=(1, 2), keepdims=True), 1e-300)
            total = np.logaddexp.reduce(weights)
            return total, ends * np.exp(weights - max(total, -1e300))[:, None, None]

        for number in range(len(case.stages)):
            out = marginals[firsts[number] :] if number == len(case.stages) - 1 else marginals[:0]
            gained, ends = run(number, np.ones_like(start), out)
            evidence += gained
            starts.append(ends.sum(axis=0))
            all_ends.append(ends)
        rungs = [all_ends[-1].sum(axis=(1, 2))]
        for number in range(len(case.stages) - 2, -1, -1):
            finish = marginals[firsts[number + 1]] / np.maximum(starts[number + 1], 1e-280)
            _, ends = run(number, finish, marginals[firsts[number] : firsts[number + 1] + 1])
            rungs.insert(0, ends.sum(axis=(1, 2)))
        return _Passed(evidence, starts, all_ends, rungs), marginals


@dataclass(frozen=True, eq=False)
class Solution:
    """A chain's posterior.

    Attributes:
        chain: What was solved.
        weights: The probability of each case.
        marginals: The probability of each (level, variant, cell). Divided by a date's likelihood,
            they give its level's posterior without it.
        passed: What sampling needs of each case.
        error: The `disagreement` with the grid before.
    """

    chain: Chain
    weights: Floats
    marginals: Floats
    passed: Sequence[_Passed]
    error: float = np.inf

    def own_roughness(self) -> list[Floats]:
        """The probability of each cell of each of `Grid.own_roughness`."""
        by_case = [
            [
                np.bincount(stage.roughness, weight * rungs)
                for stage, rungs in zip(case.stages, passed.rungs, strict=True)
                if stage.roughness is not None
            ]
            for case, passed, weight in zip(
                self.chain.cases, self.passed, self.weights, strict=True
            )
        ]
        return [np.sum(masses, axis=0) for masses in zip(*by_case, strict=True)]

    def draw(self, count: int, rng: np.random.Generator) -> Paths:
        """Independent draws."""
        edges, cases = self.chain.grid.edges, self.chain.cases
        case = _pick(self.weights, rng.random(count))
        ages, variant = np.empty((count, len(edges))), np.empty(count, np.int64)
        rungs = np.empty((count, len(cases[0].stages)), np.int64)
        for number in np.unique(case):
            rows, passed, last = np.flatnonzero(case == number), self.passed[number], len(edges) - 1
            chosen = _pick(passed.starts[-1].ravel(), rng.random(len(rows)))
            variant[rows], cell = np.divmod(chosen, self.chain.grid.cells)
            ages[rows, last] = rng.uniform(edges[last, cell], edges[last, cell + 1])
            for place, stage in reversed(list(enumerate(cases[number].stages))):
                cell = np.searchsorted(edges[last, 1:-1], ages[rows, last], "right")
                below = passed.ends[place][:, variant[rows], cell].cumsum(axis=0)
                rungs[rows, place] = (below[:-1] < rng.random(len(rows)) * below[-1]).sum(axis=0)
                first = last - stage.laws.shape[1]
                part = Paths(ages[rows, first : last + 1], rows, variant[rows], rungs[rows, place])
                ages[rows, first : last + 1] = self.chain.draw_stage(
                    stage, first, passed.starts[place], part, rng
                )
                last = first
        return Paths(np.maximum.accumulate(ages, axis=1), case, variant, rungs)


def _pick(weights: Floats, uniforms: Floats) -> Ints:
    below = weights.cumsum()
    return np.searchsorted(below[:-1], uniforms * below[-1], "right")
