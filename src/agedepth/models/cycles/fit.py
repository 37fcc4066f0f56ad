"""The default model's curves where cycles were detected."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import NamedTuple

import numpy as np
from scipy.special import logsumexp, softmax

from agedepth.evidence.scatter import ScatteredDates
from agedepth.inference.chains import ESS_LIMIT, Run
from agedepth.models.common import auto_prior as hyper
from agedepth.models.cycles.cases import Case, Cases
from agedepth.models.cycles.frame import Frame
from agedepth.models.cycles.links import Links
from agedepth.models.joint.likelihood import AgesAt
from agedepth.tuning import solving
from agedepth.tuning.search import Detection
from agedepth.tuning.timeline import Date, Integral, Paths, Timeline
from agedepth.units import Floats, Ints

_NEGLIGIBLE = 2e-3
_SPARE = 1.25
_PRIOR_KEPT = 0.1
_LESSONS, _DRAWS_IN_A_LESSON = 2, 1000
_WORTH_AIM = 1.5 * ESS_LIMIT
_MOST_ROUNDS = 30
_MOST_HELD = 30_000_000  # blocks, over all proposed curves
_SIGMAS = np.sinh(np.linspace(-25, 25, 2001))
_FURTHEST_MYR = 5000.0  # to which a limit's likelihood is kept
_REGIMES = list(hyper.REGIMES)
_REGIME_PRIOR = np.array(list(hyper.REGIMES.values()))


class Drawn(NamedTuple):
    """The curves of one case. Each array has a row a draw."""

    case: Case
    paths: Paths
    stretch: Floats
    dated: Floats  # the ages at the dates' stated depths
    held: Floats  # the unknowns of `Links`
    regime: Ints
    outlying: Floats  # each date's probability

    def take(self, rows: Ints) -> Drawn:
        """Some of the curves."""
        paths = Paths._make(part[rows] for part in self.paths)
        return Drawn._make([self.case, paths, *(np.asarray(part)[rows] for part in self[2:])])


def pooled(drawn: list[Drawn], name: str) -> np.ndarray:
    """One array of all cases."""
    return np.concatenate([getattr(one, name) for one in drawn])


def regimes_of(drawn: list[Drawn]) -> Floats:
    """Each draw's scatter, and its share of outliers."""
    return np.array(_REGIMES)[pooled(drawn, "regime")].T


