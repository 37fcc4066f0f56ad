"""Moves along the ridges that joint evidence makes.

Given the curve, a shared unknown is almost fixed, and the reverse. So each move changes unknowns
and bends the curve at once, in the way that leaves the evidence about as well fitted.
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from agedepth.inference.links import ADD
from agedepth.inference.moves import Places, pinned_nodes
from agedepth.models.common import survey
from agedepth.models.common.mesh import Mesh
from agedepth.models.joint.likelihood import Joint
from agedepth.models.joint.plan import Move, spans
from agedepth.units import Floats, Ints

if TYPE_CHECKING:
    from scipy.sparse import csr_array

_STRIDE = 4.0  # the longest leap, in sds
_GIVE = 0.4  # the share of its duration by which a stretch of the curve readily changes
_MOST_SPLITS = 12


@dataclass(frozen=True, eq=False)
class Planner:
    """Plans the linked moves. `loads` is the effect of each standard unknown on each date."""

    joint: Joint
    mesh: Mesh
    loads: Floats

    def moves(self) -> list[Move]:
        """Those of the offsets, the uncertain depths and the counts."""
        return [*self._offsets(), *self._slides(), *self._blocks()]

    @cached_property
    def linked_nodes(self) -> Ints:
        """Those at the ends of slices and intervals, and wherever an uncertain depth may lie."""
        within = [node for first, last in self._windows for node in range(first, last + 1)]
        return np.union1d(self._pinned, np.array(within, dtype=np.int64))

    @cached_property
    def _pinned(self) -> Ints:
        joint = self.joint
        depths = np.hstack([joint.problem.date_reach, joint.slices, joint.intervals]).ravel()
        return pinned_nodes(self.mesh.locate(depths), self.mesh.ends)

    @cached_property
    def _windows(self) -> list[tuple[int, int]]:
        return spans(self.mesh, self.joint.problem.date_reach[:, self.joint.wanderers])

    @property
    def _slope(self) -> float:
        """A rough time per depth, even if all the dates lie at one depth."""
        guide = self.joint.problem.guide
        return float((np.ptp(guide.centre) + np.median(guide.doubt)) / np.ptp(self.mesh.level))

    @property
    def _last(self) -> int:
        return len(self.mesh.level) - 1

    def _along(self, first: int, values: Sequence[float] | Floats) -> Floats:
        direction = np.zeros(len(self.joint.unknowns))
        direction[first:][: len(values)] = values
        return direction

    def _plateau(self, first: int, last: int, height: float, direction: Floats) -> Move:
        """Shift a run of nodes, and stretch the curve to the next pinned one on each side."""
        above, below = (
            self._pinned[self._pinned < first][-1:],
            self._pinned[self._pinned > last][:1],
        )
        knots = [
            *((node, ADD, 0.0) for node in above),
            *((node, ADD, height) for node in sorted({first, last})),
            *((node, ADD, 0.0) for node in below),
        ]
        return Move(direction, knots, knots[0][0], knots[-1][0])

    def _offsets(self) -> Iterator[Move]:
        """In a normal approximation, the offsets' independent directions and the ages' response."""
        if not self.loads.size:
            return
        from scipy.sparse.linalg import splu

        design, wanted = self._linear_model()
        response = splu((design.T @ design).tocsc()).solve(design.T @ wanted)
        left = design @ response - wanted
        precisions, directions = np.linalg.eigh(np.eye(left.shape[1]) + left.T @ left)
        for direction in (_STRIDE * directions / np.sqrt(precisions)).T:
            shifts = zip(self._pinned, response @ direction, strict=True)
            knots = [(node, ADD, shift) for node, shift in shifts]
            yield from [Move(self._along(0, direction), knots, 0, self._last)] * 2
        for unknown, precision in enumerate(1 + (wanted**2).sum(axis=0)):
            yield Move(self._along(unknown, [_STRIDE / np.sqrt(precision)]), [], 0, self._last)

    def _linear_model(self) -> tuple[csr_array, Floats]:
        """Weighted equations for the shifts of the pinned nodes, given each unknown's change."""
        from scipy.sparse import diags_array, vstack

        joint, problem, nodes = self.joint, self.joint.problem, self._pinned
        own = joint.given(np.zeros((len(problem.dates), 1)))
        level = self.mesh.level[nodes]
        guide = problem.section.without_slumps(problem.guide.depths)
        usual = self._slope * np.diff(level)
        time = np.maximum(np.diff(np.interp(level, guide, survey.rough_curve(problem))), usual / 4)
        time[usual == 0] = time.sum()  # A hiatus gives freely.
        on_nodes = self._picks(Places(nodes, np.zeros(len(nodes))))
        dated, slices, tops, bases = (
            self._picks(self.mesh.locate(depths))
            for depths in (problem.date_depths, joint.slices[1], *joint.intervals)
        )
        weight = np.where(own.limits, 0, 1 / own.rough_ages[1])
        lead_ages = np.interp(joint.slices[1], problem.guide.depths, problem.guide.centre)
        equations = [
            (dated, weight),
            (on_nodes[1:] - on_nodes[:-1], 1 / (_GIVE * time)),
            (slices, 50 / (abs(lead_ages - problem.youngest) + time.min())),
            (bases - tops, 1 / problem.counts.error if problem.counts else np.empty(0)),
        ]
        design = vstack([diags_array(w) @ rows for rows, w in equations if w.size], format="csr")
        wanted = np.zeros((design.shape[0], self.loads.shape[1]))
        wanted[: len(weight)] = -weight[:, None] * self.loads
        return design, wanted

    def _picks(self, places: Places) -> csr_array:
        """(place, pinned node): gives the shift at each place."""
        from scipy.sparse import csr_array

        nodes, rows = self._pinned, np.arange(len(places.cell))
        index = np.interp(places.cell + places.fraction, nodes, np.arange(len(nodes)))
        first = np.minimum(index.astype(int), len(nodes) - 2)
        shares = np.append(1 + first - index, index - first)
        where = np.tile(rows, 2), np.append(first, first + 1)
        return csr_array((shares, where), shape=(len(rows), len(nodes)))

    def _slides(self) -> Iterator[Move]:
        """Move an uncertain depth along the curve, or with the curve around it."""
        for index, (first, last) in enumerate(self._windows):
            unknown = self.loads.shape[1] + index
            move = self._plateau(first, last, 1.0, self._along(unknown, [_STRIDE]))
            yield from [move._replace(carried=unknown), move._replace(knots=[])]

    def _blocks(self) -> Iterator[Move]:
        """Shift each run of counted intervals whole, and its parts above and below each joint."""
        runs: list[list[int]] = []
        for first, last in spans(self.mesh, self.joint.intervals):
            if runs and first <= max(runs[-1]):
                runs[-1] += [first, last]
            else:
                runs.append([first, last])
        still, height = self._along(0, []), float(np.ptp(self.joint.problem.guide.centre)) / 10
        for run in map(np.unique, runs):
            inner = run[1 : -1 : 1 + len(run) // _MOST_SPLITS]
            parts = [(run[0], run[-1])] * 2 + [(run[0], node) for node in inner]
            for first, last in parts + [(node, run[-1]) for node in inner]:
                yield (move := self._plateau(first, last, height, still))
                # A date within an interval holds the curve there, but not at the interval's ends.
                nodes = self._pinned[(self._pinned >= move.top) & (self._pinned <= move.base)]
                moved = np.isin(nodes, run[(run >= first) & (run <= last)])
                if not moved[1:-1].all():
                    knots = [
                        (node, ADD, height * on) for node, on in zip(nodes, moved, strict=True)
                    ]
                    yield move._replace(knots=knots)
