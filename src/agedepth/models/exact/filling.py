"""Whole curves from the ages of some levels: bridges between them, walks beyond, and the jumps."""

from dataclasses import dataclass
from typing import Any, Protocol

import numpy as np

from agedepth.errors import InputError
from agedepth.inference import bridges
from agedepth.inference.chains import MAX_VALUES, Run
from agedepth.inference.diagnostics import Diagnostics, diagnose
from agedepth.inference.increments import PIECE_SHAPE
from agedepth.inference.refinement import TOLERANCE
from agedepth.models.common import survey
from agedepth.models.common.hiatuses import draw_priors, hiatus_parameters
from agedepth.models.exact.levels import Levels
from agedepth.posterior.ensemble import Ensemble
from agedepth.posterior.extrapolation import Continuation
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Draws
from agedepth.units import Floats, Ints

_OUTER_PLACES = np.linspace(0, 1, 61)[1:-1] ** 2
_REDRAWS = 50
_PINNED = 0.975
_CONTINUATION_STEPS = 200
_STRAIGHT = 1e12  # a gamma shape that leaves no scatter
_FAILED_GRID = 3 * TOLERANCE


class Process(Protocol):
    """How ages vary away from the levels. An `end` is 0 for the top and -1 for the base."""

    def roughness(self, levels: Floats, ages: Floats) -> Floats:
        """As for `bridges.fine_places`, as (draw, gap)."""

    def between(self, levels: Floats, ages: Floats, places: Floats, rng: Any) -> Floats:
        """Ages at the places, which are those of the nearer end where they lie beyond it."""

    def beyond(self, end: int, draws: Ints, distances: Floats, rng: Any) -> Floats:
        """The time that these draws take to go ascending (draw, place) distances from an end."""

    def drift(self, end: int) -> tuple[Floats, Floats]:
        """Each draw's mean time per depth past an end, and the gamma shape per depth."""


@dataclass(frozen=True, eq=False)
class GammaProcess:
    """Gamma increments. `shapes` is (draw, gap); `slope` and `k` are (draw, end)."""

    shapes: Floats
    slope: Floats
    k: Floats

    def roughness(self, levels: Floats, ages: Floats) -> Floats:
        return np.diff(ages) ** 2 / (self.shapes + 1)

    def between(self, levels: Floats, ages: Floats, places: Floats, rng: Any) -> Floats:
        return bridges.gamma_bridges(levels[0], ages, self.shapes, places, rng)

    def beyond(self, end: int, draws: Ints, distances: Floats, rng: Any) -> Floats:
        slope, k = (part[draws, None] for part in self.drift(end))
        return rng.standard_gamma(k * np.diff(distances, prepend=0)).cumsum(axis=1) * slope / k

    def drift(self, end: int) -> tuple[Floats, Floats]:
        return self.slope[:, end], np.minimum(self.k[:, end], _STRAIGHT)


@dataclass(frozen=True, eq=False)
class PoissonProcess:
    """Straight pieces, with the `changes` per depth and their gamma `scale`, as (draw, gap)."""

    changes: Floats
    scale: Floats

    def roughness(self, levels: Floats, ages: Floats) -> Floats:
        expected = self.changes * np.diff(levels)
        return np.diff(ages) ** 2 * expected / (expected + 1) ** 2

    def between(self, levels: Floats, ages: Floats, places: Floats, rng: Any) -> Floats:
        levels, ages = np.array(levels, order="C"), np.array(ages, order="C")
        return bridges.poisson_bridges(
            levels, ages, np.ascontiguousarray(self.changes), places, rng
        )

    def beyond(self, end: int, draws: Ints, distances: Floats, rng: Any) -> Floats:
        changes, scale = self.changes[draws, end], self.scale[draws, end, None]
        return scale * bridges.poisson_walks(np.ascontiguousarray(distances), changes, rng)

    def drift(self, end: int) -> tuple[Floats, Floats]:
        changes = self.changes[:, end]
        return PIECE_SHAPE * self.scale[:, end] * changes, changes * PIECE_SHAPE / (PIECE_SHAPE + 1)


def count_draws(run: Run, depths: int) -> int:
    """How many draws the user wants, if they can be held at this many depths."""
    count = run.sampling.chains * run.sampling.draws
    if count * depths > MAX_VALUES:
        raise InputError(
            f"{count:,} draws at {depths:,} depths pass the limit of {MAX_VALUES:,} values. Ask "
            "for fewer draws, or for the ages at those depths after the fit."
        )
    return count


def by_chain(values: Floats, run: Run) -> Floats:
    """Consecutive draws laid out as (chain, draw, ...)."""
    return values.reshape(run.sampling.chains, run.sampling.draws, *values.shape[1:])


