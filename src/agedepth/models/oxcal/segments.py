"""Gamma processes between boundaries, whose shares of their span are Dirichlet and spans flat.

A flat span is no chain. But a gamma process of known mean is one, so each segment is solved as a
mixture over a ladder of means, and the draws are weighted by how far that mixture is from flat.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from math import lgamma, log
from typing import NamedTuple

import numpy as np

from agedepth.inference import cells, exact
from agedepth.inference.chains import Run
from agedepth.inference.increments import Bank
from agedepth.inference.reweighting import corrected
from agedepth.models.exact.filling import count_draws
from agedepth.models.exact.levels import FIXED, Levels
from agedepth.models.exact.parts import Hopeless, never
from agedepth.models.oxcal.boundary_limits import BoundaryLimits
from agedepth.models.oxcal.deposition import Dating
from agedepth.units import Floats, Ints

_SPACING = 1.8  # between rungs, in sds of a rung's span: the mixture then ripples by under 1%
_WIDEST_SD = 0.45  # in log span
_RUNGS_WHEN_FIXED = 6  # for each cell of age
_ROUGH_SHAPE = 3.0
_FEW_STEPS = 8


class _Mixture(NamedTuple):
    """The density that a segment's rungs give its span: gammas of one shape."""

    shape: float
    log_means: Floats
    log_weights: Floats

    def log_density(self, log_spans: Floats) -> Floats:
        ratio = log_spans[:, None] - self.log_means
        terms = self.log_weights + self.shape * (ratio - np.exp(ratio))
        largest = terms.max(axis=1)
        total = largest + np.log(np.exp(terms - largest[:, None]).sum(axis=1))
        return total + self.shape * np.log(self.shape) - lgamma(self.shape) - log_spans


