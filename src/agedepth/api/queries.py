"""The ages, durations, rates and depths of a `Chronology`."""

from __future__ import annotations

from typing import TYPE_CHECKING, Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agedepth.api.arguments import as_number, as_numbers, as_thickness, as_window, check_choice
from agedepth.api.fitted import Fitted, label_draws, like
from agedepth.errors import InputError
from agedepth.posterior import queries, tables
from agedepth.posterior.events import Event, Interval
from agedepth.posterior.hiatuses import measured_alone, nominal_depths
from agedepth.posterior.proxies import RateUnit, rate_label
from agedepth.units import AgeUnit, Calendar, Floats, in_calendar

if TYPE_CHECKING:
    from xarray import DataArray

Side = Literal["younger", "older"]


class Queries(Fitted):
    """The part of `Chronology` that answers for depths and ages."""

    def ages(
        self,
        depths: ArrayLike | None = None,
        thickness: ArrayLike | None = None,
        *,
        side: Side = "younger",
        calendar: Calendar = "bp",
    ) -> DataArray:
        """Draws of the age at any depths. Their coordinate `extrapolated` flags them.

        Args:
            depths: By default, those of `summary()`.
            thickness: The full thickness of each sample. Its place within that is taken as unknown.
            side: Which side of a hiatus its very depth belongs to.
            calendar: "bp", "ce" (astronomical years) or "b2k".
        """
        check_choice("side", side, Side)
        scale, at = self._scale(calendar), self._positions(depths)
        ages = queries.ages_at(self.posterior, at, as_thickness(thickness, at), side == "older")
        labelled = label_draws(
            in_calendar(ages, calendar, scale.given), "age", scale.label, depth=at
        )
        return like(depths, self._flag(labelled, at))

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
        self._scale(calendar)
        at = self._positions(depths, step)
        return tables.age_table(self.posterior, at, as_thickness(thickness, at), calendar)

    def duration(self, top: ArrayLike, base: ArrayLike) -> DataArray:
        """Draws of the time between two depths, in either order, with any hiatuses between them."""
        ends = self._positions(top), self._positions(base)
        if len({end.size for end in ends} - {1}) > 1:
            raise InputError("top and base must be single depths, or lists of one length.")
        first, second = np.broadcast_arrays(*ends)
        time = queries.ages_at(self.posterior, second) - queries.ages_at(self.posterior, first)
        problem = self.posterior.problem
        labelled = label_draws(
            np.abs(time), "duration", problem.duration_unit, interval=range(len(first))
        )
        labelled = labelled.assign_coords(
            top=("interval", first),
            base=("interval", second),
            extrapolated=("interval", problem.extrapolated(first) | problem.extrapolated(second)),
        )
        return like(base if np.ndim(base) else top, labelled)

    def event(
        self,
        depth: float,
        thickness: float = 0.0,
        *,
        name: str | None = None,
        side: Side = "younger",
        calendar: Calendar = "bp",
        age_unit: AgeUnit | None = None,
    ) -> Event:
        """The age of one level, which can be compared with events of this or another chronology.

        Args:
            depth: Its middle.
            thickness: As for `ages`.
            name: What it is called when printed. By default, its depth.
            side: As for `ages`.
            calendar: As for `ages`.
            age_unit: "yr", "ka" or "Ma". By default, that of the dates.
        """
        check_choice("side", side, Side)
        scale, problem = self._scale(calendar, age_unit), self.posterior.problem
        at = self._positions([as_number("depth", depth)])
        ages = queries.ages_at(self.posterior, at, as_thickness(thickness, at), side == "older")
        name = name or problem.describe(problem.section.downward(at)[0])
        return Event(name, ages[..., 0], bool(problem.extrapolated(at)[0]), scale, self.posterior)

    def interval(self, top: float, base: float, *, age_unit: AgeUnit | None = None) -> Interval:
        """The time between two depths, in either order, as `duration` gives it, ready to print."""
        section = self.posterior.problem.section
        ends = sorted([as_number("top", top), as_number("base", base)], key=section.downward)
        younger, older = (self.event(end, age_unit=age_unit) for end in ends)
        return older.time_until(younger)

    def rates(
        self,
        depths: ArrayLike | None = None,
        window: float | None = None,
        unit: RateUnit = "time/depth",
    ) -> DataArray:
        """Draws of the mean rate over a window centred on each depth, without hiatuses and slumps.

        Args:
            depths: By default, those of `summary()`.
            window: Its thickness. By default, about a fiftieth of the dated range.
            unit: "time/depth" (such as yr/cm) or "depth/time". The result's `units` names it.
        """
        at = self._positions(depths)
        width = self._depth_window(window)
        rates = queries.time_per_depth(self.posterior, at, width)
        labelled = self._label_rates(rates, "time/depth", unit, width, depth=at)
        return like(depths, self._flag(labelled, at))

    def rates_by_age(
        self, ages: ArrayLike, window: float | None = None, unit: RateUnit = "time/depth"
    ) -> DataArray:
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
        return like(ages, self._label_rates(rates, "depth/time", unit, width, age=at))

    def depths(self, ages: ArrayLike) -> DataArray:
        """Draws of the depth of each age. A curve that does not reach an age gives NaN."""
        at = as_numbers("ages", ages)
        found = queries.positions_of(self.posterior, at)
        return like(ages, label_draws(found, "depth", self.posterior.problem.depth_unit, age=at))

    def hiatuses(self) -> DataArray:
        """Draws of the duration of each hiatus, from the top down, labelled by its depth.

        The coordinate `measured` is False where the dates do not fix a duration on its own: they
        give only the sum of hiatuses with no date between them, and nothing of one beyond them.
        """
        problem, ensemble = self.posterior.problem, self.posterior.draws.ensemble
        at = problem.section.downward(nominal_depths(problem, ensemble))
        draws = label_draws(
            ensemble.jump_duration.copy(), "duration", problem.duration_unit, depth=at
        )
        return draws.assign_coords(measured=("depth", measured_alone(problem, ensemble)))

    def _label_rates(
        self, rates: Floats, given: RateUnit, wanted: RateUnit, window: float, **axis: Floats
    ) -> DataArray:
        check_choice("unit", wanted, RateUnit)
        problem = self.posterior.problem
        units = rate_label(wanted, problem.duration_unit, problem.depth_unit)
        with np.errstate(divide="ignore"):
            values = rates if given == wanted else 1 / rates
        return label_draws(values, "rate", units, **axis).assign_attrs(window=window)
