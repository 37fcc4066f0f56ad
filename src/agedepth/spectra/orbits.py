"""The frequencies of Earth's orbit and spin through geological time.

Each target is a sum of the precession constant k and the planets' secular frequencies g and s.
Tides slow the spin, so k was higher in the past. The others wander chaotically about their means.
"""

from numbers import Real

import numpy as np
from numpy.polynomial.polynomial import polyval

from agedepth.errors import InputError
from agedepth.spectra.targets import Targets

MAX_AGE_MA = 2500
_ARCSECONDS_A_YEAR = 1e6 / (360 * 3600)  # In cycles/Myr.

# Malinverno & Meyers (2024): k in ″/yr and its relative sd, as polynomials in the age in Ga.
_K_MEAN = (50.4677, 23.1305, 13.0658, -11.2346, 2.4322)
_K_RELATIVE_SD = (0, 0.0962, -0.0262, 0.0030)

# Laskar et al. (2004), Table 3, in ″/yr: the value, and its variation over 100 and 250 Myr.
_SECULAR = {
    "g1": (5.59, 0.13, 0.20),
    "g2": (7.452, 0.019, 0.023),
    "g3": (17.368, 0.20, 0.20),
    "g4": (17.916, 0.20, 0.20),
    "g5": (4.257452, 0.00003, 0.00003),
    "s3": (-18.85, 0.066, 0.11),
    "s4": (-17.755, 0.064, 0.14),
    "s6": (-26.347855, 0.000076, 0.000087),
}
_ECCENTRICITY = (("g2", "g5"), ("g3", "g2"), ("g4", "g2"), ("g3", "g5"), ("g4", "g5"))
_ADDED_TO_K = {"obliquity": ("s6", "s3", "s4"), "precession": ("g5", "g1", "g2", "g3", "g4")}
_MINOR = ("s6", "s4", "g1")


def orbital_targets(age_ma: float, *, minor: bool = False) -> Targets:
    """The frequencies of eccentricity, obliquity and precession at a geological age.

    Args:
        age_ma: From 0 to 2500 Ma.
        minor: Whether to add three weaker terms, of 54, 40 and 23 kyr today, to the ten main ones.

    Returns:
        Frequencies in cycles/Myr. The uncertainty of the precession constant is `shared_sd`.
    """
    if not isinstance(age_ma, Real) or not 0 <= age_ma <= MAX_AGE_MA:
        raise InputError(
            f"Orbital frequencies are known for ages from 0 to {MAX_AGE_MA} Ma, not {age_ma!r}. "
            "Give the age in millions of years, or give your own targets."
        )
    k = polyval(age_ma / 1000, _K_MEAN)
    k_sd = k * polyval(age_ma / 1000, _K_RELATIVE_SD)
    mean = {name: row[0] for name, row in _SECULAR.items()}
    sd = {name: _secular_sd(age_ma, *row[1:]) for name, row in _SECULAR.items()}
    rows = [
        ("eccentricity", mean[first] - mean[second], np.hypot(sd[first], sd[second]), 0.0)
        for first, second in _ECCENTRICITY
    ]
    rows += [
        (cycle, k + mean[term], np.hypot(k_sd, sd[term]), k_sd)
        for cycle, terms in _ADDED_TO_K.items()
        for term in terms
        if minor or term not in _MINOR
    ]
    cycles, *columns = zip(*rows, strict=True)
    frequency, whole_sd, shared_sd = np.array(columns) * _ARCSECONDS_A_YEAR
    return Targets(frequency, cycles, whole_sd, shared_sd)


def _secular_sd(age_ma: float, over_100: float, over_250: float) -> float:
    """Half the tabulated variation, growing like a random walk beyond the table's 250 Myr."""
    variation = np.interp(age_ma, (100, 250), (over_100, over_250))
    return float(variation / 2 * np.sqrt(max(1, age_ma / 250)))
