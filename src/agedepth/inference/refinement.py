"""Finding the exact solver's grid: cells follow the posterior, and get finer until it settles."""

from collections.abc import Callable, Collection
from dataclasses import replace

import numpy as np

from agedepth.errors import InputError
from agedepth.inference import cells
from agedepth.inference.exact import Chain, Grid, Solution
from agedepth.units import Floats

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

Abandon = Callable[[Solution], bool]


def solve(
    pose: Callable[[Grid], Chain],
    grid: Grid,
    limits: tuple[float, float],
    progress: Callable[[str, float], None],
    abandon: Abandon | None = None,
    tolerance: float = TOLERANCE,
) -> Solution:
    """Move the grid until it settles, then refine it until the posterior stops changing.

    Args:
        pose: Puts the model on a grid.
        grid: The first grid, which must reach wherever an age could be.
        limits: The youngest and oldest possible age.
        progress: Is told of each grid.
        abandon: Is asked of a solution that is slow to settle, which is returned if it says so.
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
        grid = _next_grid(solution, count, limits, growth, _KEPT * (tries > 2), held)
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
        if abandon and count > FIRST_CELLS * _GROWTH and abandon(solution):
            return solution
        lost = 0 if settling or error < _LOST else lost + 1
        settling = settling and error > _SETTLED and tries < _MOST_SETTLING


def _next_grid(
    solution: Solution,
    count: int,
    limits: tuple[float, float],
    growth: float = 1.0,
    kept: float = 0.0,
    held: Collection[int] = (),
) -> Grid:
    """A grid of `count` cells of age that follows the posterior, but at the levels `held`.

    The roughness gets `growth` times as many cells, if it needs them. `kept` is as in
    `cells.follow`.
    """
    grid, case, by_level = solution.chain.grid, solution.chain.cases[-1], []
    rows = np.hstack([case.first_factor, *(stage.factors[0] for stage in case.stages)])
    for level, used in enumerate(grid.used):
        new = old = grid.edges[level, : used + 1]
        if level not in held:
            mass = solution.marginals[level, :, :used]
            new = cells.follow(old, mass.sum(axis=0), count, limits, kept)
            if case.group == 0:  # Otherwise a level has no one likelihood.
                new = cells.keep_apart(
                    new, old, mass, solution.chain.likelihood[rows[level], :, :used]
                )
        by_level.append(new)
    edges = np.array([cells.padded(new, count) for new in by_level])
    padding = np.array([count + 1 - len(new) for new in by_level])
    by_cell = np.bincount([case.cell for case in solution.chain.cases], solution.weights).astype(
        float
    )
    joint = solution.marginals[0].sum(axis=1).reshape([len(scale) - 1 for scale in grid.scales])
    masses = [np.moveaxis(joint, axis, 0) for axis in range(joint.ndim)]
    scales = tuple(
        cells.follow(old, mass.reshape(len(mass), -1).sum(axis=1), len(mass), None)
        for old, mass in zip(grid.scales, masses, strict=True)
    )
    roughness, *own = (
        _next_roughness(old, mass, growth)
        for old, mass in zip(
            (grid.roughness, *grid.own_roughness), (by_cell, *solution.own_roughness()), strict=True
        )
    )
    return Grid(edges, roughness, scales, grid.pilot, padding, tuple(own))


def _next_roughness(edges: Floats, mass: Floats, growth: float) -> Floats:
    if len(mass) == 1:
        return edges
    coarse = mass.max() > _FINE_SHARE * mass.sum()
    wanted = min(round(len(mass) * growth**coarse), _MOST_ROUGHNESS_CELLS)
    return cells.follow(edges, mass, wanted, None)


def _fine_enough(errors: Floats, tolerance: float) -> set[int]:
    """The levels that need no more cells, if the trouble is confined to a few others."""
    rough = np.flatnonzero(errors > _HELD_ERROR * tolerance)
    near = rough[:, None] + np.arange(-_NEIGHBOURS, _NEIGHBOURS + 1)
    fine = set(range(len(errors))).difference(near.ravel().tolist())
    return fine if len(fine) > len(errors) / 2 else set()
