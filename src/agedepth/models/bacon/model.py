"""Bacon (Blaauw & Christen 2011): sections whose rates are gamma-distributed and have memory."""

from typing import Annotated, Any, ClassVar, Self

import numpy as np
from pydantic import Field, PositiveFloat, model_validator

from agedepth.errors import InputError
from agedepth.evidence.dates import Dates
from agedepth.evidence.factors import FactorKind
from agedepth.evidence.lead210 import Gamma, LeadDefaults
from agedepth.evidence.likelihood import DateLikelihood
from agedepth.inference import gamma_rates
from agedepth.inference.chains import Run
from agedepth.models.bacon.chains import run_chains
from agedepth.models.bacon.defaults import (
    derive_acc_mean,
    derive_thick,
    plum_section,
    rate_uncertainty,
)
from agedepth.models.bacon.knots import derive_knots
from agedepth.models.base import Model
from agedepth.models.common import survey
from agedepth.models.common.hiatuses import hiatus_parameters
from agedepth.models.common.mesh import Mesh, cut
from agedepth.models.common.overruled import note_overruled
from agedepth.models.joint.findings import JointFindings
from agedepth.models.joint.likelihood import Joint
from agedepth.models.joint.links import DateErrors, Linker
from agedepth.posterior.ensemble import Ensemble
from agedepth.posterior.extrapolation import Continuation
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Draws, Parameter
from agedepth.units import Floats

_RBACON_THICK = 5.0
_OUTLIER_SHARE = 0.05
_STIFF = 0.9
PLUM = LeadDefaults(Gamma(50.0, 2.0), Gamma(10.0, 5.0), student=None, counts_copies=True)

_SET_ELSEWHERE = {
    **dict.fromkeys(["hiatus_depths", "slump", "boundary", "youngest_age"], "the Section"),
    **dict.fromkeys(["cc", "postbomb", "delta_r", "delta_std"], "the options of read_dates"),
    **dict.fromkeys(["d_min", "d_max", "d_by", "depths"], "the depths given to fit"),
    **dict.fromkeys(["ssize", "burnin"], "the Sampling, though it needs no tuning"),
}

Shape = Annotated[float, Field(ge=0.5, le=1e4)]


