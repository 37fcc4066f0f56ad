"""Worker processes that can be stopped, or can crash, without harm to any other task.

A pool of the standard library cannot end one task, and breaks as a whole when one process dies.
Here each thread, local or of a Dask worker, hands its task to a process of its own and watches it.
"""

import os
import pickle
import subprocess
import sys
import time
from contextlib import suppress
from queue import Empty, SimpleQueue
from threading import Lock, Thread
from typing import Any, NamedTuple

import agedepth
from agedepth.errors import InputError
from agedepth.parallel.worker import Kind, Order

_PATIENCE = 900.0  # seconds for starting up or compiling, which the time limit leaves out
_ATTEMPTS = 2  # a process may have been killed for no fault of its task
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")
# glibc would return each large array to the system and fault the next one in, page by page.
_KEEP_MEMORY = {"MALLOC_MMAP_THRESHOLD_": str(2**25), "MALLOC_TRIM_THRESHOLD_": str(2**27)}
_PROGRAM = (
    "import signal, sys; signal.signal(signal.SIGINT, signal.SIG_IGN); sys.path[:] = sys.argv[1:]; "
    "from agedepth.parallel.worker import serve; serve()"
)


class Lost(NamedTuple):
    """Why a task gave no result: it ran out of time, or else its process died."""

    timed_out: bool
    message: str


Answer = tuple[Kind, bytes] | Lost


class _Process:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-c", _PROGRAM, *map(str, sys.path)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env=dict.fromkeys(_THREAD_LIMITS, "1") | _KEEP_MEMORY | dict(os.environ),
        )
        self._messages: SimpleQueue[tuple[Kind, Any] | None] = SimpleQueue()
        Thread(target=self._listen, daemon=True).start()

    def _listen(self) -> None:
        assert self._process.stdout is not None
        with self._process.stdout as stream, suppress(EOFError, OSError, pickle.UnpicklingError):
            while True:
                self._messages.put(pickle.load(stream))
        self._messages.put(None)

    def ask(self, order: Order) -> Answer:
        assert self._process.stdin is not None
        with suppress(OSError, ValueError):  # If it is dead, the listener says so.
            self._process.stdin.write(pickle.dumps(order))
            self._process.stdin.flush()
        left, running = order.time_limit or 0.0, False
        while True:
            began = time.monotonic()
            wait = None if order.time_limit is None else max(left, 0) if running else _PATIENCE
            try:
                message = self._messages.get(timeout=wait)
            except Empty:
                if not running:
                    return Lost(False, f"its process did not start within {_PATIENCE:g} s")
                return Lost(True, f"it passed the time limit of {order.time_limit:g} s")
            if message is None:
                return Lost(False, f"its process ended abruptly, with status {self.stop()}")
            if message[0] != "clock":
                return message
            left -= running * (time.monotonic() - began)
            running = message[1]

    def stop(self) -> int:
        assert self._process.stdin is not None
        self._process.kill()
        with suppress(OSError):
            self._process.stdin.close()
        return self._process.wait()


class Processes:
    """As many worker processes as there are threads that ask at once. Each serves many tasks."""

    def __init__(self) -> None:
        self._lock = Lock()
        self._idle: list[_Process] = []
        self._all: set[_Process] = set()
        self._closed = False

    def ask(self, order: Order) -> Answer:
        """Carry out an order, and wait for the answer."""
        answer: Answer = Lost(False, "the run was stopped")
        for _ in range(_ATTEMPTS):
            with self._lock:
                if self._closed:
                    break
                process = self._idle.pop() if self._idle else _Process()
                self._all.add(process)
            answer = process.ask(order)
            if not isinstance(answer, Lost):
                self._idle.append(process)
                break
            process.stop()
            with self._lock:
                self._all.discard(process)
            if answer.timed_out:
                break
        return answer

    def close(self) -> None:
        """End every process at once."""
        with self._lock:
            self._closed = True
            for process in self._all:
                process.stop()


_RESIDENT = Processes()


def ask_resident(order: Order, version: str) -> Answer:
    """`Processes.ask` for someone else's worker, whose processes last as long as it does."""
    if version != agedepth.__version__:
        raise InputError(
            f"A worker has agedepth {agedepth.__version__}, and this machine has {version}. "
            "Install the same release everywhere."
        )
    return _RESIDENT.ask(order)
