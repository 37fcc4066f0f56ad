"""What the records say of each layer's rate, tabulated for every place of its boundaries."""

from collections.abc import Sequence
from math import ceil, isqrt
from typing import NamedTuple

import numpy as np

from agedepth.errors import InputError
from agedepth.inference.layered.plan import Steps, normalised
from agedepth.models.astrobayes.strata import Strata
from agedepth.spectra import Record, Targets, layer_scores
from agedepth.spectra.layers import ScoreForm
from agedepth.spectra.record import ROUNDING
from agedepth.units import Floats

MAX_RATES = 500_000

# Cells of rate in one bin of a periodogram, at the highest target. The paper's score is sharper.
_CELLS_PER_BIN = {"package": 6, "paper": 48}
_CELLS_PER_LEAST_SLOPE = 50
_MOST_PLACES = 32  # of one boundary
_MOST_VALUES = 4_000_000  # in all tables, unless even one place for each boundary takes more

Records = Sequence[tuple[Record, Targets]]


class LayerTables(NamedTuple):
    """The records' part of the posterior.

    Attributes:
        edges: For each boundary, the cells into which its range is cut, as levels.
        slopes: For each layer, the distribution of Myr per metre, with a row for each pair of
            cells. Each row sums to 1, so the records say nothing of where a boundary lies.
        informed: Whether any record has enough points in each layer.
    """

    edges: list[Floats]
    slopes: list[Steps]
    informed: list[bool]

    def rate_density(self, layer: int) -> tuple[Floats, Floats]:
        """Ascending edges in m/Myr, and the density between them, averaged over the boundaries."""
        table = self.slopes[layer]
        weights = np.outer(*map(_shares, self.edges[layer : layer + 2])).ravel()
        rates = 1 / table.edges[::-1]
        return rates, (weights @ np.exp(table.log_mass))[::-1] / np.diff(rates)


def tabulate_layers(strata: Strata, records: Records, form: ScoreForm) -> LayerTables:
    """Score every layer, under a prior that is uniform in its rate."""
    counts = [_rate_count(strata, layer, records, form) for layer in range(len(strata))]
    places = int(np.clip(isqrt(_MOST_VALUES // sum(counts)), 1, _MOST_PLACES))
    points = np.unique(np.concatenate([record.positions for record, _ in records])) / strata.metres
    edges = [_cut(low, high, points, places) for low, high in strata.level_ranges]
    slopes, informed = [], []
    for layer, count in enumerate(counts):
        tops, bases = ((cut[1:] + cut[:-1]) / 2 * strata.metres for cut in edges[layer : layer + 2])
        tops, bases = np.repeat(tops, bases.size), np.tile(bases, tops.size)
        steepest, gentlest = 1 / strata.limits[layer]
        grid = np.linspace(gentlest, steepest, count + 1)
        rates = 2 / (grid[1:] + grid[:-1])
        scores = [
            layer_scores(
                *pair, tops, np.maximum(tops, bases), rates, form=form, above_nyquist="noise"
            )
            for pair in records
        ]
        log_mass = sum((score.log_likelihood for score in scores), np.log(-np.diff(1 / grid)))
        slopes.append(Steps(gentlest, steepest, normalised(log_mass)))
        informed.append(any(score.informed.any() for score in scores))
    return LayerTables(edges, slopes, informed)


def _rate_count(strata: Strata, layer: int, records: Records, form: ScoreForm) -> int:
    """Cells even in slope, as a target's frequency in depth is, and fine enough for every peak."""
    steepest, gentlest = 1 / strata.limits[layer]
    top, base = strata.level_ranges[[layer, layer + 1], [0, 1]] * strata.metres
    bins = max(
        2 * min(base - top, len(record) * record.step) * targets.frequency.max()
        for record, targets in records
    )
    per_slope = max(_CELLS_PER_BIN[form] * bins, _CELLS_PER_LEAST_SLOPE / gentlest)
    count = max(_CELLS_PER_LEAST_SLOPE, ceil((steepest - gentlest) * per_slope))
    if count > MAX_RATES:
        raise InputError(
            f"{strata.describe(layer)}: rates from {1 / steepest:g} to {1 / gentlest:g} m/Myr "
            f"would take more than {MAX_RATES:,} steps to search. Raise sed_min or check the units."
        )
    return count


def _cut(low: float, high: float, points: Floats, most: int) -> Floats:
    """A score changes only where a boundary passes a point, so cut there if there are few."""
    slack = ROUNDING * (high - low)
    inside = points[(points > low + slack) & (points < high - slack)]
    if len(inside) >= most:
        inside = np.linspace(low, high, most + 1)[1:-1]
    return np.concatenate([[low], inside, [high]])


def _shares(edges: Floats) -> Floats:
    return np.diff(edges) / np.ptp(edges) if np.ptp(edges) else np.ones(1)
