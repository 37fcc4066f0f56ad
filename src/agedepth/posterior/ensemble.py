"""Whole age-depth curves on one grid, and the ages that they give at any depth."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import product
from typing import NamedTuple

import numpy as np

from agedepth.units import Floats, Ints

_BLOCK = 50_000  # values interpolated at once, few enough to stay in the processor's cache


class _Places(NamedTuple):
    """Depths, with the grid's cell that holds each, its two ends, and the way through it."""

    depths: Floats
    cell: Ints
    following: Ints
    top: Floats
    base: Floats
    fraction: Floats


@dataclass(frozen=True, eq=False)
class Ensemble:
    """Curves on the downward axis, straight between grid depths except for their jumps.

    Attributes:
        depth: The grid, ascending.
        age: (chain, draw, depth). At the very depth of a jump, the younger side.
        jump_depth: (chain, draw, jump), within the grid.
        jump_duration: (chain, draw, jump).
    """

    depth: Floats
    age: Floats
    jump_depth: Floats
    jump_duration: Floats

    @property
    def typical_jump_depth(self) -> Floats:
        """The median depth of each jump."""
        return np.array([np.median(at) for at, _ in self._jumps()])

    def ages(self, depths: Floats, older_side: bool = False) -> Floats:
        """Ages as (chain, draw, depth), at depths that are shared or are laid out the same way.

        Depths outside the grid get the age at its end.
        """
        result = np.empty((*self.age.shape[:2], depths.shape[-1]))
        step = max(1, _BLOCK // max(depths.shape[-1], 1))
        shared = self._locate(depths) if depths.ndim == 1 else None
        own = np.broadcast_to(depths, result.shape)
        for chain, start in product(range(len(result)), range(0, result.shape[1], step)):
            some = chain, slice(start, start + step)
            result[some] = self._interpolate(some, shared or self._locate(own[some]), older_side)
        return result

    def _locate(self, depths: Floats) -> _Places:
        inside = np.clip(depths, self.depth[0], self.depth[-1])
        cell = np.searchsorted(self.depth, inside, "right") - 1
        following = np.minimum(cell + 1, len(self.depth) - 1)
        top, base = self.depth[cell], self.depth[following]
        fraction = (inside - top) / np.where(base > top, base - top, 1.0)
        return _Places(depths, cell, following, top, base, fraction)

    def _interpolate(self, some: tuple[int, slice], places: _Places, older_side: bool) -> Floats:
        depths, cell, following, top, base, fraction = places
        curves = self.age[some]
        young, result = (
            curves.take(index, axis=1) if index.ndim == 1 else np.take_along_axis(curves, index, 1)
            for index in (cell, following)
        )
        result -= young
        result *= fraction
        result += young
        for at, duration in zip(self.jump_depth[some].T, self.jump_duration[some].T, strict=True):
            # Only the few depths in a jump's own cell need more than the grid's ages.
            near = np.atleast_2d((top <= at.max()) & (base >= at.min())).any(axis=0)
            first, last, level = top[..., near], base[..., near], at[:, None]
            passed = (depths[..., near] >= level) if older_side else (depths[..., near] > level)
            within = (first <= level) & ((level < last) | (last == first) & (level == first))
            result[:, near] += within * (passed - fraction[..., near]) * duration[:, None]
        return result

    def thinned(self, count: int) -> Ensemble:
        """About this many of the curves, taken evenly from every chain."""
        some = np.s_[:, :: max(1, self.age[..., 0].size // count)]
        return Ensemble(self.depth, self.age[some], self.jump_depth[some], self.jump_duration[some])

    def evenly_ranked(self, depths: Floats, count: int = 200) -> Floats:
        """Ages at even quantiles, as (depth, count): a cheap stand-in for all draws in a mean."""
        ages = self.ages(depths).reshape(-1, len(depths)).T.copy()
        ages.sort(axis=1)
        return ages[:, ((np.arange(count) + 0.5) * ages.shape[1] / count).astype(int)]

    def time_in_jumps(self, top: Floats, base: Floats) -> Floats | float:
        """The total duration of the jumps between two depths."""
        return sum((((top <= at) & (at < base)) * duration for at, duration in self._jumps()), 0.0)

    def depths(self, ages: Floats) -> Floats:
        """The inverse of `ages`. An age in a jump gets its depth, and one off the grid NaN."""
        result = np.empty((*self.age.shape[:2], len(ages)))
        for draw, nodes, levels in self.corners():
            result[draw] = np.interp(ages, nodes, levels, left=np.nan, right=np.nan)
        return result

    def corners(self) -> Iterator[tuple[tuple[int, ...], Floats, Floats]]:
        """Each curve's index, and the ages and depths between which it is straight."""
        young = self.ages(self.jump_depth)
        older = young + self.jump_duration
        for draw in np.ndindex(*self.age.shape[:2]):
            nodes, levels = self.age[draw], self.depth
            if older.size:
                # Both increase along a curve, so each can be sorted on its own.
                nodes = np.sort(np.concatenate([nodes, young[draw], older[draw]]))
                levels = np.sort(np.concatenate([levels, np.tile(self.jump_depth[draw], 2)]))
            yield draw, nodes, levels

    def _jumps(self) -> list[tuple[Floats, Floats]]:
        return [
            (self.jump_depth[..., [jump]], self.jump_duration[..., [jump]])
            for jump in range(self.jump_depth.shape[-1])
        ]
