"""Bchron (Haslett & Parnell 2008): straight pieces that change at Poisson-distributed depths."""

from dataclasses import replace
from typing import ClassVar, Self

import numpy as np
from pydantic import Field, PositiveFloat

from agedepth.evidence.outliers import OutlierMixture
from agedepth.inference import exact
from agedepth.inference.chains import Run
from agedepth.models.base import Model
from agedepth.models.bchron.chain import BOUNDS, Posing, suited_scale
from agedepth.models.bchron.events import find_events
from agedepth.models.common import survey
from agedepth.models.common.overruled import note_overruled, refuse_overruled_end
from agedepth.models.exact.filling import PoissonProcess, by_chain, count_draws, fill
from agedepth.models.exact.levels import find_levels
from agedepth.models.exact.parts import (
    Hopeless,
    describe_parts,
    part_names,
    solve_in_parts,
    tabulate_parts,
)
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Draws, Parameter
from agedepth.units import YEARS_PER_UNIT, Floats

_LAYOUTS = 4  # of the samples within their thickness, for finding the grid and the parameters
_MILLENNIUM = 1000.0


class Bchron(Model):
    """Bchron's model, with its defaults.

    Attributes:
        outlier_probs: The prior probability of being an outlier, for dates with no `outlier_prior`.
            With 0 the model is modifiedBChron's.
        artificial_thickness: What the second and later dates at one depth gain if any sample has
            no thickness, as a share of the dated range.
        age_scale_val: The unit of age in which mu and psi are uniform from 0.001 to 1000. By
            default 1000 years, but from a fiftieth to ten times the time that the dates span.
        split: Whether a core that one mu and psi cannot serve is cut into parts with their own.
    """

    name: ClassVar[str] = "bchron"

    outlier_probs: float = Field(0.01, ge=0, le=1)
    artificial_thickness: float = Field(0.01, gt=0, le=1)
    age_scale_val: PositiveFloat | None = None
    split: bool = True

    def resolve(self, problem: Problem) -> Self:
        """Derive `age_scale_val`."""
        survey.refuse_reversed(problem)
        survey.check_hiatuses(problem)
        usual = _MILLENNIUM / YEARS_PER_UNIT[problem.dates.age_unit]
        scale = self.age_scale_val or suited_scale(usual, find_levels(problem).windows)
        return self.model_copy(update={"age_scale_val": scale})

    def sample(self, problem: Problem, run: Run) -> Draws:
        """Draw from the posterior with the exact solver."""
        age_scale, levels, (rng,) = self.age_scale_val, find_levels(problem), run.generators(1)
        assert age_scale is not None
        events = find_events(levels, self.artificial_thickness)
        count = count_draws(run, len(events.date))
        # A seed of their own, so that the grid and the parts depend on the dates alone.
        layouts = events.draw(_LAYOUTS if events.movable else 1, np.random.default_rng(0))
        prior = OutlierMixture(problem.likelihood, self.outlier_probs).prior

        def solve(
            cuts: list[int], hopeless: Hopeless
        ) -> tuple[tuple[Posing, exact.Solution], Floats]:
            posing = Posing(levels, events, layouts, prior, age_scale, cuts)
            solution = posing.solve(run, hopeless)
            return (posing, solution), posing.doubts(solution)

        posing, solution = solve_in_parts(levels, solve, self.split)
        places, dates, ages, changes, scale = posing.draw(solution, count, rng)
        own = np.take_along_axis(ages, dates.argsort(axis=1), axis=1)[:, -len(prior) :].T
        shares = posing.outlying.at(own) / np.maximum(posing.whole.at(own), 1e-300)
        probability = shares.mean(axis=1)
        refuse_overruled_end(problem, probability)

        per_depth = changes / [part.length for part in posing.parts]
        process = PoissonProcess(per_depth[:, posing.part_of_step], scale[:, posing.part_of_step])
        draws = fill(levels, (places, ages), events.jumps, process, solution.error, run)
        spans, parameters = [part.levels for part in posing.parts], {}
        for number, (suffix, where) in enumerate(part_names(levels, spans)):
            mu, psi = posing.parts[number].tweedie(changes[:, number], scale[:, number])
            for name, label, values in [("mu", "Mean rate", mu), ("psi", "Dispersion", psi)]:
                flat = by_chain(rng.uniform(*BOUNDS, count), run)
                parameters[name + suffix] = Parameter(
                    f"{label}, {name}{where}", "", by_chain(values, run), flat
                )
        total = np.median(changes.sum(axis=1))
        note = f"Bchron: about {total:.3g} changes of rate over the dated depths."
        if events.movable:
            note += " Each date lies at a random place within its thickness."
        notes = [*describe_parts(levels, spans), note, *draws.notes]
        return replace(
            draws,
            outlier_probability=probability,
            parameters={**parameters, **draws.parameters},
            notes=(*notes, *note_overruled(problem, probability)),
            # A date lies anywhere within its thickness, so the middle's age does not judge it.
            date_columns={"residual": problem.likelihood.typical_residuals(own)},
            tables=tabulate_parts(levels, spans),
        )
