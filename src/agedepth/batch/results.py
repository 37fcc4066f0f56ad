"""`Batch`: the results in a batch's folder."""

from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any
from warnings import warn

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agedepth.api.arguments import as_numbers
from agedepth.batch import records, store
from agedepth.errors import ConvergenceWarning, InputError
from agedepth.formats.output import PathLike
from agedepth.formats.tables.faults import quoted
from agedepth.posterior.ensemble import Ensemble
from agedepth.section import Section
from agedepth.units import in_calendar

if TYPE_CHECKING:
    from xarray import DataArray

_TEXT_COLUMNS = ("core", "id", "message", "concerns", "outlier_ids", "depth_unit", "curves")


class Batch:
    """The results of a finished batch. They stay on disk until asked for.

    Attributes:
        folder: Where they are.
        redone: How many cores the run that returned this had to do; the others were up to date.
    """

    def __init__(self, folder: PathLike, redone: int = 0) -> None:
        self.folder, self.redone = Path(folder), redone
        if not (self.folder / store.STATUS).is_file():
            raise InputError(
                f"{folder} holds no finished batch. If one was stopped there, run it again."
            )

    def __repr__(self) -> str:
        counts = self.status["status"].value_counts()
        told = (f"{counts.get(name, 0):,} {name}" for name in ("ok", "unconverged", "failed"))
        return f"{counts.sum():,} cores: {', '.join(told)}."

    @cached_property
    def status(self) -> pd.DataFrame:
        """The table of status.csv: a row a core."""
        return self._table(store.STATUS)

    def ages(self) -> pd.DataFrame:
        """The table of ages.csv: a row for each depth of each core."""
        return self._table(records.AGES)

    def dates(self) -> pd.DataFrame:
        """The table of dates.csv: a row for each date of each fitted core."""
        return self._table(records.DATES)

    def ensemble(self, core: str | int, depths: ArrayLike | None = None) -> DataArray:
        """One core's kept curves, as (member, depth), in the batch's calendar.

        Args:
            core: Its name.
            depths: Any within the modelled range. By default, the model's own grid.
        """
        from xarray import DataArray

        path = store.core_file(self.folder, str(core))
        record = records.intact_record(path)
        if record is None:
            raise InputError(f"{self.folder} has no sound file for a core {quoted(core)}.")
        if record["status"] == "failed":
            raise InputError(f"The core {quoted(core)} failed: {record['message']}")
        if record["status"] == "unconverged":
            warn(record["message"], ConvergenceWarning, stacklevel=2)
        downward = Section(axis=record["axis"]).downward
        with np.load(path) as arrays:
            grid = arrays["depth"]
            curves = Ensemble(
                downward(grid),
                arrays["age"][None].astype(float),
                downward(arrays["jump_depth"][None]),
                arrays["jump_duration"][None],
            )
        at = grid if depths is None else as_numbers("depths", depths)
        if ((at < grid.min()) | (at > grid.max())).any():
            raise InputError(
                f"The core {quoted(core)} was modelled from {grid[0]:g} to {grid[-1]:g}. For ages "
                "beyond, give the batch those depths and run it again."
            )
        ages = in_calendar(curves.ages(downward(at))[0], *record["calendar"])
        coords: dict[str, Any] = {"member": range(len(ages)), "depth": at}
        return DataArray(ages, coords, list(coords), "age", {"units": record["age_unit"]})

    def _table(self, name: str) -> pd.DataFrame:
        as_written = dict.fromkeys(_TEXT_COLUMNS, records.unescaped)
        return pd.read_csv(
            self.folder / name,
            converters=as_written,
            keep_default_na=False,
            na_values={
                column: [""]
                for column in records.STATUS_COLUMNS + records.DATE_COLUMNS
                if column not in as_written
            },
        )
