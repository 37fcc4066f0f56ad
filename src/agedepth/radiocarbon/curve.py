"""A calibration curve: radiocarbon age against calendar age."""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from agedepth.errors import InputError
from agedepth.radiocarbon.conversions import LIBBY_MEAN_LIFE, TRUE_MEAN_LIFE, age_to_f14c
from agedepth.units import Floats

# Past either end of its table a curve's error grows by this much over this many years, then holds.
# The old one is about the size of the known swings of radiocarbon age around plain decay.
OLD_WIDENING, OLD_RAMP = 3000.0, 20_000.0
YOUNG_WIDENING, YOUNG_RAMP = 500.0, 100.0
OLDER_THAN_EARTH = 1e10

EXPLAINED_SIGMAS = 4.0


@dataclass(frozen=True, eq=False, repr=False)
class Curve:
    """A calibration curve, linear between its nodes.

    Attributes:
        name: What tables and messages call it.
        version: Its citation and a checksum of its values.
        cal_bp: The nodes' calendar ages, ascending.
        c14_age: The radiocarbon age at each node, in 14C yr BP.
        error: Its error (1 sigma).
        measured: The youngest and oldest cal BP of the published main curve, without any
            post-bomb part or continuation.
        projected_after: Nodes younger than this (cal BP) are a projection and rest on no data.
    """

    name: str
    version: str
    cal_bp: Floats
    c14_age: Floats
    error: Floats
    measured: tuple[float, float]
    projected_after: float = -np.inf

    def __post_init__(self) -> None:
        for column in ("cal_bp", "c14_age", "error"):
            values = np.array(getattr(self, column), dtype=float)
            values.flags.writeable = False  # Curves are cached and shared.
            object.__setattr__(self, column, values)
        object.__setattr__(self, "measured", tuple(map(float, self.measured)))
        if self.cal_bp.ndim != 1 or not self.cal_bp.shape == self.c14_age.shape == self.error.shape:
            raise InputError(f"Curve {self.name}: its three columns must be of one length.")
        if not np.isfinite([self.cal_bp, self.c14_age, self.error]).all() or (self.error < 0).any():
            raise InputError(f"Curve {self.name}: values must be finite and errors not negative.")
        if self.cal_bp.size < 2 or (np.diff(self.cal_bp) <= 0).any():
            raise InputError(f"Curve {self.name}: it needs two or more calendar ages, ascending.")

    def __repr__(self) -> str:
        return f"<Curve {self.name}, {self.measured[0]:g} to {self.measured[1]:g} cal BP>"

    def at(self, cal_bp: ArrayLike) -> tuple[Floats, Floats]:
        """The radiocarbon age and its error at any calendar ages, in their shape.

        Past the old end the curve continues by decay, and past the young end it holds its last
        value; in both its error widens.
        """
        nodes, c14_age, error = self._continued
        ages = np.asarray(cal_bp, dtype=float)
        return np.interp(ages, nodes, c14_age), np.interp(ages, nodes, error)

    def window(
        self, c14_ages: ArrayLike, errors: ArrayLike, sigmas: float, youngest: float = -np.inf
    ) -> tuple[Floats, Floats]:
        """The youngest and oldest cal BP at which each date is within `sigmas` of the curve.

        The date's and the curve's errors are added, so a window is never narrower than their
        combination in quadrature asks for. It is always finite: it may pass the table's old end,
        but starts at most a century before its young end, and not before `youngest` (cal BP).
        """
        nodes = self._continued[0]
        if youngest > nodes[0]:
            nodes = np.append(youngest, nodes[nodes > youngest])
        c14_age, error = self.at(nodes)
        ages = np.maximum(np.asarray(c14_ages, dtype=float), c14_age.min())
        reach = sigmas * np.asarray(errors, dtype=float)
        return outermost_overlap(nodes, c14_age, sigmas * error, ages, reach)

    def explains(
        self, c14_ages: ArrayLike, errors: ArrayLike, youngest: float = -np.inf
    ) -> NDArray[np.bool_]:
        """Whether each date comes within four combined sigmas of the curve's table, in F14C."""
        least_old, oldest = (age_to_f14c(*end) for end in self._extremes(youngest))
        with np.errstate(over="ignore", invalid="ignore"):
            f14c, f14c_errors = age_to_f14c(c14_ages, errors)
            above = (f14c - least_old[0]) / np.hypot(f14c_errors, least_old[1])
            below = (oldest[0] - f14c) / np.hypot(f14c_errors, oldest[1])
        return np.maximum(above, below) <= EXPLAINED_SIGMAS

    def check(
        self,
        c14_ages: ArrayLike,
        errors: ArrayLike,
        labels: Sequence[str] | None = None,
        youngest: float = -np.inf,
    ) -> None:
        """Refuse dates that the curve cannot explain, with a message that gives its range.

        Args:
            c14_ages: Radiocarbon ages, less any reservoir offset.
            errors: Their errors, with that of the offset.
            labels: What the message calls each date, such as "core.csv, row 4".
            youngest: The youngest possible calendar age, in cal BP.
        """
        ages, errors = np.broadcast_arrays(np.atleast_1d(c14_ages), errors)
        refused = np.flatnonzero(~self.explains(ages, errors, youngest))
        if not refused.size:
            return
        first = refused[0]
        (low, _), (high, _) = self._extremes(youngest)
        label = "" if labels is None else f"{labels[first]}: "
        others = f" So are {refused.size - 1} more." if refused.size > 1 else ""
        start = max(youngest, self.projected_after, self.cal_bp[0])
        side, remedy = (
            ("old", "Check the value and its unit; a date beyond the curve is only a minimum age.")
            if ages[first] > high
            else ("young", "Check the value, the offset, the curve and the sampling year.")
        )
        raise InputError(
            f"{label}{ages[first]:.0f} ± {errors[first]:.0f} 14C BP is too {side} for {self.name}, "
            f"which covers {low:,.0f} to {high:,.0f} 14C BP "
            f"({start:,.0f} to {self.cal_bp[-1]:,.0f} cal BP).{others} {remedy}"
        )

    def _extremes(self, youngest: float) -> tuple[tuple[float, float], tuple[float, float]]:
        """The lowest and the highest radiocarbon age in the table, each with its error."""
        c14_age, error = self.at(np.maximum(self.cal_bp, youngest))
        low, high = c14_age.argmin(), c14_age.argmax()
        return (c14_age[low], error[low]), (c14_age[high], error[high])

    @cached_property
    def _continued(self) -> tuple[Floats, Floats, Floats]:
        beyond = np.array([OLD_RAMP, OLDER_THAN_EARTH])
        decay = beyond * LIBBY_MEAN_LIFE / TRUE_MEAN_LIFE
        old_error = self.error[-1] + OLD_WIDENING
        return (
            np.r_[self.cal_bp[0] - YOUNG_RAMP, self.cal_bp, self.cal_bp[-1] + beyond],
            np.r_[self.c14_age[0], self.c14_age, self.c14_age[-1] + decay],
            np.r_[self.error[0] + YOUNG_WIDENING, self.error, old_error, old_error],
        )


