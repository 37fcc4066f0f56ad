"""Gamma processes between boundaries, whose shares of their span are Dirichlet and spans flat.

A flat span is no chain. But a gamma process of known mean is one, so each segment is solved as a
mixture over a ladder of means, and the draws are weighted by how far that mixture is from flat.
"""

from dataclasses import dataclass, field
from math import lgamma
from typing import NamedTuple

import numpy as np

from agedepth.inference import cells, exact
from agedepth.inference.chains import Run
from agedepth.inference.increments import Bank
from agedepth.inference.reweighting import corrected
from agedepth.models.boundary_limits import BoundaryLimits
from agedepth.models.deposition import Dating
from agedepth.models.filling import count_draws
from agedepth.models.levels import Levels
from agedepth.units import Floats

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

    def sample(
        self, dating: Dating, log_k: Floats, run: Run, limits: tuple[float, float] | None = None
    ) -> tuple[exact.Solution, exact.Paths]:
        """Solve, and draw from the posterior. `log_k` is the first cells of log10(k / k0)."""
        count, (rng,) = count_draws(run, len(self.levels.place)), run.generators(1)
        solution = dating.solve(self._cases, log_k, run, limits)
        paths = corrected(
            lambda size: solution.draw(size, rng),
            lambda paths: self._log_weight(solution.chain.grid, paths),
            count,
            rng,
        )
        return solution, paths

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
        samples = [
            levels.guess_spans(levels.place[last] - levels.place[first])
            if grid.pilot is None
            else levels.log_spans(grid.pilot[:, last] - grid.pilot[:, first])
            for first, last in self.spans
        ]
        widths, cases = np.diff(grid.roughness), []
        most = grid.cells * (1 if len(widths) > 1 else _RUNGS_WHEN_FIXED)
        for cell, width in enumerate(widths):
            shapes = self.shapes * 10 ** (grid.roughness[cell] + width / 2)
            for (first, last), sample in zip(self.spans, samples, strict=True):
                stages[first], self._mixtures[grid, cell, first] = _segment(
                    shapes[first:last], first, sample, most, bank
                )
            ordered = [stages[first] for first in sorted(stages)]
            cases.append(exact.Case(ordered, cell, float(np.log(width or 1))))
        return cases

    def _log_weight(self, grid: exact.Grid, paths: exact.Paths) -> Floats:
        result = self.log_span_prior(paths.ages)
        for first, last in self.spans:
            spans = _log_span(paths.ages, first, last)
            for case in np.unique(paths.case).tolist():
                rows = paths.case == case
                # The bound keeps a stray draw between two rungs' reach from taking all the weight.
                density = self._mixtures[grid, case, first].log_density(spans[rows])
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
