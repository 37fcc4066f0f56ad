import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agedepth.errors import InputError
from agedepth.parallel.executor import run_each
from agedepth.parallel.processes import ask_resident

PID = "__import__('os').getpid()"
HANG = "sum(range(10**15))"  # It holds the interpreter's lock, so only a kill ends it.
CRASH = "__import__('os')._exit(7)"


def exists(pid):
    try:
        os.kill(pid, 0)
    except ProcessLookupError:
        return False
    return True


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
    workers = []

    def interrupt(task, pid):
        workers.append(pid)
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        run_each(eval, [PID, HANG, HANG, HANG], interrupt, jobs=2)
    assert not exists(workers[0])


def test_a_task_that_hangs_is_killed_and_the_rest_go_on():
    results, losses = [], {}
    run_each(
        eval,
        [PID, HANG, "print('noise') or 5"],
        lambda task, result: results.append(result),
        time_limit=1,
        lose=losses.__setitem__,
        tick=lambda: losses and results.append(exists(results[0])),
    )
    assert list(losses) == [HANG] and losses[HANG].timed_out
    assert 5 in results and True not in results


def test_time_spent_compiling_is_not_counted():
    code = (
        "from numba.core.compiler_lock import global_compiler_lock as lock; import time\n"
        "with lock: time.sleep(1.5)"
    )
    results = {}
    run_each(exec, [code], results.__setitem__, time_limit=1)
    assert results == {code: None}


def test_a_crash_is_tried_again_and_then_costs_only_its_task(tmp_path):
    mark = repr(str(tmp_path / "mark"))
    once = f"3 if __import__('os').path.exists({mark}) else (open({mark}, 'w'), {CRASH})"
    results, losses = {}, {}
    run_each(eval, [CRASH, once, "1", "2"], results.__setitem__, jobs=2, lose=losses.__setitem__)
    assert results == {once: 3, "1": 1, "2": 2}
    assert "status 7" in losses[CRASH].message and not losses[CRASH].timed_out


def test_by_default_a_crash_or_an_error_ends_the_run():
    with pytest.raises(InputError, match="fewer jobs"):
        run_each(os._exit, [1, 1], print, jobs=2)
    with pytest.raises(ValueError, match="non-negative"):
        run_each(time.sleep, [-1], print, jobs=2)


@pytest.mark.parametrize(
    ("last_line", "printed"),
    [
        ("run_each(abs, [-2], print, jobs=2)", "-2 2"),
        ("if __name__ == '__main__': run_each(Own, [2], print, jobs=2)", "2 Own(value=2)"),
        ("run_each(Own, [2], print, jobs=2)", "under `if __name__ == '__main__':`"),
    ],
)
def test_a_script_needs_a_guard_only_if_workers_need_its_classes(tmp_path, last_line, printed):
    script = tmp_path / "script.py"
    script.write_text(
        "from collections import namedtuple\n"
        "from agedepth.parallel.executor import run_each\n"
        f"Own = namedtuple('Own', 'value')\n{last_line}\n"
    )
    done = subprocess.run([sys.executable, script], capture_output=True, text=True, timeout=120)
    assert printed in done.stdout + done.stderr


def test_a_worker_of_another_release_refuses():
    with pytest.raises(InputError, match="same release"):
        ask_resident(None, "0.0.0")
