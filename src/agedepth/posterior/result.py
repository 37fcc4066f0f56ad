"""What a model returns, and the whole record of a fit."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from agedepth.inference.chains import Sampling
from agedepth.inference.diagnostics import Diagnostics
from agedepth.posterior.ensemble import Ensemble
from agedepth.posterior.extrapolation import Continuation
from agedepth.posterior.problem import Problem
from agedepth.units import Floats


class Parameter(NamedTuple):
    """A named quantity of a model, other than an age.

    Attributes:
        label: What figures call it.
        unit: Its unit, or "".
        draws: From the posterior, as (chain, draw).
        prior: Draws from its prior, laid out the same way. NaN if the prior is flat without end.
    """

    label: str
    unit: str
    draws: Floats
    prior: Floats


@dataclass(frozen=True, eq=False)
class Draws:
    """A model's answer to a problem.

    Attributes:
        ensemble: The curves.
        above: How they go on above the grid.
        below: How they go on below it.
        diagnostics: Of the age at each grid depth, and then on the older side of each jump.
        iterations: The sweeps that each chain ran, or 0 if the draws are independent.
        outlier_probability: For each date; NaN if the model has no notion of an outlier.
        parameters: The model's own quantities, by name.
        notes: What the user should know of how the model treated the data.
        date_columns: Further columns for the table of dates, such as an agreement index. One
            called "residual" replaces the usual residual.
        results: Single numbers about the whole fit, such as a log marginal likelihood. The report
            shows each under its name, with spaces for underscores.
        tables: Short tables of the model's own, by name. Each is saved, shown in the report, and
            written as a CSV file of that name.
    """

    ensemble: Ensemble
    above: Continuation
    below: Continuation
    diagnostics: Diagnostics
    iterations: int
    outlier_probability: Floats
    parameters: Mapping[str, Parameter] = field(default_factory=dict)
    notes: tuple[str, ...] = ()
    date_columns: Mapping[str, Floats] = field(default_factory=dict)
    results: Mapping[str, float] = field(default_factory=dict)
    tables: Mapping[str, pd.DataFrame] = field(default_factory=dict)

    @property
    def used_records(self) -> bool:
        """Whether cycles shaped the curves. A record that failed the test for them did not."""
        return bool({"solutions", "layer_rates"} & self.tables.keys())


@dataclass(frozen=True, eq=False)
class Posterior:
    """A fit: all that went in and all that came out. This is what a saved file holds.

    Attributes:
        problem: The evidence, the section and the depths asked for.
        model: The model's `name` and its settings, with derived ones filled in.
        sampling: The sampler's settings.
        seed: The seed.
        version: The release of agedepth that made it.
        draws: The result.
        internal: The same fit without its systematic errors, if it has any.
    """

    problem: Problem
    model: Mapping[str, Any]
    sampling: Sampling
    seed: int
    version: str
    draws: Draws
    internal: Posterior | None = None
