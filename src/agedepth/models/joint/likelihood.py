"""All evidence but cyclic records, as a function of whole curves and of shared unknowns.

This is the plain statement of what the samplers' tables hold. Arrays are laid out as (item, draw).
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from agedepth.evidence.lead210 import LeadDefaults, LeadLikelihood
from agedepth.evidence.likelihood import DateLikelihood
from agedepth.evidence.shared import SharedErrors, Unknown
from agedepth.models.common import survey
from agedepth.posterior.problem import Problem, depth_name
from agedepth.units import YEARS_PER_UNIT, Floats, Ints

AgesAt = Callable[[Floats], Floats]
"""Gives ages as (draw, depth), at downward depths that are shared or are laid out the same way."""

Values = Mapping[str, Floats]
"""Each draw's unknowns, by name."""

SUPPORTED = Unknown("lead210_supported", "Supported lead-210", "Bq/kg")
SUPPLY = Unknown("lead210_supply", "Lead-210 supply", "Bq/m²/yr")

# An exact age would hold its uncertain depth fast. This share of the time that the depth's error
# spans frees it, and widens the result by about 1%.
_LEAST_AGE_ERROR = 0.15
_MOST_LIMITS_HELD = 100


@dataclass(frozen=True, eq=False)
class Joint:
    """A problem's evidence, with one model's view of lead-210."""

    problem: Problem
    lead_defaults: LeadDefaults

    @cached_property
    def shared(self) -> SharedErrors:
        """The dates' reservoir offsets and systematic errors."""
        return SharedErrors(self.problem.dates)

    @cached_property
    def wanderers(self) -> Ints:
        """The rows of the dates whose depth is uncertain."""
        return np.flatnonzero(self.problem.dates.has("depth_error"))

    @cached_property
    def lead(self) -> LeadLikelihood | None:
        """The lead-210, if there is any."""
        lead = self.problem.lead
        return None if lead is None else LeadLikelihood(lead, self.lead_defaults)

    @cached_property
    def unknowns(self) -> list[Unknown]:
        """The shared errors, the uncertain depths, and then those of lead-210."""
        problem, ids = self.problem, self.problem.dates.table["id"]
        axis = str(problem.section.axis).capitalize()
        depths = [
            Unknown(depth_name(row), f"{axis} of {ids[row]}", problem.depth_unit)
            for row in self.wanderers
        ]
        lead = [SUPPORTED, SUPPLY][problem.lead.varying :] if problem.lead else []
        return [*self.shared.unknowns, *depths, *lead]

    @property
    def is_linked(self) -> bool:
        """Whether any factor depends on more than one age."""
        return bool(self.unknowns or self.problem.counts)

    @cached_property
    def slices(self) -> Floats:
        """The downward top and base of each lead-210 slice, as (2, slice)."""
        lead = self.problem.lead
        return self._ends(lead.column("top"), lead.column("base")) if lead else np.empty((2, 0))

    @cached_property
    def intervals(self) -> Floats:
        """The same of each counted interval."""
        counts = self.problem.counts
        return self._ends(counts.top, counts.base) if counts else np.empty((2, 0))

    @cached_property
    def levels(self) -> Floats:
        """Where a curve must be able to bend, without slumps."""
        problem, without_slumps = self.problem, self.problem.section.without_slumps
        highest, lowest = without_slumps(problem.date_reach[:, self.wanderers])
        around = np.linspace(highest, lowest, 5)
        limits = np.unique(problem.date_depths[problem.likelihood.limits])
        limits = limits[:: 1 + len(limits) // _MOST_LIMITS_HELD]
        ends = np.concatenate([self.slices.ravel(), self.intervals.ravel(), limits])
        return np.union1d(without_slumps(ends), around)

    def given(self, offsets: Floats) -> DateLikelihood:
        """The dates' likelihood if their shared errors are known."""
        return replace(self.problem.likelihood, offsets=offsets, least_error=self._least_error)

    def dated(self, ages_at: AgesAt, values: Values) -> tuple[DateLikelihood, Floats]:
        """The dates' likelihood under each draw's shared errors, and the ages of their levels."""
        ages = np.array(ages_at(self.problem.date_depths).T)
        if self.wanderers.size:
            positions = np.transpose([values[depth_name(row)] for row in self.wanderers])
            ages[self.wanderers] = ages_at(self.problem.section.downward(positions)).T
        errors = np.reshape([values[u.name] for u in self.shared.unknowns], (-1, ages.shape[1]))
        return self.given(self.shared.weights @ (errors - self.shared.mean[:, None])), ages

    def unsupported(self, ages_at: AgesAt, values: Values) -> Floats:
        """Each lead-210 slice's unsupported activity."""
        assert self.lead is not None
        years = YEARS_PER_UNIT[self.problem.dates.age_unit]
        top, base = ((ages_at(edge).T - self.problem.youngest) * years for edge in self.slices)
        return self.lead.unsupported(top, base, values[SUPPLY.name])

    def durations(self, ages_at: AgesAt) -> Floats:
        """Of each counted interval."""
        return (ages_at(self.intervals[1]) - ages_at(self.intervals[0])).T

    def log_pairs(self, ages_at: AgesAt, values: Values) -> Floats | float:
        """Each draw's log-likelihood of the lead-210 and the counts, up to a constant."""
        total: Floats | float = 0.0
        if counts := self.problem.counts:
            total += counts.log_density(self.durations(ages_at)).sum(axis=0)
        if self.lead is not None:
            activity = self.unsupported(ages_at, values)
            if not self.lead.lead.varying:
                activity += values[SUPPORTED.name]
                total += self.lead.log_supported(values[SUPPORTED.name])
            total += self.lead.log_density(activity).sum(axis=0)
        return total

    @cached_property
    def wander_limits(self) -> Floats:
        """How far each uncertain depth can move up and down, in its errors, as (2, date)."""
        problem, without_slumps = self.problem, self.problem.section.without_slumps
        moved = without_slumps(problem.date_reach) - without_slumps(problem.date_depths)
        return moved[:, self.wanderers] / problem.dates.column("depth_error")[self.wanderers]

    def named(self, held: Floats) -> dict[str, Floats]:
        """The unknowns, from rows in which samplers hold offsets and depths as standard normals."""
        problem, section, count = self.problem, self.problem.section, len(self.shared.unknowns)
        values, depths = held.copy(), slice(count, count + len(self.wanderers))
        values[:, :count] = self.shared.mean + held[:, :count] @ self.shared.root.T
        moved = held[:, depths] * problem.dates.column("depth_error")[self.wanderers]
        levels = section.without_slumps(problem.date_depths[self.wanderers]) + moved
        values[:, depths] = section.downward(section.with_slumps(levels))
        return {unknown.name: row for unknown, row in zip(self.unknowns, values.T, strict=True)}

    def draw_prior(self, count: int, rng: np.random.Generator) -> dict[str, Floats]:
        """Independent draws of the unknowns from their priors."""
        from scipy.special import ndtr, ndtri

        low, high = ndtr(self.wander_limits)
        shares = rng.uniform(low, high, (count, len(self.wanderers)))
        held = [rng.standard_normal((count, len(self.shared.unknowns))), ndtri(shares)]
        if self.lead is not None:
            priors = [self.lead.supported_prior, self.lead.supply_prior][self.lead.lead.varying :]
            held += [prior.draw(count, rng)[:, None] for prior in priors]
        return self.named(np.hstack(held))

    @cached_property
    def _least_error(self) -> Floats | float:
        if not self.wanderers.size:
            return 0.0
        rates = survey.local_rates(self.problem, survey.mean_rate(self.problem))
        return _LEAST_AGE_ERROR * rates * self.problem.dates.column("depth_error")

    def _ends(self, top: Floats, base: Floats) -> Floats:
        """What begins at a hiatus lies on its older side."""
        section = self.problem.section
        ends = section.downward([top, base])
        on_hiatus = np.isin(ends[0], section.hiatus_depths)
        ends[0, on_hiatus] = np.nextafter(ends[0, on_hiatus], np.inf)
        return ends
