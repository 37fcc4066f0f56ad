"""`Chronology`, the result of every model, and `load`."""

import warnings
from typing import TYPE_CHECKING, Any, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agedepth.api.arguments import as_numbers, as_thickness, as_window, check_choice
from agedepth.errors import ConvergenceWarning, ExtrapolationWarning, InputError
from agedepth.formats.horizons import read_horizons
from agedepth.formats.output import PathLike
from agedepth.formats.table import Source
from agedepth.inference.chains import converged
from agedepth.models.base import Model
from agedepth.models.catalogue import make_model
from agedepth.posterior import queries, tables, tuning, verdict
from agedepth.posterior.hiatuses import measured_alone, nominal_depths
from agedepth.posterior.result import Posterior
from agedepth.section import Section
from agedepth.spectra import Record
from agedepth.units import Calendar, Floats, age_label, in_calendar

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from xarray import DataArray

Side = Literal["younger", "older"]
RateUnit = Literal["time/depth", "depth/time"]


class Chronology:
    """An ensemble of age-depth curves. Every query reads the same curves.

    Depths and ages are in the units of the dates. For a section measured upwards, every "depth" is
    a height. Draws come as (chain, draw, ...); a single number as argument drops the last axis.
    """

    def __init__(self, posterior: Posterior) -> None:
        self.posterior = posterior

    def __repr__(self) -> str:
        return "\n".join([*self.notes, *self.verdict])

    @property
    def converged(self) -> bool:
        """Whether R-hat is below 1.01, and the bulk and tail ESS above 1,000, at every depth."""
        return converged(self.posterior.draws.diagnostics)

    @property
    def verdict(self) -> list[str]:
        """Whether the fit converged, and then any doubtful dates and extrapolated depths."""
        return [verdict.convergence(self.posterior), *verdict.cautions(self.posterior)]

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
    def seed(self) -> int:
        """The seed that repeats this fit."""
        return self.posterior.seed

    def ages(
        self,
        depths: ArrayLike | None = None,
        thickness: ArrayLike | None = None,
        *,
        side: Side = "younger",
        calendar: Calendar = "bp",
    ) -> "DataArray":
        """Draws of the age at any depths. Their coordinate `extrapolated` flags them.

        Args:
            depths: By default, those of `summary()`.
            thickness: The full thickness of each sample. Its place within that is taken as unknown.
            side: Which side of a hiatus its very depth belongs to.
            calendar: "bp", "ce" (astronomical years) or "b2k".
        """
        check_choice("side", side, Side)
        check_choice("calendar", calendar, Calendar)
        at = self._positions(depths)
        ages = queries.ages_at(self.posterior, at, as_thickness(thickness, at), side == "older")
        unit = self.posterior.problem.dates.age_unit
        labelled = _label(
            in_calendar(ages, calendar, unit), "age", age_label(calendar, unit), depth=at
        )
        return _like(depths, self._flag(labelled, at))

    def summary(
        self,
        depths: ArrayLike | None = None,
        thickness: ArrayLike | None = None,
        *,
        step: float | None = None,
        calendar: Calendar = "bp",
    ) -> pd.DataFrame:
        """A row a depth: `median`, `mean`, `sd`, and the equal-tailed 68% and 95% ranges.

        If any depth lies beyond the dates, a last column, `extrapolated`, says which.

        Args:
            depths: By default those given to `fit`, or else round steps over the dated range.
            thickness: As for `ages`.
            step: A spacing of depths, instead of `depths`.
            calendar: As for `ages`.
        """
        check_choice("calendar", calendar, Calendar)
        if depths is not None and step is not None:
            raise InputError("Give either depths or a step, not both.")
        at = self._positions(depths, step)
        return tables.age_table(self.posterior, at, as_thickness(thickness, at), calendar)

    def duration(self, top: ArrayLike, base: ArrayLike) -> "DataArray":
        """Draws of the time between two depths, in either order, with any hiatuses between them."""
        ends = self._positions(top), self._positions(base)
        if len({end.size for end in ends} - {1}) > 1:
            raise InputError("top and base must be single depths, or lists of one length.")
        first, second = np.broadcast_arrays(*ends)
        time = queries.ages_at(self.posterior, second) - queries.ages_at(self.posterior, first)
        problem = self.posterior.problem
        labelled = _label(
            np.abs(time), "duration", problem.duration_unit, interval=range(len(first))
        )
        labelled = labelled.assign_coords(
            top=("interval", first),
            base=("interval", second),
            extrapolated=("interval", problem.extrapolated(first) | problem.extrapolated(second)),
        )
        return _like(base if np.ndim(base) else top, labelled)

    def rates(
        self,
        depths: ArrayLike | None = None,
        window: float | None = None,
        unit: RateUnit = "time/depth",
    ) -> "DataArray":
        """Draws of the mean rate over a window centred on each depth, without hiatuses and slumps.

        Args:
            depths: By default, those of `summary()`.
            window: Its thickness. By default, about a fiftieth of the dated range.
            unit: "time/depth" (such as yr/cm) or "depth/time". The result's `units` names it.
        """
        at = self._positions(depths)
        width = (
            queries.default_depth_window(self.posterior) if window is None else as_window(window)
        )
        rates = queries.time_per_depth(self.posterior, at, width)
        labelled = self._label_rates(rates, "time/depth", unit, width, depth=at)
        return _like(depths, self._flag(labelled, at))

    def rates_by_age(
        self, ages: ArrayLike, window: float | None = None, unit: RateUnit = "time/depth"
    ) -> "DataArray":
        """Draws of the mean rate over a window of time centred on each age.

        Nothing accumulates during a hiatus. A curve that does not reach an age gives NaN.

        Args:
            ages: Before 1950, in the unit of the dates.
            window: Its length. By default, about a fiftieth of the time spanned.
            unit: As for `rates`.
        """
        at = as_numbers("ages", ages)
        width = queries.default_age_window(self.posterior) if window is None else as_window(window)
        rates = queries.depth_per_time(self.posterior, at, width)
        return _like(ages, self._label_rates(rates, "depth/time", unit, width, age=at))

    def depths(self, ages: ArrayLike) -> "DataArray":
        """Draws of the depth of each age. A curve that does not reach an age gives NaN."""
        at = as_numbers("ages", ages)
        found = queries.positions_of(self.posterior, at)
        return _like(ages, _label(found, "depth", self.posterior.problem.depth_unit, age=at))

    def hiatuses(self) -> "DataArray":
        """Draws of the duration of each hiatus, from the top down, labelled by its depth.

        The coordinate `measured` is False where the dates do not fix a duration on its own: they
        give only the sum of hiatuses with no date between them, and nothing of one beyond them.
        """
        problem, ensemble = self.posterior.problem, self.posterior.draws.ensemble
        at = self.section.downward(nominal_depths(problem, ensemble))
        draws = _label(ensemble.jump_duration.copy(), "duration", problem.duration_unit, depth=at)
        return draws.assign_coords(measured=("depth", measured_alone(problem, ensemble)))

    def horizons(self, horizons: Source, calendar: Calendar = "bp") -> pd.DataFrame:
        """The ages of a table's horizons: each has a `position`, perhaps `id` and `thickness`."""
        check_choice("calendar", calendar, Calendar)
        return tables.horizon_table(self.posterior, self._horizons(horizons), calendar)

    def record_ages(self, calendar: Calendar = "bp") -> pd.DataFrame:
        """The cyclic records on the time axis: a row a measurement, with its age and range."""
        check_choice("calendar", calendar, Calendar)
        self._require_record(0)
        return tuning.record_table(self.posterior, calendar)

    def tuned_record(self, index: int = 0) -> Record:
        """A cyclic record at even steps of its median age in Ma, ready for `ad.spectra`."""
        self._require_record(index)
        return tuning.tuned_record(self.posterior, index)

    def dates(self, calendar: Calendar = "bp") -> pd.DataFrame:
        """A row a date: its unmodelled and modelled age, how well it fits, and its input.

        `residual` is by how many errors the date is older than the model expects.
        """
        check_choice("calendar", calendar, Calendar)
        return tables.date_table(self.posterior, calendar)

    def parameters(self) -> pd.DataFrame:
        """A row for each of the model's own parameters: its posterior and its diagnostics."""
        return tables.parameter_table(self.posterior)

    def diagnostics(self) -> pd.DataFrame:
        """`r_hat`, `ess_bulk` and `ess_tail` at every depth where a curve can bend or is dated."""
        return tables.diagnostic_table(self.posterior)

    def plot(self, ax: "Axes | None" = None, calendar: Calendar = "bp") -> "Figure":
        """The age-depth figure, on the axes given or in a new figure."""
        from agedepth.plots.age_depth import plot_age_depth

        check_choice("calendar", calendar, Calendar)
        return plot_age_depth(self.posterior, ax, calendar)

    def figure(
        self, name: str, calendar: Calendar = "bp", horizons: Source | None = None
    ) -> "Figure":
        """One of the report's further figures.

        Args:
            name: "record", "layer_rates", "rates", "hiatuses", "tuned", "horizons" or "traces".
            calendar: As for `ages`.
            horizons: A table, as for `horizons`.
        """
        from agedepth.plots.catalogue import View, figures_of

        check_choice("calendar", calendar, Calendar)
        view = View(
            self.posterior, calendar, None if horizons is None else self._horizons(horizons)
        )
        entries = figures_of(view)
        if name not in entries:
            known = ", ".join(entries) or "none but plot()"
            raise InputError(f"This fit has no figure {name!r}. It has: {known}.")
        return entries[name].draw(view)

    def report(
        self,
        path: PathLike,
        calendar: Calendar = "bp",
        overwrite: bool = False,
        horizons: Source | None = None,
    ) -> None:
        """Write the report, one HTML file that needs no network."""
        from agedepth.report.page import write_report

        check_choice("calendar", calendar, Calendar)
        named = None if horizons is None else self._horizons(horizons)
        write_report(self.posterior, path, calendar, overwrite, named)

    def save(self, path: PathLike, overwrite: bool = False) -> None:
        """Write everything to one netCDF file, which `load`, xarray and ArviZ open."""
        from agedepth.formats.netcdf import write_posterior

        write_posterior(self.posterior, path, overwrite)

    def _positions(self, depths: ArrayLike | None, step: float | None = None) -> Floats:
        if depths is None:
            return tables.default_positions(self.posterior, step)
        positions = as_numbers("depths", depths)
        grid, downward = self.posterior.draws.ensemble.depth, self.section.downward(positions)
        if ((downward < grid[0]) | (downward > grid[-1])).any():
            top, base = map(self.posterior.problem.describe, grid[[0, -1]])
            warnings.warn(
                f"Ages beyond the modelled range, {top} to {base}, are extrapolated and stop at "
                "the coring year. Give such depths to fit() to have them modelled in full.",
                ExtrapolationWarning,
                stacklevel=3,
            )
        return positions

    def _horizons(self, source: Source) -> pd.DataFrame:
        dates = self.posterior.problem.dates
        return read_horizons(source, dates.depth_unit, dates.axis)

    def _require_record(self, index: int) -> None:
        count = len(self.posterior.problem.cycles)
        if index not in range(count):
            raise InputError(f"This fit has {count} cyclic record(s), so none has index {index}.")

    def _flag(self, draws: "DataArray", positions: Floats) -> "DataArray":
        beyond = self.posterior.problem.extrapolated(positions)
        return draws.assign_coords(extrapolated=("depth", beyond))

    def _label_rates(
        self, rates: Floats, given: RateUnit, wanted: RateUnit, window: float, **axis: Floats
    ) -> "DataArray":
        check_choice("unit", wanted, RateUnit)
        problem = self.posterior.problem
        names = {"time": problem.duration_unit, "depth": problem.depth_unit}
        units = "/".join(names[part] for part in wanted.split("/"))
        with np.errstate(divide="ignore"):
            values = rates if given == wanted else 1 / rates
        return _label(values, "rate", units, **axis).assign_attrs(window=window)


def load(path: PathLike) -> Chronology:
    """Read a chronology that `Chronology.save` or the command wrote."""
    from agedepth.formats.netcdf import read_posterior

    chronology = Chronology(read_posterior(path))
    if not chronology.converged:
        warnings.warn(verdict.convergence(chronology.posterior), ConvergenceWarning, stacklevel=2)
    return chronology


def _label(draws: Floats, name: str, units: str, **axis: Any) -> "DataArray":
    from xarray import DataArray

    coords = {"chain": range(draws.shape[0]), "draw": range(draws.shape[1]), **axis}
    return DataArray(draws, coords, list(coords), name, {"units": units})


def _like(argument: ArrayLike | None, draws: "DataArray") -> "DataArray":
    return draws[..., 0] if argument is not None and np.ndim(argument) == 0 else draws
