"""clam (Blaauw 2010): classical curves through ages drawn at random from each date."""

from functools import partial
from numbers import Integral
from typing import Any, ClassVar, Literal, Self, get_args

import numpy as np
from pydantic import field_validator, model_validator

from agedepth.errors import InputError
from agedepth.inference import curve_fits
from agedepth.inference.chains import MAX_VALUES, Run, Sample
from agedepth.inference.diagnostics import Diagnostics
from agedepth.models.base import Model
from agedepth.models.clam import wording as clam_wording
from agedepth.models.clam.curves import Curves, FitterMaker, Screening
from agedepth.models.clam.dates import DateDraws, Weighting, in_slumps, named
from agedepth.models.common import survey
from agedepth.models.common.mesh import Mesh
from agedepth.posterior.extrapolation import Continuation
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Draws
from agedepth.units import Floats

CurveType = Literal[
    "interpolation", "polynomial", "spline", "smooth_spline", "loess", "monotone", "ordered"
]

RAREST_KEPT = 1 / 500
"""The least share of unreversed curves. Rarer ones come only from the dates' far tails."""

_DEFAULT_KEPT = 0.5
_TRIAL_CURVES = 2000
_FIRST_VERDICT = 20_000
_WORK_BOUND = 4e9  # ages at nodes, with 20 counted for each date: about half a minute
_LEAST_SLOPE = 0.01  # of the mean slope

_TYPES = {
    **{str(number): name for number, name in enumerate(get_args(CurveType), start=1)},
    **dict.fromkeys(["int", "inter", "interp", "interpolated", "linear"], "interpolation"),
    **dict.fromkeys(["reg", "regr", "poly", "polyn", "polyn_regr", "regression"], "polynomial"),
    **dict.fromkeys(["spl", "cubic", "cubic_spline"], "spline"),
    **dict.fromkeys(["sm", "smooth", "smoothing_spline"], "smooth_spline"),
    "lowess": "loess",
    "monotone_spline": "monotone",
}
_SMOOTH = {
    "polynomial": ("degree", 1, 1, 10),
    "smooth_spline": ("spar", 0.3, 0, 1.5),
    "loess": ("span", 0.75, 0.01, 100),
    "monotone": ("spar", 0.3, 0, 1.5),
}
"""What `smooth` is for each type, its default, and its limits."""
_SET_ELSEWHERE = {
    **dict.fromkeys(["hiatus", "slump", "youngest"], "the Section"),
    **dict.fromkeys(["cc", "postbomb", "ignore", "bcad"], "the options of read_dates"),
    **dict.fromkeys(["dmin", "dmax", "every", "depthseq"], "the depths given to fit"),
    "its": "the Sampling",
}