class Bacon(Model):
    """Bacon's model, with rbacon's settings and, but for the first two, its defaults.

    Rates are time per depth, in the units of the dates. Zones are the stretches between hiatuses
    and boundaries, counted from the top. With lead-210 this is Plum (Aquino-López et al. 2018),
    and both `thick` and `mem_depth` are then 1 cm by default.

    Attributes:
        thick: The thickness of a section. By default there are one and a half sections for each
            gap between dated depths, and at least 20; more where close dates show a bend.
        acc_mean: The prior mean rate, or one for each zone. By default, that of its dates.
        acc_shape: The shape of the gamma prior on rates, or one for each zone.
        mem_mean: The prior mean of the memory: how much of its rate a core keeps over `mem_depth`.
        mem_strength: The strength of the beta prior on the memory.
        mem_depth: The distance over which memory is measured. As in rbacon it is one unit of depth
            if `thick` is given. Otherwise it is a fifth of a section, as with rbacon's defaults,
            so that the result does not depend on the unit.
        t_a: The first parameter of the Student-t errors, for dates that give none.
        t_b: The second.
        normal: Use normal errors, which do not tolerate outliers.
        hiatus_max: The longest duration of each hiatus that has no prior of its own. By default,
            twice the time that the dates span.
        add_bottom: Add a section below the base, since the lowest one is the most variable.
        knots: Depths at which a section must end. If `thick` is left out, those of close dates with
            no error, and of dates at a sharp change of rate.
    """

    name: ClassVar[str] = "bacon"
    accepts: ClassVar[frozenset[FactorKind]] = frozenset({"point", "pair", "shared"})

    thick: PositiveFloat | None = None
    acc_mean: PositiveFloat | tuple[PositiveFloat, ...] | None = None
    acc_shape: Shape | tuple[Shape, ...] = 1.5
    mem_mean: float = Field(0.5, gt=0, lt=1)
    mem_strength: PositiveFloat = 10.0
    mem_depth: PositiveFloat | None = None
    t_a: PositiveFloat = 3.0
    t_b: PositiveFloat = 4.0
    normal: bool = False
    hiatus_max: PositiveFloat | None = None
    add_bottom: bool = True
    knots: tuple[float, ...] | None = None

    @model_validator(mode="before")
    @classmethod
    def _point_elsewhere(cls, given: dict[str, Any]) -> dict[str, Any]:
        for name in given:
            if place := _SET_ELSEWHERE.get(name.lower().replace(".", "_")):
                raise ValueError(f"rbacon's '{name}' is set through {place}")
        return given

    def resolve(self, problem: Problem) -> Self:
        """Derive `thick`, `acc_mean` and what depends on them."""
        survey.refuse_reversed(problem)
        survey.check_hiatuses(problem, all_have_priors=self.hiatus_max is not None)
        acc_mean = derive_acc_mean(problem) if self.acc_mean is None else self.acc_mean
        thick = self.thick or derive_thick(problem, acc_mean, self.acc_shape)
        mem_depth = 1.0 if self.thick else thick / _RBACON_THICK
        derived: dict[str, Any] = {
            "thick": thick,
            "mem_depth": self.mem_depth or (plum_section(problem) if problem.lead else mem_depth),
            "acc_mean": acc_mean,
        }
        if self.thick is None and self.knots is None and not problem.lead:
            derived["knots"] = derive_knots(problem, thick)
        return self.model_copy(update=derived)

    def sample(self, problem: Problem, run: Run) -> Draws:
        """Draw from the posterior by Markov chain Monte Carlo."""
        assert self.thick is not None
        mesh = cut(problem, self.thick, int(self.add_bottom), self.knots or ())
        prior = self._prior(problem, mesh)
        errors = DateErrors(
            lambda likelihood, ages: self._log_density(likelihood, ages)[None],
            lambda likelihood, ages: likelihood.misfit(ages)[1][None],
        )
        student = None if self.normal else (self.t_a, self.t_b)
        linker = Linker(Joint(problem, PLUM._replace(student=student)), mesh, errors)
        grid = mesh.grid(problem)
        sample = run_chains(prior, linker, mesh.probes(grid), run)
        (ensemble, diagnostics), memory = mesh.gather(grid, sample), sample.draws[..., -1].copy()
        unknowns = sample.draws[..., len(diagnostics.r_hat) : -1].reshape(memory.size, -1)
        joint = JointFindings(linker.joint, ensemble, linker.joint.named(unknowns))
        survey.refuse_missed_exact_dates(problem, ensemble, "Choose thinner sections")
        weight = memory**prior.memory_power
        (rng,) = run.generators(1, purpose=1)
        doubt = np.exp(rate_uncertainty(problem) * rng.standard_normal(weight.shape))
        doubts = self._outlier_probability(joint)
        draws = Draws(
            ensemble,
            self._continuation(mesh, ensemble, weight, doubt, 0),
            self._continuation(mesh, ensemble, weight, doubt, -1),
            diagnostics,
            sample.iterations,
            doubts,
            _parameters(problem, mesh, prior, ensemble, memory, rng)
            | hiatus_parameters(problem, ensemble, rng, self.hiatus_max),
            (
                *self._notes(problem, mesh, prior.typical_weight),
                *note_overruled(problem, doubts, uses_priors=False),
            ),
        )
        return joint.added_to(draws, rng)

    def _by_zone(self, name: str, zones: int) -> Floats:
        values = np.asarray(getattr(self, name), dtype=float)
        if values.size not in (1, zones):
            raise InputError(
                f"Bacon: {name} has {values.size} values, but the hiatuses and boundaries make "
                f"{zones} zone(s). Give one value, or one for each zone from the top down."
            )
        return np.broadcast_to(values, zones)

    def _prior(self, problem: Problem, mesh: Mesh) -> gamma_rates.Prior:
        assert self.thick is not None and self.mem_depth is not None
        shape = self._by_zone("acc_shape", len(mesh.first))[mesh.zone_of_cell]
        rate = shape / self._by_zone("acc_mean", len(mesh.first))[mesh.zone_of_cell]
        largest = np.full(len(shape), np.inf)
        jumps = mesh.jump_cells
        shape[jumps], rate[jumps], largest[jumps] = survey.hiatus_priors(problem, self.hiatus_max)
        return gamma_rates.Prior(
            mesh.thickness,
            mesh.above_own_zone,
            shape,
            rate,
            largest,
            memory_a=self.mem_strength * self.mem_mean,
            memory_b=self.mem_strength * (1 - self.mem_mean),
            memory_power=self.thick / self.mem_depth,
            youngest=problem.youngest,
        )

    def _t_parameters(self, dates: Dates) -> tuple[Floats, Floats]:
        return (
            np.nan_to_num(dates.column("t_a"), nan=self.t_a),
            np.nan_to_num(dates.column("t_b"), nan=self.t_b),
        )

    def log_likelihood(self, problem: Problem, ages: Floats) -> Floats:
        """Of each date at true ages of (date, any), up to a constant."""
        return self._log_density(problem.likelihood, ages)

    def _log_density(self, likelihood: DateLikelihood, ages: Floats) -> Floats:
        if self.normal:
            return likelihood.log_normal(ages)
        return likelihood.log_student(ages, *self._t_parameters(likelihood.dates))

    def _outlier_probability(self, found: JointFindings) -> Floats:
        """A t error is a normal one with an unknown variance: is that in its prior's top 5%?"""
        from scipy.special import gammainc, gammaincinv

        problem = found.joint.problem
        if self.normal:
            return np.full(len(problem.dates), np.nan)
        if found.joint.is_linked:
            likelihood, ages = found.dated
        else:
            likelihood, ages = problem.likelihood, found.ensemble.evenly_ranked(problem.date_depths)
        a, b = (values[:, None] for values in self._t_parameters(problem.dates))
        scale = 1 + likelihood.residuals(ages) ** 2 / (2 * b)
        probability = gammainc(a + 0.5, scale * gammaincinv(a, _OUTLIER_SHARE)).mean(axis=1)
        return np.where(problem.likelihood.exact, 0.0, probability)

    def _continuation(
        self, mesh: Mesh, ensemble: Ensemble, weight: Floats, doubt: Floats, end: int
    ) -> Continuation:
        assert self.thick is not None
        mean = doubt * self._by_zone("acc_mean", len(mesh.first))[end]
        has_cells = mesh.last[end] > mesh.first[end]
        cell = np.array([0 if end == 0 else len(mesh.thickness) - 1])
        slope = mesh.slopes(ensemble, cell)[..., 0] if has_cells else mean
        shape = float(self._by_zone("acc_shape", len(mesh.first))[end])
        return Continuation(self.thick, shape, mean, weight, slope)

    def _notes(self, problem: Problem, mesh: Mesh, weight: float) -> list[str]:
        means = ", ".join(f"{mean:.3g}" for mean in np.array(self.acc_mean, float, ndmin=1))
        sections = len(mesh.thickness) - len(mesh.jump_cells)
        notes = [
            f"Bacon: {sections} sections, thick = {self.thick:.3g} {problem.depth_unit}, "
            f"acc_mean = {means} {problem.duration_unit}/{problem.depth_unit}.",
            *survey.check_hiatuses(problem, all_have_priors=True),
            *survey.note_dates_in_slumps(problem),
        ]
        if weight > _STIFF:
            notes.append(
                f"Each section keeps about {weight:.0%} of its neighbour's rate, which makes the "
                f"curve stiff: memory is measured over {self.mem_depth:g} {problem.depth_unit}. "
                "For depths in metres, mem_depth = 0.01 gives the usual memory over 1 cm."
            )
        if problem.lead and not problem.lead.measures_supported:
            notes.append(
                "With neither radium nor background slices, Bacon's ranges for lead-210 are often "
                "too narrow. Compare those of the default model."
            )
        if problem.dates.column("thickness").any():
            notes.append("Bacon places each date at the middle of its sample's thickness.")
        if np.isfinite(problem.dates.column("outlier_prior")).any():
            notes.append("Bacon does not use the dates' outlier probabilities.")
        return notes


