"""Layers of constant rate, as the user draws them."""

from itertools import pairwise
from typing import Literal, Self

from pydantic import Field, PositiveFloat, model_validator

from agedepth.settings import Settings
from agedepth.units import METRES_PER_UNIT

MAX_LAYERS = 60


class Boundary(Settings):
    """One row of a table of layers, under astroBayes's names.

    Attributes:
        position: Its depth or height.
        thickness: The full width of the range in which it may lie.
        hiatus_boundary: Whether time is missing there.
        sed_min: The least rate, in m/Myr, of the layer between this row and the next.
        sed_max: The greatest. The last row needs neither.
    """

    position: float
    thickness: float = Field(0.0, ge=0)
    hiatus_boundary: bool = False
    sed_min: PositiveFloat | None = None
    sed_max: PositiveFloat | None = None

    @property
    def limits(self) -> tuple[float, float] | None:
        """The least and greatest rate, if both are given."""
        return (self.sed_min, self.sed_max) if self.sed_min and self.sed_max else None


class Layers(Settings):
    """The boundaries of all layers, the top and base included, as `read_layers` returns them.

    Attributes:
        boundaries: In order, from either end.
        depth_unit: The unit of their positions. By default that of the dates, or else metres.
        axis: Whether positions grow downwards or upwards. By default, as for the dates.
    """

    boundaries: tuple[Boundary, ...]
    depth_unit: str | None = None
    axis: Literal["depth", "height"] | None = None

    def __len__(self) -> int:
        return len(self.boundaries) - 1

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not 2 <= len(self.boundaries) <= MAX_LAYERS + 1:
            raise ValueError(
                f"{len(self.boundaries)} boundaries are given. There must be from 2, the top and "
                f"the base, to {MAX_LAYERS + 1}"
            )
        if self.depth_unit not in (None, *METRES_PER_UNIT):
            raise ValueError(f"depth_unit must be one of {', '.join(METRES_PER_UNIT)}")
        for index, fault in boundary_faults(self.boundaries):
            raise ValueError(f"the boundary at {self.boundaries[index].position:g}: {fault}")
        return self


def boundary_faults(boundaries: tuple[Boundary, ...]) -> list[tuple[int, str]]:
    """What is wrong with each row, by its index."""
    faults = []
    growing = boundaries[-1].position > boundaries[0].position
    for index, (row, following) in enumerate(pairwise(boundaries)):
        distance = (following.position - row.position) * (1 if growing else -1)
        if distance <= 0:
            faults.append((index + 1, "out of order or repeated; list the boundaries in order"))
        elif distance * (1 + 1e-9) < (row.thickness + following.thickness) / 2:
            faults.append((index + 1, "its range overlaps the one before; reduce a thickness"))
        if row.limits is None:
            faults.append((index, "sed_min and sed_max are needed for the layer that follows"))
        elif row.limits[0] >= row.limits[1]:
            faults.append((index, "sed_min must be less than sed_max"))
    for index in (0, len(boundaries) - 1):
        if boundaries[index].hiatus_boundary:
            faults.append((index, "a hiatus needs a layer on each side; add one, or mark it FALSE"))
    return faults
