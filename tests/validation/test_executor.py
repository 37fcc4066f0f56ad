import multiprocessing
import os
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agedepth.errors import InputError
from agedepth.validation.executor import run_each


def test_tasks_are_read_only_as_fast_as_they_are_done():
    results, ahead = {}, []

    def tasks():
        for task in range(-100, 0):
            ahead.append(len(ahead) - len(results))
            yield task

    with ThreadPoolExecutor(2) as executor:
        run_each(abs, tasks(), results.__setitem__, jobs=2, executor=executor)
        assert executor.submit(abs, -1).result() == 1
    assert results == {task: -task for task in range(-100, 0)}
    assert max(ahead) < 10


def test_an_interruption_ends_workers_in_mid_task():
    before, workers = set(multiprocessing.active_children()), []

    def interrupt(task, result):
        workers.extend(set(multiprocessing.active_children()) - before)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_each(time.sleep, [0, 120, 120, 120], interrupt, jobs=2)
    assert workers
    for worker in workers:
        assert multiprocessing.connection.wait([worker.sentinel], 60)


def test_a_worker_that_dies_is_reported():
    with pytest.raises(InputError, match="fewer jobs"):
        run_each(os._exit, [1, 1], print, jobs=2)
