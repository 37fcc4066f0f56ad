"""Calendar ages whose distribution is not normal."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from agedepth.units import Floats

EDGE = 0.004
"""A sharp edge falls off as a normal density with this share of the half width as sd, so that a
sampler outside it can find the way in."""

_FLOOR = 1e-9  # of a table's peak, so that a sampler can cross a stretch of zeros
_BINS_IN_A_PEAK = 10
_LEAST_WIDENING = 1.05  # Narrower noise would show the bins.


class Shape(ABC):
    """The density of one date. `str` gives the text that a table of dates holds."""

    @classmethod
    @abstractmethod
    def from_text(cls, text: str) -> Self:
        """The inverse of `str`."""

    @abstractmethod
    def window(self, sigmas: float) -> tuple[float, float]:
        """The youngest and oldest age at which a normal date would be `sigmas` off."""

    @abstractmethod
    def log_density(self, ages: Floats) -> Floats:
        """At ages of any shape."""

    @cached_property
    def curve(self) -> tuple[Floats, Floats]:
        """Ascending ages that resolve it, and the density at each."""
        ages = np.linspace(*self.window(5.0), 2001)
        return ages, np.exp(self.log_density(ages))

    @property
    def moments(self) -> tuple[float, float]:
        """The mean and sd."""
        ages, density = self.curve
        weights = density * np.gradient(ages)
        mean = np.average(ages, weights=weights)
        return float(mean), float(np.sqrt(np.average((ages - mean) ** 2, weights=weights)))

    @property
    def in_words(self) -> str:
        """As a table shows it."""
        return "mean {:.7g}, sd {:.4g}".format(*self.moments)

    def residuals(self, ages: Floats) -> Floats:
        """The residual at which a normal date would lie as far below its peak."""
        drop = np.maximum(self._log_peak - self.log_density(ages), 0)
        return np.copysign(np.sqrt(2 * drop), self.moments[0] - ages)

    def quantile(self, level: float) -> float:
        """The age below which it has `level` of its probability."""
        ages, density = self.curve
        below = np.append(0, np.cumsum(np.diff(ages) * (density[1:] + density[:-1])))
        return float(np.interp(level * below[-1], below, ages))

    @cached_property
    def _log_peak(self) -> float:
        return float(np.log(self.curve[1].max()))


@dataclass(frozen=True, eq=False)
class TwoPiece(Shape):
    """Two half normals that meet at `age`, with the sd `minus` on the young side."""

    age: float
    minus: float
    plus: float

    @classmethod
    def from_text(cls, text: str) -> Self:
        """The inverse of `str`, which gives such as "A 350.0 20.0 35.0"."""
        return cls(*map(float, text.split()[1:]))

    def __str__(self) -> str:
        return f"A {float(self.age)!r} {float(self.minus)!r} {float(self.plus)!r}"

    def window(self, sigmas: float) -> tuple[float, float]:
        """The youngest and oldest age within `sigmas`."""
        return self.age - sigmas * self.minus, self.age + sigmas * self.plus

    def log_density(self, ages: Floats) -> Floats:
        """At ages of any shape."""
        area = np.sqrt(np.pi / 2) * (self.minus + self.plus)
        return -(self.residuals(ages) ** 2) / 2 - np.log(area)

    @property
    def in_words(self) -> str:
        """Such as "350 +35/−20"."""
        return f"{self.age:.7g} +{self.plus:.4g}/−{self.minus:.4g}"

    def log_widened(self, ages: Floats, factor: Floats) -> Floats:
        """The log density if both errors were so many times as large."""
        return self.log_density(self.age + (ages - self.age) / factor) - np.log(factor)

    def residuals(self, ages: Floats) -> Floats:
        """In the error of the side that each age is on."""
        return (self.age - ages) / np.where(ages > self.age, self.plus, self.minus)


@dataclass(frozen=True, eq=False)
class Tabulated(Shape):
    """A density that is straight between ascending ages, on any scale, and zero beyond them."""

    ages: Floats
    density: Floats

    @classmethod
    def from_text(cls, text: str) -> Self:
        """The inverse of `str`, which gives such as "T 10.0 0.0; 20.0 1.0; 50.0 0.0"."""
        return cls(*np.array([pair.split() for pair in text[1:].split(";")], dtype=float).T)

    def __str__(self) -> str:
        pairs = zip(self.ages.tolist(), self.density.tolist(), strict=True)
        return "T " + "; ".join(f"{age!r} {density!r}" for age, density in pairs)

    def window(self, sigmas: float) -> tuple[float, float]:
        """The youngest and oldest age with as much of the peak as a normal date has at `sigmas`."""
        within = np.flatnonzero(self.density >= self.density.max() * np.exp(-(sigmas**2) / 2))
        young, old = self.ages.take([within[0] - 1, within[-1] + 1], mode="clip")
        return young - sigmas * self._edge, old + sigmas * self._edge

    def log_density(self, ages: Floats) -> Floats:
        """At ages of any shape."""
        outside = (ages - ages.clip(self.ages[0], self.ages[-1])) / self._edge
        inside = np.interp(ages, self.ages, self.density) + _FLOOR * self.density.max()
        return np.log(inside / np.trapezoid(self.density, self.ages)) - outside**2 / 2

    def log_widened(self, ages: Floats, factor: Floats) -> Floats:
        """The log density with the noise that would make a normal one so many times as wide.

        The noise follows the width of the peak and not the sd, so that separate modes stay apart.
        """
        ages, factor = np.broadcast_arrays(ages, factor)
        result, wide = self.log_density(ages), factor > _LEAST_WIDENING
        at, variance = ages[wide], self._peak_width**2 / (2 * np.pi) * (factor[wide] ** 2 - 1)
        total = np.full(at.shape, -np.inf)
        for age, log_mass in zip(*self._masses, strict=True):
            total = np.logaddexp(total, log_mass - (at - age) ** 2 / (2 * variance))
        result[wide] = total - np.log(2 * np.pi * variance) / 2
        return result

    @cached_property
    def _masses(self) -> tuple[Floats, Floats]:
        """The mean ages in even bins that resolve the peak, and the log probability of each."""
        ages, density = self.curve
        bins = int(_BINS_IN_A_PEAK * np.ptp(ages) / self._peak_width)
        mass, edges = np.histogram(ages, min(bins, len(ages)), weights=density)
        moment, held = np.histogram(ages, edges, weights=density * ages)[0], mass > 0
        return moment[held] / mass[held], np.log(mass[held] / mass.sum())

    @cached_property
    def _peak_width(self) -> float:
        return float(np.trapezoid(self.density, self.ages) / self.density.max())

    @property
    def _edge(self) -> float:
        return EDGE * self._peak_width / 2
