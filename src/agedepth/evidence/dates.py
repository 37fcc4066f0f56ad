"""Dated levels: radiocarbon and calendar ages at known depths."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from agedepth.errors import InputError
from agedepth.evidence.analyses import Analyses
from agedepth.evidence.factors import FactorKind
from agedepth.evidence.shapes import Shape, Tabulated, TwoPiece
from agedepth.radiocarbon import Curve
from agedepth.units import AgeUnit, Floats

CALENDAR = "calendar"
"""The `curve` of a date that needs no calibration."""

REQUIRED_COLUMNS = ("id", "depth", "age", "error", "curve")
OPTIONAL_COLUMNS: dict[str, float | str] = {
    "delta_r": 0.0,
    "delta_std": 0.0,
    "thickness": 0.0,
    "t_a": np.nan,
    "t_b": np.nan,
    "outlier_prior": np.nan,
    "analyses": "",
    "limit": "",
    "depth_error": 0.0,
    "reservoir_group": "",
    "reservoir_drift": 0.0,
    "reservoir_length": 0.0,
    "systematic": "",
}
"""Each with its value when left out. NaN leaves the choice to the model."""

COLUMNS = (*REQUIRED_COLUMNS, *OPTIONAL_COLUMNS)

LIMIT_SIDES = {"": 0, "older": 1, "younger": -1}
"""By the `limit` of a date: whether its level is older or younger than its age."""

# A limit has no density of its own, so it goes with the factors that only some samplers can take.
_BEYOND_POINTS = {
    "limit": "older-than or younger-than limits",
    "depth_error": "uncertain depths",
    "reservoir_group": "shared reservoir offsets",
    "systematic": "systematic errors",
}
_SHAPES: dict[str, type[Shape]] = {"G": Analyses, "U": Analyses, "A": TwoPiece, "T": Tabulated}


@dataclass(frozen=True, eq=False)
class Dates:
    """The dated levels of one core or section, as `read_dates` returns them.

    Attributes:
        table: A row a date, from the top down. `age`, `error` (1 sigma), `delta_r` and `delta_std`
            are in `age_unit`, before 1950; for a radiocarbon date they are radiocarbon ages.
            `curve` is "calendar" or a key of `curves`. `depth` is the middle of the sample and
            `thickness` its full extent. `analyses` is empty unless a calendar age has some other
            `Shape` than the normal; `age` and `error` are then its mean and sd. `limit` is
            "older" or "younger" if the level is only known to be so. Dates of one
            `reservoir_group` share their `delta_r`, which wanders by `reservoir_drift` over
            `reservoir_length`. `systematic` is JSON: each group's error in this date. Further
            columns are the user's own, as text.
        curves: The calibration curves that the table names.
        age_unit: The unit of the ages, and of every age reported for them.
        depth_unit: The unit of `depth`, if known. It serves only as a label.
        axis: Whether the `depth` column grows downwards or, as heights do, upwards.
        source: The name of the file that the dates came from.
        notes: How that file was understood, in a line or two.
    """

    table: pd.DataFrame
    curves: Mapping[str, Curve] = field(default_factory=dict)
    age_unit: AgeUnit = "yr"
    depth_unit: str | None = None
    axis: Literal["depth", "height"] = "depth"
    source: str = ""
    notes: tuple[str, ...] = ()

    def __post_init__(self) -> None:
        table = self.table.assign(
            **{name: value for name, value in OPTIONAL_COLUMNS.items() if name not in self.table}
        )
        order = ["depth", *(name for name in COLUMNS[2:]), "id"]
        downwards = [self.axis == "depth"] + [True] * (len(order) - 1)
        # One order for any order of rows, so that a seed gives the same draws.
        table = table.sort_values(order, ascending=downwards, ignore_index=True)
        own = [name for name in table if name not in COLUMNS]
        object.__setattr__(self, "table", table[[*COLUMNS, *own]])

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return " ".join([f"<{len(self)} dates>", *self.notes])

    @property
    def kind(self) -> str:
        """What messages call them, with whatever only some models can take."""
        return f"dates with {' and '.join(self._extras)}" if self._extras else "dates"

    @property
    def factor_kinds(self) -> frozenset[FactorKind]:
        """A model must accept all of these."""
        return frozenset({"point", "shared"} if self._extras else {"point"})

    @cached_property
    def _extras(self) -> list[str]:
        return [words for name, words in _BEYOND_POINTS.items() if self.has(name).any()]

    def has(self, name: str) -> NDArray[np.bool_]:
        """Which dates have text or a number other than 0 in a column."""
        return self.table[name].to_numpy().astype(bool)

    @cached_property
    def sides(self) -> Floats:
        """1 where a level is older than its date, -1 where it is younger, and otherwise 0."""
        return np.array([LIMIT_SIDES[limit] for limit in self.table["limit"]], dtype=float)

    def column(self, name: str) -> Floats:
        """A numeric column of the table."""
        return self.table[name].to_numpy(dtype=float)

    @cached_property
    def analyses(self) -> dict[int, Shape]:
        """The dates that are not a single normal measurement, by row."""
        texts = enumerate(self.table["analyses"])
        return {row: shape_of(text) for row, text in texts if text}

    @property
    def positions(self) -> Floats:
        """The depth or height of each date."""
        return self.column("depth")


def shape_of(text: str) -> Shape:
    """What a cell of the column `analyses` stands for."""
    return _SHAPES[text[0]].from_text(text)


def join_dates(parts: Sequence[Dates]) -> Dates:
    """Several tables of dates from one section, as one."""
    if len(parts) == 1:
        return parts[0]
    for attribute in ("age_unit", "depth_unit", "axis"):
        found = {getattr(part, attribute) for part in parts} - {None}
        if len(found) > 1:
            raise InputError(
                f"The tables of dates differ in their {attribute} ({', '.join(sorted(found))}). "
                "Convert them to agree."
            )
    curves = {name: curve for part in parts for name, curve in part.curves.items()}
    for part in parts:
        for name, curve in part.curves.items():
            if curve.version != curves[name].version:
                raise InputError(f"Two different curves are called {name}. Rename one.")
    table = pd.concat([part.table for part in parts], ignore_index=True)
    return replace(
        parts[0],
        table=table.fillna({name: "" for name in table if name not in COLUMNS}),
        curves=curves,
        depth_unit=next((part.depth_unit for part in parts if part.depth_unit), None),
        source=", ".join(part.source for part in parts if part.source),
        notes=tuple(note for part in parts for note in part.notes),
    )