@dataclass(frozen=True, eq=False)
class Segments:
    """The prior of a P_Sequence.

    Attributes:
        levels: The section's layout.
        shapes: The gamma shape of each step where log10(k / k0) is 0.
        span_prior: Whether the whole sequence's span is flat, as against each boundary's age.
        ends: Limits on the ages of the outer boundaries.
    """

    levels: Levels
    shapes: Floats
    span_prior: bool = True
    ends: BoundaryLimits | None = None
    _mixtures: dict[tuple[exact.Grid, int, int], _Mixture] = field(default_factory=dict)

    @property
    def spans(self) -> list[tuple[int, int]]:
        """The first and last level of each zone that has any thickness."""
        return [(first, last) for first, last in self.levels.zones if last > first]

    def solve(
        self,
        dating: Dating,
        log_k: Sequence[Floats],
        run: Run,
        limits: tuple[float, float] | None = None,
        hopeless: Hopeless = never,
    ) -> exact.Solution:
        """Solve from these first cells of log10(k / k0): one set for all spans, or one for each."""
        count_draws(run, len(self.levels.place))
        shared, own = (log_k[0], ()) if len(log_k) == 1 else (FIXED, tuple(log_k))
        return dating.solve(self._cases, shared, run, limits, own, hopeless)

    def draw(self, solution: exact.Solution, run: Run) -> exact.Paths:
        """Draw from the posterior."""
        count, (rng,) = count_draws(run, len(self.levels.place)), run.generators(1)
        return corrected(
            lambda size: solution.draw(size, rng),
            lambda paths: self._log_weight(solution.chain, paths),
            count,
            rng,
        )

    def cells_of(self, chain: exact.Chain, paths: exact.Paths) -> list[Ints]:
        """For each span, each draw's cell of log10(k / k0)."""
        stages = zip(chain.cases[0].stages, paths.rungs.T, strict=True)
        own = [stage.roughness[rungs] for stage, rungs in stages if stage.roughness is not None]
        return own or [paths.case] * len(self.spans)

    def log_span_prior(self, ages: Floats) -> Floats:
        """What makes the whole span flat when each of its parts is."""
        flat = sum(not b.hiatus.has_prior for b in self.levels.breaks if b.hiatus)
        result = -self.span_prior * (len(self.spans) + flat - 1) * _log_span(ages, 0, -1)
        return result + self.ends.log_weight(ages, self.span_prior) if self.ends else result

    def _cases(self, grid: exact.Grid, bank: Bank) -> list[exact.Case]:
        levels, stages = self.levels, {}
        for step, (law, mean) in zip(levels.jumps, levels.jump_laws, strict=True):
            stages[step] = exact.Stage(
                np.zeros(1), np.array([[bank.add(law)]]), np.array([[mean]]), np.array([[step + 1]])
            )
        axes = grid.own_roughness or [grid.roughness] * len(self.spans)
        by_span = {
            span[0]: self._by_cell(grid, bank, *span, edges)
            for span, edges in zip(self.spans, axes, strict=True)
        }
        if grid.own_roughness:
            choices = [{first: exact.Stage.of_cells(own) for first, own in by_span.items()}]
        else:
            shared = zip(*by_span.values(), strict=True)
            choices = [dict(zip(by_span, own, strict=True)) for own in shared]
        widths = np.diff(grid.roughness)
        return [
            exact.Case(
                [stage for _, stage in sorted((stages | own).items())], cell, log(width or 1)
            )
            for cell, (own, width) in enumerate(zip(choices, widths, strict=True))
        ]

    def _by_cell(
        self, grid: exact.Grid, bank: Bank, first: int, last: int, log_k: Floats
    ) -> list[exact.Stage]:
        """One span's rungs in each cell of log10(k / k0)."""
        if grid.pilot is None:
            sample = self.levels.guess_spans(first, last)
        else:
            sample = self.levels.log_spans(grid.pilot[:, last] - grid.pilot[:, first])
        widths, stages = np.diff(log_k), []
        most = grid.cells * (1 if len(widths) > 1 else _RUNGS_WHEN_FIXED)
        for cell, width in enumerate(widths):
            shapes = self.shapes[first:last] * 10 ** (log_k[cell] + width / 2)
            stage, self._mixtures[grid, cell, first] = _segment(shapes, first, sample, most, bank)
            if grid.own_roughness:
                stage = stage._replace(log_prior=stage.log_prior + log(width))
            stages.append(stage)
        return stages

    def _log_weight(self, chain: exact.Chain, paths: exact.Paths) -> Floats:
        result = self.log_span_prior(paths.ages)
        for (first, last), drawn in zip(self.spans, self.cells_of(chain, paths), strict=True):
            spans = _log_span(paths.ages, first, last)
            for cell in np.unique(drawn).tolist():
                rows = drawn == cell
                # The bound keeps a stray draw between two rungs' reach from taking all the weight.
                density = self._mixtures[chain.grid, cell, first].log_density(spans[rows])
                result[rows] -= np.maximum(density, -3.0)
        return result


def _log_span(ages: Floats, first: int, last: int) -> Floats:
    return np.log(np.maximum(ages[:, last] - ages[:, first], 1e-300))


def _segment(
    shapes: Floats, first: int, sample: Floats, most: int, bank: Bank
) -> tuple[exact.Stage, _Mixture]:
    """One segment's rungs, around a sample of its log span."""
    total = float(shapes.sum())
    sd = min(total**-0.5, _WIDEST_SD)
    log_means, step = cells.ladder(sample, _SPACING * sd, 5 * sd, most)
    # So stiff a segment that its rungs would not overlap is solved as only just stiff enough.
    shapes = shapes[None] * min(1.0, (_SPACING / step) ** 2 / total)
    total, log_shares = float(shapes.sum()), np.zeros(1)
    if total < _ROUGH_SHAPE and shapes.size <= _FEW_STEPS:
        # So small a shape would pile the span up at 0. Adding 1 to the shape of one step, chosen
        # in proportion, multiplies the span's density by the span and leaves its shares alone.
        log_shares, shapes, total = (
            np.log(shapes[0] / total),
            shapes + np.eye(shapes.size),
            total + 1,
        )
    mixture = _Mixture(total, log_means, log_means)
    log_weights = log_means - mixture.log_density(np.median(sample, keepdims=True))
    laws = np.tile(bank.gamma(shapes), (len(log_means), 1))
    stage = exact.Stage(
        (log_weights[:, None] + log_shares).ravel(),
        laws,
        (np.exp(log_means)[:, None, None] * shapes / total).reshape(laws.shape),
        np.tile(first + 1 + np.arange(laws.shape[1]), (len(laws), 1)),
    )
    return stage, mixture._replace(log_weights=log_weights)
