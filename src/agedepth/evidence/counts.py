"""Known durations between two depths, such as counted varves or cycles."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

import numpy as np
from pydantic import PositiveFloat

from agedepth.errors import InputError
from agedepth.evidence.factors import FactorKind
from agedepth.settings import Settings
from agedepth.units import YEARS_PER_UNIT, AgeUnit, Floats, convert_lengths

MAX_INTERVALS = 200

_COLUMNS = ("top", "base", "duration", "error")


class Interval(Settings):
    """The time between two depths, in the units of the dates.

    Attributes:
        top: One end.
        base: The other.
        duration: The time between them.
        error: Its error (1 sigma), which is normal and independent of any other.
    """

    top: float
    base: float
    duration: PositiveFloat
    error: PositiveFloat


@dataclass(frozen=True, eq=False)
class Counts:
    """Counted intervals, as `read_counts` returns them. Each array has an entry an interval.

    Attributes:
        top: The position of one end. In a fit, it is the upper one.
        base: That of the other.
        duration: The time between them.
        error: Its error (1 sigma).
        depth_unit: That of the positions. By default, that of the dates.
        age_unit: That of the durations. By default, that of the dates.
        notes: How the file was understood.
        heights: Whether the file said that the positions are heights.
    """

    top: Floats
    base: Floats
    duration: Floats
    error: Floats
    depth_unit: str | None = None
    age_unit: AgeUnit | None = None
    notes: tuple[str, ...] = ()
    heights: bool = False

    kind: ClassVar[str] = "counted intervals"
    factor_kinds: ClassVar[frozenset[FactorKind]] = frozenset({"pair"})

    def __post_init__(self) -> None:
        if len(self) > MAX_INTERVALS:
            raise InputError(
                f"There are {len(self):,} counted intervals; the limit is {MAX_INTERVALS}. "
                "Join adjacent ones."
            )

    def __len__(self) -> int:
        return len(self.top)

    def __repr__(self) -> str:
        return " ".join([f"<{len(self)} counted intervals>", *self.notes])

    @classmethod
    def of(cls, interval: Interval) -> Self:
        """One interval."""
        top, base, duration, error = (np.array([getattr(interval, name)]) for name in _COLUMNS)
        return cls(top, base, duration, error)

    @property
    def positions(self) -> Floats:
        """The ends of all intervals."""
        return np.append(self.top, self.base)

    def log_density(self, durations: Floats) -> Floats:
        """Of each count at true durations of (interval, any), up to a constant."""
        return -(((durations - self.duration[:, None]) / self.error[:, None]) ** 2) / 2

    def in_units(self, depth_unit: str | None, age_unit: AgeUnit) -> Self:
        """The same in the units of the dates."""
        factor = YEARS_PER_UNIT[self.age_unit or age_unit] / YEARS_PER_UNIT[age_unit]
        ends = np.array([self.top, self.base])
        if self.depth_unit and depth_unit:
            ends = convert_lengths(ends, self.depth_unit, depth_unit)
        return replace(
            self,
            top=ends[0],
            base=ends[1],
            duration=self.duration * factor,
            error=self.error * factor,
            depth_unit=depth_unit,
            age_unit=age_unit,
        )

    def to_stored(self) -> tuple[dict[str, Floats], dict[str, Any]]:
        """The intervals, and the rest as plain values."""
        about = {
            name: getattr(self, name) for name in ("depth_unit", "age_unit", "notes", "heights")
        }
        return {name: getattr(self, name) for name in _COLUMNS}, about

    @classmethod
    def from_stored(cls, columns: Mapping[str, Floats], about: Mapping[str, Any]) -> Self:
        """The inverse of `to_stored`."""
        return cls(**{**columns, **about, "notes": tuple(about["notes"])})


def join_counts(parts: Sequence[Counts], upwards: bool) -> Counts:
    """Counts in the same units as one, from the top down. Heights run `upwards`."""
    first, second, duration, error = (
        np.concatenate([getattr(part, name) for part in parts]) for name in _COLUMNS
    )
    sign = -1 if upwards else 1
    top, base = np.sort(sign * np.array([first, second]), axis=0)
    order = np.lexsort([error, duration, base, top])
    return replace(
        parts[0],
        top=sign * top[order],
        base=sign * base[order],
        duration=duration[order],
        error=error[order],
        notes=tuple(note for part in parts for note in part.notes),
    )
