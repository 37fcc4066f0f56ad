"""Runs seeded cases for a bounded time, under a cap on memory and a limit on each case's time."""

import argparse
import multiprocessing
import resource
import signal
import sys
import tempfile
import time
import traceback
import warnings
from collections.abc import Callable, Sequence
from contextlib import suppress
from pathlib import Path
from random import Random
from typing import Any

from agedepth.errors import InputError

Case = Callable[[Random, Path], None]
"""Writes an input into the folder and reads it. Anything but an `InputError` is a fault."""

MEMORY = 2 * 10**9
CPU_SECONDS = 5


def mutated_text(text: str, words: Sequence[str], rng: Random) -> str:
    """The text with a few stretches deleted, repeated, or replaced by one of the words."""
    for _ in range(rng.choice([1, 1, 2, 3, 8])):
        start = rng.randint(0, len(text))
        end = start + rng.choice([0, 0, 1, 1, 3, 10, 50])
        word = rng.choice([*rng.choices(words, k=4), "", text[start:end]])
        text = text[:start] + word * rng.choice([1] * 12 + [2, 40, 3000]) + text[end:]
    return text


def mutated_bytes(data: bytes, rng: Random) -> bytes:
    """The bytes cut short, or with a few stretches overwritten."""
    if rng.random() < 0.1:
        return data[: rng.randint(0, len(data))]
    changed = bytearray(data)
    for _ in range(rng.choice([1, 1, 3, 20])):
        start, length = rng.randint(0, len(data)), rng.choice([1, 1, 4, 64])
        noise = rng.choice([rng.randbytes(length), bytes(length), b"\xff" * length])
        changed[start : start + length] = noise
    return bytes(changed)


def main(case: Case) -> None:
    """Run cases as the command line says, and exit with status 1 if any shows a fault."""
    parser = argparse.ArgumentParser()
    parser.add_argument("--seconds", type=float, default=60)
    parser.add_argument("--first", type=int, default=0, help="the first seed")
    parser.add_argument("--repeat", type=int, metavar="SEED", help="run one case; keep its input")
    arguments = parser.parse_args()
    if arguments.repeat is not None:
        print("The input is in", folder := tempfile.mkdtemp())
        return case(Random(arguments.repeat), Path(folder))

    context = multiprocessing.get_context("fork")
    seed, read, faults = (context.RawValue("q", start) for start in (arguments.first, 0, 0))
    deadline = time.monotonic() + arguments.seconds
    with tempfile.TemporaryDirectory() as folder:
        while time.monotonic() < deadline:
            shared = (case, Path(folder), deadline, seed, read, faults)
            worker = context.Process(target=_work, args=shared)
            worker.start()
            worker.join()
            if worker.exitcode:
                hung = worker.exitcode == -signal.SIGPROF
                print(
                    f"seed {seed.value}: {'too slow' if hung else f'exit {worker.exitcode}'}",
                    flush=True,
                )
                seed.value, faults.value = seed.value + 1, faults.value + 1
    print(f"{seed.value - arguments.first:,} cases, {read.value:,} read, {faults.value:,} faults")
    sys.exit(faults.value > 0)


def _work(case: Case, folder: Path, deadline: float, seed: Any, read: Any, faults: Any) -> None:
    with suppress(ValueError):
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY, MEMORY))
    warnings.simplefilter("ignore")
    warnings.simplefilter("error", RuntimeWarning)
    seen = set()
    while time.monotonic() < deadline:
        signal.setitimer(signal.ITIMER_PROF, CPU_SECONDS)
        try:
            case(Random(seed.value), folder)
            read.value += 1
        except InputError:
            pass
        except Exception as error:
            faults.value += 1
            frames = traceback.extract_tb(error.__traceback__)
            last = [frames[-1], *(frame for frame in frames if "agedepth" in frame.filename)][-1]
            if (place := f"{Path(last.filename).name}:{last.lineno}") not in seen:
                seen.add(place)
                print(f"seed {seed.value}: {place}: {error!r:.200}", flush=True)
        seed.value += 1
