"""The depth axis: its direction, hiatuses, slumps and boundaries."""

from collections.abc import Sequence
from itertools import pairwise
from numbers import Real
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike
from pydantic import Field, PositiveFloat, field_validator, model_validator

from agedepth.settings import Settings
from agedepth.units import Floats


class Hiatus(Settings):
    """A gap in time at one depth, with an optional prior on its duration.

    Durations are in the unit of the dates. With no prior given, the duration is uniform up to a
    limit far above what the dates allow, and there must be dates on both sides.

    Attributes:
        depth: Where the gap is. The depth itself belongs to the younger side.
        mean: With `sd`, a gamma prior on the duration. Alone, an exponential one.
        sd: The standard deviation of that prior.
        max: The longest possible duration. Alone, it gives a uniform prior.
    """

    depth: float
    mean: PositiveFloat | None = None
    sd: PositiveFloat | None = None
    max: PositiveFloat | None = None

    def __init__(self, depth: float | None = None, **prior: float | None) -> None:
        super().__init__(**({} if depth is None else {"depth": depth}), **prior)

    @model_validator(mode="after")
    def _check_prior(self) -> Self:
        if self.sd is not None and self.mean is None:
            raise ValueError("'sd' needs a 'mean'")
        if self.mean is not None and self.max is not None and self.mean >= self.max:
            raise ValueError("'mean' must be less than 'max'")
        return self

    @property
    def has_prior(self) -> bool:
        """Whether the user said anything about the duration."""
        return self.mean is not None or self.max is not None

    @property
    def shape_and_rate(self) -> tuple[float, float]:
        """The prior as a gamma density, before the cut at `max`. A flat one has rate 0."""
        if self.mean is None:
            return 1.0, 0.0
        shape = 1.0 if self.sd is None else (self.mean / self.sd) ** 2
        return shape, shape / self.mean


class Break(NamedTuple):
    """A level where one zone ends and the next begins, on the downward axis."""

    depth: float
    hiatus: Hiatus | None


class Section(Settings):
    """What is known of the core or section itself. Every model honours it.

    Attributes:
        hiatuses: Gaps in time, each a depth or a `Hiatus`.
        slumps: Pairs of depths between which the sediment took no time to settle.
        boundaries: Depths at which the rate may change abruptly, with no gap.
        axis: "height" if positions grow upwards. By default it follows the table of dates.
        coring_year: The year CE of coring. No age is later. By default, the current year.
    """

    hiatuses: tuple[Hiatus, ...] = ()
    slumps: tuple[tuple[float, float], ...] = ()
    boundaries: tuple[float, ...] = ()
    axis: Literal["depth", "height"] | None = None
    coring_year: float | None = Field(None, ge=1500, le=2099)

    @field_validator("hiatuses", mode="before")
    @classmethod
    def _depths_as_hiatuses(cls, given: Any) -> Any:
        many = [given] if isinstance(given, Real | Hiatus | dict) else given
        if not np.iterable(many):
            return many
        return [{"depth": one} if isinstance(one, Real) else one for one in many]

    @field_validator("boundaries", mode="before")
    @classmethod
    def _one_boundary_as_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, Real) else given

    @field_validator("slumps", mode="before")
    @classmethod
    def _one_slump_as_many(cls, given: Any) -> Any:
        flat = isinstance(given, Sequence) and len(given) > 0 and isinstance(given[0], Real)
        return [given] if flat else given

    @model_validator(mode="after")
    def _check_levels(self) -> Self:
        levels = sorted([*(hiatus.depth for hiatus in self.hiatuses), *self.boundaries])
        for upper, lower in pairwise(levels):
            if upper == lower:
                raise ValueError(
                    f"{upper:g} is given twice as a hiatus or boundary. Give it once: a hiatus "
                    "also lets the rate change"
                )
        slumps = sorted(sorted(slump) for slump in self.slumps)
        if any(top == base for top, base in slumps):
            raise ValueError("a slump needs two different depths, its top and its base")
        for first, second in pairwise(slumps):
            if second[0] < first[1]:
                raise ValueError(f"the slumps {first} and {second} overlap. Join them into one")
        return self

    def downward(self, positions: ArrayLike) -> Floats:
        """Positions on the downward axis that models use. Applied twice, it changes nothing."""
        values = np.asarray(positions, dtype=float)
        return 0.0 - values if self.axis == "height" else values

    @property
    def breaks(self) -> list[Break]:
        """The hiatuses and boundaries, from the top down."""
        found = [Break(float(self.downward(h.depth)), h) for h in self.hiatuses]
        found += [Break(float(depth), None) for depth in self.downward(self.boundaries)]
        return sorted(found, key=lambda level: level.depth)

    @property
    def hiatus_depths(self) -> Floats:
        """On the downward axis, from the top down."""
        return np.sort(self.downward([hiatus.depth for hiatus in self.hiatuses]))

    @property
    def slump_edges(self) -> Floats:
        """The top and base of each slump on the downward axis, as (slump, 2), from the top down."""
        return np.sort(self.downward(self.slumps).ravel()).reshape(-1, 2)

    def without_slumps(self, depths: ArrayLike) -> Floats:
        """Downward depths as they would be had no slump fallen."""
        result = np.asarray(depths, dtype=float)
        for top, base in self.slump_edges[::-1]:
            result = np.where(result > base, result - (base - top), np.minimum(result, top))
        return result

    def with_slumps(self, depths: ArrayLike) -> Floats:
        """The inverse of `without_slumps`. A slump's level maps to its top."""
        result = np.asarray(depths, dtype=float)
        for top, base in self.slump_edges:
            result = np.where(result > top, result + (base - top), result)
        return result
