"""OxCal's outlier models (Bronk Ramsey 2009), and the dates' likelihoods under them."""

from dataclasses import dataclass
from functools import cached_property
from typing import Literal, Self

import numpy as np
from pydantic import Field, NonNegativeFloat, PositiveFloat, model_validator

from agedepth.errors import InputError
from agedepth.evidence.dates import CALENDAR
from agedepth.evidence.outliers import OutlierMixture
from agedepth.inference import cells, increments
from agedepth.inference.exact import Grid
from agedepth.models.exact.levels import WINDOW_SIGMAS
from agedepth.posterior.problem import Problem
from agedepth.settings import Settings
from agedepth.units import YEARS_PER_UNIT, Floats, Ints

OutlierName = Literal["general", "ssimple", "rsimple", "tsimple", "rscaled", "charcoal", "none"]

_SCALE_CELLS = {1: 8, 2: 6, 3: 4}
_SOURCE_CELLS = 56
_PRECISION_NODES = np.linspace(-7, 2.5, 15)  # of a t as a mixture of normals, in log precision
_USUAL_ERROR = 100.0  # years: OxCal's scales were chosen for radiocarbon dates
_TOP_ERROR = 10.0  # years


class OutlierModel(Settings):
    """An outlier is shifted by e * 10**u years, where e is its own and u is shared by all.

    Attributes:
        distribution: That of e: Student's t, a normal one, or an exponential one that makes a
            sample older than its level ("older") or younger ("younger").
        spread: The scale of the t, the sd of the normal or the mean of the exponential.
        degrees: The t's degrees of freedom.
        longest: Where the exponential ends, in units of its mean.
        scale: u, or the limits of its uniform prior.
        scale_weights: Makes that prior uneven: the weight of each of some equal parts of its range.
        type: "t" shifts the sample's age, "r" its measurement, and "s" its measurement in units
            of its own error.
        prior: The probability of being an outlier, for dates with no `outlier_prior`.
        dates: The IDs of the dates that it is for. By default, all that no other model names.
    """

    distribution: Literal["student", "normal", "older", "younger"] = "student"
    spread: PositiveFloat = 1.0
    degrees: float = Field(5.0, ge=2, le=100)
    longest: float = Field(10.0, ge=0.1)
    scale: float | tuple[float, float] = (0.0, 4.0)
    scale_weights: tuple[NonNegativeFloat, ...] = (1.0,)
    type: Literal["t", "r", "s"] = "t"
    prior: float = Field(0.05, ge=0, le=1)
    dates: tuple[str, ...] | None = None

    @model_validator(mode="after")
    def _check(self) -> Self:
        if isinstance(self.scale, tuple) and self.scale[0] >= self.scale[1]:
            raise ValueError("the limits of 'scale' must ascend")
        if not any(self.scale_weights):
            raise ValueError("'scale_weights' needs a weight above 0")
        if np.abs(self.scale).max() > 12:
            raise ValueError("'scale' is a power of ten, from -12 to 12")
        if self.distribution in ("older", "younger") and self.type != "t":
            raise ValueError("an exponential shift must be of type 't'")
        return self

    @property
    def scale_prior(self) -> tuple[Floats, Floats]:
        """Values of an unknown u, and its prior probability of lying below each."""
        below = np.append(0, np.cumsum(self.scale_weights))
        return np.linspace(np.min(self.scale), np.max(self.scale), len(below)), below / below[-1]

    @cached_property
    def half(self) -> tuple[increments.Law, float]:
        """The law of the size of e, and its mean."""
        if self.distribution == "student":
            law, mean = increments.positive_student(self.degrees)
        elif self.distribution == "normal":
            law, mean = increments.positive_normal(0.0, 1.0)
        else:
            law, mean = increments.cut_gamma(1.0, 1.0, self.longest)
        return law, mean * self.spread


