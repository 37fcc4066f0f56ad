"""From joint evidence to the tables of factors that the samplers read."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agedepth.evidence.dates import CALENDAR
from agedepth.evidence.lead210 import DECAY
from agedepth.evidence.likelihood import DateLikelihood
from agedepth.inference import links
from agedepth.inference.moves import Places
from agedepth.inference.schedule import Workload
from agedepth.inference.tables import TABLE_SIGMAS, Tables, tabulate
from agedepth.models.common.mesh import Mesh
from agedepth.models.joint.lead_moves import LeadPlanner
from agedepth.models.joint.likelihood import Joint
from agedepth.models.joint.moves import Planner
from agedepth.models.joint.plan import packed
from agedepth.units import YEARS_PER_UNIT, Floats, Ints

_RESIDUAL_REACH = 10.0


class DateErrors(NamedTuple):
    """A model's errors. Both functions turn ages of (date, any) into (regime, date, any).

    Attributes:
        log_density: Of each measurement.
        variance: Whose root scales the residual on which that density depends.
        reach: How much each date's window must be widened.
    """

    log_density: Callable[[DateLikelihood, Floats], Floats]
    variance: Callable[[DateLikelihood, Floats], Floats]
    reach: Floats | float = 0.0


class _Factor(NamedTuple):
    top: float
    base: float
    kind: int
    rows: Tables
    stride: int = 0
    loads: Floats = np.empty(0)
    scale: float = 0.0
    wanders: int = -1
    level: float = 0.0


@dataclass(frozen=True, eq=False)
class Linker:
    """Joint evidence on a mesh. With plain dates alone it adds nothing to a sampler.

    `smooth` says that the model's rate keeps its level over many cells, and may step.
    """

    joint: Joint
    mesh: Mesh
    errors: DateErrors = field(repr=False)
    smooth: bool = False

    @cached_property
    def linked_dates(self) -> Ints:
        """The rows of the dates that depend on an unknown, which `Links` take over."""
        return np.union1d(np.flatnonzero(self._loads.any(axis=1)), self.joint.wanderers)

    def unlinked(self, tables: Tables) -> Tables:
        """Tables of all dates, regime by regime, with those of the linked dates made flat."""
        values, dates = tables.log_likelihood, len(self.joint.problem.dates)
        values.reshape(-1, dates, values.shape[1])[:, self.linked_dates] = 0
        return tables

    @cached_property
    def nodes(self) -> Ints:
        """Those on which the linked factors depend."""
        return self._planner.linked_nodes if self.joint.is_linked else np.empty(0, dtype=np.int64)

    @property
    def redrawn(self) -> NDArray[np.bool_]:
        """For each linked move, whether the default model draws a step anew with it."""
        if not self.joint.is_linked:
            return np.empty(0, dtype=bool)
        return self._plan.leap + self._plan.opening > 0

    @property
    def move_count(self) -> int:
        """The number of linked moves."""
        return len(self.redrawn)

    def for_chain(self, rng: np.random.Generator) -> links.Links | None:
        """The links, with a state of their own at a rough start."""
        if not self.joint.is_linked:
            return None
        joint, state = self.joint, np.zeros(len(self._links.limits) + len(self._factors))
        start = [
            *rng.normal(0, 0.5, len(joint.shared.unknowns)),
            *rng.uniform(joint.wander_limits[0], joint.wander_limits[1]) / 3,
        ]
        if lead := joint.problem.lead:
            start += [lead.rough_supported[0], DECAY * lead.rough_inventory[0]][lead.varying :]
        state[: len(start)] = start
        return self._links._replace(now=state, new=state.copy())

    def workload(self, before: Workload, probes: Places, first_unknown: int) -> Workload:
        """A sampler's own moves and then the linked ones, given the column of the first unknown."""
        if not self.joint.is_linked:
            return before
        plan, factors = self._links.plan, self._links.factors
        top, base = plan.about[:-1, links.TOP], plan.about[:-1, links.BASE]
        begin = np.searchsorted(probes.cell, top)
        end = np.maximum(np.searchsorted(probes.cell, base), begin + 1)
        for move, direction in enumerate(plan.direction):
            if (moved := np.flatnonzero(direction)).size and not plan.about[move, links.RIDGE]:
                begin[move], end[move] = first_unknown + moved[[0, -1]] + [0, 1]
        cost = 2 + (base - top + factors.end[base] - factors.begin[top]) / 8
        cost *= np.where(plan.opening > 0, 2 * plan.opening, 1)
        return Workload._make(map(np.append, before, (begin, end, cost), strict=True))

    @cached_property
    def _planner(self) -> Planner:
        return Planner(self.joint, self.mesh, self._loads)

    @cached_property
    def _plan(self) -> links.Plan:
        moves = [*self._planner.moves()]
        if lead := self.joint.problem.lead:
            moves += LeadPlanner(self.joint, lead, self.mesh, self.smooth).moves()
        return packed(moves)

    @cached_property
    def _loads(self) -> Floats:
        return self.joint.shared.weights @ self.joint.shared.root

    @cached_property
    def _factors(self) -> list[_Factor]:
        found = [*self._dates(), *self._intervals(), *self._slices()]
        return sorted(found, key=lambda factor: factor.top)

    @cached_property
    def _links(self) -> links.Links:
        factors, problem = self._factors, self.joint.problem
        priors, limits = self._priors()
        rows = np.cumsum([len(priors), *(len(factor.rows.centre) for factor in factors)])
        loaded = [np.flatnonzero(factor.loads) for factor in factors]
        loads = np.cumsum([0, *map(len, loaded)])
        about = [(f.kind, row, f.stride, f.wanders) for f, row in zip(factors, rows, strict=False)]
        upper, lower = map(self.mesh.locate, np.transpose([(f.top, f.base) for f in factors]))
        nodes = np.arange(len(self.mesh.level))
        return links.Links(
            links.Factors(
                np.column_stack([[*about, about[-1]], loads]),
                upper,
                lower,
                np.array([factor.level for factor in factors]),
                np.array([factor.scale for factor in factors]),
                np.concatenate(loaded),
                np.concatenate([factor.loads[factor.loads != 0] for factor in factors]),
                np.searchsorted(np.maximum.accumulate(lower.cell), nodes),
                np.searchsorted(upper.cell, nodes),
            ),
            self._plan,
            _stacked([*priors, *(factor.rows for factor in factors)]),
            limits,
            self.mesh.level,
            DECAY * YEARS_PER_UNIT[problem.dates.age_unit],
            problem.youngest,
            np.empty(0),
            np.empty(0),
        )

    def _priors(self) -> tuple[list[Tables], Floats]:
        joint, lead = self.joint, self.joint.lead
        normal = _table(lambda values: -(values**2) / 2, -TABLE_SIGMAS, TABLE_SIGMAS)
        limits = [(-np.inf, np.inf)] * len(joint.shared.unknowns) + list(joint.wander_limits.T)
        priors = [normal] * len(limits)
        if lead is not None:
            if not lead.lead.varying:
                priors.append(self._supported_prior())
            supply = DECAY * lead.lead.rough_inventory[0]
            priors.append(_table(lead.supply_prior.log_density, 0, 4 * supply))
            limits += [(0, np.inf)] * (len(priors) - len(limits))
        return priors, np.array(limits, dtype=float).reshape(-1, 2)

    def _supported_prior(self) -> Tables:
        lead = self.joint.lead
        assert lead is not None
        guess, errors = lead.lead.rough_supported[0], lead.supported_measurements[1]
        reach = TABLE_SIGMAS * errors.min() if errors.size else guess
        return _table(
            lambda values: lead.supported_prior.log_density(values) + lead.log_supported(values),
            guess - reach,
            guess + reach,
        )

    def _dates(self) -> Iterator[_Factor]:
        if not self.linked_dates.size:
            return
        joint, problem, errors = self.joint, self.joint.problem, self.errors
        dates, count = problem.dates, len(problem.dates)
        own = joint.given(np.zeros((count, 1)))
        young, old = own.window(TABLE_SIGMAS)
        shifted = tabulate(
            lambda ages: errors.log_density(own, ages), young - errors.reach, old + errors.reach
        )
        is_curved = self._loads.any(axis=1) & (dates.table["curve"] != CALENDAR).to_numpy()
        curved = self._curved(own) if is_curved.any() else []
        levels = problem.section.without_slumps(problem.date_depths)
        wanders = np.full(count, -1)
        wanders[joint.wanderers] = len(joint.shared.unknowns) + np.arange(len(joint.wanderers))
        for row in self.linked_dates:
            parts = curved if is_curved[row] else [shifted]
            rows = [
                Tables(part.centre[[row]], part[1][[row]], part.log_likelihood[regime, [row]])
                for regime in range(len(shifted.log_likelihood))
                for part in parts
            ]
            yield _Factor(
                problem.date_reach[0, row],
                problem.date_reach[1, row],
                links.CURVED if is_curved[row] else links.SHIFTED,
                _stacked(rows),
                len(parts),
                self._loads[row],
                dates.column("depth_error")[row],
                wanders[row],
                levels[row],
            )

    def _curved(self, own: DateLikelihood) -> list[Tables]:
        """The four tables of a radiocarbon date with an offset, each as (regime, date, any)."""
        errors, given = self.errors, self.joint.given
        young, old = own.window(TABLE_SIGMAS)
        reach = errors.reach + 4 * np.linalg.norm(self._loads, axis=1)
        young, old = np.maximum(young - reach, own.youngest), old + reach
        inverse = tabulate(lambda ages: errors.variance(own, ages) ** -0.5, young, old)
        misfit = tabulate(
            lambda ages: np.broadcast_to(own.misfit(ages)[0], inverse.log_likelihood.shape),
            young,
            old,
        )
        peak = tabulate(
            lambda ages: errors.log_density(given(own.misfit(ages)[0]), ages), young, old
        )
        middle = inverse.centre[:, None]

        def effect(residuals: Floats) -> Floats:
            ages, off = np.broadcast_to(middle, residuals.shape), own.misfit(middle)[0]
            each = [
                errors.log_density(given(off - residuals * np.sqrt(variance)), ages)[regime]
                for regime, variance in enumerate(errors.variance(own, middle))
            ]
            return np.array(each) - errors.log_density(given(off), middle)

        ends = np.full(len(young), _RESIDUAL_REACH)
        return [misfit, inverse, peak, tabulate(effect, -ends, ends)]

    def _intervals(self) -> Iterator[_Factor]:
        if counts := self.joint.problem.counts:
            reach = TABLE_SIGMAS * counts.error
            tables = tabulate(counts.log_density, counts.duration - reach, counts.duration + reach)
            for row, (top, base) in enumerate(self.joint.intervals.T):
                yield _Factor(top, base, links.SPAN, _row(tables, row))

    def _slices(self) -> Iterator[_Factor]:
        if (lead := self.joint.lead) is None:
            return
        centre, error = lead.lead.column("activity"), lead.lead.column("error")
        loads = np.zeros(len(self.joint.unknowns))
        if lead.lead.varying:
            centre = centre - lead.lead.rough_supported
            error = np.hypot(error, lead.lead.slice_radium[1])
        else:
            loads[-2] = 1
        reach = _RESIDUAL_REACH * error
        tables = tabulate(lead.log_density, centre - reach, centre + reach)
        scales = lead.activity_per_supply
        for row, (top, base) in enumerate(self.joint.slices.T):
            yield _Factor(top, base, links.DECAY, _row(tables, row), 0, loads, scales[row])


def _table(log_density: Callable[[Floats], Floats], low: float, high: float) -> Tables:
    return tabulate(log_density, np.array([low], dtype=float), np.array([high], dtype=float))


def _row(tables: Tables, row: int) -> Tables:
    return Tables._make(part[[row]] for part in tables)


def _stacked(tables: list[Tables]) -> Tables:
    return Tables._make(map(np.concatenate, zip(*tables, strict=True)))
