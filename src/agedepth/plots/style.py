"""What all figures share. matplotlib is slow to load, so that waits until one is drawn."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from agedepth.errors import InputError
from agedepth.formats.output import PathLike, new_file

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# From the colour-blind-safe palette of Okabe and Ito.
BLUE = "#0072B2"
GREEN = "#009E73"
ORANGE = "#E69F00"
VERMILION = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
INK = "#222222"
GREY = "#777777"
CHAIN_COLOURS = (BLUE, ORANGE, GREEN, PURPLE)

EDITABLE_TEXT: Any = {"svg.fonttype": "none", "pdf.fonttype": 42, "ps.fonttype": 42}


def plain(text: str) -> str:
    """Users' text, made safe from being read as mathematics."""
    return text.replace("$", r"\$")


def new_figure(size: tuple[float, float] = (6.5, 4.8)) -> Figure:
    """An empty figure, sized in inches. It needs no screen and pyplot does not hold on to it."""
    from agedepth.plots.figure import PaperFigure

    return PaperFigure(figsize=size, layout="constrained")


def tidy(ax: Axes) -> Axes:
    """Give axes the house look."""
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def new_axes(ax: Axes | None = None, size: tuple[float, float] = (6.5, 4.8)) -> Axes:
    """The axes given, or those of a new figure."""
    return ax if ax is not None else tidy(new_figure(size).add_subplot())


def new_panels(
    ax: Axes | None, size: tuple[float, float], rows: int, columns: int, **ratios: Any
) -> Any:
    """An array of axes as (row, column): in place of the axes given, or in a new figure."""
    if rows == columns == 1 and ax is not None:
        return np.array([[ax]])
    if ax is None:
        grid: Any = new_figure(size).add_gridspec(rows, columns, **ratios)
    elif (place := ax.get_subplotspec()) is None:
        raise InputError("This figure has several panels, so ax must come from subplots().")
    else:
        grid = place.subgridspec(rows, columns, **ratios)
        ax.remove()
    panels = grid.subplots(squeeze=False)
    for panel in panels.flat:
        tidy(panel)
    return panels


def figure_of(ax: Axes) -> Figure:
    """The whole figure that holds the axes."""
    figure = ax.get_figure()
    assert figure is not None
    return figure.figure


def key_above(ax: Axes, key: dict[str, Any] | None = None) -> int:
    """Put a legend over the axes, where it hides nothing. Returns its number of rows."""
    key = key or dict(zip(*ax.get_legend_handles_labels()[::-1], strict=True))
    inches = ax.get_position().width * figure_of(ax).get_figwidth()
    columns = max(1, int(0.9 * inches / (0.5 + 0.065 * np.mean([len(name) for name in key]))))
    ax.legend(
        key.values(),
        key,
        loc="lower left",
        bbox_to_anchor=(0, 1),
        ncols=columns,
        frameon=False,
        fontsize="small",
        borderaxespad=0.2,
        borderpad=0.1,
        columnspacing=1.2,
        handlelength=1.6,
    )
    return -(-len(key) // columns)


def save_figure(figure: Figure, path: PathLike, overwrite: bool = False) -> None:
    """Save any matplotlib figure, with text that stays editable.

    Args:
        figure: The figure.
        path: Its ending names the format, such as .pdf, .svg or .png.
        overwrite: Whether to replace a file that is already there.
    """
    from matplotlib import rc_context
    from matplotlib.backend_bases import FigureCanvasBase

    if Path(path).suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"Cannot tell the format of {path}. End its name in .png, .pdf or .svg.")
    with new_file(path, overwrite) as scratch, rc_context(EDITABLE_TEXT):
        figure.savefig(scratch, dpi=200)