class Clam(Model):
    """clam's curves, with clam's settings. A curve that reverses is never returned.

    Attributes:
        type: "interpolation" (or clam's number, 1), "polynomial" (2), "spline" (3), "smooth_spline"
            (4), "loess" (5), "monotone" (6), a smoothing spline that cannot reverse, or "ordered"
            (7), lines through the most dates that are in order. By default it is "interpolation"
            as in clam, or "ordered" if most of those curves reverse.
        smooth: The polynomial's `degree` (1), a smoothing spline's `spar` (0.3) or the loess `span`
            (0.75), as in R. It may be given under those names.
        wghts: How regressions weight a date: by the "probability" (1) of the age drawn, "equal"
            (0), or by the inverse "variance" (2) of its measurement.
        outliers: Dates left out of the fit but still shown: ids, or rows from 1 at the top.
    """

    name: ClassVar[str] = "clam"

    type: CurveType | None = None
    smooth: float | None = None
    wghts: Weighting = "probability"
    outliers: tuple[int | str, ...] = ()

    @model_validator(mode="before")
    @classmethod
    def _in_our_names(cls, given: dict[str, Any]) -> dict[str, Any]:
        for name in given:
            if place := _SET_ELSEWHERE.get(name.lower()):
                raise ValueError(f"clam's '{name}' is set through {place}")
        settings = dict(given)
        if settings.get("type") is not None:
            text = str(settings["type"]).lower().removesuffix(".0")
            text = text.replace(" ", "_").replace(".", "_")
            settings["type"] = _TYPES.get(text, text)
        for alias in sorted({"degree", "spar", "span"} & set(settings)):
            types = [kind for kind, (name, *_) in _SMOOTH.items() if name == alias]
            if settings.get("type") not in types or "smooth" in settings:
                raise ValueError(f"'{alias}' stands for 'smooth' with type {' or '.join(types)}")
            settings["smooth"] = settings.pop(alias)
        return settings

    @field_validator("wghts", mode="before")
    @classmethod
    def _number_as_name(cls, given: Any) -> Any:
        return dict(zip("012", get_args(Weighting), strict=True)).get(str(given), given)

    @field_validator("outliers", mode="before")
    @classmethod
    def _one_outlier_as_many(cls, given: Any) -> Any:
        return [given] if isinstance(given, Integral | str) else given

    @model_validator(mode="after")
    def _check_smooth(self) -> Self:
        if self.smooth is None:
            return self
        if self.type not in _SMOOTH:
            raise ValueError(f"'smooth' needs a type that has it: {', '.join(_SMOOTH)}")
        name, _, least, most = _SMOOTH[self.type]
        if not least <= self.smooth <= most or (name == "degree" and self.smooth % 1):
            kind = "a whole number " * (name == "degree")
            raise ValueError(f"'smooth' is the {name}, {kind}from {least} to {most}")
        return self

    def resolve(self, problem: Problem) -> Self:
        """Choose the type, if none was given, and fill in `smooth`."""
        survey.refuse_reversed(problem)
        kind = self.type
        if kind is None:
            lines = self.model_copy(update={"type": "interpolation"}).curves(problem)
            # A seed of its own, so that the choice depends on the dates alone.
            trial = Screening(lines, np.random.default_rng(0))
            trial.unreversed(_TRIAL_CURVES)
            kind = "interpolation" if trial.passed >= _DEFAULT_KEPT * trial.drawn else "ordered"
        smooth = _SMOOTH[kind][1] if self.smooth is None and kind in _SMOOTH else self.smooth
        return self.model_copy(update={"type": kind, "smooth": smooth})

    def curves(self, problem: Problem) -> Curves:
        """The source of this model's random curves, before reversed ones are taken out."""
        used = ~(in_slumps(problem) | named(problem, self.outliers))
        dates = DateDraws(problem, used, self.wghts)
        return Curves(
            problem,
            dates,
            self._fitter(problem, dates),
            self._label,
            straight=self.type in ("interpolation", "ordered")
            or (self.type, self.smooth) == ("polynomial", 1),
            avoid_conflicts=self.type in ("monotone", "ordered"),
            by_vote=self.type == "ordered",
        )

    def sample(self, problem: Problem, run: Run) -> Draws:
        """Draw independent curves until enough of them never reverse."""
        curves = self.curves(problem)
        mesh, shape = curves.mesh, (run.sampling.chains, run.sampling.draws)
        grid = mesh.grid(problem)
        probes = mesh.probes(grid)
        nodes = probes.cell + probes.fraction.round().astype(int)
        screening = Screening(curves, *run.generators(1))
        ages = self._collect(problem, curves, screening, shape[0] * shape[1], run)
        above, below = (_straight_on(mesh, ages, end, shape) for end in (0, -1))
        after_coring = (ages[:, 0] < problem.youngest).mean()
        if after_coring:
            np.maximum(ages, problem.youngest, out=ages)
        if not np.array_equal(nodes, np.arange(ages.shape[1])):
            ages = ages.take(nodes, axis=1)
        independent = Diagnostics(np.ones(len(nodes)), *np.full((2, len(nodes)), float(len(ages))))
        sample = Sample(ages.reshape(*shape, -1), independent, 0)
        ensemble, diagnostics = mesh.gather(grid, sample)
        used = np.isin(np.arange(len(problem.dates)), curves.dates.rows)
        median = ensemble.evenly_ranked(problem.date_depths, count=1)
        judged = used & ~problem.likelihood.exact
        misfit = _root_mean_square(problem.likelihood.residuals(median)[judged])
        # A median, since one rare reading of the dates can sway a mean.
        every = problem.likelihood.residuals(ensemble.evenly_ranked(problem.date_depths))
        residuals = np.median(every, axis=1)
        return Draws(
            ensemble,
            above,
            below,
            diagnostics,
            iterations=0,
            outlier_probability=np.full(len(used), np.nan),
            notes=(
                *clam_wording.on_curves(problem, self._label, curves, screening, ensemble),
                *clam_wording.on_fit(problem, misfit, after_coring),
                *clam_wording.on_dates(problem, named(problem, self.outliers), curves),
            ),
            date_columns={"fitted": used.astype(float), "residual": residuals},
            results={"share_reversed": 1 - screening.passed / screening.drawn, "misfit": misfit},
        )

    def _collect(
        self, problem: Problem, curves: Curves, screening: Screening, wanted: int, run: Run
    ) -> Floats:
        """Unreversed curves as (draw, node)."""
        nodes = len(curves.mesh.level)
        if wanted * nodes > MAX_VALUES:
            raise InputError(
                f"{wanted:,} curves at {nodes:,} depths pass the limit of {MAX_VALUES:,} values. "
                "Ask for fewer draws."
            )
        affordable = max(_WORK_BOUND / (nodes + 20 * len(curves.dates.rows)), 4 * wanted)
        rarest = max(RAREST_KEPT, wanted / affordable)
        ages = np.empty((wanted, nodes))
        while (done := screening.passed) < wanted:
            if screening.drawn >= _FIRST_VERDICT and done < rarest * screening.drawn:
                raise InputError(
                    clam_wording.refusal(problem, self._label, self.type, curves, screening)
                )
            needed = (wanted - done) * (screening.drawn + 1) // (done + 1)
            kept = screening.unreversed(min(curves.batch, needed + 20))[:, : wanted - done]
            np.add(kept.T, curves.dates.origin, out=ages[done : done + kept.shape[1]])
            run.progress("Drawing curves", done / wanted)
        return ages

    def _fitter(self, problem: Problem, dates: DateDraws) -> FitterMaker:
        if self.type == "interpolation":
            return curve_fits.interpolation
        if self.type == "ordered":
            return curve_fits.ordered
        if self.type == "spline":
            return curve_fits.cubic_spline
        assert self.smooth is not None
        if self.type == "polynomial":
            return partial(curve_fits.polynomial, degree=int(self.smooth))
        if self.type == "loess":
            return partial(curve_fits.loess, span=self.smooth)
        least_slope = _least_slope(problem, dates) if self.type == "monotone" else None
        return partial(curve_fits.smoothing_spline, spar=self.smooth, least_slope=least_slope)

    @property
    def _label(self) -> str:
        assert self.type is not None
        setting = f" ({_SMOOTH[self.type][0]} {self.smooth:g})" if self.type in _SMOOTH else ""
        return clam_wording.CURVE_NAMES[self.type] + setting


def _least_slope(problem: Problem, dates: DateDraws) -> float:
    """Small against the usual slope, but above 0: sediment takes time to settle."""
    young, old = dates.ranges
    thickness = np.ptp(problem.section.without_slumps(dates.depths)) or 1.0
    within_errors = float(np.median(old - young) / thickness)
    return _LEAST_SLOPE * float(np.fmax(survey.typical_slope(problem), within_errors))


def _straight_on(mesh: Mesh, ages: Floats, end: int, shape: tuple[int, int]) -> Continuation:
    upper, lower = (0, 1) if end == 0 else (-2, -1)
    slope = ((ages[:, lower] - ages[:, upper]) / mesh.thickness[end]).reshape(shape)
    return Continuation(float(np.ptp(mesh.level)) / 100, 1.0, slope, np.ones(shape), slope)


def _root_mean_square(values: Floats) -> float:
    return float(np.sqrt(np.mean(values**2))) if values.size else 0.0
