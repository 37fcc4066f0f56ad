"""The exact solver for ages whose increments are independent, given a few hyperparameters.

The ages of the levels are then a Markov chain. A pass forwards over cells of age gives the evidence
for each value of the hyperparameters, a pass backwards the posterior of each level, and sampling
backwards gives independent draws. The cells of age and of the hyperparameters follow the posterior,
and are made finer until that no longer changes it.
"""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from agedepth.errors import InputError
from agedepth.inference import cells, passes
from agedepth.inference.increments import Bank
from agedepth.units import Floats, Ints

FIRST_CELLS = 24
TOLERANCE = 0.02
"""In `cells.disagreement`, between the last two grids."""

_SETTLED = 0.1
_MOST_SETTLING = 8
_LOST = 0.5  # a disagreement of more than an sd
_MOST_LOST = 3  # refinements in a row
_USUAL_TRIES = 3
_MOST_ROUGHNESS_CELLS = 40
_GROWTH = 1.5
_ROUGH_GROWTH = 1.3
_FINE_SHARE = 0.2  # the roughness needs no more cells once none holds more than this
_KEPT = 0.5
_HELD_ERROR = 0.75  # of the tolerance
_NEIGHBOURS = 1  # on each side of a level, which are refined with it
_MOST_CELLS = 420
_MOST_WORK = 2e9  # pairs of cells in one solution: some five seconds
_MOST_STORED = 3e7  # pairs of cells along one rung
_PILOT_DRAWS = 400


class ImpossibleError(ArithmeticError):
    """No ages satisfy both the prior and the likelihoods, to the precision of a float."""


