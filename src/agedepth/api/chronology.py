"""`Chronology`, the result of every model, and `load`."""

import warnings

import pandas as pd

from agedepth.api.exports import Exports
from agedepth.api.figures import Figures
from agedepth.api.queries import Queries
from agedepth.errors import ConvergenceWarning, InputError
from agedepth.formats.output import PathLike
from agedepth.formats.tables.table import Source
from agedepth.inference.chains import converged
from agedepth.models.base import Model
from agedepth.models.catalogue import make_model
from agedepth.posterior import tables, tuned_records, verdict
from agedepth.section import Section
from agedepth.spectra import Record
from agedepth.units import Calendar


class Chronology(Queries, Figures, Exports):
    """An ensemble of age-depth curves. Every query reads the same curves.

    Depths and ages are in the units of the dates. For a section measured upwards, every "depth" is
    a height. Draws come as (chain, draw, ...); a single number as argument drops the last axis.
    """

    def __repr__(self) -> str:
        return "\n".join([*self.notes, *self.verdict])

    def _repr_html_(self) -> str:
        from agedepth.report.notebook import notebook_html

        return notebook_html(self.posterior, self.verdict, self.notes, self.summary())

    @property
    def converged(self) -> bool:
        """Whether R-hat is below 1.01, and the bulk and tail ESS above 1,000, at every depth."""
        return converged(self.posterior.draws.diagnostics)

    @property
    def verdict(self) -> list[str]:
        """Whether any records hold cycles and the fit converged; doubtful dates; extrapolation."""
        return [*verdict.headline(self.posterior), *verdict.cautions(self.posterior)]

    @property
    def notes(self) -> list[str]:
        """How the input was understood, and how the model treated it."""
        return verdict.notes(self.posterior)

    @property
    def model(self) -> Model:
        """The model, with the settings that were derived from the data filled in."""
        return make_model(self.posterior.model)

    @property
    def section(self) -> Section:
        """The section, with its axis and coring year filled in."""
        return self.posterior.problem.section

    @property
    def results(self) -> dict[str, float]:
        """The model's single numbers about the whole fit, by name."""
        return dict(self.posterior.draws.results)

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """The model's own tables, by name, such as "layer_rates"."""
        return {name: table.copy() for name, table in self.posterior.draws.tables.items()}

    @property
    def internal(self) -> Chronology:
        """The same fit without its systematic errors. If it has none, this is the fit itself."""
        return Chronology(self.posterior.internal or self.posterior)

    @property
    def seed(self) -> int:
        """The seed that repeats this fit."""
        return self.posterior.seed

    def horizons(self, horizons: Source, calendar: Calendar = "bp") -> pd.DataFrame:
        """The ages of a table's horizons: each has a `position`, perhaps `id` and `thickness`."""
        self._scale(calendar)
        return tables.horizon_table(self.posterior, self._horizons(horizons), calendar)

    def record_ages(self, calendar: Calendar = "bp") -> pd.DataFrame:
        """The cyclic records on the time axis: a row a measurement, with its age and range."""
        self._scale(calendar)
        self._require_record(0)
        return tuned_records.record_table(self.posterior, calendar)

    def tuned_record(self, index: int = 0) -> Record:
        """A cyclic record at even steps of its median age in Ma, ready for `ad.spectra`."""
        self._require_record(index)
        return tuned_records.tuned_record(self.posterior, index)

    def dates(self, calendar: Calendar = "bp") -> pd.DataFrame:
        """A row a date: its unmodelled and modelled age, how well it fits, and its input.

        `residual` is by how many errors the date is older than the model expects.
        """
        self._scale(calendar)
        return tables.date_table(self.posterior, calendar)

    def parameters(self) -> pd.DataFrame:
        """A row for each of the model's own parameters: its posterior and its diagnostics."""
        return tables.parameter_table(self.posterior)

    def diagnostics(self) -> pd.DataFrame:
        """`r_hat`, `ess_bulk` and `ess_tail` at every depth where a curve can bend or is dated."""
        return tables.diagnostic_table(self.posterior)

    def report(
        self,
        path: PathLike,
        calendar: Calendar = "bp",
        overwrite: bool = False,
        horizons: Source | None = None,
    ) -> None:
        """Write the report, one HTML file that needs no network."""
        from agedepth.report.page import write_report

        self._scale(calendar)
        named = None if horizons is None else self._horizons(horizons)
        write_report(self.posterior, path, calendar, overwrite, named)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write everything to one netCDF file, which `load`, xarray and ArviZ open."""
        from agedepth.formats.netcdf.posterior import write_posterior

        write_posterior(self.posterior, path, overwrite)

    def _require_record(self, index: int) -> None:
        count = len(self.posterior.problem.cycles)
        if index not in range(count):
            raise InputError(f"This fit has {count} cyclic record(s), so none has index {index}.")


def load(path: PathLike) -> Chronology:
    """Read a chronology that `Chronology.save` or the command wrote."""
    from agedepth.formats.netcdf.posterior import read_posterior

    chronology = Chronology(read_posterior(path))
    if not chronology.converged:
        warnings.warn(verdict.convergence(chronology.posterior), ConvergenceWarning, stacklevel=2)
    return chronology
