"""What all figures share."""

from pathlib import Path
from typing import Any

from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.backend_bases import FigureCanvasBase
from matplotlib.figure import Figure

from agedepth.errors import InputError
from agedepth.formats.output import PathLike, new_file

# From the colour-blind-safe palette of Okabe and Ito.
BLUE = "#0072B2"
GREEN = "#009E73"
ORANGE = "#E69F00"
VERMILION = "#D55E00"
PURPLE = "#CC79A7"
SKY = "#56B4E9"
INK = "#222222"
GREY = "#777777"

EDITABLE_TEXT: Any = {"svg.fonttype": "none", "pdf.fonttype": 42}


def plain(text: str) -> str:
    """Users' text, made safe from being read as mathematics."""
    return text.replace("$", r"\$")


def new_figure(size: tuple[float, float] = (6.5, 4.8)) -> Figure:
    """An empty figure, sized in inches. It needs no screen and pyplot does not hold on to it."""
    return Figure(figsize=size, layout="constrained")


def tidy(ax: Axes) -> Axes:
    """Give axes the house look."""
    ax.spines[["top", "right"]].set_visible(False)
    return ax


def new_axes(ax: Axes | None = None, size: tuple[float, float] = (6.5, 4.8)) -> Axes:
    """The axes given, or those of a new figure."""
    return ax if ax is not None else tidy(new_figure(size).add_subplot())


def figure_of(ax: Axes) -> Figure:
    """The whole figure that holds the axes."""
    figure = ax.get_figure()
    assert figure is not None
    return figure.figure


def save_figure(figure: Figure, path: PathLike, overwrite: bool = False) -> None:
    """Save in the format that the file's ending names, with text that stays editable."""
    if Path(path).suffix[1:].lower() not in FigureCanvasBase.get_supported_filetypes():
        raise InputError(f"Cannot tell the format of {path}. End its name in .png, .pdf or .svg.")
    with new_file(path, overwrite) as scratch, rc_context(EDITABLE_TEXT):
        figure.savefig(scratch, dpi=200)
