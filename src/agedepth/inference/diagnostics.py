"""Rank-normalised R-hat and effective sample sizes, after Vehtari et al. (2021).

These give ArviZ's numbers, as the tests check. They are computed here because every fit needs
them at every depth, where ArviZ would take many times longer than the sampling.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agedepth.inference.compiling import helper, kernel
from agedepth.units import Floats

_BLOCK = 32
_TAIL_PROBABILITY = 0.05


class Diagnostics(NamedTuple):
    """One value for each quantity."""

    r_hat: Floats
    ess_bulk: Floats
    ess_tail: Floats


def diagnose(draws: Floats) -> Diagnostics:
    """The diagnostics of draws laid out as (chain, draw, quantity)."""
    chains, length, count = draws.shape
    if length % 2:
        draws = np.delete(draws, length // 2, axis=1)
    pooled = draws.reshape(chains * draws.shape[1], count)
    scores = _normal_scores(len(pooled))
    result = np.empty((count, 3))
    for start in range(0, count, _BLOCK):
        block = np.ascontiguousarray(pooled[:, start : start + _BLOCK].T)
        _diagnose_rows(block, block.argsort(axis=1), scores, 2 * chains, result[start:])
    return Diagnostics(*result.T)


@lru_cache(maxsize=8)
def _normal_scores(size: int) -> Floats:
    """The score of each rank, in steps of a half since ties share their mean rank."""
    from scipy.special import ndtri

    ranks = np.arange(2 * size - 1) / 2 + 1
    return ndtri((ranks - 3 / 8) / (size + 1 / 4))


@kernel
def _diagnose_rows(
    rows: Floats, orders: NDArray[np.intp], scores: Floats, pieces: int, result: Floats
) -> None:
    size = rows.shape[1]
    ascending, distance, series = np.empty(size), np.empty(size), np.empty(size)
    by_distance = np.empty(size, np.intp)
    for row in range(len(rows)):
        values, order = rows[row], orders[row]
        for rank in range(size):
            ascending[rank] = values[np.uint64(order[rank])]
        _score(ascending, order, scores, series)
        within, pooled = _centre_pieces(series, pieces)
        r_hat = np.sqrt(pooled / within) if pooled > 0 else 1.0
        result[row, 1] = _effective_size(series, pieces, within, pooled)

        _fold(ascending, order, distance, by_distance)
        _score(distance, by_distance, scores, series)
        within, pooled = _centre_pieces(series, pieces)
        result[row, 0] = max(r_hat, np.sqrt(pooled / within) if pooled > 0 else 1.0)

        result[row, 2] = np.inf
        for probability in (_TAIL_PROBABILITY, 1 - _TAIL_PROBABILITY):
            limit = ascending[int(probability * (size - 1))]
            for draw in range(size):
                series[draw] = values[draw] <= limit
            within, pooled = _centre_pieces(series, pieces)
            tail = _effective_size(series, pieces, within, pooled)
            result[row, 2] = min(result[row, 2], tail)


@helper
def _score(ascending: Floats, order: NDArray[np.intp], scores: Floats, series: Floats) -> None:
    """Write each draw's normal score into `series`."""
    ties = 0
    for rank in range(len(ascending)):
        series[np.uint64(order[rank])] = scores[np.uint64(2 * rank)]
    for rank in range(len(ascending) - 1):
        ties += ascending[rank] == ascending[np.uint64(rank + 1)]
    first = 0
    while ties:
        last = first
        while last + 1 < len(ascending) and ascending[last + 1] == ascending[first]:
            last += 1
        for rank in range(first, last + 1):
            series[order[rank]] = scores[first + last]
        first, ties = last + 1, ties - (last - first)


@helper
def _fold(
    ascending: Floats, order: NDArray[np.intp], distance: Floats, by_distance: NDArray[np.intp]
) -> None:
    """Order the draws by distance from the median. Merging the two halves saves a second sort."""
    size = len(ascending)
    low, high = 0, size - 1
    median = (ascending[size // 2 - 1] + ascending[size // 2]) / 2
    for rank in range(size - 1, -1, -1):
        below, above = abs(ascending[low] - median), abs(ascending[high] - median)
        take_low = below > above
        distance[rank] = max(below, above)
        by_distance[rank] = order[low if take_low else high]
        low += take_low
        high -= 1 - take_low


@helper
def _centre_pieces(series: Floats, pieces: int) -> tuple[float, float]:
    """Centre each half-chain in place. Return the variance within them, and the pooled one."""
    length = len(series) // pieces
    sum_of_means = squared_means = squares = 0.0
    for piece in range(pieces):
        part = series[piece * length : (piece + 1) * length]
        total = 0.0
        for draw in range(length):
            total += part[draw]
        mean = total / length
        for draw in range(length):
            part[draw] -= mean
            squares += part[draw] ** 2
        sum_of_means += mean
        squared_means += mean**2
    between = (squared_means - sum_of_means**2 / pieces) / (pieces - 1)
    return squares / (pieces * (length - 1)), squares / len(series) + between


@helper
def _correlation(series: Floats, pieces: int, lag: int, within: float, pooled: float) -> float:
    length = len(series) // pieces
    total = 0.0
    for piece in range(pieces):
        early = series[piece * length : (piece + 1) * length - lag]
        late = series[piece * length + lag : (piece + 1) * length]
        for draw in range(len(early)):
            total += early[draw] * late[draw]
    return 1 - (within - total / len(series)) / pooled


@helper
def _effective_size(series: Floats, pieces: int, within: float, pooled: float) -> float:
    """By Geyer's initial monotone sequence, which seldom needs more than a few lags."""
    size = len(series)
    if pooled < 1e-12:
        return float(size)
    total, least, lag = 0.0, np.inf, 0
    while True:
        even = _correlation(series, pieces, lag, within, pooled) if lag else 1.0
        pair = even + _correlation(series, pieces, lag + 1, within, pooled)
        if pair <= 0 or lag + 4 >= size // pieces:
            break
        least = min(least, pair)
        total += least
        lag += 2
    correlation_time = -1 + 2 * total + (even if even > 0 or pair >= 0 else 0.0)
    return size / max(correlation_time, 1 / np.log10(size))
