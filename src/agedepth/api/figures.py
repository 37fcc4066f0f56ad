"""The figures of a `Chronology`. Each loads matplotlib only when it is drawn."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any, Literal

from agedepth.api.arguments import check_choice
from agedepth.api.samples import SampleAges
from agedepth.errors import InputError
from agedepth.formats.tables.table import Source
from agedepth.plots import proxies
from agedepth.plots.catalogue import View, figures_of
from agedepth.plots.chart import Chart
from agedepth.posterior.proxies import RateUnit
from agedepth.units import AgeUnit, Calendar

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

ProxyStyle = Literal["envelope", "bars"]
Against = Literal["age", "depth"]


class Figures(SampleAges):
    """The part of `Chronology` that draws."""

    def plot(
        self, ax: Axes | None = None, calendar: Calendar = "bp", age_unit: AgeUnit | None = None
    ) -> Figure:
        """The age-depth figure.

        Args:
            ax: Axes to draw on. By default, those of a new figure.
            calendar: "bp", "ce" (shown as BCE and CE) or "b2k".
            age_unit: "yr", "ka" or "Ma". By default, that of the dates.
        """
        from agedepth.plots.age_depth import plot_age_depth

        return plot_age_depth(self.posterior, self._scale(calendar, age_unit), _axes(ax))

    def plot_proxy(
        self,
        samples: Source,
        column: str | None = None,
        ax: Axes | None = None,
        *,
        style: ProxyStyle = "envelope",
        calendar: Calendar = "bp",
        age_unit: AgeUnit | None = None,
        **reading: Any,
    ) -> Figure:
        """A proxy against age, with the uncertainty of that age.

        Args:
            samples: A file or a DataFrame, as for `add_ages`.
            column: The proxy's heading, unless it is the only other column of numbers.
            ax: As for `plot`.
            style: "envelope" shades the values that each age could have. "bars" gives each
                measurement the ranges of its age.
            calendar: As for `plot`.
            age_unit: As for `plot`.
            **reading: As for `add_ages`.
        """
        check_choice("style", style, ProxyStyle)
        scale, proxy = self._scale(calendar, age_unit), self._proxy(samples, column, reading)
        chart = proxies.proxy_chart if style == "envelope" else proxies.proxy_bars_chart
        return _drawn([chart(self.posterior, proxy, scale)], ax)

    def plot_rate(
        self,
        ax: Axes | None = None,
        *,
        against: Against = "age",
        unit: RateUnit | None = None,
        window: float | None = None,
        calendar: Calendar = "bp",
        age_unit: AgeUnit | None = None,
    ) -> Figure:
        """The rate of accumulation, with its ranges.

        Args:
            ax: As for `plot`.
            against: "age" or "depth".
            unit: "time/depth" or "depth/time". By default the first for ages in years.
            window: The depth over which the rate is a mean, as for `rates`.
            calendar: As for `plot`.
            age_unit: As for `plot`. It sets the rate's unit of time too.
        """
        check_choice("against", against, Against)
        scale = self._scale(calendar, age_unit)
        unit = unit or proxies.usual_rate_unit(scale)
        check_choice("unit", unit, RateUnit)
        chart = proxies.rate_by_age_chart if against == "age" else proxies.rate_by_depth_chart
        return _drawn([chart(self.posterior, scale, unit, self._depth_window(window))], ax)

    def plot_flux(
        self,
        samples: Source,
        column: str | None = None,
        ax: Axes | None = None,
        *,
        density: str | None = None,
        window: float | None = None,
        calendar: Calendar = "bp",
        age_unit: AgeUnit | None = None,
        **reading: Any,
    ) -> Figure:
        """A flux against age, with the uncertainty of both its rate and its age.

        The arguments are those of `flux` and `plot`.
        """
        scale, width = self._scale(calendar, age_unit), self._depth_window(window)
        proxy = self._proxy(samples, column, reading, density)
        return _drawn([proxies.flux_chart(self.posterior, proxy, scale, width)], ax)

    def figure(
        self,
        name: str,
        calendar: Calendar = "bp",
        horizons: Source | None = None,
        *,
        age_unit: AgeUnit | None = None,
        ax: Axes | None = None,
    ) -> Figure:
        """One of the report's further figures.

        Args:
            name: Such as "accumulation", "hiatuses", "horizons", "priors" or "diagnostics"; with a
                cyclic record also "record", "cycle_evidence", "cycles", "rates", "layer_rates",
                "tuned" or "traces".
            calendar: As for `plot`.
            horizons: A table, as for `horizons`.
            age_unit: As for `plot`.
            ax: As for `plot`. A figure of several panels takes the place of these axes.
        """
        self._scale(calendar, age_unit)
        named = None if horizons is None else self._horizons(horizons)
        view = View(self.posterior, calendar, named, age_unit, _axes(ax))
        entries = figures_of(view)
        if name not in entries:
            raise InputError(f"This fit has no figure {name!r}. It has: {', '.join(entries)}.")
        drawn = entries[name].draw(view)
        return _drawn(drawn, ax) if isinstance(drawn, list) else drawn


def _axes(ax: Axes | None) -> Axes | None:
    from matplotlib.axes import Axes

    if ax is not None and not isinstance(ax, Axes):
        raise InputError(f"ax must be one matplotlib Axes, not a {type(ax).__name__}.")
    return ax


def _drawn(charts: list[Chart], ax: Axes | None) -> Figure:
    from agedepth.plots.drawing import draw_charts

    return draw_charts(charts, _axes(ax))
