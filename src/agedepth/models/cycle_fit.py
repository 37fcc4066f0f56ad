"""The default model's curves where cycles were detected."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.special import gammainc, logsumexp, ndtr, softmax

from agedepth.evidence.scatter import ScatteredDates
from agedepth.inference.chains import Run
from agedepth.models import auto_prior as hyper
from agedepth.models import survey
from agedepth.models.cycle_frame import Frame
from agedepth.tuning import solving
from agedepth.tuning.echoes import Echoes
from agedepth.tuning.reading import Reading
from agedepth.tuning.search import FINE, Detection
from agedepth.tuning.timeline import Date, Gap, Integral, Paths, Timeline
from agedepth.units import Floats, Ints

OFFSETS = 0.0, -1 / 3, 1 / 3
"""Of the blocks' edges, in a search for hiatuses, which can only lie at an edge."""

_SOUGHT_GAPS = 1.0
_SOUGHT_GAP_MYR, _SOUGHT_GAP_SD = 0.15, 1.2
_MOST_STRETCHES = 7
_DRIFT_OF_A_BLOCK = 0.02  # roughly what cycles leave uncertain of its duration
_NEGLIGIBLE = 2e-3
_SPARE = 1.25
_PRIOR_KEPT = 0.1
_SIGMAS = np.sinh(np.linspace(-12, 12, 961))
_REGIMES = list(hyper.REGIMES)
_REGIME_PRIOR = np.array(list(hyper.REGIMES.values()))


class Case(NamedTuple):
    """One reading, on one set of blocks, with one error in the targets' frequencies."""

    reading: Reading
    gaps: list[Gap]
    stretch: float
    jitter: float  # the sd of further stretching, draw by draw
    log_prior: float


class Drawn(NamedTuple):
    """The curves of one case, with the ages at the dates as (date, draw)."""

    case: Case
    paths: Paths
    stretch: Floats
    dated: Floats
    regime: Ints

    def take(self, rows: Ints) -> "Drawn":
        """Some of the curves."""
        paths = Paths._make(part[rows] for part in self.paths)
        return Drawn(self.case, paths, self.stretch[rows], self.dated[:, rows], self.regime[rows])


