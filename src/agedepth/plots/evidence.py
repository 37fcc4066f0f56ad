"""How lead-210, counts, limits, uncertain depths and reservoir offsets are drawn."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike

from agedepth.plots.chart import (
    DASHED,
    DOTTED,
    Axis,
    Chart,
    Mark,
    depth_axis,
    depth_label,
    padded,
    parted,
    warning_of,
)
from agedepth.plots.style import BLUE, CHAIN_COLOURS, GREY, INK, ORANGE, PURPLE, VERMILION
from agedepth.posterior.queries import ages_at, reported_range
from agedepth.posterior.result import Posterior
from agedepth.posterior.tables import DOUBTFUL_RESIDUAL
from agedepth.posterior.timescale import Timescale
from agedepth.units import Floats

_ARROW, _HEAD = 0.06, 0.25  # of the age axis, and of the arrow
_BARB = 0.007  # of the depth axis


def lead_charts(posterior: Posterior) -> list[Chart]:
    """Each slice's measured activity, against what the curves and the supply predict."""
    table = posterior.draws.tables["lead210"]
    top, base, middle = table["top"], table["base"], (table["top"] + table["base"]) / 2
    low, high = table["modelled_lo95"], table["modelled_hi95"]
    least, most = (table["activity"] + sigmas * table["error"] for sigmas in (-2, 2))
    boxes = _paths(low, high, high, low), _paths(top, top, base, base)
    marks = [
        Mark("area", *boxes, BLUE, "Modelled, 95% range", width=0.5, opacity=0.35),
        Mark("line", table["supported"], middle, GREY, "Supported", dashes=DASHED),
        Mark("line", _paths(least, most), _paths(middle, middle), width=0.7),
    ]
    poor = table["residual"].abs() > DOUBTFUL_RESIDUAL
    for rows, colour, label in ((~poor, INK, "Measured ± 2σ"), (poor, VERMILION, "Poorly fitting")):
        if rows.any():
            marks.append(Mark("dots", table["activity"][rows], middle[rows], colour, label, 3.0))
    x = Axis("Lead-210 (Bq/kg)", 0.0, padded([0, *high, *most])[1])
    y = Axis(depth_label(posterior), *padded([*top, *base])[::-1])
    return [Chart(x, y, marks, warning=warning_of(posterior))]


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
    x = Axis(f"Reservoir offset ({posterior.problem.duration_unit})", *ends)
    return [Chart(x, depth_axis(posterior, 0.035), marks, warning=warning_of(posterior))]


def evidence_marks(posterior: Posterior, scale: Timescale, span: float) -> Iterator[Mark]:
    """For the age-depth figure, whose axis of age is `span` long: all but the dates' densities."""
    problem = posterior.problem
    if lead := problem.lead:
        middle = (lead.column("top") + lead.column("base")) / 2
        ages = scale.ages(_median_ages(posterior, middle))
        yield Mark("dots", ages, middle, PURPLE, "Lead-210 slice", 3.5)
    if counts := problem.counts:
        # A count floats, so it hangs from the median age at its top.
        young = _median_ages(posterior, counts.top, older_side=True)
        start, end = scale.ages(young), scale.ages(young + counts.duration)
        least, most = (scale.ages(young + counts.duration + s * counts.error) for s in (-2, 2))
        x = np.r_[_paths(start, end, end), _paths(least, most)]
        y = np.r_[_paths(counts.top, counts.top, counts.base), _paths(counts.base, counts.base)]
        yield Mark("line", x, y, ORANGE, "Counted interval", 1.2)
    dates = problem.dates
    limits, loose = dates.sides != 0, dates.has("depth_error")
    if not (limits.any() or loose.any()):
        return
    own = scale.ages(problem.unmodelled.quantile(0.5))
    if limits.any():
        onwards = dates.sides[limits] * _ARROW * span * (-1 if scale.calendar == "ce" else 1)
        at, depth = own[limits], dates.positions[limits]
        barb, tip = _BARB * np.ptp(reported_range(posterior)), at + onwards
        back = tip - _HEAD * onwards
        x = _paths(at, at, at, tip, back, tip, back)
        y = _paths(depth - barb, depth + barb, depth, depth, depth - barb, depth, depth + barb)
        yield Mark("line", x, y, INK, "Older or younger than", 1.0)
    if loose.any():
        depth, reach = dates.positions[loose], 2 * dates.column("depth_error")[loose]
        y = _paths(depth - reach, depth + reach)
        yield Mark("line", _paths(own[loose], own[loose]), y, GREY, "Depth ± 2σ", 1.0)


def _median_ages(posterior: Posterior, positions: Floats, older_side: bool = False) -> Floats:
    return np.median(ages_at(posterior, positions, older_side=older_side), axis=(0, 1))


def _paths(*corners: ArrayLike | pd.Series) -> Floats:
    """One coordinate of many paths, given that of each corner."""
    return parted(list(np.transpose(np.array(corners, dtype=float))))
