"""The program of a worker process: do each task that arrives on stdin, and answer on stdout."""

import io
import os
import pickle
import sys
import traceback
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from multiprocessing.spawn import import_main_path
from queue import SimpleQueue
from threading import Lock, Thread
from typing import IO, Any, Literal, NamedTuple

Kind = Literal["clock", "returned", "raised"]
Send = Callable[[Kind, Any], None]

loading_script = False
"""True while the user's script is run here for the classes that it defines."""


class Order(NamedTuple):
    """A task for a worker.

    Attributes:
        call: The function and its argument, pickled.
        time_limit: In seconds, if any.
        script: The path of the user's script, in case the call needs something defined there.
    """

    call: bytes
    time_limit: float | None
    script: str | None


def serve() -> None:
    """Answer orders until the other end lets go, which ends this process even in mid-task."""
    answers, lock = os.fdopen(os.dup(1), "wb"), Lock()
    os.dup2(2, 1)  # What a task prints must not be taken for an answer.

    def send(kind: Kind, value: Any) -> None:
        with lock:
            pickle.dump((kind, value), answers)
            answers.flush()

    orders: SimpleQueue[Order] = SimpleQueue()
    Thread(target=_listen, args=(os.fdopen(os.dup(0), "rb"), orders), daemon=True).start()
    while True:
        send(*_carry_out(orders.get(), send))


def _listen(stream: IO[bytes], orders: SimpleQueue[Order]) -> None:
    try:
        while True:
            orders.put(pickle.load(stream))
    finally:
        os._exit(0)


def _carry_out(order: Order, send: Send) -> tuple[Kind, bytes]:
    try:
        work, task = _Unpickler(order).load()
        with nullcontext() if order.time_limit is None else _clock(send):
            return "returned", pickle.dumps(work(task))
    except Exception as error:
        error.add_note(f"In a worker process:\n{traceback.format_exc()}")
        return "raised", pickle.dumps(error)


def _clock(send: Send) -> AbstractContextManager[None]:
    """Start the task's clock, and stop it while numba compiles, which is no fault of the task."""
    from numba.core import event

    lock = Lock()

    class Compiling(event.Listener):
        depth = 0

        def on_start(self, _: event.Event) -> None:
            self.change(1)

        def on_end(self, _: event.Event) -> None:
            self.change(-1)

        def change(self, by: int) -> None:
            with lock:
                if 0 in (self.depth, self.depth + by):
                    send("clock", by < 0)
                self.depth += by

    send("clock", True)
    return event.install_listener("numba:compiler_lock", Compiling())


class _Unpickler(pickle.Unpickler):
    """Runs the user's script only if it must, so most scripts need no `__main__` guard."""

    def __init__(self, order: Order) -> None:
        super().__init__(io.BytesIO(order.call))
        self._script = order.script

    def find_class(self, module: str, name: str) -> Any:
        global loading_script
        if module == "__main__" and self._script and not hasattr(sys.modules[module], name):
            loading_script = True
            try:
                import_main_path(self._script)
            finally:
                loading_script = False
        return super().find_class(module, name)