@dataclass(frozen=True, eq=False)
class CycleFit:
    """Draws each case exactly, with each date's error apart, and then weights the draws.

    Attributes:
        frame: The problem.
        detection: The readings of its records.
        errors: Its dates.
        rough: Draws of the ages at some places, in Myr, that surely span the posterior.
        find_hiatuses: Whether to search for them closely.
    """

    frame: Frame
    detection: Detection
    errors: ScatteredDates
    rough: Callable[[Floats], Floats]
    find_hiatuses: bool

    def draw(self, run: Run, rng: np.random.Generator) -> tuple[list[Drawn], float]:
        """The curves, case by case, and how many independent ones they are worth."""
        count, cases = run.sampling.chains * run.sampling.draws, self._cases()
        timelines, weights, regimes = self._survey(cases, run, rng)
        dates, found, logs = self._dates(regimes), [], []
        for done, index in enumerate(kept := np.flatnonzero(weights > _NEGLIGIBLE)):
            run.progress("Drawing curves", done / len(kept))
            timeline = replace(timelines[index], dates=dates)
            paths = timeline.draw(int(_SPARE * count * weights[index]) + 20, rng)
            drawn, log_weight = self._weighted(cases[index], paths, regimes, rng)
            found.append(drawn)
            logs.append(
                log_weight
                + timeline.log_evidence
                + cases[index].log_prior
                - np.log(len(log_weight))
            )
        chance = softmax(np.concatenate(logs))
        picks = chance.cumsum().searchsorted((np.arange(count) + rng.random()) / count)
        starts = np.cumsum([0, *map(len, logs)])
        rows = np.split(picks.clip(max=len(chance) - 1), picks.searchsorted(starts[1:-1]))
        taken = [
            one.take(own - start) for one, own, start in zip(found, rows, starts, strict=False)
        ]
        return [one for one in taken if len(one.regime)], count**2 / (np.bincount(picks) ** 2).sum()

    def _survey(
        self, cases: list[Case], run: Run, rng: np.random.Generator
    ) -> tuple[list[Timeline], Floats, Floats]:
        """Each case's grids and rough probability, and the rough posterior of the regimes."""
        dates, youngest = self._dates(_REGIME_PRIOR), self.frame.problem.youngest * self.frame.myr
        timelines, logs, regimes = [], [], []
        for done, case in enumerate(cases):
            run.progress("Weighing readings of the cycles", done / len(cases))
            layout, hair = case.reading.layout, self.frame.hair
            top, base = (
                self.rough(layout.edges[:-1] + hair / 2),
                self.rough(layout.edges[1:] - hair / 2),
            )
            windows = solving.windows_around(top, base, layout.hiatuses, youngest)
            timeline = Timeline(
                case.reading.chain, case.stretch, dates, case.gaps, windows, solving.ROUGH_CELLS
            )
            timeline, paths, log_evidence = solving.closed_in(timeline, youngest, rng)
            densities = self._densities(self._dated(case, paths))
            joint = densities.sum(axis=1) + np.log(_REGIME_PRIOR)[:, None]
            timelines.append(timeline)
            logs.append(log_evidence + case.log_prior)
            regimes.append(softmax(joint, axis=0).mean(axis=1))
        weights = softmax(logs)
        return (
            timelines,
            weights,
            _PRIOR_KEPT * _REGIME_PRIOR + (1 - _PRIOR_KEPT) * weights @ regimes,
        )

    def _weighted(
        self, case: Case, paths: Paths, regimes: Floats, rng: np.random.Generator
    ) -> tuple[Drawn, Floats]:
        """Stretch each curve a little, and weight it for one regime that all dates share."""
        dated = self._dated(case, paths)
        proposed = logsumexp(self._densities(dated), axis=0, b=regimes[:, None, None]).sum(axis=0)
        factor = rng.lognormal(0, case.jitter, (len(paths.top), 1))
        pivot = np.average(dated, axis=0, weights=self._date_sd**-2)[:, None]
        paths = Paths(
            pivot + factor * (paths.top - pivot),
            factor * paths.duration,
            factor * paths.gap,
            paths.state,
        )
        dated = self._dated(case, paths)
        joint = self._densities(dated).sum(axis=1) + np.log(_REGIME_PRIOR)[:, None]
        regime = (joint + rng.gumbel(size=joint.shape)).argmax(axis=0)
        drawn = Drawn(case, paths, case.stretch * factor[:, 0], dated, regime)
        return drawn, logsumexp(joint, axis=0) - proposed

    def _dated(self, case: Case, paths: Paths) -> Floats:
        return solving.ages_at(paths, case.reading.layout.edges, self.frame.dated).T

    def _densities(self, dated: Floats) -> Floats:
        """As (regime, date, draw). An exact date is met by every curve, to within a cell."""
        densities = self.errors.log_densities(dated / self.frame.myr, _REGIMES)
        densities[:, self.errors.likelihood.exact] = 0.0
        return densities

    @cached_property
    def _date_sd(self) -> Floats:
        return self.errors.likelihood.rough_ages[1] * self.frame.myr

    def _dates(self, regimes: Floats) -> list[Date]:
        centre, spread = self.errors.likelihood.rough_ages
        ages = centre[:, None] + spread[:, None] * _SIGMAS
        density = np.tensordot(regimes, np.exp(self.errors.log_densities(ages, _REGIMES)), 1)
        return [
            Date(place, Integral.of(nodes * self.frame.myr, values))
            for place, nodes, values in zip(self.frame.dated, ages, density, strict=True)
        ]

    def _cases(self) -> list[Case]:
        cases, ground = [], self.detection.ground
        for reading in self.detection.readings:
            stretches, jitter, log_priors = self._stretches(reading)
            for offset in OFFSETS if self.find_hiatuses else OFFSETS[:1]:
                own = reading
                if offset:
                    length = np.median(np.diff(reading.layout.edges)[reading.layout.recorded])
                    own = Reading(ground.lay_out(length, FINE, offset), reading.signals)
                # Where the edges fall must not itself count for or against a case.
                even = reading.chain.log_evidence.sum() - own.chain.log_evidence.sum()
                gaps = self._gaps(own)
                cases += [
                    Case(own, gaps, stretch, jitter, log_prior + even)
                    for stretch, log_prior in zip(stretches, log_priors, strict=True)
                ]
        return cases

    def _stretches(self, reading: Reading) -> tuple[Floats, float, Floats]:
        """Values of the error in the frequencies, as closely spaced as the dates can tell apart."""
        layout, slowness, sd = reading.layout, reading.path[0], reading.stretch_sd
        times = self.frame.dated * np.median(slowness[layout.recorded])
        block = np.median((slowness * np.diff(layout.edges))[layout.recorded])

        def resolution(variance: Floats) -> float:
            mean = np.average(times, weights=1 / variance)
            return float(((times - mean) ** 2 / variance).sum() + 1e-12) ** -0.5

        told = resolution(self._date_sd**2 + _DRIFT_OF_A_BLOCK**2 * block * np.ptp(times))
        side = min(int(1.5 * sd / told), _MOST_STRETCHES // 2)
        nodes = np.arange(-side, side + 1) * 2.4 / (side + 0.5)
        prior = softmax(-(nodes**2) / 2)
        jitter = sd * np.sqrt(max(1 - prior @ nodes**2, 0.02))
        return np.exp(sd * nodes), min(jitter, 0.6 * resolution(self._date_sd**2)), np.log(prior)

    def _gaps(self, reading: Reading) -> list[Gap]:
        layout, frame, echoes = reading.layout, self.frame, Echoes(reading)
        time = frame.span * float(np.median(reading.path[0][layout.recorded]))
        expected, usual, sd = hyper.GAPS_EXPECTED, hyper.GAP_SHARE * time, hyper.GAP_LOG_SD
        if self.find_hiatuses:
            expected, usual, sd = _SOUGHT_GAPS, _SOUGHT_GAP_MYR, _SOUGHT_GAP_SD
        nodes = np.append(1e-12, usual * np.exp(sd * np.linspace(-4, 4, 81)))
        if self.find_hiatuses:
            nodes = np.union1d(nodes, echoes.durations[1:])
        undeclared = expected * ndtr(np.log(nodes / usual) / sd)
        declared = iter(survey.hiatus_priors(frame.problem).T)
        gaps = []
        for block, share in enumerate(
            np.diff(layout.centres, prepend=layout.centres[0]) / frame.span
        ):
            sure = bool(layout.hiatuses[block])
            if sure:
                weight = _declared(next(declared), frame.myr, echoes.durations)
            else:
                weight = Integral(nodes, share * undeclared)
            if (
                block
                and (sure or self.find_hiatuses)
                and layout.recorded[block - 1 : block + 1].all()
            ):
                middles = (weight.nodes[1:] + weight.nodes[:-1]) / 2
                ratio = np.interp(middles, echoes.durations, echoes.ratio(block), right=1)
                weight = Integral(
                    weight.nodes, np.append(0, np.cumsum(np.diff(weight.values) * ratio))
                )
            gaps.append(Gap(weight, sure))
        return gaps


def _declared(prior: Floats, myr: float, fine: Floats) -> Integral:
    """A declared hiatus's gamma prior, which is in the dates' unit."""
    shape, rate, longest = prior
    longest = myr * min(longest, (shape + 10 * np.sqrt(shape) + 10) / rate if rate else np.inf)
    nodes = np.union1d(np.linspace(0, longest, 2001), fine[fine < longest])
    mass = gammainc(shape, rate * nodes / myr) if rate else nodes
    return Integral(nodes, mass / mass[-1])
