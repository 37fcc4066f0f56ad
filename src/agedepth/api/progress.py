"""Showing that a long run is alive."""

from __future__ import annotations

import sys
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from typing import TYPE_CHECKING

from agedepth.inference.chains import Progress
from agedepth.inference.compiling import on_compiling

if TYPE_CHECKING:
    import rich.progress

_PATIENCE = 1.5  # seconds before anything is shown
_LINE_INTERVAL = 10.0  # seconds between lines where there is no terminal to redraw

COMPILING = (
    "Compiling the numeric code for this machine. This takes some seconds, and happens only once."
)


class _Display:
    def __init__(self, stack: ExitStack) -> None:
        self._stack = stack
        self._due = time.monotonic() + _PATIENCE
        self._bar: rich.progress.Progress | None = None

    def compiling(self) -> None:
        print(COMPILING, file=sys.stderr, flush=True)
        self._due += 3 * _LINE_INTERVAL

    def __call__(self, doing: str, share: float) -> None:
        if self._bar is None and time.monotonic() < self._due:
            return
        self._bar = self._bar or self._open()
        if self._bar is None:
            print(f"{doing}: {share:.0%}", file=sys.stderr, flush=True)
            self._due = time.monotonic() + _LINE_INTERVAL
        else:
            self._bar.update(self._bar.task_ids[0], description=doing, completed=share)

    def _open(self) -> rich.progress.Progress | None:
        import rich.console
        import rich.progress

        console = rich.console.Console(stderr=True)
        if not console.is_terminal:
            return None
        bar = self._stack.enter_context(rich.progress.Progress(console=console, transient=True))
        bar.add_task("", total=1)
        return bar


@contextmanager
def reporting(progress: bool | Progress) -> Iterator[Progress]:
    """Yield what a run should report to: the user's function, a display on stderr, or nothing."""
    if callable(progress):
        yield progress
    elif not progress:
        yield lambda doing, share: None
    else:
        with ExitStack() as stack:
            display = _Display(stack)
            with on_compiling(display.compiling):
                yield display
