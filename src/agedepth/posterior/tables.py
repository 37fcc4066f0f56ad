"""A posterior summed up in tables."""

from math import ceil, floor

import numpy as np
import pandas as pd

from agedepth.errors import InputError
from agedepth.evidence.dates import COLUMNS, OPTIONAL_COLUMNS
from agedepth.inference.diagnostics import diagnose
from agedepth.posterior.problem import depth_name
from agedepth.posterior.queries import ages_at, reported_range, round_step
from agedepth.posterior.result import Posterior
from agedepth.units import Calendar, Floats, in_calendar

QUANTILES = {"median": 0.5, "lo68": 0.16, "hi68": 0.84, "lo95": 0.025, "hi95": 0.975}
STATISTICS = ("median", "mean", "sd", "lo68", "hi68", "lo95", "hi95")
MAX_ROWS = 1_000_000
DOUBTFUL_PROBABILITY = 0.5
DOUBTFUL_RESIDUAL = 3.0

_INTERNAL = ("median", "sd", "lo95", "hi95")
_BLOCK = 1_000_000  # values summed up at once, which bounds the memory


def statistics(draws: Floats) -> pd.DataFrame:
    """The median, mean, sd and equal-tailed ranges of (chain, draw, quantity), a row a quantity."""
    rows = draws.reshape(draws.shape[0] * draws.shape[1], draws.shape[2]).T.copy()
    rows.sort(axis=1)  # Faster than numpy.quantile's partitions, and the same result.
    ranks = np.array(list(QUANTILES.values())) * (rows.shape[1] - 1)
    low, high = rows[:, np.floor(ranks).astype(int)], rows[:, np.ceil(ranks).astype(int)]
    columns = dict(zip(QUANTILES, (low + (ranks % 1) * (high - low)).T, strict=True))
    columns |= {"mean": rows.mean(axis=1), "sd": rows.std(axis=1, ddof=1)}
    return pd.DataFrame({name: columns[name] for name in STATISTICS})


def default_positions(posterior: Posterior, step: float | None = None) -> Floats:
    """The depths given to `fit`; or else round ones from the top down, with the two ends."""
    problem = posterior.problem
    if step is None and problem.depths is not None:
        return problem.depths
    top, base = reported_range(posterior)
    if step is None:
        step = 1.0 if 50 <= base - top <= 2500 else round_step((base - top) / 100)
    if not (base - top) / MAX_ROWS < step < np.inf:
        raise InputError(f"The step must be above 0 and give at most {MAX_ROWS:,} rows.")
    multiples = step * np.arange(ceil(top / step), floor(base / step) + 1)
    rounded = multiples.round(9 - floor(np.log10(step)))
    return problem.section.downward(np.unique([top, *rounded.clip(top, base), base]))


