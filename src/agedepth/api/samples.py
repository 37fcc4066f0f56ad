"""Putting the user's samples and proxies on the time axis of a `Chronology`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agedepth.api.arguments import as_numbers, as_thickness
from agedepth.api.fitted import Fitted, label_draws
from agedepth.errors import InputError
from agedepth.formats.places.samples import Samples, read_samples
from agedepth.formats.tables.faults import listing, quoted
from agedepth.formats.tables.table import Source
from agedepth.posterior import queries, tables
from agedepth.posterior.proxies import Proxy, by_age, for_flux, proxy_series
from agedepth.posterior.timescale import scaled_table
from agedepth.units import AgeUnit, Calendar

if TYPE_CHECKING:
    from xarray import DataArray

_OTHER_UNIT_RATIO = 20


class SampleAges(Fitted):
    """The part of `Chronology` that takes a table of samples.

    Such a table is a file or a DataFrame with a depth, or a top and a bottom. Where its headings do
    not tell, the methods take `position_column`, `depth_unit`, `axis`, `decimal` and `sheet`.
    """

    def add_ages(
        self,
        samples: Source,
        *,
        thickness: ArrayLike | None = None,
        calendar: Calendar = "bp",
        age_unit: AgeUnit | None = None,
        prefix: str = "age_",
        as_typed: bool = False,
        **reading: Any,
    ) -> pd.DataFrame:
        """The user's table, with each row's age and ranges added as further columns.

        They are `age_median`, `age_mean`, `age_sd`, `age_lo68`, `age_hi68`, `age_lo95`, `age_hi95`,
        `age_unit` and `age_extrapolated`. A row with no depth gets no age.

        Args:
            samples: A file, or a DataFrame, which keeps its index and types and is not changed.
            thickness: Of all samples or of each, in the unit of the dates. By default, as the table
                gives it. A sample's place within its thickness is taken as unknown.
            calendar: "bp", "ce" (astronomical years) or "b2k".
            age_unit: "yr", "ka" or "Ma". By default, that of the dates.
            prefix: What the new columns' names start with.
            as_typed: Keep a file's cells as text, for writing them out again unchanged.
            **reading: `position_column`, `depth_unit`, `axis`, `decimal` or `sheet`.
        """
        scale = self._scale(calendar, age_unit)
        if isinstance(samples, pd.DataFrame):
            frame, read = samples, self._samples(_numbered(samples), reading)
            rows = np.array(read.table.rows)
        else:
            read = self._samples(samples, reading)
            frame, rows = read.to_frame(as_typed), np.arange(len(read.positions))
        given = as_thickness(thickness, np.empty(len(frame)))
        placed = np.isfinite(read.positions)
        at = self._positions(read.positions[placed])
        thick = (read.thickness if given is None else given[rows])[placed]
        ages = scaled_table(self.posterior, at, scale, thick)[list(tables.STATISTICS)]
        ages["unit"] = scale.label
        ages["extrapolated"] = self.posterior.problem.extrapolated(at)
        ages = ages.set_axis(rows[placed]).reindex(range(len(frame)))
        ages = ages.assign(extrapolated=ages["extrapolated"].eq(True)).add_prefix(prefix)
        if taken := [quoted(name) for name in ages if name in frame]:
            raise read.table.error(
                f"it already has {listing(taken)}; drop them, or give another prefix"
            )
        return frame.assign(**{name: column.to_numpy() for name, column in ages.items()})

    def proxy_by_age(
        self, samples: Source, column: str | None, ages: ArrayLike, **reading: Any
    ) -> pd.DataFrame:
        """A proxy at given ages: its `median` and ranges over 1,000 curves, and their `cover`.

        `cover` is the share of curves that give a value. Below a half, as beyond the samples or in
        a hiatus, the rest is NaN. The ranges show the uncertainty of age, not that of measurement.

        Args:
            samples: The table.
            column: The proxy's heading, or None if it is the only other column of numbers.
            ages: Before 1950, in the unit of the dates.
            **reading: As for `add_ages`.
        """
        at = as_numbers("ages", ages)
        table = by_age(proxy_series(self.posterior, self._proxy(samples, column, reading)), at)
        table.insert(0, "age", at)
        return table

    def flux(
        self,
        samples: Source,
        column: str | None = None,
        *,
        density: str | None = None,
        window: float | None = None,
        **reading: Any,
    ) -> DataArray:
        """Draws of each sample's concentration times the rate in depth per time, from the top down.

        Args:
            samples: The table. Rows with no value are left out.
            column: The concentration, per volume; or per mass, with `density`. If a heading names
                the volume, as "grains/cm³" does, the rate is converted to that unit of length.
            density: The column of dry bulk density.
            window: The depth over which the rate is a mean, as for `rates`.
            **reading: As for `add_ages`.
        """
        problem, width = self.posterior.problem, self._depth_window(window)
        proxy, length = for_flux(self.posterior, self._proxy(samples, column, reading, density))
        slopes = queries.time_per_depth(self.posterior, proxy.positions, width)
        with np.errstate(divide="ignore", invalid="ignore"):
            flux = proxy.values / slopes
        units = f"{proxy.name} × {length}/{problem.duration_unit}"
        draws = label_draws(flux, "flux", units, depth=proxy.positions)
        return self._flag(draws.assign_attrs(window=width), proxy.positions)

    def _samples(self, source: Source, reading: dict[str, Any]) -> Samples:
        dates = self.posterior.problem.dates
        samples = read_samples(source, dates.depth_unit, dates.axis, **reading)
        if dates.depth_unit is None and samples.stated_unit == "m":
            # Taken as they are, metres would all get the ages of the top of a core in cm.
            furthest, dated = np.nanmax(np.abs(samples.positions)), np.abs(dates.positions).max()
            if furthest < dated / _OTHER_UNIT_RATIO:
                raise samples.table.error(
                    f"it reaches {furthest:g} m, but the dates reach {dated:g} in a unit that they "
                    "do not state, so it cannot be converted; fit again with the dates' depth_unit"
                )
        return samples

    def _proxy(
        self, source: Source, column: str | None, reading: dict[str, Any], times: str | None = None
    ) -> Proxy:
        samples = self._samples(source, reading)
        name, values = samples.values(column)
        if times is not None:
            other, factors = samples.values(times, "density")
            name, values = f"{name} × {other}", values * factors
        known = np.flatnonzero(np.isfinite(samples.positions + values))
        if not known.size:
            raise InputError(f"{samples.table.name}: no row has both a depth and {quoted(name)}.")
        depths = self.posterior.problem.section.downward(samples.positions[known])
        known = known[np.argsort(depths, kind="stable")]
        return Proxy(name, self._positions(samples.positions[known]), values[known])


def _numbered(frame: pd.DataFrame) -> pd.DataFrame:
    """With its rows labelled by their places. A named index, perhaps depth, becomes a column."""
    named = any(name is not None and name not in frame.columns for name in frame.index.names)
    return frame.reset_index(drop=not named, allow_duplicates=True)
