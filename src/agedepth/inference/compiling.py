"""How kernels are compiled, and notice of when that happens."""

import hashlib
import inspect
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from numba import njit
from numba.core import event
from numba.core.dispatcher import Dispatcher

# Reordering sums lets loops vectorise. Infinities stay meaningful, unlike with fastmath=True.
_OPTIONS: dict[str, Any] = {
    "nogil": True,
    "error_model": "numpy",
    "fastmath": {"contract", "reassoc", "arcp"},
}
_UNWRAPPED: dict[str, Any] = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
_NO_REFERENCE_COUNTS: dict[str, Any] = {"_nrt": False}


def kernel(function: Callable[..., Any]) -> Any:
    """Compile a function that Python calls, and keep it on disk."""
    # numba renews its cache only when the kernel's own file changes, so an upgrade that changed
    # just a helper would go on running the old one. The cache's name follows the helpers too,
    # and the named tuples that it takes.
    names = function.__globals__
    records = [v for v in names.values() if isinstance(v, type) and hasattr(v, "_fields")]
    sources = sorted(_helper_files(names, set()) | set(map(inspect.getfile, records)))
    digest = hashlib.sha256(b"".join(Path(source).read_bytes() for source in sources))
    function.__qualname__ += f"_{digest.hexdigest()[:8]}"
    return njit(cache=True, **_OPTIONS)(function)


def _helper_files(names: dict[str, Any], found: set[str]) -> set[str]:
    for value in list(names.values()):
        if isinstance(value, Dispatcher) and value.py_func.__code__.co_filename not in found:
            found.add(value.py_func.__code__.co_filename)
            _helper_files(value.py_func.__globals__, found)
    return found


helper: Callable[[Callable[..., Any]], Any] = njit(forceinline=True, **_UNWRAPPED, **_OPTIONS)
"""For a function that only kernels call. Leaving out its wrappers shortens the first run."""

uncounted: Callable[[Callable[..., Any]], Any] = njit(
    forceinline=True, **_UNWRAPPED, **_OPTIONS, **_NO_REFERENCE_COUNTS
)
"""For a helper that makes no arrays, nor do those that it calls. With many arrays in play, counting
references to them takes most of a loop's time."""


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
