"""What the default model learned from cycles, besides the ages."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from agedepth.models.common import auto_prior as hyper
from agedepth.models.common.hiatuses import hiatus_parameters
from agedepth.models.common.wandering import wandering
from agedepth.models.cycles.curves import Curves
from agedepth.models.cycles.fit import pooled, regimes_of
from agedepth.models.cycles.frame import Frame, signalled
from agedepth.posterior.extrapolation import Continuation
from agedepth.posterior.modes import find_modes
from agedepth.posterior.result import Parameter
from agedepth.tuning.signal import bands
from agedepth.units import Floats, two_figures

_LISTED, _REPORTED = 0.2, 0.5
_QUANTILES = [0.5, 0.025, 0.975]
_NOTABLE_SCATTER = 1.4
_SPREAD, _AMPLITUDE = 0.6, 0.4  # of the log rate past the ends, as for a usual core
_MOST_STRETCHES_NAMED = 4
_SAME_SOLUTION = 0.08  # in log rate


@dataclass(frozen=True, eq=False)
class CycleFindings:
    """The curves, read for the user."""

    curves: Curves

    @property
    def _frame(self) -> Frame:
        return self.curves.fit.frame

    @cached_property
    def _regimes(self) -> Floats:
        return regimes_of(self.curves.drawn)

    @cached_property
    def _blocks(self) -> pd.DataFrame:
        return self.curves.fit.detection.by_depth()

    @cached_property
    def _centres(self) -> Floats:
        return ((self._blocks["top"] + self._blocks["base"]) / 2).to_numpy()

    @cached_property
    def _cyclic(self) -> Floats:
        """The probability of cycles in each recorded block, given the dates too."""
        flags = [
            one.case.reading.layout.lattice.has_cycles[one.paths.state] for one in self.curves.drawn
        ]
        return self.curves.by_block(flags, self._centres).mean(axis=0)

    @cached_property
    def _rate(self) -> Floats:
        """Each draw's mean rate over the cyclic part of the records, without gaps, in m/Myr."""
        slowness = [
            one.paths.duration / np.diff(one.case.reading.layout.edges) for one in self.curves.drawn
        ]
        lengths = (self._blocks["base"] - self._blocks["top"]).to_numpy() * (
            self._cyclic + 1e-3
        ) ** 2
        return lengths.sum() / (self.curves.by_block(slowness, self._centres) @ lengths)

    def outlier_probability(self) -> Floats:
        """For each date."""
        return pooled(self.curves.drawn, "outlying").mean(axis=0)

    def parameters(self) -> dict[str, Parameter]:
        """The mean rate, the error of the frequencies, the dates' scatter and the hiatuses."""
        curves, rng, detection = self.curves, self.curves.rng, self.curves.fit.detection
        regimes = rng.choice(
            np.array(list(hyper.REGIMES)), curves.shape, p=list(hyper.REGIMES.values())
        )
        low, high = detection.ground.rates
        found = {
            "cyclic_rate": (
                "Mean rate where there are cycles",
                "m/Myr",
                self._rate,
                low * (high / low) ** rng.random(curves.shape),
            ),
            "period_factor": (
                "True over assumed periods",
                "",
                pooled(curves.drawn, "stretch"),
                rng.lognormal(0, detection.readings[0].stretch_sd, curves.shape),
            ),
            "scatter": ("Scatter over stated errors", "", self._regimes[0], regimes[..., 0]),
            "outlier_share": ("Share of outliers", "", self._regimes[1], regimes[..., 1]),
        }
        return {
            name: Parameter(label, unit, curves.dealt(draws), prior)
            for name, (label, unit, draws, prior) in found.items()
        } | hiatus_parameters(curves.problem, curves.ensemble, rng)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The rival solutions, the cycles' strengths, the evidence by depth, and any gaps."""
        gaps, count = self.curves.gaps, len(self._rate)
        by_depth = signalled(self._frame, self.curves.fit.detection).tables["cycle_evidence"]
        by_depth["cycle_probability"] = self._cyclic
        by_depth["gap_probability"] = [
            len(set(gaps.draw[(gaps.place >= top) & (gaps.place < base)])) / count
            for top, base in self._blocks[["top", "base"]].to_numpy()
        ]
        found = {
            "solutions": self._solutions(),
            "cycle_strengths": self._strengths(),
            "gaps": self._gaps(),
            "cycle_evidence": by_depth,
        }
        return {name: table for name, table in found.items() if len(table)}

    def _solutions(self) -> pd.DataFrame:
        peaks: list[float] = []
        for peak in np.log([mode.value for mode in find_modes(self._rate)]):
            if all(abs(peak - other) > _SAME_SOLUTION for other in peaks):
                peaks.append(peak)
        nearest = np.abs(np.log(self._rate)[:, None] - peaks).argmin(axis=1)
        rows = [
            ((nearest == index).mean(), *np.quantile(self._rate[nearest == index], _QUANTILES))
            for index in range(len(peaks))
        ]
        return pd.DataFrame(rows, columns=["probability", "rate_median", "rate_lo95", "rate_hi95"])

    def _strengths(self) -> pd.DataFrame:
        """For the most probable reading."""
        reading = max(self.curves.drawn, key=lambda one: len(one.regime)).case.reading
        left_out, rows = self.curves.fit.detection.left_out, []
        used = [one for at, one in enumerate(self.curves.problem.cycles) if at not in left_out]
        for cycles, signal in zip(used, reading.signals, strict=True):
            band = bands(signal.targets)
            for index, variance in enumerate(signal.variance):
                name = signal.targets.cycle[int(np.argmax(band == index))]
                period = 1000 / signal.frequency[band == index].mean()
                rows.append((cycles.label, name, period, variance, 1000 * signal.coherence))
        columns = ["record", "cycle", "period_kyr", "variance_share", "coherence_kyr"]
        return pd.DataFrame(rows, columns=columns)

    def _gaps(self) -> pd.DataFrame:
        """The places, each within a block or so, that hold a gap in a good share of the draws."""
        frame, (draw, place, duration) = self._frame, self.curves.gaps
        reach = self.curves.fit.detection.readings[0].layout.length
        rows = []
        while len(draw):
            ascending = np.sort(place)
            near = ascending.searchsorted(ascending + reach) - ascending.searchsorted(
                ascending - reach
            )
            here = np.abs(place - ascending[near.argmax()]) <= 1.5 * reach
            totals = np.bincount(draw[here], duration[here], len(self._rate)) / frame.myr
            if (totals > 0).mean() < _LISTED:
                break
            depths = frame.problem.section.downward(
                frame.depths(np.quantile(place[here], _QUANTILES))
            )
            rows.append(
                (*depths, (totals > 0).mean(), *np.quantile(totals[totals > 0], _QUANTILES))
            )
            draw, place, duration = draw[~here], place[~here], duration[~here]
        sizes = ["duration_median", "duration_lo95", "duration_hi95"]
        return pd.DataFrame(sorted(rows), columns=["depth", "top", "base", "probability", *sizes])

    def notes(self) -> list[str]:
        """What the user should know."""
        problem, solutions = self.curves.problem, self.tables["solutions"]
        notes = []

        def describe(position: float) -> str:
            return problem.describe(float(problem.section.downward(position)))

        if len(solutions) > 1:
            rivals = (
                f"{row.rate_median:.3g} m/Myr ({row.probability:.0%})"
                for row in solutions.itertuples()
            )
            notes.append(
                f"The cycles can be read in rival ways, with mean rates of {', '.join(rivals)}. "
                "The ages allow for all of them."
            )
        table = self.tables["cycle_evidence"].round(2)
        runs = np.flatnonzero(np.diff(self._cyclic < _REPORTED, prepend=False, append=False))
        quiet = [
            f"{describe(table['top'][first])} to {describe(table['base'][stop - 1])}"
            for first, stop in runs.reshape(-1, 2)
        ]
        if quiet:
            where = (
                f"in {len(quiet)} stretches"
                if len(quiet) > _MOST_STRETCHES_NAMED
                else f"from {' and from '.join(quiet)}"
            )
            notes.append(
                f"The cycles are probably absent {where}, where the ages rest on the dates."
            )
        for gap in self._gaps().query(f"probability > {_REPORTED}").itertuples():
            notes.append(
                f"The evidence points to a gap of about {two_figures(gap.duration_median):,g} "
                f"{problem.duration_unit} near {describe(round(gap.depth, 2))} (probability "
                f"{gap.probability:.0%}). The ages allow for it; if you know its depth, declare a "
                "hiatus there."
            )
        if (scatter := np.median(self._regimes[0])) > _NOTABLE_SCATTER:
            notes.append(
                f"The dates scatter about the cycles' curve {scatter:g} times as much as their "
                "errors say. The ages allow for it."
            )
        return notes

    def continuation(self, end: int) -> Continuation:
        """From the rate at one end, wandering as it does where there are no cycles."""
        curves, frame = self.curves, self._frame
        slope = np.concatenate(
            [
                one.paths.duration[:, end] / np.diff(one.case.reading.layout.edges)[end]
                for one in curves.drawn
            ]
        )
        per_unit = frame.metres / frame.myr
        return wandering(
            frame.span / frame.metres,
            _SPREAD,
            curves.dealt(per_unit / self._rate),
            curves.dealt(slope) * per_unit,
            _AMPLITUDE,
            curves.rng,
        )
