"""A record made fit for a normal likelihood, and the noise that it would be without cycles."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray
from scipy.special import ndtri

from agedepth.spectra import Record, Targets
from agedepth.spectra.record import detrended
from agedepth.spectra.resampling import slow_trend
from agedepth.tuning.phasors import DEGREES, Cut
from agedepth.units import Floats

_ORDERS = 2, 12
_POINTS_A_TERM = 20
_LOCAL_ORDER = 3
_NEIGHBOURS = 3  # blocks on each side
_BORROWED_POINTS = 8  # the weight of the whole record in a local fit
_RIDGE = 1e-6


@dataclass(frozen=True, eq=False)
class Series:
    """An even record as normal scores, with the cycles to look for.

    Attributes:
        values: NaN in gaps.
        positions: Ascending.
        targets: The cycles.
    """

    values: Floats
    positions: Floats
    targets: Targets

    @classmethod
    def of(cls, record: Record, targets: Targets, fastest: float) -> "Series":
        """Without a trend, and by rank, so that skew, spikes and a bent response do no harm."""
        values = np.where(record.gaps, np.nan, detrended(record.values))
        lowest = min(targets.frequency.min() / fastest * record.step, 0.02)
        known = (values - slow_trend(values, lowest))[~record.gaps]
        ascending = np.sort(known)
        ranks = ascending.searchsorted(known) + ascending.searchsorted(known, "right")
        values[~record.gaps] = ndtri(ranks / (2 * known.size))
        return cls(values, record.positions, targets)

    @property
    def step(self) -> float:
        """The spacing."""
        return float(self.positions[1] - self.positions[0])

    def mirrored(self) -> "Series":
        """The same from the base up."""
        return Series(self.values[::-1], -self.positions[::-1], self.targets)

    @cached_property
    def order(self) -> int:
        """That of the best autoregression, by Schwarz's criterion."""
        most = int(np.clip(np.isfinite(self.values).sum() // _POINTS_A_TERM, *_ORDERS))
        while True:
            rows = _lagged(self.values, most)
            rows = rows[np.isfinite(rows).all(axis=1)]
            if most == _ORDERS[0] or 3 * len(rows) > 2 * np.isfinite(self.values).sum():
                break
            most -= 1  # Many gaps leave few points with a long history.
        moments, count = rows.T @ rows, max(len(rows), 1)
        costs = {
            order: count * np.log(_regress(moments[: order + 1, : order + 1], count)[1] ** 2)
            + order * np.log(count)
            for order in range(_ORDERS[0], most + 1)
        }
        return min(costs, key=costs.__getitem__)

    def cut(self, edges: Floats, broken: NDArray[np.bool_]) -> "Blocks":
        """The record in blocks between these edges. `broken` marks those below a hiatus."""
        bounds = self.positions.searchsorted(edges)
        offset = self.positions[0] + self.step * bounds[:-1] - edges[:-1]
        cut = Cut(bounds[:-1], bounds[1:], offset, np.diff(edges), broken, self.step)
        rows = _lagged(self.values, self.order).copy()
        rows[: bounds[0]] = rows[bounds[-1] :] = np.nan
        for first in cut.first[broken]:
            rows[first : first + _ORDERS[0]] = np.nan
        usable = np.isfinite(rows).all(axis=1)
        return Blocks(self, cut, np.where(usable[:, None], rows, 0.0), usable)


@dataclass(frozen=True, eq=False)
class Blocks:
    """A record in blocks.

    Attributes:
        series: The record.
        cut: The blocks.
        lagged: Each point and those before it. Zero unless all are known.
        usable: Where they are.
    """

    series: Series
    cut: Cut
    lagged: Floats
    usable: NDArray[np.bool_]

    @cached_property
    def counts(self) -> Floats:
        """The usable points of each block."""
        return self._by_block(self.usable.astype(float))

    def whitened(self, taps: Floats) -> Floats:
        """The record through a filter, with NaN where that lacks a point."""
        return np.where(self.usable, self.lagged[:, : len(taps)] @ taps, np.nan)

    def best_noise(self, order: int) -> tuple[Floats, float]:
        """The filter of the best autoregression, and the sd of what it leaves."""
        moments = self._moments.sum(axis=0)[: order + 1, : order + 1]
        taps, sd = _regress(moments, self.counts.sum())
        return taps, float(sd)

    def noise_score(self, taps: Floats, sd: Floats | float) -> Floats:
        """Each block's log-likelihood as noise alone, for one filter or one a block."""
        size = taps.shape[-1]
        squares = (taps[..., None, :] @ self._moments[:, :size, :size] @ taps[..., None]).ravel()
        misfit = (DEGREES + self.counts) / 2 * np.log1p(squares / sd**2 / DEGREES)
        return -misfit - self.counts * np.log(sd)

    @cached_property
    def without_cycles(self) -> Floats:
        """Each block's log-likelihood as noise like the whole record's, or like its neighbours'."""
        size = min(self.series.order, _LOCAL_ORDER) + 1
        moments, total = self._moments[:, :size, :size], max(self.counts.sum(), 1)
        local = _regress(
            _around(moments) + _BORROWED_POINTS * moments.sum(axis=0) / total,
            _around(self.counts) + _BORROWED_POINTS,
        )
        whole = self.noise_score(*self.best_noise(self.series.order))
        return np.logaddexp(whole, self.noise_score(*local)) - np.log(2)

    @cached_property
    def _moments(self) -> Floats:
        return np.stack([self._by_block(self.lagged * lag[:, None]) for lag in self.lagged.T], 1)

    def _by_block(self, values: Floats) -> Floats:
        sums = np.concatenate([np.zeros_like(values[:1]), values.cumsum(axis=0)])
        return sums[self.cut.stop] - sums[self.cut.first]


def _lagged(values: Floats, order: int) -> Floats:
    return sliding_window_view(np.append(np.full(order, np.nan), values), order + 1)[:, ::-1]


def _regress(moments: Floats, count: Floats | float) -> tuple[Floats, Floats]:
    """The filter that leaves least of a point given its history, and the sd that it leaves."""
    count = np.maximum(count, 1)
    ridge = _RIDGE * np.multiply.outer(count, np.eye(moments.shape[-1]))
    precision = np.linalg.inv(moments + ridge)[..., 0]
    return precision / precision[..., :1], (count * precision[..., 0]) ** -0.5


def _around(values: Floats) -> Floats:
    """For each block, the sum over its neighbours."""
    padded = np.pad(values, [(_NEIGHBOURS, _NEIGHBOURS)] + [(0, 0)] * (values.ndim - 1))
    return sliding_window_view(padded, 2 * _NEIGHBOURS + 1, axis=0).sum(axis=-1) - values
