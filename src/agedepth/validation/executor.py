"""Running many independent tasks, in this process or in several."""

import multiprocessing
import os
import signal
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ProcessPoolExecutor, wait
from concurrent.futures.process import BrokenProcessPool
from contextlib import contextmanager
from itertools import islice
from multiprocessing.connection import Connection
from threading import Thread
from typing import TypeVar

from agedepth.errors import InputError

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_JOBS = 1024
_TASKS_PER_WORKER = 3  # submitted at a time, so that memory does not grow with their number
_HEARTBEAT = 0.5  # seconds
_THREAD_LIMITS = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS")


def usable_cores() -> int:
    """The cores that this process may use, which a cluster may hold below the machine's."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def run_each(
    work: Callable[[Task], Result],
    tasks: Iterable[Task],
    take: Callable[[Task, Result], None],
    *,
    jobs: int = 1,
    executor: Executor | None = None,
    tick: Callable[[], None] = lambda: None,
) -> None:
    """Do every task, and hand over each result as it arrives, in no fixed order.

    Args:
        work: A module-level function. Whatever it raises ends the whole run.
        tasks: Read only as fast as they are done. Each must carry its own seed.
        take: Called in this process with each task and its result.
        jobs: How many tasks run at once. With 1, no process is started.
        executor: Someone else's workers, to use instead of local processes. They are left running.
        tick: Called after each result and, while workers are busy, twice a second.
    """
    if executor is not None:
        _feed(executor, work, iter(tasks), take, jobs, tick)
    elif jobs > 1:
        with _local_pool(jobs) as pool:
            _feed(pool, work, iter(tasks), take, jobs, tick)
    else:
        for task in tasks:
            take(task, work(task))
            tick()


def _feed(
    executor: Executor,
    work: Callable[[Task], Result],
    tasks: Iterator[Task],
    take: Callable[[Task, Result], None],
    jobs: int,
    tick: Callable[[], None],
) -> None:
    running: dict[Future[Result], Task] = {}
    try:
        while True:
            for task in islice(tasks, jobs * _TASKS_PER_WORKER - len(running)):
                running[executor.submit(work, task)] = task
            if not running:
                return
            for future in wait(running, _HEARTBEAT, FIRST_COMPLETED).done:
                take(running.pop(future), future.result())
            tick()
    finally:
        for future in running:
            future.cancel()


@contextmanager
def _local_pool(jobs: int) -> Iterator[Executor]:
    # Spawned, since forking a process that has threads can hang.
    context = multiprocessing.get_context("spawn")
    lifeline, held_end = context.Pipe(duplex=False)
    pool = ProcessPoolExecutor(jobs, context, _start_worker, (lifeline,))
    with lifeline, held_end:
        try:
            yield pool
            pool.shutdown()
        except BrokenProcessPool:
            raise InputError(
                "A worker process ended abruptly. If memory ran out, use fewer jobs. A script "
                "that uses several must start them under `if __name__ == '__main__':`."
            ) from None
        finally:
            pool.shutdown(wait=False, cancel_futures=True)


def _start_worker(lifeline: Connection) -> None:
    """Leave Ctrl-C to the parent, and stop in mid-task once it lets go of the pipe or dies."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    for name in _THREAD_LIMITS:
        os.environ.setdefault(name, "1")
    Thread(target=_exit_on_close, args=(lifeline,), daemon=True).start()


def _exit_on_close(lifeline: Connection) -> None:
    try:
        lifeline.poll(None)
    finally:
        os._exit(1)
