"""Proxies, rates and fluxes on the time axis, with the uncertainty of their ages."""

import re
from typing import Literal, NamedTuple

import numpy as np
import pandas as pd

from agedepth.errors import InputError
from agedepth.posterior.queries import ages_at, time_per_depth
from agedepth.posterior.result import Posterior
from agedepth.posterior.tables import QUANTILES
from agedepth.units import METRES_PER_UNIT, Floats

RateUnit = Literal["time/depth", "depth/time"]

_BLOCK = 1_000_000  # values worked out at once, which bounds the memory
_CURVES = 1000
_LEAST_COVER = 0.5
_VOLUME = re.compile(r"(?<![a-z])(?:([cm]?m) ?\^?[-−⁻]?[3³]|cc|ml)(?![a-z\d])", re.IGNORECASE)


class Proxy(NamedTuple):
    """Measurements from the top down, each with a position and a value."""

    name: str
    positions: Floats
    values: Floats


class Series(NamedTuple):
    """A quantity down the section, as each of many curves dates it.

    Attributes:
        positions: From the top down.
        ages: As (curve, position).
        values: As (curve, position).
        zones: As (curve, position): how many hiatuses lie above.
    """

    positions: Floats
    ages: Floats
    values: Floats
    zones: Floats


def rate_label(unit: RateUnit, time: str, depth: str) -> str:
    """Such as "yr/cm"."""
    return f"{time}/{depth}" if unit == "time/depth" else f"{depth}/{time}"


def spread_over_chains(posterior: Posterior, count: int | None) -> np.ndarray:
    """The places of so many curves, evenly spread, among all draws taken chain after chain."""
    total = posterior.draws.ensemble.age[..., 0].size
    count = total if count is None else min(count, total)
    return np.arange(count) * total // count


def curves_at(posterior: Posterior, positions: Floats, count: int | None) -> Floats:
    """Ages as (curve, position) from `count` of the curves, which are the same in every call."""
    chosen = spread_over_chains(posterior, count)
    parts = [_flat(ages_at(posterior, part))[chosen] for part in _blocks(posterior, positions)]
    return np.hstack(parts)


def proxy_series(posterior: Posterior, proxy: Proxy) -> Series:
    """A proxy on many curves. Replicates at one position count as their mean."""
    means = pd.Series(proxy.values).groupby(proxy.positions, sort=False).mean()
    positions = means.index.to_numpy(dtype=float)
    ages = curves_at(posterior, positions, _CURVES)
    jumps = _flat(posterior.draws.ensemble.jump_depth)[spread_over_chains(posterior, _CURVES)]
    depths = posterior.problem.section.downward(positions)
    zones = sum((depths > at[:, None] for at in jumps.T), np.zeros(ages.shape))
    return Series(positions, ages, np.broadcast_to(means.to_numpy(), ages.shape), zones)


def for_flux(posterior: Posterior, proxy: Proxy) -> tuple[Proxy, str]:
    """A concentration ready to be multiplied by the fit's rates, and the rate's length in the flux.

    If its name gives a volume, as "grains/cm³" does, the length is that of the volume.
    """
    given = posterior.problem.depth_unit
    lengths = {length.lower() or "cm" for length in _VOLUME.findall(proxy.name)}
    if len(lengths) != 1 or given not in METRES_PER_UNIT:
        return proxy, given
    (length,) = lengths
    factor = METRES_PER_UNIT[given] / METRES_PER_UNIT[length]
    return proxy._replace(values=factor * proxy.values), length


def flux_series(posterior: Posterior, proxy: Proxy, window: float) -> Series:
    """A concentration times depth per time, with each curve's own rates at its own ages."""
    series = proxy_series(posterior, proxy)
    chosen = spread_over_chains(posterior, _CURVES)
    blocks = _blocks(posterior, series.positions)
    slopes = np.hstack([_flat(time_per_depth(posterior, part, window))[chosen] for part in blocks])
    return series._replace(values=series.values / np.where(slopes > 0, slopes, np.nan))


def by_age(series: Series, ages: Floats) -> pd.DataFrame:
    """The median and ranges of the quantity at each age, interpolated along each curve.

    `cover` is the share of curves that have a value: those that reach the age, other than between
    two samples that a hiatus parts. Below a half, the statistics are NaN.
    """
    if len(series.positions) < 2:
        raise InputError("Values at two depths or more are needed to interpolate between them.")
    found = np.empty((len(ages), len(series.ages)))
    for curve, (own, values, zones) in enumerate(zip(*series[1:], strict=True)):
        below = own.searchsorted(ages).clip(1, len(own) - 1)
        between = np.interp(ages, own, values, left=np.nan, right=np.nan)
        found[:, curve] = np.where(zones[below] == zones[below - 1], between, np.nan)
    found.sort(axis=1)  # NaN goes last
    counts = np.isfinite(found).sum(axis=1)
    ranks = np.outer(np.maximum(counts - 1, 0), list(QUANTILES.values()))
    low, high = (np.take_along_axis(found, f(ranks).astype(int), 1) for f in (np.floor, np.ceil))
    table = pd.DataFrame(low + (ranks % 1) * (high - low), columns=list(QUANTILES))
    cover = counts / found.shape[1]
    table[cover < _LEAST_COVER] = np.nan
    return table.assign(cover=cover)


def _flat(draws: Floats) -> Floats:
    return draws.reshape(draws.shape[0] * draws.shape[1], draws.shape[2])


def _blocks(posterior: Posterior, positions: Floats) -> list[Floats]:
    size = max(1, _BLOCK // posterior.draws.ensemble.age[..., 0].size)
    return np.split(positions, range(size, len(positions), size))
