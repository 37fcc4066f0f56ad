"""From a problem to the arrays that the default model's sampler works on."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from agedepth.errors import InputError
from agedepth.evidence.dates import CALENDAR
from agedepth.evidence.likelihood import DateLikelihood
from agedepth.evidence.scatter import ScatteredDates
from agedepth.inference.log_rates import sampler as log_rates
from agedepth.inference.log_rates.jumps import plan_jumps
from agedepth.inference.log_rates.state import (
    EXPONENT,
    LOG_AMPLITUDE,
    Cells,
    Hyperprior,
    Target,
    Values,
    recorded_size,
    views,
)
from agedepth.inference.moves import Places, pinned_nodes, plan_moves
from agedepth.inference.power_law import EXPONENTS, Field, IntervalPrior
from agedepth.inference.tables import TABLE_SIGMAS, Tables, tabulate
from agedepth.models.common import auto_prior as hyper
from agedepth.models.common import survey
from agedepth.models.common.mesh import Mesh, cut_at
from agedepth.models.joint.likelihood import Joint
from agedepth.models.joint.links import DateErrors, Linker
from agedepth.posterior.problem import Problem
from agedepth.units import Floats, Ints

_MOST_LEVELS = 250
_RESOLVED = 2.0
_CLOSEST_LEVELS = 1e-7
_LONGEST_INTERVAL = 1 / 8
_FINE_CELLS = 100
_FURTHEST_EXTENT = 50


@dataclass(frozen=True, eq=False)
class Setup:
    """The sampler holds the ages on a coarse mesh through the dates. A fine one divides it."""

    problem: Problem

    @cached_property
    def levels(self) -> Floats:
        """The depth of each of the guide's points, without slumps."""
        return self.problem.section.without_slumps(self.problem.guide.depths)

    @cached_property
    def joint(self) -> Joint:
        """The evidence, with the unknowns that it shares."""
        return Joint(self.problem, hyper.LEAD)

    @cached_property
    def linker(self) -> Linker:
        """That evidence on the coarse mesh."""
        regimes, spans = list(hyper.REGIMES), self.errors.half_span
        scatter = np.array(regimes)[:, :1, None]

        def log_density(likelihood: DateLikelihood, ages: Floats) -> Floats:
            return ScatteredDates(likelihood, spans).log_densities(ages, regimes)

        def variance(likelihood: DateLikelihood, ages: Floats) -> Floats:
            return ScatteredDates(likelihood, spans).variance(ages, scatter)

        return Linker(
            self.joint, self.coarse, DateErrors(log_density, variance, spans), smooth=True
        )

    @property
    def span(self) -> float:
        """The dated thickness, which is the model's unit of length."""
        return float(self.levels[-1] - self.levels[0])

    @cached_property
    def coarse(self) -> Mesh:
        """Through the dated levels; a date too close to others for a node lies within a cell."""
        if self._extent > _FURTHEST_EXTENT * self.span:
            raise InputError(
                f"The depths to be dated cover over {_FURTHEST_EXTENT} times the dated range. "
                "Check their unit."
            )
        levels = self._resolved_levels()
        some = np.linspace(0, len(levels) - 1, _MOST_LEVELS).round().astype(int)
        levels = np.union1d(levels[some], self.joint.levels)
        longest = max(_LONGEST_INTERVAL * self.span, self._extent / 50)
        return cut_at(self.problem, levels, longest, _CLOSEST_LEVELS * self.span)

    @cached_property
    def fine(self) -> Mesh:
        """The mesh of the stored curves."""
        thickness = max(self.span / _FINE_CELLS, self._extent / (3 * _FINE_CELLS))
        return cut_at(self.problem, self.coarse.level, thickness, fewest=2)

    @cached_property
    def first_fine_cell(self) -> Ints:
        """Of each coarse cell, and then the number of fine cells."""
        zone = np.append(self.coarse.zone_of_cell, len(self.coarse.first) - 1)
        node = np.searchsorted(self.fine.level, self.coarse.level)
        return np.clip(node, self.fine.first[zone], self.fine.last[zone])

    @cached_property
    def log_packing(self) -> Floats:
        """Each coarse cell's log density, about a mean of 0, which is part of its log rate.

        Lead-210 is diluted by mass. With a prior on the rate in depth alone, the compaction of a
        loose top would pass for a change of supply, and give ages that are too young.
        """
        mesh = self.coarse
        if self.problem.lead is None:
            return np.zeros(len(mesh.thickness))
        lengths = np.diff(mesh.level)
        middles = self.problem.section.with_slumps(mesh.level[:-1] + lengths / 2)
        density = self.problem.lead.log_bulk_density(middles)
        return (density - np.average(density, weights=lengths)) * (lengths > 0)

    @cached_property
    def field(self) -> Field:
        """The noise on the fine cells that are not hiatuses."""
        deposits = self.fine.deposits
        interval = np.searchsorted(self.first_fine_cell, deposits, "right") - 1
        lengths = self.fine.thickness[deposits] / self.span
        return Field(lengths, np.searchsorted(self.coarse.deposits, interval))

    @cached_property
    def slope(self) -> float:
        """The typical time per depth."""
        return survey.mean_rate(self.problem)

    @cached_property
    def errors(self) -> ScatteredDates:
        """The dates, each spanning the time that its thickness takes at the rate nearby."""
        spans = self.problem.dates.column("thickness")
        if spans.any():
            spans = spans * survey.local_rates(self.problem, self.slope)
        return ScatteredDates(self.problem.likelihood, spans / 2)

    @cached_property
    def step_places(self) -> Floats:
        """Where the declared breaks lie."""
        return self.edges(self.coarse)[self.coarse.first[1:]]

    @property
    def step_count(self) -> int:
        """The declared breaks, and the slots for undeclared steps."""
        return len(self.step_places) + hyper.STEP_SLOTS

    @property
    def row_size(self) -> int:
        """The length of a row of the sampler's output, which ends with the shared unknowns."""
        own = recorded_size(len(self.coarse.thickness), self.step_count)
        return own + len(self.joint.unknowns)

    def states(self, recorded: Floats) -> Values:
        """The parts of the sampler's output, with the chains pooled."""
        rows = recorded.reshape(-1, self.row_size)[:, : self.row_size - len(self.joint.unknowns)]
        return views(rows, len(self.coarse.thickness), self.step_count)

    def unknowns(self, recorded: Floats) -> Floats:
        """The shared unknowns in the sampler's output, as (draw, unknown)."""
        return recorded.reshape(-1, self.row_size)[:, self.row_size - len(self.joint.unknowns) :]

    def edges(self, mesh: Mesh) -> Floats:
        """The nodes' positions, as shares of the dated span."""
        return (mesh.level - self.levels[0]) / self.span

    @cached_property
    def target(self) -> Target:
        """The posterior, with a plan of moves. Each chain adds its own `links`."""
        mesh, dated = self.coarse, self.coarse.locate(self.problem.date_depths)
        count = len(mesh.thickness)
        first_date = np.searchsorted(dated.cell, np.arange(count + 1))
        guided, (_, centre, spread, *_) = self._guided, self.problem.guide
        noise = _with_hiatus_cells(self.field.prior(), mesh.deposits, count)
        weight = (self.slope * mesh.thickness[guided.cell] / spread) ** 2
        above = np.searchsorted(guided.cell + guided.fraction, np.arange(count) + 0.5)
        near_end = np.where(above <= 2, -1, np.where(len(spread) - above <= 2, 1, 0))
        pinned = np.union1d(pinned_nodes(dated, mesh.ends), self.linker.nodes)
        tables = self._tables()
        # Slices of lead-210 around a date would refuse any jump between its peaks.
        below_slices = self.problem.date_depths > self.joint.slices.max(initial=-np.inf)
        free = self._post_bomb[below_slices[self._post_bomb]]
        jumps = plan_jumps(guided, self.levels, centre, spread, pinned, dated, free, tables)
        tents = plan_moves(guided, centre, spread, weight, mesh.ends, smoothness=0)
        others = log_rates.plan_other_moves(
            mesh.deposits, len(noise.analysis), len(jumps.about), self.problem.lead is not None
        )
        redrawn = np.zeros(len(tents.nodes), bool), log_rates.redrawn_moves(others, jumps)
        unit_steps = np.triu(np.ones((count + 1, count)))
        step_force = unit_steps @ noise.precision
        return Target(
            self._cells(),
            noise,
            self._hyperprior(),
            self.linker.unlinked(tables),
            dated,
            first_date,
            pinned,
            tents,
            jumps,
            others,
            np.concatenate([*redrawn, self.linker.redrawn]),
            near_end.astype(np.int8),
            *self._trend_weights(guided, spread),
            step_force,
            (step_force * unit_steps).sum(axis=2),
            float(max(self.slope * self.span, np.ptp(centre)) / 2 + np.median(spread)),
        )

    def start(self, rng: np.random.Generator) -> tuple[Values, Values, Floats]:
        """A state on a rough curve through the dates, scratch space like it, and first steps."""
        target, mesh = self.target, self.coarse
        count = len(mesh.thickness)
        size = recorded_size(count, self.step_count) + count + len(self.problem.dates)
        now, new = (views(np.zeros(size), count, self.step_count) for _ in range(2))
        place = self._guided.cell + self._guided.fraction
        ages = np.interp(np.arange(count + 1), place, survey.rough_curve(self.problem, rng))
        usual = self.slope * np.where(target.cells.share > 0, mesh.thickness, self.span / 100)
        # Slices and counts measure the rate itself, so there the rough curve is to be believed.
        middle = self.problem.section.with_slumps((mesh.level[1:] + mesh.level[:-1]) / 2)[:, None]
        tops, bases = np.hstack([self.joint.slices, self.joint.intervals])
        believed = ((tops < middle) & (middle < bases)).any(axis=1) & (np.diff(ages) > 0)
        durations = np.where(believed, np.diff(ages), np.maximum(np.diff(ages), usual / 4))
        durations = np.minimum(durations, target.cells.largest / 2)
        now.ages[1:] = np.cumsum(durations)
        shift = np.median(ages - now.ages)
        # Far from an exact surface, any move that came nearer would be taken, however wild.
        margin = min(1e-3 * usual.min(), self.problem.guide.spread[0])
        now.ages[:] += max(shift, self.problem.youngest + margin)
        now.log_rate[:] = np.log(durations / target.cells.thickness)
        now.hyper[[LOG_AMPLITUDE, EXPONENT]] = rng.uniform(-1, 0), rng.integers(len(EXPONENTS) // 2)
        fixed = len(self.step_places)
        now.step_place[:fixed], now.step_size[:fixed] = self.step_places, rng.normal(0, 0.1, fixed)
        return now, new, np.full(self.move_count, 0.2)

    @property
    def move_count(self) -> int:
        """The tents, the other moves, and those of the links."""
        return len(self.target.redrawn)

    @cached_property
    def _guided(self) -> Places:
        return self.coarse.locate(self.problem.guide.depths)

    @cached_property
    def _post_bomb(self) -> Ints:
        likelihood = self.problem.likelihood
        radiocarbon = (self.problem.dates.table["curve"] != CALENDAR).to_numpy()
        return np.flatnonzero(radiocarbon & (likelihood.measurement < 0) & ~likelihood.limits)

    @property
    def _extent(self) -> float:
        return float(np.ptp(self.problem.section.without_slumps(self.problem.extent)))

    def _resolved_levels(self) -> Floats:
        """The dated levels, less those between two whose ages the dates cannot tell apart."""
        ages, spread = survey.rough_curve(self.problem), self.problem.guide.spread
        kept = [0]
        for row in range(1, len(ages) - 1):
            last = kept[-1]
            distance = self.levels[row + 1] - self.levels[last]
            time = max(ages[row + 1] - ages[last], self.slope * distance)
            if time > _RESOLVED * spread[last + 1 : row + 1].min():
                kept.append(row)
        # A post-bomb date's rough error spans both of its peaks, but each is good to a year or so.
        sharp = self.problem.section.without_slumps(self.problem.date_depths[self._post_bomb])
        return np.union1d(self.levels[[*kept, -1]], sharp)

    def _cells(self) -> Cells:
        mesh = self.coarse
        lengths = np.diff(mesh.level)
        shape, rate, largest = np.zeros((3, len(lengths)))
        largest[:] = np.inf
        shape[mesh.jump_cells], rate[mesh.jump_cells], largest[mesh.jump_cells] = (
            survey.hiatus_priors(self.problem)
        )
        # With no date between it and a declared hiatus, a gap or step is just more of that hiatus.
        places = self._guided.cell + self._guided.fraction
        stretch = np.searchsorted(places, np.arange(len(lengths)) + 0.5)
        may_break = ~np.isin(stretch, stretch[mesh.jump_cells])
        with np.errstate(divide="ignore"):
            odds = np.log(hyper.GAPS_EXPECTED * may_break * lengths / self.span)
        share = lengths / lengths.sum()
        thickness = mesh.thickness * np.exp(self.log_packing)
        return Cells(thickness, self.edges(mesh), share, shape, rate, largest, odds)

    def _hyperprior(self) -> Hyperprior:
        chance = min(hyper.STEPS_EXPECTED * self._extent / self.span / hyper.STEP_SLOTS, 0.75)
        nodes = hyper.LOG_AMPLITUDES
        return Hyperprior(
            level=float(np.log(self.slope)),
            amplitude=hyper.AMPLITUDE_LOG_DENSITY,
            amplitude_nodes=(float(nodes[0]), float(nodes[1] - nodes[0])),
            exponent=np.log(hyper.EXPONENT_WEIGHTS),
            regime=np.log(list(hyper.REGIMES.values())),
            step_log_odds=float(np.log(chance / (1 - chance))),
            step_sd=hyper.STEP_SD,
            fixed_steps=len(self.step_places),
            gap=float(np.log(hyper.GAP_SHARE * self.slope * self.span)),
            gap_sd=hyper.GAP_LOG_SD,
            youngest=self.problem.youngest,
        )

    def _tables(self) -> Tables:
        young, old = self.problem.likelihood.window(TABLE_SIGMAS)
        regimes, reach = list(hyper.REGIMES), self.errors.half_span
        tables = tabulate(
            lambda ages: np.concatenate(self.errors.log_densities(ages, regimes)),
            young - reach,
            old + reach,
        )
        centre, inverse_half_width = np.tile(tables[:2], len(regimes))
        return Tables(centre, inverse_half_width, tables.log_likelihood)

    def _trend_weights(self, dated: Places, spread: Floats) -> tuple[Floats, Floats]:
        """How each cell's duration enters the dates' weighted mean age, and their trend."""
        weight = spread**-2 / (spread**-2).sum()
        cells = np.arange(len(self.coarse.thickness))
        passed = np.clip((dated.cell + dated.fraction)[:, None] - cells, 0, 1)
        tilt = np.maximum((weight * (self.levels - weight @ self.levels)) @ passed, 0)
        tilt[self.coarse.jump_cells] = 0
        return weight @ passed, tilt


def _with_hiatus_cells(noise: IntervalPrior, deposits: Ints, count: int) -> IntervalPrior:
    """The prior over all cells, with zeros for the hiatuses."""
    spread = np.eye(count)[deposits]
    return noise._replace(
        precision=spread.T @ noise.precision @ spread,
        analysis=noise.analysis @ spread,
        synthesis=noise.synthesis @ spread,
    )