def age_table(
    posterior: Posterior,
    positions: Floats,
    thickness: Floats | None = None,
    calendar: Calendar = "bp",
) -> pd.DataFrame:
    """A row a position. If any lies beyond the evidence, a last column says which.

    With systematic errors, columns that end in "_internal" give the ages without them.
    """
    unit = posterior.problem.dates.age_unit
    size = max(1, _BLOCK // posterior.draws.ensemble.age[..., 0].size)
    blocks = []
    for start in range(0, max(len(positions), 1), size):
        rows = slice(start, start + size)
        ages = ages_at(posterior, positions[rows], None if thickness is None else thickness[rows])
        blocks.append(statistics(in_calendar(ages, calendar, unit)))
    table = pd.concat(blocks, ignore_index=True)
    table.insert(0, "depth", positions)
    if posterior.internal is not None:
        internal = age_table(posterior.internal, positions, thickness, calendar)
        table = table.join(internal[list(_INTERNAL)].add_suffix("_internal"))
    extrapolated = posterior.problem.extrapolated(positions)
    return table.assign(extrapolated=extrapolated) if extrapolated.any() else table


def default_horizons(posterior: Posterior) -> pd.DataFrame:
    """The `id`, `depth` and `thickness` of the depths given to `fit`, or else of the dates."""
    depths = posterior.problem.depths
    if depths is None:
        return posterior.problem.dates.table[["id", "depth", "thickness"]]
    return pd.DataFrame({"id": [f"{at:g}" for at in depths], "depth": depths, "thickness": 0.0})


def horizon_table(
    posterior: Posterior, horizons: pd.DataFrame, calendar: Calendar = "bp"
) -> pd.DataFrame:
    """The horizons, each with its age wherever it lies within its thickness."""
    positions, thickness = horizons[["depth", "thickness"]].to_numpy(dtype=float).T.copy()
    return horizons.join(age_table(posterior, positions, thickness, calendar).drop(columns="depth"))


def date_table(posterior: Posterior, calendar: Calendar = "bp") -> pd.DataFrame:
    """A row a date: its ages on its own and in the model, how well it fits, and its input."""
    problem, draws = posterior.problem, posterior.draws
    given, unit = problem.dates.table, problem.dates.age_unit
    table = given[["id", "depth"]]
    modelled = age_table(posterior, problem.dates.positions, calendar=calendar)
    shown, depths = ("median", "lo95", "hi95"), {}
    for row in np.flatnonzero(problem.dates.has("depth_error")).tolist():
        found = draws.parameters[depth_name(row)].draws[..., None]
        ages = in_calendar(draws.ensemble.ages(problem.section.downward(found)), calendar, unit)
        modelled.loc[row, list(STATISTICS)] = statistics(ages).iloc[0]
        depths[row] = statistics(found).iloc[0]
    for name in shown:
        level = 1 - QUANTILES[name] if calendar == "ce" else QUANTILES[name]
        # A limit leaves one end open, and has no middle.
        is_open = (problem.dates.sides != 0) & (problem.dates.sides * (level - 0.5) >= 0)
        ages = np.where(is_open, np.nan, problem.unmodelled.quantile(level))
        table[f"unmodelled_{name}"] = in_calendar(ages, calendar, unit)
    for name in shown:
        table[f"modelled_{name}"] = modelled[name]
    for name in shown if depths else ():
        table[f"depth_{name}"] = pd.Series({row: found[name] for row, found in depths.items()})
    if (residual := draws.date_columns.get("residual")) is None:
        ranked = draws.ensemble.evenly_ranked(problem.date_depths)
        residual = problem.likelihood.typical_residuals(ranked)
    table["outlier_probability"] = draws.outlier_probability
    table["residual"] = residual
    table["doubtful"] = np.where(
        draws.outlier_probability > 0,
        draws.outlier_probability > DOUBTFUL_PROBABILITY,
        table["residual"].abs() > DOUBTFUL_RESIDUAL,
    )
    table = table.assign(**draws.date_columns)
    unused = [name for name in OPTIONAL_COLUMNS if not given[name].fillna(0).any()]
    rest = given.drop(columns=["id", "depth", *unused])
    taken = {name: f"{name}_input" for name in rest if name in table and name not in COLUMNS}
    return table.join(rest.rename(columns=taken))


def parameter_table(posterior: Posterior) -> pd.DataFrame:
    """A row for each of the model's own parameters, with its diagnostics."""
    parameters = posterior.draws.parameters
    draws = np.empty((*posterior.draws.ensemble.age.shape[:2], len(parameters)))
    for index, parameter in enumerate(parameters.values()):
        draws[..., index] = parameter.draws
    names = pd.DataFrame(
        [(name, p.label, p.unit) for name, p in parameters.items()],
        columns=["name", "label", "unit"],
    )
    return names.join(statistics(draws)).assign(**diagnose(draws)._asdict()).set_index("name")


def diagnostic_table(posterior: Posterior) -> pd.DataFrame:
    """R-hat and effective sample sizes at each grid depth, and then just below each hiatus."""
    ensemble = posterior.draws.ensemble
    depths = np.append(ensemble.depth, ensemble.typical_jump_depth)
    positions = posterior.problem.section.downward(depths)
    return pd.DataFrame({"depth": positions, **posterior.draws.diagnostics._asdict()})
