"""Radiocarbon ages, F14C and pMC (Stuiver & Polach 1977). Errors are 1 sigma, to first order."""

import numpy as np
from numpy.typing import ArrayLike

from agedepth.errors import InputError
from agedepth.units import Floats

LIBBY_MEAN_LIFE = 8033.0
TRUE_MEAN_LIFE = 8267.0


def age_to_f14c(ages: ArrayLike, errors: ArrayLike) -> tuple[Floats, Floats]:
    """Radiocarbon ages (14C yr BP) and their errors as F14C and its error."""
    f14c = np.exp(-np.asarray(ages, dtype=float) / LIBBY_MEAN_LIFE)
    return f14c, f14c * np.asarray(errors, dtype=float) / LIBBY_MEAN_LIFE


def f14c_to_age(f14c: ArrayLike, errors: ArrayLike) -> tuple[Floats, Floats]:
    """F14C and its errors as radiocarbon ages (14C yr BP) and their errors."""
    fraction = np.asarray(f14c, dtype=float)
    if (fraction <= 0).any():
        raise InputError(
            "F14C and pMC must be above 0: a sample with no measurable radiocarbon has no finite "
            "age. Leave it out."
        )
    ages = -LIBBY_MEAN_LIFE * np.log(fraction)
    return ages, LIBBY_MEAN_LIFE * np.asarray(errors, dtype=float) / fraction


def age_to_pmc(ages: ArrayLike, errors: ArrayLike) -> tuple[Floats, Floats]:
    """Radiocarbon ages (14C yr BP) and their errors as percent modern carbon and its error."""
    f14c, f14c_errors = age_to_f14c(ages, errors)
    return 100 * f14c, 100 * f14c_errors


def pmc_to_age(pmc: ArrayLike, errors: ArrayLike) -> tuple[Floats, Floats]:
    """Percent modern carbon and its errors as radiocarbon ages (14C yr BP) and their errors."""
    return f14c_to_age(np.asarray(pmc, dtype=float) / 100, np.asarray(errors, dtype=float) / 100)
