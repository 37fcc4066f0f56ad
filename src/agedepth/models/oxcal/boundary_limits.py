"""Limits on the ages of a sequence's outer boundaries, and the span prior that goes with them."""

from typing import Self

import numpy as np
from pydantic import model_validator

from agedepth.settings import Settings
from agedepth.units import Floats

_RULED_OUT = -100.0  # a log weight
_LEAST_ROOM = 0.02  # of the narrower range: it bounds the weight of a draw in a corner


class BoundaryLimits(Settings):
    """The youngest and oldest age of the `top` boundary, and of the `base`."""

    top: tuple[float, float]
    base: tuple[float, float]

    @model_validator(mode="after")
    def _check_order(self) -> Self:
        if self.top[0] >= min(self.top[1], self.base[1]) or self.base[0] >= self.base[1]:
            raise ValueError("each pair of limits must ascend, and let the top be the younger")
        return self

    def log_allowed(self, edges: Floats) -> Floats:
        """For cells with these (level, edge) edges: 0, unless one lies wholly past a limit."""
        result = np.zeros((len(edges), edges.shape[1] - 1))
        for level, (young, old) in [(0, self.top), (-1, self.base)]:
            result[level, (edges[level, 1:] <= young) | (edges[level, :-1] >= old)] = -np.inf
        return result

    def log_weight(self, ages: Floats, flat_span: bool) -> Floats:
        """Of (draw, level) ages. With `flat_span`, every span that fits is as likely as any other.

        That divides by the room that a span has to slide between the limits (Bronk Ramsey 2009).
        """
        top, base = ages[:, 0], ages[:, -1]
        inside = (top == top.clip(*self.top)) & (base == base.clip(*self.base))
        span, most = base - top, min(np.ptp(self.top), np.ptp(self.base))
        room = np.minimum(self.base[1] - self.top[0] - span, span - (self.base[0] - self.top[1]))
        return np.where(inside, -np.log((room / most).clip(_LEAST_ROOM, 1)) * flat_span, _RULED_OUT)
