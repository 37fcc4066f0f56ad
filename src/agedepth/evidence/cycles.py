"""A proxy record with astronomical cycles in it."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar, Literal, Self

import numpy as np

from agedepth.errors import InputError
from agedepth.evidence.factors import FactorKind
from agedepth.section import Section
from agedepth.spectra import Preparation, Record, Targets, prepare_record
from agedepth.spectra.arrays import as_column
from agedepth.units import METRES_PER_UNIT, Floats, convert_lengths


@dataclass(frozen=True, eq=False)
class Cycles:
    """One proxy's measurements, as `read_cycles` returns them.

    They are kept as measured, because the best even spacing depends on the rates that a model
    allows. A fit holds a copy with the unit, the targets and the preparation filled in.

    Attributes:
        positions: The depth or height of each measurement.
        values: The proxy.
        targets: The cycles to look for. By default, `orbital_targets` at the age of the dates.
        preparation: How to make an even record, with lengths in `depth_unit`.
        name: What figures and tables call the proxy.
        depth_unit: The unit of the positions. By default that of the dates, or else metres.
        axis: Whether positions grow downwards or upwards. By default, as for the dates.
        source: The name of the file.
        notes: How that file was understood.
    """

    positions: Floats
    values: Floats
    targets: Targets | None = None
    preparation: Preparation = field(default_factory=Preparation)
    name: str = "value"
    depth_unit: str | None = None
    axis: Literal["depth", "height"] | None = None
    source: str = ""
    notes: tuple[str, ...] = ()

    kind: ClassVar[str] = "a cyclic record"
    factor_kinds: ClassVar[frozenset[FactorKind]] = frozenset({"stretch"})

    def __post_init__(self) -> None:
        positions, values = as_column(self.positions, "positions"), as_column(self.values, "values")
        if not 0 < positions.size == values.size or not np.isfinite([positions, values]).all():
            raise InputError(f"{self.label}: each position needs one value, and both be finite.")
        if self.depth_unit not in (None, *METRES_PER_UNIT):
            raise InputError(
                f"{self.label}: rates need a known unit of length, not {self.depth_unit!r}. "
                f"Use one of {', '.join(METRES_PER_UNIT)}."
            )
        order = np.lexsort([values, positions])
        object.__setattr__(self, "positions", positions[order])
        object.__setattr__(self, "values", values[order])

    def __len__(self) -> int:
        return self.positions.size

    def __repr__(self) -> str:
        return " ".join([f"<a record of {len(self):,} values>", *self.notes])

    @property
    def label(self) -> str:
        """What messages call this record."""
        if self.name.lower() == "value":
            return self.source or "The record"
        return f"{self.name} ({self.source})" if self.source else self.name

    @property
    def metres(self) -> float:
        """The length of the unit of position."""
        return METRES_PER_UNIT[self.depth_unit or "m"]

    def in_unit(self, unit: str) -> Self:
        """The same record in another unit. If it had none, it is taken to be in this one."""
        if self.depth_unit in (None, unit):
            return replace(self, depth_unit=unit)
        return replace(
            self,
            positions=convert_lengths(self.positions, str(self.depth_unit), unit),
            preparation=self.preparation.scaled(self.metres / METRES_PER_UNIT[unit]),
            depth_unit=unit,
        )

    def for_rates(self, slowest: float) -> Self:
        """The same record, to be thinned as far as its targets allow at this rate in m/Myr."""
        assert self.targets is not None
        if self.preparation.step or self.preparation.highest_frequency:
            return self
        highest = {"highest_frequency": float(self.targets.frequency.max() / slowest * self.metres)}
        return replace(self, preparation=self.preparation.model_copy(update=highest))

    def with_trend(self) -> Self:
        """The same record, to keep its trend unless the user said how to remove it."""
        if self.preparation.lowest_frequency:
            return self
        return replace(self, preparation=self.preparation.model_copy(update={"detrend": False}))

    def prepared(self, section: Section | None = None) -> Record:
        """The even record, in metres. On a section it runs downwards, with the slumps cut out."""
        section = section or Section()
        depths = section.downward(self.positions)
        top, base = section.slump_edges.T
        settled = ~((depths[:, None] > top) & (depths[:, None] < base)).any(axis=1)
        order = np.argsort(depths[settled], kind="stable")
        try:
            record = prepare_record(
                section.without_slumps(depths[settled][order]),
                self.values[settled][order],
                self.preparation,
                unit=self.depth_unit or "m",
            )
        except InputError as error:
            raise InputError(f"{self.label}: {error}") from None
        cut = "" if settled.all() else f"Cut out {np.count_nonzero(~settled):,} samples in slumps. "
        return replace(record.scaled(self.metres), description=cut + record.description)

    def to_stored(self) -> tuple[dict[str, Floats], dict[str, Any]]:
        """The measurements, and the rest as plain values."""
        about = {name: getattr(self, name) for name in ("name", "depth_unit", "axis", "source")}
        about["notes"] = self.notes
        about["preparation"] = self.preparation.model_dump()
        about["targets"] = self.targets and self.targets.to_frame().to_dict("list")
        return {"positions": self.positions, "values": self.values}, about

    @classmethod
    def from_stored(cls, columns: Mapping[str, Floats], about: Mapping[str, Any]) -> Self:
        """The inverse of `to_stored`."""
        import pandas as pd

        rebuilt = {
            "notes": tuple(about["notes"]),
            "preparation": Preparation(**about["preparation"]),
            "targets": about["targets"] and Targets.from_frame(pd.DataFrame(about["targets"])),
        }
        return cls(**{**columns, **about, **rebuilt})
