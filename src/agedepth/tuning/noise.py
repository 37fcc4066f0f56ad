"""A record in blocks, and the noise that it would be without cycles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from agedepth.tuning.autoregression import LEAST_ORDER, lagged, regress
from agedepth.tuning.phasors import DEGREES, Cut
from agedepth.tuning.series import Series
from agedepth.units import Floats

_LOCAL_ORDER = 3
_NEIGHBOURS = 3  # blocks on each side
_BORROWED_POINTS = 8  # the weight of the whole record in a local fit
_REWEIGHTINGS = 8
_LONGER, _POINTS_A_TERM = 2, 4
_SWITCH = 0.02  # a block, but no more than once in a record


@dataclass(frozen=True, eq=False)
class Blocks:
    """A record in blocks.

    Attributes:
        series: The record.
        cut: The blocks.
        history: Each point and those before it. Zero unless all are known.
        usable: Where they are.
    """

    series: Series
    cut: Cut
    history: Floats
    usable: NDArray[np.bool_]

    @classmethod
    def of(cls, series: Series, edges: Floats, broken: NDArray[np.bool_], lags: int = 0) -> Blocks:
        """Between these edges. `broken` marks the blocks below a hiatus."""
        bounds = series.positions.searchsorted(edges)
        offset = series.positions[0] + series.step * bounds[:-1] - edges[:-1]
        cut = Cut(bounds[:-1], bounds[1:], offset, np.diff(edges), broken, series.step)
        rows = lagged(series.values, lags or series.order).copy()
        for first in cut.first[broken]:
            rows[first : first + LEAST_ORDER] = np.nan
        usable = np.isfinite(rows.sum(axis=1))
        return cls(series, cut, np.where(usable[:, None], rows, 0.0), usable)

    @cached_property
    def counts(self) -> Floats:
        """The usable points of each block."""
        return self._by_block(self.usable.astype(float))

    def whitened(self, taps: Floats) -> Floats:
        """The record through a filter, with NaN where that lacks a point."""
        return np.where(self.usable, self.history[:, : len(taps)] @ taps, np.nan)

    def best_noise(self, order: int) -> tuple[Floats, float]:
        """The filter of the likeliest autoregression, and the sd of what it leaves."""
        moments, weights = self._moments[:, : order + 1, : order + 1], np.ones(len(self.counts))
        for _ in range(_REWEIGHTINGS):
            taps, sd = regress(np.tensordot(weights, moments, 1), self.counts @ weights)
            weights = (DEGREES + self.counts) / (DEGREES + taps @ moments @ taps / sd**2)
        return taps, float(sd)

    def noise_score(self, taps: Floats, sd: Floats | float) -> Floats:
        """Each block's log-likelihood as noise alone, for one filter or one a block."""
        size = taps.shape[-1]
        squares = (taps[..., None, :] @ self._moments[:, :size, :size] @ taps[..., None]).ravel()
        misfit = (DEGREES + self.counts) / 2 * np.log1p(np.maximum(squares, 0) / sd**2 / DEGREES)
        return -misfit - self.counts * np.log(sd)

    @cached_property
    def _noise_scores(self) -> list[Floats]:
        """As noise like the whole record's, and like that of the neighbouring blocks."""
        size = min(self.series.order, _LOCAL_ORDER) + 1
        moments, total = self._moments[:, :size, :size], max(self.counts.sum(), 1)
        local = regress(
            _around(moments) + _BORROWED_POINTS * moments.sum(axis=0) / total,
            _around(self.counts) + _BORROWED_POINTS,
        )
        return [self.noise_score(*fit) for fit in (self.best_noise(self.series.order), local)]

    @cached_property
    def without_cycles(self) -> Floats:
        """Each block's log-likelihood as noise, whose kind may change now and then."""
        return _switching(self._noise_scores)

    def longer_memory(self, edges: Floats) -> Floats:
        """What each block gains by a far longer filter, as in a smoothed record."""
        order = self.series.order
        longer = Blocks.of(self.series, edges, self.cut.broken, _LONGER * order)
        if longer.counts.sum() < _LONGER * order * _POINTS_A_TERM:
            return np.zeros(len(self.counts))
        short, long = (longer.noise_score(*longer.best_noise(n)) for n in (order, _LONGER * order))
        return long - short - (_LONGER - 1) * order * longer.counts / longer.counts.sum()

    def or_as(self, taps: Floats, sd: float) -> Floats:
        """The same with one more kind of noise."""
        return _switching([*self._noise_scores, self.noise_score(taps, sd)])

    @cached_property
    def _moments(self) -> Floats:
        return np.stack([self._by_block(self.history * lag[:, None]) for lag in self.history.T], 1)

    def _by_block(self, values: Floats) -> Floats:
        sums = np.concatenate([np.zeros_like(values[:1]), values.cumsum(axis=0)])
        return sums[self.cut.stop] - sums[self.cut.first]


def _switching(scores: list[Floats]) -> Floats:
    """Each block's log-likelihood given those above, under models that seldom give way."""
    best, chance = np.max(scores, axis=0), np.full(len(scores), 1 / len(scores))
    switch, totals = min(_SWITCH, 1 / len(best)), []
    for likelihoods in np.exp(scores - best).T:
        totals.append(chance @ likelihoods)
        chance = (1 - switch) * chance * likelihoods / totals[-1] + switch / len(scores)
    return best + np.log(totals)


def _around(values: Floats) -> Floats:
    """For each block, the sum over its neighbours."""
    padded = np.pad(values, [(_NEIGHBOURS, _NEIGHBOURS)] + [(0, 0)] * (values.ndim - 1))
    return sliding_window_view(padded, 2 * _NEIGHBOURS + 1, axis=0).sum(axis=-1) - values