class Stage(NamedTuple):
    """Consecutive steps that share an unknown, such as a mean rate, with a rung for each value.

    Attributes:
        log_prior: Of each rung.
        laws: The law of each step in the `Bank`, as (rung, step).
        means: The mean time of each step, as (rung, step).
        factors: The row of the likelihood at the end of each step, as (rung, step).
    """

    log_prior: Floats
    laws: Ints
    means: Floats
    factors: Ints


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
    """

    edges: Floats
    roughness: Floats
    scales: tuple[Floats, ...] = ()
    pilot: Floats | None = None
    padding: Ints | int = 0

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

    def solve(self) -> "Solution":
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
        for number in range(len(case.stages) - 2, -1, -1):
            finish = marginals[firsts[number + 1]] / np.maximum(starts[number + 1], 1e-280)
            run(number, finish, marginals[firsts[number] : firsts[number + 1] + 1])
        return _Passed(evidence, starts, all_ends), marginals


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

    def choose(self, count: int, rng: np.random.Generator) -> tuple[Ints, Ints]:
        """Draws of the case and of the rung of its last stage."""
        masses = [
            weight * passed.ends[-1].sum(axis=(1, 2))
            for weight, passed in zip(self.weights, self.passed, strict=True)
        ]
        chosen = _pick(np.concatenate(masses), rng.random(count))
        firsts = np.cumsum([0, *map(len, masses)])
        case = np.searchsorted(firsts, chosen, "right") - 1
        return case, chosen - firsts[case]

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

    def next_grid(
        self,
        count: int,
        limits: tuple[float, float],
        growth: float = 1.0,
        kept: float = 0.0,
        held: Collection[int] = (),
    ) -> Grid:
        """A grid of `count` cells of age that follows this posterior, but at the levels `held`.

        The roughness gets `growth` times as many cells, if it needs them. `kept` is as in
        `cells.follow`.
        """
        grid, case, by_level = self.chain.grid, self.chain.cases[-1], []
        rows = np.hstack([case.first_factor, *(stage.factors[0] for stage in case.stages)])
        for level, used in enumerate(grid.used):
            new = old = grid.edges[level, : used + 1]
            if level not in held:
                mass = self.marginals[level, :, :used]
                new = cells.follow(old, mass.sum(axis=0), count, limits, kept)
                if case.group == 0:  # Otherwise a level has no one likelihood.
                    new = cells.keep_apart(
                        new, old, mass, self.chain.likelihood[rows[level], :, :used]
                    )
            by_level.append(new)
        edges = np.array([cells.padded(new, count) for new in by_level])
        padding = np.array([count + 1 - len(new) for new in by_level])
        by_cell = np.bincount([case.cell for case in self.chain.cases], self.weights).astype(float)
        joint = self.marginals[0].sum(axis=1).reshape([len(scale) - 1 for scale in grid.scales])
        masses = [np.moveaxis(joint, axis, 0) for axis in range(joint.ndim)]
        scales = tuple(
            cells.follow(old, mass.reshape(len(mass), -1).sum(axis=1), len(mass), None)
            for old, mass in zip(grid.scales, masses, strict=True)
        )
        roughness = grid.roughness
        if len(by_cell) > 1:
            coarse = by_cell.max() > _FINE_SHARE * by_cell.sum()
            wanted = min(round(len(by_cell) * growth**coarse), _MOST_ROUGHNESS_CELLS)
            roughness = cells.follow(roughness, by_cell, wanted, None)
        return Grid(edges, roughness, scales, grid.pilot, padding)


def _pick(weights: Floats, uniforms: Floats) -> Ints:
    below = weights.cumsum()
    return np.searchsorted(below[:-1], uniforms * below[-1], "right")


def _fine_enough(errors: Floats, tolerance: float) -> set[int]:
    """The levels that need no more cells, if the trouble is confined to a few others."""
    rough = np.flatnonzero(errors > _HELD_ERROR * tolerance)
    near = rough[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)
    fine = set(range(len(errors))).difference(near.ravel().tolist())
    return fine if len(fine) > len(errors) / 2 else set()


def solve(
    pose: Callable[[Grid], Chain],
    grid: Grid,
    limits: tuple[float, float],
    progress: Callable[[str, float], None],
    tolerance: float = TOLERANCE,
) -> Solution:
    """Move the grid until it settles, then refine it until the posterior stops changing.

    Args:
        pose: Puts the model on a grid.
        grid: The first grid, which must reach wherever an age could be.
        limits: The youngest and oldest possible age.
        progress: Is told of each grid.
        tolerance: The error at which to stop. A bound on the work may stop it sooner.

    Raises:
        ImpossibleError: The likelihoods contradict the prior.
        InputError: Each finer grid finds quite different ages.
    """
    rng = np.random.default_rng(0)  # Pilot draws only place cells.
    solution, settling, tries = pose(grid).solve(), True, 0
    held: set[int] = set()
    lost = 0
    while True:
        old, tries = solution.chain.grid, tries + 1
        count = FIRST_CELLS if settling else round(old.cells * _GROWTH)
        progress(f"Solving on {count} cells of age", min(1.0, tolerance / solution.error))
        harder = tries > _USUAL_TRIES
        growth = 1.0 if settling and not harder else _ROUGH_GROWTH
        # A wide cell can hold probability that vanishes once it is split, and returns when the
        # parts are joined again. Remembering the old cells ends that cycle.
        grid = solution.next_grid(count, limits, growth, _KEPT * (tries > 2), held)
        if old.cells == FIRST_CELLS or solution.error > _SETTLED:
            pilot = solution.draw(_PILOT_DRAWS, rng).ages
            if harder and old.pilot is not None:
                # Rival modes may be taking turns, so the last ones are remembered.
                pilot = np.concatenate([pilot, old.pilot[::2]])
            grid = replace(grid, pilot=pilot)
        chain = pose(grid)
        too_large = count > _MOST_CELLS or len(grid.edges) * count**2 > _MOST_STORED
        spent = not settling and (too_large or chain.work > _MOST_WORK)
        if lost >= (1 if spent else _MOST_LOST):
            raise InputError(
                "This model is too stiff for these dates: it can follow only some of them, and "
                "finds no stable choice of which. Add boundaries or hiatuses where the rate "
                "changes, or choose a model that can bend more, such as the default one."
            )
        if spent:
            return solution
        before, solution = solution.marginals.sum(axis=1), chain.solve()
        errors = cells.disagreement(old.edges, before, grid.edges, solution.marginals.sum(axis=1))
        error, held = float(errors.max()), set() if settling else _fine_enough(errors, tolerance)
        solution = replace(solution, error=max(error, 1e-9))
        if not settling and error < tolerance:
            return solution
        lost = 0 if settling or error < _LOST else lost + 1
        settling = settling and error > _SETTLED and tries < _MOST_SETTLING
