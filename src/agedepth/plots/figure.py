"""Our additions to matplotlib: a figure fit for a paper, and an axis of years BCE and CE."""

import io
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axis import Axis
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator

from agedepth.plots.style import EDITABLE_TEXT
from agedepth.posterior.timescale import year_name


class PaperFigure(Figure):
    """A figure whose text stays editable when saved, and which Jupyter shows without pyplot."""

    def savefig(self, *args: Any, **kwargs: Any) -> None:
        """As matplotlib's."""
        with rc_context(EDITABLE_TEXT):
            super().savefig(*args, **kwargs)

    def _repr_png_(self) -> bytes:
        return as_png(self, 100)


def as_png(figure: Figure, dpi: int) -> bytes:
    """The figure as the contents of a PNG file."""
    image = io.BytesIO()
    figure.savefig(image, format="png", dpi=dpi, metadata={"Software": None})
    return image.getvalue()


class _RoundYears(MaxNLocator):
    def tick_values(self, vmin: float, vmax: float) -> Any:
        # There is no year 0, so round years BCE lie one off the round astronomical years.
        years = np.asarray(super().tick_values(vmin, vmax))
        return np.unique(years + (years <= 0))


def name_years(axis: Axis, most: int = 6) -> None:
    """Label an axis of astronomical years as "500 BCE", "1 CE", "500 CE"."""
    axis.set_major_locator(_RoundYears(most, steps=[1, 2, 2.5, 5, 10], integer=True))
    axis.set_major_formatter(FuncFormatter(lambda year, _: year_name(year)))
