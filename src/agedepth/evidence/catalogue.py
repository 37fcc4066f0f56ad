"""The kinds of evidence, other than dates, that a saved fit can hold."""

from collections.abc import Mapping
from typing import Any, Protocol, Self

from agedepth.evidence.counts import Counts
from agedepth.evidence.cycles import Cycles
from agedepth.evidence.factors import Evidence
from agedepth.evidence.lead210 import Lead210
from agedepth.units import Floats


class Storable(Evidence, Protocol):
    """Evidence that says how it is saved."""

    def to_stored(self) -> tuple[dict[str, Floats], dict[str, Any]]:
        """Numeric columns of one length, and the rest as values that JSON can hold."""

    @classmethod
    def from_stored(cls, columns: Mapping[str, Floats], about: Mapping[str, Any]) -> Self:
        """The inverse of `to_stored`."""


STORED_KINDS: dict[str, type[Storable]] = {"cycles": Cycles, "lead210": Lead210, "counts": Counts}
"""By the name that a file gives each, which must never change."""
