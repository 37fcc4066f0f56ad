"""What the benchmarks share. The R peers must already be installed, with Rscript on the PATH."""

import subprocess
from pathlib import Path

import numpy as np

from agedepth.inference.diagnostics import diagnose


def rscript(script: str, *arguments: object) -> str:
    """Run one of the R scripts in this folder, and return what it printed."""
    command = ["Rscript", str(Path(__file__).with_name(script)), *map(str, arguments)]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout


def least_ess(draws: np.ndarray) -> float:
    """The least bulk effective sample size of (chain, draw, depth)."""
    return float(diagnose(np.ascontiguousarray(draws)).ess_bulk.min())
