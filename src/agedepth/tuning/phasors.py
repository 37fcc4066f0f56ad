"""Kalman filters for cycles whose amplitudes and phases drift slowly.

The state holds the real parts of one complex amplitude a target, and then the imaginary parts. The
record is cut into blocks, each with one rate, and the state is carried from block to block.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from agedepth.inference.compiling import helper, kernel
from agedepth.units import Floats, Ints

Complexes = NDArray[np.complex128]

DEGREES = 16.0
"""Of the Student distribution that lets each block have a variance of its own."""

_TIMING = 0.008  # the error of a block's duration, since its rate is not quite constant
_RESTART = 0.05
_FAINTEST = 1e-6  # a rate that is out of favour still keeps a history of its own


class Cut(NamedTuple):
    """A record's points, block by block."""

    first: Ints
    stop: Ints
    offset: Floats  # from the top of the block to its first point
    length: Floats
    broken: NDArray[np.bool_]  # whether a hiatus lies above the block
    step: float


class Waves(NamedTuple):
    """The cycles, in units of the noise's innovations."""

    angular_frequency: Floats
    variance: Floats  # of each part of the state
    coherence: Floats  # the time in which an amplitude is forgotten


@helper
def _design(
    cut: Cut, block: int, waves: Waves, slowness: float, gain: Complexes, rows: Floats
) -> None:
    """How each point of a block depends on the state at its top."""
    count = len(gain)
    for wave in range(count):
        angle = waves.angular_frequency[wave] * slowness
        value, turn = (
            gain[wave] * np.exp(1j * angle * cut.offset[block]),
            np.exp(1j * angle * cut.step),
        )
        for point in range(cut.stop[block] - cut.first[block]):
            rows[point, wave], rows[point, count + wave] = value.real, -value.imag
            value *= turn


@helper
def _forget(waves: Waves, means: Floats, covariance: Floats) -> None:
    for row in range(len(covariance)):
        for column in range(len(covariance)):
            covariance[row, column] = 0.0
        covariance[row, row] = waves.variance[row]
        for column in range(means.shape[1]):
            means[row, column] = 0.0


@helper
def _absorb(
    values: Floats, rows: Floats, means: Floats, covariance: Floats, work: Floats, scores: Floats
) -> None:
    """Condition on a block. Each column of `means` is a rival, and gets a log-likelihood."""
    size, rivals = means.shape
    lever, error = work[0], work[1]
    for rival in range(rivals):
        scores[rival] = 0.0
    volume, seen = 1.0, 0
    for point in range(len(values)):
        if np.isnan(values[point]):
            continue
        variance = 1.0
        for row in range(size):
            total = 0.0
            for column in range(size):
                total += covariance[row, column] * rows[point, column]
            lever[row] = total
            variance += total * rows[point, row]
        for rival in range(rivals):
            error[rival] = values[point]
        for row in range(size):
            weight = rows[point, row]
            for rival in range(rivals):
                error[rival] -= weight * means[row, rival]
        for row in range(size):
            weight = lever[row] / variance
            for column in range(size):
                covariance[row, column] -= weight * lever[column]
            for rival in range(rivals):
                means[row, rival] += weight * error[rival]
        for rival in range(rivals):
            scores[rival] += error[rival] ** 2 / variance
        volume *= variance
        seen += 1
    for rival in range(rivals):
        scores[rival] = -(np.log(volume) + (DEGREES + seen) * np.log1p(scores[rival] / DEGREES)) / 2


@helper
def _advance(waves: Waves, time: float, mean: Floats, covariance: Floats, work: Floats) -> None:
    """Carry the state on through a time."""
    size, count = len(mean), len(mean) // 2
    for real in range(count):
        imaginary, speed = real + count, waves.angular_frequency[real]
        kept = np.exp(-time / waves.coherence[real])
        cos, sin = kept * np.cos(speed * time), kept * np.sin(speed * time)
        a, b = mean[real], mean[imaginary]
        mean[real], mean[imaginary] = cos * a - sin * b, sin * a + cos * b
        work[0, real] = -_TIMING * time * speed * mean[imaginary]
        work[0, imaginary] = _TIMING * time * speed * mean[real]
        for other in range(size):
            a, b = covariance[real, other], covariance[imaginary, other]
            covariance[real, other], covariance[imaginary, other] = (
                cos * a - sin * b,
                sin * a + cos * b,
            )
        for other in range(size):
            a, b = covariance[other, real], covariance[other, imaginary]
            covariance[other, real], covariance[other, imaginary] = (
                cos * a - sin * b,
                sin * a + cos * b,
            )
        covariance[real, real] += (1 - kept**2) * waves.variance[real]
        covariance[imaginary, imaginary] += (1 - kept**2) * waves.variance[real]
    for row in range(size):
        for column in range(size):
            covariance[row, column] += work[0, row] * work[0, column]


