"""The whole `agedepth fit`, report included, against rbacon's whole default call.

Usage: python benchmarks/command.py DATES.csv

Each is timed as a process, in CPU seconds.
"""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
from pathlib import Path

from peers import cpu_seconds, rscript

REPEATS = 5

os.environ.pop("PYTHONDONTWRITEBYTECODE", None)  # An installed package has its bytecode.


def python(*arguments: object) -> float:
    command = [sys.executable, *map(str, arguments)]
    return cpu_seconds(lambda: subprocess.run(command, check=True))


def main(dates: Path, scratch: Path) -> None:
    fit = ["-m", "agedepth", "fit", dates, "--quiet", "--out"]
    python(*fit, scratch / "first")  # This one may compile.
    ours = statistics.median(python(*fit, scratch / f"{n}", "--seed", n) for n in range(REPEATS))
    (scratch / "core").mkdir()
    shutil.copy(dates, scratch / "core" / "core.csv")
    peer = cpu_seconds(lambda: rscript("rbacon_whole.R", scratch, "core"))
    print(f"agedepth fit {ours:.2f} s, rbacon {peer:.1f} s: {peer / ours:.1f} times as fast")
    print(f"python with import agedepth {python('-c', 'import agedepth'):.2f} s")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        main(Path(sys.argv[1]), Path(folder))
