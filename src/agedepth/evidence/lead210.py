"""Lead-210 activities under a constant supply, after Aquino-López et al. (2018)."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, ClassVar, Literal, NamedTuple, Self

import numpy as np
import pandas as pd
from pydantic import Field, NonNegativeInt, PositiveFloat

from agedepth.errors import InputError
from agedepth.evidence.factors import FactorKind
from agedepth.settings import Settings
from agedepth.units import Floats, convert_lengths

DECAY = 0.03114
"""The decay constant of lead-210, per year."""

MAX_SLICES = 200
NUMBERS = ("top", "base", "mass", "activity", "error", "radium", "radium_error")

_LIKELY_SPANS = (20.0, 1000.0)  # years, from the surface to the deepest slice
_UNEVEN = 0.2  # the share by which uneven settling scatters the unsupported activity
_RADIUM_SIGMAS = np.linspace(-8, 8, 97)


class LeadSettings(Settings):
    """What goes with a table of activities. A prior that is left out is the model's own."""

    sampling_year: float | None = Field(
        None, ge=1900, le=2099, description="Year CE at which the surface was sampled."
    )
    surface: float = Field(0.0, description="Depth of the surface.")
    background: NonNegativeInt | None = Field(
        None, description="Number of deepest slices that hold only supported lead-210."
    )
    radium: Literal["none", "constant", "varying"] | None = Field(
        None, description="Whether radium-226 measures one supported activity, or one a slice."
    )
    supply_mean: PositiveFloat | None = Field(None, description="Prior mean supply, Bq/m²/yr.")
    supply_shape: float | None = Field(None, ge=1, description="Shape of its gamma prior.")
    supported_mean: PositiveFloat | None = Field(
        None, description="Prior mean supported activity, Bq/kg."
    )
    supported_shape: float | None = Field(None, ge=1, description="Shape of its gamma prior.")


