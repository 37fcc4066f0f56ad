"""How a methods paragraph describes each model and its priors."""

from collections.abc import Callable, Iterator, Mapping
from typing import Any

import numpy as np

from agedepth.models.common import auto_prior
from agedepth.posterior.problem import Problem
from agedepth.posterior.result import Posterior
from agedepth.report.wording import as_text, counted, series

Record = Mapping[str, Any]

_CYCLE_TEST = (
    "Each record was tested for cycles at the target periods, with drifting amplitudes, against "
    "autoregressive noise."
)
_CLAM_CURVES = {
    "interpolation": "linear interpolation",
    "polynomial": "polynomial regression of degree {smooth:g}",
    "spline": "a cubic spline",
    "smooth_spline": "a smoothing spline with spar {smooth:g}",
    "loess": "loess with span {smooth:g}",
    "monotone": "a monotone smoothing spline with spar {smooth:g}",
    "ordered": "linear interpolation of the most dates that are in order",
}
_SEQUENCES = {
    "psequence": "P_Sequence",
    "usequence": "U_Sequence",
    "dsequence": "D_Sequence",
    "vsequence": "V_Sequence",
    "sequence": "Sequence",
}
_SHIFTED = {"t": "age", "r": "measurement", "s": "measurement, in units of its error,"}
_SHIFTS = {
    "student": "Student's t with {degrees:g} degrees of freedom and scale {spread:g}",
    "normal": "a normal with sd {spread:g}",
    "older": "an exponential towards older ages with mean {spread:g}",
    "younger": "an exponential towards younger ages with mean {spread:g}",
}


def describe_model(posterior: Posterior) -> Iterator[str]:
    """Sentences on the model, from its saved settings."""
    model, problem = posterior.model, posterior.problem
    if model["name"] == "auto" and posterior.draws.used_records:
        return _auto_with_cycles(model, problem)
    return _DESCRIBERS.get(model["name"], _any_model)(model, problem)


def _values(value: Any, form: str = ".4g") -> str:
    """One number, or one for each zone."""
    return series(format(one, form) for one in np.ravel(value))


def _any_model(model: Record, problem: Problem) -> Iterator[str]:
    settings = {name: value for name, value in model.items() if name != "name"}
    yield f"We used the model {model['name']} ({as_text(settings) or 'it has no settings'})."


def _auto(model: Record, problem: Problem) -> Iterator[str]:
    amplitude = np.exp(auto_prior.LOG_AMPLITUDES[auto_prior.AMPLITUDE_LOG_DENSITY.argmax()])
    yield (
        "We used its default Bayesian model, in which the logarithm of the accumulation rate "
        "varies as power-law noise whose amplitude and smoothness are inferred, with possible "
        "abrupt changes and gaps."
    )
    yield (
        f"The priors were the built-in ones: a lognormal amplitude (median {amplitude:.1g}), "
        f"{auto_prior.STEPS_EXPECTED:g} abrupt changes and {auto_prior.GAPS_EXPECTED:g} undeclared "
        f"gaps expected in the section, {_auto_errors()}."
    )
    if problem.cycles:
        yield _CYCLE_TEST


def _auto_with_cycles(model: Record, problem: Problem) -> Iterator[str]:
    yield (
        "We used its default Bayesian model for cyclic records, in which the logarithm of the "
        "accumulation rate is a random walk along the section, with an inferred roughness "
        "and with possible abrupt changes, gaps, and stretches without cycles."
    )
    low, high = model.get("rates") or (None, None)
    limits = f"cycles at rates of {low:g} to {high:g} m/Myr, " if low else ""
    yield f"The priors were the built-in ones, with {limits}{_auto_errors()}."
    if model.get("find_hiatuses"):
        yield "Undeclared hiatuses were sought by the breaks that they leave in the cycles' phases."
    yield _CYCLE_TEST


def _auto_errors() -> str:
    scatter = [regime[0] for regime in auto_prior.REGIMES]
    return (
        "a heavy-tailed outlier mixture on each date, and a common factor of "
        f"{min(scatter):g} to {max(scatter):g} on the stated errors"
    )


