"""The unknown errors that groups of dates share: reservoir offsets and systematic errors."""

import json
import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from math import ceil
from typing import NamedTuple

import numpy as np
import pandas as pd

from agedepth.errors import InputError
from agedepth.evidence.dates import CALENDAR, Dates
from agedepth.units import DURATION_UNIT, Floats

MOST_UNKNOWNS = 100

_PRIOR = ["delta_r", "delta_std", "reservoir_drift", "reservoir_length"]
_NUGGET = 1e-4


class Unknown(NamedTuple):
    """A quantity that is inferred with the ages."""

    name: str
    label: str
    unit: str


class _Block(NamedTuple):
    unknowns: list[Unknown]
    mean: float
    root: Floats
    weights: Floats


@dataclass(frozen=True, eq=False)
class SharedErrors:
    """Unknowns with a joint normal prior, on which the dates' offsets depend linearly.

    A systematic error is in sigmas. A drifting reservoir offset has an unknown at each dated depth;
    or, if that takes fewer, at even depths half a length apart, and is straight between them.
    """

    dates: Dates

    @cached_property
    def unknowns(self) -> list[Unknown]:
        """The reservoir offsets, and then the systematic errors."""
        found: list[Unknown] = []
        for unknown in (unknown for block in self._blocks for unknown in block.unknowns):
            name = re.sub(r"\W+", "_", unknown.name, flags=re.ASCII).strip("_")
            while name in (other.name for other in found):
                name += "_"
            found.append(unknown._replace(name=name))
        return found

    @cached_property
    def mean(self) -> Floats:
        """Of the prior."""
        return np.array([block.mean for block in self._blocks for _ in block.unknowns])

    @cached_property
    def root(self) -> Floats:
        """Turns independent standard normals into departures from the mean."""
        root, first = np.zeros((len(self.unknowns),) * 2), 0
        for block in self._blocks:
            own = slice(first, first := first + len(block.root))
            root[own, own] = block.root
        return root

    @cached_property
    def weights(self) -> Floats:
        """(date, unknown): how much older a departure of 1 makes each measurement."""
        return np.hstack([np.empty((len(self.dates), 0)), *(b.weights for b in self._blocks)])

    @cached_property
    def _blocks(self) -> list[_Block]:
        blocks = []
        for block in self._each_block():
            blocks.append(block)
            if sum(len(block.root) for block in blocks) > MOST_UNKNOWNS:
                raise InputError(
                    f"The dates share more than the limit of {MOST_UNKNOWNS} unknown offsets and "
                    "systematic errors. Join some groups, or give a drift a longer length."
                )
        return blocks

    def _each_block(self) -> Iterator[_Block]:
        table = self.dates.table
        for name in sorted(set(table["reservoir_group"]) - {""}):
            yield self._reservoir(name, table[table["reservoir_group"] == name])
        errors = [json.loads(text or "{}") for text in table["systematic"]]
        for name in sorted(set().union(*errors)):
            unknown = Unknown(f"systematic_{name}", f"Systematic error, {name}", "sigma")
            yield _Block([unknown], 0.0, np.eye(1), np.array([[e.get(name, 0.0)] for e in errors]))

    def _reservoir(self, name: str, rows: pd.DataFrame) -> _Block:
        if differing := [column for column in _PRIOR if rows[column].nunique() > 1]:
            raise InputError(
                f"The dates of the reservoir group {name!r} differ in {differing[0]}. They share "
                "one offset, so give them all the same, or split the group."
            )
        mean, sd, drift, length = rows[_PRIOR].iloc[0]
        if not sd > 0:
            raise InputError(
                f"The reservoir group {name!r} needs a prior. Give its dates a delta_std above 0, "
                "or give it as a Reservoir with a mean and sd."
            )
        depths = rows["depth"].to_numpy()
        length = length or np.ptp(depths) / 3 or 1.0
        count = 1 + ceil(2 * np.ptp(depths) / length - 1e-9) if drift else 1
        knots = np.unique(depths)
        if len(knots) > count:
            knots = np.linspace(knots[0], knots[-1], count)
        count = len(knots)
        near = np.exp(-(((knots[:, None] - knots) / length) ** 2) / 2) + _NUGGET * np.eye(count)
        weights = np.zeros((len(self.dates), count))
        weights[rows.index] = np.transpose([np.interp(depths, knots, one) for one in np.eye(count)])
        unit = "14C " * bool((rows["curve"] != CALENDAR).all()) + DURATION_UNIT[self.dates.age_unit]
        whole = Unknown(f"reservoir_{name}", f"Reservoir offset, {name}", unit)
        unknowns = [
            Unknown(f"{whole.name}_{index + 1}", f"{whole.label}, at {knot:.4g}", unit)
            for index, knot in enumerate(knots)
        ]
        root = np.linalg.cholesky(sd**2 + drift**2 * near)
        return _Block(unknowns if count > 1 else [whole], mean, root, weights)
