"""Bad rows, gathered so that one message lists them all."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import compress

from agedepth.errors import InputError

MOST_LISTED = 50


def listing(items: Iterable[object], most: int = MOST_LISTED) -> str:
    """Items joined by commas, cut short after `most`."""
    texts = [str(item) for item in items]
    rest = f" and {len(texts) - most:,} more" if len(texts) > most else ""
    return ", ".join(texts[:most]) + rest


def rows_named(labels: Iterable[object]) -> str:
    """The words "row 3" or "rows 3, 5-9"."""
    labels = list(labels)
    runs: list[list[object]] = []
    for label in labels:
        if runs and isinstance(label, int) and runs[-1][-1] == label - 1:
            runs[-1].append(label)
        else:
            runs.append([label])
    spans = (f"{run[0]}-{run[-1]}" if len(run) > 2 else listing(run) for run in runs)
    return f"row{'s' if len(labels) > 1 else ''} {listing(spans)}"


def quoted(cell: object) -> str:
    """A cell or name as a message shows it: on one line, and not too long."""
    text = str(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")


class Faults:
    """The faults of one table. Rows with the same fault share a line of the message."""

    def __init__(self, source: str) -> None:
        self._source = source
        self._rows: dict[str, list[object]] = {}

    def add(self, row: object, fault: str) -> None:
        """Record a fault, with its remedy, under the row's number in the file."""
        self._rows.setdefault(fault, []).append(row)

    def add_where(self, rows: Iterable[object], where: Iterable[object], fault: str) -> None:
        """Record one fault for each row at which `where` is true."""
        for row in compress(rows, where):
            self.add(row, fault)

    @contextmanager
    def gathered(self) -> Iterator[None]:
        """Raise the faults at the end, together with any error that cuts the checks short."""
        try:
            yield
        except InputError as error:
            try:
                self.raise_any()
            except InputError as rows:
                raise InputError(f"{error}\n{rows}") from None
            raise
        self.raise_any()

    def raise_any(self) -> None:
        """Raise an `InputError` that lists every fault, if there is one."""
        lines = [f"{rows_named(rows)}: {fault}" for fault, rows in self._rows.items()]
        if len(lines) > MOST_LISTED:
            lines[MOST_LISTED:] = [f"and {len(lines) - MOST_LISTED:,} more faults"]
        if len(lines) == 1:
            raise InputError(f"{self._source}, {lines[0]}")
        if lines:
            raise InputError("\n  ".join([f"{self._source} has rows that cannot be used:", *lines]))
