"""Grids of age that close in on the posterior, and the detail of its curves within the blocks."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from agedepth.tuning.chain import Chain
from agedepth.tuning.timeline import Paths, Timeline, Windows, locate
from agedepth.units import Floats

ROUGH_CELLS = 64
_MOST_CELLS = 320
_MOST_MASSES = 50_000_000
_CELLS_IN_AN_SD = 2.0
_ROUGH_DRAWS = 500
_MOST_ROUNDS = 10
_MARGIN = 0.15
_FEW = 0.02  # of the blocks
PARTS = 3
"""The pieces of a block, each with its own rate."""


def windows_around(top: Floats, base: Floats, sure: NDArray[np.bool_], youngest: float) -> Windows:
    """Grids that hold these ages, given as (draw, block), with room to spare."""
    young, old = (
        np.column_stack([end(top, axis=0), end(base, axis=0)]).ravel() for end in (np.min, np.max)
    )
    least = np.median(base - top) / 100
    margin = _MARGIN * (old - young) + least
    # Wide cells would otherwise let a level be younger than those above it.
    young = np.maximum.accumulate(np.maximum(young - margin, youngest))
    windows = np.array([young, np.maximum(old + margin, young + least)])
    tops, bases = windows[:, ::2], windows[:, 1::2]
    shared = np.array([bases[0, :-1], np.maximum(tops[1, 1:], bases[1, :-1])])
    tops[:, 1:] = np.where(sure[1:], tops[:, 1:], shared)
    bases[:, :-1] = np.where(sure[1:], bases[:, :-1], shared)
    return Windows(tops, bases)


def closed_in(
    timeline: Timeline, youngest: float, rng: np.random.Generator
) -> tuple[Timeline, Timeline, Paths]:
    """The same on grids that suit its posterior, then on the last rough ones, with their draws."""
    sure = np.array([gap.sure for gap in timeline.gaps])
    for _ in range(_MOST_ROUNDS):
        rough, paths = timeline, timeline.draw(_ROUGH_DRAWS, rng)
        before = np.ptp(timeline.windows.top, axis=0)
        windows = windows_around(paths.top, paths.top + paths.duration, sure, youngest)
        timeline, width = replace(timeline, windows=windows), np.ptp(windows.top, axis=0)
        spread = _spread_of_a_mode(paths.top)
        # Until the cells resolve them, the draws are as wide as the cells that they came from.
        if np.mean((width < before / 2) & (spread * ROUGH_CELLS < 1.5 * before)) < _FEW:
            break
    wanted = _CELLS_IN_AN_SD * np.quantile(width / spread, 0.9)
    affordable = _MOST_MASSES / (len(width) * len(timeline.chain.lattice.log_rate))
    cells = max(int(min(wanted, _MOST_CELLS, affordable)), ROUGH_CELLS)
    return replace(timeline, cells=cells), rough, paths


def _spread_of_a_mode(ages: Floats) -> Floats:
    """The shortest range with 38% of the draws, which for a normal mode is its sd."""
    ordered, held = np.sort(ages, axis=0), int(0.38 * len(ages))
    return (ordered[held:] - ordered[:-held]).min(axis=0)


def ages_at(paths: Paths, edges: Floats, depths: Floats) -> Floats:
    """As (draw, depth), with one rate throughout each block. Each draw may have its own depths."""
    block, share = locate(edges, depths)
    draw = np.arange(len(paths.top))[:, None]
    return paths.top[draw, block] + share * paths.duration[draw, block]


def settling_times(paths: Paths, chain: Chain, depths: Floats, rng: np.random.Generator) -> Floats:
    """The time from the top to each depth, without gaps, with the rate varying within blocks."""
    lattice, lengths = chain.lattice, np.diff(chain.edges)
    log_slowness = np.log(paths.duration / lengths)
    change = np.pad(np.diff(log_slowness) * ~chain.breaks[1:], [(0, 0), (1, 1)])
    above, below = change[:, :-1], change[:, 1:]
    # A step between two blocks belongs in neither, so the gentler side sets the trend.
    trend = (np.sign(above) + np.sign(below)) / 2 * np.minimum(np.abs(above), np.abs(below))
    steps = (np.arange(len(chain.change)) - len(chain.change) // 2) * lattice.width[0]
    rough = np.where(
        lattice.has_cycles[paths.state],
        np.sqrt(chain.change @ steps**2),
        np.sqrt(chain.wander.variance * lengths),
    )
    parts = rng.standard_normal((*rough.shape, PARTS), np.float32) * rough[..., None]
    parts += trend[..., None] * ((np.arange(PARTS) + 0.5) / PARTS - 0.5)
    np.exp(parts, out=parts)
    parts *= (paths.duration / parts.sum(axis=-1))[..., None]
    parts = parts.reshape(len(parts), -1)
    nodes = np.interp(np.arange(parts.shape[1] + 1) / PARTS, np.arange(len(chain) + 1), chain.edges)
    part, share = locate(nodes, depths)
    return parts.cumsum(axis=1)[:, part] - (1 - share) * parts[:, part]