def _parameters(
    problem: Problem,
    mesh: Mesh,
    prior: gamma_rates.Prior,
    ensemble: Ensemble,
    memory: Floats,
    rng: np.random.Generator,
) -> dict[str, Parameter]:
    size = memory.shape
    parameters = {}
    for zone in np.flatnonzero(mesh.last > mesh.first):
        # One section a draw, so that the draws pool over the zone as rbacon's histogram does.
        cell = rng.integers(mesh.first[zone], mesh.last[zone], (*size, 1))
        weight = memory[..., None] ** prior.memory_power * prior.linked[cell]
        below = mesh.slopes(ensemble, cell + prior.linked[cell])
        innovation = (mesh.slopes(ensemble, cell) - weight * below) / (1 - weight)
        name, label = "acc_rate", "Accumulation rate"
        if len(mesh.first) > 1:
            name, label = f"{name}_{zone + 1}", f"{label}, zone {zone + 1}"
        parameters[name] = Parameter(
            label,
            f"{problem.duration_unit}/{problem.depth_unit}",
            innovation[..., 0],
            rng.gamma(prior.shape[cell], 1 / prior.rate[cell])[..., 0],
        )
    parameters["memory"] = Parameter(
        "Memory", "", memory, rng.beta(prior.memory_a, prior.memory_b, size)
    )
    return parameters
