"""Chronologies with no dates, whose ages count from the top of their records."""

from collections.abc import Sequence

import pandas as pd

from agedepth.errors import InputError
from agedepth.evidence.cycles import Cycles
from agedepth.evidence.dates import CALENDAR, Dates
from agedepth.section import Section

_ZERO = "zero of the floating scale"


def floating_zero(records: Sequence[Cycles], section: Section) -> Dates:
    """An exact age of 0 Ma at the top of the records, in the first one's unit."""
    for cycles in records:
        if cycles.targets is None:
            raise InputError(
                f"With no dates, nothing tells which cycles {cycles.label} should hold. Give its "
                "targets: --targets FILE or --age MA on the command line, "
                "read_cycles(..., targets=ad.orbital_targets(age_in_ma)) in Python."
            )
    unit, axis = records[0].depth_unit or "m", section.axis or records[0].axis or "depth"
    ends = [end for cycles in records for end in cycles.in_unit(unit).positions[[0, -1]]]
    top = max(ends) if axis == "height" else min(ends)
    row = {"id": _ZERO, "depth": top, "age": 0.0, "error": 0.0, "curve": CALENDAR}
    return Dates(pd.DataFrame([row]), {}, "Ma", records[0].depth_unit, axis)


def is_floating(dates: Dates) -> bool:
    """Whether `floating_zero` made them."""
    return len(dates) == 1 and dates.table["id"].iat[0] == _ZERO
