"""What OxCal's sequences share: outlier models, the way to the solver, and their results."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from pydantic import Field, field_validator

from agedepth.errors import InputError
from agedepth.inference import cells, exact
from agedepth.inference.chains import Run
from agedepth.inference.increments import Bank
from agedepth.models.base import Model
from agedepth.models.common import survey
from agedepth.models.common.overruled import note_overruled
from agedepth.models.exact.filling import by_chain
from agedepth.models.exact.levels import FIXED, Levels, first_grid, solve, within_cells
from agedepth.models.exact.parts import Hopeless, never
from agedepth.models.oxcal.agreement import agreement, explain
from agedepth.models.oxcal.boundary_limits import BoundaryLimits
from agedepth.models.oxcal.outlier_models import Factors, OutlierModel, OutlierName, named_model
from agedepth.models.reservoirs import CarbonSource, SharedFactors
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Draws, Parameter
from agedepth.units import Floats, Ints

_MOST_MISFIT = 12.0  # sigmas, for a date that cannot be an outlier
_SHIFT_SIGMAS = 25.0


class Deposition(Model):
    """The base of OxCal's sequences.

    Attributes:
        outliers: The name of an outlier model, "none", or one or more `OutlierModel`s.
        outlier_prior: Replaces a named model's prior probability of 0.05 (1 for "charcoal").
        carbon: Reservoir offsets and mixing shares that dates have in common, to be inferred.
    """

    outliers: OutlierName | tuple[OutlierModel, ...] = "general"
    outlier_prior: float | None = Field(None, ge=0, le=1)
    carbon: tuple[CarbonSource, ...] | None = None

    @field_validator("outliers", mode="before")
    @classmethod
    def _loosely(cls, given: Any) -> Any:
        if isinstance(given, OutlierModel | dict):
            return [given]
        return str(given).lower() if given is None or isinstance(given, str) else given

    def resolve(self, problem: Problem) -> Self:
        """Spell out a named outlier model."""
        survey.refuse_reversed(problem)
        survey.check_hiatuses(problem)
        if self.outlier_prior is not None and (
            self.outliers == "none" or not isinstance(self.outliers, str)
        ):
            raise InputError(f"{type(self).__name__}: outlier_prior needs a named outlier model.")
        if not isinstance(self.outliers, str) or self.outliers == "none":
            return self
        model = named_model(self.outliers, problem)
        if self.outlier_prior is not None:
            model = model.model_copy(update={"prior": self.outlier_prior})
        return self.model_copy(update={"outliers": (model,), "outlier_prior": None})

    @property
    def outlier_models(self) -> tuple[OutlierModel, ...]:
        """Those that are spelled out."""
        return () if isinstance(self.outliers, str) else self.outliers

    def factors(self, problem: Problem) -> Factors:
        """The dates' likelihoods. The model must have been resolved."""
        if self.carbon:
            return SharedFactors(problem, self.outlier_models, self.carbon)
        return Factors(problem, self.outlier_models)


