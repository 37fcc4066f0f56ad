"""True age-depth curves, and how to simulate them."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat

from agedepth.errors import InputError
from agedepth.evidence.cycles import Cycles
from agedepth.settings import Settings
from agedepth.units import AgeUnit, Floats

Seed = int | np.random.SeedSequence | np.random.Generator | None
Kind = Literal["smooth", "rough", "abrupt", "hiatus"]

_LAYERS = 2000
_MARGIN = _LAYERS // 10  # no step or gap lies this close to an end, where few dates would see it
_GAP_SHARE = (0.05, 0.2)


@dataclass(frozen=True, eq=False)
class Truth:
    """The true age at every depth, linear between the rows of a table.

    Attributes:
        depth: From the top down. A depth given twice is a hiatus.
        age: The age at each depth, before 1950.
        name: What tables and figures call it.
        age_unit: The unit of the ages.
        depth_unit: The unit of the depths, if known.
        notes: How its table was understood.
        steps: The depths at which the rate is known to change abruptly.
        cycles: A cyclic record of the same section, for the models that read one.
    """

    depth: Floats
    age: Floats
    name: str = "truth"
    age_unit: AgeUnit = "yr"
    depth_unit: str | None = None
    notes: tuple[str, ...] = ()
    steps: tuple[float, ...] = ()
    cycles: Cycles | None = None

    def __post_init__(self) -> None:
        for column in ("depth", "age"):
            object.__setattr__(self, column, np.array(getattr(self, column), dtype=float))
        if self.depth.ndim != 1 or self.depth.shape != self.age.shape or self.depth.size < 2:
            raise InputError(f"{self.name}: a truth needs two or more depths, each with one age.")
        table = np.array([self.depth, self.age])
        if not np.isfinite(table).all():
            raise InputError(f"{self.name}: true depths and ages must be finite.")
        if (np.diff(table) < 0).any() or (table[:, 0] == table[:, -1]).any():
            raise InputError(f"{self.name}: true depths and ages must both increase.")

    def __repr__(self) -> str:
        return (
            f"<Truth {self.name}: depths {self.depth[0]:g} to {self.depth[-1]:g}, "
            f"ages {self.age[0]:g} to {self.age[-1]:g} {self.age_unit}>"
        )

    @property
    def hiatuses(self) -> Floats:
        """The depths at which the age jumps."""
        return np.unique(self.depth[1:][(np.diff(self.depth) == 0) & (np.diff(self.age) > 0)])

    def at(self, depths: ArrayLike) -> Floats:
        """The true ages. A hiatus's own depth belongs to its younger side."""
        # At a repeated node np.interp takes the last value, so it is run from the base up.
        return np.interp(-np.asarray(depths, dtype=float), -self.depth[::-1], self.age[::-1])


class _Character(NamedTuple):
    variation: float
    exponent: float
    steps: int
    hiatuses: int


_KINDS: dict[Kind, _Character] = {
    "smooth": _Character(0.3, 4.0, 0, 0),
    "rough": _Character(0.6, 1.3, 0, 0),
    "abrupt": _Character(0.3, 1.5, 3, 0),
    "hiatus": _Character(0.3, 1.5, 0, 1),
}


class Sediment(Settings):
    """A kind of core to simulate. Its log rate is power-law noise, with steps and gaps.

    Attributes:
        kind: "smooth", "rough", "abrupt" or "hiatus". It sets the next four, unless they are given.
        variation: The standard deviation of the log rate, without the steps.
        exponent: The noise's power falls as frequency to this power. Higher is smoother.
        steps: The number of abrupt changes of rate.
        hiatuses: The number of gaps. Together they take 5 to 20% of the time.
        largest_step: The factor of the largest change. The others are at least its square root.
        length: Of the core, in cm.
        top_age: In cal BP.
        duration: The years from top to base, with any gaps.
    """

    kind: Kind = "rough"
    variation: float | None = Field(None, ge=0, le=3)
    exponent: float | None = Field(None, ge=0, le=8)
    steps: int | None = Field(None, ge=0, le=50)
    hiatuses: int | None = Field(None, ge=0, le=20)
    largest_step: float = Field(10.0, ge=1, le=1000)
    length: PositiveFloat = 500.0
    top_age: float = 200.0
    duration: PositiveFloat = 10_000.0

    def draw(self, seed: Seed = None) -> Truth:
        """One core of this kind."""
        rng = np.random.default_rng(seed)
        given = self.model_dump(include=set(_Character._fields), exclude_none=True)
        character = _KINDS[self.kind]._replace(**given)
        log_rate = character.variation * _power_law_noise(character.exponent, rng)
        jumps = _jumps(character.steps, np.log(self.largest_step), rng)
        depth = np.linspace(0, self.length, _LAYERS + 1)
        steps = tuple(depth[np.flatnonzero(jumps)].tolist())
        share = np.append(0, np.cumsum(np.exp(log_rate + np.cumsum(jumps))))
        share /= share[-1]
        if character.hiatuses:
            levels = _inner_levels(character.hiatuses, rng)
            gaps = rng.uniform(*_GAP_SHARE) * rng.dirichlet(np.full(levels.size, 5.0))
            rows = np.sort(np.append(np.arange(_LAYERS + 1), levels))
            lost = np.zeros(rows.size)
            lost[1:][np.diff(rows) == 0] = gaps
            depth, share = depth[rows], share[rows] * (1 - gaps.sum()) + np.cumsum(lost)
        age = self.top_age + self.duration * share
        return Truth(depth, age, self.kind, "yr", "cm", steps=steps)


def simulate_truth(kind: Kind = "rough", seed: Seed = None, **settings: float) -> Truth:
    """A simulated core: "smooth", "rough", "abrupt" or "hiatus". `Sediment` lists the settings."""
    return Sediment(kind=kind, **settings).draw(seed)


def _power_law_noise(exponent: float, rng: np.random.Generator) -> Floats:
    # Half of a longer series is kept, since a whole one would end where it began.
    amplitude = np.arange(1.0, _LAYERS + 1) ** (-exponent / 2)
    waves = amplitude * (rng.normal(size=_LAYERS) + 1j * rng.normal(size=_LAYERS))
    noise = np.fft.irfft(np.append(0, waves))[:_LAYERS]
    return (noise - noise.mean()) / noise.std()


def _jumps(count: int, largest: float, rng: np.random.Generator) -> Floats:
    """Each layer's step in log rate. They go up and down in turn, so that it does not run away."""
    jumps = np.zeros(_LAYERS)
    if count:
        sizes = rng.uniform(0.5, 1, count)
        signs = rng.choice([-1, 1]) * (-1) ** np.arange(count)
        jumps[_inner_levels(count, rng)] = largest * signs * sizes / sizes.max()
    return jumps


def _inner_levels(count: int, rng: np.random.Generator) -> np.ndarray:
    return np.sort(rng.choice(np.arange(_MARGIN, _LAYERS - _MARGIN), count, replace=False))
