"""A range of sedimentation rates to search."""

from typing import Annotated

from pydantic import AfterValidator, PositiveFloat

_NARROWEST, _WIDEST = 1.05, 1000


def _checked(rates: tuple[float, float]) -> tuple[float, float]:
    low, high = rates
    if low >= high:
        raise ValueError(f"give the lower limit first, not {low:g}:{high:g}")
    if not _NARROWEST <= high / low <= _WIDEST:
        raise ValueError(
            f"the upper limit must be {_NARROWEST:g} to {_WIDEST:,} times the lower one, in m/Myr"
        )
    return rates


Rates = Annotated[tuple[PositiveFloat, PositiveFloat], AfterValidator(_checked)]
"""The least and the greatest, in m/Myr."""
