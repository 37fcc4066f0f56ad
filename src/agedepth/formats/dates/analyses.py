"""Uniform dates, and modifiedBChron's beds whose analyses are summed."""

import numpy as np
import pandas as pd

from agedepth.evidence.analyses import Analyses
from agedepth.evidence.dates import CALENDAR
from agedepth.formats.dates.columns import Layout
from agedepth.formats.dates.options import DateOptions
from agedepth.formats.tables.cells import as_text
from agedepth.formats.tables.faults import Faults, quoted
from agedepth.formats.tables.table import Table

MOST_ANALYSES = 500

_NORMAL, _UNIFORM = ("g", "gaussian", "normal", "n", ""), ("u", "uniform")
_WIDEST = 250  # in a bed's smallest error: the models' tables could not resolve more
_SHARED = ["depth", "thickness", "t_a", "t_b", "outlier_prior", "depth_error", "systematic"]


def join_analyses(
    frame: pd.DataFrame, table: Table, layout: Layout, options: DateOptions, notes: list[str]
) -> pd.DataFrame:
    """The dates with one row for each bed, from `frame`, which has one for each row of `table`."""
    column = layout.roles.get("distribution")
    if column is None:
        return frame
    faults = Faults(table.name)
    shapes = np.array([as_text(cell).lower() for cell in column.cells])
    uniform = np.isin(shapes, _UNIFORM)
    summed = frame["id"].duplicated(keep=False).to_numpy() & (layout.convention == "modifiedBChron")
    shaped = uniform | summed
    sigmas = [options.sigma, *(errors.heading.sigma for _, errors in layout.ages if errors)]
    beds = frame[shaped].groupby(np.where(summed, frame["id"].factorize()[0], ~frame.index)[shaped])
    with faults.gathered():
        for fault, where in {
            f"{column} must be G for Gaussian or U for uniform": ~np.isin(
                shapes, _NORMAL + _UNIFORM
            ),
            "only calendar ages can be uniform or summed": shaped & (frame["curve"] != CALENDAR),
            "a uniform or summed date cannot be a limit, nor have asymmetric errors": shaped
            & ((frame["limit"] != "") | (frame["analyses"] != "")),
            "a uniform or summed date needs an error above 0": shaped & (frame["error"] == 0),
            "a uniform date's error is its half width, not 2 sigma; give 1-sigma errors in the "
            "other rows": uniform & (2 in sigmas),
        }.items():
            faults.add_where(table.rows, np.asarray(where), fault)
        for _, bed in beds:
            for row in bed.index if (fault := _fault_of(bed)) else ():
                faults.add(table.rows[row], fault)
    for _, bed in beds:
        analyses = Analyses(bed["age"].to_numpy(), bed["error"].to_numpy(), uniform[bed.index])
        frame.loc[bed.index[0], ["age", "error", "analyses"]] = [*analyses.moments, str(analyses)]
    if uniform.any():
        notes.append(f"{uniform.sum()} of the ages are uniform, with the error as half width.")
    if summed.any():
        notes.append(
            f"As in modifiedBChron, rows with one ID are summed: {summed.sum()} rows make "
            f"{frame['id'][summed].nunique()} date(s)."
        )
    return frame[~shaped | (frame["analyses"] != "")]


def _fault_of(bed: pd.DataFrame) -> str:
    name = quoted(bed["id"].iloc[0])
    if len(bed) > MOST_ANALYSES:
        return f"{name} has more than the limit of {MOST_ANALYSES} analyses"
    if differing := [
        role for role in _SHARED if role in bed and bed[role].nunique(dropna=False) > 1
    ]:
        return f"the rows named {name} are one bed but differ in {differing[0]}; correct or rename"
    if np.ptp(bed["age"]) + 8 * np.ptp(bed["error"]) > _WIDEST * bed["error"].min() > 0:
        return (
            f"the analyses of {name} spread over more than {_WIDEST} times their smallest error; "
            "leave out inherited or imprecise grains"
        )
    return ""
