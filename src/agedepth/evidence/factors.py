"""What a model needs to know of any kind of evidence."""

from typing import Literal, Protocol, runtime_checkable

from agedepth.units import Floats

FactorKind = Literal["point", "pair", "shared", "stretch"]
"""What a likelihood factor depends on: the age at one depth, the ages at two, ages and a parameter
common to several factors, or the rate over a range of depths."""


@runtime_checkable
class Evidence(Protocol):
    """Measurements that bear on the ages of a section."""

    @property
    def kind(self) -> str:
        """What messages call it, such as "dates"."""

    @property
    def factor_kinds(self) -> frozenset[FactorKind]:
        """A model must accept all of these."""

    @property
    def positions(self) -> Floats:
        """Where it lies, as the user gave it."""

    @property
    def notes(self) -> tuple[str, ...]:
        """How the input was understood."""