def fill(
    levels: Levels,
    known: tuple[Floats, Floats],
    jumps: list[int],
    process: Process,
    error: float,
    run: Run,
) -> Draws:
    """The curves, with all that does not depend on the model. No date is an outlier yet.

    Args:
        levels: The section's layout.
        known: Places and their ages. Both broadcast to (draw, level).
        jumps: The steps among those that cross the hiatuses of `levels`.
        process: What happens elsewhere.
        error: What the solver's last refinement changed.
        run: The settings.
    """
    problem, (rng,) = levels.problem, run.generators(1, purpose=2)
    at, ages = np.broadcast_arrays(*known)
    steps = np.diff(ages)
    inner, steps[:, jumps] = steps[:, jumps], 0
    unbroken = np.column_stack([ages[:, 0], steps]).cumsum(axis=1)
    roughness = process.roughness(at, unbroken).mean(axis=0)
    grid = _grid(problem, bridges.fine_places(np.median(at, axis=0), _spread(ages), roughness))
    count_draws(run, len(grid))
    places = problem.section.without_slumps(grid)
    curves = process.between(at, unbroken, places, rng)

    depths = problem.section.hiatus_depths
    prior = draw_priors(problem, len(ages), rng).T
    durations = prior.copy()
    within = np.isin(depths, [level.depth for level in levels.breaks])
    above = ~within & (depths < problem.date_depths[0])
    durations[:, within] = inner
    for jump in np.flatnonzero(~above):
        curves[:, np.searchsorted(grid, depths[jump], "right") :] += durations[:, [jump]]
    draws = np.arange(len(ages))
    if (lower := places > at[:, -1].min()).any():
        curves[:, lower] += process.beyond(-1, draws, (places[lower] - at[:, -1:]).clip(0), rng)
    if (upper := (places < at[:, 0].max()) | (grid <= depths[above].max(initial=-np.inf))).any():
        distances = (at[:, :1] - places[upper][::-1]).clip(0)
        crossed = (grid[upper][::-1] <= depths[above, None]).astype(float)
        room = ages[:, 0] - problem.youngest
        elapsed, durations[:, above] = _walk_up(
            process, distances, crossed, prior[:, above], room, rng
        )
        curves[:, upper] -= elapsed[:, ::-1]
    curves = np.maximum.accumulate(curves.clip(problem.youngest), axis=1)

    durations = by_chain(durations, run)
    ensemble = Ensemble(
        grid, by_chain(curves, run), np.broadcast_to(depths, durations.shape), durations
    )
    # Where the coring date fixes the whole 95% range, a few stray draws have nothing to diagnose.
    pinned = (curves == problem.youngest).mean(axis=0) > _PINNED
    watched = np.where(pinned, problem.youngest, ensemble.age) if pinned.any() else ensemble.age
    if depths.size:
        watched = np.concatenate([watched, ensemble.ages(depths, older_side=True)], axis=2)
    step = float(np.ptp(levels.place)) / _CONTINUATION_STEPS
    notes = [
        *survey.check_hiatuses(problem, all_have_priors=True),
        *survey.note_dates_in_slumps(problem),
        *_note_grid(error),
    ]
    return Draws(
        ensemble,
        _continuation(process, 0, step, run),
        _continuation(process, -1, step, run),
        _allow_for_grid(diagnose(watched), error),
        0,
        np.full(len(problem.dates), np.nan),
        hiatus_parameters(problem, ensemble, rng),
        tuple(notes),
    )


def _spread(ages: Floats) -> Floats:
    """A variance for each level that rare gross outliers do not sway."""
    lower, upper = np.quantile(ages[:500], [0.16, 0.84], axis=0)
    return ((upper - lower) / 2) ** 2


def _grid(problem: Problem, places: Floats) -> Floats:
    """Depths for the places, with those that the problem names and some more beyond the ends."""
    section, (top, base) = problem.section, problem.extent
    inside = section.with_slumps(places)
    asked = () if problem.depths is None else section.downward(problem.depths)
    parts: list[Any] = [
        inside,
        problem.date_depths,
        [top, base],
        asked,
        [b.depth for b in section.breaks],
    ]
    parts += [inside[0] + min(top - inside[0], 0) * _OUTER_PLACES]
    parts += [inside[-1] + max(base - inside[-1], 0) * _OUTER_PLACES]
    grid = np.unique(np.concatenate(parts))
    edges = section.slump_edges.ravel()
    return np.union1d(grid, edges[(edges > grid[0]) & (edges < grid[-1])])


def _walk_up(
    process: Process,
    distances: Floats,
    crossed: Floats,
    prior: Floats,
    room: Floats,
    rng: np.random.Generator,
) -> tuple[Floats, Floats]:
    """The time to each place above the levels, and the durations of the hiatuses on the way.

    A walk that would pass the coring date is drawn again, and at last squeezed to end on it.
    """
    elapsed, durations = np.empty(distances.shape), prior.copy()
    draws = np.arange(len(room))
    for _ in range(_REDRAWS):
        durations[draws] = prior[rng.integers(len(prior), size=len(draws))]
        elapsed[draws] = (
            process.beyond(0, draws, distances[draws], rng) + durations[draws] @ crossed
        )
        draws = draws[elapsed[draws, -1] > room[draws]]
        if not draws.size:
            break
    # A hair too long, so that clipping ends it on that date exactly, whatever the rounding.
    squeeze = (1 + 1e-9) * (room[draws] / elapsed[draws, -1])[:, None]
    elapsed[draws] *= squeeze
    durations[draws] *= squeeze
    return elapsed, durations


def _continuation(process: Process, end: int, step: float, run: Run) -> Continuation:
    slope, k = (by_chain(part, run) for part in process.drift(end))
    return Continuation(step, k * step, slope, np.zeros_like(slope), slope)


def _note_grid(error: float) -> list[str]:
    if error <= TOLERANCE:
        return []
    return [
        "The solver reached its finest grid while the ages were still changing, by about "
        f"{2.5 * error:.2f} sd. Look for dates that conflict with the model."
    ]


def _allow_for_grid(diagnostics: Diagnostics, error: float) -> Diagnostics:
    """An unsettled grid is worth only as many draws as would leave the same error."""
    if error <= _FAILED_GRID:
        return diagnostics
    worth = max(0.25 / error**2, 1.0)
    return Diagnostics(diagnostics.r_hat, *(np.minimum(ess, worth) for ess in diagnostics[1:]))
