"""Reservoir offsets and mixing shares that several dates have in common, inferred with the ages."""

from dataclasses import dataclass, replace
from functools import cached_property
from itertools import product
from typing import Self

import numpy as np
from pydantic import NonNegativeFloat, model_validator

from agedepth.errors import InputError
from agedepth.inference.exact import Grid
from agedepth.models.oxcal.outlier_models import Factors
from agedepth.radiocarbon import mix_curves
from agedepth.settings import Settings
from agedepth.units import YEARS_PER_UNIT, Floats

_CELLS = {1: 24, 2: 10}
MOST_UNKNOWNS = max(_CELLS)


class Quantity(Settings):
    """An offset in 14C years, or a percentage.

    Attributes:
        mean: Of its normal prior.
        sd: Of that prior.
        name: Makes it one unknown of all the dates that use it. Without a name, an offset is
            independent from date to date, and a percentage is fixed.
        limits: The range of a named one. With no `sd` it is uniform there.
    """

    mean: float = 0.0
    sd: NonNegativeFloat = 0.0
    name: str | None = None
    limits: tuple[float, float] | None = None

    @model_validator(mode="after")
    def _check_limits(self) -> Self:
        if (self.name is None) != (self.limits is None):
            raise ValueError("'name' and 'limits' go together")
        if self.limits and self.limits[0] >= self.limits[1]:
            raise ValueError("'limits' must ascend")
        return self

    def below(self, values: Floats) -> Floats:
        """The prior's distribution function, up to a factor and a constant."""
        from scipy.special import ndtr

        return ndtr((values - self.mean) / self.sd) if self.sd else values

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Draws from the prior of a named one."""
        assert self.limits is not None
        values = np.linspace(*self.limits, 1001)
        below = self.below(values)
        return np.interp(rng.uniform(below[0], below[-1], count), below, values)


class CarbonSource(Settings):
    """Where some dates' carbon came from. It replaces their `curve`, `delta_r` and `delta_std`.

    Attributes:
        dates: Their IDs.
        curves: One or two keys of `Dates.curves`.
        offsets: The offset on each.
        percent: The share of the second curve.
    """

    dates: tuple[str, ...]
    curves: tuple[str] | tuple[str, str]
    offsets: tuple[Quantity, ...]
    percent: Quantity = Quantity()

    @model_validator(mode="after")
    def _check_offsets(self) -> Self:
        if len(self.offsets) != len(self.curves):
            raise ValueError("give one offset for each curve")
        return self

    def given(self, values: dict[str | None, float]) -> tuple[float, float, float]:
        """The second curve's share, and the offset and its error, at these values by name."""
        share = values.get(self.percent.name, self.percent.mean) / 100
        weights = np.array([1 - share, share][: len(self.offsets)])
        means = [values.get(part.name, part.mean) for part in self.offsets]
        sds = [0.0 if part.name in values else part.sd for part in self.offsets]
        return share, float(weights @ means), float(np.linalg.norm(weights * sds))


@dataclass(frozen=True, eq=False)
class SharedFactors(Factors):
    """Likelihoods for each value of the unknowns, whose axes follow the outliers' scales."""

    sources: tuple[CarbonSource, ...]

    @cached_property
    def unknowns(self) -> list[Quantity]:
        """The named quantities."""
        parts = (part for source in self.sources for part in (*source.offsets, source.percent))
        found = list(dict.fromkeys(part for part in parts if part.name))
        if not 1 <= len(found) == len({part.name for part in found}) <= MOST_UNKNOWNS:
            raise InputError(
                f"Carbon sources need 1 to {MOST_UNKNOWNS} differently named unknowns."
            )
        dates = self.problem.dates
        known = {*dates.table["id"], *dates.curves}
        for source in self.sources:
            if missing := sorted({*source.dates, *source.curves} - known):
                raise InputError(
                    f"A carbon source names {missing[0]!r}, which is no date or curve."
                )
        return found

    @property
    def first_scales(self) -> tuple[Floats, ...]:
        """The edges of even cells for each outlier scale, and then for each unknown."""
        count = _CELLS[len(self.unknowns)] + 1
        own = (np.linspace(*part.limits, count) for part in self.unknowns if part.limits)
        return (*super().first_scales, *own)

    def prior_masses(self, grid: Grid) -> list[Floats]:
        """As for `Factors`."""
        axes = zip(self.unknowns, grid.scales[len(self.uncertain) :], strict=True)
        return [*super().prior_masses(grid), *(np.diff(part.below(edges)) for part, edges in axes)]

    def on(self, edges: Floats, grid: Grid) -> tuple[Floats, Floats]:
        """As for `Factors`."""
        first = len(self.uncertain)
        of_outliers = replace(grid, scales=grid.scales[:first])
        middles = [(axis[1:] + axis[:-1]) / 2 for axis in grid.scales[first:]]
        parts = [self._given(values).on(edges, of_outliers) for values in product(*middles)]
        whole, outlying = (
            np.stack(each, axis=2).reshape(len(edges), -1, grid.cells)
            for each in zip(*parts, strict=True)
        )
        return whole, outlying

    def _given(self, values: tuple[float, ...]) -> Factors:
        dates = self.problem.dates
        by_name = {part.name: value for part, value in zip(self.unknowns, values, strict=True)}
        table, curves = dates.table.copy(), dict(dates.curves)
        for number, source in enumerate(self.sources):
            share, *offset = source.given(by_name)
            rows, name = table["id"].isin(source.dates), f"carbon source {number}"
            first, *second = (dates.curves[key] for key in source.curves)
            curves[name] = mix_curves(first, second[0], 1 - share) if second else first
            table.loc[rows, "curve"] = name
            table.loc[rows, ["delta_r", "delta_std"]] = np.divide(
                offset, YEARS_PER_UNIT[dates.age_unit]
            )
        changed = replace(
            dates, curves={name: curves[name] for name in curves if name in set(table["curve"])}
        )
        # The rows must keep their order, which a new table of dates would sort afresh.
        object.__setattr__(changed, "table", table)
        return Factors(replace(self.problem, evidence=(changed,)), self.models)
