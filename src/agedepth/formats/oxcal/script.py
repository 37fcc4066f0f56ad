"""A whole script: its options, groups, sequences and queries."""

import os
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from agedepth.errors import InputError
from agedepth.formats.oxcal.events import EVENT_COMMANDS, Events
from agedepth.formats.oxcal.records import Event, Query, Script, Sequence
from agedepth.formats.oxcal.remarks import Remarks, unsupported
from agedepth.formats.oxcal.sequences import KINDS, completed, heading, with_gap
from agedepth.formats.oxcal.syntax import Assignment, Call, Statement, Word, parse
from agedepth.formats.oxcal.values import numbers
from agedepth.formats.tables.reading import read_text

_QUERIES = {
    name.lower(): name
    for name in ["Difference", "Interval", "Span", "First", "Last", "Order", "MCMC_Sample"]
}
_LAYOUT = ("label", "line", "page", "axis")
_SWITCHES = {
    "cubic": "cubic",
    "usef14c": "use_f14c",
    "bcad": "bcad",
    "uniformspanprior": "uniform_span_prior",
}
_AMOUNTS = {"resolution": "resolution", "kiterations": "k_iterations"}
_OUTPUT_OPTIONS = (
    *("plusminus", "intercept", "floruit", "sd1", "sd2", "sd3", "round", "roundby"),
    *("convergencedata", "rawdata", "ensembles"),
)


def read_script(path: str | os.PathLike[str], curve: str | None = None) -> Script:
    """Read an OxCal script. It is parsed, and never run as code.

    Args:
        path: The script.
        curve: The curve in force until the script names one. By default, IntCal20.

    Raises:
        InputError: For a syntax error, with its line and column; or with every command that would
            change the model and is not supported, by name and line.
    """
    path = Path(path)
    return parse_script(read_text(path), path.name, path.parent, curve)


def parse_script(
    text: str, source: str = "the script", folder: Path | None = None, curve: str | None = None
) -> Script:
    """As `read_script`, from text. `source` names it, and `folder` holds its own curve files."""
    statements = parse(text, source)
    remarks = Remarks(source)
    reader = _Reader(folder, remarks)
    if curve is not None:
        reader.events.curves.use_file(curve, 1)
    reader.group(statements)
    notes = remarks.conclude()
    if not reader.sequences and not reader.dates:
        raise InputError(f"{source} has no dates")
    return Script(
        source,
        reader.events.options,
        tuple(reader.events.outlier_models),
        tuple(reader.sequences),
        tuple(reader.dates),
        tuple(reader.queries),
        notes,
        tuple(reader.events.curves.paths),
    )


class _Reader:
    def __init__(self, folder: Path | None, remarks: Remarks) -> None:
        self.remarks = remarks
        self.events = Events(folder, remarks)
        self.sequences: list[Sequence] = []
        self.dates: list[Event] = []
        self.queries: list[Query] = []

    def group(self, statements: Iterable[Statement]) -> None:
        """Statements that put no order on their events."""
        for statement in self.remarks.flattened(statements):
            with self.remarks.at(statement.line):
                if not isinstance(statement, Call):
                    self.events.declare(statement, " here")
                elif statement.key in ("plot", "phase"):
                    self.group(statement.body)
                elif statement.key == "options":
                    self._options(statement)
                elif statement.key in KINDS:
                    self._sequence(statement)
                elif statement.key == "boundary":
                    raise unsupported(statement, " outside a sequence")
                elif statement.key in EVENT_COMMANDS:
                    self.dates.extend(filter(None, [self.events.read(statement)]))
                else:
                    self._other(statement)

    def _sequence(self, call: Call) -> None:
        faults = self.remarks.fault_count
        events: list[Event] = []
        first_query = len(self.queries)
        for statement in self.remarks.flattened(call.body):
            with self.remarks.at(statement.line):
                if isinstance(statement, Assignment) and statement.name.lower() == "z":
                    self.remarks.note(statement.line, "this z belongs to no event, and is ignored")
                elif not isinstance(statement, Call):
                    self.events.declare(statement, f" within {call.name}")
                elif statement.key in EVENT_COMMANDS:
                    events.append(self.events.read(statement) or Event("", statement.line))
                elif statement.key == "gap":
                    events[-1:] = [with_gap(events, statement, call.key, self.remarks)]
                else:
                    self._other(statement, call, events)
        sequence = heading(call, self.remarks)
        if self.remarks.fault_count > faults:
            return
        sequence = completed(sequence, events, self.remarks)
        if any(query.kind == "Interval" for query in self.queries[first_query:]) and any(
            listed.line != placed.line or listed.name != placed.name
            for listed, placed in zip(events, sequence.events, strict=False)
        ):
            raise InputError("Interval needs the undated levels listed in the order of their z")
        self.sequences.append(sequence)

    def _other(self, call: Call, within: Call | None = None, events: Iterable[Event] = ()) -> None:
        if call.key in _QUERIES:
            query = self._query(call)
            if within:
                query = replace(query, sequence=len(self.sequences), after=len(list(events)))
            self.queries.append(query)
        elif call.key not in _LAYOUT or call.body:
            # A refused group may hold more that must be refused.
            self.group(each for each in call.body if _is_worth_checking(each))
            is_group = within and call.key in (*KINDS, "phase", "plot", "options", "outlier")
            self.events.declare(call, f" within {within.name}" if within and is_group else "")

    def _query(self, call: Call) -> Query:
        kind, texts = _QUERIES[call.key], [a for a in call.arguments if isinstance(a, str)]
        constrains = len(texts) < len(call.arguments) and kind != "MCMC_Sample"
        if constrains or call.label.startswith("=") or call.body:
            raise unsupported(call, " with a distribution, a cross-reference or braces")
        if kind != "Difference":
            return Query(kind, call.label, call.line)
        if len(texts) != 3:
            raise InputError('expected the form Difference("name", "later event", "earlier event")')
        return Query(kind, call.label, call.line, tuple(texts[1:]))

    def _options(self, call: Call) -> None:
        if self.events.count:
            raise InputError("Options must come before the first date")
        for statement in self.remarks.flattened(call.body):
            with self.remarks.at(statement.line):
                if isinstance(statement, Assignment):
                    self._option(statement)
                else:
                    self.events.declare(statement, " within Options")

    def _option(self, option: Assignment) -> None:
        key, value = option.name.lower(), option.value
        changes: dict[str, float | bool] = {}
        if key in _SWITCHES:
            said = value.name.lower() if isinstance(value, Word) else value
            if said not in ("true", "false", 0.0, 1.0):
                raise InputError(f"{option.name} is TRUE or FALSE")
            changes[_SWITCHES[key]] = said in ("true", 1.0)
        elif key in _AMOUNTS:
            [amount] = numbers([value], self.remarks, f"{option.name}=number", 1, 1)
            if amount <= 0:
                raise InputError(f"{option.name} must be above 0")
            changes[_AMOUNTS[key]] = amount
        elif key == "curve":
            if not isinstance(value, str):
                raise InputError('expected the form Curve="intcal20.14c"')
            self.events.curves.use_file(value, option.line)
        elif key not in _OUTPUT_OPTIONS:
            raise InputError(f"the option {option.name} is not supported")
        self.events.options = replace(self.events.options, **changes)  # type: ignore[arg-type]


def _is_worth_checking(statement: Statement) -> bool:
    """Whether a statement within a refused command can be judged without that command."""
    return isinstance(statement, Call) and statement.key not in ("outlier", "boundary", "gap")
