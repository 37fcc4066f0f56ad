"""Running many independent tasks: in this process, in several, or on a cluster."""

import os
import pickle
import sys
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import FIRST_COMPLETED, Executor, Future, ThreadPoolExecutor, wait
from contextlib import closing
from functools import partial
from itertools import islice
from typing import Any

import agedepth
from agedepth.errors import InputError
from agedepth.parallel import worker
from agedepth.parallel.cluster import Cluster
from agedepth.parallel.processes import Answer, Lost, Processes, ask_resident

MAX_JOBS = 1024
_TASKS_PER_WORKER = 3  # submitted at a time, so that memory does not grow with their number
_HEARTBEAT = 0.5  # seconds


def usable_cores() -> int:
    """The cores that this process may use, which a cluster may hold below the machine's."""
    return os.process_cpu_count() or 1


def _give_up(task: object, loss: Lost) -> None:
    raise InputError(f"A task gave no result: {loss.message}. If memory ran out, use fewer jobs.")


def run_each[Task, Result](
    work: Callable[[Task], Result],
    tasks: Iterable[Task],
    take: Callable[[Task, Result], None],
    *,
    jobs: int = 1,
    executor: Executor | None = None,
    tick: Callable[[], None] = lambda: None,
    time_limit: float | None = None,
    lose: Callable[[Task, Lost], None] = _give_up,
) -> None:
    """Do every task, and hand over each result as it arrives, in no fixed order.

    Args:
        work: A module-level function. Whatever it raises ends the whole run.
        tasks: Read only as fast as they are done. Each must carry its own seed.
        take: Called in this process with each task and its result.
        jobs: How many tasks run at once. With 1 and no time limit, no process is started.
        executor: Someone else's workers, to use instead of local processes. They are left running.
        tick: Called after each result and, while workers are busy, twice a second.
        time_limit: The seconds after which a task's process is ended. Starting and compiling do
            not count.
        lose: Called instead of `take` for a task that ran out of time, or whose process died
            twice. By default that ends the run.
    """
    if worker.loading_script:
        raise InputError("Start the script's work under `if __name__ == '__main__':`.")
    script = getattr(sys.modules["__main__"], "__file__", None)

    def order(task: Task) -> worker.Order:
        return worker.Order(pickle.dumps((work, task)), time_limit, script)

    def unpack(task: Task, answer: Answer) -> None:
        if isinstance(answer, Lost):
            lose(task, answer)
        elif answer[0] == "raised":
            raise pickle.loads(answer[1])
        else:
            take(task, pickle.loads(answer[1]))

    feed = partial(_feed, tasks=iter(tasks), jobs=jobs, tick=tick)
    if isinstance(executor, Cluster) or (executor is not None and time_limit is not None):
        feed(executor, lambda task: (ask_resident, order(task), agedepth.__version__), unpack)
    elif executor is not None:
        feed(executor, lambda task: (work, task), take)
    elif jobs > 1 or time_limit is not None:
        with ThreadPoolExecutor(jobs) as threads, closing(Processes()) as processes:
            feed(threads, lambda task: (processes.ask, order(task)), unpack)
    else:
        for task in tasks:
            take(task, work(task))
            tick()


def _feed[Task](
    executor: Executor,
    call: Callable[[Task], tuple[Any, ...]],
    take: Callable[[Task, Any], None],
    tasks: Iterator[Task],
    jobs: int,
    tick: Callable[[], None],
) -> None:
    running: dict[Future[Any], Task] = {}
    try:
        while True:
            slots = max(executor.slots(), 1) if isinstance(executor, Cluster) else jobs
            for task in islice(tasks, max(slots * _TASKS_PER_WORKER - len(running), 0)):
                running[executor.submit(*call(task))] = task
            if not running:
                return
            for future in wait(running, _HEARTBEAT, FIRST_COMPLETED).done:
                take(running.pop(future), _result(executor, future))
            tick()
    finally:
        for future in running:
            future.cancel()


def _result(executor: Executor, future: Future[Any]) -> Any:
    if isinstance(executor, Cluster):
        if future.cancelled():
            raise executor.gone()
        if executor.killed_workers(future.exception()):
            return Lost(False, "every Dask worker that took it died")
    return future.result()
