"""Evidence that ties a cyclic section's levels together: shared errors, depths and counts.

The exact pass takes only independent dates. So it is given stand-ins for them, wide enough for
what they share. Each of its curves then gets values for the unknowns, and a weight.
"""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from agedepth.evidence.scatter import ScatteredDates
from agedepth.models.cycles.frame import Frame
from agedepth.models.joint.likelihood import AgesAt, Joint
from agedepth.units import Floats

_WIDER = 0.5  # what the variance of the proposed unknowns gains, shared among them
_LEAST_SOUND = 0.02
_SLIGHT = 0.3  # of a date's error


class Completed(NamedTuple):
    """Values of the unknowns for some curves. Ages are in the dates' unit.

    Attributes:
        held: The unknowns as standard normals, by draw.
        shift: What must be added to each curve's ages, since its dates share that much error.
        log_weight: Prior over proposal, times the likelihood of the counts.
    """

    held: Floats
    shift: Floats
    log_weight: Floats


@dataclass(frozen=True, eq=False)
class Links:
    """Proposes the unknowns from a linear, normal likeness of the dates.

    Attributes:
        frame: The problem.
        joint: Its evidence.
        slowness: Roughly the time per depth, in the dates' units.
        learned: From earlier draws: the unknowns, and what each date's variance is multiplied by.
    """

    frame: Frame
    joint: Joint
    slowness: float
    learned: tuple[Floats, Floats] | None = None

    @cached_property
    def stand_ins(self) -> ScatteredDates:
        """Independent dates, whose errors bound those that the true ones have in common."""
        mean, extra = self._allowance
        likelihood = self.joint.given(mean)
        widened = replace(likelihood, least_error=np.hypot(likelihood.error, extra))
        # A date with a shape of its own has no error to widen, but a thickness blurs it.
        blur = np.sqrt(3) * extra * likelihood.dates.has("analyses")
        return ScatteredDates(widened, np.hypot(self._half_spans, blur))

    @cached_property
    def met(self) -> NDArray[np.bool_]:
        """The exact dates that every curve passes through."""
        likelihood = self.stand_ins.likelihood
        return likelihood.exact & (self._allowance[1] < _SLIGHT * self._errors)

    def complete(self, ages_at: AgesAt, rng: np.random.Generator) -> Completed:
        """For curves that were drawn with the stand-ins."""
        ages = ages_at(self.joint.problem.date_depths)
        normals = rng.standard_normal((len(ages), self._effects.shape[1]))
        scaled = self._differences / self._variance[:, None]
        covariance = np.linalg.inv(np.eye(normals.shape[1]) + self._differences.T @ scaled)
        root = np.linalg.cholesky(covariance * (1 + _WIDER / np.sqrt(max(len(covariance), 1))))
        misfit = self.joint.problem.likelihood.rough_ages[0] - ages
        held = misfit @ scaled @ covariance + normals @ root.T
        log_weight = (normals**2 - held**2).sum(axis=1) / 2 + self.joint.log_pairs(ages_at, {})
        moved, (least, most) = held[:, len(self.joint.shared.unknowns) :], self.joint.wander_limits
        log_weight[((moved < least) | (moved > most)).any(axis=1)] = -np.inf
        return Completed(held, -held @ self._common, log_weight)

    def dated(self, ages_at: AgesAt, held: Floats) -> tuple[ScatteredDates, Floats]:
        """The true dates under each draw's unknowns, and their levels' ages as (date, draw)."""
        likelihood, ages = self.joint.dated(ages_at, self.joint.named(held))
        return ScatteredDates(likelihood, self._half_spans), ages

    def taught(self, held: Floats, scatter: Floats, outlying: Floats) -> Self:
        """With proposals that suit a posterior: its draws, and each date's chance as an outlier."""
        looseness = np.mean(scatter**2) / np.maximum(1 - outlying, _LEAST_SOUND) ** 2
        return replace(self, learned=(held, looseness))

    @cached_property
    def _allowance(self) -> tuple[Floats, Floats]:
        """Each stand-in's offset, as a column, and what its error gains."""
        effects, mean = self._differences, np.zeros((len(self._errors), 1))
        if self.learned is not None:
            offsets = effects @ self.learned[0].T
            mean = offsets.mean(axis=1, keepdims=True)
            effects = (offsets - mean) / np.sqrt(offsets.shape[1])
        return mean, np.sqrt(np.abs(effects @ effects.T).sum(axis=1))

    @cached_property
    def _half_spans(self) -> Floats:
        return self.joint.problem.dates.column("thickness") * self.slowness / 2

    @cached_property
    def _effects(self) -> Floats:
        """(date, unknown): how much older one sigma makes a date than the curve at its depth."""
        joint, dates = self.joint, self.joint.problem.dates
        depths = np.diag(dates.column("depth_error") * self.slowness)[:, joint.wanderers]
        return np.hstack([joint.shared.weights @ joint.shared.root, depths])

    @cached_property
    def _errors(self) -> Floats:
        known = self.joint.given(np.zeros((len(self._half_spans), 1)))
        return np.hypot(known.rough_ages[1], self._half_spans / np.sqrt(3))

    @cached_property
    def _variance(self) -> Floats:
        """A limit says little of an offset."""
        looseness = 1.0 if self.learned is None else self.learned[1]
        limits = self.joint.problem.likelihood.limits
        return self._errors**2 * np.where(limits, _LEAST_SOUND**-2, looseness)

    @cached_property
    def _common(self) -> Floats:
        """The part of the effects that a shift of the whole curve takes up."""
        return np.average(self._effects, axis=0, weights=1 / self._variance)

    @cached_property
    def _differences(self) -> Floats:
        return self._effects - self._common
