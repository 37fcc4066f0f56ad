"""What the parts of `Chronology` share: the fit, and the checking and labelling of queries."""

from __future__ import annotations

import warnings
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agedepth.api.arguments import as_numbers, as_window, check_choice
from agedepth.errors import ExtrapolationWarning, InputError
from agedepth.formats.places.horizons import read_horizons
from agedepth.formats.tables.table import Source
from agedepth.posterior import queries, tables
from agedepth.posterior.result import Posterior
from agedepth.posterior.timescale import Timescale, timescale_of
from agedepth.units import AgeUnit, Calendar, Floats

if TYPE_CHECKING:
    from xarray import DataArray


class Fitted:
    """The base of `Chronology`."""

    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior

    def _positions(self, depths: ArrayLike | None, step: float | None = None) -> Floats:
        if depths is not None and step is not None:
            raise InputError("Give either depths or a step, not both.")
        if depths is None:
            return tables.default_positions(self.posterior, step)
        positions = as_numbers("depths", depths)
        grid = self.posterior.draws.ensemble.depth
        downward = self.posterior.problem.section.downward(positions)
        if ((downward < grid[0]) | (downward > grid[-1])).any():
            top, base = map(self.posterior.problem.describe, grid[[0, -1]])
            warnings.warn(
                f"Ages beyond the modelled range, {top} to {base}, are extrapolated and stop at "
                "the coring year. To have them modelled in full, give such depths to the fit: "
                "depths= in Python, or --depths FILE.",
                ExtrapolationWarning,
                stacklevel=3,
            )
        return positions

    def _horizons(self, source: Source) -> pd.DataFrame:
        dates = self.posterior.problem.dates
        return read_horizons(source, dates.depth_unit, dates.axis)

    def _scale(self, calendar: Calendar, age_unit: AgeUnit | None = None) -> Timescale:
        check_choice("calendar", calendar, Calendar)
        if age_unit is not None:
            check_choice("age_unit", age_unit, AgeUnit)
        return timescale_of(self.posterior, calendar, age_unit)

    def _depth_window(self, window: float | None) -> float:
        return queries.default_depth_window(self.posterior) if window is None else as_window(window)

    def _flag(self, draws: DataArray, positions: Floats) -> DataArray:
        beyond = self.posterior.problem.extrapolated(positions)
        return draws.assign_coords(extrapolated=("depth", beyond))


def label_draws(draws: Floats, name: str, units: str, **axis: Any) -> DataArray:
    """Draws of (chain, draw, ...) with their name, unit and last axis."""
    from xarray import DataArray

    coords = {"chain": range(draws.shape[0]), "draw": range(draws.shape[1]), **axis}
    return DataArray(draws, coords, list(coords), name, {"units": units})


def like(argument: ArrayLike | None, draws: DataArray) -> DataArray:
    """The draws, without their last axis if the argument was a single number."""
    return draws[..., 0] if argument is not None and np.ndim(argument) == 0 else draws
