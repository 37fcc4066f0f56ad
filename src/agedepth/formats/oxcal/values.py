"""The arguments of commands: arithmetic, calendars and distributions."""

import math
from collections.abc import Sequence
from dataclasses import astuple

from agedepth.errors import InputError
from agedepth.formats.oxcal.records import Distribution, Exponential, Normal, StudentT, Uniform
from agedepth.formats.oxcal.remarks import Remarks, unsupported
from agedepth.formats.oxcal.syntax import Call, Chain, Expression, Word
from agedepth.formats.tables.faults import quoted
from agedepth.units import PRESENT_CE

Value = float | Distribution

LARGEST = 1e12
CALENDARS = {"ad": (1, 0), "ce": (1, 0), "bc": (-1, 1), "bce": (-1, 1), "calbp": (-1, PRESENT_CE)}
"""The factor and the shift that turn each into astronomical years CE."""

_FORMS = {
    "n": ("N(mean, sd)", 1, 3),
    "u": ("U(from, to)", 2, 3),
    "top_hat": ("Top_Hat(middle, half_width)", 2, 2),
    "t": ("T(degrees, scale)", 1, 3),
    "exp": ("Exp(tau, from, to)", 3, 4),
}
"""With the fewest and most arguments. One past those named is OxCal's bin width."""


def evaluate(expression: Expression, remarks: Remarks) -> Value:
    """A number or a distribution. Dates come out in astronomical years CE."""
    value = _evaluate(expression, remarks)
    parts = (value,) if isinstance(value, float) else astuple(value)
    if not all(abs(part) < LARGEST for part in parts):
        raise InputError(f"a number is beyond the limit of {LARGEST:.0e}")
    return value


def numbers(
    arguments: Sequence[Expression], remarks: Remarks, form: str, fewest: int, most: int
) -> list[float]:
    """Arguments that must all be numbers, for the command whose right `form` is given."""
    values = [evaluate(argument, remarks) for argument in arguments]
    plain = [value for value in values if isinstance(value, float)]
    if not fewest <= len(plain) == len(values) <= most:
        raise InputError(f"expected the form {form}")
    return plain


def normal_or_uniform(
    arguments: Sequence[Expression], remarks: Remarks, form: str
) -> Normal | Uniform:
    """A quantity given as one value, as a mean and an sd, or as `N(...)` or `U(...)`."""
    if len(arguments) == 1:
        value = evaluate(arguments[0], remarks)
        if isinstance(value, Normal | Uniform):
            return value
    mean, sd, *_ = *numbers(arguments, remarks, form, 1, 2), 0.0
    return normal(mean, sd)


def normal(mean: float, sd: float) -> Normal:
    """A checked `Normal`."""
    if sd < 0:
        raise InputError(f"an error cannot be negative, as {sd:g} is")
    return Normal(mean, sd)


def names_calendar(expression: Expression) -> bool:
    """Whether `AD`, `BC`, `calBP` or the like appears in an expression."""
    if isinstance(expression, Call):
        return expression.key in CALENDARS or any(map(names_calendar, expression.arguments))
    if isinstance(expression, Chain):
        terms = [expression.first, *(term for _, term in expression.rest)]
        return any(map(names_calendar, terms))
    return False


def rescaled(value: Value, factor: float, shift: float) -> Value:
    """The number or distribution of `factor * value + shift`."""
    if isinstance(value, float):
        return factor * value + shift
    if isinstance(value, Normal):
        return Normal(factor * value.mean + shift, abs(factor) * value.sd)
    if isinstance(value, Uniform):
        return _uniform(factor * value.low + shift, factor * value.high + shift)
    raise InputError("arithmetic on T(...) or Exp(...) is not supported")


def _evaluate(expression: Expression, remarks: Remarks) -> Value:
    if isinstance(expression, float):
        return expression
    if isinstance(expression, str):
        raise InputError(f"expected a number, not the text {quoted(expression)}")
    if isinstance(expression, Word):
        raise InputError(f"variables such as {quoted(expression.name)} are not supported")
    if isinstance(expression, Chain):
        for operator, _ in expression.rest:
            if operator in "&|":
                instead = "; use Combine" if operator == "&" else ""
                raise InputError(f"the operator {operator} is not supported{instead}")
        value = evaluate(expression.first, remarks)
        for operator, term in expression.rest:
            value = _operate(value, operator, evaluate(term, remarks))
        return value
    if expression.key in CALENDARS:
        return _year(expression, remarks)
    if expression.key in _FORMS:
        return _distribution(expression, remarks)
    raise unsupported(expression, " as an argument")


def _operate(left: Value, operator: str, right: Value) -> Value:
    sign = -1.0 if operator == "-" else 1.0
    if isinstance(right, float):
        if operator in "+-":
            return rescaled(left, 1.0, sign * right)
        if operator == "*":
            return rescaled(left, right, 0.0)
        if right == 0:
            raise InputError("a number is divided by 0")
        return left / right if isinstance(left, float) else rescaled(left, 1 / right, 0.0)
    if isinstance(left, float) and operator != "/":
        return rescaled(right, left, 0.0) if operator == "*" else rescaled(right, sign, left)
    if isinstance(left, Normal) and isinstance(right, Normal) and operator in "+-":
        return Normal(left.mean + sign * right.mean, math.hypot(left.sd, right.sd))
    raise InputError(f"the operator {operator} is not supported between these distributions")


def _year(call: Call, remarks: Remarks) -> Value:
    if not call.arguments:
        raise InputError(f"expected the form {call.name}(year)")
    if len(call.arguments) > 1:
        remarks.note(
            call.line,
            f"{call.name} takes one number, and as in OxCal the second is ignored. If it is the "
            f"error, write N({call.name}(year), error)",
        )
    return rescaled(evaluate(call.arguments[0], remarks), *CALENDARS[call.key])


def _distribution(call: Call, remarks: Remarks) -> Distribution:
    first, *rest = numbers(call.operands, remarks, *_FORMS[call.key])
    if call.key == "n":
        if not rest:
            remarks.note(call.line, "N has no error, so as in OxCal its value is exact")
        return normal(first, rest[0] if rest else 0.0)
    if call.key == "u":
        return _uniform(first, rest[0])
    if call.key == "top_hat":
        return _uniform(first - rest[0], first + rest[0])
    if call.key == "t":
        if min([first, *rest]) <= 0:
            raise InputError("the degrees of freedom and the scale of T must be above 0")
        return StudentT(first, *rest[:1])
    if first == 0 or rest[0] >= rest[1]:
        raise InputError("Exp(tau, from, to) needs a tau other than 0, and from below to")
    return Exponential(first, rest[0], rest[1])


def _uniform(one_end: float, other_end: float) -> Normal | Uniform:
    low, high = sorted([one_end, other_end])
    return Uniform(low, high) if low < high else Normal(low, 0.0)
