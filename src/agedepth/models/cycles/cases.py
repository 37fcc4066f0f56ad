"""The cases that a fit to cycles sums over: readings, errors of the frequencies, and gaps."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import gammainc, ndtr, softmax

from agedepth.models.common import auto_prior as hyper
from agedepth.models.common import survey
from agedepth.models.cycles.frame import Frame
from agedepth.tuning.chain import Chain
from agedepth.tuning.echoes import Echoes
from agedepth.tuning.reading import Reading
from agedepth.tuning.search import FINE, THRESHOLD, Detection
from agedepth.tuning.timeline import Gap, Integral
from agedepth.units import Floats

OFFSETS = 0.0, -1 / 3, 1 / 3
"""Of the blocks' edges, in a search for hiatuses, which can only lie at an edge."""

_SOUGHT_GAPS = 1.0
_SOUGHT_GAP_MYR, _SOUGHT_GAP_SD = 0.15, 1.2
_MOST_STRETCHES = 7
_BEYOND_DOUBT = 12.0  # a log Bayes factor
_DRIFT_OF_A_BLOCK = 0.02  # roughly what cycles leave uncertain of its duration


class Case(NamedTuple):
    """One reading, on one set of blocks, with one error in the targets' frequencies."""

    reading: Reading
    chain: Chain
    gaps: list[Gap]
    stretch: float
    jitter: float  # the sd of further stretching, draw by draw
    log_prior: float


@dataclass(frozen=True, eq=False)
class Cases:
    """Lists them.

    Attributes:
        frame: The problem.
        detection: The readings of its records.
        date_sd: Each date's error, in Myr.
        find_hiatuses: Whether to search for them closely.
    """

    frame: Frame
    detection: Detection
    date_sd: Floats
    find_hiatuses: bool

    def all(self) -> list[Case]:
        """Every case."""
        cases = []
        for reading in self.detection.readings:
            stretches, jitter, log_priors = self._stretches(reading)
            for offset in OFFSETS if self.find_hiatuses else OFFSETS[:1]:
                own = self._laid_out(reading, offset)
                # Where the edges fall must not itself count for or against a case.
                even = reading.chain.log_evidence.sum() - own.chain.log_evidence.sum()
                gaps = self._gaps(own)
                cases += [
                    Case(own, own.chain, gaps, stretch, jitter, log_prior + even)
                    for stretch, log_prior in zip(stretches, log_priors, strict=True)
                ]
        if THRESHOLD < self.detection.log_bayes_factor < _BEYOND_DOUBT:
            cases.append(self._only_noise())
        return cases

    def _laid_out(self, reading: Reading, offset: float = 0.0) -> Reading:
        """On blocks that suit the dates. The test's blocks do not, since it is of the record."""
        length = reading.layout.length
        pinned = self.frame.crowded(length)
        if not (offset or pinned.size):
            return reading
        return Reading(self.detection.ground.lay_out(length, FINE, offset, pinned), reading.signals)

    def _only_noise(self) -> Case:
        """That the records are noise after all, at the odds that the test gave."""
        best = self.detection.readings[0]
        own = self._laid_out(best)
        chain, count = own.chain.without_cycles(), len(OFFSETS) if self.find_hiatuses else 1
        against = best.chain.log_evidence.sum() - chain.log_evidence.sum() + np.log(count)
        log_prior = against - self.detection.log_bayes_factor
        return Case(own, chain, self._gaps(own, phases=False), 1.0, 0.0, log_prior)

    def _stretches(self, reading: Reading) -> tuple[Floats, float, Floats]:
        """Values of the error in the frequencies, as closely spaced as the dates can tell apart."""
        layout, slowness, sd = reading.layout, reading.path[0], reading.stretch_sd
        usual = np.median(slowness[layout.recorded])
        times, block = usual * self.frame.dated, usual * layout.length

        def resolution(variance: Floats) -> float:
            mean = np.average(times, weights=1 / variance)
            return float(((times - mean) ** 2 / variance).sum() + 1e-12) ** -0.5

        told = resolution(self.date_sd**2 + _DRIFT_OF_A_BLOCK**2 * block * np.ptp(times))
        side = min(int(1.5 * sd / told), _MOST_STRETCHES // 2)
        nodes = np.arange(-side, side + 1) * 2.4 / (side + 0.5)
        prior = softmax(-(nodes**2) / 2)
        jitter = sd * np.sqrt(max(1 - prior @ nodes**2, 0.02))
        return np.exp(sd * nodes), min(jitter, 0.6 * resolution(self.date_sd**2)), np.log(prior)

    def _gaps(self, reading: Reading, phases: bool = True) -> list[Gap]:
        layout, frame, echoes = reading.layout, self.frame, Echoes(reading)
        time = frame.span * float(np.median(reading.path[0][layout.recorded]))
        expected, usual, sd = hyper.GAPS_EXPECTED, hyper.GAP_SHARE * time, hyper.GAP_LOG_SD
        if self.find_hiatuses:
            expected, usual, sd = _SOUGHT_GAPS, _SOUGHT_GAP_MYR, _SOUGHT_GAP_SD
        nodes = np.append(1e-12, usual * np.exp(sd * np.linspace(-4, 4, 81)))
        if self.find_hiatuses:
            nodes = np.union1d(nodes, echoes.durations[1:])
        undeclared = expected * ndtr(np.log(nodes / usual) / sd)
        declared = zip(
            *survey.hiatus_priors(frame.problem)[:2], frame.longest_hiatuses, strict=True
        )
        gaps = []
        for block, share in enumerate(
            np.ptp(layout.around_edges(frame.dated), axis=0) / frame.span
        ):
            sure = bool(layout.hiatuses[block])
            if sure:
                shape, rate, longest = next(declared)
                weight = _declared(shape, rate / frame.myr, longest, echoes.durations)
            else:
                weight = Integral(nodes, share * undeclared)
            if (
                phases
                and block
                and (sure or self.find_hiatuses)
                and layout.recorded[block - 1 : block + 1].all()
            ):
                middles = (weight.nodes[1:] + weight.nodes[:-1]) / 2
                ratio = echoes.ratio(block)
                ratio = np.interp(middles, echoes.durations, ratio, right=1) / (
                    1 if sure else echoes.counted_twice(block, ratio)
                )
                weight = Integral(
                    weight.nodes, np.append(0, np.cumsum(np.diff(weight.values) * ratio))
                )
            gaps.append(Gap(weight, sure))
        return gaps


def _declared(shape: float, rate: float, longest: float, fine: Floats) -> Integral:
    """A declared hiatus's gamma prior, in Myr."""
    nodes = np.union1d(np.linspace(0, longest, 2001), fine[fine < longest])
    mass = gammainc(shape, rate * nodes) if rate else nodes
    return Integral(nodes, mass / mass[-1])
