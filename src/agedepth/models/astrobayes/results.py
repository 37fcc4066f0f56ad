"""What a fit of layers found, as parameters, a table and sentences."""

from collections.abc import Iterator
from dataclasses import dataclass
from math import ceil

import numpy as np
import pandas as pd

from agedepth.evidence.outliers import OutlierMixture
from agedepth.models.astrobayes.strata import Strata
from agedepth.models.astrobayes.tables import LayerTables, Records
from agedepth.models.common import survey
from agedepth.models.common.hiatuses import hiatus_parameters
from agedepth.posterior.ensemble import Ensemble
from agedepth.posterior.modes import Mode, find_modes
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Parameter
from agedepth.posterior.tables import statistics
from agedepth.spectra import unresolved_targets
from agedepth.units import YEARS_PER_UNIT, Floats, age_label

_MOST_PLACES_IN_A_BED = 401
_VALUES_JUDGED = 30_000
_NEAR_A_LIMIT = 0.02  # of the range of rates, in logarithms
_CROWDED = 0.15
_UNCERTAIN_TARGET = 0.005
_TOO_LATE = 0.025


def list_modes(modes: list[Mode]) -> str:
    """Such as "6.08 (92%), 13.4 (8%)"."""
    return ", ".join(f"{mode.value:.3g} ({mode.probability:.0%})" for mode in modes)


@dataclass(frozen=True, eq=False)
class LayeredFit:
    """Draws of a layered model.

    Attributes:
        problem: What was fitted.
        strata: The layers.
        ensemble: The curves.
        anchor: (chain, draw): the age at the top of the layers.
        rates: (chain, draw, layer), in m/Myr.
    """

    problem: Problem
    strata: Strata
    ensemble: Ensemble
    anchor: Floats
    rates: Floats

    def judge_dates(self, mixture: OutlierMixture | None) -> tuple[Floats, Floats]:
        """Each date's probability of being an outlier, and its residual, over places in its bed."""
        problem, likelihood = self.problem, self.problem.likelihood
        thickness = problem.dates.column("thickness")
        years = thickness * self.strata.metres / np.median(self.rates, axis=(0, 1)).min() * 1e6
        in_errors = years / YEARS_PER_UNIT[problem.dates.age_unit] / likelihood.rough_ages[1]
        places = min(1 + ceil(2 * in_errors.max()), _MOST_PLACES_IN_A_BED)
        shares = (np.arange(places) + 0.5) / places - 0.5
        depths = problem.date_depths[:, None] + np.outer(thickness, shares)
        curves = self.ensemble.thinned(max(200, _VALUES_JUDGED // depths.size))
        ages = np.moveaxis(curves.ages(depths.ravel()).reshape(-1, *depths.shape), 0, 1)
        flat = ages.reshape(len(depths), -1)
        log_weight = (mixture.log_density if mixture else likelihood.log_normal)(flat)
        log_weight = log_weight.reshape(ages.shape)
        weight = np.exp(log_weight - log_weight.max(axis=2, keepdims=True))
        weight = (weight / weight.sum(axis=2, keepdims=True)).reshape(flat.shape)
        outlying = mixture.probability(flat) if mixture else np.full(flat.shape, np.nan)
        return (
            np.average(outlying, axis=1, weights=weight),
            np.average(likelihood.residuals(flat), axis=1, weights=weight),
        )

    def parameters(self, rng: np.random.Generator) -> dict[str, Parameter]:
        """The rates, the anchor, and the hiatuses, summed where only their sum is measured."""
        problem, size = self.problem, self.anchor.shape
        found = {
            f"rate_{layer + 1}": Parameter(
                f"Rate of layer {layer + 1}",
                "m/Myr",
                self.rates[..., layer],
                rng.uniform(low, high, size),
            )
            for layer, (low, high) in enumerate(self.strata.limits)
        }
        found["anchor"] = Parameter(
            f"Anchor at {problem.describe(self.strata.depth[0])}",
            age_label("bp", problem.dates.age_unit),
            self.anchor,
            np.full(size, np.nan),
        )
        return found | hiatus_parameters(problem, self.ensemble, rng)

    def layer_table(self, records: Records) -> pd.DataFrame:
        """A row a layer: its rate in m/Myr, that rate's modes, and the targets it cannot show."""
        strata = self.strata
        positions = strata.section.downward(strata.depth)
        rates = statistics(self.rates)
        modes = [find_modes(self.rates[..., layer]) for layer in range(len(strata))]
        return pd.DataFrame(
            {
                "layer": np.arange(len(strata)) + 1,
                "top": positions[:-1],
                "base": positions[1:],
                "sed_min": strata.limits[:, 0],
                "sed_max": strata.limits[:, 1],
                **{name: rates[name] for name in ("median", "lo95", "hi95")},
                "modes": list(map(list_modes, modes)),
                "mode_count": list(map(len, modes)),
                "unresolved": [
                    self._unresolved(records, layer, rate)
                    for layer, rate in enumerate(rates["median"])
                ],
            }
        )

    def _unresolved(self, records: Records, layer: int, rate: float) -> str:
        top, base = self.strata.level[layer : layer + 2] * self.strata.metres
        return "; ".join(
            (f"in {cycles.label}, " if len(records) > 1 else "") + found.description
            for cycles, pair in zip(self.problem.cycles, records, strict=True)
            if (found := unresolved_targets(*pair, top, base, rate))
        )

    def notes(self, records: Records, scores: LayerTables, table: pd.DataFrame) -> Iterator[str]:
        """How the records were prepared, and all that qualifies the result."""
        problem = self.problem
        for cycles, (record, targets) in zip(problem.cycles, records, strict=True):
            yield f"{cycles.label}: {record.description}"
            if (share := (targets.shared_sd / targets.frequency).max()) > _UNCERTAIN_TARGET:
                yield (
                    f"AstroBayes takes the targets as exact, but they are uncertain by up to "
                    f"{share:.1%} (1 sigma), and so are durations that rest on them."
                )
        for layer, row in enumerate(table.itertuples()):
            name = self.strata.describe(layer)
            if not scores.informed[layer]:
                yield f"{name} holds no record: its rate rests on its limits and the dates."
                continue
            if row.unresolved:
                yield f"{name} is {row.unresolved}."
            if row.mode_count > 1:
                yield f"{name} has rival rates, in m/Myr: {row.modes}. The ages allow for all."
            yield from self._crowded_limits(layer)
        yield from survey.check_hiatuses(problem, all_have_priors=True)
        yield from survey.note_dates_in_slumps(problem)
        if (late := (self.anchor < problem.youngest).mean()) > _TOO_LATE:
            yield (
                f"{late:.0%} of the curves begin after the coring year, and their ages there are "
                "reported as that year. The setting bound_anchor rules such curves out."
            )

    def _crowded_limits(self, layer: int) -> Iterator[str]:
        limits = self.strata.limits[layer]
        for name, limit in zip(("sed_min", "sed_max"), limits, strict=True):
            distance = np.abs(np.log(self.rates[..., layer] / limit)) / np.ptp(np.log(limits))
            if (distance < _NEAR_A_LIMIT).mean() > _CROWDED:
                yield (
                    f"{self.strata.describe(layer)} has its rate pressed against {name}, "
                    f"{limit:g} m/Myr, so that limit decides its ages. Widen it if it is a guess."
                )
