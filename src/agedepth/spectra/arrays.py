"""Checks and conversions that the spectral tools share."""

from __future__ import annotations

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agedepth.errors import InputError
from agedepth.units import Floats

if TYPE_CHECKING:
    import pandas as pd

Mask = NDArray[np.bool_]

# Batches of this many numbers stay in the processor's cache, and bound the memory used.
_BATCH_SIZE = 2**16


def as_column(numbers: ArrayLike, name: str) -> Floats:
    """A read-only copy of a list of numbers."""
    try:
        column = np.array(numbers, dtype=float, ndmin=1)
    except (TypeError, ValueError) as error:
        raise InputError(f"The {name} must be numbers: {error}.") from None
    if column.ndim != 1:
        raise InputError(f"The {name} must be one column of numbers, not of shape {column.shape}.")
    column.flags.writeable = False
    return column


def require_positive(**settings: ArrayLike) -> None:
    """Refuse any setting that is not finite and above zero."""
    for name, numbers in settings.items():
        column = as_column(numbers, name)
        bad = column[~(np.isfinite(column) & (column > 0))]
        if bad.size:
            raise InputError(f"'{name}' must be finite and above zero, not {bad[0]:g}.")


def require_whole(name: str, count: float, least: int, most: int) -> None:
    """Refuse a count that is not a whole number within its limits."""
    if not (isinstance(count, int | np.integer) and least <= count <= most):
        raise InputError(f"'{name}' must be a whole number from {least} to {most}, not {count}.")


def batches(rows: NDArray[np.intp], row_size: int) -> Iterator[NDArray[np.intp]]:
    """Split row numbers into batches of a size that suits the processor's cache."""
    count = max(1, _BATCH_SIZE // row_size)
    for first in range(0, rows.size, count):
        yield rows[first : first + count]


def table(**columns: ArrayLike) -> pd.DataFrame:
    """A table of the columns. pandas is slow to import, and only tables need it."""
    import pandas as pd

    return pd.DataFrame(columns)
