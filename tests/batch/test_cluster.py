"""A real Dask scheduler and two workers, on loopback."""

import json
import subprocess
import sys
import time

import pandas as pd
import pytest

import agedepth as ad
from agedepth.batch.run import fit_batch
from agedepth.parallel import cluster
from agedepth.parallel.executor import run_each

distributed = pytest.importorskip("distributed")

LOOPBACK = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]


@pytest.fixture
def dask(tmp_path):
    """Starts `dask` commands, each in a folder of its own, and ends them after the test."""
    started = []

    def start(*words):
        home = tmp_path / f"node{len(started)}"
        home.mkdir()
        command = [sys.executable, "-m", "dask", *map(str, words), *LOOPBACK]
        started.append(subprocess.Popen(command, cwd=home, stderr=subprocess.DEVNULL))
        return started[-1]

    yield start
    for process in started:
        process.kill()
        process.wait()


def until(condition):
    deadline = time.monotonic() + 120
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def test_a_cluster_that_loses_a_worker_gives_the_local_results(
    dask, long_table, contents, tmp_path, monkeypatch
):
    about = tmp_path / "scheduler.json"
    scheduler = dask("scheduler", "--port", 0, "--scheduler-file", about)
    until(lambda: about.exists() and about.read_text().rstrip().endswith("}"))
    address = json.loads(about.read_text())["address"]

    # Paths are relative to a folder that is not the workers', as if they had no shared disk.
    monkeypatch.chdir(tmp_path)
    long_table(*"abcdefg")[:-3].to_csv("cores.csv", index=False)
    (tmp_path / "levels.txt").write_text("20\n30\n")
    (tmp_path / "own.csv").write_text("core,depths\nb,levels.txt\n")
    settings = {"exceptions": "own.csv", "progress": False}
    with monkeypatch.context() as patch, pytest.raises(ad.InputError, match="no workers"):
        patch.setattr(cluster, "PATIENCE", 0.2)
        fit_batch("cores.csv", "remote", scheduler=address, **settings)

    options = ["--no-nanny", "--nthreads", 1, "--local-directory", "."]
    workers = {name: dask("worker", address, "--name", name, *options) for name in ("one", "two")}
    with distributed.Client(address, set_as_default=False) as watcher:
        watcher.wait_for_workers(2, timeout=120)
        victim = next(
            a for a, w in watcher.scheduler_info()["workers"].items() if w["name"] == "one"
        )

        def kill_in_mid_task(doing, share):
            if share and workers["one"].poll() is None and watcher.processing().get(victim):
                workers["one"].kill()
                workers["one"].wait()

        remote = fit_batch(
            "cores.csv", "remote", scheduler=address, **settings | {"progress": kill_in_mid_task}
        )
    assert workers["one"].returncode is not None
    assert list(remote.status["status"]) == ["ok"] * 6 + ["failed"]
    local = fit_batch("cores.csv", "local", jobs=1, **settings)
    assert contents(remote.folder) == contents(local.folder)
    assert remote.ensemble("c").equals(local.ensemble("c"))

    study = {"replicates": 2, "seed": 1, "progress": False}
    there, here = (ad.validate("smooth", "clam", 6, scheduler=s, **study) for s in (address, None))
    pd.testing.assert_frame_equal(*(v.runs.drop(columns="cpu_seconds") for v in (there, here)))

    with cluster.connected(address) as executor:
        lost, tasks = {}, ["sum(range(10**15))", "__import__('os')._exit(1)", "1"]
        run_each(
            eval, tasks, lost.__setitem__, executor=executor, time_limit=1, lose=lost.__setitem__
        )
        assert [lost[task].timed_out for task in tasks[:2]] == [True, False] and lost["1"] == 1
        monkeypatch.setattr(executor._client, "_timeout", 1)  # how long it tries to reconnect
        with pytest.raises(ad.InputError, match="Lost the scheduler"):
            run_each(time.sleep, [60], print, executor=executor, tick=scheduler.kill)

    monkeypatch.setattr(cluster, "_CONNECT_SECONDS", 0.3)
    with pytest.raises(ad.InputError, match="No Dask scheduler answers"):
        fit_batch("cores.csv", "remote", scheduler=address)