@kernel
def follow(
    values: Floats, cut: Cut, waves: Waves, slowness: Floats, gain: Complexes
) -> tuple[Floats, Floats, Floats]:
    """Filter along one path, given as the time per length and the noise filter's gain by block.

    Returns:
        Each block's log-likelihood, and the state's mean and covariance at its base.
    """
    blocks, size = len(slowness), len(waves.variance)
    scores, means = np.empty(blocks), np.empty((blocks, size))
    covariances = np.empty((blocks, size, size))
    rows, work = np.empty((_most_points(cut), size)), np.empty((2, size))
    for block in range(blocks):
        mean, covariance = means[block].reshape(size, 1), covariances[block]
        if block == 0 or cut.broken[block]:
            _forget(waves, mean, covariance)
        else:
            _copy(means[block - 1].reshape(size, 1), mean)
            _copy(covariances[block - 1], covariance)
        _design(cut, block, waves, slowness[block], gain[block], rows)
        points = values[cut.first[block] : cut.stop[block]]
        _absorb(points, rows, mean, covariance, work, scores[block:])
        _advance(waves, slowness[block] * cut.length[block], means[block], covariance, work)
    return scores, means, covariances


@kernel
def track(
    values: Floats, cut: Cut, waves: Waves, slowness: Floats, gain: Complexes, change: Floats
) -> tuple[Floats, Floats]:
    """Filter at every rate of a lattice. Histories that arrive at one rate are merged.

    Args:
        values: The whitened record.
        cut: Its blocks.
        waves: The cycles.
        slowness: The lattice, as time per length.
        gain: The noise filter's, as (rate, target).
        change: The prior of each small change of rate, centred on none.

    Returns:
        Log-likelihoods: with the phases unknown, as (block, rate); and with the phases carried
        from a nearby rate in the block above, as (block, rate, rate above).
    """
    blocks, rates, size, band = len(cut.first), len(slowness), len(waves.variance), len(change)
    fresh, carried = np.empty((blocks, rates)), np.empty((blocks, rates, band))
    # Padded, so that each rate's neighbours are one slice. Two of each: the last and the next.
    weights, means = np.zeros((2, rates + band)), np.zeros((2, size, rates + band))
    covariances = np.zeros((2, rates, size, size))
    rivals, shares, mean = np.empty((size, band)), np.empty(band), np.empty(size)
    new_mean, new_covariance = np.empty((size, 1)), np.empty((size, size))
    rows, work = np.empty((_most_points(cut), size)), np.empty((2, max(size, band)))
    for block in range(blocks):
        last, now = block % 2, 1 - block % 2
        points = values[cut.first[block] : cut.stop[block]]
        levels = weights[now, band // 2 : band // 2 + rates]
        for rate in range(rates):
            _design(cut, block, waves, slowness[rate], gain[rate], rows)
            _forget(waves, new_mean, new_covariance)
            _absorb(points, rows, new_mean, new_covariance, work, fresh[block, rate:])
            covariance, scores, best, prior = covariances[now, rate], carried[block, rate], 0, 0.0
            for near in range(band):
                shares[near] = weights[last, rate + near] * change[near]
                prior += shares[near]
                best = near if shares[near] > shares[best] else best
            if block == 0 or cut.broken[block]:
                _forget(waves, rivals, covariance)
                prior = 1.0
                for near in range(band):
                    scores[near], shares[near] = fresh[block, rate], 0.0
            else:
                _copy(means[last, :, rate : rate + band], rivals)
                _copy(covariances[last, rate + best - band // 2], covariance)
                _absorb(points, rows, rivals, covariance, work, scores)
            total = restart = _RESTART * prior
            for near in range(band):
                shares[near] *= np.exp(min(scores[near] - fresh[block, rate], 500.0))
                total += shares[near]
            levels[rate] = np.log(total) + fresh[block, rate]
            for near in range(band):
                shares[near] /= total
            _merge(
                rivals, shares, new_mean, new_covariance, restart / total, mean, covariance, work
            )
            _advance(waves, slowness[rate] * cut.length[block], mean, covariance, work)
            for row in range(size):
                means[now, row, rate + band // 2] = mean[row]
        highest = -np.inf
        for rate in range(rates):
            highest = max(highest, levels[rate])
        for rate in range(rates):
            levels[rate] = np.exp(levels[rate] - highest) + _FAINTEST
    return fresh, carried


@helper
def _merge(
    rivals: Floats,
    shares: Floats,
    new_mean: Floats,
    new_covariance: Floats,
    new_share: float,
    mean: Floats,
    covariance: Floats,
    work: Floats,
) -> None:
    """One normal with the moments of the rivals, who share `covariance`, and of a new start."""
    size, band = rivals.shape
    for row in range(size):
        total = new_share * new_mean[row, 0]
        for near in range(band):
            total += shares[near] * rivals[row, near]
        mean[row], work[0, row] = total, new_mean[row, 0] - total
        for near in range(band):
            rivals[row, near] -= total
    for row in range(size):
        for column in range(row + 1):
            total = new_share * (new_covariance[row, column] + work[0, row] * work[0, column])
            total += (1 - new_share) * covariance[row, column]
            for near in range(band):
                total += shares[near] * rivals[row, near] * rivals[column, near]
            covariance[row, column] = covariance[column, row] = total


@helper
def _most_points(cut: Cut) -> int:
    most = 0
    for block in range(len(cut.first)):
        most = max(most, cut.stop[block] - cut.first[block])
    return most


@helper
def _copy(source: Floats, goal: Floats) -> None:
    for row in range(goal.shape[0]):
        for column in range(goal.shape[1]):
            goal[row, column] = source[row, column]
