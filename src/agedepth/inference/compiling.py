"""How kernels are compiled, and notice of when that happens."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any

from numba import njit
from numba.core import event

# Reordering sums lets loops vectorise. Infinities stay meaningful, unlike with fastmath=True.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp"},
}
_UNWRAPPED: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}

kernel: Callable[[Callable[..., Any]], Any] = njit(cache=True, **_OPTIONS)
"""For a function that Python calls."""

helper: Callable[[Callable[..., Any]], Any] = njit(forceinline=True, **_UNWRAPPED, **_OPTIONS)
"""For a function that only kernels call. Leaving out its wrappers shortens the first run."""


class _FirstCompilation(event.Listener):
    def __init__(self, announce: Callable[[], None]) -> None:
        self._pending = [announce]

    def on_start(self, _: event.Event) -> None:
        while self._pending:
            self._pending.pop()()

    def on_end(self, _: event.Event) -> None:
        pass


@contextmanager
def on_compiling(announce: Callable[[], None]) -> Iterator[None]:
    """Call `announce` once if the block has to compile a kernel that is not in the cache."""
    with event.install_listener("numba:compile", _FirstCompilation(announce)):
        yield
