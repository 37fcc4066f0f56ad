"""Handing a `Chronology` to other programs, and to a paper."""

from __future__ import annotations

from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agedepth.api.arguments import as_count, check_choice
from agedepth.api.fitted import label_draws
from agedepth.api.samples import SampleAges
from agedepth.errors import InputError
from agedepth.formats.exports import tables as export_tables
from agedepth.formats.output import PathLike, refuse_existing
from agedepth.formats.tables.table import Source
from agedepth.inference.chains import converged
from agedepth.posterior import queries, tables
from agedepth.posterior.proxies import curves_at, spread_over_chains
from agedepth.posterior.timescale import Timescale, scaled_table
from agedepth.report.methods import methods_paragraph
from agedepth.report.references import cited_in
from agedepth.units import AgeUnit, Calendar, Floats

if TYPE_CHECKING:
    from xarray import Dataset

Format = Literal["csv", "parquet", "bacon", "lipd"]

MOST_AGES = 200_000_000
_ENDINGS: dict[str, Format] = {
    ".csv": "csv",
    ".parquet": "parquet",
    ".txt": "bacon",
    ".lpd": "lipd",
}


class Exports(SampleAges):
    """The part of `Chronology` that hands it on."""

    def methods(self, calendar: Calendar = "bp", references: bool = True) -> str:
        """A methods paragraph for a paper, followed by a line for each work that it cites."""
        self._scale(calendar)
        text = methods_paragraph(self.posterior, tables.date_table(self.posterior), calendar)
        return "\n\n".join([text, *(cited_in(text) if references else ())])

    def ensemble(
        self,
        depths: ArrayLike | None = None,
        *,
        draws: int | None = 1000,
        calendar: Calendar = "bp",
        age_unit: AgeUnit | None = None,
    ) -> pd.DataFrame:
        """Whole curves as a table: `depth`, and then a column of ages for each curve.

        Args:
            depths: By default, those of `summary()`.
            draws: How many curves, taken evenly from all chains; None for all.
            calendar: "bp", "ce" (astronomical years) or "b2k".
            age_unit: "yr", "ka" or "Ma". By default, that of the dates.
        """
        return self._ensemble(self._positions(depths), draws, self._scale(calendar, age_unit))

    def export(
        self,
        path: PathLike,
        format: Format | None = None,
        *,
        depths: ArrayLike | None = None,
        step: float | None = None,
        draws: int | None = 1000,
        calendar: Calendar = "bp",
        age_unit: AgeUnit | None = None,
        overwrite: bool = False,
    ) -> None:
        """Write a file for another program.

        Args:
            path: The file.
            format: "csv" or "parquet" for the `ensemble`, "bacon" for rbacon's table of ages, or
                "lipd". By default it follows the ending: .csv, .parquet, .txt or .lpd.
            depths: By default, those of `summary()`; for Bacon's table and LiPD, also both sides
                of each hiatus and slump.
            step: A spacing of depths, instead of `depths`.
            draws: As for `ensemble`.
            calendar: As for `ensemble`.
            age_unit: As for `ensemble`.
            overwrite: Whether to replace a file that is already there.
        """
        format = format or _ENDINGS.get(Path(path).suffix.lower())
        if format is None:
            raise InputError(
                f"Cannot tell the format of {path}. End its name in {', '.join(_ENDINGS)}, or give "
                f"the format: {', '.join(_ENDINGS.values())}."
            )
        check_choice("format", format, Format)
        refuse_existing([Path(path)], overwrite)
        scale, at = self._scale(calendar, age_unit), self._positions(depths, step)
        if not at.size:
            raise InputError("There are no depths to export.")
        if format in ("bacon", "lipd") and depths is None:
            at = queries.with_breaks(self.posterior, at)
        if format == "bacon":
            summary = scaled_table(self.posterior, at, scale)
            export_tables.write_bacon_ages(summary, scale.unit, path, overwrite)
            return
        ensemble = self._ensemble(at, draws, scale)
        if format == "csv":
            export_tables.write_ensemble_csv(ensemble, path, overwrite)
        elif format == "parquet":
            export_tables.write_ensemble_parquet(ensemble, path, overwrite, ensemble.attrs)
        else:
            from agedepth.formats.exports.lipd import write_lipd

            summary, methods = (
                scaled_table(self.posterior, at, scale),
                self.methods(calendar, False),
            )
            write_lipd(self.posterior, scale, ensemble, summary, methods, path, overwrite)

    def to_pyleoclim(
        self,
        samples: Source,
        column: str | None = None,
        *,
        draws: int | None = 1000,
        calendar: Calendar = "bp",
        age_unit: AgeUnit | None = None,
        **reading: Any,
    ) -> Any:
        """A proxy as a `pyleoclim.EnsembleSeries`: its values on the ages of each of many curves.

        Args:
            samples: A file or a DataFrame, as for `add_ages`. Rows with no value are left out.
            column: The proxy's heading, unless it is the only other column of numbers.
            draws: As for `ensemble`.
            calendar: As for `ensemble`.
            age_unit: As for `ensemble`.
            **reading: As for `add_ages`.
        """
        from agedepth.formats.exports.pyleoclim import ensemble_series

        scale, proxy = self._scale(calendar, age_unit), self._proxy(samples, column, reading)
        return ensemble_series(proxy, self._curves(proxy.positions, draws), scale)

    def to_arviz(self, depths: ArrayLike | None = None) -> Dataset:
        """The model's parameters, and `age` at these depths, as ArviZ's functions take them.

        Args:
            depths: By default, those of `summary()`.
        """
        from xarray import Dataset

        at, parameters = self._positions(depths), self.posterior.draws.parameters
        ages = queries.ages_at(self.posterior, at)
        drawn = {name: label_draws(p.draws, name, p.unit) for name, p in parameters.items()}
        return Dataset(
            {"age": label_draws(ages, "age", self._scale("bp").label, depth=at), **drawn}
        )

    def _curves(self, positions: Floats, draws: int | None) -> Floats:
        count = len(spread_over_chains(self.posterior, as_count("draws", draws)))
        if count * len(positions) > MOST_AGES:
            raise InputError(
                f"{count:,} curves at {len(positions):,} depths are more than the limit of "
                f"{MOST_AGES:,} ages. Ask for fewer draws or depths."
            )
        return curves_at(self.posterior, positions, count)

    def _ensemble(self, positions: Floats, draws: int | None, scale: Timescale) -> pd.DataFrame:
        posterior, ages = self.posterior, scale.ages(self._curves(positions, draws))
        names = [f"draw_{place + 1}" for place in spread_over_chains(posterior, len(ages))]
        table = pd.DataFrame(np.vstack([positions, ages]).T, columns=["depth", *names])
        table.attrs = {
            "age_unit": scale.label,
            "depth_unit": posterior.problem.dates.depth_unit,
            "axis": posterior.problem.dates.axis,
            "model": posterior.model["name"],
            "seed": posterior.seed,
            "version": posterior.version,
            "converged": bool(converged(posterior.draws.diagnostics)),
        }
        return table
