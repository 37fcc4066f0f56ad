"""Faults and notes, gathered over a whole script so that one message lists them all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

from agedepth.errors import InputError
from agedepth.formats.oxcal.syntax import Block, Call, Statement
from agedepth.formats.tables.faults import MOST_LISTED, listing

_INSTEAD = {
    "prior": "give the date as N(mean, sd) or U(from, to)",
    "phase": "within a sequence, put its events in order or Combine them",
    "before": "leave the limit out, or give it as a wide U(from, to)",
    "after": "leave the limit out, or give it as a wide U(from, to)",
    "age": "give the age as calBP(...)",
    "reservoir": "use Delta_R",
    **dict.fromkeys(["tau_boundary", "sigma_boundary", "zero_boundary"], "use Boundary"),
}


def unsupported(call: Call, where: str = "") -> InputError:
    """The refusal of a command that would change the model."""
    instead = _INSTEAD.get(call.key)
    return InputError(f"{call.name} is not supported{where}{f'; {instead}' if instead else ''}")


class Remarks:
    """What is wrong with one script, and what is doubtful."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._faults: dict[str, list[int]] = {}
        self._notes: dict[str, list[int]] = {}
        self.fault_count = 0

    def fault(self, line: int, message: str) -> None:
        """Record a reason to refuse the script."""
        self._faults.setdefault(message, []).append(line)
        self.fault_count += 1

    def note(self, line: int, message: str) -> None:
        """Record something that the user should know."""
        self._notes.setdefault(message, []).append(line)

    @contextmanager
    def at(self, line: int) -> Iterator[None]:
        """Record an `InputError` as a fault of this line, and carry on after the block."""
        try:
            yield
        except InputError as error:
            self.fault(line, str(error))

    def flattened(self, statements: Iterable[Statement]) -> Iterator[Statement]:
        """The statements, with loose braces opened into the group around them, as OxCal does."""
        for statement in statements:
            if isinstance(statement, Block):
                self.note(
                    statement.line,
                    "a semicolon parts these braces from the command before, so, as in OxCal, "
                    "they apply to the group around it. Remove the semicolon if that is not meant",
                )
                yield from self.flattened(statement.body)
            else:
                yield statement

    def conclude(self) -> tuple[str, ...]:
        """Raise every fault at once, or else return the notes."""
        faults = _by_line(self._faults)
        if len(faults) == 1:
            raise InputError(f"{self._source}, {faults[0]}")
        if faults:
            raise InputError("\n  ".join([f"{self._source} cannot be run:", *faults]))
        return tuple(f"{self._source}, {note}." for note in _by_line(self._notes))


def _by_line(remarks: dict[str, list[int]]) -> list[str]:
    ordered = sorted((sorted(set(lines)), message) for message, lines in remarks.items())
    texts = [f"line{'s' * (len(lines) > 1)} {listing(lines)}: {text}" for lines, text in ordered]
    if len(texts) > MOST_LISTED:
        texts[MOST_LISTED:] = [f"and {len(texts) - MOST_LISTED:,} more"]
    return texts
