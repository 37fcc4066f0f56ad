"""What can be said of dates beside their table: further levels, and the errors that they share.

Each of these ends up in the columns of `Dates`, just as if the table had said it.
"""

import json
from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from pydantic import (
    ConfigDict,
    Field,
    NonNegativeFloat,
    PositiveFloat,
    field_validator,
    model_validator,
)

from agedepth.errors import InputError
from agedepth.evidence.analyses import Analyses
from agedepth.evidence.dates import CALENDAR, Dates
from agedepth.evidence.shapes import Shape, Tabulated, TwoPiece
from agedepth.section import Section
from agedepth.settings import Settings
from agedepth.units import YEARS_PER_UNIT, AgeUnit

MOST_TABULATED = 20_000

_FORMS = (
    {"age", "error"},
    {"age", "minus", "plus"},
    {"between"},
    {"ages", "density"},
    {"older_than"},
    {"older_than", "error"},
    {"younger_than"},
    {"younger_than", "error"},
)
_AGES = ("age", "error", "minus", "plus", "between", "ages", "older_than", "younger_than")
_WIDEST = 250  # in the width of a density's peak: the models' tables could not resolve more


class Level(Settings):
    """What is known of one level's calendar age, before 1950.

    Attributes:
        depth: Where it is, in the unit of the dates' depths.
        id: What tables call it. By default, its depth.
        depth_error: The error of the depth (1 sigma).
        age: With `error`, a normal age. With `minus` and `plus`, an asymmetric one.
        error: The error (1 sigma) of `age` or of a limit.
        minus: The error towards younger ages.
        plus: The error towards older ages.
        between: The ends of a uniform age.
        ages: With `density`, a table that is joined by straight lines.
        density: The likelihood at each of `ages`, on any scale.
        older_than: A minimum age.
        younger_than: A maximum age, such as that of a detrital grain.
        outlier_prior: The chance that it is wrong. By default, as for any date.
        age_unit: That of its ages. By default, that of the dates, or else years.
    """

    model_config = ConfigDict(coerce_numbers_to_str=True)

    depth: float
    id: str | None = None
    depth_error: NonNegativeFloat = 0.0
    age: float | None = None
    error: NonNegativeFloat | None = None
    minus: PositiveFloat | None = None
    plus: PositiveFloat | None = None
    between: tuple[float, float] | None = None
    ages: tuple[float, ...] | None = Field(None, min_length=2, max_length=MOST_TABULATED)
    density: tuple[NonNegativeFloat, ...] | None = None
    older_than: float | None = None
    younger_than: float | None = None
    outlier_prior: float | None = Field(None, ge=0, lt=1)
    age_unit: AgeUnit | None = None

    @model_validator(mode="after")
    def _check_form(self) -> Self:
        if {name for name in set().union(*_FORMS) if getattr(self, name) is not None} not in _FORMS:
            raise ValueError(
                "give one of: age and error; age, minus and plus; between; ages and density; "
                "older_than; younger_than (a limit may have an error)"
            )
        if self.between and self.between[0] == self.between[1]:
            raise ValueError("'between' needs two different ages")
        if self.ages and self.density is not None:
            if not len(self.density) == len(self.ages) == len(set(self.ages)):
                raise ValueError("'ages' must all differ, and each needs one 'density'")
            if not any(self.density):
                raise ValueError("'density' must be above 0 somewhere")
        if (shape := self.shape) and np.ptp(shape.window(4.0)) * shape.curve[1].max() > _WIDEST:
            raise ValueError(
                f"the density spreads over more than {_WIDEST} times the width of its peak; "
                "cut off its far tails"
            )
        return self

    @property
    def shape(self) -> Shape | None:
        """Its density, unless it is normal or a limit."""
        if self.between:
            middle, half = np.mean(self.between), np.ptp(self.between) / 2
            return Analyses(np.array([middle]), np.array([half]), np.array([True]))
        if self.ages:
            order = np.argsort(self.ages)
            return Tabulated(np.array(self.ages)[order], np.array(self.density)[order])
        if self.age is not None and self.minus and self.plus:
            return TwoPiece(self.age, self.minus, self.plus)
        return None

    def in_unit(self, unit: AgeUnit) -> Self:
        """The same with its ages in another unit."""
        factor = YEARS_PER_UNIT[self.age_unit or unit] / YEARS_PER_UNIT[unit]
        given = self.model_dump(exclude_none=True) | {"age_unit": unit}
        scaled = {name: np.multiply(given[name], factor).tolist() for name in given.keys() & _AGES}
        return type(self)(**given | scaled)

    def row(self) -> dict[str, Any]:
        """As a row of `Dates.table`."""
        ages = {"": self.age, "older": self.older_than, "younger": self.younger_than}
        limit, shape = next((side for side, age in ages.items() if age is not None), ""), self.shape
        age, error = shape.moments if shape else (ages[limit], self.error or 0.0)
        return {
            "id": self.id or f"{self.depth:g}",
            "depth": self.depth,
            "age": age,
            "error": error,
            "curve": CALENDAR,
            "analyses": str(shape or ""),
            "limit": limit,
            "depth_error": self.depth_error,
            "outlier_prior": np.nan if self.outlier_prior is None else self.outlier_prior,
        }