@dataclass(frozen=True, eq=False)
class Lead210:
    """The measured slices of one core, as `read_lead210` returns them.

    Attributes:
        table: A row a slice, from the top down: `id`, `top`, `base`, dry `mass` (kg/m²), total
            `activity` and its `error`, and `radium` and `radium_error` (all Bq/kg, 1 sigma).
            Radium is NaN where it was not measured.
        settings: The sampling year, how the supported activity is found, and any priors.
        depth_unit: The unit of the depths.
        notes: How the file was understood.
    """

    table: pd.DataFrame
    settings: LeadSettings
    depth_unit: str = "cm"
    notes: tuple[str, ...] = ()

    kind: ClassVar[str] = "lead-210 activities"
    factor_kinds: ClassVar[frozenset[FactorKind]] = frozenset({"pair", "shared"})

    def __post_init__(self) -> None:
        object.__setattr__(self, "table", self.table.sort_values("base", ignore_index=True))
        if not 2 <= self.dated <= MAX_SLICES:
            raise InputError(
                f"Lead-210 needs 2 to {MAX_SLICES} slices above the background, and has "
                f"{max(self.dated, 0)} of {len(self)}."
            )

    def __len__(self) -> int:
        return len(self.table)

    def __repr__(self) -> str:
        return " ".join([f"<{len(self)} lead-210 slices>", *self.notes])

    @property
    def dated(self) -> int:
        """The number of slices above those that measure only the supported activity."""
        return len(self) - (self.settings.background or 0)

    @property
    def varying(self) -> bool:
        """Whether each slice has a supported activity of its own."""
        return self.settings.radium == "varying"

    def column(self, name: str) -> Floats:
        """A numeric column, for the dated slices."""
        return self.table[name].to_numpy(dtype=float)[: self.dated]

    @property
    def positions(self) -> Floats:
        """The surface and the edges of the dated slices."""
        return np.unique([self.settings.surface, *self.column("top"), *self.column("base")])

    @cached_property
    def supported_measurements(self) -> Floats:
        """What measures a constant supported activity, and the errors, as (2, measurement)."""
        radium = self.table[["radium", "radium_error"]].dropna().to_numpy()
        deepest = self.table[["activity", "error"]].to_numpy()[self.dated :]
        return np.vstack([radium[: 0 if self.settings.radium == "none" else None], deepest]).T

    @property
    def measures_supported(self) -> bool:
        """Whether radium or the deepest slices measure the supported activity."""
        return self.varying or bool(self.supported_measurements.size)

    @cached_property
    def slice_radium(self) -> tuple[Floats, Floats]:
        """Each slice's radium and its error. A gap is interpolated, with the values' sd added."""
        middle, radium = self.column("top") + self.column("base"), self.column("radium")
        known = ~np.isnan(radium)
        value, error = (
            np.interp(middle, middle[known], self.column(name)[known])
            for name in ("radium", "radium_error")
        )
        return value, np.hypot(error, ~known * radium[known].std())

    @cached_property
    def rough_supported(self) -> Floats:
        """A first guess at each slice's supported activity."""
        measured = self.supported_measurements[0]
        guess = np.median(measured) if measured.size else 0.8 * self.column("activity").min()
        values = self.slice_radium[0] if self.varying else np.full(self.dated, guess)
        return np.maximum(values, 0.01 * self.column("error").min())

    def below(self, per_mass: Floats, depths: Floats) -> Floats:
        """The sum per area of some quantity, from each depth to the base of the dated slices."""
        top, base, edges = self.column("top"), self.column("base"), self.positions
        per_depth = per_mass * self.column("mass") / (base - top)
        between = np.interp((edges[1:] + edges[:-1]) / 2, (top + base) / 2, per_depth)
        above = np.append(0, np.cumsum(between * np.diff(edges)))
        return above[-1] - np.interp(depths, edges, above)

    def log_bulk_density(self, depths: Floats) -> Floats:
        """Between the slices' middles it is interpolated, and beyond them it is held."""
        top, base, mass = self.table[["top", "base", "mass"]].to_numpy(dtype=float).T
        return np.interp(depths, (top + base) / 2, np.log(mass / (base - top)))

    @cached_property
    def rough_inventory(self) -> Floats:
        """The unsupported activity (Bq/m²) below each of `positions`, good enough to start from."""
        excess = np.maximum(self.column("activity") - self.rough_supported, self.column("error"))
        measured = self.below(excess, self.positions)
        left = np.clip(excess[-2:].mean() / excess.max(), 0.002, 0.5)
        return measured + measured[0] * left / (1 - left)

    @cached_property
    def rough_rate(self) -> float:
        """Years per depth in the deeper slices, were mass to settle evenly.

        The activity then falls exponentially with the mass above. Unlike `rough_inventory`, this
        needs no guess at what lies below the slices.
        """
        top, base, activity = (self.column(name) for name in ("top", "base", "activity"))
        below = self.below(np.ones(self.dated), np.append(self.positions[0], (top + base) / 2))
        mass, spans = below[0] - below[1:], np.geomspace(*_LIKELY_SPANS, 200)
        decay = np.exp(-DECAY * spans[:, None] * mass / below[0])
        excess = activity - self.rough_supported
        weight = 1 / np.hypot(self.column("error"), _UNEVEN * excess)
        terms = np.stack(
            [decay, np.ones_like(decay)][: 1 if self.measures_supported else 2], axis=-1
        )
        design, wanted = terms * weight[:, None], excess * weight
        fitted = (design @ (np.linalg.pinv(design) @ wanted)[..., None])[..., 0]
        span = spans[((fitted - wanted) ** 2).sum(axis=1).argmin()]
        density = self.column("mass") / (base - top)
        return float(span / below[0] * density[self.dated // 2 :].mean())

    def in_unit(self, unit: str) -> Self:
        """The same with depths in another unit."""
        top, base = convert_lengths(self.table[["top", "base"]], self.depth_unit, unit).T
        surface = float(convert_lengths(self.settings.surface, self.depth_unit, unit))
        return replace(
            self,
            table=self.table.assign(top=top, base=base),
            settings=self.settings.model_copy(update={"surface": surface}),
            depth_unit=unit,
        )

    def to_stored(self) -> tuple[dict[str, Floats], dict[str, Any]]:
        """The measurements, and the rest as plain values."""
        about = {"ids": list(self.table["id"]), "settings": self.settings.model_dump()}
        about |= {"depth_unit": self.depth_unit, "notes": self.notes}
        return {name: self.table[name].to_numpy(dtype=float) for name in NUMBERS}, about

    @classmethod
    def from_stored(cls, columns: Mapping[str, Floats], about: Mapping[str, Any]) -> Self:
        """The inverse of `to_stored`."""
        table = pd.DataFrame({"id": about["ids"], **{name: columns[name] for name in NUMBERS}})
        settings = LeadSettings(**about["settings"])
        return cls(table, settings, about["depth_unit"], tuple(about["notes"]))


class Gamma(NamedTuple):
    """A gamma prior."""

    mean: float
    shape: float

    def log_density(self, values: Floats) -> Floats:
        """Up to a constant. It is mirrored at 0, so that a table can straddle that."""
        size = np.maximum(abs(values), 1e-6 * self.mean)
        return (self.shape - 1) * np.log(size) - self.shape * size / self.mean

    def draw(self, count: int, rng: np.random.Generator) -> Floats:
        """Independent draws."""
        return rng.gamma(self.shape, self.mean / self.shape, count)


ANY_SUPPORTED = Gamma(50.0, 1.0)
"""A prior of the supported activity that is near flat over all usual values."""


class LeadDefaults(NamedTuple):
    """A model's view of lead-210.

    Attributes:
        supply: The prior of the supply, in Bq/m²/yr.
        supported: That of the supported activity, in Bq/kg.
        student: The a and b of Student-t errors, or None for normal ones.
        counts_copies: Whether one radium value copied into every row counts once for each.
    """

    supply: Gamma
    supported: Gamma
    student: tuple[float, float] | None
    counts_copies: bool


@dataclass(frozen=True, eq=False)
class LeadLikelihood:
    """The slices as factors. Activities are in Bq/kg, laid out as (slice, any)."""

    lead: Lead210
    defaults: LeadDefaults

    @property
    def supply_prior(self) -> Gamma:
        """The user's, or else the model's."""
        given, usual = self.lead.settings, self.defaults.supply
        return Gamma(given.supply_mean or usual.mean, given.supply_shape or usual.shape)

    @property
    def supported_prior(self) -> Gamma:
        """The user's; or the model's, for one supported activity that is measured within its range.

        Plum's is so narrow that it would otherwise overrule the data, and could halve the ages.
        """
        given, usual = self.lead.settings, self.defaults.supported
        measured = self.lead.measures_supported and not self.lead.varying
        if not (measured and self.lead.rough_supported[0] <= 2 * usual.mean):
            usual = ANY_SUPPORTED
        return Gamma(given.supported_mean or usual.mean, given.supported_shape or usual.shape)

    @property
    def activity_per_supply(self) -> Floats:
        """What each slice would hold, were all the lead-210 of a unit supply in it."""
        return 1 / (DECAY * self.lead.column("mass"))

    def unsupported(self, top: Floats, base: Floats, supply: Floats) -> Floats:
        """The activity of slices whose edges were laid down so many years before the surface."""
        share = np.exp(-DECAY * top) - np.exp(-DECAY * base)
        return self.activity_per_supply[:, None] * supply * share

    def log_density(self, activity: Floats) -> Floats:
        """Of each measurement at these true activities, up to a constant.

        A varying supported activity is integrated out, so `activity` is then the unsupported part.
        """
        if not self.lead.varying:
            return self._log_total(activity)
        total = np.zeros(activity.shape)
        for supported, weight in zip(*self._supported_nodes, strict=True):
            total += weight * np.exp(self._log_total(activity + supported))
        nearest = self._log_total(activity + self.lead.rough_supported[:, None])
        # Where the sum underflows, a sampler still needs the slope.
        return np.log(np.maximum(total, 1e-300)) + (total < 1e-300) * np.minimum(nearest + 690, 0)

    def mean_supported(self, unsupported: Floats) -> Floats:
        """Each slice's own supported activity, given its unsupported one."""
        nodes, prior = self._supported_nodes
        log_fit = self._log_total(unsupported + nodes)
        weights = prior * np.exp(log_fit - log_fit.max(axis=0))
        return (weights * nodes).sum(axis=0) / weights.sum(axis=0)

    @cached_property
    def supported_measurements(self) -> Floats:
        """As `Lead210.supported_measurements`, without any copies that this model leaves out."""
        found = self.lead.supported_measurements
        radium = found.shape[1] - (self.lead.settings.background or 0)
        copied = radium > 1 and not np.ptp(found[:, :radium], axis=1).any()
        return found[:, radium - 1 :] if copied and not self.defaults.counts_copies else found

    def log_supported(self, supported: Floats) -> Floats:
        """The log-likelihood of what measures a constant supported activity."""
        values, errors = self.supported_measurements
        return self._log_error((supported[..., None] - values) / errors).sum(axis=-1)

    @cached_property
    def _supported_nodes(self) -> tuple[Floats, Floats]:
        """Quadrature over each slice's supported activity, given its radium: (node, slice, 1)."""
        radium, error = self.lead.slice_radium
        low = np.maximum(radium + _RADIUM_SIGMAS[0] * error, 0)
        high = np.maximum(radium, 0) + _RADIUM_SIGMAS[-1] * error
        edges = np.linspace(low, high, len(_RADIUM_SIGMAS))
        nodes = (edges[1:] + edges[:-1]) / 2
        log_weights = self.supported_prior.log_density(nodes)
        log_weights += self._log_error((nodes - radium) / error)
        weights = np.exp(log_weights - log_weights.max(axis=0))
        return nodes[..., None], (weights / weights.sum(axis=0))[..., None]

    def _log_total(self, activity: Floats) -> Floats:
        measured, error = self._measured
        return self._log_error((activity - measured) / error)

    @cached_property
    def _measured(self) -> tuple[Floats, Floats]:
        return self.lead.column("activity")[:, None], self.lead.column("error")[:, None]

    def _log_error(self, residuals: Floats) -> Floats:
        if self.defaults.student is None:
            return -(residuals**2) / 2
        a, b = self.defaults.student
        return -(a + 0.5) * np.log1p(residuals**2 / (2 * b))
