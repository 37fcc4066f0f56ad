"""Radiocarbon measurements as a user gives them, checked and put in one table."""

from collections.abc import Sequence
from typing import Literal

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agedepth.errors import InputError
from agedepth.radiocarbon.catalogue import CurveLike, get_curve
from agedepth.radiocarbon.conversions import f14c_to_age
from agedepth.radiocarbon.curve import Curve
from agedepth.radiocarbon.files import HIGHEST_F14C
from agedepth.units import Floats

Quantity = Literal["age", "f14c", "pmc"]

SMALLEST_ERROR, LARGEST_ERROR = 1.0, 50_000.0


def tabulate(
    values: ArrayLike,
    errors: ArrayLike,
    delta_r: ArrayLike,
    delta_std: ArrayLike,
    quantity: Quantity,
    ids: Sequence[str] | None,
) -> pd.DataFrame:
    """A row a date: `id`, `c14_age`, `error`, `delta_r` and `delta_std`, in 14C years."""
    if quantity not in ("age", "f14c", "pmc"):
        raise InputError(f"quantity is 'age', 'f14c' or 'pmc', not {quantity!r}.")
    ages = _numbers("ages", values)
    errors, delta_r, delta_std = (
        _one_each(name, _numbers(name, given), ages.size)
        for name, given in [("errors", errors), ("delta_r", delta_r), ("delta_std", delta_std)]
    )
    names = np.arange(1, ages.size + 1) if ids is None else np.atleast_1d(np.array(ids, object))
    if names.shape != ages.shape:
        raise InputError(f"There are {ages.size} dates but {names.size} ids.")

    def refuse(faulty: np.ndarray | np.bool_, fault: str) -> None:
        if faulty.any():
            row = faulty.argmax()
            raise InputError(f"Date {names[row]} ({given[row]:g} ± {given_errors[row]:g}): {fault}")

    given, given_errors = ages, errors
    refuse(
        ~np.isfinite([ages, errors, delta_r, delta_std]).all(0), "a value is missing or infinite."
    )
    refuse(errors <= 0, "the error must be above 0.")
    refuse(delta_std < 0, "the error of the reservoir offset cannot be negative.")
    if quantity != "age":
        modern = 100 if quantity == "pmc" else 1
        refuse(ages <= 0, "with no measurable radiocarbon it has no finite age. Leave it out.")
        refuse(ages > HIGHEST_F14C * modern, "no air held that much radiocarbon. Check the unit.")
        ages, errors = f14c_to_age(ages / modern, errors / modern)
    refuse(
        errors < SMALLEST_ERROR,
        "the error is under one radiocarbon year. Check the unit: 14C years, F14C or pMC.",
    )
    refuse(
        np.hypot(errors, delta_std) > LARGEST_ERROR,
        f"the error is over {LARGEST_ERROR:,.0f} radiocarbon years. Check its value and unit.",
    )
    return pd.DataFrame(
        {"id": names, "c14_age": ages, "error": errors, "delta_r": delta_r, "delta_std": delta_std}
    )


def curves_for(
    curve: CurveLike | Sequence[CurveLike], postbomb: CurveLike | int | None, count: int
) -> list[Curve]:
    """The curve of each of `count` dates, from one curve or one for each."""
    given = np.atleast_1d(np.array(curve, dtype=object))
    found = {each: get_curve(each, postbomb) for each in dict.fromkeys(given.ravel())}
    return [found[each] for each in _one_each("curves", given.ravel(), count)]


def _numbers(name: str, values: ArrayLike) -> Floats:
    try:
        numbers = np.atleast_1d(np.array(values, dtype=float))
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must be numbers ({error}).") from None
    if numbers.ndim > 1:
        raise InputError(f"{name} must be one number or a flat list, not of shape {numbers.shape}.")
    return numbers


def _one_each(name: str, values: np.ndarray, count: int) -> np.ndarray:
    if values.size not in (1, count):
        raise InputError(
            f"There are {count} dates but {values.size} {name}. Give one for all, or one for each."
        )
    return np.broadcast_to(values, count)
