"""A Dask cluster as an executor."""

import time
from collections.abc import Callable, Iterator
from concurrent.futures import Executor, Future
from contextlib import contextmanager
from typing import Any

from agedepth.errors import InputError

_CONNECT_SECONDS = 15
_RECOUNT_SECONDS = 2.0
PATIENCE = 600.0
"""The seconds to wait while a cluster has no workers, which may still be in a queue of jobs."""


class Cluster(Executor):
    """The workers of a Dask scheduler, which may come and go. They need no shared disk."""

    def __init__(self, client: Any, address: str) -> None:
        self._client, self._address = client, address
        self._executor = client.get_executor(pure=False)
        self._slots, self._counted = 0, -_RECOUNT_SECONDS
        self._last_staffed = time.monotonic()

    def submit(self, fn: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Future[Any]:
        """Queue a call. If its worker dies, the scheduler gives it to another."""
        if self._client.status != "running":
            raise self.gone()
        return self._executor.submit(fn, *args, **kwargs)

    def slots(self) -> int:
        """How many tasks can run at once just now."""
        now = time.monotonic()
        if self._client.status != "running":
            raise self.gone()
        if now > self._counted + _RECOUNT_SECONDS:
            try:
                threads = self._client.nthreads(callback_timeout=4 * _CONNECT_SECONDS)
            except OSError:
                raise self.gone() from None
            self._slots, self._counted = sum(threads.values()), now
        if self._slots:
            self._last_staffed = now
        elif now > self._last_staffed + PATIENCE:
            raise InputError(
                f"The scheduler at {self._address} has had no workers for {PATIENCE:g} s. "
                f"Start some with `dask worker {self._address}`, and run this again."
            )
        return self._slots

    def gone(self) -> InputError:
        """The error for a scheduler that no longer answers, ready to raise."""
        return InputError(f"Lost the scheduler at {self._address}. Restart it, and run this again.")

    @staticmethod
    def killed_workers(error: BaseException | None) -> bool:
        """Whether the scheduler gave up on a task because its workers kept dying."""
        from distributed import KilledWorker

        return isinstance(error, KilledWorker)


@contextmanager
def connected(scheduler: str | None, executor: Executor | None = None) -> Iterator[Executor | None]:
    """Yield the cluster of the Dask scheduler at an address; or without one, `executor`."""
    if scheduler is None:
        yield executor
        return
    if executor is not None:
        raise InputError("Give either a scheduler or an executor, not both.")
    # Given no address, Dask would start a cluster of its own or use one from its configuration.
    if not isinstance(scheduler, str) or not scheduler.strip():
        raise InputError(f"scheduler must be an address like tcp://host:8786, not {scheduler!r}.")
    try:
        from distributed import Client
    except ImportError:
        raise InputError("A scheduler needs Dask: pip install 'agedepth[dask]'") from None
    try:
        client = Client(scheduler, timeout=_CONNECT_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(
            f"No Dask scheduler answers at {scheduler!r} ({error}). Give the address that "
            "`dask scheduler` printed, such as tcp://host:8786."
        ) from None
    try:
        yield Cluster(client, scheduler)
    finally:
        client.close()
