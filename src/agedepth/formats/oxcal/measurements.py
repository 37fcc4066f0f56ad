"""The likelihood that a dating command states."""

import numpy as np

from agedepth.errors import InputError
from agedepth.formats.oxcal.records import (
    Event,
    Mixture,
    Normal,
    Pooled,
    Radiocarbon,
    Reservoir,
    Uniform,
)
from agedepth.formats.oxcal.remarks import Remarks
from agedepth.formats.oxcal.syntax import Call
from agedepth.formats.oxcal.values import (
    Value,
    names_calendar,
    normal,
    numbers,
    rescaled,
)
from agedepth.radiocarbon import age_to_f14c, f14c_to_age
from agedepth.radiocarbon.measurements import tabulate
from agedepth.units import PRESENT_CE

LATEST_YEAR_CE = 2200


def radiocarbon(call: Call, source: Reservoir | Mixture, remarks: Remarks) -> Radiocarbon:
    """An `R_Date` or an `R_F14C`."""
    value, error = numbers(call.operands, remarks, f'{call.name}("name", value, error)', 2, 2)
    is_f14c = call.key == "r_f14c"
    checked = tabulate(value, error, 0, 0, "f14c" if is_f14c else "age", [call.label])
    age, age_error = float(checked["c14_age"][0]), float(checked["error"][0])
    return Radiocarbon(age, age_error, source, (value, error) if is_f14c else None)


def calendar_date(call: Call, bcad: bool, remarks: Remarks) -> Normal | Uniform:
    """A `C_Date`, whose bare number follows the option `BCAD`."""
    year, error, *_ = *numbers(call.operands, remarks, 'C_Date("name", year, error)', 1, 2), 0.0
    if bcad or names_calendar(call.operands[0]):
        return in_cal_bp(normal(year, error))
    remarks.note(call.line, "with BCAD=FALSE, the bare number in C_Date is read as cal BP")
    return normal(year, error)


def in_cal_bp(years_ce: Value) -> Normal | Uniform:
    """A year CE, or its distribution, as a likelihood in cal BP."""
    if isinstance(years_ce, float):
        years_ce = Normal(years_ce, 0.0)
    if not isinstance(years_ce, Normal | Uniform):
        raise InputError("T and Exp are not supported as dates; use N or U")
    earliest = years_ce.mean if isinstance(years_ce, Normal) else years_ce.low
    if earliest > LATEST_YEAR_CE:
        raise InputError(
            f"a bare number is a year CE, and {earliest:g} is far in the future; for an age, "
            f"write calBP({earliest:g})"
        )
    age = rescaled(years_ce, -1.0, PRESENT_CE)
    assert isinstance(age, Normal | Uniform)
    return age


def pool(members: tuple[Event, ...], extra_error: float, in_f14c: bool) -> Pooled:
    """The error-weighted mean, taken in F14C (as OxCal does by default) or in 14C years.

    `extra_error`, in 14C years, is common to the members and so is added after pooling.
    """
    from scipy.special import chdtrc

    dates = [member.likelihood for member in members if isinstance(member.likelihood, Radiocarbon)]
    if len(dates) < len(members):
        raise InputError("R_Combine takes only R_Date and R_F14C; use Combine for other dates")
    if len({date.source for date in dates}) > 1:
        raise InputError("the dates of an R_Combine need one curve and one offset; use Combine")
    if any(member.outlier and member.outlier.model.type == "t" for member in members):
        raise InputError('within R_Combine, an outlier model must be of type "r" or "s"')
    values, errors = np.array([(date.age, date.error) for date in dates]).T
    if in_f14c:
        values, errors = age_to_f14c(values, errors)
    mean, error = np.average(values, weights=errors**-2), np.sum(errors**-2) ** -0.5
    chi_squared = float(np.sum(((values - mean) / errors) ** 2))
    age, age_error = f14c_to_age(mean, error) if in_f14c else (mean, error)
    total = float(np.hypot(age_error, extra_error))
    fraction, fraction_error = map(float, age_to_f14c(age, total))
    f14c = (fraction, fraction_error) if all(date.f14c for date in dates) else None
    p_value = float(chdtrc(len(dates) - 1, chi_squared)) if len(dates) > 1 else 1.0
    pooled = Radiocarbon(float(age), total, dates[0].source, f14c)
    return Pooled(pooled, members, chi_squared, p_value)
