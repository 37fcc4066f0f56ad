"""How each curve goes on past an end of the modelled depths."""

from dataclasses import dataclass

import numpy as np

from agedepth.errors import InputError
from agedepth.units import Floats

MAX_STEPS = 20_000


@dataclass(frozen=True, eq=False)
class Continuation:
    """Even steps whose slope is `memory` times the last one's, plus the rest from a gamma draw.

    Every model describes its ends in these terms. A memory of 1 continues a straight line.

    Attributes:
        step: The length of a step, in depth.
        shape: The shape of the gamma draws: one for all, or as (chain, draw).
        mean: Their mean, in time per depth, as (chain, draw).
        memory: As (chain, draw).
        slope: The slope at the end of the modelled curve, as (chain, draw).
    """

    step: float
    shape: float | Floats
    mean: Floats
    memory: Floats
    slope: Floats

    def elapsed(self, distances: Floats, rng: np.random.Generator) -> Floats:
        """The time taken to go these distances from the end, as (chain, draw, distance).

        The steps are drawn outwards, so one seed gives one path however far it is followed.
        """
        if distances.max() > MAX_STEPS * self.step:
            raise InputError(
                f"A depth lies {distances.max():g} beyond the modelled ones, and ages are "
                f"extrapolated for at most {MAX_STEPS * self.step:g}. Check the unit of the depths."
            )
        steps = distances / self.step
        nearest = steps.reshape(-1, steps.shape[-1]).min(axis=0)
        furthest = steps.reshape(-1, steps.shape[-1]).max(axis=0)
        result = np.zeros((*self.slope.shape, steps.shape[-1]))
        slope, so_far = self.slope, np.zeros_like(self.slope)
        for taken in range(int(furthest.max()) + 1):
            fresh = self.mean * rng.standard_gamma(self.shape, slope.shape) / self.shape
            slope = self.memory * slope + (1 - self.memory) * fresh
            near = np.flatnonzero((nearest < taken + 1) & (furthest >= taken))
            part = steps[..., near] - taken
            here = (part >= 0) & (part < 1)
            result[..., near] += here * (so_far[..., None] + part * self.step * slope[..., None])
            so_far = so_far + self.step * slope
        return result
