"""Checks on what users pass to queries."""

from numbers import Integral
from typing import Any, get_args

import numpy as np
from numpy.typing import ArrayLike

from agedepth.errors import InputError
from agedepth.units import Floats


def as_numbers(name: str, values: ArrayLike) -> Floats:
    """One number or a list of them, as a flat array of finite values."""
    try:
        numbers = np.array(values, dtype=float, ndmin=1)
    except TypeError, ValueError:
        raise InputError(f"{name} must be a number or a list of numbers.") from None
    if numbers.ndim != 1:
        raise InputError(f"{name} must be a flat list, not one of shape {numbers.shape}.")
    if not np.isfinite(numbers).all():
        place = np.flatnonzero(~np.isfinite(numbers))[0]
        raise InputError(f"{name} must be finite, but entry {place} is {numbers[place]}.")
    return numbers


def as_number(name: str, value: float) -> float:
    """One finite number."""
    numbers = as_numbers(name, value)
    if numbers.size != 1:
        raise InputError(f"{name} must be one number, not {numbers.size}.")
    return float(numbers[0])


def as_count(name: str, value: int | None) -> int | None:
    """A whole number from 1 up, or None."""
    if value is not None and not (isinstance(value, Integral) and value >= 1):
        raise InputError(f"{name} must be a whole number from 1 up, not {value!r}.")
    return value


def as_thickness(thickness: ArrayLike | None, depths: Floats) -> Floats | None:
    """One thickness for each depth, from one for all or one for each."""
    if thickness is None:
        return None
    values = as_numbers("thickness", thickness)
    if values.size not in (1, depths.size) or (values < 0).any():
        raise InputError("thickness must be one value, or one for each depth, and not negative.")
    return np.broadcast_to(values, depths.shape)


def as_window(window: float) -> float:
    """The width of a window."""
    width = as_number("window", window)
    if width <= 0:
        raise InputError(f"window must be above 0, not {window!r}.")
    return width


def check_choice(name: str, value: str, choices: Any) -> None:
    """Raise unless the value is one of those in a `Literal`."""
    if value not in get_args(choices):
        raise InputError(f"{name} is {' or '.join(map(repr, get_args(choices)))}, not {value!r}.")


def expect(name: str, value: object, kind: type, example: str) -> None:
    """Raise unless the value is of this kind."""
    if not isinstance(value, kind):
        raise InputError(f"{name} must be like {example}, not a {type(value).__name__}.")
