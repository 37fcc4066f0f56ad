"""Moves along the ridges that lead-210 makes.

A slice measures the inventory that it holds, but not that below the slices, between them, or in a
gap; and the supported activity trades against all. So these moves change one such thing, and refill
the inventory below each node so as to leave the slices' activities as they are.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from agedepth.evidence.lead210 import DECAY, Lead210
from agedepth.inference.links import ADD, REFILL, SCALE, TRAIL
from agedepth.inference.moves import pinned_nodes
from agedepth.models.common.mesh import Mesh
from agedepth.models.joint.likelihood import Joint
from agedepth.models.joint.plan import Knot, Move, spans
from agedepth.units import YEARS_PER_UNIT, Floats, Ints

_CUTS = (1.0, 0.9, 0.75, 0.55, 0.3)  # shares of the nodes that hold the inventory
_CLEAR = 8.0  # errors by which a slice must exceed the supported activity to hold its own rate
_SLOWINGS = (-0.6, -1.0, -1.3, -3.0)  # of the deep rates, as powers of the inventory's growth
_LEAPT_SLOWINGS = (-0.9, -1.0, -1.1, -1.2)  # at -1 the first faint slice keeps its activity
_LEAP = 3.0  # the sd of a leap in the log of that inventory
_LEAPS = 12
_TAILS = 12
_OPENING, _OPENING_IN_SLICE = 0.07, 0.005


@dataclass(frozen=True, eq=False)
class LeadPlanner:
    """Plans the moves. `smooth` adds those for the default model's rates, steps and gaps."""

    joint: Joint
    lead: Lead210
    mesh: Mesh
    smooth: bool

    def moves(self) -> Iterator[Move]:
        """All of them."""
        yield from self._ridges()
        if not self.smooth:
            return
        yield from (*self._windows(), *self._bumps(), *self._gaps())
        if not self._anchored:
            yield from self._leaps()
        if not (self._dated >= self._span[1]).any():
            yield from self._tails()

    def _ridges(self) -> Iterator[Move]:
        """Change the supply or the supported activity: alone, or refilling down to some cut."""
        lead, top, (_, last) = self.lead, self._top, self._span
        base, error = min(last + 1, self._end), float(np.median(lead.column("error")))
        yield Move(self._along(DECAY * lead.rough_inventory[0] / 10), [], 0, base)
        if not lead.varying:
            yield Move(self._along(0.0, error), [], 0, base)
        shares = _CUTS[::3] if self.smooth and self._anchored else _CUTS
        cuts = {last, *(round(top + share * (self._deepest - top)) for share in shares)}
        for cut in sorted(cut for cut in cuts if top < cut <= last):
            yield self._deepening(cut)
            if not lead.varying:
                yield (move := self._supporting(cut, error))
                if self.smooth and self._held(cut) >= 0:
                    yield move._replace(held=self._held(cut))

    def _leaps(self) -> Iterator[Move]:
        """Pass between reading the faint, deep slices as old, and as diluted by fast settling."""
        cut = self._clear
        if self.lead.varying or not self._top < cut < self._span[1]:
            yield from [self._deepening(self._deepest)._replace(leap=_LEAP)] * _LEAPS
            return
        for powers, leap, times in ((_SLOWINGS, 0.0, 2), (_LEAPT_SLOWINGS, _LEAP, 3)):
            for power in powers * times:
                move = self._supporting(cut, 1.0, (SCALE, power))
                yield move._replace(gauge=cut, levelled=cut + 1 - self._top, leap=leap)

    def _tails(self) -> Iterator[Move]:
        """Scale the time below a node, where the slices are too faint to hold it."""
        last = self._span[1]
        first = self._top + round(0.8 * (self._clear - self._top))
        for node in np.unique(np.linspace(first, last - 1, _TAILS).round().astype(int)).tolist():
            yield self._below([(node, ADD, 0.0), *self._following(node, SCALE, 1.0)])

    def _windows(self) -> Iterator[Move]:
        """Scale the inventory between two nodes, and the supply with it."""
        top, cut = self._top, self._deepest
        rough = np.interp(self._depths, self.lead.positions, self.lead.rough_inventory)
        windows = {(top, top + 2**power) for power in range((cut - top).bit_length())}
        windows.update(pairwise(np.linspace(top, cut, 4).round().astype(int).tolist()))
        for first, last in sorted(windows):
            if rough[first] > rough[last]:
                amounts = np.clip((rough - rough[last]) / (rough[first] - rough[last]), 0, 1)
                move = self._refilling(cut, amounts, surface_too=first == top)
                yield move._replace(gauge=first, gauge_end=last, held=self._held(cut))

    def _bumps(self) -> Iterator[Move]:
        """Rounded shifts: a rate that the slices show to be smooth resists a tent's corners."""
        level, top = self.mesh.level, self._top
        length, height = level[self._span[1]] - level[top], self._mean_life / 3
        for parts in (1, 2, 4, 8):
            half = length / parts
            for middle in level[top] + half * np.arange(1, parts + 1):
                nodes = np.flatnonzero(abs(level - middle) < half * 0.999).tolist()
                if len(nodes) > 2:
                    shifts = height * np.cos(np.pi / 2 * (level[nodes] - middle) / half) ** 2
                    knots = [(node, ADD, shift) for node, shift in zip(nodes, shifts, strict=True)]
                    yield Move(self._along(0.0), knots, nodes[0] - 1, min(nodes[-1] + 1, self._end))

    def _gaps(self) -> Iterator[Move]:
        """Open or close a gap, with what it holds added to the supply, or taken from below."""
        lead, top, nodes = self.lead, self._top, np.arange(self._end + 1)
        middles = (self._depths[1:] + self._depths[:-1])[:, None] / 2
        measured = ((lead.column("top") < middles) & (middles < lead.column("base"))).any(axis=1)
        for cell in np.intersect1d(self.mesh.deposits, nodes[top : self._span[1]]).tolist():
            # A slice seldom holds a gap, but a chain that began with one must be able to close it.
            opening = _OPENING_IN_SLICE if measured[cell] else _OPENING
            move = self._refilling(
                cell + 1, (nodes <= cell).astype(float), (SCALE, 0.0), cell == top
            )
            yield move._replace(gauge=cell, opened=cell, opening=opening)
            if not measured[cell]:
                knots = [(cell, ADD, 0.0), (cell + 1, ADD, self._mean_life)]
                knots += self._following(cell + 1, SCALE, 1.0)
                yield self._below(knots)._replace(opened=cell, opening=opening)

    def _below(self, knots: list[Knot]) -> Move:
        """Bend the curve below a node, and leave the supply and all above as they are."""
        return Move(self._along(0.0), knots, knots[0][0], knots[-1][0], ridge=True)

    def _deepening(self, cut: int) -> Move:
        """Scale the inventory below a cut."""
        return self._refilling(cut, np.ones(self._end + 1))._replace(gauge=cut)

    def _supporting(self, cut: int, rise: float, tail: tuple[int, float] | None = None) -> Move:
        """Raise the supported activity, at the cost of the inventory above a cut."""
        mass = self.lead.below(np.ones(self.lead.dated), self._depths)
        lost = -DECAY * rise * (mass - mass[cut])
        return self._refilling(cut, lost, tail)._replace(
            direction=self._along(lost[self._top], rise)
        )

    def _refilling(
        self,
        cut: int,
        amounts: Floats,
        tail: tuple[int, float] | None = None,
        surface_too: bool = False,
    ) -> Move:
        """Refill down to `cut`. Cells below keep their rates, or their ratio to that above."""
        top = self._top
        usual = (TRAIL, cut - 1.0) if self.smooth else (SCALE, 0.0)
        knots = [
            (top, REFILL, amounts[top]) if surface_too else (top, ADD, 0.0),
            *((node, REFILL, amounts[node]) for node in range(top + 1, cut + 1)),
            *self._following(cut, *(tail or usual)),
        ]
        base = max(knots[-1][0], min(self._span[1] + 1, self._end))
        return Move(self._along(amounts[top]), knots, 0, base, ridge=self.smooth)

    def _following(self, cut: int, action: int, pattern: float) -> list[Knot]:
        """The rest of the slices follow a cut, and the curve below them up to the next date."""
        last = self._span[1]
        held = self._dated[self._dated > last][:1].tolist()
        following = last if held else self._end
        return [(following, action, pattern)] * (following > cut) + [(n, ADD, 0.0) for n in held]

    def _held(self, cut: int) -> int:
        """The knot of the deepest date among the refilled ones, or -1."""
        knots = self._dated[(self._dated > self._top) & (self._dated <= cut)] - self._top
        return int(knots.max(initial=-1))

    def _along(self, supply: float, supported: float = 0.0) -> Floats:
        direction = np.zeros(len(self.joint.unknowns))
        direction[-1] = supply
        if supported:
            direction[-2] = supported
        return direction

    @cached_property
    def _span(self) -> tuple[int, int]:
        return spans(self.mesh, self.lead.positions[[0, -1], None])[0]

    @cached_property
    def _top(self) -> int:
        """The first node at or below the surface."""
        return self._span[0] + int(self._depths[self._span[0]] < self.lead.positions[0])

    @property
    def _anchored(self) -> bool:
        """Whether a date lies among the clear slices, and so measures the inventory below."""
        return self._held(self._clear) >= 0

    @property
    def _mean_life(self) -> float:
        return 1 / (DECAY * YEARS_PER_UNIT[self.joint.problem.dates.age_unit])

    @property
    def _end(self) -> int:
        return len(self.mesh.level) - 1

    @cached_property
    def _deepest(self) -> int:
        """The node above which nearly all of the inventory seems to lie."""
        rough = self.lead.rough_inventory
        return self._node_at(self.lead.positions[np.count_nonzero(rough > rough[0] / 100) - 1])

    @cached_property
    def _clear(self) -> int:
        """The node below the last slice that is clearly above the supported activity."""
        lead = self.lead
        excess = (lead.column("activity") - lead.rough_supported) / lead.column("error")
        return self._node_at(lead.column("base")[excess >= min(_CLEAR, excess.max())][-1])

    def _node_at(self, depth: float) -> int:
        return min(max(int(np.searchsorted(self._depths, depth)), self._top + 1), self._span[1])

    @cached_property
    def _depths(self) -> Floats:
        return self.joint.problem.section.with_slumps(self.mesh.level)

    @cached_property
    def _dated(self) -> Ints:
        return pinned_nodes(self.mesh.locate(self.joint.problem.date_depths), self.mesh.ends[:0])
