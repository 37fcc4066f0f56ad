"""The user's layers and section as one stack, from the top down."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from agedepth.errors import InputError
from agedepth.models.astrobayes.layers import Layers
from agedepth.section import Hiatus, Section
from agedepth.units import METRES_PER_UNIT, Floats, convert_lengths

_ROUNDING = 1e-9


class _Row(NamedTuple):
    depth: float
    thickness: float
    hiatus: Hiatus | None
    limits: tuple[float, float]  # of the layer below; the base repeats those above it


@dataclass(frozen=True, eq=False)
class Strata:
    """Boundaries on the downward axis, and the layers between them.

    Attributes:
        section: The section, with every inner boundary as one of its hiatuses or boundaries.
        unit: The unit of depth.
        depth: Of each boundary.
        thickness: The full width of each boundary's range.
        hiatuses: For each boundary, its hiatus or None.
        limits: (layer, 2): the least and greatest rate, in m/Myr.
    """

    section: Section
    unit: str
    depth: Floats
    thickness: Floats
    hiatuses: tuple[Hiatus | None, ...]
    limits: Floats

    def __len__(self) -> int:
        return len(self.limits)

    @property
    def metres(self) -> float:
        """The length of the unit of depth."""
        return METRES_PER_UNIT[self.unit]

    @property
    def ranges(self) -> Floats:
        """(boundary, 2): the least and greatest depth of each."""
        return self.depth[:, None] + np.outer(self.thickness, [-0.5, 0.5])

    @property
    def level(self) -> Floats:
        """Each boundary's depth with the slumps taken out."""
        return self.section.without_slumps(self.depth)

    @property
    def level_ranges(self) -> Floats:
        """The `ranges` with the slumps taken out."""
        return self.section.without_slumps(self.ranges)

    def describe(self, layer: int) -> str:
        """Such as "Layer 1 (0 to 5.5 m)"."""
        top, base = self.section.downward(self.depth[layer : layer + 2])
        return f"Layer {layer + 1} ({top:g} to {base:g} {self.unit})"


def stack_layers(layers: Layers, section: Section, unit: str) -> Strata:
    """Join the two.

    A hiatus or boundary of the section that lies in the range of an inner boundary is that
    boundary. Any other divides its layer in two, and both parts keep the layer's limits.
    """
    if layers.axis not in (None, section.axis):
        raise InputError(
            f"The layers are given by {layers.axis}, but the section by {section.axis}. "
            "Put them on one scale."
        )
    rows = _from_the_top(layers, section, unit)
    for depth, hiatus in section.breaks:
        _add_break(rows, depth, hiatus, section)
    depths = np.array([row.depth for row in rows])
    positions = section.downward(depths).tolist()
    hiatuses = tuple(
        row.hiatus and row.hiatus.model_copy(update={"depth": position})
        for row, position in zip(rows, positions, strict=True)
    )
    plain = [at for at, hiatus in zip(positions, hiatuses, strict=True) if not hiatus][1:-1]
    breaks = {"hiatuses": tuple(filter(None, hiatuses)), "boundaries": tuple(plain)}
    strata = Strata(
        section.model_copy(update=breaks),
        unit,
        depths,
        np.array([row.thickness for row in rows]),
        hiatuses,
        np.array([row.limits for row in rows[:-1]]),
    )
    for layer in np.flatnonzero(np.diff(strata.level) <= 0).tolist():
        raise InputError(f"{strata.describe(layer)} lies wholly in a slump. Remove a boundary.")
    return strata


def _from_the_top(layers: Layers, section: Section, unit: str) -> list[_Row]:
    given = list(layers.boundaries)
    limits = [row.limits for row in given[:-1] if row.limits]
    if section.downward(given[0].position) > section.downward(given[-1].position):
        if given[-1].limits and limits != [row.limits for row in given[1:]]:
            raise InputError(
                "The layers are listed from the base up, with limits in every row, so it is "
                "unclear which layer each row's limits belong to. List them from the top down."
            )
        given, limits = given[::-1], limits[::-1]
    lengths = [(row.position, row.thickness) for row in given]
    positions, thickness = convert_lengths(lengths, layers.depth_unit or unit, unit).T
    return [
        _Row(float(section.downward(at)), width, Hiatus(at) if row.hiatus_boundary else None, pair)
        for row, at, width, pair in zip(
            given, positions.tolist(), thickness.tolist(), [*limits, limits[-1]], strict=True
        )
    ]


def _add_break(rows: list[_Row], depth: float, hiatus: Hiatus | None, section: Section) -> None:
    slack = _ROUNDING * (rows[-1].depth - rows[0].depth)
    near = [i for i, row in enumerate(rows) if abs(row.depth - depth) <= row.thickness / 2 + slack]
    what = f"The {'hiatus' if hiatus else 'boundary'} at {section.downward(depth):g}"
    if not rows[0].depth < depth < rows[-1].depth or {0, len(rows) - 1} & set(near):
        raise InputError(f"{what} is not inside the layers. Extend them, or leave it out.")
    if not near:
        above = max(i for i, row in enumerate(rows) if row.depth < depth)
        rows.insert(above + 1, _Row(depth, 0.0, hiatus, rows[above].limits))
    elif hiatus:
        if rows[near[0]].hiatus in section.hiatuses and rows[near[0]].hiatus != hiatus:
            raise InputError(
                f"{what} lies in the range of the same layer boundary as another. Declare one of "
                "them, or narrow that boundary's thickness."
            )
        rows[near[0]] = rows[near[0]]._replace(hiatus=hiatus)
