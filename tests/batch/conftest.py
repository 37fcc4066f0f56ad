import numpy as np
import pandas as pd
import pytest

from agedepth.batch import run
from agedepth.parallel.executor import run_each


@pytest.fixture(scope="session")
def long_table():
    """Makes a table of well-behaved cores, each with its own rate."""

    def make(*names):
        depths = np.array([10.0, 40, 70, 100])
        cores = [
            {"core": name, "id": list("abcd"), "age": 500 + (20 + i) * depths, "error": 40.0}
            for i, name in enumerate(names)
        ]
        frames = [pd.DataFrame(core).assign(depth=depths, curve="intcal20") for core in cores]
        return pd.concat(frames, ignore_index=True)

    return make


@pytest.fixture
def fitted(monkeypatch):
    """Runs batches in this process, to save starting others, and lists the cores that they fit."""
    names = []

    def here(work, tasks, take, **_):
        run_each(lambda core: names.append(core.name) or work(core), tasks, take)

    monkeypatch.setattr(run, "run_each", here)
    return names


@pytest.fixture(scope="session")
def contents():
    """Gives the bytes of the files in a batch's folder that must be the same however it ran."""

    def read(folder):
        paths = [*folder.glob("*.csv"), folder / "index.html", *folder.glob("figures/*")]
        return {str(path.relative_to(folder)): path.read_bytes() for path in paths}

    return read
