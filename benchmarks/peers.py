"""What the benchmarks share. The R peers must already be installed, with Rscript on the PATH."""

import resource
import subprocess
from collections.abc import Callable
from pathlib import Path

import numpy as np

from agedepth.inference.diagnostics import diagnose


def rscript(script: str, *arguments: object, folder: str | None = None) -> str:
    """Run one of the R scripts beside this file, perhaps in a folder. Returns what it printed."""
    command = ["Rscript", str(Path(__file__).resolve().with_name(script)), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True, cwd=folder).stdout


def cpu_seconds(work: Callable[[], object]) -> float:
    """The CPU time that a call takes, in this process and in those that it waits for."""

    def used() -> float:
        whose = resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN
        return sum(sum(resource.getrusage(who)[:2]) for who in whose)

    before = used()
    work()
    return used() - before


def least_ess(draws: np.ndarray) -> float:
    """The least bulk effective sample size of (chain, draw, depth)."""
    return float(diagnose(np.ascontiguousarray(draws)).ess_bulk.min())
