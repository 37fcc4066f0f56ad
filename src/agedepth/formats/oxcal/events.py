"""Dates and boundaries, with the attributes and outlier priors in their braces."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from agedepth.errors import InputError
from agedepth.formats.oxcal import measurements
from agedepth.formats.oxcal.curves import CURVE_COMMANDS, Curves
from agedepth.formats.oxcal.records import (
    Combined,
    Event,
    Exponential,
    Likelihood,
    Options,
    Outlier,
    OutlierModel,
    StudentT,
)
from agedepth.formats.oxcal.remarks import Remarks, unsupported
from agedepth.formats.oxcal.syntax import MAX_EVENTS, Assignment, Call, Statement, Word
from agedepth.formats.oxcal.values import evaluate, numbers
from agedepth.formats.tables.faults import quoted

_DISTRIBUTIONS = ("n", "u", "top_hat")
_GROUPS = ("r_combine", "combine")
EVENT_COMMANDS = ("r_date", "r_f14c", "c_date", "date", "boundary", *_GROUPS, *_DISTRIBUTIONS)
_LABELS = ("color", "timescale", "latitude", "longitude", "altitude", "marker")
"""Attributes that only describe an event or a group."""
_NEEDS_BRACKETS = (*EVENT_COMMANDS[:-3], *CURVE_COMMANDS, "outlier", "gap")
_MODEL_FORM = 'Outlier_Model("name", distribution, scale, "t", "r" or "s")'


class Events:
    """Reads events under the options, curves and outlier models declared so far."""

    def __init__(self, folder: Path | None, remarks: Remarks) -> None:
        self.remarks = remarks
        self.curves = Curves(folder, remarks)
        self.options = Options()
        self.outlier_models: list[OutlierModel] = []
        self.count = 0

    def read(self, call: Call) -> Event | None:
        """The event of one of `EVENT_COMMANDS`, or None after recording its faults."""
        self.count += 1
        if self.count > MAX_EVENTS:
            self.remarks.fault(call.line, f"there are more events than the limit of {MAX_EVENTS:,}")
            self.remarks.conclude()
        faults = self.remarks.fault_count
        attributes, members = self._braces(call)
        with self.remarks.at(call.line):
            if call.label.startswith("="):
                raise InputError(f"cross-references such as {quoted(call.label)} are not supported")
            if call.key in _GROUPS and self.remarks.fault_count > faults:
                return None
            event = Event(
                call.label,
                call.line,
                self._likelihood(call, members),
                is_boundary=call.key == "boundary",
                z=attributes.get("z"),
            )
            if attributes.get("rejected"):
                event = replace(event, likelihood=None, rejected=event.likelihood)
            elif event.likelihood is not None:
                event = replace(event, outlier=attributes.get("outlier"))
            return event if self.remarks.fault_count == faults else None
        return None

    def declare(self, statement: Statement, where: str) -> None:
        """Act on a statement that may stand anywhere, and refuse any other."""
        if isinstance(statement, Word):
            if statement.name.lower() in _NEEDS_BRACKETS:
                raise InputError(f"expected brackets after {statement.name}")
            self.remarks.note(statement.line, f"the stray word {quoted(statement.name)} is ignored")
        elif isinstance(statement, Assignment):
            if statement.name.lower() not in _LABELS or isinstance(statement.value, Call):
                raise InputError(f"setting {quoted(statement.name)} is not supported{where}")
        elif isinstance(statement, Call):
            if statement.key in CURVE_COMMANDS:
                self.curves.follow(statement)
            elif statement.key == "outlier_model":
                self.outlier_models.append(self._outlier_model(statement))
            else:
                raise unsupported(statement, where)

    def _braces(self, call: Call) -> tuple[dict[str, Any], tuple[Event, ...]]:
        attributes: dict[str, Any] = {}
        members = []
        for statement in self.remarks.flattened(call.body):
            key = statement.key if isinstance(statement, Call) else ""
            with self.remarks.at(statement.line):
                if isinstance(statement, Assignment) and statement.name.lower() == "z":
                    [attributes["z"]] = numbers([statement.value], self.remarks, "z=number", 1, 1)
                elif isinstance(statement, Call) and key == "outlier":
                    attributes |= self._outlier(statement)
                elif isinstance(statement, Call) and key in EVENT_COMMANDS:
                    if call.key not in _GROUPS or key == "boundary":
                        raise unsupported(statement, f" within {call.name}; is a }} missing?")
                    members.append(self.read(statement))
                elif key in CURVE_COMMANDS and call.key not in _GROUPS:
                    raise InputError(f"put the curve or offset before {call.name}, not within it")
                else:
                    self.declare(statement, f" within {call.name}")
        kept = tuple(member for member in members if member and member.likelihood)
        levels = {member.z for member in kept} - {None}
        if len(levels) == 1:
            attributes.setdefault("z", *levels)
        return attributes, kept

    def _likelihood(self, call: Call, members: tuple[Event, ...] = ()) -> Likelihood | None:
        if call.key in _GROUPS:
            return self._combination(call, members)
        if call.key in ("r_date", "r_f14c"):
            return measurements.radiocarbon(call, self.curves.current, self.remarks)
        if call.key == "c_date":
            return measurements.calendar_date(call, self.options.bcad, self.remarks)
        if call.key in _DISTRIBUTIONS:
            return measurements.in_cal_bp(evaluate(call, self.remarks))
        if not call.operands:
            return None
        if len(call.operands) > 1:
            raise InputError(f'expected the form {call.name}("name", N(year, error))')
        [given] = call.operands
        if isinstance(given, Call) and given.key in EVENT_COMMANDS:
            if given.label.startswith("="):
                raise InputError(
                    f"cross-references such as {quoted(given.label)} are not supported"
                )
            return self._likelihood(given)
        return measurements.in_cal_bp(evaluate(given, self.remarks))

    def _combination(self, call: Call, members: tuple[Event, ...]) -> Likelihood:
        if not members:
            raise InputError(f"{call.name} has no dates in its braces")
        most = int(call.key == "r_combine")
        extra = numbers(call.operands, self.remarks, f'{call.name}("name") {{ ... }}', 0, most)
        if call.key == "combine":
            return Combined(members)
        pooled = measurements.pool(members, sum(extra), self.options.use_f14c)
        if pooled.p_value < 0.05:
            self.remarks.note(
                call.line,
                f"the dates of R_Combine {quoted(call.label)} disagree (chi-squared "
                f"{pooled.chi_squared:.1f}, df {len(members) - 1}, p = {pooled.p_value:.2g})",
            )
        return pooled

    def _outlier(self, call: Call) -> dict[str, Any]:
        if not call.arguments:
            return {"rejected": True}
        [prior] = numbers(call.operands, self.remarks, 'Outlier("model", probability)', 1, 1)
        if not 0 <= prior <= 1:
            raise InputError(f"an outlier's probability is from 0 to 1, not {prior:g}")
        models = [model for model in self.outlier_models if call.label in ("", model.name)]
        if not models:
            called = f" called {quoted(call.label)}" if call.label else ""
            raise InputError(f"Outlier needs an Outlier_Model{called} above it")
        return {"outlier": Outlier(models[-1], prior) if prior else None}

    def _outlier_model(self, call: Call) -> OutlierModel:
        operands, kind = call.operands, "t"
        if operands and isinstance(last := operands[-1], str):
            operands, kind = operands[:-1], last.lower()
        if not 1 <= len(operands) <= 2 or kind not in ("t", "r", "s") or call.body:
            raise InputError(f"expected the form {_MODEL_FORM}")
        distribution, scale, *_ = *(evaluate(each, self.remarks) for each in operands), 0.0
        if isinstance(distribution, float) or isinstance(scale, StudentT | Exponential):
            raise InputError(f"expected the form {_MODEL_FORM}, with a number, U or N as the scale")
        return OutlierModel(call.label, distribution, scale, kind, call.line)  # type: ignore[arg-type]