@dataclass(frozen=True, eq=False)
class CycleFit:
    """Draws each case exactly, with each date's error apart, and then weights the draws.

    Attributes:
        frame: The problem.
        detection: The readings of its records.
        links: Its other evidence.
        find_hiatuses: Whether to search for them closely.
    """

    frame: Frame
    detection: Detection
    links: Links
    find_hiatuses: bool

    def draw(self, run: Run, rng: np.random.Generator) -> tuple[list[Drawn], float]:
        """The curves, case by case, and how many independent ones they are worth."""
        fit = self
        for _ in range(_LESSONS if self.links.joint.unknowns else 0):
            drawn, _worth = fit._draw(_DRAWS_IN_A_LESSON, run, rng)
            outlying = pooled(drawn, "outlying").mean(axis=0)
            links = self.links.taught(pooled(drawn, "held"), regimes_of(drawn)[0], outlying)
            fit = replace(self, links=links)
        return fit._draw(run.sampling.chains * run.sampling.draws, run, rng)

    def _draw(self, count: int, run: Run, rng: np.random.Generator) -> tuple[list[Drawn], float]:
        cases = Cases(self.frame, self.detection, self._date_sd, self.find_hiatuses).all()
        timelines, weights, regimes = self._survey(cases, run, rng)
        dates, kept = self._dates(regimes), np.flatnonzero(weights > _NEGLIGIBLE)
        found, logs = [], []
        blocks = max(len(timeline.chain) for timeline in timelines)
        for _ in range(int(np.clip(_MOST_HELD // (blocks * count), 1, _MOST_ROUNDS))):
            for done, index in enumerate(kept):
                run.progress("Drawing curves", done / len(kept))
                timeline = replace(timelines[index], dates=dates)
                paths = timeline.draw(int(_SPARE * count * weights[index]) + 20, rng)
                drawn, log_weight = self._weighted(cases[index], timeline, paths, regimes, rng)
                total = timeline.log_evidence + cases[index].log_prior
                found.append(drawn)
                logs.append(log_weight + total - np.log(len(log_weight)))
            chance = softmax(np.concatenate(logs))
            picks = chance.cumsum().searchsorted((np.arange(count) + rng.random()) / count)
            worth = count**2 / (np.bincount(picks) ** 2).sum()
            if worth > min(_WORTH_AIM, count / 2):
                break
        starts = np.cumsum([0, *map(len, logs)])
        rows = np.split(picks.clip(max=len(chance) - 1), picks.searchsorted(starts[1:-1]))
        taken = zip(found, rows, starts, strict=False)
        return [one.take(own - start) for one, own, start in taken if len(own)], worth

    def _survey(
        self, cases: list[Case], run: Run, rng: np.random.Generator
    ) -> tuple[list[Timeline], Floats, Floats]:
        """Each case's grids and rough probability, and the rough posterior of the regimes."""
        dates, youngest = self._dates(_REGIME_PRIOR), self.frame.problem.youngest * self.frame.myr
        timelines, logs, regimes, last = [], [], [], None
        for done, case in enumerate(cases):
            run.progress("Weighing readings of the cycles", done / len(cases))
            top, base = self._bounds(case, last)
            windows = solving.windows_around(top, base, case.reading.layout.hiatuses, youngest)
            timeline = Timeline(
                case.chain, case.stretch, dates, case.gaps, windows, solving.ROUGH_CELLS
            )
            timeline, rough, paths = solving.closed_in(timeline, youngest, rng)
            dated = self._dated(case, paths) + self._pulls(case, rough, paths, rng)
            densities = self._densities(self.links.stand_ins, dated)
            joint = densities.sum(axis=1) + np.log(_REGIME_PRIOR)[:, None]
            timelines.append(timeline)
            last = case, paths
            logs.append(rough.log_evidence + case.log_prior)
            regimes.append(softmax(joint, axis=0).mean(axis=1))
        weights = softmax(logs)
        return (
            timelines,
            weights,
            _PRIOR_KEPT * _REGIME_PRIOR + (1 - _PRIOR_KEPT) * weights @ regimes,
        )

    def _bounds(self, case: Case, last: tuple[Case, Paths] | None) -> tuple[Floats, Floats]:
        """Ages around those at the top and at the base of each block."""
        if last is None or last[0].chain is not case.chain:
            edges, hair = case.reading.layout.edges, self.frame.hair
            bounds = partial(self.frame.age_bounds, slowest=self.detection.ground.rates[0])
            return bounds(edges[:-1] + hair / 2), bounds(edges[1:] - hair / 2)
        # The case before differed only in its stretch.
        other, paths = last
        reach = abs(case.stretch - other.stretch) * np.median(paths.duration.sum(axis=1))
        top = paths.top + reach * np.resize([-1, 1], (len(paths.top), 1))
        return top, top + paths.duration

    def _weighted(
        self,
        case: Case,
        timeline: Timeline,
        paths: Paths,
        regimes: Floats,
        rng: np.random.Generator,
    ) -> tuple[Drawn, Floats]:
        """Stretch each curve's cycles a little, and weight it for what all dates share."""
        links, myr = self.links, self.frame.myr
        pulls, stand_ins = self._pulls(case, timeline, paths, rng), links.stand_ins
        dated = self._dated(case, paths) + pulls
        proposed = logsumexp(self._densities(stand_ins, dated), axis=0, b=regimes[:, None, None])
        factor = rng.lognormal(0, case.jitter, (len(paths.top), 1))
        added = (factor - 1) * paths.duration * case.chain.lattice.has_cycles[paths.state]
        changes = Paths(added.cumsum(axis=1) - added, added, paths.gap, paths.state)
        drift = myr * np.average(self._dated(case, changes), axis=0, weights=self._date_sd**-2)
        top = paths.top + changes.top - drift[:, None]
        paths = paths._replace(top=top, duration=paths.duration + added)
        held, shift, log_weight = links.complete(self._ages_at(case, paths), rng)
        paths = paths._replace(top=top + myr * shift[:, None])

        errors, levels = links.dated(self._ages_at(case, paths), held)
        levels = levels + pulls
        joint = self._densities(errors, levels).sum(axis=1) + np.log(_REGIME_PRIOR)[:, None]
        regime = (joint + rng.gumbel(size=joint.shape)).argmax(axis=0)
        outlying = errors.outlier_probability(levels, *np.array(_REGIMES)[regime].T)
        dated = self._dated(case, paths) + pulls
        dated[links.met] = stand_ins.likelihood.measurement[links.met, None] + shift
        stretch = case.stretch * factor[:, 0]
        drawn = Drawn(case, paths, stretch, myr * dated.T, held, regime, outlying.T)
        return drawn, log_weight + logsumexp(joint, axis=0) - proposed.sum(axis=0)

    def _pulls(
        self, case: Case, timeline: Timeline, paths: Paths, rng: np.random.Generator
    ) -> Floats:
        """What precise dates add to their levels' ages, within what the grids leave open.

        Without this, the grids' own coarseness would pass for scatter or for outliers.
        """
        ages, slack = self.frame.myr * self._dated(case, paths), timeline.slack(paths)
        pulls = np.zeros_like(ages)
        for row in np.flatnonzero(self._date_sd < slack.mean(axis=1) / 2).tolist():
            low, high = ages[row] - slack[row], ages[row] + slack[row]
            pulls[row] = timeline.dates[row].likelihood.draw(low, high, rng) - ages[row]
        return pulls / self.frame.myr

    def _ages_at(self, case: Case, paths: Paths) -> AgesAt:
        frame, edges = self.frame, case.reading.layout.edges
        return lambda depths: solving.ages_at(paths, edges, frame.places(depths)) / frame.myr

    def _dated(self, case: Case, paths: Paths) -> Floats:
        """As (date, draw), in the dates' unit."""
        return self._ages_at(case, paths)(self.frame.problem.date_depths).T

    @cached_property
    def _date_sd(self) -> Floats:
        return self.links.stand_ins.likelihood.rough_ages[1] * self.frame.myr

    def _dates(self, regimes: Floats) -> list[Date]:
        errors = self.links.stand_ins
        (centre, spread), reach = errors.likelihood.rough_ages, _FURTHEST_MYR / self.frame.myr
        ages = centre[:, None] + np.clip(spread[:, None] * _SIGMAS, -reach, reach)
        density = np.tensordot(regimes, np.exp(errors.log_densities(ages, _REGIMES)), 1)
        return [
            Date(place, Integral.of(nodes * self.frame.myr, values))
            for place, nodes, values in zip(self.frame.dated, ages, density, strict=True)
        ]

    def _densities(self, errors: ScatteredDates, ages: Floats) -> Floats:
        """As (regime, date, draw). An exact date is met by every curve, to within a cell."""
        densities = errors.log_densities(ages, _REGIMES)
        densities[:, self.links.met] = 0.0
        return densities
