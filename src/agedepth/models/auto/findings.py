"""What the default model learned, besides the ages."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
import pandas as pd

from agedepth.inference.log_rates.state import (
    EXPONENT,
    LEVEL_SD,
    LOG_AMPLITUDE,
    REGIME,
    Values,
)
from agedepth.inference.power_law import EXPONENTS
from agedepth.models.auto.setup import Setup
from agedepth.models.common import auto_prior as hyper
from agedepth.models.common import survey
from agedepth.models.common.hiatuses import hiatus_parameters
from agedepth.models.common.wandering import wandering
from agedepth.models.joint.findings import JointFindings
from agedepth.posterior.ensemble import Ensemble
from agedepth.posterior.extrapolation import Continuation
from agedepth.posterior.result import Parameter
from agedepth.units import Floats, two_figures

_WHERE, _SIZES = ("top", "base", "probability"), ("median", "lo95", "hi95")
_REPORTED = 0.5
_LISTED = 0.2
_WIDEST_RUN = 4
_NOTABLE_STEP = np.log(2)
_NOTABLE_SCATTER = 1.4
_DRAWS_FOR_OUTLIERS = 500


@dataclass(frozen=True, eq=False)
class Findings:
    """The sampler's states, as (draw, ...), read for the user."""

    setup: Setup
    states: Values
    ensemble: Ensemble
    joint: JointFindings | None = None

    @cached_property
    def regimes(self) -> Floats:
        """Each draw's scatter and chance of an outlier, as (2, draw)."""
        return np.array(list(hyper.REGIMES))[self.states.hyper[:, REGIME].astype(int)].T

    def outlier_probability(self) -> Floats:
        """For each date."""
        if (joint := self.joint) is not None and joint.joint.is_linked:
            likelihood, ages = joint.dated
            errors = replace(self.setup.errors, likelihood=likelihood)
            return errors.outlier_probability(ages, *self.regimes[:, joint.some]).mean(axis=1)
        some = slice(None, None, max(1, len(self.states.ages) // _DRAWS_FOR_OUTLIERS))
        ages = self.setup.target.dated.ages(self.states.ages[some]).T
        return self.setup.errors.outlier_probability(ages, *self.regimes[:, some]).mean(axis=1)

    def parameters(self, rng: np.random.Generator) -> dict[str, Parameter]:
        """The hyperparameters and the declared hiatuses."""
        problem, states, shape = self.setup.problem, self.states, self.ensemble.age.shape[:2]

        def prior_of(values: Floats, weights: Floats) -> Floats:
            return rng.choice(values, shape, p=weights / weights.sum())

        regimes, chances = np.array(list(hyper.REGIMES)), np.array(list(hyper.REGIMES.values()))
        step = hyper.LOG_AMPLITUDES[1] - hyper.LOG_AMPLITUDES[0]
        log_amplitudes = prior_of(hyper.LOG_AMPLITUDES, np.exp(hyper.AMPLITUDE_LOG_DENSITY))
        found = {
            "mean_rate": (
                "Typical rate",
                f"{problem.duration_unit}/{problem.depth_unit}",
                np.exp(states.log_rate @ self.setup.target.cells.share),
                self.setup.slope * np.exp(rng.normal(0, LEVEL_SD, shape)),
            ),
            "amplitude": (
                "Amplitude of the log rate",
                "",
                np.exp(states.hyper[:, LOG_AMPLITUDE]),
                np.exp(log_amplitudes + step * (rng.random(shape) - 0.5)),
            ),
            "smoothness": (
                "Smoothness (spectral exponent)",
                "",
                EXPONENTS[states.hyper[:, EXPONENT].astype(int)],
                prior_of(EXPONENTS, hyper.EXPONENT_WEIGHTS),
            ),
            "scatter": (
                "Scatter over stated errors",
                "",
                self.regimes[0],
                prior_of(regimes[:, 0], chances),
            ),
            "outlier_share": (
                "Share of outliers",
                "",
                self.regimes[1],
                prior_of(regimes[:, 1], chances),
            ),
        }
        return {
            name: Parameter(label, unit, draws.reshape(shape), prior)
            for name, (label, unit, draws, prior) in found.items()
        } | hiatus_parameters(problem, self.ensemble, rng)

    @cached_property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Where undeclared gaps and abrupt changes may lie, if anywhere."""
        states, edges = self.states, self.setup.target.cells.edges
        changes = np.zeros(states.gap.shape)
        for step in range(len(self.setup.step_places), self.setup.step_count):
            cell = np.searchsorted(edges, states.step_place[:, step]).clip(1, len(edges) - 1) - 1
            changes[np.arange(len(cell)), cell] += states.step_size[:, step]
        kinds = {
            "gaps": ("duration", self._stretches(states.gap, 0)),
            "rate_changes": ("slowing", self._stretches(changes, _NOTABLE_STEP)),
        }
        slowing = kinds["rate_changes"][1][:, 3:]
        np.exp(slowing, out=slowing)
        return {
            name: pd.DataFrame(rows, columns=[*_WHERE, *(f"{size}_{one}" for one in _SIZES)])
            for name, (size, rows) in kinds.items()
            if len(rows)
        }

    def _stretches(self, sizes: Floats, least: float) -> Floats:
        """The shortest runs of cells that hold a feature in a good share of the draws."""
        section, level = self.setup.problem.section, self.setup.coarse.level
        left = (np.abs(sizes) > least).mean(axis=0)
        rows = []
        while left.max() > _LISTED / _WIDEST_RUN:
            peak = first = last = int(left.argmax())
            beside = np.pad(left, 1)
            while last - first + 1 < _WIDEST_RUN and (
                max(beside[first], beside[last + 2]) > left[peak] / 8
            ):
                first, last = (
                    (first - 1, last) if beside[first] > beside[last + 2] else (first, last + 1)
                )
            left[first : last + 1] = 0
            total = sizes[:, first : last + 1].sum(axis=1)
            present = np.abs(total) > least
            if present.mean() > _LISTED:
                ends = section.downward(section.with_slumps(level[[first, last + 1]]))
                size = np.quantile(total[present], [0.5, 0.025, 0.975])
                rows.append((first, *ends, present.mean(), *size))
        return np.reshape([row[1:] for row in sorted(rows)], (-1, len(_WHERE + _SIZES)))

    def notes(self) -> list[str]:
        """What the user should know."""
        problem = self.setup.problem
        notes = []
        for name, table in self.tables.items():
            for top, base, probability, size, *_ in table[table["probability"] > _REPORTED].values:
                ends = map(problem.describe, problem.section.downward([top, base]))
                where = f"between {' and '.join(ends)} (probability {probability:.0%})"
                notes.append(
                    f"The dates point to a gap of about {two_figures(size):g} "
                    f"{problem.duration_unit} {where}. The ages allow for it; if you know its "
                    "depth, declare a hiatus there."
                    if name == "gaps"
                    else f"The rate changes abruptly {where}: below, sediment settled about "
                    f"{max(size, 1 / size):.1f} times {'slower' if size > 1 else 'faster'}."
                )
        scatter = np.median(self.regimes[0])
        if scatter > _NOTABLE_SCATTER:
            notes.append(
                f"The dates scatter about {scatter:g} times as much as their errors say. "
                "The ages allow for it."
            )
        return [
            *notes,
            *survey.check_hiatuses(problem, all_have_priors=True),
            *survey.note_dates_in_slumps(problem),
        ]

    def continuation(self, end: int, rng: np.random.Generator) -> Continuation:
        """From the rate at one end, wandering about the core's typical rate as much as it does."""
        setup, shape = self.setup, self.ensemble.age.shape[:2]
        share, log_rate = setup.target.cells.share, self.states.log_rate
        level = log_rate @ share
        spread = np.sqrt(np.median((log_rate - level[:, None]) ** 2 @ share) + 0.3**2)
        amplitude = np.exp(self.states.hyper[:, LOG_AMPLITUDE])
        inward = share if end == 0 else share[::-1]
        near = inward * (np.cumsum(inward) - inward < 0.1)
        near = (near if end == 0 else near[::-1]) / near.sum()
        slope = np.exp((log_rate + setup.log_packing) @ near)
        return wandering(
            setup.span,
            spread,
            np.exp(level).reshape(shape),
            slope.reshape(shape),
            amplitude.reshape(shape),
            rng,
        )