def outermost_overlap(
    positions: Floats, curve: Floats, curve_reach: Floats, values: Floats, reach: Floats
) -> tuple[Floats, Floats]:
    """The first and last positions where a broadly rising band overlaps each `values ± reach`."""
    highest_so_far = np.maximum.accumulate(curve + curve_reach)
    lowest_from_here = np.minimum.accumulate((curve - curve_reach)[::-1])[::-1]
    return (
        np.interp(np.nextafter(values - reach, -np.inf), highest_so_far, positions),
        np.interp(values + reach, lowest_from_here, positions),
    )


def curve_from_table(
    name: str,
    citation: str,
    table: Floats,
    measured: tuple[float, float] | None = None,
    projected_after: float = -np.inf,
) -> Curve:
    """A curve from rows of cal BP, 14C age and error in any order. Repeated ages are averaged."""
    cal_bp, node, repeats = np.unique(table[:, 0], return_inverse=True, return_counts=True)
    c14_age, error = (np.bincount(node, table[:, column]) / repeats for column in (1, 2))
    # Rounded, so that the last bit of an exponential cannot differ between machines.
    thousandths = np.rint(1000 * np.array([cal_bp, c14_age, error])).astype("<i8")
    version = f"{citation} [sha256:{hashlib.sha256(thousandths.tobytes()).hexdigest()[:12]}]"
    measured = measured or (cal_bp[0], cal_bp[-1])
    return Curve(name, version, cal_bp, c14_age, error, measured, projected_after)


def citation_of(curve: Curve) -> str:
    """A curve's version without its checksum."""
    return curve.version.partition(" [sha256:")[0]


def table_of(curve: Curve) -> Floats:
    """A curve as rows of cal BP, 14C age and error."""
    return np.column_stack([curve.cal_bp, curve.c14_age, curve.error])
