"""The age-depth figure."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure

from agedepth.plots.age_depth_chart import age_depth_chart, stretches
from agedepth.plots.drawing import draw_chart
from agedepth.plots.style import figure_of, new_axes
from agedepth.posterior.queries import ages_at
from agedepth.posterior.result import Posterior
from agedepth.posterior.tables import date_table
from agedepth.posterior.timescale import Timescale

_AGE_BINS = 60
_REACH = 0.4  # how far the shade goes past the 95% range, as a share of it
_SMOOTHING = np.array([1, 2, 3, 2, 1])  # hides the noise of the draws
# Opaque greys, since cells thinner than a pixel overlap, and clear ones would add up to black.
_SHADE = LinearSegmentedColormap.from_list("shade", ["1", "0.58"]).with_extremes(under="none")


def plot_age_depth(posterior: Posterior, scale: Timescale, ax: Axes | None = None) -> Figure:
    """The dates' distributions at their depths, and the ensemble's density, median and 95% band."""
    tables = stretches(posterior, scale)
    ax = new_axes(ax, (6.5, 6.2))
    for table in tables:
        _shade(ax, posterior, scale, table)
    draw_chart(age_depth_chart(posterior, scale, tables, date_table(posterior)), ax)
    return figure_of(ax)


def _shade(ax: Axes, posterior: Posterior, scale: Timescale, table: pd.DataFrame) -> None:
    """The density of age at each depth, on a mesh that follows the range however narrow it is."""
    depths, low, high = table[["depth", "lo95", "hi95"]].to_numpy().T
    first, width = low - _REACH * (high - low), (1 + 2 * _REACH) * (high - low)
    ages = scale.ages(ages_at(posterior, depths))
    shares = np.divide(ages - first, width, out=np.full_like(ages, 0.5), where=width > 0)
    bins = 1 + np.floor(shares * _AGE_BINS).clip(-1, _AGE_BINS).astype(int)
    bins += (_AGE_BINS + 2) * np.arange(len(depths))
    counts = np.bincount(bins.ravel(), minlength=len(depths) * (_AGE_BINS + 2))
    counts = counts.reshape(len(depths), -1)[:, 1:-1]
    density = np.apply_along_axis(np.convolve, 1, counts[1:] + counts[:-1], _SMOOTHING, "same")
    edges = first[:, None] + width[:, None] * np.linspace(0, 1, _AGE_BINS + 1)
    ax.pcolormesh(
        edges,
        np.broadcast_to(depths[:, None], edges.shape),
        density / density.max(axis=1, keepdims=True),
        cmap=_SHADE,
        vmin=0.01,
        rasterized=True,
        snap=False,
        zorder=0.9,
    )