class _Group(Settings):
    model_config = ConfigDict(coerce_numbers_to_str=True)

    name: str = Field(min_length=1)
    dates: tuple[str, ...] | None = Field(None, min_length=1)

    def __init__(self, name: str | None = None, **settings: Any) -> None:
        super().__init__(**({} if name is None else {"name": name}), **settings)

    @field_validator("dates", mode="before")
    @classmethod
    def _one_as_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, str) else given

    def _members(self, dates: Dates, usual: NDArray[np.bool_]) -> NDArray[np.bool_]:
        if self.dates is None:
            if not usual.any():
                raise self._error("no date belongs to it; list their IDs as `dates`")
            return usual
        if unknown := sorted(set(self.dates) - set(dates.table["id"])):
            raise self._error(f"there is no date with the ID {', '.join(unknown[:8])}")
        return dates.table["id"].isin(self.dates).to_numpy()

    def _error(self, fault: str) -> InputError:
        return InputError(f"{type(self).__name__} {self.name!r}: {fault}.")


class Reservoir(_Group):
    """One unknown offset, by which a group of dates is too old. It is in the unit of the dates.

    Attributes:
        name: What tables and figures call it.
        dates: The IDs of its dates. By default, those whose `reservoir_group` is `name`; or, if the
            table has no groups, all radiocarbon dates.
        mean: The mean of its normal prior. By default, the dates' `delta_r`.
        sd: The sd of that prior. By default, their `delta_std`.
        by_zone: Give each zone between the section's hiatuses and boundaries an offset of its own.
        changes: Depths at which the offset changes abruptly.
        drift: The sd of a slow variation with depth.
        length: The distance over which it drifts. By default, a third of the group's range.
    """

    mean: float | None = None
    sd: PositiveFloat | None = None
    by_zone: bool = False
    changes: tuple[float, ...] = ()
    drift: PositiveFloat | None = None
    length: PositiveFloat | None = None

    @model_validator(mode="after")
    def _check_drift(self) -> Self:
        if self.length and not self.drift:
            raise ValueError("'length' needs a 'drift'")
        return self

    def applied(self, dates: Dates, section: Section) -> Dates:
        """The dates with this offset in their columns."""
        table, grouped = dates.table.copy(), dates.has("reservoir_group")
        own = (table["reservoir_group"] == self.name).to_numpy()
        rows = self._members(dates, own if grouped.any() else table["curve"].to_numpy() != CALENDAR)
        if (taken := rows & grouped & ~own).any():
            raise self._error(f"date {table['id'][taken].iloc[0]} is already in another group")
        given = {"delta_r": self.mean, "delta_std": self.sd}
        given |= {"reservoir_drift": self.drift, "reservoir_length": self.length}
        for column, value in given.items():
            if value is not None:
                if not table.loc[rows, column].isin([0, value]).all():
                    raise self._error(f"the table gives its dates another {column}; keep one")
                table.loc[rows, column] = value
        if self.by_zone and not section.breaks:
            raise self._error("by_zone needs hiatuses or boundaries; or give depths as `changes`")
        cuts = [*section.downward(self.changes), *(b.depth for b in section.breaks * self.by_zone)]
        zones = np.searchsorted(np.unique(cuts), section.downward(dates.positions[rows]))
        names = [f"{self.name}, zone {zone + 1}" if cuts else self.name for zone in zones]
        table.loc[rows, "reservoir_group"] = names
        return replace(dates, table=table)


class Systematic(_Group):
    """An error that a group of dates has in common, such as that of a tracer or decay constant.

    Attributes:
        name: What tables and figures call it.
        dates: The IDs of its dates. By default, all but those with an error of 0.
        percent: The error (1 sigma), as a percentage of each age.
        error: The error (1 sigma), if it is the same for all, in the unit of the dates.
    """

    percent: float | None = Field(None, gt=0, le=25)
    error: PositiveFloat | None = None

    @model_validator(mode="after")
    def _check_size(self) -> Self:
        if (self.percent is None) == (self.error is None):
            raise ValueError("give either 'percent' or 'error'")
        return self

    def applied(self, dates: Dates, section: Section) -> Dates:
        """The dates with this error in their column `systematic`."""
        texts, ages = list(dates.table["systematic"]), dates.column("age").tolist()
        for row in np.flatnonzero(self._members(dates, dates.has("error"))):
            errors = json.loads(texts[row] or "{}")
            if self.name in errors:
                raise self._error(f"date {dates.table['id'][row]} has it twice; keep one")
            errors[self.name] = self.error or abs(ages[row]) * (self.percent or 0) / 100
            texts[row] = json.dumps(errors, sort_keys=True, ensure_ascii=False)
        return replace(dates, table=dates.table.assign(systematic=texts))


def as_dates(levels: Sequence[Level], like: Dates | None) -> Dates:
    """Levels as a table, in the units of another."""
    stated = {level.age_unit for level in levels}
    if like is None and None in stated and stated - {None, "yr"}:
        raise InputError("Some levels have an age_unit and others have none. Give it for each.")
    unit = like.age_unit if like else min(level.age_unit or "yr" for level in levels)
    table = pd.DataFrame([level.in_unit(unit).row() for level in levels])
    return Dates(table, {}, unit, None, like.axis if like else "depth")