def _bacon(model: Record, problem: Problem) -> Iterator[str]:
    depth, time = problem.depth_unit, problem.duration_unit
    yield (
        "We used its implementation of the Bacon model (Blaauw and Christen 2011), with sections "
        f"of {model['thick']:.4g} {depth}, a gamma prior on the accumulation rate (mean "
        f"{_values(model['acc_mean'])} {time}/{depth}, shape {_values(model['acc_shape'])}) and a "
        f"beta prior on its memory over {model['mem_depth']:.4g} {depth} (mean "
        f"{model['mem_mean']:g}, strength {model['mem_strength']:g})."
    )
    if knots := model.get("knots"):
        yield f"Sections also ended at {_values(knots, '.6g')} {depth}."
    if model["normal"]:
        yield "Dating errors were normal."
    else:
        own = problem.dates.table["t_a"].notna().any()
        yield (
            f"Dating errors followed Student's t (a = {model['t_a']:g}, b = {model['t_b']:g})"
            f"{', except where the table of dates gave its own a and b' * bool(own)}."
        )
    if "hiatus_max" in model and not all(gap.has_prior for gap in problem.section.hiatuses):
        yield f"A hiatus with no prior of its own lasted at most {model['hiatus_max']:.6g} {time}."


def _bchron(model: Record, problem: Problem) -> Iterator[str]:
    yield (
        "We used its implementation of the Bchron model (Haslett and Parnell 2008), a compound "
        "Poisson-gamma process with uniform priors on its mean and dispersion, and a prior outlier "
        f"probability of {model['outlier_probs']:g} for each date."
    )


def _clam(model: Record, problem: Problem) -> Iterator[str]:
    curve = _CLAM_CURVES[model["type"]].format_map(model)
    weighted = model["type"] not in ("interpolation", "spline", "ordered")
    weights = f" with {model['wghts']} weights" * weighted
    yield (
        f"We used its implementation of clam (Blaauw 2010): {curve}{weights}, through ages drawn "
        "from the dates' distributions. No curve with a reversal was kept."
    )


def _sequence(model: Record, problem: Problem) -> Iterator[str]:
    start = f"We used its implementation of OxCal's {_SEQUENCES[model['name']]} (Bronk Ramsey 2008)"
    depth, time = problem.depth_unit, problem.duration_unit
    if "k" in model:
        start += f", with k fixed at {model['k']:.4g} per {depth}"
    elif "k0" in model:
        low, high = model["log_k"]
        start += (
            f", with k inferred (Bronk Ramsey and Lee 2013) from k0 = {model['k0']:.4g} per "
            f"{depth} and a uniform prior on log10(k/k0) from {low:.3g} to {high:.3g}"
        )
    elif "rate" in model:
        start += f", at {model['rate']:g} {time}/{depth}"
    elif "gaps" in model:
        start += f", with gaps of {_values(model['gaps'])} {time}"
    yield start + (f" and errors of {_values(model['errors'])}." if "errors" in model else ".")
    outliers = model["outliers"] if isinstance(model["outliers"], list) else []
    for one in outliers:
        named = one.get("dates") or ()
        which = f"Each of {series(named)}" if 0 < len(named) < len(problem.dates) else "Each date"
        power = "uniform from " * isinstance(one["scale"], list) + as_text(one["scale"], " to ")
        yield (
            f"{which} was an outlier with prior probability {one['prior']:g}, which shifts its "
            f"{_SHIFTED[one['type']]} by {_SHIFTS[one['distribution']].format_map(one)}, times "
            f"10^u with u {power} (Bronk Ramsey 2009)."
        )
    if not outliers:
        yield "No outlier model was used."
    if model.get("carbon"):
        yield f"Shared carbon sources were inferred ({as_text(model['carbon'])})."


def _astrobayes(model: Record, problem: Problem) -> Iterator[str]:
    rows = model["layers"]["boundaries"]
    limits = [f"{row['sed_min']:g}–{row['sed_max']:g}" for row in rows[:-1]]
    places = series(f"{row['position']:g}" for row in rows)
    unit = model["layers"].get("depth_unit") or problem.depth_unit
    yield (
        "We used its implementation of astroBayes (Trayler et al. 2024), with a constant rate in "
        f"each of {counted(len(limits), 'layer')} bounded at {places} {unit}, uniform priors on "
        f"those rates of {series(limits)} m/Myr, and the spectral likelihood of the "
        f"{'R package' if model['likelihood'] == 'package' else 'paper'}."
    )
    yield f"Dates were {'not ' * (not model.get('outliers'))}allowed to be outliers."


_DESCRIBERS: dict[str, Callable[[Record, Problem], Iterator[str]]] = {
    "auto": _auto,
    "bacon": _bacon,
    "bchron": _bchron,
    "clam": _clam,
    "astrobayes": _astrobayes,
    **dict.fromkeys(_SEQUENCES, _sequence),
}