@dataclass(frozen=True, eq=False)
class Dating:
    """Dates attached to the solver's levels.

    Attributes:
        levels: The section's layout.
        factors: The dates' likelihoods.
        node: The solver's level for each date.
        count: How many levels the solver has.
        offset: How much older than that level each date's own is known to be.
        ends: Limits on the ages of the first and last level.
    """

    levels: Levels
    factors: Factors
    node: Ints
    count: int
    offset: Floats
    ends: BoundaryLimits | None = None

    @classmethod
    def of(cls, levels: Levels, factors: Factors) -> Self:
        """Each date at its own level."""
        return cls(
            levels, factors, levels.of_date, len(levels.place), np.zeros(len(levels.of_date))
        )

    def solve(
        self,
        cases: Callable[[exact.Grid, Bank], list[exact.Case]],
        roughness: Floats,
        run: Run,
        limits: tuple[float, float] | None = None,
        own_roughness: tuple[Floats, ...] = (),
        hopeless: Hopeless = never,
    ) -> exact.Solution:
        """Solve the chain whose steps `cases` gives. Row i of the likelihood is for level i."""
        windows = self.levels.windows - self.offset[:, None]
        reach = self.factors.reach + _SHIFT_SIGMAS * np.diff(windows).max() / 6 + self.offset.max()
        limits = limits or self.levels.limits(reach)
        scales, bank = self.factors.first_scales, Bank()

        def pose(grid: exact.Grid) -> exact.Chain:
            logs = np.zeros((self.count, len(grid.variant_prior), grid.cells))
            np.add.at(logs, self.node, cells.floored_log(self.on(grid)[0]))
            logs[self.node[0]] += self.factors.log_prior(grid)[:, None]
            if self.ends:
                logs += self.ends.log_allowed(grid.edges)[:, None]
            return exact.Chain(grid, cells.relative(logs), bank, cases(grid, bank))

        grid = first_grid(windows, self.node, self.count, limits, roughness, scales, own_roughness)
        return solve(pose, grid, limits, run, lambda solution: hopeless(self.doubts(solution)))

    def on(self, grid: exact.Grid) -> tuple[Floats, Floats]:
        """As `Factors.on`, over the cells of the dates' levels."""
        return self.factors.on(grid.edges[self.node] + self.offset[:, None], grid)

    def doubts(self, solution: exact.Solution) -> Floats:
        """Roughly each date's probability of being an outlier, before any draws are made."""
        whole, outlying = self.on(solution.chain.grid)
        shares = solution.marginals[self.node] * outlying / np.maximum(whole, 1e-300)
        return shares.sum(axis=(1, 2)) * (self.factors.prior < 1)

    def judge(self, draws: Draws, grid: exact.Grid, paths: exact.Paths, run: Run) -> Draws:
        """Add the outlier probabilities, the outliers' scales and the agreement indices."""
        problem, factors = self.levels.problem, self.factors
        at_node = paths.ages.T[self.node]
        ages = at_node + self.offset[:, None]
        self._refuse_conflict(np.median(ages, axis=1, keepdims=True))
        whole, outlying = self.on(grid)
        share = outlying / np.maximum(whole, 1e-300)
        probability = np.array(
            [
                share[
                    date, paths.variant, np.searchsorted(grid.edges[node, 1:-1], at_node[date])
                ].mean()
                for date, node in enumerate(self.node)
            ]
        )
        found = agreement(factors.sound, ages, problem.youngest)
        notes = explain(found, problem, bool(factors.prior.any()))
        if problem.dates.column("thickness").any():
            notes.append("As in OxCal, each date lies at the middle of its sample's thickness.")
        if not factors.models and np.isfinite(problem.dates.column("outlier_prior")).any():
            notes.append("With no outlier model, the dates' outlier probabilities are not used.")
        # A date that is shifted for certain, as charcoal is, is no more doubtful for it.
        judged = (factors.model_of_date >= 0) & (factors.prior < 1)
        probability = np.where(judged, probability, np.nan)
        notes += note_overruled(problem, probability)
        return replace(
            draws,
            outlier_probability=probability,
            parameters={**draws.parameters, **self._scales(grid, paths, run)},
            notes=(*draws.notes, *notes),
            date_columns={"agreement": found.each},
            results={**draws.results, "A_model": found.model, "A_overall": found.overall},
        )

    def _scales(self, grid: exact.Grid, paths: exact.Paths, run: Run) -> dict[str, Parameter]:
        if not grid.scales:
            return {}
        (rng,), parameters = run.generators(1, purpose=3), {}
        chosen = np.unravel_index(paths.variant, [len(edges) - 1 for edges in grid.scales])
        drawn = [
            by_chain(within_cells(edges, cell, rng), run)
            for edges, cell in zip(grid.scales, chosen, strict=True)
        ]
        count = len(paths.variant)
        for number in self.factors.uncertain:
            values, below = self.factors.models[number].scale_prior
            suffix = f" {number + 1}" if len(self.factors.models) > 1 else ""
            parameters[f"outlier_scale{suffix}".replace(" ", "_")] = Parameter(
                f"Scale of outliers{suffix}",
                "log10 errors" if self.factors.models[number].type == "s" else "log10 yr",
                drawn.pop(0),
                by_chain(np.interp(rng.random(count), below, values), run),
            )
        if isinstance(self.factors, SharedFactors):
            shares = {source.percent for source in self.factors.sources}
            for part, draws in zip(self.factors.unknowns, drawn, strict=True):
                label, unit = ("Mixture", "%") if part in shares else ("Reservoir offset", "14C yr")
                prior = by_chain(part.draw(count, rng), run)
                parameters[str(part.name)] = Parameter(label, unit, draws, prior)
        return parameters

    def _refuse_conflict(self, ages: Floats) -> None:
        """Beyond this the solver's floats underflow, and the model has long been absurd."""
        problem, factors = self.levels.problem, self.factors
        edges = ages + np.diff(self.levels.windows) * [-1e-3, 1e-3]
        near, _ = factors.on(edges, exact.Grid(edges, FIXED, factors.first_scales))
        least = factors.sound.values.max(axis=1) * np.exp(-(_MOST_MISFIT**2) / 2)
        absurd = near.max(axis=(1, 2)) < least
        if absurd.any():
            row = int(np.argmax(absurd * abs(problem.likelihood.residuals(ages)[:, 0])))
            raise InputError(
                f"Date {problem.dates.table['id'][row]} at "
                f"{problem.describe(problem.date_depths[row])} lies more than {_MOST_MISFIT:.0f} "
                "errors from any age that this model can give it. Correct or exclude it, or allow "
                "gross outliers with outliers='general'."
            )
