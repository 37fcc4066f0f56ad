"""Layers for AstroBayes, drawn by someone who knows the truth."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from itertools import pairwise
from typing import Any

import numpy as np

from agedepth.errors import InputError
from agedepth.models.astrobayes.layers import MAX_LAYERS, Boundary, Layers
from agedepth.models.astrobayes.model import AstroBayes
from agedepth.units import METRES_PER_UNIT, YEARS_PER_UNIT
from agedepth.validation.truths import Truth

_LAYER_MYR = 0.5  # enough for a cycle of long eccentricity
_THINNEST, _KNOWN_TO, _GUESSED_TO = 0.25, 0.02, 0.1  # as shares of such a layer
_RATE_FACTOR = 2.0
_RATE_MARGIN = 1.2


def true_layers(truth: Truth, hiatuses: bool = True) -> Layers:
    """Layers of about 0.5 Myr, with a boundary at each true step in rate.

    A step that would leave a layer too thin for a spectrum gets none. Rates may be from half to
    twice the mean, or further if a layer needs it.

    Args:
        truth: Its depths are taken to be in metres if they have no unit.
        hiatuses: Whether the true hiatuses become boundaries too.
    """
    top, base = truth.depth[[0, -1]]
    deposited = np.cumsum(np.append(0, np.diff(truth.age) * (np.diff(truth.depth) > 0)))
    deposited *= YEARS_PER_UNIT[truth.age_unit] / 1e6
    usual = (base - top) / np.clip(deposited[-1] / _LAYER_MYR, 1, MAX_LAYERS / 2)
    gaps = truth.hiatuses.tolist() if hiatuses else []
    known = [top, base, *gaps]
    for step in truth.steps:
        if np.abs(np.subtract(known, step)).min() > _THINNEST * usual:
            known.append(step)
    pieces = [
        np.linspace(upper, lower, max(round((lower - upper) / usual), 1), endpoint=False)
        for upper, lower in pairwise(sorted(known))
    ]
    edges = np.append(np.concatenate(pieces), base)
    room = np.minimum(np.diff(edges, prepend=top), np.diff(edges, append=base))
    widths = np.minimum(usual * np.where(np.isin(edges, known), _KNOWN_TO, _GUESSED_TO), room / 2)
    metres = METRES_PER_UNIT[truth.depth_unit or "m"]
    rates = metres * np.diff(edges) / np.diff(np.interp(edges, truth.depth, deposited))
    mean = metres * (base - top) / deposited[-1]
    limits = {
        "sed_min": min(mean / _RATE_FACTOR, rates.min() / _RATE_MARGIN),
        "sed_max": max(mean * _RATE_FACTOR, rates.max() * _RATE_MARGIN),
    }
    rows = [
        Boundary(position=edge, thickness=width, hiatus_boundary=edge in gaps, **limits)
        for edge, width in zip(edges.tolist(), widths.tolist(), strict=True)
    ]
    return Layers(boundaries=tuple(rows), depth_unit=truth.depth_unit)


@dataclass(frozen=True, eq=False)
class TrueLayers:
    """AstroBayes as a model for `validate`: each case gives it its own `true_layers`.

    Attributes:
        settings: Any of AstroBayes's others, such as `{"check_signal": False}`.
    """

    settings: Mapping[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if "layers" in self.settings:
            raise InputError("astrobayes gets its layers from each truth here. Leave 'layers' out.")
        self.record()  # A wrong setting must show now, and not count against the model.

    @property
    def example(self) -> AstroBayes:
        """The model, on layers that mean nothing."""
        return self.on(Truth(np.arange(2.0), np.arange(2.0), age_unit="Ma"), False)

    def on(self, truth: Truth, hiatuses: bool) -> AstroBayes:
        """The model for one case."""
        return AstroBayes(true_layers(truth, hiatuses), **self.settings)

    def record(self) -> dict[str, Any]:
        """The name and settings as plain values."""
        return self.example.record() | {"layers": "from the truth"}
