"""Simulating a section with astronomical cycles in it."""

from dataclasses import replace
from os import PathLike
from typing import Any, Literal, Self

import numpy as np
import pandas as pd
from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    field_serializer,
    field_validator,
    model_validator,
)

from agedepth.evidence.cycles import Cycles
from agedepth.formats.evidence.targets import read_targets
from agedepth.settings import Settings
from agedepth.spectra import Targets, orbital_targets
from agedepth.spectra.orbits import MAX_AGE_MA
from agedepth.spectra.record import MIN_POINTS
from agedepth.units import Floats
from agedepth.validation.orbits import BANDS, Orbit, read_orbit, synthetic_orbit
from agedepth.validation.truths import Sediment, Seed, Truth

MAX_POINTS = 100_000


class CyclicSediment(Settings):
    """A kind of section to simulate, with a proxy that follows the orbit. It is in m and Ma.

    Attributes:
        length: Of the section.
        duration: The Myr from top to base, with any gaps.
        top_age: In Ma.
        variation: The standard deviation of the log rate, without the steps.
        exponent: The power of the rate's wandering falls as frequency to this power.
        steps: The number of abrupt changes of rate.
        largest_step: The factor of the largest change.
        hiatuses: The number of gaps. Together they take 5 to 20% of the time.
        orbit: A table for `read_orbit`. By default each section gets a synthetic orbit.
        eccentricity: Its amplitude in the signal, relative to the next two. Zero leaves it out.
        obliquity: Likewise.
        precession: Likewise.
        response: The proxy follows exp(response * signal), for a signal with a standard deviation
            of 1. Zero is linear.
        barren: The share of the section, in one piece, that has no signal. 1 gives pure noise.
        noise: The standard deviation of the red noise, over that of the signal.
        memory: The noise's correlation from one sample to the next.
        trend: The proxy's rise from top to base, in standard deviations of the signal.
        spacing: Of the samples.
        targets: What the models look for, or a table of it. By default, `orbital_targets`.
        target_error: The share by which the targets are made too fast, without telling the models.
    """

    model_config = ConfigDict(arbitrary_types_allowed=True)

    kind: Literal["cyclic"] = "cyclic"
    length: PositiveFloat = 20.0
    duration: float = Field(2.0, gt=0, le=100)
    top_age: float = Field(10.0, ge=0, le=MAX_AGE_MA - 100)
    variation: float = Field(0.15, ge=0, le=3)
    exponent: float = Field(2.0, ge=0, le=8)
    steps: int = Field(1, ge=0, le=10)
    largest_step: float = Field(1.3, ge=1, le=1000)
    hiatuses: int = Field(0, ge=0, le=10)
    orbit: Orbit | None = None
    eccentricity: NonNegativeFloat = 1.0
    obliquity: NonNegativeFloat = 1.0
    precession: NonNegativeFloat = 1.0
    response: float = Field(0.0, ge=-3, le=3)
    barren: float = Field(0.0, ge=0, le=1)
    noise: float = Field(0.8, ge=0, le=1000)
    memory: float = Field(0.7, ge=0, lt=1)
    trend: float = 1.0
    spacing: PositiveFloat = 0.04
    targets: Targets | None = None
    target_error: float = Field(0.0, ge=-0.2, le=0.2)

    @field_validator("orbit", "targets", mode="before")
    @classmethod
    def _read(cls, given: Any, field: Any) -> Any:
        read = read_orbit if field.field_name == "orbit" else read_targets
        return read(given) if isinstance(given, str | PathLike | pd.DataFrame) else given

    @field_serializer("orbit", when_used="json-unless-none")
    def _name_orbit(self, orbit: Orbit) -> str:
        return orbit.name

    @field_serializer("targets", when_used="json-unless-none")
    def _list_targets(self, targets: Targets) -> list[float]:
        return list(targets.frequency.tolist())

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not MIN_POINTS <= (points := self.length / self.spacing + 1) <= MAX_POINTS:
            raise ValueError(
                f"length and spacing give {points:,.0f} samples; there must be from {MIN_POINTS} "
                f"to {MAX_POINTS:,}"
            )
        if not self._weights:
            raise ValueError("all three cycles are left out; for pure noise, give barren=1")
        if self.barren == 1 and not self.noise:
            raise ValueError("with barren=1 and noise=0 there is nothing to record")
        if self.orbit is None:
            return self
        if missing := [band for band in self._weights if band not in self.orbit.bands]:
            raise ValueError(f"{self.orbit.name} has no {missing[0]}; give {missing[0]}=0")
        youngest, oldest = self.orbit.age[[0, -1]]
        if self.top_age < youngest or self.top_age + self.duration > oldest:
            raise ValueError(
                f"{self.orbit.name} spans {youngest:g} to {oldest:g} Ma, but the section "
                f"{self.top_age:g} to {self.top_age + self.duration:g}; change top_age or duration"
            )
        return self

    @property
    def _weights(self) -> dict[str, float]:
        return {band: getattr(self, band) for band in BANDS if getattr(self, band)}

    def draw(self, seed: Seed = None) -> Truth:
        """One section of this kind, with its record in `cycles`."""
        # A stream each, so that changing the record leaves the rates and the orbit as they were.
        depositing, orbiting, fading, disturbing = np.random.default_rng(seed).spawn(4)
        shared = set(Sediment.model_fields) - {"kind"}
        curve = Sediment(**self.model_dump(include=shared)).draw(depositing)
        depths = self.spacing * np.arange(int(self.length / self.spacing + 1e-9) + 1, dtype=float)
        ages, share = curve.at(depths), np.linspace(0, 1, depths.size)
        start = fading.uniform(0, 1 - self.barren)
        recorded = (share < start) | (share > start + self.barren) | (self.barren == 0)
        values = recorded * self._signal(ages, orbiting) + self.trend * share
        values += self.noise * red_noise(depths.size, self.memory, disturbing)
        cycles = Cycles(depths, values, self._targets(), depth_unit="m", axis="depth")
        return replace(curve, name=self.kind, age_unit="Ma", depth_unit="m", cycles=cycles)

    def _signal(self, ages: Floats, rng: np.random.Generator) -> Floats:
        bands = self.orbit.at(ages) if self.orbit else synthetic_orbit(ages, rng)
        parts = [weight * _standardised(bands[band]) for band, weight in self._weights.items()]
        forcing = _standardised(np.sum(parts, axis=0))
        if not self.response:
            return forcing
        return _standardised(np.expm1(self.response * forcing) / self.response)

    def _targets(self) -> Targets:
        right = self.targets or orbital_targets(self.top_age + self.duration / 2)
        wrong = right.frequency * (1 + self.target_error)
        return Targets(wrong, right.cycle, right.sd, right.shared_sd)


def red_noise(count: int, memory: float, rng: np.random.Generator) -> Floats:
    """A stationary AR(1) series with a variance of 1, and this correlation between neighbours."""
    from scipy.signal import lfilter

    shocks = rng.normal(size=count)
    shocks[1:] *= np.sqrt(1 - memory**2)
    return np.asarray(lfilter([1], [1, -memory], shocks))


def _standardised(values: Floats) -> Floats:
    return (values - values.mean()) / (values.std() or 1)
