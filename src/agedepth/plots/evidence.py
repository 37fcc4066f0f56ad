"""How reservoir offsets are drawn, and lead-210 and counts in the age-depth figure."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agedepth.evidence.dates import CALENDAR
from agedepth.plots.chart import (
    DOTTED,
    Axis,
    Chart,
    Mark,
    depth_axis,
    padded,
    parted,
    warning_of,
)
from agedepth.plots.style import CHAIN_COLOURS, GREY, ORANGE
from agedepth.posterior.queries import ages_at
from agedepth.posterior.result import Posterior
from agedepth.posterior.timescale import Timescale
from agedepth.units import Floats


def reservoir_charts(posterior: Posterior) -> list[Chart]:
    """The offset inferred at each date of each group, beside its prior."""
    dates, found = posterior.problem.dates, posterior.draws.date_columns
    table = dates.table[["depth", "reservoir_group", "delta_r"]].assign(
        **{end: found[f"reservoir_{end}"] for end in ("median", "lo95", "hi95")}
    )[dates.has("reservoir_group")]
    marks = []
    for index, (name, rows) in enumerate(table.groupby("reservoir_group")):
        colour, depth = CHAIN_COLOURS[index % len(CHAIN_COLOURS)], rows["depth"]
        marks += [
            Mark("line", rows["delta_r"], depth, GREY, "Prior mean", dashes=DOTTED),
            Mark("line", _paths(rows["lo95"], rows["hi95"]), _paths(depth, depth), colour),
            Mark("line", rows["median"], depth, colour, width=0.5),
            Mark("dots", rows["median"], depth, colour, str(name), 4.0),
        ]
    ends = padded(table[["delta_r", "lo95", "hi95"]], 0.08)
    carbon = "14C " * (CALENDAR not in set(dates.table["curve"][table.index]))
    x = Axis(f"Reservoir offset ({carbon}{posterior.problem.duration_unit})", *ends)
    return [Chart(x, depth_axis(posterior, 0.035), marks, warning=warning_of(posterior))]


def evidence_marks(posterior: Posterior, scale: Timescale) -> Iterator[Mark]:
    """For the age-depth figure: the evidence that has no age of its own."""
    problem = posterior.problem
    if lead := problem.lead:
        middle = (lead.column("top") + lead.column("base")) / 2
        ages = scale.ages(_median_ages(posterior, middle))
        yield Mark("dots", ages, middle, ORANGE, "Lead-210 slice", 4.5)
    if counts := problem.counts:
        # A count floats, so it hangs from the median age at its top.
        young = _median_ages(posterior, counts.top, older_side=True)
        start, end = scale.ages(young), scale.ages(young + counts.duration)
        least, most = (scale.ages(young + counts.duration + s * counts.error) for s in (-2, 2))
        x = np.r_[_paths(start, end, end), _paths(least, most)]
        y = np.r_[_paths(counts.top, counts.top, counts.base), _paths(counts.base, counts.base)]
        yield Mark("line", x, y, ORANGE, "Counted interval ± 2σ", 1.2)


def _median_ages(posterior: Posterior, positions: Floats, older_side: bool = False) -> Floats:
    return np.median(ages_at(posterior, positions, older_side=older_side), axis=(0, 1))


def _paths(*corners: ArrayLike | pd.Series) -> Floats:
    """One coordinate of many paths, given that of each corner."""
    return parted(list(np.transpose(np.array(corners, dtype=float))))