NAMED = {
    "general": OutlierModel(),
    "ssimple": OutlierModel(distribution="normal", spread=2, scale=0, type="s"),
    "rsimple": OutlierModel(distribution="normal", spread=100, scale=0, type="r"),
    "tsimple": OutlierModel(distribution="normal", spread=100, scale=0),
    "rscaled": OutlierModel(type="r"),
    "charcoal": OutlierModel(distribution="older", scale=(0, 3), prior=1),
}


def named_model(name: str, problem: Problem) -> OutlierModel:
    """One of `NAMED`. For calendar dates with large errors, its scale grows by powers of 10."""
    model, likelihood = NAMED[name], problem.likelihood
    if model.type == "s" or likelihood.exact.all() or problem.dates.curves:
        return model
    error = np.median(likelihood.error[~likelihood.exact]) * YEARS_PER_UNIT[problem.dates.age_unit]
    scale = np.add(model.scale, max(0, round(np.log10(error / _USUAL_ERROR)))).tolist()
    return model.model_copy(update={"scale": tuple(scale) if isinstance(scale, list) else scale})


@dataclass(frozen=True, eq=False)
class Factors:
    """The likelihood of each date, under its outlier model if it has one."""

    problem: Problem
    models: tuple[OutlierModel, ...]

    @cached_property
    def sound(self) -> cells.Profiles:
        """The likelihoods of dates that are not outliers."""
        likelihood = self.problem.likelihood
        return cells.Profiles.of(likelihood.log_normal, *likelihood.window(WINDOW_SIGMAS))

    @cached_property
    def model_of_date(self) -> Ints:
        """The number of each date's model, or -1."""
        ids = self.problem.dates.table["id"].to_numpy(dtype=str)
        for_rest = [number for number, model in enumerate(self.models) if model.dates is None]
        named = [name for model in self.models for name in set(model.dates or ())]
        if len(for_rest) > 1 or len(set(named)) < len(named):
            raise InputError("A date can have only one outlier model. Give each model its dates.")
        if unknown := sorted(set(named) - set(ids)):
            raise InputError(f"An outlier model names {unknown[0]!r}, which is no date's ID.")
        result = np.full(len(ids), for_rest[0] if for_rest else -1)
        for number, model in enumerate(self.models):
            result[np.isin(ids, model.dates or ())] = number
        return result

    @cached_property
    def prior(self) -> Floats:
        """Each date's prior probability of being an outlier."""
        problem, result = self.problem, np.zeros(len(self.problem.dates))
        for number, model in enumerate(self.models):
            rows = self.model_of_date == number
            result[rows] = OutlierMixture(problem.likelihood, model.prior).prior[rows]
        top = problem.dates.table.iloc[0]
        recent = top["age"] <= 0 and top["error"] * self._years <= _TOP_ERROR
        if top["curve"] == CALENDAR and recent and np.isnan(top["outlier_prior"]):
            result[0] = 0.0  # The surface of the core.
        return result

    @cached_property
    def uncertain(self) -> list[int]:
        """The models whose scale is inferred."""
        used = np.unique(self.model_of_date[self.prior > 0]).tolist()
        found = [number for number in used if isinstance(self.models[number].scale, tuple)]
        if len(found) > max(_SCALE_CELLS):
            raise InputError(
                f"At most {max(_SCALE_CELLS)} outlier models can have an unknown scale."
            )
        return found

    @property
    def first_scales(self) -> tuple[Floats, ...]:
        """The edges of even cells for each of those."""
        limits = (np.array(self.models[number].scale) for number in self.uncertain)
        return tuple(
            np.linspace(low, high, _SCALE_CELLS[len(self.uncertain)] + 1) for low, high in limits
        )

    def prior_masses(self, grid: Grid) -> list[Floats]:
        """For each axis of the grid's variants, the prior probability of each cell."""
        axes = zip(self.uncertain, grid.scales, strict=False)
        return [np.diff(np.interp(edges, *self.models[n].scale_prior)) for n, edges in axes]

    def log_prior(self, grid: Grid) -> Floats:
        """The log prior of each variant, against the flat one that the solver assumes."""
        mass = np.ones(1)
        for axis in self.prior_masses(grid):
            mass = np.outer(mass, axis).ravel()
        return cells.floored_log(mass / grid.variant_prior)

    @property
    def reach(self) -> float:
        """A shift that outliers seldom pass, in the unit of the dates."""
        sizes = [m.spread * 10.0 ** np.max(m.scale) for m in self.models if m.type != "s"]
        return 5 * max(sizes, default=0.0) / self._years

    def on(self, edges: Floats, grid: Grid) -> tuple[Floats, Floats]:
        """Over each date's own cells: its mean likelihood, and the part due to being an outlier.

        Both are laid out as (date, variant, cell).
        """
        shape = [len(scale) - 1 for scale in grid.scales]
        variants = np.indices(shape).reshape(len(shape), len(grid.variant_prior))
        outlying = np.zeros((len(edges), variants.shape[1], grid.cells))
        for number, model in enumerate(self.models):
            rows = np.flatnonzero((self.model_of_date == number) & (self.prior > 0))
            if not rows.size:
                continue
            powers, which = np.array(model.scale, ndmin=1), np.zeros(1, np.int64)
            if number in self.uncertain:
                axis = self.uncertain.index(number)
                powers, which = (grid.scales[axis][1:] + grid.scales[axis][:-1]) / 2, variants[axis]
            shift = self._shift_age if model.type == "t" else self._shift_measurement
            outlying[rows] = shift(model, rows, edges[rows], 10.0**powers)[:, which]
        prior = self.prior[:, None, None]
        return (1 - prior) * self.sound.means(edges)[:, None] + prior * outlying, prior * outlying

    @cached_property
    def _sources(self) -> tuple[Floats, Floats]:
        edges = np.linspace(*self.problem.likelihood.window(4.0), _SOURCE_CELLS + 1, axis=1)
        return edges, self.sound.means(edges) * np.diff(edges)

    def _shift_age(self, model: OutlierModel, rows: Ints, edges: Floats, sizes: Floats) -> Floats:
        (law, mean), (source, mass) = model.half, (part[rows] for part in self._sources)
        means, sides = sizes * mean / self._years, []
        if model.distribution != "older":
            sides.append(cells.shifted(source, mass, edges, law, means))
        if model.distribution != "younger":
            mirrored = (-source[:, ::-1], mass[:, ::-1], -edges[:, ::-1])
            sides.append(cells.shifted(*mirrored, law, means)[..., ::-1])
        return np.mean(sides, axis=0)

    @cached_property
    def _misfit(self) -> tuple[Floats, Floats, Floats]:
        ages = self.sound.ages[:, ::2]
        return ages, *self.problem.likelihood.misfit(ages)

    def _shift_measurement(
        self, model: OutlierModel, rows: Ints, edges: Floats, sizes: Floats
    ) -> Floats:
        ages, misfit, variance = (part[rows] for part in self._misfit)
        own_error = self.problem.dates.column("error")[rows, None]
        unit = model.spread * (own_error if model.type == "s" else 1 / self._years)
        logs, weights = np.zeros(1), np.ones(1)
        if model.distribution == "student":
            logs = _PRECISION_NODES * np.sqrt(2 / model.degrees)
            weights = np.exp(model.degrees / 2 * (logs - np.exp(logs)))
        result = np.empty((len(rows), len(sizes), edges.shape[1] - 1))
        for number, size in enumerate(sizes):
            density = np.zeros(ages.shape)
            for log, weight in zip(logs, weights / weights.sum(), strict=True):
                twice = 2 * (variance + (size * unit) ** 2 * np.exp(-log))
                density += (
                    weight
                    * np.exp(np.maximum(-(misfit**2) / twice, cells.FLOOR))
                    / np.sqrt(np.pi * twice)
                )
            result[:, number] = cells.Profiles(ages, density).means(edges)
        return result

    @property
    def _years(self) -> float:
        return YEARS_PER_UNIT[self.problem.dates.age_unit]
