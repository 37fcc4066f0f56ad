"""Records with no astronomical cycles in them, for `cycles.py alarms`."""

from collections.abc import Callable

import numpy as np
from scipy.ndimage import gaussian_filter1d, uniform_filter1d
from scipy.signal import lfilter

import agedepth as ad
from agedepth.units import Floats
from agedepth.validation.cyclic import red_noise

Generator = np.random.Generator
SPACING = 0.04  # m
POINTS = 200, 700
BURN_IN = 500


def ar1(count: int, rng: Generator) -> Floats:
    return red_noise(count, rng.uniform(0, 0.97), rng)


def ar2(count: int, rng: Generator) -> Floats:
    """With complex roots, so that it has a broad peak, often among the targets."""
    radius, angle = rng.uniform(0.5, 0.9), 2 * np.pi / np.exp(rng.uniform(np.log(4), np.log(40)))
    shocks = rng.normal(size=BURN_IN + count)
    return lfilter([1], [1, -2 * radius * np.cos(angle), radius**2], shocks)[BURN_IN:]


def power_law(count: int, rng: Generator) -> Floats:
    waves = np.fft.rfft(rng.normal(size=4 * count))[1:]
    waves *= np.arange(1, waves.size + 1) ** (-rng.uniform(0.5, 2.5) / 2)
    values = np.fft.irfft(np.append(0, waves))[:count]
    return values / values.std()


def smoothed(count: int, rng: Generator) -> Floats:
    """By a running mean, a bell, or straight lines between coarser samples."""
    values, width = red_noise(count, rng.uniform(0, 0.8), rng), int(rng.integers(2, 10))
    coarse = np.arange(0, count + width, width)
    return [
        uniform_filter1d(values, width),
        gaussian_filter1d(values, width / 3),
        np.interp(np.arange(count), coarse, values[: coarse.size]),
    ][rng.integers(3)]


def trended(count: int, rng: Generator) -> Floats:
    """With a line, an arch, a decay or a jump, of 2 to 20 standard deviations."""
    place = np.linspace(0, 1, count)
    shapes = [place, 4 * place * (1 - place), np.exp(-8 * place), place > rng.uniform(0.2, 0.8)]
    return ar1(count, rng) + rng.uniform(2, 20) * shapes[rng.integers(len(shapes))]


def skewed(count: int, rng: Generator) -> Floats:
    """Lognormal, cut off at a floor, or with rare beds that fade downwards."""
    values, spikes = ar1(count, rng), (rng.random(count) < 0.03) * rng.exponential(6, count)
    return [
        np.exp(rng.uniform(0.5, 1.5) * values),
        np.maximum(values, np.quantile(values, rng.uniform(0.3, 0.7))),
        values + lfilter([1], [1, -0.6], spikes),
    ][rng.integers(3)]


KINDS: dict[str, Callable[[int, Generator], Floats]] = {
    make.__name__: make for make in (ar1, ar2, power_law, smoothed, trended, skewed)
}


def noise_record(kind: str, number: int, seed: int = 1) -> ad.Cycles:
    """One record of a kind, 8 to 28 m long, with the targets for 10 Ma."""
    rng = np.random.default_rng([seed, list(KINDS).index(kind), number])
    count = int(rng.integers(*POINTS))
    return ad.Cycles(SPACING * np.arange(count), KINDS[kind](count, rng), ad.orbital_targets(10))
