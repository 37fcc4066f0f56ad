"""The astronomical frequencies to look for in a record."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from agedepth.errors import InputError
from agedepth.spectra.arrays import as_column, table
from agedepth.units import Floats

if TYPE_CHECKING:
    import pandas as pd

# In cycles/Myr, for any age, and wide enough for the long modulations. They catch a wrong unit.
_PLAUSIBLE = {"eccentricity": (0.05, 30), "obliquity": (0.3, 250), "precession": (25, 300)}


@dataclass(frozen=True, eq=False, init=False)
class Targets:
    """Frequencies of astronomical cycles, with their uncertainty.

    Attributes:
        frequency: In cycles/Myr.
        cycle: Each one's name, usually "eccentricity", "obliquity" or "precession".
        sd: Each one's whole standard deviation, in cycles/Myr. Zero if none was given.
        shared_sd: The part of `sd` that moves all the targets together, from the precession
            constant: `frequency + z * shared_sd` for one standard normal z.
    """

    frequency: Floats
    cycle: tuple[str, ...]
    sd: Floats
    shared_sd: Floats

    def __init__(
        self,
        frequency: ArrayLike,
        cycle: Sequence[str],
        sd: ArrayLike | None = None,
        shared_sd: ArrayLike | None = None,
    ) -> None:
        frequency = as_column(frequency, "target frequencies")
        if frequency.size == 0:
            raise InputError("There are no targets. Give at least one frequency.")
        shared = as_column(
            np.zeros(frequency.size) if shared_sd is None else shared_sd, "shared_sd"
        )
        whole = shared if sd is None else as_column(sd, "targets' sd")
        if isinstance(cycle, str) or not len(cycle) == whole.size == shared.size == frequency.size:
            raise InputError(
                f"Each of the {frequency.size} targets needs its own cycle name, and its own sd "
                "if any has one."
            )
        for row, target in enumerate(zip(frequency, cycle, whole, shared, strict=True), start=1):
            if fault := target_fault(*target):
                raise InputError(f"Target {row}: {fault}.")
        object.__setattr__(self, "frequency", frequency)
        object.__setattr__(self, "cycle", tuple(name.strip() for name in cycle))
        object.__setattr__(self, "sd", whole)
        object.__setattr__(self, "shared_sd", shared)

    @classmethod
    def from_frame(cls, frame: pd.DataFrame) -> Targets:
        """Targets from the columns `frequency`, `orbital_cycle` and, optionally, `sd`, `shared_sd`.

        An empty standard deviation counts as zero.
        """
        for name in ("frequency", "orbital_cycle"):
            if name not in frame:
                raise InputError(
                    f"The targets have no column '{name}'. They need 'frequency', in cycles/Myr, "
                    "and 'orbital_cycle'."
                )
        errors = {name: frame[name].fillna(0) for name in ("sd", "shared_sd") if name in frame}
        return cls(frame["frequency"], list(frame["orbital_cycle"]), **errors)

    def __len__(self) -> int:
        return self.frequency.size

    @property
    def period(self) -> Floats:
        """In Myr."""
        return 1 / self.frequency

    @property
    def own_sd(self) -> Floats:
        """The part of `sd` that is not shared."""
        return np.sqrt(self.sd**2 - self.shared_sd**2)

    @property
    def labels(self) -> tuple[str, ...]:
        """Names that tell the targets apart, such as "eccentricity (405.7 kyr)"."""
        pairs = zip(self.cycle, self.period, strict=True)
        return tuple(f"{name} ({1000 * period:.4g} kyr)" for name, period in pairs)

    def frequencies_of(self, cycle: str) -> Floats:
        """The frequencies of the targets that have this word in their name."""
        return self.frequency[[cycle.casefold() in name.casefold() for name in self.cycle]]

    def to_frame(self) -> pd.DataFrame:
        """A row for each target, which `from_frame` and astroBayes both read."""
        return table(
            period=self.period,
            frequency=self.frequency,
            orbital_cycle=self.cycle,
            sd=self.sd,
            shared_sd=self.shared_sd,
        )


def target_fault(frequency: float, cycle: object, sd: float, shared_sd: float) -> str | None:
    """What is wrong with one target, if anything."""
    if not isinstance(cycle, str) or not cycle.strip():
        return "the cycle has no name. Use 'eccentricity', 'obliquity' or 'precession'"
    if not 0 < frequency < np.inf:
        return f"the frequency must be above zero, not {frequency:g}"
    low, high = _PLAUSIBLE.get(cycle.strip().casefold(), (0, np.inf))
    if not low <= frequency <= high:
        return (
            f"{frequency:g} cycles/Myr is not a frequency of {cycle} ({low:g} to {high:g}). "
            "Divide 1000 by the period in kyr"
        )
    if not 0 <= sd < frequency:
        return f"the sd must be from zero up to the frequency, not {sd:g}"
    if not 0 <= shared_sd <= sd:
        return f"shared_sd is part of sd, so it must be from 0 to {sd:g}, not {shared_sd:g}"
    return None
