"""OxCal's P_Sequence (Bronk Ramsey 2008; Bronk Ramsey & Lee 2013), and its order-only Sequence."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from pydantic import PositiveFloat, model_validator

from agedepth.errors import InputError
from agedepth.inference import exact
from agedepth.inference.chains import Run
from agedepth.models.exact.filling import GammaProcess, by_chain, fill
from agedepth.models.exact.levels import FIXED, Levels, find_levels, within_cells
from agedepth.models.exact.parts import (
    Hopeless,
    describe_parts,
    part_names,
    solve_in_parts,
    tabulate_parts,
)
from agedepth.models.oxcal.boundary_limits import BoundaryLimits
from agedepth.models.oxcal.deposition import Dating, Deposition
from agedepth.models.oxcal.segments import Segments
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Draws, Parameter
from agedepth.units import Floats, two_figures

_K_CELLS = 10
_EVENTS = 100.0  # k0 times the dated thickness: OxCal's usual 1 per cm in a core of 1 m
_FEWEST_EVENTS, _MOST_EVENTS = 1e-4, 1e10
_ORDER_ONLY_SHAPE = 2.0  # leaves the middle of a gap uniform between its ends


class Bounded(Deposition):
    """A sequence between two outer boundaries.

    Attributes:
        top: The depth of the upper boundary. By default that of the top date, and ages above it
            are extrapolated, so that asking for them does not change the model.
        base: The same for the lower one.
        age_limits: The youngest and oldest possible age. By default they lie far past the dates.
        boundary_limits: Narrower limits for each outer boundary, as OxCal sets them.
        uniform_span_prior: OxCal's option: with inner boundaries, keep the whole span's prior flat.
    """

    top: float | None = None
    base: float | None = None
    age_limits: tuple[float, float] | None = None
    boundary_limits: BoundaryLimits | None = None
    uniform_span_prior: bool = True

    def attach(self, problem: Problem) -> tuple[Dating, tuple[float, float] | None]:
        """The dates on their levels, and the limits on age if there are any."""
        dating = Dating.of(find_levels(problem, self.top, self.base), self.factors(problem))
        dating, ends = replace(dating, ends=self.boundary_limits), self.boundary_limits
        limits = self.age_limits or ((ends.top[0], ends.base[1]) if ends else None)
        if limits is None:
            return dating, None
        young, old = max(min(limits), problem.youngest), max(limits)
        windows = dating.levels.windows
        if young >= min(old, windows[:, 1].max()) or old <= windows[:, 0].min():
            raise InputError(f"{type(self).__name__}: no date lies within age_limits.")
        return dating, (young, old)


class PSequence(Bounded):
    """Sediment that arrives in equal steps at random times, `k` steps to a unit of depth.

    A larger k gives a straighter model. Each zone between boundaries and hiatuses has its own mean
    rate, and all share one k unless the core is split.

    Attributes:
        k: A fixed k. By default it is inferred.
        k0: The middle of its prior. By default, 100 steps over the dated depths, in any unit.
        log_k: The limits of the uniform prior on log10(k / k0).
        k_floor: As in OxCal, rule out a k that gives any zone fewer steps than it has gaps between
            levels. By default this holds only if `k0` is given.
        split: Whether a core that one k cannot serve is cut into parts, each with its own k and
            rate. By default it is, unless `k` or `k0` is given, as in OxCal.
    """

    name: ClassVar[str] = "psequence"

    k: PositiveFloat | None = None
    k0: PositiveFloat | None = None
    log_k: tuple[float, float] = (-2.0, 2.0)
    k_floor: bool | None = None
    split: bool | None = None

    @model_validator(mode="after")
    def _check_k(self) -> Self:
        if self.k is not None and (self.k0 is not None or self.log_k != (-2, 2)):
            raise ValueError("give either a fixed 'k', or 'k0' and 'log_k' for its prior")
        if self.k is not None and self.split:
            raise ValueError("a fixed 'k' serves the whole core, so it cannot go with 'split'")
        if not -20 <= self.log_k[0] < self.log_k[1] <= 20:
            raise ValueError("'log_k' must be two ascending powers of ten, such as (-2, 2)")
        return self

    def resolve(self, problem: Problem) -> Self:
        """Derive `k0` and the outlier model."""
        thickness = float(np.ptp(find_levels(problem).place))
        k0 = self.k or self.k0 or _EVENTS / thickness
        fewest, most = k0 * thickness * 10 ** np.array(FIXED if self.k else self.log_k)
        if fewest < _FEWEST_EVENTS or most > _MOST_EVENTS:
            raise InputError(
                f"PSequence: k times the dated thickness must be from {_FEWEST_EVENTS:g} to "
                f"{_MOST_EVENTS:g}. k counts steps per {problem.depth_unit}."
            )
        floor = self.k0 is not None if self.k_floor is None else self.k_floor
        split = self.k0 is None if self.split is None else self.split
        derived = {} if self.k else {"k0": k0, "k_floor": floor, "split": split}
        return super().resolve(problem).model_copy(update=derived)

    def sample(self, problem: Problem, run: Run) -> Draws:
        """Draw from the posterior with the exact solver."""
        k0, (rng,) = self.k or self.k0, run.generators(1, purpose=1)
        assert k0 is not None
        dating, limits = self.attach(problem)

        def solve(
            cuts: list[int], hopeless: Hopeless
        ) -> tuple[tuple[Segments, exact.Solution], Floats]:
            segments = self._segments(dating, k0, cuts)
            groups = [[span] for span in segments.spans] if cuts else [segments.spans]
            log_k = [self._first_log_k(segments, spans) for spans in groups]
            solution = segments.solve(dating, log_k, run, limits, hopeless)
            return (segments, solution), dating.doubts(solution)

        segments, solution = solve_in_parts(dating.levels, solve, bool(self.split))
        levels, grid, paths = segments.levels, solution.chain.grid, segments.draw(solution, run)
        axes = grid.own_roughness or (grid.roughness,)
        parts = segments.spans if grid.own_roughness else [(0, len(levels.thickness))]
        shapes = np.tile(segments.shapes, (len(paths.ages), 1))
        drawn, unit = segments.cells_of(solution.chain, paths), problem.depth_unit
        notes, parameters = describe_parts(levels, parts), {}
        for part, (suffix, where) in enumerate(part_names(levels, parts)):
            steps, log_k = slice(*parts[part]), within_cells(axes[part], drawn[part], rng)
            shapes[:, steps] *= 10 ** log_k[:, None]
            if self.k:
                notes.append(f"P_Sequence: k = {k0:.3g} per {unit}.")
                continue
            middle = np.log10(segments.shapes[steps].sum() / levels.thickness[steps].sum())
            log_k, ends = middle + log_k, middle + axes[part][[0, -1]]
            notes.append(f"P_Sequence{where}: {_describe_k(10**log_k, 10**ends, unit)}.")
            prior = by_chain(rng.uniform(ends[0], ends[1], len(log_k)), run)
            parameters[f"log_k{suffix}"] = Parameter(
                f"k{where}", f"log10 per {unit}", by_chain(log_k, run), prior
            )
        process = gamma_process(levels, paths.ages, shapes, rng)
        draws = fill(levels, (levels.place, paths.ages), levels.jumps, process, solution.error, run)
        draws = replace(
            draws,
            notes=(*notes, *draws.notes),
            parameters={**parameters, **draws.parameters},
            tables=tabulate_parts(levels, parts),
        )
        return dating.judge(draws, grid, paths, run)

    def _segments(self, dating: Dating, k0: float, cuts: list[int]) -> Segments:
        """Where the core is cut, each zone has the prior on its steps that the whole would have."""
        levels = dating.levels.cut(cuts)
        shapes = k0 * levels.thickness
        for first, last in levels.zones if cuts else ():
            if last > first:
                shapes[first:last] *= np.ptp(levels.place) / levels.thickness[first:last].sum()
        return Segments(levels, shapes, self.uniform_span_prior, dating.ends)

    def _first_log_k(self, segments: Segments, spans: list[tuple[int, int]]) -> Floats:
        if self.k:
            return FIXED
        low, high = self.log_k
        if self.k_floor:
            means = [segments.shapes[first:last].mean() for first, last in spans]
            low = max(low, -float(np.log10(min(means))))
        if low >= high:
            raise InputError(
                "PSequence: the levels lie closer than the largest k allows for. Check that k0 is "
                f"in steps per {segments.levels.problem.depth_unit}, or set k_floor=False."
            )
        return np.linspace(low, high, _K_CELLS + 1)


def _describe_k(draws: Floats, limits: Floats, unit: str) -> str:
    values = (*np.quantile(draws, [0.025, 0.5, 0.975]), *limits)
    low, median, high, least, most = (f"{two_figures(value):g}" for value in values)
    return f"k = {median} per {unit} ({low} to {high}), from a prior of {least} to {most}"


class Sequence(Bounded):
    """Order alone: within each zone the dated levels' ages are uniform, whatever their spacing."""

    name: ClassVar[str] = "sequence"

    def sample(self, problem: Problem, run: Run) -> Draws:
        """Draw from the posterior with the exact solver."""
        dating, limits = self.attach(problem)
        levels, (rng,) = dating.levels, run.generators(1, purpose=1)
        shapes = np.sign(levels.thickness)
        segments = Segments(levels, shapes, self.uniform_span_prior, dating.ends)
        solution = segments.solve(dating, [FIXED], run, limits)
        paths = segments.draw(solution, run)
        shapes = np.tile(_ORDER_ONLY_SHAPE * shapes, (len(paths.ages), 1))
        process = gamma_process(levels, paths.ages, shapes, rng)
        draws = fill(levels, (levels.place, paths.ages), levels.jumps, process, solution.error, run)
        return dating.judge(draws, solution.chain.grid, paths, run)


def gamma_process(
    levels: Levels, ages: Floats, shapes: Floats, rng: np.random.Generator
) -> GammaProcess:
    """A process with these (draw, step) shapes, which goes on past each end as its zone went."""
    zones = [(first, last) for first, last in levels.zones if last > first]
    slopes, ks = [], []
    for first, last in (zones[0], zones[-1]):
        thickness = levels.place[last] - levels.place[first]
        total = np.minimum(shapes[:, first:last].sum(axis=1), _MOST_EVENTS)
        # The zone's own mean rate is known only as well as so many steps can show it.
        doubt = total / rng.standard_gamma(total + 1)
        slopes.append((ages[:, last] - ages[:, first]) / thickness * doubt)
        ks.append(total / thickness)
    return GammaProcess(shapes, np.column_stack(slopes), np.column_stack(ks))
