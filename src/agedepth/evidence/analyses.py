"""A calendar age that is uniform, or the equal-weight sum of several analyses of one bed."""

from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray

from agedepth.evidence.shapes import EDGE, Shape
from agedepth.units import Floats


@dataclass(frozen=True, eq=False)
class Analyses(Shape):
    """The parts of one date. `spread` is a normal part's sd, or a uniform part's half width."""

    age: Floats
    spread: Floats
    uniform: NDArray[np.bool_]

    @classmethod
    def from_text(cls, text: str) -> Self:
        """The inverse of `str`, which gives such as "G 94.1 0.1; U 94.3 0.2"."""
        kinds, ages, spreads = zip(*(part.split() for part in text.split(";")), strict=True)
        return cls(np.array(ages, float), np.array(spreads, float), np.array(kinds) == "U")

    def __str__(self) -> str:
        parts = zip(self.age.tolist(), self.spread.tolist(), self.uniform, strict=True)
        return "; ".join(f"{'U' if flat else 'G'} {a!r} {s!r}" for a, s, flat in sorted(parts))

    @property
    def moments(self) -> tuple[float, float]:
        """The mean and sd of the whole."""
        variance = self.spread**2 / np.where(self.uniform, 3, 1)
        return float(self.age.mean()), float(np.sqrt(self.age.var() + variance.mean()))

    @property
    def in_words(self) -> str:
        """Such as "900 to 1200", for one uniform part."""
        if self.uniform.tolist() != [True]:
            return super().in_words
        return f"{self.age[0] - self.spread[0]:.7g} to {self.age[0] + self.spread[0]:.7g}"

    def window(self, sigmas: float) -> tuple[float, float]:
        """The youngest and oldest age within `sigmas` of any part."""
        reach = self._flat + sigmas * self._sd
        return float((self.age - reach).min()), float((self.age + reach).max())

    def log_density(self, ages: Floats) -> Floats:
        """At ages of any shape."""
        total = np.full(ages.shape, -np.inf)
        for age, flat, sd in zip(self.age, self._flat, self._sd, strict=True):
            outside = np.maximum(abs(ages - age) - flat, 0) / sd
            area = len(self.age) * (2 * flat + np.sqrt(2 * np.pi) * sd)
            total = np.logaddexp(total, -(outside**2) / 2 - np.log(area))
        return total

    @cached_property
    def curve(self) -> tuple[Floats, Floats]:
        """Ascending ages that resolve every part, and the density at each."""
        sigmas = np.linspace(0, 4.5, 46)
        reach = self._flat[:, None] + self._sd[:, None] * sigmas
        ages = np.union1d(self.age[:, None] - reach, self.age[:, None] + reach)
        return ages, np.exp(self.log_density(ages))

    @property
    def _flat(self) -> Floats:
        return self.spread * self.uniform

    @property
    def _sd(self) -> Floats:
        return self.spread * np.where(self.uniform, EDGE, 1)
