"""A linked move as it is planned, and many of them as the samplers read them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from agedepth.inference.links import KNOTS, Plan
from agedepth.models.common.mesh import Mesh
from agedepth.units import Floats

Knot = tuple[int, int, float]
"""A node, what is done to it, and how much."""


class Move(NamedTuple):
    """The fields from `top` to `ridge` are the columns of `Plan.about`."""

    direction: Floats
    knots: Sequence[Knot]
    top: int
    base: int
    carried: int = -1
    gauge: int = -1
    gauge_end: int = -1
    held: int = -1
    levelled: int = -1
    opened: int = -1
    ridge: bool = False
    leap: float = 0.0
    opening: float = 0.0


def packed(moves: list[Move]) -> Plan:
    """The moves as arrays."""
    starts = np.cumsum([0, *(len(move.knots) for move in moves)])
    node, action, pattern = np.reshape([k for move in moves for k in move.knots], (-1, 3)).T
    return Plan(
        np.column_stack([[move[2:][:KNOTS] for move in [*moves, moves[-1]]], starts]),
        np.array([move.direction for move in moves]),
        node.astype(np.int64),
        action.astype(np.int64),
        np.ascontiguousarray(pattern, dtype=float),
        np.array([move.leap for move in moves]),
        np.array([move.opening for move in moves]),
    )


def spans(mesh: Mesh, ends: Floats) -> list[tuple[int, int]]:
    """The first and last node that each range of depths depends on."""
    top, base = (np.add(*mesh.locate(depths)) for depths in ends)
    return [(int(a), int(b)) for a, b in zip(np.floor(top), np.ceil(base), strict=True)]
